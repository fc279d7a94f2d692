//! Looks up the kinds that are known without a CRD.
//!
//! `tables/generated-kinds.txt` gives each built-in kind's API versions, scope and type.
//! `tables/custom-scopes.txt` gives only the scope of well-known custom kinds, so that the
//! `namespace` step can leave a cluster-scoped resource alone even when its CRD is not in the
//! input.

use std::sync::{LazyLock, OnceLock};

use super::identity::Identity;
use super::table::{self, GroupKind, Table};
use super::types::ApiType;
use super::version::KubeVersion;

/// Whether the resources of a kind live in a namespace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Namespaced,
    Cluster,
}

impl Scope {
    fn parse(word: &str) -> Option<Self> {
        match word {
            "cluster" => Some(Self::Cluster),
            "namespaced" => Some(Self::Namespaced),
            _ => None,
        }
    }
}

/// A built-in kind in one version of its API group.
pub struct BuiltInKind {
    pub version: &'static str,
    pub scope: Scope,
    /// The name of the kind's [`ApiType`], such as `apps.v1.Deployment`.
    type_name: &'static str,
    root_type: OnceLock<Option<&'static ApiType>>,
    /// The Kubernetes version that added this API version. `None` if that is 1.11 or older.
    pub since: Option<KubeVersion>,
    /// The first Kubernetes version that no longer serves this API version.
    pub removed: Option<KubeVersion>,
}

impl BuiltInKind {
    fn parse(row: &[&'static str]) -> Option<Self> {
        let [version, scope, type_name, options @ ..] = row else {
            return None;
        };
        let mut kind = Self {
            version,
            scope: Scope::parse(scope)?,
            type_name,
            root_type: OnceLock::new(),
            since: None,
            removed: None,
        };
        for option in options {
            match option.split_once('=')? {
                ("since", version) => kind.since = Some(version.parse().ok()?),
                ("removed", version) => kind.removed = Some(version.parse().ok()?),
                _ => return None,
            }
        }
        Some(kind)
    }

    /// The type of the whole resource. `None` for a removed API version whose fields are not known.
    pub fn root_type(&self) -> Option<&'static ApiType> {
        *self
            .root_type
            .get_or_init(|| ApiType::named(self.type_name))
    }

    /// Whether a cluster of this Kubernetes version serves the kind in this API version.
    pub fn is_served(&self, version: KubeVersion) -> bool {
        self.since.is_none_or(|since| since <= version)
            && self.removed.is_none_or(|removed| version < removed)
    }
}

static BUILT_IN: LazyLock<Table<BuiltInKind>> = LazyLock::new(|| {
    Table::new(
        &[include_str!("tables/generated-kinds.txt")],
        BuiltInKind::parse,
    )
});

const CUSTOM_SCOPES: &str = include_str!("tables/custom-scopes.txt");

/// Every version of a built-in kind, the preferred one first. Empty for a custom kind.
pub fn versions(identity: &Identity) -> &'static [BuiltInKind] {
    BUILT_IN.for_kind(identity)
}

/// Every API version of every built-in kind.
pub fn all() -> impl Iterator<Item = (GroupKind<'static>, &'static BuiltInKind)> {
    BUILT_IN.with_owners()
}

pub fn is_built_in(identity: &Identity) -> bool {
    !versions(identity).is_empty()
}

pub fn is_built_in_group(group: &str) -> bool {
    (group.ends_with(".k8s.io") || !group.contains('.'))
        && all().any(|(name, _)| name.group == group)
}

/// The built-in type that best describes a resource, for editing it. `None` for a custom kind.
///
/// If the fields of the resource's own API version are not known, another version is used. A
/// removed version is much like its replacement, even one in another group, as when Deployment
/// moved from `extensions` to `apps`.
pub fn nearest_type(identity: &Identity) -> Option<&'static ApiType> {
    let versions = versions(identity);
    if versions.is_empty() {
        return None;
    }
    let same_version = versions
        .iter()
        .filter(|kind| kind.version == identity.version());
    let in_any_group = all()
        .filter(|(name, _)| name.kind == identity.kind())
        .map(|(_, kind)| kind);
    same_version
        .chain(versions)
        .chain(in_any_group)
        .find_map(BuiltInKind::root_type)
}

/// The scope of a built-in or well-known custom kind. `None` for a kind that no table lists.
pub fn scope(identity: &Identity) -> Option<Scope> {
    if let Some(kind) = versions(identity).first() {
        return Some(kind.scope);
    }
    let is_listed = |kind: &str| kind == identity.kind() || kind == "*";
    table::sorted_rows_with(CUSTOM_SCOPES, identity.group()).find_map(|mut words| {
        let scope = Scope::parse(words.next()?);
        scope.filter(|_| words.any(is_listed))
    })
}

#[cfg(test)]
mod tests {
    use super::{CUSTOM_SCOPES, Scope, table};

    #[test]
    fn every_row_of_custom_scopes_is_found() {
        for mut row in table::rows(CUSTOM_SCOPES) {
            let mut of_group = table::sorted_rows_with(CUSTOM_SCOPES, row.next().unwrap());
            assert!(of_group.any(|found| found.eq(row.clone())), "{row:?}");
            assert!(Scope::parse(row.next().unwrap()).is_some());
        }
    }
}
