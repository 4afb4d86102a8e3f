//! The Rust types that stand for SQL types.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use firesteel_functions::Bump;
use firesteel_types::{DataType, Datum, Field, Sequence, SequenceBuilder};

use super::Result;

/// A Rust type that holds the values of a SQL type.
///
/// | Rust | SQL |
/// | --- | --- |
/// | `bool`, `i8`, `i16`, `i32`, `i64` | `boolean`, `tinyint`, `smallint`, `int`, `bigint` |
/// | `f32`, `f64`, [`Decimal`] | `float`, `double`, `decimal` |
/// | `String`, `Vec<u8>` | `string`, `binary` |
/// | [`Date`], [`Timestamp`] | `date`, `timestamp` |
/// | `Vec<T>` | `array` |
/// | `BTreeMap<K, V>`, `HashMap<K, V>` | `map` |
/// | A tuple of 2 to 8 | `struct`, with the fields `_1`, `_2` and so on |
/// | `Option<T>` | That of `T`, with `None` for NULL |
///
/// A NULL inside an array, a map or a struct is an error unless its type is an `Option`.
pub trait Value: Stored {}

impl<T: Stored> Value for T {}

/// What a function may return: a [`Value`], or a `Result` of one with any error.
pub trait Output: Returned {}

impl<T: Returned> Output for T {}

/// Days since 1970-01-01.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(pub i32);

/// Microseconds since 1970-01-01 00:00 UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(pub i64);

/// A `decimal(PRECISION, SCALE)` without its point: 19.99 is `Decimal::<4, 2>(1999)`. To return
/// more than `PRECISION` digits is an error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Decimal<const PRECISION: u8, const SCALE: u8>(pub i128);

pub trait Stored: Sized + Send + 'static {
    const TAKES_NULL: bool = false;

    fn data_type() -> DataType;
    /// `datum` is NULL only if the type takes that.
    fn read(datum: Datum<'_>) -> Result<Self>;
    fn write<'a>(&self, arena: &'a Bump) -> Result<Datum<'a>>;

    /// The memory that it holds beyond its own size.
    fn heap_size(&self) -> usize {
        0
    }

    /// As the arguments of an aggregate, a tuple is several.
    fn parameters() -> Vec<DataType> {
        vec![Self::data_type()]
    }

    /// `None` if an argument is NULL and cannot be.
    fn read_row(args: &[Datum<'_>]) -> Result<Option<Self>> {
        (Self::TAKES_NULL || !args[0].is_null()).then(|| Self::read(args[0])).transpose()
    }
}

pub trait Returned: 'static {
    type Value: Stored;
    fn into_result(self) -> Result<Self::Value>;
}

impl<T: Stored> Returned for T {
    type Value = T;

    fn into_result(self) -> Result<T> {
        Ok(self)
    }
}

impl<T: Stored, E: Into<Box<dyn std::error::Error + Send + Sync>> + 'static> Returned
    for std::result::Result<T, E>
{
    type Value = T;

    fn into_result(self) -> Result<T> {
        self.map_err(Into::into)
    }
}

macro_rules! flat {
    ($($rust:ty: $sql:ident, |$datum:ident| $read:expr, |$value:ident| $write:expr;)*) => {$(
        impl Stored for $rust {
            fn data_type() -> DataType {
                DataType::$sql
            }

            fn read($datum: Datum<'_>) -> Result<Self> {
                Ok($read)
            }

            fn write<'a>(&self, _: &'a Bump) -> Result<Datum<'a>> {
                let $value = *self;
                Ok($write.into())
            }
        }
    )*};
}
flat! {
    bool: Boolean, |datum| datum.as_bool(), |value| value;
    i8: Byte, |datum| datum.as_i32() as i8, |value| value;
    i16: Short, |datum| datum.as_i32() as i16, |value| value;
    i32: Int, |datum| datum.as_i32(), |value| value;
    i64: Long, |datum| datum.as_i64(), |value| value;
    f32: Float, |datum| datum.as_f64() as f32, |value| value;
    f64: Double, |datum| datum.as_f64(), |value| value;
    Date: Date, |datum| Date(datum.as_i32()), |value| value.0;
    Timestamp: Timestamp, |datum| Timestamp(datum.as_i64()), |value| value.0;
}

impl<const PRECISION: u8, const SCALE: u8> Stored for Decimal<PRECISION, SCALE> {
    fn data_type() -> DataType {
        const { assert!(0 < PRECISION && SCALE <= PRECISION && PRECISION <= DataType::MAX_PRECISION) };
        DataType::decimal(PRECISION, SCALE)
    }

    fn read(datum: Datum<'_>) -> Result<Self> {
        Ok(Self(datum.as_i128()))
    }

    fn write<'a>(&self, _: &'a Bump) -> Result<Datum<'a>> {
        if self.0.unsigned_abs() >= 10_u128.pow(PRECISION.into()) {
            return Err(format!("{} has more than {PRECISION} digits", self.0).into());
        }
        Ok(self.0.into())
    }
}

