//! Limits the time and memory that CEL expressions take, so that a runaway expression fails instead
//! of hanging the run.
//!
//! The `cel` crate has no such limit. So `prepare.rs` wraps each value that is looped over, copied
//! or searched in a call that charges for it: `a + b` becomes `@chargeSize(a) + @chargeSize(b)`.
//! One unit of cost is one iteration of a loop, as on the API server, and we use the same limits as
//! the API server.

use std::cell::Cell;

use cel::common::types::{CelBytes, CelList, CelMap, CelOptional, CelString, DYN_TYPE};
use cel::common::value::{CowVal, Val};
use cel::{DeclarationError, Env};

use super::support::{CallArguments, CelResult, failure, sorted_entries};

/// Charges for the size of its argument, and returns the argument. Users cannot call this function
/// or the next two, as `@` is not valid in a CEL name.
pub const CHARGE_SIZE: &str = "@chargeSize";
/// Charges for looping over its argument.
pub const CHARGE_LOOP: &str = "@chargeLoop";
/// Charges for comparing every item of a list with every other, as `distinct()` does.
pub const CHARGE_PAIRS: &str = "@chargePairs";

/// The limit for one evaluation of one expression.
const UNITS_FOR_EXPRESSION: usize = 1_000_000;
/// The limit for all evaluations on one resource.
const UNITS_FOR_RESOURCE: usize = 10_000_000;
/// Costs are counted in bytes, and this is the rate at which units convert to them.
const BYTES_PER_UNIT: usize = 100;
/// The fixed charge for any value, on top of its content.
const BYTES_PER_VALUE: usize = 20;

thread_local! {
    /// How many bytes the running expression may still spend, or `None` once it is over the limit.
    /// This is a thread-local because the `cel` crate passes no state of ours to functions.
    static REMAINING_BYTES: Cell<Option<usize>> = const { Cell::new(None) };
}

/// The cost that all expressions together may still spend on one resource.
pub struct Budget {
    bytes: usize,
}

impl Budget {
    /// A full budget.
    pub fn for_resource() -> Self {
        Self::of_units(UNITS_FOR_RESOURCE)
    }

    pub(super) fn of_units(units: usize) -> Self {
        Self {
            bytes: units * BYTES_PER_UNIT,
        }
    }

    pub fn is_spent(&self) -> bool {
        self.bytes == 0
    }

    /// Runs `evaluate` and deducts its cost. Returns `None` if the evaluation went over a limit,
    /// which also empties the budget.
    pub(super) fn spend<T>(&mut self, evaluate: impl FnOnce() -> T) -> Option<T> {
        let allowance = self.bytes.min(UNITS_FOR_EXPRESSION * BYTES_PER_UNIT);
        REMAINING_BYTES.set(Some(allowance));
        let result = evaluate();
        let Some(left) = REMAINING_BYTES.get() else {
            self.bytes = 0;
            return None;
        };
        self.bytes -= allowance - left;
        Some(result)
    }
}

/// Charges the running expression, and fails if that takes it over the limit.
pub fn charge(bytes: usize) -> CelResult<()> {
    REMAINING_BYTES.set(
        REMAINING_BYTES
            .get()
            .and_then(|left| left.checked_sub(bytes)),
    );
    match REMAINING_BYTES.get() {
        Some(_) => Ok(()),
        None => Err(failure("cost", "over the limit")),
    }
}

/// Charges for work that grows as the product of two sizes, such as comparing each item of one list
/// with each item of another.
pub fn charge_pairs(left: usize, right: usize) -> CelResult<()> {
    charge(left.saturating_mul(right))
}

/// Charges for a value and everything nested in it.
fn charge_value(value: &dyn Val) -> CelResult<()> {
    charge(BYTES_PER_VALUE)?;
    if let Some(text) = value.downcast_ref::<CelString>() {
        charge(text.inner().len())
    } else if let Some(list) = value.downcast_ref::<CelList>() {
        list.inner()
            .iter()
            .try_for_each(|item| charge_value(item.as_ref()))
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        map.inner().iter().try_for_each(|(key, child)| {
            charge_value(key.inner())?;
            charge_value(child.as_ref())
        })
    } else if let Some(bytes) = value.downcast_ref::<CelBytes>() {
        charge(bytes.inner().len())
    } else if let Some(inner) = value.downcast_ref().and_then(CelOptional::inner) {
        charge_value(inner)
    } else {
        Ok(())
    }
}

/// Implements [`CHARGE_SIZE`].
fn charge_size<'b, 'v>(mut arguments: CallArguments<'b, 'v>) -> CelResult<CowVal<'b, 'v>> {
    let value = arguments.remove(0);
    charge_value(value.as_ref())?;
    Ok(value)
}

fn length(value: &dyn Val) -> usize {
    value
        .as_sizer()
        .map_or(0, |sizer| *sizer.size().inner() as usize)
}

/// Implements [`CHARGE_LOOP`]. It replaces a map with the sorted list of its keys, so that a loop
/// over a map has the same order in every run.
fn charge_loop<'b, 'v>(arguments: CallArguments<'b, 'v>) -> CelResult<CowVal<'b, 'v>> {
    charge(length(arguments[0].as_ref()) * BYTES_PER_UNIT)?;
    let range = charge_size(arguments)?;
    let Some(map) = range.downcast_ref::<CelMap>() else {
        return Ok(range);
    };
    let keys: Vec<_> = sorted_entries(map)
        .into_iter()
        .map(|(key, _)| key.inner().clone_as_boxed())
        .collect();
    Ok(CowVal::owned(CelList::from(keys)))
}

/// Implements [`CHARGE_PAIRS`].
fn charge_all_pairs<'b, 'v>(arguments: CallArguments<'b, 'v>) -> CelResult<CowVal<'b, 'v>> {
    let count = length(arguments[0].as_ref());
    charge_pairs(count, count)?;
    charge_size(arguments)
}

pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    env.add_overload(CHARGE_SIZE, CHARGE_SIZE, vec![DYN_TYPE], charge_size)?;
    env.add_overload(CHARGE_PAIRS, CHARGE_PAIRS, vec![DYN_TYPE], charge_all_pairs)?;
    env.add_overload(CHARGE_LOOP, CHARGE_LOOP, vec![DYN_TYPE], charge_loop)
}
