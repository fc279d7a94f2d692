//! Warns about duplicates in the lists of built-in kinds, such as two `env` entries with the same
//! `name`.
//!
//! Server-side apply refuses duplicates in every list of type `map` or `set`, while a plain create
//! accepts most of them. We do not know how the resource will be applied, so they get a warning.

use super::cursor::{Cursor, repeats};
use super::error::Cause;
use crate::types::ListType;

/// Warns about each item that has the same keys as an earlier one, or in a set, the same value.
pub fn check_list(list: Cursor<'_>, list_type: &ListType) {
    if !list.index(1).exists() || list.is_unchanged() {
        return;
    }
    let keys = match list_type {
        ListType::Set => &[][..],
        ListType::Keyed(keys) => keys,
    };
    let (first_key, other_keys) = (keys.first(), keys.get(1..).unwrap_or_default());
    // The warning is reported on an item's first key. A missing `protocol` defaults to TCP.
    let identified = list.items().map(|item| {
        let reported = first_key.map_or(item, |key| item.get(key));
        let others = other_keys
            .iter()
            .map(|key| match item.value.get(key).text() {
                None if *key == "protocol" => "TCP",
                text => text.unwrap_or_default(),
            });
        ((reported.string(), others.collect::<Vec<_>>()), reported)
    });
    // Skip keys that are missing or not scalars. A wrong type is reported elsewhere.
    let identified = identified.filter(|(_, reported)| reported.text().is_some());
    for repeat in repeats(identified) {
        let also: String = other_keys
            .iter()
            .map(|key| format!(" with the same `{key}`"))
            .collect();
        let complaint = format!(
            "is in the list twice{also}, which server-side apply refuses; remove one of them"
        );
        repeat.report(Cause::Uncertain, repeat.subject().words(&complaint));
    }
}

/// Implements the `set` check of the rule tables. It is for the sets that the table of API types
/// does not mark as such, because a strategic merge patch replaces them whole.
pub fn check_set(list: Cursor<'_>) {
    check_list(list, &ListType::Set);
}
