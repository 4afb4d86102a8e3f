//! Bounds on integers, from which the engine drops overflow checks and picks narrow forms.

use serde::{Deserialize, Serialize};

use crate::Repr;

/// The integers from `min` to `max`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct IntRange {
    pub min: i128,
    pub max: i128,
}

impl IntRange {
    pub const fn new(min: i128, max: i128) -> Self {
        Self { min, max }
    }

    pub const fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    pub fn of_repr(repr: Repr) -> Option<Self> {
        let max = i128::MAX >> (128 - 8 * repr.width());
        repr.is_integer().then(|| Self::new(-max - 1, max))
    }

    /// The narrowest form that holds the whole range.
    pub fn repr(self) -> Repr {
        let holds = |repr: &Repr| Self::of_repr(*repr).is_some_and(|all| all.covers(self));
        [Repr::I8, Repr::I16, Repr::I32, Repr::I64].into_iter().find(holds).unwrap_or(Repr::I128)
    }

    pub fn contains(self, value: i128) -> bool {
        self.min <= value && value <= self.max
    }

    pub fn covers(self, other: Self) -> bool {
        self.min <= other.min && other.max <= self.max
    }

    /// How many integers it holds, at most `u128::MAX`.
    pub fn count(self) -> u128 {
        self.max.abs_diff(self.min).saturating_add(1)
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.min.min(other.min), self.max.max(other.max))
    }

    pub fn intersect(self, other: Self) -> Option<Self> {
        let common = Self::new(self.min.max(other.min), self.max.min(other.max));
        (common.min <= common.max).then_some(common)
    }

    pub fn checked_add(self, other: Self) -> Option<Self> {
        Some(Self::new(self.min.checked_add(other.min)?, self.max.checked_add(other.max)?))
    }

    pub fn checked_sub(self, other: Self) -> Option<Self> {
        Some(Self::new(self.min.checked_sub(other.max)?, self.max.checked_sub(other.min)?))
    }

    pub fn checked_mul(self, other: Self) -> Option<Self> {
        let corner = |a: i128, b: i128| a.checked_mul(b).map(Self::point);
        let low = corner(self.min, other.min)?.union(corner(self.min, other.max)?);
        let high = corner(self.max, other.min)?.union(corner(self.max, other.max)?);
        Some(low.union(high))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_narrowest_form_changes_exactly_at_each_limit() {
        assert_eq!(IntRange::new(-128, 127).repr(), Repr::I8);
        assert_eq!(IntRange::new(0, 128).repr(), Repr::I16);
        assert_eq!(IntRange::point(i64::MIN.into()).repr(), Repr::I64);
        assert_eq!(IntRange::point(1 << 63).repr(), Repr::I128);
    }

    #[test]
    fn a_product_covers_all_sign_combinations() {
        let product = IntRange::new(-3, 2).checked_mul(IntRange::new(-5, 7));
        assert_eq!(product, Some(IntRange::new(-21, 15)));
        assert_eq!(IntRange::point(i128::MAX).checked_mul(IntRange::point(2)), None);
    }
}
