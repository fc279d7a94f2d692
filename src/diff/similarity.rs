//! Detects renamed resources by how similar their names and content are, much as git detects
//! renamed files.
//!
//! This is the last pass of `pairing.rs`, for resources of one kind that could not be matched by
//! name. It pairs the Deployment `web` with `web-v2`, say, if most of their fields are the same.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashMapExt};
use krm_kube::kustomization::stable_name;
use krm_yaml::Value;

use crate::stream::Resource;

/// Below this score, one resource counts as removed and the other as added.
const MIN_SIMILARITY: f64 = 0.5;
/// The share of the score that comes from the names. The rest comes from the content.
const NAME_WEIGHT: f64 = 0.4;
/// How many new resources each old one is compared with, which keeps the search linear.
const MAX_CANDIDATES: usize = 24;

/// A resource reduced to two sorted sets of hashes, called features.
struct ResourceFeatures<'a> {
    name: &'a str,
    /// One for each word of the name.
    name_hashes: Vec<u64>,
    /// One for each word of each value, hashed together with the path of its field.
    content_hashes: Vec<u64>,
}

fn hash(value: impl std::hash::Hash) -> u64 {
    FixedState::default().hash_one(value)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
}

impl<'a> ResourceFeatures<'a> {
    fn new(resource: &'a Resource) -> Self {
        let name = stable_name(resource.identity());
        let mut features = Self {
            name,
            name_hashes: words(name).map(hash).collect(),
            content_hashes: Vec::new(),
        };
        for (key, value) in resource.root().entries() {
            match key {
                "apiVersion" | "kind" => {}
                "metadata" => {
                    for key in ["labels", "annotations"] {
                        features.add(hash(key), value.get(key));
                    }
                }
                _ => features.add(hash(key), value),
            }
        }
        for set in [&mut features.name_hashes, &mut features.content_hashes] {
            set.sort_unstable();
            set.dedup();
        }
        features
    }

    /// Adds the features of `value`. List indexes are not part of `path_hash`, so order is ignored.
    fn add(&mut self, path_hash: u64, value: Value<'_>) {
        if let Some(text) = value.text() {
            // A value that repeats the name, such as a label, is renamed along with the resource.
            // Give it a feature that does not depend on the name.
            if text == self.name {
                self.content_hashes.push(path_hash);
            }
            self.content_hashes
                .extend(words(text).map(|word| hash((path_hash, word))));
        }
        for item in value.items() {
            self.add(path_hash, item);
        }
        for (key, child) in value.entries() {
            self.add(hash((path_hash, key)), child);
        }
    }

    fn all(&self) -> impl Iterator<Item = u64> {
        self.name_hashes.iter().chain(&self.content_hashes).copied()
    }

    /// A score from 0 (nothing in common) to 1 (the same).
    fn similarity(&self, other: &Self) -> f64 {
        let mut name_similarity = overlap(&self.name_hashes, &other.name_hashes);
        if self.name.contains(other.name) || other.name.contains(self.name) {
            name_similarity = f64::midpoint(name_similarity, 1.0);
        }
        if self.content_hashes.is_empty() && other.content_hashes.is_empty() {
            return name_similarity;
        }
        NAME_WEIGHT * name_similarity
            + (1.0 - NAME_WEIGHT) * overlap(&self.content_hashes, &other.content_hashes)
    }
}

/// The Dice coefficient of two sorted sets: the share of all their elements that is in both.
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

/// Returns `(old index, new index)` pairs, the most similar first. No resource is in two pairs.
pub fn best_pairs(old: &[&Resource], new: &[&Resource]) -> Vec<(usize, usize)> {
    if old.is_empty() || new.is_empty() {
        return Vec::new();
    }
    let new: Vec<_> = new
        .iter()
        .map(|resource| ResourceFeatures::new(resource))
        .collect();
    let mut new_by_feature: HashMap<u64, Vec<usize>> = HashMap::new();
    for (index, features) in new.iter().enumerate() {
        for feature in features.all() {
            new_by_feature.entry(feature).or_default().push(index);
        }
    }
    let mut scored = Vec::new();
    for (old_index, resource) in old.iter().enumerate() {
        let features = ResourceFeatures::new(resource);
        for new_index in candidates(&features, &new_by_feature, new.len()) {
            let similarity = features.similarity(&new[new_index]);
            if similarity >= MIN_SIMILARITY {
                scored.push((similarity, old_index, new_index));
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

/// The indexes of the new resources worth scoring: all `count` of them if they are few, and
/// otherwise those that share the rarest of `features`.
fn candidates(
    features: &ResourceFeatures<'_>,
    new_by_feature: &HashMap<u64, Vec<usize>>,
    count: usize,
) -> Vec<usize> {
    if count <= MAX_CANDIDATES {
        return (0..count).collect();
    }
    let mut lists: Vec<_> = features
        .all()
        .filter_map(|feature| new_by_feature.get(&feature))
        .collect();
    lists.sort_by_key(|list| list.len());
    let mut found = Vec::new();
    for list in lists {
        // A feature that many resources share says little, so use it only if there is no other.
        if found.len() == MAX_CANDIDATES || (list.len() > MAX_CANDIDATES && !found.is_empty()) {
            break;
        }
        for &index in list.iter().take(MAX_CANDIDATES) {
            if found.len() < MAX_CANDIDATES && !found.contains(&index) {
                found.push(index);
            }
        }
    }
    found
}
