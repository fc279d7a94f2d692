//! The one way out for every message: it masks Secrets, shortens values, escapes, and knows
//! `--strict`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use krm_kube::message::{Message, TextAuthor};
use krm_yaml::parallel::lock;
use krm_yaml::{Document, Path, Position};

use super::error::{Error, Result};
use super::escape::escape;
use super::excerpt::{around, excerpt};
use super::hints::HintBudget;
use super::masked::{MaskedDiagnostic, MaskedLine};
use super::record::{Diagnostic, DoubtfulLine, Frame, Note, Severity};
use super::secrets::{Mask, Secrets, ValueMask};

/// A value in a message is cut after this many bytes.
const LONGEST_VALUE: usize = 200;

/// Only so many errors get their line of the input, as each costs a search of its document.
const MOST_EXCERPTS: usize = 20;

/// In bytes. A whole line is searched for Secrets, and JSON may be megabytes on one.
const LONGEST_EXCERPTED_LINE: usize = 16 << 10;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Strictness {
    #[default]
    WarningsPass,
    WarningsFail,
}

type FindSecrets = Box<dyn FnOnce(&mut Secrets) + Send>;

#[derive(Default)]
struct KnownSecrets {
    found: Secrets,
    /// Most runs have no message, and never need to look.
    to_find: Vec<FindSecrets>,
}

/// Collects messages until someone takes them to be shown.
#[derive(Default)]
pub struct Sink {
    pub strictness: Strictness,
    /// Whether errors get their line of the input, as on a terminal.
    pub wants_excerpts: bool,
    /// A host's ResourceList, whose lines mean nothing to the user.
    pub request: Option<Document>,
    pub hints: HintBudget,
    pending: Vec<Diagnostic>,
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

    /// Notes an error after which the run goes on, or with which it has ended.
    pub fn report_error(&mut self, error: Error) {
        self.pending.extend(error.into_diagnostics());
    }

