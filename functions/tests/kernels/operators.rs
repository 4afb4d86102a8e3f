//! The types, values and ranges of functions, by Spark's rules.

use firesteel_functions::{Argument, Bump, EvalMode};
use firesteel_types::DataType::{self, *};
use firesteel_types::{IntRange, Result, Value};

use crate::{bind, constant, convert, environment, outcome};

/// The result's text and, after a colon, its type.
fn evaluate(name: &str, args: &[Argument]) -> std::string::String {
    let environment = &environment(EvalMode::Ansi, "UTC");
    let run = || {
        let parameters = bind(name, args, environment)?.parameters;
        let args = args.iter().zip(&parameters).map(|(arg, to)| convert(arg, to, environment));
        let args = args.collect::<Result<Vec<_>>>()?;
        let values: Vec<_> = args.iter().flat_map(|arg| &arg.constant).map(Value::datum).collect();
        let overload = bind(name, &args, environment)?;
        Ok(Argument::constant(
            overload.kernel.call(&values, &Bump::new())?.to_value(),
            overload.result,
        ))
    };
    let result: Result<Argument> = run();
    let suffix = result.as_ref().map(|value| format!(":{}", value.data_type)).unwrap_or_default();
    outcome(result, environment) + &suffix
}

fn decimal(text: &str, precision: u8, scale: u8) -> Argument {
    constant(text, DataType::decimal(precision, scale))
}

fn int(value: i32) -> Argument {
    Argument::constant(Value::new(value), Int)
}

#[test]
fn decimals_have_sparks_result_types_and_round_half_up() {
    let (half, third) = (decimal("0.5", 38, 38), decimal(&format!("0.{}", "3".repeat(38)), 38, 38));
    for (name, left, right, expected) in [
        ("-", int(1), decimal("0.04", 15, 2), "0.96:decimal(16,2)"),
        ("/", decimal("-2", 5, 2), int(3), "-0.666667:decimal(9,6)"),
        ("%", decimal("7.5", 10, 2), decimal("-2", 3, 0), "1.50:decimal(5,2)"),
        ("*", decimal("0.0005", 38, 4), decimal("-0.001", 38, 3), "-0.000001:decimal(38,6)"),
        (
            "*",
            half.clone(),
            third.clone(),
            "0.1666666666666666666666666666666666667:decimal(38,37)",
        ),
        ("/", half, third.clone(), "1.500000:decimal(38,6)"),
        (
            "+",
            decimal("1e30", 38, 0),
            third,
            "1000000000000000000000000000000.333333:decimal(38,6)",
        ),
        ("+", decimal("9e37", 38, 0), decimal("1e37", 38, 0), "NUMERIC_VALUE_OUT_OF_RANGE"),
        ("div", decimal("1e30", 38, 0), int(1), "5076944270305263616:bigint"),
        ("round", decimal("15.25", 4, 2), int(-5), "0:decimal(6,0)"),
    ] {
        assert_eq!(evaluate(name, &[left, right]), expected);
    }
}

#[test]
fn integers_overflow_and_divide_by_zero_with_errors() {
    assert_eq!(evaluate("+", &[int(i32::MAX), int(1)]), "ARITHMETIC_OVERFLOW");
    assert_eq!(evaluate("abs", &[int(i32::MIN)]), "ARITHMETIC_OVERFLOW");
    assert_eq!(
        evaluate("div", &[constant("-9223372036854775808", Long), int(-1)]),
        "ARITHMETIC_OVERFLOW"
    );
    assert_eq!(evaluate("/", &[int(1), int(0)]), "DIVIDE_BY_ZERO");
    assert_eq!(evaluate("%", &[int(1), int(0)]), "REMAINDER_BY_ZERO");
    assert_eq!(evaluate("%", &[int(i32::MIN), int(-1)]), "0:int");
    assert_eq!(evaluate("pmod", &[int(-7), int(-3)]), "-1:int");
}

#[test]
fn like_matches_parts_in_order_and_characters_not_bytes() {
    for (text, pattern, expected) in [
        ("abcabc", "%b%a%c", "true:boolean"),
        ("abc", "%c%a%", "false:boolean"),
        ("aba", "ab%ba", "false:boolean"),
        ("xßyßz", "%ß_", "true:boolean"),
        ("ß", "__", "false:boolean"),
        ("a_", r"a\_", "true:boolean"),
        ("ab", r"a\_", "false:boolean"),
        ("a", r"\a", "INVALID_FORMAT"),
    ] {
        assert_eq!(
            evaluate("like", &[constant(text, String), constant(pattern, String)]),
            expected,
            "{pattern}"
        );
    }
}

#[test]
fn a_substring_that_starts_before_the_text_loses_that_part() {
    assert_eq!(evaluate("substring", &[constant("äbc", String), int(-5), int(3)]), "ä:string");
    assert_eq!(evaluate("substring", &[constant("äbc", String), int(0), int(2)]), "äb:string");
}

#[test]
fn ranges_prove_that_nothing_fails() {
    let within = |data_type, min, max| Argument {
        range: Some(IntRange::new(min, max)),
        ..Argument::of(data_type)
    };
    let money = |max| within(DataType::decimal(20, 2), 0, max);
    for (name, args, min, max) in [
        ("*", vec![money(10_000_000), money(100)], 0, 1_000_000_000),
        ("%", vec![within(Long, 0, 1 << 40), int(7)], 0, 6),
        ("year", vec![within(Date, 8035, 10_591)], 1992, 1998),
    ] {
        let overload = bind(name, &args, &environment(EvalMode::Ansi, "UTC")).unwrap();
        assert_eq!((overload.can_fail, overload.range), (false, Some(IntRange::new(min, max))));
    }
}
