//! Knows which differences in a field mean nothing to Kubernetes, so that `compare.rs` can skip
//! them.
//!
//! There are three kinds: equal quantities (`cpu: 1000m` and `cpu: 1`), null or empty values in
//! place of missing ones (`labels: {}`), and the order of lists in which order has no effect.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use krm_kube::list_order::{self, ListOrder};
use krm_kube::quantity::Quantity;
use krm_kube::schema::{Expected, Schema};
use krm_kube::types::ScalarType;
use krm_yaml::Value;

/// What is known about the field at one path. `field` and `item` give the facts for its children.
#[derive(Clone, Copy)]
pub struct FieldFacts<'a> {
    pub schema: Schema<'a>,
    /// Whether order matters, if the field is a list.
    order: ListOrder,
    /// The last three keys of the path, innermost first.
    keys: [&'a str; 3],
    /// Whether the parent is a built-in Kubernetes type with fixed fields.
    is_field_of_built_in: bool,
}

impl<'a> FieldFacts<'a> {
    pub fn new(schema: Schema<'a>) -> Self {
        Self {
            schema,
            order: ListOrder::Matters,
            keys: [""; 3],
            is_field_of_built_in: false,
        }
    }

    /// Refines the schema from the two maps at this path, whose shape may reveal a pod spec.
    pub fn refined(self, old: Value<'_>, new: Value<'_>) -> Self {
        Self {
            schema: self.schema.refined(old, new),
            ..self
        }
    }

    pub fn field(self, key: &'a str) -> Self {
        let schema = self.schema.field(key);
        let is_list = schema.expected() == Expected::List;
        Self {
            schema,
            order: if is_list {
                self.schema.order_of(key)
            } else {
                ListOrder::Matters
            },
            keys: [key, self.keys[0], self.keys[1]],
            is_field_of_built_in: self.schema.has_fixed_fields(),
        }
    }

    pub fn item(self) -> Self {
        Self::new(self.schema.item())
    }

    /// Whether the order of `list` has no effect. In `env` it does have one if a variable refers to
    /// another or is repeated.
    pub fn ignores_order(self, list: Value<'_>) -> bool {
        self.order == ListOrder::Ignored
            && !(self.keys[0] == "env" && list_order::is_env_in_needed_order(list))
    }

    /// Whether `value` means the same as leaving the field out.
    pub fn is_same_as_missing(self, value: Value<'_>) -> bool {
        let is_empty = value.is_collection() && !value.has_children();
        !value.exists()
            || (self.is_field_of_built_in
                && (value.is_unset() || (is_empty && self.schema.is_plain_collection())))
    }

    /// Parses `value` as a quantity such as `500m`, if the field is known to hold one.
    pub fn quantity(self, value: Value<'_>) -> Option<Quantity> {
        // Custom resources also use `resources.limits` and `resources.requests`, but their schemas
        // do not mark the values as quantities.
        let is_resource_limit_or_request =
            matches!(self.keys, [_, "limits" | "requests", "resources"]);
        if is_resource_limit_or_request
            || self.schema.expected() == Expected::Scalar(ScalarType::Quantity)
        {
            Quantity::of(value)
        } else {
            None
        }
    }

    /// A hash that is equal for values that mean the same to Kubernetes, for matching list items.
    pub fn fingerprint(self, value: Value<'a>) -> u64 {
        let hasher = FixedState::default();
        if value.is_map() {
            let map = self.refined(value, Value::MISSING);
            let entries = value
                .entries()
                .map(|(key, child)| (key, child, map.field(key)));
            entries
                .filter(|(_, child, facts)| !facts.is_same_as_missing(*child))
                .map(|(key, child, facts)| hasher.hash_one((key, facts.fingerprint(child))))
                .fold(0, u64::wrapping_add)
        } else if value.is_seq() {
            let mut items: Vec<_> = value
                .items()
                .map(|item| self.item().fingerprint(item))
                .collect();
            if self.ignores_order(value) {
                items.sort_unstable();
            }
            hasher.hash_one(items)
        } else {
            match self.quantity(value) {
                Some(quantity) => hasher.hash_one(quantity),
                None => hasher.hash_one(value),
            }
        }
    }
}
