//! A Kubernetes object, as the facts in this module see it.

use krm_yaml::Value;

use super::annotations;
use super::identity::Identity;

/// A value with the identity that it has.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub identity: &'a Identity,
    pub root: Value<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ObjectRole {
    /// It goes to a cluster.
    Manifest,
    /// Config for tools, which only a selector that names its kind can reach.
    LocalConfig,
    /// No resource, or a patch or template of the running config. No step sees it.
    PassThrough,
}

impl Object<'_> {
    pub fn role(self) -> ObjectRole {
        if self.identity.api_version().is_empty() || self.identity.kind().is_empty() {
            return ObjectRole::PassThrough;
        }
        let metadata = self.root.get("metadata");
        let mark = metadata
            .get("annotations")
            .get(annotations::LOCAL_CONFIG)
            .text();
        let is_for_a_tool = matches!(
            self.identity.group(),
            "kustomize.config.k8s.io" | "kpt.dev" | "krm-overlay.dev"
        );
        if is_for_a_tool || mark.is_some_and(|mark| mark != "false") {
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
