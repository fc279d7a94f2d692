//! Lets a [`Node`] be a field of a struct that serde deserialises, such as a value in a step's
//! config, without losing its source position and formatting.
//!
//! Serde has no way to pass a value through untouched. So `Node` asks the deserialiser for a unit
//! struct called [`NODE`], and a deserialiser that knows this name (krm-overlay's config reader)
//! passes the node through a thread-local by calling [`supply`].

use std::borrow::Cow;
use std::cell::RefCell;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};

use crate::node::Node;

/// The unit struct name by which a deserialiser recognises a request for a [`Node`].
pub const NODE: &str = "$node";

thread_local! {
    static SUPPLIED: RefCell<Option<Node>> = const { RefCell::new(None) };
}

/// Provides the value of the `Node` that is being deserialised on this thread.
pub fn supply(node: Node) {
    SUPPLIED.set(Some(node));
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_unit_struct(NODE, de::IgnoredAny)?;
        SUPPLIED
            .take()
            .ok_or_else(|| de::Error::custom("a value is missing"))
    }
}

/// A `Node` field accepts any value, so its schema is empty.
impl JsonSchema for Node {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Node".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({})
    }
}
