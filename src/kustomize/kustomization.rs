//! Loads one kustomization file and checks its top-level keys, `kind` and `apiVersion`.
//!
//! Fields such as `patches` are read later, through [`Kustomization::settings`], by the code that
//! applies them.

use std::path::{Path, PathBuf};

use krm_yaml::{Document, Node, Value};

use super::files::{FileLoader, KUSTOMIZATION_NAMES, KustomizationFile};
use super::scalars;
use super::settings::{ConfigStrictness, Settings};
use crate::diagnostic::{Diagnostic, Error, Result};

/// A kustomization that has only these fields counts as empty.
const HEADER_FIELDS: [&str; 2] = ["apiVersion", "kind"];

const FIELDS: [&str; 32] = [
    "metadata",
    "resources",
    "bases",
    "components",
    "configurations",
    "configMapGenerator",
    "secretGenerator",
    "generatorOptions",
    "generators",
    "patches",
    "patchesStrategicMerge",
    "patchesJson6902",
    "namespace",
    "namePrefix",
    "nameSuffix",
    "labels",
    "commonLabels",
    "commonAnnotations",
    "replicas",
    "images",
    "imageTags",
    "replacements",
    "transformers",
    "validators",
    "vars",
    "sortOptions",
    "buildMetadata",
    "crds",
    "openapi",
    "helmCharts",
    "helmChartInflationGenerator",
    "helmGlobals",
];

#[derive(Clone, Copy, PartialEq)]
pub enum KustomizationKind {
    Kustomization,
    Component,
}

/// A parsed kustomization file: the top one of a build, a base or a component.
pub struct Kustomization {
    /// The canonical path of its folder.
    pub root: PathBuf,
    /// The canonical path of its file.
    pub file: PathBuf,
    /// The file's name in the folder, before any symlink is resolved.
    pub file_name: &'static str,
    pub kind: KustomizationKind,
    /// Problems that kustomize ignores, such as a second document in the file.
    pub warnings: Vec<Diagnostic>,
    value: Node,
}

impl Kustomization {
    /// Loads the kustomization in the folder `root`, which must be a canonical path.
    pub fn load(root: &Path, files: &mut FileLoader<'_>) -> Result<Self> {
        let KustomizationFile {
            name,
            canonical: file,
        } = files.kustomization_in(root)?;
        let documents = files.documents(&file)?;
        let mut non_empty = documents.iter().filter(|document| document.root().exists());
        let root_node = non_empty.next().map_or_else(Node::null, scalars::root_of);
        let value = root_node.value();
        let mut kustomization = Self::of_content(root, value)?;
        let settings = kustomization.settings();

        let is_given = |key: &&str| settings.has(key) && settings.get(key).as_str() != Some("");
        if !FIELDS.iter().any(is_given) {
            let message = format!(
                "{} is empty; list some `resources` in it",
                files.display_path(&file).display()
            );
            return Err(Error::at(value, message));
        }

        let ambiguous = documents.iter().flat_map(Document::ambiguous_keys);
        let mut warnings: Vec<_> = ambiguous
            .map(|key| Diagnostic::warning(key.message).at(Some(key.position)))
            .collect();
        if let Some(second) = non_empty.next() {
            let message =
                "kustomize reads only the first document of a kustomization; join this one to it";
            warnings.push(Diagnostic::warning(message).at(second.root().position()));
        }
        (kustomization.file, kustomization.file_name) = (file, name);
        kustomization.warnings = warnings;
        Ok(kustomization)
    }

    /// A kustomization for the folder `root` that need not be on the disk.
    pub fn of_content(root: &Path, value: Value<'_>) -> Result<Self> {
        let keys = [&HEADER_FIELDS[..], &FIELDS].concat();
        let settings = ConfigStrictness::Strict.settings(value, &keys)?;
        settings.settings("metadata", &["name", "namespace", "labels", "annotations"])?;
        let [file_name, ..] = KUSTOMIZATION_NAMES;
        Ok(Self {
            root: root.to_owned(),
            file: root.join(file_name),
            file_name,
            kind: kind_of(settings)?,
            warnings: Vec::new(),
            value: value.to_node(),
        })
    }

    /// The namespace for charts here and below: its own, or else the one `inherited` from above.
    pub fn namespace_or<'a>(&'a self, inherited: &'a str) -> &'a str {
        let own = self.settings().get("namespace").text();
        own.filter(|own| !own.is_empty()).unwrap_or(inherited)
    }

    /// The kustomization's top-level fields.
    pub fn settings(&self) -> Settings<'_> {
        Settings {
            map: self.value.value(),
            strictness: &ConfigStrictness::Strict,
        }
    }
}

/// Reads `kind`, and checks that `apiVersion` is either absent or the right one for that kind.
fn kind_of(settings: Settings<'_>) -> Result<KustomizationKind> {
    let (kind, version) = match settings.text("kind")?.as_str() {
        "" | "Kustomization" => (
            KustomizationKind::Kustomization,
            "kustomize.config.k8s.io/v1beta1",
        ),
        "Component" => (
            KustomizationKind::Component,
            "kustomize.config.k8s.io/v1alpha1",
        ),
        _ => return Err(settings.error("kind", "`kind` must be `Kustomization` or `Component`")),
    };
    match settings.text("apiVersion")? {
        given if given.is_empty() || given == version => Ok(kind),
        _ => Err(settings.error(
            "apiVersion",
            format!("the `apiVersion` of this kind must be {version}"),
        )),
    }
}
