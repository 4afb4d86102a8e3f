//! The functions that can only be used over a window.

use firesteel_types::{DataType, Datum, Error, Result, compare_datums};

use crate::{Declaration, Function, Nulls, Overload, Request, Term, WindowFunction};

pub(super) fn declare() -> Vec<Function> {
    let of_position = |function: WindowFunction, result: DataType, declaration: Declaration| {
        // Spark lets the ranks take arguments, and ignores them.
        let takes_any = !matches!(function, WindowFunction::RowNumber | WindowFunction::CumeDist);
        let arity = 0..=if takes_any { usize::MAX } else { 0 };
        declaration
            .window(arity, move |_| Ok(Term::Window(function.clone(), vec![], result.clone())))
    };
    vec![
        of_position(
            WindowFunction::RowNumber,
            DataType::Int,
            Function::named(&["row_number"])
                .doc("The row's position in its partition, from 1.")
                .example(
                    "row_number() OVER (ORDER BY x) FROM VALUES (9), (7) AS t(x) ORDER BY x DESC \
                     LIMIT 1",
                    "2",
                ),
        ),
        of_position(
            WindowFunction::Rank,
            DataType::Int,
            Function::named(&["rank"])
                .doc("One more than the number of rows that sort before the row.")
                .example(
                    "rank() OVER (ORDER BY x) FROM VALUES (7), (7), (9) AS t(x) QUALIFY x = 9",
                    "3",
                ),
        ),
        of_position(
            WindowFunction::DenseRank,
            DataType::Int,
            Function::named(&["dense_rank"])
                .doc("Like `rank`, but rows that tie leave no gap after them.")
                .example(
                    "dense_rank() OVER (ORDER BY x) FROM VALUES (7), (7), (9) AS t(x) QUALIFY x \
                     = 9",
                    "2",
                ),
        ),
        of_position(
            WindowFunction::PercentRank,
            DataType::Double,
            Function::named(&["percent_rank"])
                .doc("The share of the partition's other rows that sort before the row.")
                .example(
                    "percent_rank() OVER (ORDER BY x) FROM VALUES (7), (8), (9) AS t(x) QUALIFY \
                     x = 8",
                    "0.5",
                ),
        ),
        of_position(
            WindowFunction::CumeDist,
            DataType::Double,
            Function::named(&["cume_dist"])
                .doc("The share of the partition's rows that do not sort after the row.")
                .example(
                    "cume_dist() OVER (ORDER BY x) FROM VALUES (7), (9) AS t(x) QUALIFY x = 7",
                    "0.5",
                ),
        ),
        Function::named(&["ntile"])
            .doc(
                "ntile(n): the row's bucket, from 1, among n of nearly equal size; the \
                 larger come first.",
            )
            .example(
                "ntile(2) OVER (ORDER BY x) FROM VALUES (7), (8), (9) AS t(x) QUALIFY x = 8",
                "1",
            )
            .window(0..=1, |call| {
                if call.args.first().is_some_and(|arg| arg.data_type != DataType::Int) {
                    return Err(call.wrong_type(0, &DataType::Int.quoted()));
                }
                Ok(Term::Window(WindowFunction::Ntile(positive(call, 0)?), vec![], DataType::Int))
            }),
        Function::named(&["lag"])
            .doc(
                "lag(x[, n[, default]]): x from n rows earlier, or from one; the default if \
                 there is no such row.",
            )
            .example("lag(x) OVER (ORDER BY x) FROM VALUES (7), (9) AS t(x) QUALIFY x = 9", "7")
            .window(1..=3, |call| shift(call, -1)),
        Function::named(&["lead"])
            .doc(
                "lead(x[, n[, default]]): x from n rows later, or from one; the default if \
                 there is no such row.",
            )
            .example(
                "lead(x, 2, 0) OVER (ORDER BY x) FROM VALUES (7), (9) AS t(x) QUALIFY x = 7",
                "0",
            )
            .window(1..=3, |call| shift(call, 1)),
        Function::named(&["nth_value"])
            .doc("nth_value(x, n): x in row n of the frame, counted from 1.")
            .example(
                "nth_value(x, 2) OVER (ORDER BY x) FROM VALUES (7), (8), (9) AS t(x) QUALIFY \
                 x = 9",
                "8",
            )
            .window(2, |call| {
                let index = i64::from(positive(call, 1)?) - 1;
                let function = WindowFunction::Nth { index, skips_nulls: false };
                Ok(Term::Window(function, Term::args(1), call.type_of(0).clone()))
            }),
        Function::named(&["counter_diff"])
            .doc(
                "counter_diff(x[, start_time]): by how much a counter has grown since its \
                 last value; NULL where it was reset, as a fall or a later start time shows.",
            )
            .example(
                "counter_diff(x) OVER (ORDER BY x) FROM VALUES (7), (9) AS t(x) QUALIFY x = 9",
                "2",
            )
            .window(1..=2, counter_diff),
        Function::named(&["$counter_step"])
            .doc(
                "`counter_diff`, from the counter and then its start time, each now and \
                 before.",
            )
            .scalar(2..=4, counter_step),
    ]
}

