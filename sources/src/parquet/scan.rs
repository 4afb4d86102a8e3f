//! Decodes one row group.

use std::iter;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType as ArrowType, FieldRef, Fields};
use firesteel_types::{Batch, BatchIter, Column, Datum, Error, Result, Split};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups, RowSelection};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::basic::Encoding;
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

use super::file::{ParquetFile, Place};
use super::numbers::NumberDecoder;
use super::projection::needed_leaves;
use super::{bounds, guarded, schema};
use crate::files::{FileScan, OpenFile};

const BATCH_ROWS: usize = 8192;
/// Batches of very wide rows are shorter, so that they take about this much.
const BATCH_BYTES: u64 = 32 << 20;

pub struct RowGroupSplit {
    pub file: Arc<ParquetFile>,
    pub group: usize,
    pub scan: Arc<FileScan>,
}

impl Split for RowGroupSplit {
    fn rows(&self) -> u64 {
        self.file.rows_in(self.group) as u64
    }

    fn read(&self) -> Result<BatchIter<'_>> {
        let footer = &self.file.footer;
        let handle = Arc::new(footer.source.open()?);
        let roots = self.roots()?;
        let mut rows_left = self.file.rows_in(self.group);
        let mut chunks =
            Chunks { file: Arc::clone(&handle), metadata: &footer.metadata, group: self.group };
        let pages = bounds::select_pages(&self.file, &handle, self.group, &self.scan.filter);
        let selection = pages.map(|(ranges, with_page_index)| {
            chunks.metadata = with_page_index;
            RowSelection::from_consecutive_ranges(ranges.into_iter(), rows_left)
        });
        rows_left = selection.as_ref().map_or(rows_left, RowSelection::row_count);
        let decoders = guarded(|| Decoders::new(self, &chunks, &roots, selection));
        let mut decoders = decoders.map_err(|cause| self.damaged(&handle, cause))?;
        let mut next = move || {
            let rows = rows_left.min(decoders.batch_rows);
            let arrays =
                guarded(|| decoders.read(rows)).map_err(|cause| self.damaged(&handle, cause))?;
            footer.source.require_unchanged(&handle)?;
            rows_left -= rows;
            (rows > 0).then(|| self.batch(&arrays, &roots, rows)).transpose()
        };
        let mut has_failed = false;
        Ok(Box::new(iter::from_fn(move || {
            let batch = if has_failed { None } else { next().transpose() };
            has_failed = !matches!(batch, Some(Ok(_)));
            batch
        })))
    }
}

impl RowGroupSplit {
    /// The top-level columns to decode, ascending.
    fn roots(&self) -> Result<Vec<usize>> {
        let mut roots = Vec::new();
        for column in self.scan.columns.iter().map(|index| &self.file.columns[*index]) {
            match column.place {
                Place::Missing => {}
                Place::Flat { root, .. } | Place::Nested { root } => roots.push(root),
                Place::Mismatched { root } => {
                    let stored = schema::sql_type(&self.file.footer, root)?;
                    let (name, wanted) = (&column.field.name, &column.field.data_type);
                    return Err(self.file.footer.source.error(
                        "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH",
                        format!("its column `{name}` is {stored}, and the table's is {wanted}"),
                    ));
                }
            }
        }
        roots.sort_unstable();
        roots.dedup();
        Ok(roots)
    }

    /// Those of a top-level column that are needed.
    fn leaves_of(&self, root: usize) -> Vec<usize> {
        let (file, footer) = (&self.file, &self.file.footer);
        let is_there = |column: &&usize| file.columns[**column].place == Place::Nested { root };
        let all = footer.first_leaves[root]..footer.first_leaves[root + 1];
        let Some(&column) = self.scan.columns.iter().find(is_there) else { return all.collect() };
        let part = self.scan.parts.iter().find(|(at, _)| *at == column).map(|(_, part)| part);
        let wanted = part.unwrap_or(&file.columns[column].field.data_type);
        let leaves = needed_leaves(footer.arrow_fields[root].data_type(), wanted);
        leaves.into_iter().map(|leaf| all.start + leaf).collect()
    }

    fn batch(&self, arrays: &[ArrayRef], roots: &[usize], rows: usize) -> Result<Batch> {
        let footer = &self.file.footer;
        let columns = self.scan.columns.iter().map(|index| {
            let column = &self.file.columns[*index];
            let (name, data_type) = (&column.field.name, &column.field.data_type);
            let (Place::Flat { root, .. } | Place::Nested { root }) = column.place else {
                return Ok(Column::repeat(Datum::Null, data_type.repr(), rows));
            };
            let array = &arrays[roots.partition_point(|other| *other < root)];
            footer.convert(array, data_type).map_err(|cause| {
                let (group, cause) = (self.group, cause.message());
                footer.source.damaged(format!("row group {group}, column `{name}`: {cause}"))
            })
        });
        Ok(Batch { columns: columns.collect::<Result<_>>()?, rows })
    }

    fn damaged(&self, handle: &OpenFile, cause: impl std::fmt::Display) -> Error {
        let source = &self.file.footer.source;
        let changed = source.require_unchanged(handle).err();
        changed.unwrap_or_else(|| source.damaged(format!("row group {}: {cause}", self.group)))
    }
}

