//! A serde `Deserializer` that reads a config's Rust types from a parsed YAML [`Value`].
//!
//! Unlike `serde_yaml`, it gives each error the file and line of the offending value, and lets a
//! string field take an unquoted scalar exactly as it was typed: `tag: 1.10` gives `"1.10"`.

use std::fmt::Display;

use krm_yaml::{Number, Value, ValueKind, serde_node};
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Unexpected, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};

use crate::diagnostic::{Error, ErrorKind, Result, suggestion};

/// Marker names. `OneOrMany` and `Located` pass them to `deserialize_tuple_struct` to ask for
/// special handling, since serde has no other way to tell a deserializer.
pub(super) const ONE_OR_MANY: &str = "$one-or-many";
pub(super) const LOCATED: &str = "$located";

/// Whether the numbers in a config still have the text that the user typed.
#[derive(Clone, Copy, PartialEq)]
pub enum Numbers {
    AsTyped,
    /// The config came from an orchestrator, which may have reformatted them: kustomize turns
    /// `1.20` into `1.2`.
    Respelled,
}

/// Deserializes a value from a file that we parsed ourselves.
pub fn read<T: DeserializeOwned>(value: Value<'_>) -> Result<T> {
    read_with(value, Numbers::AsTyped)
}

pub fn read_with<T: DeserializeOwned>(value: Value<'_>, numbers: Numbers) -> Result<T> {
    ConfigDeserializer { value, numbers }.deserialize_with_position(std::marker::PhantomData)
}

/// The error for a key that a config does not have, which suggests the closest of `known`.
pub fn unknown_key<S: AsRef<str>>(key: &str, known: impl IntoIterator<Item = S>) -> Error {
    Error::of_kind(
        ErrorKind::UnknownKey,
        format!("unknown key `{key}`; {}", suggestion(key, known)),
    )
}

/// Type errors name the kind of value that was found and never quote it, since it may be meant for
/// a Secret.
impl de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message.to_string())
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        let found = match found {
            Unexpected::Bool(_) => ValueKind::Bool,
            Unexpected::Unsigned(_) | Unexpected::Signed(_) | Unexpected::Float(_) => {
                ValueKind::Number
            }
            Unexpected::Str(_) => ValueKind::String,
            Unexpected::Seq => ValueKind::Seq,
            Unexpected::Map => ValueKind::Map,
            _ => ValueKind::Null,
        };
        Self::new(format!("expected {expected}, found {found}"))
    }

    fn unknown_field(field: &str, expected: &'static [&'static str]) -> Self {
        unknown_key(field, expected)
    }

    fn unknown_variant(variant: &str, expected: &'static [&'static str]) -> Self {
        Self::new(format!(
            "unknown value `{variant}`; {}",
            suggestion(variant, expected)
        ))
    }

    fn missing_field(field: &'static str) -> Self {
        Self::new(format!("the key `{field}` is missing"))
    }
}

#[derive(Clone, Copy)]
struct ConfigDeserializer<'a> {
    value: Value<'a>,
    numbers: Numbers,
}

impl<'a> ConfigDeserializer<'a> {
    /// Deserializes this value, and gives its position to an error that has none yet.
    fn deserialize_with_position<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self)
            .map_err(|error| error.or_at(self.value.position()))
    }

    /// A deserializer for a child value, with the same settings.
    fn for_child(self, value: Value<'a>) -> Self {
        Self { value, ..self }
    }

    fn mismatch(self, expected: ValueKind) -> Error {
        Error::new(format!("expected {expected}, found {}", self.value.kind()))
    }

    fn visit_items<'de, V: Visitor<'de>>(
        self,
        items: impl Iterator<Item = Value<'a>>,
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_seq(ListAccess(items.map(|item| self.for_child(item))))
    }
}

impl<'de> Deserializer<'de> for ConfigDeserializer<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match (self.value.kind(), self.value.as_number()) {
            (ValueKind::Map, _) => self.deserialize_map(visitor),
            (ValueKind::Seq, _) => self.deserialize_seq(visitor),
            (ValueKind::String, _) => visitor.visit_str(self.value.raw_text()),
            (ValueKind::Bool, _) => visitor.visit_bool(self.value.as_bool() == Some(true)),
            (_, Some(Number::Int(int))) => match (i64::try_from(int), u64::try_from(int)) {
                (Ok(int), _) => visitor.visit_i64(int),
                (_, Ok(int)) => visitor.visit_u64(int),
                _ => visitor.visit_f64(int as f64),
            },
            (_, Some(Number::Float(float))) => visitor.visit_f64(float),
            _ => visitor.visit_unit(),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.numbers == Numbers::Respelled
            && self.value.is_parsed()
            && self.value.kind() == ValueKind::Number
        {
            return Err(Error::new(
                "put this number in quotes: a string is wanted, \
                and kustomize reformats numbers (1.20 becomes 1.2)",
            ));
        }
        visitor.visit_str(
            self.value
                .text()
                .ok_or_else(|| self.mismatch(ValueKind::String))?,
        )
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_str(self.value.raw_text())
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.value.is_unset() {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        if name == serde_node::NODE {
            // A field of type `Node` takes the YAML as it is, with its comments and positions.
            serde_node::supply(self.value.to_node());
        }
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value> {
        match name {
            // `Located` reads the value twice: once for its position, and once for its content.
            LOCATED => self.visit_items([self.value; 2].into_iter(), visitor),
            ONE_OR_MANY if !self.value.is_seq() && !self.value.is_unset() => {
                self.visit_items([self.value].into_iter(), visitor)
            }
            _ => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if !self.value.is_seq() && !self.value.is_unset() {
            return Err(self.mismatch(ValueKind::Seq));
        }
        self.visit_items(self.value.items(), visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if !self.value.is_map() && !self.value.is_unset() {
            return Err(self.mismatch(ValueKind::Map));
        }
        visitor.visit_map(EntryAccess {
            pairs: self.value.pairs(),
            next: self.for_child(Value::MISSING),
        })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_enum(
            self.value
                .text()
                .ok_or_else(|| self.mismatch(ValueKind::String))?
                .into_deserializer(),
        )
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char bytes byte_buf unit tuple
    }
}

/// Gives serde the items of a list.
struct ListAccess<I>(I);

impl<'de, 'a, I: Iterator<Item = ConfigDeserializer<'a>>> de::SeqAccess<'de> for ListAccess<I> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.0
            .next()
            .map(|item| item.deserialize_with_position(seed))
            .transpose()
    }
}

/// Gives serde the keys and values of a map.
struct EntryAccess<'a, I> {
    pairs: I,
    /// The value of the key that serde has just read.
    next: ConfigDeserializer<'a>,
}

impl<'de, 'a, I: Iterator<Item = (Value<'a>, Value<'a>)>> de::MapAccess<'de>
    for EntryAccess<'a, I>
{
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some((key, value)) = self.pairs.next() else {
            return Ok(None);
        };
        self.next.value = value;
        ConfigDeserializer {
            value: key,
            numbers: Numbers::AsTyped,
        }
        .deserialize_with_position(seed)
        .map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.next.deserialize_with_position(seed)
    }
}
