//! A file as a stream of records in UTF-8.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use firesteel_types::{Error, Result};

use super::{Codec, LineEnd};
use crate::files::{DataFile, Ignored, OpenFile, OpenRequest};
use crate::options::{Options, invalid};

const PART_BYTES: u64 = 4 << 20;
pub(super) const READ_BYTES: usize = 256 << 10;
const DECLARATION_BYTES: u64 = 256;
const MAX_RECORD_BYTES: usize = 256 << 20;

/// The one that the options name, unless that is UTF-8.
pub fn character_set(options: &Options) -> Result<Option<&'static Encoding>> {
    let encoding = options.get(options.first_given(&["encoding", "charset"])).map(|label| {
        Encoding::for_label_no_replacement(label.as_bytes())
            .ok_or_else(|| invalid("encoding", label, "the name of one, such as windows-1252"))
    });
    Ok(encoding.transpose()?.filter(|encoding| *encoding != UTF_8))
}

#[derive(Clone, Debug)]
pub struct TextFile {
    pub source: DataFile,
    codec: Codec,
    line_end: LineEnd,
    /// `None` is UTF-8, or what a byte order mark says.
    encoding: Option<&'static Encoding>,
    declared_encoding: Option<DeclaredEncoding>,
    ignored: Ignored,
}

/// The name of the character set that the first bytes of a file show, if they do.
type DeclaredEncoding = fn(&[u8]) -> Option<String>;

impl TextFile {
    pub fn all(request: &OpenRequest) -> Result<Vec<Self>> {
        let encoding = character_set(request.options)?;
        let line_end = LineEnd::new(request.options)?;
        let ignored = Ignored::of(request.options)?;
        let file = |source: &DataFile| {
            let codec = Codec::of_file(&source.path)?;
            Ok(Self {
                source: source.clone(),
                codec,
                line_end: line_end.clone(),
                encoding,
                declared_encoding: None,
                ignored,
            })
        };
        request.files.iter().map(file).collect()
    }

    /// Lets the file name its own character set, unless an option does.
    pub fn heed_declaration(&mut self, declared: DeclaredEncoding, options: &Options) {
        let is_given = options.get(options.first_given(&["encoding", "charset"])).is_some();
        self.declared_encoding = (!is_given).then_some(declared);
    }

    /// The ranges of bytes that can be read in parallel, if each line end also ends a record.
    pub fn parts(&self, is_by_line: bool) -> impl Iterator<Item = Range<u64>> + use<> {
        let size = self.source.size;
        let is_cut = is_by_line && size > PART_BYTES && self.can_start_at_any_line();
        let step = if is_cut { PART_BYTES } else { size };
        (0..size).step_by(step as usize).map(move |start| start..size.min(start + step))
    }

    fn can_start_at_any_line(&self) -> bool {
        let starts_as_utf8 = |file: OpenFile| {
            let mut start = [0; 3];
            file.stream(0..3).and_then(|mut bytes| bytes.read_exact(&mut start)).is_ok()
                && Encoding::for_bom(&start).is_none_or(|(encoding, _)| encoding == UTF_8)
        };
        // Where a line end such as `||` starts in `|||` depends on all the text before it.
        let line_end = self.line_end.text().as_bytes();
        (self.codec, self.encoding) == (Codec::None, None)
            && !line_end[1..].contains(&line_end[0])
            && self.source.open().is_ok_and(starts_as_utf8)
    }

