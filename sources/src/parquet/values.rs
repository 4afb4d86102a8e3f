//! Decodes the plain or dictionary-encoded values of one leaf, across its pages.

use std::mem::take;

use arrow_array::{Array, make_array, new_empty_array};
use arrow_buffer::{ArrowNativeType, Buffer, ScalarBuffer};
use arrow_schema::DataType as ArrowType;
use firesteel_types::{Column, DataType, Datum, Error, Result, Values};
use parquet::basic::{Encoding, Type as PhysicalType};
use parquet::file::metadata::ColumnChunkMetaData;

use super::hybrid::{Runs, Wanted};
use super::pages::damaged;
use super::strings::StringDecoder;

/// Brings numbers from the file's type, unit and calendar to the table's.
pub type Convert<'a> = &'a dyn Fn(&dyn Array) -> Result<Column>;

/// Pages have no values for NULLs, so rows here are those that are not NULL.
pub trait ValueDecoder: Send {
    fn read_dictionary(&mut self, bytes: Buffer, count: usize) -> Result<()>;

    fn begin_page(&mut self, bytes: Buffer, encoding: Encoding) -> Result<()>;

    /// Gathers the wanted ones of the next values of the page.
    fn read(&mut self, wanted: Wanted) -> Result<()>;

    /// Those gathered since the last call: all of them in a row, or [`spread`] over what is `valid`.
    fn finish(&mut self, valid: Option<&[i8]>, convert: Convert) -> Result<Values>;
}

/// `None` for the rare types and encodings, which are left to the `parquet` crate.
pub fn decoder(chunk: &ColumnChunkMetaData, stored: &ArrowType) -> Option<Box<dyn ValueDecoder>> {
    use Encoding::{PLAIN, PLAIN_DICTIONARY, RLE, RLE_DICTIONARY};
    // Writers name the old encoding of levels also for levels that a column does not have.
    #[expect(deprecated)]
    let is_usual = |encoding| match encoding {
        Encoding::BIT_PACKED => {
            chunk.encodings_mask().is_set(RLE) || chunk.column_descr().max_def_level() == 0
        }
        other => matches!(other, PLAIN | PLAIN_DICTIONARY | RLE | RLE_DICTIONARY),
    };
    match (chunk.column_type(), stored, stored.primitive_width()) {
        _ if !chunk.encodings().all(is_usual) => None,
        (PhysicalType::INT32 | PhysicalType::FLOAT, _, Some(4)) => {
            Some(Box::new(NumberDecoder::<u32>::new(stored)))
        }
        (PhysicalType::INT64 | PhysicalType::DOUBLE, _, Some(8)) => {
            Some(Box::new(NumberDecoder::<u64>::new(stored)))
        }
        (PhysicalType::BYTE_ARRAY, ArrowType::Utf8 | ArrowType::Binary, _) => {
            Some(Box::new(StringDecoder::new()))
        }
        (PhysicalType::BOOLEAN, ArrowType::Boolean, _) => Some(Box::new(FlagDecoder {
            page: Runs::of_bits(Buffer::default()),
            flags: Vec::new(),
        })),
        _ => None,
    }
}

/// The gathered values as a column of `data_type`, with a NULL wherever `valid` has 0.
pub fn column_of(
    decoder: &mut dyn ValueDecoder,
    valid: Vec<i8>,
    data_type: &DataType,
    convert: Convert,
) -> Result<Column> {
    let count = count_ones(&valid);
    if count == valid.len() {
        return decoder.finish(None, convert).map(Column::from);
    }
    if count == 0 {
        return Ok(Column::repeat(Datum::Null, data_type.repr(), valid.len()));
    }
    Ok(Column { values: decoder.finish(Some(&valid), convert)?, valid: Some(valid.into()) })
}

/// Moves each of `values`, of which there are some, to its 1 in `valid`. A 0 gets any of them.
pub fn spread<T: Copy>(mut values: Vec<T>, valid: Option<&[i8]>) -> Vec<T> {
    let Some(valid) = valid else { return values };
    values.extend_from_slice(&[values[0]; 8]);
    let (mut spread, mut next) = (vec![[values[0]; 8]; valid.len() / 8 + 1], 0);
    let (groups, tail) = valid.as_chunks();
    let last = std::array::from_fn(|at| tail.get(at).copied().unwrap_or(0));
    for (number, group) in spread.iter_mut().enumerate() {
        let (sums, window) =
            (running_sums(*groups.get(number).unwrap_or(&last)), &values[next..next + 8]);
        for (at, value) in group.iter_mut().enumerate() {
            *value = window[(sums << 8 >> (8 * at)) as usize & 7];
        }
        next += (sums >> 56) as usize;
    }
    let mut spread = spread.into_flattened();
    spread.truncate(valid.len());
    spread
}

/// In each byte, the sum of the `flags` up to that one.
#[inline(always)]
pub fn running_sums(flags: [i8; 8]) -> u64 {
    flags
        .iter()
        .rfold(0, |word, flag| word << 8 | u64::from(flag.cast_unsigned()))
        .wrapping_mul(0x0101_0101_0101_0101)
}

