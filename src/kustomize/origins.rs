//! Implements `buildMetadata`. Its `originAnnotations` names the file or generator that each
//! resource came from, such as `path: ../base/service.yaml`, and its `transformerAnnotations` lists
//! the transformers that have run on it.
//!
//! As in kustomize, a resource has the annotation from the moment that it is read, so patches and
//! replacements can select, copy and remove it. Paths are built by joining the kustomizations'
//! entries as the user wrote them, without resolving symlinks.

use krm_kube::{Identity, annotations};
use krm_yaml::{Node, Value, write};

use super::kustomization::Kustomization;
use super::remote_url::RemoteBase;
use crate::diagnostic::{Error, Result, without_credentials};
use crate::fs::names;

pub const ANNOTATION: &str = "config.kubernetes.io/origin";
pub const TRANSFORMATIONS: &str = "alpha.config.kubernetes.io/transformations";
/// The key and value of `managedByLabel`. The version is the one whose output this build gives.
pub const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "kustomize-v5.8.1");

/// What the top kustomization asks for. `buildMetadata` in a base has no effect.
#[derive(Clone, Copy, Default)]
pub struct BuildMetadata {
    pub wants_origins: bool,
    pub wants_transformations: bool,
    pub wants_managed_by: bool,
}

impl BuildMetadata {
    pub fn of(top: &Kustomization) -> Result<Self> {
        let mut metadata = Self::default();
        for option in top.settings().list("buildMetadata")? {
            match option.raw_text() {
                "originAnnotations" => metadata.wants_origins = true,
                "transformerAnnotations" => metadata.wants_transformations = true,
                "managedByLabel" => metadata.wants_managed_by = true,
                _ => {
                    let message = "expected `originAnnotations`, `transformerAnnotations` or `managedByLabel`";
                    return Err(Error::at(option, message));
                }
            }
        }
        Ok(metadata)
    }

    /// With any option, resources have their origin annotation during the build.
    pub fn tracks_origins(self) -> bool {
        self.wants_origins || self.wants_transformations || self.wants_managed_by
    }
}

/// The transformations annotation of a resource, with `origin` as one more item of its YAML list.
pub fn transformations_with(root: Value<'_>, origin: &str) -> String {
    let mut list = annotations::of(root)
        .get(TRANSFORMATIONS)
        .raw_text()
        .to_owned();
    for (index, line) in origin.lines().enumerate() {
        list.extend([if index == 0 { "- " } else { "  " }, line, "\n"]);
    }
    list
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
pub struct OriginPath {
    /// Within a remote base, it is relative to the top of the repository.
    path: Option<String>,
    /// The URL and the ref of that repository. Both may be empty.
    repository: String,
    reference: String,
}

impl OriginPath {
    pub fn top_folder() -> Self {
        Self {
            path: Some(String::new()),
            ..Self::default()
        }
    }

    /// Like Go's `filepath.Join`, this appends an absolute entry too. A URL starts a new path.
    pub fn join(&self, entry: &str) -> Self {
        let Some(folder) = &self.path else {
            return Self::default();
        };
        let public = without_credentials(entry);
        match (RemoteBase::parse(entry), folder.as_str()) {
            (Ok(Some(base)), _) => Self {
                repository: base.request.public_url(),
                path: Some(base.folder),
                reference: base.reference,
            },
            (_, "") => self.with_path(&public),
            _ => self.with_path(&format!("{folder}/{public}")),
        }
    }

    fn with_path(&self, path: &str) -> Self {
        Self {
            path: Some(names::clean(path)),
            ..self.clone()
        }
    }

    /// The annotation's value for the resources in this file.
    pub fn origin_of_resource(&self) -> Option<String> {
        let origin = map_of_given(&[
            ("path", self.path.as_deref()?),
            ("repo", &self.repository),
            ("ref", &self.reference),
        ]);
        Some(write::yaml(origin.value()))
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
        let mut origin = map_of_given(&[
            ("repo", &self.repository),
            ("ref", &self.reference),
            ("configuredIn", self.path.as_deref()?),
        ]);
        origin.insert("configuredBy", map_of_given(plugin));
        Some(write::yaml(origin.value()))
    }
}

/// A map of the entries that are not empty.
fn map_of_given(entries: &[(&str, &str)]) -> Node {
    let given = entries.iter().filter(|(_, text)| !text.is_empty());
    Node::map(given.map(|&(key, text)| (key, Node::string(text))))
}
