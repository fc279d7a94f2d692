//! Which items of a keyed list each item of a patch is for.
//!
//! Only the list's own items can be matched, so two items of one patch never become one.

use std::collections::HashMap;

use krm_kube::schema::MergeKey;
use krm_yaml::Value;

use super::directives::is_deletion;
use super::error::PatchError;
use super::lists::key_value;

type MatchResult<T> = std::result::Result<T, PatchError>;

/// For each item of the patch, the indexes of the items that it is for. One with none is new.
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

struct Matcher<'a, 'b> {
    items: Vec<Value<'a>>,
    patch: &'b [Value<'a>],
    keys: &'b [MergeKey<'a>],
    by_first_key: HashMap<Value<'a>, Vec<usize>>,
    /// For each item, whether no further item of the patch can be for it.
    is_taken: Vec<bool>,
    matches: Vec<Vec<usize>>,
}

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
            is_taken: vec![false; items.len()],
            matches: vec![Vec::new(); patch.len()],
            items,
            patch,
            keys,
        }
    }

    fn take(&mut self, number: usize, indexes: Vec<usize>) {
        for &index in &indexes {
            self.is_taken[index] = true;
        }
        self.matches[number] = indexes;
    }

    fn match_by_keys(&mut self) -> MatchResult<()> {
        let first_key = self.keys[0];
        let in_patch = indexes_by(
            self.patch
                .iter()
                .map(|wanted| key_value(*wanted, &first_key)),
        );
        for (number, &wanted) in self.patch.iter().enumerate() {
            let mut indexes = self.with_keys_of(wanted)?;
            let key = key_value(wanted, &first_key);
            let [count_in_patch, count_in_list] = [&in_patch, &self.by_first_key]
                .map(|indexes| indexes.get(&key).map_or(0, Vec::len));
            if is_deletion(wanted) {
                self.take(number, indexes);
            } else if count_in_patch > 1 && count_in_patch == count_in_list {
                // Repeats pair off in order, as they do after an earlier run.
                indexes.truncate(1);
                self.take(number, indexes);
            } else {
                self.matches[number] = indexes;
            }
        }
        Ok(())
    }

    /// The free items that have the keys of an item of the patch.
    ///
    /// A key that the patch leaves out matches the only candidate, or else the default:
    /// `{port: 53}` means the UDP port if there is no other, and else the TCP port.
    fn with_keys_of(&self, wanted: Value<'a>) -> MatchResult<Vec<usize>> {
        let first_key = &self.keys[0];
        if key_value(wanted, first_key).is_unset() {
            let message = format!(
                "this list merges by `{}`, which an item of the patch lacks; \
                add it, or start the list with `{{$patch: replace}}`",
                first_key.name
            );
            return Err(PatchError::in_patch(wanted, message));
        }
        let agrees = |index: usize, key: &MergeKey<'a>| {
            key_value(self.items[index], key) == key_value(wanted, key)
        };
        let mut found = self
            .by_first_key
            .get(&key_value(wanted, first_key))
            .cloned()
            .unwrap_or_default();
        found.retain(|&index| !self.is_taken[index]);
        for key in self
            .keys
            .iter()
            .filter(|key| !wanted.get(key.name).is_unset())
        {
            found.retain(|&index| agrees(index, key));
        }
        if found.len() > 1 {
            for key in self
                .keys
                .iter()
                .filter(|key| !key_value(wanted, key).exists())
            {
                if found.iter().any(|&index| !agrees(index, key)) {
                    let message = format!(
                        "several items match this one of the patch; give it `{}` too",
                        key.name
                    );
                    return Err(PatchError::in_patch(wanted, message));
                }
            }
            found.retain(|&index| self.keys.iter().all(|key| agrees(index, key)));
        }
        Ok(found)
    }
}

/// Ports.
impl Matcher<'_, '_> {
    /// A port is known by its name first, and then by its number. Each is matched once.
    fn match_ports(&mut self) -> MatchResult<()> {
        let (deletions, others): (Vec<_>, Vec<_>) =
            (0..self.patch.len()).partition(|&number| is_deletion(self.patch[number]));
        for mut waiting in [deletions, others] {
            while self.match_by_name(&mut waiting) {}
            // One without a protocol takes what is left.
            waiting.sort_by_key(|&number| self.patch[number].get("protocol").is_unset());
            for number in waiting {
                let wanted = self.patch[number];
                let is_named = !wanted.get("name").is_unset();
                if is_named && is_deletion(wanted) && key_value(wanted, &self.keys[0]).is_unset() {
                    continue;
                }
                let mut indexes = self.with_keys_of(wanted)?;
                if is_named {
                    indexes.truncate(1);
                }
                self.take(number, indexes);
            }
        }
        Ok(())
    }

    /// Matches those of `waiting` whose name a port has, unless another of them gives that port's
    /// number. Returns whether it matched any, which may free more.
    fn match_by_name(&mut self, waiting: &mut Vec<usize>) -> bool {
        let by_name = indexes_by(self.items.iter().map(|item| item.get("name")));
        let by_number: Vec<_> = waiting
            .iter()
            .map(|&number| self.with_keys_of(self.patch[number]).unwrap_or_default())
            .collect();
        let mut is_asked_for = vec![false; self.items.len()];
        for &index in by_number.iter().flatten() {
            is_asked_for[index] = true;
        }
        for (&number, own) in waiting.iter().zip(&by_number) {
            let named = by_name
                .get(&self.patch[number].get("name"))
                .into_iter()
                .flatten()
                .copied();
            let free: Vec<_> = named.filter(|&index| !self.is_taken[index]).collect();
            let exact = free.iter().find(|index| own.contains(index));
            if let Some(&index) = exact.or_else(|| free.iter().find(|&&index| !is_asked_for[index]))
            {
                self.take(number, vec![index]);
            }
        }
        let count = waiting.len();
        waiting.retain(|&number| self.matches[number].is_empty());
        waiting.len() < count
    }
}
