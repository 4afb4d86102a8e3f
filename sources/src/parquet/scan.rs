//! Decodes one row group.

use std::iter;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, RecordBatch};
use firesteel_types::settings::READS_SHREDDED_VARIANTS;
use firesteel_types::{BatchIter, Bounds, Column, Datum, Error, LazyBatches, Result, Split};
use parquet::arrow::arrow_reader::RowSelection;

use super::chunks::Chunks;
use super::decoders::{Decoder, Decoders};
use super::file::{FileColumn, ParquetFile, Place};
use super::hybrid::Wanted;
use super::nanoseconds::LOST_DIGITS_CLASS;
use super::projection::needed_leaves;
use super::{bounds, guarded, schema, variant};
use crate::files::{DetachableSplit, FileScan, OpenFile};

#[derive(Clone)]
pub struct RowGroupSplit {
    pub file: Arc<ParquetFile>,
    pub group: usize,
    pub scan: Arc<FileScan>,
}

impl Split for RowGroupSplit {
    fn rows(&self) -> u64 {
        self.file.rows_in(self.group) as u64
    }

    fn bounds(&self, field: usize) -> Bounds {
        bounds::for_skipping(self.file.bounds(field, self.group))
    }

    fn read(&self) -> Result<BatchIter<'_>> {
        let (mut reader, mut has_failed) = (Reader::new(self)?, false);
        let columns = self.scan.columns.len() + usize::from(self.scan.numbers_rows);
        let mut next = move || {
            let rows = reader.advance()?;
            rows.map(|rows| reader.whole(columns, rows)).transpose()
        };
        Ok(Box::new(iter::from_fn(move || {
            let batch = if has_failed { None } else { next().transpose() };
            has_failed = !matches!(batch, Some(Ok(_)));
            batch
        })))
    }

    fn read_lazily(&self) -> Option<Result<Box<dyn LazyBatches + '_>>> {
        Some(self.detached_batches())
    }
}

impl DetachableSplit for RowGroupSplit {
    fn detached_batches(&self) -> Result<Box<dyn LazyBatches>> {
        Ok(Box::new(Reader::new(self)?))
    }
}

impl RowGroupSplit {
    /// For each of the scan's columns, the top-level column of the file, if it has one.
    fn roots(&self) -> Result<Vec<Option<usize>>> {
        let columns = self.scan.columns.iter().map(|index| &self.file.columns[*index]);
        let roots = columns.map(|column| match column.place {
            Place::Missing => Ok(None),
            Place::Ambiguous => Err(self.file.footer.source.ambiguous(&column.field.name)),
            Place::Nested { .. } if self.refuses_as_shredded(column) => {
                let (name, key) = (&column.field.name, READS_SHREDDED_VARIANTS.key());
                let cause = format!("its column `{name}` is shredded, and {key} is false");
                Err(self
                    .file
                    .footer
                    .source
                    .error("INVALID_VARIANT_FROM_PARQUET.WRONG_NUM_FIELDS", cause))
            }
            Place::Flat { root, .. } | Place::Nested { root } => Ok(Some(root)),
            Place::Mismatched { root } => {
                let stored = schema::sql_type(&self.file.footer, root)?;
                let name = &column.field.name;
                let wanted = column.with_variants.as_ref().unwrap_or(&column.field.data_type);
                Err(self.file.footer.source.error(
                    "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH",
                    format!("its column `{name}` is {stored}, and the table's is {wanted}"),
                ))
            }
        });
        roots.collect()
    }

    fn refuses_as_shredded(&self, column: &FileColumn) -> bool {
        let is_shredded = |wanted| variant::is_shredded(&column.field.data_type, wanted);
        !self.file.footer.reads_shredded_variants
            && column.with_variants.as_ref().is_some_and(is_shredded)
    }

    /// Those of the top-level column `root` that the table's `column` needs.
    pub fn leaves_of(&self, column: usize, root: usize) -> Vec<usize> {
        let (file, footer) = (&self.file, &self.file.footer);
        let all = footer.first_leaves[root]..footer.first_leaves[root + 1];
        if file.columns[column].place != (Place::Nested { root }) {
            return all.collect();
        }
        let part = self.scan.parts.iter().find(|(at, _)| *at == column).map(|(_, part)| part);
        let wanted = part.unwrap_or(&file.columns[column].field.data_type);
        let leaves = needed_leaves(footer.arrow_fields[root].data_type(), wanted);
        leaves.into_iter().map(|leaf| all.start + leaf).collect()
    }

