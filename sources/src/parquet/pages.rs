//! The data pages of one leaf, each taken apart into its levels and its values.

use arrow_buffer::Buffer;
use firesteel_types::{Error, Result};
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;

use super::guarded;
use super::hybrid::Runs;
use super::values::ValueDecoder;

/// The levels that are left of the latest page. They are not to be read if their highest is 0.
pub struct Pages {
    pub repetitions: Runs,
    pub definitions: Runs,
    pub highest_repetition: u8,
    pub highest_definition: u8,
    /// Whoever reads levels counts them off.
    pub levels_in_page: usize,
    levels_in_later_pages: usize,
    reader: Box<dyn PageReader>,
}

impl Pages {
    pub fn new(reader: Box<dyn PageReader>, chunk: &ColumnChunkMetaData) -> Self {
        Self {
            repetitions: no_levels(),
            definitions: no_levels(),
            highest_repetition: chunk.column_descr().max_rep_level() as u8,
            highest_definition: chunk.column_descr().max_def_level() as u8,
            levels_in_page: 0,
            levels_in_later_pages: chunk.num_values() as usize,
            reader,
        }
    }

    pub fn is_at_end(&self) -> bool {
        self.levels_in_page == 0 && self.levels_in_later_pages == 0
    }

    /// Passes the next page without decompressing it, if it has up to `most` levels, and counts them.
    pub fn skip_page(&mut self, most: usize) -> Result<Option<usize>> {
        let next = guarded(|| self.reader.peek_next_page()).map_err(damaged)?;
        let levels = next.filter(|page| !page.is_dict).and_then(|page| page.num_levels);
        let Some(levels) = levels.filter(|levels| *levels <= most) else { return Ok(None) };
        self.count_page(levels)?;
        guarded(|| self.reader.skip_next_page()).map_err(damaged)?;
        Ok(Some(levels))
    }

    /// Hands the values of the next page to `values`. A dictionary's page has no levels.
    pub fn next_page(&mut self, values: &mut dyn ValueDecoder) -> Result<()> {
        // The page before may be huge, and is of no more use.
        (self.repetitions, self.definitions) = (no_levels(), no_levels());
        values.begin_page(Buffer::default(), Encoding::PLAIN)?;
        let page = guarded(|| self.reader.get_next_page()).map_err(damaged)?;
        let page = page.ok_or_else(|| damaged("a column ends early"))?;
        let (count, mut rest) = (page.num_values() as usize, Buffer::from(page.buffer().clone()));
        let (repetitions, definitions) = match page {
            Page::DictionaryPage { .. } => return values.read_dictionary(rest, count),
            Page::DataPage { rep_level_encoding, def_level_encoding, .. } => (
                levels_after_length(&mut rest, rep_level_encoding, self.highest_repetition),
                levels_after_length(&mut rest, def_level_encoding, self.highest_definition),
            ),
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => (
                levels(&mut rest, rep_levels_byte_len, self.highest_repetition),
                levels(&mut rest, def_levels_byte_len, self.highest_definition),
            ),
        };
        (self.repetitions, self.definitions) =
            repetitions.zip(definitions).ok_or_else(invalid_levels)?;
        self.count_page(count)?;
        self.levels_in_page = count;
        values.begin_page(rest, page.encoding())
    }

    fn count_page(&mut self, levels: usize) -> Result<()> {
        let left = self.levels_in_later_pages.checked_sub(levels);
        self.levels_in_later_pages = left.ok_or_else(|| damaged("a column has too many rows"))?;
        Ok(())
    }
}

fn no_levels() -> Runs {
    Runs::of_bits(Buffer::default())
}

fn levels_after_length(rest: &mut Buffer, encoding: Encoding, highest: u8) -> Option<Runs> {
    if highest == 0 {
        return levels(rest, 0, 0);
    }
    let length = u32::from_le_bytes(*rest.first_chunk().filter(|_| encoding == Encoding::RLE)?);
    rest.advance(4);
    levels(rest, length, highest)
}

fn levels(rest: &mut Buffer, length: u32, highest: u8) -> Option<Runs> {
    let bytes = rest.slice_with_length(0, rest.get(..length as usize)?.len());
    rest.advance(bytes.len());
    Runs::new(bytes, level_width(highest))
}

pub fn level_width(highest: u8) -> u8 {
    (u8::BITS - highest.leading_zeros()) as u8
}

pub fn invalid_levels() -> Error {
    damaged("a page's levels are invalid")
}

/// Only its message is used, to which the scan adds the place.
pub fn damaged(cause: impl Into<String>) -> Error {
    Error::new("FAILED_READ_FILE.NO_HINT", cause.into())
}
