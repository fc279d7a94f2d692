//! Interprets the plugin configs that a kustomization lists under `generators`, `transformers` or
//! `validators`. `layers` loads the configs and runs what this module returns.
//!
//! Two sorts run in this process: kustomize's built-in plugins (for example `apiVersion: builtin`
//! with `kind: LabelTransformer`), and Overlays, which are this project's own configs. Any other
//! plugin is a program of its own, which `external_plugins` runs.

use std::path::{Path, PathBuf};

use krm_yaml::Value;

use super::charts::{self, ChartConfig};
use super::external_plugins::ExternalPlugin;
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
use super::{iam_policy, plugin_programs};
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

/// The list that a plugin which edits or checks resources is in.
#[derive(Clone, Copy, PartialEq)]
pub enum PluginRole {
    Transformer,
    Validator,
}

impl PluginConfig {
    fn external(&self, root: &Path, workspace: &mut Workspace<'_>) -> Result<ExternalPlugin> {
        workspace.files.has_hidden_inputs = true;
        Ok(ExternalPlugin {
            program: plugin_programs::program_for(&self.resource, root, workspace)?,
            config: self.resource.clone(),
            is_validator: false,
        })
    }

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

    /// The error for a `builtin` config of an unknown kind. `role` is "generator" or "transformer".
    fn unknown_kind_error(&self, role: &str) -> Error {
        let kind = self.built_in_kind();
        Error::at(
            self.resource.root().get("kind"),
            format!("kustomize has no built-in {role} called `{kind}`; correct the `kind`"),
        )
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
        let strictness = ConfigStrictness::lenient();
        let generated = match self.built_in_kind() {
            "" => self.external(root, workspace)?.generate(workspace)?,
            "ConfigMapGenerator" => {
                vec![self.generate_data("ConfigMap", &strictness, root, workspace)?]
            }
            "SecretGenerator" => {
                vec![self.generate_data("Secret", &strictness, root, workspace)?]
            }
            "IAMPolicyGenerator" => {
                let config = self.settings(&strictness, &iam_policy::KEYS)?;
                vec![GeneratedResource::new(iam_policy::service_account(config)?)]
            }
            charts::PLUGIN_KIND => {
                let keys = [&charts::CHART_KEYS[..], &charts::GLOBAL_KEYS].concat();
                let chart = self.settings(&strictness, &keys)?;
                let config = ChartConfig {
                    chart,
                    globals: chart,
                    root,
                };
                config.entry("", workspace)?.generate(workspace)?
            }
            _ => return Err(self.unknown_kind_error("generator")),
        };
        workspace.warnings.add(strictness.into_warnings());
        Ok(generated)
    }

    /// Runs a `ConfigMapGenerator` or a `SecretGenerator`.
    fn generate_data(
        &self,
        kind: &'static str,
        strictness: &ConfigStrictness,
        root: &Path,
        workspace: &mut Workspace<'_>,
    ) -> Result<GeneratedResource> {
        let keys = [&generators::KEYS[..], &["type"]].concat();
        let generator = GeneratorEntry {
            kind,
            entry: self.settings(strictness, &keys)?,
            env_file: Value::MISSING,
            metadata: self.resource.root().get("metadata"),
            shared_options: strictness.settings(Value::MISSING, &[])?,
            root,
        };
        generator.generate(workspace)
    }

    /// Reads the config as a transformer. One config can give several, such as one for each patch.
    pub fn transformers(
        &self,
        role: PluginRole,
        root: &Path,
        workspace: &mut Workspace<'_>,
    ) -> Result<Transformers> {
        if let Some(overlay) = self.overlay() {
            return Ok(vec![Box::new(overlay)]);
        }
        if self.built_in_kind().is_empty() {
            return Ok(vec![Box::new(ExternalPlugin {
                is_validator: role == PluginRole::Validator,
                ..self.external(root, workspace)?
            })]);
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
            _ => return Err(self.unknown_kind_error("transformer")),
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
