//! Who a resource is.

use std::fmt;
use std::hash::BuildHasher;
use std::num::NonZeroU64;
use std::sync::LazyLock;

use crate::yaml::Value;

/// A resource's `apiVersion`, kind, namespace and name, in one allocation.
#[derive(Clone)]
pub struct Identity {
    text: Box<str>,
    /// Where the group, the `apiVersion`, the kind and the namespace end.
    ends: [u32; 4],
}

impl Identity {
    pub fn of(root: Value<'_>) -> Self {
        Self::new(root.get("apiVersion"), root.get("kind").text().unwrap_or_default(), root)
    }

    /// The API server leaves out the kind of the members of a `RoleList`, since the list says it.
    pub fn of_member(root: Value<'_>, list: Value<'_>) -> Self {
        let own = Self::of(root);
        let listed =
            || list.get("kind").raw_text().strip_suffix("List").filter(|kind| !matches!(*kind, "" | "Resource"));
        own.kind().is_empty().then(listed).flatten().map_or(own, |kind| Self::new(list.get("apiVersion"), kind, root))
    }

    fn new(api_version: Value<'_>, kind: &str, root: Value<'_>) -> Self {
        let metadata = root.get("metadata");
        let [api_version, namespace, name] =
            [api_version, metadata.get("namespace"), metadata.get("name")].map(|part| part.text().unwrap_or_default());
        Self::of_parts([api_version, kind, namespace, name])
    }

    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self::of_parts([self.api_version(), self.kind(), namespace, self.name()])
    }

    fn of_parts(parts: [&str; 4]) -> Self {
        let mut text = String::with_capacity(parts.iter().map(|part| part.len()).sum());
        let [api_version, kind, namespace, _] = parts.map(|part| {
            text.push_str(part);
            text.len() as u32
        });
        let group = parts[0].bytes().position(|byte| byte == b'/').unwrap_or(0) as u32;
        Self { text: text.into(), ends: [group, api_version, kind, namespace] }
    }

    pub fn group(&self) -> &str {
        &self.text[..self.ends[0] as usize]
    }

    pub fn api_version(&self) -> &str {
        &self.text[..self.ends[1] as usize]
    }

    pub fn version(&self) -> &str {
        self.api_version().rsplit('/').next().unwrap_or_default()
    }

    #[inline]
    pub fn kind(&self) -> &str {
        &self.text[self.ends[1] as usize..self.ends[2] as usize]
    }

    /// Empty if it has none.
    pub fn namespace(&self) -> &str {
        &self.text[self.ends[2] as usize..self.ends[3] as usize]
    }

    #[inline]
    pub fn name(&self) -> &str {
        &self.text[self.ends[3] as usize..]
    }

    #[inline]
    pub fn is(&self, kind: &str, group: &str) -> bool {
        self.kind() == kind && self.group() == group
    }

    /// Equal for equal keys, and all but certainly different for others.
    pub fn digest(&self) -> NonZeroU64 {
        static HASHER: LazyLock<foldhash::quality::RandomState> = LazyLock::new(Default::default);
        NonZeroU64::new(HASHER.hash_one(self.key())).unwrap_or(NonZeroU64::MIN)
    }

    /// What makes two resources the same one to a cluster.
    pub fn key(&self) -> [&str; 4] {
        [self.group(), self.kind(), self.namespace(), self.name()]
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind(), self.name())
    }
}
