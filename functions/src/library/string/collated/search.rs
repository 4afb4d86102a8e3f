//! The functions that look for a piece of text, under a collation.

use std::collections::BTreeMap;
use std::ops::Range;

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Error, Result};
use rustc_hash::FxHashSet;

use super::occurrences::Searcher;
use crate::collation::Collator;
use crate::library::nested::MapMaker;
use crate::library::shorthands::text;
use crate::library::string::joined_with;
use crate::library::string::search::{no_occurrence, no_piece_zero};
use crate::typed::Output;
use crate::{Overload, Request};

/// The arguments of one row.
struct Row<'r, 'a> {
    collator: Collator,
    searcher: Searcher,
    args: &'r [Datum<'a>],
    arena: &'a Bump,
}

type Body = for<'r, 'a> fn(&Row<'r, 'a>) -> Result<Datum<'a>>;

pub(super) fn bind(
    name: &str,
    call: &Request<'_>,
    collator: Collator,
    plain: Overload,
) -> Result<Overload> {
    let searcher = Searcher::new(collator)?;
    let body: Body = match name {
        // Spaces are trimmed by their bytes.
        "trim" | "btrim" | "ltrim" | "rtrim" if call.args.len() == 1 => return Ok(plain),
        "str_to_map" => return str_to_map(call, collator, plain),
        "contains" => |row| row.has_part(|_, _| true),
        "startswith" => |row| row.has_part(|found, _| found.start == 0),
        "endswith" => |row| row.has_part(|found, text| found.end == text.len()),
        "instr" => |row| row.position(0, 1),
        "locate" => locate,
        "find_in_set" => find_in_set,
        "substring_index" => substring_index,
        "split_part" => split_part,
        "replace" => replace,
        "translate" => translate,
        "trim" => |row| row.trim_end(row.trim_start(row.text(1), 0), 0),
        "btrim" => |row| row.trim_end(row.trim_start(row.text(0), 1), 1),
        "ltrim" => |row| Ok(row.trim_start(row.text(1), 0).into()),
        "rtrim" => |row| row.trim_end(row.text(1), 0),
        _ => return Err(Error::internal(format!("{name} has no kernel for collations"))),
    };
    let overload = Overload::rows(plain.parameters, plain.result, move |args, arena| {
        body(&Row { collator, searcher, args, arena })
    });
    // A short occurrence may equal a long part, so any replacement can make the text longer.
    let can_fail = plain.can_fail || name == "replace";
    Ok(Overload { can_fail, ..overload.with_nulls(plain.nulls) })
}

