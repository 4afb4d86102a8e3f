//! The precision and scale of decimals.

use firesteel_types::DataType;

const MAX_DIGITS: u8 = DataType::MAX_PRECISION;

/// The digits before and after the point; together they may be more than a type can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Digits {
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
}
