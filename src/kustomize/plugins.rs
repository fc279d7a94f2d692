//! The generators and transformers that a kustomization names: built-in ones, and Overlays.

use std::path::{Path, PathBuf};

use krm_yaml::Value;

use super::fallback;
use super::field_specs::FieldSpec;
use super::field_transformers::{Transformers, strategic_merges};
use super::generated::Generated;
use super::generators::{self, GeneratorEntry};
use super::overlays::OverlayTransformer;
use super::settings::{ConfigStrictness, Settings};
use super::transformers::{
    Affix, Hashes, ImageTransformer, Metadata, NameAffix, NamespaceTransformer, PatchTransformer,
    Replacement, Replicas, Transformer, ValueAdd,
};
use super::workspace::{Workspace, step_record};
use crate::config::API_VERSION;
use crate::diagnostic::{Error, Result};
use crate::stream::Resource;

/// A resource under `transformers`, `generators` or `validators`.
pub struct PluginConfig {
    pub resource: Resource,
    /// The real path of the file that holds it.
    pub file: PathBuf,
    /// The origin annotation of what it makes, if the build wants those.
    pub origin: Option<String>,
}

impl PluginConfig {
    fn overlay(&self) -> Option<OverlayTransformer> {
        let identity = self.resource.identity();
        (identity.api_version() == API_VERSION && identity.kind() == "Overlay").then(|| {
            OverlayTransformer {
                config: self.resource.root().to_node(),
                file: self.file.clone(),
            }
        })
    }

    /// Empty for a plugin that is not built in.
    fn built_in_kind(&self) -> &str {
        let identity = self.resource.identity();
        if identity.api_version() == "builtin" {
            identity.kind()
        } else {
            ""
        }
    }

    fn settings<'a>(
        &'a self,
        reading: &'a ConfigStrictness,
        keys: &[&str],
    ) -> Result<Settings<'a>> {
        reading.settings(
            self.resource.root(),
            &[&["apiVersion", "kind", "metadata"], keys].concat(),
        )
    }

    fn unknown(&self, role: &str) -> Error {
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

    /// `root` is the folder of the kustomization that names it, to which its paths are relative.
    pub fn generate(&self, root: &Path, work: &mut Workspace<'_>) -> Result<Vec<Generated>> {
        if let Some(overlay) = self.overlay() {
            return overlay.generate(work);
        }
        let kind = match self.built_in_kind() {
            "ConfigMapGenerator" => "ConfigMap",
            "SecretGenerator" => "Secret",
            _ => return Err(self.unknown("generator")),
        };
        let reading = ConfigStrictness::lenient();
        let keys = [&generators::KEYS[..], &["type"]].concat();
        let generator = GeneratorEntry {
            kind,
            entry: self.settings(&reading, &keys)?,
            env_file: Value::MISSING,
            metadata: self.resource.root().get("metadata"),
            shared_options: reading.settings(Value::MISSING, &[])?,
            root,
        };
        let generated = generator.generate(work)?;
        work.warnings.add(reading.into_warnings());
        Ok(vec![generated])
    }

    pub fn transformers(&self, root: &Path, work: &mut Workspace<'_>) -> Result<Transformers> {
        if let Some(overlay) = self.overlay() {
            return Ok(vec![Box::new(overlay)]);
        }
        let reading = ConfigStrictness::lenient();
        let transformers = self.built_in_transformers(&reading, root, work)?;
        work.warnings.add(reading.into_warnings());
        Ok(transformers)
    }

    fn built_in_transformers(
        &self,
        reading: &ConfigStrictness,
        root: &Path,
        work: &mut Workspace<'_>,
    ) -> Result<Transformers> {
        let kind = self.built_in_kind();
        let record = step_record(kind, self.resource.root());
        let settings = |keys: &[&str]| self.settings(reading, keys);
        let specs = |config| FieldSpec::read_list(config, "fieldSpecs");
        let metadata = |key| -> Result<Box<dyn Transformer>> {
            let config = settings(&[key, "fieldSpecs"])?;
            Ok(Box::new(Metadata {
                record: record.clone(),
                pairs: config.pairs(key)?,
                specs: specs(config)?,
            }))
        };
        let one: Box<dyn Transformer> = match kind {
            "AnnotationsTransformer" => metadata("annotations")?,
            "LabelTransformer" => metadata("labels")?,
            "HashTransformer" => Box::new(Hashes { record }),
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
                    PatchTransformer::of_json_6902(config, "jsonOp", root, &mut work.files)?;
                Box::new(patch)
            }
            "PatchStrategicMergeTransformer" => {
                return strategic_merge_transformer(settings(&["paths", "patches"])?, root, work);
            }
            "PatchTransformer" => Box::new(PatchTransformer::of_patches(
                settings(&PatchTransformer::KEYS)?,
                root,
                &mut work.files,
            )?),
            "PrefixTransformer" => return self.affixes(reading, &[("prefix", Affix::Prefix)]),
            "SuffixTransformer" => return self.affixes(reading, &[("suffix", Affix::Suffix)]),
            "PrefixSuffixTransformer" => {
                return self.affixes(
                    reading,
                    &[("prefix", Affix::Prefix), ("suffix", Affix::Suffix)],
                );
            }
            "ReplacementTransformer" => {
                let replacements =
                    Replacement::read_list(settings(&["replacements"])?, root, work)?;
                return Ok(replacements
                    .into_iter()
                    .map(|each| Box::new(each) as Box<dyn Transformer>)
                    .collect());
            }
            "ReplicaCountTransformer" => {
                let config = settings(&["replica", "fieldSpecs"])?;
                let rule = config.settings("replica", &Replicas::KEYS)?;
                Box::new(Replicas::read(rule, specs(config)?)?)
            }
            "ValueAddTransformer" => {
                Box::new(ValueAdd::read(settings(&["value", "targets"])?, root)?)
            }
            _ => return Err(self.unknown("transformer")),
        };
        Ok(vec![one])
    }

    fn affixes(
        &self,
        reading: &ConfigStrictness,
        affixes: &[(&str, Affix)],
    ) -> Result<Transformers> {
        let keys: Vec<_> = affixes
            .iter()
            .map(|&(key, _)| key)
            .chain(["fieldSpecs"])
            .collect();
        let config = self.settings(reading, &keys)?;
        if !config.has("fieldSpecs") {
            return Err(Error::at(
                config.map,
                "this needs `fieldSpecs`, such as [{path: metadata/name}]",
            ));
        }
        let mut all = Transformers::new();
        for &(key, affix) in affixes {
            all.push(Box::new(NameAffix {
                record: step_record(self.built_in_kind(), config.map),
                affix,
                text: config.text(key)?,
                specs: FieldSpec::read_list(config, "fieldSpecs")?,
            }));
        }
        Ok(all)
    }
}

fn strategic_merge_transformer(
    config: Settings<'_>,
    root: &Path,
    work: &mut Workspace<'_>,
) -> Result<Transformers> {
    let mut all = strategic_merges(config, "paths", root, work)?;
    if config.has("patches") {
        let inline =
            PatchTransformer::of_strategic_merge(config.get("patches"), root, &mut work.files)?;
        all.push(Box::new(inline));
    }
    Ok(all)
}
