//! Tuple sketches: theta sketches that keep a number with each key.

use firesteel_types::DataType::{Binary, Double, Int};
use firesteel_types::{DataType, Datum, Result};

use super::arguments::Parameters;
use super::state::{Merger, building, merging};
use super::theta::{self, DEFAULT_LG_ENTRIES, LG_ENTRIES};
use super::tuple_operations::{Family, Intersection, Keys, Sketch, Union, difference, read};
use super::tuple_summary::{Mode, Number, Summary};
use crate::typed::Output;
use crate::{AggregateOverload, Function, Overload, Request};

const SIZE: (&str, Option<&str>) = ("lgNomEntries", Some("12"));
const MODE: (&str, Option<&str>) = ("mode", Some("'sum'"));
const OF_BUILDING: Parameters = &[("key", None), ("summary", None), SIZE, MODE];
const OF_UNION_AGG: Parameters = &[("child", None), SIZE, MODE];
const OF_UNION: Parameters = &[("first", None), ("second", None), SIZE, MODE];

macro_rules! example_with_tuple {
    ($function:literal, $suffix:literal) => {
        concat!(
            "tuple_sketch_estimate_",
            $suffix,
            "(",
            $function,
            $suffix,
            "(tuple_sketch_agg_",
            $suffix,
            "(id, 1), tuple_sketch_agg_",
            $suffix,
            "(id + 3, 1))) FROM range(5)"
        )
    };
}

macro_rules! example_with_theta {
    ($function:literal, $suffix:literal) => {
        concat!(
            "tuple_sketch_estimate_",
            $suffix,
            "(",
            $function,
            $suffix,
            "(tuple_sketch_agg_",
            $suffix,
            "(id, 1), theta_sketch_agg(id + 3))) FROM range(5)"
        )
    };
}

macro_rules! example_with_groups {
    ($function:literal, $suffix:literal) => {
        concat!(
            "tuple_sketch_estimate_",
            $suffix,
            "(",
            $function,
            $suffix,
            "(s)) FROM (SELECT ",
            "tuple_sketch_agg_",
            $suffix,
            "(id % 4, 1) AS s FROM range(6) GROUP BY id < 3)"
        )
    };
}

