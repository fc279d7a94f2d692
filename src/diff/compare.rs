//! Lists the fields in which two YAML values differ. All comparisons of resources are built on
//! [`differences`].
//!
//! List items are matched by merge key or name rather than by index, so a change is reported as
//! `spec.containers[name=web].image`. With [`Sameness::ForKubernetes`], differences that mean
//! nothing to a cluster are skipped, and YAML or JSON inside a string is compared field by field.

use krm_kube::schema::{MergeKey, MergeStrategy, Schema};
use krm_kube::secrets;
use krm_yaml::{Alignment, Node, Value, write};

use super::embedded::{covers_all_changed_words, open_document};
use super::field::{FieldPath, FieldPathPart, Item};
use super::field_facts::FieldFacts;

/// How many levels of documents inside strings are parsed and compared.
const MAX_EMBEDDING_DEPTH: usize = 3;
/// Maps whose entries are unrelated to each other, and so are always reported one by one.
const INDEPENDENT_ENTRY_MAPS: [&str; 6] = [
    "metadata",
    "labels",
    "annotations",
    "data",
    "stringData",
    "binaryData",
];

/// Which differences count.
#[derive(Clone, Copy, PartialEq)]
pub enum Sameness {
    /// Every difference in value counts, and a string is compared as a whole.
    Exact,
    /// Values that mean the same to Kubernetes are equal, such as the quantities `1000m` and `1`.
    /// YAML and JSON documents inside strings are compared field by field.
    ForKubernetes,
}

/// A field in which two values differ.
pub struct Difference {
    pub field: FieldPath,
    /// If the field is inside a Secret that is nested in the resource, the number of leading parts
    /// of `field` that lead to that Secret.
    nested_secret_at: Option<usize>,
    before: Option<Node>,
    after: Option<Node>,
}

impl Difference {
    /// If the values are secret, returns the path that may be shown for them; otherwise `None`.
    ///
    /// The path stops at the first string inside the Secret, because even the keys of a document
    /// embedded there are secret. `is_in_secret` says that the compared resource is itself a
    /// Secret.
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

    /// The old value, which is missing if the field was added.
    pub fn old(&self) -> Value<'_> {
        self.before.as_ref().map_or(Value::MISSING, Node::value)
    }

    /// Missing if the field was removed.
    #[expect(
        clippy::new_ret_no_self,
        clippy::wrong_self_convention,
        reason = "it goes with `old`"
    )]
    /// The new value, which is missing if the field was removed.
    pub fn new(&self) -> Value<'_> {
        self.after.as_ref().map_or(Value::MISSING, Node::value)
    }
}

/// Lists the fields in which `old` and `new` differ. `schema` supplies merge keys and field types.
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

/// The state of a recursive walk over both values.
struct Comparison {
    sameness: Sameness,
    /// The path of the values being compared.
    field: FieldPath,
    nested_secret_at: Option<usize>,
    found: Vec<Difference>,
}

