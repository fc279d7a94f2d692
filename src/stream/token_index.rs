//! Finding the resources that may hold a word, so that each of many small steps need not read the
//! whole stream.

use std::hash::{BuildHasher, Hasher};

use foldhash::HashMap;
use krm_kube::text_fields::Texts;
use krm_kube::{certificates, label_selectors, references, text_fields};
use krm_yaml::Value;

use super::id::ResourceId;
use super::resource::Resource;

/// Building the index costs about as much as so many passes over the stream, so the first searches
/// do without it.
const SEARCHES_WITHOUT_INDEX: usize = 8;

/// Where a word is looked for.
#[derive(Clone, Copy)]
pub enum Within {
    /// Any key or value, also one in base64 or in a certificate.
    Text,
    /// The keys and values of label selectors.
    Selectors,
    /// The names in references that must have a namespace if their target is elsewhere, and have
    /// none.
    BareReferences,
}

#[derive(Default)]
pub struct WordIndex {
    searches: usize,
    hasher: foldhash::fast::RandomState,
    /// By the hash of a part of a word.
    holders: HashMap<u64, Vec<WordOccurrence>>,
    /// By id: how often the resource has been read.
    readings: Vec<u32>,
    /// Those that have been edited since they were read.
    stale: Vec<ResourceId>,
}

/// It counts until its resource is read again.
#[derive(Clone, Copy, PartialEq)]
struct WordOccurrence {
    id: ResourceId,
    reading: u32,
}

/// The runs of letters and digits. A name is found in `db-0`, `db.shop.svc` and `DB_SERVICE_HOST`,
/// because each has all of its parts.
fn parts(text: &str) -> impl Iterator<Item = &[u8]> {
    text.as_bytes()
        .split(|byte| !byte.is_ascii_alphanumeric())
        .filter(|part| !part.is_empty())
}

impl WordIndex {
    pub fn note_edit(&mut self, id: ResourceId) {
        if id.index() < self.readings.len() && self.stale.last() != Some(&id) {
            self.stale.push(id);
        }
    }

    /// Those that may hold one of the words, some of them several times. None if any may.
    /// `resources` are by id.
    pub fn search(
        &mut self,
        words: impl IntoIterator<Item = impl AsRef<str>>,
        within: Within,
        resources: &[Resource],
    ) -> Option<Vec<ResourceId>> {
        self.searches += 1;
        if self.searches <= SEARCHES_WITHOUT_INDEX {
            return None;
        }
        self.catch_up(resources);
        let mut found = Vec::new();
        for word in words {
            // A word with no letter or digit has no parts, and may be anywhere.
            let hashes = parts(word.as_ref()).map(|part| self.hash(part, within));
            let rarest = hashes.min_by_key(|hash| self.holders.get(hash).map_or(0, Vec::len))?;
            if let Some(holders) = self.holders.get_mut(&rarest) {
                holders.retain(|holder| holder.reading == self.readings[holder.id.index()]);
                found.extend(holders.iter().map(|holder| holder.id));
            }
            if found.len() > resources.len() {
                return None;
            }
        }
        Some(found)
    }

    fn catch_up(&mut self, resources: &[Resource]) {
        let mut ids = std::mem::take(&mut self.stale);
        ids.sort_unstable();
        ids.dedup();
        ids.extend((self.readings.len()..resources.len()).map(ResourceId::new));
        self.readings.resize(resources.len(), 0);
        for id in ids {
            self.readings[id.index()] += 1;
            self.read(id, &resources[id.index()]);
        }
    }

    fn read(&mut self, id: ResourceId, resource: &Resource) {
        let object = resource.object();
        for selector in label_selectors::of(object) {
            self.add_all(id, selector.value, Within::Selectors);
        }
        for reference in references::bare(object) {
            self.add(id, reference.name.word, Within::BareReferences);
        }
        self.add_all(id, object.root, Within::Text);
        if !text_fields::has_opaque_text(object) {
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
        let reading = self.readings[id.index()];
        let holder = WordOccurrence { id, reading };
        for part in parts(text) {
            let holders = self.holders.entry(self.hash(part, within)).or_default();
            if holders.last() != Some(&holder) {
                holders.push(holder);
            }
        }
    }

    fn hash(&self, part: &[u8], within: Within) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write_u8(within as u8);
        for byte in part {
            hasher.write_u8(byte.to_ascii_lowercase());
        }
        hasher.finish()
    }
}
