//! KLL sketches, which give the ranks and quantiles of numbers.

use std::ops::RangeInclusive;
use std::sync::Arc;

use bumpalo::Bump;
use datasketches::codec::Value;
use datasketches::common::NonNanFloat;
use datasketches::common::SearchCriteria::Inclusive;
use datasketches::kll::KllSketch;
use firesteel_types::DataType::{Binary, Byte, Double, Float, Int, Long, Short};
use firesteel_types::{DataType, Datum, Error, Result, Sequence};
use twox_hash::XxHash64;

use super::arguments::invalid_sketch;
use super::kll_description::describe;
use super::state::{Builder, Merger, building, merging};
use crate::library::shorthands::array_of;
use crate::typed::Output;
use crate::{AggregateOverload, Function, Overload, Request};

/// The error of a rank falls about in proportion to `k`.
const K: RangeInclusive<i32> = 8..=65_535;
/// The library has too few levels for more values.
const MOST_VALUES: u64 = 1 << 60;

macro_rules! example {
    ($function:literal, $suffix:literal, $rest:literal) => {
        concat!(
            $function,
            $suffix,
            "(kll_sketch_agg_",
            $suffix,
            "(",
            $suffix,
            "(id))",
            $rest,
            " FROM range(8)"
        )
    };
}

/// The functions for one type of number, in which three is written as `$three`.
macro_rules! functions_for {
    ($item:ty, $suffix:literal, $three:literal) => {
        vec![
            Function::named(&[concat!("kll_sketch_agg_", $suffix)])
                .doc(concat!(
                    "kll_sketch_agg_",
                    $suffix,
                    "(x[, k]): a KLL sketch of the numbers. A larger k (8 to 65535, by default \
                     200) makes it more exact."
                ))
                .example(example!("kll_sketch_get_n_", $suffix, ")"), "8")
                .aggregate(1..=2, bind_building::<$item>),
            Function::named(&[concat!("kll_merge_agg_", $suffix)])
                .doc(concat!(
                    "kll_merge_agg_",
                    $suffix,
                    "(sketch[, k]): the union of KLL sketches, by default with the k of the first."
                ))
                .example(
                    concat!(
                        "kll_sketch_get_n_",
                        $suffix,
                        "(kll_merge_agg_",
                        $suffix,
                        "(s)) FROM ",
                        "(SELECT kll_sketch_agg_",
                        $suffix,
                        "(",
                        $suffix,
                        "(id)) AS s ",
                        "FROM range(8) GROUP BY id % 3)"
                    ),
                    "8",
                )
                .aggregate(1..=2, bind_merging::<$item>),
            Function::named(&[concat!("kll_sketch_merge_", $suffix)])
                .doc("The union of two KLL sketches, with the k of the first.")
                .example(
                    concat!(
                        "kll_sketch_get_n_",
                        $suffix,
                        "(kll_sketch_merge_",
                        $suffix,
                        "(s, s)) FROM ",
                        "(SELECT kll_sketch_agg_",
                        $suffix,
                        "(",
                        $suffix,
                        "(id)) AS s FROM range(8))"
                    ),
                    "16",
                )
                .scalar(2, bind_merge::<$item>),
            Function::named(&[concat!("kll_sketch_get_n_", $suffix)])
                .doc("The number of values that a KLL sketch has seen.")
                .example(example!("kll_sketch_get_n_", $suffix, ")"), "8")
                .scalar(1, bind_count::<$item>),
            Function::named(&[concat!("kll_sketch_get_quantile_", $suffix)])
                .doc(concat!(
                    "kll_sketch_get_quantile_",
                    $suffix,
                    "(sketch, rank): the value at a constant rank from 0 to 1, or the values at \
                     an array of them."
                ))
                .example(example!("kll_sketch_get_quantile_", $suffix, ", 0.5)"), $three)
                .scalar(2, bind_quantile::<$item>),
            Function::named(&[concat!("kll_sketch_get_rank_", $suffix)])
                .doc(concat!(
                    "kll_sketch_get_rank_",
                    $suffix,
                    "(sketch, x): the share of the values that are at most a constant, or the \
                     shares for an array of them."
                ))
                .example(example!("kll_sketch_get_rank_", $suffix, ", array(1, 9))"), "[0.25, 1.0]")
                .scalar(2, bind_rank::<$item>),
            Function::named(&[concat!("kll_sketch_to_string_", $suffix)])
                .doc("A description of a KLL sketch, in lines.")
                .example(example!("kll_sketch_to_string_", $suffix, ") RLIKE ' N +: 8'"), "true")
                .scalar(1, bind_description::<$item>),
        ]
    };
}

pub(super) fn declare() -> Vec<Function> {
    let mut functions = functions_for!(i64, "bigint", "3");
    functions.extend(functions_for!(NonNanFloat<f32>, "float", "3.0"));
    functions.extend(functions_for!(NonNanFloat<f64>, "double", "3.0"));
    functions
}

