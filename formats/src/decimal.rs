//! Decimals: their precision and scale, rounding, and conversion from text and floats.

use std::cmp::Ordering;

use arrow_buffer::i256;
use firesteel_types::DataType;

use crate::NumberStyle;

const MAX_DIGITS: u8 = DataType::MAX_PRECISION;

/// The digits before and after the point; together they may be more than a type can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digits {
    pub whole: u8,
    pub scale: u8,
}

impl Digits {
    /// Those of a decimal, or of the decimal that stands for an integer type.
    pub fn of(data_type: &DataType) -> Option<Self> {
        let (whole, scale) = match *data_type {
            DataType::Byte => (3, 0),
            DataType::Short => (5, 0),
            DataType::Int => (10, 0),
            DataType::Long => (20, 0),
            DataType::Decimal { precision, scale } => (precision.saturating_sub(scale), scale),
            _ => return None,
        };
        Some(Self { whole, scale })
    }

    pub fn union(self, other: Self) -> Self {
        Self { whole: self.whole.max(other.whole), scale: self.scale.max(other.scale) }
    }

    /// The type that drops as many digits of the fraction as it must.
    pub fn keeping_whole_digits(self) -> DataType {
        let scale = self.scale.min(MAX_DIGITS.saturating_sub(self.whole));
        DataType::decimal((self.whole + scale).min(MAX_DIGITS), scale)
    }

    /// The type of an arithmetic result, which keeps up to six digits of its fraction at any cost.
    pub fn keeping_some_fraction(self) -> DataType {
        let scale = self.scale.min(MAX_DIGITS.saturating_sub(self.whole).max(6));
        Self { scale, ..self }.keeping_scale()
    }

    /// The type that drops about as many whole digits as digits of the fraction, if it must.
    pub fn sharing_the_loss(self) -> DataType {
        let (whole, scale) = (self.whole.min(MAX_DIGITS), self.scale.min(MAX_DIGITS));
        match (whole + scale).saturating_sub(MAX_DIGITS) {
            0 => Self { whole, scale }.keeping_scale(),
            excess => DataType::decimal(MAX_DIGITS, scale - (excess / 2 + 1)),
        }
    }

    /// The type that drops whole digits if it must.
    pub fn keeping_scale(self) -> DataType {
        DataType::decimal(
            (self.whole + self.scale).clamp(1, MAX_DIGITS),
            self.scale.min(MAX_DIGITS),
        )
    }

    pub fn fits(self) -> bool {
        self.whole + self.scale <= MAX_DIGITS
    }
}

/// Stops at `i128::MAX`, which is above every decimal.
pub fn power_of_ten(exponent: impl Into<u32>) -> i128 {
    10_i128.saturating_pow(exponent.into())
}

/// For exponents up to 76, the digits of a product of two decimals.
pub fn wide_power_of_ten(exponent: u8) -> i256 {
    let low = exponent.min(MAX_DIGITS);
    i256::from_i128(power_of_ten(low)).wrapping_mul(i256::from_i128(power_of_ten(exponent - low)))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    TowardZero,
    Floor,
    Ceiling,
    /// To the nearest, and away from zero on a tie.
    HalfUp,
    HalfEven,
}

impl Rounding {
    /// `value / divisor`, for a positive divisor.
    #[inline]
    pub fn divide(self, value: i128, divisor: i128) -> i128 {
        let quotient = match (i64::try_from(value), i64::try_from(divisor)) {
            (Ok(value), Ok(divisor)) => (value / divisor).into(),
            _ => value / divisor,
        };
        let rest = (value - quotient * divisor).abs();
        let away_from_zero = match (self, rest.cmp(&(divisor - rest))) {
            (Self::TowardZero, _) => false,
            (Self::Floor, _) => value < 0 && rest != 0,
            (Self::Ceiling, _) => value > 0 && rest != 0,
            (Self::HalfEven, Ordering::Equal) => quotient % 2 != 0,
            (Self::HalfUp | Self::HalfEven, to_half) => to_half.is_ge(),
        };
        if away_from_zero { quotient + value.signum() } else { quotient }
    }
}

/// `value / divisor` with ties away from zero, if the quotient exists and fits.
pub fn divide_wide(value: i256, divisor: i256) -> Option<i128> {
    let quotient = value.checked_div(divisor)?;
    let rest = value.wrapping_sub(quotient.wrapping_mul(divisor)).wrapping_abs();
    let away_from_zero = rest >= divisor.wrapping_abs().wrapping_sub(rest);
    let step = if away_from_zero { value.signum() * divisor.signum() } else { i256::ZERO };
    quotient.wrapping_add(step).to_i128()
}

/// A number as Java's `BigDecimal` reads it: `digits` times ten to the `exponent`.
pub struct DecimalText {
    negative: bool,
    /// Without leading zeros.
    digits: Vec<u8>,
    exponent: i64,
}

impl DecimalText {
    pub fn parse(text: &str) -> Option<Self> {
        let (number, exponent) = match text.split_once(['e', 'E']) {
            Some((number, exponent)) => (number, exponent.parse::<i32>().ok()?),
            None => (text, 0),
        };
        let unsigned = number.strip_prefix(['+', '-']).unwrap_or(number);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = whole.bytes().chain(fraction.bytes());
        if whole.len() + fraction.len() == 0 || !digits.clone().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        Some(Self {
            negative: number.starts_with('-'),
            digits: digits.map(|digit| digit - b'0').skip_while(|digit| *digit == 0).collect(),
            exponent: i64::from(exponent) - fraction.len() as i64,
        })
    }

