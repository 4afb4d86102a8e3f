//! The hash by which Hive before version 3 chooses a row's bucket, as Spark computes it.

use firesteel_types::{DataType, Datum, Sequence, with_stack};

use crate::library::arithmetic::float::normalized;
use crate::{Function, Nulls, Overload};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["$hive_hash"])
            .doc("Hive's hash of the arguments, without its sign bit.")
            .scalar(1.., |call| {
                let types = call.own_types();
                let overload = Overload::rows(types.clone(), DataType::Int, move |args, _| {
                    let hashes = args.iter().zip(&types).map(|(value, of)| hash(*value, of));
                    Ok((combined(hashes) & i32::MAX).into())
                });
                Ok(overload.infallible().with_nulls(Nulls::Never))
            }),
    ]
}

fn combined(hashes: impl Iterator<Item = i32>) -> i32 {
    hashes.fold(0, |sum, hash| sum.wrapping_mul(31).wrapping_add(hash))
}

fn hash(value: Datum<'_>, data_type: &DataType) -> i32 {
    match data_type {
        _ if value.is_null() => 0,
        _ if data_type.is_string() || *data_type == DataType::Binary => {
            combined(value.as_bytes().iter().map(|byte| byte.cast_signed().into()))
        }
        DataType::Float => (normalized(value.as_f64()) as f32).to_bits().cast_signed(),
        DataType::Double => hash_long(normalized(value.as_f64()).to_bits().cast_signed()),
        DataType::Decimal { scale, .. } => hash_decimal(value.as_i128(), *scale),
        DataType::Timestamp | DataType::TimestampNtz => {
            let (seconds, micros) = (value.as_i64() / 1_000_000, value.as_i64() % 1_000_000);
            hash_long((seconds << 30) | (micros * 1000))
        }
        DataType::Array(_) | DataType::Struct(_) => with_stack(|| {
            let items = Sequence::new(value.as_bytes());
            combined((0..items.len()).map(|index| {
                let item = data_type.item_type(index);
                hash(items.get(index, item.repr()), item)
            }))
        }),
        _ if data_type.repr().width() <= 4 => value.as_i32(),
        _ => hash_long(value.as_i64()),
    }
}

fn hash_long(value: i64) -> i32 {
    (value ^ (value >> 32)) as i32
}

/// That of Java's `BigDecimal`, without the zeros at the end of its fraction.
fn hash_decimal(mut unscaled: i128, mut scale: u8) -> i32 {
    while scale > 0 && unscaled % 10 == 0 {
        unscaled /= 10;
        scale -= 1;
    }
    let words = [96, 64, 32, 0].map(|shift| (unscaled.unsigned_abs() >> shift) as i32);
    let signed = combined(words.into_iter()).wrapping_mul(unscaled.signum() as i32);
    combined([signed, scale.into()].into_iter())
}
