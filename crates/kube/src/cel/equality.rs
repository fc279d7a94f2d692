//! CEL's `==`, and the lists that a CRD declares as `x-kubernetes-list-type: set` or `map`.
//!
//! On the API server, `==` ignores the order of such a list, and `+` merges instead of appending:
//! for the set `[b, a]`, `self == ['a', 'b']` is true, and `self + ['a', 'c']` is `[b, a, c]`. Both
//! apply only if the list is the left operand.

use std::cmp::Ordering;

use foldhash::HashMap;

use super::cost::Meter;
use super::error::{CelResult, known};
use super::value::CelValue::{
    self, Bool, Bytes, Cidr, Duration, Format, Int, Ip, List, Map, Null, Optional, Quantity,
    Semver, Str, Timestamp, Type, Unordered, Url,
};
use super::value::{CelMap, UnorderedList};

/// Values of different types are not equal, except that numbers are compared by their amount.
pub fn equals<'a>(
    left: CelValue<'a>,
    right: CelValue<'a>,
    meter: &mut Meter<'a>,
) -> CelResult<'a, bool> {
    Ok(match (known(left)?, known(right)?.ordered()) {
        (Str(left), Str(right)) if left.len() == right.len() => {
            meter.charge_bytes(left.len())?;
            left == right
        }
        (Str(_), _) => false,
        (Bool(left), Bool(right)) => left == right,
        (Null, Null) | (Optional(None), Optional(None)) => true,
        (Bytes(left), Bytes(right)) => left == right,
        (Url(left), Url(right)) | (Semver(left), Semver(right)) => left == right,
        (Type(left), Type(right)) | (Format(left), Format(right)) => left == right,
        (Duration(left), Duration(right)) => left == right,
        (Timestamp(left), Timestamp(right)) => left == right,
        (Quantity(left), Quantity(right)) => left.amount == right.amount,
        (Ip(left), Ip(right)) => left == right,
        (Cidr(left), Cidr(right)) => left == right,
        (List(_) | Unordered(_) | Map(_) | Optional(_), right) => {
            // An expression can nest values without limit.
            stacker::maybe_grow(64 << 10, 1 << 20, || contents_equal(left, right, meter))?
        }
        (left, right) => left.compare_numbers(right) == Some(Ordering::Equal),
    })
}

fn contents_equal<'a>(
    left: CelValue<'a>,
    right: CelValue<'a>,
    meter: &mut Meter<'a>,
) -> CelResult<'a, bool> {
    if left.size_for_cost() != right.size_for_cost() {
        return Ok(false);
    }
    meter.charge_values(left.size_for_cost())?;
    let pairs: Option<Vec<_>> = match (left, right) {
        (Optional(Some(left)), Optional(Some(right))) => Some(vec![(*left, *right)]),
        (List(left), List(right)) => {
            Some(left.iter().copied().zip(right.iter().copied()).collect())
        }
        (Map(left), Map(right)) => pairs_of_values(left, right),
        (Unordered(left), List(right)) => ItemIndex::new(left, meter)?.pairs_with(right, meter)?,
        _ => None,
    };
    let Some(pairs) = pairs else {
        return Ok(false);
    };
    for (left, right) in pairs {
        if !equals(left, right, meter)? {
            return Ok(false);
        }
    }
    Ok(true)
}

type ValuePairs<'a> = Vec<(CelValue<'a>, CelValue<'a>)>;

/// The two values of each key of `left`. Returns `None` if `right` lacks a key.
fn pairs_of_values<'a>(left: CelMap<'a>, right: CelMap<'a>) -> Option<ValuePairs<'a>> {
    let entries = left.entries().iter();
    entries
        .map(|&(key, value)| Some((value, right.get(key)?)))
        .collect()
}

