//! Where a number lies: its sign, its bucket, and whether it is a number at all.

use firesteel_types::{CompareOp, DataType, Datum, Result, Value};

use crate::coercion::is_ansi_interval;
use crate::{Function, Nulls, Overload, Request, Term};

pub(super) fn declare() -> Vec<Function> {
    use Term::Arg;
    vec![
        Function::named(&["sign", "signum"])
            .doc("-1.0, 0.0 or 1.0, as the number or interval is negative, zero or positive.")
            .example("sign(-7)", "-1.0")
            .example("signum(INTERVAL '2' HOUR)", "1.0")
            .scalar(1, |call| {
                let parameters = vec![double_or_interval(call, 0)?];
                let overload = Overload::rows(parameters, DataType::Double, |args, _| {
                    let x = magnitude(args[0]);
                    Ok((if x == 0.0 { x } else { x.signum() }).into())
                });
                Ok(overload.infallible())
            }),
        Function::named(&["isnan"])
            .doc("Whether the value is NaN; false for NULL.")
            .example("isnan(sqrt(-1))", "true")
            .expansion(1, |call| Ok(is_nan(Arg(0).cast(call.accept(0, DataType::Double)?)))),
        Function::named(&["nanvl"])
            .doc("The first value unless it is NaN, and else the second.")
            .example("nanvl(sqrt(-1), 7)", "7.0")
            .expansion(2, |call| {
                call.accept_all(&[DataType::Double, DataType::Double])?;
                let both = match (call.type_of(0), call.type_of(1)) {
                    (DataType::Float, DataType::Float | DataType::Null) => DataType::Float,
                    _ => DataType::Double,
                };
                let [first, second] = [0, 1].map(|index| Arg(index).cast(both.clone()));
                Ok(is_nan(first.clone()).choose(second, first))
            }),
        Function::named(&["width_bucket"])
            .doc(
                "width_bucket(x, from, to, n): which of n equal buckets holds x; 0 before them \
                 and n + 1 after.",
            )
            .example("width_bucket(35, 0, 100, 10)", "4")
            .example("width_bucket(35, 100, 0, 10)", "7")
            .scalar(4, width_bucket),
    ]
}

fn is_nan(value: Term) -> Term {
    let nan = Term::Literal(Value::Float(f64::NAN), DataType::Double);
    let no = Term::Literal(Value::new(false), DataType::Boolean);
    Term::Coalesce(vec![value.compare(CompareOp::Eq, nan), no])
}

fn double_or_interval(call: &Request<'_>, index: usize) -> Result<DataType> {
    match call.type_of(index) {
        interval if is_ansi_interval(interval) => Ok(interval.clone()),
        _ => call.accept(index, DataType::Double),
    }
}

/// A double, or an interval's months or microseconds.
fn magnitude(value: Datum<'_>) -> f64 {
    if let Datum::Int(units) = value { units as f64 } else { value.as_f64() }
}

fn width_bucket(call: &Request<'_>) -> Result<Overload> {
    let parameters = (0..3).map(|index| double_or_interval(call, index));
    let mut parameters = parameters.collect::<Result<Vec<_>>>()?;
    let kind = std::mem::discriminant;
    if parameters.iter().any(|other| kind(other) != kind(&parameters[0])) {
        return Err(call.mixed_types(parameters.iter()));
    }
    parameters.push(call.accept(3, DataType::Long)?);
    let overload = Overload::rows(parameters, DataType::Long, |args, _| {
        let [x, from, to] = [0, 1, 2].map(|index| magnitude(args[index]));
        Ok(bucket(x, from, to, args[3].as_i64()).into())
    });
    Ok(overload.infallible().with_nulls(Nulls::PropagateOrNull))
}

fn bucket(x: f64, from: f64, to: f64, count: i64) -> Option<i64> {
    let has_width = from.is_finite() && to.is_finite() && from != to;
    let [x, from, to] = if from < to { [x, from, to] } else { [-x, -from, -to] };
    (has_width && !x.is_nan() && (1..i64::MAX).contains(&count)).then(|| match x {
        _ if x < from => 0,
        _ if x >= to => count + 1,
        _ => ((count as f64 * (x - from) / (to - from)) as i64).wrapping_add(1),
    })
}