    pub fn read(&self) -> Result<Input<'_>> {
        self.read_lines_starting_in(0..self.source.size)
    }

    pub fn read_lines_starting_in(&self, bytes: Range<u64>) -> Result<Input<'_>> {
        let handle = self.source.open()?;
        let decoded = self.decode(&handle, bytes);
        self.source.require_unchanged(&handle)?;
        let (offset, reader) = match decoded.map_err(|io| self.source.damaged(io)) {
            Err(damage) if self.ignored.covers(&damage) => {
                (0, Box::new(io::empty()) as Box<dyn Read>)
            }
            decoded => decoded?,
        };
        Ok(Input {
            source: &self.source,
            line_end: &self.line_end,
            ignored: self.ignored,
            handle,
            reader,
            offset,
            text: String::new(),
            undecoded: Vec::new(),
            record: 0..0,
            lines_dropped: 0,
            bytes_dropped: 0,
            is_exhausted: false,
        })
    }

    fn decode(&self, file: &OpenFile, bytes: Range<u64>) -> io::Result<(u64, Box<dyn Read>)> {
        let line_start = |offset: u64, latest: u64| -> io::Result<u64> {
            if offset == 0 || offset == self.source.size {
                return Ok(offset);
            }
            let line_end = self.line_end.text().as_bytes();
            let from = offset.saturating_sub(line_end.len() as u64);
            Ok(from + skip_line(BufReader::new(file.stream(from..latest)?), line_end)?)
        };
        let start = line_start(bytes.start, bytes.end)?;
        let end = if start < bytes.end { line_start(bytes.end, self.source.size)? } else { start };
        let stored = file.stream(start..end)?;
        if start > 0 {
            return Ok((start, stored));
        }
        let (mut plain, mut encoding) = (self.codec.decompress(stored)?, self.encoding);
        if let Some(declared) = self.declared_encoding {
            let mut first_bytes = Vec::new();
            plain.by_ref().take(DECLARATION_BYTES).read_to_end(&mut first_bytes)?;
            encoding = declared(&first_bytes).map(known_encoding).transpose()?;
            plain = Box::new(io::Cursor::new(first_bytes).chain(plain));
        }
        let mut decoder = DecodeReaderBytesBuilder::new();
        let encoding = encoding.filter(|encoding| *encoding != UTF_8);
        decoder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true);
        Ok((start, Box::new(decoder.build(plain))))
    }
}

fn known_encoding(name: String) -> io::Result<&'static Encoding> {
    Encoding::for_label_no_replacement(name.as_bytes()).ok_or_else(|| {
        io::Error::other(format!("its character set {name} is unknown; see the option encoding"))
    })
}

/// Reads past the first `line_end`, whose first byte it has once, and gives the bytes read.
fn skip_line(mut text: impl BufRead, line_end: &[u8]) -> io::Result<u64> {
    let (mut length, mut matched) = (0, 0);
    while matched < line_end.len() {
        let Some(next) = text.fill_buf()?.first().copied() else { break };
        if matched > 0 && next == line_end[matched] {
            text.consume(1);
            (length, matched) = (length + 1, matched + 1);
        } else {
            (length, matched) = (length + text.skip_until(line_end[0])? as u64, 1);
        }
    }
    Ok(length)
}

/// The text of a record, which knows where it is from.
pub trait Record {
    /// Without its line end.
    fn text(&self) -> &str;

    fn error(&self, cause: &dyn Display) -> Error;
}

impl Record for Input<'_> {
    #[inline]
    fn text(&self) -> &str {
        self.line()
    }

    fn error(&self, cause: &dyn Display) -> Error {
        Input::error(self, cause)
    }
}

pub struct Input<'a> {
    source: &'a DataFile,
    line_end: &'a LineEnd,
    ignored: Ignored,
    handle: OpenFile,
    reader: Box<dyn Read>,
    /// Where in the file `text` begins; or 0, if that follows `lines_dropped`.
    offset: u64,
    text: String,
    /// The last character that was read, which may lack its end.
    undecoded: Vec<u8>,
    record: Range<usize>,
    lines_dropped: usize,
    /// Those of `lines_dropped`.
    bytes_dropped: u64,
    is_exhausted: bool,
}

