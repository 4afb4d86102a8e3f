//! Arrays as sets. Elements keep the order in which they first occur, and NULL is one of them.

use firesteel_types::{DataType, Datum, Error, Result, SequenceBuilder};
use rustc_hash::FxHashSet;

use super::items::{Key, elements, length};
use super::normal::normalize;
use crate::compare::require_order;
use crate::typed::Output;
use crate::{Bump, Function, Nulls, Overload, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["array_distinct"])
            .doc("The array without repeated elements.")
            .example("array_distinct(array(2, 1, 2, NULL, NULL))", "[2, 1, null]")
            .scalar(1, |call| of_sets(call, union)),
        Function::named(&["array_union"])
            .doc("The distinct elements of both arrays.")
            .example("array_union(array(3, 1, 3), array(2, 1))", "[3, 1, 2]")
            .scalar(2, |call| of_sets(call, union)),
        Function::named(&["array_intersect"])
            .doc("The distinct elements that are in both arrays.")
            .example("array_intersect(array(3, 1, 2, 3), array(2, 3))", "[3, 2]")
            .scalar(2, |call| {
                of_sets(call, |args, element, arena| {
                    let mut wanted = keys(args[1], element, arena)?;
                    select(&args[..1], element, arena, |key| wanted.remove(&key))
                })
            }),
        Function::named(&["array_except"])
            .doc("The distinct elements of the first array that are not in the second.")
            .example("array_except(array(3, 1, 2, 3), array(1))", "[3, 2]")
            .scalar(2, |call| {
                of_sets(call, |args, element, arena| {
                    let mut seen = keys(args[1], element, arena)?;
                    select(&args[..1], element, arena, |key| seen.insert(key))
                })
            }),
        Function::named(&["arrays_overlap"])
            .doc("Whether the arrays share an element; NULL if only a NULL in them might be one.")
            .example("arrays_overlap(array(1, 2), array(2, 3))", "true")
            .example("arrays_overlap(array(1, NULL), array(3)) IS NULL", "true")
            .scalar(2, |call| {
                let overload = of_sets(call, overlap)?.with_nulls(Nulls::PropagateOrNull);
                Ok(Overload { result: DataType::Boolean, ..overload })
            }),
    ]
}

fn of_sets(
    call: &Request<'_>,
    body: for<'a> fn(&[Datum<'a>], &DataType, &'a Bump) -> Result<Datum<'a>>,
) -> Result<Overload> {
    let class = "DATATYPE_MISMATCH.BINARY_ARRAY_DIFF_TYPES";
    let element = match call.args.len() {
        1 => call.element_of(0)?,
        _ => call.meet(call.type_of(0), call.type_of(1), class).and_then(|array| match array {
            DataType::Array(element) => Ok((*element).clone()),
            _ => Err(Error::new(class, format!("`{}` takes two arrays.", call.name))),
        })?,
    };
    require_order(call.name, &element)?;
    let array = DataType::array(element.clone());
    let parameters = vec![array.clone(); call.args.len()];
    Ok(Overload::rows(parameters, array, move |args, arena| body(args, &element, arena)))
}

fn keys<'a>(array: Datum<'a>, element: &DataType, arena: &'a Bump) -> Result<FxHashSet<Key<'a>>> {
    elements(array, element).map(|value| Key::of(value, element, arena)).collect()
}

/// The elements of `arrays` whose keys `keep` accepts.
fn select<'a>(
    arrays: &[Datum<'a>],
    element: &DataType,
    arena: &'a Bump,
    mut keep: impl FnMut(Key<'a>) -> bool,
) -> Result<Datum<'a>> {
    let mut kept = SequenceBuilder::default();
    for value in arrays.iter().flat_map(|array| elements(*array, element)) {
        if keep(Key::of(value, element, arena)?) {
            kept.push(normalize(value, element, arena)?, element.repr());
        }
    }
    kept.finish().write(arena)
}

fn union<'a>(arrays: &[Datum<'a>], element: &DataType, arena: &'a Bump) -> Result<Datum<'a>> {
    let mut seen = FxHashSet::default();
    select(arrays, element, arena, |key| seen.insert(key))
}

fn overlap<'a>(args: &[Datum<'a>], element: &DataType, arena: &'a Bump) -> Result<Datum<'a>> {
    let (left, right) = (keys(args[0], element, arena)?, keys(args[1], element, arena)?);
    let found = left.intersection(&right).any(|key| *key != Key::Null);
    let has_null = left.contains(&Key::Null) || right.contains(&Key::Null);
    let is_known = found || !has_null || args.iter().any(|array| length(*array) == 0);
    Ok(is_known.then_some(found).into())
}
