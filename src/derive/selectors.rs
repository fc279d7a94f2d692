//! Writes the `select` and `except` of a derived step, so that it applies to exactly the chosen
//! resources.
//!
//! If more than two thirds of the resources of some kinds are chosen, the step selects those kinds
//! and lists the rest under `except`. Otherwise it lists the chosen ones by name.

use foldhash::{HashMap, HashMapExt, HashSet};
use indexmap::{IndexMap, IndexSet};
use krm_kube::Identity;
use krm_yaml::Node;

/// Knows all resources, and writes selectors for any subset of them.
pub struct Selectors {
    /// All resources. The methods take indexes into this list.
    identities: Vec<Identity>,
    /// The indexes of the resources of each kind.
    by_kind: HashMap<String, Vec<usize>>,
    /// For each kind and name, whether a selector needs a namespace or a group to be unambiguous.
    by_kind_and_name: HashMap<(String, String), SameKindAndName>,
}

/// How the resources that share a kind and a name differ.
struct SameKindAndName {
    first: Identity,
    differ_in_namespace: bool,
    differ_in_group: bool,
}

/// The fields of one selector other than `name`. Resources that agree in them share a selector.
#[derive(PartialEq, Eq, Hash)]
struct SelectorScope<'a> {
    kind: &'a str,
    group: Option<&'a str>,
    namespace: Option<&'a str>,
}

impl Selectors {
    /// `others` are identities that the resources may have by the time that a step runs.
    pub fn new<'a>(identities: Vec<Identity>, others: impl Iterator<Item = &'a Identity>) -> Self {
        let mut by_kind: HashMap<_, Vec<_>> = HashMap::new();
        for (index, identity) in identities.iter().enumerate() {
            by_kind
                .entry(identity.kind().to_owned())
                .or_default()
                .push(index);
        }
        let mut by_kind_and_name = HashMap::new();
        for identity in identities.iter().cloned().chain(others.cloned()) {
            let key = (
                identity.kind().to_owned(),
                identity.name_or_generate_name().to_owned(),
            );
            let known = by_kind_and_name
                .entry(key)
                .or_insert_with(|| SameKindAndName {
                    first: identity.clone(),
                    differ_in_namespace: false,
                    differ_in_group: false,
                });
            known.differ_in_namespace |= known.first.namespace() != identity.namespace();
            known.differ_in_group |= known.first.group() != identity.group();
        }
        Self {
            identities,
            by_kind,
            by_kind_and_name,
        }
    }

    /// The step `key: body` for exactly the chosen resources. It selects whole kinds where it can,
    /// so that it also covers resources that the vendor adds or renames.
    pub fn step(&self, chosen: &[usize], key: &str, body: Node) -> Node {
        let mut step = Node::empty_map();
        let kinds: IndexSet<_> = chosen
            .iter()
            .map(|&index| self.identities[index].kind())
            .collect();
        let of_kinds = kinds.iter().map(|&kind| &self.by_kind[kind]);
        let count_of_kinds: usize = of_kinds.clone().map(Vec::len).sum();
        if chosen.len() < 2 || 3 * chosen.len() <= 2 * count_of_kinds {
            step.insert("select", self.by_name(chosen));
        } else {
            let is_chosen: HashSet<_> = chosen.iter().collect();
            let left_out: Vec<_> = of_kinds
                .flatten()
                .filter(|index| !is_chosen.contains(index))
                .copied()
                .collect();
            let kinds = if kinds.len() > 2 && count_of_kinds == self.identities.len() {
                Node::string("*")
            } else {
                one_or_many(kinds.iter().map(|kind| glob(kind)).collect())
            };
            step.insert("select", Node::map([("kind", kinds)]));
            if !left_out.is_empty() {
                step.insert("except", self.by_name(&left_out));
            }
        }
        step.insert(key, body);
        step
    }

    /// Like [`Self::step`], for a step such as `labels`, which applies to everything if it has no
    /// `select`.
    pub fn broad_step(&self, chosen: &[usize], key: &str, body: Node) -> Node {
        if 3 * chosen.len() <= 2 * self.identities.len() {
            return self.step(chosen, key, body);
        }
        let is_chosen: HashSet<_> = chosen.iter().copied().collect();
        let left_out: Vec<_> = (0..self.identities.len())
            .filter(|index| !is_chosen.contains(index))
            .collect();
        let mut step = Node::empty_map();
        if !left_out.is_empty() {
            step.insert("except", self.by_name(&left_out));
        }
        step.insert(key, body);
        step
    }

    /// Selectors that list the chosen resources by kind and name.
    pub fn by_name(&self, chosen: &[usize]) -> Node {
        let mut names: IndexMap<SelectorScope<'_>, Vec<Node>> = IndexMap::new();
        for identity in chosen.iter().map(|&index| &self.identities[index]) {
            let shared = &self.by_kind_and_name[&(
                identity.kind().to_owned(),
                identity.name_or_generate_name().to_owned(),
            )];
            let scope = SelectorScope {
                kind: identity.kind(),
                group: shared.differ_in_group.then(|| identity.group()),
                namespace: shared.differ_in_namespace.then(|| identity.namespace()),
            };
            names
                .entry(scope)
                .or_default()
                .push(glob(identity.name_or_generate_name()));
        }
        let selector = |(scope, names): (SelectorScope<'_>, Vec<Node>)| {
            let entries = [
                ("group", scope.group.map(glob)),
                ("kind", Some(glob(scope.kind))),
                ("name", Some(one_or_many(names))),
                ("namespace", scope.namespace.map(glob)),
            ];
            Node::map(
                entries
                    .into_iter()
                    .filter_map(|(key, value)| Some((key, value?))),
            )
        };
        one_or_many(names.into_iter().map(selector).collect())
    }
}

/// A glob that matches only this text.
pub fn glob(text: &str) -> Node {
    Node::string(globset::escape(text).replace('\\', "\\\\"))
}

/// A list, or its only item without the list, as configs allow.
pub fn one_or_many(mut items: Vec<Node>) -> Node {
    if items.len() == 1 {
        items.remove(0)
    } else {
        Node::seq(items)
    }
}
