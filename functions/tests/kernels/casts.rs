//! What casts give, by Spark's rules.

use firesteel_functions::EvalMode::{self, Ansi, Legacy, Try};
use firesteel_functions::interval::{DAY_TO_SECOND, YEAR_TO_MONTH};
use firesteel_types::DataType::{self, *};
use firesteel_types::DayTimeField::{Hour, Minute};

use crate::{constant, convert, environment, outcome};

#[track_caller]
fn assert_cast(text: &str, from: DataType, to: DataType, mode: EvalMode, expected: &str) {
    let environment = &environment(mode, "UTC");
    let result = outcome(convert(&constant(text, from), &to, environment), environment);
    assert_eq!(result, expected, "{text} as {to} in {mode:?}");
}

#[test]
fn text_is_read_and_written_in_sparks_forms() {
    for (text, data_type, expected) in [
        (" +17\n", Byte, "17"),
        ("128", Byte, "CAST_INVALID_INPUT"),
        ("No", Boolean, "false"),
        ("9999999", Double, "9999999.0"),
        ("1e7d", Double, "1.0E7"),
        ("0.00099", Double, "9.9E-4"),
        ("5e-324", Double, "4.9E-324"),
        ("-0", Double, "-0.0"),
        ("0x1.8p3", Double, "12.0"),
        ("-inf", Float, "-Infinity"),
        ("0.3", Float, "0.3"),
        ("-.005", DataType::decimal(3, 2), "-0.01"),
        ("9.995", DataType::decimal(3, 2), "NUMERIC_VALUE_OUT_OF_RANGE"),
        ("1e50", DataType::decimal(5, 1), "NUMERIC_OUT_OF_SUPPORTED_RANGE"),
        ("-0001-1-1T", Date, "-0001-01-01"),
        ("12345-06", Date, "+12345-06-01"),
        ("2023-02-29", Date, "CAST_INVALID_INPUT"),
        ("2020-01-01T1:2:3.4567891+1:2", Timestamp, "2020-01-01 00:00:03.456789"),
        ("2020-01-01 01:02Z", Timestamp, "CAST_INVALID_INPUT"),
        ("2020-01-01 01:02:03 +05:00", TimestampNtz, "2020-01-01 01:02:03"),
        ("1:02:03.456", Time(2), "01:02:03.45"),
        ("-2-11", YEAR_TO_MONTH, "INTERVAL '-2-11' YEAR TO MONTH"),
        ("2-12", YEAR_TO_MONTH, "INVALID_INTERVAL_FORMAT"),
        (
            "interval -'-1 2:3:4.50' day to second",
            DAY_TO_SECOND,
            "INTERVAL '1 02:03:04.5' DAY TO SECOND",
        ),
        ("100:07", DayTimeInterval(Hour, Minute), "INTERVAL '100:07' HOUR TO MINUTE"),
        ("14 months 2 Weeks -.5 second", CalendarInterval, "1 years 2 months 14 days -0.5 seconds"),
    ] {
        assert_cast(text, String, data_type, Ansi, expected);
    }
}

#[test]
fn the_modes_differ_on_what_does_not_fit() {
    for (text, from, to, ansi, legacy) in [
        ("300", Int, Byte, "CAST_OVERFLOW", "44"),
        ("3e9", Double, Int, "CAST_OVERFLOW", "2147483647"),
        ("NaN", Double, Long, "CAST_OVERFLOW", "0"),
        ("-7.9", String, Int, "CAST_INVALID_INPUT", "-7"),
        ("100", Int, DataType::decimal(3, 1), "NUMERIC_VALUE_OUT_OF_RANGE", "null"),
        ("2100-01-01", Timestamp, Int, "CAST_OVERFLOW", "null"),
    ] {
        for (mode, expected) in [(Ansi, ansi), (Legacy, legacy), (Try, "null")] {
            assert_cast(text, from.clone(), to.clone(), mode, expected);
        }
    }
    assert_cast("-1.5e-8", DataType::decimal(10, 9), String, Ansi, "-0.000000015");
    assert_cast("-1.5e-8", DataType::decimal(10, 9), String, Legacy, "-1.5E-8");
}

#[test]
fn instants_before_1970_round_down() {
    assert_cast("1969-12-31 23:59:59.5", Timestamp, Long, Ansi, "-1");
    assert_cast("1969-12-31 23:59:59.5", Timestamp, Date, Ansi, "1969-12-31");
    assert_cast("1969-12-31 23:59:59.5", Timestamp, Double, Ansi, "-0.5");
}

#[test]
fn the_date_of_an_instant_depends_on_the_zone() {
    let west = &environment(Ansi, "-08:00");
    assert_eq!(
        outcome(convert(&constant("2024-03-01 07:59", Timestamp), &Date, west), west),
        "2024-02-29"
    );
}
