//! [`Sink`] collects every error, warning and note of a run, and is the only way to get them
//! printed.
//!
//! Before a message leaves, the sink masks the values of Secrets, shortens long values and escapes
//! control characters. Masking happens when messages are taken out, so it also covers Secrets that
//! were read after the message was reported. The sink also implements `--strict`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use krm_kube::message::{Message, TextAuthor};
use krm_yaml::parallel::lock;
use krm_yaml::{Document, Path, Position};

use super::credentials::without_credentials;
use super::error::{Error, Result};
use super::escape::escape;
use super::excerpt::{around, excerpt};
use super::hints::HintBudget;
use super::masked::{MaskedDiagnostic, MaskedLine};
use super::record::{Diagnostic, Frame, Note, QuotedLine, Severity};
use super::secrets::{Mask, Secrets, ValueMask};

/// A value in a message is cut after this many bytes.
const MAX_VALUE_BYTES: usize = 200;

/// Only this many errors get an excerpt of their source line, as each costs a search of its
/// document.
const MAX_EXCERPTS: usize = 20;

/// Longer lines get no excerpt: the whole line must be searched for Secrets, and one line of JSON
/// may be megabytes long.
const MAX_EXCERPT_LINE_BYTES: usize = 16 << 10;

/// Whether warnings fail the run, as they do with `--strict`.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Strictness {
    #[default]
    WarningsPass,
    WarningsFail,
}

/// A deferred search that adds secret values to the known ones.
type FindSecrets = Box<dyn FnOnce(&mut Secrets) + Send>;

#[derive(Default)]
struct KnownSecrets {
    found: Secrets,
    /// Searches that have not run yet. Most runs have no messages, and never need them.
    pending_searches: Vec<FindSecrets>,
}

/// Collects messages until a caller takes them, masked, to be shown.
#[derive(Default)]
pub struct Sink {
    pub strictness: Strictness,
    /// Whether errors get an excerpt of their source line, as on a terminal.
    pub wants_excerpts: bool,
    /// The ResourceList that kustomize or kpt sent, if any. The user never sees it, so messages
    /// show neither its line numbers nor excerpts.
    pub request: Option<Document>,
    pub hints: HintBudget,
    pending: Vec<Diagnostic>,
    /// Shared with all forks of this sink.
    secrets: Arc<Mutex<KnownSecrets>>,
}

impl Sink {
    pub fn new(strictness: Strictness) -> Self {
        Self {
            strictness,
            ..Self::default()
        }
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.pending.push(diagnostic);
    }

    pub fn report_all(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        self.pending.extend(diagnostics);
    }

    /// Adds an error's diagnostics to the messages, whether or not the run continues.
    pub fn report_error(&mut self, error: Error) {
        self.pending.extend(error.into_diagnostics());
    }

