//! kustomize's notion of a resource id: group, version, kind, name and effective namespace.
//!
//! Patches, generators and the duplicate check compare these ids. They differ from the project's
//! [`Identity`] in that a missing namespace means `default`, and that a fixed list decides which
//! kinds are cluster-scoped.

use std::fmt;

use krm_kube::Identity;

use super::settings::Settings;
use crate::diagnostic::Result;

/// kustomize's placeholder for the namespace of a cluster-scoped resource. A `namespace` regex in a
/// patch's `target` can match it.
pub const NO_NAMESPACE: &str = "_non_namespaceable_";

/// A group, version and kind.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Gvk<'a> {
    pub group: &'a str,
    pub version: &'a str,
    pub kind: &'a str,
}

impl<'a> Gvk<'a> {
    pub fn of(identity: &'a Identity) -> Self {
        Self {
            group: identity.group(),
            version: identity.version(),
            kind: identity.kind(),
        }
    }

    /// Whether kustomize considers this type cluster-scoped. It knows only the kinds of Kubernetes
    /// 1.21 and does not read CRDs, so every custom resource counts as namespaced.
    pub fn is_cluster_scoped(&self) -> bool {
        let (group, versions): (_, &[&str]) = match self.kind {
            "ComponentStatus" | "Namespace" | "Node" | "NodeProxyOptions" | "PersistentVolume" => {
                ("", &["v1"])
            }
            "FlowSchema" | "PriorityLevelConfiguration" => {
                ("flowcontrol.apiserver.k8s.io", &["v1beta1"])
            }
            "PodSecurityPolicy" => ("policy", &["v1beta1"]),
            kind => match group_of_cluster_kind(kind) {
                Some(group) => (group, &["v1", "v1beta1"]),
                None => return false,
            },
        };
        self.group == group && versions.contains(&self.version)
    }

    /// The namespace that kustomize compares, given the one `declared` in the resource.
    pub fn effective_namespace(&self, declared: &'a str) -> &'a str {
        match declared {
            _ if self.is_cluster_scoped() => NO_NAMESPACE,
            "" => "default",
            namespace => namespace,
        }
    }

    /// Whether this matches `pattern`, in which an empty group, version or kind matches anything.
    pub fn matches(&self, pattern: Gvk<'_>) -> bool {
        let matches = |actual: &str, wanted: &str| wanted.is_empty() || actual == wanted;
        matches(self.kind, pattern.kind)
            && matches(self.group, pattern.group)
            && matches(self.version, pattern.version)
    }
}

/// The API group of a cluster-scoped kind that kustomize knows in both `v1` and `v1beta1`.
fn group_of_cluster_kind(kind: &str) -> Option<&'static str> {
    Some(match kind {
        "APIService" => "apiregistration.k8s.io",
        "CertificateSigningRequest" => "certificates.k8s.io",
        "ClusterRole" | "ClusterRoleBinding" => "rbac.authorization.k8s.io",
        "CSIDriver" | "CSINode" | "StorageClass" | "VolumeAttachment" => "storage.k8s.io",
        "CustomResourceDefinition" => "apiextensions.k8s.io",
        "IngressClass" => "networking.k8s.io",
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
            "admissionregistration.k8s.io"
        }
        "PriorityClass" => "scheduling.k8s.io",
        "RuntimeClass" => "node.k8s.io",
        _ => return None,
    })
}

/// The `group`, `version` and `kind` keys of a fieldSpec or similar config. An empty one matches
/// anything.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct GvkPattern {
    pub group: String,
    pub version: String,
    pub kind: String,
}

impl GvkPattern {
    pub fn read(settings: Settings<'_>) -> Result<Self> {
        Ok(Self {
            group: settings.text("group")?,
            version: settings.text("version")?,
            kind: settings.text("kind")?,
        })
    }

    pub fn gvk(&self) -> Gvk<'_> {
        Gvk {
            group: &self.group,
            version: &self.version,
            kind: &self.kind,
        }
    }
}

/// A current or previous id of a resource. It displays as `Deployment/web (apps/v1, in shop)`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct KustomizeId<'a> {
    pub name: &'a str,
    pub gvk: Gvk<'a>,
    /// Never empty: see [`Gvk::effective_namespace`].
    pub namespace: &'a str,
}

impl<'a> KustomizeId<'a> {
    pub fn of(identity: &'a Identity) -> Self {
        let gvk = Gvk::of(identity);
        Self {
            name: identity.name(),
            gvk,
            namespace: gvk.effective_namespace(identity.namespace()),
        }
    }

    /// The id of a kind that `openapi` declares to be cluster-scoped.
    pub fn without_namespace(self) -> Self {
        Self {
            namespace: NO_NAMESPACE,
            ..self
        }
    }

    pub fn is_cluster_scoped(&self) -> bool {
        self.namespace == NO_NAMESPACE
    }
}

impl fmt::Display for KustomizeId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Gvk {
            group,
            version,
            kind,
        } = self.gvk;
        let slash = if group.is_empty() { "" } else { "/" };
        write!(f, "{kind}/{} ({group}{slash}{version}", self.name)?;
        if !self.is_cluster_scoped() {
            write!(f, ", in {}", self.namespace)?;
        }
        f.write_str(")")
    }
}
