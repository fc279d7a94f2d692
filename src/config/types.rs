//! Small types that many configs use.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::de::{LOCATED, ONE_OR_MANY};
use crate::diagnostic::Error;
use crate::yaml::{Node, Position};

/// Implements `JsonSchema` for a wrapper, from its item's schema.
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

inline_schema!(Node, [], |_| json_schema!({}));

/// A list, or its only item written alone.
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
        deserializer.deserialize_tuple_struct(ONE_OR_MANY, 0, Many(PhantomData)).map(Self)
    }
}

/// A map whose entries keep the order in which they were written.
pub struct Ordered<K, V>(pub Vec<(K, V)>);

impl<K, V> Default for Ordered<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

inline_schema!(Ordered<K, V>, [K, V: JsonSchema], |generator| {
    json_schema!({"type": "object", "additionalProperties": generator.subschema_for::<V>()})
});

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for Ordered<K, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Visitor<'de> for Ordered<K, V> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Self)
    }
}

/// A value that remembers where it was written, for errors that are found later.
#[derive(Clone)]
pub struct Located<T> {
    pub value: T,
    pub position: Option<Position>,
}

impl<T> Located<T> {
    pub fn error(&self, message: impl Into<String>) -> Error {
        self.locate(Error::new(message))
    }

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
                let position = twice.next_element::<Node>()?.and_then(|node| node.value().position());
                let value = twice.next_element()?.ok_or_else(|| A::Error::custom("a value is missing"))?;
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
        Self(std::iter::once(program.to_owned()).chain(arguments).collect())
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
            Err("the command needs a program")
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
        let mut rest = text.as_str();
        let mut next_seconds = || {
            let (amount, after) = rest.split_at(rest.find(char::is_alphabetic)?);
            let (unit, after) = after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
            let scale = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0)].iter().find(|scale| scale.0 == unit)?.1;
            let seconds = amount.parse::<f64>().ok()? * scale;
            rest = after;
            Some(seconds)
        };
        let seconds: f64 = std::iter::from_fn(&mut next_seconds).sum();
        if rest.is_empty() && seconds > 0.0 && seconds < 1e9 {
            Ok(Self(Duration::from_secs_f64(seconds)))
        } else {
            Err(format!("`{text}` is not a duration; write it like 30s or 5m"))
        }
    }
}