    pub fn has_errors(&self) -> bool {
        self.pending
            .iter()
            .any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// Under `--strict`, removes any pending warnings and returns them as an error.
    pub fn fail_on_warnings(&mut self) -> Result<()> {
        if self.strictness == Strictness::WarningsPass {
            return Ok(());
        }
        let warnings = self
            .pending
            .extract_if(.., |diagnostic| diagnostic.severity == Severity::Warning);
        Error::if_any(
            warnings
                .map(|warning| Diagnostic {
                    severity: Severity::Error,
                    ..warning
                })
                .collect(),
        )
    }

    /// Runs `work`, and adds `frame` (a step, say) to the trace of every message and error that it
    /// produces.
    pub fn within<T>(
        &mut self,
        frame: &Frame,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let earlier = self.pending.len();
        let outcome = work(self);
        for diagnostic in self.pending.iter_mut().skip(earlier) {
            diagnostic.add_frame(frame);
        }
        outcome.map_err(|error| error.within(frame))
    }

    /// An empty sink for work on another thread, or for messages that may be dropped. It shares the
    /// known Secrets with this one. Use `join` to keep its messages.
    pub fn fork(&self) -> Self {
        Self {
            request: self.request.clone(),
            pending: Vec::new(),
            secrets: self.secrets.clone(),
            ..*self
        }
    }

    /// Appends the messages of a fork.
    pub fn join(&mut self, mut fork: Self) {
        self.pending.append(&mut fork.pending);
    }

    /// Queues `find`, which adds values to mask in all pending and future messages. It runs only
    /// when something has to be masked.
    pub fn hide(&self, find: impl FnOnce(&mut Secrets) + Send + 'static) {
        lock(&self.secrets).pending_searches.push(Box::new(find));
    }

    /// Removes the pending messages and returns them masked.
    pub fn take(&mut self) -> Vec<MaskedDiagnostic> {
        let pending = std::mem::take(&mut self.pending);
        self.mask(pending)
    }

    /// Returns the pending messages unmasked, to be reported to another sink.
    pub fn into_pending(self) -> Vec<Diagnostic> {
        self.pending
    }

    /// Like `take`, but the messages stay in the sink.
    pub fn peek(&self) -> Vec<MaskedDiagnostic> {
        self.mask(self.pending.clone())
    }

    /// Masks Secrets in `diagnostics`, shortens long values, and adds excerpts if they are wanted.
    pub fn mask(&self, mut diagnostics: Vec<Diagnostic>) -> Vec<MaskedDiagnostic> {
        for diagnostic in &mut diagnostics {
            if !diagnostic.shows_quoted_line() {
                diagnostic.remove_quoted_lines();
            }
        }
        if diagnostics.is_empty() {
            return Vec::new();
        }
        let excerpt_positions = self.positions_to_excerpt(&diagnostics);
        let excerpt_lines = excerpt_positions.values().map(Position::line_text);
        let mut texts: Vec<_> = diagnostics.iter_mut().flat_map(texts_to_mask).collect();
        let searched = texts.iter().filter_map(TextToMask::searched_text);
        let mask = self.make_mask(|secrets| secrets.mask_for(searched.chain(excerpt_lines)));
        for text in &mut texts {
            text.apply(&mask);
        }
        let mut masked = Vec::with_capacity(diagnostics.len());
        for (index, diagnostic) in diagnostics.into_iter().enumerate() {
            let position = excerpt_positions
                .get(&index)
                .filter(|position| !lock(&self.secrets).found.is_secret_file(position.file()));
            let excerpt = position.and_then(|position| safe_excerpt(position, &mask));
            masked.push(MaskedDiagnostic {
                diagnostic,
                request: self.request.clone(),
                excerpt,
            });
        }
        masked
    }

    /// Masks output that is not a diagnostic: progress, lists of files, or a hook's output.
    pub fn mask_lines(&self, lines: &[Message]) -> Vec<MaskedLine> {
        if lines.is_empty() {
            return Vec::new();
        }
        let texts = lines.iter().map(|line| line.text.as_str());
        let mask = self.make_mask(|secrets| secrets.mask_for(texts));
        lines
            .iter()
            .map(|line| MaskedLine(safe_text(line, &mask)))
            .collect()
    }

    /// A mask for values that are shown outside a message, as in a diff.
    pub fn value_mask(&self) -> ValueMask {
        ValueMask(self.make_mask(Secrets::mask))
    }

    /// Like `value_mask`, but quicker to build, and valid only for `values`.
    pub fn value_mask_for<'a>(&self, values: impl IntoIterator<Item = &'a str>) -> ValueMask {
        ValueMask(self.make_mask(|secrets| secrets.mask_for(values)))
    }

    /// The position of each diagnostic that gets an excerpt, by its index in `diagnostics`.
    fn positions_to_excerpt(&self, diagnostics: &[Diagnostic]) -> BTreeMap<usize, Position> {
        if !self.wants_excerpts || self.request.is_some() {
            return BTreeMap::new();
        }
        diagnostics
            .iter()
            .enumerate()
            .filter(|(_, diagnostic)| diagnostic.severity == Severity::Error)
            .filter_map(|(index, error)| Some((index, error.position.clone()?)))
            .take(MAX_EXCERPTS)
            .filter(|(_, position)| position.line_text().len() <= MAX_EXCERPT_LINE_BYTES)
            .collect()
    }

    /// Runs the queued searches for Secrets, and then builds a mask with `make`.
    fn make_mask(&self, make: impl FnOnce(&Secrets) -> Mask) -> Mask {
        let mut known = lock(&self.secrets);
        for find in std::mem::take(&mut known.pending_searches) {
            find(&mut known.found);
        }
        make(&known.found)
    }
}

