//! Reading the maps of a kustomization, or of a plugin's config, as kustomize does: keys in any
//! case, and null for a value that is not given.

use std::cell::RefCell;

use krm_yaml::{Number, Value, ValueKind};

use crate::config::unknown_key;
use crate::diagnostic::{Diagnostic, Error, Result, suggestion};

/// How exact a config must be.
pub enum ConfigStrictness {
    /// An unknown key is an error, and so is a number where a string is wanted.
    Strict,
    /// kustomize passes over both in a plugin's config. The list gets a warning for each key.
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

    /// Checks that a value is a map with none but the `known` keys, or null.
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
        Ok(Settings { map, reading: self })
    }

    /// Empty for null.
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

/// A map whose keys are known.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub map: Value<'a>,
    pub reading: &'a ConfigStrictness,
}

impl<'a> Settings<'a> {
    /// The key as it is written, which knows its line, and its value.
    fn pair(&self, key: &str) -> Option<(Value<'a>, Value<'a>)> {
        let pairs = self.map.pairs();
        pairs
            .filter(|(written, _)| written.raw_text().eq_ignore_ascii_case(key))
            .last()
    }

    pub fn key(&self, key: &str) -> Value<'a> {
        self.pair(key).map_or(self.map, |(written, _)| written)
    }

    pub fn get(&self, key: &str) -> Value<'a> {
        self.pair(key).map_or(Value::MISSING, |(_, value)| value)
    }

    pub fn has(&self, key: &str) -> bool {
        !self.get(key).is_unset()
    }

    pub fn text(&self, key: &str) -> Result<String> {
        self.reading.text(self.get(key))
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
            .map(|item| self.reading.text(item))
            .collect()
    }

    /// A map of strings.
    pub fn pairs(&self, key: &str) -> Result<Vec<(String, String)>> {
        let entries = expect(self.get(key), ValueKind::Map)?.entries();
        entries
            .map(|(key, value)| Ok((key.to_owned(), self.reading.text(value)?)))
            .collect()
    }

    pub fn settings(&self, key: &str, known: &[&str]) -> Result<Self> {
        self.reading.settings(self.get(key), known)
    }

    /// A list of maps.
    pub fn each(&self, key: &str, known: &[&str]) -> Result<Vec<Self>> {
        let items = self.list(key)?.into_iter();
        items
            .map(|item| self.reading.settings(item, known))
            .collect()
    }

    /// An error at a key's value, or at the map if it lacks the key.
    pub fn error(&self, key: &str, message: impl Into<String>) -> Error {
        Error::at(self.get(key), message).or_at(self.map.position())
    }
}
