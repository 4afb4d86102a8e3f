//! `CACHE TABLE`: a table in the forms that scans are fastest on, in memory as far as it fits.

mod column;
mod column_block;
mod distinct;
mod shelf;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use firesteel_types::{
    BATCH_ROWS, Batch, BatchIter, Bounds, Column, ColumnBuilder, ColumnStatistics, Field,
    Predicate, Result, ScanColumn, ScanRequest, Split, Support, TableSource, TableStatistics,
    Value,
};
use rayon::prelude::*;

use self::column::{CachedColumn, ColumnLoader};
use self::distinct::scramble;
pub(crate) use self::shelf::{Kept, Shelf};
use crate::Runtime;
use crate::spill_file::SpillFile;

const BLOCK_ROWS: usize = 1 << 16;
/// A block ends early once its rows are this large as they come, or take one part in so many of the
/// memory limit. It is copied several times on its way in, and each task that scans it has one.
const LARGEST_BLOCK_BYTES: u64 = 64 << 20;
const BLOCKS_IN_THE_LIMIT: u64 = 64;
const SMALLEST_BLOCK_BYTES: u64 = 1 << 20;
/// How many blocks wait in their incoming form, to be compressed side by side.
const BLOCKS_AT_ONCE: usize = 4;
const SAMPLE_ROWS: usize = 1000;
/// Long rows give a smaller sample.
const SAMPLE_BYTES: u64 = 4 << 20;

/// Runs the query of a cached table again.
pub type Recompute = Box<dyn Fn() -> BatchIter<'static> + Send + Sync>;

pub struct CachedTable {
    name: String,
    fields: Vec<Field>,
    content: Arc<Content>,
    statistics: TableStatistics,
    spilled_bytes: u64,
}

struct Content {
    block_rows: Vec<usize>,
    columns: Vec<CachedColumn>,
    /// Kept only if a block is on disk, where it can be damaged.
    recompute: Option<Recompute>,
}

impl CachedTable {
    /// Compresses `batches` as they arrive, keeping the order of their rows. What does not fit in
    /// memory goes to `spill_folders`.
    pub fn load(
        name: &str,
        fields: Vec<Field>,
        batches: impl Iterator<Item = Result<Batch>>,
        recompute: Option<Recompute>,
        runtime: &Runtime,
        spill_folders: &[PathBuf],
    ) -> Result<Self> {
        let memory = runtime.memory();
        // The strings of all columns that may yet make dictionaries.
        let room = (memory.limit() / 4 / fields.len().max(1) as u64) as usize;
        let loader = |field: &Field| ColumnLoader::new(&field.data_type.plain(), room);
        let mut loaders: Vec<_> = fields.iter().map(loader).collect();
        let most_bytes = memory.limit() / BLOCKS_IN_THE_LIMIT.max(8 * runtime.threads() as u64);
        let most_bytes = most_bytes.clamp(SMALLEST_BLOCK_BYTES, LARGEST_BLOCK_BYTES);
        let mut blocks = Blocks { batches: batches.fuse(), rest: None, most_bytes };
        let mut block_rows = Vec::new();
        // The first has a file of its own, which is freed once the blocks have their final form.
        let [for_now, shelf] =
            [(); 2].map(|()| Shelf::new(memory, &Arc::new(SpillFile::new(spill_folders))));
        loop {
            let waiting: Vec<_> = blocks.by_ref().take(BLOCKS_AT_ONCE).collect::<Result<_>>()?;
            if waiting.is_empty() {
                break;
            }
            block_rows.extend(waiting.iter().map(|block| count_rows(block)));
            runtime.install(|| {
                let loaders = loaders.par_iter_mut().enumerate();
                loaders.try_for_each(|(index, loader)| loader.append(&waiting, index, &for_now))
            })?;
        }
        let rows: usize = block_rows.iter().sum();
        let finished: Result<(Vec<CachedColumn>, Vec<ColumnStatistics>)> = runtime.install(|| {
            loaders.into_par_iter().map(|loader| loader.finish(rows, &shelf)).collect()
        });
        let (mut columns, column_statistics) = finished?;
        let statistics = TableStatistics {
            rows: Some(rows as u64),
            rows_guaranteed: true,
            columns: column_statistics,
            sample: Some(sample(&fields, &columns, &block_rows)?),
        };
        runtime.install(|| columns.iter_mut().for_each(CachedColumn::pack_long_text));
        let spilled_bytes = shelf.spilled_bytes();
        let content = Arc::new(Content {
            block_rows,
            columns,
            recompute: recompute.filter(|_| spilled_bytes > 0),
        });
        Ok(Self { name: name.to_owned(), fields, content, statistics, spilled_bytes })
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.spilled_bytes
    }
}

impl Content {
    fn load(&self, column: usize, block: usize) -> Result<Column> {
        let CachedColumn { blocks, form, .. } = &self.columns[column];
        blocks[block].load().or_else(|damage| {
            let batches = self.recompute.as_ref().ok_or(damage)?();
            let start = self.block_rows[..block].iter().sum();
            let again = rows_among(batches, start..start + self.block_rows[block])?;
            let again = form
                .block_of(&again.iter().map(|batch| &batch.columns[column]).collect::<Vec<_>>())?;
            blocks[block].restore(&again).map(|()| again)
        })
    }
}

impl fmt::Debug for CachedTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CachedTable").field("name", &self.name).finish_non_exhaustive()
    }
}

impl TableSource for CachedTable {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn describe(&self) -> String {
        format!("cached {}", self.name)
    }

    fn statistics(&self) -> &TableStatistics {
        &self.statistics
    }

    fn supports(&self, _: &Predicate) -> Support {
        Support::Inexact
    }

