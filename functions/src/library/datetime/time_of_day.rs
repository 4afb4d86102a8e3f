//! Functions of `TIME` alone.

use firesteel_types::{DataType, Error, Result, Value};

use super::units::{Interpreted, Period};
use crate::decimal::power_of_ten;
use crate::temporal::zone::WallClock;
use crate::{Function, Overload, Request, Term};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["time"])
            .doc("Casts the value to a time of day.")
            .example("time('7:05')", "07:05:00")
            .expansion(1, |_| Ok(Term::Arg(0).cast(DataType::Time(6)))),
        Function::named(&["current_time", "localtime"])
            .doc(
                "current_time([digits]): the time of day at which the query began, in the \
                 session's time zone.",
            )
            .example("typeof(current_time(3))", "time(3)")
            .example("hour(current_time()) = hour(now())", "true")
            .expansion(0..=1, current_time),
        Function::named(&["$time_of_day"])
            .doc(
                "The time that the session's clock shows at an instant, as the type of the \
                 second argument.",
            )
            .scalar(2, |call| {
                let (zone, result) = (call.environment.time_zone.clone(), call.type_of(1).clone());
                let DataType::Time(digits) = result else {
                    return Err(call.wrong_type(1, "a time"));
                };
                let unit = power_of_ten(9 - digits) as i64;
                let overload = Overload::rows(call.own_types(), result, move |args, _| {
                    Ok((WallClock::at(args[0].as_i64(), &zone).micros * 1000 / unit * unit).into())
                });
                Ok(overload.infallible())
            }),
        Function::named(&["time_trunc"])
            .doc(
                "time_trunc(unit, time): the start of the time's unit, from 'MICROSECOND' to \
                 'HOUR'.",
            )
            .example("time_trunc('minute', TIME'13:14:59.9')", "13:14:00")
            .scalar(2, |call| {
                let (parameters, unit) = unit_and_times(call)?;
                Ok(Overload::rows(parameters.clone(), parameters[1].clone(), move |args, _| {
                    Ok((args[1].as_i64() - args[1].as_i64() % *unit.get(args)?).into())
                }))
            }),
        Function::named(&["time_diff"])
            .doc(
                "time_diff(unit, start, end): the whole units, from 'MICROSECOND' to 'HOUR', \
                 between two times.",
            )
            .example("time_diff('hour', TIME'13:30:00', TIME'10:00:00')", "-3")
            .scalar(3, |call| {
                let (parameters, unit) = unit_and_times(call)?;
                Ok(Overload::rows(parameters, DataType::Long, move |args, _| {
                    Ok(((args[2].as_i128() - args[1].as_i128()) / i128::from(*unit.get(args)?))
                        .into())
                }))
            }),
    ]
}

fn current_time(call: &Request<'_>) -> Result<Term> {
    let mut digits = 6;
    if !call.args.is_empty() {
        digits = call.constant_within(0, 0..=9)? as u8;
    }
    Ok(Term::call(
        "$time_of_day",
        [Term::Now, Term::Literal(Value::Int(0), DataType::Time(digits))],
    ))
}

/// The parameters of a unit and the times after it, and the nanoseconds in the unit.
fn unit_and_times(call: &Request<'_>) -> Result<(Vec<DataType>, Interpreted<i64>)> {
    let parameter = |index| match call.type_of(index) {
        _ if index == 0 => call.accept(index, DataType::String),
        own @ DataType::Time(_) => Ok(own.clone()),
        _ => call.accept(index, DataType::Time(6)),
    };
    let unit = Interpreted::new(call, 0, |name| match Period::named(name) {
        Some(Period::Micros(size)) => Ok(1000 * size),
        _ => {
            let message = format!(
                "The unit is HOUR, MINUTE, SECOND, MILLISECOND or MICROSECOND, not '{name}'."
            );
            Err(Error::new("INVALID_PARAMETER_VALUE.TIME_UNIT", message))
        }
    });
    Ok(((0..call.args.len()).map(parameter).collect::<Result<_>>()?, unit))
}
