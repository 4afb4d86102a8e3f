//! The bytes and pages of one row group.

use std::io::{self, Read};
use std::iter;
use std::sync::Arc;

use bytes::Bytes;
use firesteel_types::ReadBuffer;
use parking_lot::Mutex;
use parquet::arrow::arrow_reader::RowGroups;
use parquet::basic::Compression;
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::decompress::{DecompressedPages, OwnCodec};
use crate::files::{OpenFile, Stretch};

/// The column chunks of one row group, whose pages are read one at a time as they are decoded.
pub struct Chunks<'a> {
    pub file: Arc<OpenFile>,
    pub metadata: &'a ParquetMetaData,
    pub group: usize,
    /// How much of a chunk is read ahead.
    pub read_bytes: u64,
}

impl Chunks<'_> {
    pub fn pages(&self, leaf: usize) -> Result<Box<dyn PageReader>, ParquetError> {
        let index = self.metadata.offset_index().and_then(|all| all.get(self.group)?.get(leaf));
        let locations = index.map(|index| index.page_locations().clone());
        let chunk = self.metadata.row_group(self.group).column(leaf);
        let (start, length) = chunk.byte_range();
        let end = start.saturating_add(length);
        let stretch = Arc::new(Stretch::new(&self.file, start..end, self.read_bytes));
        let buffer = Arc::new(Mutex::new(PageBuffer::new(chunk, self.read_bytes)));
        let bytes = Arc::new(ChunkBytes { stretch, buffer, end, position: start });
        let Some(codec) = OwnCodec::of(chunk.compression()) else {
            return Ok(Box::new(SerializedPageReader::new(
                bytes,
                chunk,
                self.num_rows(),
                locations,
            )?));
        };
        let as_stored = chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED);
        let pages =
            SerializedPageReader::new(bytes, &as_stored.build()?, self.num_rows(), locations)?;
        Ok(Box::new(DecompressedPages { pages, codec }))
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

/// The memory for the stored bytes of a chunk that are read ahead, and for its largest page.
struct PageBuffer {
    buffer: ReadBuffer,
    read_bytes: u64,
    /// How many times larger a page is once it is decompressed.
    expansion: f64,
}

impl PageBuffer {
    fn new(chunk: &ColumnChunkMetaData, read_bytes: u64) -> Self {
        /// A damaged footer may state any sizes.
        const MOST_EXPANSION: f64 = 1e5;
        let stored = chunk.compressed_size().max(1);
        let expansion =
            (chunk.uncompressed_size() as f64 / stored as f64).clamp(0.0, MOST_EXPANSION);
        Self { buffer: ReadBuffer::of(0), read_bytes: read_bytes.min(stored as u64), expansion }
    }

    fn expect_page(&mut self, stored: u64) {
        self.buffer.cover(self.read_bytes + stored + (stored as f64 * self.expansion) as u64);
    }
}

#[derive(Clone)]
struct ChunkBytes {
    stretch: Arc<Stretch>,
    buffer: Arc<Mutex<PageBuffer>>,
    end: u64,
    /// Where it goes on as a [`Read`].
    position: u64,
}

impl Length for ChunkBytes {
    fn len(&self) -> u64 {
        self.end
    }
}

impl ChunkReader for ChunkBytes {
    type T = Self;

    fn get_read(&self, position: u64) -> Result<Self, ParquetError> {
        Ok(Self { position, ..self.clone() })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        self.buffer.lock().expect_page(length as u64);
        self.stretch.get(start, length)
    }
}

impl Read for ChunkBytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        buffer.copy_from_slice(&self.stretch.get(self.position, buffer.len())?);
        self.position += buffer.len() as u64;
        Ok(buffer.len())
    }
}