/// A part of a diagnostic that may hold a Secret's value.
enum TextToMask<'a> {
    Message(&'a mut Message),
    Plain(&'a mut String, TextAuthor),
    QuotedLine(&'a mut QuotedLine),
    Field(&'a mut Path),
}

/// Lists every part of a diagnostic that needs masking. Any text added to `Diagnostic` belongs
/// here.
fn texts_to_mask(diagnostic: &mut Diagnostic) -> Vec<TextToMask<'_>> {
    let mut texts = vec![TextToMask::Message(&mut diagnostic.message)];
    texts.extend(diagnostic.field.as_mut().map(TextToMask::Field));
    for note in &mut diagnostic.notes {
        match note {
            Note::QuotedLine(line) => texts.push(TextToMask::QuotedLine(line)),
            Note::Stderr(text) => texts.push(TextToMask::Plain(text, TextAuthor::Foreign)),
            Note::Patch(_) => {}
        }
    }
    if let Some(resource) = &mut diagnostic.resource {
        let names = [
            &mut resource.kind,
            &mut resource.name,
            &mut resource.namespace,
        ];
        let file = resource
            .orchestrator_file
            .as_mut()
            .map(|file| &mut file.path);
        for text in names.into_iter().chain(file) {
            texts.push(TextToMask::Plain(text, TextAuthor::Ours));
        }
    }
    texts
}

impl TextToMask<'_> {
    /// The text that the mask will be applied to. `None` for a field path, whose keys are looked up
    /// whole rather than searched.
    fn searched_text(&self) -> Option<&str> {
        match self {
            Self::Message(message) => Some(&message.text),
            Self::Plain(text, _) => Some(text),
            Self::QuotedLine(line) => Some(&line.text),
            Self::Field(_) => None,
        }
    }

    fn apply(&mut self, mask: &Mask) {
        match self {
            Self::Message(message) => **message = safe_text(message, mask).into(),
            Self::Plain(text, author) => **text = masked(text, *author, mask),
            Self::QuotedLine(line) => {
                line.text = around(&masked(&line.text, TextAuthor::Value, mask), line.offset);
            }
            Self::Field(field) => **field = mask.field(field),
        }
    }
}

/// The excerpt for `position`, unless its line contains a secret value.
fn safe_excerpt(position: &Position, mask: &Mask) -> Option<String> {
    let line = position.line_text();
    if masked(line, TextAuthor::Value, mask) != line {
        return None;
    }
    excerpt(position)
}

/// Masks each part of a message according to its author, and escapes the result. A long value is
/// cut only after masking, since half a secret would no longer be recognised.
fn safe_text(message: &Message, mask: &Mask) -> String {
    let mut text = String::new();
    let mut copied_up_to = 0;
    for quote in &message.quotes {
        let words = &message.text[copied_up_to..quote.range.start];
        text.push_str(&masked(words, TextAuthor::Ours, mask));
        let quoted = masked(&message.text[quote.range.clone()], quote.author, mask);
        if quote.author == TextAuthor::Value && quoted.len() > MAX_VALUE_BYTES {
            text.extend([&quoted[..quoted.floor_char_boundary(MAX_VALUE_BYTES)], "…"]);
        } else {
            text.push_str(&quoted);
        }
        copied_up_to = quote.range.end;
    }
    text.push_str(&masked(
        &message.text[copied_up_to..],
        TextAuthor::Ours,
        mask,
    ));
    escape(&text)
}

/// `text` without the values of Secrets and the credentials in URLs.
fn masked(text: &str, author: TextAuthor, mask: &Mask) -> String {
    without_credentials(&mask.apply(text, author)).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(message: Message) -> String {
        let sink = Sink::default();
        sink.hide(|secrets| {
            secrets.add_public_name("my-postgresql");
            for value in [
                "postgres",
                "on",
                "a&b\"c\td",
                "line one\nline two",
                &"x".repeat(300),
            ] {
                secrets.add_value(value);
            }
            secrets.add_copied_value("1234");
        });
        sink.mask_lines(&[message]).remove(0).0
    }

    #[test]
    fn a_long_value_is_masked_before_it_is_cut() {
        let text = format!("{}{}{}", "a".repeat(100), "x".repeat(300), "b".repeat(100));
        assert_eq!(
            shown(Message::default().value(&text)),
            format!("{}(masked){}…", "a".repeat(100), "b".repeat(92))
        );
    }

    #[test]
    fn short_and_public_values_are_masked_only_where_a_match_is_no_coincidence() {
        let text = "postgres on 1234 online";
        assert_eq!(shown(text.into()), text);
        assert_eq!(
            shown(Message::default().value(text)),
            "postgres on (masked) online"
        );
        assert_eq!(
            shown(Message::default().foreign(text)),
            "(masked) (masked) (masked) online"
        );
    }

    #[test]
    fn values_are_found_in_their_escaped_forms_and_by_line() {
        assert_eq!(
            shown(r#"a&b\"c\td, a\u0026b\"c\td, line two"#.into()),
            "(masked), (masked), (masked)"
        );
    }

    #[test]
    fn control_characters_are_escaped() {
        assert_eq!(
            shown("a\n  b\x1b[2J\u{202e}".into()),
            r"a\n  b\u{1b}[2J\u{202e}"
        );
    }
}
