//! Pairs the list items of a strategic merge patch with the existing items that they patch.
//!
//! `strategic.rs` calls this for lists that have merge keys: the fields that identify an item, such
//! as `name` for containers, or `port` and `protocol` for a Service's ports. Unlike in kubectl,
//! ports are matched by name first, so `{name: http, port: 8080}` changes the number of the port
//! `http`. Only existing items can be matched, so two items of one patch never merge with each
//! other.

use std::collections::HashMap;

use krm_kube::schema::MergeKey;
use krm_yaml::Value;

use super::directives::is_deletion;
use super::error::PatchError;
use super::lists::key_value;

type MatchResult<T> = std::result::Result<T, PatchError>;

/// Returns, for each item of `patch`, the indexes of the items of `list` that it applies to. A
/// patch item with no indexes is new. `keys` must not be empty.
pub fn matches<'a>(
    list: Value<'a>,
    patch: &[Value<'a>],
    keys: &[MergeKey<'a>],
) -> MatchResult<Vec<Vec<usize>>> {
    let mut matcher = Matcher::new(list, patch, keys);
    if matches!(keys[0].name, "port" | "containerPort") {
        matcher.match_ports()?;
    } else {
        matcher.match_by_keys()?;
    }
    Ok(matcher.matches)
}

/// The state of matching one list against one list of a patch.
struct Matcher<'a, 'b> {
    /// The existing items of the list.
    items: Vec<Value<'a>>,
    patch: &'b [Value<'a>],
    keys: &'b [MergeKey<'a>],
    /// Indexes into `items`, by the value of the first merge key.
    by_first_key: HashMap<Value<'a>, Vec<usize>>,
    /// For each of `items`, whether a patch item has claimed it, so that no other can match it.
    is_claimed: Vec<bool>,
    /// The result: for each item of `patch`, the indexes into `items` that it applies to.
    matches: Vec<Vec<usize>>,
}

/// Maps each value to the indexes at which it occurs. Missing and null values are left out.
fn indexes_by<'a>(values: impl Iterator<Item = Value<'a>>) -> HashMap<Value<'a>, Vec<usize>> {
    let mut indexes: HashMap<_, Vec<_>> = HashMap::new();
    for (index, value) in values.enumerate().filter(|(_, value)| !value.is_unset()) {
        indexes.entry(value).or_default().push(index);
    }
    indexes
}

