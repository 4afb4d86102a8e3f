//! The smallest and largest values of pages and chunks, by which readers skip them.

use firesteel_types::{Repr, vectorized};
use parquet::data_type::{ByteArray, FixedLenByteArray};
use parquet::file::statistics::{Statistics, ValueStatistics};

use super::plain::{Form, strings_of};

/// Longer strings are stated by a bound of this length.
const LONGEST_BOUND: usize = 64;

#[derive(Clone)]
pub enum Extremes {
    /// There are no values.
    Empty,
    Ints(i128, i128),
    Floats(f64, f64),
    Strings(Vec<u8>, Vec<u8>),
    /// None may be stated. They would leave a NaN out, and Spark would skip it by the maximum.
    Unknown,
}

impl Extremes {
    /// Of values in the plain encoding.
    pub fn of(plain: &[u8], form: Form) -> Self {
        let ints = |(min, max): (i128, i128)| Self::Ints(min, max);
        match form {
            _ if plain.is_empty() => Self::Empty,
            Form::Binary | Form::Text | Form::Fixed => of_strings(plain),
            Form::Int96 => Self::Unknown,
            Form::Flag => ints(of_ints(plain, u8::from_le_bytes)),
            Form::Number(Repr::I32) => ints(of_ints(plain, i32::from_le_bytes)),
            Form::Number(Repr::I64) => ints(of_ints(plain, i64::from_le_bytes)),
            Form::Number(Repr::F32) => of_floats(plain, |bytes| f32::from_le_bytes(bytes).into()),
            Form::Number(_) => of_floats(plain, f64::from_le_bytes),
            Form::Decimal(width) => ints(of_decimals(plain, width)),
        }
    }

    pub fn include(&mut self, other: Self) {
        *self = match (std::mem::replace(self, Self::Empty), other) {
            (Self::Empty, any) | (any, Self::Empty) => any,
            (Self::Ints(a, b), Self::Ints(c, d)) => Self::Ints(a.min(c), b.max(d)),
            (Self::Floats(a, b), Self::Floats(c, d)) => Self::Floats(a.min(c), b.max(d)),
            (Self::Strings(a, b), Self::Strings(c, d)) => Self::Strings(a.min(c), b.max(d)),
            _ => Self::Unknown,
        };
    }

    /// A lower and an upper bound, in the plain encoding and without lengths.
    pub fn bounds(&self, form: Form) -> Option<[Vec<u8>; 2]> {
        Some(match (self, form) {
            (Self::Empty | Self::Unknown, _) => return None,
            (Self::Ints(min, max), Form::Decimal(width)) => {
                [min, max].map(|int| int.to_be_bytes()[16 - width..].to_vec())
            }
            (Self::Ints(min, max), _) => {
                [min, max].map(|int| int.to_le_bytes()[..form.width()].to_vec())
            }
            (Self::Floats(min, max), _) => {
                // The format asks for bounds that include both zeros.
                let bounds =
                    [if *min == 0.0 { -0.0 } else { *min }, if *max == 0.0 { 0.0 } else { *max }];
                bounds.map(|float| match form.repr() {
                    Repr::F32 => (float as f32).to_le_bytes().to_vec(),
                    _ => float.to_le_bytes().to_vec(),
                })
            }
            (Self::Strings(min, max), Form::Fixed) => [min.clone(), max.clone()],
            (Self::Strings(min, max), _) => {
                [lower_bound(min, form).to_vec(), upper_bound(max, form)]
            }
        })
    }

    /// `None` if they are unknown.
    pub fn statistics(&self, form: Form, nulls: u64) -> Option<Statistics> {
        let stated = Stated { bounds: self.bounds(form), nulls, extremes: self };
        let is_signed = !matches!(form, Form::Flag | Form::Binary | Form::Text);
        Some(match form {
            _ if matches!(self, Self::Unknown) => return None,
            Form::Int96 => return None,
            Form::Flag => stated.with(is_signed, |bytes| Some(*bytes.first()? != 0)).into(),
            Form::Number(Repr::I32) => stated.with_number(i32::from_le_bytes).into(),
            Form::Number(Repr::I64) => stated.with_number(i64::from_le_bytes).into(),
            Form::Number(Repr::F32) => stated.with_number(f32::from_le_bytes).into(),
            Form::Number(_) => stated.with_number(f64::from_le_bytes).into(),
            // Old readers would compare the bytes of a decimal one by one.
            Form::Decimal(_) | Form::Fixed => {
                stated.with(false, |bytes| Some(FixedLenByteArray::from(bytes))).into()
            }
            Form::Binary | Form::Text => {
                stated.with(is_signed, |bytes| Some(ByteArray::from(bytes))).into()
            }
        })
    }
}

