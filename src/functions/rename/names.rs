//! The name that a resource gets.

use krm_kube::{Identity, KubeVersion, names};
use krm_yaml::Path;

use crate::diagnostic::{Error, Result};
use crate::stream::Resource;

/// Whether `rename` always leaves this kind alone: its name is an address, or says what it serves.
pub fn has_fixed_name(identity: &Identity) -> bool {
    identity.is_namespace()
        || identity.is_crd()
        || identity.is("APIService", "apiregistration.k8s.io")
}

pub enum Naming {
    Whole(String),
    Affixes { prefix: String, suffix: String },
}

impl Naming {
    pub fn new(
        name: Option<String>,
        prefix: Option<String>,
        suffix: Option<String>,
    ) -> Result<Self> {
        let has_affix = prefix.is_some() || suffix.is_some();
        let naming = match name {
            Some(name) if !has_affix => Self::Whole(name),
            None if has_affix => Self::Affixes {
                prefix: prefix.unwrap_or_default(),
                suffix: suffix.unwrap_or_default(),
            },
            _ => return Err(Error::new("give either `name`, or `prefix` and `suffix`")),
        };
        // Each kind has a rule of its own, which `new_name` checks.
        if !(names::PATH_SEGMENT.is_valid)(&naming.apply("x")) {
            return Err(Error::new(format!(
                "`{}` {}",
                naming.apply("NAME"),
                names::PATH_SEGMENT.complaint()
            )));
        }
        Ok(naming)
    }

    pub fn apply(&self, old: &str) -> String {
        match self {
            Self::Whole(name) => name.clone(),
            Self::Affixes { prefix, suffix } => [prefix, old, suffix].concat(),
        }
    }

    /// None unless it has a name and that changes.
    pub fn new_name(&self, resource: &Resource, version: KubeVersion) -> Result<Option<String>> {
        let old = resource.identity().name();
        let new = self.apply(old);
        if old.is_empty() || new == old || self.spares(resource.identity()) {
            return Ok(None);
        }
        // A name that was not valid before is some later program's to fill in, but our part of it
        // is not.
        let rule = names::rule_for(resource.object(), version);
        if (rule.is_valid)(old) || !(rule.is_valid)(&self.apply("x")) {
            rule.check(&new)
                .map_err(|why| resource.error(&Path::of(&["metadata", "name"]), why))?;
        }
        Ok(Some(new))
    }

    /// The server adds to a `generateName`, so that takes only a prefix.
    pub fn new_generate_name(&self, resource: &Resource) -> Option<String> {
        let Self::Affixes { prefix, .. } = self else {
            return None;
        };
        let identity = resource.identity();
        let stem = resource.root().get("metadata").get("generateName").text()?;
        (identity.name().is_empty() && !self.spares(identity)).then(|| format!("{prefix}{stem}"))
    }

    pub fn spares(&self, identity: &Identity) -> bool {
        // Pods use the account without naming it, and a driver's name is built into its program.
        let is_used_by_name = (identity.is("ServiceAccount", "") && identity.name() == "default")
            || identity.is("CSIDriver", "storage.k8s.io");
        has_fixed_name(identity) || (is_used_by_name && matches!(self, Self::Affixes { .. }))
    }
}
