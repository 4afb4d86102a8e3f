//! The forms that nearly all numbers and dates in files have, which need none of the general rules.

use firesteel_types::{DataType, Datum};

use crate::temporal::calendar::Civil;

/// A double keeps every decimal number of this many digits.
pub(super) const DOUBLE_DIGITS: usize = 15;

const POWERS_OF_TEN: [f64; DOUBLE_DIGITS + 1] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// Such as `-12` or `0.50`: short, with no leading zero, and with digits on both sides of any point.
#[derive(Clone, Copy)]
pub struct UsualNumber {
    is_negative: bool,
    unscaled: u64,
    pub whole_digits: usize,
    pub scale: usize,
}

impl UsualNumber {
    #[inline(always)]
    pub fn parse(text: &str) -> Option<Self> {
        let (is_negative, unsigned) = match text.as_bytes() {
            [b'-', rest @ ..] => (true, rest),
            all => (false, all),
        };
        if unsigned.len() > DOUBLE_DIGITS {
            return None;
        }
        let (mut unscaled, mut whole_digits) = (0, unsigned.len());
        for (at, byte) in unsigned.iter().enumerate() {
            match byte.wrapping_sub(b'0') {
                digit @ ..10 => unscaled = 10 * unscaled + u64::from(digit),
                _ if *byte == b'.' && whole_digits == unsigned.len() => whole_digits = at,
                _ => return None,
            }
        }
        let scale = unsigned.len().saturating_sub(whole_digits + 1);
        let is_usual = whole_digits > 0
            && whole_digits + 1 != unsigned.len()
            && (unsigned[0] != b'0' || whole_digits == 1);
        is_usual.then_some(Self { is_negative, unscaled, whole_digits, scale })
    }

    /// `None` unless the type plainly holds it.
    #[inline]
    pub fn to(self, data_type: &DataType) -> Option<Datum<'static>> {
        let signed = |size: i128| Datum::Int(if self.is_negative { -size } else { size });
        match *data_type {
            DataType::Long if self.scale == 0 => Some(signed(self.unscaled.into())),
            DataType::Int if self.scale == 0 && self.whole_digits <= 9 => {
                Some(signed(self.unscaled.into()))
            }
            DataType::Double => {
                // Both are exact, so their quotient is the nearest double.
                let size = self.unscaled as i64 as f64 / POWERS_OF_TEN[self.scale];
                Some(Datum::Float(if self.is_negative { -size } else { size }))
            }
            DataType::Decimal { precision, scale }
                if self.whole_digits <= usize::from(precision - scale) =>
            {
                let padding = u32::from(scale).checked_sub(self.scale as u32)?;
                Some(signed(i128::from(self.unscaled) * 10_i128.pow(padding)))
            }
            _ => None,
        }
    }
}

/// One written as `2024-01-31`.
#[inline]
pub fn usual_date(text: &str) -> Option<Civil> {
    let &[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2] = text.as_bytes() else { return None };
    let digits = [y1, y2, y3, y4, m1, m2, d1, d2].map(|byte| byte.wrapping_sub(b'0'));
    let pair = |at: usize| 10 * u32::from(digits[at]) + u32::from(digits[at + 1]);
    let are_digits = digits.iter().fold(true, |all, digit| all & (*digit < 10));
    Civil::new((100 * pair(0) + pair(2)).into(), pair(4), pair(6)).filter(|_| are_digits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_usual_number_is_the_double_that_a_full_parser_finds() {
        for text in ["0", "-0", "0.1", "-21168.23", "999999999999999", "0.0000000000007"] {
            let found = UsualNumber::parse(text).unwrap().to(&DataType::Double).unwrap();
            assert_eq!(found.as_f64().to_bits(), text.parse::<f64>().unwrap().to_bits());
        }
        for text in ["", "-", ".", "1.", ".5", "01", "1.2.3", "+1", "1e3", "1234567890123456"] {
            assert!(UsualNumber::parse(text).is_none(), "{text}");
        }
    }
}
