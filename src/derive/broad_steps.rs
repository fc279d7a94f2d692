//! Finds the steps of a derived overlay that explain many differences at once: `namespace`,
//! `rename`, `labels` and `annotations`.
//!
//! Each function guesses a step from the differences, such as `rename: {prefix: prod-}` if many
//! names gain that prefix. It offers a few variants of the step to [`DeriveProgress::take_best`],
//! which runs them and keeps the one that helps most.

use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};
use krm_yaml::{Node, Segment, Value};

use super::progress::{DeriveProgress, ResourcePair};
use super::selectors::{glob, one_or_many};
use crate::functions::has_fixed_name;

/// The most guesses to try for one type of step, since each costs a run over all resources. Patches
/// cover the rest.
const MAX_GUESSES: usize = 8;
/// The most resources that get a `rename` step of their own.
const MAX_SINGLE_RENAMES: usize = 50;

/// The [`MAX_GUESSES`] groups with the most members, largest first.
pub fn largest<K: Hash + Eq, V>(
    mut groups: IndexMap<K, Vec<V>>,
) -> impl Iterator<Item = (K, Vec<V>)> {
    groups.sort_by(|_, a, _, b| b.len().cmp(&a.len()));
    groups.into_iter().take(MAX_GUESSES)
}

/// A copy of a map with one more entry.
fn with(map: &Node, key: &str, value: Node) -> Node {
    let mut map = map.clone();
    map.insert(key, value);
    map
}

/// Adds `rewrite: [$]`, with which a step also updates the old name in fields that are not known
/// references.
fn rewriting_all(body: &Node) -> Node {
    with(body, "rewrite", Node::seq([Node::string("$")]))
}

fn yes() -> Node {
    Node::plain("true")
}

/// Tries a `namespace` step for each namespace that resources or references move to.
pub fn move_namespaces(progress: &mut DeriveProgress<'_>) {
    // From each new namespace to the old ones. References count too, since they may name a
    // namespace that no resource is in.
    let mut moves: IndexMap<String, Vec<String>> = IndexMap::new();
    for pair in &progress.pairs {
        for difference in &pair.differences {
            let path = difference.field.path();
            let is_own = path.len() == 2 && path[0].key() == Some("metadata");
            let is_namespace = match path.last().and_then(Segment::key) {
                Some("namespace") => is_own || difference.old().exists(),
                Some("name") => is_own && pair.current.identity().is_namespace(),
                _ => false,
            };
            if is_namespace && let Some(to) = difference.new().as_str() {
                moves
                    .entry(to.to_owned())
                    .or_default()
                    .push(difference.old().text().unwrap_or_default().to_owned());
            }
        }
    }
    for (to, from) in largest(moves) {
        let from: IndexSet<_> = from.into_iter().filter(|from| !from.is_empty()).collect();
        move_namespace(progress, &from, &to);
    }
}

fn move_namespace(progress: &mut DeriveProgress<'_>, from: &IndexSet<String>, to: &str) {
    let names = Node::seq(from.iter().map(|from| Node::string(from.as_str())));
    let body = Node::map([("name", Node::string(to)), ("from", names)]);
    let moving = progress.indexes(|pair| {
        let (now, target) = (pair.current.identity(), pair.target.identity());
        (now.namespace() != to && target.namespace() == to)
            || (now.is_namespace() && now.name() != to && target.name() == to)
    });
    let selectors = progress.selectors();
    let everything = |body: Node| Node::map([("namespace", body)]);
    // Charts leave `namespace` out of some resources. This variant does not add one to them.
    let in_old_namespaces = |body: Node| {
        let old = Node::map([(
            "namespace",
            one_or_many(from.iter().map(|from| glob(from)).collect()),
        )]);
        Node::map([("select", old), ("namespace", body)])
    };
    let only_moving = |body: Node| selectors.broad_step(&moving, "namespace", body);
    let scopes: [&dyn Fn(Node) -> Node; 3] = [&everything, &in_old_namespaces, &only_moving];
    let variants = scopes
        .into_iter()
        .flat_map(|scope| [scope(body.clone()), scope(rewriting_all(&body))]);
    progress.take_best(variants.map(|step| vec![step]));
}

