//! Chooses a decoder for each column of a row group.

use std::sync::Arc;

use arrow_schema::{DataType as ArrowType, FieldRef, Fields};
use firesteel_types::{ReadBuffer, Split};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowSelection};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::basic::Encoding;
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::SchemaDescriptor;

use super::chunks::Chunks;
use super::flat::FlatDecoder;
use super::nested::{NestedDecoder, Shape};
use super::pages::Pages;
use super::scan::RowGroupSplit;
use super::unchecked_text::{as_bytes, without_text};
use super::values;

const BATCH_ROWS: usize = 8192;
/// Batches of very wide rows are shorter, so that they take about this much.
const BATCH_BYTES: u64 = 8 << 20;

pub struct Decoders {
    /// One for each of the scan's columns.
    pub columns: Vec<Decoder>,
    /// The `parquet` crate's, for rare types and encodings and for a selection of pages.
    pub general: Option<ParquetRecordBatchReader>,
    pub batch_rows: usize,
    _batch: ReadBuffer,
}

pub enum Decoder {
    Missing,
    Flat(Box<FlatDecoder>),
    Nested(Box<NestedDecoder>),
    /// This column of the general reader's batches.
    General(usize),
}

impl Decoders {
    pub fn new(
        split: &RowGroupSplit,
        chunks: &Chunks,
        roots: &[Option<usize>],
        selection: Option<RowSelection>,
    ) -> Result<Self, ParquetError> {
        let footer = &split.file.footer;
        let group = footer.metadata.row_group(split.group);
        let leaves_at = |position: usize| {
            let column = split.scan.columns[position];
            roots[position].map(|root| split.leaves_of(column, root)).unwrap_or_default()
        };
        let size = |leaf| group.column(leaf).uncompressed_size() as u64;
        let bytes: u64 = (0..roots.len()).flat_map(leaves_at).map(size).sum();
        let batch_rows = (split.rows() * BATCH_BYTES / bytes.max(1)).min(split.rows());
        let batch_rows = (batch_rows as usize).clamp(1, BATCH_ROWS);
        let _batch =
            ReadBuffer::of((bytes / split.rows().max(1) * batch_rows as u64).min(BATCH_BYTES));

        let chunk_of = |root: usize| group.column(footer.first_leaves[root]);
        let mut own = Vec::new();
        for (root, column) in roots.iter().zip(&split.scan.columns) {
            own.push(match root {
                None => Some(Decoder::Missing),
                Some(root) if selection.is_none() => own_decoder(split, chunks, *column, *root)?,
                Some(_) => None,
            });
        }
        let left = Vec::from_iter((0..roots.len()).filter(|position| own[*position].is_none()));
        let mut others = Vec::from_iter(left.iter().filter_map(|position| roots[*position]));
        others.sort_unstable();
        others.dedup();
        let general = |root: &Option<usize>| others.partition_point(|other| Some(*other) < *root);
        let decoder = |(own, root): (Option<_>, _)| own.unwrap_or(Decoder::General(general(root)));
        let columns = own.into_iter().zip(roots).map(decoder).collect();
        if others.is_empty() {
            return Ok(Self { columns, general: None, batch_rows, _batch });
        }
        let hint = |(root, field): (usize, FieldRef)| match field.data_type() {
            ArrowType::Binary if is_all_dictionary(chunk_of(root)) => {
                let coded =
                    ArrowType::Dictionary(ArrowType::Int32.into(), ArrowType::Binary.into());
                Arc::new(field.as_ref().clone().with_data_type(coded))
            }
            _ => field,
        };
        let hints: Fields =
            footer.arrow_fields.iter().map(as_bytes).enumerate().map(hint).collect();
        let mask =
            ProjectionMask::leaves(group.schema_descr(), left.into_iter().flat_map(leaves_at));
        let schema = SchemaDescriptor::new(without_text(&group.schema_descr().root_schema_ptr())?);
        let levels = parquet_to_arrow_field_levels(&schema, mask, Some(&hints))?;
        let general = ParquetRecordBatchReader::try_new_with_row_groups(
            &levels, chunks, batch_rows, selection,
        )?;
        Ok(Self { columns, general: Some(general), batch_rows, _batch })
    }
}

fn own_decoder(
    split: &RowGroupSplit,
    chunks: &Chunks,
    column: usize,
    root: usize,
) -> Result<Option<Decoder>, ParquetError> {
    let (footer, data_type) = (&split.file.footer, &split.file.columns[column].field.data_type);
    let (group, needed) = (footer.metadata.row_group(split.group), split.leaves_of(column, root));
    let (stored, first_leaf) = (&footer.arrow_fields[root], footer.first_leaves[root]);
    let Some((shape, leaves)) =
        Shape::new(stored, first_leaf, data_type, &needed, group.schema_descr())
    else {
        return Ok(None);
    };
    let decoders =
        leaves.iter().map(|leaf| values::decoder(group.column(leaf.position), &leaf.stored));
    let Some(decoders) = decoders.collect::<Option<Vec<_>>>() else { return Ok(None) };
    let mut opened = Vec::new();
    for (leaf, values) in leaves.iter().zip(decoders) {
        opened
            .push((Pages::new(chunks.pages(leaf.position)?, group.column(leaf.position)), values));
    }
    Ok(Some(match opened.pop_if(|_| !data_type.is_nested()) {
        Some((pages, values)) => Decoder::Flat(Box::new(FlatDecoder::new(pages, values))),
        None => Decoder::Nested(Box::new(NestedDecoder::new(shape, opened))),
    }))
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
