//! CEL's binary operators, such as `+`, `<` and `in`, and reading from a list or a map.

use std::cmp::Ordering;

use super::cost::Meter;
use super::equality::{self, equals};
use super::error::{CelResult, Failure, FailureKind, known};
use super::value::CelValue::{
    self, Bool, Bytes, Double, Duration, Int, List, Map, Str, Timestamp, UInt, Unordered,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// Each operator, with its name in the parser's tree.
const OPERATORS: [(Operator, &str); 12] = [
    (Operator::Equal, "_==_"),
    (Operator::NotEqual, "_!=_"),
    (Operator::Less, "_<_"),
    (Operator::LessOrEqual, "_<=_"),
    (Operator::Greater, "_>_"),
    (Operator::GreaterOrEqual, "_>=_"),
    (Operator::In, "@in"),
    (Operator::Add, "_+_"),
    (Operator::Subtract, "_-_"),
    (Operator::Multiply, "_*_"),
    (Operator::Divide, "_/_"),
    (Operator::Remainder, "_%_"),
];

pub const OVERFLOW: Failure<'_> =
    Failure::Other(FailureKind::BadValue, "the result is out of range");

impl Operator {
    pub fn named(name: &str) -> Option<Self> {
        let found = OPERATORS.iter().find(|(_, own)| *own == name);
        found.map(|&(operator, _)| operator)
    }

    /// The operator as it is written, such as `<=`.
    pub fn symbol(self) -> &'static str {
        let found = OPERATORS.iter().find(|(own, _)| *own == self);
        found.map_or("", |(_, name)| name.trim_matches(['_', '@']))
    }

    pub fn apply<'a>(
        self,
        left: CelValue<'a>,
        right: CelValue<'a>,
        meter: &mut Meter<'a>,
    ) -> CelResult<'a> {
        let wanted: &[Ordering] = match self {
            Self::Equal | Self::NotEqual => {
                meter.count(left.size_for_cost().min(right.size_for_cost()).div_ceil(10));
                return Ok(Bool(equals(left, right, meter)? == (self == Self::Equal)));
            }
            Self::In => return contains(right, left, meter).map(Bool),
            Self::Less => &[Ordering::Less],
            Self::LessOrEqual => &[Ordering::Less, Ordering::Equal],
            Self::Greater => &[Ordering::Greater],
            Self::GreaterOrEqual => &[Ordering::Greater, Ordering::Equal],
            _ => {
                meter.count(1);
                return self.calculate(left, right.ordered(), meter);
            }
        };
        meter.count(1);
        Ok(Bool(wanted.contains(&compare(left, right, meter)?)))
    }

    /// Arithmetic needs two operands of one type, except for timestamps and durations.
    fn calculate<'a>(
        self,
        left: CelValue<'a>,
        right: CelValue<'a>,
        meter: &mut Meter<'a>,
    ) -> CelResult<'a> {
        use Operator::{Add, Divide, Multiply, Subtract};
        let result = match (self, left, right) {
            (_, Int(left), Int(right)) => {
                let result = self.of_integers(left.into(), right.into())?;
                result.try_into().ok().map(Int)
            }
            (_, UInt(left), UInt(right)) => {
                let result = self.of_integers(left.into(), right.into())?;
                result.try_into().ok().map(UInt)
            }
            (Add, Double(left), Double(right)) => Some(Double(left + right)),
            (Subtract, Double(left), Double(right)) => Some(Double(left - right)),
            (Multiply, Double(left), Double(right)) => Some(Double(left * right)),
            (Divide, Double(left), Double(right)) => Some(Double(left / right)),
            (Add, Duration(left), Duration(right)) => left.checked_add(right).map(Duration),
            (Subtract, Duration(left), Duration(right)) => left.checked_sub(right).map(Duration),
            (Add, Timestamp(time), Duration(span)) | (Add, Duration(span), Timestamp(time)) => {
                time.checked_add(span).ok().map(Timestamp)
            }
            (Subtract, Timestamp(time), Duration(span)) => {
                time.checked_sub(span).ok().map(Timestamp)
            }
            (Subtract, Timestamp(end), Timestamp(start)) => {
                Some(Duration(end.duration_since(start)))
            }
            (Add, _, _) => return concatenate(left, right, meter),
            _ => return Err(Failure::NoOverload),
        };
        result.ok_or(OVERFLOW)
    }

    fn of_integers<'a>(self, left: i128, right: i128) -> CelResult<'a, i128> {
        let result = match self {
            Self::Divide | Self::Remainder if right == 0 => {
                return Err(Failure::bad_value("division by zero"));
            }
            Self::Divide => left.checked_div(right),
            Self::Remainder => left.checked_rem(right),
            Self::Multiply => left.checked_mul(right),
            Self::Subtract => left.checked_sub(right),
            _ => left.checked_add(right),
        };
        result.ok_or(OVERFLOW)
    }
}

