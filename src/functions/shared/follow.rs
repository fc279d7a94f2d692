//! Finding each mention of an old namespace or name in a resource, and acting on its verdict.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::overrides::{Override, OverridePaths};
use super::text_edits::{Rewritten, TextEdits};
use crate::diagnostic::{Diagnostic, Result, Sink};
use crate::jsonpath;
use crate::kube::forms::Site;
use crate::kube::mentions::Mention;
use crate::kube::text_fields::Texts;
use crate::kube::{base64, certificates, text_fields};
use crate::stream::{Resource, ResourceId, Stream};
use crate::yaml::{Path, Trail, Value};

/// What to do about one mention.
#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Follow,
    Warn(Doubt),
    /// It is a common word, in a position where such words turn up. Only `rewrite` changes it.
    Unlikely,
    /// It is no reference, or its target stays.
    Stay,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Doubt {
    /// It may be a reference.
    Reference,
    /// The same in a label, which is mostly set in many places.
    Label,
    /// It is an address, and the step was not asked to change those.
    Address,
}

/// The words that a step changes, as one resource sees them.
pub trait OldWords {
    /// What to call one in a warning.
    const NOUN: &'static str;

    /// The texts that may hold one.
    fn texts(&self) -> Texts<'_>;

    /// In the order of the text. They may overlap.
    fn mentions<'t>(&self, text: &'t str) -> Vec<Mention<'t>>;

    /// `text` is the whole string.
    fn verdict(&self, site: &Site<'_>, text: &str) -> Verdict;

    fn new_word(&self, mention: &Mention<'_>) -> String;

    /// Whether a host name stops working.
    fn is_old_host(&self, host: &str) -> bool;
}

/// Gathers a step's edits while it reads the stream.
pub struct Follower<'a> {
    overrides: OverridePaths<'a>,
    edits: TextEdits,
    /// The keys of the labels that have had their warning.
    warned_labels: HashSet<String>,
}

/// A string of a resource.
struct Field<'a> {
    id: ResourceId,
    resource: &'a Resource,
    trail: &'a Trail<'a>,
    value: Value<'a>,
    /// Decoded, if the value is in base64.
    text: &'a str,
    is_base64: bool,
}

impl<'a> Follower<'a> {
    pub fn new(overrides: OverridePaths<'a>) -> Self {
        Self {
            overrides,
            edits: TextEdits::default(),
            warned_labels: HashSet::new(),
        }
    }

    pub fn apply(self, stream: &mut Stream) -> Result<()> {
        self.edits.apply(stream)
    }

