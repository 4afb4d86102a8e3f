//! Encodes the columns of one row group, in parallel if there are threads for it.

use std::io;

use firesteel_types::{DataType, Error, Field, Result};
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, TypePtr};

use super::chunk::EncodedChunk;
use super::codec::Codec;
use super::convert::ValueConverter;
use super::leaf::LeafEncoder;
use super::shred::shred;
use super::variants::ColumnShredding;
use crate::write::{FileChunk, Means};

/// A batch with more bytes than about this is encoded in pieces, so that pages can end in it.
const PIECE_BYTES: usize = 8 << 20;

/// What all row groups of a file have in common.
pub struct Layout {
    columns: Vec<(DataType, Vec<ColumnDescPtr>)>,
    /// Of the whole row, as a struct.
    variants: ColumnShredding,
    converter: ValueConverter,
    codec: Codec,
}

impl Layout {
    pub fn new(
        fields: &[Field],
        schema: &TypePtr,
        converter: ValueConverter,
        codec: Codec,
    ) -> Self {
        let columns = Vec::from_iter(fields.iter().map(|it| (it.data_type.clone(), Vec::new())));
        let mut layout = Self { columns, variants: ColumnShredding::None, converter, codec };
        layout.find_leaves(schema);
        layout
    }

    /// From now on variants are shredded like this. It gives the schema that `whole` then becomes.
    pub fn shred_variants(
        &mut self,
        variants: ColumnShredding,
        whole: &TypePtr,
    ) -> Result<TypePtr> {
        let schema = variants.schema(whole, self.converter.types).map_err(Error::internal)?;
        self.variants = variants;
        self.find_leaves(&schema);
        Ok(schema)
    }

    fn find_leaves(&mut self, schema: &TypePtr) {
        self.columns.iter_mut().for_each(|(_, leaves)| leaves.clear());
        let schema = SchemaDescriptor::new(schema.clone());
        for (at, leaf) in schema.columns().iter().enumerate() {
            self.columns[schema.get_column_root_idx(at)].1.push(leaf.clone());
        }
    }
}

pub struct RowGroup {
    /// The position of each column, and an encoder for each of its leaves.
    columns: Vec<(usize, Vec<LeafEncoder>)>,
    rows: usize,
}

impl RowGroup {
    pub fn new(layout: &Layout) -> Self {
        let encoders = |(_, leaves): &(_, Vec<_>)| {
            leaves.iter().map(|leaf| LeafEncoder::new(leaf, layout.codec)).collect()
        };
        Self { columns: layout.columns.iter().map(encoders).enumerate().collect(), rows: 0 }
    }

    /// If the group `ends` and has rows, this gives a chunk for each leaf, and the next group begins.
    pub fn add(
        &mut self,
        chunks: &[FileChunk],
        ends: bool,
        layout: &Layout,
        means: Means,
    ) -> Result<Vec<EncodedChunk>> {
        self.rows += chunks.iter().map(|chunk| chunk.rows).sum::<usize>();
        let ends = ends && std::mem::take(&mut self.rows) > 0;
        let encoded = means.map(&mut self.columns, |(at, leaves)| {
            chunks.iter().try_for_each(|chunk| add_column(chunk, *at, leaves, layout))?;
            let ended = leaves.iter_mut().filter(|_| ends).map(LeafEncoder::finish);
            ended.collect::<io::Result<Vec<_>>>().map_err(cannot_encode)
        })?;
        Ok(encoded.into_iter().flatten().collect())
    }
}

fn add_column(
    chunk: &FileChunk,
    at: usize,
    leaves: &mut [LeafEncoder],
    layout: &Layout,
) -> Result<()> {
    let piece_rows = (chunk.rows * PIECE_BYTES / chunk.bytes.max(1)).max(1);
    for batch in &chunk.batches {
        for first in (0..batch.rows).step_by(piece_rows) {
            let (rows, mut leaves) = (piece_rows.min(batch.rows - first), leaves.iter_mut());
            let piece = batch.columns[at].slice(first, rows);
            shred(
                &piece,
                &layout.columns[at].0,
                layout.variants.field(at),
                &mut |levels, values, data_type| {
                    let leaf = leaves.next().ok_or_else(|| Error::internal("a leaf is missing"))?;
                    leaf.add(rows, levels, &layout.converter.convert(values, data_type)?)
                        .map_err(cannot_encode)
                },
            )?;
        }
    }
    Ok(())
}

fn cannot_encode(cause: io::Error) -> Error {
    Error::new("TASK_WRITE_FAILED", format!("Cannot write Parquet: {cause}."))
}
