//! Matches the names that kustomize treats as regexes, such as `name: web-.*` in a patch's
//! `target`, or an image's `name`.
//!
//! Most of them are ordinary names whose only special character is `.`. These are called *plain*
//! here, and are compared directly to save the cost of compiling a regex.

use krm_kube::regex::GoRegex;
use krm_yaml::Value;
use regex::Regex;

use crate::diagnostic::{Error, Result};
use crate::stream::{MetadataClue, MetadataField};

/// A regex that must match the whole text, as if written between `^` and `$`.
pub enum WholeTextRegex {
    /// An empty pattern or `.*`.
    Any,
    /// A plain pattern. Its dots still match any character.
    Plain(String),
    /// Any other pattern, with the text that each match starts with.
    Regex(Regex, String),
}

impl WholeTextRegex {
    /// Errors point at `at`, the config value that holds the pattern.
    pub fn new(text: &str, at: Value<'_>) -> Result<Self> {
        Ok(match text {
            "" | ".*" => Self::Any,
            _ if is_plain(text) => Self::Plain(text.to_owned()),
            _ => Self::Regex(
                regex(&format!("^(?:{text})$"), at)?,
                literal_start(text).to_owned(),
            ),
        })
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Plain(plain) => plain_matches(plain, text),
            Self::Regex(regex, _) => regex.is_match(text),
        }
    }

    /// What an index can look up to find the values of `field` that match.
    pub fn clue(&self, field: MetadataField<'_>) -> Option<MetadataClue> {
        Some(match self {
            Self::Any => return None,
            Self::Plain(plain) if !plain.contains('.') => MetadataClue::equals(field, plain),
            Self::Plain(plain) => MetadataClue::starts_with(field, literal_start(plain)),
            Self::Regex(_, start) => MetadataClue::starts_with(field, start),
        })
    }
}

/// Text that every match of a regex starts with.
fn literal_start(regex: &str) -> &str {
    let is_literal =
        |character: char| character.is_ascii_alphanumeric() || "-_/".contains(character);
    let rest = regex.trim_start_matches(is_literal);
    // The character before `*`, `?` or `{0}` is optional.
    let optional = usize::from(rest.starts_with(['*', '?', '{']));
    let length = (regex.len() - rest.len()).saturating_sub(optional);
    if regex.contains('|') {
        ""
    } else {
        &regex[..length]
    }
}

/// Whether a regex has no special character but dots.
pub fn is_plain(regex: &str) -> bool {
    regex
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_./:@ ".contains(&byte))
}

/// Whether the plain pattern matches the whole of `text`, with `.` matching any one byte.
pub fn plain_matches(plain: &str, text: &str) -> bool {
    plain.len() == text.len()
        && plain
            .bytes()
            .zip(text.bytes())
            .all(|(wanted, byte)| wanted == b'.' || wanted == byte)
}

/// Compiles a regex in Go's syntax. Errors point at `at`, the config value that holds it.
pub fn regex(text: &str, at: Value<'_>) -> Result<Regex> {
    let error = |problem: &str| {
        Error::at(
            at,
            format!("kustomize takes this for a regex, and it is {problem}"),
        )
    };
    GoRegex::new(text)
        .map_err(|reason| error(&format!("not valid: {reason}")))?
        .for_any_text()
        .ok_or_else(|| error("too large; lower its repetition counts"))
}
