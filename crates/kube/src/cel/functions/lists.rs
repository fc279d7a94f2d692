//! The CEL functions on lists, such as `self.isSorted()`, `self.distinct()` and
//! `sets.contains(self, ['a'])`.

use std::cmp::Ordering;

use super::library::Library;
use crate::cel::cost::{BYTES_PER_VALUE, Meter};
use crate::cel::equality::{equals, position};
use crate::cel::error::{CelResult, Failure, known};
use crate::cel::operators::{Operator, compare, order};
use crate::cel::value::CelValue::{self, Bool, Double, Duration, Int, List, UInt};

pub const LIBRARY: Library = Library {
    functions: &[
        "lists.range",
        "sets.contains",
        "sets.equivalent",
        "sets.intersects",
        "math.least",
        "math.greatest",
    ],
    methods: &[
        "isSorted",
        "sum",
        "min",
        "max",
        "indexOf",
        "lastIndexOf",
        "includes",
        "first",
        "last",
        "slice",
        "flatten",
        "distinct",
        "reverse",
        "sort",
    ],
    call,
};

fn call<'a>(name: &str, arguments: &[CelValue<'a>], meter: &mut Meter<'a>) -> CelResult<'a> {
    let index = |position: Option<usize>| Int(position.map_or(-1, |position| position as i64));
    let value = match (name, arguments) {
        ("lists.range", &[Int(count)]) => {
            meter.charge(usize::try_from(count).unwrap_or(0))?;
            meter.list(&Vec::from_iter((0..count).map(Int)))?
        }
        ("sets.contains", &[List(items), List(wanted)]) => {
            Bool(count_among(wanted, items, meter)? == wanted.len())
        }
        ("sets.equivalent", &[List(left), List(right)]) => Bool(
            count_among(left, right, meter)? + count_among(right, left, meter)?
                == left.len() + right.len(),
        ),
        ("sets.intersects", &[List(left), List(right)]) => {
            Bool(count_among(left, right, meter)? > 0)
        }
        ("min" | "math.least", &[List(items)]) => extreme(items, Ordering::Less, meter)?,
        ("max" | "math.greatest", &[List(items)]) => extreme(items, Ordering::Greater, meter)?,
        ("math.least", [_, ..]) => extreme(arguments, Ordering::Less, meter)?,
        ("math.greatest", [_, ..]) => extreme(arguments, Ordering::Greater, meter)?,
        ("isSorted", &[List(items)]) => Bool(is_sorted(items, meter)?),
        ("sum", &[List(items)]) => sum(items, meter)?,
        ("indexOf", &[List(items), wanted]) => index(position(wanted, items, meter)?),
        ("lastIndexOf", &[List(items), wanted]) => {
            let from_end = position(wanted, &reversed(items, meter)?, meter)?;
            index(from_end.map(|from_end| items.len() - 1 - from_end))
        }
        ("includes", &[List(items), wanted]) => Bool(position(wanted, items, meter)?.is_some()),
        ("includes", &[value, wanted]) => Bool(equals(value, wanted, meter)?),
        ("first", &[List(items)]) => meter.optional(items.first().copied()),
        ("last", &[List(items)]) => meter.optional(items.last().copied()),
        ("slice", &[List(items), Int(start), Int(end)]) => {
            let range = usize::try_from(start).ok().zip(usize::try_from(end).ok());
            let part = range.and_then(|(start, end)| items.get(start..end));
            List(part.ok_or(Failure::bad_value("slice() is out of range"))?)
        }
        ("flatten", &[List(items)]) => flatten(items, 1, meter)?,
        ("flatten", &[List(items), Int(levels)]) => flatten(items, levels, meter)?,
        ("distinct", &[List(items)]) => distinct(items, meter)?,
        ("reverse", &[List(items)]) => {
            let items = reversed(items, meter)?;
            meter.list(&items)?
        }
        ("sort", &[List(items)]) => {
            sort_by_keys(items.iter().map(|&item| (item, item)).collect(), meter)?
        }
        _ => return Err(Failure::NoOverload),
    };
    meter.count(1);
    Ok(value)
}

