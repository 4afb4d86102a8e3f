//! Which records of a file are rows.

use std::collections::HashMap;

use firesteel_types::Result;

use super::cells::{Cells, Dialect, QuoteFlaw};
use crate::text::{Input, without_line_end};

#[derive(Clone, Debug)]
pub struct Layout {
    pub dialect: Dialect,
    /// The records above the table, blank ones included.
    pub title_rows: usize,
    pub has_header: bool,
    /// The number of cells in a row.
    pub width: usize,
    /// Whether cells that are empty count for nothing and stray quotes are flaws, unlike in Spark.
    pub is_detected: bool,
    /// The [place](Input::place) of a last record that is left out.
    pub total_row: Option<u64>,
}

impl Layout {
    pub fn new(dialect: Dialect, has_header: bool) -> Self {
        Self { dialect, title_rows: 0, has_header, width: 0, is_detected: false, total_row: None }
    }

    /// Whether the rows can be read from any line on that is not near the top.
    pub fn is_by_line(&self) -> bool {
        !self.dialect.multi_line && self.has_short_title()
    }

    /// So short that the header is in the first part of the file.
    pub fn has_short_title(&self) -> bool {
        self.title_rows <= 1000
    }

    /// Why a record is not a row of this file, if it is not.
    pub fn flaw(&self, cells: &Cells, record: &str) -> Option<String> {
        let (found, width) = (cells.count(), self.width);
        let is_padded = || found > width && cells.iter(record).skip(width).all(str::is_empty);
        match cells.flaw.filter(|_| self.is_detected) {
            Some(QuoteFlaw::Unclosed) => {
                Some("a quote is never closed, so the file may be cut short".to_owned())
            }
            Some(QuoteFlaw::TextAfterQuote) => {
                Some("text follows a closing quote; see the options quote and escape".to_owned())
            }
            None if found == width || (self.is_detected && is_padded()) => None,
            None => Some(format!(
                "the row has {found} cells and the table {width}; see the options sep and quote"
            )),
        }
    }
}

/// Steps through the rows of one split.
pub struct Records<'a> {
    layout: &'a Layout,
    pub cells: Cells,
    /// Whether any record so far, a row or not, had a line end in quotes.
    pub has_spanned_lines: bool,
    has_begun: bool,
}

impl<'a> Records<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        Self { layout, cells: Cells::default(), has_spanned_lines: false, has_begun: false }
    }

    /// Moves to the header of the file, or without one to its first row.
    pub fn first(&mut self, input: &mut Input) -> Result<bool> {
        for _ in 0..self.layout.title_rows {
            if !self.step(input)? {
                return Ok(false);
            }
        }
        self.skip_blanks(input)
    }

    /// Moves to the next row.
    pub fn advance(&mut self, input: &mut Input) -> Result<bool> {
        if !std::mem::replace(&mut self.has_begun, true) && input.starts_the_file() {
            let found = self.first(input)?;
            if !self.layout.has_header {
                return Ok(found);
            }
        }
        self.skip_blanks(input)
    }

    fn step(&mut self, input: &mut Input) -> Result<bool> {
        let found = input.advance(|text| self.cells.cut(text, &self.layout.dialect))?;
        self.has_spanned_lines |= self.cells.spans_lines;
        Ok(found)
    }

    fn skip_blanks(&mut self, input: &mut Input) -> Result<bool> {
        while self.step(input)? {
            let record = input.record();
            let is_blank = match self.layout.is_detected {
                true => self.cells.flaw.is_none() && self.cells.iter(record).all(str::is_empty),
                false if self.cells.count() == 0 => true,
                false if self.layout.dialect.multi_line => without_line_end(record).is_empty(),
                false => record.trim_ascii().is_empty(),
            };
            if !is_blank && self.layout.total_row != Some(input.place()) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Spark's names for the cells of a header: `_c0` for an empty one, and repeated ones numbered.
pub fn column_names(header: &[&str]) -> Vec<String> {
    let mut counts = HashMap::new();
    for name in header {
        *counts.entry(name.to_lowercase()).or_insert(0) += 1;
    }
    let name = |(position, name): (usize, &&str)| match counts[&name.to_lowercase()] {
        _ if name.is_empty() => format!("_c{position}"),
        1 => (*name).to_owned(),
        _ => format!("{name}{position}"),
    };
    header.iter().enumerate().map(name).collect()
}
