//! Implements `buildMetadata: [originAnnotations]`, which adds an annotation to each resource that
//! names the file or generator that it came from, such as `path: ../base/service.yaml`.
//!
//! As in kustomize, a resource has the annotation from the moment that it is read, so patches and
//! replacements can select, copy and remove it. Paths are built by joining the kustomizations'
//! entries as the user wrote them, without resolving symlinks.

use krm_kube::{Identity, annotations};
use krm_yaml::{Node, Value, write};

use super::fallback;
use super::kustomization::Kustomization;
use crate::diagnostic::{Error, Result};
use crate::fs::names;

pub const ANNOTATION: &str = "config.kubernetes.io/origin";

/// Whether the top kustomization asks for origin annotations; `buildMetadata` in a base has no
/// effect. The other `buildMetadata` options trigger the fallback to the kustomize program.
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
                    "expected `originAnnotations`, `transformerAnnotations` or `managedByLabel`";
                return Err(Error::at(option, message));
            }
        }
    }
    Ok(!options.is_empty())
}

/// The origin annotation of a resource, or a missing value.
pub fn of_resource(root: Value<'_>) -> Value<'_> {
    annotations::of(root).get(ANNOTATION)
}

/// The path of a file or folder as origin annotations show it, relative to the top kustomization.
///
/// The default holds no path and is used when origin annotations are off. The `origin_of_*` methods
/// then return `None`.
#[derive(Clone, Default)]
pub struct OriginPath(Option<String>);

impl OriginPath {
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

    /// The annotation's value for the resources in this file.
    pub fn origin_of_resource(&self) -> Option<String> {
        let path = Node::string(self.0.as_deref()?);
        Some(write::yaml(Node::map([("path", path)]).value()))
    }

    /// The annotation's value for resources made by a plugin whose config is in this file.
    pub fn origin_of_plugin(&self, plugin: &Identity) -> Option<String> {
        self.configured_by(&[
            ("apiVersion", plugin.api_version()),
            ("kind", plugin.kind()),
            ("name", plugin.name()),
            ("namespace", plugin.namespace()),
        ])
    }

    /// The annotation's value for resources made by a field of this kustomization file. `kind` is
    /// the field's built-in plugin, such as `PatchTransformer` for `patches`.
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
