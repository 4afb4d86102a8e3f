//! The build side of a join: rows side by side, those with equal keys together.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use firesteel_plan::stages::JoinKey;
use firesteel_types::{Column, Error, Integer, Repr, Result, match_int_repr};

use super::row::Row;
use super::{
    Heap, JoinIndex, KeySet, RangeIndex, RowBlock, RowField, RowLayout, RowSlice, TableShape,
    transpose,
};
use crate::hash::hash_columns;
use crate::lineage::Team;
use crate::memory::{MemoryPool, Page, Reservation};
use crate::simd::vectorized;

#[derive(Debug)]
pub struct JoinTable {
    layout: Arc<RowLayout>,
    keys: Vec<JoinKey>,
    /// The rows that can match, those whose key is NULL, and then one of zeros, which an outer join
    /// reads when it has no match.
    page: Page,
    len: usize,
    matchable: usize,
    index: JoinIndex,
    /// Is made by the first probe that has a use for it.
    ranges: OnceLock<Option<RangeIndex>>,
    _strings: Vec<Arc<Heap>>,
    _index_reservation: Reservation,
}

impl JoinTable {
    /// The shape of any such table that is built without `specialize`.
    pub(crate) fn general_shape(layout: &RowLayout, keys: &[JoinKey]) -> TableShape {
        match keys {
            [] => TableShape::Keyless,
            [key] if !key.null_safe && layout.fields[key.slot].repr <= Repr::I64 => {
                TableShape::RankedOrHashed
            }
            _ => TableShape::Hashed,
        }
    }

    /// `blocks` have `layout`. If `specialize`, the table may take any shape that suits its keys.
    pub(crate) fn build(
        blocks: &[&RowBlock],
        layout: &Arc<RowLayout>,
        keys: &[JoinKey],
        specialize: bool,
        pool: &Arc<MemoryPool>,
        team: Team,
    ) -> Result<Self> {
        let len: usize = blocks.iter().map(|block| block.len()).sum();
        if len >= u32::MAX as usize {
            let message = "One join table cannot hold more than 4,294,967,294 rows. Set \
                           spark.sql.autoBroadcastJoinThreshold to -1 for a shuffled join.";
            return Err(Error::new("UNABLE_TO_ACQUIRE_MEMORY", message));
        }
        let _scratch = pool.reserve(20 * len)?;
        let chunks = Chunk::all(blocks, layout, keys, team);
        let (index, mut positions) = index_rows(&chunks, layout, keys, specialize, team);

        let (width, matchable) = (layout.width, positions.len());
        let page = Page::new(pool, (len + 1) * width)?;
        let place = |(row, position): (&Row, u32)| {
            assert!((position as usize) < len);
            // SAFETY: The position is inside the page, no other row has it, and it is written before
            // it is read.
            unsafe { Row::at(page.start().add(position as usize * width)) }.copy_from(*row, layout);
        };
        team.for_each(by_chunk(&chunks, &mut positions).into_iter(), |(rows, to)| {
            rows.iter().zip(to.iter().copied()).for_each(place);
        });
        chunks.iter().flat_map(|chunk| &chunk.null_keyed).zip(matchable as u32..).for_each(place);
        // SAFETY: The page has room for one row after the others.
        unsafe { page.start().add(len * width).write_bytes(0, width) };
        Ok(Self {
            layout: Arc::clone(layout),
            keys: keys.to_vec(),
            page,
            len,
            matchable,
            _index_reservation: pool.reserve(index.byte_size())?,
            index,
            ranges: OnceLock::new(),
            _strings: blocks.iter().map(|block| Arc::clone(block.heap())).collect(),
        })
    }

    pub fn index(&self) -> &JoinIndex {
        &self.index
    }

    pub fn ranges(&self) -> Option<&RangeIndex> {
        self.ranges.get()?.as_ref()
    }

    /// Indexes the rows by the ranks that `ends` gives them, if a row's run is long on average.
    pub(crate) fn index_ranges(
        &self,
        pool: &Arc<MemoryPool>,
        ends: impl FnOnce() -> Result<[Option<Vec<i64>>; 2]>,
    ) {
        const LONG_RUN: u64 = 16;
        self.ranges.get_or_init(|| {
            let runs = || self.index.long_runs(self.len as u32);
            let pairs: u64 = runs().map(|run| (run.len() as u64).pow(2)).sum();
            if pairs <= LONG_RUN * self.len as u64 {
                return None;
            }
            // Without the index, the join is only slower.
            let reservation = pool.reserve(RangeIndex::BYTES_FOR_EACH_ROW * self.len).ok()?;
            Some(RangeIndex::new(runs(), self.len, ends().ok()?, reservation))
        });
    }

    /// The number of rows, which is also the position of the row of zeros after them.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// How many rows a key that is found has on average, and at least 1.
    pub(crate) fn rows_for_each_key(&self) -> usize {
        (self.len / self.index.runs.max(1)).max(1)
    }

