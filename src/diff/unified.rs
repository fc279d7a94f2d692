//! Prints planned file changes as a unified diff, like that of `diff -u`, for the `--diff` flag.
//!
//! Unlike a diff report, this compares text, so changes to comments and formatting show too. The
//! values of Secrets are masked unless the user asks to see them.

use anstyle::{AnsiColor, Style};
use krm_kube::secrets;
use krm_yaml::{Node, SourceText};
use similar::DiffableStr;

use super::lines::line_diff;
use super::masked_text;
use super::report::Secrecy;
use crate::diagnostic::{MASK, Sink, escape};
use crate::fs::FileChange;
use crate::stream;

/// Whether output uses ANSI colours.
#[derive(Clone, Copy, PartialEq)]
pub enum Colour {
    On,
    Off,
}

impl Colour {
    /// Returns `text` and a line break, in `style` if colour is on.
    pub(super) fn line(self, text: &str, style: Style) -> String {
        match self {
            Self::On => format!("{style}{text}{style:#}\n"),
            Self::Off => format!("{text}\n"),
        }
    }
}

pub struct UnifiedDiff {
    pub text: String,
    /// Whether any line is masked, in which case the text cannot be applied as a patch.
    pub is_masked: bool,
}

/// Builds the diff of all `changes`. `sink` knows the run's secret values, which are masked
/// wherever they appear, not only in Secrets.
pub fn unified(
    changes: &[FileChange],
    secrecy: Secrecy,
    colour: Colour,
    sink: &Sink,
) -> UnifiedDiff {
    let mut out = String::new();
    let mut is_masked = false;
    let mut push_line = |line: &str, style: Style| out.push_str(&colour.line(line, style));
    let old_texts: Vec<_> = changes
        .iter()
        .map(|change| text_of(change.old.as_deref().unwrap_or_default()))
        .collect();
    let mask = (secrecy == Secrecy::Mask).then(|| {
        // The files that are about to be replaced may hold Secrets that the run never saw.
        for text in &old_texts {
            note_secrets(text, sink);
        }
        sink.value_mask()
    });
    for (change, old) in changes.iter().zip(&old_texts) {
        let name = escape(&change.target.shown.display().to_string());
        let old_name = if change.old.is_some() {
            &name
        } else {
            "/dev/null"
        };
        let new_name = if change.new.is_some() {
            &name
        } else {
            "/dev/null"
        };
        push_line(&format!("--- {old_name}"), Style::new().bold());
        push_line(&format!("+++ {new_name}"), Style::new().bold());

        let new = change.new.as_deref().unwrap_or_default();
        let [shown_old, shown_new] = [old, new].map(|text| match &mask {
            Some(mask) => masked_text::of_file(text, mask),
            None => text.to_owned(),
        });
        let (lines, has_mask) = hunks([old, new], [&shown_old, &shown_new]);
        is_masked |= has_mask;
        for line in lines.split_terminator('\n') {
            push_line(line, style_of(line));
        }
    }
    UnifiedDiff {
        text: out,
        is_masked,
    }
}

/// Registers the values of any Secrets in a file's text for masking.
fn note_secrets(text: &str, sink: &Sink) {
    if secrets::looks_like_secret_manifest(text) {
        let text = Node::string(text);
        sink.hide(move |known| stream::secrets::add_values_in(text.value(), known));
    }
}

/// Formats the hunks for one file, and says whether any printed line is masked. Both arguments are
/// `[old, new]`. The `unmasked` texts are compared, so that a changed secret counts as a change,
/// but the matching lines of the `shown` texts are printed.
fn hunks(unmasked: [&str; 2], shown: [&str; 2]) -> (String, bool) {
    let diff = line_diff(unmasked[0], unmasked[1]);
    let [shown_old, shown_new] = shown.map(DiffableStr::tokenize_lines);
    let (mut text, mut is_masked) = (String::new(), false);
    for hunk in diff.unified_diff().iter_hunks() {
        text += &format!("{}\n", hunk.header());
        for change in hunk.iter_changes() {
            let old_line = change.old_index().map(|index| shown_old.get(index));
            let new_line = change.new_index().map(|index| shown_new.get(index));
            // An unchanged line may be in a Secret on one side only.
            let mut lines = old_line.into_iter().chain(new_line);
            let masked_line = lines.find(|line| *line != Some(&change.value()));
            is_masked |= masked_line.is_some();
            let line = masked_line.map_or(change.value(), |line| line.unwrap_or(&MASK));
            text += &format!("{}{line}", change.tag());
            if change.missing_newline() {
                text += "\n\\ No newline at end of file\n";
            }
        }
    }
    (text, is_masked)
}

/// Decodes a file without failing, since a file that is about to be replaced may hold any bytes.
fn text_of(bytes: &[u8]) -> String {
    match SourceText::decode("", bytes.to_vec()) {
        Ok(source) if source.has_bom => format!("\u{feff}{}", source.text),
        Ok(source) => source.text.clone(),
        Err(_) => String::from_utf8_lossy(bytes).into_owned(),
    }
}

fn style_of(line: &str) -> Style {
    match line.bytes().next() {
        Some(b'-') => AnsiColor::Red.on_default(),
        Some(b'+') => AnsiColor::Green.on_default(),
        Some(b'@') => AnsiColor::Cyan.on_default(),
        _ => Style::new(),
    }
}