/// The position of the first of `items` that equals `wanted`.
pub fn position<'a>(
    wanted: CelValue<'a>,
    items: &[CelValue<'a>],
    meter: &mut Meter<'a>,
) -> CelResult<'a, Option<usize>> {
    for (position, &item) in items.iter().enumerate() {
        if equals(wanted, item, meter)? {
            return meter.charge_bytes(position).map(|()| Some(position));
        }
    }
    meter.charge_bytes(items.len()).map(|()| None)
}

/// `list + others`: each of `others` replaces the item with the same identity, or else is appended.
pub fn merge<'a>(
    list: &UnorderedList<'a>,
    others: &[CelValue<'a>],
    meter: &mut Meter<'a>,
) -> CelResult<'a> {
    let mut index = ItemIndex::new(list, meter)?;
    for &item in others {
        match index.find(item, meter)? {
            Some(position) => index.items[position] = item,
            None => index.push(item, meter)?,
        }
    }
    Ok(Unordered(meter.arena.alloc(UnorderedList {
        items: meter.arena.alloc_slice_copy(&index.items),
        keys: list.keys,
    })))
}

/// Finds the items of an unordered list by their identity, without comparing every pair.
struct ItemIndex<'a> {
    keys: &'a [&'a str],
    items: Vec<CelValue<'a>>,
    /// The positions in `items`, by the [`fingerprint`] of their identity.
    positions: HashMap<String, Vec<usize>>,
}

impl<'a> ItemIndex<'a> {
    fn new(list: &UnorderedList<'a>, meter: &mut Meter<'a>) -> CelResult<'a, Self> {
        let mut index = Self {
            keys: list.keys,
            items: Vec::new(),
            positions: HashMap::default(),
        };
        for &item in list.items {
            index.push(item, meter)?;
        }
        Ok(index)
    }

    /// The values that identify an item: its key fields, or the item itself in a set.
    fn identity(&self, item: CelValue<'a>) -> Vec<CelValue<'a>> {
        match item {
            Map(map) if !self.keys.is_empty() => {
                let fields = self.keys.iter().map(|key| map.field(key));
                fields.map(|value| value.unwrap_or(Null)).collect()
            }
            _ => vec![item],
        }
    }

    fn push(&mut self, item: CelValue<'a>, meter: &mut Meter<'a>) -> CelResult<'a, ()> {
        let fingerprint = fingerprint(&self.identity(item));
        meter.charge_values(1)?;
        meter.charge_bytes(fingerprint.len())?;
        let positions = self.positions.entry(fingerprint).or_default();
        positions.push(self.items.len());
        self.items.push(item);
        Ok(())
    }

    /// The position of the item that has the same identity as `wanted`.
    fn find(&self, wanted: CelValue<'a>, meter: &mut Meter<'a>) -> CelResult<'a, Option<usize>> {
        let identity = self.identity(wanted);
        let candidates = self.positions.get(&fingerprint(&identity));
        'candidates: for &position in candidates.into_iter().flatten() {
            meter.charge_values(1)?;
            for (&own, &wanted) in self.identity(self.items[position]).iter().zip(&identity) {
                if !equals(own, wanted, meter)? {
                    continue 'candidates;
                }
            }
            return Ok(Some(position));
        }
        Ok(None)
    }

    /// Pairs each of `others` with the item of the same identity. Returns `None` if there is none.
    fn pairs_with(
        &self,
        others: &[CelValue<'a>],
        meter: &mut Meter<'a>,
    ) -> CelResult<'a, Option<ValuePairs<'a>>> {
        let mut pairs = Vec::new();
        for &other in others {
            match self.find(other, meter)? {
                Some(position) => pairs.push((self.items[position], other)),
                None => return Ok(None),
            }
        }
        Ok(Some(pairs))
    }
}

/// A hash key for an identity. Equal identities have the same fingerprint, but different ones may
/// share it too.
fn fingerprint(identity: &[CelValue<'_>]) -> String {
    let mut fingerprint = String::new();
    for value in identity {
        match value {
            Str(text) => fingerprint.push_str(text),
            Int(integer) => fingerprint.push_str(&integer.to_string()),
            _ => {}
        }
    }
    fingerprint
}
