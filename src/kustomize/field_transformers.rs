//! The transformers that the fields of a kustomization stand for.

use std::path::Path;

use super::field_config::FieldConfig;
use super::field_specs::{FieldSpec, merge_into};
use super::kustomization::Kustomization;
use super::settings::Settings;
use super::transformers::{
    Affix, ImageTransformer, Metadata, NameAffix, NamespaceTransformer, PatchTransformer,
    Replacement, Replicas, Transformer,
};
use super::workspace::{Workspace, step_record};
use crate::diagnostic::{Error, Result};

const AFFIXES: [(&str, Affix, &str); 2] = [
    ("namePrefix", Affix::Prefix, "PrefixTransformer"),
    ("nameSuffix", Affix::Suffix, "SuffixTransformer"),
];
const COMMON_METADATA: [(&str, &str); 2] = [
    ("commonLabels", "LabelTransformer"),
    ("commonAnnotations", "AnnotationsTransformer"),
];
const LABEL_KEYS: [&str; 4] = ["pairs", "includeSelectors", "includeTemplates", "fields"];

pub type Transformers = Vec<Box<dyn Transformer>>;

/// The transformer for a field, or for one of its entries.
pub struct OwnTransformer {
    /// The kind of the built-in plugin that kustomize runs for it.
    pub plugin: &'static str,
    pub transformer: Box<dyn Transformer>,
}

/// In kustomize's fixed order.
pub fn of_fields(
    kustomization: &Kustomization,
    config: &FieldConfig,
    work: &mut Workspace<'_>,
) -> Result<Vec<OwnTransformer>> {
    let (fields, root) = (kustomization.settings(), &kustomization.root);
    let record = |key: &str| step_record(key, fields.key(key));
    let specs = |section| config.specs(section).to_vec();
    let mut all = Vec::new();
    let mut add = |plugin, transformer: Box<dyn Transformer>| {
        all.push(OwnTransformer {
            plugin,
            transformer,
        });
    };
    for patch in strategic_merges(fields, "patchesStrategicMerge", root, work)? {
        add("PatchStrategicMergeTransformer", patch);
    }
    for patch in patches(fields, root, work)? {
        add("PatchTransformer", Box::new(patch));
    }
    if fields.has("namespace") {
        let name = fields.text("namespace")?;
        let namespace = NamespaceTransformer::new(record("namespace"), name, specs("namespace"));
        add("NamespaceTransformer", Box::new(namespace));
    }
    for (key, affix, plugin) in AFFIXES {
        if fields.has(key) {
            let affix = NameAffix {
                record: record(key),
                affix,
                text: fields.text(key)?,
                specs: specs(key),
            };
            add(plugin, Box::new(affix));
        }
    }
    for entry in fields.each("labels", &LABEL_KEYS)? {
        let labels = labels(entry, config).map_err(|error| error.or_at(entry.map.position()))?;
        add("LabelTransformer", Box::new(labels));
    }
    for (key, plugin) in COMMON_METADATA {
        if fields.has(key) {
            let metadata = Metadata {
                record: record(key),
                pairs: fields.pairs(key)?,
                specs: specs(key),
            };
            add(plugin, Box::new(metadata));
        }
    }
    for entry in fields.each("patchesJson6902", &PatchTransformer::KEYS)? {
        let patch = PatchTransformer::of_json_6902(entry, "patch", root, &mut work.files)?;
        add("PatchJson6902Transformer", Box::new(patch));
    }
    for entry in fields.each("replicas", &Replicas::KEYS)? {
        let replicas = Replicas::read(entry, specs("replicas"))?;
        add("ReplicaCountTransformer", Box::new(replicas));
    }
    let mut images = fields.each("images", &ImageTransformer::KEYS)?;
    images.extend(fields.each("imageTags", &ImageTransformer::KEYS)?);
    if !images.is_empty() {
        let images = ImageTransformer::read(images, specs("images"))?;
        add("ImageTagTransformer", Box::new(images));
    }
    for replacement in Replacement::read_list(fields, root, work)? {
        add("ReplacementTransformer", Box::new(replacement));
    }
    Ok(all)
}

fn patches(
    fields: Settings<'_>,
    root: &Path,
    work: &mut Workspace<'_>,
) -> Result<Vec<PatchTransformer>> {
    if let Some(file) = fields
        .get("patches")
        .items()
        .find(|item| item.as_str().is_some())
    {
        return Err(Error::at(
            file,
            "an entry of `patches` is a map; write `path:` before a file's name",
        ));
    }
    let entries = fields.each("patches", &PatchTransformer::KEYS)?.into_iter();
    entries
        .map(|entry| PatchTransformer::of_patches(entry, root, &mut work.files))
        .collect()
}

pub fn strategic_merges(
    owner: Settings<'_>,
    key: &str,
    root: &Path,
    work: &mut Workspace<'_>,
) -> Result<Transformers> {
    let mut patches = Vec::new();
    for entry in owner.list(key)? {
        patches.push(PatchTransformer::of_strategic_merge(
            entry,
            root,
            &mut work.files,
        )?);
    }
    if !patches.is_empty() && patches.iter().all(PatchTransformer::is_empty) {
        return Err(owner.error(key, "all of these patches are empty; remove them"));
    }
    Ok(patches
        .into_iter()
        .map(|patch| Box::new(patch) as Box<dyn Transformer>)
        .collect())
}

fn labels(entry: Settings<'_>, config: &FieldConfig) -> Result<Metadata> {
    let mut specs = FieldSpec::read_list(entry, "fields")?;
    merge_into(&mut specs, config.specs("labels"))?;
    if entry.flag("includeSelectors")? {
        merge_into(&mut specs, config.specs("commonLabels"))?;
    } else {
        if entry.flag("includeTemplates")? {
            merge_into(&mut specs, config.specs("templateLabels"))?;
        }
        merge_into(&mut specs, [&FieldSpec::everywhere("metadata/labels")])?;
    }
    Ok(Metadata {
        record: step_record("labels", entry.map),
        pairs: entry.pairs("pairs")?,
        specs,
    })
}
