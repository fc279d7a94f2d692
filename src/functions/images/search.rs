//! Applies the rules of the `images` step to every image in a resource.
//!
//! Each string is searched with `find.rs`. An image that is certain gets a queued edit. If a rule
//! covers something that is not safe to change, such as an image inside base64, the user gets a
//! warning instead.

use std::collections::BTreeSet;

use krm_kube::forms::Site;
use krm_kube::image::Image;
use krm_kube::mentions::Mention;
use krm_kube::text_fields;
use krm_kube::text_fields::Texts;
use krm_yaml::{Path, Value, jsonpath};

use super::fields::Purpose;
use super::find::{self, FoundImage, ImageMatchKind};
use super::registries::KnownRegistries;
use super::rules::{ImageRules, MatchedRules};
use super::split::{self, FieldChange, SplitImage};
use crate::diagnostic::Diagnostic;
use crate::functions::shared::text_edits::{Rewritten, TextEdits};
use crate::functions::step::Place;
use crate::stream::{Resource, ResourceId};

/// A string value in which images were found.
struct SearchedString<'a> {
    resource: &'a Resource,
    value: Value<'a>,
    /// The string's location. Its mention spans the whole text, decoded if it is base64.
    site: Site<'a>,
    is_base64: bool,
}

/// What was left unchanged although a rule covers it. This selects the warning.
#[derive(Clone, Copy)]
enum SkippedChange {
    /// An image that is uncertain, split in a way that `split.rs` does not know, or inside base64.
    Image,
    /// A registry that is named outside an image.
    Registry,
    /// The new tag or digest, because the field holds only the image's name.
    Tag,
}

/// The outcome of searching a batch of resources.
#[derive(Default)]
pub struct ImageSearchResult<'a> {
    pub edits: TextEdits,
    /// The `digest` fields that a new tag has made wrong.
    pub removals: Vec<Place>,
    pub warnings: Vec<Diagnostic>,
    pub matches: MatchedRules<'a>,
    /// The names of the images found outside secret fields, to suggest when a rule matches nothing.
    pub names: BTreeSet<String>,
}

impl ImageSearchResult<'_> {
    pub fn append(&mut self, later: Self) {
        self.edits.append(later.edits);
        self.removals.extend(later.removals);
        self.warnings.extend(later.warnings);
        self.matches.append(later.matches);
        self.names.extend(later.names);
    }
}

/// A search over one batch of resources. It only reads the stream, so batches can run in parallel.
pub struct ImageSearch<'a, 'r> {
    pub rules: &'a ImageRules,
    pub registries: &'r KnownRegistries<'r>,
    pub result: ImageSearchResult<'a>,
}

impl ImageSearch<'_, '_> {
    /// Searches every string of a resource, and records the edits and warnings.
    pub fn visit(&mut self, id: ResourceId, resource: &Resource) {
        text_fields::visit_decoded(resource.object(), Texts::All, |trail, value, decoded| {
            if let Some(split) = SplitImage::around(trail).filter(|_| decoded.is_none()) {
                if trail.key(0) == split::REPOSITORY {
                    self.rewrite_split(id, resource, &split, &trail.path());
                }
                return;
            }
            let site = Site {
                identity: resource.identity(),
                trail,
                mention: Mention::whole(decoded.or(value.text()).unwrap_or_default()),
            };
            let found = find::in_field(&site, &|name| self.registries.is_covered_registry(name));
            if found.is_empty() {
                return;
            }
            let field = SearchedString {
                resource,
                value,
                site,
                is_base64: decoded.is_some(),
            };
            if let Some(text) = self.rewrite_string(&field, found) {
                self.result.edits.push(id, trail.path(), text);
            }
        });
    }

