//! Finding a piece of text, and cutting or replacing at it.

use bumpalo::Bump;
use firesteel_types::DataType::{Int, String};
use firesteel_types::{Column, Datum, Error, IntRange, Result, Value};
use memchr::memmem::{self, Finder};

use super::checked_length;
use super::substring::{count_chars, skip_chars};
use crate::loops::map_strings;
use crate::{EvalMode, Function, Kernel, Nulls, Overload, Request, Term};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["instr"])
            .doc(
                "instr(text, part[, start[, occurrence]]): where the part occurs, from 1, or 0; a \
                 negative start searches backwards.",
            )
            .example("instr('größer', 'er')", "5")
            .example("instr('banana', 'a', -1, 2)", "4")
            .scalar(2..=4, instr),
        Function::named(&["locate", "position"])
            .doc(
                "locate(part, text[, start]): where the part first occurs from `start` on, \
                 counting from 1, or 0.",
            )
            .example("locate('an', 'banana', 3)", "4")
            .example("position('an' IN 'banana')", "2")
            .scalar(2..=3, locate),
        Function::named(&["find_in_set"])
            .doc(
                "The position of a string in a list that is separated by commas, from 1; 0 if it \
                 is not there.",
            )
            .example("find_in_set('b', 'ab,b,c')", "2")
            .body(|item: &str, list: &str| {
                list.split(',').position(|one| one == item).map_or(0, |at| at as i32 + 1)
            }),
        Function::named(&["left"])
            .doc("The first n characters, or bytes of a binary value.")
            .example("left('größer', 3)", "grö")
            .expansion(2, |call| {
                call.accept_all(&[call.accept_string_or_binary(0)?, Int])?;
                Ok(Term::call("substring", [Term::Arg(0), Term::int(1), Term::Arg(1)]))
            }),
        Function::named(&["right"])
            .doc("The last n characters.")
            .example("right('größer', 3)", "ßer")
            .expansion(2, |call| {
                call.accept_all(&[String, Int])?;
                let count = Term::Arg(1).cast(Int);
                let start = Term::Call("negative", vec![count.clone()], Some(EvalMode::Legacy));
                let is_string = call.type_of(0).is_string();
                let text = if is_string { Term::Arg(0) } else { Term::Arg(0).cast(String) };
                Ok(Term::call("substring", [text, start, count]))
            }),
        Function::named(&["substring_index"])
            .doc(
                "substring_index(text, delimiter, n): what precedes the nth delimiter, or follows \
                 the nth last if n is negative.",
            )
            .example("substring_index('a.b.c', '.', -2)", "b.c")
            .scalar(3, substring_index),
        Function::named(&["split_part"])
            .doc(
                "split_part(text, delimiter, n): the nth piece, from 1 or from the end if \
                 negative; '' if there are fewer.",
            )
            .example("split_part('a::b::c', '::', 2)", "b")
            .scalar(3, split_part),
        Function::named(&["replace"])
            .doc(
                "replace(text, part[, replacement]): the text with each occurrence of the part \
                 replaced, or removed.",
            )
            .example("replace('banana', 'an', 'o')", "booa")
            .scalar(2..=3, replace),
    ]
}

pub(super) fn no_occurrence(nth: i64) -> Error {
    let message = format!("Occurrences count from 1; there is no occurrence {nth}.");
    Error::new("INVALID_PARAMETER_VALUE.OCCURRENCE", message)
}

pub(super) fn no_piece_zero() -> Error {
    Error::new("INVALID_INDEX_OF_ZERO", "Pieces count from 1 or -1; there is no piece 0.")
}

fn split_part(call: &Request<'_>) -> Result<Overload> {
    let overload = Overload::rows(call.accept_all(&[String, String, Int])?, String, |args, _| {
        piece(args[0].as_bytes(), args[1].as_bytes(), args[2].as_i64()).map(Datum::Bytes)
    });
    let can_fail = call.argument_as(2, &Int).range.is_none_or(|number| number.contains(0));
    Ok(Overload { can_fail, ..overload })
}