/// The functions for one type of number, in which seven is written as `$seven`.
macro_rules! functions_for {
    ($number:ty, $suffix:literal, $seven:literal) => {
        vec![
            Function::named(&[concat!("tuple_sketch_agg_", $suffix)])
                .doc(concat!(
                    "tuple_sketch_agg_", $suffix,
                    "(key, summary[, lgNomEntries[, mode]]): a tuple sketch of the distinct keys. \
                     The mode, 'sum', 'min', 'max' or 'alwaysone', combines the numbers of a key."
                ))
                .example(
                    concat!(
                        "tuple_sketch_estimate_", $suffix, "(tuple_sketch_agg_", $suffix,
                        "(id % 3, id)) FROM range(9)"
                    ),
                    "3.0",
                )
                .parameters(OF_BUILDING)
                .aggregate(0..=4, bind_building::<$number>),
            Function::named(&[concat!("tuple_union_agg_", $suffix)])
                .doc(concat!(
                    "tuple_union_agg_", $suffix,
                    "(child[, lgNomEntries[, mode]]): the union of tuple sketches."
                ))
                .example(example_with_groups!("tuple_union_agg_", $suffix), "4.0")
                .parameters(OF_UNION_AGG)
                .aggregate(0..=3, bind_union_agg::<$number>),
            Function::named(&[concat!("tuple_intersection_agg_", $suffix)])
                .doc(concat!(
                    "tuple_intersection_agg_", $suffix,
                    "(sketch[, mode]): the intersection of tuple sketches."
                ))
                .example(example_with_groups!("tuple_intersection_agg_", $suffix), "2.0")
                .aggregate(1..=2, bind_intersection_agg::<$number>),
            Function::named(&[concat!("tuple_union_", $suffix)])
                .doc(concat!(
                    "tuple_union_", $suffix,
                    "(first, second[, lgNomEntries[, mode]]): the union of \
                     two tuple sketches."
                ))
                .example(example_with_tuple!("tuple_union_", $suffix), "8.0")
                .parameters(OF_UNION)
                .scalar(0..=4, |call| bind_union::<$number>(call, Family::Tuple)),
            Function::named(&[concat!("tuple_intersection_", $suffix)])
                .doc(concat!(
                    "tuple_intersection_", $suffix,
                    "(a, b[, mode]): the intersection of \
                     two tuple sketches."
                ))
                .example(example_with_tuple!("tuple_intersection_", $suffix), "2.0")
                .scalar(2..=3, |call| bind_intersection::<$number>(call, Family::Tuple)),
            Function::named(&[concat!("tuple_difference_", $suffix)])
                .doc("A tuple sketch without the keys that are in another.")
                .example(example_with_tuple!("tuple_difference_", $suffix), "3.0")
                .scalar(2, |call| bind_difference::<$number>(call, Family::Tuple)),
            Function::named(&[concat!("tuple_union_theta_", $suffix)])
                .doc(concat!(
                    "tuple_union_theta_", $suffix,
                    "(first, second[, lgNomEntries[, mode]]): the union of \
                     a tuple sketch and a theta sketch."
                ))
                .example(example_with_theta!("tuple_union_theta_", $suffix), "8.0")
                .parameters(OF_UNION)
                .scalar(0..=4, |call| bind_union::<$number>(call, Family::Theta)),
            Function::named(&[concat!("tuple_intersection_theta_", $suffix)])
                .doc(concat!(
                    "tuple_intersection_theta_", $suffix,
                    "(a, b[, mode]): the intersection of \
                     a tuple sketch and a theta sketch."
                ))
                .example(example_with_theta!("tuple_intersection_theta_", $suffix), "2.0")
                .scalar(2..=3, |call| bind_intersection::<$number>(call, Family::Theta)),
            Function::named(&[concat!("tuple_difference_theta_", $suffix)])
                .doc("A tuple sketch without the keys that are in a theta sketch.")
                .example(example_with_theta!("tuple_difference_theta_", $suffix), "3.0")
                .scalar(2, |call| bind_difference::<$number>(call, Family::Theta)),
            Function::named(&[concat!("tuple_sketch_estimate_", $suffix)])
                .doc("The number of distinct keys that a tuple sketch stands for, as an estimate.")
                .example(
                    concat!(
                        "tuple_sketch_estimate_", $suffix, "(tuple_sketch_agg_", $suffix,
                        "('a', 1)) FROM range(9)"
                    ),
                    "1.0",
                )
                .scalar(1, |call| bind_measure::<$number>(call, Sketch::estimate)),
            Function::named(&[concat!("tuple_sketch_theta_", $suffix)])
                .doc("The share of all keys that a tuple sketch has kept.")
                .example(
                    concat!(
                        "tuple_sketch_theta_", $suffix, "(tuple_sketch_agg_", $suffix,
                        "(id, 1)) FROM range(9)"
                    ),
                    "1.0",
                )
                .scalar(1, |call| bind_measure::<$number>(call, Sketch::theta)),
            Function::named(&[concat!("tuple_sketch_summary_", $suffix)])
                .doc(concat!(
                    "tuple_sketch_summary_", $suffix,
                    "(sketch[, mode]): the sum, the least, the greatest or the count of the \
                     numbers that a tuple sketch has kept."
                ))
                .example(
                    concat!(
                        "tuple_sketch_summary_", $suffix, "(tuple_sketch_agg_", $suffix,
                        "(id % 3, id), 'max') FROM range(6)"
                    ),
                    $seven,
                )
                .scalar(1..=2, bind_summary::<$number>),
        ]
    };
}

pub(super) fn declare() -> Vec<Function> {
    let mut functions = functions_for!(f64, "double", "7.0");
    functions.extend(functions_for!(i32, "integer", "7"));
    functions
}

fn lg_entries_at(call: &Request<'_>, index: usize) -> Result<u8> {
    Ok(call.size_within(index, LG_ENTRIES)?.unwrap_or(DEFAULT_LG_ENTRIES) as u8)
}

fn mode_at(call: &Request<'_>, index: usize) -> Result<Mode> {
    if index >= call.args.len() {
        return Ok(Mode::Sum);
    }
    Mode::named(call.given_constant(index)?.as_bytes())
        .ok_or_else(|| call.unfit(index, "'sum', 'min', 'max' or 'alwaysone'"))
}

/// Unlike a theta sketch, it takes other keys by a cast.
fn key_type(call: &Request<'_>) -> Result<DataType> {
    call.exactly_one_of(0, &theta::key_types()).or_else(|refusal| match call.type_of(0) {
        number if number.is_numeric() => Ok(Double),
        DataType::Array(item) if item.is_numeric() => Ok(DataType::array(Int)),
        _ => call.accept(0, DataType::String).map_err(|_| refusal),
    })
}

