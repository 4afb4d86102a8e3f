//! Reading the items of nested values.

use firesteel_types::{DataType, Datum, Error, Repr, Result, Sequence, SequenceBuilder};

use super::items::index_of_zero;
use crate::access::compares_by_bits;
use crate::collation::compare_collated;
use crate::compare::require_order;
use crate::typed::Output;
use crate::{Access, EvalMode, Function, Missing, Nulls, Overload, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["$field"])
            .doc(
                "The field at a constant position, from 0, of a struct or of each struct in an \
                 array.",
            )
            .scalar(2, field),
        Function::named(&["$element"])
            .doc("The element of an array at a position from 0, or the value of a map at a key.")
            .scalar(2, |call| match call.type_of(0) {
                DataType::Array(element) => {
                    array_element(call, element, call.mode == EvalMode::Ansi)
                }
                DataType::Map(key, value) => {
                    let is_open = **key == DataType::Null;
                    let key = if is_open {
                        call.type_of(1).clone()
                    } else {
                        call.accept(1, (**key).clone())?
                    };
                    map_value(call.type_of(0).clone(), key, value)
                }
                _ => Err(call.wrong_type(0, "an array or a map")),
            }),
        Function::named(&["get"])
            .doc("The element of an array at a position from 0, or NULL if there is none.")
            .example("get(array('a', 'b'), 1)", "b")
            .example("get(array('a', 'b'), 2) IS NULL", "true")
            .scalar(2, |call| match call.type_of(0) {
                DataType::Array(element) => array_element(call, element, false),
                _ => Err(call.wrong_type(0, "an array")),
            }),
        Function::named(&["element_at"])
            .doc(
                "The element of an array at a position, from 1 or back from -1, or the value of a \
                 map at a key.",
            )
            .example("element_at(array('a', 'b', 'c'), -1)", "c")
            .example("element_at(map('k', 7), 'k')", "7")
            .scalar(2, |call| element_at(call, call.mode == EvalMode::Ansi)),
        Function::named(&["try_element_at"])
            .doc("Like `element_at`, but NULL for a position beyond the array.")
            .example("try_element_at(array(1), 2) IS NULL", "true")
            .scalar(2, |call| element_at(call, false)),
    ]
}

fn field(call: &Request<'_>) -> Result<Overload> {
    let (source, index) = (call.type_of(0), call.constant(1)?.as_i64() as usize);
    let parameters = vec![source.clone(), call.type_of(1).clone()];
    let field_of = |record: &DataType| match record {
        DataType::Struct(fields) if index < fields.len() => Ok(fields[index].data_type.clone()),
        _ => Err(call.wrong_type(0, "a struct with that field")),
    };
    if let DataType::Array(record) = source {
        let overload =
            Overload::rows(parameters, DataType::array(field_of(record)?), move |args, arena| {
                let (records, mut fields) =
                    (Sequence::new(args[0].as_bytes()), SequenceBuilder::default());
                for at in 0..records.len() {
                    fields.push_raw(
                        records.raw(at).and_then(|record| Sequence::new(record).raw(index)),
                    );
                }
                fields.finish().write(arena)
            });
        return Ok(overload.infallible().with_access(Access::FieldOfEach(index)));
    }
    let result = field_of(source)?;
    let repr = result.repr();
    let overload = Overload::rows(parameters, result, move |args, _| {
        Ok(item_at(Sequence::new(args[0].as_bytes()), index as i64, repr).into())
    });
    Ok(overload.infallible().with_nulls(Nulls::PropagateOrNull).with_access(Access::Field(index)))
}

fn if_missing(fails: bool) -> Missing {
    if fails { Missing::Error } else { Missing::Null }
}

fn item_at(items: Sequence<'_>, index: i64, repr: Repr) -> Option<Datum<'_>> {
    usize::try_from(index)
        .ok()
        .filter(|index| *index < items.len())
        .map(|index| items.get(index, repr))
}

fn array_element(call: &Request<'_>, element: &DataType, fails: bool) -> Result<Overload> {
    let position = match call.type_of(1) {
        DataType::Null | DataType::String | DataType::DeclaredString(_) => DataType::Int,
        integer if integer.is_integral() => integer.clone(),
        _ => return Err(call.wrong_type(1, "an integer")),
    };
    let repr = element.repr();
    let overload =
        Overload::rows(vec![call.type_of(0).clone(), position], element.clone(), move |args, _| {
            let (items, index) = (Sequence::new(args[0].as_bytes()), args[1].as_i64());
            match item_at(items, index, repr) {
                None if fails => {
                    let message =
                        format!("An array of {} elements has no index {index}.", items.len());
                    Err(Error::new("INVALID_ARRAY_INDEX", message)
                        .with("indexValue", index)
                        .with("arraySize", items.len()))
                }
                item => Ok(item.into()),
            }
        });
    let overload = overload.with_access(Access::Item { side: 0, if_missing: if_missing(fails) });
    Ok(Overload { can_fail: fails, ..overload.with_nulls(Nulls::PropagateOrNull) })
}

fn element_at(call: &Request<'_>, fails: bool) -> Result<Overload> {
    use DataType::{Array, Byte, Int, Map, Null, Short};
    let element = match (call.type_of(0), call.type_of(1)) {
        (Array(element), Null | Byte | Short | Int) => element,
        (Array(_), _) => return Err(call.wrong_type(1, "\"INT\"")),
        (Map(key, value), wanted) => {
            let key = call.meet(key, wanted, "DATATYPE_MISMATCH.MAP_FUNCTION_DIFF_TYPES")?;
            return map_value(DataType::map(key.clone(), (**value).clone()), key, value);
        }
        _ => return Err(call.wrong_type(0, "an array or a map")),
    };
    let (parameters, repr) = (vec![call.type_of(0).clone(), Int], element.repr());
    let overload = Overload::rows(parameters, (**element).clone(), move |args, _| {
        let (items, position) = (Sequence::new(args[0].as_bytes()), args[1].as_i64());
        let index = match position {
            0 => return Err(index_of_zero()),
            1.. => position - 1,
            _ => items.len() as i64 + position,
        };
        match item_at(items, index, repr) {
            None if fails => {
                let message =
                    format!("An array of {} elements has no position {position}.", items.len());
                Err(Error::new("INVALID_ARRAY_INDEX_IN_ELEMENT_AT", message)
                    .with("indexValue", position)
                    .with("arraySize", items.len()))
            }
            item => Ok(item.into()),
        }
    });
    let access = Access::ItemFromOne { if_missing: if_missing(fails) };
    Ok(overload.with_nulls(Nulls::PropagateOrNull).with_access(access))
}

fn map_value(map: DataType, key: DataType, value: &DataType) -> Result<Overload> {
    require_order("[]", map.item_type(0))?;
    let is_plain = compares_by_bits(&key) && *map.item_type(0) == key;
    let (parameters, repr) = (vec![map, key.clone()], value.repr());
    let overload = Overload::rows(parameters, value.clone(), move |args, _| {
        let mut entries = Sequence::new(args[0].as_bytes()).entries(key.repr(), repr);
        Ok(entries
            .find(|entry| compare_collated(entry.0, args[1], &key).is_eq())
            .map(|entry| entry.1)
            .into())
    });
    let overload = overload.infallible().with_nulls(Nulls::PropagateOrNull);
    Ok(if is_plain { overload.with_access(Access::ValueAtKey) } else { overload })
}
