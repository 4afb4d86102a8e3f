//! Decodes strings as slices of their page or dictionary, which are copied only where pages meet.
//! As in Spark, text need not be UTF-8.

use std::mem::take;
use std::sync::Arc;

use arrow_buffer::Buffer;
use firesteel_types::{ByteStrings, Column, Repr, Result, Values, prefetch};
use parquet::basic::Encoding;

use super::hybrid::Wanted;
use super::values::{
    Convert, PageValues, ValueDecoder, cut_short, misfit, second_dictionary, spread,
};

const HUGE_PAGE: usize = 4 << 20;

pub struct StringDecoder {
    dictionary: Arc<ByteStrings>,
    /// The positions of the dictionary, in order.
    all_codes: Vec<u32>,
    page: PageValues,
    /// What has been gathered: these pieces, and after them the codes.
    pieces: Vec<ByteStrings>,
    codes: Vec<u32>,
}

impl StringDecoder {
    pub fn new() -> Self {
        Self {
            dictionary: Arc::new(ByteStrings::repeat(&[], 0)),
            all_codes: Vec::new(),
            page: PageValues::empty(),
            pieces: Vec::new(),
            codes: Vec::new(),
        }
    }

    fn end_codes(&mut self) {
        if !self.codes.is_empty() {
            self.pieces.push(ByteStrings::coded(&self.dictionary, take(&mut self.codes).into()));
        }
    }
}

impl ValueDecoder for StringDecoder {
    fn read_dictionary(&mut self, mut bytes: Buffer, count: usize) -> Result<()> {
        if !self.dictionary.is_empty() {
            return Err(second_dictionary());
        }
        self.dictionary = Arc::new(plain(&mut bytes, Wanted::new(count, None))?);
        self.all_codes = Vec::from_iter(0..count as u32);
        Ok(())
    }

    fn begin_page(&mut self, bytes: Buffer, encoding: Encoding) -> Result<()> {
        // The last few strings of a huge page must not keep it while the next is read.
        if let Some(last) = self.pieces.last_mut()
            && last.codes().is_none()
            && last.data().len() > HUGE_PAGE
        {
            *last = last.compact()?;
        }
        self.page = PageValues::new(bytes, encoding)?;
        Ok(())
    }

    fn read(&mut self, wanted: Wanted) -> Result<()> {
        let piece = match &mut self.page {
            PageValues::Coded(runs) => {
                return runs.read(wanted, &self.all_codes, &mut self.codes).ok_or_else(misfit);
            }
            PageValues::Plain(rest) => plain(rest, wanted)?,
        };
        if !piece.is_empty() {
            self.end_codes();
            self.pieces.push(piece);
        }
        Ok(())
    }

    fn finish(&mut self, valid: Option<&[i8]>, _: Convert) -> Result<Values> {
        if self.pieces.is_empty() {
            let codes = spread(take(&mut self.codes), valid);
            return Ok(Values::Bytes(ByteStrings::coded(&self.dictionary, codes.into())));
        }
        self.end_codes();
        let pieces = Vec::from_iter(self.pieces.drain(..).map(Values::Bytes).map(Column::from));
        let values = match &pieces[..] {
            [only] => only.values.clone(),
            several => Column::concat(several, Repr::Bytes)?.values,
        };
        Ok(match valid {
            Some(_) => values.take(&spread(Vec::from_iter(0..values.len() as u32), valid)),
            None => values,
        })
    }
}

/// Takes strings off `rest`, in which each follows its length.
fn plain(rest: &mut Buffer, wanted: Wanted) -> Result<ByteStrings> {
    /// Each length tells where the next is, so the processor cannot load ahead by itself.
    const PREFETCHED_BYTES: usize = 1024;
    let bytes = rest.as_slice();
    if wanted.rows > bytes.len() / 4 {
        return Err(cut_short());
    }
    let (mut limits, mut end) = (vec![0; wanted.rows + 1], 0);
    for limit in &mut limits[1..] {
        let length = bytes.get(end..end + 4).and_then(<[u8]>::first_chunk).ok_or_else(cut_short)?;
        let length = u32::from_le_bytes(*length);
        prefetch(bytes.as_ptr().wrapping_add(end + PREFETCHED_BYTES));
        end += 4 + length as usize;
        *limit = end as u32;
    }
    if end > bytes.len() {
        return Err(cut_short());
    }
    let (mut starts, mut ends) = (Vec::new(), Vec::new());
    wanted.copy(&limits, &mut starts, |limit| limit + 4);
    wanted.copy(&limits[1..], &mut ends, |limit| limit);
    let strings = ByteStrings::new(starts.into(), ends.into(), rest.clone());
    rest.advance(end);
    Ok(strings)
}
