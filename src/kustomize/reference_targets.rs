//! Indexes the resources that a name reference may point at, so that `name_references` need not
//! compare each reference with every resource of that name. A base that a thousand tenants use has
//! a thousand resources of each name, which differ only in their namespace or their name's prefix.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::workspace::Workspace;
use crate::stream::ResourceId;

/// Resources, each list in the order of the output, and the same by their current namespace.
#[derive(Default)]
pub struct ByNamespace {
    all: Vec<ResourceId>,
    by_namespace: OnceCell<HashMap<String, Vec<ResourceId>>>,
}

impl ByNamespace {
    pub fn push(&mut self, id: ResourceId) {
        if self.all.last() != Some(&id) {
            self.all.push(id);
        }
    }

    /// Whether a search that reads them all takes long enough to be worth avoiding.
    pub fn is_many(&self) -> bool {
        self.all.len() > 8
    }

    /// A superset of those in `namespaces`, in no fixed order. `None` stands for all namespaces.
    pub fn within<'a>(
        &'a self,
        namespaces: Option<&[&str]>,
        workspace: &Workspace<'_>,
    ) -> impl Iterator<Item = ResourceId> + use<'a> {
        let lists: Vec<_> = match namespaces.filter(|_| self.is_many()) {
            None => vec![&self.all],
            Some(namespaces) => {
                let index = self.by_namespace.get_or_init(|| self.index(workspace));
                namespaces
                    .iter()
                    .filter_map(|name| index.get(*name))
                    .collect()
            }
        };
        lists.into_iter().flatten().copied()
    }

    fn index(&self, workspace: &Workspace<'_>) -> HashMap<String, Vec<ResourceId>> {
        let mut index: HashMap<_, Vec<_>> = HashMap::default();
        for &id in &self.all {
            let namespace = workspace.id(id).namespace.to_owned();
            index.entry(namespace).or_default().push(id);
        }
        index
    }
}

/// The resources that one reference may mean, before name prefixes and suffixes decide among them.
pub struct Candidates {
    pub ids: Vec<ResourceId>,
    /// By prefixes, and by suffixes.
    by_affixes: OnceCell<[AffixIndex; 2]>,
}

impl Candidates {
    pub fn new(ids: Vec<ResourceId>) -> Self {
        Self {
            ids,
            by_affixes: OnceCell::new(),
        }
    }

    /// A superset of the candidates whose prefixes and suffixes match those of `referrer`, in order.
    pub fn near(&self, referrer: ResourceId, workspace: &Workspace<'_>) -> Vec<ResourceId> {
        if self.ids.len() <= 8 {
            return self.ids.clone();
        }
        let affixes = |id| {
            let history = &workspace.tracking(id).history;
            [&history.prefixes[..], &history.suffixes[..]]
        };
        let indexes = self.by_affixes.get_or_init(|| {
            [0, 1].map(|end| AffixIndex::new(self.ids.iter().map(|&id| affixes(id)[end])))
        });
        let searches = indexes.iter().zip(affixes(referrer));
        let narrowest = searches
            .map(|(index, own)| index.matching(own))
            .min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>());
        let mut positions = narrowest.unwrap_or_default().concat();
        positions.sort_unstable();
        positions.into_iter().map(|at| self.ids[at]).collect()
    }
}

/// Positions in a list of candidates, by their list of prefixes or of suffixes. Two such lists match
/// if one ends with the other.
#[derive(Default)]
struct AffixIndex {
    by_whole_list: HashMap<Vec<String>, Vec<usize>>,
    by_ending: HashMap<Vec<String>, Vec<usize>>,
}

impl AffixIndex {
    fn new<'a>(lists: impl Iterator<Item = &'a [String]>) -> Self {
        let mut index = Self::default();
        for (position, list) in lists.enumerate() {
            index
                .by_whole_list
                .entry(list.to_vec())
                .or_default()
                .push(position);
            for start in 0..=list.len() {
                let ending = list[start..].to_vec();
                index.by_ending.entry(ending).or_default().push(position);
            }
        }
        index
    }

    fn matching(&self, own: &[String]) -> Vec<&[usize]> {
        let shorter = (1..=own.len()).map(|start| self.by_whole_list.get(&own[start..]));
        let all = shorter.chain([self.by_ending.get(own)]).flatten();
        all.map(Vec::as_slice).collect()
    }
}
