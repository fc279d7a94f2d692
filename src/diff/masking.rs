//! Keeping the values of Secrets out of a report.

use std::cell::OnceCell;

use super::compare::Difference;
use super::field::Field;
use crate::diagnostic::{MASK, Sink, ValueMask};
use crate::kube::secrets;
use crate::stream::Resource;
use crate::yaml::{Node, Value};

/// A field, and its old and new value as they may be shown.
pub struct Shown {
    pub field: Field,
    pub old: Option<Node>,
    pub new: Option<Node>,
}

pub struct Masking<'a> {
    /// It knows the Secrets of all sides.
    sink: &'a Sink,
    /// Made only if a string is opened.
    for_any_value: OnceCell<ValueMask>,
}

impl<'a> Masking<'a> {
    pub fn new(sink: &'a Sink) -> Self {
        Self {
            sink,
            for_any_value: OnceCell::new(),
        }
    }

    /// The differences of a resource, without the content of Secrets.
    pub fn shown(&self, differences: &[Difference], old: &Resource, new: &Resource) -> Vec<Shown> {
        let mut shown = Vec::new();
        let in_one_place =
            |a: &Difference, b: &Difference| a.field.outside_strings() == b.field.outside_strings();
        for group in differences.chunk_by(in_one_place) {
            let (field, path) = (group[0].field.outside_strings(), group[0].field.path());
            let is_secret = if new.is_secret() {
                !secrets::is_public(&path)
            } else {
                secrets::is_nested_content(old.root(), &path)
                    || secrets::is_nested_content(new.root(), &path)
            };
            let is_opened = field != group[0].field;
            let strings = [old.root().at(&path), new.root().at(&path)];
            if is_opened && is_secret {
                // Even the keys of a document in a Secret are its content.
                shown.push(Shown {
                    field,
                    old: Some(masked()),
                    new: Some(masked()),
                });
            } else if is_opened && strings.iter().any(|string| self.has_copy(*string)) {
                // In pieces, the copy could no longer be found.
                let [old, new] = strings.map(|string| Some(string.to_node()));
                shown.push(Shown { field, old, new });
            } else if is_secret {
                shown.extend(group.iter().map(with_values_masked));
            } else {
                shown.extend(group.iter().map(as_it_is));
            }
        }
        shown
    }

    fn has_copy(&self, string: Value<'_>) -> bool {
        let mask = self.for_any_value.get_or_init(|| self.sink.value_mask());
        mask.apply(string.raw_text()) != string.raw_text()
    }

    /// A chart may put its password into a variable too.
    pub fn mask_copies(self, values: Vec<&mut Node>) {
        if values.is_empty() {
            return;
        }
        let mask = self.for_any_value.into_inner().unwrap_or_else(|| {
            let texts = values.iter().flat_map(|value| value.value().scalar_texts());
            self.sink.value_mask_for(texts)
        });
        for value in values {
            *value = with_mask(value.value(), &mask);
        }
    }
}

pub fn as_it_is(difference: &Difference) -> Shown {
    let copy = |value: Value<'_>| value.exists().then(|| value.to_node());
    Shown {
        field: difference.field.clone(),
        old: copy(difference.old()),
        new: copy(difference.new()),
    }
}

fn with_values_masked(difference: &Difference) -> Shown {
    Shown {
        field: difference.field.clone(),
        old: difference.old().exists().then(masked),
        new: difference.new().exists().then(masked),
    }
}

fn masked() -> Node {
    Node::string(MASK)
}

fn with_mask(value: Value<'_>, mask: &ValueMask) -> Node {
    if value.is_map() {
        Node::map(value.entries().map(|(key, child)| {
            if secrets::is_content(value, key) {
                (key, masked())
            } else {
                (key, with_mask(child, mask))
            }
        }))
    } else if value.is_seq() {
        Node::seq(value.items().map(|item| with_mask(item, mask)))
    } else {
        match mask.apply(value.raw_text()) {
            text if value.as_str().is_some() || text != value.raw_text() => Node::string(text),
            _ => value.to_node(),
        }
    }
}
