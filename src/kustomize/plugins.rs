//! Interprets the plugin configs that a kustomization lists under `generators`, `transformers` or
//! `validators`. `layers` loads the configs and runs what this module returns.
//!
//! Two sorts run in this process: kustomize's built-in plugins (for example `apiVersion: builtin`
//! with `kind: LabelTransformer`), and Overlays, which are this project's own configs. Any other
//! plugin triggers the fallback to the kustomize program.

use std::path::{Path, PathBuf};

use krm_yaml::Value;

use super::fallback;
use super::field_specs::FieldSpec;
use super::field_transformers::{Transformers, strategic_merges};
use super::generated::GeneratedResource;
use super::generators::{self, GeneratorEntry};
use super::overlays::OverlayTransformer;
use super::settings::{ConfigStrictness, Settings};
use super::transformers::{
    Affix, HashTransformer, ImageTransformer, MetadataTransformer, NamespaceTransformer,
    PatchTransformer, PrefixSuffixTransformer, Replacement, ReplicaCountTransformer, Transformer,
    ValueAddTransformer,
};
use super::workspace::{Workspace, step_record};
use crate::config::API_VERSION;
use crate::diagnostic::{Error, Result};
use crate::stream::Resource;

/// The config of one plugin, which has the form of a resource.
pub struct PluginConfig {
    pub resource: Resource,
    /// The canonical path of the file that holds the config.
    pub file: PathBuf,
    /// The origin annotation for resources that the plugin makes. `None` if origins are off.
    pub origin: Option<String>,
}

impl PluginConfig {
    /// The plugin as an Overlay, or `None` if it is something else.
    fn overlay(&self) -> Option<OverlayTransformer> {
        let identity = self.resource.identity();
        (identity.api_version() == API_VERSION && identity.kind() == "Overlay").then(|| {
            OverlayTransformer {
                config: self.resource.root().to_node(),
                file: self.file.clone(),
            }
        })
    }

    /// The config's `kind` if its `apiVersion` is `builtin`, and otherwise an empty string.
    fn built_in_kind(&self) -> &str {
        let identity = self.resource.identity();
        if identity.api_version() == "builtin" {
            identity.kind()
        } else {
            ""
        }
    }

