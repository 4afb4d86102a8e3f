//! The lowest layers of ORC: variable-length integers, Protocol Buffers and compressed chunks.

use std::io::Read;

use super::chunks::Chunks;

/// Why a file cannot be read.
pub type Outcome<T> = Result<T, String>;

pub fn malformed<T>(what: &str) -> Outcome<T> {
    Err(format!("{what} is not valid ORC"))
}

/// Bytes that are read from the front.
#[derive(Default)]
pub struct Stream {
    bytes: Vec<u8>,
    position: usize,
    /// What follows the `bytes`.
    rest: Option<Box<Chunks>>,
}

impl Stream {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { bytes, ..Self::default() }
    }

    pub fn of_chunks(chunks: Chunks) -> Self {
        Self { rest: Some(Box::new(chunks)), ..Self::default() }
    }

    fn is_at_end(&self) -> bool {
        self.position == self.bytes.len()
    }

    #[inline]
    pub fn take(&mut self, count: usize) -> Outcome<&[u8]> {
        if count > self.bytes.len() - self.position {
            self.refill(count)?;
        }
        self.position += count;
        Ok(&self.bytes[self.position - count..self.position])
    }

    #[cold]
    fn refill(&mut self, count: usize) -> Outcome<()> {
        self.bytes.drain(..std::mem::take(&mut self.position));
        while self.bytes.len() < count {
            if !self.rest.as_mut().map_or(Ok(false), |rest| rest.append_to(&mut self.bytes))? {
                return Err("a stream ends too soon".to_owned());
            }
        }
        Ok(())
    }

    #[inline]
    pub fn byte(&mut self) -> Outcome<u8> {
        self.take(1).map(|bytes| bytes[0])
    }

    pub fn wide_varint(&mut self) -> Outcome<u128> {
        let mut value = 0;
        for shift in (0..128).step_by(7) {
            let byte = self.byte()?;
            value |= u128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        malformed("a number")
    }

    pub fn varint(&mut self) -> Outcome<u64> {
        self.wide_varint().map(|value| value as u64)
    }
}

/// The fields of a Protocol Buffers message, by number.
#[derive(Default)]
pub struct Message {
    numbers: Vec<(u64, u64)>,
    strings: Vec<(u64, Vec<u8>)>,
}

impl Message {
    pub fn parse(bytes: Vec<u8>) -> Outcome<Self> {
        let (mut input, mut message) = (Stream::new(bytes), Self::default());
        while !input.is_at_end() {
            let key = input.varint()?;
            let length = match key & 7 {
                0 => {
                    message.numbers.push((key >> 3, input.varint()?));
                    continue;
                }
                1 => 8,
                2 => input.varint()? as usize,
                5 => 4,
                _ => return malformed("its metadata"),
            };
            message.strings.push((key >> 3, input.take(length)?.to_vec()));
        }
        Ok(message)
    }

    /// Zero if it is absent.
    pub fn number(&self, field: u64) -> u64 {
        self.number_if_any(field).unwrap_or(0)
    }

    pub fn number_if_any(&self, field: u64) -> Option<u64> {
        self.numbers.iter().rfind(|(id, _)| *id == field).map(|(_, value)| *value)
    }

    /// Of a repeated field, packed or not.
    pub fn numbers(&self, field: u64) -> Outcome<Vec<u64>> {
        let own = self.numbers.iter().filter(|(id, _)| *id == field);
        let mut numbers = Vec::from_iter(own.map(|(_, value)| *value));
        let mut packed = Stream::new(self.strings(field).flatten().copied().collect());
        while !packed.is_at_end() {
            numbers.push(packed.varint()?);
        }
        Ok(numbers)
    }

    pub fn strings(&self, field: u64) -> impl Iterator<Item = &[u8]> {
        self.strings.iter().filter(move |(id, _)| *id == field).map(|(_, bytes)| &bytes[..])
    }

    pub fn text(&self, field: u64) -> Option<String> {
        self.strings(field).last().map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }

    pub fn messages(&self, field: u64) -> Outcome<Vec<Self>> {
        self.strings(field).map(|bytes| Self::parse(bytes.to_vec())).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Codec {
    None,
    Zlib,
    Snappy,
    Lzo,
    Lz4,
    Zstd,
}

#[derive(Clone, Copy, Debug)]
pub struct Compression {
    pub codec: Codec,
    /// The most that one chunk gives.
    pub block_bytes: usize,
}

pub const CHUNK_HEADER_BYTES: usize = 3;

/// The stored bytes that follow a chunk's `header`, whose lowest bit is 1 if they are not compressed.
pub fn chunk_length(header: &[u8]) -> usize {
    u32::from_le_bytes([header[0], header[1], header[2], 0]) as usize >> 1
}

impl Compression {
    pub fn decompress(self, stored: &[u8]) -> Outcome<Vec<u8>> {
        let mut plain = Vec::new();
        self.decompress_to(stored, &mut plain).map(|()| plain)
    }

    /// `stored` is any number of whole chunks.
    pub fn decompress_to(self, mut stored: &[u8], plain: &mut Vec<u8>) -> Outcome<()> {
        if self.codec == Codec::None {
            plain.extend_from_slice(stored);
            return Ok(());
        }
        while !stored.is_empty() {
            let Some(header) = stored.split_off(..CHUNK_HEADER_BYTES) else {
                return malformed("a chunk");
            };
            let Some(chunk) = stored.split_off(..chunk_length(header)) else {
                return malformed("a chunk");
            };
            match header[0] & 1 {
                1 => plain.extend_from_slice(chunk),
                _ => self.append(chunk, plain).or_else(|()| malformed("a compressed chunk"))?,
            }
        }
        Ok(())
    }

    fn append(self, chunk: &[u8], plain: &mut Vec<u8>) -> Result<(), ()> {
        let start = plain.len();
        if self.codec == Codec::Zlib {
            let mut inflated =
                flate2::read::DeflateDecoder::new(chunk).take(self.block_bytes as u64 + 1);
            let length = inflated.read_to_end(plain).map_err(drop)?;
            return if length > self.block_bytes { Err(()) } else { Ok(()) };
        }
        plain.resize(start + self.block_bytes, 0);
        let room = &mut plain[start..];
        let length = match self.codec {
            Codec::Snappy => snap::raw::Decoder::new().decompress(chunk, room).map_err(drop),
            Codec::Lzo => lzokay::decompress::decompress(chunk, room).map_err(drop),
            Codec::Lz4 => lz4_flex::block::decompress_into(chunk, room).map_err(drop),
            _ => zstd::bulk::decompress_to_buffer(chunk, room).map_err(drop),
        };
        plain.truncate(start + length?);
        Ok(())
    }
}