struct Stated<'a> {
    bounds: Option<[Vec<u8>; 2]>,
    nulls: u64,
    extremes: &'a Extremes,
}

impl Stated<'_> {
    fn with_number<T, const N: usize>(self, read: fn([u8; N]) -> T) -> ValueStatistics<T> {
        self.with(true, |bytes| bytes.try_into().ok().map(read))
    }

    /// Readers from before the order of columns was stated understand only signed bounds.
    fn with<T>(self, is_signed: bool, read: impl Fn(Vec<u8>) -> Option<T>) -> ValueStatistics<T> {
        let are_exact = match self.extremes {
            Extremes::Strings(min, max) => [min, max].map(|string| string.len() <= LONGEST_BOUND),
            _ => [self.bounds.is_some(); 2],
        };
        let [min, max] = self.bounds.map_or([None, None], |bounds| bounds.map(read));
        ValueStatistics::new(min, max, None, Some(self.nulls), false)
            .with_min_is_exact(are_exact[0])
            .with_max_is_exact(are_exact[1])
            .with_backwards_compatible_min_max(is_signed)
    }
}

#[inline]
fn of_ints<T: Copy + Ord + Into<i128>, const N: usize>(
    plain: &[u8],
    read: impl Fn([u8; N]) -> T,
) -> (i128, i128) {
    let stored = plain.as_chunks().0;
    let (min, max) = vectorized(
        #[inline(always)]
        || {
            let (first, ints) = (read(stored[0]), stored.iter().map(|bytes| read(*bytes)));
            ints.fold((first, first), |(min, max), int| (min.min(int), max.max(int)))
        },
    );
    (min.into(), max.into())
}

fn of_floats<const N: usize>(plain: &[u8], read: impl Fn([u8; N]) -> f64) -> Extremes {
    // As integers they are in the same order, with NaN at either end, and compare in vectors.
    let reorder = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
    let (min, max) = of_ints(plain, |bytes| reorder(read(bytes).to_bits().cast_signed()));
    match [min, max].map(|int| f64::from_bits(reorder(int as i64).cast_unsigned())) {
        [min, max] if min.is_nan() || max.is_nan() => Extremes::Unknown,
        [min, max] => Extremes::Floats(min, max),
    }
}

fn of_decimals(plain: &[u8], width: usize) -> (i128, i128) {
    let read = |at: usize| i128::from_be_bytes(block_at_start(&plain[at..])) >> (128 - 8 * width);
    let ints = (0..plain.len()).step_by(width).map(read);
    ints.fold((i128::MAX, i128::MIN), |(min, max), int| (min.min(int), max.max(int)))
}

/// With zeros after the end of `bytes`.
#[inline(always)]
fn block_at_start<const N: usize>(bytes: &[u8]) -> [u8; N] {
    bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut block = [0; N];
        block[..bytes.len()].copy_from_slice(bytes);
        block
    })
}

/// The first 32 bytes of a string and then zeros, as numbers. A lower one is of a lower string.
#[derive(Clone, Copy)]
struct Prefix([u128; 2]);

impl Prefix {
    #[inline(always)]
    fn new(rest: &[u8], length: usize) -> Self {
        static MASKS: [[u8; 32]; 2] = [[0xff; 32], [0; 32]];
        let (block, mask) =
            (block_at_start::<32>(rest), &MASKS.as_flattened()[32 - length.min(32)..]);
        let half = |bytes: &[u8], at: usize| u128::from_be_bytes(block_at_start(&bytes[at..]));
        Self([half(&block, 0) & half(mask, 0), half(&block, 16) & half(mask, 16)])
    }

    #[inline(always)]
    fn is_below(self, other: Self) -> bool {
        let ([high, low], [other_high, other_low]) = (self.0, other.0);
        (high < other_high) | (high == other_high) & (low < other_low)
    }
}

