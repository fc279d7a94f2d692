//! A limit on the time and memory that expressions take.
//!
//! The `cel` crate has none, so `prepare.rs` wraps each value that is looped over, copied or
//! searched in a call that charges for it. A unit is one turn of a loop, as for the API server,
//! and its limits are ours.

use std::cell::Cell;

use cel::common::types::{CelBytes, CelList, CelMap, CelOptional, CelString, DYN_TYPE};
use cel::common::value::{CowVal, Val};
use cel::{DeclarationError, Env};

use super::support::{CallArguments, CelResult, failure, sorted_entries};

/// No expression can spell these names.
pub const CHARGE_SIZE: &str = "@chargeSize";
pub const CHARGE_LOOP: &str = "@chargeLoop";
pub const CHARGE_PAIRS: &str = "@chargePairs";

const UNITS_FOR_EXPRESSION: usize = 1_000_000;
const UNITS_FOR_RESOURCE: usize = 10_000_000;
/// Costs are counted in bytes.
const BYTES_PER_UNIT: usize = 100;
const BYTES_PER_VALUE: usize = 20;

thread_local! {
    /// What the running expression may still spend; none once it has asked for more. The crate's
    /// functions get no state of ours.
    static LEFT: Cell<Option<usize>> = const { Cell::new(None) };
}

/// What all expressions together may spend on one resource.
pub struct Budget {
    bytes: usize,
}

impl Budget {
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

    /// None if the evaluation went over a limit, which spends all that is left.
    pub(super) fn spend<T>(&mut self, evaluate: impl FnOnce() -> T) -> Option<T> {
        let allowance = self.bytes.min(UNITS_FOR_EXPRESSION * BYTES_PER_UNIT);
        LEFT.set(Some(allowance));
        let result = evaluate();
        let Some(left) = LEFT.get() else {
            self.bytes = 0;
            return None;
        };
        self.bytes -= allowance - left;
        Some(result)
    }
}

pub fn charge(bytes: usize) -> CelResult<()> {
    LEFT.set(LEFT.get().and_then(|left| left.checked_sub(bytes)));
    match LEFT.get() {
        Some(_) => Ok(()),
        None => Err(failure("cost", "over the limit")),
    }
}

/// For a function that compares each of some values with each of others.
pub fn charge_pairs(left: usize, right: usize) -> CelResult<()> {
    charge(left.saturating_mul(right))
}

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

/// A loop over a map gets the sorted keys, so that it gives the same list in every run.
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

fn charge_own_pairs<'b, 'v>(arguments: CallArguments<'b, 'v>) -> CelResult<CowVal<'b, 'v>> {
    let count = length(arguments[0].as_ref());
    charge_pairs(count, count)?;
    charge_size(arguments)
}

pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    env.add_overload(CHARGE_SIZE, CHARGE_SIZE, vec![DYN_TYPE], charge_size)?;
    env.add_overload(CHARGE_PAIRS, CHARGE_PAIRS, vec![DYN_TYPE], charge_own_pairs)?;
    env.add_overload(CHARGE_LOOP, CHARGE_LOOP, vec![DYN_TYPE], charge_loop)
}
