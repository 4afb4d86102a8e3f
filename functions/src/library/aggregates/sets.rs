//! The distinct values of a group, and the most frequent one.

use std::sync::Arc;

use bumpalo::Bump;
use firesteel_types::{
    DataType, Datum, Error, Repr, Result, Sequence, SequenceBuilder, Value, compare_datums,
};

use super::counts::Counts;
use super::lists::respects_nulls;
use super::state;
use super::within_group::{WithinGroup, missing_within_group, wrong_keys};
use crate::library::nested::normalize;
use crate::library::shorthands::{array_of, copy_into};
use crate::typed::Output;
use crate::{AggregateOverload, AggregateState, Function, OrderedState, Request, ValueCounts};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["collect_set"])
            .doc("An array of the distinct values, without NULL unless RESPECT NULLS follows.")
            .example("collect_set(x) FROM VALUES (0D), (NULL), (-1D), (-0D) AS t(x)", "[-1.0, 0.0]")
            .aggregate(1..=2, |call| {
                set(call, call.type_of(0), Goal::Set { keeps_null: respects_nulls(call)? })
            }),
        Function::named(&["collect_union"])
            .doc("An array of the distinct elements of all arrays, without NULL.")
            .example(
                "collect_union(x) FROM VALUES (array(1, 5)), (array(5, NULL, 7)) AS t(x)",
                "[1, 5, 7]",
            )
            .aggregate(1, |call| match call.type_of(0) {
                DataType::Array(element) => set(call, element, Goal::Union),
                _ => Err(call.wrong_type(0, "an array")),
            }),
        Function::named(&["mode"])
            .doc(
                "mode(x[, deterministic]) or mode() WITHIN GROUP (ORDER BY x): the most frequent \
                 value; among equally frequent ones, the first in order.",
            )
            .example("mode(x) FROM VALUES (3), (NULL), (NULL), (3), (NULL), (1) AS t(x)", "3")
            .example("mode() WITHIN GROUP (ORDER BY x DESC) FROM VALUES ('a'), ('b') AS t(x)", "b")
            .aggregate(0..=2, |call| match call.args {
                [] => Err(missing_within_group(call)),
                [_, flag] if flag.constant.is_none() => Err(Error::new(
                    "NON_FOLDABLE_ARGUMENT",
                    "Argument 2 of `mode` must be a constant.",
                )),
                [_, flag] if flag.data_type != DataType::Boolean => Err(Error::new(
                    "UNEXPECTED_INPUT_TYPE",
                    "Argument 2 of `mode` must be a boolean.",
                )),
                _ => Ok(mode(call, false)),
            }),
        Function::named(&["$mode_within_group"])
            .doc("`mode` of a key, whose order breaks ties.")
            .aggregate(2.., |call| {
                let within = WithinGroup::of(call)?;
                if within.written > 0 {
                    return Err(wrong_keys("With WITHIN GROUP, `mode` takes no arguments.".into()));
                }
                Ok(mode(call, within.only_key_descends(call)?))
            }),
    ]
}

fn set(call: &Request<'_>, element: &DataType, goal: Goal) -> Result<AggregateOverload> {
    if element.contains(&|part| matches!(part, DataType::Map(..))) {
        let message = format!("`{}` takes no maps, since they cannot be compared.", call.name);
        return Err(Error::new("DATATYPE_MISMATCH.UNSUPPORTED_INPUT_TYPE", message));
    }
    Ok(AggregateOverload::of(
        call.own_types(),
        DataType::array(element.clone()),
        Tally::new(element, goal),
    ))
}

fn mode(call: &Request<'_>, descending: bool) -> AggregateOverload {
    let result = call.type_of(0);
    AggregateOverload::of(
        call.own_types(),
        result.clone(),
        Tally::new(result, Goal::Mode { descending }),
    )
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    Set { keeps_null: bool },
    Union,
    Mode { descending: bool },
}

struct Question {
    goal: Goal,
    element: DataType,
    has_floats: bool,
}

#[derive(Clone)]
struct Tally {
    question: Arc<Question>,
    counts: Counts,
}

