//! Cuts a record into cells. Unlike a general CSV library, it treats stray quotes as Spark does and
//! reports them, which is how a wrong guess of the dialect shows.

use std::ops::Range;

use firesteel_types::Result;

use crate::formats::end_of_line;
use crate::formats::options::{Options, invalid};

#[derive(Clone, Debug)]
pub struct Dialect {
    pub separator: String,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub comment: Option<u8>,
    pub multi_line: bool,
    /// No line end ends a record.
    pub is_one_record: bool,
    pub trim_start: bool,
    pub trim_end: bool,
}

impl Dialect {
    /// What `options` say, and otherwise Spark's defaults; or with `lenient`, those of spreadsheets.
    pub fn new(options: &Options, lenient: bool) -> Result<Self> {
        let character = |name: &str, default: Option<u8>| match options.get(name) {
            None => Ok(default),
            Some("" | "\0") => Ok(None),
            Some(text) if text.len() == 1 => Ok(text.bytes().next()),
            Some(text) => Err(invalid(name, text, "one ASCII character")),
        };
        let separator = match Self::given_separator(options).unwrap_or(",") {
            text if text.is_empty() || text.contains(['\n', '\r']) => {
                return Err(invalid("sep", text, "at least one character, and no line end"));
            }
            text => text.replace("\\t", "\t").replace("\\u0000", "\0").replace("\\\\", "\\"),
        };
        let quote = character("quote", Some(b'"'))?;
        Ok(Self {
            separator,
            quote,
            escape: character("escape", if lenient { quote } else { Some(b'\\') })?,
            comment: character("comment", None)?,
            multi_line: options.flag("multiLine")?.unwrap_or(lenient),
            is_one_record: false,
            trim_start: options.flag("ignoreLeadingWhiteSpace")?.unwrap_or(lenient),
            trim_end: options.flag("ignoreTrailingWhiteSpace")?.unwrap_or(lenient),
        })
    }

    pub fn given_separator<'a>(options: &Options<'a>) -> Option<&'a str> {
        options.get("sep").or_else(|| options.get("delimiter"))
    }

    fn blanks(&self, text: &str) -> usize {
        let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t');
        let first_of_separator = self.separator.as_bytes()[0];
        text.bytes().take_while(|byte| is_blank(byte) && *byte != first_of_separator).count()
    }

    /// The length of `text` up to a separator or line end.
    fn bare_length(&self, text: &str) -> usize {
        if self.is_one_record {
            return text.find(&self.separator).unwrap_or(text.len());
        }
        let (bytes, separator) = (text.as_bytes(), self.separator.as_bytes());
        let mut stops = memchr::memchr3_iter(separator[0], b'\n', b'\r', bytes);
        let ends = |at: &usize| {
            separator.len() == 1
                || bytes[*at] != separator[0]
                || bytes[*at..].starts_with(separator)
        };
        stops.find(ends).unwrap_or(text.len())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QuoteFlaw {
    Unclosed,
    TextAfterQuote,
}

#[derive(Debug)]
enum Cell {
    /// A part of the record.
    Bare(Range<usize>),
    /// A part of [`Cells::unquoted`].
    Quoted(Range<usize>),
}

/// The cells of the current record.
#[derive(Debug, Default)]
pub struct Cells {
    cells: Vec<Cell>,
    unquoted: String,
    pub flaw: Option<QuoteFlaw>,
    pub spans_lines: bool,
}

impl Cells {
    pub fn count(&self) -> usize {
        self.cells.len()
    }

    pub fn is_quoted(&self, index: usize) -> bool {
        matches!(self.cells.get(index), Some(Cell::Quoted(_)))
    }

    /// Empty past the last cell.
    pub fn get<'a>(&'a self, index: usize, record: &'a str) -> &'a str {
        match self.cells.get(index) {
            Some(Cell::Bare(range)) => &record[range.clone()],
            Some(Cell::Quoted(range)) => &self.unquoted[range.clone()],
            None => "",
        }
    }

    pub fn iter<'a>(&'a self, record: &'a str) -> impl Iterator<Item = &'a str> {
        (0..self.count()).map(|index| self.get(index, record))
    }

    /// Cuts the first record of `text`, and gives its length if its end is there. A comment
    /// has no cells.
    pub fn cut(&mut self, text: &str, dialect: &Dialect) -> Option<usize> {
        self.cells.clear();
        self.unquoted.clear();
        (self.flaw, self.spans_lines) = (None, false);
        let is_at = |at: usize, mark: Option<u8>| {
            mark.is_some() && text.as_bytes().get(at) == mark.as_ref()
        };
        if is_at(0, dialect.comment) {
            return end_of_line(text);
        }
        let mut at = 0;
        loop {
            at += if dialect.trim_start { dialect.blanks(&text[at..]) } else { 0 };
            if is_at(at, dialect.quote) {
                at += self.cut_quoted(&text[at..], dialect);
            } else {
                let cell = &text[at..at + dialect.bare_length(&text[at..])];
                let kept = if dialect.trim_end { cell.trim_ascii_end() } else { cell };
                self.cells.push(Cell::Bare(at..at + kept.len()));
                at += cell.len();
            }
            if matches!(text.as_bytes().get(at), None | Some(b'\n' | b'\r')) {
                return Some(at + end_of_line(&text[at..])?);
            }
            at += dialect.separator.len();
        }
    }

    /// Adds the cell whose opening quote starts `text`, and gives its length.
    fn cut_quoted(&mut self, text: &str, dialect: &Dialect) -> usize {
        let (bytes, start) = (text.as_bytes(), self.unquoted.len());
        let (quote, mut at) = (bytes[0], 1);
        let escape = dialect.escape.unwrap_or(quote);
        loop {
            let is_special = |byte: &u8| [quote, escape, b'\n', b'\r'].contains(byte);
            let plain = bytes[at..].iter().take_while(|byte| !is_special(byte)).count();
            self.unquoted.push_str(&text[at..at + plain]);
            at += plain;
            let (kept, length) = match bytes[at..] {
                [b'\r', b'\n', ..] if dialect.multi_line => (b'\n', 2),
                [end @ (b'\n' | b'\r'), ..] if dialect.multi_line => (end, 1),
                [] | [b'\n' | b'\r', ..] => {
                    self.flaw = Some(QuoteFlaw::Unclosed);
                    break;
                }
                [first, next, ..]
                    if Some(first) == dialect.escape && [quote, escape].contains(&next) =>
                {
                    (next, 2)
                }
                [first, next, ..] if first == quote && next == quote => (quote, 1),
                [first, ..] if first == quote => {
                    at += 1 + self.close_quote(start, quote, &text[at + 1..], dialect);
                    break;
                }
                [lone_escape, ..] => (lone_escape, 1),
            };
            self.spans_lines |= matches!(kept, b'\n' | b'\r');
            self.unquoted.push(kept.into());
            at += length;
        }
        self.cells.push(Cell::Quoted(start..self.unquoted.len()));
        at
    }

    /// Gives the length of what `rest` still has of the cell. If that is not blank, the quotes were
    /// part of the text.
    fn close_quote(&mut self, start: usize, quote: u8, rest: &str, dialect: &Dialect) -> usize {
        let tail = &rest[..dialect.bare_length(rest)];
        if !tail.trim_ascii().is_empty() {
            self.flaw = Some(QuoteFlaw::TextAfterQuote);
            self.unquoted.insert(start, quote.into());
            self.unquoted.push(quote.into());
            self.unquoted.push_str(tail);
        }
        tail.len()
    }
}
