//! Typed access to the maps in a kustomization or a plugin config, with errors that point at the
//! offending line. All config parsing in the build goes through [`Settings`].
//!
//! It follows kustomize's rules: keys are case-insensitive (`nameprefix` works as `namePrefix`),
//! and null is the same as an absent key.

use std::cell::RefCell;

use krm_yaml::{Number, Value, ValueKind};

use crate::config::unknown_key;
use crate::diagnostic::{Diagnostic, Error, Result, suggestion};

/// How to treat unknown keys, and numbers or booleans where a string is expected.
pub enum ConfigStrictness {
    /// Both are errors, as in a kustomization file.
    Strict,
    /// Both are accepted, as in a plugin config. Collects a warning for each unknown key.
    Lenient(RefCell<Vec<Diagnostic>>),
}

impl ConfigStrictness {
    pub fn lenient() -> Self {
        Self::Lenient(RefCell::default())
    }

    pub fn into_warnings(self) -> Vec<Diagnostic> {
        match self {
            Self::Strict => Vec::new(),
            Self::Lenient(warnings) => warnings.into_inner(),
        }
    }

    /// Checks that `map` is a map or null, checks its keys against `known`, and wraps it.
    pub fn settings<'a>(&'a self, map: Value<'a>, known: &[&str]) -> Result<Settings<'a>> {
        expect(map, ValueKind::Map)?;
        let is_known = |key: &str| known.iter().any(|known| known.eq_ignore_ascii_case(key));
        for (key, _) in map.pairs().filter(|(key, _)| !is_known(key.raw_text())) {
            let name = key.raw_text();
            let Self::Lenient(warnings) = self else {
                return Err(unknown_key(name, known).or_at(key.position()));
            };
            let message = format!(
                "the unknown key `{name}` has no effect, as in kustomize; {}",
                suggestion(name, known)
            );
            warnings
                .borrow_mut()
                .push(Diagnostic::warning(message).at(key.position()));
        }
        Ok(Settings {
            map,
            strictness: self,
        })
    }

    /// Reads a value as a string, which is empty for null or a missing value.
    pub fn text(&self, value: Value<'_>) -> Result<String> {
        match (value.kind(), self) {
            (ValueKind::Number | ValueKind::Bool, Self::Strict) => Err(Error::at(
                value,
                format!(
                    "expected a string, found {}; put it in quotes",
                    value.kind()
                ),
            )),
            (ValueKind::Number | ValueKind::Bool, Self::Lenient(_)) => {
                Ok(match value.as_number() {
                    Some(Number::Int(int)) => int.to_string(),
                    Some(Number::Float(float)) => float.to_string(),
                    None => (value.as_bool() == Some(true)).to_string(),
                })
            }
            _ => Ok(expect(value, ValueKind::String)?
                .text()
                .unwrap_or_default()
                .to_owned()),
        }
    }
}

/// Returns `value` if it is of the given kind, null or missing.
fn expect(value: Value<'_>, kind: ValueKind) -> Result<Value<'_>> {
    if value.is_unset() || value.kind() == kind {
        Ok(value)
    } else {
        Err(Error::at(
            value,
            format!("expected {kind}, found {}", value.kind()),
        ))
    }
}

/// A config map whose keys have been checked. For an absent key, the getters return an empty string
/// or list, `false` or zero.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub map: Value<'a>,
    pub strictness: &'a ConfigStrictness,
}

impl<'a> Settings<'a> {
    /// The key node and value for `key`, ignoring case. The last one wins if there are several.
    fn pair(&self, key: &str) -> Option<(Value<'a>, Value<'a>)> {
        let pairs = self.map.pairs();
        pairs
            .filter(|(key_node, _)| key_node.raw_text().eq_ignore_ascii_case(key))
            .last()
    }

    /// The key's own node, to point a message at its line. The whole map if the key is absent.
    pub fn key(&self, key: &str) -> Value<'a> {
        self.pair(key).map_or(self.map, |(key_node, _)| key_node)
    }

    pub fn get(&self, key: &str) -> Value<'a> {
        self.pair(key).map_or(Value::MISSING, |(_, value)| value)
    }

    /// Whether the key is present and not null.
    pub fn has(&self, key: &str) -> bool {
        !self.get(key).is_unset()
    }

    pub fn text(&self, key: &str) -> Result<String> {
        self.strictness.text(self.get(key))
    }

    pub fn flag(&self, key: &str) -> Result<bool> {
        Ok(expect(self.get(key), ValueKind::Bool)?.as_bool() == Some(true))
    }

    pub fn integer(&self, key: &str) -> Result<i64> {
        let value = expect(self.get(key), ValueKind::Number)?;
        let integer = value.as_number().map_or(Some(0), Number::as_i64);
        integer.ok_or_else(|| Error::at(value, "expected a whole number"))
    }

    pub fn list(&self, key: &str) -> Result<Vec<Value<'a>>> {
        Ok(expect(self.get(key), ValueKind::Seq)?.items().collect())
    }

    pub fn texts(&self, key: &str) -> Result<Vec<String>> {
        self.list(key)?
            .into_iter()
            .map(|item| self.strictness.text(item))
            .collect()
    }

    /// Reads a map of strings, such as `commonLabels`.
    pub fn pairs(&self, key: &str) -> Result<Vec<(String, String)>> {
        let entries = expect(self.get(key), ValueKind::Map)?.entries();
        entries
            .map(|(key, value)| Ok((key.to_owned(), self.strictness.text(value)?)))
            .collect()
    }

    /// Reads a nested map that may have the `known` keys.
    pub fn settings(&self, key: &str, known: &[&str]) -> Result<Self> {
        self.strictness.settings(self.get(key), known)
    }

    /// Reads a list of maps, each of which may have the `known` keys.
    pub fn each(&self, key: &str, known: &[&str]) -> Result<Vec<Self>> {
        let items = self.list(key)?.into_iter();
        items
            .map(|item| self.strictness.settings(item, known))
            .collect()
    }

    /// An error at a key's value, or at the map if it lacks the key.
    pub fn error(&self, key: &str, message: impl Into<String>) -> Error {
        Error::at(self.get(key), message).or_at(self.map.position())
    }
}
