//! `batch` and `emit` agree with `call`, and all keep what the overload promises.

use firesteel_functions::{
    Argument, Bump, Definition, EvalMode, Nulls, Overload, RegType, all_functions, cast, compare,
};
use firesteel_types::{
    Column, ColumnBuilder, CompareOp, DataType, Datum, IntRange, Repr, Result, Value,
};

use crate::evaluator::Evaluator;
use crate::random::Random;
use crate::{bind, environment};

const MODES: [EvalMode; 3] = [EvalMode::Ansi, EvalMode::Legacy, EvalMode::Try];

fn argument(random: &mut Random, data_type: DataType) -> Argument {
    let range = data_type.range().map(|all| random.range_inside(all));
    if random.below(4) == 0 {
        return Argument::constant(random.value(&data_type, range), data_type);
    }
    Argument { data_type, constant: None, range }
}

fn column(random: &mut Random, argument: &Argument, rows: usize) -> Column {
    let Argument { data_type, constant, range } = argument;
    let values: Vec<_> = (0..rows)
        .map(|_| constant.clone().unwrap_or_else(|| random.value(data_type, *range)))
        .collect();
    let column = ColumnBuilder::collect(data_type.repr(), values.iter().map(Value::datum)).unwrap();
    let width = random.pick(&[Repr::I8, Repr::I8, Repr::I32, Repr::I64, Repr::I128]);
    column
        .int_range()
        .map_or(column.clone(), |held| column.values.to_repr(held.repr().max(width)).into())
}

fn register_type(argument: &Argument) -> RegType {
    match argument.range.map_or(argument.data_type.repr(), IntRange::repr) {
        Repr::I128 => RegType::Wide,
        Repr::F32 => RegType::F32,
        Repr::F64 => RegType::F64,
        Repr::Bytes => RegType::Bytes,
        _ => RegType::Int,
    }
}

/// All NaNs count as one.
fn comparable(value: Datum<'_>) -> Option<Value> {
    Some(if value.as_f64().is_nan() { Value::new(f64::NAN) } else { value.to_value() })
}

fn check(random: &mut Random, what: &str, args: &[Argument], overload: &Overload) {
    let rows = 1 + random.below(4);
    let columns: Vec<_> = args.iter().map(|arg| column(random, arg, rows)).collect();
    let batch = (!args.is_empty()).then(|| overload.kernel.batch(&columns)).flatten();
    let range = overload.range.or(overload.result.range());
    for row in 0..rows {
        let (values, arena) =
            (columns.iter().map(|column| column.get(row)).collect::<Vec<_>>(), Bump::new());
        let case = || format!("{what} of {values:?} in {args:?} as {}", overload.result);
        let called = overload.kernel.call(&values, &arena);
        let kept_promises = match called {
            Err(_) => overload.can_fail,
            Ok(Datum::Null) => matches!(overload.nulls, Nulls::PropagateOrNull | Nulls::Custom),
            Ok(value) => range.is_none_or(|range| range.contains(value.as_i128())),
        };
        assert!(kept_promises, "{called:?} from {}", case());
        let expected = called.ok().and_then(comparable);
        if let Some(batch) = &batch {
            assert_eq!(comparable(batch.get(row)), expected, "batch: {}", case());
        }
        let mut ir = Evaluator::default();
        let regs: Vec<_> = args
            .iter()
            .zip(&values)
            .map(|(arg, value)| ir.hold(register_type(arg), *value))
            .collect();
        match overload.kernel.emit(&mut ir, &regs) {
            Some(_) if ir.failed => assert_eq!(expected, None, "fail_if: {}", case()),
            Some(result) if ir.called => {
                let needs_wide =
                    expected.is_some_and(|value| i64::try_from(value.datum().as_i128()).is_err());
                assert!(!needs_wide || result.reg_type == RegType::Wide, "call_if: {}", case());
            }
            Some(result) => assert_eq!(comparable(ir.read(result)), expected, "emit: {}", case()),
            None => {}
        }
    }
}

/// Binds as analysis does, and again for the types that it asked for. Says whether the types fit.
fn check_call(
    random: &mut Random,
    what: &str,
    types: Vec<DataType>,
    bind: &dyn Fn(&[Argument]) -> Result<Overload>,
) -> bool {
    let given: Vec<_> = types.into_iter().map(|data_type| argument(random, data_type)).collect();
    let Ok(first) = bind(&given) else { return false };
    let mut args = Vec::new();
    for (given, parameter) in given.iter().zip(first.parameters) {
        let cast = || crate::convert(given, &parameter, &environment(EvalMode::Ansi, "UTC"));
        args.push(match given.constant.is_some().then(cast) {
            None => argument(random, parameter),
            Some(Ok(constant)) if constant.constant != Some(Value::Null) => constant,
            Some(_) => return false,
        });
    }
    let second = match bind(&args) {
        // A pattern is read only once it is a string.
        Err(error) if error.class().starts_with("INVALID_FORMAT") => return false,
        second => second.unwrap(),
    };
    assert_eq!(second.result, first.result, "{what} of {given:?}");
    check(random, what, &args, &second);
    true
}

