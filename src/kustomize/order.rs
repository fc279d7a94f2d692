//! The order of the output.

use std::cmp::Reverse;

use krm_kube::Identity;

use super::id::Gvk;
use super::settings::Settings;
use crate::diagnostic::Result;

const FIRST: &str = "Namespace ResourceQuota StorageClass CustomResourceDefinition ServiceAccount \
    PodSecurityPolicy Role ClusterRole RoleBinding ClusterRoleBinding ConfigMap Secret Endpoints \
    Service LimitRange PriorityClass PersistentVolume PersistentVolumeClaim Deployment StatefulSet \
    CronJob PodDisruptionBudget";
const LAST: &str = "MutatingWebhookConfiguration ValidatingWebhookConfiguration";

/// By kind, with some kinds first and some last. kustomize calls it the legacy order.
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

/// kustomize compares joined strings, and not their parts.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct TypeKey {
    rank: isize,
    /// The real Namespaces go before others of that kind, and the later version first.
    namespace_version: Reverse<Option<String>>,
    joined: String,
}

fn or<'a>(text: &'a str, placeholder: &'a str) -> &'a str {
    if text.is_empty() { placeholder } else { text }
}

impl KindOrder {
    /// None for `fifo`, which keeps the order of the files.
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
            _ => Err(options.error("order", "`order` is `legacy` or `fifo`")),
        }
    }

    pub fn type_key(&self, gvk: Gvk<'_>) -> TypeKey {
        let place = |kinds: &[String]| {
            kinds
                .iter()
                .rposition(|kind| kind == gvk.kind)
                .map(usize::cast_signed)
        };
        let rank = match (place(&self.last), place(&self.first)) {
            (Some(place), _) => place + 1,
            (None, Some(place)) => place - self.first.len().cast_signed(),
            (None, None) => 0,
        };
        let is_namespace = gvk.kind == "Namespace" && gvk.group.is_empty() && rank != 0;
        TypeKey {
            rank,
            namespace_version: Reverse(is_namespace.then(|| gvk.version.to_owned())),
            joined: [
                or(gvk.group, "~G"),
                or(gvk.version, "~V"),
                or(gvk.kind, "~K"),
            ]
            .join("_"),
        }
    }

    pub fn key(&self, identity: &Identity) -> (TypeKey, String) {
        let within_type = [or(identity.namespace(), "~X"), or(identity.name(), "~N")].join("|");
        (self.type_key(Gvk::of(identity)), within_type)
    }
}
