//! Compares one resource with its target, and lists the edits that a derived overlay needs to get
//! from one to the other.
//!
//! Most edits become fragments of one strategic merge patch. A change that such a patch would
//! express badly, such as one flag in `args` or one line in a ConfigMap's file, becomes a step of
//! its own, so that the vendor's later changes to the rest are kept.

use foldhash::HashSet;
use krm_kube::base64;
use krm_kube::schema::{MergeStrategy, Schema};
use krm_yaml::{Alignment, Node, Value};

use super::action::DerivedAction;
use super::key_path::{self, Fragment, KeyPath};
use super::lists::{self, KeyedItems};
use super::{item_filter, strings};
use crate::diff;
use crate::diff::FieldPathPart;

/// The longest list without keys whose items are edited one by one. The cost is quadratic.
const LONGEST_UNKEYED: usize = 200;

/// The edits of one resource. The fields are in the order in which they run.
#[derive(Default)]
pub struct Edits {
    /// Steps for changes inside strings and inside lists without keys.
    pub before: Vec<DerivedAction>,
    /// The parts of the strategic merge patch.
    pub fragments: Vec<Fragment>,
    /// Steps for what a merge patch cannot do at all, such as setting a field to null.
    pub after: Vec<DerivedAction>,
}

impl Edits {
    pub fn actions(&self) -> Vec<DerivedAction> {
        let fragments: Vec<_> = self.fragments.iter().collect();
        let merge = (!fragments.is_empty()).then(|| DerivedAction::merge(&fragments));
        self.before
            .iter()
            .cloned()
            .chain(merge)
            .chain(self.after.iter().cloned())
            .collect()
    }
}

/// Runs an action, and returns whether the string at the key path then equals the given text.
pub type StringCheck<'a> = &'a dyn Fn(&DerivedAction, &KeyPath, &str) -> bool;

/// Walks the old and the new value together, and collects [`Edits`].
pub struct Editor<'a> {
    pub edits: Edits,
    /// `None` while editing a YAML or JSON document that is embedded in a string. Only merge
    /// patches work there, so no other step is produced.
    pub check_string: Option<StringCheck<'a>>,
    /// Whether the resource is a Secret, whose `data` is in base64.
    pub is_secret: bool,
}

