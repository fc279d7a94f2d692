//! The keys of a strategic merge patch that start with `$`, and say how to merge.

use krm_yaml::{Trail, Value};

use crate::diagnostic::{Error, Result, suggestion};

pub const PATCH: &str = "$patch";
pub const RETAIN_KEYS: &str = "$retainKeys";
pub const SET_ORDER: &str = "$setElementOrder/";
pub const DELETE_FROM: &str = "$deleteFromPrimitiveList/";

/// Who wins where a patch and a resource both have a value.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Overwrite,
    /// For `defaults`.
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

const ACTION_NAMES: [&str; 4] = ["delete", "replace", "merge", "append"];

impl PatchDirective {
    /// The `$patch` of a map.
    pub fn of(map: Value<'_>) -> Option<Self> {
        match map.get(PATCH).raw_text() {
            "delete" => Some(Self::Delete),
            "replace" => Some(Self::Replace),
            "merge" => Some(Self::Merge),
            "append" => Some(Self::Append),
            _ => None,
        }
    }

    /// What an item such as `{$patch: replace}` says about its whole list.
    pub fn for_list(item: Value<'_>) -> Option<Self> {
        Self::of(item).filter(|action| *action != Self::Delete && item.pairs().count() == 1)
    }
}

/// The key that a first item `{$patch: merge, key: metadata.name}` gives its list.
pub fn chosen_key(list: Value<'_>) -> Option<&str> {
    let first = list.index(0);
    let is_directive =
        PatchDirective::of(first) == Some(PatchDirective::Merge) && first.pairs().count() == 2;
    first.get("key").as_str().filter(|_| is_directive)
}

pub fn is_deletion(map: Value<'_>) -> bool {
    PatchDirective::of(map) == Some(PatchDirective::Delete)
}

/// As a name, `"*"` means every item.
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

/// Checks the directives of a patch before any resource is seen.
pub fn check(patch: Value<'_>, mode: Mode) -> Result<()> {
    let mut errors = Vec::new();
    patch.walk(|trail, value| {
        let Some(fault) = fault(trail, value).or_else(|| fault_in_mode(trail, value, mode)) else {
            return true;
        };
        errors.extend(Error::at(value, fault).into_diagnostics());
        false
    });
    Error::if_any(errors)
}

fn fault_in_mode(trail: &Trail<'_>, value: Value<'_>, mode: Mode) -> Option<String> {
    let key = trail.key(0);
    let only_adds = key == PATCH && matches!(value.raw_text(), "merge" | "append");
    (mode == Mode::FillIn && is_directive(key) && !only_adds).then(|| {
        "`defaults` only adds; remove, replace or reorder in a step with `merge`".to_owned()
    })
}

fn fault(trail: &Trail<'_>, value: Value<'_>) -> Option<String> {
    let key = trail.key(0);
    if key != PATCH {
        return (is_directive(key) && !value.is_seq()).then(|| format!("`{key}` takes a list"));
    }
    let map = trail.parent(0);
    let is_item_of_its_own = trail.parent(1).is_seq() && map.pairs().count() == 1;
    match PatchDirective::of(map) {
        None => Some(format!(
            "unknown `$patch`; {}",
            suggestion(value.raw_text(), ACTION_NAMES)
        )),
        Some(PatchDirective::Append) if !is_item_of_its_own => {
            Some("`{$patch: append}` is a list item of its own, before the items to add".to_owned())
        }
        Some(PatchDirective::Merge) if is_mistaken_key_directive(map, trail.parent(1)) => Some(
            "to merge a list by a key, make `{$patch: merge, key: KEY}` its first item".to_owned(),
        ),
        Some(_) => None,
    }
}

/// Taken as an item, it would replace the list.
fn is_mistaken_key_directive(item: Value<'_>, list: Value<'_>) -> bool {
    let names_a_key = ["key", "keys", "mergeKey"]
        .iter()
        .any(|key| item.get(key).exists());
    let is_right = chosen_key(list).is_some() && list.index(0) == item;
    list.is_seq() && names_a_key && item.pairs().count() == 2 && !is_right
}