impl Input<'_> {
    pub fn starts_the_file(&self) -> bool {
        self.offset == 0
    }

    /// Moves on to the next record; false if there is none. `measure` gives the length of the first
    /// record of a text, or `None` to see more text. At the end, what is left is the last record.
    #[inline]
    pub fn advance(&mut self, mut measure: impl FnMut(&str) -> Option<usize>) -> Result<bool> {
        self.record.start = self.record.end;
        loop {
            let rest = &self.text[self.record.start..];
            match measure(rest) {
                Some(length) => self.record.end += length,
                None if self.is_exhausted => self.record.end += rest.len(),
                None => {
                    self.read_more()?;
                    continue;
                }
            }
            return Ok(!self.record.is_empty());
        }
    }

    /// The same where each line is a record.
    #[inline]
    pub fn advance_by_line(&mut self) -> Result<bool> {
        let line_end = self.line_end;
        self.advance(|text| line_end.line_length(text))
    }

    /// With its line end.
    #[inline]
    pub fn record(&self) -> &str {
        &self.text[self.record.clone()]
    }

    /// The record without its line end.
    #[inline]
    pub fn line(&self) -> &str {
        self.line_end.strip(self.record())
    }

    /// The bytes of text before the record. A byte order mark counts only for the later parts.
    #[inline]
    pub fn place(&self) -> u64 {
        self.offset + self.bytes_dropped + self.record.start as u64
    }

    fn read_more(&mut self) -> Result<()> {
        match self.starts_the_file() {
            true => {
                self.lines_dropped += count_lines(&self.text.as_bytes()[..self.record.start]);
                self.bytes_dropped += self.record.start as u64;
            }
            // Later parts are as stored, so an error can count the lines before it in the file.
            false => self.offset += self.record.start as u64,
        }
        self.text.drain(..self.record.start);
        self.record = 0..0;
        if self.text.len() >= MAX_RECORD_BYTES {
            return Err(self.error("the record is longer than the limit of 256 MiB"));
        }
        // Doubling keeps the time linear, although a long record is measured from its start again.
        let wanted = READ_BYTES.max(self.text.len());
        let mut bytes = std::mem::take(&mut self.text).into_bytes();
        bytes.append(&mut self.undecoded);
        bytes.reserve(wanted);
        let read = self.reader.by_ref().take(wanted as u64).read_to_end(&mut bytes);
        self.source.require_unchanged(&self.handle)?;
        self.is_exhausted = match read.map_err(|cause| self.source.damaged(cause)) {
            Err(damage) if self.ignored.covers(&damage) => {
                // The line that the damage cuts short would pass for a whole one.
                let line_end = self.line_end.text().as_bytes();
                let last = memchr::memmem::rfind(&bytes, line_end);
                bytes.truncate(last.map_or(0, |at| at + line_end.len()));
                true
            }
            read => read? < wanted,
        };
        if !self.is_exhausted {
            let is_continuation = |byte: &&u8| (0x80..0xc0).contains(*byte);
            let last_character = 1 + bytes.iter().rev().take(3).take_while(is_continuation).count();
            self.undecoded = bytes.split_off(bytes.len() - last_character);
        }
        self.text = String::from_utf8(bytes).map_err(|cause| {
            self.lines_dropped +=
                count_lines(&cause.as_bytes()[..cause.utf8_error().valid_up_to()]);
            let hint = "Name its character set in the option encoding, such as 'windows-1252'";
            self.error(format!("the text is not UTF-8. {hint}"))
        })?;
        Ok(())
    }

    /// Names the file and the line on which the current record starts.
    pub fn error(&self, cause: impl Display) -> Error {
        let record = self.record();
        let start = self.record.start + record.len() - record.trim_start().len();
        let own = self.lines_dropped + count_lines(&self.text.as_bytes()[..start]);
        let before = self.source.open().ok().and_then(|file| file.stream(0..self.offset).ok());
        let earlier = before.map(BufReader::new).map_or(0, |mut before| {
            std::iter::from_fn(|| before.skip_until(b'\n').ok().filter(|read| *read > 0)).count()
        });
        self.source.damaged(format!("line {}: {cause}", earlier + own + 1))
    }
}

fn count_lines(text: &[u8]) -> usize {
    match memchr::memchr_iter(b'\n', text).count() {
        0 => memchr::memchr_iter(b'\r', text).count(),
        line_feeds => line_feeds,
    }
}
