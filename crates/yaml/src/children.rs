//! Iterators over a map's entries and a list's items.
//!
//! They treat parsed and edited values alike. A map yields its effective entries: those inherited
//! through a `<<` merge key are included, and a duplicate key appears once, with its last value.

use std::sync::Arc;

use super::node::{MapEntry, Node, OverriddenMap};
use super::tree::{self, Children, EntryIds, Tree, flag};
use super::value::{Value, View};

impl<'a> Value<'a> {
    /// A map's entries, with each key as a [`Value`] so that its position is available. Empty if
    /// this is not a map.
    #[inline(always)]
    pub fn pairs(self) -> Pairs<'a> {
        Pairs(match self.0 {
            View::Map(map) => PairsOf::Edited(map.entries.iter()),
            View::Overridden(map) => PairsOf::Overridden(map, map.parsed_children()),
            View::Parsed(tree, id) if self.is_map() => {
                let id = tree::resolve(&tree.spans, id);
                if tree.span(id).has(flag::MERGE) {
                    PairsOf::Merged(tree, tree.merged(id).iter())
                } else {
                    PairsOf::Parsed(tree, tree.children(id))
                }
            }
            _ => PairsOf::Edited([].iter()),
        })
    }

    /// A map's entries, with each key as a string. Empty if this is not a map.
    #[inline]
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.pairs().map(|(key, value)| (key.key_text(), value))
    }

    /// A list's items. Empty if this is not a list.
    #[inline]
    pub fn items(self) -> Items<'a> {
        Items(match self.0 {
            View::Seq(seq) => ItemsOf::Edited(seq.items.iter()),
            View::Parsed(tree, id) if self.is_seq() => {
                ItemsOf::Parsed(tree, tree.children(tree::resolve(&tree.spans, id)))
            }
            _ => ItemsOf::Edited([].iter()),
        })
    }

    /// Whether this is a non-empty list or map.
    pub fn has_children(self) -> bool {
        match self.0 {
            View::Parsed(tree, id) if !tree.resolved(id).has(flag::MERGE) => {
                let id = tree::resolve(&tree.spans, id);
                tree::after(&tree.spans, id) > id + 1
            }
            View::Missing | View::Text(_) => false,
            View::Overridden(_) => true,
            _ => self.pairs().next().is_some() || self.items().next().is_some(),
        }
    }
}

/// The iterator that [`Value::pairs`] returns.
pub struct Pairs<'a>(PairsOf<'a>);

enum PairsOf<'a> {
    Parsed(&'a Arc<Tree>, Children<'a>),
    /// A parsed map with a `<<` key. Its effective entries were listed during parsing.
    Merged(&'a Arc<Tree>, std::slice::Iter<'a, EntryIds>),
    Overridden(&'a OverriddenMap, Children<'a>),
    Edited(std::slice::Iter<'a, Option<MapEntry>>),
}

impl<'a> Iterator for Pairs<'a> {
    type Item = (Value<'a>, Value<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (tree, EntryIds { key, value }) = match &mut self.0 {
            PairsOf::Parsed(tree, children) => (*tree, children.next_unshadowed_pair()?),
            PairsOf::Overridden(map, children) => {
                let pair = children.next_unshadowed_pair()?;
                let key = Value::parsed(&map.origin.tree, pair.key);
                return Some((key, map.value(pair.value)));
            }
            PairsOf::Merged(tree, pairs) => (*tree, *pairs.next()?),
            PairsOf::Edited(entries) => {
                return entries
                    .find_map(Option::as_ref)
                    .map(|entry| (entry.key.value(), entry.value.value()));
            }
        };
        Some((Value::parsed(tree, key), Value::parsed(tree, value)))
    }
}

/// The iterator that [`Value::items`] returns.
pub struct Items<'a>(ItemsOf<'a>);

enum ItemsOf<'a> {
    Parsed(&'a Arc<Tree>, Children<'a>),
    Edited(std::slice::Iter<'a, Node>),
}

impl<'a> Iterator for Items<'a> {
    type Item = Value<'a>;

    #[inline]
    fn next(&mut self) -> Option<Value<'a>> {
        match &mut self.0 {
            ItemsOf::Parsed(tree, children) => children.next().map(|id| Value::parsed(tree, id)),
            ItemsOf::Edited(items) => items.next().map(Node::value),
        }
    }
}
