//! The transformer for a kustomization's `images` and the `ImageTagTransformer` plugin. It changes
//! the name, tag or digest of container images.
//!
//! For example, `{name: nginx, newTag: "1.27"}` turns `nginx:1.25` into `nginx:1.27`. Entries apply
//! in order, each to the result of the previous one. An entry that matches nothing gets a warning.

use std::collections::BTreeSet;

use krm_kube::image::Image;
use krm_yaml::{Node, Path};
use regex::Regex;

use super::transformer::{Transformer, scalar_at};
use crate::diagnostic::{Hint, Result, nearest};
use crate::kustomize::field_specs::{FieldSpec, MissingField};
use crate::kustomize::pattern::{is_plain, plain_matches, regex};
use crate::kustomize::settings::Settings;
use crate::kustomize::workspace::{Workspace, step_record};
use crate::stream::ResourceId;

/// One entry of `images`. An empty string means that the key is not set.
struct KustomizeImageRule {
    /// The entry in the config, for messages.
    declaration: Node,
    name: String,
    /// kustomize treats `name` as a regex. `None` if its only special characters are dots, so that
    /// it can be matched without compiling.
    regex: Option<Regex>,
    new_name: String,
    new_tag: String,
    digest: String,
    tag_suffix: String,
}

/// Whether `text` has only characters that kustomize allows in a tag or digest.
fn is_tag_or_digest(text: &str) -> bool {
    text.bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"_.{}-".contains(&byte))
}

/// Whether `text` has the form `[:TAG][@sha256:DIGEST]`.
fn is_image_suffix(text: &str) -> bool {
    let (tag, digest) = text.split_once("@sha256:").unwrap_or((text, ""));
    is_tag_or_digest(digest)
        && (tag.is_empty() || tag.strip_prefix(':').is_some_and(is_tag_or_digest))
}

impl KustomizeImageRule {
    fn read(entry: Settings<'_>) -> Result<Self> {
        let name = entry.text("name")?;
        let whole = format!(r"^{name}(:[\w.\x7b\x7d-]*)?(@sha256:[\w.\x7b\x7d-]*)?$");
        Ok(Self {
            declaration: entry.map.to_node(),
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
                .is_some_and(|(name, ending)| {
                    plain_matches(&self.name, name) && is_image_suffix(ending)
                }),
        }
    }

    /// The image after this rule. `newTag` or `digest` replaces both the old tag and the old
    /// digest, and `tagSuffix` drops the digest.
    fn rewrite(&self, image: &str) -> String {
        // A colon before the first slash starts the registry's port, not a tag.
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
        for (separator, part) in [(":", tag.as_str()), ("@", digest)] {
            if !part.is_empty() {
                new.extend([separator, part]);
            }
        }
        new
    }
}

/// Applies a list of image rules.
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

    /// Finds the image fields: first `image` in any `containers` or `initContainers` list, then the
    /// fields of the fieldSpecs. Most are found twice, so a `tagSuffix` is added twice, as in
    /// kustomize.
    fn fields(
        &self,
        ids: &[ResourceId],
        workspace: &mut Workspace<'_>,
    ) -> Result<Vec<(ResourceId, Path)>> {
        let mut fields = Vec::new();
        for &id in ids {
            if workspace.stream[id].identity().kind() == "CustomResourceDefinition" {
                continue;
            }
            workspace.root(id).walk(|trail, value| {
                let is_in_list = trail.key(1).is_empty()
                    && matches!(trail.key(2), "containers" | "initContainers");
                if trail.key(0) == "image" && is_in_list {
                    fields.push((id, trail.path()));
                }
                // Skip subtrees whose source text does not contain `image`.
                value
                    .verbatim_text()
                    .is_none_or(|text| text.contains("image"))
            });
            for spec in &self.specs {
                fields.extend(
                    spec.fields(id, MissingField::Skip, workspace)?
                        .into_iter()
                        .map(|field| (id, field)),
                );
            }
        }
        Ok(fields)
    }
}

/// An image field, with its value after the rules applied so far.
struct ImageField {
    id: ResourceId,
    path: Path,
    image: String,
}