fn counter_diff(call: &Request<'_>) -> Result<Term> {
    let before = |value, data_type| {
        Term::Window(
            WindowFunction::Shift { offset: -1, skips_nulls: true },
            vec![value],
            data_type,
        )
    };
    let number = call.accept_number(0)?;
    let counter = Term::Arg(0).cast(number.clone());
    let mut args = vec![counter.clone(), before(counter, number)];
    if let Some(start) = call.args.get(1) {
        let moment = match start.data_type {
            DataType::TimestampNtz => DataType::TimestampNtz,
            _ => call.accept(1, DataType::Timestamp)?,
        };
        // In an array, the start time is skipped exactly where the counter is.
        let (start, boxed) = (Term::Arg(1).cast(moment.clone()), DataType::array(moment));
        let present = Term::call("array", [start.clone()]);
        let earlier =
            before(Term::Arg(0).null_test().choose(Term::null(boxed.clone()), present), boxed);
        args.extend([start, Term::call("$element", [earlier, Term::int(0)])]);
    }
    Ok(Term::call("$counter_step", args))
}

fn counter_step(call: &Request<'_>) -> Result<Overload> {
    let number = call.type_of(0).clone();
    let overload = Overload::rows(call.own_types(), number.clone(), move |args, _| {
        let (now, before) = (args[0], args[1]);
        if now.as_i128() < 0 || now.as_f64() < 0.0 {
            let message = "A counter cannot be negative.";
            return Err(Error::new("COUNTER_DIFF_NEGATIVE_COUNTER_VALUE", message));
        }
        let restarted = match args {
            [Datum::Null, ..] => true,
            [_, _, Datum::Int(start), Datum::Int(earlier)] if start < earlier => {
                let message = "The start time of a counter cannot go back.";
                return Err(Error::new("COUNTER_DIFF_START_TIME_DECREASED", message));
            }
            [_, _, Datum::Int(start), Datum::Int(earlier)] => start > earlier,
            _ => false,
        };
        Ok(match (now, before) {
            _ if restarted || compare_datums(now, before, &number).is_lt() => Datum::Null,
            (Datum::Int(now), Datum::Int(before)) => Datum::Int(now.wrapping_sub(before)),
            (Datum::Float(now), Datum::Float(before)) => Datum::Float(now - before),
            _ => Datum::Null,
        })
    });
    Ok(overload.with_nulls(Nulls::Custom))
}

/// The value of an integer argument that has to be a constant, and is 1 if it is left out.
fn row_count(call: &Request<'_>, index: usize) -> Result<i32> {
    if index >= call.args.len() {
        return Ok(1);
    }
    call.constant(index)?;
    let value = call.argument_as(index, &call.accept(index, DataType::Int)?).constant;
    let value = value.filter(|value| !value.is_null());
    value
        .map(|value| value.datum().as_i32())
        .ok_or_else(|| call.wrong_type(index, "an \"INT\" value"))
}

fn positive(call: &Request<'_>, index: usize) -> Result<u32> {
    let count = u32::try_from(row_count(call, index)?).ok().filter(|count| *count > 0);
    count.ok_or_else(|| call.out_of_range(index, "positive"))
}

fn shift(call: &Request<'_>, direction: i64) -> Result<Term> {
    let offset = direction * i64::from(row_count(call, 1)?);
    let (mut args, mut result) = (Term::args(1), call.type_of(0).clone());
    if call.args.get(2).is_some_and(|default| default.data_type != DataType::Null) {
        result = call.accept(2, result)?;
        args.push(Term::Arg(2).cast(result.clone()));
    }
    Ok(Term::Window(WindowFunction::Shift { offset, skips_nulls: false }, args, result))
}
