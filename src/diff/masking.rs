//! Keeps the values of Secrets out of a diff report. A changed password is still reported, but as
//! `(masked)`.
//!
//! There are two passes. [`Masking::mask_differences`] hides fields by where they are: in a Secret,
//! in a Secret nested in another resource or a string, or in a generator's `literals`.
//! [`Masking::mask_copies`] then searches the remaining values for copies of known secrets. This
//! module masks parsed values; `masked_text.rs` masks source text.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::iter::Peekable;
use std::slice::Iter;

use krm_kube::secrets::{self, SecretPlace, SecretScope};
use krm_yaml::{Node, Path, Segment, Value};

use super::compare::Difference;
use super::field::{FieldPath, FieldPathPart};
use super::masked_text::{self, marking_changes};
use crate::diagnostic::{MASK, Sink, ValueMask};
use crate::stream::Resource;

/// A changed field with its values as the report may show them. `None` means that the field is
/// missing on that side.
pub struct DisplayedChange {
    pub field: FieldPath,
    pub old: Option<Node>,
    pub new: Option<Node>,
}

/// Masks the changes of one report.
pub struct Masking<'a> {
    /// Knows the secret values of both the old and the new resources.
    sink: &'a Sink,
    /// The mask of all secret values. It is costly, so it is built only if an embedded document or
    /// a Secret has changed.
    full_mask: OnceCell<ValueMask>,
}

impl<'a> Masking<'a> {
    pub fn new(sink: &'a Sink) -> Self {
        Self {
            sink,
            full_mask: OnceCell::new(),
        }
    }

    /// Masks the secret content in the differences between two versions of a resource. Several
    /// differences inside one string may be merged into a single change.
    pub fn mask_differences(
        &self,
        differences: &[Difference],
        old: &Resource,
        new: &Resource,
    ) -> Vec<DisplayedChange> {
        let is_secret = old.is_secret() || new.is_secret();
        let literals: HashSet<_> = [old, new]
            .iter()
            .flat_map(|resource| secrets::generator_literals(resource.root()))
            .map(Value::raw_text)
            .collect();
        let mut shown = Vec::new();
        let in_same_field =
            |a: &Difference, b: &Difference| a.field.outside_strings() == b.field.outside_strings();
        for group in differences.chunk_by(in_same_field) {
            let (field, path) = (group[0].field.outside_strings(), group[0].field.path());
            let is_embedded = field != group[0].field;
            let strings = [old.root().at(&path), new.root().at(&path)];
            if is_embedded
                && group[0].secret_field(is_secret).as_ref() != Some(&field)
                && strings
                    .iter()
                    .any(|string| literals.contains(string.raw_text()) || self.has_copy(*string))
            {
                // Report the string whole: split into fields, the copied secret might no longer be
                // recognised.
                shown.push(without_secrets(field, strings));
                continue;
            }
            for difference in group {
                let values = [difference.old(), difference.new()];
                let Some(field) = difference.secret_field(is_secret) else {
                    shown.push(without_secrets(difference.field.clone(), values));
                    continue;
                };
                let is_in_string = field != difference.field;
                let [old, new] = values.map(|value| (is_in_string || value.exists()).then(masked));
                let field = self.without_secret_keys(field);
                if shown
                    .last()
                    .is_none_or(|last: &DisplayedChange| last.field != field)
                {
                    shown.push(DisplayedChange { field, old, new });
                }
            }
        }
        if !literals.is_empty() {
            for value in shown
                .iter_mut()
                .flat_map(|shown| shown.old.iter_mut().chain(&mut shown.new))
            {
                *value = with_literals_masked(value.value(), &literals);
            }
        }
        shown
    }

    fn mask(&self) -> &ValueMask {
        self.full_mask.get_or_init(|| self.sink.value_mask())
    }

    /// Whether a string contains a secret value outside any Secret manifest embedded in it.
    fn has_copy(&self, string: Value<'_>) -> bool {
        let rest = masked_value(string, &Path::default());
        !self.mask().find(rest.value().raw_text()).is_empty()
    }

    /// Masks the keys in `field` that may really be lines of a secret value.
    fn without_secret_keys(&self, mut field: FieldPath) -> FieldPath {
        for part in &mut field.0 {
            if let FieldPathPart::Key(key) = part {
                *key = self.mask().key(key).to_owned();
            }
        }
        field
    }

    /// Masks secret values wherever they occur in `values`. A Helm chart, for example, may also put
    /// its password into an environment variable.
    pub fn mask_copies(self, values: Vec<&mut Node>) {
        if values.is_empty() {
            return;
        }
        let mask = self.full_mask.into_inner().unwrap_or_else(|| {
            let texts = values.iter().flat_map(|value| value.value().scalar_texts());
            self.sink.value_mask_for(texts)
        });
        for value in values {
            *value = with_mask(value.value(), &mask);
        }
    }
}

