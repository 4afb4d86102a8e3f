//! Which records of a file are rows.

use std::collections::HashMap;

use firesteel_formats::csv::Limits;
use firesteel_types::{NameCase, Result};

use super::cells::{Cells, Dialect, QuoteFlaw};
use crate::options::Options;
use crate::text::{Input, LineEnd};

#[derive(Clone, Debug)]
pub struct CsvLayout {
    pub dialect: Dialect,
    pub limits: Option<Limits>,
    /// The records above the table, blank ones included.
    pub title_rows: usize,
    pub has_header: bool,
    /// The names that the header must have.
    pub required_header: Option<Vec<String>>,
    pub name_case: NameCase,
    /// The cells of a header that is left out wherever it recurs, as in files that were joined.
    pub repeated_header: Vec<String>,
    /// Whether the record after the header is left out.
    pub has_units_row: bool,
    /// The number of cells in a row.
    pub width: usize,
    /// Whether cells that are empty count for nothing and stray quotes are flaws, unlike in Spark.
    pub is_detected: bool,
    /// The records from this [place](Input::place) on are left out.
    pub end: u64,
}

impl CsvLayout {
    pub fn new(dialect: Dialect, has_header: bool, options: &Options) -> Result<Self> {
        Ok(Self {
            dialect,
            limits: Limits::new(options)?,
            title_rows: 0,
            has_header,
            required_header: None,
            name_case: options.name_case(),
            repeated_header: Vec::new(),
            has_units_row: false,
            width: 0,
            is_detected: false,
            end: u64::MAX,
        })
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
                "the row has {found} cells and the table {width}; see the options sep, quote, \
                 lineSep and, for titles, skipRows"
            )),
        }
    }

    #[inline]
    fn is_repeated_header(&self, cells: &Cells, record: &str) -> bool {
        let Some((first, others)) = self.repeated_header.split_first() else { return false };
        cells.get(0, record).trim_start_matches('\u{feff}') == first
            && cells.iter(record).skip(1).eq(others)
    }
}

/// Steps through the rows of one split.
pub struct Records<'a> {
    layout: &'a CsvLayout,
    /// That of the layout, with any line end that the first record has shown.
    dialect: Dialect,
    pub cells: Cells,
    /// Whether any record so far, a row or not, had a line end in quotes.
    pub has_spanned_lines: bool,
    pub follows_blank: bool,
    has_begun: bool,
    /// With `multiLine`, Spark takes the first kind of line end for the only one.
    learns_line_end: bool,
}

impl<'a> Records<'a> {
    pub fn new(layout: &'a CsvLayout) -> Self {
        let dialect = layout.dialect.clone();
        Self {
            learns_line_end: dialect.multi_line
                && dialect.line_end == LineEnd::Any
                && !layout.is_detected,
            layout,
            dialect,
            cells: Cells::default(),
            has_spanned_lines: false,
            follows_blank: false,
            has_begun: false,
        }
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
        let layout = self.layout;
        if !std::mem::replace(&mut self.has_begun, true) && input.starts_the_file() {
            let found = self.first(input)?;
            if !layout.has_header || !found {
                return Ok(found);
            }
            self.check_header(input)?;
            if layout.has_units_row {
                self.skip_blanks(input)?;
            }
        }
        while self.skip_blanks(input)? {
            if !layout.is_repeated_header(&self.cells, input.record()) {
                return Ok(input.place() < layout.end);
            }
        }
        Ok(false)
    }

    fn check_header(&self, input: &Input) -> Result<()> {
        let Some(required) = &self.layout.required_header else { return Ok(()) };
        let case = self.layout.name_case;
        let found = self.cells.iter(input.record()).map(|name| case.key(name));
        if found.eq(required.iter().map(|name| case.key(name))) {
            return Ok(());
        }
        let names = required.join(", ");
        Err(input
            .error(format!("the header is not {names}, and the option enforceSchema is false")))
    }

    fn step(&mut self, input: &mut Input) -> Result<bool> {
        let found = input.advance(|text| self.cells.cut(text, &self.dialect))?;
        let record = input.record();
        if std::mem::take(&mut self.learns_line_end)
            && let Some(end) = ["\r\n", "\n", "\r"].into_iter().find(|end| record.ends_with(end))
        {
            self.dialect.line_end = LineEnd::Only(end.to_owned());
            self.cells.cut(record, &self.dialect);
        }
        let excess = self.layout.limits.and_then(|limits| limits.excess(&self.cells, record));
        if let Some(cause) = excess.or(self.cells.refusal(&self.dialect)) {
            return Err(input.error(cause));
        }
        self.has_spanned_lines |= self.cells.spans_lines;
        Ok(found)
    }

    fn skip_blanks(&mut self, input: &mut Input) -> Result<bool> {
        self.follows_blank = false;
        while self.step(input)? {
            let (cells, record) = (&self.cells, input.record());
            let is_blank = match (self.layout.is_detected, cells.count()) {
                (true, _) => cells.flaw.is_none() && cells.are_blank(record),
                (_, 0) => true,
                _ if self.dialect.multi_line => input.line().is_empty(),
                (_, 1) => input.line().bytes().all(|byte| byte <= b' '),
                _ => input.line().trim_ascii().is_empty(),
            };
            if !is_blank {
                return Ok(true);
            }
            self.follows_blank = true;
        }
        Ok(false)
    }
}

/// Spark's names for the cells of a header: `_c0` for an empty one, and repeated ones numbered.
pub fn column_names(header: &[&str], case: NameCase) -> Vec<String> {
    let mut counts = HashMap::new();
    for name in header {
        *counts.entry(case.key(name)).or_insert(0) += 1;
    }
    let name = |(position, name): (usize, &&str)| match counts[&case.key(name)] {
        _ if name.is_empty() => format!("_c{position}"),
        1 => (*name).to_owned(),
        _ => format!("{name}{position}"),
    };
    header.iter().enumerate().map(name).collect()
}
