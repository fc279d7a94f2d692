//! Finds the validation errors that an edit introduced, and those in placeholders such as
//! `${PORT}`.
//!
//! After a run, the steps are blamed only for errors that the input did not already have. Paths
//! alone cannot show that: if a step inserts a container, an old error moves from `containers[0]`
//! to `containers[1]`. So errors are matched by a signature that leaves out list indexes.

use std::collections::HashMap;

use krm_yaml::{Path, Segment, Value};

use super::error::{Cause, ValidationError, named_items};

/// Identifies an error in a way that survives moving the items of a list.
#[derive(PartialEq, Eq, Hash)]
struct Signature<'a> {
    /// The path of the field, without list indexes.
    keys: Vec<&'a str>,
    cause: Cause,
    /// The message without its advice, or `None` if an edit can change the wording.
    message: Option<&'a str>,
    /// The names of the list items on the path, such as the container's.
    item_names: Vec<&'a str>,
}

/// Whether two errors must be in list items of the same name to count as the same error.
#[derive(Clone, Copy, PartialEq)]
enum ItemMatching {
    InTheSameItem,
    /// Names are ignored, as the edit may have renamed the item.
    InAnyItem,
}

fn signature<'a>(
    error: &'a ValidationError,
    root: Value<'a>,
    matching: ItemMatching,
) -> Signature<'a> {
    // These messages can change while the error stays the same: an invalid name is still invalid
    // after it gets a prefix, and the hint for an unknown field may quote a list index.
    let wording_can_change =
        error.field == Path::of(&["metadata", "name"]) || error.cause == Cause::UnknownField;
    let item_names = match matching {
        ItemMatching::InTheSameItem => named_items(root, &error.field)
            .into_iter()
            .map(|(_, name)| name)
            .collect(),
        ItemMatching::InAnyItem => Vec::new(),
    };
    // Drop the advice after `; `. It may list other fields, which an edit can change.
    let complaint = error.message.unmasked().split("; ").next();
    Signature {
        keys: error.field.iter().filter_map(Segment::key).collect(),
        cause: error.cause,
        message: complaint.filter(|_| !wording_can_change),
        item_names,
    }
}

/// One version of a resource, and its validation errors.
#[derive(Clone, Copy)]
pub struct Judged<'a> {
    pub root: Value<'a>,
    pub faults: &'a [ValidationError],
}

/// For each error of `after`, in order, whether it is new. Each error of `before` accounts for at
/// most one error of `after`.
pub fn are_new(after: Judged<'_>, before: Judged<'_>) -> Vec<bool> {
    let mut is_new = vec![true; after.faults.len()];
    let mut unpaired: Vec<&ValidationError> = before.faults.iter().collect();
    // First pair errors in items of the same name, and then those in items that were renamed.
    for matching in [ItemMatching::InTheSameItem, ItemMatching::InAnyItem] {
        let mut old_by_signature: HashMap<_, Vec<&ValidationError>> = HashMap::new();
        for error in unpaired {
            old_by_signature
                .entry(signature(error, before.root, matching))
                .or_default()
                .push(error);
        }
        for (error, is_new) in after
            .faults
            .iter()
            .zip(&mut is_new)
            .filter(|(_, is_new)| **is_new)
        {
            let same_errors = old_by_signature.get_mut(&signature(error, after.root, matching));
            *is_new = same_errors.and_then(Vec::pop).is_none();
        }
        unpaired = old_by_signature.into_values().flatten().collect();
        unpaired.retain(|error| is_in_removed_item(error, before.root, after.root));
    }
    is_new
}

/// Whether an old error was in a named list item that no longer exists, and so may have been
/// renamed. If the item still exists, the error was fixed, and must not excuse a similar error in
/// another item.
fn is_in_removed_item(error: &ValidationError, before: Value<'_>, after: Value<'_>) -> bool {
    (0..error.field.len()).any(|length| {
        let name = before.at(&error.field[..=length]).get("name");
        let mut items = after.at(&error.field[..length]).items();
        error.field[length].key().is_none()
            && name.exists()
            && !items.any(|item| item.get("name") == name)
    })
}

/// Whether the error is in text such as `${PORT}`, `$(PORT)` or `{{ port }}`, which envsubst, Flux,
/// kustomize or a template engine will replace later.
pub fn is_in_placeholder(error: &ValidationError, root: Value<'_>) -> bool {
    let is_placeholder = |text: &str| ["${", "$(", "{{"].iter().any(|start| text.contains(start));
    let mut keys = error.field.iter().filter_map(Segment::key);
    if keys.any(is_placeholder) {
        return true;
    }
    let value = root.at(&error.field);
    match error.cause {
        Cause::UnknownField | Cause::Presence => false,
        Cause::WrongType | Cause::Value | Cause::Uncertain => is_placeholder(value.raw_text()),
        Cause::Subtree => {
            let mut has_placeholder = false;
            value.walk_scalars(|_, scalar| has_placeholder |= is_placeholder(scalar.raw_text()));
            has_placeholder
        }
    }
}
