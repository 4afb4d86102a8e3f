//! The groups of one task's aggregation.
#![allow(unsafe_code)]

use std::sync::Arc;

use firesteel_types::{Column, Datum, Error, Result};

use super::custom_states::CustomStates;
use super::row::Row;
use super::{
    Directory, RowField, RowLayout, RowWriter, SpilledState, Update, UpdateKind, transpose,
};
use crate::Stop;
use crate::hash::hash_columns;
use crate::memory::{MemoryPool, Page};
use crate::spill_file::SpillSpace;

/// An array this small costs nothing to set up, however few rows come.
const ALWAYS_DENSE: u128 = 512;
const LARGEST_DENSE_BYTES: u128 = 16 << 20;
/// Each task clears and scans a whole array, so there must be this many rows for each entry.
const ROWS_FOR_EACH_DENSE_ENTRY: u128 = 6;

/// How an aggregation finds its groups and what it keeps for each. The layout has the keys and
/// then a field for each update.
#[derive(Clone)]
pub struct Grouping {
    pub layout: Arc<RowLayout>,
    pub index: GroupIndex,
    pub updates: Vec<Update>,
    /// Whether each key must end up in one group, and custom states are finished.
    pub complete: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GroupIndex {
    /// No keys: one group.
    Single,
    Dense(DenseIndex),
    Hashed,
}

/// An array with a row for every possible combination of small integer keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DenseIndex {
    /// For each key, its least value and its count of values; NULL, if allowed, is the last of them.
    /// A row's position has the keys as its digits, the first key's being the most significant.
    pub digits: Vec<(i64, usize)>,
    pub len: usize,
    pub stride: usize,
    /// Where a row has a byte that is set once it is used; not needed if `counter` shows that.
    pub used_offset: Option<usize>,
    /// The field of a count of all rows.
    counter: Option<usize>,
}

impl GroupIndex {
    pub(crate) fn choose(layout: &RowLayout, updates: &[Update], input_rows: u64) -> Self {
        if layout.keys.is_empty() {
            return Self::Single;
        }
        let affordable = (u128::from(input_rows) / ROWS_FOR_EACH_DENSE_ENTRY)
            .min(LARGEST_DENSE_BYTES / layout.width as u128)
            .max(ALWAYS_DENSE);
        let (mut digits, mut len) = (Vec::new(), 1_u128);
        for key in layout.key_fields() {
            let facts = key.slot.facts;
            let Some(range) = facts.range.filter(|_| key.repr.width() <= 8) else {
                return Self::Hashed;
            };
            let count = range.count() + u128::from(facts.nullable);
            len = len.saturating_mul(count);
            digits.push((range.min as i64, count as usize));
        }
        if len > affordable {
            return Self::Hashed;
        }
        let counter =
            updates.iter().find(|update| update.counts_all_rows()).map(|update| update.field);
        let used_offset = counter.is_none().then_some(layout.width);
        let stride = used_offset.map_or(layout.width, |offset| (offset + 1).next_multiple_of(4));
        Self::Dense(DenseIndex { digits, len: len as usize, stride, used_offset, counter })
    }
}

impl Grouping {
    /// The bytes of a group that has seen no row, with keys of zero.
    pub fn empty_row(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.layout.width];
        // SAFETY: The bytes are a whole row of the layout, and outlive `row`.
        let row = unsafe { Row::at(bytes.as_mut_ptr()) };
        self.updates.iter().for_each(|update| update.initialize(row, &self.layout));
        bytes
    }
}

/// What some rows give an update.
pub(crate) struct Arguments {
    /// The positions of the rows that pass its filter; `None` for all.
    pub passed: Option<Vec<u32>>,
    /// Its arguments in those rows.
    pub columns: Vec<Column>,
}

pub struct GroupTable<'a> {
    grouping: &'a Grouping,
    writer: RowWriter,
    directory: Directory,
    /// The rows of a single or dense index, which move to `writer` at the end. For a hashed index,
    /// the empty row that new groups start as.
    array: Page,
    custom: CustomStates,
    space: SpillSpace,
}

impl<'a> GroupTable<'a> {
    pub(crate) fn new(
        grouping: &'a Grouping,
        partitions: usize,
        pool: &Arc<MemoryPool>,
        space: &SpillSpace,
    ) -> Result<Self> {
        let bytes = match &grouping.index {
            GroupIndex::Dense(dense) => dense.len * dense.stride,
            _ => grouping.layout.width,
        };
        let mut table = Self {
            grouping,
            writer: RowWriter::new(&grouping.layout, partitions, pool),
            directory: Directory::new(grouping.complete),
            array: Page::new(pool, bytes)?,
            custom: CustomStates::new(pool, space),
            space: space.clone(),
        };
        table.clear_array();
        Ok(table)
    }

