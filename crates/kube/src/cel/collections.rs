//! Kubernetes' CEL functions on lists, such as `self.isSorted()`, `self.sum()` and
//! `sets.contains(self, ['a'])`. `environment.rs` registers them through [`declare`].

use std::cmp::Ordering;

use cel::common::types::{CelBool, CelInt, CelList, DYN_TYPE, LIST_TYPE};
use cel::common::value::{CowVal, Val};
use cel::{DeclarationError, Env, add_member_overload, add_overload};

use super::cost::charge_pairs;
use super::support::{CallArguments, CelItems, CelResult, cast, failure};

/// The internal function that `prepare.rs` substitutes for `in` in `x in [[1, 2], [3]]`.
///
/// The `cel` crate evaluates `item == x` for each item. We need `x == item`, because `x` may be an
/// unordered list, which ignores order only as the left operand.
pub const IN_LISTS: &str = "@inLists";

/// Registers this file's functions. A "member overload" is a method of its first argument.
pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    env.add_overload(IN_LISTS, IN_LISTS, vec![DYN_TYPE, LIST_TYPE], in_lists)?;
    add_member_overload!(env, fn is_sorted: (CelList) -> Result<CelBool>)?;
    env.add_member_overload("sum", "list.sum", LIST_TYPE, vec![], sum)?;
    env.add_member_overload("min", "list.min", LIST_TYPE, vec![], |arguments| {
        min_or_max(&arguments, Ordering::Less)
    })?;
    env.add_member_overload("max", "list.max", LIST_TYPE, vec![], |arguments| {
        min_or_max(&arguments, Ordering::Greater)
    })?;
    env.add_member_overload(
        "indexOf",
        "list.indexOf",
        LIST_TYPE,
        vec![DYN_TYPE],
        |arguments| Ok(index_or_minus_one(positions(&arguments)?.first())),
    )?;
    env.add_member_overload(
        "lastIndexOf",
        "list.lastIndexOf",
        LIST_TYPE,
        vec![DYN_TYPE],
        |arguments| Ok(index_or_minus_one(positions(&arguments)?.last())),
    )?;
    add_overload!(env, fn contains: (CelList, CelList) -> Result<CelBool>, name = "sets.contains")?;
    add_overload!(env, fn equivalent: (CelList, CelList) -> Result<CelBool>,
        name = "sets.equivalent")?;
    add_overload!(env, fn intersects: (CelList, CelList) -> Result<CelBool>,
        name = "sets.intersects")
}

/// The list that a method is called on.
fn items<'a, 'v>(arguments: &'a CallArguments<'_, 'v>) -> CelResult<&'a CelItems<'v>> {
    Ok(cast::<CelList<'v>>(arguments[0].as_ref())?.inner())
}

/// Implements [`IN_LISTS`]: whether the first argument equals an item of the second.
fn in_lists<'b, 'v>(arguments: CallArguments<'b, 'v>) -> CelResult<CowVal<'b, 'v>> {
    let lists = cast::<CelList<'v>>(arguments[1].as_ref())?.inner();
    let is_found = lists.iter().any(|list| arguments[0].equals(list.as_ref()));
    Ok(CowVal::owned(CelBool::from(is_found)))
}

fn compare(left: &dyn Val, right: &dyn Val) -> CelResult<Ordering> {
    let comparer = left.as_comparer();
    comparer
        .ok_or_else(|| failure("compare", "these values have no order"))?
        .compare(right)
}

fn is_sorted(list: &CelList<'_>) -> CelResult<CelBool> {
    for [left, right] in list.inner().array_windows() {
        if compare(left.as_ref(), right.as_ref())? == Ordering::Greater {
            return Ok(false.into());
        }
    }
    Ok(true.into())
}

/// Adds up a list of numbers or durations. The sum of an empty list is 0.
fn sum<'b, 'v>(arguments: CallArguments<'b, 'v>) -> CelResult<CowVal<'b, 'v>> {
    let Some((first, rest)) = items(&arguments)?.split_first() else {
        return Ok(CowVal::owned(CelInt::from(0)));
    };
    let mut total = first.clone_as_boxed();
    for item in rest {
        // `+` also works on strings and lists, but `sum` must refuse them. They have a size.
        let adder = total.as_adder().filter(|_| total.as_sizer().is_none());
        let adder = adder.ok_or_else(|| failure("sum", "these values have no sum"))?;
        total = adder.add(item.as_ref())?.into_owned();
    }
    Ok(CowVal::Owned(total))
}

/// The smallest item of the list if `wanted` is `Less`, or the largest if it is `Greater`.
fn min_or_max<'b, 'v>(
    arguments: &CallArguments<'b, 'v>,
    wanted: Ordering,
) -> CelResult<CowVal<'b, 'v>> {
    let items = items(arguments)?;
    let mut best = items
        .first()
        .ok_or_else(|| failure("min or max", "the list is empty"))?;
    for item in items {
        if compare(item.as_ref(), best.as_ref())? == wanted {
            best = item;
        }
    }
    Ok(CowVal::Owned(best.clone_as_boxed()))
}

/// The indexes at which the list (the first argument) holds the second argument.
fn positions(arguments: &CallArguments<'_, '_>) -> CelResult<Vec<i64>> {
    let numbered = items(arguments)?.iter().zip(0..);
    let equal = numbered.filter(|(item, _)| item.equals(arguments[1].as_ref()));
    Ok(equal.map(|(_, position)| position).collect())
}

/// The result of `indexOf` or `lastIndexOf`, which is -1 if the value was not found.
fn index_or_minus_one<'b, 'v>(position: Option<&i64>) -> CowVal<'b, 'v> {
    CowVal::owned(CelInt::from(position.copied().unwrap_or(-1)))
}

/// Counts the items of `wanted` that are in `list`, and charges for the comparisons.
fn count_among(wanted: &CelList<'_>, list: &CelList<'_>) -> CelResult<usize> {
    charge_pairs(wanted.inner().len(), list.inner().len())?;
    let is_in_list = |value: &dyn Val| list.inner().iter().any(|item| item.equals(value));
    Ok(wanted
        .inner()
        .iter()
        .filter(|value| is_in_list(value.as_ref()))
        .count())
}

fn contains(list: &CelList<'_>, wanted: &CelList<'_>) -> CelResult<CelBool> {
    Ok((count_among(wanted, list)? == wanted.inner().len()).into())
}

/// Whether two lists have the same items, ignoring order and duplicates.
fn equivalent(left: &CelList<'_>, right: &CelList<'_>) -> CelResult<CelBool> {
    Ok((*contains(left, right)?.inner() && *contains(right, left)?.inner()).into())
}

fn intersects(left: &CelList<'_>, right: &CelList<'_>) -> CelResult<CelBool> {
    Ok((count_among(left, right)? > 0).into())
}
