//! Approximate percentiles (Greenwald and Khanna, "Space-Efficient Online Computation of Quantile
//! Summaries"), with the batch sizes that make the answers those of Spark.

use bumpalo::Bump;
use firesteel_types::{Datum, Result, compare_floats};

use super::percentiles::Fractions;
use super::quantity::Quantity;
use super::state;
use crate::{AggregateOverload, AggregateState, Function, Request};

const DEFAULT_ACCURACY: i64 = 10_000;
const MOST_PENDING: usize = 50_000;
const COMPRESS_FROM: usize = 10_000;

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["percentile_approx", "approx_percentile"])
            .doc(
                "percentile_approx(x, fraction or array of them[, accuracy]): a value whose rank \
                 is off by at most the count over the accuracy, which is 10000 by default.",
            )
            .example(
                "percentile_approx(x, 0.5) FROM VALUES (1.5), (9.0), (2.5), (3.0) AS t(x)",
                "2.5",
            )
            .example(
                "percentile_approx(id * 7919 % 100003, 0.3) BETWEEN 29970 AND 30030 FROM \
                 range(100003)",
                "true",
            )
            .aggregate(2..=3, bind),
    ]
}

fn bind(call: &Request<'_>) -> Result<AggregateOverload> {
    let (quantity, fractions) = (Quantity::of(call, 0, true)?, Fractions::of(call, 1)?);
    let accuracy = match call.args.get(2) {
        None => DEFAULT_ACCURACY,
        Some(given) if given.data_type.is_integral() => {
            call.constant_within(2, 1..=i32::MAX.into())?
        }
        Some(_) => return Err(call.wrong_type(2, "an integer")),
    };
    let mut parameters = call.own_types();
    (parameters[0], parameters[1]) = (quantity.0.clone(), fractions.parameter.clone());
    let result = fractions.result_type(&quantity);
    let summary = Summary { error: 1.0 / accuracy as f64, count: 0, samples: vec![] };
    Ok(AggregateOverload::of(
        parameters,
        result,
        Quantiles { quantity, fractions, summary, pending: vec![] },
    ))
}

#[derive(Clone, Copy)]
struct Sample {
    value: f64,
    /// How far its least possible rank is above that of the sample before.
    gap: i64,
    /// How far its rank may be above the least.
    doubt: i64,
}

#[derive(Clone)]
struct Summary {
    error: f64,
    count: i64,
    samples: Vec<Sample>,
}

impl Summary {
    /// The most that a sample's gap and doubt may add up to among `count` values.
    fn slack(&self, count: i64) -> f64 {
        2.0 * self.error * count as f64
    }

    fn insert(&mut self, mut values: Vec<f64>) {
        values.sort_unstable_by(|a, b| compare_floats(*a, *b));
        let mut old = std::mem::take(&mut self.samples).into_iter().peekable();
        for (index, &value) in values.iter().enumerate() {
            self.samples.extend(std::iter::from_fn(|| {
                old.next_if(|old| compare_floats(old.value, value).is_le())
            }));
            self.count += 1;
            let is_extreme =
                self.samples.is_empty() || old.peek().is_none() && index + 1 == values.len();
            let doubt = if is_extreme { 0 } else { self.slack(self.count) as i64 };
            self.samples.push(Sample { value, gap: 1, doubt });
        }
        self.samples.extend(old);
    }

    /// Folds samples into their successors where the slack allows it; the smallest always stays.
    fn compress(&mut self) {
        let (slack, mut kept) = (self.slack(self.count), Vec::<Sample>::new());
        for (index, sample) in self.samples.iter().enumerate().rev() {
            match kept.last_mut() {
                Some(next)
                    if index > 0 && ((sample.gap + next.gap + next.doubt) as f64) < slack =>
                {
                    next.gap += sample.gap
                }
                _ => kept.push(*sample),
            }
        }
        kept.reverse();
        self.samples = kept;
    }

    fn merge(&mut self, others: Vec<Sample>) {
        let counts = [self.count, others.iter().map(|sample| sample.gap).sum()];
        let sides = [std::mem::take(&mut self.samples), others];
        let mut taken = [0, 0];
        while let [Some(ours), Some(theirs)] = [0, 1].map(|side| sides[side].get(taken[side])) {
            let side = usize::from(compare_floats(ours.value, theirs.value).is_ge());
            let mut sample = sides[side][taken[side]];
            // Between two samples of the other side, its rank there is in doubt too.
            if taken[1 - side] > 0 {
                sample.doubt += self.slack(counts[1 - side]) as i64;
            }
            self.samples.push(sample);
            taken[side] += 1;
        }
        self.samples.extend(sides[0][taken[0]..].iter().chain(&sides[1][taken[1]..]));
        self.count += counts[1];
        if !counts.contains(&0) {
            self.compress();
        }
    }

    /// For a summary that is not empty.
    fn value_at(&self, fraction: f64) -> f64 {
        let tolerance =
            self.samples.iter().map(|sample| sample.gap + sample.doubt).max().unwrap_or(0) / 2;
        let (rank, mut least) = ((fraction * self.count as f64).ceil() as i64, 0);
        let is_close = |sample: &&Sample| {
            least += sample.gap;
            (least + sample.doubt - tolerance..=least + tolerance).contains(&rank)
        };
        let found = match fraction {
            low if low <= self.error => self.samples.first(),
            high if high >= 1.0 - self.error => None,
            _ => self.samples.iter().find(is_close),
        };
        found.or(self.samples.last()).map_or(f64::NAN, |sample| sample.value)
    }
}

#[derive(Clone)]
struct Quantiles {
    quantity: Quantity,
    fractions: Fractions,
    summary: Summary,
    pending: Vec<f64>,
}

impl Quantiles {
    fn complete_summary(&self) -> Summary {
        let mut summary = self.summary.clone();
        if !self.pending.is_empty() {
            summary.insert(self.pending.clone());
            summary.compress();
        }
        summary
    }
}

impl AggregateState for Quantiles {
    fn update(&mut self, args: &[Datum<'_>]) -> Result<()> {
        self.pending.extend(self.quantity.read(args[0]));
        if self.pending.len() == MOST_PENDING {
            self.summary.insert(std::mem::take(&mut self.pending));
            if self.summary.samples.len() >= COMPRESS_FROM {
                self.summary.compress();
            }
        }
        Ok(())
    }

    fn merge(&mut self, serialized: &[u8]) -> Result<()> {
        let sample = |[value, gap, doubt]: [Datum<'_>; 3]| Sample {
            value: value.as_f64(),
            gap: gap.as_i64(),
            doubt: doubt.as_i64(),
        };
        self.summary.merge(state::read_rows(serialized).map(sample).collect());
        Ok(())
    }

    fn serialize(&self, out: &mut Vec<u8>) {
        for Sample { value, gap, doubt } in self.complete_summary().samples {
            state::write(out, [value.into(), gap.into(), doubt.into()]);
        }
    }

    fn finish<'a>(&mut self, arena: &'a Bump) -> Result<Datum<'a>> {
        let summary = self.complete_summary();
        if summary.count == 0 {
            return Ok(Datum::Null);
        }
        self.fractions.answer(&self.quantity, |fraction| summary.value_at(fraction), arena)
    }

    fn size(&self) -> usize {
        size_of::<Self>()
            + self.summary.samples.capacity() * size_of::<Sample>()
            + self.pending.capacity() * size_of::<f64>()
    }
}