/// A difference as it is, for when the user has asked to see secrets.
pub fn unmasked(difference: &Difference) -> DisplayedChange {
    let copy = |value: Value<'_>| value.exists().then(|| value.to_node());
    DisplayedChange {
        field: difference.field.clone(),
        old: copy(difference.old()),
        new: copy(difference.new()),
    }
}

/// Masks the old and new value of a field that is not in a Secret, but may contain Secrets.
fn without_secrets(field: FieldPath, values: [Value<'_>; 2]) -> DisplayedChange {
    let path = field.path();
    let [old, mut new] = values.map(|value| value.exists().then(|| masked_value(value, &path)));
    if let ([Some(old_text), Some(new_text)], Some(shown)) = (values.map(Value::as_str), &mut new)
        && shown.value().raw_text() != new_text
    {
        *shown = Node::string(marking_changes(
            old_text,
            new_text,
            shown.value().raw_text(),
        ));
    }
    DisplayedChange { field, old, new }
}

/// Returns the value of `field` with the values of any Secret that it contains masked.
pub fn masked_value(value: Value<'_>, field: &Path) -> Node {
    // A value under `binaryData` is in base64. Rebuild that parent, so that the search decodes it.
    let mut keys = field.iter().rev().take(2).map(Segment::key);
    if keys.any(|key| key == Some("binaryData")) {
        let entries = if value.is_map() {
            value.to_node()
        } else {
            Node::map([("", value.to_node())])
        };
        let root = Node::map([("binaryData", entries)]);
        if SecretScope::new(root.value(), false).holds_values() {
            return masked();
        }
    }
    let places = SecretScope::new(value, false).places();
    with_places_masked(value, &mut places.iter().peekable())
}

/// Copies `value`, masking each Secret in `places`. Those must be in the order of a depth-first
/// walk, and are consumed as the walk reaches them.
fn with_places_masked(value: Value<'_>, places: &mut Peekable<Iter<'_, SecretPlace<'_>>>) -> Node {
    match places.peek() {
        None => value.to_node(),
        Some(SecretPlace::Secret(secret)) if secret.is(value) => {
            places.next();
            masked_secret(value, &mut Path::default())
        }
        Some(SecretPlace::String(embedded)) if embedded.string.is(value) => {
            let text = masked_text::of_string(embedded);
            places.next();
            text.map_or_else(masked, Node::string)
        }
        Some(_) if value.is_map() => Node::map(
            value
                .entries()
                .map(|(key, child)| (key, with_places_masked(child, places))),
        ),
        Some(_) if value.is_seq() => {
            Node::seq(value.items().map(|item| with_places_masked(item, places)))
        }
        Some(_) => value.to_node(),
    }
}

/// Masks all but the public fields of a Secret. `field` is the path from the Secret to `value`.
fn masked_secret(value: Value<'_>, field: &mut Path) -> Node {
    if secrets::is_public(field) {
        return value.to_node();
    }
    if !value.is_map() {
        return masked();
    }
    Node::map(value.entries().map(|(key, child)| {
        field.push(key.to_owned());
        let shown = masked_secret(child, field);
        field.pop();
        (key, shown)
    }))
}

/// Masks each string that is one of `literals`, the `KEY=VALUE` texts from which the resource
/// generates Secrets.
fn with_literals_masked(value: Value<'_>, literals: &HashSet<&str>) -> Node {
    if value.is_map() {
        Node::map(
            value
                .entries()
                .map(|(key, child)| (key, with_literals_masked(child, literals))),
        )
    } else if value.is_seq() {
        Node::seq(
            value
                .items()
                .map(|item| with_literals_masked(item, literals)),
        )
    } else if literals.contains(value.raw_text()) {
        masked()
    } else {
        value.to_node()
    }
}

fn masked() -> Node {
    Node::string(MASK)
}

/// Applies `mask` to every key and scalar in `value`.
fn with_mask(value: Value<'_>, mask: &ValueMask) -> Node {
    if value.is_map() {
        let entries = value.entries();
        Node::map(entries.map(|(key, child)| (mask.key(key), with_mask(child, mask))))
    } else if value.is_seq() {
        Node::seq(value.items().map(|item| with_mask(item, mask)))
    } else {
        match mask.apply(value.raw_text()) {
            text if value.as_str().is_some() || text != value.raw_text() => Node::string(text),
            _ => value.to_node(),
        }
    }
}