/// Counts the items of `wanted` that are among `items`.
fn count_among<'a>(
    wanted: &[CelValue<'a>],
    items: &[CelValue<'a>],
    meter: &mut Meter<'a>,
) -> CelResult<'a, usize> {
    meter.charge(wanted.len().saturating_mul(items.len()))?;
    meter.charge_values(wanted.len())?;
    let mut count = 0;
    for &value in wanted {
        count += usize::from(position(value, items, meter)?.is_some());
    }
    Ok(count)
}

/// The smallest item if `wanted` is `Less`, or the largest if it is `Greater`.
fn extreme<'a>(items: &[CelValue<'a>], wanted: Ordering, meter: &mut Meter<'a>) -> CelResult<'a> {
    meter.charge_values(items.len())?;
    let empty = Failure::bad_value("an empty list has no smallest or largest item");
    let mut best = *items.first().ok_or(empty)?;
    for &item in items {
        if compare(item, best, meter)? == wanted {
            best = item;
        }
    }
    Ok(best)
}

fn is_sorted<'a>(items: &[CelValue<'a>], meter: &mut Meter<'a>) -> CelResult<'a, bool> {
    meter.charge_values(items.len())?;
    for &[left, right] in items.array_windows() {
        if compare(left, right, meter)?.is_gt() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Adds up numbers or durations. The sum of an empty list is 0.
fn sum<'a>(items: &[CelValue<'a>], meter: &mut Meter<'a>) -> CelResult<'a> {
    let mut total = None;
    for &item in items {
        if !matches!(known(item)?, Int(_) | UInt(_) | Double(_) | Duration(_)) {
            return Err(Failure::NoOverload);
        }
        meter.charge_values(1)?;
        total = Some(match total {
            Some(total) => Operator::Add.apply(total, item, meter)?,
            None => item,
        });
    }
    Ok(total.unwrap_or(Int(0)))
}

fn reversed<'a>(items: &[CelValue<'a>], meter: &mut Meter<'a>) -> CelResult<'a, Vec<CelValue<'a>>> {
    meter.charge_values(items.len())?;
    Ok(items.iter().rev().copied().collect())
}

/// Replaces each list among `items` by its own items, `levels` times over.
fn flatten<'a>(items: &[CelValue<'a>], levels: i64, meter: &mut Meter<'a>) -> CelResult<'a> {
    if levels < 0 {
        return Err(Failure::bad_value("flatten() needs 0 or more levels"));
    }
    let mut flat = items.to_vec();
    for _ in 0..levels {
        if !flat.iter().any(|item| matches!(item.ordered(), List(_))) {
            break;
        }
        for item in std::mem::take(&mut flat) {
            let inner = match item.ordered() {
                List(inner) => inner,
                _ => std::slice::from_ref(&item),
            };
            meter.charge_values(1 + inner.len())?;
            flat.extend(inner);
        }
    }
    meter.list(&flat)
}

fn distinct<'a>(items: &[CelValue<'a>], meter: &mut Meter<'a>) -> CelResult<'a> {
    meter.charge_values(items.len())?;
    let mut kept = Vec::new();
    for &item in items {
        if position(item, &kept, meter)?.is_none() {
            kept.push(item);
        }
    }
    meter.list(&kept)
}

/// The list of the second value of each pair, in the order of the first ones.
pub fn sort_by_keys<'a>(
    mut keyed: Vec<(CelValue<'a>, CelValue<'a>)>,
    meter: &mut Meter<'a>,
) -> CelResult<'a> {
    // Sorting needs a total order, so keys without one are refused first.
    for &(key, _) in &keyed {
        let first = keyed[0].0;
        if known(key)?.type_name() != first.type_name() || order(key, key).is_none() {
            let why = "a list can only be sorted by values of one type that has an order";
            return Err(Failure::bad_value(why));
        }
        // Each key is compared about this many times.
        let comparisons = keyed.len().ilog2() as usize + 1;
        meter.charge_bytes(comparisons * (BYTES_PER_VALUE + key.size_for_cost()))?;
    }
    keyed.sort_by(|left, right| order(left.0, right.0).unwrap_or(Ordering::Equal));
    meter.list(&Vec::from_iter(keyed.into_iter().map(|(_, item)| item)))
}
