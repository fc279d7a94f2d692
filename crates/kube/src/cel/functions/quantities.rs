//! Kubernetes' CEL functions for resource quantities, as in
//! `quantity(self.memory).isLessThan(quantity('1Gi'))`.

use super::library::Library;
use crate::cel::cost::Meter;
use crate::cel::error::{CelResult, Failure};
use crate::cel::value::CelQuantity;
use crate::cel::value::CelValue::{self, Bool, Double, Int, Str};
use crate::quantity::{Quantity, Representation};

pub const LIBRARY: Library = Library {
    functions: &["quantity", "isQuantity", "sign"],
    methods: &[
        "sign",
        "isInteger",
        "asInteger",
        "asApproximateFloat",
        "isLessThan",
        "isGreaterThan",
        "compareTo",
        "add",
        "sub",
    ],
    call,
};

const NOT_A_QUANTITY: &str = "the argument of quantity() is not a quantity";

fn call<'a>(name: &str, arguments: &[CelValue<'a>], meter: &mut Meter<'a>) -> CelResult<'a> {
    let arena = meter.arena;
    let value = |quantity| CelValue::Quantity(arena.alloc(quantity));
    let parsed = |text| parse(text).ok_or(Failure::bad_value(NOT_A_QUANTITY));
    let result = match (name, arguments) {
        ("isQuantity", [Str(text)]) => Bool(parse(text).is_some()),
        ("quantity", [Str(text)]) => value(parsed(text)?),
        // A manifest may say `cpu: 1`, which the API server would turn into a string before any
        // expression saw it.
        ("quantity", [Int(integer)]) => value(of_integer(*integer)),
        ("quantity", [Double(double)]) => {
            value(parse(&double.to_string()).ok_or(Failure::bad_value(NOT_A_QUANTITY))?)
        }
        (_, [CelValue::Quantity(own)]) => match name {
            "sign" => Int(own.amount.cmp(&Quantity::ZERO) as i64),
            "isInteger" => Bool(as_integer(own).is_some()),
            "asInteger" => Int(as_integer(own).ok_or(Failure::bad_value(
                "the quantity is not written as an integer; use asApproximateFloat()",
            ))?),
            "asApproximateFloat" => Double(own.amount.as_f64()),
            _ => return Err(Failure::NoOverload),
        },
        ("add" | "sub", [CelValue::Quantity(left), Int(right)]) => {
            value(add_or_subtract(name, left, &of_integer(*right)))
        }
        (_, [CelValue::Quantity(left), CelValue::Quantity(right)]) => match name {
            "isLessThan" => Bool(left.amount < right.amount),
            "isGreaterThan" => Bool(left.amount > right.amount),
            "compareTo" => Int(left.amount.cmp(&right.amount) as i64),
            "add" | "sub" => value(add_or_subtract(name, left, right)),
            _ => return Err(Failure::NoOverload),
        },
        _ => return Err(Failure::NoOverload),
    };
    meter.charge_read(arguments[0].size_for_cost())?;
    Ok(result)
}

fn parse(text: &str) -> Option<CelQuantity> {
    Some(CelQuantity {
        amount: Quantity::parse(text)?,
        representation: Representation::of(text)?,
    })
}

fn of_integer(integer: i64) -> CelQuantity {
    CelQuantity {
        amount: Quantity::from_integer(integer),
        representation: Representation::Integer,
    }
}

/// The amount, if Kubernetes would store it as an integer.
fn as_integer(quantity: &CelQuantity) -> Option<i64> {
    let integer = quantity.amount.as_integer();
    integer.filter(|_| quantity.representation == Representation::Integer)
}

/// The result has the wider of the two representations. An operand that is zero is ignored for
/// that, unless it is a `BigDecimal`.
fn add_or_subtract(name: &str, left: &CelQuantity, right: &CelQuantity) -> CelQuantity {
    let wider = left.representation.max(right.representation);
    let representation = if wider == Representation::BigDecimal {
        wider
    } else if right.amount == Quantity::ZERO {
        left.representation
    } else if left.amount == Quantity::ZERO {
        right.representation
    } else {
        wider
    };
    let amount = match name {
        "add" => left.amount.plus(right.amount),
        _ => left.amount.minus(right.amount),
    };
    CelQuantity {
        amount,
        representation,
    }
}
