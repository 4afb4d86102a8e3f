//! Writes values as a CSV record.

use std::borrow::Cow;

use firesteel_types::{DataType, Datum, Field, Result, Sequence, with_stack};
use jiff::tz::TimeZone;

use super::cells::Dialect;
use crate::LineEnd;
use crate::options::Options;
use crate::printer::{ValuePrinter, binary_text};

pub struct CsvWriter {
    dialect: Dialect,
    printer: ValuePrinter,
    null: Option<String>,
    empty: String,
    quotes_all: bool,
    escapes_quotes: bool,
    escapes_formulas: bool,
}

/// Whether a spreadsheet might run a cell with this text, unless an apostrophe comes before it.
pub fn is_formula(text: &str) -> bool {
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}

impl CsvWriter {
    pub fn new(options: &Options, session_zone: &TimeZone) -> Result<Self> {
        options.require_defaults(&[("charToEscapeQuoteEscaping", "\\")])?;
        let is_on = |name| options.flag(name).map(|flag| flag.unwrap_or(true));
        let (trim_start, trim_end) =
            (is_on("ignoreLeadingWhiteSpace")?, is_on("ignoreTrailingWhiteSpace")?);
        Ok(Self {
            dialect: Dialect { trim_start, trim_end, ..Dialect::new(options, false)? },
            printer: ValuePrinter::new(options, session_zone)?,
            null: options.get("nullValue").map(str::to_owned),
            empty: options.get("emptyValue").unwrap_or("\"\"").to_owned(),
            quotes_all: options.flag("quoteAll")?.unwrap_or(false),
            escapes_quotes: is_on("escapeQuotes")?,
            escapes_formulas: options.flag("escapeFormulas")?.unwrap_or(false),
        })
    }

    pub fn record(&self, row: Sequence<'_>, fields: &[Field]) -> Result<String> {
        let (mut out, types) = (String::new(), fields.iter().map(|field| &field.data_type));
        self.write_cells(&mut out, types.enumerate().map(|(at, of)| (row.get(at, of.repr()), of)))?;
        Ok(out)
    }

    /// A record of a file, without its line end. It is never blank, since readers would skip it.
    pub fn write_line<'a>(
        &self,
        out: &mut String,
        cells: impl Iterator<Item = (Datum<'a>, &'a DataType)>,
    ) -> Result<()> {
        let start = out.len();
        self.write_cells(out, cells)?;
        let line = &out[start..];
        if let Some(quote) = self.dialect.quote.map(char::from)
            && line.bytes().all(|byte| byte <= b' ')
        {
            let first_cell = line.find(&self.dialect.separator).unwrap_or(line.len());
            out.insert(start + first_cell, quote);
            out.insert(start, quote);
        }
        Ok(())
    }

    /// Why a reader with the same options would not find the `cells` of this `line`, if so.
    pub fn misreading(&self, line: &str, cells: usize, has_line_end: bool) -> Option<&'static str> {
        let Dialect { separator, quote, multi_line, .. } = &self.dialect;
        match quote {
            Some(_) => (has_line_end && !multi_line)
                .then_some("it has a line end. Give the table the option multiLine 'true'"),
            None => (has_line_end
                || line.matches(separator).count() >= cells
                || line.bytes().all(|byte| byte <= b' '))
            .then_some("it needs quotes, which the option quote has turned off"),
        }
    }

    fn write_cells<'a>(
        &self,
        out: &mut String,
        cells: impl Iterator<Item = (Datum<'a>, &'a DataType)>,
    ) -> Result<()> {
        for (index, (value, data_type)) in cells.enumerate() {
            out.push_str(if index == 0 { "" } else { &self.dialect.separator });
            let Some(text) = self.text(value, data_type)? else {
                self.write_cell(out, "", false);
                continue;
            };
            let is_blank = |character: char| character <= ' ';
            let text =
                if self.dialect.trim_start { text.trim_start_matches(is_blank) } else { &text };
            let text = if self.dialect.trim_end { text.trim_end_matches(is_blank) } else { text };
            let is_users_text = *data_type == DataType::String && !value.is_null();
            match text {
                "" if !value.is_null() => out.push_str(&self.empty),
                _ if self.escapes_formulas && is_users_text && is_formula(text) => {
                    self.write_cell(out, &format!("'{text}"), index == 0);
                }
                _ => self.write_cell(out, text, index == 0),
            }
        }
        Ok(())
    }

    fn write_cell(&self, out: &mut String, text: &str, is_first: bool) {
        let Dialect { separator, quote, escape, comment, line_end, .. } = &self.dialect;
        let needs_quotes = |quote: &char| {
            self.quotes_all
                || text.contains(separator)
                || text.contains(['\n', '\r'])
                || matches!(line_end, LineEnd::Only(end) if text.contains(|it| end.contains(it)))
                || text.starts_with(*quote)
                || (self.escapes_quotes && text.contains(*quote))
                || (is_first && text.starts_with(char::from(comment.unwrap_or(b'#'))))
        };
        let Some(quote) = quote.map(char::from).filter(needs_quotes) else {
            return out.push_str(text);
        };
        let escape = escape.map_or(quote, char::from);
        out.push(quote);
        for character in text.chars() {
            out.extend([quote, escape].contains(&character).then_some(escape));
            out.push(character);
        }
        out.push(quote);
    }

    /// `None` for a NULL that no option gives a text.
    fn text<'a>(&'a self, value: Datum<'a>, data_type: &DataType) -> Result<Option<Cow<'a, str>>> {
        Ok(Some(match data_type {
            _ if value.is_null() => return Ok(self.null.as_deref().map(Cow::from)),
            DataType::String => String::from_utf8_lossy(value.as_bytes()),
            DataType::Binary => binary_text(value.as_bytes()).into(),
            _ if data_type.is_nested() => with_stack(|| self.nested(value, data_type))?.into(),
            _ => self.printer.text(value, data_type)?.into(),
        }))
    }

    fn nested(&self, value: Datum<'_>, of: &DataType) -> Result<String> {
        let (items, mut out) = (Sequence::new(value.as_bytes()), String::new());
        for index in 0..items.len() {
            out.push_str(match of {
                _ if index == 0 => "",
                DataType::Map(..) if index % 2 == 1 => " ->",
                _ => ",",
            });
            let item_type = of.item_type(index);
            if let Some(text) = self.text(items.get(index, item_type.repr()), item_type)? {
                out.extend([if index == 0 { "" } else { " " }, &text]);
            }
        }
        Ok(if matches!(of, DataType::Array(_)) { format!("[{out}]") } else { format!("{{{out}}}") })
    }
}
