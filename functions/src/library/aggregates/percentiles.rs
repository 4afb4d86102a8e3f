//! Exact percentiles.

use std::sync::Arc;

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Error, Repr, Result, Sequence, compare_floats};

use super::quantity::Quantity;
use super::state;
use super::within_group::{WithinGroup, missing_within_group};
use crate::interval::{DAY_TO_SECOND, YEAR_TO_MONTH};
use crate::library::shorthands::array_of;
use crate::{AggregateOverload, AggregateState, Function, OrderedState, Request, ValueCounts};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["median"])
            .doc(
                "The middle of the numbers, times or intervals, or the mean of the two in the \
                 middle.",
            )
            .example("median(x) FROM VALUES (8), (1), (NULL), (2), (3) AS t(x)", "2.5")
            .aggregate(1, |call| {
                let half = Fractions { values: [0.5].into(), parameter: DataType::Double };
                Question::new(call, 0, half).map(|question| question.overload(call.own_types()))
            }),
        Function::named(&["percentile"])
            .doc(
                "percentile(x, fraction or array of them[, frequency]): the value that the \
                 fraction of all values lies below, interpolated.",
            )
            .example("percentile(x, array(0.25, 1)) FROM VALUES (2), (4) AS t(x)", "[2.5, 4.0]")
            .example("percentile(x, 0.5, n) FROM VALUES (2, 1), (4, 2) AS t(x, n)", "4.0")
            .aggregate(2..=3, percentile),
        Function::named(&["percentile_cont"])
            .doc(
                "percentile_cont(fraction) WITHIN GROUP (ORDER BY x): the value at that fraction \
                 of the order, interpolated.",
            )
            .example(
                "percentile_cont(0.25) WITHIN GROUP (ORDER BY x DESC) FROM VALUES (2), (4) AS \
                 t(x)",
                "3.5",
            )
            .aggregate(1, |call| Err(missing_within_group(call))),
        Function::named(&["percentile_disc"])
            .doc(
                "percentile_disc(fraction) WITHIN GROUP (ORDER BY x): the first value by which \
                 that fraction of all values has come.",
            )
            .example(
                "percentile_disc(0.5) WITHIN GROUP (ORDER BY x) FROM VALUES (2), (4) AS t(x)",
                "2.0",
            )
            .aggregate(1, |call| Err(missing_within_group(call))),
        Function::named(&["$percentile_cont_within_group"])
            .doc("The interpolated percentile of a key.")
            .aggregate(2.., |call| of_key(call, true)),
        Function::named(&["$percentile_disc_within_group"])
            .doc("The percentile of a key that is one of its values.")
            .aggregate(2.., |call| of_key(call, false)),
    ]
}

/// The constant fraction, or array of fractions, that a percentile is asked for.
#[derive(Clone)]
pub(super) struct Fractions {
    values: Arc<[f64]>,
    pub parameter: DataType,
}

impl Fractions {
    pub fn of(call: &Request<'_>, index: usize) -> Result<Self> {
        let is_array = matches!(call.type_of(index), DataType::Array(_));
        let parameter = if is_array { DataType::array(DataType::Double) } else { DataType::Double };
        let given = call.constant_as(index, parameter.clone())?;
        call.given_constant(index)?;
        let values: Vec<_> = match is_array {
            true => Sequence::new(given.datum().as_bytes()).iter(Repr::F64).collect(),
            false => vec![given.datum()],
        };
        if given.is_null() || values.iter().any(|value| value.is_null()) {
            return Err(call.wrong_type(index, "a number, or an array of numbers without NULL"));
        }
        if !values.iter().all(|value| (0.0..=1.0).contains(&value.as_f64())) {
            return Err(call.out_of_range(index, "from 0 to 1"));
        }
        Ok(Self { values: values.into_iter().map(Datum::as_f64).collect(), parameter })
    }

    pub fn result_type(&self, each: &Quantity) -> DataType {
        if self.parameter == DataType::Double {
            each.0.clone()
        } else {
            DataType::array(each.0.clone())
        }
    }

