//! Aggregates with states of their own give the same wherever their rows are split.

use firesteel_functions::{Argument, Bump, Definition, EvalMode, Request, find_function};
use firesteel_types::{DataType, Datum};

use crate::environment;

#[test]
fn merged_states_equal_one_state() {
    let rows = [Datum::Null, 2.0.into(), 4.0.into(), 6.0.into(), 8.0.into()];
    for (name, expected) in [("first", Datum::Null), ("last", 8.0.into()), ("var_pop", 5.0.into())]
    {
        let Definition::Aggregate(bind) = &find_function(name).unwrap().definition else {
            panic!("{name} has no state of its own");
        };
        let (args, mode) = (&[Argument::of(DataType::Double)], EvalMode::Ansi);
        let request =
            Request { name, args, result: None, mode, environment: &environment(mode, "UTC") };
        let aggregator = bind(&request).unwrap().aggregator;
        for split in 0..=rows.len() {
            let mut merged = aggregator.start();
            for part in [&rows[..split], &rows[split..]] {
                let (mut state, mut serialized) = (aggregator.start(), Vec::new());
                part.iter().for_each(|row| state.update(&[*row]).unwrap());
                state.serialize(&mut serialized);
                merged.merge(&serialized).unwrap();
            }
            assert_eq!(merged.finish(&Bump::new()).unwrap(), expected, "{name} split at {split}");
        }
    }
}