impl<'a, 'b> Matcher<'a, 'b> {
    fn new(list: Value<'a>, patch: &'b [Value<'a>], keys: &'b [MergeKey<'a>]) -> Self {
        let items: Vec<_> = list.items().collect();
        Self {
            by_first_key: indexes_by(items.iter().map(|item| key_value(*item, &keys[0]))),
            is_claimed: vec![false; items.len()],
            matches: vec![Vec::new(); patch.len()],
            items,
            patch,
            keys,
        }
    }

    /// Records the matches of a patch item, and keeps later patch items from matching them too.
    fn claim(&mut self, patch_index: usize, indexes: Vec<usize>) {
        for &index in &indexes {
            self.is_claimed[index] = true;
        }
        self.matches[patch_index] = indexes;
    }

    /// Matches a list other than ports. A patch item applies to every item with the same keys.
    fn match_by_keys(&mut self) -> MatchResult<()> {
        let first_key = self.keys[0];
        let in_patch = indexes_by(
            self.patch
                .iter()
                .map(|patch_item| key_value(*patch_item, &first_key)),
        );
        for (patch_index, &patch_item) in self.patch.iter().enumerate() {
            let mut indexes = self.find_by_keys(patch_item)?;
            let key = key_value(patch_item, &first_key);
            let [count_in_patch, count_in_list] = [&in_patch, &self.by_first_key]
                .map(|indexes| indexes.get(&key).map_or(0, Vec::len));
            if is_deletion(patch_item) {
                self.claim(patch_index, indexes);
            } else if count_in_patch > 1 && count_in_patch == count_in_list {
                // The patch and the list repeat this key equally often, as they do when the patch
                // has been applied before. Pair the items one to one, in order.
                indexes.truncate(1);
                self.claim(patch_index, indexes);
            } else {
                self.matches[patch_index] = indexes;
            }
        }
        Ok(())
    }

    /// Returns the indexes of the unclaimed items whose merge keys match those of `patch_item`.
    ///
    /// A key that the patch item leaves out is ignored if there is only one candidate, and
    /// otherwise takes its default. So `{port: 53}` matches a UDP port if that is the only port 53,
    /// and otherwise the TCP port. Fails if the first key is missing, or the match is ambiguous.
    fn find_by_keys(&self, patch_item: Value<'a>) -> MatchResult<Vec<usize>> {
        let first_key = &self.keys[0];
        if key_value(patch_item, first_key).is_unset() {
            let message = format!(
                "this list merges by `{}`, which an item of the patch lacks; \
                add it, with the value \"*\" for every item, or start the list with `{{$patch: replace}}`",
                first_key.name
            );
            return Err(PatchError::in_patch(patch_item, message));
        }
        let has_same_key = |index: usize, key: &MergeKey<'a>| {
            key_value(self.items[index], key) == key_value(patch_item, key)
        };
        let mut found = self
            .by_first_key
            .get(&key_value(patch_item, first_key))
            .cloned()
            .unwrap_or_default();
        found.retain(|&index| !self.is_claimed[index]);
        for key in self
            .keys
            .iter()
            .filter(|key| !patch_item.get(key.name).is_unset())
        {
            found.retain(|&index| has_same_key(index, key));
        }
        if found.len() > 1 {
            for key in self
                .keys
                .iter()
                .filter(|key| !key_value(patch_item, key).exists())
            {
                if found.iter().any(|&index| !has_same_key(index, key)) {
                    let message = format!(
                        "this item of the patch matches several items of the list; \
                        give it `{}` too",
                        key.name
                    );
                    return Err(PatchError::in_patch(patch_item, message));
                }
            }
            found.retain(|&index| self.keys.iter().all(|key| has_same_key(index, key)));
        }
        Ok(found)
    }
}

/// Matching for lists of ports.
impl Matcher<'_, '_> {
    /// Matches ports by name first, and then by number and protocol. Each existing port is matched
    /// at most once, and deletions are matched before the other patch items.
    fn match_ports(&mut self) -> MatchResult<()> {
        let (deletions, others): (Vec<_>, Vec<_>) =
            (0..self.patch.len()).partition(|&patch_index| is_deletion(self.patch[patch_index]));
        for mut unmatched in [deletions, others] {
            while self.match_by_name(&mut unmatched) {}
            // Patch items without a protocol go last, and match the ports that the others left.
            unmatched
                .sort_by_key(|&patch_index| self.patch[patch_index].get("protocol").is_unset());
            for patch_index in unmatched {
                let patch_item = self.patch[patch_index];
                let is_named = !patch_item.get("name").is_unset();
                // A deletion that gives only a name, which no port has, matches nothing.
                if is_named
                    && is_deletion(patch_item)
                    && key_value(patch_item, &self.keys[0]).is_unset()
                {
                    continue;
                }
                let mut indexes = self.find_by_keys(patch_item)?;
                if is_named {
                    indexes.truncate(1);
                }
                self.claim(patch_index, indexes);
            }
        }
        Ok(())
    }

    /// Matches patch items to the ports of the same name, and removes them from `unmatched`.
    ///
    /// A port is skipped if only another unmatched patch item has its number. Returns whether
    /// anything was matched, in which case another call may match more.
    fn match_by_name(&mut self, unmatched: &mut Vec<usize>) -> bool {
        let by_name = indexes_by(self.items.iter().map(|item| item.get("name")));
        let by_number: Vec<_> = unmatched
            .iter()
            .map(|&patch_index| {
                self.find_by_keys(self.patch[patch_index])
                    .unwrap_or_default()
            })
            .collect();
        let mut is_matched_by_number = vec![false; self.items.len()];
        for &index in by_number.iter().flatten() {
            is_matched_by_number[index] = true;
        }
        for (&patch_index, own_matches) in unmatched.iter().zip(&by_number) {
            let named = by_name
                .get(&self.patch[patch_index].get("name"))
                .into_iter()
                .flatten()
                .copied();
            let unclaimed: Vec<_> = named.filter(|&index| !self.is_claimed[index]).collect();
            let exact = unclaimed.iter().find(|index| own_matches.contains(index));
            if let Some(&index) = exact.or_else(|| {
                unclaimed
                    .iter()
                    .find(|&&index| !is_matched_by_number[index])
            }) {
                self.claim(patch_index, vec![index]);
            }
        }
        let count = unmatched.len();
        unmatched.retain(|&patch_index| self.matches[patch_index].is_empty());
        unmatched.len() < count
    }
}
