//! Checks that a value has the type that its field takes, for both built-in and custom resources.
//!
//! The message says how to fix the usual YAML mistakes. For example, `replicas: "1"` gets "is a
//! string, but the field takes an integer; remove the quotes".

use krm_yaml::{Node, Value, ValueKind};

use super::cursor::Cursor;
use super::error::Cause;
use crate::quantity::Quantity;
use crate::schema::Expected;
use crate::types::ScalarType;
use crate::{base64, time};

/// Returns whether the value has the `expected` type, and reports an error if it does not.
pub fn check_type(cursor: Cursor<'_>, expected: Expected) -> bool {
    let complaint = match (expected, cursor.kind()) {
        (Expected::Unknown, _)
        | (Expected::List, ValueKind::Seq)
        | (Expected::Map, ValueKind::Map) => {
            return true;
        }
        (Expected::Scalar(scalar), _) if has_type(cursor.value, scalar) => return true,
        (Expected::Scalar(scalar), kind) => scalar_complaint(cursor.value, scalar, kind),
        (Expected::List, kind) => {
            format!("is {kind}, but the field takes a list; start each item with `- `")
        }
        (Expected::Map, ValueKind::Seq) => {
            "is a list, but the field takes a map; remove the `- `".to_owned()
        }
        (Expected::Map, kind) => format!("is {kind}, but the field takes a map"),
    };
    cursor.report(Cause::WrongType, cursor.subject().words(&complaint));
    false
}

fn has_type(value: Value<'_>, scalar: ScalarType) -> bool {
    let integer = || value.as_number()?.as_i64();
    let is_int32 = || integer().is_some_and(|integer| i32::try_from(integer).is_ok());
    match scalar {
        ScalarType::String => value.as_str().is_some(),
        ScalarType::Int32 => is_int32(),
        ScalarType::Int64 => integer().is_some(),
        ScalarType::Number => value
            .as_number()
            .is_some_and(|number| number.as_f64().is_finite()),
        ScalarType::Boolean => value.as_bool().is_some(),
        ScalarType::IntOrString => value.as_str().is_some() || integer().is_some(),
        ScalarType::Quantity => Quantity::of(value).is_some(),
        ScalarType::Bytes => value.as_str().and_then(base64::server_bytes).is_some(),
        ScalarType::Time => value.as_str().and_then(time::timestamp).is_some(),
    }
}

/// The message for a value that does not have the type `scalar`. It is worded to follow the value.
fn scalar_complaint(value: Value<'_>, scalar: ScalarType, kind: ValueKind) -> String {
    let wanted = match (scalar, kind) {
        (ScalarType::Quantity, ValueKind::String | ValueKind::Number) => {
            return "is not a quantity; write it like 500m, 2, 128Mi or 1G".to_owned();
        }
        (ScalarType::Bytes, ValueKind::String) => {
            return "is not base64; encode it, or put a Secret's plain text under `stringData`"
                .to_owned();
        }
        (ScalarType::Time, ValueKind::String) => {
            return "is not a time; write it like 2026-01-02T03:04:05Z".to_owned();
        }
        (ScalarType::Int32, ValueKind::Number) => {
            return "is not a whole number that fits in 32 bits".to_owned();
        }
        (ScalarType::Int64 | ScalarType::IntOrString, ValueKind::Number) => {
            return "is not a whole number that fits in 64 bits".to_owned();
        }
        (ScalarType::String | ScalarType::Bytes | ScalarType::Time, _) => "a string",
        (ScalarType::Int32 | ScalarType::Int64, _) => "an integer",
        (ScalarType::Number, _) => "a number",
        (ScalarType::Boolean, _) => "a boolean",
        (ScalarType::IntOrString, _) => "an integer or a string",
        (ScalarType::Quantity, _) => "a quantity",
    };
    let advice = match kind {
        ValueKind::Number | ValueKind::Bool if wanted == "a string" => "; put it in quotes",
        ValueKind::String if has_type(Node::plain(value.raw_text()).value(), scalar) => {
            "; remove the quotes"
        }
        _ => "",
    };
    format!("is {kind}, but the field takes {wanted}{advice}")
}