fn concatenate<'a>(
    left: CelValue<'a>,
    right: CelValue<'a>,
    meter: &mut Meter<'a>,
) -> CelResult<'a> {
    match (left, right) {
        (Str(left), Str(right)) => {
            meter.charge_bytes(left.len() + right.len())?;
            Ok(Str(meter.arena.alloc_str(&[left, right].concat())))
        }
        (Bytes(left), Bytes(right)) => {
            meter.charge_bytes(left.len() + right.len())?;
            Ok(Bytes(meter.arena.alloc_slice_copy(&[left, right].concat())))
        }
        (List(items), List([])) | (List([]), List(items)) => Ok(List(items)),
        (List(left), List(right)) => meter.list(&[left, right].concat()),
        (Unordered(left), List(right)) => equality::merge(left, right, meter),
        _ => Err(Failure::NoOverload),
    }
}

/// `item in container`, where a map contains its keys.
fn contains<'a>(
    container: CelValue<'a>,
    item: CelValue<'a>,
    meter: &mut Meter<'a>,
) -> CelResult<'a, bool> {
    match container.ordered() {
        List(items) => Ok(equality::position(item, items, meter)?.is_some()),
        Map(map) => Ok(map.get(item).is_some()),
        _ => Err(Failure::NoOverload),
    }
}

/// Like [`order`], but charges for the comparison, and fails if there is no order.
pub fn compare<'a>(
    left: CelValue<'a>,
    right: CelValue<'a>,
    meter: &mut Meter<'a>,
) -> CelResult<'a, Ordering> {
    meter.charge_bytes(left.size_for_cost().min(right.size_for_cost()))?;
    match order(known(left)?, known(right)?) {
        Some(ordering) => Ok(ordering),
        None if left.is_number() && right.is_number() => {
            Err(Failure::bad_value("NaN has no order"))
        }
        None => Err(Failure::NoOverload),
    }
}

/// The order of two values of one type, or of two numbers.
pub fn order<'a>(left: CelValue<'a>, right: CelValue<'a>) -> Option<Ordering> {
    match (left, right) {
        (Str(left), Str(right)) => Some(left.cmp(right)),
        (Bytes(left), Bytes(right)) => Some(left.cmp(right)),
        (Bool(left), Bool(right)) => Some(left.cmp(&right)),
        (Duration(left), Duration(right)) => Some(left.cmp(&right)),
        (Timestamp(left), Timestamp(right)) => Some(left.cmp(&right)),
        _ => left.compare_numbers(right),
    }
}

/// `container[key]`. Returns `None` if there is no such key or index. A value that is neither a list
/// nor a map has no keys.
pub fn look_up<'a>(
    container: CelValue<'a>,
    key: CelValue<'a>,
) -> CelResult<'a, Option<CelValue<'a>>> {
    match container.ordered() {
        Map(map) => Ok(map.get(key)),
        List(items) => {
            let index = usize::try_from(list_index(key).ok_or(Failure::NoOverload)?).ok();
            Ok(index.and_then(|index| items.get(index)).copied())
        }
        _ => Ok(None),
    }
}

/// The error for a `key` that [`look_up`] did not find.
pub fn not_found<'a>(
    container: CelValue<'a>,
    key: CelValue<'a>,
    meter: &mut Meter<'a>,
) -> Failure<'a> {
    match (container.ordered(), key, list_index(key)) {
        (_, Str(name), _) => Failure::NoSuchField(name),
        (List(_), _, Some(index)) => Failure::NoSuchItem(index),
        (Map(_), _, Some(number)) => {
            Failure::NoSuchField(meter.arena.alloc_str(&number.to_string()))
        }
        (Map(_), Bool(true), _) => Failure::NoSuchField("true"),
        (Map(_), Bool(false), _) => Failure::NoSuchField("false"),
        _ => meter.no_overload("[]", &[container, key]),
    }
}

fn list_index(key: CelValue<'_>) -> Option<i64> {
    match key {
        Int(index) => Some(index),
        UInt(index) => index.try_into().ok(),
        Double(index) if index.fract() == 0.0 => Some(index as i64),
        _ => None,
    }
}