    pub fn has_errors(&self) -> bool {
        self.pending
            .iter()
            .any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// Under `--strict`, takes the warnings out and fails with them.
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

    /// Does some work, and tells all its messages and its error that they came from within `frame`.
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
    /// Secrets.
    pub fn fork(&self) -> Self {
        Self {
            request: self.request.clone(),
            pending: Vec::new(),
            secrets: self.secrets.clone(),
            ..*self
        }
    }

    pub fn join(&mut self, mut fork: Self) {
        self.pending.append(&mut fork.pending);
    }

    /// `find` adds what must be masked in every message, earlier ones too. It runs only if there is
    /// a message.
    pub fn hide(&self, find: impl FnOnce(&mut Secrets) + Send + 'static) {
        lock(&self.secrets).to_find.push(Box::new(find));
    }

    /// The messages so far, safe to show.
    pub fn take(&mut self) -> Vec<MaskedDiagnostic> {
        let pending = std::mem::take(&mut self.pending);
        self.mask(pending)
    }

    /// The messages so far, to be reported to another sink. They are not yet safe to show.
    pub fn into_pending(self) -> Vec<Diagnostic> {
        self.pending
    }

    /// Like `take`, but the messages stay.
    pub fn peek(&self) -> Vec<MaskedDiagnostic> {
        self.mask(self.pending.clone())
    }

    /// Makes messages safe to show.
    pub fn mask(&self, mut diagnostics: Vec<Diagnostic>) -> Vec<MaskedDiagnostic> {
        for diagnostic in &mut diagnostics {
            if !diagnostic.shows_doubtful_line() {
                diagnostic.remove_doubtful_lines();
            }
        }
        if diagnostics.is_empty() {
            return Vec::new();
        }
        let at_fault = self.positions_to_excerpt(&diagnostics);
        let lines_at_fault = at_fault.values().map(Position::line_text);
        let mut texts: Vec<_> = diagnostics.iter_mut().flat_map(texts_to_mask).collect();
        let searched = texts.iter().filter_map(TextToMask::searched_text);
        let mask = self.make_mask(|secrets| secrets.mask_for(searched.chain(lines_at_fault)));
        for text in &mut texts {
            text.apply(&mask);
        }
        let mut masked = Vec::with_capacity(diagnostics.len());
        for (index, diagnostic) in diagnostics.into_iter().enumerate() {
            let position = at_fault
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

    /// Makes lines that are no diagnostics safe to show: progress, lists of files, a hook's output.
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

    /// For any value that is shown outside a message.
    pub fn value_mask(&self) -> ValueMask {
        ValueMask(self.make_mask(Secrets::mask))
    }

    /// The same for these values alone, which is quicker.
    pub fn value_mask_for<'a>(&self, values: impl IntoIterator<Item = &'a str>) -> ValueMask {
        ValueMask(self.make_mask(|secrets| secrets.mask_for(values)))
    }

    /// By the index of each diagnostic that gets its line of the input.
    fn positions_to_excerpt(&self, diagnostics: &[Diagnostic]) -> BTreeMap<usize, Position> {
        if !self.wants_excerpts || self.request.is_some() {
            return BTreeMap::new();
        }
        diagnostics
            .iter()
            .enumerate()
            .filter(|(_, diagnostic)| diagnostic.severity == Severity::Error)
            .filter_map(|(index, error)| Some((index, error.position.clone()?)))
            .take(MOST_EXCERPTS)
            .filter(|(_, position)| position.line_text().len() <= LONGEST_EXCERPTED_LINE)
            .collect()
    }

    /// Finds the Secrets that are still to be found, and makes a mask of all.
    fn make_mask(&self, make: impl FnOnce(&Secrets) -> Mask) -> Mask {
        let mut known = lock(&self.secrets);
        for find in std::mem::take(&mut known.to_find) {
            find(&mut known.found);
        }
        make(&known.found)
    }
}

/// A part of a diagnostic that may hold a Secret's value.
enum TextToMask<'a> {
    Message(&'a mut Message),
    Plain(&'a mut String, TextAuthor),
    DoubtfulLine(&'a mut DoubtfulLine),
    Field(&'a mut Path),
}

/// The one list of what is masked in a diagnostic.
fn texts_to_mask(diagnostic: &mut Diagnostic) -> Vec<TextToMask<'_>> {
    let mut texts = vec![TextToMask::Message(&mut diagnostic.message)];
    texts.extend(diagnostic.field.as_mut().map(TextToMask::Field));
    for note in &mut diagnostic.notes {
        match note {
            Note::DoubtfulLine(line) => texts.push(TextToMask::DoubtfulLine(line)),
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
    /// The text in which the mask must be able to find values. A field has none, as its keys are
    /// looked up whole.
    fn searched_text(&self) -> Option<&str> {
        match self {
            Self::Message(message) => Some(&message.text),
            Self::Plain(text, _) => Some(text),
            Self::DoubtfulLine(line) => Some(&line.text),
            Self::Field(_) => None,
        }
    }

    fn apply(&mut self, mask: &Mask) {
        match self {
            Self::Message(message) => **message = safe_text(message, mask).into(),
            Self::Plain(text, author) => **text = mask.apply(text, *author),
            Self::DoubtfulLine(line) => {
                line.text = around(&mask.apply(&line.text, TextAuthor::Value), line.offset);
            }
            Self::Field(field) => **field = mask.field(field),
        }
    }
}

fn safe_excerpt(position: &Position, mask: &Mask) -> Option<String> {
    let line = position.line_text();
    if mask.apply(line, TextAuthor::Value) != line {
        return None;
    }
    excerpt(position)
}

fn safe_text(message: &Message, mask: &Mask) -> String {
    let mut text = String::new();
    let mut done = 0;
    for quote in &message.quotes {
        text.push_str(&mask.apply(&message.text[done..quote.range.start], TextAuthor::Ours));
        let quoted = mask.apply(&message.text[quote.range.clone()], quote.author);
        if quote.author == TextAuthor::Value && quoted.len() > LONGEST_VALUE {
            text.extend([&quoted[..quoted.floor_char_boundary(LONGEST_VALUE)], "…"]);
        } else {
            text.push_str(&quoted);
        }
        done = quote.range.end;
    }
    text.push_str(&mask.apply(&message.text[done..], TextAuthor::Ours));
    escape(&text)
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
    fn short_and_public_values_are_masked_only_where_they_are_no_chance() {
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
