//! Turns the fields of a kustomization, such as `namespace`, `patches` and `images`, into the
//! transformers that implement them.
//!
//! `layers` runs these in the order returned, before any plugin listed under `transformers`. The
//! order is fixed by kustomize, and does not depend on the order of the fields in the file.

use std::path::Path;

use super::field_config::FieldConfig;
use super::field_specs::{FieldSpec, merge_into};
use super::kustomization::Kustomization;
use super::settings::Settings;
use super::transformers::{
    Affix, ImageTransformer, MetadataTransformer, NamespaceTransformer, PatchTransformer,
    PrefixSuffixTransformer, Replacement, ReplicaCountTransformer, Transformer,
};
use super::workspace::{Workspace, step_record};
use crate::diagnostic::{Error, Result};

/// Each field that extends names, with the end that it extends and its built-in plugin.
const AFFIXES: [(&str, Affix, &str); 2] = [
    ("namePrefix", Affix::Prefix, "PrefixTransformer"),
    ("nameSuffix", Affix::Suffix, "SuffixTransformer"),
];
/// Each field that adds a plain map of labels or annotations, with its built-in plugin.
const COMMON_METADATA: [(&str, &str); 2] = [
    ("commonLabels", "LabelTransformer"),
    ("commonAnnotations", "AnnotationsTransformer"),
];
const LABEL_KEYS: [&str; 4] = ["pairs", "includeSelectors", "includeTemplates", "fields"];

pub type Transformers = Vec<Box<dyn Transformer>>;

/// The transformer for a field, or for one of its entries.
pub struct FieldTransformer {
    /// The kind of the built-in plugin that kustomize runs for the field, for origin annotations.
    pub plugin: &'static str,
    pub transformer: Box<dyn Transformer>,
}

/// How many instances of a built-in `plugin` kustomize runs for a kustomization's `fields`.
/// `transformerAnnotations` lists each.
pub fn instance_count(plugin: &str, fields: Settings<'_>) -> usize {
    let count = |key| fields.get(key).items().count();
    let is_filled = |key| {
        fields.get(key).has_children()
            || fields.get(key).text().is_some_and(|text| !text.is_empty())
    };
    match plugin {
        "PatchTransformer" => count("patches"),
        "PatchJson6902Transformer" => count("patchesJson6902"),
        "ReplicaCountTransformer" => count("replicas"),
        "ImageTagTransformer" => count("images") + count("imageTags"),
        // With any `labels`, there is also one for `commonLabels`, even if that is empty.
        "LabelTransformer" => {
            count("labels") + usize::from(is_filled("labels") || is_filled("commonLabels"))
        }
        "NamespaceTransformer" => is_filled("namespace").into(),
        "PrefixTransformer" => is_filled("namePrefix").into(),
        "SuffixTransformer" => is_filled("nameSuffix").into(),
        "AnnotationsTransformer" => is_filled("commonAnnotations").into(),
        _ => 1,
    }
}

/// Returns the transformers for all fields of `kustomization`, in the order in which they run.
pub fn of_fields(
    kustomization: &Kustomization,
    config: &FieldConfig,
    workspace: &mut Workspace<'_>,
) -> Result<Vec<FieldTransformer>> {
    let (fields, root) = (kustomization.settings(), &kustomization.root);
    let record = |key: &str| step_record(key, fields.key(key));
    let specs = |section| config.specs(section).to_vec();
    let mut all = Vec::new();
    let mut add = |plugin, transformer: Box<dyn Transformer>| {
        all.push(FieldTransformer {
            plugin,
            transformer,
        });
    };
    for patch in strategic_merges(fields, "patchesStrategicMerge", root, workspace)? {
        add("PatchStrategicMergeTransformer", patch);
    }
    for patch in patches(fields, root, workspace)? {
        add("PatchTransformer", Box::new(patch));
    }
    if fields.has("namespace") {
        let name = fields.text("namespace")?;
        let namespace = NamespaceTransformer::new(record("namespace"), name, specs("namespace"));
        add("NamespaceTransformer", Box::new(namespace));
    }
    for (key, affix, plugin) in AFFIXES {
        if fields.has(key) {
            let affix = PrefixSuffixTransformer {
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
            let metadata = MetadataTransformer {
                record: record(key),
                pairs: fields.pairs(key)?,
                specs: specs(key),
            };
            add(plugin, Box::new(metadata));
        }
    }
    for entry in fields.each("patchesJson6902", &PatchTransformer::KEYS)? {
        let patch = PatchTransformer::of_json_6902(entry, "patch", root, &mut workspace.files)?;
        add("PatchJson6902Transformer", Box::new(patch));
    }
    for entry in fields.each("replicas", &ReplicaCountTransformer::KEYS)? {
        let replicas = ReplicaCountTransformer::read(entry, specs("replicas"))?;
        add("ReplicaCountTransformer", Box::new(replicas));
    }
    let mut images = fields.each("images", &ImageTransformer::KEYS)?;
    images.extend(fields.each("imageTags", &ImageTransformer::KEYS)?);
    if !images.is_empty() {
        let images = ImageTransformer::read(images, specs("images"))?;
        add("ImageTagTransformer", Box::new(images));
    }
    for replacement in Replacement::read_list(fields, root, workspace)? {
        add("ReplacementTransformer", Box::new(replacement));
    }
    Ok(all)
}

fn patches(
    fields: Settings<'_>,
    root: &Path,
    workspace: &mut Workspace<'_>,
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
        .map(|entry| PatchTransformer::of_patches(entry, root, &mut workspace.files))
        .collect()
}

/// Reads the list of strategic merge patches under `key`, each a file name or an inline patch.
pub fn strategic_merges(
    owner: Settings<'_>,
    key: &str,
    root: &Path,
    workspace: &mut Workspace<'_>,
) -> Result<Transformers> {
    let mut patches = Vec::new();
    for entry in owner.list(key)? {
        patches.push(PatchTransformer::of_strategic_merge(
            entry,
            root,
            &mut workspace.files,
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

/// Reads an entry of `labels`. `includeSelectors` and `includeTemplates` choose its fieldSpecs.
fn labels(entry: Settings<'_>, config: &FieldConfig) -> Result<MetadataTransformer> {
    let mut specs = FieldSpec::read_list(entry, "fields")?;
    merge_into(&mut specs, config.specs("labels"))?;
    if entry.flag("includeSelectors")? {
        merge_into(&mut specs, config.specs("commonLabels"))?;
    } else {
        if entry.flag("includeTemplates")? {
            merge_into(&mut specs, config.specs("templateLabels"))?;
        }
        merge_into(&mut specs, [&FieldSpec::for_all_kinds("metadata/labels")])?;
    }
    Ok(MetadataTransformer {
        record: step_record("labels", entry.map),
        pairs: entry.pairs("pairs")?,
        specs,
    })
}