fn bind_building<N: Number>(call: &Request<'_>) -> Result<AggregateOverload> {
    call.require_all(OF_BUILDING)?;
    let key_type = key_type(call)?;
    let parameters = call.accept_all(&[key_type.clone(), N::TYPE, Int, DataType::String])?;
    let (lg_entries, mode) = (lg_entries_at(call, 2)?, mode_at(call, 3)?);
    let keys = Keys::<N>::new(key_type, lg_entries, mode)?;
    Ok(building(parameters, keys, Union::<N>::new(call.name, lg_entries, mode)?))
}

fn bind_union_agg<N: Number>(call: &Request<'_>) -> Result<AggregateOverload> {
    call.require_all(OF_UNION_AGG)?;
    let parameters = call.accept_all(&[Binary, Int, DataType::String])?;
    let (lg_entries, mode) = (lg_entries_at(call, 1)?, mode_at(call, 2)?);
    Ok(merging(parameters, Union::<N>::new(call.name, lg_entries, mode)?))
}

fn bind_intersection_agg<N: Number>(call: &Request<'_>) -> Result<AggregateOverload> {
    let parameters = call.accept_all(&[Binary, DataType::String])?;
    Ok(merging(parameters, Intersection::<N>::new(call.name, mode_at(call, 1)?)))
}

fn bind_union<N: Number>(call: &Request<'_>, second: Family) -> Result<Overload> {
    call.require_all(OF_UNION)?;
    let parameters = call.exactly(&[Binary, Binary, Int, DataType::String])?;
    let (lg_entries, mode) = (lg_entries_at(call, 2)?, mode_at(call, 3)?);
    let union = Union::<N>::new(call.name, lg_entries, mode)?;
    Ok(merging_with::<N>(call, parameters, second, mode, union))
}

fn bind_intersection<N: Number>(call: &Request<'_>, second: Family) -> Result<Overload> {
    let parameters = call.exactly(&[Binary, Binary, DataType::String])?;
    let mode = mode_at(call, 2)?;
    Ok(merging_with::<N>(call, parameters, second, mode, Intersection::<N>::new(call.name, mode)))
}

/// Merges a tuple sketch with one of the `second` family.
fn merging_with<N: Number>(
    call: &Request<'_>,
    parameters: Vec<DataType>,
    second: Family,
    mode: Mode,
    empty: impl Merger,
) -> Overload {
    let name = call.name.to_owned();
    Overload::rows(parameters, Binary, move |args, arena| {
        let mut merger = empty.clone();
        merger.add(args[0].as_bytes())?;
        merger.add(&second.to_tuple::<N>(args[1].as_bytes(), mode, &name)?)?;
        merger.result(arena)
    })
}

fn bind_difference<N: Number>(call: &Request<'_>, second: Family) -> Result<Overload> {
    let name = call.name.to_owned();
    Ok(Overload::rows(call.exactly(&[Binary, Binary])?, Binary, move |args, arena| {
        let first = read::<N>(args[0].as_bytes(), &name)?;
        let second = read(&second.to_tuple::<N>(args[1].as_bytes(), Mode::Sum, &name)?, &name)?;
        difference(&first, &second, &name).write(arena)
    }))
}

fn bind_measure<N: Number>(call: &Request<'_>, measure: fn(&Sketch<N>) -> f64) -> Result<Overload> {
    let name = call.name.to_owned();
    Ok(Overload::rows(call.exactly(&[Binary])?, Double, move |args, _| {
        Ok(measure(&read(args[0].as_bytes(), &name)?).into())
    }))
}

fn bind_summary<N: Number>(call: &Request<'_>) -> Result<Overload> {
    let parameters = call.exactly(&[Binary, DataType::String])?;
    let (name, mode) = (call.name.to_owned(), mode_at(call, 1)?);
    Ok(Overload::rows(parameters, N::TOTAL_TYPE, move |args, _| {
        Ok(summary_of_all(&read::<N>(args[0].as_bytes(), &name)?, mode))
    }))
}

/// Zero for a sketch without keys, in any mode.
fn summary_of_all<N: Number>(sketch: &Sketch<N>, mode: Mode) -> Datum<'static> {
    let numbers = sketch.iter().map(|entry| entry.summary().number);
    match mode {
        Mode::Min | Mode::Max if sketch.num_retained() > 0 => {
            N::total(std::iter::once(Summary::of(numbers, mode).number))
        }
        Mode::AlwaysOne => N::total(numbers.map(|_| 1.into())),
        _ => N::total(numbers),
    }
}