impl Comparison {
    fn compare<'a>(&mut self, old: Value<'a>, new: Value<'a>, facts: FieldFacts<'a>) {
        if old == new || self.are_equivalent(old, new, facts) {
            return;
        }
        if self.should_compare_by_entry(old, new) {
            self.compare_maps(old, new, facts.refined(old, new));
        } else if old.is_seq() && new.is_seq() {
            self.compare_lists(old, new, facts);
        } else if !self.compare_embedded(old, new) {
            self.record(old, new);
        }
    }

    fn compare_child<'a>(
        &mut self,
        part: FieldPathPart,
        old: Value<'a>,
        new: Value<'a>,
        facts: FieldFacts<'a>,
    ) {
        self.field.0.push(part);
        self.compare(old, new, facts);
        self.field.0.pop();
    }

    fn record(&mut self, old: Value<'_>, new: Value<'_>) {
        self.found.push(Difference {
            field: self.field.clone(),
            nested_secret_at: self.nested_secret_at,
            before: old.exists().then(|| old.to_node()),
            after: new.exists().then(|| new.to_node()),
        });
    }

    /// Whether two unequal values mean the same to Kubernetes. Always false for `Sameness::Exact`.
    fn are_equivalent(&self, old: Value<'_>, new: Value<'_>, facts: FieldFacts<'_>) -> bool {
        let is_same_quantity = || {
            facts
                .quantity(old)
                .is_some_and(|old| facts.quantity(new) == Some(old))
        };
        self.sameness == Sameness::ForKubernetes
            && ((facts.is_same_as_missing(old) && facts.is_same_as_missing(new))
                || is_same_quantity())
    }

    /// Whether to report a map's entries one by one. Two maps always are. For `ForKubernetes`, a
    /// map that is added or removed reads better as one change, unless it has a single entry or is
    /// one of `INDEPENDENT_ENTRY_MAPS`.
    fn should_compare_by_entry(&self, old: Value<'_>, new: Value<'_>) -> bool {
        let map = match (old.is_map(), new.is_map()) {
            (true, true) => return true,
            (true, false) if new.is_unset() => old,
            (false, true) if old.is_unset() => new,
            _ => return false,
        };
        match (self.sameness, self.field.0.last()) {
            (Sameness::Exact, _) => map.has_children(),
            (Sameness::ForKubernetes, Some(FieldPathPart::Key(key)))
                if INDEPENDENT_ENTRY_MAPS.contains(&key.as_str()) =>
            {
                map.has_children()
            }
            (Sameness::ForKubernetes, Some(FieldPathPart::Key(_))) => map.pairs().count() == 1,
            (Sameness::ForKubernetes, _) => false,
        }
    }

    fn compare_maps<'a>(&mut self, old: Value<'a>, new: Value<'a>, facts: FieldFacts<'a>) {
        let outer_secret_at = self.nested_secret_at;
        let is_secret = |map| secrets::is_nested_secret(map) || secrets::is_secret_list(map);
        if outer_secret_at.is_none() && (is_secret(old) || is_secret(new)) {
            self.nested_secret_at = Some(self.field.0.len());
        }
        let added = new.entries().filter(|(key, _)| !old.get(key).exists());
        for (key, _) in old.entries().chain(added) {
            let (old, new) = (old.get(key), new.get(key));
            if old != new {
                self.compare_child(
                    FieldPathPart::Key(key.to_owned()),
                    old,
                    new,
                    facts.field(key),
                );
            }
        }
        self.nested_secret_at = outer_secret_at;
    }

    /// Compares matching items. If the order has changed and matters, that is reported as the old
    /// and new sequence of item labels where possible, and otherwise as a change of the whole list.
    fn compare_lists<'a>(&mut self, old: Value<'a>, new: Value<'a>, facts: FieldFacts<'a>) {
        let keys = match facts.schema.merge_strategy() {
            MergeStrategy::ByKeys(keys) => keys,
            MergeStrategy::Replace | MergeStrategy::Set => Vec::new(),
        };
        let alignment = self.align(old, new, &keys, facts);
        let is_order_ignored = self.sameness == Sameness::ForKubernetes
            && facts.ignores_order(old)
            && facts.ignores_order(new);
        if !alignment.keeps_order() && !is_order_ignored {
            let labels = |list: Value<'a>| {
                let labels = list
                    .items()
                    .map(|item| label(item, &keys).map(Node::string));
                labels.collect::<Option<Vec<_>>>().map(Node::seq)
            };
            match (self.sameness, labels(old), labels(new)) {
                (Sameness::ForKubernetes, Some(old), Some(new)) if old.value() != new.value() => {
                    self.record(old.value(), new.value());
                }
                _ => return self.record(old, new),
            }
        }

        let is_only_item = old.items().count() == 1 && new.items().count() == 1;
        let part = |index, item: Value<'a>| {
            FieldPathPart::Item(Item {
                index,
                label: label(item, &keys),
                is_implied: is_only_item || item.text().is_some(),
            })
        };
        for (index, item) in alignment.new_items().enumerate() {
            if item.old != item.new {
                self.compare_child(part(index, item.new), item.old, item.new, facts.item());
            }
        }
        for (index, item) in alignment.unpaired_old_items() {
            self.compare_child(part(index, item), item, Value::MISSING, facts.item());
        }
    }

    /// Matches old list items with new ones, trying the most reliable evidence first: equal values,
    /// merge keys, names, command-line flags, and lastly position.
    fn align<'a>(
        &self,
        old: Value<'a>,
        new: Value<'a>,
        keys: &[MergeKey<'a>],
        facts: FieldFacts<'a>,
    ) -> Alignment<'a> {
        let mut alignment = Alignment::exact(old, new);
        if self.sameness == Sameness::ForKubernetes {
            alignment.pair_by(|item| Some(facts.item().fingerprint(item)));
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

    /// Compares the YAML or JSON documents inside two strings. Returns whether the differences
    /// found account for the whole change. If not, as when only a comment or the layout changed,
    /// the caller must report the strings, which still differ to a cluster.
    fn compare_embedded(&mut self, old: Value<'_>, new: Value<'_>) -> bool {
        let opened = self
            .field
            .0
            .iter()
            .filter(|part| **part == FieldPathPart::Inside);
        if self.sameness == Sameness::Exact || opened.count() == MAX_EMBEDDING_DEPTH {
            return false;
        }
        let found_before = self.found.len();
        if let (Some(old), Some(new)) = (old.as_str(), new.as_str())
            && let Some(old) = open_document(old)
            && let Some(new) = open_document(new)
            && old.value().kind() == new.value().kind()
        {
            self.compare_child(
                FieldPathPart::Inside,
                old.value(),
                new.value(),
                FieldFacts::new(Schema::UNKNOWN),
            );
        }
        let mut reported = Vec::new();
        for difference in &self.found[found_before..] {
            let values = difference.before.iter().chain(&difference.after);
            reported.extend(values.map(|value| write::yaml(value.value())));
            reported.push(FieldPath(difference.field.0[self.field.0.len()..].to_vec()).to_string());
        }
        !reported.is_empty() && covers_all_changed_words(old.raw_text(), new.raw_text(), &reported)
    }
}