impl Tally {
    fn new(element: &DataType, goal: Goal) -> Self {
        let has_floats = element.contains(&DataType::is_floating);
        let question = Arc::new(Question { goal, element: element.clone(), has_floats });
        Self { question, counts: Counts::default() }
    }

    fn add(&mut self, value: Datum<'_>, count: i64) -> Result<()> {
        let Question { goal, element, has_floats } = &*self.question;
        match value {
            Datum::Null if *goal != (Goal::Set { keeps_null: true }) => {}
            _ if *has_floats => self.counts.add(normalize(value, element, &Bump::new())?, count),
            _ => self.counts.add(value, count),
        }
        Ok(())
    }
}

impl AggregateState for Tally {
    fn update(&mut self, args: &[Datum<'_>]) -> Result<()> {
        if self.question.goal != Goal::Union {
            return self.add(args[0], 1);
        }
        Sequence::new(args[0].as_bytes())
            .iter(self.question.element.repr())
            .try_for_each(|item| self.add(item, 1))
    }

    fn merge(&mut self, serialized: &[u8]) -> Result<()> {
        state::read_rows(serialized).try_for_each(|[value, count]| self.add(value, count.as_i64()))
    }

    fn serialize(&self, out: &mut Vec<u8>) {
        state::write(out, self.counts.iter().flat_map(|(value, count)| [value, count.into()]));
    }

    fn finish<'a>(&mut self, arena: &'a Bump) -> Result<Datum<'a>> {
        let Question { goal, element, .. } = &*self.question;
        let ascending = |a: &Datum<'_>, b: &Datum<'_>| compare_datums(*a, *b, element);
        let Goal::Mode { descending } = *goal else {
            // Sorted, so that the result does not depend on how the rows were split.
            let mut values: Vec<_> = self.counts.iter().map(|(value, _)| value).collect();
            values.sort_unstable_by(ascending);
            return array_of(values, element.repr(), arena);
        };
        let most = self.counts.iter().map(|(_, count)| count).max();
        let tied = self.counts.iter().filter(|(_, count)| Some(*count) == most);
        let tied = tied.map(|(value, _)| value);
        let first = if descending { tied.max_by(ascending) } else { tied.min_by(ascending) };
        Ok(copy_into(first.into(), arena))
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.counts.heap_size()
    }

    fn value_counts(&self) -> Option<&dyn ValueCounts> {
        Some(self)
    }
}

impl ValueCounts for Tally {
    fn value_type(&self) -> DataType {
        self.question.element.clone()
    }

    fn counts(&self) -> Box<dyn Iterator<Item = (Datum<'_>, i64)> + '_> {
        Box::new(self.counts.iter())
    }

    fn in_order(&self, _: i64) -> Box<dyn OrderedState> {
        let repr = self.question.element.repr();
        match self.question.goal {
            Goal::Mode { descending } => {
                Box::new(MostFrequent { descending, value: Value::Null, count: 0 })
            }
            _ => Box::new(AllValues { repr, array: SequenceBuilder::default(), size: 0 }),
        }
    }
}

struct MostFrequent {
    descending: bool,
    value: Value,
    count: i64,
}

impl OrderedState for MostFrequent {
    fn add(&mut self, value: Datum<'_>, count: i64) -> Result<()> {
        if count > self.count || count == self.count && self.descending {
            (self.value, self.count) = (value.to_value(), count);
        }
        Ok(())
    }

    fn finish<'a>(self: Box<Self>, arena: &'a Bump) -> Result<Datum<'a>> {
        Ok(copy_into(self.value.datum(), arena))
    }

    fn size(&self) -> usize {
        state::heap_size(&self.value)
    }
}

struct AllValues {
    repr: Repr,
    array: SequenceBuilder,
    size: usize,
}

impl OrderedState for AllValues {
    fn add(&mut self, value: Datum<'_>, _: i64) -> Result<()> {
        self.array.push(value, self.repr);
        let bytes =
            if self.repr == Repr::Bytes { value.as_bytes().len() } else { self.repr.width() };
        self.size += bytes + size_of::<u32>();
        Ok(())
    }

    fn finish<'a>(self: Box<Self>, arena: &'a Bump) -> Result<Datum<'a>> {
        self.array.finish().write(arena)
    }

    fn size(&self) -> usize {
        self.size
    }
}
