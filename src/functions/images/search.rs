//! Applying the rules to every image in a resource.

use std::collections::BTreeSet;

use foldhash::HashSet;
use krm_kube::forms::Site;
use krm_kube::image::Image;
use krm_kube::mentions::Mention;
use krm_kube::text_fields::Texts;
use krm_kube::{pods, text_fields};
use krm_yaml::Value;
use krm_yaml::jsonpath;

use super::fields::Purpose;
use super::find::{self, FoundImage, ImageMatchKind};
use super::rules::{ImageRules, MatchedRules};
use crate::diagnostic::Diagnostic;
use crate::functions::shared::text_edits::{Rewritten, TextEdits};
use crate::stream::{Resource, ResourceId};

/// A string of a resource.
struct SearchedString<'a> {
    resource: &'a Resource,
    value: Value<'a>,
    /// Its word is the whole text, decoded if need be.
    site: Site<'a>,
    is_base64: bool,
}

/// Why something that a rule covers did not get all of it.
#[derive(Clone, Copy)]
enum Skipped {
    Image,
    Registry,
    Tag,
}

/// What a search of some resources has found.
#[derive(Default)]
pub struct ImageSearchResult<'a> {
    pub edits: TextEdits,
    pub warnings: Vec<Diagnostic>,
    pub matches: MatchedRules<'a>,
    /// Of all images, for a rule that matches none.
    pub names: BTreeSet<String>,
}

impl ImageSearchResult<'_> {
    pub fn append(&mut self, later: Self) {
        self.edits.append(later.edits);
        self.warnings.extend(later.warnings);
        self.matches.append(later.matches);
        self.names.extend(later.names);
    }
}

pub struct ImageSearch<'a> {
    pub rules: &'a ImageRules,
    /// The hosts that are known to hold images.
    pub registries: &'a HashSet<String>,
    pub report: ImageSearchResult<'a>,
}

impl ImageSearch<'_> {
    pub fn visit(&mut self, id: ResourceId, resource: &Resource) {
        let may_hold_pods = pods::may_hold_pods(resource.identity());
        text_fields::visit_decoded(resource.object(), Texts::All, |trail, value, decoded| {
            let site = Site {
                identity: resource.identity(),
                trail,
                mention: Mention::whole(decoded.or(value.text()).unwrap_or_default()),
            };
            let found = match find::container_image(&site) {
                Some(image) if may_hold_pods => vec![image],
                _ => find::in_text(&site, self.registries),
            };
            if found.is_empty() {
                return;
            }
            let field = SearchedString {
                resource,
                value,
                site,
                is_base64: decoded.is_some(),
            };
            if let Some(text) = self.change(&field, found) {
                self.report.edits.push(id, trail.path(), text);
            }
        });
    }

    /// The new text of a string with these images, if it changes.
    fn change(&mut self, field: &SearchedString<'_>, found: Vec<FoundImage<'_>>) -> Option<String> {
        let mut rewritten = Rewritten::new(field.site.mention.word);
        let mut first_skipped = None;
        for FoundImage {
            mention,
            image,
            finding,
        } in found
        {
            let skipped = match finding {
                ImageMatchKind::Registry => self
                    .rules
                    .by_registry
                    .covers(image.name)
                    .then_some(Skipped::Registry),
                // Nobody can review a change inside base64.
                ImageMatchKind::Image(purpose) if purpose != Purpose::Part && !field.is_base64 => {
                    let (new, skipped) = self.changed(image, purpose);
                    rewritten.replace(&mention, &new);
                    if !self.report.names.contains(image.name)
                        && !field.resource.is_secret_field(&field.site.trail.path())
                    {
                        self.report.names.insert(image.name.to_owned());
                    }
                    skipped
                }
                _ => {
                    // What is left as it is does not count as a match.
                    let new = self.rules.apply(image, &mut MatchedRules::default());
                    (new != mention.word).then_some(Skipped::Image)
                }
            };
            if let Some(skipped) = skipped {
                first_skipped.get_or_insert((mention, skipped));
            }
        }
        if let Some((mention, skipped)) = first_skipped {
            self.report.warnings.push(warning(field, &mention, skipped));
        }
        rewritten.finish()
    }

    fn changed(&mut self, image: Image<'_>, purpose: Purpose) -> (String, Option<Skipped>) {
        let changed = self.rules.apply(image, &mut self.report.matches);
        let new = Image::split(&changed);
        if purpose == Purpose::Image || image.has_version() || !new.has_version() {
            return (changed, None);
        }
        let skipped = (purpose == Purpose::NameBesideTag).then_some(Skipped::Tag);
        (new.name.to_owned(), skipped)
    }
}

fn warning(field: &SearchedString<'_>, mention: &Mention<'_>, skipped: Skipped) -> Diagnostic {
    let trail = field.site.trail;
    let how = if field.is_base64 {
        "it is in base64, so change it where the value is made".to_owned()
    } else {
        format!(
            "change it before this step, with `replace` at {}",
            jsonpath::of_field(&trail.path())
        )
    };
    let message = match skipped {
        Skipped::Image => {
            format!("this looks like an image that a rule covers, but was left; {how}")
        }
        Skipped::Registry => {
            format!("this names a registry that a rule covers, but was left; {how}")
        }
        Skipped::Tag => {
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
