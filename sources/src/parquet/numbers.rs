//! Decodes flat columns of plain or dictionary-encoded numbers, which take most of a scan's time.
//! The `parquet` crate, which decodes all others, is about half as fast on these.

use arrow_array::{Array, ArrayRef, make_array, new_empty_array};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, ScalarBuffer};
use arrow_schema::DataType as ArrowType;
use arrow_select::concat::concat;
use parquet::basic::{Encoding, Type as PhysicalType};
use parquet::column::page::{Page, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;

use super::hybrid;

pub struct NumberDecoder {
    pages: Box<dyn PageReader>,
    is_optional: bool,
    dictionary: Buffer,
    /// What is left of the latest page.
    decoded: ArrayRef,
    rows_in_later_pages: usize,
}

impl NumberDecoder {
    pub fn handles(chunk: &ColumnChunkMetaData, data_type: &ArrowType) -> bool {
        let width = match chunk.column_type() {
            PhysicalType::INT32 | PhysicalType::FLOAT => 4,
            PhysicalType::INT64 | PhysicalType::DOUBLE => 8,
            _ => return false,
        };
        let (leaf, used) = (chunk.column_descr(), chunk.encodings_mask());
        let is_flat = leaf.max_rep_level() == 0 && leaf.path().parts().len() == 1;
        let has_usual_levels = leaf.max_def_level() == 0 || used.is_set(Encoding::RLE);
        let is_unusual =
            used.is_set(Encoding::DELTA_BINARY_PACKED) || used.is_set(Encoding::BYTE_STREAM_SPLIT);
        is_flat && has_usual_levels && !is_unusual && data_type.primitive_width() == Some(width)
    }

    pub fn new(
        pages: Box<dyn PageReader>,
        chunk: &ColumnChunkMetaData,
        data_type: &ArrowType,
    ) -> Self {
        Self {
            pages,
            is_optional: chunk.column_descr().max_def_level() > 0,
            dictionary: Buffer::default(),
            decoded: new_empty_array(data_type),
            rows_in_later_pages: chunk.num_values() as usize,
        }
    }

    pub fn read(&mut self, rows: usize) -> Result<ArrayRef> {
        let (mut parts, mut missing) = (Vec::new(), rows);
        while missing > 0 {
            while self.decoded.is_empty() {
                let page =
                    self.pages.get_next_page()?.ok_or_else(|| damaged("a column ends early"))?;
                match self.decoded.data_type().primitive_width() {
                    Some(4) => self.decode::<u32>(page)?,
                    _ => self.decode::<u64>(page)?,
                }
            }
            let taken = missing.min(self.decoded.len());
            parts.push(self.decoded.slice(0, taken));
            self.decoded = self.decoded.slice(taken, self.decoded.len() - taken);
            missing -= taken;
        }
        Ok(concat(&parts.iter().map(|part| &**part).collect::<Vec<_>>())?)
    }

    fn decode<T: ArrowNativeType>(&mut self, page: Page) -> Result<()> {
        let (rows, encoding, bytes) =
            (page.num_values() as usize, page.encoding(), Buffer::from(page.buffer().clone()));
        let levels = match page {
            Page::DictionaryPage { .. } => {
                self.dictionary = plain::<T>(bytes, rows)?.into_inner();
                return Ok(());
            }
            Page::DataPage { .. } if !self.is_optional => Some(0..0),
            Page::DataPage { def_level_encoding: Encoding::RLE, .. } => {
                bytes.first_chunk().map(|length| 4..4 + u32::from_le_bytes(*length) as usize)
            }
            Page::DataPage { .. } => None,
            Page::DataPageV2 {
                rep_levels_byte_len: start, def_levels_byte_len: length, ..
            } => Some(start as usize..start as usize + length as usize),
        };
        let levels = levels
            .filter(|levels| levels.end <= bytes.len())
            .ok_or_else(|| damaged("a page's levels are invalid"))?;
        self.rows_in_later_pages = self
            .rows_in_later_pages
            .checked_sub(rows)
            .ok_or_else(|| damaged("a column has too many rows"))?;
        let present = self
            .is_optional
            .then(|| hybrid::decode(&bytes[levels.clone()], 1, rows, &[false, true]));
        let present = present
            .map(|present| present.ok_or_else(|| damaged("a page's levels are invalid")))
            .transpose()?;
        let count = present
            .as_ref()
            .map_or(rows, |present| present.iter().filter(|present| **present).count());

        let mut values = self.values::<T>(bytes.slice(levels.end), encoding, count)?;
        let present = present.filter(|_| count < rows);
        if let Some(present) = &present {
            let mut next = 0;
            let spread = present.iter().map(|present| {
                next += usize::from(*present);
                if *present { values[next - 1] } else { T::default() }
            });
            values = spread.collect::<Vec<_>>().into();
        }
        let empty = new_empty_array(self.decoded.data_type()).into_data().into_builder();
        let valid = present.map(|present| BooleanBuffer::from(present).into());
        self.decoded =
            make_array(empty.len(rows).buffers(vec![values.into_inner()]).nulls(valid).build()?);
        Ok(())
    }

    fn values<T: ArrowNativeType>(
        &self,
        bytes: Buffer,
        encoding: Encoding,
        count: usize,
    ) -> Result<ScalarBuffer<T>> {
        match (encoding, bytes.split_first()) {
            _ if count == 0 => Ok(Vec::new().into()),
            (Encoding::PLAIN, _) => plain(bytes, count),
            (Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY, Some((width, positions))) => {
                let values = hybrid::decode(positions, *width, count, self.dictionary.typed_data());
                values.map(Into::into).ok_or_else(|| damaged("a page does not fit its dictionary"))
            }
            _ => Err(damaged(&format!("a page is empty or has the unlisted encoding {encoding}"))),
        }
    }
}

/// The first `count` values, which are copied only if they are not aligned.
fn plain<T: ArrowNativeType>(bytes: Buffer, count: usize) -> Result<ScalarBuffer<T>> {
    let values =
        bytes.get(..count * size_of::<T>()).ok_or_else(|| damaged("a page is cut short"))?;
    let is_aligned = values.as_ptr().cast::<T>().is_aligned();
    Ok(ScalarBuffer::new(if is_aligned { bytes } else { Buffer::from_slice_ref(values) }, 0, count))
}

fn damaged(cause: &str) -> ParquetError {
    ParquetError::General(cause.to_owned())
}
