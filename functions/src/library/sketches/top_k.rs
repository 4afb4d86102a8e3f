//! `approx_top_k`, and its steps as functions of their own.
//!
//! They hand each other a *state*: a struct of the sketch, the number of items that it tracks, a NULL
//! of the items' type, and that type as text.

use bumpalo::Bump;
use firesteel_types::DataType::{Binary, Int, Long};
use firesteel_types::{DataType, Datum, Error, Field, Repr, Result, Sequence, SequenceBuilder};

use super::arguments::invalid_sketch;
use super::frequent_items::FrequentItems;
use super::item_type::ItemType;
use super::state::{Builder, Merger, building};
use crate::library::aggregates::state::{read_rows, write};
use crate::library::shorthands::array_of;
use crate::typed::Output;
use crate::{AggregateOverload, AggregateState, Function, Overload, Request};

const DEFAULT_K: i32 = 5;
const DEFAULT_TRACKED: i32 = 10_000;
const MOST_TRACKED: i32 = 1_000_000;

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["approx_top_k"])
            .doc(
                "approx_top_k(x[, k[, maxItemsTracked]]): the k (by default 5) most frequent \
                 values with their counts, which are exact for up to maxItemsTracked (by default \
                 10000) distinct values.",
            )
            .example("approx_top_k(least(id, 2), 1) FROM range(6)", "[{2, 4}]")
            .aggregate(1..=3, bind_top_k),
        Function::named(&["approx_top_k_accumulate"])
            .doc(
                "approx_top_k_accumulate(x[, maxItemsTracked]): the state of `approx_top_k`, to be \
                 stored or combined.",
            )
            .example("approx_top_k_accumulate(id, 50).maxItemsTracked FROM range(6)", "50")
            .aggregate(1..=2, bind_accumulate),
        Function::named(&["approx_top_k_combine"])
            .doc(
                "approx_top_k_combine(state[, maxItemsTracked]): the union of states, which \
                 without a size must all have the same.",
            )
            .example(
                "approx_top_k_estimate(approx_top_k_combine(s), 1) FROM (SELECT \
                 approx_top_k_accumulate(least(id, 2)) AS s FROM range(6) GROUP BY id % 2)",
                "[{2, 4}]",
            )
            .aggregate(1..=2, bind_combine),
        Function::named(&["approx_top_k_estimate"])
            .doc("approx_top_k_estimate(state[, k]): the k most frequent values of a state.")
            .example(
                "approx_top_k_estimate(approx_top_k_accumulate(id > 0)) FROM range(6)",
                "[{true, 5}, {false, 1}]",
            )
            .scalar(1..=2, bind_estimate),
    ]
}

fn item_type(call: &Request<'_>) -> Result<ItemType> {
    ItemType::new(call.type_of(0))?
        .ok_or_else(|| call.unfit(0, "a number, a string, a boolean, a date or a time"))
}

fn item_type_of_state(call: &Request<'_>) -> Result<ItemType> {
    let item_type = match call.type_of(0) {
        DataType::Struct(fields) => match Vec::from_iter(fields.iter().map(|it| &it.data_type))[..]
        {
            [Binary, Int, item, DataType::String] => ItemType::new(item)?,
            _ => None,
        },
        DataType::Null => None,
        _ => return Err(call.wrong_type(0, "a struct")),
    };
    item_type.ok_or_else(|| call.unfit(0, "a state from `approx_top_k_accumulate`"))
}

/// The parameters of a function whose arguments after the first are counts.
fn parameters(call: &Request<'_>) -> Result<Vec<DataType>> {
    call.accept_all(&[call.type_of(0).clone(), Int, Int])
}

fn positive_constant(call: &Request<'_>, index: usize, name: &str) -> Result<Option<i32>> {
    if index >= call.args.len() {
        return Ok(None);
    }
    let value = call.constant_as(index, Int).map_err(|_| call.unfit(index, "a constant"))?;
    let function = call.name;
    match value.datum() {
        Datum::Null => {
            let message = format!("The {name} of `{function}` must not be NULL.");
            Err(Error::new("APPROX_TOP_K_NULL_ARG", message))
        }
        Datum::Int(count @ ..=0) => {
            let message = format!("The {name} of `{function}` must be positive, not {count}.");
            Err(Error::new("APPROX_TOP_K_NON_POSITIVE_ARG", message))
        }
        count => Ok(Some(count.as_i32())),
    }
}

