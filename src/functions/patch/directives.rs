//! The directives of a strategic merge patch: keys that start with `$` and say how to merge.
//!
//! For example, `{name: sidecar, $patch: delete}` removes a container. `strategic.rs` recognises
//! directives with the functions here, and `config.rs` calls [`check`] to reject malformed ones.
//! Besides kubectl's directives there are `{$patch: append}` and `{$patch: merge, key: KEY}`.

use krm_yaml::{Segment, Trail, Value};

use crate::config::{ComputedField, ComputedForm};
use crate::diagnostic::{Error, Result, suggestion};

pub const PATCH: &str = "$patch";
/// Lists the keys of a map to keep. The map's other existing keys are removed.
pub const RETAIN_KEYS: &str = "$retainKeys";
/// Followed by the name of a list field. Gives the order of that list's items.
pub const SET_ORDER: &str = "$setElementOrder/";
/// Followed by the name of a list field. Lists the scalars to remove from that list.
pub const DELETE_FROM: &str = "$deleteFromPrimitiveList/";

/// Which value is kept where both the patch and the resource set a field.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// The patch's value is kept, as for `merge`.
    Overwrite,
    /// The resource's value is kept, as for `defaults`.
    FillIn,
}

/// A value of `$patch`.
#[derive(Clone, Copy, PartialEq)]
pub enum PatchDirective {
    Delete,
    Replace,
    Merge,
    Append,
}

const DIRECTIVE_NAMES: [&str; 4] = ["delete", "replace", "merge", "append"];

impl PatchDirective {
    /// Reads the `$patch` key of a map. Returns `None` if it is missing or has an unknown value.
    pub fn of(map: Value<'_>) -> Option<Self> {
        match map.get(PATCH).raw_text() {
            "delete" => Some(Self::Delete),
            "replace" => Some(Self::Replace),
            "merge" => Some(Self::Merge),
            "append" => Some(Self::Append),
            _ => None,
        }
    }

    /// Reads a list item such as `{$patch: replace}`, which is a directive for its whole list.
    /// Returns `None` for an ordinary item, and for `$patch: delete`.
    pub fn for_list(item: Value<'_>) -> Option<Self> {
        Self::of(item).filter(|directive| *directive != Self::Delete && item.pairs().count() == 1)
    }
}

/// Returns the merge key that a list in a patch names in its first item: `metadata.name` for
/// `{$patch: merge, key: metadata.name}`.
pub fn explicit_merge_key(list: Value<'_>) -> Option<&str> {
    let first = list.index(0);
    let is_directive =
        PatchDirective::of(first) == Some(PatchDirective::Merge) && first.pairs().count() == 2;
    first.get("key").as_str().filter(|_| is_directive)
}

pub fn is_deletion(map: Value<'_>) -> bool {
    PatchDirective::of(map) == Some(PatchDirective::Delete)
}

/// Whether the value of a merge key is `"*"`, which matches every item of the list.
pub fn is_wildcard(name: Value<'_>) -> bool {
    name.text() == Some("*")
}

pub fn is_directive(key: &str) -> bool {
    key.starts_with('$')
        && (key == PATCH
            || key == RETAIN_KEYS
            || key.starts_with(SET_ORDER)
            || key.starts_with(DELETE_FROM))
}

/// Returns an error message if a computed `value` of a patch has a directive or the wildcard name
/// that came from a resource. The resource would otherwise decide what the patch deletes or reaches.
pub fn from_resource(field: &ComputedField, value: Value<'_>) -> Option<String> {
    let is_key = field.form == ComputedForm::Key;
    let own_key = field.path.last().and_then(Segment::key).unwrap_or_default();
    let mut found = None;
    value.walk(|trail, child| {
        let key = match trail.crumbs() {
            [] if is_key => child.raw_text(),
            [] => own_key,
            _ => trail.key(0),
        };
        if is_directive(key) && key != own_key && !field.spells_out(key) {
            found = Some("a patch directive, such as `$patch`");
        } else if key == "name" && is_wildcard(child) && !field.spells_out("*") {
            found = Some("the name `*`, which matches every item of a list");
        }
        true
    });
    found.map(|what| format!("the computed value holds {what}; to copy it as data, use `set`"))
}

/// Checks the directives of a patch before any resource is seen.
pub fn check(patch: Value<'_>, mode: Mode) -> Result<()> {
    let mut errors = Vec::new();
    patch.walk(|trail, value| {
        let Some(message) =
            syntax_error(trail, value).or_else(|| error_in_defaults(trail, value, mode))
        else {
            return true;
        };
        errors.extend(Error::at(value, message).into_diagnostics());
        false
    });
    Error::if_any(errors)
}

/// Returns an error message if the value at `trail` is a directive that removes, replaces or
/// reorders, and the patch is under `defaults`, which may only add.
fn error_in_defaults(trail: &Trail<'_>, value: Value<'_>, mode: Mode) -> Option<String> {
    let key = trail.key(0);
    let only_adds = key == PATCH && matches!(value.raw_text(), "merge" | "append");
    (mode == Mode::FillIn && is_directive(key) && !only_adds).then(|| {
        "`defaults` only adds; remove, replace or reorder in a step with `merge`".to_owned()
    })
}

/// Returns an error message if the value at `trail` is a malformed or misplaced directive.
fn syntax_error(trail: &Trail<'_>, value: Value<'_>) -> Option<String> {
    let key = trail.key(0);
    if key != PATCH {
        return (is_directive(key) && !value.is_seq()).then(|| format!("`{key}` takes a list"));
    }
    let map = trail.parent(0);
    let is_item_of_its_own = trail.parent(1).is_seq() && map.pairs().count() == 1;
    match PatchDirective::of(map) {
        None => Some(format!(
            "unknown `$patch`; {}",
            suggestion(value.raw_text(), DIRECTIVE_NAMES)
        )),
        Some(PatchDirective::Append) if !is_item_of_its_own => {
            Some("`{$patch: append}` is a list item of its own, before the items to add".to_owned())
        }
        Some(PatchDirective::Merge) if is_malformed_key_directive(map, trail.parent(1)) => Some(
            "to merge a list by a key, make `{$patch: merge, key: KEY}` its first item".to_owned(),
        ),
        Some(_) => None,
    }
}

/// Whether `item` looks like `{$patch: merge, key: KEY}`, but is not first in its list, or says
/// `keys` or `mergeKey`. It would be read as an ordinary item, and replace the whole list.
fn is_malformed_key_directive(item: Value<'_>, list: Value<'_>) -> bool {
    let names_a_key = ["key", "keys", "mergeKey"]
        .iter()
        .any(|key| item.get(key).exists());
    let is_well_formed = explicit_merge_key(list).is_some() && list.index(0) == item;
    list.is_seq() && names_a_key && item.pairs().count() == 2 && !is_well_formed
}
