//! Columns and batches, in Arrow buffers.

use arrow_buffer::{ArrowNativeType, ScalarBuffer};

use crate::{ByteStrings, Datum, IntRange, Repr};

/// The values of a column. One whose type is held as an integer may use any width that fits its
/// values, so whoever reads it converts to the width it wants with [`Values::to_ints`].
#[derive(Clone, Debug)]
pub enum Values {
    I8(ScalarBuffer<i8>),
    I16(ScalarBuffer<i16>),
    I32(ScalarBuffer<i32>),
    I64(ScalarBuffer<i64>),
    I128(ScalarBuffer<i128>),
    F32(ScalarBuffer<f32>),
    F64(ScalarBuffer<f64>),
    Bytes(ByteStrings),
}

/// Evaluates `$body` with `$buffer` bound to the integers of `$values`, or else `$other`.
#[macro_export]
macro_rules! match_ints {
    ($values:expr, $buffer:ident => $body:expr, _ => $other:expr) => {
        match $values {
            $crate::Values::I8($buffer) => $body,
            $crate::Values::I16($buffer) => $body,
            $crate::Values::I32($buffer) => $body,
            $crate::Values::I64($buffer) => $body,
            $crate::Values::I128($buffer) => $body,
            _ => $other,
        }
    };
}

/// Evaluates `$body` with `$buffer` bound to the fixed-width values of `$values`, or else `$other`
/// with `$strings` bound to its strings.
#[macro_export]
macro_rules! match_values {
    ($values:expr, $buffer:ident => $body:expr, $strings:pat => $other:expr) => {
        match $values {
            $crate::Values::I8($buffer) => $body,
            $crate::Values::I16($buffer) => $body,
            $crate::Values::I32($buffer) => $body,
            $crate::Values::I64($buffer) => $body,
            $crate::Values::I128($buffer) => $body,
            $crate::Values::F32($buffer) => $body,
            $crate::Values::F64($buffer) => $body,
            $crate::Values::Bytes($strings) => $other,
        }
    };
}

/// Evaluates `$body` with `$T` naming the Rust type of the integer form `$repr`, or else `$other`.
#[macro_export]
macro_rules! match_int_repr {
    ($repr:expr, $T:ident => $body:expr, _ => $other:expr) => {
        $crate::match_repr!(@arms $repr, $T, $body, $other, I8 i8, I16 i16, I32 i32, I64 i64, I128 i128)
    };
}

/// Evaluates `$body` with `$T` naming the Rust type of the fixed-width `$repr`, or else `$other`.
#[macro_export]
macro_rules! match_repr {
    ($repr:expr, $T:ident => $body:expr, _ => $other:expr) => {
        $crate::match_repr!(@arms $repr, $T, $body, $other,
            I8 i8, I16 i16, I32 i32, I64 i64, I128 i128, F32 f32, F64 f64)
    };
    (@arms $repr:expr, $T:ident, $body:expr, $other:expr, $($variant:ident $native:ty),*) => {
        match $repr {
            $($crate::Repr::$variant => {
                type $T = $native;
                $body
            })*
            _ => $other,
        }
    };
}

/// The Rust type of a fixed-width [`Repr`].
pub trait Native: ArrowNativeType {
    const REPR: Repr;
    fn wrap(buffer: ScalarBuffer<Self>) -> Values;
    /// The buffer of `values` in this form, converted if it is an integer of another width.
    fn buffer(values: &Values) -> ScalarBuffer<Self>;
    fn from_datum(datum: Datum<'_>) -> Self;
    fn datum(self) -> Datum<'static>;
}

/// The Rust type of an integer [`Repr`].
pub trait Integer: Native + Ord {
    fn widen(self) -> i128;
    /// Keeps the low bits.
    fn truncate(value: i128) -> Self;
}

macro_rules! native {
    ($($variant:ident $native:ty: $read:ident, $convert:expr;)*) => {$(
        impl Native for $native {
            const REPR: Repr = Repr::$variant;

            fn wrap(buffer: ScalarBuffer<Self>) -> Values {
                Values::$variant(buffer)
            }

            fn buffer(values: &Values) -> ScalarBuffer<Self> {
                if let Values::$variant(buffer) = values { buffer.clone() } else { $convert(values) }
            }

            #[inline]
            fn from_datum(datum: Datum<'_>) -> Self {
                datum.$read() as Self
            }

            #[inline]
            fn datum(self) -> Datum<'static> {
                self.into()
            }
        }
    )*};
}
native! {
    I8 i8: as_i128, resize_ints;
    I16 i16: as_i128, resize_ints;
    I32 i32: as_i128, resize_ints;
    I64 i64: as_i128, resize_ints;
    I128 i128: as_i128, resize_ints;
    F32 f32: as_f64, convert_each;
    F64 f64: as_f64, convert_each;
}

macro_rules! integer {
    ($($native:ty),*) => {$(
        impl Integer for $native {
            #[inline]
            fn widen(self) -> i128 {
                self.into()
            }

            #[inline]
            fn truncate(value: i128) -> Self {
                value as Self
            }
        }
    )*};
}
integer!(i8, i16, i32, i64, i128);

