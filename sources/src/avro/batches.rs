//! Turns the blocks of a file into batches.

use std::fmt::Display;
use std::ops::Range;

use firesteel_formats::avro::{Decoder, INCOMPATIBLE_CLASS, Input, MALFORMED_CLASS};
use firesteel_types::{Batch, BatchIter, Error, ReadBuffer, Result};

use super::codec::Codec;
use super::container::{Blocks, Header};
use crate::files::{DataFile, OpenFile};

const BATCH_ROWS: usize = 4096;
/// Of records that take no bytes, where nothing else bounds the count that a block states.
const MOST_EMPTY_RECORDS: u64 = 1 << 24;

/// The rows of the [blocks of a `range`](Blocks).
pub fn read_batches(
    file: &DataFile,
    header: &Header,
    range: Range<u64>,
    decoder: Decoder,
) -> Result<BatchIter<'static>> {
    let handle = file.open()?;
    let blocks = Blocks::new(&handle, file.size, header, range);
    file.require_unchanged(&handle)?;
    let blocks = blocks.map_err(|cause| file.damaged(cause))?;
    let mut records = Some(Records {
        file: file.clone(),
        codec: header.codec,
        take_no_bytes: header.schema.has_empty_values(),
        handle,
        blocks,
        block: Block::default(),
        buffer: ReadBuffer::of(0),
    });
    Ok(Box::new(std::iter::from_fn(move || {
        let batch = records.as_mut()?.next_batch(&decoder).transpose();
        if !matches!(batch, Some(Ok(_))) {
            records = None;
        }
        batch
    })))
}

/// `cause` with the file's name. As in Spark, a type that does not fit is like damage.
pub fn in_file(file: &DataFile, cause: Error) -> Error {
    match cause.class() {
        MALFORMED_CLASS | INCOMPATIBLE_CLASS => file.damaged(cause.message()),
        _ => cause.noting(format_args!("The file is {}.", file.path.display())),
    }
}

struct Records {
    file: DataFile,
    codec: Codec,
    take_no_bytes: bool,
    handle: OpenFile,
    blocks: Blocks,
    block: Block,
    /// For the block and the batch.
    buffer: ReadBuffer,
}

#[derive(Default)]
struct Block {
    position: u64,
    bytes: Vec<u8>,
    decoded_bytes: usize,
    rows_left: u64,
}

impl Records {
    fn next_batch(&mut self, decoder: &Decoder) -> Result<Option<Batch>> {
        let mut rows = decoder.start(BATCH_ROWS);
        while rows.count() < BATCH_ROWS && !rows.is_full() && self.has_record()? {
            let block = &mut self.block;
            let mut input = Input(&block.bytes[block.decoded_bytes..]);
            rows.decode(&mut input).map_err(|cause| {
                let cause = cause.noting(format_args!("Its block is at byte {}.", block.position));
                in_file(&self.file, cause)
            })?;
            block.decoded_bytes = block.bytes.len() - input.0.len();
            block.rows_left -= 1;
            self.buffer.cover(block.bytes.len() as u64 + 2 * rows.bytes());
        }
        self.file.require_unchanged(&self.handle)?;
        let count = rows.count();
        let columns = rows.finish_columns().map_err(|cause| in_file(&self.file, cause))?;
        Ok((count > 0).then_some(Batch { columns, rows: count }))
    }

    /// Moves on to a block that has one, if it must.
    #[inline]
    fn has_record(&mut self) -> Result<bool> {
        while self.block.rows_left == 0 {
            if !self.next_block()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn next_block(&mut self) -> Result<bool> {
        if self.block.decoded_bytes < self.block.bytes.len() {
            return Err(self.damaged("it has more bytes than its records take"));
        }
        let stored = self.blocks.next_block().or_else(|cause| {
            self.file.require_unchanged(&self.handle)?;
            Err(self.file.damaged(cause))
        });
        let Some(stored) = stored? else { return Ok(false) };
        self.block = Block { position: stored.position, ..Block::default() };
        let bytes = self.codec.decompress(stored.bytes).map_err(|it| self.damaged(it))?;
        if stored.rows > if self.take_no_bytes { MOST_EMPTY_RECORDS } else { bytes.len() as u64 } {
            return Err(self.damaged(format!("it cannot have {} records", stored.rows)));
        }
        (self.block.bytes, self.block.rows_left) = (bytes, stored.rows);
        Ok(true)
    }

    fn damaged(&self, cause: impl Display) -> Error {
        self.file.damaged(format!("the block at byte {}: {cause}", self.block.position))
    }
}
