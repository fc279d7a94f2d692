//! Parses and compares Kubernetes resource quantities, such as `100m` and `1.5Gi`.
//!
//! Validation, CEL's quantity functions and `diff` need the amount rather than the text, so that
//! `1000m` equals `1`.

use krm_yaml::Value;

use super::mentions::split_digits;

/// The quantity 1, in billionths.
const ONE: i128 = 1_000_000_000;

/// An amount in billionths, which is the precision that Kubernetes keeps. Huge amounts saturate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity(i128);

/// The factor of a suffix: `Ki` is 2^10, `m` is 10^-3, and `e6` is 10^6.
struct Scale {
    power_of_two: u32,
    power_of_ten: i32,
}

const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

impl Scale {
    fn parse(suffix: &str) -> Option<Self> {
        if let Some(index) = BINARY.iter().position(|known| *known == suffix) {
            return Some(Self {
                power_of_two: 10 * index as u32,
                power_of_ten: 0,
            });
        }
        let power_of_ten = match DECIMAL.iter().position(|known| *known == suffix) {
            Some(index) => 3 * index as i32 - 9,
            None => suffix.strip_prefix(['e', 'E'])?.parse().ok()?,
        };
        Some(Self {
            power_of_two: 0,
            power_of_ten,
        })
    }
}

/// How Kubernetes' Go code stores a quantity, which depends on how the quantity is written. CEL
/// treats only the first variant as an integer, so `1000m` and `1.5Gi` are not integers there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Representation {
    Integer,
    /// An integer multiplied by a negative power of ten.
    Fraction,
    /// An arbitrary-precision decimal, for an amount that may not fit in 64 bits.
    BigDecimal,
}

impl Representation {
    /// `None` if the text is not a quantity.
    pub fn of(text: &str) -> Option<Self> {
        let QuantityParts {
            whole,
            fraction,
            scale,
        } = QuantityParts::parse(text)?;
        let digits = whole.trim_start_matches('0').len().max(1) + fraction.len();
        let exponent = i64::from(scale.power_of_ten) - fraction.len() as i64;
        let fits = match scale.power_of_two as usize {
            0 => digits <= 18 && exponent >= -9,
            bits => fraction.is_empty() && digits + bits * 3 / 10 <= 14,
        };
        Some(if !fits {
            Self::BigDecimal
        } else if exponent < 0 {
            Self::Fraction
        } else {
            Self::Integer
        })
    }
}

/// The parts of a quantity after its sign: `1`, `5` and `Gi` in `-1.5Gi`.
struct QuantityParts<'a> {
    whole: &'a str,
    fraction: &'a str,
    scale: Scale,
}

impl<'a> QuantityParts<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        if text.is_empty() {
            return None;
        }
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (whole, rest) = split_digits(unsigned);
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        Some(Self {
            whole,
            fraction,
            scale: Scale::parse(suffix)?,
        })
    }
}

impl Quantity {
    pub const ZERO: Self = Self(0);

    pub fn from_integer(integer: i64) -> Self {
        Self(i128::from(integer) * ONE)
    }

    /// Reads a YAML number or string. `None` if it is not a quantity.
    pub fn of(value: Value<'_>) -> Option<Self> {
        match value.as_number() {
            Some(number) => Self::parse(&number.to_string()),
            None => Self::parse(value.as_str()?.trim()),
        }
    }

    /// Parses a quantity. Anything finer than a billionth is rounded away from zero.
    pub fn parse(text: &str) -> Option<Self> {
        /// Further decimal places could overflow, and would be lost in rounding.
        const MAX_DECIMALS: usize = 18;
        let QuantityParts {
            whole,
            fraction,
            scale,
        } = QuantityParts::parse(text)?;
        let fraction = &fraction[..fraction.len().min(MAX_DECIMALS)];

        let mut amount = 0u128;
        for digit in whole.bytes().chain(fraction.bytes()) {
            amount = amount
                .saturating_mul(10)
                .saturating_add(u128::from(digit - b'0'));
        }
        amount = amount.saturating_mul(1 << scale.power_of_two);
        let exponent = scale.power_of_ten.saturating_add(9 - fraction.len() as i32);
        let factor = 10u128.saturating_pow(exponent.unsigned_abs());
        amount = if exponent >= 0 {
            amount.saturating_mul(factor)
        } else {
            amount.div_ceil(factor)
        };
        let amount = i128::try_from(amount).unwrap_or(i128::MAX);
        Some(Self(if text.starts_with('-') {
            -amount
        } else {
            amount
        }))
    }

