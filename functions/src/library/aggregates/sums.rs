//! Sums and averages.

use arrow_buffer::i256;
use firesteel_types::{DataType, IntRange, Result, Value};

use super::basic::count;
use crate::coercion::is_ansi_interval;
use crate::decimal::{Digits, Rounding, divide_wide, from_double, power_of_ten, to_double};
use crate::exact::{ANY_INT, Limit, Overflow, Rescale, range_of};
use crate::interval::{DAY_TO_SECOND, YEAR_TO_MONTH};
use crate::{Accumulator, Argument, EvalMode, Function, Overload, Request, Term};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["sum"])
            .doc("The sum of numbers or intervals; NULL if there are none.")
            .example("sum(x) FROM VALUES (1.5), (NULL), (2.25) AS t(x)", "3.75")
            .accumulation(1, |call| sum(call, call.mode)),
        Function::named(&["try_sum"])
            .doc("Like `sum`, but NULL on overflow.")
            .example("try_sum(x) IS NULL FROM VALUES (9e37BD), (9e37BD) AS t(x)", "true")
            .accumulation(1, |call| sum(call, EvalMode::Try)),
        Function::named(&["avg", "mean"])
            .doc("The mean of numbers or intervals; NULL if there are none.")
            .example("avg(x) FROM VALUES (1), (NULL), (2) AS t(x)", "1.5")
            .example("avg(x) FROM VALUES (1.0), (0.0), (1.0) AS t(x)", "0.66667")
            .accumulation(1, |call| average(call, call.mode)),
        Function::named(&["try_avg"])
            .doc("Like `avg`, but NULL on overflow.")
            .example("try_avg(x) FROM VALUES (2), (5) AS t(x)", "3.5")
            .accumulation(1, |call| average(call, EvalMode::Try)),
        Function::named(&["$total"])
            .doc(
                "A sum as the type of the second argument, if it fits; a third is the sum in \
                 doubles, which shows whether the first wrapped around.",
            )
            .scalar(2..=3, total),
        Function::named(&["$average"])
            .doc("A sum over a count, as the type of the third argument.")
            .scalar(3, quotient),
    ]
}

/// An integer of 128 bits.
const WIDE: DataType = DataType::Decimal { precision: 38, scale: 0 };

/// Tells `$total` or `$average` the type of its result.
fn of_type(data_type: DataType) -> Term {
    Term::Literal(Value::Int(0), data_type)
}

fn accumulate(accumulator: Accumulator, data_type: DataType) -> Term {
    Term::Accumulate(accumulator, Term::args(1), data_type)
}

fn as_double(call: &Request<'_>) -> Result<Term> {
    if *call.type_of(0) != DataType::Timestamp {
        call.accept_number(0)?;
    }
    Ok(Term::Arg(0).cast(DataType::Double))
}

fn sum_of_doubles(value: Term) -> Term {
    Term::Accumulate(Accumulator::Sum, vec![value], DataType::Double)
}

fn sum(call: &Request<'_>, mode: EvalMode) -> Result<Term> {
    let given = call.type_of(0);
    let total = |sum, result| Term::Call("$total", vec![sum, of_type(result)], Some(mode));
    Ok(match (given, mode) {
        (DataType::Decimal { precision, scale }, _) => {
            let digits = Digits { whole: precision - scale + 10, scale: *scale };
            let result = digits.keeping_scale();
            if mode == EvalMode::Ansi || digits.fits() {
                return Ok(total(accumulate(Accumulator::Sum, result.clone()), result));
            }
            let wrapped = accumulate(Accumulator::WrappingSum, result.clone());
            Term::Call(
                "$total",
                vec![wrapped, of_type(result), sum_of_doubles(as_double(call)?)],
                Some(mode),
            )
        }
        _ if is_ansi_interval(given) => total(accumulate(Accumulator::Sum, WIDE), given.clone()),
        _ if !given.is_integral() => sum_of_doubles(as_double(call)?),
        (_, EvalMode::Ansi) => accumulate(Accumulator::Sum, DataType::Long),
        (_, EvalMode::Legacy) => accumulate(Accumulator::WrappingSum, DataType::Long),
        (_, EvalMode::Try) => total(accumulate(Accumulator::Sum, WIDE), DataType::Long),
    })
}

