//! Hive's `OpenCSVSerde`: a row of strings on each line, by the rules of OpenCSV 2.3.

use firesteel_functions::cast::to_text;
use firesteel_functions::{Environment, EvalMode};
use firesteel_types::settings::{COMPRESS_HIVE_TEXT, Setting};
use firesteel_types::{DataType, Datum, Error, Field, Result};

use super::{header_lines, line_decoder, listed_columns};
use crate::files::OpenRequest;
use crate::format::{FileFormat, OutputRequest, StoredColumns};
use crate::options::{Options, invalid};
use crate::text::{Decoder, TEXT_OPTIONS, TextFiles, TextFormat, excerpt};
use crate::write::{RecordWriter, TextEncoder, refuse_types};

pub const PROPERTIES: &str =
    "separatorChar quoteChar escapeChar skip.header.line.count skip.footer.line.count";

pub static FORMAT: FileFormat = FileFormat {
    name: "opencsv",
    extensions: &[],
    options: &[TEXT_OPTIONS, PROPERTIES],
    columns: StoredColumns::ByPosition,
    numbers_rows: false,
    open: |request| TextFiles::open(request, |_| Reader::open(request)),
    require_storable: |request| Writer::new(request).map(drop),
    output: TextEncoder::<Writer>::output,
};

#[derive(Debug)]
struct Syntax {
    separator: char,
    quote: char,
    escape: char,
    header_lines: usize,
}

impl Syntax {
    fn new(options: &Options) -> Result<Self> {
        let character = |name, default| match options.get(name) {
            Some(text) => text.chars().next().ok_or_else(|| invalid(name, text, "a character")),
            None => Ok(default),
        };
        let (separator, quote) = (character("separatorChar", ',')?, character("quoteChar", '"')?);
        // Hive takes `"` for "not given", and then reads with OpenCSV's own default.
        let escape = Some(character("escapeChar", '"')?).filter(|it| *it != '"').unwrap_or('\\');
        if separator == quote || separator == escape || quote == escape {
            let message = "The properties separatorChar, quoteChar and escapeChar must differ.";
            return Err(Error::new("INVALID_OPTIONS", message));
        }
        Ok(Self { separator, quote, escape, header_lines: header_lines(options)? })
    }

    /// Puts the cells of `line` end to end into `cells`. One whose quote is not closed is left out.
    fn split(&self, line: &str, cells: &mut Cells) {
        let Cells { text, ends } = cells;
        text.clear();
        ends.clear();
        let (mut in_quotes, mut in_cell, mut previous) = (false, false, self.separator);
        let mut characters = line.chars().enumerate().peekable();
        while let Some((position, mut character)) = characters.next() {
            let next = characters.peek().map(|(_, next)| *next);
            let is_quote = character == self.quote;
            let is_escapable =
                |next: &char| *next == self.quote || (*next == self.escape && !is_quote);
            let escapes = (is_quote || character == self.escape) && (in_quotes || in_cell);
            if let Some(escaped) = next.filter(|next| escapes && is_escapable(next)) {
                characters.next();
                text.push(escaped);
                character = escaped;
            } else if is_quote {
                // A quote amid a cell is kept, or else takes away the spaces before it.
                let is_amid =
                    previous != self.separator && next.is_some_and(|it| it != self.separator);
                let start = ends.last().copied().unwrap_or(0);
                match position > 2 && is_amid {
                    true if is_blank(&text[start..]) => text.truncate(start),
                    true => text.push(character),
                    false => {}
                }
                in_quotes = !in_quotes;
            } else if character == self.separator && !in_quotes {
                ends.push(text.len());
                in_cell = false;
            } else if character != self.escape {
                text.push(character);
                in_cell = true;
            }
            in_cell ^= is_quote;
            previous = character;
        }
        if !in_quotes && !line.is_empty() {
            ends.push(text.len());
        }
    }
}

fn is_blank(text: &str) -> bool {
    !text.is_empty() && text.chars().all(char::is_whitespace)
}

#[derive(Default)]
struct Cells {
    text: String,
    ends: Vec<usize>,
}

impl Cells {
    fn get(&self, position: usize) -> Option<&str> {
        let end = *self.ends.get(position)?;
        Some(&self.text[position.checked_sub(1).map_or(0, |before| self.ends[before])..end])
    }
}

#[derive(Debug)]
struct Reader {
    fields: Vec<Field>,
    syntax: Syntax,
}

impl Reader {
    fn open(request: &OpenRequest) -> Result<Self> {
        let fields = listed_columns(request)?;
        refuse_types("OpenCSV", fields, |of| !of.is_string())?;
        Ok(Self { fields: fields.to_vec(), syntax: Syntax::new(request.options)? })
    }
}

impl TextFormat for Reader {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn rows(&self) -> Option<u64> {
        None
    }

    fn has_one_record_per_line(&self, _: usize) -> bool {
        true
    }

    fn decoder<'a>(&'a self, _: usize, columns: &'a [usize]) -> Decoder<'a> {
        let mut cells = Cells::default();
        line_decoder(self.syntax.header_lines, move |input, rows| {
            self.syntax.split(input.line(), &mut cells);
            rows.push(columns.iter().map(|column| cells.get(*column).into()));
            Ok(())
        })
    }
}

struct Writer {
    syntax: Syntax,
    environment: Environment,
}

impl RecordWriter for Writer {
    const COMPRESSING_SETTING: Setting<bool> = COMPRESS_HIVE_TEXT;

    fn new(request: &OutputRequest) -> Result<Self> {
        refuse_types("OpenCSV", request.fields, DataType::is_nested)?;
        // In this mode no decimal is written with an exponent.
        let environment = Environment { mode: EvalMode::Ansi, ..request.environment.clone() };
        Ok(Self { syntax: Syntax::new(request.options)?, environment })
    }

    fn extension(&self) -> &str {
        "csv"
    }

    fn header(&self, fields: &[Field]) -> Result<Vec<String>> {
        let names = Vec::from_iter(fields.iter().map(|field| &*field.name));
        Ok(vec![names.join(&self.syntax.separator.to_string()); self.syntax.header_lines])
    }

    /// As in Hive, NULL becomes an empty cell.
    fn write_record<'a>(
        &self,
        out: &mut String,
        values: impl Iterator<Item = Datum<'a>>,
        fields: &'a [Field],
    ) -> Result<()> {
        let Syntax { separator, quote, escape, .. } = self.syntax;
        for (position, (value, field)) in values.zip(fields).enumerate() {
            out.extend((position > 0).then_some(separator));
            if value.is_null() {
                continue;
            }
            let text = to_text(value, &field.data_type, &self.environment);
            if text.contains(['\n', '\r']) {
                let (text, name) = (excerpt(&text), &field.name);
                let message =
                    format!("OpenCSVSerde could not read the line end in {text} of `{name}`.");
                return Err(Error::new("TASK_WRITE_FAILED", message));
            }
            out.push(quote);
            for character in text.chars() {
                if character == quote || character == escape {
                    // By default a quote is doubled, which other readers of CSV know too.
                    out.push(if escape == '\\' { character } else { escape });
                }
                out.push(character);
            }
            out.push(quote);
        }
        Ok(())
    }
}