    /// All rows, and after them the row of zeros that stands for no match.
    pub fn rows(&self) -> RowSlice<'_> {
        // SAFETY: `build` gave each row a position of its own, and we keep their strings alive.
        unsafe { RowSlice::new(&self.layout, self.page.start(), self.len + 1) }
    }

    /// The values of an integer key in the rows that can match, for a scan of `tested_rows`. There is
    /// no answer if NULL matches too, and no set for no values.
    pub(crate) fn key_set(&self, key: usize, tested_rows: u64) -> Option<Option<KeySet>> {
        if let Some(set) = KeySet::of_ranked(&self.index, tested_rows) {
            return Some(Some(set));
        }
        let field = &self.layout.fields[self.keys[key].slot];
        let rows = self.rows().slice(0, self.matchable).iter();
        let has_null = field.valid_offset.is_some() && rows.clone().any(|row| row.is_null(field));
        let keys = (!has_null && field.repr <= Repr::I64).then(|| {
            match_int_repr!(field.repr, T => rows.map(|row| int::<T>(row, field)).collect(), _ => vec![])
        });
        keys.map(|keys| KeySet::new(&keys, tested_rows))
    }

    /// For each of `count` probing rows, the rows that may match it.
    pub(crate) fn candidates(&self, keys: &[Column], count: usize) -> Vec<Range<u32>> {
        let index = &self.index;
        let mut runs: Vec<Range<u32>> = match index.shape {
            TableShape::Keyless => vec![0..self.len as u32; count],
            TableShape::Hashed => {
                hash_columns(keys, count).iter().map(|hash| index.rows_of_hash(*hash)).collect()
            }
            _ if keys[0].values.repr() == Repr::I128 => {
                let rows_of =
                    |key: &i128| i64::try_from(*key).map_or(0..0, |key| index.rows_of_key(key));
                keys[0].values.to_ints::<i128>().iter().map(rows_of).collect()
            }
            _ => {
                let ints = keys[0].values.to_ints::<i64>();
                vectorized(|| ints.iter().map(|key| index.rows_of_key(*key)).collect())
            }
        };
        for (column, _) in keys.iter().zip(&self.keys).filter(|(_, key)| !key.null_safe) {
            let valid = column.valid.iter().flat_map(|valid| valid.iter());
            runs.iter_mut()
                .zip(valid)
                .filter(|(_, valid)| **valid == 0)
                .for_each(|(run, _)| *run = 0..0);
        }
        runs
    }

    /// Whether every candidate has the key that it was found by.
    pub(crate) fn candidates_are_exact(&self) -> bool {
        self.index.shape != TableShape::Hashed
    }

    /// Which pairs of a position in `keys` and a row of the table have equal keys.
    pub(crate) fn same_keys(&self, keys: &[Column], probing: &[u32], built: &[u32]) -> Vec<bool> {
        let table = self.rows();
        let rows: Vec<_> = built.iter().map(|at| table.row(*at as usize)).collect();
        let mut same = vec![true; rows.len()];
        for (field, key) in self.layout.key_fields().zip(keys) {
            transpose::compare_keys(field, &rows, key, probing, &mut same);
        }
        same
    }
}

/// Some neighbouring rows, which one thread takes at a time.
#[derive(Default)]
struct Chunk {
    /// Those that can match.
    rows: Vec<Row>,
    null_keyed: Vec<Row>,
}

impl Chunk {
    fn all(blocks: &[&RowBlock], layout: &RowLayout, keys: &[JoinKey], team: Team) -> Vec<Self> {
        let (mut groups, mut rows) = (vec![Vec::new()], 0);
        for slice in blocks.iter().flat_map(|block| block.all_slices()) {
            if rows >= Team::ROWS {
                groups.push(Vec::new());
                rows = 0;
            }
            rows += slice.len();
            groups.last_mut().into_iter().for_each(|group| group.push(slice));
        }
        let strict = keys.iter().filter(|key| !key.null_safe).map(|key| &layout.fields[key.slot]);
        let nullable = Vec::from_iter(strict.filter(|field| field.valid_offset.is_some()));
        team.map(groups.into_iter(), |slices: Vec<RowSlice<'_>>| {
            let mut rows = Vec::with_capacity(slices.iter().map(|slice| slice.len()).sum());
            slices.iter().for_each(|slice| rows.extend(slice.iter()));
            let mut null_keyed = Vec::new();
            for field in &nullable {
                null_keyed.extend(rows.extract_if(.., |row| row.is_null(field)));
            }
            Self { rows, null_keyed }
        })
    }

    fn matchable(chunks: &[Self]) -> usize {
        chunks.iter().map(|chunk| chunk.rows.len()).sum()
    }
}

fn index_rows(
    chunks: &[Chunk],
    layout: &RowLayout,
    keys: &[JoinKey],
    specialize: bool,
    team: Team,
) -> (JoinIndex, Vec<u32>) {
    let ranked = match JoinTable::general_shape(layout, keys) {
        TableShape::Keyless => {
            Some((JoinIndex::keyless(), (0..Chunk::matchable(chunks) as u32).collect()))
        }
        TableShape::Hashed => None,
        _ => {
            let field = &layout.fields[keys[0].slot];
            let ints = match_int_repr!(field.repr, T => map(chunks, team, |row| int::<T>(row, field)), _ => vec![]);
            JoinIndex::ranked(&ints, specialize, team)
        }
    };
    ranked.unwrap_or_else(|| JoinIndex::hashed(&map(chunks, team, |row| row.hash(layout)), team))
}

/// A value for each row that can match.
fn map<T: Clone + Default + Send>(
    chunks: &[Chunk],
    team: Team,
    of: impl Fn(Row) -> T + Sync,
) -> Vec<T> {
    let mut values = vec![T::default(); Chunk::matchable(chunks)];
    team.for_each(by_chunk(chunks, &mut values).into_iter(), |(rows, values)| {
        values.iter_mut().zip(rows).for_each(|(value, row)| *value = of(*row));
    });
    values
}

/// Divides `values`, of which each row that can match has one.
fn by_chunk<'a, T>(chunks: &'a [Chunk], mut values: &'a mut [T]) -> Vec<(&'a [Row], &'a mut [T])> {
    let own = |chunk: &'a Chunk| Some((&chunk.rows[..], values.split_off_mut(..chunk.rows.len())?));
    chunks.iter().map_while(own).collect()
}

#[inline]
fn int<T: Integer>(row: Row, field: &RowField) -> i64 {
    row.read(field.number::<T>()).widen() as i64
}