macro_rules! bytes {
    ($($rust:ty: $sql:ident, |$datum:ident| $read:expr;)*) => {$(
        impl Stored for $rust {
            fn data_type() -> DataType {
                DataType::$sql
            }

            fn read($datum: Datum<'_>) -> Result<Self> {
                Ok($read)
            }

            fn write<'a>(&self, arena: &'a Bump) -> Result<Datum<'a>> {
                Ok(Datum::Bytes(arena.alloc_slice_copy(self.as_ref())))
            }

            fn heap_size(&self) -> usize {
                self.capacity()
            }
        }
    )*};
}
bytes! {
    String: String, |datum| String::from_utf8_lossy(datum.as_bytes()).into_owned();
    Vec<u8>: Binary, |datum| datum.as_bytes().to_vec();
}

impl<T: Stored> Stored for Option<T> {
    const TAKES_NULL: bool = true;

    fn data_type() -> DataType {
        T::data_type()
    }

    fn read(datum: Datum<'_>) -> Result<Self> {
        (!datum.is_null()).then(|| T::read(datum)).transpose()
    }

    fn write<'a>(&self, arena: &'a Bump) -> Result<Datum<'a>> {
        self.as_ref().map_or(Ok(Datum::Null), |value| value.write(arena))
    }

    fn heap_size(&self) -> usize {
        self.as_ref().map_or(0, T::heap_size)
    }
}

pub(super) fn item<T: Stored>(items: Sequence<'_>, index: usize) -> Result<T> {
    match items.get(index, T::data_type().repr()) {
        Datum::Null if !T::TAKES_NULL => {
            Err(format!("a NULL needs an Option<{}>", std::any::type_name::<T>()).into())
        }
        datum => T::read(datum),
    }
}

pub(super) fn push<T: Stored>(items: &mut SequenceBuilder, item: &T, arena: &Bump) -> Result<()> {
    items.push(item.write(arena)?, T::data_type().repr());
    Ok(())
}

fn nested(items: SequenceBuilder, arena: &Bump) -> Result<Datum<'_>> {
    items.finish()?.write(arena)
}

impl<T: Stored> Stored for Vec<T> {
    fn data_type() -> DataType {
        DataType::array(T::data_type())
    }

    fn read(datum: Datum<'_>) -> Result<Self> {
        let items = Sequence::new(datum.as_bytes());
        (0..items.len()).map(|index| item(items, index)).collect()
    }

    fn write<'a>(&self, arena: &'a Bump) -> Result<Datum<'a>> {
        let mut items = SequenceBuilder::default();
        self.iter().try_for_each(|element| push(&mut items, element, arena))?;
        nested(items, arena)
    }

    fn heap_size(&self) -> usize {
        self.capacity() * size_of::<T>() + self.iter().map(T::heap_size).sum::<usize>()
    }
}

macro_rules! maps {
    ($($map:ident: $($bound:ident),+;)*) => {$(
        impl<K: Stored $(+ $bound)+, V: Stored> Stored for $map<K, V> {
            fn data_type() -> DataType {
                DataType::map(K::data_type(), V::data_type())
            }

            fn read(datum: Datum<'_>) -> Result<Self> {
                let items = Sequence::new(datum.as_bytes());
                let entry = |at| Ok((item(items, at)?, item(items, at + 1)?));
                (0..items.len()).step_by(2).map(entry).collect()
            }

            fn write<'a>(&self, arena: &'a Bump) -> Result<Datum<'a>> {
                let mut items = SequenceBuilder::default();
                for (key, value) in self {
                    if K::TAKES_NULL && key.write(arena)?.is_null() {
                        return Err("the key of a map cannot be NULL".into());
                    }
                    push(&mut items, key, arena)?;
                    push(&mut items, value, arena)?;
                }
                nested(items, arena)
            }

            fn heap_size(&self) -> usize {
                let held = self.iter().map(|(key, value)| key.heap_size() + value.heap_size());
                2 * self.len() * size_of::<(K, V)>() + held.sum::<usize>()
            }
        }
    )*};
}
maps! {
    BTreeMap: Ord;
    HashMap: Eq, Hash;
}

macro_rules! tuples {
    ($($($T:ident $index:tt),+;)*) => {$(
        impl<$($T: Stored),+> Stored for ($($T,)+) {
            fn data_type() -> DataType {
                let fields = [$(Field::new(format!("_{}", $index + 1), $T::data_type())),+];
                DataType::Struct(fields.into())
            }

            fn read(datum: Datum<'_>) -> Result<Self> {
                let items = Sequence::new(datum.as_bytes());
                Ok(($(item(items, $index)?,)+))
            }

            fn write<'a>(&self, arena: &'a Bump) -> Result<Datum<'a>> {
                let mut items = SequenceBuilder::default();
                $(push(&mut items, &self.$index, arena)?;)+
                nested(items, arena)
            }

            fn heap_size(&self) -> usize {
                [$(self.$index.heap_size()),+].iter().sum()
            }

            fn parameters() -> Vec<DataType> {
                vec![$($T::data_type()),+]
            }

            fn read_row(args: &[Datum<'_>]) -> Result<Option<Self>> {
                if $((!$T::TAKES_NULL && args[$index].is_null()))||+ {
                    return Ok(None);
                }
                Ok(Some(($($T::read(args[$index])?,)+)))
            }
        }
    )*};
}
tuples! {
    A 0, B 1;
    A 0, B 1, C 2;
    A 0, B 1, C 2, D 3;
    A 0, B 1, C 2, D 3, E 4;
    A 0, B 1, C 2, D 3, E 4, F 5;
    A 0, B 1, C 2, D 3, E 4, F 5, G 6;
    A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7;
}
