//! Cuts a record into cells. Unlike a general CSV library, it treats stray quotes as Spark does and
//! reports them, which is how a wrong guess of the dialect shows.

use firesteel_types::{Error, Result};

use crate::LineEnd;
use crate::blocks::{MARKED_BYTES, find_marks};
use crate::options::{Options, invalid};

const BLANKS: [char; 2] = [' ', '\t'];

/// What becomes of a cell in quotes where text follows a quote that is not escaped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UnescapedQuotes {
    /// The cell ends at the next separator, and keeps all its quotes.
    StopAtDelimiter,
    /// That quote is text.
    StopAtClosingQuote,
    /// That quote is dropped, and the separators before it end cells after all.
    BackToDelimiter,
    /// The cell ends at the next separator, and is NULL.
    SkipValue,
    RaiseError,
}

impl UnescapedQuotes {
    fn new(options: &Options, multi_line: bool) -> Result<Self> {
        let choices = [
            ("STOP_AT_DELIMITER", Self::StopAtDelimiter),
            ("STOP_AT_CLOSING_QUOTE", Self::StopAtClosingQuote),
            ("BACK_TO_DELIMITER", Self::BackToDelimiter),
            ("SKIP_VALUE", Self::SkipValue),
            ("RAISE_ERROR", Self::RaiseError),
        ];
        match options.choice("unescapedQuoteHandling", &choices)? {
            Some(Self::BackToDelimiter) if multi_line => Err(Error::not_implemented(
                "The option unescapedQuoteHandling = 'BACK_TO_DELIMITER' with multiLine",
            )),
            choice => Ok(choice.unwrap_or(Self::StopAtDelimiter)),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Dialect {
    pub separator: String,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub comment: Option<u8>,
    pub unescaped_quotes: UnescapedQuotes,
    pub multi_line: bool,
    pub line_end: LineEnd,
    /// If not, a CRLF between quotes is read as a line feed, where it would otherwise end a record.
    pub keeps_crlf: bool,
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
        let line_end = LineEnd::new(options)?;
        let multi_line = options.flag("multiLine")?.unwrap_or(lenient);
        Ok(Self {
            separator,
            quote,
            escape: character("escape", if lenient { quote } else { Some(b'\\') })?,
            comment: character("comment", None)?,
            unescaped_quotes: UnescapedQuotes::new(options, multi_line)?,
            multi_line,
            keeps_crlf: line_end != LineEnd::Any,
            line_end,
            trim_start: options.flag("ignoreLeadingWhiteSpace")?.unwrap_or(lenient),
            trim_end: options.flag("ignoreTrailingWhiteSpace")?.unwrap_or(lenient),
        })
    }

    pub fn given_separator<'a>(options: &Options<'a>) -> Option<&'a str> {
        options.get("sep").or_else(|| options.get("delimiter"))
    }

    /// Whether a quote after `start`, which is all of its cell so far, opens the cell.
    fn is_before_quote(&self, start: &str) -> bool {
        start.is_empty() || (self.trim_start && start.trim_end_matches(BLANKS).is_empty())
    }

    /// The length of `text` up to a separator or line end.
    fn bare_length(&self, text: &str) -> usize {
        let (bytes, separator) = (text.as_bytes(), self.separator.as_bytes());
        let [line_end, other_line_end] = self.line_end.first_bytes();
        let mut stops = memchr::memchr3_iter(separator[0], line_end, other_line_end, bytes);
        let ends = |at: &usize| match separator {
            [only] if bytes[*at] == *only => true,
            _ => self.line_end.starts(&bytes[*at..]) || bytes[*at..].starts_with(separator),
        };
        stops.find(ends).unwrap_or(text.len())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QuoteFlaw {
    Unclosed,
    TextAfterQuote,
}

/// A part of [`Cells::unquoted`] if it is quoted, and else of the record.
#[derive(Clone, Copy, Debug, Default)]
struct Cell {
    start: u32,
    end: u32,
    is_quoted: bool,
}

/// The cells of the current record.
#[derive(Debug, Default)]
pub struct Cells {
    cells: Vec<Cell>,
    unquoted: String,
    /// Of the dialect. Only the cells that are read are trimmed.
    trims: (bool, bool),
    pub flaw: Option<QuoteFlaw>,
    pub spans_lines: bool,
}

impl Cells {
    pub fn count(&self) -> usize {
        self.cells.len()
    }

    pub fn is_quoted(&self, index: usize) -> bool {
        self.cells.get(index).is_some_and(|cell| cell.is_quoted)
    }

    /// Empty past the last cell.
    #[inline(always)]
    pub fn get<'a>(&'a self, index: usize, record: &'a str) -> &'a str {
        let Cell { start, end, is_quoted } = self.cells.get(index).copied().unwrap_or_default();
        let text = &(if is_quoted { &self.unquoted } else { record })[start as usize..end as usize];
        match text.as_bytes() {
            [..=b' ', ..] | [.., ..=b' '] if !is_quoted => self.trimmed(text),
            _ => text,
        }
    }

    fn trimmed<'a>(&self, text: &'a str) -> &'a str {
        let text = if self.trims.0 { text.trim_start_matches(BLANKS) } else { text };
        if self.trims.1 { text.trim_ascii_end() } else { text }
    }

