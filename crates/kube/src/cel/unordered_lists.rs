//! The CEL value of a list that a CRD declares as `x-kubernetes-list-type: set` or `map`.
//! `variables.rs` creates these when it converts a custom resource.
//!
//! On the API server, `==` ignores the order of such a list, and `+` merges instead of appending:
//! for the set `[b, a]`, `self == ['a', 'b']` is true, and `self + ['a', 'c']` is `[b, a, c]`. Both
//! apply only if the list is the left operand. In every other way it is an ordinary list.

use std::collections::HashMap;

use cel::common::traits::{Adder, Container, Indexer, Iterable, Sizer, Zeroer};
use cel::common::types::{CelInt, CelList, CelMap, CelMapKey, CelString, LIST_TYPE, Type};
use cel::common::value::{Builtin, BuiltinRef, CowVal, Val};

use super::support::{CelItems, CelResult, cast};

#[derive(Clone, Debug)]
pub struct UnorderedList<'v> {
    list: CelList<'v>,
    /// The `x-kubernetes-list-map-keys`, which identify an item. Empty for a set, where the whole
    /// item is its identity.
    keys: Vec<String>,
}

/// An index of a list: the positions of its items, by the [`fingerprint`] of their identity.
type Positions = HashMap<String, Vec<usize>>;

impl<'v> UnorderedList<'v> {
    pub fn new(list: CelList<'v>, keys: Vec<String>) -> Self {
        Self { list, keys }
    }

    /// The values that identify an item: its key fields (`None` for a missing one), or the item
    /// itself in a set.
    fn identity<'a, 'w>(&self, item: &'a (dyn Val + 'w)) -> Vec<Option<&'a (dyn Val + 'w)>> {
        match item.downcast_ref::<CelMap<'w>>() {
            Some(map) if !self.keys.is_empty() => {
                let field = |key: &String| map.inner().get(&CelMapKey::from(key.clone()));
                let fields = self.keys.iter().map(field);
                fields.map(|value| value.map(AsRef::as_ref)).collect()
            }
            _ => vec![Some(item)],
        }
    }

    fn positions(&self) -> Positions {
        let mut positions = Positions::new();
        for (position, item) in self.list.inner().iter().enumerate() {
            let fingerprint = fingerprint(&self.identity(item.as_ref()));
            positions.entry(fingerprint).or_default().push(position);
        }
        positions
    }

    /// The position of the item that has the same identity as `wanted`. `positions` must be the
    /// index of `items`.
    fn find(&self, wanted: &dyn Val, items: &CelItems<'_>, positions: &Positions) -> Option<usize> {
        let identity = self.identity(wanted);
        let is_same = |position: &usize| {
            let own = self.identity(items[*position].as_ref());
            own.iter().zip(&identity).all(|pair| match pair {
                (Some(own), Some(wanted)) => own.equals(*wanted),
                (own, wanted) => own.is_none() && wanted.is_none(),
            })
        };
        let candidates = positions.get(&fingerprint(&identity))?;
        candidates.iter().copied().find(is_same)
    }
}

/// A hash key for an identity, so that a search need not compare every pair of items. Equal
/// identities have the same fingerprint, but different ones may share it too.
fn fingerprint(identity: &[Option<&(dyn Val + '_)>]) -> String {
    let mut fingerprint = String::new();
    for value in identity.iter().flatten() {
        if let Some(text) = value.downcast_ref::<CelString<'_>>() {
            fingerprint.push_str(text.inner());
        } else if let Some(integer) = value.downcast_ref::<CelInt>() {
            fingerprint.push_str(&integer.inner().to_string());
        }
    }
    fingerprint
}

impl Adder for UnorderedList<'_> {
    /// Each item of `other` replaces the item with the same identity, or else is appended.
    fn add<'b, 'w>(&'b self, other: &(dyn Val + 'w)) -> CelResult<CowVal<'b, 'w>>
    where
        Self: 'w,
    {
        let mut positions = self.positions();
        let mut items: Vec<Box<dyn Val + 'w>> = self
            .list
            .inner()
            .iter()
            .map(|item| item.clone_as_boxed())
            .collect();
        for item in cast::<CelList<'w>>(other)?.inner() {
            if let Some(position) = self.find(item.as_ref(), &items, &positions) {
                items[position] = item.clone();
            } else {
                let fingerprint = fingerprint(&self.identity(item.as_ref()));
                positions.entry(fingerprint).or_default().push(items.len());
                items.push(item.clone());
            }
        }
        let merged = UnorderedList::new(items.into(), self.keys.clone());
        Ok(CowVal::owned(merged))
    }
}

impl Val for UnorderedList<'_> {
    fn equals(&self, other: &dyn Val) -> bool {
        let Some(other) = other.downcast_ref::<CelList<'_>>() else {
            return false;
        };
        let positions = self.positions();
        let has_equal = |item: &dyn Val| {
            let position = self.find(item, &self.list, &positions);
            position.is_some_and(|position| self.list[position].equals(item))
        };
        other.len() == self.list.len() && other.inner().iter().all(|item| has_equal(item.as_ref()))
    }

    fn as_adder<'b, 'w>(&'b self) -> Option<&'b (dyn Adder + 'w)>
    where
        Self: 'w,
    {
        Some(self)
    }

    fn clone_as_boxed<'w>(&self) -> Box<dyn Val + 'w>
    where
        Self: 'w,
    {
        Box::new(self.clone())
    }

    fn get_type(&self) -> &Type {
        &LIST_TYPE
    }

    fn cel_type() -> &'static Type {
        &LIST_TYPE
    }

    fn as_container(&self) -> Option<&dyn Container> {
        self.list.as_container()
    }

    fn as_sizer(&self) -> Option<&dyn Sizer> {
        self.list.as_sizer()
    }

    fn as_zeroer(&self) -> Option<&dyn Zeroer> {
        self.list.as_zeroer()
    }

    fn as_indexer<'b, 'w>(&'b self) -> Option<&'b (dyn Indexer + 'w)>
    where
        Self: 'w,
    {
        self.list.as_indexer()
    }

    fn into_indexer<'w>(self: Box<Self>) -> Option<Box<dyn Indexer + 'w>>
    where
        Self: 'w,
    {
        Box::new(self.list).into_indexer()
    }

    fn as_iterable<'b, 'w>(&'b self) -> Option<&'b (dyn Iterable + 'w)>
    where
        Self: 'w,
    {
        self.list.as_iterable()
    }

    // These two methods let every function that takes a `CelList` take an `UnorderedList` too.

    fn as_builtin<'b, 'w>(&'b self) -> BuiltinRef<'b, 'w>
    where
        Self: 'w,
    {
        self.list.as_builtin()
    }

    fn into_builtin<'w>(self: Box<Self>) -> Option<Builtin<'w>>
    where
        Self: 'w,
    {
        Box::new(self.list).into_builtin()
    }
}
