//! Random parts of a frame.

use firesteel_functions::fresh_entropy;
use firesteel_planner::unresolved::ExpressionKind as Kind;
use firesteel_types::DataType;

use super::DataFrame;
use crate::functions::{array_repeat, col, explode, lit, pmod, rand, row_number, xxhash64};
use crate::{Column, Error, Result, Window};

/// The most copies of a row that a sample may expect.
const MAX_FRACTION: f64 = 1000.0;
/// The names of columns that are gone again from the result.
const DRAW: &str = "sample$draw";
const COPY: &str = "sample$copy";

/// # Samples
///
/// A seed gives the same rows in each run over the same input with the same number of threads, but
/// not the rows that Spark would pick. With `None`, one is chosen when the frame is made.
impl DataFrame {
    /// Keeps each row with the chance `fraction`.
    pub fn sample(&self, fraction: f64, seed: impl Into<Option<u64>>) -> Result<Self> {
        require_fraction(fraction, 1.0)?;
        self.filter(rand().arg(or_any(seed)).lt(fraction))
    }

    /// Has each row a random number of times, which is `fraction` on average and may be up to 1,000.
    pub fn sample_with_replacement(
        &self,
        fraction: f64,
        seed: impl Into<Option<u64>>,
    ) -> Result<Self> {
        require_fraction(fraction, MAX_FRACTION)?;
        let bounds = poisson_bounds(fraction);
        let branches = (0..).zip(&bounds).flat_map(|(n, bound)| [col(DRAW).lt(*bound), lit(n)]);
        let branches = branches.chain([lit(bounds.len() as i32)]);
        let times = Column::node(Kind::Case { has_operand: false }, branches);
        self.with_column(DRAW, rand().arg(or_any(seed)))?
            .with_column(COPY, explode(array_repeat(true, times)))?
            .drop([DRAW, COPY])
    }

    /// Frames that have each row exactly once between them, in shares that are near to `weights`.
    ///
    /// Where a row goes depends on its values and the seed, not on the order of the rows.
    pub fn random_split(&self, weights: &[f64], seed: impl Into<Option<u64>>) -> Result<Vec<Self>> {
        const STEPS: i64 = 1 << 53;
        let total: f64 = weights.iter().sum();
        if !(weights.iter().all(|weight| *weight >= 0.0) && total > 0.0 && total.is_finite()) {
            let message = format!("{weights:?} must have no negative weight, and a positive sum.");
            return Err(Error::new("INVALID_PARAMETER_VALUE", message));
        }
        let hashable = self.typed_columns().map(|(field, column)| {
            let has_map = field.data_type.contains(&|part| matches!(part, DataType::Map(..)));
            if has_map { column.cast("string") } else { column }
        });
        // A hash skips NULLs, and so would confuse rows that have one in different places.
        let parts = hashable.flat_map(|value| [value.clone().is_null(), value]);
        let hash = xxhash64(Vec::from_iter([lit(or_any(seed))].into_iter().chain(parts)));
        let among_equals = row_number().over(&Window::partition_by(DRAW).order_by(DRAW));
        let drawn = self.with_column(DRAW, hash)?;
        let drawn = drawn.with_column(DRAW, pmod(xxhash64((DRAW, among_equals)), STEPS))?;
        let bound = |parts: usize| match parts == weights.len() {
            true => STEPS,
            false => (weights[..parts].iter().sum::<f64>() / total * STEPS as f64) as i64,
        };
        let part = |at| drawn.filter(col(DRAW).between(bound(at), bound(at + 1) - 1))?.drop(DRAW);
        (0..weights.len()).map(part).collect()
    }
}

fn or_any(seed: impl Into<Option<u64>>) -> i64 {
    seed.into().unwrap_or_else(fresh_entropy).cast_signed()
}

fn require_fraction(fraction: f64, most: f64) -> Result<()> {
    if !(0.0..=most).contains(&fraction) {
        let message = format!("The fraction of this sample is from 0 to {most}, not {fraction}.");
        return Err(Error::new("INVALID_TABLESAMPLE_FRACTION", message));
    }
    Ok(())
}

/// For each count from 0, the chance of at most that many in a Poisson distribution.
fn poisson_bounds(mean: f64) -> Vec<f64> {
    // The chance of more is below one in 10^15.
    let most = (mean + 8.0 * mean.sqrt() + 10.0) as u32;
    let (mut log_chance, mut total) = (-mean, 0.0);
    let bound = |count: u32| {
        total += log_chance.exp();
        log_chance += (mean / f64::from(count + 1)).ln();
        total
    };
    (0..most).map(bound).collect()
}
