//! The part of a derived overlay step that says what to do, such as `delete: {path:
//! $.spec.replicas}`.
//!
//! It is kept apart from the step's `select`, so that resources that need the same action can share
//! one step.

use krm_yaml::{Node, Value};

use super::key_path::{self, Fragment};

/// An overlay step without its `select`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DerivedAction {
    /// The step's type, such as `patch` or `set`.
    pub key: &'static str,
    /// The step's config.
    pub body: Node,
}

impl DerivedAction {
    /// A `patch` step. `kind` is the patch's type: `merge`, `json` or `jsonMerge`.
    pub fn patch(kind: &str, patch: Node) -> Self {
        Self {
            key: "patch",
            body: Node::map([(kind, patch)]),
        }
    }

    /// One strategic merge patch that holds all the fragments.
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