    /// Replaces some words in one field, which are in the order of its text.
    pub fn replace(&mut self, id: ResourceId, path: Path, words: &[(Mention<'_>, String)]) {
        if let Some(new) = rewritten(words) {
            self.edits.push(id, path, new);
        }
    }

    pub fn follow<Words: OldWords>(
        &mut self,
        id: ResourceId,
        resource: &Resource,
        words: &Words,
        sink: &mut Sink,
    ) {
        let paths = self.overrides;
        let overrides = LazyCell::new(|| paths.of(resource));
        let has_opaque_text = text_fields::has_opaque_text(resource.object());
        let texts = if has_opaque_text {
            Texts::All
        } else {
            words.texts()
        };
        text_fields::visit_decoded(resource.object(), texts, |trail, value, decoded| {
            let field = Field {
                id,
                resource,
                trail,
                value,
                text: decoded.or(value.text()).unwrap_or_default(),
                is_base64: decoded.is_some(),
            };
            let overridden = LazyCell::new(|| overrides.at(&trail.path()));
            self.follow_in(&field, words, &|| *overridden, sink);
            if has_opaque_text && is_old_certificate(&field, words) && overridden.is_none() {
                sink.report(certificate_warning(&field));
            }
        });
    }

    fn follow_in<Words: OldWords>(
        &mut self,
        field: &Field<'_>,
        words: &Words,
        overridden: &dyn Fn() -> Option<Override>,
        sink: &mut Sink,
    ) {
        let mentions = words.mentions(field.text);
        if mentions.is_empty() {
            return;
        }
        let mut followed: Vec<(Mention<'_>, String)> = Vec::new();
        let mut doubtful = Vec::new();
        for mention in mentions {
            if followed
                .last()
                .is_some_and(|(last, _)| mention.start() < last.end())
            {
                continue;
            }
            let site = Site {
                identity: field.resource.identity(),
                trail: field.trail,
                mention,
            };
            match settled(words.verdict(&site, field.text), field, overridden) {
                Verdict::Follow => followed.push((mention, words.new_word(&mention))),
                Verdict::Warn(doubt) => doubtful.push((mention, doubt)),
                Verdict::Unlikely | Verdict::Stay => {}
            }
        }
        let is_repeated_label = matches!(doubtful[..], [(_, Doubt::Label)])
            && !self.warned_labels.insert(field.trail.key(0).to_owned());
        if !is_repeated_label {
            sink.report_all(warning(field, Words::NOUN, &doubtful));
        }
        if followed.is_empty() {
            return;
        }
        let path = field.trail.path();
        match rewritten(&followed) {
            Some(new) if field.is_base64 => self.edits.push(field.id, path, base64::encode(new)),
            Some(new) => self.edits.push(field.id, path, new),
            None => {}
        }
    }
}

/// The text that holds these mentions, with each replaced by its new word. None if that is no change.
fn rewritten(words: &[(Mention<'_>, String)]) -> Option<String> {
    let Mention {
        before,
        word,
        after,
    } = words.first()?.0;
    let text = [before, word, after].concat();
    let mut rewritten = Rewritten::new(&text);
    for (mention, new) in words {
        rewritten.replace(mention, new);
    }
    rewritten.finish()
}

/// The step's verdict, once the user's override is taken into account.
fn settled(
    verdict: Verdict,
    field: &Field<'_>,
    overridden: &dyn Fn() -> Option<Override>,
) -> Verdict {
    let verdict = match verdict {
        Verdict::Stay => return Verdict::Stay,
        // Nobody can review a change inside base64.
        Verdict::Follow | Verdict::Warn(_) if field.is_base64 => Verdict::Warn(Doubt::Reference),
        other => other,
    };
    match overridden() {
        Some(Override::Keep) => Verdict::Stay,
        Some(Override::Ignore) if verdict != Verdict::Follow => Verdict::Stay,
        Some(Override::Rewrite) => Verdict::Follow,
        _ => verdict,
    }
}

fn is_old_certificate(field: &Field<'_>, words: &impl OldWords) -> bool {
    certificates::is_in(field.text)
        && certificates::hosts_in(field.text)
            .iter()
            .any(|host| words.is_old_host(host))
}

fn certificate_warning(field: &Field<'_>) -> Diagnostic {
    let path = jsonpath::of_field(&field.trail.path());
    let message = format!(
        "this certificate was made for the old address, and is not valid for the new one; \
        issue it again, or list {path} under `ignore`"
    );
    field
        .resource
        .string_warning(field.trail, field.value, None, message)
}

/// One warning for a field, at the line of its first doubtful mention.
fn warning(field: &Field<'_>, noun: &str, doubtful: &[(Mention<'_>, Doubt)]) -> Option<Diagnostic> {
    let (first, doubt) = doubtful.first()?;
    let mut old = format!("the old {noun}");
    if !field.resource.is_secret() {
        old += &format!(" `{}`", first.word);
    }
    if !field.is_base64 {
        old += &other_lines(field.value, doubtful);
    }
    let path = jsonpath::of_field(&field.trail.path());
    let message = match doubt {
        Doubt::Reference => format!("may refer to {old}; list {path} under `rewrite` or `ignore`"),
        Doubt::Label => format!(
            "may refer to {old}, here and wherever else this label is; \
            list {} under `rewrite` or `ignore`",
            jsonpath::of_key_anywhere(field.trail.key(0))
        ),
        Doubt::Address => format!(
            "is an address with {old}; \
            set `addresses: true`, or list {path} under `rewrite` or `ignore`"
        ),
    };
    let mention = if field.is_base64 { None } else { Some(first) };
    Some(
        field
            .resource
            .string_warning(field.trail, field.value, mention, message),
    )
}

fn other_lines(string: Value<'_>, doubtful: &[(Mention<'_>, Doubt)]) -> String {
    const MOST_MENTIONS: usize = 8;
    let positions = doubtful
        .iter()
        .take(MOST_MENTIONS)
        .filter_map(|(mention, _)| string.position_within(mention.start(), mention.word));
    let mut lines: Vec<_> = positions
        .map(|position| position.line().to_string())
        .collect();
    lines.dedup();
    if lines.len() > 1 {
        format!(" (also on line {})", lines[1..].join(", "))
    } else {
        String::new()
    }
}
