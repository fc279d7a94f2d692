//! Updates references to an old namespace or name, for the `namespace` and `rename` steps.
//!
//! A *mention* is an occurrence of the old name in a string, such as `shop` in `db.shop.svc`. It
//! may or may not be a reference. Each step implements [`MentionRules`] to find mentions and choose
//! a [`MentionAction`] for each. [`ReferenceUpdater`] walks the strings of a resource, applies the
//! user's `rewrite`, `ignore` and `keep` paths to those choices, and collects the edits and
//! warnings. It also reports TLS certificates that do not cover a Service's new DNS name.

use std::cell::LazyCell;
use std::collections::HashSet;

use krm_kube::forms::Site;
use krm_kube::mentions::Mention;
use krm_kube::text_fields::Texts;
use krm_kube::{certificates, text_fields};
use krm_yaml::jsonpath;
use krm_yaml::{Path, Trail, Value};

use super::overrides::{Override, OverridePaths};
use super::string_edit::{self, StringEdit};
use crate::diagnostic::{Diagnostic, Error, Result, Severity, Sink};
use crate::stream::{Resource, ResourceId, Stream};

/// What to do about one mention of an old namespace or name.
#[derive(Clone, Copy, PartialEq)]
pub enum MentionAction {
    /// The mention is a reference to something that changes, so replace it.
    Update,
    /// The mention may be a reference. Leave it and warn, unless the user lists the field under
    /// `rewrite`, `ignore` or `keep`.
    Warn(Uncertainty),
    /// Leave the mention without a warning, unless the user lists the field under `rewrite`. This
    /// is for a common word in a position where such words are usual, and for an address under
    /// `addresses: false`.
    Unlikely,
    /// The mention is not a reference, or its target does not change. Even `rewrite` leaves it.
    Leave,
}

/// The kind of warning that an uncertain mention gets.
#[derive(Clone, Copy, PartialEq)]
pub enum Uncertainty {
    /// A possible reference, with one warning for each field.
    Reference,
    /// A possible reference in a label. A label is usually repeated on many resources, so there is
    /// only one warning for each label key.
    Label,
}

/// The replacement for a DNS name that stops resolving because its Service is moved or renamed.
pub struct MovedHost {
    /// The new DNS name.
    pub new: String,
    /// Whether the Service is in the stream, so that the name is known to change.
    pub is_certain: bool,
}

/// The part of updating references that differs between steps: which names change, and which
/// mentions of them are references. A step makes one such value for each resource that it scans.
pub trait MentionRules {
    /// What warnings call the thing that changes: "namespace" or "name".
    const NOUN: &'static str;

    /// Returns a filter for the strings that may contain a mention.
    fn texts(&self) -> Texts<'_>;

    /// Returns the mentions in `text`, from left to right. They may overlap.
    fn mentions<'t>(&self, text: &'t str) -> Vec<Mention<'t>>;

    /// Decides what to do about the mention at `site`. `text` is the whole string that contains it.
    fn decide(&self, site: &Site<'_>, text: &str) -> MentionAction;

    /// Returns the text that replaces the mention at `site`, or `None` if it could be one of several.
    fn replacement_for(&self, site: &Site<'_>) -> Option<String>;

    /// Returns what a DNS name in a certificate becomes, or `None` if the step does not affect it.
    fn moved_host(&self, host: &str) -> Option<MovedHost>;
}

/// Collects edits and errors while a step reads the stream, and applies them afterwards.
pub struct ReferenceUpdater<'a> {
    overrides: OverridePaths<'a>,
    edits: Vec<StringEdit>,
    errors: Vec<Diagnostic>,
    /// The label keys that have already been warned about.
    warned_labels: HashSet<String>,
}

/// A string value in a resource.
struct StringField<'a> {
    id: ResourceId,
    resource: &'a Resource,
    /// The keys and indexes that lead to the value.
    trail: &'a Trail<'a>,
    value: Value<'a>,
    /// The value's text, decoded if it is base64.
    text: &'a str,
    is_base64: bool,
}

impl<'a> ReferenceUpdater<'a> {
    pub fn new(overrides: OverridePaths<'a>) -> Self {
        Self {
            overrides,
            edits: Vec::new(),
            errors: Vec::new(),
            warned_labels: HashSet::new(),
        }
    }

    /// Takes over the edits and errors that `later` has collected from other resources.
    pub fn append(&mut self, later: Self) {
        self.edits.extend(later.edits);
        self.errors.extend(later.errors);
    }

    /// Makes the collected edits, or fails without editing if any error was collected.
    pub fn apply(self, stream: &mut Stream) -> Result<()> {
        Error::if_any(self.errors)?;
        stream.edit_each(&self.edits, |resource, edit| edit.apply(resource))
    }

    /// Call this after scanning resources under several rules, which may have edited one string. A
    /// mention that they would replace differently is left, with a warning.
    pub fn reconcile(&mut self, stream: &Stream, sink: &mut Sink) {
        self.edits = string_edit::merged(std::mem::take(&mut self.edits));
        for edit in &mut self.edits {
            let resource = &stream[edit.id];
            if edit.drop_conflicts() && !self.overrides.suppresses_problems(resource, &edit.path) {
                let message = format!(
                    "refers to a namespace whose resources move to several, so it is not updated; \
                    change it with `set`, and list {} under `ignore`",
                    jsonpath::of_field(&edit.path)
                );
                sink.report(resource.warning(&edit.path, message));
            }
        }
        self.edits.retain(|edit| !edit.is_empty());
    }

