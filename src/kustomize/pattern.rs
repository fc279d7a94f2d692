//! Matches the names that kustomize treats as regexes, such as `name: web-.*` in a patch's
//! `target`, or an image's `name`.
//!
//! Most of them are ordinary names whose only special character is `.`. These are called *plain*
//! here, and are compared directly to save the cost of compiling a regex.

use krm_kube::regex::GoRegex;
use krm_yaml::Value;
use regex::Regex;

use crate::diagnostic::{Error, Result};

/// A regex that must match the whole text, as if written between `^` and `$`.
pub enum WholeTextRegex {
    /// An empty pattern or `.*`.
    Any,
    /// A plain pattern. Its dots still match any character.
    Plain(String),
    Regex(Regex),
}

impl WholeTextRegex {
    /// Errors point at `at`, the config value that holds the pattern.
    pub fn new(text: &str, at: Value<'_>) -> Result<Self> {
        Ok(match text {
            "" | ".*" => Self::Any,
            _ if is_plain(text) => Self::Plain(text.to_owned()),
            _ => Self::Regex(regex(&format!("^(?:{text})$"), at)?),
        })
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Plain(plain) => plain_matches(plain, text),
            Self::Regex(regex) => regex.is_match(text),
        }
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