impl Transformer for ImageTransformer {
    fn apply(&self, ids: &mut Vec<ResourceId>, workspace: &mut Workspace<'_>) -> Result<()> {
        // The fields are searched only once, within the first rule's step, so that errors name it.
        let mut found = None;
        for rule in &self.rules {
            workspace.step(
                step_record("images", rule.declaration.value()),
                |workspace| {
                    let fields = match &mut found {
                        Some(fields) => fields,
                        None => found
                            .insert(ImageFields::read(self.fields(ids, workspace)?, workspace)?),
                    };
                    apply_rule(rule, fields, workspace)
                },
            )?;
        }
        Ok(())
    }
}

/// The image fields of a kustomization, indexed so that a rule need not try each of them.
struct ImageFields {
    /// The fields of each resource.
    by_resource: Vec<Vec<ImageField>>,
    /// Each name that an image has had, with a position in `by_resource`. Names are reversed,
    /// because a dot in a rule matches any character, and names rarely have one near their end.
    by_name: BTreeSet<(usize, Vec<u8>, usize)>,
}

impl ImageFields {
    fn read(fields: Vec<(ResourceId, Path)>, workspace: &Workspace<'_>) -> Result<Self> {
        let mut all = Self {
            by_resource: Vec::new(),
            by_name: BTreeSet::new(),
        };
        for (id, path) in fields {
            let image = image_at(workspace, id, &path)?;
            let field = ImageField { id, path, image };
            match all.by_resource.last_mut() {
                Some(fields) if fields[0].id == id => fields.push(field),
                _ => all.by_resource.push(vec![field]),
            }
        }
        for position in 0..all.by_resource.len() {
            all.index(position);
        }
        Ok(all)
    }

    fn index(&mut self, position: usize) {
        for ImageField { image, .. } in &self.by_resource[position] {
            let ends = image
                .match_indices([':', '@'])
                .map(|(at, _)| at)
                .chain([image.len()]);
            for end in ends.filter(|&end| is_image_suffix(&image[end..])) {
                let reversed = image[..end].bytes().rev().collect();
                self.by_name.insert((end, reversed, position));
            }
        }
    }

    /// The positions in `by_resource` at which `rule` may match, in order.
    fn candidates(&self, rule: &KustomizeImageRule) -> BTreeSet<usize> {
        if rule.regex.is_some() {
            return (0..self.by_resource.len()).collect();
        }
        let length = rule.name.len();
        let end: Vec<_> = rule
            .name
            .bytes()
            .rev()
            .take_while(|&byte| byte != b'.')
            .collect();
        let from_end = self.by_name.range((length, end.clone(), 0)..);
        let same_end =
            from_end.take_while(|(own, name, _)| *own == length && name.starts_with(&end));
        same_end.map(|&(_, _, position)| position).collect()
    }
}

/// Rewrites the images that `rule` matches, and keeps `fields` up to date.
fn apply_rule(
    rule: &KustomizeImageRule,
    fields: &mut ImageFields,
    workspace: &mut Workspace<'_>,
) -> Result<()> {
    let mut has_matched = false;
    for position in fields.candidates(rule) {
        let of_resource = &mut fields.by_resource[position];
        if !of_resource.iter().any(|field| rule.matches(&field.image)) {
            continue;
        }
        has_matched = true;
        // A field may be listed twice, or share its value with another, so the cached image may be
        // stale. Read each one again.
        for ImageField { id, path, .. } in &*of_resource {
            let image = image_at(workspace, *id, path)?;
            if rule.matches(&image) {
                workspace.set_text(*id, path, &rule.rewrite(&image))?;
            }
        }
        for field in of_resource {
            field.image = image_at(workspace, field.id, &field.path)?;
        }
        fields.index(position);
    }
    let entry = rule.declaration.value();
    let warning = (!has_matched).then(|| no_match_warning(rule, fields, workspace.hint_for(entry)));
    workspace.warnings.record_match(entry, warning);
    Ok(())
}

fn image_at(workspace: &Workspace<'_>, id: ResourceId, path: &Path) -> Result<String> {
    Ok(scalar_at(workspace, id, path)?.raw_text().to_owned())
}

/// The warning for a rule that matches no image, with similar image names if `hint` allows.
fn no_match_warning(rule: &KustomizeImageRule, fields: &ImageFields, hint: Hint) -> String {
    let message = format!("no image matches `{}`", rule.name);
    if hint == Hint::Skip {
        return message;
    }
    let names: BTreeSet<_> = fields
        .by_resource
        .iter()
        .flatten()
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
