//! Rows on their way to another machine. They travel by column, and their hashes stay behind.

use firesteel_types::wire::{self, Blob};
use firesteel_types::{Batch, Error, Result};
use serde::{Deserialize, Serialize};

use super::narrow_column::NarrowColumn;
use super::row::Row;
use super::{RowSlice, RowWriter, transpose};
use crate::hash::{hash_columns, leading_to};

/// Differs from the multiplier by which an oversized partition is divided, as that may come on top.
const SECOND_LEVEL_MULTIPLIER: u64 = 0xd6e8_feb8_6659_fd93;

#[derive(Serialize, Deserialize)]
pub(crate) struct SentRows {
    count: usize,
    /// The length of `columns` before LZ4, if they are compressed.
    plain_len: Option<usize>,
    columns: Blob,
}

/// Which partition of its writer a received row goes to.
#[derive(Clone, Copy)]
pub(crate) enum Placement {
    In(u32),
    /// By bits of its key's hash that the sender's partitions say nothing about.
    BySecondHash,
}

impl SentRows {
    /// The `slices` have one layout.
    pub fn of(slices: &[RowSlice<'_>], compresses: bool) -> Result<Self> {
        let Batch { columns, rows: count } = RowSlice::batch_of(slices)?;
        let plain = wire::encode(&Vec::from_iter(columns.into_iter().map(NarrowColumn::of)))?;
        let compressed = compresses.then(|| lz4_flex::compress(&plain));
        Ok(match compressed.filter(|compressed| compressed.len() < plain.len()) {
            Some(bytes) => Self { count, plain_len: Some(plain.len()), columns: Blob(bytes) },
            None => Self { count, plain_len: None, columns: Blob(plain) },
        })
    }

    /// `writer` has the layout that they had.
    pub fn add_to(&self, writer: &mut RowWriter, placement: Placement) -> Result<()> {
        let (layout, count) = (writer.layout().clone(), self.count);
        let inflated = self.plain_len.map(|len| lz4_flex::decompress(&self.columns.0, len));
        let inflated = inflated.transpose().map_err(Error::internal)?;
        let sent: Vec<NarrowColumn> = wire::decode(inflated.as_ref().unwrap_or(&self.columns.0))?;
        assert_eq!(sent.len(), layout.fields.len());
        let columns = sent.into_iter().zip(&layout.fields);
        let columns = Vec::from_iter(columns.map(|(it, field)| it.into_column(field.repr, count)));

        let hashes = match (placement, layout.stored_hash()) {
            (Placement::In(_), None) => vec![],
            _ => hash_columns(layout.keys.iter().map(|key| &columns[*key]), count),
        };
        let mut rows = vec![Row::NONE; count];
        if let Placement::In(partition) = placement {
            let hash = leading_to(partition, writer.partitions());
            for row in &mut rows {
                *row = writer.new_row(hash)?;
            }
        } else {
            for (row, hash) in rows.iter_mut().zip(&hashes) {
                *row = writer.new_row(hash.wrapping_mul(SECOND_LEVEL_MULTIPLIER) >> 48)?;
            }
        }
        if let Some(offset) = layout.stored_hash() {
            rows.iter().zip(&hashes).for_each(|(row, hash)| row.write(offset, *hash));
        }
        let mut fields = layout.fields.iter().zip(&columns);
        fields.try_for_each(|(field, it)| transpose::scatter(field, it, &rows, &mut writer.heap))
    }
}
