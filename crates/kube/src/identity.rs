//! The fields that identify a resource: `apiVersion`, `kind`, namespace and name.
//!
//! Selectors, lookups and messages use these fields all the time, so an [`Identity`] copies them
//! out of the YAML once. It is displayed as `Deployment/web`.

use std::fmt;

use krm_yaml::Value;

/// A resource's `apiVersion`, kind, namespace and name, in one allocation. A missing part is empty.
#[derive(Clone, PartialEq)]
pub struct Identity {
    /// The `apiVersion`, kind, namespace, name and `generateName`, joined without separators. The
    /// other fields are byte offsets into this string.
    text: Box<str>,
    group_end: u32,
    api_version_end: u32,
    kind_end: u32,
    namespace_end: u32,
    /// The rest of `text` is the `generateName`, which is only stored if there is no name.
    name_end: u32,
}

/// The parts by which a cluster tells resources apart. The API version is not one of them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ResourceKey<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

fn text_of(value: Value<'_>) -> &str {
    value.text().unwrap_or_default()
}

impl Identity {
    pub fn of(root: Value<'_>) -> Self {
        Self::with_type(
            text_of(root.get("apiVersion")),
            text_of(root.get("kind")),
            root,
        )
    }

    /// The identity of an item of `list`. In a typed list such as `RoleList`, the API server leaves
    /// out each item's `kind` and `apiVersion`, so they are taken from the list.
    pub fn of_member(root: Value<'_>, list: Value<'_>) -> Self {
        match list.get("kind").raw_text().strip_suffix("List") {
            Some(kind)
                if !matches!(kind, "" | "Resource") && text_of(root.get("kind")).is_empty() =>
            {
                Self::with_type(text_of(list.get("apiVersion")), kind, root)
            }
            _ => Self::of(root),
        }
    }

    fn with_type(api_version: &str, kind: &str, root: Value<'_>) -> Self {
        let metadata = root.get("metadata");
        let name = text_of(metadata.get("name"));
        let generate_name = if name.is_empty() {
            text_of(metadata.get("generateName"))
        } else {
            ""
        };
        Self::new([
            api_version,
            kind,
            text_of(metadata.get("namespace")),
            name,
            generate_name,
        ])
    }

    /// A copy of this identity with another namespace.
    pub fn in_namespace(&self, namespace: &str) -> Self {
        let generate_name = &self.text[self.name_end as usize..];
        Self::new([
            self.api_version(),
            self.kind(),
            namespace,
            self.name(),
            generate_name,
        ])
    }

    fn new(parts: [&str; 5]) -> Self {
        let [api_version, kind, namespace, name, generate_name] = parts;
        let kind_end = api_version.len() + kind.len();
        let namespace_end = kind_end + namespace.len();
        let name_end = namespace_end + name.len();
        let mut text = String::with_capacity(name_end + generate_name.len());
        text.extend(parts);
        Self {
            text: text.into(),
            group_end: api_version
                .bytes()
                .position(|byte| byte == b'/')
                .unwrap_or(0) as u32,
            api_version_end: api_version.len() as u32,
            kind_end: kind_end as u32,
            namespace_end: namespace_end as u32,
            name_end: name_end as u32,
        }
    }

    /// The API group, such as `apps`. Empty for the core group.
    pub fn group(&self) -> &str {
        &self.text[..self.group_end as usize]
    }

    pub fn api_version(&self) -> &str {
        &self.text[..self.api_version_end as usize]
    }

    /// The `apiVersion` without its group, such as `v1`.
    pub fn version(&self) -> &str {
        let after_group = &self.api_version()[self.group_end as usize..];
        after_group.strip_prefix('/').unwrap_or(after_group)
    }

    #[inline]
    pub fn kind(&self) -> &str {
        &self.text[self.api_version_end as usize..self.kind_end as usize]
    }

    pub fn namespace(&self) -> &str {
        &self.text[self.kind_end as usize..self.namespace_end as usize]
    }

    #[inline]
    pub fn name(&self) -> &str {
        &self.text[self.namespace_end as usize..self.name_end as usize]
    }

    /// The name to show to users: `metadata.name`, or else `metadata.generateName`.
    #[inline]
    pub fn name_or_generate_name(&self) -> &str {
        &self.text[self.namespace_end as usize..]
    }

    /// Whether there is both an `apiVersion` and a kind.
    pub fn has_type(&self) -> bool {
        0 < self.api_version_end && self.api_version_end < self.kind_end
    }

    pub fn has_name(&self) -> bool {
        self.namespace_end < self.name_end
    }

    #[inline]
    pub fn is(&self, kind: &str, group: &str) -> bool {
        // Many passes over a stream ask only this. The lengths usually answer it without a read of
        // `text`, which is rarely in the processor's cache.
        (self.kind_end - self.api_version_end) as usize == kind.len()
            && self.group_end as usize == group.len()
            && self.kind() == kind
            && self.group() == group
    }

    #[inline]
    pub fn is_secret(&self) -> bool {
        self.is("Secret", "")
    }

    #[inline]
    pub fn is_namespace(&self) -> bool {
        self.is("Namespace", "")
    }

    #[inline]
    pub fn is_crd(&self) -> bool {
        self.is("CustomResourceDefinition", "apiextensions.k8s.io")
    }

    pub fn key(&self) -> ResourceKey<'_> {
        ResourceKey {
            group: self.group(),
            kind: self.kind(),
            namespace: self.namespace(),
            name: self.name(),
        }
    }

    /// Formats the identity for messages: `Kind/name in namespace`, or `Kind/name` without one.
    pub fn with_namespace(&self) -> String {
        match self.namespace() {
            "" => self.to_string(),
            namespace => format!("{self} in {namespace}"),
        }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind(), self.name_or_generate_name())
    }
}
