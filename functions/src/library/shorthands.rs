//! What the declarations of several families need.

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Repr, Result, SequenceBuilder, Value};

use crate::decimal::Digits;
use crate::typed::{Output, Parameter};
use crate::{Request, Term};

/// A string, with U+FFFD in place of bytes that are not UTF-8.
pub(super) fn text<'a>(string: Datum<'a>, arena: &'a Bump) -> &'a str {
    <&str as Parameter>::read(string, arena)
}

/// The value with its bytes in `arena`.
pub(super) fn copy_into<'a>(value: Datum<'_>, arena: &'a Bump) -> Datum<'a> {
    match value {
        Datum::Null => Datum::Null,
        Datum::Int(value) => Datum::Int(value),
        Datum::Float(value) => Datum::Float(value),
        Datum::Bytes(bytes) => Datum::Bytes(arena.alloc_slice_copy(bytes)),
    }
}

/// An array of `items`, whose type is held as `repr`.
pub(super) fn array_of<'a, 'b>(
    items: impl IntoIterator<Item = Datum<'b>>,
    repr: Repr,
    arena: &'a Bump,
) -> Result<Datum<'a>> {
    let mut array = SequenceBuilder::default();
    items.into_iter().for_each(|item| array.push(item, repr));
    array.finish().write(arena)
}

/// The type that an argument is cast to where any decimal will do.
pub(super) fn decimal_for(given: &DataType) -> DataType {
    match given {
        DataType::Float => DataType::decimal(14, 7),
        DataType::Double => DataType::decimal(30, 15),
        other => Digits::of(other).map_or(DataType::decimal(38, 18), Digits::keeping_scale),
    }
}

impl Term {
    pub(super) fn string(text: &str) -> Self {
        Self::Literal(Value::new(text), DataType::String)
    }
}

impl Request<'_> {
    /// The value of a constant after its cast to `wanted`; NULL if that cast is going to fail.
    pub(super) fn constant_as(&self, index: usize, wanted: DataType) -> Result<Value> {
        let wanted = self.accept(index, wanted)?;
        self.constant(index)?;
        Ok(self.argument_as(index, &wanted).constant.unwrap_or(Value::Null))
    }
}