fn substring_index(call: &Request<'_>) -> Result<Overload> {
    let overload = Overload::rows(call.accept_all(&[String, String, Int])?, String, |args, _| {
        Ok(up_to_delimiter(args[0].as_bytes(), args[1].as_bytes(), args[2].as_i64()).into())
    });
    Ok(overload.infallible())
}

/// A searcher for the argument, if that is a constant.
fn constant_finder(call: &Request<'_>, index: usize) -> Option<Finder<'static>> {
    let part = call.argument_as(index, &String).constant?;
    Some(Finder::new(part.datum().as_bytes()).into_owned())
}

/// Where `part`, which is not empty, starts in `text` from the byte `from` on. Matches may overlap.
fn forwards(text: &[u8], part: &[u8], from: usize) -> impl Iterator<Item = usize> {
    let find = move |from: usize| memmem::find(&text[from..], part).map(|at| from + at);
    std::iter::successors(find(from), move |at| find(at + 1))
}

/// Like [`forwards`], from the byte `from` back to the start.
fn backwards(text: &[u8], part: &[u8], from: usize) -> impl Iterator<Item = usize> {
    let find = move |from: usize| memmem::rfind(&text[..text.len().min(from + part.len())], part);
    std::iter::successors(find(from), move |at| find(at.checked_sub(1)?))
}

fn position_of(text: &[u8], byte: Option<usize>) -> i32 {
    byte.map_or(0, |at| count_chars(&text[..at]) as i32 + 1)
}

/// The position of an occurrence after `skipped` others, searching from the character `start`.
fn occurrence(text: &[u8], part: &[u8], start: i64, skipped: usize) -> i32 {
    let byte = match start {
        _ if part.is_empty() => Some(0),
        0 => None,
        1.. => forwards(text, part, skip_chars(text, 0, start as usize - 1)).nth(skipped),
        _ => usize::try_from(count_chars(text) as i64 + start)
            .ok()
            .and_then(|before| backwards(text, part, skip_chars(text, 0, before)).nth(skipped)),
    };
    position_of(text, byte)
}

fn instr(call: &Request<'_>) -> Result<Overload> {
    let parameters = call.accept_all(&[String, String, Int, Int])?;
    if let Some(overload) = FirstPosition::bind(call, 0) {
        return Ok(overload);
    }
    let overload = Overload::rows(parameters, Int, |args, _| {
        let [start, nth] = [2, 3].map(|index| args.get(index).map_or(1, |number| number.as_i64()));
        let skipped = usize::try_from(nth - 1).map_err(|_| no_occurrence(nth))?;
        Ok(occurrence(args[0].as_bytes(), args[1].as_bytes(), start, skipped).into())
    });
    Ok(Overload { can_fail: call.args.len() == 4, ..overload })
}

fn locate(call: &Request<'_>) -> Result<Overload> {
    let parameters = call.accept_all(&[String, String, Int])?;
    if let Some(overload) = FirstPosition::bind(call, 1) {
        return Ok(overload);
    }
    let overload = Overload::rows(parameters, Int, |args, _| {
        Ok(match args.get(2).map_or(Datum::Int(1), |start| *start) {
            Datum::Null => Datum::Int(0),
            _ if args[0].is_null() || args[1].is_null() => Datum::Null,
            Datum::Int(..1) => Datum::Int(0),
            start => occurrence(args[1].as_bytes(), args[0].as_bytes(), start.as_i64(), 0).into(),
        })
    });
    let nulls = if call.args.len() == 3 { Nulls::Custom } else { Nulls::Propagate };
    Ok(overload.infallible().with_nulls(nulls))
}

/// The search for a constant in the argument `text`, from its start.
struct FirstPosition {
    text: usize,
    part: Finder<'static>,
}

impl FirstPosition {
    fn bind(call: &Request<'_>, text: usize) -> Option<Overload> {
        let part = constant_finder(call, 1 - text).filter(|_| call.args.len() == 2)?;
        let overload = Overload::new(vec![String, String], Int, Self { text, part });
        Some(overload.infallible().within(IntRange::new(0, i32::MAX.into())))
    }

    fn within(&self, text: &[u8]) -> i32 {
        position_of(text, self.part.find(text))
    }
}

impl Kernel for FirstPosition {
    fn call<'a>(&self, args: &[Datum<'a>], _: &'a Bump) -> Result<Datum<'a>> {
        Ok(self.within(args[self.text].as_bytes()).into())
    }

    fn batch(&self, args: &[Column]) -> Option<Column> {
        map_strings(&args[self.text], |text| self.within(text))
    }
}

