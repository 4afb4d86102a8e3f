//! CSV records.

pub mod cells;
mod guess;
mod variant;
mod write;

use firesteel_types::Result;

use self::cells::Cells;
pub use self::guess::Guesser;
pub use self::variant::{RuledOut, VariantParser};
pub use self::write::{CsvWriter, is_formula};
use super::options::{Options, invalid};

/// Spark's options for reading that firesteel has only at their defaults.
pub const FIXED_OPTIONS: [(&str, &str); 1] = [("charToEscapeQuoteEscaping", "\\")];

/// The most that the options `maxColumns` and `maxCharsPerColumn` let a record have.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    cells: usize,
    characters: usize,
}

impl Limits {
    /// `None` if the options set none.
    pub fn new(options: &Options) -> Result<Option<Self>> {
        let limit = |name: &str| match options.get(name) {
            None | Some("-1") => Ok(None),
            Some(text) => text.parse().map(Some).map_err(|_| invalid(name, text, "a count or -1")),
        };
        Ok(match (limit("maxColumns")?, limit("maxCharsPerColumn")?) {
            (None, None) => None,
            (cells, characters) => Some(Self {
                cells: cells.unwrap_or(usize::MAX),
                characters: characters.unwrap_or(usize::MAX),
            }),
        })
    }

    /// Why the record is too large, if it is.
    pub fn excess(&self, cells: &Cells, record: &str) -> Option<&'static str> {
        if cells.count() > self.cells {
            return Some("the record has more cells than the option maxColumns allows");
        }
        let is_long = |cell: &str| cell.chars().nth(self.characters).is_some();
        (record.len() > self.characters && cells.iter(record).any(is_long))
            .then_some("a cell is longer than the option maxCharsPerColumn allows")
    }
}

/// Which cells stand for NULL.
#[derive(Debug)]
pub struct NullCells {
    marker: String,
    /// What an empty cell in quotes is read as.
    quoted_empty: String,
}

impl NullCells {
    pub fn new(options: &Options) -> Self {
        let text = |name: &str| options.get(name).unwrap_or_default().to_owned();
        Self { marker: text("nullValue"), quoted_empty: text("emptyValue") }
    }

    /// Like `value`, where only a cell with nothing in it is NULL.
    #[inline(always)]
    pub fn text<'a>(&'a self, cells: &'a Cells, index: usize, record: &'a str) -> Option<&'a str> {
        match cells.get(index, record) {
            "" => cells.is_quoted(index).then_some(self.quoted_empty.as_str()),
            text => Some(text),
        }
    }

    #[inline(always)]
    pub fn value<'a>(&'a self, cells: &'a Cells, index: usize, record: &'a str) -> Option<&'a str> {
        self.text(cells, index, record).filter(|text| *text != self.marker)
    }
}
