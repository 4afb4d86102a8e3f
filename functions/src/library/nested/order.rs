//! The order of an array's elements.

use std::cmp::Ordering;

use firesteel_types::{Column, DataType, Datum, Error, Result, match_ints};

use super::items::{elements, from_elements};
use crate::collation::compare_collated;
use crate::compare::require_order;
use crate::{Function, HigherOrder, LambdaTypes, Nulls, Overload, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["array_min"])
            .doc("The least element that is not NULL.")
            .example("array_min(array(4, NULL, 2))", "2")
            .scalar(1, |call| extreme(call, Ordering::Less)),
        Function::named(&["array_max"])
            .doc("The greatest element that is not NULL; NaN is above every number.")
            .example("array_max(array(4, NULL, 2))", "4")
            .scalar(1, |call| extreme(call, Ordering::Greater)),
        Function::named(&["sort_array"])
            .doc(
                "sort_array(array[, ascending]): the array in order, with NULL as its least value.",
            )
            .example("sort_array(array(3, NULL, 1))", "[null, 1, 3]")
            .example("sort_array(array(3, NULL, 1), false)", "[3, 1, null]")
            .scalar(1..=2, sort_array),
        Function::named(&["array_sort"])
            .doc(
                "array_sort(array[, (a, b) -> order]): the array in ascending order with NULLs \
                 last, or with `a` before `b` where the order is negative.",
            )
            .example("array_sort(array(3, NULL, 1))", "[1, 3, null]")
            .example(
                "array_sort(array('ccc', 'a', 'bb'), (a, b) -> length(b) - length(a))",
                "[ccc, bb, a]",
            )
            .higher_order(1, 1..=2, array_sort),
    ]
}

fn ordered_element(call: &Request<'_>) -> Result<DataType> {
    let element = call.element_of(0)?;
    require_order(call.name, &element).map(|()| element)
}

fn extreme(call: &Request<'_>, better: Ordering) -> Result<Overload> {
    let element = ordered_element(call)?;
    let parameters = vec![DataType::array(element.clone())];
    let overload = Overload::rows(parameters, element.clone(), move |args, _| {
        let known = elements(args[0], &element).filter(|value| !value.is_null());
        let choose =
            |best, next| if compare_collated(next, best, &element) == better { next } else { best };
        Ok(known.reduce(choose).into())
    });
    let overload = overload.with_batch(move |args| extreme_integers(&args[0], better));
    Ok(overload.infallible().with_nulls(Nulls::PropagateOrNull))
}

fn extreme_integers(arrays: &Column, better: Ordering) -> Option<Column> {
    let list = arrays.values.as_list()?;
    let elements = &list.items()[0];
    match_ints!(&elements.values, ints => {
        let choose = |best: u32, next: u32| {
            if ints[next as usize].cmp(&ints[best as usize]) == better { next } else { best }
        };
        let is_known = |at: &u32| !elements.is_null(*at as usize);
        Some(elements.pick(list.ranges().map(|range| range.filter(is_known).reduce(choose))))
    }, _ => None)
}

/// Sorts the values of one type, of which NULL is the least.
fn sort_ascending(values: &mut [Datum<'_>], data_type: &DataType) {
    match values.iter().all(|value| matches!(value, Datum::Int(_))) {
        true => values.sort_unstable_by_key(|value| value.as_i128()),
        false => values.sort_by(|a, b| compare_collated(*a, *b, data_type)),
    }
}

fn sort_array(call: &Request<'_>) -> Result<Overload> {
    let element = ordered_element(call)?;
    let array = DataType::array(element.clone());
    let mut parameters = vec![array.clone()];
    if let Some(ascending) = call.args.get(1) {
        if !matches!(ascending.data_type, DataType::Boolean | DataType::Null) {
            return Err(call.wrong_type(1, "\"BOOLEAN\""));
        }
        parameters.push(DataType::Boolean);
    }
    let overload = Overload::rows(parameters, array, move |args, arena| {
        let mut values: Vec<_> = elements(args[0], &element).collect();
        match args.get(1).is_none_or(|ascending| ascending.as_bool()) {
            true => sort_ascending(&mut values, &element),
            false => values.sort_by(|a, b| compare_collated(*b, *a, &element)),
        }
        from_elements(values, &element, arena)
    });
    Ok(overload.infallible())
}

fn array_sort(call: &Request<'_>, lambdas: &mut dyn LambdaTypes) -> Result<HigherOrder> {
    let has_comparator = call.args.len() == 2;
    let element = if has_comparator { call.element_of(0)? } else { ordered_element(call)? };
    if has_comparator {
        let order = lambdas.resolve(0, &[element.clone(), element.clone()], 0, None)?;
        if order != DataType::Int {
            let message = format!("A comparator gives an \"INT\", not {}.", order.quoted());
            return Err(Error::new("DATATYPE_MISMATCH.UNEXPECTED_RETURN_TYPE", message));
        }
    }
    let array = DataType::array(element.clone());
    Ok(HigherOrder::new(vec![array.clone()], array, move |args, lambdas, arena| {
        let mut values: Vec<_> = elements(args[0], &element).collect();
        if !has_comparator {
            let nulls_last = |a: &Datum<'_>, b: &Datum<'_>| a.is_null().cmp(&b.is_null());
            values
                .sort_by(|a, b| nulls_last(a, b).then_with(|| compare_collated(*a, *b, &element)));
            return from_elements(values, &element, arena);
        }
        merge_sort(&mut values, &mut Vec::new(), &mut |a, b| match lambdas.apply(0, &[a, b])? {
            Datum::Null => Err(Error::new("COMPARATOR_RETURNS_NULL", "A comparator gave NULL.")),
            order => Ok(order.as_i32() < 0),
        })?;
        from_elements(values, &element, arena)
    }))
}

/// A stable sort for an order that may fail or contradict itself, on which `sort_by` would panic.
fn merge_sort<T: Copy>(
    values: &mut [T],
    spare: &mut Vec<T>,
    precedes: &mut impl FnMut(T, T) -> Result<bool>,
) -> Result<()> {
    let middle = values.len() / 2;
    if middle == 0 {
        return Ok(());
    }
    merge_sort(&mut values[..middle], spare, precedes)?;
    merge_sort(&mut values[middle..], spare, precedes)?;
    spare.clear();
    spare.extend_from_slice(&values[..middle]);
    let mut right = middle;
    for (taken, left) in spare.iter().enumerate() {
        while right < values.len() && precedes(values[right], *left)? {
            values[taken + right - middle] = values[right];
            right += 1;
        }
        values[taken + right - middle] = *left;
    }
    Ok(())
}
