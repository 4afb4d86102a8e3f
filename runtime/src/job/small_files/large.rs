//! The first stage: holds rows until it is clear which partitions are worth files of this task's own.

use std::cmp::Reverse;
use std::mem::take;
use std::sync::Arc;

use firesteel_types::{
    Batch, BatchOperator, Column, Datum, Emit, OpenOperator, Repr, Result, TaskContext,
    TaskPosition,
};
use rustc_hash::FxHashMap;

use super::partition_hashes;

/// So many bytes of rows make a file that is not small.
const LARGE_BYTES: u64 = 64 << 20;
/// With few tasks there are few files in any case, so then a file needs only this much for each task.
const LARGE_BYTES_FOR_EACH_TASK: u64 = 8 << 20;
/// Without partitions a machine makes at most a file for each thread, and to pool their rows would
/// leave most threads without work.
const LARGE_BYTES_WITHOUT_PARTITIONS: u64 = 4 << 20;
/// The rows of several partitions are held until they would fill at most this many files.
const MOST_FILES_HELD: usize = 4;
/// Each open writer has an open file, and a process may have as few as 256 of those.
const MOST_WRITERS_OF_A_MACHINE: usize = 64;
const MOST_WRITERS_OF_A_TASK: usize = 32;
/// With less, a writer's row groups would be too small to read quickly.
const LEAST_MEMORY_OF_A_WRITER: u64 = 8 << 20;

pub struct WriterOfLargePartitions {
    writer: Arc<dyn BatchOperator>,
    partition_by: Vec<usize>,
    /// With the memory of one writer.
    task: TaskContext,
    large_bytes: u64,
    most_writers: usize,
    most_held_bytes: u64,
    /// By its hash, the position of each partition in `partitions`.
    numbers: FxHashMap<u64, usize>,
    partitions: Vec<Partition>,
    writers: Vec<OwnWriter>,
    held: Held,
}

#[derive(Default)]
struct Partition {
    /// A position in `writers`.
    writer: Option<usize>,
    held_rows: u64,
    /// How often its rows have changed between being written and being passed on.
    turn: usize,
    is_passed_on: bool,
}

/// Rows, each with the number of its partition.
struct Numbered {
    batch: Batch,
    partitions: Vec<usize>,
}

impl Numbered {
    fn take(&self, rows: &[u32]) -> Self {
        let partitions = rows.iter().map(|row| self.partitions[*row as usize]).collect();
        Self { batch: self.batch.take(rows), partitions }
    }
}

#[derive(Default)]
struct Held {
    rows: Vec<Numbered>,
    bytes: u64,
    /// Those that have rows here, in the order of their first ones.
    partitions: Vec<usize>,
}

struct OwnWriter {
    partition: usize,
    open: Box<dyn OpenOperator>,
    position: TaskPosition,
    /// The row that its receipts travel with, once it has had rows.
    first_row: Option<Batch>,
    /// Whether it has had no rows since the held ones were last given out.
    is_idle: bool,
}

impl OwnWriter {
    fn push(&mut self, batch: Batch, emit: Emit<'_>) -> Result<()> {
        let first_row = &*self.first_row.get_or_insert_with(|| batch.take(&[0]));
        self.is_idle = false;
        let position = self.position;
        self.open.push(batch, &mut |receipts| emit(with_row(first_row, position, receipts)))
    }

    fn finish(self, emit: Emit<'_>) -> Result<()> {
        let Self { open, position, first_row: Some(first_row), .. } = self else { return Ok(()) };
        open.finish(&mut |receipts| emit(with_row(&first_row, position, receipts)))
    }
}

fn with_row(row: &Batch, position: TaskPosition, receipts: Batch) -> Batch {
    let mut batch = row.take(&vec![0; receipts.rows]);
    batch.columns.push(vec![position.0; receipts.rows].into());
    batch.columns.extend(receipts.columns);
    batch
}

impl WriterOfLargePartitions {
    /// So many tasks are `running` on this machine, out of the stage's `tasks`. A worker does not
    /// know how many the others have.
    pub fn new(
        writer: &Arc<dyn BatchOperator>,
        partition_by: &[usize],
        task: TaskContext,
        running: usize,
        tasks: Option<u64>,
    ) -> Self {
        let half_of_memory = task.memory / 2;
        let most_writers = match partition_by {
            [] => 1,
            _ => (MOST_WRITERS_OF_A_MACHINE / running)
                .min((half_of_memory / LEAST_MEMORY_OF_A_WRITER) as usize)
                .clamp(2, MOST_WRITERS_OF_A_TASK),
        };
        let large_bytes = match (tasks, partition_by) {
            (None, _) => LARGE_BYTES,
            (Some(_), []) => LARGE_BYTES_WITHOUT_PARTITIONS,
            (Some(tasks), _) => (LARGE_BYTES_FOR_EACH_TASK * tasks).min(LARGE_BYTES),
        };
        Self {
            writer: Arc::clone(writer),
            partition_by: partition_by.to_vec(),
            task: TaskContext { memory: half_of_memory / most_writers as u64, ..task },
            large_bytes,
            most_writers,
            most_held_bytes: half_of_memory,
            numbers: FxHashMap::default(),
            partitions: Vec::new(),
            writers: Vec::new(),
            held: Held::default(),
        }
    }

