//! Limits the time and memory that CEL expressions take, so that a runaway expression fails instead
//! of hanging the run.
//!
//! Two things are counted:
//!
//! - Units, as the API server counts them, and with its limits. A variable, a field or a call costs
//!   one unit, and so does reading ten bytes of a string. Where the server's count depends on the
//!   types that its checker infers, we take the lowest, so we never stop before it would.
//! - Bytes that are copied or compared. The server's units leave some of that work out.

use super::error::{CelResult, CostLimit, Failure, FailureKind};
use super::value::{Arena, CelMap, CelValue};

/// The API server's limit for one evaluation of one expression.
const UNITS_FOR_EXPRESSION: usize = 1_000_000;
/// Its limit for all the rules of a CRD, or all the validations of a policy, on one resource.
const UNITS_FOR_RESOURCE: usize = 10_000_000;
/// Its limit for all the `matchConditions` of a policy.
const UNITS_FOR_MATCH_CONDITIONS: usize = 2_500_000;
/// Each limit in units goes with a limit of this many bytes for each unit.
const BYTES_PER_UNIT: usize = 100;

/// What the API server charges for a list or a map that is written out, unless it is a constant.
pub const LIST_UNITS: usize = 10;
pub const MAP_UNITS: usize = 30;
pub const BYTES_PER_VALUE: usize = size_of::<CelValue<'_>>();

/// The cost that several expressions together may still spend.
pub struct Budget {
    units: usize,
    bytes: usize,
}

impl Budget {
    pub fn for_resource() -> Self {
        Self::of_units(UNITS_FOR_RESOURCE)
    }

    pub fn for_match_conditions() -> Self {
        Self::of_units(UNITS_FOR_MATCH_CONDITIONS)
    }

    pub(super) fn of_units(units: usize) -> Self {
        Self {
            units,
            bytes: units * BYTES_PER_UNIT,
        }
    }

    pub fn is_spent(&self) -> bool {
        self.units == 0
    }
}

/// Counts what the running expression spends, and allocates the values that it makes.
pub struct Meter<'a> {
    pub arena: &'a Arena,
    /// The units that were spent, and the count at which to stop.
    units: usize,
    unit_limit: usize,
    /// The same for bytes. They add up over all expressions that share the arena.
    bytes: usize,
    byte_limit: usize,
    /// The units that the policy variables of the running expression took.
    units_of_variables: usize,
}

impl<'a> Meter<'a> {
    pub fn new(arena: &'a Arena) -> Self {
        Self {
            arena,
            units: 0,
            unit_limit: 0,
            bytes: 0,
            byte_limit: 0,
            units_of_variables: 0,
        }
    }

    /// Starts to count for an expression. Pass the result to [`Self::finish`].
    pub fn start(&mut self, budget: &Budget) -> usize {
        (self.units, self.units_of_variables) = (0, 0);
        self.unit_limit = budget.units.min(UNITS_FOR_EXPRESSION);
        self.byte_limit = (self.bytes + budget.bytes).min(UNITS_FOR_EXPRESSION * BYTES_PER_UNIT);
        self.bytes
    }

    /// Deducts the cost of the expression from `budget`. Going over a limit empties the budget.
    pub fn finish(&mut self, bytes_at_start: usize, budget: &mut Budget) -> CelResult<'a, ()> {
        let units = self.units.saturating_add(self.units_of_variables);
        let outcome = if units > budget.units {
            Err(Failure::TooCostly(CostLimit::OfServer))
        } else {
            self.check()
        };
        if outcome.is_ok() {
            budget.units -= units;
            budget.bytes -= self.bytes - bytes_at_start;
        } else {
            *budget = Budget::of_units(0);
        }
        outcome
    }

    /// Starts to count for a policy variable, which has an expression's limit to itself. Pass the
    /// result to [`Self::finish_variable`].
    pub fn start_variable(&mut self) -> usize {
        std::mem::take(&mut self.units)
    }

    pub fn finish_variable(&mut self, units_before: usize) -> CelResult<'a, ()> {
        self.check()?;
        self.units_of_variables += std::mem::replace(&mut self.units, units_before);
        if self.units_of_variables > UNITS_FOR_RESOURCE {
            self.units = usize::MAX / 2;
        }
        self.check()
    }

    /// Counts a few units, which a later [`Self::check`] compares with the limit.
    pub fn count(&mut self, units: usize) {
        self.units += units;
    }

    pub fn check(&self) -> CelResult<'a, ()> {
        if self.units > self.unit_limit {
            Err(Failure::TooCostly(CostLimit::OfServer))
        } else if self.bytes > self.byte_limit {
            Err(Failure::TooCostly(CostLimit::OfBytes))
        } else {
            Ok(())
        }
    }

    pub fn charge(&mut self, units: usize) -> CelResult<'a, ()> {
        // The count stays far enough from overflowing for `count` to add to it.
        self.units = self.units.saturating_add(units).min(usize::MAX / 2);
        self.check()
    }

    /// Charges for reading a string of `length` bytes.
    pub fn charge_read(&mut self, length: usize) -> CelResult<'a, ()> {
        self.charge(length.div_ceil(10))
    }

    pub fn charge_bytes(&mut self, bytes: usize) -> CelResult<'a, ()> {
        self.bytes = self.bytes.saturating_add(bytes).min(usize::MAX / 2);
        self.check()
    }

    /// Charges for copying or comparing `count` values.
    pub fn charge_values(&mut self, count: usize) -> CelResult<'a, ()> {
        self.charge_bytes(count.saturating_mul(BYTES_PER_VALUE))
    }

    pub fn string(&mut self, text: &str) -> CelResult<'a> {
        self.charge_bytes(text.len())?;
        Ok(CelValue::Str(self.arena.alloc_str(text)))
    }

    pub fn list(&mut self, items: &[CelValue<'a>]) -> CelResult<'a> {
        self.charge_values(items.len())?;
        Ok(CelValue::List(self.arena.alloc_slice_copy(items)))
    }

    pub fn map(&mut self, entries: Vec<(CelValue<'a>, CelValue<'a>)>) -> CelResult<'a> {
        use CelValue::{Bool, Int, Str, UInt};
        self.charge_values(2 * entries.len())?;
        for (key, _) in &entries {
            if !matches!(key, Str(_) | Int(_) | UInt(_) | Bool(_)) {
                let why = "a map's key must be a string, an integer or a boolean";
                return Err(Failure::Other(FailureKind::WrongType, why));
            }
            self.charge_bytes(key.size_for_cost())?;
        }
        Ok(CelValue::Map(CelMap::new(self.arena, entries)))
    }

    pub fn optional(&mut self, value: Option<CelValue<'a>>) -> CelValue<'a> {
        CelValue::Optional(value.map(|value| &*self.arena.alloc(value)))
    }

    /// The error for a function or operator that does not take values of these types.
    pub fn no_overload(&mut self, name: &str, operands: &[CelValue<'a>]) -> Failure<'a> {
        let types: Vec<_> = operands.iter().map(|value| value.type_name()).collect();
        let why = format!("`{name}` cannot be used with ({})", types.join(", "));
        self.bytes += why.len();
        Failure::Other(FailureKind::WrongType, self.arena.alloc_str(&why))
    }
}
