//! Brings the blocks of a column into one form, and works out what holds for all of them.

use std::mem::take;

use firesteel_types::{
    Batch, Bounds, Column, ColumnBuilder, ColumnGuarantees, ColumnStatistics, DataType, Datum,
    IntRange, Repr, Result, Values,
};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::column_block::{ColumnBlock, MAX_DICTIONARY, code_repr, expand};
use super::distinct::{Counted, Distinct, count_distinct};
use super::shelf::{Kept, Shelf};
use crate::Reservation;

/// A dictionary of up to this many strings is kept even if they do not repeat, since a join with a
/// larger table repeats them.
const SMALL_DICTIONARY: usize = 1024;
const MAX_DICTIONARY_BYTES: usize = 64 << 20;
const LONG_TEXT_BYTES: u64 = if cfg!(test) { 64 << 10 } else { 32 << 20 };

pub struct CachedColumn {
    pub blocks: Vec<Kept>,
    pub bounds: Vec<Bounds>,
    pub form: Form,
    pub text_bytes: u64,
    _dictionary_reservation: Reservation,
}

impl CachedColumn {
    /// Free text is most of a table's size, and most queries leave it alone.
    pub fn pack_long_text(&mut self) {
        if self.form.dictionary.is_none() && self.text_bytes >= LONG_TEXT_BYTES {
            self.blocks = take(&mut self.blocks).into_par_iter().map(Kept::packed).collect();
        }
    }
}

/// How all blocks of a column hold their values.
pub struct Form {
    data_type: DataType,
    repr: Repr,
    /// If there is one, the blocks hold positions in it.
    pub dictionary: Option<Column>,
}

impl Form {
    fn unify(&self, mut stored: Column, own_dictionary: Option<&Column>) -> Result<Column> {
        match (&self.dictionary, own_dictionary) {
            (Some(dictionary), own) => stored.values = recode(&stored, own, dictionary),
            (None, Some(own)) => stored.values = expand(&stored, own)?,
            (None, None) => {}
        }
        Ok(Column { values: stored.values.to_repr(self.repr), valid: stored.valid })
    }

    /// The block that `parts` make.
    pub fn block_of(&self, parts: &[&Column]) -> Result<Column> {
        let column_block = ColumnBlock::new(parts, &self.data_type, self.dictionary.is_some())?;
        self.unify(column_block.stored, column_block.dictionary.as_ref())
    }

    pub fn get<'a>(&'a self, block: &'a Column, row: usize) -> Datum<'a> {
        match (block.get(row), &self.dictionary) {
            (Datum::Int(code), Some(dictionary)) => dictionary.get(code as usize),
            (value, _) => value,
        }
    }
}

pub struct ColumnLoader {
    data_type: DataType,
    /// Each with its own dictionary, if it has one.
    column_blocks: Vec<(Kept, Option<Kept>)>,
    bounds: Vec<Bounds>,
    nulls: usize,
    text_bytes: u64,
    /// The distinct strings so far, for as long as they might make a dictionary.
    strings: Option<FxHashSet<Box<[u8]>>>,
    /// The bytes that those may still take.
    room_for_strings: usize,
}

impl ColumnLoader {
    pub fn new(data_type: &DataType, room_for_strings: usize) -> Self {
        let strings = (*data_type == DataType::String).then(FxHashSet::default);
        let (column_blocks, bounds, nulls, text_bytes) = Default::default();
        Self {
            data_type: data_type.clone(),
            column_blocks,
            bounds,
            nulls,
            text_bytes,
            strings,
            room_for_strings: room_for_strings.min(MAX_DICTIONARY_BYTES),
        }
    }

    /// Adds the column at `index` of each of `blocks`.
    pub fn append(&mut self, blocks: &[Vec<Batch>], index: usize, shelf: &Shelf) -> Result<()> {
        let compress = |block: &Vec<Batch>| {
            let parts: Vec<_> = block.iter().map(|batch| &batch.columns[index]).collect();
            ColumnBlock::new(&parts, &self.data_type, self.strings.is_some())
        };
        let column_blocks: Vec<ColumnBlock> =
            blocks.par_iter().map(compress).collect::<Result<_>>()?;
        for column_block in column_blocks {
            if column_block.bounds.may_have_values {
                self.strings = self.strings.take().and_then(|strings| {
                    with_strings_of(&column_block, strings, &mut self.room_for_strings)
                });
            }
            let ColumnBlock { stored, dictionary, bounds, nulls, text_bytes } = column_block;
            let dictionary = dictionary.map(|strings| shelf.keep(strings)).transpose()?;
            self.column_blocks.push((shelf.keep(stored)?, dictionary));
            self.bounds.push(bounds);
            (self.nulls, self.text_bytes) = (self.nulls + nulls, self.text_bytes + text_bytes);
        }
        Ok(())
    }

