//! Computes the new name of a resource for the `rename` step, from either `name` or `prefix` and
//! `suffix`.
//!
//! It also checks that the API server would accept the new name for that kind, and knows which
//! resources must keep their names, such as Namespaces and CRDs.

use krm_kube::{Identity, KubeVersion, names};
use krm_yaml::Path;

use crate::diagnostic::{Error, Result};
use crate::stream::Resource;

/// Whether `rename` never renames this kind. A Namespace's name is part of other resources'
/// addresses, and the name of a CRD or APIService must match the API that it serves.
pub fn has_fixed_name(identity: &Identity) -> bool {
    identity.is_namespace()
        || identity.is_crd()
        || identity.is("APIService", "apiregistration.k8s.io")
}

/// How the step derives a new name from an old one.
pub enum Naming {
    /// The step's `name`, which replaces the old name.
    Whole(String),
    /// The step's `prefix` and `suffix`. Either may be empty.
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
        // Check only the rule that all names share. `new_name` checks the rule for each kind.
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

    /// Returns the resource's new name, or `None` if it has no name or keeps it. Fails if the new
    /// name is not valid for the kind in this Kubernetes version.
    pub fn new_name(&self, resource: &Resource, version: KubeVersion) -> Result<Option<String>> {
        let old = resource.identity().name();
        let new = self.apply(old);
        if old.is_empty() || new == old || self.is_exempt(resource.identity()) {
            return Ok(None);
        }
        // An old name that is already invalid is taken for a placeholder that a later tool fills
        // in. The new name is then an error only if the part that this step adds is invalid too.
        let rule = names::rule_for(resource.object(), version);
        if (rule.is_valid)(old) || !(rule.is_valid)(&self.apply("x")) {
            rule.check(&new)
                .map_err(|why| resource.error(&Path::of(&["metadata", "name"]), why))?;
        }
        Ok(Some(new))
    }

    /// Returns the new `generateName` of a resource that has no name. It gets only the prefix,
    /// because the API server appends to it.
    pub fn new_generate_name(&self, resource: &Resource) -> Option<String> {
        let Self::Affixes { prefix, .. } = self else {
            return None;
        };
        let identity = resource.identity();
        if identity.has_name() || self.is_exempt(identity) {
            return None;
        }
        let generate_name = resource.root().get("metadata").get("generateName").text()?;
        Some(format!("{prefix}{generate_name}"))
    }

    /// Whether the resource keeps its name even though it is selected.
    pub fn is_exempt(&self, identity: &Identity) -> bool {
        // Pods use the ServiceAccount `default` without naming it, and a CSI driver's name is built
        // into the driver. Only an explicit `name` renames these.
        let is_used_by_name = (identity.is("ServiceAccount", "") && identity.name() == "default")
            || identity.is("CSIDriver", "storage.k8s.io");
        has_fixed_name(identity) || (is_used_by_name && matches!(self, Self::Affixes { .. }))
    }
}
