//! Records which lists Kubernetes treats as unordered, so that a diff can ignore their order.
//!
//! By default, order matters unless the list has merge keys or is a set (see `Schema::order_of`).
//! This module holds the exceptions, from `tables/list-order.txt`. For example, mutating `webhooks`
//! have a merge key, but their order still matters.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use krm_yaml::Value;

use super::table;

/// Whether reordering a list's items changes its meaning.
#[derive(Clone, Copy, PartialEq)]
pub enum ListOrder {
    Matters,
    Ignored,
}

/// The exceptions to the default rule, keyed by type name and field name.
static EXCEPTIONS: LazyLock<HashMap<(&str, &str), ListOrder>> = LazyLock::new(|| {
    let mut exceptions = HashMap::new();
    for block in table::blocks(include_str!("tables/list-order.txt")) {
        let parse = |row: &[&'static str]| match row.split_first()? {
            (&"ordered", fields) => Some((ListOrder::Matters, fields.to_vec())),
            (&"unordered", fields) => Some((ListOrder::Ignored, fields.to_vec())),
            _ => None,
        };
        for (order, fields) in table::parse_rows(block.rows, parse) {
            exceptions.extend(
                fields
                    .into_iter()
                    .map(|field| ((block.heading, field), order)),
            );
        }
    }
    exceptions
});

/// The order listed for a field of a built-in type. `None` if the default rule applies.
pub(super) fn exception(type_name: &'static str, field: &'static str) -> Option<ListOrder> {
    EXCEPTIONS.get(&(type_name, field)).copied()
}

/// Whether the order of a container's `env` list matters. It does if a value uses `$(NAME)`, which
/// can only refer to earlier variables, or if a name is repeated, since the later one wins.
pub fn is_env_in_needed_order(env: Value<'_>) -> bool {
    let mut names = HashSet::new();
    env.items().any(|variable| {
        variable.get("value").raw_text().contains("$(")
            || !names.insert(variable.get("name").raw_text())
    })
}

#[cfg(test)]
mod tests {
    use crate::types::{ApiType, Shape};

    #[test]
    fn the_table_names_real_lists() {
        for (type_name, field) in super::EXCEPTIONS.keys() {
            let found = ApiType::named(type_name).and_then(|owner| owner.field(field));
            assert!(
                found.is_some_and(|field| matches!(field.shape, Shape::List(_))),
                "{type_name}: {field}"
            );
        }
    }
}
