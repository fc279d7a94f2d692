//! The `pattern` key of the `replace` and `copy` steps. The regex is compiled while the config is
//! read, so that a mistake in it is reported before any step runs.

use std::sync::Arc;

use krm_yaml::memo::Memo;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

/// A regular expression, in the syntax of Rust's `regex` crate.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct ConfigRegex {
    pub regex: Arc<Regex>,
}

impl TryFrom<String> for ConfigRegex {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        thread_local! {
            static COMPILED: Memo<Regex> = Memo::new(16);
        }
        COMPILED
            .with(|compiled| compiled.get_or_parse(&text, Regex::new))
            .map(|regex| Self { regex })
            .map_err(|error| format!("this is not a valid regex: {}", one_line_reason(&error)))
    }
}

impl ConfigRegex {
    /// Whether the regex has a capture group with this name or number.
    pub fn has_group(&self, name: &str) -> bool {
        match name.parse::<usize>() {
            Ok(number) => number < self.regex.captures_len(),
            Err(_) => self.regex.capture_names().any(|known| known == Some(name)),
        }
    }
}

/// Returns a one-line description of a regex syntax error.
fn one_line_reason(error: &regex::Error) -> String {
    // The error's last line has the reason; the lines above it repeat the pattern.
    let text = error.to_string();
    let last_line = text.lines().last().unwrap_or_default();
    last_line.trim_start_matches("error: ").to_owned()
}
