//! The names in a kustomization that kustomize takes for regexes.

use krm_kube::regex::GoRegex;
use krm_yaml::Value;
use regex::Regex;

use crate::diagnostic::{Error, Result};

/// A regex for a whole text. Most are plain names, which are not worth compiling.
pub enum WholeTextRegex {
    Any,
    /// Its dots still stand for any character.
    Plain(String),
    Regex(Regex),
}

impl WholeTextRegex {
    /// `at` is where it is written.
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
            Self::Plain(plain) => is_like(plain, text),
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

/// Whether a plain regex matches the whole of a text.
pub fn is_like(plain: &str, text: &str) -> bool {
    plain.len() == text.len()
        && plain
            .bytes()
            .zip(text.bytes())
            .all(|(wanted, byte)| wanted == b'.' || wanted == byte)
}

/// Compiles a regex in Go's syntax. `at` is where it is written.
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
        .ok_or_else(|| error("too large; lower its counts"))
}
