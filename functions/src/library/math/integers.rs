//! The digits and bits of integers.

use firesteel_types::{DataType, Error, Result};

use crate::{EvalMode, Function, Overload, Request};

/// The positions in one bitmap.
const BITMAP_BITS: i64 = 32 * 1024;

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["factorial"])
            .doc("The product of 1 to n; NULL unless n is between 0 and 20.")
            .example("factorial(6)", "720")
            .body(|n: i32| (0..=20).contains(&n).then(|| (1..=i64::from(n)).product::<i64>())),
        Function::named(&["bin"])
            .doc("The bigint in base 2; a negative one in two's complement.")
            .example("bin(10)", "1010")
            .body(|n: i64| format!("{n:b}")),
        Function::named(&["conv"])
            .doc(
                "conv(digits, from, to): a 64-bit number in another base, signed if `to` is \
                 negative.",
            )
            .example("conv('ff', 16, 8)", "377")
            .example("conv('FFFFFFFFFFFFFFFE', 16, -10)", "-2")
            .scalar(3, |call| {
                let mode = call.mode;
                let overload = call.typed(move |digits: &str, from: i32, to: i32| {
                    convert_base(digits.trim_matches(' '), from, to, mode)
                })?;
                Ok(Overload { can_fail: mode == EvalMode::Ansi, ..overload })
            }),
        Function::named(&["bit_count"])
            .doc("The number of bits that are set in the integer or boolean, taken as a bigint.")
            .example("bit_count(11)", "3")
            .scalar(1, |call| {
                let is_flag = *call.type_of(0) == DataType::Boolean;
                let parameters =
                    vec![if is_flag { DataType::Boolean } else { call.accept_integer(0)? }];
                let overload = Overload::rows(parameters, DataType::Int, |args, _| {
                    Ok((args[0].as_i64().count_ones() as i32).into())
                });
                Ok(overload.infallible())
            }),
        Function::named(&["bit_get", "getbit"])
            .doc("The integer's bit at a position that counts from 0, the lowest.")
            .example("bit_get(4, 2)", "1")
            .scalar(2, bit_get),
        Function::named(&["bitmap_bucket_number"])
            .doc("Which bitmap has the bit that stands for the number.")
            .example("bitmap_bucket_number(32769)", "2")
            .body(|n: i64| if n > 0 { 1 + (n - 1) / BITMAP_BITS } else { n / BITMAP_BITS }),
        Function::named(&["bitmap_bit_position"])
            .doc("Which bit of its bitmap stands for the number.")
            .example("bitmap_bit_position(32770)", "1")
            .body(|n: i64| if n > 0 { (n - 1) % BITMAP_BITS } else { -(n % BITMAP_BITS) }),
        Function::named(&["bitmap_count"])
            .doc("The number of bits that are set in a binary value.")
            .example("bitmap_count(X'0F01')", "5")
            .scalar(1, |call| match call.type_of(0) {
                DataType::Binary => call.typed(|bitmap: &[u8]| {
                    bitmap.iter().map(|byte| i64::from(byte.count_ones())).sum::<i64>()
                }),
                _ => Err(call.wrong_type(0, &DataType::Binary.quoted())),
            }),
    ]
}

fn bit_get(call: &Request<'_>) -> Result<Overload> {
    let parameters = call.accept_all(&[call.accept_integer(0)?, DataType::Int])?;
    let bits = 8 * parameters[0].repr().width() as i32;
    Ok(Overload::rows(parameters, DataType::Byte, move |args, _| match args[1].as_i32() {
        position if (0..bits).contains(&position) => Ok((args[0].as_i64() >> position & 1).into()),
        position => Err(Error::new(
            "INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE",
            format!("An integer of {bits} bits has no bit {position}."),
        )),
    }))
}

fn convert_base(text: &str, from: i32, to: i32, mode: EvalMode) -> Result<Option<String>> {
    let (from, signed, to) = (from as u32, to < 0, to.unsigned_abs());
    if text.is_empty() || !(2..=36).contains(&from) || !(2..=36).contains(&to) {
        return Ok(None);
    }
    let mut negative = text.starts_with('-');
    let mut digits = text[negative.into()..].chars().map_while(|digit| digit.to_digit(from));
    let append = |sum: u64, digit: u32| sum.checked_mul(from.into())?.checked_add(digit.into());
    let mut value = match digits.try_fold(0, append) {
        None if mode == EvalMode::Ansi => {
            let message = format!("'{text}' in base {from} does not fit in 64 bits.");
            return Err(Error::new("ARITHMETIC_OVERFLOW", message));
        }
        value => value.unwrap_or(u64::MAX),
    };
    match (signed, value.cast_signed() < 0) {
        (true, true) => (value, negative) = (value.wrapping_neg(), true),
        (false, true) if negative => value = u64::MAX,
        (false, false) if negative => value = value.wrapping_neg(),
        _ => {}
    }
    let to = u64::from(to);
    let quotients = std::iter::successors(Some(value), |rest| (*rest >= to).then(|| rest / to));
    let digits = quotients.filter_map(|rest| char::from_digit((rest % to) as u32, 36));
    let backwards: String = digits.chain((signed && negative).then_some('-')).collect();
    Ok(Some(backwards.chars().rev().map(|digit| digit.to_ascii_uppercase()).collect()))
}
