//! Sums and means of vectors, element by element.

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Repr, Result};

use super::state;
use crate::library::math::vectors::{dimension_mismatch, elements, parameters, vector};
use crate::library::shorthands::array_of;
use crate::{AggregateOverload, AggregateState, Function, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["vector_sum"])
            .doc("The sum of the vectors that have no NULL element.")
            .example(
                "vector_sum(v) FROM VALUES (array(1F, 2F)), (array(4F, 0F)) AS t(v)",
                "[5.0, 2.0]",
            )
            .aggregate(1, |call| bind(call, false)),
        Function::named(&["vector_avg"])
            .doc("The mean of the vectors that have no NULL element.")
            .example("vector_avg(v) FROM VALUES (array(1F)), (NULL), (array(4F)) AS t(v)", "[2.5]")
            .aggregate(1, |call| bind(call, true)),
    ]
}

fn bind(call: &Request<'_>, averages: bool) -> Result<AggregateOverload> {
    let empty = VectorSum { averages, count: 0, sums: vec![] };
    Ok(AggregateOverload::of(parameters(call, DataType::Null)?, vector(), empty))
}

#[derive(Clone)]
struct VectorSum {
    averages: bool,
    count: i64,
    sums: Vec<f64>,
}

impl VectorSum {
    fn add(&mut self, count: i64, sums: Vec<f64>) -> Result<()> {
        match (self.count, count) {
            (0, _) => self.sums = sums,
            (_, 0) => {}
            _ if sums.len() != self.sums.len() => {
                return Err(dimension_mismatch(self.sums.len(), sums.len()));
            }
            _ => self.sums.iter_mut().zip(sums).for_each(|(sum, more)| *sum += more),
        }
        self.count += count;
        Ok(())
    }
}

impl AggregateState for VectorSum {
    fn update(&mut self, args: &[Datum<'_>]) -> Result<()> {
        elements(args[0])
            .filter(|_| !args[0].is_null())
            .map_or(Ok(()), |vector| self.add(1, vector))
    }

    fn merge(&mut self, serialized: &[u8]) -> Result<()> {
        let mut values = state::read(serialized);
        self.add(values.next().map_or(0, Datum::as_i64), values.map(Datum::as_f64).collect())
    }

    fn serialize(&self, out: &mut Vec<u8>) {
        state::write(out, [self.count.into()]);
        state::write(out, self.sums.iter().copied().map(Datum::Float));
    }

    fn finish<'a>(&mut self, arena: &'a Bump) -> Result<Datum<'a>> {
        if self.count == 0 {
            return Ok(Datum::Null);
        }
        let divisor = if self.averages { self.count as f64 } else { 1.0 };
        array_of(self.sums.iter().map(|sum| (sum / divisor).into()), Repr::F32, arena)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.sums.capacity() * size_of::<f64>()
    }
}
