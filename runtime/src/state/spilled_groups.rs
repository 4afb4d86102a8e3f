//! The groups of a complete aggregation that has run out of memory.
//!
//! Whenever its table is full, the groups go to disk as they are. In the end they come back in the
//! order of their hashes, so that those with one key meet in a small table.

use std::ops::Range;

use firesteel_types::{BATCH_ROWS, Column, ColumnBuilder, DataType, Datum, Repr, Result};

use super::custom_states::{CustomStates, Removed};
use super::row::Row;
use super::segment::SEGMENT_BYTES;
use super::{
    Arguments, ExternalSort, GroupIndex, GroupTable, Grouping, RowBlock, RowField, RowSlice,
    SpilledState, Update, UpdateKind, transpose,
};
use crate::Stop;
use crate::spill_file::SpillSpace;

/// About what a group takes in a table besides its fields, and a custom state besides its contents.
const OVERHEAD: usize = 96;

pub(crate) struct SpilledGroups {
    /// A row has the hash and the fields of a group, with custom states serialized. Its last field is
    /// NULL, or a position in `large_states`.
    rows: ExternalSort,
    large_states: Vec<LargeStates>,
    /// The grouping, with updates that take such fields.
    merging: Grouping,
    space: SpillSpace,
}

/// The states of one group that are on disk by themselves, each with the position of its update.
type LargeStates = Vec<(usize, SpilledState)>;

impl SpilledGroups {
    pub fn new(table: &GroupTable<'_>, space: &SpillSpace) -> Self {
        let grouping = table.grouping();
        let mut slots = Vec::from_iter(grouping.layout.fields.iter().map(|it| it.slot.clone()));
        for (_, update) in custom_updates(grouping) {
            slots[update.field] = ExternalSort::slot(DataType::Binary, true);
        }
        slots.insert(0, ExternalSort::slot(DataType::Long, false));
        slots.push(ExternalSort::slot(DataType::Long, true));
        let merging = Grouping {
            updates: grouping.updates.iter().map(merging).collect(),
            index: if grouping.layout.keys.is_empty() {
                GroupIndex::Single
            } else {
                GroupIndex::Hashed
            },
            ..grouping.clone()
        };
        let rows = ExternalSort::by_first(&slots, space);
        Self { rows, large_states: Vec::new(), merging, space: space.clone() }
    }

    /// Takes the groups out of `table`.
    pub fn add(&mut self, table: &mut GroupTable<'_>, stop: &Stop) -> Result<()> {
        let (writer, mut custom) = table.take_unfinished()?;
        let strings = Vec::from_iter(writer.layout().string_fields().map(RowField::text));
        let mut groups = writer.rows().peekable();
        while groups.peek().is_some() {
            stop.check()?;
            let mut portion = Portion::new(&self.merging);
            while portion.groups.len() < BATCH_ROWS
                && portion.bytes < SEGMENT_BYTES
                && let Some(group) = groups.next()
            {
                portion.bytes += group.length_of(&strings);
                portion.push(group, &self.merging, &mut custom, &mut self.large_states)?;
            }
            custom.release_unused();
            let count = portion.groups.len();
            self.rows.append(&portion.into_columns(&self.merging)?, count)?;
        }
        Ok(())
    }

    /// Hands the finished groups to `read`, some at a time, until it returns false.
    pub fn merge(self, stop: &Stop, read: &mut dyn FnMut(RowBlock) -> Result<bool>) -> Result<()> {
        let Self { rows, large_states, merging, space } = self;
        let layout = rows.layout().clone();
        let (hash, large) = (&layout.fields[0], &layout.fields[layout.fields.len() - 1]);
        let strings = Vec::from_iter(layout.string_fields().map(RowField::text));
        let fixed_bytes = layout.width + OVERHEAD * (1 + custom_updates(&merging).count());
        let table = GroupTable::new(&merging, 1, &space.memory, &space)?;
        let mut merger = Merger { table, large_states };
        let (mut last_hash, mut held, mut goes_on) = (None, 0, true);
        rows.merge(stop, &mut |rows| {
            stop.check()?;
            let mut added = 0;
            for (position, row) in rows.iter().enumerate() {
                let hash = Some(row.get(hash).as_i64());
                if hash != last_hash && held > space.budget as usize / 4 {
                    merger.add(rows, added..position)?;
                    goes_on = read(merger.table.take_groups(stop)?.seal())?;
                    if !goes_on {
                        return Ok(false);
                    }
                    (added, held) = (position, 0);
                }
                last_hash = hash;
                held += fixed_bytes + row.length_of(&strings);
                if let Datum::Int(at) = row.get(large) {
                    let states = merger.large_states[at as usize].iter();
                    held += states.map(|(_, state)| state.byte_size()).sum::<usize>();
                    merger.add(rows, added..position + 1)?;
                    merger.add_large(rows.slice(position, 1), at as usize)?;
                    added = position + 1;
                }
            }
            merger.add(rows, added..rows.len()).map(|()| true)
        })?;
        if goes_on {
            read(merger.table.take_groups(stop)?.seal())?;
        }
        Ok(())
    }
}