pub(super) fn average(call: &Request<'_>, mode: EvalMode) -> Result<Term> {
    let (sum, result) = match *call.type_of(0) {
        DataType::Decimal { precision, scale } => (
            sum(call, mode)?,
            Digits { whole: precision - scale, scale: scale + 4 }.keeping_scale(),
        ),
        DataType::YearMonthInterval(..) => (sum(call, mode)?, YEAR_TO_MONTH),
        DataType::DayTimeInterval(..) => (sum(call, mode)?, DAY_TO_SECOND),
        ref integer if integer.is_integral() => {
            return Ok(mean(
                accumulate(Accumulator::Sum, WIDE).cast(DataType::Double),
                Term::Arg(0),
            ));
        }
        _ => return Ok(mean(sum_of_doubles(as_double(call)?), as_double(call)?)),
    };
    Ok(Term::Call("$average", vec![sum, count(Term::args(1)), of_type(result)], Some(mode)))
}

/// Where there are no values the sum is NULL, so nothing is divided by zero.
fn mean(sum: Term, counted: Term) -> Term {
    Term::Call("/", vec![sum, count(vec![counted])], Some(EvalMode::Try))
}

fn total(call: &Request<'_>) -> Result<Overload> {
    let (sum, result) = (&call.args[0], call.type_of(1).clone());
    let overflow = match call.mode {
        _ if is_ansi_interval(&result) => {
            Overflow::unless_try("INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION", call.mode)
        }
        EvalMode::Ansi => Overflow::Fail("ARITHMETIC_OVERFLOW"),
        _ => Overflow::Null,
    };
    // An accumulator may exceed its type, so only a range that stays clear of the limit is a proof.
    let (range, limit) = (range_of(sum), Limit::new(result.clone(), overflow));
    if IntRange::new(limit.range().min + 1, limit.range().max - 1).covers(range) {
        return Ok(Overload { parameters: call.own_types(), ..Overload::unchanged(sum, result) });
    }
    if call.args.len() == 2 {
        let unproven = Argument { range: Some(ANY_INT), ..sum.clone() };
        return Ok(Overload {
            parameters: call.own_types(),
            ..Rescale::times(1).bind(&unproven, limit)
        });
    }
    let wraps_at = to_double(i128::MAX, result.scale().into());
    Ok(limit.rows(call.own_types(), move |args| {
        let wrapped = args[2].as_f64().abs() > wraps_at;
        (!wrapped).then_some(args[0].as_i128())
    }))
}

fn quotient(call: &Request<'_>) -> Result<Overload> {
    let (sum_scale, result) = (call.type_of(0).scale(), call.type_of(2).clone());
    let scale = result.scale();
    let factor = power_of_ten(scale - sum_scale);
    // Spark averages short decimals as doubles, which now and then rounds a tie the other way.
    let through_doubles = matches!(result, DataType::Decimal { precision: ..=15, .. });
    let limit = Limit::of_number(result, call.mode, "ARITHMETIC_OVERFLOW");
    Ok(limit.rows(call.own_types(), move |args| {
        let (sum, count) = (args[0].as_i128(), args[1].as_i128().max(1));
        match sum.checked_mul(factor) {
            _ if through_doubles => {
                let mean = sum as f64 / count as f64 / power_of_ten(sum_scale) as f64;
                from_double(mean, scale.into(), Rounding::HalfUp)
            }
            Some(scaled) => Some(Rounding::HalfUp.divide(scaled, count)),
            None => {
                divide_wide(i256::from_i128(sum) * i256::from_i128(factor), i256::from_i128(count))
            }
        }
    }))
}
