//! Aggregates with states of their own give the same wherever their rows are split.

use firesteel_functions::{
    AggregateOverload, Argument, Bump, Definition, EvalMode, Request, cast, find_function,
};
use firesteel_types::{DataType, Datum};

use crate::{constant, environment};

fn bind(name: &str, args: &[Argument]) -> AggregateOverload {
    let Definition::Aggregate(bind) = &find_function(name).unwrap().definition else {
        panic!("{name} has no state of its own");
    };
    let mode = EvalMode::Ansi;
    bind(&Request { name, args, result: None, mode, environment: &environment(mode, "UTC") })
        .unwrap()
}

/// The result for `parts`, each aggregated alone, where every column of a row has its one value.
fn merged<'a>(overload: &AggregateOverload, parts: &[&[Datum<'_>]], arena: &'a Bump) -> Datum<'a> {
    let mut merged = overload.aggregator.start();
    for part in parts {
        let (mut state, mut serialized) = (overload.aggregator.start(), Vec::new());
        part.iter().for_each(|row| state.update(&vec![*row; overload.parameters.len()]).unwrap());
        state.serialize(&mut serialized);
        merged.merge(&serialized).unwrap();
    }
    merged.finish(arena).unwrap()
}

#[test]
fn merged_states_equal_one_state() {
    let rows = [None, Some(0.0), Some(5.0), Some(0.0), Some(0.0), Some(0.0)].map(Datum::from);
    let column = || Argument::of(DataType::Double);
    for (name, second, expected) in [
        ("first", None, "NULL"),
        ("last", None, "0.0"),
        ("var_pop", None, "4.0"),
        ("skewness", None, "1.5"),
        ("kurtosis", None, "0.25"),
        ("covar_samp", Some(column()), "5.0"),
        ("regr_syy", Some(column()), "20.0"),
        ("max_by", Some(column()), "5.0"),
        ("collect_list", None, "[0.0, 5.0, 0.0, 0.0, 0.0]"),
        ("collect_set", None, "[0.0, 5.0]"),
        ("mode", None, "0.0"),
        ("approx_count_distinct", None, "2"),
        ("percentile", Some(constant("0.875", DataType::Double)), "2.5"),
        ("percentile_approx", Some(constant("0.9", DataType::Double)), "5.0"),
        ("histogram_numeric", Some(constant("2", DataType::Int)), "[{0.0, 4.0}, {5.0, 1.0}]"),
    ] {
        let overload = bind(name, &Vec::from_iter([column()].into_iter().chain(second)));
        for split in 0..=rows.len() {
            let arena = Bump::new();
            let text = match merged(&overload, &[&rows[..split], &rows[split..]], &arena) {
                Datum::Null => "NULL".into(),
                Datum::Float(value) => format!("{:?}", (value * 1e9).round() / 1e9),
                other => {
                    cast::to_text(other, &overload.result, &environment(EvalMode::Ansi, "UTC"))
                }
            };
            assert_eq!(text, expected, "{name} split at {split}");
        }
    }
}

#[test]
fn percentiles_of_many_parts_keep_their_accuracy() {
    // A permutation of 0 to 20,010, so that a value is its own rank.
    let rows: Vec<_> = (0..20_011).map(|row| f64::from(row * 7919 % 20_011).into()).collect();
    let parts: Vec<_> = rows.chunks(1500).collect();
    let args = [
        Argument::of(DataType::Double),
        constant("0.3", DataType::Double),
        constant("200", DataType::Int),
    ];
    let arena = Bump::new();
    let estimate = merged(&bind("percentile_approx", &args), &parts, &arena).as_f64();
    assert!((estimate - 6003.0).abs() <= 20_011.0 / 200.0, "{estimate}");
    assert_eq!(merged(&bind("percentile", &args[..2]), &parts, &arena).as_f64(), 6003.0);
}