fn custom_updates(grouping: &Grouping) -> impl Iterator<Item = (usize, &Update)> {
    let updates = grouping.updates.iter().enumerate();
    updates.filter(|(_, update)| matches!(update.kind, UpdateKind::Custom { .. }))
}

/// The update that takes the states of `update`.
fn merging(update: &Update) -> Update {
    let kind = match update.kind.clone() {
        UpdateKind::Count => UpdateKind::Sum { checked: false },
        UpdateKind::Custom { aggregator, .. } => UpdateKind::Custom { aggregator, merges: true },
        other => other,
    };
    Update { kind, ..update.clone() }
}

/// Some groups on their way into columns.
struct Portion {
    groups: Vec<Row>,
    /// One for each custom update.
    states: Vec<ColumnBuilder>,
    large: ColumnBuilder,
    serialized: Vec<u8>,
    bytes: usize,
}

impl Portion {
    fn new(grouping: &Grouping) -> Self {
        Self {
            groups: Vec::new(),
            states: custom_updates(grouping).map(|_| ColumnBuilder::new(Repr::Bytes, 0)).collect(),
            large: ColumnBuilder::new(Repr::I64, 0),
            serialized: Vec::new(),
            bytes: 0,
        }
    }

    fn push(
        &mut self,
        group: Row,
        grouping: &Grouping,
        custom: &mut CustomStates,
        all_large: &mut Vec<LargeStates>,
    ) -> Result<()> {
        let mut large = Vec::new();
        for ((update, _), states) in custom_updates(grouping).zip(&mut self.states) {
            match custom.remove(grouping, group, update)? {
                Removed::InMemory(Some(state)) => {
                    self.serialized.clear();
                    state.serialize(&mut self.serialized);
                    self.bytes += self.serialized.len();
                    states.push(Datum::Bytes(&self.serialized));
                }
                Removed::InMemory(None) => states.push(Datum::Null),
                Removed::Spilled(state) => {
                    large.push((update, state));
                    states.push(Datum::Null);
                }
            }
        }
        self.large.push((!large.is_empty()).then_some(all_large.len() as i64).into());
        all_large.extend((!large.is_empty()).then_some(large));
        self.groups.push(group);
        Ok(())
    }

    fn into_columns(self, grouping: &Grouping) -> Result<Vec<Column>> {
        let layout = &grouping.layout;
        let hashes = Vec::from_iter(self.groups.iter().map(|it| it.hash(layout).cast_signed()));
        let mut columns = vec![Column::from(hashes)];
        let custom_fields = custom_updates(grouping).map(|(_, update)| update.field);
        let mut states = custom_fields.zip(self.states).peekable();
        for (position, field) in layout.fields.iter().enumerate() {
            columns.push(match states.next_if(|(custom, _)| *custom == position) {
                Some((_, states)) => states.finish()?,
                None => transpose::gather(field, self.groups.iter().copied())?,
            });
        }
        columns.push(self.large.finish()?);
        Ok(columns)
    }
}

struct Merger<'a> {
    table: GroupTable<'a>,
    large_states: Vec<LargeStates>,
}

impl Merger<'_> {
    fn keys(&self, rows: RowSlice<'_>) -> Result<Vec<Column>> {
        self.table.grouping().layout.keys.iter().map(|key| rows.column(1 + key, None)).collect()
    }

    fn add(&mut self, rows: RowSlice<'_>, range: Range<usize>) -> Result<()> {
        for start in range.clone().step_by(BATCH_ROWS) {
            let rows = rows.slice(start, BATCH_ROWS.min(range.end - start));
            let arguments = self.table.grouping().updates.iter().map(|update| {
                let states = rows.column(1 + update.field, None)?;
                let passed = states.valid.as_deref().map(crate::selection::of_flags);
                let states = passed.as_ref().map_or_else(|| states.clone(), |it| states.take(it));
                Ok(Arguments { passed, columns: vec![states.values.into()] })
            });
            let arguments = arguments.collect::<Result<Vec<_>>>()?;
            self.table.add(&self.keys(rows)?, rows.len(), &arguments)?;
        }
        Ok(())
    }

    /// Adds the large states at `position` to the group of the one `row`.
    fn add_large(&mut self, row: RowSlice<'_>, position: usize) -> Result<()> {
        let keys = self.keys(row)?;
        let mut states = std::mem::take(&mut self.large_states[position]).into_iter();
        states.try_for_each(|(update, state)| self.table.add_spilled(&keys, update, state))
    }
}
