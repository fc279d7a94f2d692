//! How Kubernetes reads a value: which spellings and orders make no difference to it.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use krm_kube::list_order::{self, ListOrder};
use krm_kube::quantity::Quantity;
use krm_kube::schema::{Expected, Schema};
use krm_kube::types::ScalarType;
use krm_yaml::Value;

/// What is known about the value in one place.
#[derive(Clone, Copy)]
pub struct FieldFacts<'a> {
    pub schema: Schema<'a>,
    order: ListOrder,
    /// The last key on the way, and those before it.
    keys: [&'a str; 3],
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

    /// For two maps in this place, which may show it to be a pod spec.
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

    pub fn ignores_order(self, list: Value<'_>) -> bool {
        self.order == ListOrder::Ignored
            && !(self.keys[0] == "env" && list_order::is_env_in_needed_order(list))
    }

    /// Whether the value says the same as none at all.
    pub fn is_nothing(self, value: Value<'_>) -> bool {
        let is_empty = value.is_collection() && !value.has_children();
        !value.exists()
            || (self.is_field_of_built_in
                && (value.is_unset() || (is_empty && self.schema.is_plain_collection())))
    }

    pub fn quantity(self, value: Value<'_>) -> Option<Quantity> {
        // Custom resources borrow this shape, and their schemas do not say so.
        let is_amount_of_resource = matches!(self.keys, [_, "limits" | "requests", "resources"]);
        if is_amount_of_resource || self.schema.expected() == Expected::Scalar(ScalarType::Quantity)
        {
            Quantity::of(value)
        } else {
            None
        }
    }

    /// A hash that is the same for values that Kubernetes reads alike.
    pub fn fingerprint(self, value: Value<'a>) -> u64 {
        let hasher = FixedState::default();
        if value.is_map() {
            let map = self.refined(value, Value::MISSING);
            let entries = value
                .entries()
                .map(|(key, child)| (key, child, map.field(key)));
            entries
                .filter(|(_, child, reading)| !reading.is_nothing(*child))
                .map(|(key, child, reading)| hasher.hash_one((key, reading.fingerprint(child))))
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