    fn damaged(&self, handle: &OpenFile, cause: impl std::fmt::Display) -> Error {
        let source = &self.file.footer.source;
        let changed = source.require_unchanged(handle).err();
        changed.unwrap_or_else(|| source.damaged(format!("row group {}: {cause}", self.group)))
    }
}

struct Reader {
    split: RowGroupSplit,
    handle: Arc<OpenFile>,
    decoders: Decoders,
    /// The current batch among all the rows that are read.
    batch: Range<usize>,
    rows: usize,
    general_batch: Option<RecordBatch>,
}

impl Reader {
    fn new(split: &RowGroupSplit) -> Result<Self> {
        let RowGroupSplit { file, group, scan } = split;
        let (handle, roots) = (Arc::new(file.footer.source.open()?), split.roots()?);
        let read_bytes = handle.read_ahead_bytes(roots.len());
        let (metadata, rows) = (&file.footer.metadata, file.rows_in(*group));
        let mut chunks = Chunks { file: Arc::clone(&handle), metadata, group: *group, read_bytes };
        // Rows are numbered by counting them, so none may be left out.
        let pages = match scan.numbers_rows {
            true => None,
            false => bounds::select_pages(file, &handle, *group, &scan.filter),
        };
        let selection = pages.map(|(ranges, with_page_index)| {
            (chunks.metadata, chunks.read_bytes) = (with_page_index, 0);
            RowSelection::from_consecutive_ranges(ranges.into_iter(), rows)
        });
        let rows = selection.as_ref().map_or(rows, RowSelection::row_count);
        let decoders = guarded(|| Decoders::new(split, &chunks, &roots, selection));
        let decoders = decoders.map_err(|cause| split.damaged(&handle, cause))?;
        Ok(Self { split: split.clone(), handle, decoders, batch: 0..0, rows, general_batch: None })
    }

    /// The positions in the file of the current batch's rows.
    fn row_indexes(&self, picked: Option<&[u32]>) -> Column {
        let RowGroupSplit { file, group, .. } = &self.split;
        let earlier_rows: usize = (0..*group).map(|earlier| file.rows_in(earlier)).sum();
        let all =
            Column::from(Vec::from_iter(self.batch.clone().map(|row| (earlier_rows + row) as i64)));
        picked.map(|rows| all.take(rows)).unwrap_or(all)
    }
}

impl LazyBatches for Reader {
    fn advance(&mut self) -> Result<Option<usize>> {
        self.batch = self.batch.end..self.rows.min(self.batch.end + self.decoders.batch_rows);
        if let Some(general) = &mut self.decoders.general {
            let damaged = |cause: &str| self.split.damaged(&self.handle, cause);
            self.general_batch =
                guarded(|| general.next().transpose()).map_err(|cause| damaged(&cause))?;
            if self.general_batch.as_ref().map_or(0, RecordBatch::num_rows) != self.batch.len() {
                return Err(damaged("its pages do not have the stated number of rows"));
            }
        }
        self.split.file.footer.source.require_unchanged(&self.handle)?;
        Ok(Some(self.batch.len()).filter(|rows| *rows > 0))
    }

    fn column(&mut self, position: usize, picked: Option<&[u32]>) -> Result<Column> {
        let RowGroupSplit { file, group, scan } = &self.split;
        if position == scan.columns.len() {
            return Ok(self.row_indexes(picked));
        }
        let footer = &file.footer;
        let FileColumn { field, with_variants, .. } = &file.columns[scan.columns[position]];
        let (first, wanted) = (self.batch.start, Wanted::new(self.batch.len(), picked));
        let convert = |array: &dyn Array| footer.convert(array, &field.data_type);
        let pick = |all: Column| picked.map(|rows| all.take(rows)).unwrap_or(all);
        let decoded = match (&mut self.decoders.columns[position], &self.general_batch) {
            (Decoder::Flat(decoder), _) => decoder.read(first, wanted, &field.data_type, &convert),
            (Decoder::Nested(decoder), _) => decoder.read(first, wanted.rows, footer).map(pick),
            (Decoder::General(at), Some(batch)) => convert(batch.column(*at)).map(pick),
            _ => Ok(Column::repeat(Datum::Null, field.data_type.repr(), wanted.count())),
        };
        let decoded = match with_variants {
            Some(wanted) => decoded.and_then(|it| variant::assemble(it, &field.data_type, wanted)),
            None => decoded,
        };
        footer.source.require_unchanged(&self.handle)?;
        decoded.map_err(|cause| {
            let place = format!("row group {group}, column `{}`: {}", field.name, cause.message());
            match cause.class() {
                LOST_DIGITS_CLASS => footer.source.error(LOST_DIGITS_CLASS, place),
                _ => footer.source.damaged(place),
            }
        })
    }
}
