//! Dates and times from text.

use firesteel_types::{DataType, Datum, Error, Result, Value};

use super::formatting::pattern_or_default;
use super::units::Interpreted;
use crate::coercion::has_date;
use crate::temporal::MICROS_PER_SECOND;
use crate::temporal::pattern::Parser;
use crate::temporal::pattern::legacy::{LegacyPattern, Policy};
use crate::temporal::text::parse_time;
use crate::{EvalMode, Function, Nulls, Overload, Request, Term};

pub(super) fn declare() -> Vec<Function> {
    use DataType::{Date, Timestamp, TimestampNtz};
    vec![
        Function::named(&["to_date"])
            .doc(
                "to_date(text[, pattern]): the date that a Java datetime pattern, or else a \
                 cast, reads.",
            )
            .example("to_date('29.2.24', 'd.M.yy')", "2024-02-29")
            .expansion(1..=2, |call| convert(call, Date, call.mode)),
        Function::named(&["try_to_date"])
            .doc("Like `to_date`, but NULL for text that does not fit.")
            .example("try_to_date('29.2.23', 'd.M.yy') IS NULL", "true")
            .expansion(1..=2, |call| convert(call, Date, EvalMode::Try)),
        Function::named(&["to_timestamp", "to_timestamp_ltz"])
            .doc(
                "to_timestamp(text[, pattern]): the instant that a Java datetime pattern, or \
                 else a cast, reads.",
            )
            .example("to_timestamp('2024-060 9 +02', 'y-D H X')", "2024-02-29 07:00:00")
            .expansion(1..=2, |call| match call.name {
                "to_timestamp" => convert(call, call.timestamp_type(), call.mode),
                _ => convert(call, Timestamp, call.mode),
            }),
        Function::named(&["try_to_timestamp"])
            .doc("Like `to_timestamp`, but NULL for text that does not fit.")
            .example("try_to_timestamp('noon') IS NULL", "true")
            .expansion(1..=2, |call| convert(call, call.timestamp_type(), EvalMode::Try)),
        Function::named(&["to_timestamp_ntz"])
            .doc("Like `to_timestamp`, for a timestamp without a time zone.")
            .example("to_timestamp_ntz('2024-060 9 +02', 'y-D H X')", "2024-02-29 09:00:00")
            .expansion(1..=2, |call| convert(call, TimestampNtz, call.mode)),
        Function::named(&["to_time"])
            .doc(
                "to_time(text[, pattern]): the time of day that a Java datetime pattern, or else \
                 a cast, reads.",
            )
            .example("to_time('7:30 pm', 'h:mm a')", "19:30:00")
            .scalar(1..=2, |call| parse(call, TIME, EvalMode::Ansi)),
        Function::named(&["try_to_time"])
            .doc("Like `to_time`, but NULL for text that does not fit.")
            .example("try_to_time('25:00') IS NULL", "true")
            .scalar(1..=2, |call| parse(call, TIME, EvalMode::Try)),
        Function::named(&["unix_timestamp"])
            .doc(
                "unix_timestamp([x[, pattern]]): like `to_unix_timestamp`, and without arguments \
                 for now.",
            )
            .example("unix_timestamp('1970-01-01 01:00:01')", "3601")
            .expansion(0..=2, unix_timestamp),
        Function::named(&["to_unix_timestamp"])
            .doc(
                "to_unix_timestamp(x[, pattern]): the seconds from 1970 UTC to a timestamp, a \
                 date or text.",
            )
            .example("to_unix_timestamp('3 Jan 1970', 'd MMM y')", "172800")
            .expansion(1..=2, unix_timestamp),
        Function::named(&["$parse_timestamp"])
            .doc("The instant that a pattern reads.")
            .scalar(2, |call| parse(call, Timestamp, call.mode)),
        Function::named(&["$parse_timestamp_ntz"])
            .doc("The timestamp without a time zone that a pattern reads.")
            .scalar(2, |call| parse(call, TimestampNtz, call.mode)),
    ]
}

const TIME: DataType = DataType::Time(6);

fn convert(call: &Request<'_>, to: DataType, mode: EvalMode) -> Result<Term> {
    let given = call.type_of(0);
    let is_seconds = given.is_numeric() && to == DataType::Timestamp;
    let value = match has_date(given) || is_seconds && call.args.len() == 1 {
        true => Term::Arg(0),
        false => Term::Arg(0).cast(call.accept(0, DataType::String)?),
    };
    let cast = |value: Term| Term::Cast(Box::new(value), to.clone(), Some(mode));
    if call.args.len() == 1 {
        // Unlike `try_cast`, these functions make a timestamp of any number.
        return Ok(Term::Cast(
            Box::new(value),
            to,
            Some(if mode == EvalMode::Try { EvalMode::Legacy } else { mode }),
        ));
    }
    call.accept(1, DataType::String)?;
    let parser =
        if to == DataType::TimestampNtz { "$parse_timestamp_ntz" } else { "$parse_timestamp" };
    Ok(cast(if has_date(given) {
        value
    } else {
        Term::Call(parser, vec![value, Term::Arg(1)], Some(mode))
    }))
}