    pub fn is_whole(self) -> bool {
        self.0 % ONE == 0
    }

    /// `None` if the amount has a fraction, or does not fit in an `i64`.
    pub fn as_integer(self) -> Option<i64> {
        i64::try_from(self.0 / ONE).ok().filter(|_| self.is_whole())
    }

    pub fn as_f64(self) -> f64 {
        self.0 as f64 / ONE as f64
    }

    pub fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    pub fn minus(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

/// Whether a value is a quantity between 0 and `1m`.
pub fn is_below_milli(value: Value<'_>) -> bool {
    Quantity::of(value).is_some_and(|amount| (1..ONE / 1000).contains(&amount.0))
}

/// A quantity as the API server writes it: a whole number with the largest suffix of the family
/// that was used. `0.5` becomes `500m`, and `1024Mi` becomes `1Gi`. `None` if it is not a quantity.
pub fn canonical_text(value: Value<'_>) -> Option<String> {
    let amount = Quantity::of(value)?;
    let text = value.as_str().unwrap_or_default().trim();
    if amount == Quantity::ZERO {
        return Some("0".to_owned());
    }
    let without_factor = |mut number: i128, factor: i128, suffixes: &[&str]| {
        let mut steps = 0;
        while number % factor == 0 && steps + 1 < suffixes.len() {
            (number, steps) = (number / factor, steps + 1);
        }
        (number, steps)
    };
    if text.ends_with('i') && amount.is_whole() && amount.0.unsigned_abs() >= 1024 * ONE as u128 {
        let (number, steps) = without_factor(amount.0 / ONE, 1024, &BINARY);
        return Some(format!("{number}{}", BINARY[steps]));
    }
    let (number, steps) = without_factor(amount.0, 1000, &DECIMAL);
    let has_exponent = text.contains(['e', 'E']) && !text.ends_with(char::is_alphabetic);
    Some(match 3 * steps as i32 - 9 {
        exponent if has_exponent && exponent != 0 => format!("{number}e{exponent}"),
        _ => format!("{number}{}", DECIMAL[steps]),
    })
}

#[cfg(test)]
mod tests {
    use krm_yaml::Node;

    use super::{Quantity, canonical_text};

    #[test]
    fn a_quantity_is_written_as_the_api_server_writes_it() {
        for (written, stored) in [
            ("0.5", "500m"),
            ("1", "1"),
            ("1000m", "1"),
            ("2000", "2k"),
            ("0Gi", "0"),
            ("1024Mi", "1Gi"),
            ("1.5Gi", "1536Mi"),
            ("0.5Ki", "512"),
            ("1500M", "1500M"),
        ] {
            let canonical = canonical_text(Node::plain(written).value());
            assert_eq!(canonical.as_deref(), Some(stored), "{written}");
        }
        assert_eq!(canonical_text(Node::string("1e4").value()).unwrap(), "10e3");
    }

    #[test]
    fn notations_of_one_amount_are_equal() {
        for (left, right) in [
            ("1000m", "1"),
            ("1.5Gi", "1536Mi"),
            ("1e3", "1k"),
            (".5", "500m"),
            ("1E", "1e18"),
            ("0.1n", "1n"),
        ] {
            assert_eq!(
                Quantity::parse(left).unwrap(),
                Quantity::parse(right).unwrap()
            );
        }
        assert!(Quantity::parse("1Gi") > Quantity::parse("1G"));
        assert!(Quantity::parse("1e999999") > Quantity::parse("8Ei"));
    }

    #[test]
    fn other_units_are_refused() {
        for text in ["", "1GB", "1gi", "1K", "1 Gi", "1.2.3", "1e", "--1", "é"] {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
    }
}
