//! A full-text index of a stream, which finds the resources that may mention a name. Without it, an
//! overlay with many small steps, such as renames, would read every resource once for each step.
//!
//! Text is indexed by token: a run of ASCII letters and digits, in any letter case. `db.shop.svc`
//! has the tokens `db`, `shop` and `svc`. A search may return resources that do not match, but
//! never misses one that has the whole token.

use std::hash::{BuildHasher, Hasher};

use foldhash::HashMap;
use krm_kube::text_fields::Texts;
use krm_kube::{certificates, label_selectors, references, text_fields};
use krm_yaml::Value;

use super::id::ResourceId;
use super::resource::Resource;

/// Building the index costs about as much as this many passes over the stream, so the first
/// searches do without it.
const SEARCHES_WITHOUT_INDEX: usize = 8;

/// The part of a resource to search.
#[derive(Clone, Copy)]
pub enum Within {
    /// Any key or value, including text in base64 and the host names in certificates.
    Text,
    /// The keys and values of label selectors.
    Selectors,
    /// The names in references that have no namespace, but would need one if their target moved to
    /// another namespace.
    BareReferences,
}

/// What a step wants to know of the resources that mention a term.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Question {
    /// Must the mentions of a namespace change, now that some resources leave it?
    FollowsMove,
    /// Do the mentions of a name refer to a resource that has no namespace yet?
    NeedsNamespacelessTarget,
}

/// Whether a search returns the resources whose mentions are settled.
#[derive(Clone, Copy)]
pub enum Settled {
    Included,
    SkippedFor(Question),
}

#[derive(Default)]
pub struct TokenIndex {
    /// How many searches have been made so far.
    searches: usize,
    hasher: foldhash::fast::RandomState,
    /// The resources that contain each token, by the hash of the token and its `Within`.
    occurrences: HashMap<u64, Vec<TokenOccurrence>>,
    /// How many of a token's occurrences, from the start of its list, are settled, and for what.
    settled: HashMap<u64, SettledOccurrences>,
    /// By id, how many times the resource has been indexed.
    generations: Vec<u32>,
    /// The resources that have been edited since they were indexed.
    stale: Vec<ResourceId>,
}

/// Records that a resource contains a token. Indexing the resource again raises its generation,
/// which makes its old occurrences obsolete without having to find them.
#[derive(Clone, Copy, PartialEq)]
struct TokenOccurrence {
    id: ResourceId,
    generation: u32,
}

struct SettledOccurrences {
    count: usize,
    question: Question,
    /// Several terms can have the same token.
    term: String,
}

/// Splits text into runs of letters and digits. The name `db` is thus found in `db-0`,
/// `db.shop.svc` and `DB_SERVICE_HOST`.
fn tokens(text: &str) -> impl Iterator<Item = &[u8]> {
    text.as_bytes()
        .split(|byte| !byte.is_ascii_alphanumeric())
        .filter(|token| !token.is_empty())
}

impl TokenIndex {
    /// Marks a resource to be indexed again before the next search.
    pub fn note_edit(&mut self, id: ResourceId) {
        if id.index() < self.generations.len() && self.stale.last() != Some(&id) {
            self.stale.push(id);
        }
    }

    /// Returns the resources that may contain one of `terms`, possibly with duplicates. `None`
    /// means that the search was not narrowed, and the caller must consider every resource.
    /// `resources` must be indexed by id.
    pub fn search(
        &mut self,
        terms: impl IntoIterator<Item = impl AsRef<str>>,
        within: Within,
        settled: Settled,
        resources: &[Resource],
    ) -> Option<Vec<ResourceId>> {
        self.searches += 1;
        if self.searches <= SEARCHES_WITHOUT_INDEX {
            return None;
        }
        self.refresh(resources);
        let mut found = Vec::new();
        for term in terms {
            // A term with no tokens could be anywhere, and ends the search with `None`.
            let token = self.rarest_token(term.as_ref(), within)?;
            let skipped = match settled {
                Settled::SkippedFor(question) => self.settled_count(token, term.as_ref(), question),
                Settled::Included => 0,
            };
            if let Some(occurrences) = self.occurrences.get_mut(&token) {
                let is_current = |occurrence: &TokenOccurrence| {
                    occurrence.generation == self.generations[occurrence.id.index()]
                };
                let unsettled = self.settled.get(&token).map_or(0, |settled| settled.count);
                occurrences
                    .extract_if(unsettled.., |occurrence| !is_current(occurrence))
                    .for_each(drop);
                let current = occurrences[skipped..].iter().filter(|it| is_current(it));
                found.extend(current.map(|occurrence| occurrence.id));
            }
            if found.len() > resources.len() {
                return None;
            }
        }
        Some(found)
    }

    /// A match contains all of the term's tokens, so looking up the rarest is enough.
    fn rarest_token(&self, term: &str, within: Within) -> Option<u64> {
        let hashes = tokens(term).map(|token| self.hash(token, within));
        hashes.min_by_key(|hash| self.occurrences.get(hash).map_or(0, Vec::len))
    }

    fn settled_count(&self, token: u64, term: &str, question: Question) -> usize {
        let settled = self.settled.get(&token);
        let same = settled.filter(|settled| settled.question == question && settled.term == term);
        same.map_or(0, |settled| settled.count)
    }