    pub fn iter<'a>(&'a self, record: &'a str) -> impl Iterator<Item = &'a str> {
        (0..self.count()).map(|index| self.get(index, record))
    }

    /// Whether they hold only spaces and control characters, such as the mark that ends a DOS file.
    #[inline]
    pub fn are_blank(&self, record: &str) -> bool {
        self.iter(record).all(|cell| cell.bytes().all(|byte| byte <= b' '))
    }

    /// Why the option `unescapedQuoteHandling` makes the record an error, if it does.
    pub fn refusal(&self, dialect: &Dialect) -> Option<&'static str> {
        (dialect.unescaped_quotes == UnescapedQuotes::RaiseError
            && self.flaw == Some(QuoteFlaw::TextAfterQuote))
        .then_some("a quote is not escaped, and the option unescapedQuoteHandling is RAISE_ERROR")
    }

    /// Cuts the first record of `text`, and gives its length if its end is there. A comment
    /// has no cells.
    pub fn cut(&mut self, text: &str, dialect: &Dialect) -> Option<usize> {
        self.cells.clear();
        self.unquoted.clear();
        (self.flaw, self.spans_lines) = (None, false);
        self.trims = (dialect.trim_start, dialect.trim_end);
        let (bytes, separator) = (text.as_bytes(), dialect.separator.as_bytes());
        let line_end = &dialect.line_end;
        if dialect.comment.is_some() && bytes.first() == dialect.comment.as_ref() {
            return line_end.line_length(text);
        }
        let bare = |start: usize, end: usize| Cell {
            start: start as u32,
            end: end as u32,
            is_quoted: false,
        };
        let (first, is_one_byte) = (separator[0], separator.len() == 1);
        let ends = line_end.first_bytes();
        let others = [dialect.quote.unwrap_or(ends[0]), ends[0], ends[1]];
        let (mut start, mut block) = (0, 0);
        'blocks: while block < bytes.len() {
            let (mut separators, others) =
                (find_marks(&bytes[block..], [first]), find_marks(&bytes[block..], others));
            if is_one_byte {
                // Those before any other mark need no second look.
                let count = (separators & others.wrapping_sub(1) & !others).count_ones();
                self.cells.extend((0..count).map(|_| {
                    let end = block + separators.trailing_zeros() as usize;
                    separators &= separators - 1;
                    bare(std::mem::replace(&mut start, end + 1), end)
                }));
            }
            let mut found = separators | others;
            while found != 0 {
                let at = block + found.trailing_zeros() as usize;
                found &= found - 1;
                if bytes[at] == first
                    && (is_one_byte || at >= start && bytes[at..].starts_with(separator))
                {
                    self.cells.push(bare(start, at));
                    start = at + separator.len();
                } else if at >= start && line_end.starts(&bytes[at..]) {
                    self.cells.push(bare(start, at));
                    return Some(at + line_end.line_length(&text[at..])?);
                } else if Some(bytes[at]) == dialect.quote
                    && text.get(start..at).is_some_and(|before| dialect.is_before_quote(before))
                {
                    let end = at + self.cut_quoted(&text[at..], dialect);
                    if end == bytes.len() || line_end.starts(&bytes[end..]) {
                        return Some(end + line_end.line_length(&text[end..])?);
                    }
                    start = end + separator.len();
                    block = start;
                    continue 'blocks;
                }
            }
            block += MARKED_BYTES;
        }
        self.cells.push(bare(start, bytes.len()));
        None
    }

    /// Adds the cell whose opening quote starts `text`, and gives its length.
    fn cut_quoted(&mut self, text: &str, dialect: &Dialect) -> usize {
        let (bytes, mut start) = (text.as_bytes(), self.unquoted.len());
        let (quote, mut at) = (bytes[0], 1);
        let escape = dialect.escape.unwrap_or(quote);
        let ends = dialect.line_end.first_bytes();
        loop {
            let plain = (at..bytes.len()).step_by(MARKED_BYTES).find_map(|block| {
                let found = find_marks(&bytes[block..], [quote, escape, ends[0], ends[1]]);
                (found != 0).then(|| block + found.trailing_zeros() as usize)
            });
            let plain = plain.unwrap_or(bytes.len()) - at;
            self.unquoted.push_str(&text[at..at + plain]);
            at += plain;
            let is_line_end = || dialect.line_end.starts(&bytes[at..]);
            let (kept, length) = match bytes[at..] {
                [first, next, ..]
                    if Some(first) == dialect.escape && [quote, escape].contains(&next) =>
                {
                    (&text[at + 1..at + 2], 2)
                }
                [first, next, ..]
                    if first == quote
                        && next == quote
                        && dialect.unescaped_quotes != UnescapedQuotes::SkipValue =>
                {
                    (&text[at..=at], 1)
                }
                [first, ..] if first == quote => {
                    let rest = &text[at + 1..];
                    let tail = &rest[..dialect.bare_length(rest)];
                    let end = at + 1 + tail.len();
                    match dialect.unescaped_quotes {
                        _ if tail.trim_ascii().is_empty() => {
                            at = end;
                            break;
                        }
                        UnescapedQuotes::StopAtClosingQuote => (&text[at..=at], 1),
                        UnescapedQuotes::BackToDelimiter if !tail.starts_with(BLANKS) => {
                            start = self.cut_unquoted(start, &dialect.separator);
                            ("", 1)
                        }
                        UnescapedQuotes::SkipValue => {
                            self.cells.push(Cell::default());
                            return end;
                        }
                        _ => {
                            self.keep_quotes(start, quote, tail);
                            at = end;
                            break;
                        }
                    }
                }
                [_, ..] if !is_line_end() => {
                    let character = &text[at..text.ceil_char_boundary(at + 1)];
                    (character, character.len())
                }
                [_, ..] if dialect.multi_line => {
                    self.spans_lines = true;
                    let length = dialect.line_end.line_length(&text[at..]).unwrap_or(1);
                    let end = &text[at..at + length];
                    (if end == "\r\n" && !dialect.keeps_crlf { "\n" } else { end }, length)
                }
                _ => {
                    self.flaw = Some(QuoteFlaw::Unclosed);
                    break;
                }
            };
            self.unquoted.push_str(kept);
            at += length;
        }
        let (start, end) = (start as u32, self.unquoted.len() as u32);
        self.cells.push(Cell { start, end, is_quoted: true });
        at
    }

    /// The quotes of the cell from `start` on have turned out to be part of its text, as is `tail`.
    fn keep_quotes(&mut self, start: usize, quote: u8, tail: &str) {
        self.flaw = Some(QuoteFlaw::TextAfterQuote);
        self.unquoted.insert(start, quote.into());
        self.unquoted.push(quote.into());
        self.unquoted.push_str(tail);
    }

    /// Ends a cell at each separator from `start` on, and gives the start of what is left.
    fn cut_unquoted(&mut self, mut start: usize, separator: &str) -> usize {
        while let Some(length) = self.unquoted[start..].find(separator) {
            let cell = Cell { start: start as u32, end: (start + length) as u32, is_quoted: true };
            self.cells.push(if length == 0 { Cell::default() } else { cell });
            start += length + separator.len();
        }
        start
    }
}