    /// The result, given the value at each fraction.
    pub fn answer<'a>(
        &self,
        each: &Quantity,
        value_at: impl Fn(f64) -> f64,
        arena: &'a Bump,
    ) -> Result<Datum<'a>> {
        let mut answers = self.values.iter().map(|fraction| each.write(value_at(*fraction)));
        if self.parameter == DataType::Double || self.values.is_empty() {
            return Ok(answers.next().into());
        }
        array_of(answers, each.0.repr(), arena)
    }
}

fn percentile(call: &Request<'_>) -> Result<AggregateOverload> {
    let (fractions, mut parameters) = (Fractions::of(call, 1)?, call.own_types());
    parameters[1] = fractions.parameter.clone();
    let has_frequency = parameters.len() == 3;
    if has_frequency && !parameters[2].is_integral() && parameters[2] != DataType::Null {
        return Err(call.wrong_type(2, "an integer"));
    }
    Ok(Question { has_frequency, ..Question::new(call, 0, fractions)? }.overload(parameters))
}

fn of_key(call: &Request<'_>, interpolates: bool) -> Result<AggregateOverload> {
    let within = WithinGroup::of(call)?;
    if within.written != 1 {
        return Err(Request { args: &call.args[..within.written], ..*call }.wrong_count("1"));
    }
    let descending = within.only_key_descends(call)?;
    let (fractions, mut parameters) = (Fractions::of(call, 0)?, call.own_types());
    parameters[0] = fractions.parameter.clone();
    Ok(Question { descending, interpolates, ..Question::new(call, 1, fractions)? }
        .overload(parameters))
}

struct Question {
    /// The argument with the values.
    index: usize,
    given: Quantity,
    result: Quantity,
    fractions: Fractions,
    has_frequency: bool,
    descending: bool,
    interpolates: bool,
}

impl Question {
    fn new(call: &Request<'_>, index: usize, fractions: Fractions) -> Result<Self> {
        let given = Quantity::of(call, index, false)?;
        let result = Quantity(match given.0 {
            DataType::YearMonthInterval(..) => YEAR_TO_MONTH,
            DataType::DayTimeInterval(..) => DAY_TO_SECOND,
            DataType::Time(digits) => DataType::Time(digits),
            _ => DataType::Double,
        });
        Ok(Self {
            index,
            given,
            result,
            fractions,
            has_frequency: false,
            descending: false,
            interpolates: true,
        })
    }

    /// Among `total` values: the ascending ranks, from 0, of the two that `fraction` lies between,
    /// and how far it is from the first to the second.
    fn ranks(&self, fraction: f64, total: i64) -> ([i64; 2], f64) {
        let last = total - 1;
        let position = match self.interpolates {
            true => fraction * last as f64,
            false => (fraction * total as f64).ceil() - 1.0,
        };
        let ranks = [position.floor(), position.ceil()].map(|rank| {
            let rank = (rank as i64).clamp(0, last);
            if self.descending { last - rank } else { rank }
        });
        (ranks, position - position.floor())
    }

    fn overload(self, mut parameters: Vec<DataType>) -> AggregateOverload {
        parameters[self.index] = self.given.0.clone();
        let result = self.fractions.result_type(&self.result);
        AggregateOverload::of(
            parameters,
            result,
            Values { question: Arc::new(self), counts: vec![], total: 0 },
        )
    }
}

#[derive(Clone)]
struct Values {
    question: Arc<Question>,
    /// Values with their frequencies; one may be there several times.
    counts: Vec<(f64, i64)>,
    total: i64,
}

impl Values {
    /// Fewer entries are not worth a sort to save memory.
    const COMPACT_FROM: usize = 4096;

    fn add(&mut self, value: f64, count: i64) -> Result<()> {
        self.total = self.total.checked_add(count).ok_or_else(|| {
            Error::new("ARITHMETIC_OVERFLOW", "The sum of a percentile's frequencies is too large.")
        })?;
        if self.counts.len() == self.counts.capacity() && self.counts.len() >= Self::COMPACT_FROM {
            self.compact();
            self.counts.reserve(self.counts.len());
        }
        self.counts.push((value, count));
        Ok(())
    }

