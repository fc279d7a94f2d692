//! What a derived step does, apart from the resources that it does it to.

use krm_yaml::{Node, Value};

use super::key_path::{self, Fragment};

/// A step without its `select`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DerivedAction {
    pub key: &'static str,
    pub body: Node,
}

impl DerivedAction {
    pub fn patch(kind: &str, patch: Node) -> Self {
        Self {
            key: "patch",
            body: Node::map([(kind, patch)]),
        }
    }

    pub fn merge(fragments: &[&Fragment]) -> Self {
        Self::patch("merge", key_path::patch_of(fragments))
    }

    pub fn set(path: String, value: Value<'_>) -> Self {
        Self {
            key: "set",
            body: Node::map([("path", Node::string(path)), ("value", value.to_node())]),
        }
    }

    pub fn delete(path: String) -> Self {
        Self {
            key: "delete",
            body: Node::map([("path", Node::string(path))]),
        }
    }
}