impl Editor<'_> {
    /// Adds the edits that turn `old` into `new`, which are the values at `key_path`.
    pub fn edit(&mut self, key_path: &KeyPath, old: Value<'_>, new: Value<'_>, schema: Schema<'_>) {
        if old == new {
            return;
        }
        if new.is_map()
            && (old.is_map() || (old.is_unset() && is_metadata_map(key_path) && new.has_children()))
        {
            self.edit_map(key_path, old, new, schema.refined(old, new));
        } else if old.is_seq() && new.is_seq() {
            self.edit_list(key_path, old, new, schema);
        } else if old.is_unset() && can_be_appended(new, schema) {
            self.put(key_path.clone(), appending(new.items().map(Value::to_node)));
        } else if !self.edit_string(key_path, old, new) {
            self.put(key_path.clone(), new.to_node());
        }
    }

    /// Adds a fragment to the merge patch.
    fn put(&mut self, key_path: KeyPath, value: Node) {
        self.edits.fragments.push(Fragment { key_path, value });
    }

    /// Adds a strategic merge directive for a list, such as `$setElementOrder/containers`, unless
    /// it has no items.
    fn put_directive(&mut self, list: &KeyPath, directive: &str, items: Vec<Node>) {
        if !items.is_empty()
            && let Some((parent, key)) = list.split_key()
        {
            self.put(parent.key(&format!("{directive}/{key}")), Node::seq(items));
        }
    }

    fn edit_map(&mut self, key_path: &KeyPath, old: Value<'_>, new: Value<'_>, schema: Schema<'_>) {
        for (key, old, new) in changed_entries(old, new) {
            self.edit(&key_path.key(key), old, new, schema.field(key));
        }
    }

    fn edit_list(
        &mut self,
        key_path: &KeyPath,
        old: Value<'_>,
        new: Value<'_>,
        schema: Schema<'_>,
    ) {
        if let Some(items) = KeyedItems::new(old, new, schema) {
            return self.edit_keyed_list(key_path, &items, schema.item());
        }
        let strategy = schema.merge_strategy();
        let new_items: Vec<_> = new.items().map(Value::to_node).collect();
        if !matches!(strategy, MergeStrategy::ByKeys(_)) {
            let mut items = self.replace_string_items(key_path, old, new);
            self.edit_unkeyed_items(key_path, old, new, &mut items);
            if self.edit_plain_list(key_path, &items, &new_items) {
                return;
            }
        }
        let mut whole = Vec::new();
        if !matches!(strategy, MergeStrategy::Replace) {
            whole.push(directive("replace"));
        }
        whole.extend(new_items);
        self.put(key_path.clone(), Node::seq(whole));
    }

    /// Edits a list whose items have keys: patches those that stay, and adds and deletes the
    /// others.
    fn edit_keyed_list(&mut self, key_path: &KeyPath, items: &KeyedItems<'_>, schema: Schema<'_>) {
        let mut others = Vec::new();
        for key in items.old.keys().filter(|key| !items.new.contains_key(*key)) {
            others.push(key_path::joined(key.value(), directive("delete").value()));
        }
        for (key, &new) in &items.new {
            match items.old.get(key) {
                Some(&old) => self.edit(&key_path.item(items.item_key(key)), old, new, schema),
                None => others.push(new.to_node()),
            }
        }
        if !others.is_empty() {
            self.put(
                key_path.clone(),
                Node::seq(items.directive.iter().cloned().chain(others)),
            );
        }
        self.put_directive(key_path, "$setElementOrder", items.order());
    }

    /// Adds a `set` step for each string item that is replaced in place, such as `--level=info` by
    /// `--level=debug`. Returns the list's items as they are after those steps.
    fn replace_string_items(
        &mut self,
        key_path: &KeyPath,
        old: Value<'_>,
        new: Value<'_>,
    ) -> Vec<Node> {
        let mut items: Vec<_> = old.items().map(Value::to_node).collect();
        let mut alignment = Alignment::exact(old, new);
        let has_anchor = alignment.new_items().any(|item| item.old.exists());
        let is_lone_flag = items.len() == 1 && diff::flag_of(old.index(0)).is_some();
        if self.check_string.is_none() || !(has_anchor || is_lone_flag) {
            return items;
        }
        alignment.pair_by(diff::flag_of);
        // Two different flags are unrelated even at the same position, so only other strings are
        // paired by position.
        let is_word = |item: Value<'_>| item.as_str().is_some_and(|text| !text.starts_with('-'));
        alignment.pair_neighbours(|old, new| is_word(old) && is_word(new));
        let in_new: HashSet<_> = new.items().collect();
        for item in alignment.new_items() {
            if let Some(index) = item.old_index
                && !in_new.contains(&item.old)
                && old.items().filter(|other| *other == item.old).count() == 1
            {
                // Match the whole old item. Matching the flag alone would also overwrite a second
                // use of it that the vendor adds.
                let path = key_path.json_path() + &key_path::filter(item.old);
                self.edits.before.push(DerivedAction::set(path, item.new));
                items[index] = item.new.to_node();
            }
        }
        items
    }

    /// Adds `set` steps for the changed fields of map items that have no key, such as RBAC rules,
    /// and updates `items` to match. If the vendor later removes such an item, `set` fails, whereas
    /// a patch would silently add it back.
    fn edit_unkeyed_items(
        &mut self,
        key_path: &KeyPath,
        old: Value<'_>,
        new: Value<'_>,
        items: &mut [Node],
    ) {
        if self.check_string.is_none() || items.len() > LONGEST_UNKEYED {
            return;
        }
        let mut alignment = Alignment::exact(old, new);
        alignment.pair_neighbours(|old, new| {
            diff::are_mostly_equal(old, new) && old.entries().all(|(key, _)| new.get(key).exists())
        });
        for item in alignment.new_items().filter(|item| item.old != item.new) {
            let Some(index) = item.old_index else {
                continue;
            };
            let others = items
                .iter()
                .enumerate()
                .filter(|(other, _)| *other != index);
            let others = others.map(|(_, other)| other.value()).collect();
            let Some(filter) = item_filter::filter(item.old, item.new, others) else {
                continue;
            };
            for (key, value) in item.new.entries() {
                if item.old.get(key) != value {
                    let path = key_path.json_path() + &filter + &key_path::of_key(key);
                    self.edits.before.push(DerivedAction::set(path, value));
                }
            }
            items[index] = item.new.to_node();
        }
    }

    /// Tries to express the change as items that are appended, deleted and reordered. Returns false
    /// if the list must be replaced whole.
    fn edit_plain_list(&mut self, key_path: &KeyPath, old: &[Node], new: &[Node]) -> bool {
        if let Some(added) = new.strip_prefix(old) {
            if !added.is_empty() {
                self.put(key_path.clone(), appending(added.to_vec()));
            }
            return true;
        }
        let (in_old, in_new): (HashSet<_>, HashSet<_>) =
            (old.iter().collect(), new.iter().collect());
        let is_plain = lists::are_all_different(old) && lists::are_all_different(new);
        if !is_plain || in_old.is_disjoint(&in_new) || key_path.split_key().is_none() {
            return false;
        }
        let added: Vec<_> = new
            .iter()
            .filter(|item| !in_old.contains(item))
            .cloned()
            .collect();
        if !added.is_empty() {
            self.put(key_path.clone(), appending(added));
        }
        let removed = old.iter().filter(|item| !in_new.contains(item));
        self.put_directive(
            key_path,
            "$deleteFromPrimitiveList",
            removed.cloned().collect(),
        );
        self.put_directive(key_path, "$setElementOrder", lists::order(old, new));
        true
    }

    /// Tries to edit only a part of a string: by a patch if it holds YAML or JSON, or else by
    /// `replace` steps. Returns false if the string must be replaced whole.
    fn edit_string(&mut self, key_path: &KeyPath, old: Value<'_>, new: Value<'_>) -> bool {
        let (Some(check_string), Some(old), Some(new)) =
            (self.check_string, old.as_str(), new.as_str())
        else {
            return false;
        };
        let is_encoded =
            self.is_secret && key_path.0.first() == Some(&FieldPathPart::Key("data".to_owned()));
        let open = |text: &str| {
            if is_encoded {
                diff::open_document(&base64::decode(text)?)
            } else {
                diff::open_document(text)
            }
        };
        if let (Some(old), Some(new_document)) = (open(old), open(new)) {
            let mut inner = Editor {
                edits: Edits::default(),
                check_string: None,
                is_secret: false,
            };
            inner.edit(
                &KeyPath::default(),
                old.value(),
                new_document.value(),
                Schema::UNKNOWN,
            );
            if let Some(mut action) = inner.edits.actions().pop() {
                action.body = key_path::joined(
                    Node::map([("in", Node::string(key_path.json_path()))]).value(),
                    action.body.value(),
                );
                if check_string(&action, key_path, new) {
                    self.edits.before.push(action);
                    return true;
                }
            }
        }
        let replacements = strings::replacements(key_path, old, new);
        let actions = replacements.iter().flatten().map(|body| DerivedAction {
            key: "replace",
            body: body.clone(),
        });
        self.edits.before.extend(actions);
        replacements.is_some()
    }
}