    fn compact(&mut self) {
        // Every NaN is the greatest, whatever its sign.
        let key = |value: f64| match value.to_bits() as i64 {
            _ if value.is_nan() => i64::MAX,
            bits => bits ^ (bits >> 63 & i64::MAX),
        };
        self.counts.sort_unstable_by_key(|(value, _)| key(*value));
        self.counts.dedup_by(|next, kept| {
            let is_same = compare_floats(next.0, kept.0).is_eq();
            kept.1 += if is_same { next.1 } else { 0 };
            is_same
        });
    }
}

impl AggregateState for Values {
    fn update(&mut self, args: &[Datum<'_>]) -> Result<()> {
        let Question { index, ref given, has_frequency, .. } = *self.question;
        match (given.read(args[index]), if has_frequency { args[2].as_i64() } else { 1 }) {
            (None, _) | (_, 0) => Ok(()),
            (_, negative @ ..0) => {
                let message = format!("A frequency must not be negative, as {negative} is.");
                Err(Error::new("NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION", message))
            }
            (Some(value), count) => self.add(value, count),
        }
    }

    fn merge(&mut self, serialized: &[u8]) -> Result<()> {
        state::read_rows(serialized)
            .try_for_each(|[value, count]| self.add(value.as_f64(), count.as_i64()))
    }

    fn serialize(&self, out: &mut Vec<u8>) {
        state::write(
            out,
            self.counts.iter().flat_map(|&(value, count)| [value.into(), count.into()]),
        );
    }

    fn finish<'a>(&mut self, arena: &'a Bump) -> Result<Datum<'a>> {
        if self.total == 0 {
            return Ok(Datum::Null);
        }
        self.compact();
        let question = &*self.question;
        let at_rank = |mut before: i64| {
            let found = self.counts.iter().find(|(_, count)| {
                before -= count;
                before < 0
            });
            found.map_or(f64::NAN, |(value, _)| *value)
        };
        let value_at = |fraction: f64| {
            let (ranks, share) = question.ranks(fraction, self.total);
            match ranks.map(at_rank) {
                [low, high] if compare_floats(low, high).is_eq() => low,
                [low, high] => low + share * (high - low),
            }
        };
        question.fractions.answer(&question.result, value_at, arena)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.counts.capacity() * size_of::<(f64, i64)>()
    }

    fn value_counts(&self) -> Option<&dyn ValueCounts> {
        Some(self)
    }
}

impl ValueCounts for Values {
    fn value_type(&self) -> DataType {
        DataType::Double
    }

    fn counts(&self) -> Box<dyn Iterator<Item = (Datum<'_>, i64)> + '_> {
        Box::new(self.counts.iter().map(|&(value, count)| (value.into(), count)))
    }

    fn in_order(&self, total: i64) -> Box<dyn OrderedState> {
        let question = Arc::clone(&self.question);
        let fractions = question.fractions.values.iter().filter(|_| total > 0);
        let mut wanted = Vec::from_iter(fractions.flat_map(|it| question.ranks(*it, total).0));
        wanted.sort_unstable_by(|a, b| b.cmp(a));
        Box::new(WantedValues { kept: Values { question, counts: vec![], total: 0 }, wanted })
    }
}

/// Counts a value whose ranks nobody asks for as the one before it.
struct WantedValues {
    kept: Values,
    /// The ranks that are still to come, descending.
    wanted: Vec<i64>,
}

impl OrderedState for WantedValues {
    fn add(&mut self, value: Datum<'_>, count: i64) -> Result<()> {
        let Values { counts, total, .. } = &mut self.kept;
        *total += count;
        let mut is_wanted = false;
        while self.wanted.pop_if(|rank| *rank < *total).is_some() {
            is_wanted = true;
        }
        match counts.last_mut() {
            Some((_, of_last)) if !is_wanted => *of_last += count,
            _ => counts.push((value.as_f64(), count)),
        }
        Ok(())
    }

    fn finish<'a>(mut self: Box<Self>, arena: &'a Bump) -> Result<Datum<'a>> {
        self.kept.finish(arena)
    }

    fn size(&self) -> usize {
        self.kept.size()
    }
}
