//! Bitwise aggregates of integers and of bitmaps.

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Error, Result};

use super::state;
use crate::{AggregateOverload, AggregateState, Function, Request};

const BITMAP_BYTES: usize = 4096;

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["bit_and"])
            .doc("The bits that are set in all integers.")
            .example("bit_and(x) FROM VALUES (12), (NULL), (-6) AS t(x)", "8")
            .aggregate(1, |call| of_integers(call, |a, b| a & b)),
        Function::named(&["bit_or"])
            .doc("The bits that are set in any integer.")
            .example("bit_or(x) FROM VALUES (12), (6) AS t(x)", "14")
            .aggregate(1, |call| of_integers(call, |a, b| a | b)),
        Function::named(&["bit_xor"])
            .doc("The bits that are set in an odd number of the integers.")
            .example("bit_xor(x) FROM VALUES (12), (6) AS t(x)", "10")
            .aggregate(1, |call| of_integers(call, |a, b| a ^ b)),
        Function::named(&["bitmap_construct_agg"])
            .doc("The bitmap in which the given positions, from 0 to 32767, are set.")
            .example("bitmap_count(bitmap_construct_agg(x)) FROM VALUES (9), (0), (9) AS t(x)", "2")
            .aggregate(1, |call| Ok(Bitmap::overload(call.accept(0, DataType::Long)?, false))),
        Function::named(&["bitmap_or_agg"])
            .doc("The union of bitmaps.")
            .example("bitmap_count(bitmap_or_agg(x)) FROM VALUES (X'03'), (X'0601') AS t(x)", "4")
            .aggregate(1, |call| of_bitmaps(call, false)),
        Function::named(&["bitmap_and_agg"])
            .doc("The intersection of bitmaps.")
            .example("bitmap_count(bitmap_and_agg(x)) FROM VALUES (X'03'), (X'0601') AS t(x)", "1")
            .aggregate(1, |call| of_bitmaps(call, true)),
    ]
}

fn of_integers(call: &Request<'_>, combine: fn(i64, i64) -> i64) -> Result<AggregateOverload> {
    let result = call.accept_integer(0)?;
    Ok(AggregateOverload::of(vec![result.clone()], result, Bits { combine, bits: None }))
}

#[derive(Clone)]
struct Bits {
    combine: fn(i64, i64) -> i64,
    bits: Option<i64>,
}

impl AggregateState for Bits {
    fn update(&mut self, args: &[Datum<'_>]) -> Result<()> {
        if !args[0].is_null() {
            let next = args[0].as_i64();
            self.bits = Some(self.bits.map_or(next, |bits| (self.combine)(bits, next)));
        }
        Ok(())
    }

    fn merge(&mut self, serialized: &[u8]) -> Result<()> {
        state::read(serialized).try_for_each(|bits| self.update(&[bits]))
    }

    fn serialize(&self, out: &mut Vec<u8>) {
        state::write(out, [self.bits.into()]);
    }

    fn finish<'a>(&mut self, _: &'a Bump) -> Result<Datum<'a>> {
        Ok(self.bits.into())
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}

fn of_bitmaps(call: &Request<'_>, intersects: bool) -> Result<AggregateOverload> {
    match call.type_of(0) {
        DataType::Binary => Ok(Bitmap::overload(DataType::Binary, intersects)),
        _ => Err(call.wrong_type(0, "a binary value")),
    }
}

#[derive(Clone)]
struct Bitmap {
    intersects: bool,
    bytes: [u8; BITMAP_BYTES],
}

impl Bitmap {
    fn overload(parameter: DataType, intersects: bool) -> AggregateOverload {
        let bytes = [if intersects { u8::MAX } else { 0 }; _];
        AggregateOverload::of(vec![parameter], DataType::Binary, Self { intersects, bytes })
    }
}

impl AggregateState for Bitmap {
    fn update(&mut self, args: &[Datum<'_>]) -> Result<()> {
        match args[0] {
            Datum::Bytes(bitmap) => return self.merge(bitmap),
            Datum::Int(position) if (0..8 * BITMAP_BYTES as i128).contains(&position) => {
                self.bytes[position as usize / 8] |= 1 << (position % 8);
            }
            Datum::Int(position) => {
                let message = format!("A bitmap has the positions 0 to 32767, not {position}.");
                return Err(Error::new("INVALID_BITMAP_POSITION", message));
            }
            _ => {}
        }
        Ok(())
    }

    fn merge(&mut self, serialized: &[u8]) -> Result<()> {
        for (byte, other) in
            self.bytes.iter_mut().zip(serialized.iter().chain(std::iter::repeat(&0)))
        {
            *byte = if self.intersects { *byte & other } else { *byte | other };
        }
        Ok(())
    }

    fn serialize(&self, out: &mut Vec<u8>) {
        out.extend(self.bytes);
    }

    fn finish<'a>(&mut self, arena: &'a Bump) -> Result<Datum<'a>> {
        Ok(Datum::Bytes(arena.alloc_slice_copy(&self.bytes)))
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}
