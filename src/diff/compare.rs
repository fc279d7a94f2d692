//! Listing where two values differ.

use krm_kube::schema::{MergeKey, MergeStrategy, Schema};
use krm_kube::secrets;
use krm_yaml::{Alignment, Node, Value, write};

use super::embedded::{is_all_told, open_document};
use super::field::{FieldPath, FieldPathPart, Item};
use super::field_facts::FieldFacts;

/// Strings in strings are opened this deep.
const MOST_OPENED: usize = 3;
/// Maps whose entries have nothing to do with each other.
const LOOSE_MAPS: [&str; 6] = [
    "metadata",
    "labels",
    "annotations",
    "data",
    "stringData",
    "binaryData",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Sameness {
    /// Every value counts, and a string is one value.
    Exact,
    /// What Kubernetes reads alike is the same, and the documents in strings are opened.
    ForKubernetes,
}

/// A field in which two values differ.
pub struct Difference {
    pub field: FieldPath,
    /// If the field is in a Secret below the root, how many parts of the field lead to that Secret.
    nested_secret_at: Option<usize>,
    before: Option<Node>,
    after: Option<Node>,
}

impl Difference {
    /// If the values are a Secret's, the field that may be named for them. It stops at a string in
    /// the Secret, as even the keys of a document there are secret. `is_in_secret` says that the
    /// compared roots are a Secret's.
    pub fn secret_field(&self, is_in_secret: bool) -> Option<FieldPath> {
        let start = if is_in_secret {
            0
        } else {
            self.nested_secret_at?
        };
        let (outside, inside) = self.field.0.split_at(start);
        let inside = FieldPath(inside.to_vec()).outside_strings();
        (!secrets::is_public(&inside.path())).then(|| FieldPath([outside, &inside.0].concat()))
    }

    /// Missing if the field was added.
    pub fn old(&self) -> Value<'_> {
        self.before.as_ref().map_or(Value::MISSING, Node::value)
    }

    /// Missing if the field was removed.
    #[expect(
        clippy::new_ret_no_self,
        clippy::wrong_self_convention,
        reason = "it goes with `old`"
    )]
    pub fn new(&self) -> Value<'_> {
        self.after.as_ref().map_or(Value::MISSING, Node::value)
    }
}

pub fn differences(
    old: Value<'_>,
    new: Value<'_>,
    schema: Schema<'_>,
    sameness: Sameness,
) -> Vec<Difference> {
    let mut comparison = Comparison {
        sameness,
        field: FieldPath::default(),
        nested_secret_at: None,
        found: Vec::new(),
    };
    comparison.compare(old, new, FieldFacts::new(schema));
    comparison.found
}

struct Comparison {
    sameness: Sameness,
    /// Where it is now.
    field: FieldPath,
    nested_secret_at: Option<usize>,
    found: Vec<Difference>,
}

