//! [`BindingIndex`] finds the bindings whose selectors may match a request. A cluster may have one
//! for each of a thousand tenants, and trying each on every resource would take quadratic time.

use foldhash::HashMap;

use super::matching::{KnownLabel, LabelOwner, RequiredLabel};

/// Bindings are given by their numbers.
#[derive(Default)]
pub struct BindingIndex<'a> {
    /// Those whose selectors require no label to have certain values.
    unfiled: Vec<usize>,
    /// The others, by one label that they require, and then by each value that it may have.
    by_label: HashMap<(LabelOwner, &'a str), HashMap<&'a str, Vec<usize>>>,
}

impl<'a> BindingIndex<'a> {
    /// `bindings` has the required labels of each binding. It is filed under the one that the fewest
    /// others require.
    pub fn new(bindings: &[Vec<RequiredLabel<'a>>]) -> Self {
        let mut counts: HashMap<&RequiredLabel<'_>, usize> = HashMap::default();
        for label in bindings.iter().flatten() {
            *counts.entry(label).or_default() += 1;
        }
        let mut index = Self::default();
        for (number, labels) in bindings.iter().enumerate() {
            let Some(label) = labels.iter().min_by_key(|label| counts.get(label)) else {
                index.unfiled.push(number);
                continue;
            };
            let by_value = index.by_label.entry((label.owner, label.key)).or_default();
            for value in &label.values {
                by_value.entry(value).or_default().push(number);
            }
        }
        index
    }

    /// In ascending order. `label` looks up a label of the resource or of its namespace.
    pub fn candidates<'r>(&self, label: impl Fn(LabelOwner, &str) -> KnownLabel<'r>) -> Vec<usize> {
        let mut numbers = self.unfiled.clone();
        for (&(owner, key), by_value) in &self.by_label {
            match label(owner, key) {
                KnownLabel::Absent => {}
                KnownLabel::Is(value) => numbers.extend(by_value.get(value).into_iter().flatten()),
                KnownLabel::Unknown => numbers.extend(by_value.values().flatten()),
            }
        }
        numbers.sort_unstable();
        numbers.dedup();
        numbers
    }
}
