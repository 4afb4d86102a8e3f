//! `min`, `max` and `mode` of values with collated strings, each of which comes with its collation
//! key. Of values that are equal, the first stands for all.

use std::cmp::Ordering;
use std::sync::Arc;

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Result, Value, compare_datums};
use rustc_hash::FxHashMap;

use super::state::{self, heap_size};
use crate::library::nested::normalize;
use crate::library::shorthands::copy_into;
use crate::{AggregateOverload, AggregateState, Function, KeyOrder, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["$collated_min"])
            .doc("The first value with the smallest key.")
            .aggregate(2, |call| Ok(extreme(call, Ordering::Less))),
        Function::named(&["$collated_max"])
            .doc("The first value with the largest key.")
            .aggregate(2, |call| Ok(extreme(call, Ordering::Greater))),
        Function::named(&["$collated_mode"])
            .doc("The first value with the most frequent key. An order of the keys may follow.")
            .aggregate(2..=3, mode),
    ]
}

fn extreme(call: &Request<'_>, better: Ordering) -> AggregateOverload {
    let empty = Extreme { key_type: call.type_of(1).clone(), better, best: None };
    AggregateOverload::of(call.own_types(), call.type_of(0).clone(), empty)
}

#[derive(Clone)]
struct Extreme {
    key_type: DataType,
    better: Ordering,
    /// A value and its key.
    best: Option<[Value; 2]>,
}

impl AggregateState for Extreme {
    fn update(&mut self, args: &[Datum<'_>]) -> Result<()> {
        let (value, key) = (args[0], args[1]);
        let is_beaten = |[_, best]: &[Value; 2]| {
            compare_datums(key, best.datum(), &self.key_type) == self.better
        };
        if !key.is_null() && self.best.as_ref().is_none_or(is_beaten) {
            self.best = Some([value.to_value(), key.to_value()]);
        }
        Ok(())
    }

    fn merge(&mut self, serialized: &[u8]) -> Result<()> {
        state::read_rows::<2>(serialized).try_for_each(|row| self.update(&row))
    }

    fn serialize(&self, out: &mut Vec<u8>) {
        state::write(out, self.best.iter().flatten().map(Value::datum));
    }

    fn finish<'a>(&mut self, arena: &'a Bump) -> Result<Datum<'a>> {
        Ok(copy_into(self.best.as_ref().map(|[value, _]| value.datum()).into(), arena))
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.best.iter().flatten().map(heap_size).sum::<usize>()
    }
}

fn mode(call: &Request<'_>) -> Result<AggregateOverload> {
    let orders = if call.args.len() == 3 { KeyOrder::decode(call.constant(2)?) } else { vec![] };
    let empty = Mode {
        key_type: call.type_of(1).clone(),
        descending: orders.first().is_some_and(|order| order.descending),
        counts: FxHashMap::default(),
        heap_size: 0,
    };
    Ok(AggregateOverload::of(call.own_types(), call.type_of(0).clone(), empty))
}

#[derive(Clone)]
struct Mode {
    key_type: DataType,
    /// Whether a tie goes to the largest key.
    descending: bool,
    /// For each key, the first value that has it and how many do.
    counts: FxHashMap<Arc<[u8]>, (Value, i64)>,
    heap_size: usize,
}

impl Mode {
    fn add(&mut self, value: Datum<'_>, key: &[u8], count: i64) {
        if let Some((_, known)) = self.counts.get_mut(key) {
            *known += count;
            return;
        }
        self.heap_size += value.as_bytes().len() + key.len();
        self.counts.insert(key.into(), (value.to_value(), count));
    }
}

impl AggregateState for Mode {
    fn update(&mut self, args: &[Datum<'_>]) -> Result<()> {
        if let Datum::Bytes(key) = normalize(args[1], &self.key_type, &Bump::new())? {
            self.add(args[0], key, 1);
        }
        Ok(())
    }

    fn merge(&mut self, serialized: &[u8]) -> Result<()> {
        for [value, key, count] in state::read_rows(serialized) {
            self.add(value, key.as_bytes(), count.as_i64());
        }
        Ok(())
    }

    fn serialize(&self, out: &mut Vec<u8>) {
        for (key, (value, count)) in &self.counts {
            state::write(out, [value.datum(), Datum::Bytes(key), (*count).into()]);
        }
    }

    fn finish<'a>(&mut self, arena: &'a Bump) -> Result<Datum<'a>> {
        let best = self.counts.iter().max_by(|(a, (_, count_of_a)), (b, (_, count_of_b))| {
            let ascending = compare_datums(Datum::Bytes(a), Datum::Bytes(b), &self.key_type);
            let tie = if self.descending { ascending } else { ascending.reverse() };
            count_of_a.cmp(count_of_b).then(tie)
        });
        Ok(copy_into(best.map(|(_, (value, _))| value.datum()).into(), arena))
    }

    fn size(&self) -> usize {
        let entry = size_of::<(Arc<[u8]>, (Value, i64))>();
        size_of::<Self>() + self.counts.capacity() * entry + self.heap_size
    }
}
