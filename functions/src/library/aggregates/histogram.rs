//! A histogram of a stream (Ben-Haim and Tom-Tov, "A Streaming Parallel Decision Tree Algorithm").

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Field, Repr, Result, SequenceBuilder, compare_floats};

use super::quantity::Quantity;
use super::state;
use crate::library::java::JavaRandom;
use crate::library::shorthands::array_of;
use crate::{AggregateOverload, AggregateState, Function};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["histogram_numeric"])
            .doc(
                "histogram_numeric(x, bins): the centres (x) and heights (y) of at most that \
                 many bins, found by joining the closest ones.",
            )
            .example(
                "histogram_numeric(x, 2) FROM VALUES (1), (20), (3) AS t(x)",
                "[{2, 2.0}, {20, 1.0}]",
            )
            .aggregate(2, |call| {
                let quantity = Quantity::of(call, 0, true)?;
                let most_bins = call.constant_within(1, 2..=i32::MAX.into())? as usize;
                let bin = [Field::new("x", quantity.0.clone()), Field::new("y", DataType::Double)];
                let parameters = vec![quantity.0.clone(), call.type_of(1).clone()];
                let empty = Histogram {
                    quantity,
                    most_bins,
                    bins: vec![],
                    random: JavaRandom::new(TIE_SEED),
                };
                Ok(AggregateOverload::of(
                    parameters,
                    DataType::array(DataType::Struct(bin.into())),
                    empty,
                ))
            }),
    ]
}

/// Spark picks among equally close pairs of bins at random, from this seed.
const TIE_SEED: u64 = 31_183;

#[derive(Clone)]
struct Histogram {
    quantity: Quantity,
    most_bins: usize,
    /// Centres in ascending order, with their heights.
    bins: Vec<(f64, f64)>,
    random: JavaRandom,
}

impl Histogram {
    fn add(&mut self, centre: f64, height: f64) {
        match self.bins.binary_search_by(|bin| compare_floats(bin.0, centre)) {
            Ok(same) => self.bins[same].1 += height,
            Err(at) => self.bins.insert(at, (centre, height)),
        }
    }

    fn trim(&mut self) {
        while self.bins.len() > self.most_bins {
            let (mut closest, mut least, mut ties) = (0, f64::INFINITY, 1.0);
            for (index, pair) in self.bins.windows(2).enumerate() {
                let distance = pair[1].0 - pair[0].0;
                if distance < least {
                    (closest, least, ties) = (index, distance, 1.0);
                } else if distance == least {
                    ties += 1.0;
                    if self.random.fraction() <= 1.0 / ties {
                        closest = index;
                    }
                }
            }
            let ((left, left_height), (right, right_height)) =
                (self.bins[closest], self.bins.remove(closest + 1));
            let height = left_height + right_height;
            self.bins[closest] =
                (left * (left_height / height) + right / height * right_height, height);
        }
    }
}

impl AggregateState for Histogram {
    fn update(&mut self, args: &[Datum<'_>]) -> Result<()> {
        if let Some(value) = self.quantity.read(args[0]) {
            self.add(value, 1.0);
            self.trim();
        }
        Ok(())
    }

    fn merge(&mut self, serialized: &[u8]) -> Result<()> {
        state::read_rows(serialized)
            .for_each(|[centre, height]| self.add(centre.as_f64(), height.as_f64()));
        self.trim();
        Ok(())
    }

    fn serialize(&self, out: &mut Vec<u8>) {
        state::write(
            out,
            self.bins.iter().flat_map(|&(centre, height)| [centre.into(), height.into()]),
        );
    }

    fn finish<'a>(&mut self, arena: &'a Bump) -> Result<Datum<'a>> {
        if self.bins.is_empty() {
            return Ok(Datum::Null);
        }
        let encode = |&(centre, height): &(f64, f64)| {
            let mut bin = SequenceBuilder::default();
            bin.push(self.quantity.write(centre), self.quantity.0.repr());
            bin.push(height.into(), Repr::F64);
            bin.finish()
        };
        let bins = self.bins.iter().map(encode).collect::<Result<Vec<_>>>()?;
        array_of(bins.iter().map(|bin| Datum::Bytes(bin)), Repr::Bytes, arena)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.bins.capacity() * size_of::<(f64, f64)>()
    }
}
