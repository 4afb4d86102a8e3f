//! Brings the pieces of a column into one form, and works out what holds for all of them.

use std::sync::Arc;

use firesteel_types::{
    Batch, Bounds, Column, ColumnBuilder, ColumnGuarantees, ColumnStatistics, DataType, Datum,
    IntRange, Repr, Result, Values,
};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::distinct::{Distinct, count_distinct};
use super::piece::{MAX_DICTIONARY, Piece, code_repr};

/// A dictionary of up to this many strings is kept even if they do not repeat, since a join with a
/// larger table repeats them.
const SMALL_DICTIONARY: usize = 1024;
const MAX_DICTIONARY_BYTES: usize = 64 << 20;

pub struct CachedColumn {
    pub blocks: Arc<[Column]>,
    pub bounds: Vec<Bounds>,
    /// If there is one, the blocks hold positions in it.
    pub dictionary: Option<Column>,
}

impl CachedColumn {
    pub fn byte_size(&self) -> usize {
        self.blocks.iter().chain(&self.dictionary).map(Column::byte_size).sum()
    }

    pub fn get(&self, block: usize, row: usize) -> Datum<'_> {
        match (self.blocks[block].get(row), &self.dictionary) {
            (Datum::Int(code), Some(dictionary)) => dictionary.get(code as usize),
            (value, _) => value,
        }
    }
}

pub struct ColumnLoader {
    data_type: DataType,
    pieces: Vec<Piece>,
    /// The distinct strings so far, for as long as they might make a dictionary.
    strings: Option<FxHashSet<Box<[u8]>>>,
}

impl ColumnLoader {
    pub fn new(data_type: &DataType) -> Self {
        let strings = (*data_type == DataType::String).then(FxHashSet::default);
        Self { data_type: data_type.clone(), pieces: Vec::new(), strings }
    }

    /// Adds the column at `index` of each of `blocks`, and gives the bytes that this takes.
    pub fn append(&mut self, blocks: &[Vec<Batch>], index: usize) -> Result<usize> {
        let compress = |block: &Vec<Batch>| {
            let parts: Vec<_> = block.iter().map(|batch| &batch.columns[index]).collect();
            Piece::new(&parts, &self.data_type, self.strings.is_some())
        };
        let pieces: Vec<Piece> = blocks.par_iter().map(compress).collect::<Result<_>>()?;
        for piece in pieces.iter().filter(|piece| piece.bounds.may_have_values) {
            self.strings = self.strings.take().and_then(|strings| with_strings_of(piece, strings));
        }
        let held = pieces.iter().flat_map(|piece| piece.dictionary.iter().chain([&piece.stored]));
        let bytes = held.map(Column::byte_size).sum();
        self.pieces.extend(pieces);
        Ok(bytes)
    }

    pub fn finish(mut self) -> Result<(CachedColumn, ColumnStatistics)> {
        let rows: usize = self.pieces.iter().map(|piece| piece.stored.len()).sum();
        let nulls: usize = self.pieces.iter().map(|piece| piece.nulls).sum();
        let text_bytes: u64 = self.pieces.iter().map(|piece| piece.text_bytes).sum();
        let bounds: Vec<_> = self.pieces.iter().map(|piece| piece.bounds.clone()).collect();
        let whole = bounds.iter().cloned().reduce(Bounds::union).unwrap_or(Bounds::UNKNOWN);
        let is_integer = self.data_type.repr().is_integer();
        let range = whole.int_range().or(is_integer.then_some(IntRange::point(0)));
        let dictionary = self.dictionary(rows - nulls)?;
        let codes = dictionary.as_ref().map(|strings| IntRange::new(0, strings.len() as i128 - 1));
        let stored = range.or(codes).map(IntRange::repr);
        let unify = |mut piece: Piece| {
            match &dictionary {
                Some(dictionary) => piece.stored.values = recode(&piece, dictionary),
                None => piece.expand()?,
            }
            let Column { values, valid } = piece.stored;
            Ok(Column { values: values.to_repr(stored.unwrap_or(self.data_type.repr())), valid })
        };
        let blocks: Vec<Column> = self.pieces.into_par_iter().map(unify).collect::<Result<_>>()?;
        let Distinct { count, unique, ascending } =
            count_distinct(&blocks, range.or(codes), &self.data_type, rows - nulls);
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
                dictionary: dictionary.clone(),
                resident: is_bytes,
            },
        };
        Ok((CachedColumn { blocks: blocks.into(), bounds, dictionary }, statistics))
    }

    fn dictionary(&mut self, values: usize) -> Result<Option<Column>> {
        let mut strings: Vec<_> = self.strings.take().into_iter().flatten().collect();
        let bytes: usize = strings.iter().map(|string| string.len()).sum();
        let pays = (1..=SMALL_DICTIONARY.max(values / 2)).contains(&strings.len());
        if !pays || bytes > MAX_DICTIONARY_BYTES {
            return Ok(None);
        }
        strings.sort_unstable();
        ColumnBuilder::collect(Repr::Bytes, strings.iter().map(|at| Datum::Bytes(at))).map(Some)
    }
}

fn with_strings_of(piece: &Piece, mut all: FxHashSet<Box<[u8]>>) -> Option<FxHashSet<Box<[u8]>>> {
    for string in piece.dictionary.as_ref()?.iter().map(Datum::as_bytes) {
        if !all.contains(string) {
            all.insert(string.into());
        }
    }
    (all.len() <= MAX_DICTIONARY).then_some(all)
}

/// The positions of the piece's strings in the table's `dictionary`.
fn recode(piece: &Piece, dictionary: &Column) -> Values {
    let Some(own) = &piece.dictionary else {
        return vec![0_i8; piece.stored.len()].into();
    };
    let sorted: Vec<&[u8]> = dictionary.iter().map(Datum::as_bytes).collect();
    let position = |string: Datum<'_>| sorted.partition_point(|at| *at < string.as_bytes()) as i16;
    let positions: Vec<i16> = own.iter().map(position).collect();
    let own_codes = piece.stored.values.to_ints::<i16>();
    let mut codes: Vec<i16> = own_codes.iter().map(|code| positions[*code as usize]).collect();
    if let Some(valid) = &piece.stored.valid {
        codes.iter_mut().zip(valid.iter()).for_each(|(code, valid)| *code *= i16::from(*valid));
    }
    Values::from(codes).to_repr(code_repr(sorted.len()))
}