    /// Moves the occurrences of `terms` in the settled resources to the start of their lists. If
    /// such a resource is edited, its new occurrences go to the end, and so are not settled.
    pub fn settle(
        &mut self,
        terms: impl IntoIterator<Item = impl AsRef<str>>,
        within: Within,
        question: Question,
        is_settled: impl Fn(ResourceId) -> bool,
    ) {
        if self.occurrences.is_empty() {
            return;
        }
        for term in terms {
            let term = term.as_ref();
            let Some(token) = self.rarest_token(term, within) else {
                continue;
            };
            let mut count = self.settled_count(token, term, question);
            let occurrences = self.occurrences.entry(token).or_default();
            let unsettled = count..occurrences.len();
            for position in unsettled {
                if is_settled(occurrences[position].id) {
                    occurrences.swap(count, position);
                    count += 1;
                }
            }
            let term = term.to_owned();
            self.settled.insert(
                token,
                SettledOccurrences {
                    count,
                    question,
                    term,
                },
            );
        }
    }

    pub fn unsettle_all(&mut self) {
        self.settled = HashMap::default();
    }

    /// Indexes the resources that were edited or added since the last search.
    fn refresh(&mut self, resources: &[Resource]) {
        let mut ids = std::mem::take(&mut self.stale);
        ids.sort_unstable();
        ids.dedup();
        ids.extend((self.generations.len()..resources.len()).map(ResourceId::new));
        self.generations.resize(resources.len(), 0);
        for id in ids {
            self.generations[id.index()] += 1;
            self.index_resource(id, &resources[id.index()]);
        }
    }

    fn index_resource(&mut self, id: ResourceId, resource: &Resource) {
        let object = resource.object();
        for selector in label_selectors::of(object) {
            self.add_all(id, selector.value, Within::Selectors);
        }
        for reference in references::bare(object) {
            self.add(id, reference.name.word, Within::BareReferences);
        }
        self.add_all(id, object.root, Within::Text);
        if !text_fields::has_encoded_text(object) {
            return;
        }
        text_fields::visit_decoded(object, Texts::All, |_, value, decoded| {
            self.add(id, decoded.unwrap_or_default(), Within::Text);
            let hosts = certificates::hosts_in(decoded.unwrap_or(value.raw_text()));
            for host in hosts.dns_names.iter().chain(&hosts.common_names) {
                self.add(id, host, Within::Text);
            }
        });
    }

    fn add_all(&mut self, id: ResourceId, root: Value<'_>, within: Within) {
        root.walk(|trail, value| {
            self.add(id, trail.key(0), within);
            self.add(id, value.raw_text(), within);
            true
        });
    }

    fn add(&mut self, id: ResourceId, text: &str, within: Within) {
        let generation = self.generations[id.index()];
        let occurrence = TokenOccurrence { id, generation };
        for token in tokens(text) {
            let occurrences = self
                .occurrences
                .entry(self.hash(token, within))
                .or_default();
            if occurrences.last() != Some(&occurrence) {
                occurrences.push(occurrence);
            }
        }
    }

    fn hash(&self, token: &[u8], within: Within) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write_u8(within as u8);
        for byte in token {
            hasher.write_u8(byte.to_ascii_lowercase());
        }
        hasher.finish()
    }
}

#[cfg(test)]
mod tests {
    use krm_yaml::Node;

    use super::*;

    fn resource_with(text: &str) -> Resource {
        Resource::generated(Node::map([("address", Node::string(text))]))
    }

    /// An index that is past the first searches, which would not use it.
    fn active_index() -> TokenIndex {
        TokenIndex {
            searches: SEARCHES_WITHOUT_INDEX,
            ..TokenIndex::default()
        }
    }

    fn search(index: &mut TokenIndex, term: &str, resources: &[Resource]) -> Option<Vec<usize>> {
        let ids = index.search([term], Within::Text, Settled::Included, resources)?;
        Some(ids.into_iter().map(ResourceId::index).collect())
    }

    #[test]
    fn a_term_is_found_by_its_tokens_in_any_letter_case() {
        let resources = ["db.shop.svc", "DB_SERVICE_HOST", "mongodb"].map(resource_with);
        let mut index = active_index();
        for (term, expected) in [
            ("db", Some(vec![0, 1])),
            ("db.shop", Some(vec![0])),
            ("address", Some(vec![0, 1, 2])),
            ("cache", Some(vec![])),
            ("--", None),
        ] {
            assert_eq!(search(&mut index, term, &resources), expected, "{term}");
        }
    }

    #[test]
    fn a_settled_resource_is_skipped_until_it_is_edited() {
        let resources = ["a.shop.svc", "b.shop.svc"].map(resource_with);
        let (mut index, question) = (active_index(), Question::FollowsMove);
        let unsettled = |index: &mut TokenIndex| {
            let found = index.search(
                ["shop"],
                Within::Text,
                Settled::SkippedFor(question),
                &resources,
            );
            Vec::from_iter(found.unwrap().into_iter().map(ResourceId::index))
        };
        assert_eq!(unsettled(&mut index), [0, 1]);
        index.settle(["shop"], Within::Text, question, |id| id.index() == 1);
        assert_eq!(unsettled(&mut index), [0]);
        assert_eq!(search(&mut index, "shop", &resources), Some(vec![1, 0]));
        index.note_edit(ResourceId::new(1));
        assert_eq!(unsettled(&mut index), [0, 1]);
    }

    #[test]
    fn edited_and_added_resources_are_indexed_before_the_next_search() {
        let mut index = active_index();
        assert_eq!(
            search(&mut index, "db", &[resource_with("db")]),
            Some(vec![0])
        );

        let resources = ["cache", "db"].map(resource_with);
        index.note_edit(ResourceId::new(0));
        assert_eq!(search(&mut index, "db", &resources), Some(vec![1]));
        assert_eq!(search(&mut index, "cache", &resources), Some(vec![0]));
    }
}