pub fn count_ones(flags: &[i8]) -> usize {
    let in_block = |block: &[i8]| block.iter().fold(0, |sum, flag| sum + *flag as u8);
    flags.chunks(128).map(|block| usize::from(in_block(block))).sum()
}

/// What is left of the latest page.
pub enum PageValues {
    Plain(Buffer),
    Coded(Runs),
}

impl PageValues {
    pub fn empty() -> Self {
        Self::Plain(Buffer::default())
    }

    pub fn new(bytes: Buffer, encoding: Encoding) -> Result<Self> {
        match (encoding, bytes.first()) {
            (Encoding::PLAIN, _) | (_, None) => Ok(Self::Plain(bytes)),
            (Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY, Some(width)) => {
                Runs::new(bytes.slice(1), *width).map(Self::Coded).ok_or_else(misfit)
            }
            _ => Err(unlisted(encoding)),
        }
    }
}

trait Word: ArrowNativeType {
    /// `None` if there are too few `bytes`.
    fn copy(bytes: &[u8], wanted: Wanted, to: &mut Vec<Self>) -> Option<()>;
}

macro_rules! word {
    ($($word:ty),*) => {$(
        impl Word for $word {
            fn copy(bytes: &[u8], wanted: Wanted, to: &mut Vec<Self>) -> Option<()> {
                wanted.copy(bytes.as_chunks().0.get(..wanted.rows)?, to, Self::from_le_bytes);
                Some(())
            }
        }
    )*};
}
word!(u32, u64);

struct NumberDecoder<T: Word> {
    stored: ArrowType,
    dictionary: ScalarBuffer<T>,
    page: PageValues,
    numbers: Vec<T>,
}

impl<T: Word> NumberDecoder<T> {
    fn new(stored: &ArrowType) -> Self {
        let (stored, page) = (stored.clone(), PageValues::empty());
        Self { stored, dictionary: Vec::new().into(), page, numbers: Vec::new() }
    }
}

impl<T: Word> ValueDecoder for NumberDecoder<T> {
    fn read_dictionary(&mut self, bytes: Buffer, count: usize) -> Result<()> {
        if !self.dictionary.is_empty() {
            return Err(second_dictionary());
        }
        let entries = bytes.get(..count * size_of::<T>()).ok_or_else(cut_short)?;
        let is_aligned = entries.as_ptr().cast::<T>().is_aligned();
        let aligned = if is_aligned { bytes } else { Buffer::from_slice_ref(entries) };
        self.dictionary = ScalarBuffer::new(aligned, 0, count);
        Ok(())
    }

    fn begin_page(&mut self, bytes: Buffer, encoding: Encoding) -> Result<()> {
        self.page = PageValues::new(bytes, encoding)?;
        Ok(())
    }

    fn read(&mut self, wanted: Wanted) -> Result<()> {
        match &mut self.page {
            PageValues::Coded(runs) => {
                runs.read(wanted, &self.dictionary, &mut self.numbers).ok_or_else(misfit)
            }
            PageValues::Plain(rest) => {
                self.numbers.reserve(wanted.count() + 8);
                T::copy(rest, wanted, &mut self.numbers).ok_or_else(cut_short)?;
                rest.advance(wanted.rows * size_of::<T>());
                Ok(())
            }
        }
    }

    fn finish(&mut self, valid: Option<&[i8]>, convert: Convert) -> Result<Values> {
        let numbers = spread(take(&mut self.numbers), valid);
        let array = new_empty_array(&self.stored).into_data().into_builder().len(numbers.len());
        let array = array.buffers(vec![numbers.into()]).build().map_err(Error::internal)?;
        Ok(convert(&make_array(array))?.values)
    }
}

struct FlagDecoder {
    page: Runs,
    flags: Vec<i8>,
}

impl ValueDecoder for FlagDecoder {
    fn read_dictionary(&mut self, _: Buffer, _: usize) -> Result<()> {
        Err(damaged("a column of booleans has a dictionary"))
    }

    fn begin_page(&mut self, bytes: Buffer, encoding: Encoding) -> Result<()> {
        self.page = match encoding {
            Encoding::PLAIN => Runs::of_bits(bytes),
            Encoding::RLE => Runs::new(bytes.slice(bytes.len().min(4)), 1).ok_or_else(cut_short)?,
            _ => return Err(unlisted(encoding)),
        };
        Ok(())
    }

    fn read(&mut self, wanted: Wanted) -> Result<()> {
        self.page.read(wanted, &[0, 1], &mut self.flags).ok_or_else(cut_short)
    }

    fn finish(&mut self, valid: Option<&[i8]>, _: Convert) -> Result<Values> {
        Ok(spread(take(&mut self.flags), valid).into())
    }
}

pub fn cut_short() -> Error {
    damaged("a page is cut short")
}

pub fn misfit() -> Error {
    damaged("a page does not fit its dictionary")
}

pub fn second_dictionary() -> Error {
    damaged("a column has two dictionaries")
}

fn unlisted(encoding: Encoding) -> Error {
    damaged(format!("a page has the unlisted encoding {encoding}"))
}
