//! Collects the strings that would reveal a Secret's values, so that they can be masked wherever
//! else they appear: in another resource, or in the output of a child process.
//!
//! [`crate::secrets`] finds the Secrets, and this module extracts their values. For
//! `password: aHVudGVyMg==` under `data`, both `aHVudGVyMg==` and `hunter2` are collected.

use krm_yaml::{Node, Value};

use super::secrets::{CONTENT_KEYS, EmbeddedText, SecretPlace, SecretScope};
use super::{annotations, base64, env_file, names};

/// The values and keys of some Secrets.
#[derive(Default)]
pub struct SecretValues {
    /// Each value in every form: decoded, in base64, and as it appears in the source text.
    pub values: Vec<String>,
    /// The keys that name those values, which may be shown.
    pub keys: Vec<String>,
    /// Keys that must be masked too, because they are really lines of a multi-line value that was
    /// pasted into an env file (see [`crate::env_file`]).
    pub secret_keys: Vec<String>,
}

impl SecretValues {
    pub fn of(places: &[SecretPlace<'_>]) -> Self {
        let mut found = Self::default();
        found.add_places(places, Self::add_secret);
        found
    }

    /// Calls `add_secret` for each Secret, including those in manifests inside strings.
    fn add_places(&mut self, places: &[SecretPlace<'_>], add_secret: fn(&mut Self, Value<'_>)) {
        for place in places {
            match place {
                SecretPlace::Secret(secret) => add_secret(self, *secret),
                SecretPlace::String(embedded) => match &embedded.documents {
                    Some(documents) => {
                        for document in documents {
                            self.add_places(&embedded.holder(document).places(), add_secret);
                        }
                    }
                    None => self.add_by_indentation(embedded),
                },
            }
        }
    }

    /// Adds a Secret's values. If a value is itself the manifest of a Secret, the values of that
    /// inner Secret are added too.
    fn add_secret(&mut self, secret: Value<'_>) {
        let first = self.values.len();
        self.add_own_values(secret);
        let texts = self.values[first..].iter().map(String::as_str);
        let texts = Node::seq(texts.map(Node::string));
        let inner_places = SecretScope::new(texts.value(), false).places();
        self.add_places(&inner_places, Self::add_own_values);
    }

    fn add_own_values(&mut self, secret: Value<'_>) {
        self.add_keys(secret);
        secret.get("data").walk_scalars(|_, value| {
            self.values.extend(base64::decode(value.raw_text()));
            self.values.extend(value_and_source_text(value));
        });
        secret.get("stringData").walk_scalars(|_, value| {
            self.values.push(base64::encode(value.raw_text()));
            self.values.extend(value_and_source_text(value));
        });
        // kubectl keeps a copy of the whole Secret, with values that may since have changed.
        let last_applied = annotations::of(secret).get(annotations::LAST_APPLIED);
        self.values.extend(value_and_source_text(last_applied));
    }

    /// Sorts a Secret's keys into `keys` and `secret_keys`.
    ///
    /// An env file turns each further line of a multi-line value into a key. Most such keys are
    /// invalid. The rest, such as the last line of a PEM body, have only base64 padding as their
    /// value.
    fn add_keys(&mut self, secret: Value<'_>) {
        let mut entries = Vec::new();
        for (key, value) in secret.get("data").entries() {
            let text = text_of(value);
            entries.push((key, base64::decode(text).unwrap_or_else(|| text.to_owned())));
        }
        for (key, value) in secret.get("stringData").entries() {
            entries.push((key, text_of(value).to_owned()));
        }
        let has_split_value = entries
            .iter()
            .any(|(key, text)| !names::is_data_key(key) || env_file::is_unfinished(text));
        for (key, text) in entries {
            let is_line_of_value = !names::is_data_key(key)
                || (is_empty_or_padding(&text) && (has_split_value || is_full_line_of_base64(key)));
            if is_line_of_value {
                self.secret_keys.push(key.to_owned());
            } else {
                self.keys.push(key.to_owned());
            }
        }
    }

    /// The fallback for an embedded manifest that does not parse: treats each line that is indented
    /// below `data:` or `stringData:` as a value.
    fn add_by_indentation(&mut self, embedded: &EmbeddedText<'_>) {
        let mut content_indent = None;
        for line in embedded.text.lines().filter(|line| !line.trim().is_empty()) {
            let indent = line.len() - line.trim_start().len();
            if content_indent.is_some_and(|outer| indent > outer) {
                let value = line.split_once(": ").map_or(line, |(_, value)| value);
                let value = value.trim().trim_matches(['"', '\'']);
                self.values.extend(base64::decode(value));
                self.values.push(value.to_owned());
            } else {
                let key = line.trim().trim_end_matches(':');
                content_indent = CONTENT_KEYS.contains(&key).then_some(indent);
            }
        }
    }
}

fn text_of(value: Value<'_>) -> &str {
    if value.is_unset() {
        ""
    } else {
        value.raw_text()
    }
}

/// Whether `text` could be what follows the first `=` in a line of base64: more padding or nothing,
/// and then perhaps a closing quote.
fn is_empty_or_padding(text: &str) -> bool {
    let rest = text.trim_start_matches('=').trim();
    let is_quote = |character| matches!(character, '"' | '\'' | '`');
    let after_quote = rest.trim_start_matches(is_quote).trim_start();
    matches!(after_quote, "" | "\\" | ";" | ",")
        || (after_quote != rest && after_quote.starts_with("# "))
}

/// Whether a key is alphanumeric and too long to be a name that a person chose.
fn is_full_line_of_base64(key: &str) -> bool {
    const MIN_LENGTH: usize = 48;
    key.len() >= MIN_LENGTH && key.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// A scalar's value, plus its source text if that differs because of folding or escapes.
fn value_and_source_text(scalar: Value<'_>) -> Vec<String> {
    let Some(text) = scalar.text() else {
        return Vec::new();
    };
    let source = scalar.written_text().unwrap_or_default();
    let content = match source.split_once('\n') {
        Some((_header, lines)) if source.starts_with(['|', '>']) => lines,
        _ => source.trim_matches(['"', '\'']),
    };
    if content == text {
        vec![text.to_owned()]
    } else {
        vec![text.to_owned(), content.to_owned()]
    }
}
