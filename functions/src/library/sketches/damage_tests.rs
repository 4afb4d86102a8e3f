//! Damaged sketches give an error or some answer, and never a panic.

use bumpalo::Bump;
use datasketches::hll::{HllSketch, HllType};
use firesteel_types::{DataType, Datum, Result, Settings, Value};

use super::frequent_items::FrequentItems;
use super::item_type::ItemType;
use crate::{Argument, Definition, Environment, EvalMode, Request, find_function};

/// The function's result for `rows`, of which a scalar function gets only the first.
fn run(name: &str, args: &[Argument], rows: &[Vec<Datum<'_>>]) -> Result<Value> {
    let environment = &Environment::new(&Settings::default())?;
    let request = Request { name, args, result: None, mode: EvalMode::Ansi, environment };
    let arena = Bump::new();
    match &find_function(name).unwrap().definition {
        Definition::Scalar(bind) => bind(&request)?.kernel.call(&rows[0], &arena),
        Definition::Aggregate(bind) => {
            let mut state = bind(&request)?.aggregator.start();
            rows.iter().try_for_each(|row| state.update(row))?;
            state.finish(&arena)
        }
        _ => panic!("{name} has no code of its own"),
    }
    .map(Datum::to_value)
}

/// A sketch of the numbers below `count`, each given `columns` times, and with the given size.
fn sketch(name: &str, columns: usize, size: i32, count: i64) -> Vec<u8> {
    let mut args = vec![Argument::of(DataType::Long); columns];
    args.push(Argument::constant(Value::new(size), DataType::Int));
    let rows: Vec<_> = (0..count).map(|number| vec![number.into(); columns]).collect();
    run(name, &args, &rows).unwrap().datum().as_bytes().to_vec()
}

/// Each shorter start of the bytes, and the bytes with each of the first 64 changed in some ways.
fn damaged(bytes: &[u8]) -> Vec<Vec<u8>> {
    let reach = 0..bytes.len().min(64);
    let mut all: Vec<_> = reach.clone().map(|length| bytes[..length].to_vec()).collect();
    for at in reach {
        for byte in [0, 0x7F, 0xFF, bytes[at] ^ 1, bytes[at] ^ 2, bytes[at] ^ 4, bytes[at] ^ 8] {
            all.push([&bytes[..at], &[byte], &bytes[at + 1..]].concat());
        }
    }
    all
}

#[test]
fn of_the_families_of_datasketches() {
    let theta = ["theta_union", "theta_intersection", "theta_difference"];
    let tuple = ["tuple_union_integer", "tuple_intersection_integer", "tuple_difference_integer"];
    for (maker, columns, size, reader, combiners) in [
        ("hll_sketch_agg", 1, 8, "hll_sketch_estimate", &["hll_union"][..]),
        ("theta_sketch_agg", 1, 4, "theta_sketch_estimate", &theta),
        ("tuple_sketch_agg_integer", 2, 4, "tuple_sketch_summary_integer", &tuple),
        (
            "kll_sketch_agg_bigint",
            1,
            8,
            "kll_sketch_to_string_bigint",
            &["kll_sketch_merge_bigint"],
        ),
    ] {
        let binary = [Argument::of(DataType::Binary), Argument::of(DataType::Binary)];
        let family = maker.split('_').next().unwrap().to_uppercase();
        let check = |name, args: Vec<Datum<'_>>| {
            let error = run(name, &binary[..args.len()], &[args]).err();
            assert!(error.iter().all(|error| error.class().starts_with(&family)), "{error:?}");
            error
        };
        let sketches = [0, 1, 5, 20, 300].map(|count| sketch(maker, columns, size, count));
        for whole in &sketches {
            assert!(check(reader, vec![Datum::Bytes(whole)]).is_none());
            assert!(check(reader, vec![Datum::Bytes(&whole[..whole.len() - 1])]).is_some());
            for bytes in damaged(whole) {
                if check(reader, vec![Datum::Bytes(&bytes)]).is_some() {
                    continue;
                }
                for (name, other) in combiners.iter().flat_map(|it| [(it, 2), (it, 4)]) {
                    check(name, vec![Datum::Bytes(&bytes), Datum::Bytes(&sketches[other])]);
                    check(name, vec![Datum::Bytes(&sketches[other]), Datum::Bytes(&bytes)]);
                }
            }
        }
    }
}

#[test]
fn of_the_narrower_registers_that_other_programs_write() {
    let binary = [Argument::of(DataType::Binary), Argument::of(DataType::Binary)];
    let few = sketch("hll_sketch_agg", 1, 6, 5);
    for width in [HllType::Hll4, HllType::Hll6] {
        let mut narrow = HllSketch::new(6, width).unwrap();
        (0..5000_i64).for_each(|number| narrow.update(number));
        let union = |bytes: &[u8]| {
            run("hll_union", &binary, &[vec![Datum::Bytes(bytes), Datum::Bytes(&few)]])
        };
        let whole = narrow.serialize();
        union(&whole).unwrap();
        for error in damaged(&whole).iter().filter_map(|bytes| union(bytes).err()) {
            assert!(error.class().starts_with("HLL"), "{error}");
        }
    }
}

#[test]
fn of_frequent_items() {
    for data_type in [DataType::Boolean, DataType::Int, DataType::decimal(30, 2)] {
        let item_type = ItemType::new(&data_type).unwrap().unwrap();
        let mut sketch = FrequentItems::new(item_type.clone(), 6);
        (0..2).for_each(|item| sketch.add(item.into(), 3));
        let whole = sketch.serialize();
        let read = FrequentItems::deserialize(&whole, &item_type).unwrap();
        assert_eq!(read.ranking().iter().map(|(_, count)| count).sum::<i64>(), 6);
        for bytes in damaged(&whole) {
            let Some(read) = FrequentItems::deserialize(&bytes, &item_type) else { continue };
            assert_eq!(bytes.len(), whole.len());
            let mut merged = read.clone();
            merged.merge(&read);
            assert!(merged.ranking().iter().all(|(_, count)| *count > 0));
        }
    }
}
