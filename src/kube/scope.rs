//! Whether a kind lives in a namespace.

use std::collections::HashMap;
use std::sync::LazyLock;

use kube_core::GroupVersionKind;
use schemars::JsonSchema;
use serde::Deserialize;

use super::table::{ByOwner, kind_and_group};
use super::{Identity, schema};
use crate::yaml::Value;

pub(super) struct BuiltIn {
    is_cluster_scoped: bool,
    pub type_name: &'static str,
}

pub(super) static BUILT_IN: LazyLock<ByOwner<BuiltIn>> = LazyLock::new(|| {
    let tables = [include_str!("tables/generated-kinds.txt"), include_str!("tables/retired-kinds.txt")];
    ByOwner::new(&tables, |row| BuiltIn { is_cluster_scoped: row[0] == "cluster", type_name: row[1] })
});

static WELL_KNOWN: LazyLock<ByOwner<()>> =
    LazyLock::new(|| ByOwner::new(&[include_str!("tables/cluster-scoped.txt")], |_| ()));

pub fn is_built_in(id: &Identity) -> bool {
    !BUILT_IN.of(id).is_empty()
}

/// `Kind`, or `Kind.group`.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct KindName(GroupVersionKind);

impl TryFrom<String> for KindName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (kind, group) = kind_and_group(&text);
        if kind.is_empty() || !kind.bytes().all(|byte| byte.is_ascii_alphanumeric()) || group.contains('/') {
            return Err(format!("`{text}` is not a kind; write `Kind` or `Kind.group`"));
        }
        Ok(Self(GroupVersionKind::gvk(group, "", kind)))
    }
}

/// The scope of every kind: by the user's word, then by CRDs, then by the tables.
pub struct Scopes<'a> {
    declared: &'a [KindName],
    defined: HashMap<(&'a str, &'a str), bool>,
}

impl<'a> Scopes<'a> {
    pub fn new(declared: &'a [KindName], crds: impl Iterator<Item = Value<'a>>) -> Self {
        let defined =
            crds.map(|crd| (schema::defined_kind(crd), crd.get("spec").get("scope").text() == Some("Cluster")));
        Self { declared, defined: defined.collect() }
    }

    pub fn is_cluster_scoped(&self, id: &Identity) -> bool {
        let is_declared = |KindName(name): &KindName| {
            name.kind.eq_ignore_ascii_case(id.kind()) && (name.group.is_empty() || name.group == id.group())
        };
        let by_table = || {
            BUILT_IN.of(id).first().map_or_else(
                || [id.kind(), "*"].iter().any(|kind| !WELL_KNOWN.get(kind, id.group()).is_empty()),
                |kind| kind.is_cluster_scoped,
            )
        };
        self.declared.iter().any(is_declared)
            || self.defined.get(&(id.kind(), id.group())).copied().unwrap_or_else(by_table)
    }
}