/// The `name` of a list item, or the `metadata.name` of a resource or a patch.
pub fn name_of(item: Value<'_>) -> Option<&str> {
    item.get("name")
        .text()
        .or_else(|| item.get("metadata").get("name").text())
}

/// The flag in a command-line argument: `--level` for `--level=info`.
pub fn flag_of(item: Value<'_>) -> Option<&str> {
    let (flag, _) = item.as_str()?.split_once('=')?;
    flag.starts_with('-').then_some(flag)
}

/// Identifies a list item in a path, as `name=web` or by its merge keys. A list with several merge
/// keys prefers the name, because a port's name says more than its number.
fn label(item: Value<'_>, keys: &[MergeKey<'_>]) -> Option<String> {
    if let Some(name) = name_of(item).filter(|_| keys.len() != 1) {
        return Some(format!("name={name}"));
    }
    let given = keys
        .iter()
        .filter_map(|key| Some(format!("{}={}", key.name, item.get(key.name).text()?)));
    Some(given.collect::<Vec<_>>().join(",")).filter(|label| !label.is_empty())
}

/// Whether more than half the entries of two maps are equal. This recognises a list item whose key
/// has changed, such as a renamed container.
pub fn are_mostly_equal(old: Value<'_>, new: Value<'_>) -> bool {
    let equal = old.entries().filter(|(key, value)| new.get(key) == *value);
    2 * equal.count() > old.pairs().count().max(new.pairs().count())
}

#[cfg(test)]
mod tests {
    use krm_yaml::SourceText;

    use super::*;

    fn changed_fields(old: &str, new: &str, sameness: Sameness) -> String {
        let [old, new] = [old, new].map(|text| {
            krm_yaml::parse(&SourceText::new("", text.to_owned()))
                .unwrap()
                .remove(0)
        });
        let found = differences(old.root(), new.root(), Schema::UNKNOWN, sameness);
        let fields: Vec<_> = found
            .iter()
            .map(|difference| difference.field.to_string())
            .collect();
        fields.join(", ")
    }

    #[test]
    fn list_items_are_matched_by_name_or_flag_rather_than_by_index() {
        for (old, new, expected) in [
            (
                "[{name: a, x: 1}]",
                "[{name: b}, {name: a, x: 2}]",
                "[name=b].name, [name=a].x",
            ),
            ("[--level=info]", "[-v, --level=debug]", "[0], [1]"),
            ("[a, b, c]", "[b, c]", "[0]"),
        ] {
            assert_eq!(
                changed_fields(old, new, Sameness::Exact),
                expected,
                "{old} to {new}"
            );
        }
    }

    #[test]
    fn sameness_decides_what_counts_as_one_change() {
        for (old, new, exact, for_kubernetes) in [
            (
                "resources: {limits: {cpu: 1000m}}",
                "resources: {limits: {cpu: 1}}",
                "resources.limits.cpu",
                "",
            ),
            ("{}", "probe: {a: 1, b: 2}", "probe.a, probe.b", "probe"),
            (
                "{}",
                "labels: {a: x, b: x}",
                "labels.a, labels.b",
                "labels.a, labels.b",
            ),
            (
                r#"file: "port: 80\n""#,
                r#"file: "port: 81\n""#,
                "file",
                "file > port",
            ),
            (
                r#"file: "port: 80\n""#,
                r#"file: "port:  80\n""#,
                "file",
                "file",
            ),
        ] {
            assert_eq!(changed_fields(old, new, Sameness::Exact), exact);
            assert_eq!(
                changed_fields(old, new, Sameness::ForKubernetes),
                for_kubernetes
            );
        }
    }
}