    fn splits(&self, request: &ScanRequest) -> Result<Vec<Box<dyn Split>>> {
        let may_pass = |block: &usize| {
            let bounds =
                |index: usize| -> Bounds { self.content.columns[index].bounds[*block].clone() };
            request.predicates.iter().all(|predicate| predicate.may_pass(&bounds))
        };
        let columns: Arc<[ScanColumn]> = request.columns.as_slice().into();
        let split = |block| BlockSplit {
            content: Arc::clone(&self.content),
            block,
            columns: Arc::clone(&columns),
        };
        let blocks = (0..self.content.block_rows.len()).filter(may_pass);
        Ok(blocks.map(|block| Box::new(split(block)) as _).collect())
    }
}

struct BlockSplit {
    content: Arc<Content>,
    block: usize,
    columns: Arc<[ScanColumn]>,
}

impl Split for BlockSplit {
    fn rows(&self) -> u64 {
        self.content.block_rows[self.block] as u64
    }

    fn bounds(&self, field: usize) -> Bounds {
        self.content.columns[field].bounds[self.block].clone()
    }

    fn read(&self) -> Result<BatchIter<'_>> {
        let load = |wanted: &ScanColumn| {
            let dictionary = self.content.columns[wanted.index].form.dictionary.as_ref();
            Ok((
                self.content.load(wanted.index, self.block)?,
                dictionary.filter(|_| !wanted.as_codes),
            ))
        };
        let columns = self.columns.iter().map(load).collect::<Result<Vec<_>>>()?;
        let decodes = columns.iter().any(|(_, dictionary)| dictionary.is_some());
        let (total, step) = (self.rows() as usize, if decodes { BATCH_ROWS } else { BLOCK_ROWS });
        Ok(Box::new((0..total).step_by(step).map(move |start| {
            let rows = step.min(total - start);
            let columns = columns.iter().map(|(stored, dictionary)| {
                let stored = stored.slice(start, rows);
                match dictionary {
                    Some(dictionary) => column_block::decode(&stored, dictionary),
                    None => stored,
                }
            });
            Ok(Batch { columns: columns.collect(), rows })
        })))
    }
}

/// Groups batches into blocks, none of them empty.
struct Blocks<I> {
    batches: I,
    /// The end of a batch that did not fit into the last block.
    rest: Option<Batch>,
    most_bytes: u64,
}

impl<I: Iterator<Item = Result<Batch>>> Iterator for Blocks<I> {
    type Item = Result<Vec<Batch>>;

    fn next(&mut self) -> Option<Self::Item> {
        let (mut block, mut rows, mut bytes) = (Vec::new(), 0, 0);
        while rows < BLOCK_ROWS && bytes < self.most_bytes {
            let batch = match self.rest.take().map(Ok).or_else(|| self.batches.next()) {
                Some(Ok(batch)) => batch,
                Some(Err(error)) => return Some(Err(error)),
                None => break,
            };
            let size =
                |batch: &Batch| batch.columns.iter().map(Column::byte_size).sum::<usize>() as u64;
            let mut taken = batch.rows.min(BLOCK_ROWS - rows);
            let mut added = size(&batch.slice(0, taken));
            while added > self.most_bytes && taken > 1 {
                taken /= 2;
                added = size(&batch.slice(0, taken));
            }
            self.rest = (taken < batch.rows).then(|| batch.slice(taken, batch.rows - taken));
            let head = batch.slice(0, taken);
            rows += taken;
            bytes += added;
            block.push(head);
        }
        (rows > 0).then_some(Ok(block))
    }
}

/// The rows of `batches` whose positions are `wanted`.
fn rows_among(batches: BatchIter<'_>, wanted: Range<usize>) -> Result<Vec<Batch>> {
    let (mut found, mut first) = (Vec::new(), 0);
    for batch in batches {
        let batch = batch?;
        let (start, end) = (wanted.start.max(first), wanted.end.min(first + batch.rows));
        found.extend((start < end).then(|| batch.slice(start - first, end - start)));
        first += batch.rows;
        if first >= wanted.end {
            break;
        }
    }
    Ok(found)
}

fn count_rows(batches: &[Batch]) -> usize {
    batches.iter().map(|batch| batch.rows).sum()
}

/// A row from each of many equal stretches, at a scrambled place so that periodic data shows no bias.
fn sample(fields: &[Field], columns: &[CachedColumn], block_rows: &[usize]) -> Result<Batch> {
    let total: usize = block_rows.iter().sum();
    let text_bytes: u64 = columns.iter().map(|column| column.text_bytes).sum();
    let affordable = SAMPLE_BYTES * total as u64 / text_bytes.max(1);
    let rows = total.min(SAMPLE_ROWS).min(affordable.max(1) as usize);
    let (mut block, mut block_start) = (0, 0);
    let mut places = Vec::with_capacity(rows);
    for stretch in 0..rows {
        let (start, end) = (stretch * total / rows, (stretch + 1) * total / rows);
        let row = start + scramble(stretch as u64) as usize % (end - start);
        while row >= block_start + block_rows[block] {
            block_start += block_rows[block];
            block += 1;
        }
        places.push((block, row - block_start));
    }
    let picked = fields.iter().zip(columns).map(|(field, column)| {
        let mut values = Vec::with_capacity(rows);
        for places in places.chunk_by(|a, b| a.0 == b.0) {
            let block = column.blocks[places[0].0].load()?;
            values.extend(places.iter().map(|(_, row)| column.form.get(&block, *row).to_value()));
        }
        ColumnBuilder::collect(field.data_type.repr(), values.iter().map(Value::datum))
    });
    Ok(Batch { columns: picked.collect::<Result<_>>()?, rows })
}
