//! Positions in strings, which count characters.

use std::ops::Range;

use bumpalo::Bump;
use firesteel_types::{ByteStrings, Column, DataType, Datum, IntRange, Result, Values};

use crate::loops::map_strings;
use crate::{Emit, Function, Kernel, Overload, Reg, RegType};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["substring", "substr"])
            .doc(
                "substring(text, start[, length]): characters or bytes from a position that \
                 counts from 1, or from the end if negative.",
            )
            .example("substring('firesteel', 5, 3)", "ste")
            .example("substr('größer', -3)", "ßer")
            .scalar(2..=3, |call| {
                let text = call.accept_string_or_binary(0)?;
                let parameters = call.accept_all(&[text.clone(), DataType::Int, DataType::Int])?;
                let constant = |index| match call.args.get(index) {
                    Some(_) => call
                        .argument_as(index, &DataType::Int)
                        .constant
                        .map(|value| value.datum().as_i64()),
                    None => Some(TO_THE_END),
                };
                let kernel = Substring {
                    in_bytes: text == DataType::Binary,
                    fixed: constant(1).zip(constant(2)),
                };
                Ok(Overload::new(parameters, text, kernel).infallible())
            }),
        Function::named(&["length", "len", "char_length", "character_length"])
            .doc("The number of characters in a string, or of bytes in a binary value.")
            .example("length('größer')", "6")
            .scalar(1, |call| {
                let text = call.accept_string_or_binary(0)?;
                let kernel = Length { in_bytes: text == DataType::Binary };
                Ok(Overload::new(vec![text], DataType::Int, kernel)
                    .infallible()
                    .within(IntRange::new(0, i32::MAX.into())))
            }),
    ]
}

const TO_THE_END: i64 = i32::MAX as i64;

fn starts_char(byte: u8) -> bool {
    byte & 0xC0 != 0x80
}

pub(super) fn count_chars(text: &[u8]) -> usize {
    if text.is_ascii() {
        text.len()
    } else {
        text.iter().filter(|byte| starts_char(**byte)).count()
    }
}

/// The position of the byte that is `count` characters after the one at `from`, or the end.
#[inline]
pub(super) fn skip_chars(text: &[u8], from: usize, count: usize) -> usize {
    if count >= text.len() - from {
        return text.len();
    }
    if count == 0 || text[from..=from + count].is_ascii() {
        return from + count;
    }
    (from + 1..text.len()).filter(|at| starts_char(text[*at])).nth(count - 1).unwrap_or(text.len())
}

struct Substring {
    in_bytes: bool,
    /// The position and the length, if both are constant.
    fixed: Option<(i64, i64)>,
}

impl Substring {
    #[inline]
    fn bounds(&self, text: &[u8], position: i64, length: i64) -> Range<usize> {
        let start = match position {
            0.. => (position - 1).max(0),
            _ if self.in_bytes => text.len() as i64 + position,
            _ => count_chars(text) as i64 + position,
        };
        let (skipped, taken) = (start.max(0) as usize, (length + start.min(0)).max(0) as usize);
        if self.in_bytes {
            return skipped.min(text.len())..(skipped + taken).min(text.len());
        }
        let first = skip_chars(text, 0, skipped);
        first..skip_chars(text, first, taken)
    }
}

impl Kernel for Substring {
    fn call<'a>(&self, args: &[Datum<'a>], _: &'a Bump) -> Result<Datum<'a>> {
        let (text, length) =
            (args[0].as_bytes(), args.get(2).map_or(TO_THE_END, |length| length.as_i64()));
        Ok(text[self.bounds(text, args[1].as_i64(), length)].into())
    }

    fn batch(&self, args: &[Column]) -> Option<Column> {
        let (strings, (position, length)) = (args[0].values.strings()?, self.fixed?);
        let cut = |(text, offset): (&[u8], &u32)| {
            let bounds = self.bounds(text, position, length);
            (offset + bounds.start as u32, offset + bounds.end as u32)
        };
        let (starts, ends): (Vec<u32>, Vec<u32>) =
            strings.iter().zip(strings.starts()).map(cut).unzip();
        Some(
            Values::Bytes(ByteStrings::new(starts.into(), ends.into(), strings.data().clone()))
                .into(),
        )
    }

    fn emit(&self, ir: &mut dyn Emit, args: &[Reg]) -> Option<Reg> {
        let (position, length) =
            self.fixed.filter(|(position, length)| *position >= 0 && *length >= 0)?;
        let start = i128::from(position - 1).max(0);
        let end = start + i128::from(length);
        let [zero, start, end, past_end] =
            [0, start, end, end + 1].map(|at| ir.int(RegType::Int, at));
        if !self.in_bytes {
            let head = ir.bytes_slice(args[0], zero, past_end);
            call_unless_ascii(ir, head);
        }
        Some(ir.bytes_slice(args[0], start, end))
    }
}

fn call_unless_ascii(ir: &mut dyn Emit, text: Reg) {
    let ascii = ir.bytes_are_ascii(text);
    let other = ir.not(ascii);
    ir.call_if(other);
}

struct Length {
    in_bytes: bool,
}

impl Length {
    #[inline]
    fn of(&self, text: &[u8]) -> i32 {
        (if self.in_bytes { text.len() } else { count_chars(text) }) as i32
    }
}

impl Kernel for Length {
    fn call<'a>(&self, args: &[Datum<'a>], _: &'a Bump) -> Result<Datum<'a>> {
        Ok(self.of(args[0].as_bytes()).into())
    }

    fn batch(&self, args: &[Column]) -> Option<Column> {
        map_strings(&args[0], |text| self.of(text))
    }

    fn emit(&self, ir: &mut dyn Emit, args: &[Reg]) -> Option<Reg> {
        if !self.in_bytes {
            call_unless_ascii(ir, args[0]);
        }
        Some(ir.bytes_len(args[0]))
    }
}
