//! Field types that many configs share: a value or a list of values, a value with its line, a
//! command, and a timeout.
//!
//! The doc comments of the types that derive `JsonSchema` are shown to users in their editors.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::time::Duration;

use krm_yaml::{Node, Position};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Error as _, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::de::{LOCATED, ONE_OR_MANY};
use crate::diagnostic::Error;

/// Implements `JsonSchema` for a wrapper type, so that the schema shows only what the wrapper
/// holds.
macro_rules! inline_schema {
    ($type:ty, [$($generics:tt)*], $schema:expr) => {
        impl<$($generics)*> JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                let schema: fn(&mut SchemaGenerator) -> Schema = $schema;
                schema(generator)
            }
        }
    };
}

/// A list that may be written without brackets if it has one item: `kind: Service` or `kind:
/// [Service, Ingress]`.
#[derive(Clone)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for OneOrMany<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

inline_schema!(OneOrMany<T>, [T: JsonSchema], |generator| {
    let item = generator.subschema_for::<T>();
    json_schema!({"anyOf": [item, {"type": "array", "items": item}]})
});

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Many<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Many<T> {
            type Value = Vec<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a value or a list")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<T>, A::Error> {
                std::iter::from_fn(|| items.next_element().transpose()).collect()
            }
        }
        deserializer
            .deserialize_tuple_struct(ONE_OR_MANY, 0, Many(PhantomData))
            .map(Self)
    }
}

/// A config value with its file and line, for errors that are found after it is deserialized.
#[derive(Clone)]
pub struct Located<T> {
    pub value: T,
    pub position: Option<Position>,
}

impl<T> Located<T> {
    pub fn error(&self, message: impl Into<String>) -> Error {
        self.locate(Error::new(message))
    }

    /// Gives this value's position to an error that has none yet.
    pub fn locate(&self, error: Error) -> Error {
        error.or_at(self.position.clone())
    }
}

impl<T> Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

inline_schema!(Located<T>, [T: JsonSchema], |generator| generator.subschema_for::<T>());

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Located<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Both<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Both<T> {
            type Value = Located<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a value")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut twice: A) -> Result<Located<T>, A::Error> {
                let position = twice
                    .next_element::<Node>()?
                    .and_then(|node| node.value().position());
                let value = twice
                    .next_element()?
                    .ok_or_else(|| A::Error::custom("a value is missing"))?;
                Ok(Located { value, position })
            }
        }
        deserializer.deserialize_tuple_struct(LOCATED, 2, Both(PhantomData))
    }
}

/// A program and its arguments, as a list. No shell reads it.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<String>")]
#[schemars(with = "Vec<String>")]
pub struct Argv(Vec<String>);

impl Argv {
    pub fn new(program: &str, arguments: impl IntoIterator<Item = String>) -> Self {
        Self(
            std::iter::once(program.to_owned())
                .chain(arguments)
                .collect(),
        )
    }

    pub fn program(&self) -> &str {
        &self.0[0]
    }

    pub fn arguments(&self) -> &[String] {
        &self.0[1..]
    }
}

impl TryFrom<Vec<String>> for Argv {
    type Error = &'static str;

    fn try_from(words: Vec<String>) -> Result<Self, Self::Error> {
        if words.first().is_some_and(|program| !program.is_empty()) {
            Ok(Self(words))
        } else {
            Err("the command needs a program; give it as the first item of the list")
        }
    }
}

/// How long a program may run, such as `500ms`, `30s` or `1m30s`.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Timeout(pub Duration);

impl Default for Timeout {
    fn default() -> Self {
        Self(Duration::from_secs(60))
    }
}

impl TryFrom<String> for Timeout {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // Adding a longer duration to the current time could overflow.
        const LONGEST: Duration = Duration::from_secs(1_000_000_000);
        // Go, and so Kubernetes, allows `.5s`.
        let padded = if text.starts_with('.') {
            format!("0{text}")
        } else {
            text.clone()
        };
        match humantime::parse_duration(&padded) {
            Ok(duration) if !duration.is_zero() && duration < LONGEST => Ok(Self(duration)),
            _ => Err(format!(
                "`{text}` is not a duration; write it like 30s or 5m"
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Timeout;

    #[test]
    fn timeouts_read_as_in_go() {
        let milliseconds = |text: &str| {
            Timeout::try_from(text.to_owned())
                .map(|timeout| timeout.0.as_millis())
                .ok()
        };
        for (text, wanted) in [
            ("500ms", 500),
            ("1m30s", 90_000),
            ("1.5h", 5_400_000),
            ("0.5m", 30_000),
            (".5s", 500),
            ("1.5ms", 1),
        ] {
            assert_eq!(milliseconds(text), Some(wanted), "{text}");
        }
        for text in ["", "30", "0s", "-1s", "soon", "999999h"] {
            assert_eq!(milliseconds(text), None, "{text}");
        }
    }
}