    /// Applies the rules to an image that is split over the fields beside `repository`.
    fn rewrite_split(
        &mut self,
        id: ResourceId,
        resource: &Resource,
        split: &SplitImage<'_>,
        repository: &Path,
    ) {
        let old = split.image();
        let changed = self.rules.apply(old, &mut self.result.matches);
        let new = Image::split(&changed);
        for FieldChange { key, text } in split.changes_for(&new) {
            let field = repository.parent().join(key);
            match text {
                Some(text) => self.result.edits.push(id, field, text),
                None => self.result.removals.push(Place { id, path: field }),
            }
        }
        if split.may_get_two_registries(&new) {
            let message = "this repository had no registry, and now has one; if the chart puts \
                its own in front, the image gets two, so set the chart's default as `registry` \
                next to this field, in an earlier step";
            self.result
                .warnings
                .push(resource.warning(repository, message));
        }
        if !resource.is_secret_field(repository) {
            self.result.names.insert(old.name.to_owned());
        }
    }

    /// Applies the rules to the images `found` in one string, and returns the new text if it
    /// differs. Only the first skipped image in the string gets a warning.
    fn rewrite_string(
        &mut self,
        field: &SearchedString<'_>,
        found: Vec<FoundImage<'_>>,
    ) -> Option<String> {
        let mut rewritten = Rewritten::new(field.site.mention.word);
        let mut first_skipped = None;
        for FoundImage {
            mention,
            image,
            kind,
        } in found
        {
            let skipped = match kind {
                ImageMatchKind::Registry => self
                    .rules
                    .by_registry
                    .covers(image.name)
                    .then_some(SkippedChange::Registry),
                // Leave images in base64 alone, as nobody could review the change in a diff.
                ImageMatchKind::Image(purpose) if purpose != Purpose::Part && !field.is_base64 => {
                    let (new, skipped) = self.rewrite_image(image, purpose);
                    rewritten.replace(&mention, &new);
                    if !self.result.names.contains(image.name)
                        && !field.resource.is_secret_field(&field.site.trail.path())
                    {
                        self.result.names.insert(image.name.to_owned());
                    }
                    skipped
                }
                _ => {
                    // This image is not changed, so it must not count as a match for its rule.
                    let new = self.rules.apply(image, &mut MatchedRules::default());
                    (new != mention.word).then_some(SkippedChange::Image)
                }
            };
            if let Some(skipped) = skipped {
                first_skipped.get_or_insert((mention, skipped));
            }
        }
        if let Some((mention, skipped)) = first_skipped {
            self.result.warnings.push(warning(field, &mention, skipped));
        }
        rewritten.finish()
    }

    /// Returns the new text for one image, and what had to be skipped. A field that is meant for a
    /// name alone does not gain a tag or digest.
    fn rewrite_image(
        &mut self,
        image: Image<'_>,
        purpose: Purpose,
    ) -> (String, Option<SkippedChange>) {
        let changed = self.rules.apply(image, &mut self.result.matches);
        let new = Image::split(&changed);
        if purpose == Purpose::Image || image.has_version() || !new.has_version() {
            return (changed, None);
        }
        let skipped = (purpose == Purpose::NameBesideTag).then_some(SkippedChange::Tag);
        (new.name.to_owned(), skipped)
    }
}

/// Builds the warning for a skipped change, with advice on how to make it another way.
fn warning(
    field: &SearchedString<'_>,
    mention: &Mention<'_>,
    skipped: SkippedChange,
) -> Diagnostic {
    let trail = field.site.trail;
    let advice = if field.is_base64 {
        "it is in base64, so change it before it is encoded".to_owned()
    } else {
        format!(
            "change it before this step, with `replace` at {}",
            jsonpath::of_field(&trail.path())
        )
    };
    let message = match skipped {
        SkippedChange::Image => {
            format!("this looks like an image that a rule covers, but was not changed; {advice}")
        }
        SkippedChange::Registry => {
            format!("this names a registry that a rule covers, but was not changed; {advice}")
        }
        SkippedChange::Tag => {
            "this holds an image's name alone, so it did not get the rule's tag or digest; \
            change the field or flag that has the tag with `set`"
                .to_owned()
        }
    };
    let mention = if field.is_base64 { None } else { Some(mention) };
    field
        .resource
        .string_warning(trail, field.value, mention, message)
}
