//! Validates a resource of a built-in kind, such as a Deployment, by walking it alongside its API
//! type.
//!
//! For each object on the way (a `DeploymentSpec`, a `Container`), it checks that the fields exist
//! and have the right types, and then runs the API server's rules for that type from `rules/`.
//! Parts that the cursor knows to be unedited are skipped.

use std::sync::LazyLock;

use super::cursor::Cursor;
use super::error::Cause;
use super::value_types::check_type;
use super::{repeated_keys, rules, unknown_fields};
use crate::schema::{Expected, Schema};
use crate::types::{ApiField, ApiType, FieldSet, Shape};

/// Which checks apply to a value and everything below it.
#[derive(Clone, Copy, PartialEq)]
pub enum Checks {
    /// Only field names and types, as for `status`.
    SchemaOnly,
    /// Field names and types, and the API server's rules.
    SchemaAndRules,
}

pub struct BuiltInChecker<'a> {
    /// The schema of the whole resource, used to suggest where a misplaced field belongs.
    pub root: Schema<'a>,
}

impl BuiltInChecker<'_> {
    /// Checks an object of the type `api_type`. `cursor` is a map, or a null, which the API server
    /// treats as an empty map.
    pub fn check_object(&self, cursor: Cursor<'_>, api_type: &'static ApiType, checks: Checks) {
        let rules = rules::for_type(api_type);
        let mut changed = FieldSet::default();
        cursor.for_each_change(|name, child| match api_type.field(name) {
            Some(field) => {
                changed.add(field.bit);
                let checks = if rules.skips_rules_for(name, cursor.version()) {
                    Checks::SchemaOnly
                } else {
                    checks
                };
                self.check_field(child, field, checks);
            }
            None if child.exists() => unknown_fields::report(child, self.root),
            None => {}
        });
        if checks == Checks::SchemaAndRules {
            rules.check(cursor, changed);
        }
    }

    /// Checks one known field, including that the target Kubernetes version already has it.
    fn check_field(&self, cursor: Cursor<'_>, field: &ApiField, checks: Checks) {
        let version = cursor.version();
        match field.since {
            Some(since) if since > version && cursor.exists() => {
                let message = format!(
                    "Kubernetes {version} lacks this field, which came with {since}; remove it, or give a newer --kube-version"
                );
                cursor.report(Cause::UnknownField, message);
            }
            _ if cursor.is_unset() => {}
            _ => {
                self.check_value(cursor, field.shape, checks);
                if let Some(list_type) = &field.list_type {
                    repeated_keys::check_list(cursor, list_type);
                }
            }
        }
    }

    /// Checks that a value has the type `shape`, and if so, checks everything inside it.
    pub fn check_value(&self, cursor: Cursor<'_>, shape: Shape, checks: Checks) {
        if cursor.is_unchanged()
            || !(cursor.is_unset() || check_type(cursor, Expected::of_shape(shape)))
        {
            return;
        }
        match shape {
            Shape::Object(api_type) => self.check_object(cursor, api_type, checks),
            Shape::List(item_shape) => {
                for item in cursor.items() {
                    self.check_value(item, *item_shape, checks);
                }
            }
            Shape::Map(value_shape) => {
                cursor.for_each_change(|_, value| self.check_value(value, *value_shape, checks));
            }
            Shape::Any | Shape::Scalar(_) => {}
        }
    }
}

/// Checks the field names and types in `metadata`, which is the same for every kind. This is for
/// resources that no built-in schema covers.
pub fn check_metadata_types(root: Cursor<'_>) {
    static METADATA: LazyLock<Option<&ApiType>> =
        LazyLock::new(|| ApiType::named(ApiType::METADATA));
    if let Some(metadata) = *METADATA {
        let checker = BuiltInChecker {
            root: Schema::UNKNOWN,
        };
        checker.check_value(
            root.get("metadata"),
            Shape::Object(metadata),
            Checks::SchemaOnly,
        );
    }
}
