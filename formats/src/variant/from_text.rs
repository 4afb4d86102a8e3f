//! The scalar that a text of CSV or XML stands for.

use firesteel_types::DataType;

use super::Scalar;
use crate::NumberStyle;
use crate::decimal::{DecimalText, Rounding};

impl Scalar<'_> {
    pub fn boolean_in(text: &str) -> Option<Self> {
        let truth = ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(text));
        Some(Self::Boolean(truth? == 1))
    }

    /// Never a double, which could lose digits.
    pub fn number_in(text: &str, style: NumberStyle) -> Option<Self> {
        text.parse().ok().map(Self::Long).or_else(|| Self::decimal_in(text, style))
    }

    pub fn decimal_in(text: &str, style: NumberStyle) -> Option<Self> {
        let number = DecimalText::in_style(text, style)?;
        let scale = u8::try_from(number.scale().max(0)).ok()?;
        let digits = number.whole_digits().max(0) + i64::from(scale);
        let unscaled = number.unscaled(scale.into(), Rounding::HalfUp)?;
        (digits <= DataType::MAX_PRECISION.into()).then_some(Self::Decimal { unscaled, scale })
    }
}
