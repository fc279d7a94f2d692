//! One kustomization file.

use std::path::{Path, PathBuf};

use krm_yaml::{Document, Node};

use super::files::{FileLoader, KustomizationFile};
use super::settings::{ConfigStrictness, Settings};
use super::{fallback, scalars};
use crate::diagnostic::{Diagnostic, Error, Result};

/// Fields that say what the file is, and so leave it empty.
const HEADER: [&str; 2] = ["apiVersion", "kind"];

/// Each needs the real program as soon as it has a value.
const NOT_BUILT_HERE: [&str; 4] = [
    "crds",
    "helmCharts",
    "helmChartInflationGenerator",
    "openapi",
];

const OTHERS: [&str; 28] = [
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
    // It only sets up `helmCharts`.
    "helmGlobals",
];

#[derive(Clone, Copy, PartialEq)]
pub enum KustomizationKind {
    Kustomization,
    Component,
}

pub struct Kustomization {
    /// The real paths of its folder and of its file.
    pub root: PathBuf,
    pub file: PathBuf,
    /// The name of that file in the folder.
    pub file_name: &'static str,
    pub kind: KustomizationKind,
    pub warnings: Vec<Diagnostic>,
    value: Node,
}

impl Kustomization {
    pub fn load(root: &Path, files: &mut FileLoader<'_>) -> Result<Self> {
        let KustomizationFile { name, real: file } = files.kustomization_in(root)?;
        let documents = files.documents(&file)?;
        let mut filled = documents.iter().filter(|document| document.root().exists());
        let root_node = filled.next().map_or_else(Node::null, scalars::root_of);
        let value = root_node.value();
        let settings = ConfigStrictness::Strict
            .settings(value, &[&HEADER[..], &NOT_BUILT_HERE, &OTHERS].concat())?;

        let is_given = |key: &&str| settings.has(key) && settings.get(key).as_str() != Some("");
        if !NOT_BUILT_HERE.iter().chain(&OTHERS).any(is_given) {
            let message = format!(
                "{} is empty; list some `resources` in it",
                files.shown(&file).display()
            );
            return Err(Error::at(value, message));
        }
        if let Some(key) = NOT_BUILT_HERE
            .iter()
            .find(|key| settings.get(key).has_children())
        {
            return Err(fallback::needed_for(settings.key(key), &format!("`{key}`")));
        }
        settings.settings("metadata", &["name", "namespace", "labels", "annotations"])?;

        let ambiguous = documents.iter().flat_map(Document::ambiguous_keys);
        let mut warnings: Vec<_> = ambiguous
            .map(|key| Diagnostic::warning(key.message).at(Some(key.position)))
            .collect();
        if let Some(second) = filled.next() {
            let message =
                "kustomize reads only the first document of a kustomization; join this one to it";
            warnings.push(Diagnostic::warning(message).at(second.root().position()));
        }
        Ok(Self {
            root: root.to_owned(),
            file,
            file_name: name,
            kind: kind_of(settings)?,
            warnings,
            value: value.to_node(),
        })
    }

    pub fn settings(&self) -> Settings<'_> {
        Settings {
            map: self.value.value(),
            reading: &ConfigStrictness::Strict,
        }
    }
}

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
        _ => return Err(settings.error("kind", "the `kind` is `Kustomization` or `Component`")),
    };
    match settings.text("apiVersion")? {
        given if given.is_empty() || given == version => Ok(kind),
        _ => Err(settings.error(
            "apiVersion",
            format!("the `apiVersion` of this kind is {version}"),
        )),
    }
}
