//! Documents as JSON.

use std::sync::Arc;

use krm_kube::lists;
use krm_yaml::{Document, Node, Value, write};

use super::documents::Unit;
use crate::diagnostic::Result;
use crate::stream::resource::Resource;

/// How much of the input's own JSON may stay.
#[derive(Clone, Copy, PartialEq)]
pub enum JsonRule {
    /// All of it, even a trailing comma: nobody asked for JSON.
    KeepText,
    /// What is valid, even objects in a row: it is a `.json` file.
    ValidText,
    /// One valid value, with no byte order mark: `--format json`.
    OneValue,
}

/// JSON has no way to write `.inf` or `.nan`.
pub fn check_numbers<'a>(resources: impl IntoIterator<Item = &'a Resource>) -> Result<()> {
    for resource in resources {
        if resource.origin.is_json && resource.root().is_parsed() {
            continue;
        }
        let mut at_fault = None;
        resource.root().walk_scalars(|trail, value| {
            if value
                .as_number()
                .is_some_and(|number| !number.as_f64().is_finite())
            {
                at_fault.get_or_insert_with(|| trail.path());
            }
        });
        if let Some(field) = at_fault {
            return Err(resource.error(
                &field,
                "JSON cannot hold this number; quote it, or keep to YAML",
            ));
        }
    }
    Ok(())
}

/// YAML reads more than JSON allows, such as a trailing comma or the escape `\e`.
pub fn is_valid(document: &Document) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(document.text()).is_ok()
}

fn may_keep_text(unit: &Unit<'_>, rule: JsonRule) -> bool {
    unit.is_json
        && unit
            .document()
            .is_some_and(|document| rule == JsonRule::KeepText || is_valid(document))
}

/// Whether the units are objects in a row in one input.
fn is_one_row(units: &[&Unit<'_>]) -> bool {
    let is_neighbour = |[a, b]: &[&Unit<'_>; 2]| match (a.document(), b.document()) {
        (Some(a), Some(b)) => Arc::ptr_eq(&a.source, &b.source),
        _ => false,
    };
    units.iter().all(|unit| !unit.is_sliced) && units.array_windows().all(is_neighbour)
}

pub fn write(units: &[Unit<'_>], rule: JsonRule, out: &mut String) {
    let units: Vec<_> = units.iter().filter(|unit| !unit.is_blank()).collect();
    let has_right_shape = match units.len() {
        0 => rule == JsonRule::KeepText,
        1 => true,
        _ => rule != JsonRule::OneValue && is_one_row(&units),
    };
    if has_right_shape && units.iter().all(|unit| may_keep_text(unit, rule)) {
        for unit in units {
            unit.write_own_text(out);
        }
    } else if let [only] = units[..] {
        out.push_str(&write::json(only.root.value()));
    } else {
        let members = units.iter().flat_map(|unit| members(unit.root.value()));
        out.push_str(&write::json(lists::new_list(members).value()));
    }
}

/// A List inside the output's List would be one too many.
fn members(root: Value<'_>) -> Vec<Node> {
    let items = if root.get("kind").text() == Some("List") {
        root.get("items")
    } else {
        root
    };
    if items.is_seq() {
        items.items().map(Value::to_node).collect()
    } else {
        vec![root.to_node()]
    }
}