    /// Queues an edit of the field at `path`, for references that the caller has found itself.
    /// `replacements` pairs each mention with its new text, from left to right.
    pub fn replace(&mut self, id: ResourceId, path: Path, replacements: &[(Mention<'_>, String)]) {
        self.edits
            .extend(StringEdit::new(id, path, replacements, false));
    }

    /// Searches the strings of a resource for mentions and outdated certificates. Edits are queued,
    /// and warnings go to `sink`.
    pub fn scan<Rules: MentionRules>(
        &mut self,
        id: ResourceId,
        resource: &Resource,
        rules: &Rules,
        sink: &mut Sink,
    ) {
        let paths = self.overrides;
        let overrides = LazyCell::new(|| paths.of(resource));
        // Base64 and certificates hide names from the text filter, so visit every string.
        let has_encoded_text = text_fields::has_encoded_text(resource.object());
        let texts = if has_encoded_text {
            Texts::All
        } else {
            rules.texts()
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
            let field_override = LazyCell::new(|| overrides.at(&trail.path()));
            self.scan_string(&field, rules, &|| *field_override, sink);
            if has_encoded_text
                && let Some(report) = outdated_certificate(&field, rules)
                && !field_override.is_some_and(Override::suppresses_problems)
            {
                match report.severity {
                    Severity::Error => self.errors.push(report),
                    _ => sink.report(report),
                }
            }
        });
    }

    /// Handles the mentions in one string. `field_override` is a closure so that the user's
    /// JSONPaths are evaluated only when needed.
    fn scan_string<Rules: MentionRules>(
        &mut self,
        field: &StringField<'_>,
        rules: &Rules,
        field_override: &dyn Fn() -> Option<Override>,
        sink: &mut Sink,
    ) {
        let mentions = rules.mentions(field.text);
        if mentions.is_empty() {
            return;
        }
        let mut replacements: Vec<(Mention<'_>, String)> = Vec::new();
        let mut uncertain = Vec::new();
        for mention in mentions {
            // Skip a mention that overlaps one that is already being replaced.
            if replacements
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
            match with_override(rules.decide(&site, field.text), field_override) {
                MentionAction::Update => match rules.replacement_for(&site) {
                    Some(new) => replacements.push((mention, new)),
                    None => uncertain.push((mention, Uncertainty::Reference)),
                },
                MentionAction::Warn(uncertainty) => uncertain.push((mention, uncertainty)),
                MentionAction::Unlikely | MentionAction::Leave => {}
            }
        }
        let is_repeated_label = matches!(uncertain[..], [(_, Uncertainty::Label)])
            && !self.warned_labels.insert(field.trail.key(0).to_owned());
        if !is_repeated_label {
            sink.report_all(uncertain_mention_warning(field, Rules::NOUN, &uncertain));
        }
        if replacements.is_empty() {
            return;
        }
        let edit = StringEdit::new(field.id, field.trail.path(), &replacements, field.is_base64);
        self.edits.extend(edit);
    }
}

/// Applies the user's `rewrite`, `ignore` or `keep` for the field to the action that the step
/// chose.
fn with_override(
    action: MentionAction,
    field_override: &dyn Fn() -> Option<Override>,
) -> MentionAction {
    if action == MentionAction::Leave {
        return action;
    }
    match field_override() {
        Some(Override::Keep) => MentionAction::Leave,
        Some(Override::Ignore) if action != MentionAction::Update => MentionAction::Leave,
        Some(Override::Rewrite) => MentionAction::Update,
        _ => action,
    }
}

/// Returns a diagnostic if the field holds a certificate that covers a Service's old DNS name but
/// not its new one. It is an error if that is one of the certificate's DNS names and is known to
/// change. It is a warning if the change is uncertain, or affects only the common name.
fn outdated_certificate(field: &StringField<'_>, rules: &impl MentionRules) -> Option<Diagnostic> {
    if !certificates::is_in(field.text) {
        return None;
    }
    let hosts = certificates::hosts_in(field.text);
    let uncovered = |host: &String| {
        rules
            .moved_host(host)
            .filter(|moved| !hosts.covers(&moved.new))
    };
    let severity = if hosts
        .dns_names
        .iter()
        .filter_map(uncovered)
        .any(|moved| moved.is_certain)
    {
        Severity::Error
    } else {
        hosts
            .dns_names
            .iter()
            .chain(&hosts.common_names)
            .find_map(uncovered)?;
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

/// Builds one warning for all the uncertain mentions in a field, at the line of the first. Returns
/// `None` if there are none.
fn uncertain_mention_warning(
    field: &StringField<'_>,
    noun: &str,
    uncertain: &[(Mention<'_>, Uncertainty)],
) -> Option<Diagnostic> {
    let (first, uncertainty) = uncertain.first()?;
    let mut old = format!("the old {noun}");
    if !field.resource.is_secret_field(&field.trail.path()) {
        old += &format!(" `{}`", first.word);
    }
    if !field.is_base64 {
        old += &other_lines(field.value, uncertain);
    }
    let path = jsonpath::of_field(&field.trail.path());
    let message = match uncertainty {
        Uncertainty::Reference => {
            format!("may refer to {old}; list {path} under `rewrite` or `ignore`")
        }
        Uncertainty::Label => format!(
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

/// Returns a note such as " (also on line 7, 9)" for mentions after the first line, or "".
fn other_lines(string: Value<'_>, uncertain: &[(Mention<'_>, Uncertainty)]) -> String {
    const MAX_MENTIONS: usize = 8;
    let positions = uncertain
        .iter()
        .take(MAX_MENTIONS)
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
