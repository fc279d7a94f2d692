//! Finding each mention of an old namespace or name in a resource, and acting on its verdict.

use std::cell::LazyCell;
use std::collections::HashSet;

use krm_kube::forms::Site;
use krm_kube::mentions::Mention;
use krm_kube::text_fields::Texts;
use krm_kube::{base64, certificates, text_fields};
use krm_yaml::jsonpath;
use krm_yaml::{Path, Trail, Value};

use super::overrides::{Override, OverridePaths};
use super::text_edits::{Rewritten, TextEdits};
use crate::diagnostic::{Diagnostic, Error, Result, Severity, Sink};
use crate::stream::{Resource, ResourceId, Stream};

/// What to do about one mention.
#[derive(Clone, Copy, PartialEq)]
pub enum RewriteDecision {
    Follow,
    Warn(Doubt),
    /// It stays in silence unless `rewrite` names it: a common word in a position where such words
    /// turn up, or an address under `addresses: false`.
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
}

/// A host name that stops working.
pub struct MovedHost {
    /// The name that takes its place.
    pub new: String,
    /// Whether its Service is in the stream, so that there is no doubt.
    pub is_certain: bool,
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
    fn verdict(&self, site: &Site<'_>, text: &str) -> RewriteDecision;

    fn new_word(&self, mention: &Mention<'_>) -> String;

    fn moved_host(&self, host: &str) -> Option<MovedHost>;
}

/// Gathers a step's edits while it reads the stream.
pub struct Follower<'a> {
    overrides: OverridePaths<'a>,
    edits: TextEdits,
    errors: Vec<Diagnostic>,
    /// The keys of the labels that have had their warning.
    warned_labels: HashSet<String>,
}

/// A string of a resource.
struct StringField<'a> {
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
            errors: Vec::new(),
            warned_labels: HashSet::new(),
        }
    }

    pub fn apply(self, stream: &mut Stream) -> Result<()> {
        Error::if_any(self.errors)?;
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
            let field = StringField {
                id,
                resource,
                trail,
                value,
                text: decoded.or(value.text()).unwrap_or_default(),
                is_base64: decoded.is_some(),
            };
            let overridden = LazyCell::new(|| overrides.at(&trail.path()));
            self.follow_in(&field, words, &|| *overridden, sink);
            if has_opaque_text
                && let Some(report) = outdated_certificate(&field, words)
                && !overridden.is_some_and(Override::excuses)
            {
                match report.severity {
                    Severity::Error => self.errors.push(report),
                    _ => sink.report(report),
                }
            }
        });
    }

    fn follow_in<Words: OldWords>(
        &mut self,
        field: &StringField<'_>,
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
            match settled(words.verdict(&site, field.text), overridden) {
                RewriteDecision::Follow => followed.push((mention, words.new_word(&mention))),
                RewriteDecision::Warn(doubt) => doubtful.push((mention, doubt)),
                RewriteDecision::Unlikely | RewriteDecision::Stay => {}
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
fn settled(verdict: RewriteDecision, overridden: &dyn Fn() -> Option<Override>) -> RewriteDecision {
    if verdict == RewriteDecision::Stay {
        return verdict;
    }
    match overridden() {
        Some(Override::Keep) => RewriteDecision::Stay,
        Some(Override::Ignore) if verdict != RewriteDecision::Follow => RewriteDecision::Stay,
        Some(Override::Rewrite) => RewriteDecision::Follow,
        _ => verdict,
    }
}

/// Reports a certificate that is valid for a host that moves, but not for where it moves to.
fn outdated_certificate(field: &StringField<'_>, words: &impl OldWords) -> Option<Diagnostic> {
    if !certificates::is_in(field.text) {
        return None;
    }
    let hosts = certificates::hosts_in(field.text);
    let lost = |host: &String| {
        words
            .moved_host(host)
            .filter(|moved| !hosts.covers(&moved.new))
    };
    let severity = if hosts
        .dns_names
        .iter()
        .filter_map(lost)
        .any(|moved| moved.is_certain)
    {
        Severity::Error
    } else {
        hosts
            .dns_names
            .iter()
            .chain(&hosts.common_names)
            .find_map(lost)?;
        Severity::Warning
    };
    let path = jsonpath::of_field(&field.trail.path());
    let message = format!(
        "this certificate was made for the old address, and is not valid for the new one; \
        issue it again, or list {path} under `ignore`"
    );
    let report = field
        .resource
        .string_warning(field.trail, field.value, None, message);
    Some(Diagnostic { severity, ..report })
}

/// One warning for a field, at the line of its first doubtful mention.
fn warning(
    field: &StringField<'_>,
    noun: &str,
    doubtful: &[(Mention<'_>, Doubt)],
) -> Option<Diagnostic> {
    let (first, doubt) = doubtful.first()?;
    let mut old = format!("the old {noun}");
    if !field.resource.is_secret_field(&field.trail.path()) {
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
