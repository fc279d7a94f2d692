//! Comparing values as data.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::scalar::Scalar;
use super::value::Value;

/// Equal as data: spelling and the order of keys do not count.
impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        if self.is(*other) {
            true
        } else if self.is_map() {
            other.is_map() && self.pairs().count() == other.pairs().count() && {
                let theirs = other.lookup();
                self.entries().all(|(key, value)| value == theirs(key))
            }
        } else if self.is_seq() {
            other.is_seq() && self.items().eq(other.items())
        } else {
            self.scalar().is_some_and(|scalar| other.scalar() == Some(scalar))
        }
    }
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
                self.items().for_each(|item| item.hash(state));
                let unordered = self.entries().fold(0u64, |sum, entry| {
                    let mut hasher = DefaultHasher::new();
                    entry.hash(&mut hasher);
                    sum.wrapping_add(hasher.finish())
                });
                unordered.hash(state);
            }
        }
    }
}
