//! Values that differ from row to row.
//!
//! Each task has a sequence of its own for a call with a seed, as each partition has in Spark.

use bumpalo::Bump;
use data_encoding::HEXLOWER;
use firesteel_types::{DataType, Datum, Error, Result};

use crate::decimal::Digits;
use crate::library::hash::murmur3;
use crate::task::{StateKey, TaskIdentity, current_task};
use crate::typed::Output;
use crate::{Function, Nulls, Overload, Request, Term};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["rand", "random"])
            .doc("rand([seed]): a random double, at least 0 and below 1.")
            .example("rand(0)", "0.7604953758285915")
            .scalar(0..=1, |call| {
                drawn(call, vec![], DataType::Double, |random, _| Ok(random.double().into()))
            }),
        Function::named(&["randn"])
            .doc("randn([seed]): a random double from the standard normal distribution.")
            .example("randn(1)", "1.6845611254444919")
            .scalar(0..=1, |call| {
                drawn(call, vec![], DataType::Double, |random, _| Ok(random.normal().into()))
            }),
        Function::named(&["uniform"])
            .doc("uniform(min, max[, seed]): a random number between two constants, of their type.")
            .example("uniform(0, 100, 0)", "76")
            .expansion(2..=3, uniform),
        Function::named(&["randstr"])
            .doc("randstr(length[, seed]): a random string of ASCII letters and digits.")
            .example("randstr(3, 2)", "sWM")
            .scalar(1..=2, random_string),
        Function::named(&["uuid"])
            .doc("uuid([seed]): a random UUID of version 4.")
            .example("uuid() LIKE '________-____-4___-____-____________'", "true")
            .scalar(0..=1, uuid),
        Function::named(&["spark_partition_id"])
            .doc("The number of the partition that the row is in, from 0.")
            .example("spark_partition_id()", "0")
            .scalar(0, |_| {
                Ok(changing(Overload::rows(vec![], DataType::Int, |_, _| {
                    Ok(Datum::Int(current_task().partition as i128))
                })))
            }),
        Function::named(&["monotonically_increasing_id"])
            .doc("A bigint that no other row gets, and that grows from row to row within a task.")
            .example("monotonically_increasing_id()", "0")
            .scalar(0, |_| {
                Ok(changing(Overload::rows(vec![], DataType::Long, |_, _| {
                    let first = |task: TaskIdentity| (task.number << 33) as i64;
                    Ok(StateKey::ROW_IDS
                        .with(first, |next| std::mem::replace(next, *next + 1))
                        .into())
                })))
            }),
    ]
}

/// Spark's xorshift generator, with the methods of `java.util.Random`.
struct Generator {
    state: u64,
    spare_normal: Option<f64>,
}

impl Generator {
    fn new(seed: i64) -> Self {
        let low = murmur3(&seed.to_be_bytes(), 0x3C07_4A61);
        let high = murmur3(&seed.to_be_bytes(), low);
        Self { state: (high as u64) << 32 | u64::from(low as u32), spare_normal: None }
    }

    fn bits(&mut self, count: u32) -> u64 {
        self.state ^= self.state << 21;
        self.state ^= self.state >> 35;
        self.state ^= self.state << 4;
        self.state & (u64::MAX >> (64 - count))
    }

    fn double(&mut self) -> f64 {
        (self.bits(26) << 27 | self.bits(27)) as f64 / (1_u64 << 53) as f64
    }

    /// Marsaglia's polar method, which gives two values at a time.
    fn normal(&mut self) -> f64 {
        if let Some(spare) = self.spare_normal.take() {
            return spare;
        }
        loop {
            let [x, y] = [(); 2].map(|()| 2.0 * self.double() - 1.0);
            let square = x * x + y * y;
            if square < 1.0 && square != 0.0 {
                let factor = (-2.0 * libm::log(square) / square).sqrt();
                self.spare_normal = Some(y * factor);
                return x * factor;
            }
        }
    }
}

fn changing(overload: Overload) -> Overload {
    Overload { deterministic: false, ..overload.infallible().with_nulls(Nulls::Never) }
}