pub(super) trait Item: Value + Copy + Ord + Send + Sync + 'static {
    const TYPE: DataType;
    /// The types that a sketch is built from.
    const SOURCES: &[DataType];
    /// Its word in the name of the sketch's Java class.
    const PLURAL: &str;
    /// `None` for NaN.
    fn read(value: Datum<'_>) -> Option<Self>;
    fn datum(self) -> Datum<'static>;
}

impl Item for i64 {
    const TYPE: DataType = Long;
    const SOURCES: &[DataType] = &[Byte, Short, Int, Long];
    const PLURAL: &str = "Longs";

    fn read(value: Datum<'_>) -> Option<Self> {
        Some(value.as_i64())
    }

    fn datum(self) -> Datum<'static> {
        self.into()
    }
}

impl Item for NonNanFloat<f32> {
    const TYPE: DataType = Float;
    const SOURCES: &[DataType] = &[Float];
    const PLURAL: &str = "Floats";

    fn read(value: Datum<'_>) -> Option<Self> {
        Self::new(value.as_f64() as f32).ok()
    }

    fn datum(self) -> Datum<'static> {
        self.into_inner().into()
    }
}

impl Item for NonNanFloat<f64> {
    const TYPE: DataType = Double;
    const SOURCES: &[DataType] = &[Float, Double];
    const PLURAL: &str = "Doubles";

    fn read(value: Datum<'_>) -> Option<Self> {
        Self::new(value.as_f64()).ok()
    }

    fn datum(self) -> Datum<'static> {
        self.into_inner().into()
    }
}

/// An empty sketch with the `k` of the second argument, if there is one.
fn sized_sketch<T: Item>(call: &Request<'_>) -> Result<Option<KllSketch<T>>> {
    let sketch = call.size_within(1, K)?.map(|k| KllSketch::new(k as u16));
    sketch.transpose().map_err(Error::internal)
}

fn bind_building<T: Item>(call: &Request<'_>) -> Result<AggregateOverload> {
    let parameters = call.exactly_after(call.exactly_one_of(0, T::SOURCES)?, &[Int])?;
    let numbers = Numbers(sized_sketch::<T>(call)?.unwrap_or_default());
    Ok(building(parameters, numbers, Union::<T> { function: call.name.into(), sketch: None }))
}

fn bind_merging<T: Item>(call: &Request<'_>) -> Result<AggregateOverload> {
    let parameters = call.exactly(&[Binary, Int])?;
    Ok(merging(parameters, Union { function: call.name.into(), sketch: sized_sketch::<T>(call)? }))
}

fn bind_merge<T: Item>(call: &Request<'_>) -> Result<Overload> {
    let function: Arc<str> = call.name.into();
    Ok(Overload::rows(call.accept_all(&[Binary, Binary])?, Binary, move |args, arena| {
        let sketch = Some(read::<T>(args[0].as_bytes(), &function)?);
        let mut union = Union { function: Arc::clone(&function), sketch };
        union.add(args[1].as_bytes())?;
        union.result(arena)
    }))
}

fn bind_count<T: Item>(call: &Request<'_>) -> Result<Overload> {
    let name = call.name.to_owned();
    Ok(Overload::rows(call.accept_all(&[Binary])?, Long, move |args, _| {
        Ok((read::<T>(args[0].as_bytes(), &name)?.total_weight() as i64).into())
    }))
}

fn bind_description<T: Item>(call: &Request<'_>) -> Result<Overload> {
    let (name, environment) = (call.name.to_owned(), call.environment.clone());
    Ok(Overload::rows(call.accept_all(&[Binary])?, DataType::String, move |args, arena| {
        describe(&read::<T>(args[0].as_bytes(), &name)?, &environment).write(arena)
    }))
}

fn bind_quantile<T: Item>(call: &Request<'_>) -> Result<Overload> {
    bind_lookup::<T>(call, Double, T::TYPE, |sketch, rank, function| {
        let rank = rank.as_f64();
        if !(0.0..=1.0).contains(&rank) {
            let message = format!("A rank of `{function}` must be from 0 to 1, not {rank}.");
            return Err(Error::new("KLL_SKETCH_INVALID_QUANTILE_RANGE", message));
        }
        let item = sketch.quantile(without_noise(rank, sketch.total_weight()), Inclusive);
        Ok(item.map_err(Error::internal)?.map(T::datum).into())
    })
}

/// Among 100 values the rank 0.07 is that of the seventh, though 0.07 × 100 is a little above 7.
fn without_noise(rank: f64, count: u64) -> f64 {
    const SCALE: f64 = 1e7;
    let count = count as f64;
    let position = ((rank * count * SCALE).round() / SCALE).ceil();
    if count > SCALE { rank } else { (position - 0.5).max(0.0) / count }
}