    /// Makes each row of the array a group that has seen no row.
    pub(crate) fn clear_array(&mut self) {
        let (array, mut pattern) = (&self.array, self.grouping.empty_row());
        if let GroupIndex::Dense(dense) = &self.grouping.index {
            pattern.resize(dense.stride, 0);
        }
        let mut filled = pattern.len();
        // SAFETY: Every copy stays within the page, and reads only what is already filled.
        unsafe {
            array.start().copy_from_nonoverlapping(pattern.as_ptr(), filled);
            while filled < array.size() {
                let more = filled.min(array.size() - filled);
                array.start().add(filled).copy_from_nonoverlapping(array.start(), more);
                filled += more;
            }
        }
    }

    pub(super) fn grouping(&self) -> &'a Grouping {
        self.grouping
    }

    /// Whether the state of one group is so large that a partial table should give its groups up.
    pub(crate) fn has_large_state(&self) -> bool {
        self.custom.has_large_state()
    }

    pub(crate) fn has_spilled_state(&self) -> bool {
        self.custom.has_spilled()
    }

    #[inline]
    pub fn writer(&mut self) -> &mut RowWriter {
        &mut self.writer
    }

    pub fn directory(&mut self) -> &mut Directory {
        &mut self.directory
    }

    /// The rows of a single or dense index.
    pub fn array(&mut self) -> *mut u8 {
        self.array.start()
    }

    /// Lets the directory take `needed` more groups. Its entries may move or be forgotten.
    pub fn make_room(&mut self, needed: usize) -> Result<()> {
        self.directory.make_room(needed, &self.writer)
    }

    /// Feeds one row to the custom accumulator at position `update`.
    ///
    /// # Safety
    /// `group` is the address of one of this table's rows.
    pub unsafe fn update_custom(
        &mut self,
        group: *mut u8,
        update: usize,
        args: &[Datum<'_>],
    ) -> Result<()> {
        // SAFETY: The caller promises that this is one of our rows.
        self.custom.update(self.grouping, unsafe { Row::at(group) }, update, args)
    }

    #[inline]
    fn array_row(&self, position: usize, stride: usize) -> Row {
        assert!(position * stride < self.array.size());
        // SAFETY: The array is whole rows, `stride` apart, which `clear_array` has written.
        unsafe { Row::at(self.array.start().add(position * stride)) }
    }

    /// Adds `count` rows, with `arguments` for each update.
    pub(crate) fn add(
        &mut self,
        keys: &[Column],
        count: usize,
        arguments: &[Arguments],
    ) -> Result<()> {
        let grouping = self.grouping;
        let groups = self.find(keys, count)?;
        for (position, update) in grouping.updates.iter().enumerate() {
            let Arguments { passed, columns: args } = &arguments[position];
            let passed = passed.as_ref();
            let subset =
                passed.map(|rows| rows.iter().map(|at| groups[*at as usize]).collect::<Vec<_>>());
            let groups = subset.as_ref().unwrap_or(&groups);
            if let UpdateKind::Custom { .. } = update.kind {
                let mut values = Vec::with_capacity(args.len());
                for (at, group) in groups.iter().enumerate() {
                    values.clear();
                    values.extend(args.iter().map(|arg| arg.get(at)));
                    self.custom.update(grouping, *group, position, &values)?;
                }
            } else {
                update.apply(grouping, groups, args, &mut self.writer.heap)?;
            }
        }
        Ok(())
    }

    /// Adds a `state` to the custom `update` of the group with the one row of `keys`.
    pub(super) fn add_spilled(
        &mut self,
        keys: &[Column],
        update: usize,
        state: SpilledState,
    ) -> Result<()> {
        let group = self.find(keys, 1)?[0];
        self.custom.append(self.grouping, group, update, state)
    }

    fn find(&mut self, keys: &[Column], count: usize) -> Result<Vec<Row>> {
        match &self.grouping.index {
            GroupIndex::Single => Ok(vec![self.array_row(0, 0); count]),
            GroupIndex::Dense(dense) => self.find_dense(dense, keys, count),
            GroupIndex::Hashed => self.find_hashed(keys, count),
        }
    }

    fn find_dense(&self, dense: &DenseIndex, keys: &[Column], count: usize) -> Result<Vec<Row>> {
        let mut positions = vec![0_u32; count];
        for (key, (min, digits)) in keys.iter().zip(&dense.digits) {
            // Only the low bits matter, since the difference from the least value is small.
            let (ints, min, base) = (key.values.to_ints::<i32>(), *min as i32, *digits as u32);
            let shift = |position: &mut u32, digit: u32| {
                *position = position.wrapping_mul(base).wrapping_add(digit)
            };
            let each = positions.iter_mut().zip(ints.iter());
            match &key.valid {
                None => {
                    each.for_each(|(position, int)| shift(position, int.wrapping_sub(min) as u32))
                }
                Some(valid) => each.zip(valid.iter()).for_each(|((position, int), valid)| {
                    shift(
                        position,
                        if *valid == 0 { base - 1 } else { int.wrapping_sub(min) as u32 },
                    );
                }),
            }
        }
        if positions.iter().fold(0, |max, position| max.max(*position)) as usize >= dense.len {
            return Err(Self::key_out_of_range());
        }
        let groups: Vec<_> =
            positions.iter().map(|at| self.array_row(*at as usize, dense.stride)).collect();
        if let Some(offset) = dense.used_offset {
            // SAFETY: The stride of the array leaves room for this byte after each row.
            groups.iter().for_each(|group| unsafe { group.write_at(offset, 1_u8) });
        }
        Ok(groups)
    }

    pub fn key_out_of_range() -> Error {
        Error::internal("a grouping key is outside the range that was proven for it")
    }

    /// Searches for all rows at once, and again for those whose tag matched another key.
    fn find_hashed(&mut self, keys: &[Column], count: usize) -> Result<Vec<Row>> {
        if self.directory.header.room < count as u64 {
            self.make_room(count)?;
        }
        let (layout, empty) = (&*self.grouping.layout, self.array_row(0, 0));
        let bypass = self.directory.header.bypass != 0;
        let hashes = hash_columns(keys, count);
        let mut slots: Vec<_> = hashes.iter().map(|hash| Directory::first_slot(*hash)).collect();
        let mut groups = vec![Row::NONE; count];
        let mut pending: Vec<u32> = (0..count as u32).collect();
        self.directory.header.hits += count as u64;
        while !pending.is_empty() {
            let (mut added, mut found) = (Vec::with_capacity(count), Vec::with_capacity(count));
            for position in pending {
                let at = position as usize;
                let hash = hashes[at];
                if !bypass && let Some(group) = self.directory.search(&mut slots[at], hash) {
                    groups[at] = group;
                    found.push(position);
                    continue;
                }
                groups[at] = self.writer.new_row(hash)?;
                groups[at].copy_from(empty, layout);
                if let Some(offset) = layout.stored_hash() {
                    groups[at].write(offset, hash);
                }
                self.directory.insert(if bypass { 0 } else { slots[at] }, hash, groups[at]);
                added.push(position);
            }
            self.directory.header.hits -= added.len() as u64;
            let rows_at = |positions: &[u32]| {
                positions.iter().map(|at| groups[*at as usize]).collect::<Vec<_>>()
            };
            let (added_rows, found_rows) = (rows_at(&added), rows_at(&found));
            let mut same = vec![true; found.len()];
            for (field, key) in layout.key_fields().zip(keys) {
                transpose::scatter(field, &key.take(&added), &added_rows, &mut self.writer.heap)?;
                transpose::compare_keys(field, &found_rows, key, &found, &mut same);
            }
            pending = found.iter().zip(same).filter(|(_, same)| !same).map(|(at, _)| *at).collect();
            pending.iter().for_each(|at| slots[*at as usize] += 1);
        }
        Ok(groups)
    }

    /// Takes the groups out, as rows of the target buffer. The table takes more rows after
    /// `clear_array`, at the addresses that compiled code knows.
    pub(crate) fn take_groups(&mut self, stop: &Stop) -> Result<RowWriter> {
        let (mut writer, mut custom) = self.take_unfinished()?;
        if self.grouping.layout.states_offset.is_some() {
            let groups: Vec<_> = writer.rows().collect();
            custom.write_out(self.grouping, &groups, &mut writer.heap, stop)?;
        }
        Ok(writer)
    }

    /// As `take_groups`, but the fields of custom states are not written.
    pub(super) fn take_unfinished(&mut self) -> Result<(RowWriter, CustomStates)> {
        let layout = &*self.grouping.layout;
        match &self.grouping.index {
            GroupIndex::Single => self.writer.new_row(0)?.copy_from(self.array_row(0, 0), layout),
            GroupIndex::Dense(dense) => self.move_used_rows(dense, layout)?,
            GroupIndex::Hashed => {}
        }
        self.directory = Directory::new(self.grouping.complete);
        let empty = CustomStates::new(self.writer.pool(), &self.space);
        Ok((self.writer.take(), std::mem::replace(&mut self.custom, empty)))
    }

    fn move_used_rows(&mut self, dense: &DenseIndex, layout: &RowLayout) -> Result<()> {
        let keys: Vec<(&RowField, _)> =
            layout.key_fields().zip(dense.digits.iter().copied()).collect();
        for position in 0..dense.len {
            let group = self.array_row(position, dense.stride);
            let used = match (dense.used_offset, dense.counter) {
                // SAFETY: The stride of the array leaves room for this byte, which starts as 0.
                (Some(offset), _) => unsafe { group.read_at::<u8>(offset) != 0 },
                (None, counter) => {
                    counter.is_some_and(|field| group.get(&layout.fields[field]).as_bool())
                }
            };
            if !used {
                continue;
            }
            let mut rest = position as u32;
            for (key, (min, count)) in keys.iter().rev() {
                let digit = (rest % *count as u32) as usize;
                rest /= *count as u32;
                let is_null = key.valid_offset.is_some() && digit == count - 1;
                group.set(key, (!is_null).then(|| min + digit as i64).into());
            }
            self.writer.new_row(group.hash(layout))?.copy_from(group, layout);
        }
        Ok(())
    }
}
