//! The CEL functions that work on values of many types, such as `size`, `string` and `type`, and
//! those on optionals.

use super::library::Library;
use crate::cel::cost::Meter;
use crate::cel::error::{CelResult, Failure, known};
use crate::cel::operators::OVERFLOW;
use crate::cel::value::CelValue::{
    self, Bool, Bytes, Double, Duration, Int, List, Map, Null, Optional, Str, Type, UInt,
};

pub const LIBRARY: Library = Library {
    functions: &[
        "-",
        "size",
        "type",
        "dyn",
        "string",
        "int",
        "optional.of",
        "optional.ofNonZeroValue",
        "optional.none",
        "optional.unwrap",
    ],
    methods: &["size", "hasValue", "value", "unwrapOpt"],
    call,
};

/// The methods of an admission policy's `authorizer`. Its value is never known, so none is called.
pub const AUTHORIZER: Library = Library {
    functions: &[],
    methods: &[
        "path",
        "group",
        "serviceAccount",
        "resource",
        "subresource",
        "namespace",
        "name",
        "fieldSelector",
        "labelSelector",
        "check",
        "allowed",
        "reason",
        "errored",
        "error",
    ],
    call: |_, _, _| Err(Failure::NoOverload),
};

fn call<'a>(name: &str, arguments: &[CelValue<'a>], meter: &mut Meter<'a>) -> CelResult<'a> {
    let value = match (name, arguments) {
        ("size", [Str(text)]) => {
            meter.charge_bytes(text.len() / 8)?;
            Int(text.chars().count() as i64)
        }
        ("size", [sized @ (Bytes(_) | List(_) | Map(_))]) => Int(sized.size_for_cost() as i64),
        ("-", [Int(number)]) => Int(number.checked_neg().ok_or(OVERFLOW)?),
        ("-", [Double(number)]) => Double(-number),
        ("-", [Duration(span)]) => Duration(span.checked_neg().ok_or(OVERFLOW)?),
        ("type", [value]) => Type(value.type_name()),
        ("dyn", [value]) | ("string", [value @ Str(_)]) | ("int", [value @ Int(_)]) => *value,
        ("string", [Int(number)]) => meter.string(&number.to_string())?,
        ("string", [Double(number)]) => meter.string(&format_double(*number))?,
        ("optional.of", [value]) => meter.optional(Some(*value)),
        ("optional.ofNonZeroValue", [value]) => meter.optional(Some(*value).filter(is_not_zero)),
        ("optional.none", []) => Optional(None),
        ("hasValue", [Optional(inner)]) => Bool(inner.is_some()),
        ("value", [Optional(inner)]) => {
            known(*inner.ok_or(Failure::bad_value("value() needs an optional with a value"))?)?
        }
        ("optional.unwrap" | "unwrapOpt", [List(items)]) => {
            meter.charge_values(items.len())?;
            meter.list(&present_values(items)?)?
        }
        _ => return Err(Failure::NoOverload),
    };
    meter.count(1);
    Ok(value)
}

/// Writes a double as Go's `%g` does, such as `1e+06`.
fn format_double(double: f64) -> String {
    let scientific = format!("{double:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    match exponent.parse::<i32>() {
        Ok(exponent) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ if double.is_infinite() => format!("{double:+}").replace("inf", "Inf"),
        _ => double.to_string(),
    }
}

fn is_not_zero(value: &CelValue<'_>) -> bool {
    match *value {
        Null | Bool(false) | Int(0) | UInt(0) => false,
        Double(number) => number != 0.0,
        Duration(span) => !span.is_zero(),
        other => other.size_for_cost() != 0,
    }
}

/// The values of a list of optionals.
fn present_values<'a>(optionals: &[CelValue<'a>]) -> CelResult<'a, Vec<CelValue<'a>>> {
    let mut values = Vec::new();
    for optional in optionals {
        let Optional(inner) = optional else {
            return Err(Failure::NoOverload);
        };
        values.extend(inner.copied());
    }
    Ok(values)
}