    pub fn finish(
        mut self,
        rows: usize,
        shelf: &Shelf,
    ) -> Result<(CachedColumn, ColumnStatistics)> {
        let (nulls, text_bytes, bounds) = (self.nulls, self.text_bytes, take(&mut self.bounds));
        let whole = bounds.iter().cloned().reduce(Bounds::union).unwrap_or(Bounds::UNKNOWN);
        let is_integer = self.data_type.repr().is_integer();
        let range = whole.int_range().or(is_integer.then_some(IntRange::point(0)));
        let dictionary = self.dictionary(rows - nulls, shelf.memory.free())?;
        let _dictionary_reservation =
            shelf.memory.reserve(dictionary.as_ref().map_or(0, Column::byte_size))?;
        let codes = dictionary.as_ref().map(|strings| IntRange::new(0, strings.len() as i128 - 1));
        let stored = range.or(codes).map(IntRange::repr);
        let repr = stored.unwrap_or(self.data_type.repr());
        let form = Form { data_type: self.data_type.clone(), repr, dictionary };
        let unify = |(kept, own): (Kept, Option<Kept>)| {
            let column =
                form.unify(kept.load()?, own.map(|own| own.load()).transpose()?.as_ref())?;
            drop(kept);
            shelf.keep(column)
        };
        let blocks: Vec<Kept> =
            self.column_blocks.into_par_iter().map(unify).collect::<Result<_>>()?;
        let counted = Counted {
            data_type: &self.data_type,
            range: range.or(codes),
            values: rows - nulls,
            has_nulls: nulls > 0,
        };
        let Distinct { count, unique, ascending } =
            count_distinct(&blocks, &counted, shelf.memory.free())?;
        let stays = form.dictionary.is_some() || blocks.iter().all(Kept::is_in_memory);
        let is_bytes = self.data_type.repr() == Repr::Bytes;
        let statistics = ColumnStatistics {
            distinct: Some(count),
            nulls: Some(nulls as u64),
            min: whole.min,
            max: whole.max,
            mean_length: is_bytes.then(|| text_bytes as f64 / (rows - nulls).max(1) as f64),
            guarantees: ColumnGuarantees {
                no_nulls: nulls == 0,
                range,
                unique,
                ascending,
                stored,
                dictionary: form.dictionary.clone(),
                resident: is_bytes && stays,
            },
        };
        Ok((CachedColumn { blocks, bounds, form, text_bytes, _dictionary_reservation }, statistics))
    }

    fn dictionary(&mut self, values: usize, free_memory: u64) -> Result<Option<Column>> {
        let mut strings: Vec<_> = self.strings.take().into_iter().flatten().collect();
        let bytes: usize = strings.iter().map(|string| string.len()).sum();
        let pays = (1..=SMALL_DICTIONARY.max(values / 2)).contains(&strings.len());
        if !pays || bytes > MAX_DICTIONARY_BYTES.min((free_memory / 16) as usize) {
            return Ok(None);
        }
        strings.sort_unstable();
        ColumnBuilder::collect(Repr::Bytes, strings.iter().map(|at| Datum::Bytes(at))).map(Some)
    }
}

fn with_strings_of(
    column_block: &ColumnBlock,
    mut all: FxHashSet<Box<[u8]>>,
    room: &mut usize,
) -> Option<FxHashSet<Box<[u8]>>> {
    for string in column_block.dictionary.as_ref()?.iter().map(Datum::as_bytes) {
        if !all.contains(string) {
            *room = room.checked_sub(string.len())?;
            all.insert(string.into());
        }
    }
    (all.len() <= MAX_DICTIONARY).then_some(all)
}

/// The positions in the table's `dictionary` of the strings that `stored` has as positions in its `own`.
fn recode(stored: &Column, own: Option<&Column>, dictionary: &Column) -> Values {
    let Some(own) = own else {
        return vec![0_i8; stored.len()].into();
    };
    let sorted: Vec<&[u8]> = dictionary.iter().map(Datum::as_bytes).collect();
    let position = |string: Datum<'_>| sorted.partition_point(|at| *at < string.as_bytes()) as i16;
    let positions: Vec<i16> = own.iter().map(position).collect();
    let own_codes = stored.values.to_ints::<i16>();
    let mut codes: Vec<i16> = own_codes.iter().map(|code| positions[*code as usize]).collect();
    if let Some(valid) = &stored.valid {
        codes.iter_mut().zip(valid.iter()).for_each(|(code, valid)| *code *= i16::from(*valid));
    }
    Values::from(codes).to_repr(code_repr(sorted.len()))
}
