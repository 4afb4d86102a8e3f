//! Chooses the shredding of a file from its first rows, by Spark's rules.

use std::collections::BTreeMap;

use firesteel_formats::decimal::Digits;
use firesteel_formats::variant::{Content, Scalar, Variant};
use firesteel_types::settings::{
    INFERS_SHREDDING, SHREDDING_DEPTH, SHREDDING_WIDTH, WRITES_SHREDDED_VARIANTS,
};
use firesteel_types::{Batch, Column, DataType, Field, Settings};

use super::{ColumnShredding, Shredding};
use crate::parquet::MAX_DEPTH;

const SAMPLED_ROWS: usize = 4096;
/// Of one object. It bounds the memory where keys are data, such as ids.
const MOST_COUNTED_KEYS: usize = 1000;
const LONG_DIGITS: u8 = 18;

#[derive(Clone, Copy)]
pub struct ShreddingLimits {
    /// The leaves of all variants of a file.
    width: i64,
    depth: usize,
}

impl ShreddingLimits {
    /// `None` if the settings ask for whole variants.
    pub fn new(settings: &Settings) -> Option<Self> {
        (settings.get(WRITES_SHREDDED_VARIANTS) && settings.get(INFERS_SHREDDING)).then(|| Self {
            width: settings.get(SHREDDING_WIDTH),
            depth: settings.get(SHREDDING_DEPTH).try_into().unwrap_or(0),
        })
    }

    /// For each of `fields`, in a file that starts with `batches`.
    pub fn infer(mut self, fields: &[Field], batches: &[Batch]) -> Vec<ColumnShredding> {
        let column = |(at, field): (usize, &Field)| {
            let mut rows_left = SAMPLED_ROWS;
            let sample = batches.iter().map(|batch| {
                let rows = batch.rows.min(rows_left);
                rows_left -= rows;
                batch.columns[at].slice(0, rows)
            });
            self.column(&field.data_type, &Vec::from_iter(sample), 1)
        };
        fields.iter().enumerate().map(column).collect()
    }

    /// `level` is that of the column in the file's schema.
    fn column(&mut self, data_type: &DataType, sample: &[Column], level: usize) -> ColumnShredding {
        match data_type {
            DataType::Struct(fields) if data_type.has_variants() => {
                let field = |(at, Field { data_type, .. }): (usize, &Field)| {
                    let sample = sample.iter().map(|structs| structs.field(at, data_type.repr()));
                    self.column(data_type, &Vec::from_iter(sample), level + 1)
                };
                ColumnShredding::Struct(fields.iter().enumerate().map(field).collect())
            }
            DataType::Variant => {
                // An array takes three of the levels that the reader allows.
                let depth = self.depth.min(MAX_DEPTH.saturating_sub(level + 1) / 3);
                let values = sample.iter().flat_map(Column::iter).filter(|value| !value.is_null());
                let (mut seen, mut count) = (Seen::Nothing, 0_usize);
                for variant in values.filter_map(|value| Variant::new(value.as_bytes()).ok()) {
                    seen.add(variant, depth);
                    count += 1;
                }
                match seen.into_shredding(count.div_ceil(10), &mut self.width) {
                    Shredding::None => ColumnShredding::None,
                    shredding => ColumnShredding::Variant(shredding),
                }
            }
            _ => ColumnShredding::None,
        }
    }
}

/// What the values at one place have in common, nulls aside.
enum Seen {
    Nothing,
    Mixed,
    Number {
        digits: Digits,
        are_longs: bool,
    },
    Scalar(DataType),
    Array(Box<Seen>),
    /// With the number of objects that had each key.
    Object(BTreeMap<String, (usize, Seen)>),
}

impl Seen {
    fn add(&mut self, value: Variant<'_>, depth: usize) {
        let content = match value.content() {
            Ok(Content::Scalar(Scalar::Null)) => return,
            Ok(content) if depth > 0 => content,
            _ => return *self = Self::Mixed,
        };
        match (&*self, &content) {
            (Self::Nothing, Content::Array(_)) => *self = Self::Array(Self::Nothing.into()),
            (Self::Nothing, Content::Object(_)) => *self = Self::Object(BTreeMap::new()),
            _ => {}
        }
        match (&mut *self, content) {
            (_, Content::Scalar(scalar)) => self.add_scalar(scalar),
            (Self::Array(elements), Content::Array(array)) => {
                array.iter().flatten().for_each(|element| elements.add(element, depth - 1));
            }
            (Self::Object(members), Content::Object(object)) => {
                for (key, member) in object.iter().flatten() {
                    let Ok(key) = str::from_utf8(key) else { continue };
                    if members.len() < MOST_COUNTED_KEYS && !members.contains_key(key) {
                        members.insert(key.to_owned(), (0, Self::Nothing));
                    }
                    if let Some((count, seen)) = members.get_mut(key) {
                        *count += 1;
                        seen.add(member, depth - 1);
                    }
                }
            }
            _ => *self = Self::Mixed,
        }
    }

    fn add_scalar(&mut self, scalar: Scalar<'_>) {
        let number = |unscaled: i128, scale: u8| {
            let precision = unscaled.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1;
            let digits = Digits { whole: precision.saturating_sub(scale), scale };
            Self::Number { digits, are_longs: matches!(scalar, Scalar::Long(_)) }
        };
        let own = match scalar {
            Scalar::Long(long) => number(long.into(), 0),
            Scalar::Decimal { unscaled, scale } => number(unscaled, scale),
            Scalar::Uuid(_) => Self::Mixed,
            other => Self::Scalar(other.sql_value().1),
        };
        *self = match (&*self, own) {
            (Self::Nothing, own) => own,
            (Self::Scalar(known), Self::Scalar(own)) if *known == own => return,
            (
                Self::Number { digits, are_longs },
                Self::Number { digits: more, are_longs: also },
            ) => Self::Number { digits: digits.union(more), are_longs: *are_longs && also },
            _ => Self::Mixed,
        };
    }

    /// A key gets columns if it was seen `least` times. Each leaf takes one from `width`.
    fn into_shredding(self, least: usize, width: &mut i64) -> Shredding {
        *width -= 1;
        let data_type = match self {
            _ if *width <= 0 => return Shredding::None,
            Self::Number { digits: Digits { whole, scale: 0 }, are_longs }
                if are_longs || whole <= LONG_DIGITS =>
            {
                DataType::Long
            }
            Self::Number { digits: Digits { whole, scale }, .. }
                if whole + scale <= LONG_DIGITS =>
            {
                DataType::decimal(LONG_DIGITS, scale)
            }
            Self::Number { digits, .. } if digits.fits() => {
                DataType::decimal(DataType::MAX_PRECISION, digits.scale)
            }
            Self::Scalar(data_type) => data_type,
            Self::Array(elements) => {
                return Shredding::Array(elements.into_shredding(least, width).into());
            }
            Self::Object(members) => {
                let mut kept = Vec::new();
                for (key, (count, seen)) in members {
                    if count >= least && *width > 0 && !key.is_empty() {
                        kept.push((key, seen.into_shredding(least, width)));
                    }
                }
                return if kept.is_empty() { Shredding::None } else { Shredding::Object(kept) };
            }
            Self::Nothing | Self::Mixed | Self::Number { .. } => return Shredding::None,
        };
        *width -= 1;
        Shredding::Scalar(data_type)
    }
}
