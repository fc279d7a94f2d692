//! Finding the line of a step's config that wrote a field.
//!
//! An edited value remembers the text that it replaced, not the config that it came from. So the
//! config is searched for a value like it, under keys like its own.

use krm_kube::validation::ValidationError;
use krm_yaml::{Node, Position, Segment, Trail, Value};

use crate::diff::name_of;
use crate::stream::StepRecord;

/// Each fault costs a walk of its step's config, and both may be many. So a run visits at most so
/// many values, and later faults get their step's own line.
const MOST_VISITS: usize = 5_000_000;

#[derive(Default)]
pub struct LineFinder {
    visits: usize,
}

impl LineFinder {
    /// The step's own line, if nothing in it is like the field: the fault may lie far from the edit.
    pub fn find(
        &mut self,
        step: &StepRecord,
        root: Value<'_>,
        fault: &ValidationError,
    ) -> Option<Position> {
        let like_the_field = if self.visits < MOST_VISITS {
            self.search(step, root, fault)
        } else {
            None
        };
        like_the_field
            .or_else(|| step.frame.position.clone())
            .or_else(|| step.configs.first()?.value().position())
    }

    fn search(
        &mut self,
        step: &StepRecord,
        root: Value<'_>,
        fault: &ValidationError,
    ) -> Option<Position> {
        // A missing field is the fault of the map that lacks it.
        let mut path = &fault.field[..];
        if !root.at(path).exists() {
            path = &path[..path.len().saturating_sub(1)];
        }
        let value = root.at(path);
        let keys: Vec<_> = path.iter().filter_map(Segment::key).collect();
        let names = names_on_the_way(root, path);

        // A place must share a key with the field.
        let mut best = Similarity {
            shared_keys: 0,
            has_only_its_names: true,
        };
        let mut position = None;
        for config in step.configs.iter().map(Node::value) {
            config.walk(|trail, written| {
                self.visits += 1;
                if matches!(trail.keys().next(), Some("select" | "except")) {
                    return false;
                }
                let shared_keys = shared_keys(trail, &keys);
                // Most places end here, before the costlier look at names.
                if shared_keys < best.shared_keys.max(1) {
                    return true;
                }
                let likeness = Similarity {
                    shared_keys,
                    has_only_its_names: has_only_names(trail, &names),
                };
                if likeness > best && could_have_made(written, value) {
                    best = likeness;
                    position = config.position_of_entry(&trail.path()).or(position.take());
                }
                true
            });
        }
        position
    }
}

/// How much a place in a config is like a field. The keys count first.
#[derive(PartialEq, PartialOrd)]
struct Similarity {
    shared_keys: usize,
    has_only_its_names: bool,
}

fn names_on_the_way<'a>(root: Value<'a>, path: &[Segment]) -> Vec<&'a str> {
    (0..=path.len())
        .filter_map(|length| name_of(root.at(&path[..length])))
        .collect()
}

/// False in a part of the config that is about another resource or item.
fn has_only_names(trail: &Trail<'_>, names: &[&str]) -> bool {
    let maps = trail.crumbs().iter().map(|crumb| crumb.parent);
    maps.filter_map(name_of)
        .all(|name| name == "*" || names.contains(&name))
}

/// How many keys two paths share at their ends. The `value` of a `set` step or of a JSON patch
/// stands for any one key.
fn shared_keys(trail: &Trail<'_>, keys: &[&str]) -> usize {
    let mut shared = 0;
    for (written, key) in trail.keys().rev().zip(keys.iter().rev()) {
        if written != *key {
            return shared + usize::from(written == "value");
        }
        shared += 1;
    }
    shared
}

fn could_have_made(written: Value<'_>, value: Value<'_>) -> bool {
    if written.is_map() {
        let agrees = |(key, child): (&str, Value<'_>)| {
            key.starts_with('$')
                || child
                    .text()
                    .is_none_or(|text| text == "*" || value.get(key).text() == Some(text))
        };
        value.is_map() && written.entries().all(agrees)
    } else if written.is_seq() {
        value.is_seq()
    } else {
        written.text() == value.text() && !value.is_map() && !value.is_seq()
    }
}