fn unix_timestamp(call: &Request<'_>) -> Result<Term> {
    let instant = match call.args.first().map(|arg| &arg.data_type) {
        None => Term::Now,
        Some(DataType::Date) => Term::Arg(0).cast(DataType::Timestamp),
        Some(DataType::Timestamp | DataType::TimestampNtz) => Term::Arg(0),
        Some(DataType::String | DataType::Null) => {
            Term::call("$parse_timestamp", [Term::Arg(0), pattern_or_default(call)])
        }
        Some(_) => return Err(call.wrong_type(0, "a string, a date or a timestamp")),
    };
    // Before 1970 this rounds up, where `unix_seconds` rounds down.
    let second = Term::Literal(Value::new(MICROS_PER_SECOND), DataType::Long);
    Ok(Term::call("div", [Term::call("unix_micros", [instant]), second]))
}

/// Outside of `Ansi`, text that does not fit gives NULL; a bad pattern is always an error.
fn parse(call: &Request<'_>, result: DataType, mode: EvalMode) -> Result<Overload> {
    let parameters = call.accept_all(&[DataType::String, DataType::String])?;
    let overload = match (Policy::of(&call.environment.settings), &result) {
        (Policy::Legacy, DataType::Timestamp) => parse_legacy(call, parameters, mode),
        (Policy::Exception, DataType::Timestamp | DataType::TimestampNtz) => {
            let legacy = Interpreted::new(call, 1, LegacyPattern::for_functions);
            parse_corrected(call, parameters, result, mode, Some(legacy))
        }
        _ => parse_corrected(call, parameters, result, mode, None),
    };
    Ok(if mode == EvalMode::Ansi { overload } else { overload.with_nulls(Nulls::PropagateOrNull) })
}

fn parse_legacy(call: &Request<'_>, parameters: Vec<DataType>, mode: EvalMode) -> Overload {
    let pattern = Interpreted::new(call, 1, LegacyPattern::for_functions);
    let zone = call.environment.time_zone.clone();
    Overload::rows(parameters, DataType::Timestamp, move |args, _| {
        let text = String::from_utf8_lossy(args[0].as_bytes());
        match pattern.get(args)?.instant(&text, &zone) {
            None if mode == EvalMode::Ansi => {
                Err(unreadable(&text, args.get(1), &DataType::Timestamp))
            }
            value => Ok(value.into()),
        }
    })
}

/// Text that only the `legacy` pattern reads is an error in any mode.
fn parse_corrected(
    call: &Request<'_>,
    parameters: Vec<DataType>,
    result: DataType,
    mode: EvalMode,
    legacy: Option<Interpreted<LegacyPattern>>,
) -> Overload {
    let compile = if result == DataType::Timestamp { Parser::new } else { Parser::of_zoneless };
    let parser = (parameters.len() == 2).then(|| Interpreted::new(call, 1, compile));
    let zone = call.environment.time_zone.clone();
    Overload::rows(parameters, result.clone(), move |args, _| {
        let text = String::from_utf8_lossy(args[0].as_bytes());
        let value = match (&parser, &result) {
            (None, _) => parse_time(text.trim()).map(|nanos| nanos - nanos % 1000),
            (Some(parser), DataType::Time(_)) => parser.get(args)?.time(&text),
            (Some(parser), DataType::TimestampNtz) => parser.get(args)?.local(&text),
            (Some(parser), _) => parser.get(args)?.instant(&text, &zone),
        };
        if value.is_none()
            && let Some(Ok(legacy)) = legacy.as_ref().map(|legacy| legacy.get(args))
        {
            legacy.require_unreadable(&text, &zone)?;
        }
        match value {
            None if mode == EvalMode::Ansi => Err(unreadable(&text, args.get(1), &result)),
            _ => Ok(value.into()),
        }
    })
}

#[cold]
fn unreadable(text: &str, pattern: Option<&Datum<'_>>, wanted: &DataType) -> Error {
    let (class, kind) = match wanted {
        DataType::Time(_) => ("CANNOT_PARSE_TIME", "time"),
        _ => ("CANNOT_PARSE_TIMESTAMP", "timestamp"),
    };
    let pattern =
        pattern.map_or("H:m[:s]".into(), |given| String::from_utf8_lossy(given.as_bytes()));
    let message = format!(
        "'{text:.200}' is no valid {kind} of the form '{pattern}'. `try_to_{kind}` gives \
         NULL instead."
    );
    Error::new(class, message)
}