/// Either a random number asks them for gigabytes or random arguments never fit them.
fn is_unfit_for_random_calls(name: &str) -> bool {
    let sized = ["repeat", "lpad", "rpad", "randstr", "format_number"];
    let particular =
        ["width_bucket", "to_number", "try_to_number", "from_avro", "schema_of_avro", "collate"];
    let of_the_task = ["monotonically_increasing_id", "spark_partition_id", "input_file_name"];
    let nested = ["size", "get", "slice", "flatten", "sequence", "shuffle", "sort_array"];
    let families = [
        "vector_",
        "time_to_",
        "time_bucket",
        "make_timestamp_",
        "xml",
        "xpath",
        "protobuf",
        "input_file_block_",
    ];
    let sketches = ["hll_", "kll_", "theta_", "tuple_", "approx_top_k"];
    let nested_families = ["array_", "arrays_", "map_", "element_at", "json", "csv", "variant"];
    [&sized[..], &particular, &of_the_task, &nested].concat().contains(&name)
        || [&families[..], &nested_families, &sketches].concat().iter().any(|it| name.contains(it))
}

#[test]
fn of_functions() {
    let random = &mut Random(1);
    // The other internal functions rely on the arguments that their callers give.
    let takes_anything = |name: &&str| !name.starts_with('$') || *name == "$normalize";
    let scalars = all_functions()
        .iter()
        .filter(|function| matches!(function.definition, Definition::Scalar(_)));
    for name in scalars.map(|function| function.names[0]).filter(takes_anything) {
        if is_unfit_for_random_calls(name) {
            continue;
        }
        let is_arithmetic = ["+", "-", "*", "/", "%", "div", "pmod", "round"].contains(&name);
        let mut checked = 0;
        for _ in 0..if is_arithmetic { 20_000 } else { 3000 } {
            let environment =
                environment(random.pick(&MODES), random.pick(&["UTC", "UTC", "+05:30"]));
            let count = if is_arithmetic { 2 } else { 1 + random.below(3) };
            let types = (0..count).map(|_| random.data_type()).collect();
            let what = format!("{name} in {:?}", environment.mode);
            checked +=
                u32::from(check_call(random, &what, types, &|args| bind(name, args, &environment)));
        }
        assert!(checked > 0, "no call of {name} was valid");
    }
}

#[test]
fn of_casts() {
    let random = &mut Random(2);
    for _ in 0..40_000 {
        let environment = &environment(random.pick(&MODES), random.pick(&["UTC", "-08:00"]));
        let (from, to, mode) = (random.data_type(), random.data_type(), environment.mode);
        check_call(random, &format!("cast in {mode:?}"), vec![from], &|args| {
            cast::bind(&args[0], &to, mode, environment)
        });
    }
}

#[test]
fn of_comparisons_and_lists() {
    use CompareOp::*;
    let random = &mut Random(3);
    for _ in 0..10_000 {
        let (data_type, op) =
            (random.data_type(), random.pick(&[Eq, NotEq, Less, LessEq, Greater, GreaterEq]));
        check_call(random, op.symbol(), vec![data_type.clone(); 2], &|args| {
            compare::bind(op, &args[0], &args[1])
        });
        let value = argument(random, data_type.clone());
        let members: Vec<_> =
            (0..random.below(16)).map(|_| random.value(&data_type, value.range)).collect();
        if let Ok(overload) = compare::bind_membership(&value, &members) {
            check(random, &format!("IN {members:?}"), &[value], &overload);
        }
    }
}

#[test]
fn of_date_parts_on_every_modern_day() {
    let dates =
        Argument { range: Some(IntRange::new(-25_508, 47_540)), ..Argument::of(DataType::Date) };
    let days: Column = (-25_508..=47_540).collect::<Vec<i32>>().into();
    for name in ["year", "quarter", "month", "day"] {
        let kernel = bind(name, std::slice::from_ref(&dates), &environment(EvalMode::Ansi, "UTC"))
            .unwrap()
            .kernel;
        for (day, part) in
            days.iter().zip(kernel.batch(std::slice::from_ref(&days)).unwrap().iter())
        {
            let mut ir = Evaluator::default();
            let args = [ir.hold(RegType::Int, day)];
            let emitted = kernel.emit(&mut ir, &args).unwrap();
            assert_eq!(
                (ir.read(emitted), kernel.call(&[day], &Bump::new()).unwrap()),
                (part, part)
            );
        }
    }
}

#[test]
fn of_truncated_dates() {
    let (random, environment) = (&mut Random(4), &environment(EvalMode::Ansi, "UTC"));
    for _ in 0..4000 {
        let unit = random.pick(&["week", "month", "quarter", "year"]);
        let args = [argument(random, DataType::Date), crate::constant(unit, DataType::String)];
        check(random, unit, &args, &bind("trunc", &args, environment).unwrap());
    }
}