fn of_strings(plain: &[u8]) -> Extremes {
    let mut strings = strings_of(plain);
    let Some((rest, length)) = strings.next() else { return Extremes::Empty };
    let first = (Prefix::new(rest, length), &rest[..length]);
    let (mut min, mut max) = (first, first);
    for (rest, length) in strings {
        let (prefix, string) = (Prefix::new(rest, length), &rest[..length]);
        if !min.0.is_below(prefix) && string < min.1 {
            min = (prefix, string);
        }
        if !prefix.is_below(max.0) && string > max.1 {
            max = (prefix, string);
        }
    }
    Extremes::Strings(min.1.to_vec(), max.1.to_vec())
}

fn lower_bound(string: &[u8], form: Form) -> &[u8] {
    match str::from_utf8(string) {
        Ok(text) if form == Form::Text => &string[..text.floor_char_boundary(LONGEST_BOUND)],
        _ => &string[..string.len().min(LONGEST_BOUND)],
    }
}

/// The start of a long string, up to the last character or byte that has a successor, with that.
fn upper_bound(string: &[u8], form: Form) -> Vec<u8> {
    let start = lower_bound(string, form);
    let shortened = match str::from_utf8(start) {
        _ if start.len() == string.len() => None,
        Ok(text) if form == Form::Text => text.char_indices().rev().find_map(|(at, character)| {
            let successor = char::from_u32(u32::from(character) + 1)?;
            Some(format!("{}{successor}", &text[..at]).into_bytes())
        }),
        _ => (start.iter().rposition(|byte| *byte < u8::MAX))
            .map(|at| [&start[..at], &[start[at] + 1]].concat()),
    };
    shortened.unwrap_or_else(|| string.to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parquet::write::plain::write_string;

    fn bounds_of(strings: &[&[u8]], form: Form) -> [Vec<u8>; 2] {
        let mut plain = Vec::new();
        strings.iter().for_each(|string| write_string(string, &mut plain));
        Extremes::of(&plain, form).bounds(form).unwrap()
    }

    #[test]
    fn the_extremes_of_strings_are_found_whatever_they_share() {
        let mut random = fastrand::Rng::with_seed(1);
        for shared in 0..45 {
            let mut string = |_| {
                let own =
                    Vec::from_iter((0..random.usize(..4)).map(|_| [0, 1, 0xff][random.usize(..3)]));
                [vec![7; shared], own].concat()
            };
            let strings = Vec::from_iter((0..6).map(&mut string));
            let expected =
                [strings.iter().min(), strings.iter().max()].map(|it| it.unwrap().clone());
            assert_eq!(
                bounds_of(&Vec::from_iter(strings.iter().map(Vec::as_slice)), Form::Binary),
                expected
            );
        }
    }

    #[test]
    fn long_strings_have_short_bounds_around_them() {
        let text = format!("a{}", "é".repeat(40));
        let expected = [format!("a{}", "é".repeat(31)), format!("a{}ê", "é".repeat(30))];
        assert_eq!(bounds_of(&[text.as_bytes()], Form::Text), expected.map(String::into_bytes));
        let bytes = [vec![5], vec![0xff; 80]].concat();
        assert_eq!(bounds_of(&[&bytes], Form::Binary), [bytes[..64].to_vec(), vec![6]]);
        assert_eq!(bounds_of(&[&bytes[1..]], Form::Binary)[1], bytes[1..]);
    }

    #[test]
    fn floats_include_both_zeros_and_have_no_bounds_beside_nan() {
        let bounds = |floats: &[f64]| {
            let (plain, form) =
                (floats.iter().flat_map(|it| it.to_le_bytes()), Form::Number(Repr::F64));
            Extremes::of(&Vec::from_iter(plain), form).bounds(form)
        };
        let stored = |floats: [f64; 2]| Some(floats.map(|it| it.to_le_bytes().to_vec()));
        assert_eq!(bounds(&[0.0]), stored([-0.0, 0.0]));
        assert_eq!(bounds(&[-1.0, 3.0, -2.5]), stored([-2.5, 3.0]));
        assert_eq!(bounds(&[1.0, f64::NAN]), None);
        assert_eq!(bounds(&[1.0, -f64::NAN]), None);
    }
}
