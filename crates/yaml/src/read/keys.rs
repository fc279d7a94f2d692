//! Resolves a map's duplicate keys and `<<` merge keys, when the tree builder closes the map.
//!
//! Of duplicate keys the last one wins, and the earlier ones are flagged as shadowed. For a map
//! with `<<: *defaults`, the full list of own and inherited entries is stored, so that lookups need
//! not merge again. Most maps have neither, which [`SeenKeys`] detects cheaply.

use std::collections::{HashMap, HashSet};

use crate::fingerprint::{Fingerprint, bit_in_parsed_map, fingerprint};
use crate::tree::{self, Ambiguity, AmbiguityKind, EntryIds, Extras, NodeId, Span, flag};

/// A 256-bit filter of the key fingerprints seen in one map. If no two keys hit the same bit, the
/// map certainly has no duplicate key and no `<<`, and [`MapKeys::resolve`] can be skipped.
#[derive(Clone, Copy)]
pub struct SeenKeys {
    bits: [u64; 4],
    may_repeat: bool,
    /// The smaller filter that the finished map keeps for lookups.
    pub lookup_filter: u16,
}

impl SeenKeys {
    /// Starts with `<<` already recorded, so that a merge key shows up as a possible duplicate.
    #[inline]
    pub fn new() -> Self {
        let mut keys = Self {
            bits: [0; 4],
            may_repeat: false,
            lookup_filter: 0,
        };
        keys.check_for_repeat(fingerprint(b"<<"));
        keys
    }

    #[inline]
    pub fn note(&mut self, fingerprint: Fingerprint) {
        self.lookup_filter |= bit_in_parsed_map(fingerprint);
        self.check_for_repeat(fingerprint);
    }

    #[inline]
    fn check_for_repeat(&mut self, fingerprint: Fingerprint) {
        let word = &mut self.bits[usize::from(fingerprint >> 14)];
        let bit = 1 << ((fingerprint >> 8) & 63);
        self.may_repeat |= (*word & bit) != 0;
        *word |= bit;
    }

    /// Records a key whose fingerprint is not known yet. This forces [`MapKeys::resolve`], which
    /// computes it.
    pub fn note_unknown(&mut self) {
        self.may_repeat = true;
    }

    /// Whether the map may have a duplicate key or a `<<`. False positives are possible.
    #[inline]
    pub fn may_repeat(&self) -> bool {
        self.may_repeat
    }
}

/// The error for a `<<` whose value, at `offset`, is not a map or a list of maps.
pub struct NotAMap {
    pub offset: usize,
}

/// A map that has just been closed, with the parts of the unfinished tree needed to resolve its
/// keys.
pub struct MapKeys<'a> {
    pub map: NodeId,
    pub text: &'a str,
    pub decoded: &'a [Box<str>],
    pub spans: &'a mut [Span],
    pub extras: &'a mut Option<Box<Extras>>,
}

impl<'a> MapKeys<'a> {
    /// Sets the keys' fingerprints and flags, and records the entries that the map inherits.
    pub fn resolve(mut self) -> Result<(), NotAMap> {
        let mut fingerprints = self.set_fingerprints();
        fingerprints.push(fingerprint(b"<<"));
        fingerprints.sort_unstable();
        let may_repeat = fingerprints
            .array_windows()
            .any(|[left, right]| left == right);
        if !may_repeat {
            return Ok(());
        }

        let (merges, own): (Vec<_>, Vec<_>) = tree::children(self.spans, self.map)
            .pairs()
            .partition(|pair| self.is_merge_key(pair.key));
        let own_keys = self.shadow_repeats(&own);
        if merges.is_empty() {
            return Ok(());
        }

        let mut pairs = self.inherit(&merges, &own_keys)?;
        pairs.extend(
            own.into_iter()
                .filter(|pair| !self.span(pair.key).has(flag::SHADOWED)),
        );
        self.extras
            .get_or_insert_default()
            .merged
            .insert(self.map, pairs);
        self.spans[self.map as usize].flags |= flag::MERGE;
        for merge in merges {
            self.spans[merge.key as usize].flags |= flag::MERGE;
        }
        Ok(())
    }

