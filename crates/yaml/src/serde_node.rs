//! Lets a [`Node`] be a field of a struct that serde reads, with its position and spelling intact.
//!
//! Serde has no way to pass a value through untouched. So `Node` asks the deserializer for a unit
//! struct called [`NODE`], and a deserializer that knows this name answers with [`supply`].

use std::borrow::Cow;
use std::cell::RefCell;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};

use crate::node::Node;

pub const NODE: &str = "$node";

thread_local! {
    static SUPPLIED: RefCell<Option<Node>> = const { RefCell::new(None) };
}

/// Gives a value to the `Node` that is being deserialized on this thread.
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
