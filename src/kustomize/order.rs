//! Sorts the output of a build as the top kustomization's `sortOptions` says.
//!
//! The default is kustomize's `legacy` order: kinds such as Namespace come first, webhook
//! configurations come last, and ties are sorted by group, version, kind, namespace and name.
//! `field_config` sorts fieldSpecs in the same order.

use std::cmp::Reverse;

use krm_kube::Identity;

use super::id::Gvk;
use super::settings::Settings;
use crate::diagnostic::Result;

/// The defaults of `orderFirst` and, below, `orderLast`.
const FIRST: &str = "Namespace ResourceQuota StorageClass CustomResourceDefinition ServiceAccount \
    PodSecurityPolicy Role ClusterRole RoleBinding ClusterRoleBinding ConfigMap Secret Endpoints \
    Service LimitRange PriorityClass PersistentVolume PersistentVolumeClaim Deployment StatefulSet \
    CronJob PodDisruptionBudget";
const LAST: &str = "MutatingWebhookConfiguration ValidatingWebhookConfiguration";

/// kustomize's `legacy` order, with the kinds that go before and after all others.
pub struct KindOrder {
    first: Vec<String>,
    last: Vec<String>,
}

impl Default for KindOrder {
    fn default() -> Self {
        let kinds = |list: &str| list.split(' ').map(str::to_owned).collect();
        Self {
            first: kinds(FIRST),
            last: kinds(LAST),
        }
    }
}

/// The sort key of a group, version and kind. Fields compare in the order of their declaration.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct TypeKey {
    /// Negative for the kinds that go first, positive for those that go last, and otherwise zero.
    rank: isize,
    /// Sorts core Namespaces before kinds of that name in other groups, with later versions first.
    namespace_version: Reverse<Option<String>>,
    /// `group_version_kind`. kustomize compares this as one string, not part by part.
    joined: String,
}

/// Replaces an empty part of a sort key with kustomize's placeholder for it.
fn or_placeholder<'a>(text: &'a str, placeholder: &'a str) -> &'a str {
    if text.is_empty() { placeholder } else { text }
}

impl KindOrder {
    /// Reads `sortOptions`. `None` means `order: fifo`, which keeps the input order.
    pub fn read(kustomization: Settings<'_>) -> Result<Option<Self>> {
        if !kustomization.has("sortOptions") {
            return Ok(Some(Self::default()));
        }
        let options = kustomization.settings("sortOptions", &["order", "legacySortOptions"])?;
        let lists = options.settings("legacySortOptions", &["orderFirst", "orderLast"])?;
        match (
            options.text("order")?.as_str(),
            options.has("legacySortOptions"),
        ) {
            ("fifo", false) => Ok(None),
            ("legacy", false) => Ok(Some(Self::default())),
            ("legacy", true) => Ok(Some(Self {
                first: lists.texts("orderFirst")?,
                last: lists.texts("orderLast")?,
            })),
            ("fifo", true) => {
                Err(options.error("order", "`legacySortOptions` needs `order: legacy`"))
            }
            _ => Err(options.error("order", "`order` must be `legacy` or `fifo`")),
        }
    }

    pub fn type_key(&self, gvk: Gvk<'_>) -> TypeKey {
        let position = |kinds: &[String]| {
            kinds
                .iter()
                .rposition(|kind| kind == gvk.kind)
                .map(usize::cast_signed)
        };
        let rank = match (position(&self.last), position(&self.first)) {
            (Some(position), _) => position + 1,
            (None, Some(position)) => position - self.first.len().cast_signed(),
            (None, None) => 0,
        };
        let is_namespace = gvk.kind == "Namespace" && gvk.group.is_empty() && rank != 0;
        TypeKey {
            rank,
            namespace_version: Reverse(is_namespace.then(|| gvk.version.to_owned())),
            joined: [
                or_placeholder(gvk.group, "~G"),
                or_placeholder(gvk.version, "~V"),
                or_placeholder(gvk.kind, "~K"),
            ]
            .join("_"),
        }
    }

    /// The sort key of a resource: its type, and then `namespace|name`.
    pub fn key(&self, identity: &Identity) -> (TypeKey, String) {
        let within_type = [
            or_placeholder(identity.namespace(), "~X"),
            or_placeholder(identity.name(), "~N"),
        ]
        .join("|");
        (self.type_key(Gvk::of(identity)), within_type)
    }
}