    fn numbered(&mut self, batch: Batch) -> Numbered {
        if self.partition_by.is_empty() {
            self.partitions.resize_with(1, Partition::default);
            return Numbered { partitions: vec![0; batch.rows], batch };
        }
        let mut partitions = Vec::with_capacity(batch.rows);
        for run in partition_hashes(&batch, &self.partition_by).chunk_by(u64::eq) {
            let number = *self.numbers.entry(run[0]).or_insert_with(|| {
                self.partitions.push(Partition::default());
                self.partitions.len() - 1
            });
            partitions.resize(partitions.len() + run.len(), number);
        }
        Numbered { batch, partitions }
    }

    /// Hands the rows whose partitions have writers to those, and gives the others.
    fn write_some(&mut self, rows: Numbered, emit: Emit<'_>) -> Result<Option<Numbered>> {
        let writer_of = |partition: &usize| self.partitions[*partition].writer;
        let first = writer_of(&rows.partitions[0]);
        if rows.partitions.iter().all(|partition| writer_of(partition) == first) {
            return match first {
                Some(writer) => self.writers[writer].push(rows.batch, emit).map(|()| None),
                None => Ok(Some(rows)),
            };
        }
        let (mut written, mut others) = (vec![Vec::new(); self.writers.len()], Vec::new());
        for (row, partition) in (0..).zip(&rows.partitions) {
            match writer_of(partition) {
                Some(writer) => written[writer].push(row),
                None => others.push(row),
            }
        }
        for (writer, selection) in self.writers.iter_mut().zip(written) {
            if !selection.is_empty() {
                writer.push(rows.batch.take(&selection), emit)?;
            }
        }
        Ok((!others.is_empty()).then(|| rows.take(&others)))
    }

    fn hold(&mut self, rows: Numbered) {
        for run in rows.partitions.chunk_by(usize::eq) {
            let partition = &mut self.partitions[run[0]];
            if partition.held_rows == 0 {
                self.held.partitions.push(run[0]);
            }
            partition.held_rows += run.len() as u64;
        }
        let values: usize = rows.batch.columns.iter().map(Column::byte_size).sum();
        self.held.bytes += (values + size_of_val(&rows.partitions[..])) as u64;
        self.held.rows.push(rows);
    }

    fn holds_enough(&self) -> bool {
        let files = self.held.partitions.len().clamp(1, MOST_FILES_HELD) as u64;
        self.held.bytes > (files * self.large_bytes).min(self.most_held_bytes)
    }

    /// Opens writers for the partitions that have at least `least_bytes` of the held rows, the
    /// largest first and as far as there is room. The rows of all others are passed on.
    fn give_out_held(&mut self, least_bytes: u64, emit: Emit<'_>) -> Result<()> {
        let Held { rows, bytes, mut partitions } = take(&mut self.held);
        let count: usize = rows.iter().map(|rows| rows.batch.rows).sum();
        let least_rows = least_bytes as f64 / bytes as f64 * count as f64;
        partitions.sort_by_key(|number| Reverse(self.partitions[*number].held_rows));
        for number in partitions {
            let is_large = take(&mut self.partitions[number].held_rows) as f64 >= least_rows;
            if is_large && self.writers.len() < self.most_writers {
                self.open_writer(number)?;
            } else {
                self.partitions[number].is_passed_on = true;
            }
        }
        for rows in rows {
            if let Some(others) = self.write_some(rows, emit)? {
                emit(self.passed_on(others))?;
            }
        }
        self.writers.iter_mut().for_each(|writer| writer.is_idle = true);
        Ok(())
    }

    fn passed_on(&self, rows: Numbered) -> Batch {
        let Numbered { mut batch, partitions } = rows;
        let position = |number: &usize| self.task.position.in_turn(self.partitions[*number].turn).0;
        batch.columns.push(Vec::from_iter(partitions.iter().map(position)).into());
        batch.columns.push(Column::repeat(Datum::Null, Repr::Bytes, batch.rows));
        batch
    }

    fn open_writer(&mut self, number: usize) -> Result<()> {
        let partition = &mut self.partitions[number];
        partition.turn += usize::from(take(&mut partition.is_passed_on));
        partition.writer = Some(self.writers.len());
        let position = self.task.position.in_turn(partition.turn);
        let open = self.writer.open(&TaskContext { position, ..self.task.clone() })?;
        let writer =
            OwnWriter { partition: number, open, position, first_row: None, is_idle: true };
        self.writers.push(writer);
        Ok(())
    }

    fn finish_writers(&mut self, ends: fn(&OwnWriter) -> bool, emit: Emit<'_>) -> Result<()> {
        for writer in take(&mut self.writers) {
            let partition = &mut self.partitions[writer.partition];
            if ends(&writer) {
                partition.writer = None;
                partition.turn += 1;
                writer.finish(emit)?;
            } else {
                partition.writer = Some(self.writers.len());
                self.writers.push(writer);
            }
        }
        Ok(())
    }
}

impl OpenOperator for WriterOfLargePartitions {
    fn push(&mut self, batch: Batch, emit: Emit<'_>) -> Result<()> {
        let rows = self.numbered(batch);
        if let Some(others) = self.write_some(rows, emit)? {
            self.hold(others);
        }
        if self.holds_enough() {
            // Where the input is ordered by partition, these would never get rows again.
            self.finish_writers(|writer| writer.is_idle, emit)?;
            // More rows are to come, so a fair share of those so far promises a large file.
            self.give_out_held(self.held.bytes / (2 * self.most_writers as u64), emit)?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, emit: Emit<'_>) -> Result<()> {
        self.finish_writers(|_| true, emit)?;
        self.give_out_held(self.large_bytes, emit)?;
        self.finish_writers(|_| true, emit)
    }
}