fn up_to_delimiter<'a>(text: &'a [u8], delimiter: &[u8], count: i64) -> &'a [u8] {
    let skipped = (count.unsigned_abs() as usize).saturating_sub(1);
    if delimiter.is_empty() || count == 0 {
        &[]
    } else if count > 0 {
        forwards(text, delimiter, 0).nth(skipped).map_or(text, |at| &text[..at])
    } else {
        backwards(text, delimiter, text.len())
            .nth(skipped)
            .map_or(text, |at| &text[at + delimiter.len()..])
    }
}

fn piece<'a>(text: &'a [u8], delimiter: &[u8], number: i64) -> Result<&'a [u8]> {
    // One byte needs no searcher to be built.
    if let ([delimiter], 1..) = (delimiter, number) {
        let (mut cuts, mut start) = (memchr::memchr_iter(*delimiter, text), 0);
        if number > 1 {
            let Some(cut) = cuts.nth(number as usize - 2) else { return Ok(&[]) };
            start = cut + 1;
        }
        return Ok(&text[start..cuts.next().unwrap_or(text.len())]);
    }
    let cuts = || memmem::find_iter(text, delimiter).take_while(|_| !delimiter.is_empty());
    let index = match number {
        0 => return Err(no_piece_zero()),
        1.. => number - 1,
        _ => cuts().count() as i64 + 1 + number,
    };
    let mut start = 0;
    let mut pieces = cuts()
        .chain([text.len()])
        .map(|end| std::mem::replace(&mut start, end + delimiter.len())..end);
    Ok(usize::try_from(index)
        .ok()
        .and_then(|index| pieces.nth(index))
        .map_or(&[], |piece| &text[piece]))
}

fn replace(call: &Request<'_>) -> Result<Overload> {
    let (parameters, constant) =
        (call.accept_all(&[String, String, String])?, constant_finder(call, 1));
    let shortest = constant.as_ref().map_or(1, |part| part.needle().len());
    let may_grow = call.args.get(2).is_some_and(|replacement| {
        !matches!(&replacement.constant, Some(Value::Bytes(new)) if new.len() <= shortest)
    });
    let overload = Overload::rows(parameters, String, move |args, arena| {
        let (text, part) = (args[0].as_bytes(), args[1].as_bytes());
        let replacement = args.get(2).map_or(&[][..], |replacement| replacement.as_bytes());
        let find = |rest: &[u8]| {
            constant.as_ref().map_or_else(|| memmem::find(rest, part), |finder| finder.find(rest))
        };
        let (mut replaced, mut rest) = (bumpalo::collections::Vec::new_in(arena), text);
        while !part.is_empty()
            && let Some(at) = find(rest)
        {
            let length =
                checked_length(replaced.len() + replacement.len() + rest.len() - part.len())?;
            replaced.reserve(length - replaced.len());
            replaced.extend_from_slices_copy(&[&rest[..at], replacement]);
            rest = &rest[at + part.len()..];
        }
        if rest.len() == text.len() {
            return Ok(args[0]);
        }
        replaced.extend_from_slice_copy(rest);
        Ok(replaced.into_bump_slice().into())
    });
    Ok(Overload { can_fail: may_grow, ..overload })
}
