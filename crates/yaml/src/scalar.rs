//! Decides whether an unquoted (plain) scalar is null, a boolean, a number or a string.
//!
//! The rules are those of go-yaml v2, which Kubernetes uses, rather than YAML 1.2: `yes` and `off`
//! are booleans, `0644` is octal and `1_000` is a number. The module also recognises JSON's
//! stricter literals, so that a JSON document can be detected and kept valid.

use std::fmt;

/// A YAML number. An integer and a float with the same value are equal, and NaN equals NaN.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// Wide enough for both `i64` and `u64`.
    Int(i128),
    Float(f64),
}

impl Number {
    /// The number as an `i64`, if it is whole and fits. `2.0` counts, because it reaches the API
    /// server as `2`.
    pub fn as_i64(self) -> Option<i64> {
        match self {
            Self::Int(int) => i64::try_from(int).ok(),
            Self::Float(float) if float.fract() == 0.0 => i64::try_from(float as i128).ok(),
            Self::Float(_) => None,
        }
    }

    pub fn as_f64(self) -> f64 {
        match self {
            Self::Int(int) => int as f64,
            Self::Float(float) => float,
        }
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a == b,
            _ => {
                self.as_f64() == other.as_f64()
                    || (self.as_f64().is_nan() && other.as_f64().is_nan())
            }
        }
    }
}

/// Formats the number so that YAML 1.1, YAML 1.2 and (if it is finite) JSON all read it alike.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Int(int) => write!(f, "{int}"),
            Self::Float(float) if float.is_nan() => f.write_str(".nan"),
            Self::Float(float) if float.is_infinite() => {
                f.write_str(if float > 0.0 { ".inf" } else { "-.inf" })
            }
            Self::Float(float) if float.fract() == 0.0 => write!(f, "{float:.1}"),
            Self::Float(float) => write!(f, "{float}"),
        }
    }
}

/// A scalar's value, once its type is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar<'a> {
    Null,
    Bool(bool),
    Number(Number),
    String(&'a str),
}

/// Reads a plain scalar as go-yaml v2, and so Kubernetes, does.
#[inline]
pub fn resolve(text: &str) -> Scalar<'_> {
    match text {
        _ if is_null(text) => Scalar::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Scalar::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Scalar::Bool(false)
        }
        _ if starts_like_number(text) => number(text).map_or(Scalar::String(text), Scalar::Number),
        _ => Scalar::String(text),
    }
}

#[inline]
pub fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

/// Whether `text` starts with a digit, a sign or a dot. No other text can be a number.
pub fn starts_like_number(text: &str) -> bool {
    matches!(
        text.as_bytes().first(),
        Some(b'0'..=b'9' | b'+' | b'-' | b'.')
    )
}

/// Parses a decimal, hexadecimal, octal, binary or floating-point number, with optional `_`
/// separators. `None` means that `text` is a string, as `1.2.3` is.
fn number(text: &str) -> Option<Number> {
    if text.contains('_') {
        let is_word = text.starts_with("._") || text.contains(['i', 'I', 'n', 'N']);
        return if is_word {
            None
        } else {
            number(&text.replace('_', ""))
        };
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let (radix, digits) = match unsigned.as_bytes() {
        b".inf" | b".Inf" | b".INF" => return Some(Number::Float(f64::INFINITY * sign as f64)),
        b".nan" | b".NaN" | b".NAN" if unsigned == text => return Some(Number::Float(f64::NAN)),
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        [b'1'..=b'9' | b'.', ..] => (10, unsigned),
        _ => return None,
    };
    match u64::from_str_radix(digits, radix) {
        Ok(int) if !digits.starts_with('+') => Some(Number::Int(sign * i128::from(int))),
        _ => text
            .parse()
            .ok()
            .filter(|float: &f64| float.is_finite())
            .map(Number::Float),
    }
}

/// Whether JSON allows this text outside quotes.
pub fn is_json_literal(text: &str) -> bool {
    matches!(text, "true" | "false" | "null") || is_json_number(text)
}

pub fn is_json_number(text: &str) -> bool {
    let all_digits =
        |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    all_digits(whole)
        && (whole == "0" || !whole.starts_with('0'))
        && all_digits(fraction)
        && all_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent))
}
