//! Applying the rules to every image in the selected resources.

use std::collections::BTreeSet;

use foldhash::HashSet;
use schemars::JsonSchema;
use serde::Deserialize;

use super::fields::Purpose;
use super::find::{self, Finding, Found};
use super::rules::{RuleConfig, Rules};
use crate::config::{Located, OneOrMany};
use crate::diagnostic::{Diagnostic, Result, Severity, Sink, nearest};
use crate::functions::shared::text_edits::{Rewritten, TextEdits};
use crate::functions::step::{Build, Config, Run, Step};
use crate::jsonpath;
use crate::kube::forms::Site;
use crate::kube::image::{self, Image};
use crate::kube::mentions::Mention;
use crate::kube::{pods, text_fields};
use crate::stream::{Resource, ResourceId, Stream};
use crate::yaml::Value;

/// Changes images, by name or by registry.
#[derive(Deserialize, JsonSchema)]
pub struct Images(OneOrMany<Located<RuleConfig>>);

struct ImagesStep {
    rules: Rules,
}

impl Config for Images {
    fn build(self, _: &Build<'_>) -> Result<Box<dyn Step>> {
        let Self(OneOrMany(configs)) = self;
        Ok(Box::new(ImagesStep {
            rules: Rules::new(configs)?,
        }))
    }
}

impl Step for ImagesStep {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        let mut search = Search {
            rules: &self.rules,
            registries: self.known_registries(stream),
            is_matched: vec![false; self.rules.wanted.len()],
            names: BTreeSet::new(),
        };
        let mut edits = TextEdits::default();
        for &id in selected {
            let resource = &stream[id];
            let may_hold_pods = pods::may_hold_pods(resource.identity());
            text_fields::visit_decoded(
                resource.object(),
                text_fields::Texts::All,
                |trail, value, decoded| {
                    let field = Field {
                        resource,
                        value,
                        site: Site {
                            identity: resource.identity(),
                            trail,
                            mention: Mention::whole(decoded.or(value.text()).unwrap_or_default()),
                        },
                        is_base64: decoded.is_some(),
                    };
                    let found = match find::container_image(&field.site) {
                        Some(image) if may_hold_pods => vec![image],
                        _ => find::in_text(&field.site, &search.registries),
                    };
                    if let Some(text) = search.change(&field, found, run.sink) {
                        edits.push(id, trail.path(), text);
                    }
                },
            );
        }
        for (wanted, is_matched) in self.rules.wanted.iter().zip(&search.is_matched) {
            if !is_matched {
                run.no_match(Severity::Error, |_| no_match(wanted, &search.names))?;
            }
        }
        edits.apply(stream)
    }
}

impl ImagesStep {
    /// The hosts that the rules spell out, and those that the stream's containers pull from.
    fn known_registries(&self, stream: &Stream) -> HashSet<String> {
        let mut hosts = HashSet::default();
        if !self.rules.moves_registries() {
            return hosts;
        }
        for (_, resource) in stream.manifests() {
            for container in pods::specs(resource.object())
                .iter()
                .flat_map(pods::containers)
            {
                let image = Image::split(container.value.get("image").raw_text());
                let host = image.registry().unwrap_or(image::DOCKER_HUB);
                if !hosts.contains(host) {
                    hosts.insert(host.to_owned());
                }
            }
        }
        hosts.extend(self.rules.registry_hosts().map(str::to_owned));
        hosts
    }
}

/// A string of a resource.
struct Field<'a> {
    resource: &'a Resource,
    value: Value<'a>,
    /// Its word is the whole text, decoded if need be.
    site: Site<'a>,
    is_base64: bool,
}

/// Why something that a rule covers did not get all of it.
#[derive(Clone, Copy)]
enum Left {
    Image,
    Registry,
    Tag,
}

struct Search<'a> {
    rules: &'a Rules,
    registries: HashSet<String>,
    /// For each rule.
    is_matched: Vec<bool>,
    /// Of all images, for a rule that matches none.
    names: BTreeSet<String>,
}

impl Search<'_> {
    /// The new text of a string with these images, if it changes.
    fn change(
        &mut self,
        field: &Field<'_>,
        found: Vec<Found<'_>>,
        sink: &mut Sink,
    ) -> Option<String> {
        let mut rewritten = Rewritten::new(field.site.mention.word);
        let mut first_left = None;
        for Found {
            mention,
            image,
            finding,
        } in found
        {
            let left = match finding {
                Finding::Registry => self
                    .rules
                    .covers_registry(image.name)
                    .then_some(Left::Registry),
                // Nobody can review a change inside base64.
                Finding::Image(purpose) if purpose != Purpose::Part && !field.is_base64 => {
                    let (new, left) = self.changed(image, purpose);
                    rewritten.replace(&mention, &new);
                    if !field.resource.is_secret() && !self.names.contains(image.name) {
                        self.names.insert(image.name.to_owned());
                    }
                    left
                }
                _ => (self.rules.apply(image).image != mention.word).then_some(Left::Image),
            };
            if let Some(left) = left {
                first_left.get_or_insert((mention, left));
            }
        }
        if let Some((mention, left)) = first_left {
            sink.report(warning(field, &mention, left));
        }
        rewritten.finish()
    }

    fn changed(&mut self, image: Image<'_>, purpose: Purpose) -> (String, Option<Left>) {
        let changed = self.rules.apply(image);
        for rule in changed.rules {
            self.is_matched[rule] = true;
        }
        let new = Image::split(&changed.image);
        if purpose == Purpose::Image || image.has_version() || !new.has_version() {
            return (changed.image, None);
        }
        let left = (purpose == Purpose::NameBesideTag).then_some(Left::Tag);
        (new.name.to_owned(), left)
    }
}

fn warning(field: &Field<'_>, mention: &Mention<'_>, left: Left) -> Diagnostic {
    let trail = field.site.trail;
    let how = if field.is_base64 {
        "it is in base64, so change it where the value is made".to_owned()
    } else {
        format!(
            "change it with `replace` at {}",
            jsonpath::of_field(&trail.path())
        )
    };
    let message = match left {
        Left::Image => format!("this looks like an image that a rule covers, but was left; {how}"),
        Left::Registry => format!("this names a registry that a rule covers, but was left; {how}"),
        Left::Tag => {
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

fn no_match(wanted: &Located<String>, names: &BTreeSet<String>) -> Diagnostic {
    let near = match &nearest(wanted, names)[..] {
        [] => "there are no images".to_owned(),
        near => format!("nearest: {}", near.join(", ")),
    };
    Diagnostic::warning(format!("no image matches `{}`; {near}", wanted.value))
        .at(wanted.position.clone())
}
