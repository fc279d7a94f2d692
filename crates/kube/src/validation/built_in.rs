//! Walking a value of a built-in type: its fields and their types, and then each type's rules.

use std::sync::LazyLock;

use super::cursor::Cursor;
use super::error::Cause;
use super::value_types::check_type;
use super::{repeated_keys, rules, unknown_fields};
use crate::schema::{Expected, Schema};
use crate::types::{ApiField, ApiType, FieldSet, Shape};

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    SchemaOnly,
    RulesToo,
}

pub struct Walk<'a> {
    /// Of the whole resource, to say where a misplaced field belongs.
    pub root: Schema<'a>,
}

impl Walk<'_> {
    /// `cursor` is a map, or a null that the server takes for an empty one.
    pub fn object(&self, cursor: Cursor<'_>, owner: &'static ApiType, depth: Depth) {
        let rules = rules::of(owner);
        let mut changed = FieldSet::default();
        cursor.for_each_change(|name, child| match owner.field(name) {
            Some(field) => {
                changed.add(field.bit);
                let depth = if rules.passes_over(name, cursor.version()) {
                    Depth::SchemaOnly
                } else {
                    depth
                };
                self.field(child, field, depth);
            }
            None if child.exists() => unknown_fields::report(child, self.root),
            None => {}
        });
        if depth == Depth::RulesToo {
            rules.check(cursor, changed);
        }
    }

    fn field(&self, cursor: Cursor<'_>, field: &ApiField, depth: Depth) {
        let version = cursor.version();
        match field.since {
            Some(since) if since > version && cursor.exists() => {
                let message =
                    format!("Kubernetes {version} lacks this field, which came with {since}");
                cursor.report(Cause::UnknownField, message);
            }
            _ if cursor.is_unset() => {}
            _ => {
                self.value(cursor, field.shape, depth);
                if let Some(list_type) = &field.list_type {
                    repeated_keys::check_list(cursor, list_type);
                }
            }
        }
    }

    pub fn value(&self, cursor: Cursor<'_>, shape: Shape, depth: Depth) {
        if cursor.is_unchanged()
            || !(cursor.is_unset() || check_type(cursor, Expected::of_shape(shape)))
        {
            return;
        }
        match shape {
            Shape::Object(owner) => self.object(cursor, owner, depth),
            Shape::List(item_shape) => {
                for item in cursor.items() {
                    self.value(item, *item_shape, depth);
                }
            }
            Shape::Map(value_shape) => {
                cursor.for_each_change(|_, value| self.value(value, *value_shape, depth));
            }
            Shape::Any | Shape::Scalar(_) => {}
        }
    }
}

/// For a resource of any kind.
pub fn check_metadata_types(root: Cursor<'_>) {
    static METADATA: LazyLock<Option<&ApiType>> =
        LazyLock::new(|| ApiType::named(ApiType::METADATA));
    if let Some(metadata) = *METADATA {
        let walk = Walk {
            root: Schema::UNKNOWN,
        };
        walk.value(
            root.get("metadata"),
            Shape::Object(metadata),
            Depth::SchemaOnly,
        );
    }
}
