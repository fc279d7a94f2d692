//! Which resources of one kind are most alike, for those that no name ties together.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashMapExt};
use krm_kube::kustomization::stable_name;
use krm_yaml::Value;

use crate::stream::Resource;

/// Below this, one resource was removed and another added.
const LEAST_LIKENESS: f64 = 0.5;
/// How much the names count, beside the content.
const WEIGHT_OF_NAME: f64 = 0.4;
/// How many others one resource is compared with, which keeps the search linear.
const MOST_CANDIDATES: usize = 24;

/// A resource as two sorted sets of hashes, each of a word in a place.
struct Profile<'a> {
    name: &'a str,
    of_name: Vec<u64>,
    of_content: Vec<u64>,
}

fn hash(value: impl std::hash::Hash) -> u64 {
    FixedState::default().hash_one(value)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
}

impl<'a> Profile<'a> {
    fn new(resource: &'a Resource) -> Self {
        let name = stable_name(resource.identity());
        let mut profile = Self {
            name,
            of_name: words(name).map(hash).collect(),
            of_content: Vec::new(),
        };
        for (key, value) in resource.root().entries() {
            match key {
                "apiVersion" | "kind" => {}
                "metadata" => {
                    for key in ["labels", "annotations"] {
                        profile.add(hash(key), value.get(key));
                    }
                }
                _ => profile.add(hash(key), value),
            }
        }
        for set in [&mut profile.of_name, &mut profile.of_content] {
            set.sort_unstable();
            set.dedup();
        }
        profile
    }

    fn add(&mut self, place: u64, value: Value<'_>) {
        if let Some(text) = value.text() {
            // A label that repeats the name is renamed along with it.
            if text == self.name {
                self.of_content.push(place);
            }
            self.of_content
                .extend(words(text).map(|word| hash((place, word))));
        }
        for item in value.items() {
            self.add(place, item);
        }
        for (key, child) in value.entries() {
            self.add(hash((place, key)), child);
        }
    }

    fn features(&self) -> impl Iterator<Item = u64> {
        self.of_name.iter().chain(&self.of_content).copied()
    }

    /// From 0 to 1.
    fn likeness(&self, other: &Self) -> f64 {
        let mut of_names = overlap(&self.of_name, &other.of_name);
        if self.name.contains(other.name) || other.name.contains(self.name) {
            of_names = f64::midpoint(of_names, 1.0);
        }
        if self.of_content.is_empty() && other.of_content.is_empty() {
            return of_names;
        }
        WEIGHT_OF_NAME * of_names
            + (1.0 - WEIGHT_OF_NAME) * overlap(&self.of_content, &other.of_content)
    }
}

/// The share of two sorted sets that is in both.
fn overlap(mut left: &[u64], mut right: &[u64]) -> f64 {
    let total = left.len() + right.len();
    let mut shared = 0;
    while let (Some(a), Some(b)) = (left.first(), right.first()) {
        shared += usize::from(a == b);
        left = &left[usize::from(a <= b)..];
        right = &right[usize::from(b <= a)..];
    }
    2.0 * shared as f64 / total.max(1) as f64
}

/// Pairs of an index into `old` and one into `new`, the most alike first. None is in two pairs.
pub fn best_pairs(old: &[&Resource], new: &[&Resource]) -> Vec<(usize, usize)> {
    if old.is_empty() || new.is_empty() {
        return Vec::new();
    }
    let new: Vec<_> = new.iter().map(|resource| Profile::new(resource)).collect();
    let mut holders: HashMap<u64, Vec<usize>> = HashMap::new();
    for (index, profile) in new.iter().enumerate() {
        for feature in profile.features() {
            holders.entry(feature).or_default().push(index);
        }
    }
    let mut scored = Vec::new();
    for (old_index, resource) in old.iter().enumerate() {
        let profile = Profile::new(resource);
        for new_index in candidates(&profile, &holders, new.len()) {
            let likeness = profile.likeness(&new[new_index]);
            if likeness >= LEAST_LIKENESS {
                scored.push((likeness, old_index, new_index));
            }
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));

    let (mut is_old_taken, mut is_new_taken) = (vec![false; old.len()], vec![false; new.len()]);
    let mut pairs = Vec::new();
    for (_, old_index, new_index) in scored {
        if !is_old_taken[old_index] && !is_new_taken[new_index] {
            (is_old_taken[old_index], is_new_taken[new_index]) = (true, true);
            pairs.push((old_index, new_index));
        }
    }
    pairs
}

/// All of a few, and else those that share its rarest features.
fn candidates(
    profile: &Profile<'_>,
    holders: &HashMap<u64, Vec<usize>>,
    count: usize,
) -> Vec<usize> {
    if count <= MOST_CANDIDATES {
        return (0..count).collect();
    }
    let mut lists: Vec<_> = profile
        .features()
        .filter_map(|feature| holders.get(&feature))
        .collect();
    lists.sort_by_key(|list| list.len());
    let mut found = Vec::new();
    for list in lists {
        // What many share tells nothing, unless there is nothing else to go by.
        if found.len() == MOST_CANDIDATES || (list.len() > MOST_CANDIDATES && !found.is_empty()) {
            break;
        }
        for &index in list.iter().take(MOST_CANDIDATES) {
            if found.len() < MOST_CANDIDATES && !found.contains(&index) {
                found.push(index);
            }
        }
    }
    found
}
