//! Compares values: equality as data, a hash that agrees with it, and finding edited entries.
//!
//! Formatting does not affect equality, so `{a: yes, b: 0x10}` equals `{b: 16, a: true}`. The
//! writer relies on this to decide whether old text can stay.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::node::Node;
use super::scalar::Scalar;
use super::value::Value;

/// Quoting, number notation and the order of keys are ignored.
impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        if self.is(*other) {
            true
        } else if self.is_map() {
            other.is_map() && have_equal_entries(*self, *other)
        } else if self.is_seq() {
            other.is_seq() && self.items().eq(other.items())
        } else {
            self.scalar()
                .is_some_and(|scalar| other.scalar() == Some(scalar))
        }
    }
}

fn have_equal_entries(left: Value<'_>, right: Value<'_>) -> bool {
    if left.pairs().count() != right.pairs().count() {
        return false;
    }
    left.entries().all(|(key, value)| value == right.get(key))
}

impl Eq for Value<'_> {}

impl Hash for Value<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.scalar() {
            Some(Scalar::String(text)) => text.hash(state),
            // Adding zero turns -0.0 into the 0.0 that it equals.
            Some(Scalar::Number(number)) => (number.as_f64() + 0.0).to_bits().hash(state),
            Some(Scalar::Bool(value)) => value.hash(state),
            Some(Scalar::Null) => {}
            None => {
                for item in self.items() {
                    item.hash(state);
                }
                unordered_hash(*self).hash(state);
            }
        }
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.value() == other.value()
    }
}

impl Eq for Node {}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value().hash(state);
    }
}

/// Hashes a map's entries so that their order does not affect the result.
fn unordered_hash(map: Value<'_>) -> u64 {
    let mut sum = 0u64;
    for entry in map.entries() {
        let mut hasher = DefaultHasher::new();
        entry.hash(&mut hasher);
        sum = sum.wrapping_add(hasher.finish());
    }
    sum
}

/// Calls `visit(key, old_value, new_value)` for each entry that was added, removed or edited
/// between two maps, so that validation can skip the rest.
///
/// Entries are compared by identity ([`Value::is`]), so a visited entry may still be equal as data.
/// If `new` was made by editing `old`, only the text of the edited keys is read.
pub fn for_each_edited_entry<'a>(
    old: Value<'a>,
    new: Value<'a>,
    mut visit: impl FnMut(&'a str, Value<'a>, Value<'a>),
) {
    let mut old_pairs = old.pairs().peekable();
    for (key, value) in new.pairs() {
        let before = match old_pairs.next_if(|(old_key, _)| old_key.is(key)) {
            Some((_, before)) => before,
            None => old.get(key.key_text()),
        };
        if !before.is(value) {
            visit(key.key_text(), before, value);
        }
    }
    if old_pairs.peek().is_none() {
        return;
    }
    for (key, before) in old_pairs {
        if !new.get(key.key_text()).exists() {
            visit(key.key_text(), before, Value::MISSING);
        }
    }
}
