//! Decodes flat columns of plain or dictionary-encoded numbers and of dictionary-encoded strings,
//! which take most of a scan's time. Unlike the `parquet` crate, which decodes all others, it is
//! quick to pick single rows out of a page.

use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::{
    Array, ArrayRef, DictionaryArray, StringArray, UInt32Array, make_array, new_empty_array,
};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer};
use arrow_schema::DataType as ArrowType;
use parquet::basic::{Encoding, Type as PhysicalType};
use parquet::column::page::{Page, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;

use super::hybrid::{Runs, Wanted};
use super::scan::is_all_dictionary;

pub struct FlatDecoder {
    pages: Box<dyn PageReader>,
    data_type: ArrowType,
    is_optional: bool,
    /// Numbers; or, for `strings`, their positions.
    dictionary: Buffer,
    strings: Option<ArrayRef>,
    page: PageValues,
    rows_in_page: usize,
    rows_in_later_pages: usize,
    /// The row that the page goes on with.
    next_row: usize,
}

/// What is left of the latest page.
enum PageValues {
    Coded(Runs),
    /// A value for each row, and whether it is present. The rows that are left are the last ones.
    Decoded(Buffer, Option<Vec<bool>>),
}

impl FlatDecoder {
    pub fn handles(chunk: &ColumnChunkMetaData, data_type: &ArrowType) -> bool {
        let has_usual_type = match chunk.column_type() {
            PhysicalType::INT32 | PhysicalType::FLOAT => data_type.primitive_width() == Some(4),
            PhysicalType::INT64 | PhysicalType::DOUBLE => data_type.primitive_width() == Some(8),
            PhysicalType::BYTE_ARRAY => is_string(data_type) && is_all_dictionary(chunk),
            _ => false,
        };
        let (leaf, used) = (chunk.column_descr(), chunk.encodings_mask());
        let is_flat = leaf.max_rep_level() == 0 && leaf.path().parts().len() == 1;
        let has_usual_levels = leaf.max_def_level() == 0 || used.is_set(Encoding::RLE);
        let is_unusual =
            used.is_set(Encoding::DELTA_BINARY_PACKED) || used.is_set(Encoding::BYTE_STREAM_SPLIT);
        has_usual_type && is_flat && has_usual_levels && !is_unusual
    }

    pub fn new(
        pages: Box<dyn PageReader>,
        chunk: &ColumnChunkMetaData,
        data_type: &ArrowType,
    ) -> Self {
        Self {
            pages,
            data_type: data_type.clone(),
            is_optional: chunk.column_descr().max_def_level() > 0,
            dictionary: Buffer::default(),
            strings: is_string(data_type).then(|| new_empty_array(data_type)),
            page: PageValues::Decoded(Buffer::default(), None),
            rows_in_page: 0,
            rows_in_later_pages: chunk.num_values() as usize,
            next_row: 0,
        }
    }

    /// The `wanted` rows from `first` on, which is past all that were read before.
    pub fn read(&mut self, first: usize, wanted: Wanted) -> Result<ArrayRef> {
        let (values, valid) = match self.data_type.primitive_width() {
            Some(8) => self.read_as::<u64>(first, wanted)?,
            _ => self.read_as::<u32>(first, wanted)?,
        };
        if let Some(strings) = &self.strings {
            let positions = UInt32Array::new(values.into(), valid);
            return Ok(Arc::new(DictionaryArray::try_new(positions, Arc::clone(strings))?));
        }
        let empty = new_empty_array(&self.data_type).into_data().into_builder();
        Ok(make_array(empty.len(wanted.count()).buffers(vec![values]).nulls(valid).build()?))
    }

    fn read_as<T: ArrowNativeType>(
        &mut self,
        first: usize,
        mut wanted: Wanted,
    ) -> Result<(Buffer, Option<NullBuffer>)> {
        let (mut values, mut valid) = (Vec::<T>::with_capacity(wanted.count()), Vec::new());
        while wanted.rows > 0 {
            let unwanted = first.saturating_sub(self.next_row);
            if self.rows_in_page == 0 {
                self.next_page::<T>(unwanted)?;
                continue;
            }
            let part = match unwanted {
                0 => wanted.split_off(self.rows_in_page),
                _ => Wanted::new(unwanted.min(self.rows_in_page), Some(&[])),
            };
            match &mut self.page {
                PageValues::Coded(runs) => {
                    runs.read(part, self.dictionary.typed_data(), &mut values).ok_or_else(misfit)?
                }
                PageValues::Decoded(all, present) => {
                    let (all, known) = (all.typed_data::<T>(), values.len());
                    let start = all.len() - self.rows_in_page;
                    part.copy(&all[start..], &mut values);
                    if let Some(present) = present {
                        valid.resize(known, true);
                        part.copy(&present[start..], &mut valid);
                    }
                }
            }
            self.rows_in_page -= part.rows;
            self.next_row += part.rows;
        }
        let valid = (!valid.is_empty()).then(|| {
            valid.resize(values.len(), true);
            BooleanBuffer::from(valid).into()
        });
        Ok((values.into(), valid))
    }

    /// A page that has only `unwanted` rows is not even decompressed.
    fn next_page<T: ArrowNativeType>(&mut self, unwanted: usize) -> Result<()> {
        if unwanted > 0
            && let Some(next) = self.pages.peek_next_page()?.filter(|page| !page.is_dict)
            && let Some(rows) = next.num_levels.filter(|rows| *rows <= unwanted)
        {
            self.count_page(rows)?;
            self.next_row += rows;
            return self.pages.skip_next_page();
        }
        let page = self.pages.get_next_page()?.ok_or_else(|| damaged("a column ends early"))?;
        let (rows, bytes) = (page.num_values() as usize, Buffer::from(page.buffer().clone()));
        let levels = match page {
            Page::DictionaryPage { .. } => return self.read_dictionary::<T>(bytes, rows),
            Page::DataPage { .. } if !self.is_optional => Some(0..0),
            Page::DataPage { def_level_encoding: Encoding::RLE, .. } => {
                bytes.first_chunk().map(|length| 4..4 + u32::from_le_bytes(*length) as usize)
            }
            Page::DataPage { .. } => None,
            Page::DataPageV2 {
                rep_levels_byte_len: start, def_levels_byte_len: length, ..
            } => Some(start as usize..start as usize + length as usize),
        };
        let invalid = || damaged("a page's levels are invalid");
        let levels = levels.filter(|levels| levels.end <= bytes.len()).ok_or_else(invalid)?;
        self.count_page(rows)?;
        let mut runs = Runs::new(bytes.slice_with_length(levels.start, levels.len()), 1)
            .ok_or_else(invalid)?;
        let (values, encoding) = (bytes.slice(levels.end), page.encoding());
        self.page = if !self.is_optional || runs.repeats(1, rows) {
            self.values::<T>(values, encoding, rows)?
        } else {
            let mut present = Vec::new();
            runs.read(Wanted::new(rows, None), &[false, true], &mut present).ok_or_else(invalid)?;
            self.spread::<T>(values, encoding, present)?
        };
        self.rows_in_page = rows;
        Ok(())
    }

    fn count_page(&mut self, rows: usize) -> Result<()> {
        let left = self.rows_in_later_pages.checked_sub(rows);
        self.rows_in_later_pages = left.ok_or_else(|| damaged("a column has too many rows"))?;
        Ok(())
    }

    fn read_dictionary<T: ArrowNativeType>(&mut self, bytes: Buffer, count: usize) -> Result<()> {
        if !self.dictionary.is_empty() {
            return Err(damaged("a column has two dictionaries"));
        }
        if self.strings.is_none() {
            self.dictionary = plain::<T>(bytes, count)?;
            return Ok(());
        }
        let (mut strings, mut rest) =
            (BinaryBuilder::with_capacity(0, bytes.len()), bytes.as_slice());
        for _ in 0..count {
            let (length, after) = rest.split_first_chunk().ok_or_else(cut_short)?;
            let string;
            (string, rest) = after
                .split_at_checked(u32::from_le_bytes(*length) as usize)
                .ok_or_else(cut_short)?;
            strings.append_value(string);
        }
        self.strings = Some(match self.data_type {
            ArrowType::Utf8 => Arc::new(StringArray::try_from_binary(strings.finish())?),
            _ => Arc::new(strings.finish()),
        });
        self.dictionary = Vec::from_iter(0..count as u32).into();
        Ok(())
    }

    fn values<T: ArrowNativeType>(
        &self,
        bytes: Buffer,
        encoding: Encoding,
        count: usize,
    ) -> Result<PageValues> {
        match (encoding, bytes.first()) {
            _ if count == 0 => Ok(PageValues::Decoded(Buffer::default(), None)),
            (Encoding::PLAIN, _) if self.strings.is_none() => {
                Ok(PageValues::Decoded(plain::<T>(bytes, count)?, None))
            }
            (Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY, Some(width)) => {
                Runs::new(bytes.slice(1), *width).map(PageValues::Coded).ok_or_else(misfit)
            }
            _ => Err(damaged(&format!("a page is empty or has the unlisted encoding {encoding}"))),
        }
    }

    /// A page that has NULLs, with a zero in the place of each.
    fn spread<T: ArrowNativeType>(
        &self,
        bytes: Buffer,
        encoding: Encoding,
        present: Vec<bool>,
    ) -> Result<PageValues> {
        let count = present.iter().filter(|present| **present).count();
        let mut values = Vec::<T>::with_capacity(count + 1);
        match self.values::<T>(bytes, encoding, count)? {
            PageValues::Coded(mut runs) => runs
                .read(Wanted::new(count, None), self.dictionary.typed_data(), &mut values)
                .ok_or_else(misfit)?,
            PageValues::Decoded(plain, _) => values.extend_from_slice(plain.typed_data()),
        }
        values.push(T::default());
        let mut next = 0;
        let spread = present.iter().map(|present| {
            let at = if *present { next } else { count };
            next += usize::from(*present);
            values[at]
        });
        Ok(PageValues::Decoded(Vec::from_iter(spread).into(), Some(present)))
    }
}

fn is_string(data_type: &ArrowType) -> bool {
    matches!(data_type, ArrowType::Utf8 | ArrowType::Binary)
}

/// The first `count` values, which are copied only if they are not aligned.
fn plain<T: ArrowNativeType>(bytes: Buffer, count: usize) -> Result<Buffer> {
    let values = bytes.get(..count * size_of::<T>()).ok_or_else(cut_short)?;
    let is_aligned = values.as_ptr().cast::<T>().is_aligned();
    Ok(if is_aligned {
        bytes.slice_with_length(0, values.len())
    } else {
        Buffer::from_slice_ref(values)
    })
}

fn cut_short() -> ParquetError {
    damaged("a page is cut short")
}

fn misfit() -> ParquetError {
    damaged("a page does not fit its dictionary")
}

fn damaged(cause: &str) -> ParquetError {
    ParquetError::General(cause.to_owned())
}
