//! `CACHE TABLE`: a table in memory, in the forms that scans are fastest on.

mod column;
mod distinct;
mod piece;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

use firesteel_types::{
    BATCH_ROWS, Batch, BatchIter, Bounds, Column, ColumnBuilder, ColumnStatistics, Field,
    Predicate, Result, ScanRequest, Split, Support, TableSource, TableStatistics,
};
use rayon::prelude::*;

use self::column::{CachedColumn, ColumnLoader};
use self::distinct::scramble;
use crate::{Reservation, Runtime};

const BLOCK_ROWS: usize = 1 << 16;
/// A block ends early once its strings are this large.
const BLOCK_TEXT_BYTES: u64 = 64 << 20;
/// How many blocks wait in their incoming form, to be compressed side by side.
const BLOCKS_AT_ONCE: usize = 4;
const SAMPLE_ROWS: usize = 1000;

pub struct CachedTable {
    name: String,
    fields: Vec<Field>,
    block_rows: Vec<usize>,
    columns: Vec<CachedColumn>,
    statistics: TableStatistics,
    _memory: Reservation,
}

impl CachedTable {
    /// Compresses `batches` as they arrive, keeping the order of their rows. Fails as soon as they
    /// outgrow the memory limit.
    pub fn load(
        name: &str,
        fields: Vec<Field>,
        batches: impl Iterator<Item = Result<Batch>>,
        runtime: &Runtime,
    ) -> Result<Self> {
        let mut loaders: Vec<_> =
            fields.iter().map(|field| ColumnLoader::new(&field.data_type)).collect();
        let mut blocks = Blocks { batches: batches.fuse(), rest: None };
        let (mut block_rows, mut reserved) = (Vec::new(), Vec::new());
        loop {
            let waiting: Vec<_> = blocks.by_ref().take(BLOCKS_AT_ONCE).collect::<Result<_>>()?;
            if waiting.is_empty() {
                break;
            }
            block_rows.extend(waiting.iter().map(|block| count_rows(block)));
            let bytes: Result<usize> = runtime.install(|| {
                let loaders = loaders.par_iter_mut().enumerate();
                loaders.map(|(index, loader)| loader.append(&waiting, index)).sum()
            });
            reserved.push(runtime.memory().reserve(bytes?)?);
        }
        let finished: Result<(Vec<CachedColumn>, Vec<ColumnStatistics>)> =
            runtime.install(|| loaders.into_par_iter().map(ColumnLoader::finish).collect());
        let (columns, column_statistics) = finished?;
        let statistics = TableStatistics {
            rows: Some(block_rows.iter().sum::<usize>() as u64),
            rows_guaranteed: true,
            columns: column_statistics,
            sample: Some(sample(&fields, &columns, &block_rows)?),
        };
        drop(reserved);
        let _memory =
            runtime.memory().reserve(columns.iter().map(CachedColumn::byte_size).sum())?;
        Ok(Self { name: name.to_owned(), fields, block_rows, columns, statistics, _memory })
    }

    fn split(&self, block: usize, request: &ScanRequest) -> BlockSplit {
        let columns = request.columns.iter().map(|wanted| {
            let column = &self.columns[wanted.index];
            let dictionary = column.dictionary.clone().filter(|_| !wanted.as_codes);
            (Arc::clone(&column.blocks), dictionary)
        });
        BlockSplit { block, rows: self.block_rows[block], columns: columns.collect() }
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
            let bounds = |index: usize| -> Bounds { self.columns[index].bounds[*block].clone() };
            request.predicates.iter().all(|predicate| predicate.may_pass(&bounds))
        };
        let blocks = (0..self.block_rows.len()).filter(may_pass);
        Ok(blocks.map(|block| Box::new(self.split(block, request)) as _).collect())
    }
}

struct BlockSplit {
    block: usize,
    rows: usize,
    /// All blocks of each column, and the dictionary to decode them with.
    columns: Vec<(Arc<[Column]>, Option<Column>)>,
}

impl Split for BlockSplit {
    fn rows(&self) -> u64 {
        self.rows as u64
    }

    fn read(&self) -> Result<BatchIter<'_>> {
        let decodes = self.columns.iter().any(|(_, dictionary)| dictionary.is_some());
        let step = if decodes { BATCH_ROWS } else { BLOCK_ROWS };
        Ok(Box::new((0..self.rows).step_by(step).map(move |start| {
            let rows = step.min(self.rows - start);
            let columns = self.columns.iter().map(|(blocks, dictionary)| {
                let stored = blocks[self.block].slice(start, rows);
                match dictionary {
                    Some(dictionary) => piece::decode(&stored, dictionary),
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
}

impl<I: Iterator<Item = Result<Batch>>> Iterator for Blocks<I> {
    type Item = Result<Vec<Batch>>;

    fn next(&mut self) -> Option<Self::Item> {
        let (mut block, mut rows, mut text_bytes) = (Vec::new(), 0, 0);
        while rows < BLOCK_ROWS && text_bytes < BLOCK_TEXT_BYTES {
            let batch = match self.rest.take().map(Ok).or_else(|| self.batches.next()) {
                Some(Ok(batch)) => batch,
                Some(Err(error)) => return Some(Err(error)),
                None => break,
            };
            let taken = batch.rows.min(BLOCK_ROWS - rows);
            self.rest = (taken < batch.rows).then(|| batch.slice(taken, batch.rows - taken));
            let head = batch.slice(0, taken);
            rows += taken;
            text_bytes += head.columns.iter().map(piece::text_bytes).sum::<u64>();
            block.push(head);
        }
        (rows > 0).then_some(Ok(block))
    }
}

fn count_rows(batches: &[Batch]) -> usize {
    batches.iter().map(|batch| batch.rows).sum()
}

/// A row from each of many equal stretches, at a scrambled place so that periodic data shows no bias.
fn sample(fields: &[Field], columns: &[CachedColumn], block_rows: &[usize]) -> Result<Batch> {
    let total: usize = block_rows.iter().sum();
    let rows = total.min(SAMPLE_ROWS);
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
        let values = places.iter().map(|(block, row)| column.get(*block, *row));
        ColumnBuilder::collect(field.data_type.repr(), values)
    });
    Ok(Batch { columns: picked.collect::<Result<_>>()?, rows })
}
