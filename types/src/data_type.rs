//! Spark's data types, and how each is held in memory.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Field, IntRange, StringLength, StringType, with_stack};

/// A Spark SQL type. The elements of an array and the values of a map may always be NULL.
///
/// A schema may declare more than a query knows of its values: see [`DataType::value_type`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DataType {
    /// The type of a bare `NULL`.
    Null,
    /// Held as 0 or 1.
    Boolean,
    Byte,
    Short,
    Int,
    Long,
    Float,
    Double,
    /// Held as the value times 10<sup>scale</sup>.
    Decimal {
        precision: u8,
        scale: u8,
    },
    /// UTF-8 by convention; as in Spark, a cast from binary may leave other bytes in it.
    String,
    /// A string with a length, or one that names its collation. It is a variant of its own so
    /// that code for plain strings never takes it by accident. [`DataType::string`] makes it.
    DeclaredString(StringType),
    Binary,
    /// Days since 1970-01-01.
    Date,
    /// Nanoseconds since midnight, with this many digits after the seconds' point.
    Time(u8),
    /// Microseconds since 1970-01-01 UTC.
    Timestamp,
    /// Microseconds since 1970-01-01 on a wall clock.
    TimestampNtz,
    /// Months.
    YearMonthInterval(YearMonthField, YearMonthField),
    /// Microseconds.
    DayTimeInterval(DayTimeField, DayTimeField),
    /// Months in the top 32 bits, then days in 32 bits, then microseconds in 64.
    CalendarInterval,
    /// A [`Sequence`](crate::Sequence) of the elements.
    Array(Arc<DataType>),
    /// A [`Sequence`](crate::Sequence) of keys and values in turn.
    Map(Arc<DataType>, Arc<DataType>),
    /// A [`Sequence`](crate::Sequence) of the fields.
    Struct(Arc<[Field]>),
    /// A value that knows its own type, in Parquet's variant encoding: the metadata, then the value.
    Variant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum YearMonthField {
    Year,
    Month,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum DayTimeField {
    Day,
    Hour,
    Minute,
    Second,
}

/// A form in memory. The integer forms are ordered by width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Repr {
    I8,
    I16,
    I32,
    I64,
    I128,
    F32,
    F64,
    Bytes,
}

impl Repr {
    pub fn is_integer(self) -> bool {
        self <= Repr::I128
    }

    /// The bytes of one value in a row; for `Bytes`, those of its address and length.
    #[inline]
    pub fn width(self) -> usize {
        match self {
            Repr::I8 => 1,
            Repr::I16 => 2,
            Repr::I32 | Repr::F32 => 4,
            Repr::I64 | Repr::F64 => 8,
            Repr::I128 | Repr::Bytes => 16,
        }
    }
}

impl DataType {
    pub const MAX_PRECISION: u8 = 38;

    pub fn decimal(precision: u8, scale: u8) -> Self {
        Self::Decimal { precision, scale }
    }

    pub fn string(declared: StringType) -> Self {
        if declared == StringType::default() {
            Self::String
        } else {
            Self::DeclaredString(declared)
        }
    }

    /// `CHAR(n)` or `VARCHAR(n)`.
    pub fn string_of_length(length: StringLength) -> Self {
        Self::DeclaredString(StringType { length: Some(length), ..StringType::default() })
    }

    pub fn array(element: DataType) -> Self {
        Self::Array(Arc::new(element))
    }

    pub fn map(key: DataType, value: DataType) -> Self {
        Self::Map(Arc::new(key), Arc::new(value))
    }

    /// The form that holds every value of the type. A column may use another integer form.
    #[inline]
    pub fn repr(&self) -> Repr {
        match self {
            Self::Null | Self::Boolean | Self::Byte => Repr::I8,
            Self::Short => Repr::I16,
            Self::Int | Self::Date | Self::YearMonthInterval(..) => Repr::I32,
            Self::Long | Self::Time(_) | Self::Timestamp | Self::TimestampNtz => Repr::I64,
            Self::DayTimeInterval(..) | Self::Decimal { precision: ..=18, .. } => Repr::I64,
            Self::Decimal { .. } | Self::CalendarInterval => Repr::I128,
            Self::Float => Repr::F32,
            Self::Double => Repr::F64,
            Self::String | Self::DeclaredString(_) | Self::Binary | Self::Variant => Repr::Bytes,
            Self::Array(_) | Self::Map(..) | Self::Struct(_) => Repr::Bytes,
        }
    }

    /// Every value of a type that is held as an integer; `None` for the other types.
    pub fn range(&self) -> Option<IntRange> {
        match self {
            Self::Null => Some(IntRange::point(0)),
            Self::Boolean => Some(IntRange::new(0, 1)),
            Self::Decimal { precision, .. } => {
                let max = 10_i128.pow(u32::from(*precision)) - 1;
                Some(IntRange::new(-max, max))
            }
            other => IntRange::of_repr(other.repr()),
        }
    }

    /// The digits after the point of a decimal, and 0 for any other type.
    pub fn scale(&self) -> u8 {
        if let Self::Decimal { scale, .. } = self { *scale } else { 0 }
    }

    pub fn is_integral(&self) -> bool {
        matches!(self, Self::Byte | Self::Short | Self::Int | Self::Long)
    }

