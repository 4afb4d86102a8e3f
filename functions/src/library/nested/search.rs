//! Measuring and searching arrays.

use firesteel_types::settings::LEGACY_SIZE_OF_NULL;
use firesteel_types::{Column, DataType, Datum, Result};

use super::items::{elements, from_elements, items, length};
use crate::access::{compares_by_bits, positions_of};
use crate::collation::compare_collated;
use crate::compare::require_order;
use crate::library::string::joined_with;
use crate::{Access, Bump, EvalMode, Function, Nulls, Overload, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["size", "cardinality"])
            .doc("The number of elements or entries; outside ANSI mode, -1 for NULL.")
            .example("size(array(7, 8, NULL))", "3")
            .example("cardinality(map('a', 1))", "1")
            .scalar(1, |call| {
                size(call, call.mode == EvalMode::Legacy && call.setting(LEGACY_SIZE_OF_NULL))
            }),
        Function::named(&["array_size"])
            .doc("The number of elements of an array.")
            .example("array_size(array('a', 'b'))", "2")
            .scalar(1, |call| call.element_of(0).and_then(|_| size(call, false))),
        Function::named(&["array_contains"])
            .doc("Whether the array has the value; NULL if it has not, but has a NULL.")
            .example("array_contains(array(4, 5), 5)", "true")
            .example("array_contains(array(4, NULL), 5) IS NULL", "true")
            .scalar(2, |call| {
                call.require_typed()?;
                let overload = search(call, Some(DataType::Boolean), |args, element, _| {
                    let found = position(args, element).is_some();
                    let is_known = found || !elements(args[0], element).any(Datum::is_null);
                    Ok(is_known.then_some(found).into())
                })?;
                let overload = overload.with_nulls(Nulls::PropagateOrNull);
                let is_plain = compares_by_bits(&overload.parameters[1]);
                Ok(if is_plain { overload.with_batch(contain) } else { overload })
            }),
        Function::named(&["array_position"])
            .doc("Where the value first is in the array, from 1; 0 if it is not there.")
            .example("array_position(array('a', 'b', 'b'), 'b')", "2")
            .scalar(2, |call| {
                search(call, Some(DataType::Long), |args, element, _| {
                    Ok(position(args, element).map_or(0, |index| index as i64 + 1).into())
                })
            }),
        Function::named(&["array_remove"])
            .doc("The array without the elements that equal the value.")
            .example("array_remove(array(1, 2, NULL, 1), 1)", "[2, null]")
            .scalar(2, |call| {
                search(call, None, |args, element, arena| {
                    let differs = |it: &Datum<'_>| compare_collated(*it, args[1], element).is_ne();
                    from_elements(elements(args[0], element).filter(differs), element, arena)
                })
            }),
        Function::named(&["array_join"])
            .doc(
                "array_join(array, separator[, for_null]): the elements as one string, leaving \
                 out NULLs unless a text is given for them.",
            )
            .example("array_join(array('a', NULL, 'c'), '-')", "a-c")
            .example("array_join(array(1, NULL), '+', '?')", "1+?")
            .scalar(2..=3, join),
    ]
}

fn size(call: &Request<'_>, counts_null: bool) -> Result<Overload> {
    let items_each = match call.type_of(0) {
        DataType::Array(_) | DataType::Null => 1,
        DataType::Map(..) => 2,
        _ => return Err(call.wrong_type(0, "an array or a map")),
    };
    let overload = Overload::rows(call.own_types(), DataType::Int, move |args, _| {
        Ok(if args[0].is_null() { -1 } else { (length(args[0]) / items_each) as i32 }.into())
    });
    let overload = overload.with_access(Access::Size { of_null: counts_null.then_some(-1) });
    Ok(overload.infallible().with_nulls(if counts_null { Nulls::Never } else { Nulls::Propagate }))
}

/// `array_contains` of arrays that are columns and have no NULL element.
fn contain(args: &[Column]) -> Option<Column> {
    let list = args[0].values.as_list().filter(|list| list.items()[0].valid.is_none())?;
    let positions = positions_of(list, &args[1])?;
    Some(Vec::from_iter(positions.iter().map(|position| i8::from(position.is_some()))).into())
}

/// A function of an array and a value to look for, whose result is by default such an array.
fn search(
    call: &Request<'_>,
    result: Option<DataType>,
    body: for<'a> fn(&[Datum<'a>], &DataType, &'a Bump) -> Result<Datum<'a>>,
) -> Result<Overload> {
    let element = call.element_with(1)?;
    require_order(call.name, &element)?;
    let array = DataType::array(element.clone());
    let (parameters, result) = (vec![array.clone(), element.clone()], result.unwrap_or(array));
    let overload =
        Overload::rows(parameters, result, move |args, arena| body(args, &element, arena));
    Ok(overload.infallible())
}

fn position(args: &[Datum<'_>], element: &DataType) -> Option<usize> {
    elements(args[0], element).position(|it| compare_collated(it, args[1], element).is_eq())
}

fn join(call: &Request<'_>) -> Result<Overload> {
    call.require_strings(1..3)?;
    use DataType::String;
    let parameters = call.accept_all(&[DataType::array(String), String, String])?;
    Ok(Overload::rows(parameters, String, |args, arena| {
        let for_null = args.get(2).map(|text| text.as_bytes());
        joined_with(args[1].as_bytes(), items(args[0]).filter_map(|it| it.or(for_null)), arena)
    }))
}
