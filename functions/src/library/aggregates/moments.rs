//! Variance and standard deviation.

use std::sync::Arc;

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Error, Result};

use crate::{AggregateOverload, AggregateState, Declaration, Function};

pub(super) fn declare() -> Vec<Function> {
    let spread = |statistic: Statistic, declaration: Declaration| {
        declaration.aggregate(1, move |call| {
            let aggregator = Arc::new(Moments { statistic, count: 0.0, mean: 0.0, squares: 0.0 });
            let parameters = call.accept_all(&[DataType::Double])?;
            Ok(AggregateOverload { parameters, result: DataType::Double, aggregator })
        })
    };
    vec![
        spread(
            |count, squares| (count > 1.0).then(|| squares / (count - 1.0)),
            Function::named(&["var_samp", "variance"])
                .doc("The variance of a sample; NULL for fewer than two values.")
                .example("var_samp(x) FROM VALUES (1), (5) AS t(x)", "8.0"),
        ),
        spread(
            |count, squares| (count > 0.0).then(|| squares / count),
            Function::named(&["var_pop"])
                .doc("The variance of a whole population.")
                .example("var_pop(x) FROM VALUES (1), (5) AS t(x)", "4.0"),
        ),
        spread(
            |count, squares| (count > 1.0).then(|| (squares / (count - 1.0)).sqrt()),
            Function::named(&["stddev_samp", "stddev", "std"])
                .doc("The standard deviation of a sample; NULL for fewer than two values.")
                .example("stddev(x) FROM VALUES (1), (4), (7) AS t(x)", "3.0"),
        ),
        spread(
            |count, squares| (count > 0.0).then(|| (squares / count).sqrt()),
            Function::named(&["stddev_pop"])
                .doc("The standard deviation of a whole population.")
                .example("stddev_pop(x) FROM VALUES (1), (5) AS t(x)", "2.0"),
        ),
    ]
}

/// The result, from the count and the sum of squared distances to the mean.
type Statistic = fn(f64, f64) -> Option<f64>;

/// Welford's running mean and sum of squares, which lose no digits to cancellation.
#[derive(Clone)]
struct Moments {
    statistic: Statistic,
    count: f64,
    mean: f64,
    squares: f64,
}

impl AggregateState for Moments {
    fn update(&mut self, args: &[Datum<'_>]) -> Result<()> {
        if let Datum::Float(value) = args[0] {
            self.count += 1.0;
            let distance = value - self.mean;
            let step = distance / self.count;
            self.mean += step;
            self.squares += distance * (distance - step);
        }
        Ok(())
    }

    fn merge(&mut self, serialized: &[u8]) -> Result<()> {
        let ([count, mean, squares], []) = serialized.as_chunks() else {
            return Err(Error::internal("the state of a variance is damaged"));
        };
        let [count, mean, squares] = [*count, *mean, *squares].map(f64::from_le_bytes);
        if count > 0.0 {
            let distance = mean - self.mean;
            let step = distance / (self.count + count);
            self.squares = self.squares + squares + distance * step * self.count * count;
            self.mean += step * count;
            self.count += count;
        }
        Ok(())
    }

    fn serialize(&self, out: &mut Vec<u8>) {
        out.extend([self.count, self.mean, self.squares].map(f64::to_le_bytes).as_flattened());
    }

    fn finish<'a>(&mut self, _: &'a Bump) -> Result<Datum<'a>> {
        Ok((self.statistic)(self.count, self.squares).into())
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}