fn tracked_at(call: &Request<'_>, index: usize) -> Result<Option<i32>> {
    let tracked = positive_constant(call, index, "maxItemsTracked")?;
    if tracked.is_some_and(|tracked| tracked > MOST_TRACKED) {
        let message = format!("`{}` tracks at most {MOST_TRACKED} items.", call.name);
        return Err(Error::new("APPROX_TOP_K_MAX_ITEMS_TRACKED_EXCEEDS_LIMIT", message));
    }
    Ok(tracked)
}

fn require_tracked(k: i32, tracked: i32) -> Result<()> {
    if tracked < k {
        let message = format!("A sketch that tracks {tracked} items cannot give the top {k}.");
        return Err(Error::new("APPROX_TOP_K_MAX_ITEMS_TRACKED_LESS_THAN_K", message));
    }
    Ok(())
}

fn ranking_type(item_type: &ItemType) -> DataType {
    let entry = [Field::new("item", item_type.data_type().clone()), Field::new("count", Long)];
    DataType::array(DataType::Struct(entry.into()))
}

fn state_type(item_type: &ItemType) -> DataType {
    let fields = [
        Field::new("sketch", Binary),
        Field::new("maxItemsTracked", Int),
        Field::new("itemDataType", item_type.data_type().clone()),
        Field::new("itemDataTypeDDL", DataType::String),
    ];
    DataType::Struct(fields.into())
}

fn bind_top_k(call: &Request<'_>) -> Result<AggregateOverload> {
    let (parameters, item_type) = (parameters(call)?, item_type(call)?);
    let k = positive_constant(call, 1, "k")?.unwrap_or(DEFAULT_K);
    let tracked = tracked_at(call, 2)?.unwrap_or(DEFAULT_TRACKED);
    require_tracked(k, tracked)?;
    let (result, sketch) = (ranking_type(&item_type), FrequentItems::new(item_type, tracked));
    let merger = Union { sketch: sketch.clone(), outcome: Outcome::Ranking { k } };
    Ok(AggregateOverload { result, ..building(parameters, sketch, merger) })
}

fn bind_accumulate(call: &Request<'_>) -> Result<AggregateOverload> {
    let (parameters, item_type) = (parameters(call)?, item_type(call)?);
    let tracked = tracked_at(call, 1)?.unwrap_or(DEFAULT_TRACKED);
    let (result, sketch) = (state_type(&item_type), FrequentItems::new(item_type, tracked));
    let merger = Union { sketch: sketch.clone(), outcome: Outcome::State { tracked } };
    Ok(AggregateOverload { result, ..building(parameters, sketch, merger) })
}

fn bind_combine(call: &Request<'_>) -> Result<AggregateOverload> {
    let (parameters, item_type) = (parameters(call)?, item_type_of_state(call)?);
    let (result, given) = (state_type(&item_type), tracked_at(call, 1)?);
    let sketch = FrequentItems::new(item_type, given.unwrap_or(MOST_TRACKED));
    Ok(AggregateOverload::of(parameters, result, Combination { sketch, given, of_inputs: None }))
}

fn bind_estimate(call: &Request<'_>) -> Result<Overload> {
    let (parameters, item_type) = (parameters(call)?, item_type_of_state(call)?);
    let k = positive_constant(call, 1, "k")?.unwrap_or(DEFAULT_K);
    Ok(Overload::rows(parameters, ranking_type(&item_type), move |args, arena| {
        let (sketch, tracked) = read_state(args[0], &item_type)?;
        require_tracked(k, tracked)?;
        Outcome::Ranking { k }.of(&read(sketch, &item_type)?, arena)
    }))
}

/// The sketch in a state, and the number of items that it tracks.
fn read_state<'a>(state: Datum<'a>, item_type: &ItemType) -> Result<(&'a [u8], i32)> {
    let fields = Sequence::new(state.as_bytes());
    let (declared, expected) = (fields.get(3, Repr::Bytes).as_bytes(), item_type.declaration());
    // A union of states widens the type of their third field, but not the items in their sketches.
    if !declared.eq_ignore_ascii_case(expected.as_bytes()) {
        let declared = String::from_utf8_lossy(declared);
        let message = format!("A state of `{declared}` is used as one of `{expected}`.");
        return Err(Error::new("APPROX_TOP_K_SKETCH_TYPE_NOT_MATCH", message));
    }
    Ok((fields.get(0, Repr::Bytes).as_bytes(), fields.get(1, Repr::I32).as_i32()))
}

fn read(sketch: &[u8], item_type: &ItemType) -> Result<FrequentItems> {
    FrequentItems::deserialize(sketch, item_type).ok_or_else(|| invalid("they are damaged"))
}