impl<'a> Row<'_, 'a> {
    fn text(&self, index: usize) -> &'a str {
        text(self.args[index], self.arena)
    }

    /// Without the trailing spaces that the collation ignores.
    fn trimmed(&self, index: usize) -> &'a str {
        text(self.collator.trimmed(self.args[index].as_bytes()).into(), self.arena)
    }

    fn number_or_one(&self, index: usize) -> i64 {
        self.args.get(index).map_or(1, |number| number.as_i64())
    }

    fn has_part(&self, fits: fn(&Range<usize>, &str) -> bool) -> Result<Datum<'a>> {
        let (text, part) = (self.trimmed(0), self.trimmed(1));
        let found = self.searcher.haystack(text).occurrences(part);
        Ok((part.is_empty() || found.iter().any(|found| fits(found, text))).into())
    }

    /// The third argument is the character to start from, and the fourth the occurrence.
    fn position(&self, text: usize, part: usize) -> Result<Datum<'a>> {
        let (text, part) = (self.text(text), self.trimmed(part));
        let (start, nth) = (self.number_or_one(2), self.number_or_one(3));
        let skipped = usize::try_from(nth - 1).map_err(|_| no_occurrence(nth))?;
        if part.is_empty() {
            return Ok(1.into());
        }
        let characters = Vec::from_iter(text.char_indices().map(|(at, _)| at));
        let found = self.searcher.haystack(text).occurrences(part).into_iter();
        let positions = found.map(|it| characters.partition_point(|at| *at <= it.start) as i64);
        let last = characters.len() as i64 + 1 + start;
        let position = match start {
            0 => None,
            1.. => positions.filter(|at| *at >= start).nth(skipped),
            _ => positions.rev().filter(|at| *at <= last).nth(skipped),
        };
        Ok(position.unwrap_or(0).into())
    }

    /// What lies between the occurrences of `delimiter`, of which at most `cuts` count.
    fn pieces(&self, text: &'a str, delimiter: &str, cuts: usize) -> Vec<&'a str> {
        let found = self.searcher.haystack(text).separate_occurrences(delimiter);
        let (mut pieces, mut start) = (Vec::new(), 0);
        for cut in found.into_iter().take(cuts) {
            pieces.push(&text[start..cut.start]);
            start = cut.end;
        }
        pieces.push(&text[start..]);
        pieces
    }

    /// Each occurrence in `text` of a character of the argument, with that character's position.
    fn character_occurrences(&self, text: &str, index: usize) -> Vec<(Range<usize>, usize)> {
        let (haystack, mut seen) = (self.searcher.haystack(text), FxHashSet::default());
        let mut all = Vec::new();
        for (at, character) in self.text(index).chars().enumerate() {
            if seen.insert(character) {
                let found = haystack.occurrences(character.encode_utf8(&mut [0; 4]));
                all.extend(found.into_iter().map(|found| (found, at)));
            }
        }
        all
    }

    /// By where they start: the end of the longest such occurrence, and its character's position.
    fn longest_occurrences(&self, text: &str, index: usize) -> BTreeMap<usize, (usize, usize)> {
        let mut longest = BTreeMap::new();
        for (found, at) in self.character_occurrences(text, index) {
            let best = longest.entry(found.start).or_insert((found.end, at));
            if found.end > best.0 {
                *best = (found.end, at);
            }
        }
        longest
    }

    fn trim_start(&self, text: &'a str, unwanted: usize) -> &'a str {
        let (longest, mut start) = (self.longest_occurrences(text, unwanted), 0);
        while let Some((end, _)) = longest.get(&start) {
            start = *end;
        }
        &text[start..]
    }

    /// Trailing spaces that the collation ignores stay, and what is before them is trimmed.
    fn trim_end(&self, text: &'a str, unwanted: usize) -> Result<Datum<'a>> {
        let spaces = match self.text(unwanted).contains(' ') {
            true => text.len(),
            false => self.collator.trimmed(text.as_bytes()).len(),
        };
        let mut found = self.character_occurrences(text, unwanted);
        found.sort_by_key(|(found, _)| (std::cmp::Reverse(found.end), found.start));
        let mut end = spaces;
        for (found, _) in found {
            if found.end == end {
                end = found.start;
            }
        }
        [&text[..end], &text[spaces..]].concat().write(self.arena)
    }
}

fn locate<'a>(row: &Row<'_, 'a>) -> Result<Datum<'a>> {
    match row.args.get(2) {
        Some(Datum::Null) => Ok(0.into()),
        _ if row.args[0].is_null() || row.args[1].is_null() => Ok(Datum::Null),
        Some(Datum::Int(..1)) => Ok(0.into()),
        _ => row.position(1, 0),
    }
}

fn find_in_set<'a>(row: &Row<'_, 'a>) -> Result<Datum<'a>> {
    let (item, list) = (row.args[0].as_bytes(), row.args[1].as_bytes());
    let is_it = |member| row.collator.compare(member, item).is_eq();
    let position = list.split(|byte| *byte == b',').position(is_it);
    Ok(position.filter(|_| !item.contains(&b',')).map_or(0, |at| at as i32 + 1).into())
}

fn substring_index<'a>(row: &Row<'_, 'a>) -> Result<Datum<'a>> {
    let (text, delimiter, count) = (row.text(0), row.trimmed(1), row.args[2].as_i64());
    if delimiter.is_empty() || count == 0 {
        return Ok("".into());
    }
    let found = row.searcher.haystack(text).occurrences(delimiter);
    let skipped = count.unsigned_abs() as usize - 1;
    let piece = match count > 0 {
        true => found.get(skipped).map(|found| &text[..found.start]),
        false => found.iter().nth_back(skipped).map(|found| &text[found.end..]),
    };
    Ok(piece.unwrap_or(text).into())
}

fn split_part<'a>(row: &Row<'_, 'a>) -> Result<Datum<'a>> {
    let number = row.args[2].as_i64();
    let skipped = (number.unsigned_abs() as usize).checked_sub(1).ok_or_else(no_piece_zero)?;
    let mut pieces = row.pieces(row.text(0), row.trimmed(1), usize::MAX).into_iter();
    let piece = if number > 0 { pieces.nth(skipped) } else { pieces.nth_back(skipped) };
    Ok(piece.unwrap_or_default().into())
}

fn replace<'a>(row: &Row<'_, 'a>) -> Result<Datum<'a>> {
    let replacement = row.args.get(2).map_or(&[][..], |replacement| replacement.as_bytes());
    let pieces = row.pieces(row.text(0), row.text(1), usize::MAX);
    joined_with(replacement, pieces.iter().map(|piece| piece.as_bytes()), row.arena)
}

fn translate<'a>(row: &Row<'_, 'a>) -> Result<Datum<'a>> {
    let (text, replacements) = (row.text(0), Vec::from_iter(row.text(2).chars()));
    let (mut translated, mut done) = (String::with_capacity(text.len()), 0);
    for (start, (end, at)) in row.longest_occurrences(text, 1) {
        if start >= done {
            translated.push_str(&text[done..start]);
            translated.extend(replacements.get(at));
            done = end;
        }
    }
    translated.push_str(&text[done..]);
    translated.write(row.arena)
}

/// Under a collation, the delimiters are texts and not regular expressions.
fn str_to_map(call: &Request<'_>, collator: Collator, plain: Overload) -> Result<Overload> {
    let searcher = Searcher::new(collator)?;
    let strings = DataType::string_under(firesteel_types::Collation::Known(collator.rules));
    let maker = MapMaker::new(call, &strings, &strings)?;
    Ok(Overload::rows(plain.parameters, plain.result, move |args, arena| {
        let row = Row { collator, searcher, args, arena };
        let delimiter = |index, default| if index < args.len() { row.text(index) } else { default };
        let entry = |entry| {
            let parts = row.pieces(entry, delimiter(2, ":"), 1);
            (parts[0].into(), parts.get(1).copied().into())
        };
        maker.make(
            row.pieces(row.text(0), delimiter(1, ","), usize::MAX).into_iter().map(entry),
            arena,
        )
    }))
}