/// A function that may have a seed after its `parameters`. A NULL seed counts as 0.
fn drawn(
    call: &Request<'_>,
    mut parameters: Vec<DataType>,
    result: DataType,
    draw: impl for<'a> Fn(&mut Generator, &'a Bump) -> Result<Datum<'a>> + Send + Sync + 'static,
) -> Result<Overload> {
    let index = parameters.len();
    let Some(seed) = call.args.get(index) else {
        return Ok(changing(Overload::rows(parameters, result, move |_, arena| {
            let start = |task: TaskIdentity| Generator::new(task.seed(task.entropy as i64));
            StateKey::UNSEEDED.with(start, |random| draw(random, arena))
        })));
    };
    if !matches!(seed.data_type, DataType::Int | DataType::Long | DataType::Null) {
        return Err(call.wrong_type(index, "\"INT\" or \"BIGINT\""));
    }
    let value = call.constant(index);
    let value =
        value.map_err(|cause| Error::new("SEED_EXPRESSION_IS_UNFOLDABLE", cause.message()))?;
    let (key, first_seed) = (StateKey::unique(), value.as_i64());
    parameters.push(seed.data_type.clone());
    Ok(changing(Overload::rows(parameters, result, move |_, arena| {
        key.with(|task| Generator::new(task.seed(first_seed)), |random| draw(random, arena))
    })))
}

fn uniform(call: &Request<'_>) -> Result<Term> {
    for index in 0..call.args.len() {
        call.constant(index)?;
        if !call.type_of(index).is_numeric() && *call.type_of(index) != DataType::Null {
            return Err(call.wrong_type(index, "a number"));
        }
    }
    let (a, b) = (call.type_of(0), call.type_of(1));
    let covers = |(a, b): (Digits, Digits)| a.union(b) == a;
    let result = match (a, b) {
        (DataType::Null, _) | (_, DataType::Null) => &DataType::Double,
        (DataType::Decimal { .. }, DataType::Decimal { .. }) => {
            if Digits::of(a).zip(Digits::of(b)).is_some_and(covers) { a } else { b }
        }
        _ => std::cmp::max_by_key(a, b, |of| (of.is_floating(), of.is_decimal(), of.repr())),
    };
    let [min, max] = [0, 1].map(|index| Term::Arg(index).cast(DataType::Double));
    let seed = (call.args.len() == 3).then(|| Term::Arg(2).cast(DataType::Long));
    let width = Term::call("-", [max, min.clone()]);
    let offset = Term::call("*", [width, Term::call("rand", Vec::from_iter(seed))]);
    Ok(Term::call("+", [min, offset]).cast(result.clone()))
}

fn random_string(call: &Request<'_>) -> Result<Overload> {
    const ALPHABET: &[u8; 62] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let length = call.constant_as(0, DataType::Int)?.datum().as_i32();
    let length = usize::try_from(length).map_err(|_| call.out_of_range(0, "at least 0"))?;
    drawn(call, vec![DataType::Int], DataType::String, move |random, arena| {
        let pick = |_| ALPHABET[(random.bits(32) as i32 % 62).unsigned_abs() as usize];
        Ok(Datum::Bytes(arena.alloc_slice_fill_with(length, pick)))
    })
}

fn uuid(call: &Request<'_>) -> Result<Overload> {
    if !call.args.is_empty() {
        return drawn(call, vec![], DataType::String, |random, arena| {
            uuid_text(std::array::from_fn(|_| (random.bits(32) >> 24) as u8)).write(arena)
        });
    }
    // The generator's 64 bits of state would be too few to keep the UUIDs of all runs apart.
    Ok(changing(Overload::rows(vec![], DataType::String, |_, arena| {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(Error::internal)?;
        uuid_text(bytes).write(arena)
    })))
}

fn uuid_text(mut bytes: [u8; 16]) -> String {
    bytes[6] = bytes[6] & 0x0F | 0x40;
    bytes[8] = bytes[8] & 0x3F | 0x80;
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| HEXLOWER.encode(&bytes[group])).join("-")
}