/// The list item `{$patch: ACTION}`.
fn directive(action: &str) -> Node {
    Node::map([("$patch", Node::string(action))])
}

fn appending(items: impl IntoIterator<Item = Node>) -> Node {
    Node::seq([directive("append")].into_iter().chain(items))
}

/// Whether a new list should be written as an append. That keeps any items, such as tolerations,
/// that the vendor adds later. A list of strings, such as a command, only makes sense as a whole.
fn can_be_appended(new: Value<'_>, schema: Schema<'_>) -> bool {
    new.index(0).is_map() && matches!(schema.merge_strategy(), MergeStrategy::Replace)
}

/// Whether the path ends in `metadata`, `labels` or `annotations`. Such a map is patched entry by
/// entry even if it is new, so that resources with and without it can share a patch.
fn is_metadata_map(key_path: &KeyPath) -> bool {
    key_path
        .split_key()
        .is_some_and(|(_, key)| matches!(key, "metadata" | "labels" | "annotations"))
}

/// The key, the old and the new value of each entry that differs, with removed ones last.
pub fn changed_entries<'a>(old: Value<'a>, new: Value<'a>) -> Vec<(&'a str, Value<'a>, Value<'a>)> {
    let removed = old.entries().filter(|(key, _)| !new.get(key).exists());
    new.entries()
        .chain(removed)
        .map(|(key, _)| (key, old.get(key), new.get(key)))
        .filter(|(_, old, new)| old != new)
        .collect()
}