fn resize_ints<T: Integer>(values: &Values) -> ScalarBuffer<T> {
    match_ints!(values,
        ints => ints.iter().map(|int| T::truncate(int.widen())).collect::<Vec<_>>().into(),
        _ => convert_each(values))
}

fn convert_each<T: Native>(values: &Values) -> ScalarBuffer<T> {
    (0..values.len()).map(|row| T::from_datum(values.get(row))).collect()
}

fn gather<T: Native>(from: &[T], rows: &[u32]) -> Values {
    rows.iter().map(|row| from[*row as usize]).collect::<Vec<_>>().into()
}

impl<T: Native> From<Vec<T>> for Values {
    fn from(values: Vec<T>) -> Self {
        T::wrap(values.into())
    }
}

impl Values {
    pub fn len(&self) -> usize {
        match_values!(self, buffer => buffer.len(), strings => strings.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn repr(&self) -> Repr {
        fn of<T: Native>(_: &[T]) -> Repr {
            T::REPR
        }
        match_values!(self, buffer => of(buffer), _ => Repr::Bytes)
    }

    #[inline]
    pub fn get(&self, row: usize) -> Datum<'_> {
        match_values!(self, buffer => buffer[row].datum(), strings => strings.get(row).into())
    }

    /// The integers at the width of `T`, which must hold those that are not NULL.
    pub fn to_ints<T: Integer>(&self) -> ScalarBuffer<T> {
        T::buffer(self)
    }

    pub fn to_repr(&self, repr: Repr) -> Values {
        match_repr!(repr, T => T::wrap(T::buffer(self)), _ => self.clone())
    }

    pub fn strings(&self) -> Option<&ByteStrings> {
        if let Self::Bytes(strings) = self { Some(strings) } else { None }
    }

    pub fn slice(&self, offset: usize, rows: usize) -> Values {
        match_values!(self,
            buffer => Native::wrap(buffer.slice(offset, rows)),
            strings => Self::Bytes(strings.slice(offset, rows)))
    }

    pub fn take(&self, rows: &[u32]) -> Values {
        match_values!(self, buffer => gather(buffer, rows), strings => Self::Bytes(strings.take(rows)))
    }
}

/// Values and their NULLs. The value under a NULL is arbitrary, but safe to read.
#[derive(Clone, Debug)]
pub struct Column {
    pub values: Values,
    /// A byte for each row, 0 for NULL and else 1. `None` means that no row is NULL.
    pub valid: Option<ScalarBuffer<i8>>,
}

impl<T: Into<Values>> From<T> for Column {
    fn from(values: T) -> Self {
        Self { values: values.into(), valid: None }
    }
}

impl Column {
    pub fn repeat(value: Datum<'_>, repr: Repr, rows: usize) -> Self {
        let values = match_repr!(repr,
            T => vec![T::from_datum(value); rows].into(),
            _ => Values::Bytes(ByteStrings::repeat(value.as_bytes(), rows)));
        Self { values, valid: value.is_null().then(|| vec![0; rows].into()) }
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.valid.as_ref().is_some_and(|valid| valid[row] == 0)
    }

    #[inline]
    pub fn get(&self, row: usize) -> Datum<'_> {
        if self.is_null(row) { Datum::Null } else { self.values.get(row) }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Datum<'_>> {
        (0..self.len()).map(|row| self.get(row))
    }

    pub fn slice(&self, offset: usize, rows: usize) -> Self {
        let valid = self.valid.as_ref().map(|valid| valid.slice(offset, rows));
        Self { values: self.values.slice(offset, rows), valid }
    }

    pub fn take(&self, rows: &[u32]) -> Self {
        let valid = self.valid.as_ref().map(|valid| gather(valid, rows).to_ints());
        Self { values: self.values.take(rows), valid }
    }

    /// The smallest and largest integer that is not NULL, if there is one.
    pub fn int_range(&self) -> Option<IntRange> {
        fn bounds<T: Integer>(mut ints: impl Iterator<Item = T>) -> Option<IntRange> {
            let first = ints.next()?;
            let (min, max) = ints.fold((first, first), |(min, max), i| (min.min(i), max.max(i)));
            Some(IntRange::new(min.widen(), max.widen()))
        }
        match_ints!(&self.values, ints => match &self.valid {
            None => bounds(ints.iter().copied()),
            Some(valid) => {
                bounds(ints.iter().zip(valid.iter()).filter(|row| *row.1 != 0).map(|row| *row.0))
            }
        }, _ => None)
    }

    /// The bytes that its rows take, not counting the rest of a buffer that it shares.
    pub fn byte_size(&self) -> usize {
        let values = match_values!(&self.values,
            buffer => buffer.inner().len(),
            strings => strings.iter().map(|string| 4 + string.len()).sum());
        values + self.valid.as_ref().map_or(0, |valid| valid.len())
    }
}

/// Columns of the same length, which a batch without columns still has.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Batch {
    pub columns: Vec<Column>,
    pub rows: usize,
}

impl Batch {
    pub fn slice(&self, offset: usize, rows: usize) -> Self {
        Self {
            columns: self.columns.iter().map(|column| column.slice(offset, rows)).collect(),
            rows,
        }
    }

    pub fn take(&self, rows: &[u32]) -> Self {
        let columns = self.columns.iter().map(|column| column.take(rows)).collect();
        Self { columns, rows: rows.len() }
    }
}
