//! The values in the rows that have the largest or the smallest keys.

use std::cmp::Ordering;

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Repr, Result, Value, compare_datums};

use super::state::{self, heap_size};
use crate::compare::require_order;
use crate::library::shorthands::{array_of, copy_into};
use crate::{AggregateOverload, AggregateState, Function, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["max_by"])
            .doc(
                "max_by(x, key[, count]): x in the row with the largest key, or an array of x in \
                 that many such rows.",
            )
            .example("max_by(x, k) FROM VALUES ('a', 2), ('b', NULL), ('c', 1) AS t(x, k)", "a")
            .aggregate(2..=3, |call| leaders(call, true)),
        Function::named(&["min_by"])
            .doc(
                "min_by(x, key[, count]): x in the row with the smallest key, or an array of x \
                 in that many such rows.",
            )
            .example(
                "min_by(x, k, 2) FROM VALUES ('a', 2), ('b', 3), ('c', 1) AS t(x, k)",
                "[c, a]",
            )
            .aggregate(2..=3, |call| leaders(call, false)),
    ]
}

fn leaders(call: &Request<'_>, descending: bool) -> Result<AggregateOverload> {
    require_order(call.name, call.type_of(1))?;
    let count = (call.args.len() == 3).then(|| call.constant_within(2, 1..=100_000)).transpose()?;
    let value = call.type_of(0).clone();
    let empty = Leaders {
        ranking: Ranking { key: call.type_of(1).clone(), descending },
        array: count.map(|count| (count as usize, value.repr())),
        rows: vec![],
        heap_size: 0,
    };
    let result = if count.is_some() { DataType::array(value) } else { value };
    Ok(AggregateOverload::of(call.own_types(), result, empty))
}

#[derive(Clone)]
struct Ranking {
    key: DataType,
    descending: bool,
}

impl Ranking {
    /// The better key comes first.
    fn compare(&self, a: Datum<'_>, b: Datum<'_>) -> Ordering {
        let ascending = compare_datums(a, b, &self.key);
        if self.descending { ascending.reverse() } else { ascending }
    }
}

#[derive(Clone)]
struct Leaders {
    ranking: Ranking,
    /// The most elements and their form, if the result is an array.
    array: Option<(usize, Repr)>,
    /// Values with their keys.
    rows: Vec<[Value; 2]>,
    heap_size: usize,
}

impl Leaders {
    fn keep_best(&mut self, count: usize) {
        self.rows.sort_by(|[_, a], [_, b]| self.ranking.compare(a.datum(), b.datum()));
        self.rows.truncate(count);
        self.heap_size = self.rows.as_flattened().iter().map(heap_size).sum();
    }
}

impl AggregateState for Leaders {
    fn update(&mut self, args: &[Datum<'_>]) -> Result<()> {
        let (value, key) = (args[0], args[1]);
        match (self.array, self.rows.first()) {
            _ if key.is_null() => return Ok(()),
            (None, Some([_, best])) if self.ranking.compare(best.datum(), key).is_lt() => {
                return Ok(());
            }
            // As in Spark, a tie goes to the later row, but in an array to the earlier one.
            (None, _) => self.keep_best(0),
            (Some((count, _)), _) if self.rows.len() >= 2 * count => self.keep_best(count),
            _ => {}
        }
        self.heap_size += value.as_bytes().len() + key.as_bytes().len();
        self.rows.reserve_exact(usize::from(self.rows.is_empty()));
        self.rows.push([value.to_value(), key.to_value()]);
        Ok(())
    }

    fn merge(&mut self, serialized: &[u8]) -> Result<()> {
        state::read_rows::<2>(serialized).try_for_each(|row| self.update(&row))
    }

    fn serialize(&self, out: &mut Vec<u8>) {
        state::write(out, self.rows.as_flattened().iter().map(Value::datum));
    }

    fn finish<'a>(&mut self, arena: &'a Bump) -> Result<Datum<'a>> {
        match self.array {
            Some((count, repr)) if !self.rows.is_empty() => {
                self.keep_best(count);
                array_of(self.rows.iter().map(|[value, _]| value.datum()), repr, arena)
            }
            _ => Ok(copy_into(self.rows.first().map(|[value, _]| value.datum()).into(), arena)),
        }
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.rows.capacity() * size_of::<[Value; 2]>() + self.heap_size
    }
}
