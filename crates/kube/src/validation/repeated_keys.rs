//! Repeated keys in the lists of built-in kinds, such as two `env` entries of one name.
//!
//! Server-side apply refuses them in every list of type `map` or `set`, while a plain create takes
//! most. Which of the two will be used is not known here, so they get a warning.

use super::cursor::{Cursor, repeats};
use super::error::Cause;
use crate::types::ListType;

pub fn check_list(list: Cursor<'_>, list_type: &ListType) {
    if !list.index(1).exists() || list.is_unchanged() {
        return;
    }
    let keys = match list_type {
        ListType::Set => &[][..],
        ListType::Keyed(keys) => keys,
    };
    let (first_key, other_keys) = (keys.first(), keys.get(1..).unwrap_or_default());
    let identified = list.items().map(|item| {
        let shown = first_key.map_or(item, |key| item.get(key));
        let others = other_keys
            .iter()
            .map(|key| match item.value.get(key).text() {
                None if *key == "protocol" => "TCP",
                text => text.unwrap_or_default(),
            });
        ((shown.string(), others.collect::<Vec<_>>()), shown)
    });
    // What has the wrong type is reported as that.
    let identified = identified.filter(|(_, shown)| shown.text().is_some());
    for repeat in repeats(identified) {
        let also: String = other_keys
            .iter()
            .map(|key| format!(" with the same `{key}`"))
            .collect();
        let complaint = format!(
            "is in the list twice{also}, which server-side apply refuses; remove one of them"
        );
        repeat.report(Cause::Doubtful, repeat.subject().words(&complaint));
    }
}

/// For the sets that the table of types does not mark, because a strategic merge patch replaces them.
pub fn check_set(list: Cursor<'_>) {
    check_list(list, &ListType::Set);
}