    /// With the marks of `style`, but no spaces.
    pub(crate) fn in_style(text: &str, style: NumberStyle) -> Option<Self> {
        Self::parse(&style.plain(text)).filter(|_| !text.contains([' ', '\'']))
    }

    /// The digits after the point, or minus the zeros that its exponent adds.
    pub(crate) fn scale(&self) -> i64 {
        -self.exponent
    }

    /// The decimal that has just its digits.
    pub(crate) fn own_type(&self) -> Option<DataType> {
        let scale = u8::try_from(self.scale()).ok()?;
        let precision = u8::try_from(self.digits.len()).ok()?.max(scale).max(1);
        (precision <= DataType::MAX_PRECISION).then(|| DataType::decimal(precision, scale))
    }

    pub fn whole_digits(&self) -> i64 {
        self.digits.len() as i64 + self.exponent
    }

    /// The number times ten to the `scale`, rounded, if that fits in 128 bits.
    pub fn unscaled(&self, scale: i32, rounding: Rounding) -> Option<i128> {
        let kept = self.whole_digits() + i64::from(scale);
        let (head, tail) = self.digits.split_at(kept.clamp(0, self.digits.len() as i64) as usize);
        let append = |sum: i128, digit: &u8| sum.checked_mul(10)?.checked_add((*digit).into());
        let zeros =
            u32::try_from(kept - head.len() as i64).unwrap_or(if kept < 0 { 0 } else { 39 });
        let magnitude = match head.iter().try_fold(0, append)? {
            0 => 0,
            digits => digits.checked_mul(10_i128.checked_pow(zeros)?)?,
        };
        // Rounding depends only on the last digit kept, the next one and whether any follow.
        let (next, rest) =
            if kept < 0 { (&0, tail) } else { tail.split_first().unwrap_or((&0, &[])) };
        let any_rest = rest.iter().any(|digit| *digit != 0);
        let ending = magnitude % 10 * 100 + i128::from(*next) * 10 + i128::from(any_rest);
        let sign = if self.negative { -1 } else { 1 };
        (sign * (magnitude - magnitude % 10)).checked_add(rounding.divide(sign * ending, 100))
    }
}

/// The powers of ten that a double holds exactly.
pub const EXACT_POWERS: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
];

/// A double holds every integer up to this one.
pub const EXACT_IN_DOUBLE: i128 = 1 << 53;

pub fn exact_power(scale: i32) -> Option<f64> {
    EXACT_POWERS.get(usize::try_from(scale).ok()?).copied()
}

/// The double nearest to a decimal.
pub fn to_double(unscaled: i128, scale: i32) -> f64 {
    match exact_power(scale) {
        _ if scale == 0 => unscaled as f64,
        Some(power) if unscaled.unsigned_abs() <= EXACT_IN_DOUBLE as u128 => {
            unscaled as i64 as f64 / power
        }
        _ => format!("{unscaled}e{}", -i64::from(scale)).parse().unwrap_or(f64::NAN),
    }
}

/// Rounds the digits that `value` prints as, not its binary value. `None` if it is too large.
pub fn from_double(value: f64, scale: i32, rounding: Rounding) -> Option<i128> {
    if let (Some(power), Rounding::HalfUp | Rounding::HalfEven) = (exact_power(scale), rounding) {
        let scaled = value * power;
        let far_from_a_tie = (scaled - scaled.round()).abs() < 0.499;
        if scaled.abs() < 1e12 && far_from_a_tie {
            return Some((scaled.round() as i64).into());
        }
    }
    DecimalText::parse(&format!("{value:e}"))?.unscaled(scale, rounding)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rounding_treats_ties_and_signs_in_its_own_way() {
        let rounded = |rounding: Rounding| [-25, -21, 15, 25, 26].map(|n| rounding.divide(n, 10));
        assert_eq!(rounded(Rounding::TowardZero), [-2, -2, 1, 2, 2]);
        assert_eq!(rounded(Rounding::Floor), [-3, -3, 1, 2, 2]);
        assert_eq!(rounded(Rounding::Ceiling), [-2, -2, 2, 3, 3]);
        assert_eq!(rounded(Rounding::HalfUp), [-3, -2, 2, 3, 3]);
        assert_eq!(rounded(Rounding::HalfEven), [-2, -2, 2, 2, 3]);
    }

    #[test]
    fn text_is_rounded_on_all_of_its_digits() {
        let read = |text: &str, rounding| DecimalText::parse(text)?.unscaled(1, rounding);
        assert_eq!(read("0.25", Rounding::HalfEven), Some(2));
        assert_eq!(read(&format!("0.25{}1", "0".repeat(60)), Rounding::HalfEven), Some(3));
        assert_eq!(read("-.95", Rounding::HalfUp), Some(-10));
        assert_eq!(read("5e-3", Rounding::HalfUp), Some(0));
        assert_eq!(read("12E2", Rounding::HalfUp), Some(12_000));
        assert_eq!(read("9e2000000000", Rounding::HalfUp), None);
        assert_eq!(read("1e50", Rounding::HalfUp), None);
        assert_eq!(read("0e50", Rounding::HalfUp), Some(0));
        assert_eq!(read("1.2.3", Rounding::HalfUp), None);
    }

    #[test]
    fn a_double_rounds_as_it_prints() {
        assert_eq!(from_double(1.005, 2, Rounding::HalfUp), Some(101));
        assert_eq!(from_double(f64::NAN, 2, Rounding::HalfUp), None);
    }
}
