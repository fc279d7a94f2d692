//! `buildMetadata: [originAnnotations]`: the annotation that says where each resource came from.
//!
//! As in kustomize, a resource has it from the moment that it is read, so patches and replacements
//! can select, copy and remove it. Its paths are the entries of the kustomizations, joined as they
//! are spelled: no symlink is resolved.

use krm_kube::{Identity, annotations};
use krm_yaml::{Node, Value, write};

use super::fallback;
use super::kustomization::Kustomization;
use crate::diagnostic::{Error, Result};
use crate::fs::names;

pub const ANNOTATION: &str = "config.kubernetes.io/origin";

/// Whether the top kustomization asks for origins. Those of its bases cannot.
pub fn are_wanted(top: &Kustomization) -> Result<bool> {
    let options = top.settings().list("buildMetadata")?;
    for &option in &options {
        match option.raw_text() {
            "originAnnotations" => {}
            name @ ("transformerAnnotations" | "managedByLabel") => {
                return Err(fallback::needed_for(option, &format!("`{name}`")));
            }
            _ => {
                let message =
                    "this is `originAnnotations`, `transformerAnnotations` or `managedByLabel`";
                return Err(Error::at(option, message));
            }
        }
    }
    Ok(!options.is_empty())
}

/// The annotation of a resource.
pub fn of_resource(root: Value<'_>) -> Value<'_> {
    annotations::of(root).get(ANNOTATION)
}

/// The path from the top folder to a file or folder, as the kustomizations spell it. It is unknown
/// in a build that wants no origins, and then gives none.
#[derive(Clone, Default)]
pub struct SpelledPath(Option<String>);

impl SpelledPath {
    pub fn top_folder() -> Self {
        Self(Some(String::new()))
    }

    /// Like Go's `filepath.Join`, this appends an absolute entry too.
    pub fn join(&self, entry: &str) -> Self {
        Self(self.0.as_deref().map(|folder| match folder {
            "" => names::clean(entry),
            _ => names::clean(&format!("{folder}/{entry}")),
        }))
    }

    /// The origin of the resources in this file.
    pub fn origin_of_resource(&self) -> Option<String> {
        let path = Node::string(self.0.as_deref()?);
        Some(write::yaml(Node::map([("path", path)]).value()))
    }

    /// The origin of what a plugin makes, whose config is in this file.
    pub fn origin_of_plugin(&self, plugin: &Identity) -> Option<String> {
        self.configured_by(&[
            ("apiVersion", plugin.api_version()),
            ("kind", plugin.kind()),
            ("name", plugin.name()),
            ("namespace", plugin.namespace()),
        ])
    }

    /// The same for a field of this kustomization file, such as `patches` with `PatchTransformer`.
    pub fn origin_of_built_in(&self, kind: &str) -> Option<String> {
        self.configured_by(&[("apiVersion", "builtin"), ("kind", kind)])
    }

    fn configured_by(&self, plugin: &[(&str, &str)]) -> Option<String> {
        let given = plugin.iter().filter(|(_, text)| !text.is_empty());
        let origin = Node::map([
            ("configuredIn", Node::string(self.0.as_deref()?)),
            (
                "configuredBy",
                Node::map(given.map(|&(key, text)| (key, Node::string(text)))),
            ),
        ]);
        Some(write::yaml(origin.value()))
    }
}
