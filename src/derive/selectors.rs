//! The shortest `select` for some of the resources.

use foldhash::{HashMap, HashMapExt, HashSet};
use indexmap::{IndexMap, IndexSet};
use krm_kube::Identity;
use krm_yaml::Node;

pub struct Selectors {
    /// By the indexes that the other functions take.
    identities: Vec<Identity>,
    /// The indexes of the resources of each kind.
    by_kind: HashMap<String, Vec<usize>>,
    /// By kind and name: whether only a namespace or a group tells some apart.
    namesakes: HashMap<(String, String), SameKindAndName>,
}

struct SameKindAndName {
    first: Identity,
    differ_in_namespace: bool,
    differ_in_group: bool,
}

/// What one selector says, besides its names.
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
        let mut namesakes = HashMap::new();
        for identity in identities.iter().cloned().chain(others.cloned()) {
            let key = (identity.kind().to_owned(), identity.shown_name().to_owned());
            let known = namesakes.entry(key).or_insert_with(|| SameKindAndName {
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
            namesakes,
        }
    }

    /// A step for exactly these resources. It goes by whole kinds where it can, so that it also
    /// fits a resource that the vendor adds or renames.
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

    /// Like `step`, for a step that works on everything unless it is told otherwise.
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

    pub fn by_name(&self, chosen: &[usize]) -> Node {
        let mut names: IndexMap<SelectorScope<'_>, Vec<Node>> = IndexMap::new();
        for identity in chosen.iter().map(|&index| &self.identities[index]) {
            let namesakes =
                &self.namesakes[&(identity.kind().to_owned(), identity.shown_name().to_owned())];
            let scope = SelectorScope {
                kind: identity.kind(),
                group: namesakes.differ_in_group.then(|| identity.group()),
                namespace: namesakes.differ_in_namespace.then(|| identity.namespace()),
            };
            names
                .entry(scope)
                .or_default()
                .push(glob(identity.shown_name()));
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

pub fn one_or_many(mut items: Vec<Node>) -> Node {
    if items.len() == 1 {
        items.remove(0)
    } else {
        Node::seq(items)
    }
}
