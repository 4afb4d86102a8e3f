//! Approximate distinct counts by HyperLogLog++, with Spark's hash and registers.

use std::sync::LazyLock;

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Error, Result};

use crate::library::hash::xxhash64;
use crate::{AggregateOverload, AggregateState, Function, Request};

const DEFAULT_DEVIATION: f64 = 0.05;

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["approx_count_distinct"])
            .doc(
                "approx_count_distinct(x[, deviation]): an estimate of the number of distinct \
                 values, with a relative standard deviation of 0.05 by default.",
            )
            .example("approx_count_distinct(id % 1000) FROM range(3000)", "1026")
            .example("approx_count_distinct(id) FROM range(5000)", "4671")
            .aggregate(1..=2, bind),
    ]
}

fn bind(call: &Request<'_>) -> Result<AggregateOverload> {
    let deviation = match call.args.get(1).map(|arg| &arg.data_type) {
        None => DEFAULT_DEVIATION,
        Some(DataType::Double | DataType::Decimal { .. }) => {
            call.constant_as(1, DataType::Double)?.datum().as_f64()
        }
        Some(_) => return Err(call.wrong_type(1, "a constant fraction")),
    };
    let index_bits = (2.0 * (1.106 / deviation).log2()).ceil();
    if !(4.0..=24.0).contains(&index_bits) {
        let message = format!("The deviation of `{}` must be from 0.0003 to 0.39.", call.name);
        return Err(Error::new("FAILED_FUNCTION_CALL", message));
    }
    let empty = Registers {
        data_type: call.type_of(0).clone(),
        index_bits: index_bits as u32,
        ranks: vec![],
    };
    Ok(AggregateOverload::of(call.own_types(), DataType::Long, empty))
}

#[derive(Clone)]
struct Registers {
    data_type: DataType,
    index_bits: u32,
    /// For each run of leading bits, the latest that the rest of a hash had its first one. It is
    /// empty until there is a value.
    ranks: Vec<u8>,
}

/// For each number of index bits from 4, the count up to which the empty registers give the better
/// estimate. The paper has 11,500 for 14 bits, where Spark has 15,500.
const LINEAR_COUNTING_LIMITS: [u32; 15] =
    [10, 20, 40, 80, 220, 400, 900, 1800, 3100, 6500, 15_500, 20_000, 50_000, 120_000, 350_000];

/// The lines of `cardinality_bias.txt`.
static MEASUREMENTS: LazyLock<Vec<Vec<f64>>> = LazyLock::new(|| {
    let lines = include_str!("cardinality_bias.txt").lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| line.split(' ').flat_map(str::parse).collect()).collect()
});

/// The mean bias at the measurements that are nearest to the `raw` estimate; 0 if there are none.
fn bias(raw: f64, index_bits: u32) -> f64 {
    const NEIGHBOURS: usize = 6;
    let Some([estimates, biases]) = MEASUREMENTS.as_chunks().0.get(index_bits as usize - 4) else {
        return 0.0;
    };
    let distance = |at: usize| (estimates[at] - raw).abs();
    let above = estimates.partition_point(|estimate| *estimate < raw);
    let mut first = (above + 1).saturating_sub(NEIGHBOURS);
    while first + NEIGHBOURS < estimates.len() && distance(first + NEIGHBOURS) < distance(first) {
        first += 1;
    }
    let nearest = &biases[first..biases.len().min(first + NEIGHBOURS)];
    nearest.iter().sum::<f64>() / nearest.len() as f64
}

impl AggregateState for Registers {
    fn update(&mut self, args: &[Datum<'_>]) -> Result<()> {
        if !args[0].is_null() {
            let (hash, bits) = (xxhash64(args[0], &self.data_type) as u64, self.index_bits);
            self.ranks.resize(1 << bits, 0);
            let rank = &mut self.ranks[(hash >> (64 - bits)) as usize];
            *rank = (*rank).max((hash << bits | 1 << (bits - 1)).leading_zeros() as u8 + 1);
        }
        Ok(())
    }

    fn merge(&mut self, serialized: &[u8]) -> Result<()> {
        self.ranks.resize(self.ranks.len().max(serialized.len()), 0);
        self.ranks.iter_mut().zip(serialized).for_each(|(rank, other)| *rank = (*rank).max(*other));
        Ok(())
    }

    fn serialize(&self, out: &mut Vec<u8>) {
        out.extend(&self.ranks);
    }

    fn finish<'a>(&mut self, _: &'a Bump) -> Result<Datum<'a>> {
        if self.ranks.is_empty() {
            return Ok(0.into());
        }
        let count = self.ranks.len() as f64;
        let empty = self.ranks.iter().filter(|rank| **rank == 0).count() as f64;
        let sum: f64 = self.ranks.iter().map(|rank| 0.5_f64.powi((*rank).into())).sum();
        let alpha = match self.index_bits {
            4 => 0.673,
            5 => 0.697,
            6 => 0.709,
            _ => 0.7213 / (1.0 + 1.079 / count),
        };
        let (raw, linear) = (alpha * count * count / sum, count * (count / empty).ln());
        let limit = LINEAR_COUNTING_LIMITS.get(self.index_bits as usize - 4);
        let are_few = raw <= 2.5 * count || limit.is_some_and(|limit| linear <= f64::from(*limit));
        let estimate = if empty > 0.0 && are_few {
            linear
        } else if raw < 5.0 * count {
            raw - bias(raw, self.index_bits)
        } else {
            raw
        };
        Ok((estimate.round() as i64).into())
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.ranks.capacity()
    }
}
