//! How kustomize tells resources apart.

use std::fmt;

use krm_kube::Identity;

use super::settings::Settings;
use crate::diagnostic::Result;

/// What kustomize has in place of a namespace for a cluster-scoped resource. Regexes can match it.
const NO_NAMESPACE: &str = "_non_namespaceable_";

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

    /// kustomize knows only the kinds of Kubernetes 1.21, and reads no CRD.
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

    /// The namespace that counts for a resource of this type.
    pub fn effective_namespace(&self, written: &'a str) -> &'a str {
        match written {
            _ if self.is_cluster_scoped() => NO_NAMESPACE,
            "" => "default",
            namespace => namespace,
        }
    }

    /// An empty part of the pattern fits all.
    pub fn fits(&self, pattern: Gvk<'_>) -> bool {
        let fits = |own: &str, wanted: &str| wanted.is_empty() || own == wanted;
        fits(self.kind, pattern.kind)
            && fits(self.group, pattern.group)
            && fits(self.version, pattern.version)
    }
}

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

/// The `group`, `version` and `kind` of a config. An empty one fits all.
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

/// Who a resource is, or once was.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct KustomizeId<'a> {
    pub name: &'a str,
    pub gvk: Gvk<'a>,
    /// The effective one.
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