impl Comparison {
    fn compare<'a>(&mut self, old: Value<'a>, new: Value<'a>, reading: FieldFacts<'a>) {
        if old == new || self.are_read_alike(old, new, reading) {
            return;
        }
        if self.goes_by_entry(old, new) {
            self.compare_maps(old, new, reading.refined(old, new));
        } else if old.is_seq() && new.is_seq() {
            self.compare_lists(old, new, reading);
        } else if !self.compare_inside(old, new) {
            self.note(old, new);
        }
    }

    fn below<'a>(
        &mut self,
        part: FieldPathPart,
        old: Value<'a>,
        new: Value<'a>,
        reading: FieldFacts<'a>,
    ) {
        self.field.0.push(part);
        self.compare(old, new, reading);
        self.field.0.pop();
    }

    fn note(&mut self, old: Value<'_>, new: Value<'_>) {
        self.found.push(Difference {
            field: self.field.clone(),
            nested_secret_at: self.nested_secret_at,
            before: old.exists().then(|| old.to_node()),
            after: new.exists().then(|| new.to_node()),
        });
    }

    fn are_read_alike(&self, old: Value<'_>, new: Value<'_>, reading: FieldFacts<'_>) -> bool {
        let is_same_quantity = || {
            reading
                .quantity(old)
                .is_some_and(|old| reading.quantity(new) == Some(old))
        };
        self.sameness == Sameness::ForKubernetes
            && ((reading.is_nothing(old) && reading.is_nothing(new)) || is_same_quantity())
    }

    /// A map that comes or goes as a whole is one change to a reader, unless it is a loose one.
    fn goes_by_entry(&self, old: Value<'_>, new: Value<'_>) -> bool {
        let map = match (old.is_map(), new.is_map()) {
            (true, true) => return true,
            (true, false) if new.is_unset() => old,
            (false, true) if old.is_unset() => new,
            _ => return false,
        };
        match (self.sameness, self.field.0.last()) {
            (Sameness::Exact, _) => map.has_children(),
            (Sameness::ForKubernetes, Some(FieldPathPart::Key(key)))
                if LOOSE_MAPS.contains(&key.as_str()) =>
            {
                map.has_children()
            }
            (Sameness::ForKubernetes, Some(FieldPathPart::Key(_))) => map.pairs().count() == 1,
            (Sameness::ForKubernetes, _) => false,
        }
    }

    fn compare_maps<'a>(&mut self, old: Value<'a>, new: Value<'a>, reading: FieldFacts<'a>) {
        let outer_secret_at = self.nested_secret_at;
        let is_secret = |map| secrets::is_nested_secret(map) || secrets::is_secret_list(map);
        if outer_secret_at.is_none() && (is_secret(old) || is_secret(new)) {
            self.nested_secret_at = Some(self.field.0.len());
        }
        let added = new.entries().filter(|(key, _)| !old.get(key).exists());
        for (key, _) in old.entries().chain(added) {
            let (old, new) = (old.get(key), new.get(key));
            if old != new {
                self.below(
                    FieldPathPart::Key(key.to_owned()),
                    old,
                    new,
                    reading.field(key),
                );
            }
        }
        self.nested_secret_at = outer_secret_at;
    }

    fn compare_lists<'a>(&mut self, old: Value<'a>, new: Value<'a>, reading: FieldFacts<'a>) {
        let keys = match reading.schema.merge_strategy() {
            MergeStrategy::ByKeys(keys) => keys,
            MergeStrategy::Replace | MergeStrategy::Set => Vec::new(),
        };
        let alignment = self.align(old, new, &keys, reading);
        let is_order_ignored = self.sameness == Sameness::ForKubernetes
            && reading.ignores_order(old)
            && reading.ignores_order(new);
        if !alignment.keeps_order() && !is_order_ignored {
            let labels = |list: Value<'a>| {
                let labels = list
                    .items()
                    .map(|item| label(item, &keys).map(Node::string));
                labels.collect::<Option<Vec<_>>>().map(Node::seq)
            };
            match (self.sameness, labels(old), labels(new)) {
                (Sameness::ForKubernetes, Some(old), Some(new)) if old.value() != new.value() => {
                    self.note(old.value(), new.value());
                }
                _ => return self.note(old, new),
            }
        }

        let is_alone = old.items().count() == 1 && new.items().count() == 1;
        let part = |index, item: Value<'a>| {
            FieldPathPart::Item(Item {
                index,
                label: label(item, &keys),
                is_implied: is_alone || item.text().is_some(),
            })
        };
        for (index, item) in alignment.new_items().enumerate() {
            if item.old != item.new {
                self.below(part(index, item.new), item.old, item.new, reading.item());
            }
        }
        for (index, item) in alignment.unpaired_old_items() {
            self.below(part(index, item), item, Value::MISSING, reading.item());
        }
    }

    fn align<'a>(
        &self,
        old: Value<'a>,
        new: Value<'a>,
        keys: &[MergeKey<'a>],
        reading: FieldFacts<'a>,
    ) -> Alignment<'a> {
        let mut alignment = Alignment::exact(old, new);
        if self.sameness == Sameness::ForKubernetes {
            alignment.pair_by(|item| Some(reading.item().fingerprint(item)));
        }
        if !keys.is_empty() {
            alignment.pair_by(|item| {
                Some(
                    keys.iter()
                        .map(|key| key.or_default(item.get(key.name)))
                        .collect::<Vec<_>>(),
                )
            });
        }
        alignment.pair_by(name_of);
        alignment.pair_by(flag_of);
        alignment.pair_neighbours(|old, new| keys.is_empty() || are_mostly_equal(old, new));
        alignment
    }

    /// Returns whether the documents in two strings tell how the strings differ. If only their
    /// layout does, the strings still differ to a cluster.
    fn compare_inside(&mut self, old: Value<'_>, new: Value<'_>) -> bool {
        let opened = self
            .field
            .0
            .iter()
            .filter(|part| **part == FieldPathPart::Inside);
        if self.sameness == Sameness::Exact || opened.count() == MOST_OPENED {
            return false;
        }
        let found_before = self.found.len();
        if let (Some(old), Some(new)) = (old.as_str(), new.as_str())
            && let Some(old) = open_document(old)
            && let Some(new) = open_document(new)
            && old.value().kind() == new.value().kind()
        {
            self.below(
                FieldPathPart::Inside,
                old.value(),
                new.value(),
                FieldFacts::new(Schema::UNKNOWN),
            );
        }
        let mut told = Vec::new();
        for difference in &self.found[found_before..] {
            let values = difference.before.iter().chain(&difference.after);
            told.extend(values.map(|value| write::yaml(value.value())));
            told.push(FieldPath(difference.field.0[self.field.0.len()..].to_vec()).to_string());
        }
        !told.is_empty() && is_all_told(old.raw_text(), new.raw_text(), &told)
    }
}

/// The name of a list's item, of a resource, or of a patch for one.
pub fn name_of(item: Value<'_>) -> Option<&str> {
    item.get("name")
        .text()
        .or_else(|| item.get("metadata").get("name").text())
}

/// The `--level` of `--level=info`.
pub fn flag_of(item: Value<'_>) -> Option<&str> {
    let (flag, _) = item.as_str()?.split_once('=')?;
    flag.starts_with('-').then_some(flag)
}

/// A port's name says more than its number.
fn label(item: Value<'_>, keys: &[MergeKey<'_>]) -> Option<String> {
    if let Some(name) = name_of(item).filter(|_| keys.len() != 1) {
        return Some(format!("name={name}"));
    }
    let given = keys
        .iter()
        .filter_map(|key| Some(format!("{}={}", key.name, item.get(key.name).text()?)));
    Some(given.collect::<Vec<_>>().join(",")).filter(|label| !label.is_empty())
}

/// For an item whose key has changed, such as a renamed container.
pub fn are_mostly_equal(old: Value<'_>, new: Value<'_>) -> bool {
    let equal = old.entries().filter(|(key, value)| new.get(key) == *value);
    2 * equal.count() > old.pairs().count().max(new.pairs().count())
}
