//! `quantity('1Gi')` and its methods.

use cel::common::types::{CelBool, CelDouble, CelInt, CelString, Type};
use cel::{DeclarationError, Env, add_member_overload, add_overload};

use super::support::{Outcome, cel_type, failure};
use crate::quantity::{self, Representation};

#[derive(Clone, Copy, Debug)]
struct Quantity {
    amount: quantity::Quantity,
    representation: Representation,
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.amount == other.amount
    }
}

impl Quantity {
    fn as_integer(&self) -> Option<i64> {
        let integer = self.amount.as_integer();
        integer.filter(|_| self.representation == Representation::Integer)
    }

    /// The representation of a sum or difference: the wider one, though a plain zero has no say.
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

cel_type!(Quantity, Type::new_opaque_type("kubernetes.Quantity"));

pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    add_overload!(env, fn is_quantity: (CelString) -> CelBool)?;
    add_overload!(env, fn quantity: (CelString) -> Result<Quantity>)?;
    // The server would have made a string of `cpu: 1` before any expression saw it.
    add_overload!(env, fn of_integer: (CelInt) -> Quantity, name = "quantity")?;
    add_overload!(env, fn of_double: (CelDouble) -> Result<Quantity>, name = "quantity")?;
    add_overload!(env, fn sign: (Quantity) -> CelInt, id = "sign")?;
    add_member_overload!(env, fn sign: (Quantity) -> CelInt)?;
    add_member_overload!(env, fn is_integer: (Quantity) -> CelBool)?;
    add_member_overload!(env, fn as_integer: (Quantity) -> Result<CelInt>)?;
    add_member_overload!(env, fn as_approximate_float: (Quantity) -> CelDouble)?;
    add_member_overload!(env, fn is_less_than: (Quantity, Quantity) -> CelBool)?;
    add_member_overload!(env, fn is_greater_than: (Quantity, Quantity) -> CelBool)?;
    add_member_overload!(env, fn compare_to: (Quantity, Quantity) -> CelInt)?;
    add_member_overload!(env, fn add: (Quantity, Quantity) -> Quantity)?;
    add_member_overload!(env, fn sub: (Quantity, Quantity) -> Quantity)?;
    add_member_overload!(env, fn add_integer: (Quantity, CelInt) -> Quantity, name = "add")?;
    add_member_overload!(env, fn sub_integer: (Quantity, CelInt) -> Quantity, name = "sub")
}

fn parse(text: &str) -> Outcome<Quantity> {
    let parsed = quantity::Quantity::parse(text).zip(Representation::of(text));
    let (amount, representation) =
        parsed.ok_or_else(|| failure("quantity", "this is not a quantity"))?;
    Ok(Quantity {
        amount,
        representation,
    })
}

fn is_quantity(text: &CelString<'_>) -> CelBool {
    parse(text.inner()).is_ok().into()
}

fn quantity(text: &CelString<'_>) -> Outcome<Quantity> {
    parse(text.inner())
}

fn of_integer(integer: &CelInt) -> Quantity {
    Quantity {
        amount: quantity::Quantity::from_integer(*integer.inner()),
        representation: Representation::Integer,
    }
}

fn of_double(double: &CelDouble) -> Outcome<Quantity> {
    parse(&double.inner().to_string())
}

fn sign(quantity: &Quantity) -> CelInt {
    compare_to(quantity, &of_integer(&0.into()))
}

fn is_integer(quantity: &Quantity) -> CelBool {
    quantity.as_integer().is_some().into()
}

fn as_integer(quantity: &Quantity) -> Outcome<CelInt> {
    let integer = quantity.as_integer().map(CelInt::from);
    integer.ok_or_else(|| {
        failure(
            "asInteger",
            "the quantity is not written as an integer; use asApproximateFloat()",
        )
    })
}

fn as_approximate_float(quantity: &Quantity) -> CelDouble {
    quantity.amount.as_f64().into()
}

fn is_less_than(left: &Quantity, right: &Quantity) -> CelBool {
    (left.amount < right.amount).into()
}

fn is_greater_than(left: &Quantity, right: &Quantity) -> CelBool {
    (left.amount > right.amount).into()
}

fn compare_to(left: &Quantity, right: &Quantity) -> CelInt {
    (left.amount.cmp(&right.amount) as i64).into()
}

fn add(left: &Quantity, right: &Quantity) -> Quantity {
    Quantity {
        amount: left.amount.plus(right.amount),
        representation: left.joint_representation(right),
    }
}

fn sub(left: &Quantity, right: &Quantity) -> Quantity {
    Quantity {
        amount: left.amount.minus(right.amount),
        representation: left.joint_representation(right),
    }
}

fn add_integer(left: &Quantity, right: &CelInt) -> Quantity {
    add(left, &of_integer(right))
}

fn sub_integer(left: &Quantity, right: &CelInt) -> Quantity {
    sub(left, &of_integer(right))
}
