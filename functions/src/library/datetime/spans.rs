//! The parts of `window` and `session_window`, whose values are structs of a `start` and an `end`.

use firesteel_types::{DataType, Datum, Error, Field, Repr, Result, SequenceBuilder, Value};

use crate::temporal::interval::{DAY_TO_SECOND, parse_calendar};
use crate::typed::Output;
use crate::{Function, Nulls, Overload, Request, Term};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["window_time"])
            .doc("The last microsecond of a span that `window` or `session_window` gave.")
            .example(
                "window_time(window) FROM range(1) GROUP BY window(timestamp(id), '1 hour')",
                "1970-01-01 00:59:59.999999",
            )
            .expansion(1, |call| {
                if !matches!(call.type_of(0), DataType::Struct(fields) if is_span(fields)) {
                    return Err(call.wrong_type(0, "the result of `window` or `session_window`"));
                }
                let end = Term::call("$field", [Term::Arg(0), Term::int(1)]);
                Ok(Term::call("-", [end, Term::Literal(Value::Int(1), DAY_TO_SECOND)]))
            }),
        Function::named(&["$span"])
            .doc(
                "From a time, a duration, a slide, an offset and n: the nth latest span that holds \
                 the time, counted from 0; NULL if there are fewer.",
            )
            .scalar(5, span),
        Function::named(&["$session_gap"])
            .doc("A string as an interval; NULL if it is none.")
            .scalar(1, |call| {
                let parameters = call.accept_all(&[DataType::String])?;
                let overload = Overload::rows(parameters, DataType::CalendarInterval, |args, _| {
                    let gap = args[0].as_str().and_then(parse_calendar).ok();
                    Ok(gap.map(|gap| gap.pack()).into())
                });
                Ok(overload.infallible().with_nulls(Nulls::PropagateOrNull))
            }),
    ]
}

fn is_span(fields: &[Field]) -> bool {
    matches!(fields, [start, end] if (&*start.name, &*end.name) == ("start", "end")
        && matches!(end.data_type, DataType::Timestamp | DataType::TimestampNtz))
}

fn span(call: &Request<'_>) -> Result<Overload> {
    let fields = ["start", "end"].map(|name| Field::new(name, call.type_of(0).clone()));
    let overload =
        Overload::rows(call.own_types(), DataType::Struct(fields.into()), |args, arena| {
            let [time, duration, slide, offset, nth] = std::array::from_fn(|at| args[at].as_i128());
            let start = time - (time - offset).rem_euclid(slide) - nth * slide;
            if time >= start + duration {
                return Ok(Datum::Null);
            }
            let mut span = SequenceBuilder::default();
            for moment in [start, start + duration] {
                let overflow =
                    |_| Error::new("ARITHMETIC_OVERFLOW", "The window is past all times.");
                span.push(i64::try_from(moment).map_err(overflow)?.into(), Repr::I64);
            }
            span.finish().write(arena)
        });
    Ok(overload.with_nulls(Nulls::PropagateOrNull))
}
