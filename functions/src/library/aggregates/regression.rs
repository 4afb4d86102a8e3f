//! Covariance, correlation and linear regression.

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Result};

use super::basic::count;
use super::state;
use super::sums::average;
use crate::{AggregateOverload, AggregateState, Declaration, Function, Request, Term};

pub(super) fn declare() -> Vec<Function> {
    let of_pairs = |statistic: Statistic, declaration: Declaration| {
        declaration.aggregate(2, move |call| {
            let parameters = call.accept_all(&[DataType::Double, DataType::Double])?;
            Ok(AggregateOverload::of(
                parameters,
                DataType::Double,
                Pairs { statistic, sums: Sums::default() },
            ))
        })
    };
    vec![
        of_pairs(
            |sums| Some(sums.xy / sums.count),
            Function::named(&["covar_pop"])
                .doc("The covariance of a whole population of pairs.")
                .example("covar_pop(y, x) FROM VALUES (1, 0), (9, 2) AS t(y, x)", "4.0"),
        ),
        of_pairs(
            |sums| quotient(sums.xy, sums.count - 1.0),
            Function::named(&["covar_samp"])
                .doc("The covariance of a sample of pairs; NULL for fewer than two.")
                .example("covar_samp(y, x) FROM VALUES (1, 0), (9, 2) AS t(y, x)", "8.0"),
        ),
        of_pairs(
            |sums| sums.correlation().filter(|_| sums.count > 1.0),
            Function::named(&["corr"])
                .doc("Pearson's correlation of pairs; NULL if one side does not vary.")
                .example("corr(y, x) FROM VALUES (1, 2), (9, 0) AS t(y, x)", "-1.0"),
        ),
        of_pairs(
            |sums| quotient(sums.xy, sums.xx),
            Function::named(&["regr_slope"])
                .doc("regr_slope(y, x): the slope of the least-squares line through the pairs.")
                .example("regr_slope(y, x) FROM VALUES (1, 0), (9, 2) AS t(y, x)", "4.0"),
        ),
        of_pairs(
            |sums| Some(sums.mean_y - quotient(sums.xy, sums.xx)? * sums.mean_x),
            Function::named(&["regr_intercept"])
                .doc("regr_intercept(y, x): the y at which the least-squares line has an x of 0.")
                .example("regr_intercept(y, x) FROM VALUES (1, 0), (9, 2) AS t(y, x)", "1.0"),
        ),
        of_pairs(
            |sums| (sums.xx != 0.0).then(|| sums.correlation().map_or(1.0, |r| r * r)),
            Function::named(&["regr_r2"])
                .doc(
                    "regr_r2(y, x): the share of y's variance that the least-squares line \
                     explains.",
                )
                .example("regr_r2(y, x) FROM VALUES (1, 0), (9, 2) AS t(y, x)", "1.0"),
        ),
        of_pairs(
            |sums| Some(sums.xx),
            Function::named(&["regr_sxx"])
                .doc(
                    "regr_sxx(y, x): the sum of the squared distances of x to its mean, over the \
                     pairs.",
                )
                .example("regr_sxx(y, x) FROM VALUES (1, 0), (9, 2), (NULL, 7) AS t(y, x)", "2.0"),
        ),
        of_pairs(
            |sums| Some(sums.yy),
            Function::named(&["regr_syy"])
                .doc(
                    "regr_syy(y, x): the sum of the squared distances of y to its mean, over the \
                     pairs.",
                )
                .example("regr_syy(y, x) FROM VALUES (1, 0), (9, 2) AS t(y, x)", "32.0"),
        ),
        of_pairs(
            |sums| Some(sums.xy),
            Function::named(&["regr_sxy"])
                .doc("regr_sxy(y, x): the sum of the products of both distances to the means.")
                .example("regr_sxy(y, x) FROM VALUES (1, 0), (9, 2) AS t(y, x)", "8.0"),
        ),
        Function::named(&["regr_count"])
            .doc("The number of pairs of numbers in which neither is NULL.")
            .example("regr_count(y, x) FROM VALUES (1, 0), (NULL, 2) AS t(y, x)", "1")
            .accumulation(2, |call| Ok(count(vec![number(call, 0)?, number(call, 1)?]))),
        Function::named(&["regr_avgx"])
            .doc("regr_avgx(y, x): the mean of x where y is not NULL.")
            .example("regr_avgx(y, x) FROM VALUES (1, 3), (NULL, 2) AS t(y, x)", "3.0")
            .accumulation(2, |call| mean_of(call, 1)),
        Function::named(&["regr_avgy"])
            .doc("regr_avgy(y, x): the mean of y where x is not NULL.")
            .example("regr_avgy(y, x) FROM VALUES (1.5, 3), (2.5, NULL) AS t(y, x)", "1.50000")
            .accumulation(2, |call| mean_of(call, 0)),
    ]
}

