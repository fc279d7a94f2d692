//! Which faults an edit has brought, and which a later program may mend.

use std::collections::HashMap;

use krm_yaml::{Path, Segment, Value};

use super::error::{Cause, ValidationError, named_items};

/// What makes two faults the same one, although the items of a list have moved.
#[derive(PartialEq, Eq, Hash)]
struct Signature<'a> {
    keys: Vec<&'a str>,
    cause: Cause,
    message: Option<&'a str>,
    item_names: Vec<&'a str>,
}

#[derive(Clone, Copy, PartialEq)]
enum ItemMatching {
    InTheSameItem,
    /// The item may have been renamed.
    InAnyItem,
}

fn signature<'a>(
    fault: &'a ValidationError,
    root: Value<'a>,
    likeness: ItemMatching,
) -> Signature<'a> {
    // A name that was not valid stays so under a prefix, and a hint may quote an index.
    let is_reworded =
        fault.field == Path::of(&["metadata", "name"]) || fault.cause == Cause::UnknownField;
    let item_names = match likeness {
        ItemMatching::InTheSameItem => named_items(root, &fault.field)
            .into_iter()
            .map(|(_, name)| name)
            .collect(),
        ItemMatching::InAnyItem => Vec::new(),
    };
    // The advice after it may list other fields, which an edit can change.
    let complaint = fault.message.unmasked().split("; ").next();
    Signature {
        keys: fault.field.iter().filter_map(Segment::key).collect(),
        cause: fault.cause,
        message: complaint.filter(|_| !is_reworded),
        item_names,
    }
}

/// A value, and the faults that it has.
#[derive(Clone, Copy)]
pub struct Judged<'a> {
    pub root: Value<'a>,
    pub faults: &'a [ValidationError],
}

/// For each fault of `after`, whether `before` lacks it.
pub fn are_new(after: Judged<'_>, before: Judged<'_>) -> Vec<bool> {
    let mut is_new = vec![true; after.faults.len()];
    let mut unpaired: Vec<&ValidationError> = before.faults.iter().collect();
    for likeness in [ItemMatching::InTheSameItem, ItemMatching::InAnyItem] {
        let mut waiting: HashMap<_, Vec<&ValidationError>> = HashMap::new();
        for fault in unpaired {
            waiting
                .entry(signature(fault, before.root, likeness))
                .or_default()
                .push(fault);
        }
        for (fault, is_new) in after
            .faults
            .iter()
            .zip(&mut is_new)
            .filter(|(_, is_new)| **is_new)
        {
            let twins = waiting.get_mut(&signature(fault, after.root, likeness));
            *is_new = twins.and_then(Vec::pop).is_none();
        }
        unpaired = waiting.into_values().flatten().collect();
        unpaired.retain(|fault| is_in_lost_item(fault, before.root, after.root));
    }
    is_new
}

/// Whether a named item on the way to an old fault is gone. Otherwise the fault was mended, and is
/// no excuse for a like one elsewhere.
fn is_in_lost_item(fault: &ValidationError, before: Value<'_>, after: Value<'_>) -> bool {
    (0..fault.field.len()).any(|length| {
        let name = before.at(&fault.field[..=length]).get("name");
        let mut items = after.at(&fault.field[..length]).items();
        fault.field[length].key().is_none()
            && name.exists()
            && !items.any(|item| item.get("name") == name)
    })
}

/// Whether the fault lies in text that envsubst, Flux, kustomize or a template will replace.
pub fn is_in_placeholder(fault: &ValidationError, root: Value<'_>) -> bool {
    let is_placeholder = |text: &str| ["${", "$(", "{{"].iter().any(|start| text.contains(start));
    let mut keys = fault.field.iter().filter_map(Segment::key);
    if keys.any(is_placeholder) {
        return true;
    }
    let value = root.at(&fault.field);
    match fault.cause {
        Cause::UnknownField | Cause::Presence => false,
        Cause::WrongType | Cause::Value | Cause::Doubtful => is_placeholder(value.raw_text()),
        Cause::Subtree => {
            let mut has_placeholder = false;
            value.walk_scalars(|_, scalar| has_placeholder |= is_placeholder(scalar.raw_text()));
            has_placeholder
        }
    }
}
