//! Mends the footers that other readers accept and the `parquet` crate does not.

use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length};

use crate::files::OpenFile;

// The types of Thrift's compact protocol.
const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I32: u8 = 5;
const I64: u8 = 6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const SET: u8 = 10;
const STRUCT: u8 = 12;

/// The fields that lead to a `ColumnMetaData`: `row_groups`, `columns` and `meta_data`.
const COLUMN_METADATA: [u64; 3] = [4, 1, 3];
/// Its later fields: the Bloom filter's offset and length, and two kinds of statistics.
const LATER_FIELDS: [(u64, u8); 4] = [(14, I64), (15, I32), (16, STRUCT), (17, STRUCT)];
const MAX_DEPTH: usize = 16;

/// Some writers say with an offset of zero that a chunk has no dictionary.
pub fn without_zero_offsets(metadata: ParquetMetaData) -> Result<ParquetMetaData, ParquetError> {
    let is_zero = |chunk: &&mut ColumnChunkMetaData| chunk.dictionary_page_offset() == Some(0);
    let mut builder = metadata.into_builder();
    let mut groups = builder.take_row_groups();
    for chunk in groups.iter_mut().flat_map(|group| group.columns_mut()).filter(is_zero) {
        *chunk = chunk.clone().into_builder().set_dictionary_page_offset(None).build()?;
    }
    Ok(builder.set_row_groups(groups).build())
}

/// Some writers have put fields of their own under ids that Parquet has since given to others.
/// Thrift says to skip a field of an unexpected type.
pub fn without_foreign_fields(file: &OpenFile) -> Option<ParquetMetaData> {
    let end = file.len().checked_sub(8)?;
    let tail = file.get_bytes(end, 8).ok()?;
    let length = u32::from_le_bytes(tail.strip_suffix(b"PAR1")?.try_into().ok()?);
    let footer = file.get_bytes(end.checked_sub(length.into())?, length as usize).ok()?;
    let mut copier = Copier { rest: &footer, copy: Vec::new(), path: Vec::new() };
    copier.value(STRUCT, 0)?;
    ParquetMetaDataReader::decode_metadata(&copier.copy).ok()
}

struct Copier<'a> {
    rest: &'a [u8],
    copy: Vec<u8>,
    /// The ids of the fields around the current value.
    path: Vec<u64>,
}

impl Copier<'_> {
    fn bytes(&mut self, count: usize) -> Option<&[u8]> {
        let bytes = self.rest.split_off(..count)?;
        self.copy.extend(bytes);
        Some(bytes)
    }

    fn varint(&mut self) -> Option<u64> {
        let length = 1 + self.rest.iter().take(10).position(|byte| *byte < 0x80)?;
        Some(
            self.bytes(length)?.iter().rev().fold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7f)),
        )
    }

    fn value(&mut self, kind: u8, depth: usize) -> Option<()> {
        match kind {
            _ if depth > MAX_DEPTH => None,
            TRUE..=BYTE => self.bytes(1).map(drop),
            ..=I64 => self.varint().map(drop),
            DOUBLE => self.bytes(8).map(drop),
            BINARY => self.varint().and_then(|length| self.bytes(length as usize).map(drop)),
            LIST | SET => {
                let header = self.bytes(1)?[0];
                let count = if header >> 4 == 15 { self.varint()? } else { (header >> 4).into() };
                (0..count).try_for_each(|_| self.value(header & 15, depth + 1))
            }
            STRUCT => self.fields(depth),
            _ => None,
        }
    }

    /// Each is copied with its id in full, so that any can be left out.
    fn fields(&mut self, depth: usize) -> Option<()> {
        let mut id = 0;
        loop {
            let (start, header) = (self.copy.len(), self.bytes(1)?[0]);
            let kind = header & 15;
            id = match header >> 4 {
                _ if header == 0 => return Some(()),
                0 => self.varint()? >> 1,
                step => id + u64::from(step),
            };
            self.copy.truncate(start);
            self.copy.extend([kind, u8::try_from(2 * id).ok().filter(|zigzag| *zigzag < 0x80)?]);
            self.path.push(id);
            // A boolean field has its value in its type.
            if !matches!(kind, TRUE | FALSE) {
                self.value(kind, depth + 1)?;
            }
            self.path.pop();
            let is_foreign = |(known, expected): &(u64, u8)| *known == id && *expected != kind;
            if self.path == COLUMN_METADATA && LATER_FIELDS.iter().any(is_foreign) {
                self.copy.truncate(start);
            }
        }
    }
}
