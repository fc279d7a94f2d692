//! An index of a stream's resources by kind, name, namespace, labels and annotations. Without it,
//! a thousand steps or patches that each select a few resources by a label would each read the
//! whole stream.
//!
//! Entries are only ever added, so a search also returns resources that matched before an edit. The
//! caller checks each candidate.

use std::collections::BTreeSet;

use krm_kube::annotations;
use krm_kube::label_query::LabelQuery;

use super::id::ResourceId;
use super::resource::Resource;

/// Building the index costs about as much as this many passes over the stream, so the first
/// searches do without it.
const SEARCHES_WITHOUT_INDEX: usize = 32;

/// A part of a resource that can be looked up.
#[derive(Clone, Copy)]
pub enum MetadataField<'a> {
    /// In any letter case.
    Kind,
    Name,
    Namespace,
    /// The value of the label with this key.
    Label(&'a str),
    Annotation(&'a str),
}

/// Something that is known about the value of a field, as the start of a key in the index.
pub struct MetadataClue(String);

/// Separates the parts of a key.
const END: char = '\0';

impl MetadataClue {
    pub fn equals(field: MetadataField<'_>, value: &str) -> Self {
        let Self(mut key) = Self::starts_with(field, value);
        key.push(END);
        Self(key)
    }

    pub fn starts_with(field: MetadataField<'_>, start: &str) -> Self {
        Self(match field {
            MetadataField::Kind => format!("k{}", start.to_lowercase()),
            MetadataField::Name => format!("n{start}"),
            MetadataField::Namespace => format!("s{start}"),
            MetadataField::Label(key) => format!("l{key}{END}{start}"),
            MetadataField::Annotation(key) => format!("a{key}{END}{start}"),
        })
    }

    pub fn name_ends_with(end: &str) -> Self {
        Self(std::iter::once('r').chain(end.chars().rev()).collect())
    }

    /// The clues under which a resource of this name and namespace is found.
    pub fn of_name(name: &str, namespace: &str) -> [Self; 3] {
        [
            Self::equals(MetadataField::Name, name),
            Self::name_ends_with(name),
            Self::equals(MetadataField::Namespace, namespace),
        ]
    }
}

/// A resource that is wanted has at least one of these clues.
pub type AnyOfClues = Vec<MetadataClue>;

#[derive(Default)]
pub struct MetadataIndex {
    searches: usize,
    entries: BTreeSet<(String, ResourceId)>,
    /// How many resources have been indexed at least once.
    indexed: usize,
    /// The resources that have been edited since they were indexed.
    stale: Vec<ResourceId>,
}

impl MetadataIndex {
    pub fn note_edit(&mut self, id: ResourceId) {
        if id.index() < self.indexed && self.stale.last() != Some(&id) {
            self.stale.push(id);
        }
    }

    /// Returns the resources that may meet all `requirements`, possibly with duplicates. `None`
    /// means that the search was not narrowed to `at_most` resources.
    ///
    /// `resources` must be indexed by id. `more_clues` gives further ways to find a resource.
    pub fn search(
        &mut self,
        requirements: impl FnOnce() -> Vec<AnyOfClues>,
        at_most: usize,
        resources: &[Resource],
        more_clues: impl Fn(ResourceId) -> Vec<MetadataClue>,
    ) -> Option<Vec<ResourceId>> {
        self.searches += 1;
        if self.searches <= SEARCHES_WITHOUT_INDEX {
            return None;
        }
        let requirements = Some(requirements()).filter(|all| !all.is_empty())?;
        self.refresh(resources, more_clues);
        // The rarest requirement is enough. Raising the limit in steps finds it without reading all
        // the entries of the others.
        let mut limit = 8;
        loop {
            for clues in &requirements {
                let all = clues.iter().flat_map(|clue| self.with_clue(clue));
                let found: Vec<_> = all.take(limit + 1).collect();
                if found.len() <= limit {
                    return Some(found);
                }
            }
            if limit >= at_most {
                return None;
            }
            limit *= 4;
        }
    }

    fn with_clue(&self, MetadataClue(start): &MetadataClue) -> impl Iterator<Item = ResourceId> {
        let from_start = self.entries.range((start.clone(), ResourceId::FIRST)..);
        from_start.map_while(move |(key, id)| key.starts_with(start).then_some(*id))
    }

    fn refresh(
        &mut self,
        resources: &[Resource],
        more_clues: impl Fn(ResourceId) -> Vec<MetadataClue>,
    ) {
        let mut ids = std::mem::take(&mut self.stale);
        ids.sort_unstable();
        ids.dedup();
        ids.extend((self.indexed..resources.len()).map(ResourceId::new));
        self.indexed = resources.len();
        for id in ids {
            let clues = clues_of(&resources[id.index()]).chain(more_clues(id));
            self.entries
                .extend(clues.map(|MetadataClue(key)| (key, id)));
        }
    }
}

fn clues_of(resource: &Resource) -> impl Iterator<Item = MetadataClue> {
    let (identity, root) = (resource.identity(), resource.root());
    let labels = root.get("metadata").get("labels").entries();
    let labels = labels.map(|(key, value)| (MetadataField::Label(key), value));
    let annotations = annotations::of(root).entries();
    let annotations = annotations.map(|(key, value)| (MetadataField::Annotation(key), value));
    // A null is an empty string to some selectors, and the word `null` to others.
    let of_maps = labels.chain(annotations).flat_map(|(field, value)| {
        let texts = [Some(value.raw_text()), value.is_unset().then_some("")];
        let texts = texts.into_iter().flatten();
        texts.map(move |text| MetadataClue::equals(field, text))
    });
    MetadataClue::of_name(identity.name_or_generate_name(), identity.namespace())
        .into_iter()
        .chain([MetadataClue::equals(MetadataField::Kind, identity.kind())])
        .chain(of_maps)
}

/// What the index can use of a label selector. `field` makes the field for one of its keys.
pub fn clues_of_query<'a>(
    query: &'a LabelQuery,
    field: fn(&'a str) -> MetadataField<'a>,
) -> impl Iterator<Item = AnyOfClues> {
    query
        .required_labels()
        .map(move |(key, values)| match values {
            Some(values) => {
                let values = values.into_iter();
                values
                    .map(|value| MetadataClue::equals(field(key), value))
                    .collect()
            }
            None => vec![MetadataClue::starts_with(field(key), "")],
        })
}

#[cfg(test)]
mod tests {
    use krm_yaml::Node;

    use super::*;

    fn named(name: &str) -> Resource {
        let metadata = Node::map([("name", Node::string(name))]);
        Resource::generated(Node::map([
            ("kind", Node::string("Pod")),
            ("metadata", metadata),
        ]))
    }

    #[test]
    fn the_rarest_requirement_narrows_the_search_and_edits_are_seen() {
        let mut resources: Vec<_> = (0..100).map(|n| named(&format!("web-{n}-a"))).collect();
        let mut index = MetadataIndex {
            searches: SEARCHES_WITHOUT_INDEX,
            ..MetadataIndex::default()
        };
        let search = |index: &mut MetadataIndex, resources: &[Resource], clue| {
            let pods = vec![MetadataClue::equals(MetadataField::Kind, "pod")];
            let found = index.search(|| vec![pods, vec![clue]], 20, resources, |_| Vec::new());
            found.map(|ids| Vec::from_iter(ids.into_iter().map(ResourceId::index)))
        };
        let starting = |start| MetadataClue::starts_with(MetadataField::Name, start);
        assert_eq!(
            search(&mut index, &resources, starting("web-7-")),
            Some(vec![7])
        );
        assert_eq!(
            search(
                &mut index,
                &resources,
                MetadataClue::name_ends_with("-42-a")
            ),
            Some(vec![42])
        );
        assert_eq!(search(&mut index, &resources, starting("web-")), None);

        resources[3] = named("db");
        index.note_edit(ResourceId::new(3));
        assert_eq!(search(&mut index, &resources, starting("d")), Some(vec![3]));
    }
}
