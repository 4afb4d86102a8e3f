//! Writes a struct as a CSV record.

use firesteel_types::{DataType, Datum, Field, Result, Sequence, with_stack};

use super::cells::Dialect;
use crate::Environment;
use crate::formats::options::Options;
use crate::formats::printer::ValuePrinter;

pub struct CsvWriter {
    dialect: Dialect,
    printer: ValuePrinter,
    null: Option<String>,
    empty: String,
    quotes_all: bool,
    escapes_quotes: bool,
}

impl CsvWriter {
    pub fn new(options: &Options, environment: &Environment) -> Result<Self> {
        options.require_defaults(&[("charToEscapeQuoteEscaping", "\\")])?;
        let is_on = |name| options.flag(name).map(|flag| flag.unwrap_or(true));
        let (trim_start, trim_end) =
            (is_on("ignoreLeadingWhiteSpace")?, is_on("ignoreTrailingWhiteSpace")?);
        Ok(Self {
            dialect: Dialect { trim_start, trim_end, ..Dialect::new(options, false)? },
            printer: ValuePrinter::new(options, environment)?,
            null: options.get("nullValue").map(str::to_owned),
            empty: options.get("emptyValue").unwrap_or("\"\"").to_owned(),
            quotes_all: options.flag("quoteAll")?.unwrap_or(false),
            escapes_quotes: is_on("escapeQuotes")?,
        })
    }

    pub fn record(&self, row: Sequence<'_>, fields: &[Field]) -> Result<String> {
        let mut out = String::new();
        for (index, Field { data_type, .. }) in fields.iter().enumerate() {
            out.push_str(if index == 0 { "" } else { &self.dialect.separator });
            let Some(text) = self.text(row.get(index, data_type.repr()), data_type)? else {
                self.write_cell(&mut out, "", false);
                continue;
            };
            let is_blank = |character: char| character <= ' ';
            let text =
                if self.dialect.trim_start { text.trim_start_matches(is_blank) } else { &text };
            let text = if self.dialect.trim_end { text.trim_end_matches(is_blank) } else { text };
            match text {
                "" if row.raw(index).is_some() => out.push_str(&self.empty),
                _ => self.write_cell(&mut out, text, index == 0),
            }
        }
        Ok(out)
    }

    fn write_cell(&self, out: &mut String, text: &str, is_first: bool) {
        let Dialect { separator, quote, escape, comment, .. } = &self.dialect;
        let needs_quotes = |quote: &char| {
            self.quotes_all
                || text.contains(separator)
                || text.contains(['\n', '\r'])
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
    fn text(&self, value: Datum<'_>, data_type: &DataType) -> Result<Option<String>> {
        Ok(Some(match data_type {
            _ if value.is_null() => return Ok(self.null.clone()),
            DataType::Binary => {
                let bytes: Vec<_> =
                    value.as_bytes().iter().map(|byte| format!("{byte:02X}")).collect();
                format!("[{}]", bytes.join(" "))
            }
            _ if data_type.is_nested() => with_stack(|| self.nested(value, data_type))?,
            _ => self.printer.text(value, data_type)?,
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