    pub fn is_floating(&self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_decimal(&self) -> bool {
        matches!(self, Self::Decimal { .. })
    }

    pub fn is_numeric(&self) -> bool {
        self.is_integral() || self.is_floating() || self.is_decimal()
    }

    /// Whatever its length and collation.
    pub fn is_string(&self) -> bool {
        matches!(self, Self::String | Self::DeclaredString(_))
    }

    /// That of a `CHAR` or a `VARCHAR`.
    pub fn string_length(&self) -> Option<StringLength> {
        if let Self::DeclaredString(declared) = self { declared.length } else { None }
    }

    /// Whether it is a `CHAR` or a `VARCHAR`, or holds one at any depth.
    pub fn has_lengths(&self) -> bool {
        self.contains(&|part| part.string_length().is_some())
    }

    /// The same type, in which the fields of all structs may be NULL.
    pub fn with_nullable_fields(&self) -> Self {
        let inner = |part: &Self| with_stack(|| part.with_nullable_fields());
        match self {
            Self::Array(element) => Self::array(inner(element)),
            Self::Map(key, value) => Self::map(inner(key), inner(value)),
            Self::Struct(fields) => {
                let nullable =
                    |it: &Field| Field { nullable: true, ..it.with_type(inner(&it.data_type)) };
                Self::Struct(fields.iter().map(nullable).collect())
            }
            flat => flat.clone(),
        }
    }

    /// The type of an expression that reads a column of this type. At every depth, strings keep
    /// only their collations, and fields only their names and types.
    pub fn value_type(&self) -> Self {
        self.rebuilt(&|string| StringType { length: None, ..string.clone() })
    }

    /// The [value type](Self::value_type) without collations, for code that only moves values,
    /// such as a file's reader or writer.
    pub fn plain(&self) -> Self {
        self.rebuilt(&|_| StringType::default())
    }

    fn rebuilt(&self, string: &dyn Fn(&StringType) -> StringType) -> Self {
        let inner = |part: &Self| with_stack(|| part.rebuilt(string));
        match self {
            Self::DeclaredString(declared) => Self::string(string(declared)),
            Self::Array(element) => Self::array(inner(element)),
            Self::Map(key, value) => Self::map(inner(key), inner(value)),
            Self::Struct(fields) => {
                let bare =
                    |field: &Field| Field::new(Arc::clone(&field.name), inner(&field.data_type));
                Self::Struct(fields.iter().map(bare).collect())
            }
            flat => flat.clone(),
        }
    }

    /// The same arrays, maps and structs around the types that `change` gives for the flat ones.
    pub fn map_flat(&self, change: &dyn Fn(&Self) -> Self) -> Self {
        let inner = |part: &Self| with_stack(|| part.map_flat(change));
        match self {
            Self::Array(element) => Self::array(inner(element)),
            Self::Map(key, value) => Self::map(inner(key), inner(value)),
            Self::Struct(fields) => {
                Self::Struct(fields.iter().map(|it| it.with_type(inner(&it.data_type))).collect())
            }
            flat => change(flat),
        }
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Map(..) | Self::Struct(_))
    }

    /// Whether this type, or one nested in it, passes `test`.
    pub fn contains(&self, test: &dyn Fn(&DataType) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(element) => element.contains(test),
                Self::Map(key, value) => key.contains(test) || value.contains(test),
                Self::Struct(fields) => fields.iter().any(|field| field.data_type.contains(test)),
                _ => false,
            }
    }

    pub fn is_orderable(&self) -> bool {
        !self.contains(&|part| {
            matches!(part, Self::Map(..) | Self::CalendarInterval | Self::Variant)
        })
    }

    /// Whether it is a variant, or holds one at any depth.
    pub fn has_variants(&self) -> bool {
        self.contains(&|part| *part == Self::Variant)
    }

    /// The name in Spark's error messages, such as `"DECIMAL(12,2)"` with the quotes.
    pub fn quoted(&self) -> String {
        format!("\"{}\"", self.to_string().to_uppercase())
    }
}

/// Spark's `simpleString`.
impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("void"),
            Self::Boolean => f.write_str("boolean"),
            Self::Byte => f.write_str("tinyint"),
            Self::Short => f.write_str("smallint"),
            Self::Int => f.write_str("int"),
            Self::Long => f.write_str("bigint"),
            Self::Float => f.write_str("float"),
            Self::Double => f.write_str("double"),
            Self::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            Self::String => f.write_str("string"),
            Self::DeclaredString(declared) => write!(f, "{declared}"),
            Self::Binary => f.write_str("binary"),
            Self::Date => f.write_str("date"),
            Self::Time(precision) => write!(f, "time({precision})"),
            Self::Timestamp => f.write_str("timestamp"),
            Self::TimestampNtz => f.write_str("timestamp_ntz"),
            Self::YearMonthInterval(start, end) => write_interval(f, start, end),
            Self::DayTimeInterval(start, end) => write_interval(f, start, end),
            Self::CalendarInterval => f.write_str("interval"),
            Self::Variant => f.write_str("variant"),
            Self::Array(element) => write!(f, "array<{element}>"),
            Self::Map(key, value) => write!(f, "map<{key},{value}>"),
            Self::Struct(fields) => {
                f.write_str("struct<")?;
                for (index, field) in fields.iter().enumerate() {
                    let comma = if index == 0 { "" } else { "," };
                    write!(f, "{comma}{}:{}", field.name, field.data_type)?;
                }
                f.write_str(">")
            }
        }
    }
}

fn write_interval<F: fmt::Debug + Eq>(f: &mut fmt::Formatter<'_>, start: F, end: F) -> fmt::Result {
    let fields = if start == end { format!("{start:?}") } else { format!("{start:?} to {end:?}") };
    write!(f, "interval {}", fields.to_lowercase())
}