    /// The config's fields. `keys` are those allowed besides `apiVersion`, `kind` and `metadata`.
    fn settings<'a>(
        &'a self,
        strictness: &'a ConfigStrictness,
        keys: &[&str],
    ) -> Result<Settings<'a>> {
        strictness.settings(
            self.resource.root(),
            &[&["apiVersion", "kind", "metadata"], keys].concat(),
        )
    }

    /// The error for a plugin that cannot run here as a `role` (generator or transformer). It
    /// triggers the fallback if the kustomize program might be able to run the plugin.
    fn unsupported_error(&self, role: &str) -> Error {
        let (root, kind) = (self.resource.root(), self.resource.identity().kind());
        match self.built_in_kind() {
            "" | "HelmChartInflationGenerator" | "IAMPolicyGenerator" => {
                fallback::needed_for(root, &format!("the plugin {kind}"))
            }
            _ => Error::at(
                root.get("kind"),
                format!("kustomize has no built-in {role} called {kind}"),
            ),
        }
    }

    /// Runs the plugin as a generator. Paths in a built-in plugin's config are relative to `root`,
    /// the folder of the kustomization that lists it.
    pub fn generate(
        &self,
        root: &Path,
        workspace: &mut Workspace<'_>,
    ) -> Result<Vec<GeneratedResource>> {
        if let Some(overlay) = self.overlay() {
            return overlay.generate(workspace);
        }
        let kind = match self.built_in_kind() {
            "ConfigMapGenerator" => "ConfigMap",
            "SecretGenerator" => "Secret",
            _ => return Err(self.unsupported_error("generator")),
        };
        let strictness = ConfigStrictness::lenient();
        let keys = [&generators::KEYS[..], &["type"]].concat();
        let generator = GeneratorEntry {
            kind,
            entry: self.settings(&strictness, &keys)?,
            env_file: Value::MISSING,
            metadata: self.resource.root().get("metadata"),
            shared_options: strictness.settings(Value::MISSING, &[])?,
            root,
        };
        let generated = generator.generate(workspace)?;
        workspace.warnings.add(strictness.into_warnings());
        Ok(vec![generated])
    }

    /// Reads the config as a transformer. One config can give several, such as one for each patch.
    pub fn transformers(&self, root: &Path, workspace: &mut Workspace<'_>) -> Result<Transformers> {
        if let Some(overlay) = self.overlay() {
            return Ok(vec![Box::new(overlay)]);
        }
        let strictness = ConfigStrictness::lenient();
        let transformers = self.built_in_transformers(&strictness, root, workspace)?;
        workspace.warnings.add(strictness.into_warnings());
        Ok(transformers)
    }

    fn built_in_transformers(
        &self,
        strictness: &ConfigStrictness,
        root: &Path,
        workspace: &mut Workspace<'_>,
    ) -> Result<Transformers> {
        let kind = self.built_in_kind();
        let record = step_record(kind, self.resource.root());
        let settings = |keys: &[&str]| self.settings(strictness, keys);
        let specs = |config| FieldSpec::read_list(config, "fieldSpecs");
        let metadata = |key| -> Result<Box<dyn Transformer>> {
            let config = settings(&[key, "fieldSpecs"])?;
            Ok(Box::new(MetadataTransformer {
                record: record.clone(),
                pairs: config.pairs(key)?,
                specs: specs(config)?,
            }))
        };
        let transformer: Box<dyn Transformer> = match kind {
            "AnnotationsTransformer" => metadata("annotations")?,
            "LabelTransformer" => metadata("labels")?,
            "HashTransformer" => Box::new(HashTransformer { record }),
            "ImageTagTransformer" => {
                let config = settings(&["imageTag", "fieldSpecs"])?;
                let rule = config.settings("imageTag", &ImageTransformer::KEYS)?;
                Box::new(ImageTransformer::read(vec![rule], specs(config)?)?)
            }
            "NamespaceTransformer" => {
                let config = settings(&["fieldSpecs", "unsetOnly", "setRoleBindingSubjects"])?;
                Box::new(NamespaceTransformer::of_plugin(record, config)?)
            }
            "PatchJson6902Transformer" => {
                let config = settings(&["target", "path", "jsonOp"])?;
                let patch =
                    PatchTransformer::of_json_6902(config, "jsonOp", root, &mut workspace.files)?;
                Box::new(patch)
            }
            "PatchStrategicMergeTransformer" => {
                let config = settings(&["paths", "patches"])?;
                return strategic_merge_transformer(config, root, workspace);
            }
            "PatchTransformer" => Box::new(PatchTransformer::of_patches(
                settings(&PatchTransformer::KEYS)?,
                root,
                &mut workspace.files,
            )?),
            "PrefixTransformer" => return self.affixes(strictness, &[("prefix", Affix::Prefix)]),
            "SuffixTransformer" => return self.affixes(strictness, &[("suffix", Affix::Suffix)]),
            "PrefixSuffixTransformer" => {
                return self.affixes(
                    strictness,
                    &[("prefix", Affix::Prefix), ("suffix", Affix::Suffix)],
                );
            }
            "ReplacementTransformer" => {
                let replacements =
                    Replacement::read_list(settings(&["replacements"])?, root, workspace)?;
                return Ok(replacements
                    .into_iter()
                    .map(|each| Box::new(each) as Box<dyn Transformer>)
                    .collect());
            }
            "ReplicaCountTransformer" => {
                let config = settings(&["replica", "fieldSpecs"])?;
                let rule = config.settings("replica", &ReplicaCountTransformer::KEYS)?;
                Box::new(ReplicaCountTransformer::read(rule, specs(config)?)?)
            }
            "ValueAddTransformer" => Box::new(ValueAddTransformer::read(
                settings(&["value", "targets"])?,
                root,
            )?),
            _ => return Err(self.unsupported_error("transformer")),
        };
        Ok(vec![transformer])
    }

    /// Reads a prefix or suffix plugin. `affixes` pairs each config key with the affix that it
    /// sets.
    fn affixes(
        &self,
        strictness: &ConfigStrictness,
        affixes: &[(&str, Affix)],
    ) -> Result<Transformers> {
        let keys: Vec<_> = affixes
            .iter()
            .map(|&(key, _)| key)
            .chain(["fieldSpecs"])
            .collect();
        let config = self.settings(strictness, &keys)?;
        if !config.has("fieldSpecs") {
            return Err(Error::at(
                config.map,
                "this needs `fieldSpecs`, such as [{path: metadata/name}]",
            ));
        }
        let mut all = Transformers::new();
        for &(key, affix) in affixes {
            all.push(Box::new(PrefixSuffixTransformer {
                record: step_record(self.built_in_kind(), config.map),
                affix,
                text: config.text(key)?,
                specs: FieldSpec::read_list(config, "fieldSpecs")?,
            }));
        }
        Ok(all)
    }
}

/// Reads a `PatchStrategicMergeTransformer`: the files in `paths`, then the inline `patches`.
fn strategic_merge_transformer(
    config: Settings<'_>,
    root: &Path,
    workspace: &mut Workspace<'_>,
) -> Result<Transformers> {
    let mut all = strategic_merges(config, "paths", root, workspace)?;
    if config.has("patches") {
        let inline = PatchTransformer::of_strategic_merge(
            config.get("patches"),
            root,
            &mut workspace.files,
        )?;
        all.push(Box::new(inline));
    }
    Ok(all)
}