    fn span(&self, id: NodeId) -> &Span {
        &self.spans[id as usize]
    }

    fn key_text(&self, key: NodeId) -> &'a str {
        self.span(tree::resolve(self.spans, key))
            .text(self.text, self.decoded)
    }

    fn is_merge_key(&self, key: NodeId) -> bool {
        self.span(key).has(flag::TYPED) && self.key_text(key) == "<<"
    }

    fn note_ambiguity(&mut self, key: NodeId, kind: AmbiguityKind) {
        self.extras
            .get_or_insert_default()
            .ambiguities
            .push(Ambiguity { key, kind });
    }

    /// Stores the fingerprint of each key and the map's filter. Returns the fingerprints.
    fn set_fingerprints(&mut self) -> Vec<Fingerprint> {
        let mut fingerprints = Vec::with_capacity(16);
        let mut filter = 0;
        let end = tree::after(self.spans, self.map);
        let mut key = self.map + 1;
        while key < end {
            let fingerprint = fingerprint(self.key_text(key).as_bytes());
            let span = &mut self.spans[key as usize];
            if !span.style.is_map() {
                span.key_hash = fingerprint;
            }
            filter |= bit_in_parsed_map(fingerprint);
            fingerprints.push(fingerprint);
            let value = tree::after(self.spans, key);
            key = tree::after(self.spans, value);
        }
        self.spans[self.map as usize].key_hash = filter;
        fingerprints
    }

    /// Flags each key that appears again later. Returns the winning keys, by their text.
    fn shadow_repeats(&mut self, own: &[EntryIds]) -> HashMap<&'a str, NodeId> {
        let mut keys = HashMap::with_capacity(own.len());
        for pair in own {
            if let Some(earlier) = keys.insert(self.key_text(pair.key), pair.key) {
                self.spans[earlier as usize].flags |= flag::SHADOWED;
                self.note_ambiguity(pair.key, AmbiguityKind::Repeated);
            }
        }
        keys
    }

    /// The entries that the map inherits from its `<<` keys. The map's own keys take precedence,
    /// and a later `<<` takes precedence over an earlier one.
    fn inherit(
        &mut self,
        merges: &[EntryIds],
        own_keys: &HashMap<&str, NodeId>,
    ) -> Result<Vec<EntryIds>, NotAMap> {
        let mut inherited = Vec::new();
        let mut inherited_keys = HashSet::new();
        for merge in merges.iter().rev() {
            for pair in self.merged_entries(merge.value)? {
                let key = self.key_text(pair.key);
                if let Some(&own_key) = own_keys.get(key) {
                    if own_key < merge.key {
                        self.note_ambiguity(own_key, AmbiguityKind::BeforeMerge);
                    }
                } else if inherited_keys.insert(key) {
                    inherited.push(pair);
                }
            }
        }
        Ok(inherited)
    }

    /// The entries of the map, or list of maps, that is the value of a `<<`, in order of
    /// precedence.
    fn merged_entries(&self, value: NodeId) -> Result<Vec<EntryIds>, NotAMap> {
        let is_list = self.span(value).style.is_seq();
        let sources: Vec<NodeId> = if is_list {
            tree::children(self.spans, value).collect()
        } else {
            vec![value]
        };
        let mut pairs = Vec::new();
        for source in sources {
            let map = tree::resolve(self.spans, source);
            if !self.span(map).style.is_map() {
                return Err(NotAMap {
                    offset: self.span(source).start as usize,
                });
            }
            match self
                .extras
                .as_ref()
                .and_then(|extras| extras.merged.get(&map))
            {
                Some(merged) => pairs.extend(merged),
                None => pairs.extend(tree::unshadowed_pairs(self.spans, map)),
            }
        }
        Ok(pairs)
    }
}
