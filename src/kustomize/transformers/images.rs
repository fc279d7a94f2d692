//! `images`.

use std::collections::BTreeSet;

use krm_kube::image::Image;
use krm_yaml::{Node, Path};
use regex::Regex;

use super::transformer::{Transformer, scalar_at};
use crate::diagnostic::{Hint, Result, nearest};
use crate::kustomize::field_specs::{FieldSpec, Missing};
use crate::kustomize::pattern::{is_like, is_plain, regex};
use crate::kustomize::settings::Settings;
use crate::kustomize::workspace::{Workspace, step_record};
use crate::stream::ResourceId;

struct KustomizeImageRule {
    written: Node,
    name: String,
    /// The name is a regex. None if it is plain enough to do without.
    regex: Option<Regex>,
    new_name: String,
    new_tag: String,
    digest: String,
    tag_suffix: String,
}

/// What kustomize allows in a tag and in a digest.
fn is_version(text: &str) -> bool {
    text.bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"_.{}-".contains(&byte))
}

/// Whether a text is `[:TAG][@sha256:DIGEST]`.
fn is_ending(text: &str) -> bool {
    let (tag, digest) = text.split_once("@sha256:").unwrap_or((text, ""));
    is_version(digest) && (tag.is_empty() || tag.strip_prefix(':').is_some_and(is_version))
}

impl KustomizeImageRule {
    fn read(entry: Settings<'_>) -> Result<Self> {
        let name = entry.text("name")?;
        let whole = format!(r"^{name}(:[\w.\x7b\x7d-]*)?(@sha256:[\w.\x7b\x7d-]*)?$");
        Ok(Self {
            written: entry.map.to_node(),
            regex: if is_plain(&name) {
                None
            } else {
                Some(regex(&whole, entry.get("name"))?)
            },
            name,
            new_name: entry.text("newName")?,
            new_tag: entry.text("newTag")?,
            digest: entry.text("digest")?,
            tag_suffix: entry.text("tagSuffix")?,
        })
    }

    fn matches(&self, image: &str) -> bool {
        match &self.regex {
            Some(regex) => regex.is_match(image),
            None => image
                .split_at_checked(self.name.len())
                .is_some_and(|(name, ending)| is_like(&self.name, name) && is_ending(ending)),
        }
    }

    fn changed(&self, image: &str) -> String {
        // A colon before the first slash is a port's.
        let after_host = image.find('/').unwrap_or(0);
        let name_end = image[after_host..]
            .find([':', '@'])
            .map_or(image.len(), |at| after_host + at);
        let (name, version) = image.split_at(name_end);
        let (tag, digest) = version.split_once('@').unwrap_or((version, ""));
        let tag = tag.trim_start_matches(':');
        let (tag, digest) = if !self.new_tag.is_empty() || !self.digest.is_empty() {
            (self.new_tag.clone(), self.digest.as_str())
        } else if self.tag_suffix.is_empty() {
            (tag.to_owned(), digest)
        } else {
            (format!("{tag}{}", self.tag_suffix), "")
        };
        let mut new = if self.new_name.is_empty() {
            name
        } else {
            &self.new_name
        }
        .to_owned();
        for (mark, part) in [(":", tag.as_str()), ("@", digest)] {
            if !part.is_empty() {
                new.extend([mark, part]);
            }
        }
        new
    }
}

pub struct ImageTransformer {
    rules: Vec<KustomizeImageRule>,
    specs: Vec<FieldSpec>,
}

impl ImageTransformer {
    pub const KEYS: [&str; 5] = ["name", "newName", "newTag", "digest", "tagSuffix"];

    pub fn read(entries: Vec<Settings<'_>>, specs: Vec<FieldSpec>) -> Result<Self> {
        let rules = entries
            .into_iter()
            .map(KustomizeImageRule::read)
            .collect::<Result<_>>()?;
        Ok(Self { rules, specs })
    }

    /// Those in any list of containers, and then those of the specs. Most fields come twice, so
    /// that a `tagSuffix` is added twice, as in kustomize.
    fn fields(
        &self,
        ids: &[ResourceId],
        work: &mut Workspace<'_>,
    ) -> Result<Vec<(ResourceId, Path)>> {
        let mut fields = Vec::new();
        for &id in ids {
            if work.stream[id].identity().kind() == "CustomResourceDefinition" {
                continue;
            }
            work.root(id).walk(|trail, value| {
                let is_in_list = trail.key(1).is_empty()
                    && matches!(trail.key(2), "containers" | "initContainers");
                if trail.key(0) == "image" && is_in_list {
                    fields.push((id, trail.path()));
                }
                value
                    .verbatim_text()
                    .is_none_or(|text| text.contains("image"))
            });
            for spec in &self.specs {
                fields.extend(
                    spec.fields(id, Missing::Skip, work)?
                        .into_iter()
                        .map(|field| (id, field)),
                );
            }
        }
        Ok(fields)
    }
}

/// A field, and its image as the rules so far have left it.
struct ImageField {
    id: ResourceId,
    path: Path,
    image: String,
}

impl Transformer for ImageTransformer {
    fn apply(&self, ids: &mut Vec<ResourceId>, work: &mut Workspace<'_>) -> Result<()> {
        let mut found = None;
        for rule in &self.rules {
            work.step(step_record("images", rule.written.value()), |work| {
                let fields = match &mut found {
                    Some(fields) => fields,
                    None => found.insert(with_images(self.fields(ids, work)?, work)?),
                };
                apply_rule(rule, fields, work)
            })?;
        }
        Ok(())
    }
}

fn with_images(fields: Vec<(ResourceId, Path)>, work: &Workspace<'_>) -> Result<Vec<ImageField>> {
    let with_image = |(id, path)| {
        let image = image_at(work, id, &path)?;
        Ok(ImageField { id, path, image })
    };
    fields.into_iter().map(with_image).collect()
}

fn apply_rule(
    rule: &KustomizeImageRule,
    fields: &mut [ImageField],
    work: &mut Workspace<'_>,
) -> Result<()> {
    let mut has_matched = false;
    for of_resource in fields.chunk_by_mut(|one, next| one.id == next.id) {
        if !of_resource.iter().any(|field| rule.matches(&field.image)) {
            continue;
        }
        has_matched = true;
        // A field may be there twice, or share its value with another, so each is read afresh.
        for ImageField { id, path, .. } in &*of_resource {
            let image = image_at(work, *id, path)?;
            if rule.matches(&image) {
                work.set_text(*id, path, &rule.changed(&image))?;
            }
        }
        for field in of_resource {
            field.image = image_at(work, field.id, &field.path)?;
        }
    }
    let entry = rule.written.value();
    let warning = (!has_matched).then(|| no_match(rule, fields, work.hint_for(entry)));
    work.warnings.note_match(entry, warning);
    Ok(())
}

fn image_at(work: &Workspace<'_>, id: ResourceId, path: &Path) -> Result<String> {
    Ok(scalar_at(work, id, path)?.raw_text().to_owned())
}

fn no_match(rule: &KustomizeImageRule, fields: &[ImageField], hint: Hint) -> String {
    let message = format!("no image matches `{}`", rule.name);
    if hint == Hint::Skip {
        return message;
    }
    let names: BTreeSet<_> = fields
        .iter()
        .map(|field| Image::split(&field.image).name)
        .collect();
    match &nearest(&rule.name, names)[..] {
        [] => format!("{message}; there are no images"),
        [same, ..] if *same == rule.name => format!(
            "{message}, which kustomize takes for a regex; put `\\` before its special characters"
        ),
        near => format!("{message}; nearest: {}", near.join(", ")),
    }
}