fn number(call: &Request<'_>, index: usize) -> Result<Term> {
    Ok(Term::Arg(index).cast(call.accept_number(index)?))
}

fn mean_of(call: &Request<'_>, index: usize) -> Result<Term> {
    let paired = number(call, 1 - index)?
        .null_test()
        .choose(Term::null(DataType::Null), number(call, index)?);
    let mut mean = average(&Request { args: &call.args[index..=index], ..*call }, call.mode)?;
    replace_argument(&mut mean, &paired);
    Ok(mean)
}

/// Puts `value` wherever the term of an [`average`] has its argument.
fn replace_argument(term: &mut Term, value: &Term) {
    match term {
        Term::Arg(_) => *term = value.clone(),
        Term::Cast(part, ..) => replace_argument(part, value),
        Term::Call(_, parts, _) | Term::Accumulate(_, parts, _) => {
            parts.iter_mut().for_each(|part| replace_argument(part, value));
        }
        _ => {}
    }
}

fn quotient(dividend: f64, divisor: f64) -> Option<f64> {
    (divisor != 0.0).then(|| dividend / divisor)
}

/// The result for at least one pair.
type Statistic = fn(&Sums) -> Option<f64>;

/// The means, and the sums of products of distances to them.
#[derive(Clone, Default)]
struct Sums {
    count: f64,
    mean_y: f64,
    mean_x: f64,
    yy: f64,
    xy: f64,
    xx: f64,
}

impl Sums {
    fn correlation(&self) -> Option<f64> {
        quotient(self.xy, (self.xx * self.yy).sqrt())
    }
}

#[derive(Clone)]
struct Pairs {
    statistic: Statistic,
    sums: Sums,
}

impl AggregateState for Pairs {
    fn update(&mut self, args: &[Datum<'_>]) -> Result<()> {
        if let [Datum::Float(y), Datum::Float(x)] = *args {
            let sums = &mut self.sums;
            let (dy, dx) = (y - sums.mean_y, x - sums.mean_x);
            sums.count += 1.0;
            sums.mean_y += dy / sums.count;
            sums.mean_x += dx / sums.count;
            sums.yy += dy * (y - sums.mean_y);
            sums.xy += dy * (x - sums.mean_x);
            sums.xx += dx * (x - sums.mean_x);
        }
        Ok(())
    }

    fn merge(&mut self, serialized: &[u8]) -> Result<()> {
        for other in state::read_rows(serialized) {
            let ([count, mean_y, mean_x, yy, xy, xx], sums) =
                (other.map(Datum::as_f64), &mut self.sums);
            let (dy, dx) = (mean_y - sums.mean_y, mean_x - sums.mean_x);
            let share = count / (sums.count + count);
            let weight = sums.count * share;
            sums.count += count;
            sums.mean_y += dy * share;
            sums.mean_x += dx * share;
            sums.yy += yy + weight * dy * dy;
            sums.xy += xy + weight * dy * dx;
            sums.xx += xx + weight * dx * dx;
        }
        Ok(())
    }

    fn serialize(&self, out: &mut Vec<u8>) {
        let Sums { count, mean_y, mean_x, yy, xy, xx } = self.sums;
        if count > 0.0 {
            state::write(out, [count, mean_y, mean_x, yy, xy, xx].map(Datum::Float));
        }
    }

    fn finish<'a>(&mut self, _: &'a Bump) -> Result<Datum<'a>> {
        Ok((self.statistic)(&self.sums).filter(|_| self.sums.count > 0.0).into())
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}