/// Tries a `rename` step for each prefix and suffix that names gain, and then one step for each
/// other resource whose name changes.
pub fn rename(progress: &mut DeriveProgress<'_>) {
    let mut by_affixes: IndexMap<(String, String), Vec<usize>> = IndexMap::new();
    for (index, pair) in progress.pairs.iter().enumerate() {
        let (now, target) = (
            pair.current.identity().name(),
            pair.target.identity().name(),
        );
        if is_renamed(pair)
            && let Some((prefix, suffix)) = target.split_once(now)
        {
            by_affixes
                .entry((prefix.to_owned(), suffix.to_owned()))
                .or_default()
                .push(index);
        }
    }
    for ((prefix, suffix), chosen) in largest(by_affixes) {
        let affixes = [("prefix", prefix), ("suffix", suffix)].into_iter();
        let body = Node::map(
            affixes
                .filter(|(_, text)| !text.is_empty())
                .map(|(key, text)| (key, Node::string(text))),
        );
        let selectors = progress.selectors();
        let mut variants = Vec::new();
        for body in rename_variants(&body) {
            // No `select` is needed for kinds such as CRDs: `rename` leaves their names alone by
            // itself.
            variants.push(vec![Node::map([("rename", body.clone())])]);
            if chosen.len() > 1 {
                variants.push(vec![selectors.broad_step(&chosen, "rename", body)]);
            }
        }
        progress.take_best(variants);
    }

    let mut others = progress.indexes(is_renamed);
    others.truncate(MAX_SINGLE_RENAMES);
    if others.is_empty() {
        return;
    }
    let selectors = progress.selectors();
    let mut variants = [Vec::new(), Vec::new(), Vec::new()];
    for index in others {
        let body = Node::map([(
            "name",
            Node::string(progress.pairs[index].target.identity().name()),
        )]);
        for (steps, body) in variants.iter_mut().zip(rename_variants(&body)) {
            steps.push(selectors.step(&[index], "rename", body));
        }
    }
    progress.take_best(variants);
}

fn is_renamed(pair: &ResourcePair<'_>) -> bool {
    let (now, target) = (pair.current.identity(), pair.target.identity());
    now.name() != target.name()
        && !now.name().is_empty()
        && !target.name().is_empty()
        && !has_fixed_name(now)
}

/// The plain step, then one that also updates DNS addresses, then one that updates every field.
fn rename_variants(body: &Node) -> [Node; 3] {
    let with_addresses = with(body, "addresses", yes());
    [
        body.clone(),
        with_addresses.clone(),
        rewriting_all(&with_addresses),
    ]
}

/// Tries steps for the labels or annotations that change in the same way on several resources.
/// `map` is `labels` or `annotations`, which is also the step's name.
pub fn set_metadata(progress: &mut DeriveProgress<'_>, map: &'static str) {
    // From a key and its new value (`None` if it is removed) to the pairs with that change.
    let mut changes: IndexMap<(String, Option<String>), Vec<usize>> = IndexMap::new();
    for (index, pair) in progress.pairs.iter().enumerate() {
        for difference in &pair.differences {
            let new = difference.new();
            if let [metadata, field, Segment::Key(key)] = &difference.field.path()[..]
                && (metadata.key(), field.key()) == (Some("metadata"), Some(map))
                && (new.as_str().is_some() || !new.exists())
            {
                changes
                    .entry((key.to_string(), new.as_str().map(str::to_owned)))
                    .or_default()
                    .push(index);
            }
        }
    }
    changes.retain(|_, changed| changed.len() > 1 || progress.pairs.len() == 1);

    // Keys that end up on the same set of resources share one step.
    let mut by_holders: IndexMap<Vec<usize>, Vec<_>> = IndexMap::new();
    for ((key, value), _) in largest(changes) {
        let holders = progress
            .indexes(|pair| entry(pair.target.root(), map, &key).text() == value.as_deref());
        by_holders.entry(holders).or_default().push((key, value));
    }
    for (holders, entries) in by_holders {
        let body = metadata_body(entries);
        let mut bodies = vec![body.clone(), with(&body, "includeTemplates", yes())];
        if map == "labels" {
            bodies.push(with(&body, "includeSelectors", yes()));
        }
        let selectors = progress.selectors();
        progress.take_best(
            bodies
                .into_iter()
                .map(|body| vec![selectors.broad_step(&holders, map, body)]),
        );
    }
}

fn entry<'a>(root: Value<'a>, map: &str, key: &str) -> Value<'a> {
    root.get("metadata").get(map).get(key)
}

/// The step's config, with `set` for the keys that have a value and `remove` for the others.
fn metadata_body(entries: Vec<(String, Option<String>)>) -> Node {
    let (mut set, mut remove) = (Vec::new(), Vec::new());
    for (key, value) in entries {
        match value {
            Some(value) => set.push((key, Node::string(value))),
            None => remove.push(Node::string(key)),
        }
    }
    let parts = [("set", Node::map(set)), ("remove", Node::seq(remove))];
    Node::map(
        parts
            .into_iter()
            .filter(|(_, part)| part.value().has_children()),
    )
}