fn bind_rank<T: Item>(call: &Request<'_>) -> Result<Overload> {
    bind_lookup::<T>(call, T::TYPE, Double, |sketch, value, function| {
        let item = T::read(value).ok_or_else(|| {
            Error::new(INVALID_SKETCH, format!("`{function}` knows no rank for NaN."))
        })?;
        Ok(sketch.rank(&item, Inclusive).into())
    })
}

type Lookup<T> = fn(&KllSketch<T>, Datum<'_>, &str) -> Result<Datum<'static>>;

/// A function that looks up its second argument, or each element of it, in a sketch.
fn bind_lookup<T: Item>(
    call: &Request<'_>,
    key: DataType,
    answer: DataType,
    lookup: Lookup<T>,
) -> Result<Overload> {
    let (key_repr, answer_repr) = (key.repr(), answer.repr());
    let (key, result) = match call.type_of(1) {
        DataType::Array(item) if item.is_string() => return Err(call.wrong_type(1, "numeric")),
        DataType::Array(_) => (DataType::array(key), DataType::array(answer)),
        _ => (key, answer),
    };
    let (name, is_array) = (call.name.to_owned(), key.is_nested());
    let parameters = call.accept_all(&[Binary, key])?;
    // A constant whose cast fails is no constant by the time of the run, where that error is raised.
    if call.result.is_none() {
        call.constant(1)?;
    }
    Ok(Overload::rows(parameters, result, move |args, arena: &Bump| {
        let sketch = read::<T>(args[0].as_bytes(), &name)?;
        if sketch.is_empty() {
            let message = format!("`{name}` has no answer for a sketch without values.");
            return Err(Error::new(INVALID_SKETCH, message));
        }
        if !is_array {
            return lookup(&sketch, args[1], &name);
        }
        let keys = Sequence::new(args[1].as_bytes()).iter(key_repr);
        let answers = keys.map(|key| lookup(&sketch, key, &name)).collect::<Result<Vec<_>>>()?;
        array_of(answers, answer_repr, arena)
    }))
}

/// A sketch drops values by chance. The seed comes from its input, so that a second attempt gives
/// the same sketch, and yet the errors of many sketches do not all lean one way.
fn seeded<T: Item>(sketch: &mut KllSketch<T>, input: &[u8]) {
    *sketch = std::mem::take(sketch).with_random_seed(XxHash64::oneshot(0, input));
}

#[derive(Clone)]
struct Numbers<T>(KllSketch<T>);

impl<T: Item> Builder for Numbers<T> {
    fn add(&mut self, args: &[Datum<'_>]) -> Result<()> {
        let Some(item) = T::read(args[0]).filter(|_| !args[0].is_null()) else { return Ok(()) };
        // Nothing is dropped before there are k values.
        if self.0.total_weight() == u64::from(self.0.k()) {
            let so_far = self.0.serialize();
            seeded(&mut self.0, &so_far);
        }
        self.0.update(item);
        Ok(())
    }

    fn sketch(&self) -> Vec<u8> {
        self.0.serialize()
    }

    fn heap_size(&self) -> usize {
        self.0.estimated_size()
    }
}

#[derive(Clone)]
struct Union<T> {
    function: Arc<str>,
    /// `None` while its `k` is not known.
    sketch: Option<KllSketch<T>>,
}

impl<T: Item> Merger for Union<T> {
    fn add(&mut self, bytes: &[u8]) -> Result<()> {
        let other = read::<T>(bytes, &self.function)?;
        let sketch = match &mut self.sketch {
            Some(sketch) => sketch,
            unset => unset.insert(KllSketch::new(other.k()).map_err(Error::internal)?),
        };
        if sketch.total_weight() + other.total_weight() > MOST_VALUES {
            return Err(too_many_values(&self.function));
        }
        seeded(sketch, &[bytes, &sketch.total_weight().to_le_bytes()].concat());
        sketch.merge(&other);
        Ok(())
    }

    fn sketch(&self) -> Vec<u8> {
        self.sketch.as_ref().unwrap_or(&KllSketch::default()).serialize()
    }

    fn heap_size(&self) -> usize {
        self.sketch.as_ref().map_or(0, KllSketch::estimated_size)
    }
}

const INVALID_SKETCH: &str = "KLL_INVALID_INPUT_SKETCH_BUFFER";

fn read<T: Item>(bytes: &[u8], function: &str) -> Result<KllSketch<T>> {
    match KllSketch::deserialize(bytes) {
        Ok(sketch) if sketch.total_weight() > MOST_VALUES => Err(too_many_values(function)),
        Ok(sketch) => Ok(sketch),
        Err(cause) => Err(invalid_sketch(INVALID_SKETCH, "KLL", function, cause.message())),
    }
}

fn too_many_values(function: &str) -> Error {
    invalid_sketch(INVALID_SKETCH, "KLL", function, "it counts too many values")
}
