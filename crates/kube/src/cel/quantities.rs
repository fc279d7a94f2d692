//! Kubernetes' CEL functions for resource quantities, as in
//! `quantity(self.memory).isLessThan(quantity('1Gi'))`.
//!
//! `environment.rs` registers them through [`declare`]. A function's name in CEL is its Rust name
//! in camel case, unless the declaration has a `name`.

use cel::common::types::{CelBool, CelDouble, CelInt, CelString, Type};
use cel::{DeclarationError, Env, add_member_overload, add_overload};

use super::support::{CelResult, cel_type, failure};
use crate::quantity::{self, Representation};

/// The value that CEL's `quantity()` returns. Two are equal if their amounts are.
#[derive(Clone, Copy, Debug)]
struct CelQuantity {
    amount: quantity::Quantity,
    /// How Kubernetes would store the amount, which depends on how it was written. `isInteger()`
    /// reveals this: it is true for `1`, but false for `1000m`.
    representation: Representation,
}

impl PartialEq for CelQuantity {
    fn eq(&self, other: &Self) -> bool {
        self.amount == other.amount
    }
}

impl CelQuantity {
    /// The amount, if Kubernetes would store it as an integer.
    fn as_integer(&self) -> Option<i64> {
        let integer = self.amount.as_integer();
        integer.filter(|_| self.representation == Representation::Integer)
    }

    /// The representation of a sum or difference, which is the wider of the two. An operand that is
    /// zero is ignored, unless it is a `BigDecimal`.
    fn joint_representation(&self, other: &Self) -> Representation {
        let wider = self.representation.max(other.representation);
        if wider == Representation::BigDecimal {
            wider
        } else if other.amount == quantity::Quantity::ZERO {
            self.representation
        } else if self.amount == quantity::Quantity::ZERO {
            other.representation
        } else {
            wider
        }
    }
}

cel_type!(CelQuantity, Type::new_opaque_type("kubernetes.Quantity"));

pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    add_overload!(env, fn is_quantity: (CelString) -> CelBool)?;
    add_overload!(env, fn quantity: (CelString) -> Result<CelQuantity>)?;
    // `quantity()` also takes numbers here. A manifest may say `cpu: 1`, which the API server would
    // turn into a string before any expression saw it.
    add_overload!(env, fn of_integer: (CelInt) -> CelQuantity, name = "quantity")?;
    add_overload!(env, fn of_double: (CelDouble) -> Result<CelQuantity>, name = "quantity")?;
    add_overload!(env, fn sign: (CelQuantity) -> CelInt, id = "sign")?;
    add_member_overload!(env, fn sign: (CelQuantity) -> CelInt)?;
    add_member_overload!(env, fn is_integer: (CelQuantity) -> CelBool)?;
    add_member_overload!(env, fn as_integer: (CelQuantity) -> Result<CelInt>)?;
    add_member_overload!(env, fn as_approximate_float: (CelQuantity) -> CelDouble)?;
    add_member_overload!(env, fn is_less_than: (CelQuantity, CelQuantity) -> CelBool)?;
    add_member_overload!(env, fn is_greater_than: (CelQuantity, CelQuantity) -> CelBool)?;
    add_member_overload!(env, fn compare_to: (CelQuantity, CelQuantity) -> CelInt)?;
    add_member_overload!(env, fn add: (CelQuantity, CelQuantity) -> CelQuantity)?;
    add_member_overload!(env, fn sub: (CelQuantity, CelQuantity) -> CelQuantity)?;
    add_member_overload!(env, fn add_integer: (CelQuantity, CelInt) -> CelQuantity, name = "add")?;
    add_member_overload!(env, fn sub_integer: (CelQuantity, CelInt) -> CelQuantity, name = "sub")
}

fn parse(text: &str) -> CelResult<CelQuantity> {
    let parsed = quantity::Quantity::parse(text).zip(Representation::of(text));
    let (amount, representation) =
        parsed.ok_or_else(|| failure("quantity", "this is not a quantity"))?;
    Ok(CelQuantity {
        amount,
        representation,
    })
}

fn is_quantity(text: &CelString<'_>) -> CelBool {
    parse(text.inner()).is_ok().into()
}

fn quantity(text: &CelString<'_>) -> CelResult<CelQuantity> {
    parse(text.inner())
}

fn of_integer(integer: &CelInt) -> CelQuantity {
    CelQuantity {
        amount: quantity::Quantity::from_integer(*integer.inner()),
        representation: Representation::Integer,
    }
}

fn of_double(double: &CelDouble) -> CelResult<CelQuantity> {
    parse(&double.inner().to_string())
}

/// Returns -1, 0 or 1 for a negative, zero or positive quantity.
fn sign(quantity: &CelQuantity) -> CelInt {
    compare_to(quantity, &of_integer(&0.into()))
}

fn is_integer(quantity: &CelQuantity) -> CelBool {
    quantity.as_integer().is_some().into()
}

fn as_integer(quantity: &CelQuantity) -> CelResult<CelInt> {
    let integer = quantity.as_integer().map(CelInt::from);
    integer.ok_or_else(|| {
        failure(
            "asInteger",
            "the quantity is not written as an integer; use asApproximateFloat()",
        )
    })
}

fn as_approximate_float(quantity: &CelQuantity) -> CelDouble {
    quantity.amount.as_f64().into()
}

fn is_less_than(left: &CelQuantity, right: &CelQuantity) -> CelBool {
    (left.amount < right.amount).into()
}

fn is_greater_than(left: &CelQuantity, right: &CelQuantity) -> CelBool {
    (left.amount > right.amount).into()
}

/// Returns -1, 0 or 1 if `left` is less than, equal to or greater than `right`.
fn compare_to(left: &CelQuantity, right: &CelQuantity) -> CelInt {
    (left.amount.cmp(&right.amount) as i64).into()
}

fn add(left: &CelQuantity, right: &CelQuantity) -> CelQuantity {
    CelQuantity {
        amount: left.amount.plus(right.amount),
        representation: left.joint_representation(right),
    }
}

fn sub(left: &CelQuantity, right: &CelQuantity) -> CelQuantity {
    CelQuantity {
        amount: left.amount.minus(right.amount),
        representation: left.joint_representation(right),
    }
}

fn add_integer(left: &CelQuantity, right: &CelInt) -> CelQuantity {
    add(left, &of_integer(right))
}

fn sub_integer(left: &CelQuantity, right: &CelInt) -> CelQuantity {
    sub(left, &of_integer(right))
}
