//! Rounding to a number of digits.

use firesteel_types::{DataType, Datum, Result};

use crate::cast::float_to_integer;
use crate::decimal::{Digits, Rounding, from_double, power_of_ten, to_double};
use crate::exact::{Limit, Rescale};
use crate::library::shorthands::decimal_for;
use crate::{Function, Overload, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["round"])
            .doc(
                "round(x[, digits]): the nearest number with that many digits after the point; a \
                 tie goes away from zero.",
            )
            .example("round(2.345, 2)", "2.35")
            .example("round(1250, -2)", "1300")
            .scalar(1..=2, |call| to_digits(call, call.accept_number(0)?, Rounding::HalfUp)),
        Function::named(&["bround"])
            .doc("bround(x[, digits]): like `round`, but a tie goes to the even digit.")
            .example("bround(2.345, 2)", "2.34")
            .scalar(1..=2, |call| to_digits(call, call.accept_number(0)?, Rounding::HalfEven)),
        Function::named(&["floor"])
            .doc("floor(x[, digits]): x rounded down, to a whole number or to that many digits.")
            .example("floor(-1.2)", "-2")
            .example("floor(1.29, 1)", "1.2")
            .scalar(1..=2, |call| in_one_direction(call, Rounding::Floor)),
        Function::named(&["ceil", "ceiling"])
            .doc("ceil(x[, digits]): x rounded up, to a whole number or to that many digits.")
            .example("ceil(1.2)", "2")
            .example("ceil(1201, -2)", "1300")
            .scalar(1..=2, |call| in_one_direction(call, Rounding::Ceiling)),
    ]
}

fn in_one_direction(call: &Request<'_>, rounding: Rounding) -> Result<Overload> {
    let number = call.accept_number(0)?;
    if call.args.len() == 2 {
        if *call.type_of(1) != DataType::Int || call.constant(1)?.is_null() {
            return Err(call.wrong_type(1, "a constant \"INT\""));
        }
        return to_digits(call, decimal_for(call.type_of(0)), rounding);
    }
    match number {
        DataType::Decimal { scale: 0, .. } => Ok(Overload::unchanged(&call.args[0], number)),
        DataType::Decimal { .. } => to_digits(call, number, rounding),
        DataType::Float | DataType::Double => {
            let limit = Limit::of_number(DataType::Long, call.mode, "ARITHMETIC_OVERFLOW");
            Ok(float_to_integer(&number, rounding, limit, call.mode))
        }
        _ => Ok(Overload::unchanged(&call.args[0], DataType::Long)),
    }
}

fn to_digits(call: &Request<'_>, number: DataType, rounding: Rounding) -> Result<Overload> {
    let parameters = call.accept_all(&[number.clone(), DataType::Int])?;
    let digits = match call.args.len() {
        1 => 0,
        _ => call.constant(1).map(|_| {
            call.argument_as(1, &DataType::Int).constant.map_or(0, |digits| digits.datum().as_i32())
        })?,
    };
    if number.is_floating() {
        let single = number == DataType::Float;
        let overload = Overload::rows(parameters, number, move |args, _| {
            let value = args[0].as_f64();
            let rounded =
                from_double(value, digits, rounding).map_or(value, |kept| to_double(kept, digits));
            Ok(if single { (rounded as f32).into() } else { Datum::Float(rounded) })
        });
        return Ok(overload.infallible());
    }
    let (digits, scale) = (digits.clamp(-100, 100), number.scale());
    let (kept, zeros) = (scale.min(digits.max(0) as u8), (-digits).max(0) as u8);
    let result = match Digits::of(&number) {
        Some(Digits { whole, .. }) if number.is_decimal() => {
            Digits { whole: whole.max(zeros) + 1, scale: kept }.keeping_scale()
        }
        _ => number.clone(),
    };
    let dropped = scale - kept + zeros;
    // No value reaches half of a divisor that is too large to hold.
    let never_half = dropped > DataType::MAX_PRECISION
        && matches!(rounding, Rounding::HalfUp | Rounding::HalfEven);
    let rounding = if never_half { Rounding::TowardZero } else { rounding };
    let rescale = Rescale { divisor: power_of_ten(dropped), rounding, factor: power_of_ten(zeros) };
    let limit = Limit::of_number(result, call.mode, "ARITHMETIC_OVERFLOW");
    Ok(Overload { parameters, ..rescale.bind(&call.argument_as(0, &number), limit) })
}
