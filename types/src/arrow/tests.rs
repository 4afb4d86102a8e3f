use std::sync::Arc;

use arrow_array::builder::{Int32Builder, MapBuilder, StringBuilder};
use arrow_array::types::{Int8Type, Int32Type};
use arrow_array::*;
use arrow_buffer::{IntervalMonthDayNano, NullBuffer, i256};

use super::*;
use crate::{Column, ColumnBuilder, DataType, Datum, Field, Repr, Result, Sequence, Value};

fn read_as(array: &dyn Array, data_type: &DataType) -> Result<Vec<Value>> {
    Ok(from_arrow(array, data_type)?.iter().map(Datum::to_value).collect())
}

fn read(array: &dyn Array) -> Result<Vec<Value>> {
    read_as(array, &from_arrow_type(array.data_type())?)
}

#[test]
fn a_slice_of_each_kind_of_array_survives_a_round_trip() {
    let mut maps = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    for (key, value) in [("a", Some(1)), ("b", None), ("c", Some(3))] {
        maps.keys().append_value(key);
        maps.values().append_option(value);
        maps.append(true).unwrap();
    }
    let lists = [Some(vec![Some(1)]), None, Some(vec![None, Some(-4)]), Some(vec![])];
    let lists: ArrayRef = Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists));
    let span = IntervalMonthDayNano::new(-1, -2, -3000);
    let arrays: [ArrayRef; 7] = [
        Arc::new(BooleanArray::from_iter((0..150).map(|i| (i % 7 > 0).then_some(i % 3 == 0)))),
        Arc::new(StringArray::from(vec![Some("skipped"), Some("é"), None, Some("")])),
        Arc::new(Float32Array::from(vec![0.0, f32::NAN, -0.0])),
        Arc::new(IntervalMonthDayNanoArray::from(vec![span, span])),
        Arc::new(maps.finish()),
        Arc::new(StructArray::try_from(vec![("x", lists.clone()), ("x", lists.clone())]).unwrap()),
        lists,
    ];
    for array in arrays {
        let data_type = from_arrow_type(array.data_type()).unwrap();
        let slice = array.slice(1, array.len() - 1);
        let back = to_arrow(&from_arrow(&slice, &data_type).unwrap(), &data_type).unwrap();
        assert_eq!(back.data_type(), &to_arrow_type(&data_type));
        assert_eq!(read(&back).unwrap(), read(&array).unwrap()[1..]);
        assert!(data_type.is_nested() || *back == *slice, "{data_type}");
    }
}

#[test]
fn every_string_layout_gives_the_same_values() {
    let strings = [Some("longer than twelve bytes"), None, Some("b"), Some("b")];
    let arrays: [ArrayRef; 4] = [
        Arc::new(LargeStringArray::from_iter(strings)),
        Arc::new(StringViewArray::from_iter(strings)),
        Arc::new(DictionaryArray::<Int8Type>::from_iter(strings)),
        Arc::new(RunArray::<Int32Type>::from_iter(strings)),
    ];
    for array in arrays {
        assert_eq!(read(&array).unwrap(), strings.map(Value::new));
    }
}

#[test]
fn units_are_converted_rounding_down_and_overflow_is_an_error() {
    let one = |array: &dyn Array| read(array).unwrap()[0].datum().as_i128();
    assert_eq!(one(&TimestampNanosecondArray::from(vec![-1])), -1);
    assert_eq!(one(&DurationSecondArray::from(vec![2])), 2_000_000);
    assert_eq!(one(&Date64Array::from(vec![-86_400_000])), -1);
    assert_eq!(one(&Time32MillisecondArray::from(vec![5])), 5_000_000);
    assert_eq!(one(&UInt64Array::from(vec![u64::MAX])), u64::MAX.into());
    let error = read(&TimestampSecondArray::from(vec![i64::MAX])).unwrap_err();
    assert_eq!(error.class(), "DATETIME_OVERFLOW");
}

#[test]
fn decimals_are_checked_against_their_precision_unless_null() {
    let decimals = |value: i64, valid: bool| {
        let array = Decimal64Array::new(vec![value].into(), Some(NullBuffer::from(vec![valid])));
        read(&array.with_precision_and_scale(3, 1).unwrap())
    };
    assert_eq!(decimals(-999, true).unwrap(), [Value::Int(-999)]);
    assert_eq!(decimals(-1000, true).unwrap_err().class(), "NUMERIC_VALUE_OUT_OF_RANGE");
    assert_eq!(decimals(1000, false).unwrap(), [Value::Null]);
    let wide = Decimal256Array::from(vec![i256::MAX]).with_precision_and_scale(38, 0).unwrap();
    assert_eq!(read(&wide).unwrap_err().class(), "NUMERIC_VALUE_OUT_OF_RANGE");
}

#[test]
fn values_widen_but_never_narrow() {
    let ints = Int32Array::from(vec![-7]);
    assert_eq!(read_as(&ints, &DataType::Double).unwrap(), [Value::Float(-7.0)]);
    assert_eq!(read_as(&ints, &DataType::decimal(12, 2)).unwrap(), [Value::Int(-700)]);
    for narrower in [DataType::Short, DataType::Float, DataType::decimal(11, 2)] {
        assert_eq!(read_as(&ints, &narrower).unwrap_err().class(), "DATATYPE_MISMATCH");
    }
}

#[test]
fn struct_fields_are_matched_by_name() {
    let stored = StructArray::try_from(vec![("a", create_array!(Int32, [5]) as ArrayRef)]).unwrap();
    let wanted = [Field::new("new", DataType::Int), Field::new("A", DataType::Long)];
    let rows = read_as(&stored, &DataType::Struct(wanted.into())).unwrap();
    let members: Vec<_> = Sequence::new(rows[0].datum().as_bytes()).iter(Repr::I64).collect();
    assert_eq!(members, [Datum::Null, Datum::Int(5)]);
}

#[test]
fn narrow_integers_and_scattered_strings_are_exported_as_their_type() {
    let longs = to_arrow(&Column::from(vec![-3_i8]), &DataType::Long).unwrap();
    assert_eq!(*longs, Int64Array::from(vec![-3]));
    let strings =
        ColumnBuilder::collect(Repr::Bytes, [Datum::Bytes(b"a\xff"), "b".into()]).unwrap();
    let picked = to_arrow(&strings.take(&[1, 0]), &DataType::String).unwrap();
    assert_eq!(*picked, StringArray::from(vec!["b", "a\u{fffd}"]));
}
