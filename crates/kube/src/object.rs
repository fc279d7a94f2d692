//! [`Object`], the borrowed view of one resource that most functions in this crate take.
//!
//! Input files may also hold documents that are not meant for a cluster, such as a Kustomization.
//! [`ObjectRole`] tells them apart, and so decides which documents the steps of an overlay can
//! edit.

use krm_yaml::Value;

use super::annotations;
use super::identity::Identity;

/// A resource's YAML tree, together with its kind, name and so on.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub identity: &'a Identity,
    pub root: Value<'a>,
}

/// How steps treat a document of the input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ObjectRole {
    /// A resource that is meant for a cluster.
    Manifest,
    /// Config for a tool, such as a Kptfile, or a resource with the `local-config` annotation. A
    /// step only sees it if the step's selector names its kind.
    LocalConfig,
    /// A document that is not a resource, or that the running config uses as a patch or template.
    /// No step sees it.
    PassThrough,
}

impl Object<'_> {
    pub fn role(self) -> ObjectRole {
        if !self.identity.has_type() {
            return ObjectRole::PassThrough;
        }
        let metadata = self.root.get("metadata");
        let local_config = metadata
            .get("annotations")
            .get(annotations::LOCAL_CONFIG)
            .text();
        let is_tool_config = matches!(
            self.identity.group(),
            "kustomize.config.k8s.io" | "kpt.dev" | "krm-overlay.dev"
        );
        if is_tool_config || local_config.is_some_and(|local_config| local_config != "false") {
            ObjectRole::LocalConfig
        } else if metadata.is_map() {
            ObjectRole::Manifest
        } else {
            ObjectRole::PassThrough
        }
    }

    /// Whether the values of this top-level field are in base64.
    pub fn is_base64_field(self, field: &str) -> bool {
        field == "binaryData" || (field == "data" && self.identity.is_secret())
    }
}
