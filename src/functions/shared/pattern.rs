//! A regex in a config.

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

/// A regular expression, in the syntax of Rust's `regex` crate.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct ConfigRegex {
    pub regex: Regex,
}

impl TryFrom<String> for ConfigRegex {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Regex::new(&text)
            .map(|regex| Self { regex })
            .map_err(|error| format!("this is not a valid regex: {}", regex_fault(&error)))
    }
}

impl ConfigRegex {
    pub fn has_group(&self, name: &str) -> bool {
        match name.parse::<usize>() {
            Ok(number) => number < self.regex.captures_len(),
            Err(_) => self.regex.capture_names().any(|known| known == Some(name)),
        }
    }
}

/// What is wrong with a regex, in one line.
fn regex_fault(error: &regex::Error) -> String {
    // The lines above the last repeat the pattern.
    let text = error.to_string();
    let last_line = text.lines().last().unwrap_or_default();
    last_line.trim_start_matches("error: ").to_owned()
}