fn merge_into(sketch: &mut FrequentItems, other: &[u8]) -> Result<()> {
    let other = read(other, sketch.item_type())?;
    sketch.merge(&other).ok_or_else(|| invalid("its counts overflow"))
}

fn invalid(cause: &str) -> Error {
    invalid_sketch("FAILED_FUNCTION_CALL", "frequent items", "approx_top_k", cause)
}

#[derive(Clone, Copy)]
enum Outcome {
    Ranking { k: i32 },
    State { tracked: i32 },
}

impl Outcome {
    fn of<'a>(self, sketch: &FrequentItems, arena: &'a Bump) -> Result<Datum<'a>> {
        let item_type = sketch.item_type();
        let item_repr = item_type.data_type().repr();
        let packed = |fields: &[(Datum<'_>, Repr)]| {
            let mut packed = SequenceBuilder::default();
            fields.iter().for_each(|(value, repr)| packed.push(*value, *repr));
            packed.finish()
        };
        match self {
            Self::Ranking { k } => {
                let top = sketch.ranking().into_iter().take(k as usize);
                let top = top.map(|(item, n)| packed(&[(item, item_repr), (n.into(), Repr::I64)]));
                let top = top.collect::<Result<Vec<_>>>()?;
                array_of(top.iter().map(|entry| Datum::Bytes(entry)), Repr::Bytes, arena)
            }
            Self::State { tracked } => packed(&[
                (Datum::Bytes(&sketch.serialize()), Repr::Bytes),
                (tracked.into(), Repr::I32),
                (Datum::Null, item_repr),
                (item_type.declaration().as_str().into(), Repr::Bytes),
            ])
            .write(arena),
        }
    }
}

impl Builder for FrequentItems {
    fn add(&mut self, args: &[Datum<'_>]) -> Result<()> {
        self.add(args[0], 1);
        Ok(())
    }

    fn sketch(&self) -> Vec<u8> {
        self.serialize()
    }

    fn heap_size(&self) -> usize {
        self.heap_size()
    }
}

#[derive(Clone)]
struct Union {
    sketch: FrequentItems,
    outcome: Outcome,
}

impl Merger for Union {
    fn add(&mut self, sketch: &[u8]) -> Result<()> {
        merge_into(&mut self.sketch, sketch)
    }

    fn sketch(&self) -> Vec<u8> {
        self.sketch.serialize()
    }

    fn heap_size(&self) -> usize {
        self.sketch.heap_size()
    }

    fn result<'a>(&self, arena: &'a Bump) -> Result<Datum<'a>> {
        self.outcome.of(&self.sketch, arena)
    }
}

#[derive(Clone)]
struct Combination {
    sketch: FrequentItems,
    /// The number of items to track, if the call has one.
    given: Option<i32>,
    /// The number that the states so far track.
    of_inputs: Option<i32>,
}

impl Combination {
    fn add(&mut self, sketch: &[u8], tracked: i32) -> Result<()> {
        let earlier = *self.of_inputs.get_or_insert(tracked);
        if self.given.is_none() && earlier != tracked {
            let message = format!(
                "The states track {earlier} and {tracked} items. Give `approx_top_k_combine` the \
                 number to track."
            );
            return Err(Error::new("APPROX_TOP_K_SKETCH_SIZE_NOT_MATCH", message));
        }
        merge_into(&mut self.sketch, sketch)
    }
}

impl AggregateState for Combination {
    fn update(&mut self, args: &[Datum<'_>]) -> Result<()> {
        if args[0].is_null() {
            return Ok(());
        }
        let (sketch, tracked) = read_state(args[0], self.sketch.item_type())?;
        self.add(sketch, tracked)
    }

    fn merge(&mut self, serialized: &[u8]) -> Result<()> {
        read_rows(serialized)
            .try_for_each(|[sketch, tracked]| self.add(sketch.as_bytes(), tracked.as_i32()))
    }

    fn serialize(&self, out: &mut Vec<u8>) {
        if let Some(tracked) = self.of_inputs {
            write(out, [Datum::Bytes(&self.sketch.serialize()), tracked.into()]);
        }
    }

    fn finish<'a>(&mut self, arena: &'a Bump) -> Result<Datum<'a>> {
        let tracked = self.given.or(self.of_inputs).unwrap_or(DEFAULT_TRACKED);
        Outcome::State { tracked }.of(&self.sketch, arena)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.sketch.heap_size()
    }
}
