//! Reads one stream of a stripe, a chunk at a time.

use std::ops::Range;
use std::sync::Arc;

use firesteel_types::ReadBuffer;

use super::bytes::{CHUNK_HEADER_BYTES, Codec, Compression, Outcome, chunk_length, malformed};
use crate::files::{OpenFile, Stretch};

/// A stream without compression has no chunks, and is taken in pieces of this size.
const PLAIN_PIECE: u64 = 256 << 10;

pub struct Chunks {
    stored: Stretch,
    unread: Range<u64>,
    compression: Compression,
    read_bytes: u64,
    buffer: ReadBuffer,
}

impl Chunks {
    /// It reads `read_bytes` of the file ahead.
    pub fn new(
        file: &Arc<OpenFile>,
        range: Range<u64>,
        read_bytes: u64,
        compression: Compression,
    ) -> Self {
        let read_bytes = read_bytes.min(range.end - range.start);
        let (stored, buffer) = (Stretch::new(file, range.clone(), read_bytes), ReadBuffer::of(0));
        Self { stored, unread: range, compression, read_bytes, buffer }
    }

    /// Adds the next chunk to `plain`, and tells whether there was one.
    pub fn append_to(&mut self, plain: &mut Vec<u8>) -> Outcome<bool> {
        let Range { start, end } = self.unread;
        if start == end {
            return Ok(false);
        }
        self.buffer.cover(self.read_bytes + plain.capacity() as u64);
        let length = match self.compression.codec {
            Codec::None => PLAIN_PIECE.min(end - start) as usize,
            _ => CHUNK_HEADER_BYTES + chunk_length(&self.peek(CHUNK_HEADER_BYTES)?),
        };
        self.compression.decompress_to(&self.peek(length)?, plain)?;
        self.unread.start += length as u64;
        Ok(true)
    }

    fn peek(&self, length: usize) -> Outcome<::bytes::Bytes> {
        if length as u64 > self.unread.end - self.unread.start {
            return malformed("a chunk");
        }
        self.stored.get(self.unread.start, length).map_err(|cause| cause.to_string())
    }
}