/// Decodes the chosen top-level columns in step.
struct Decoders {
    /// For each column; `None` for those that `general` decodes.
    numbers: Vec<Option<NumberDecoder>>,
    general: Option<ParquetRecordBatchReader>,
    batch_rows: usize,
}

impl Decoders {
    fn new(
        split: &RowGroupSplit,
        chunks: &Chunks,
        roots: &[usize],
        selection: Option<RowSelection>,
    ) -> Result<Self, ParquetError> {
        let footer = &split.file.footer;
        let group = footer.metadata.row_group(split.group);
        let leaves_of = |root: &usize| split.leaves_of(*root);
        let bytes: u64 = roots
            .iter()
            .flat_map(leaves_of)
            .map(|at| group.column(at).uncompressed_size() as u64)
            .sum();
        let batch_rows = (split.rows() * BATCH_BYTES / bytes.max(1)).min(split.rows());
        let batch_rows = (batch_rows as usize).clamp(1, BATCH_ROWS);

        let (mut numbers, mut other_leaves) = (Vec::new(), Vec::new());
        for root in roots {
            let (leaves, data_type) = (leaves_of(root), footer.arrow_fields[*root].data_type());
            let chunk = group.column(leaves[0]);
            if selection.is_none() && NumberDecoder::handles(chunk, data_type) {
                numbers.push(Some(NumberDecoder::new(chunks.pages(leaves[0])?, chunk, data_type)));
            } else {
                numbers.push(None);
                other_leaves.extend(leaves);
            }
        }
        if other_leaves.is_empty() {
            return Ok(Self { numbers, general: None, batch_rows });
        }
        let hint = |(root, field): (usize, &FieldRef)| match field.data_type() {
            strings @ (ArrowType::Utf8 | ArrowType::Binary)
                if is_all_dictionary(group.column(footer.first_leaves[root])) =>
            {
                let coded = ArrowType::Dictionary(ArrowType::Int32.into(), strings.clone().into());
                Arc::new(field.as_ref().clone().with_data_type(coded))
            }
            _ => Arc::clone(field),
        };
        let hints: Fields = footer.arrow_fields.iter().enumerate().map(hint).collect();
        let mask = ProjectionMask::leaves(group.schema_descr(), other_leaves);
        let levels = parquet_to_arrow_field_levels(group.schema_descr(), mask, Some(&hints))?;
        let general = ParquetRecordBatchReader::try_new_with_row_groups(
            &levels, chunks, batch_rows, selection,
        )?;
        Ok(Self { numbers, general: Some(general), batch_rows })
    }

    /// The next `rows` of each column. With no rows, checks that none are left.
    fn read(&mut self, rows: usize) -> Result<Vec<ArrayRef>, ParquetError> {
        let miscounted =
            || ParquetError::General("its pages do not have the stated number of rows".into());
        let general = self.general.as_mut().and_then(Iterator::next).transpose()?;
        if self.general.is_some() && general.as_ref().map_or(0, RecordBatch::num_rows) != rows {
            return Err(miscounted());
        }
        let mut others = general.iter().flat_map(RecordBatch::columns).cloned();
        let read = |decoder: &mut Option<NumberDecoder>| match decoder {
            Some(numbers) => numbers.read(rows),
            None => others.next().ok_or_else(miscounted),
        };
        self.numbers.iter_mut().filter(|_| rows > 0).map(read).collect()
    }
}

/// Whether the writer kept to its dictionary, as far as the footer tells.
pub fn is_all_dictionary(chunk: &ColumnChunkMetaData) -> bool {
    let is_coded =
        |encoding| matches!(encoding, Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY);
    match chunk.page_encoding_stats_mask() {
        Some(data_pages) => data_pages.encodings().all(is_coded),
        None => chunk.encodings().any(is_coded) && !chunk.encodings_mask().is_set(Encoding::PLAIN),
    }
}

/// The column chunks of one row group, whose pages are read one at a time as they are decoded.
struct Chunks<'a> {
    file: Arc<OpenFile>,
    metadata: &'a ParquetMetaData,
    group: usize,
}

impl Chunks<'_> {
    fn pages(&self, leaf: usize) -> Result<Box<dyn PageReader>, ParquetError> {
        let index = self.metadata.offset_index().and_then(|all| all.get(self.group)?.get(leaf));
        let locations = index.map(|index| index.page_locations().clone());
        let (file, chunk) =
            (Arc::clone(&self.file), self.metadata.row_group(self.group).column(leaf));
        Ok(Box::new(SerializedPageReader::new(file, chunk, self.num_rows(), locations)?))
    }
}

impl RowGroups for Chunks<'_> {
    fn num_rows(&self) -> usize {
        self.metadata.row_group(self.group).num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>, ParquetError> {
        Ok(Box::new(OneChunk(Some(self.pages(leaf)?))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(iter::once(self.metadata.row_group(self.group)))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.metadata
    }
}

struct OneChunk(Option<Box<dyn PageReader>>);

impl Iterator for OneChunk {
    type Item = Result<Box<dyn PageReader>, ParquetError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for OneChunk {}
