//! Reads all of one CSV file to find its layout and the readings that fit its columns.

use std::ops::Range;

use firesteel_types::Result;

use super::cells::Dialect;
use super::layout::{Layout, Records, column_names};
use super::profile::Profile;
use super::{NullCells, sniff};
use crate::merge::require_distinct;
use crate::options::Options;
use crate::text::{Mode, TextFile, in_parallel};

const TOTAL_LABELS: [&str; 7] =
    ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale"];

pub struct Survey<'a> {
    pub layout: Layout,
    /// One for each cell of a row.
    pub columns: Vec<FileColumn<'a>>,
    pub rows: u64,
}

pub struct FileColumn<'a> {
    pub name: String,
    pub is_unnamed: bool,
    pub profile: Profile<'a>,
}

pub struct Surveyor<'a> {
    pub options: &'a Options<'a>,
    pub nulls: &'a NullCells,
    pub mode: Mode,
    /// That of a column without values.
    pub blank: Profile<'a>,
}

impl<'a> Surveyor<'a> {
    /// Takes quotes to be doubled, and if the file then makes no sense, to follow a backslash.
    pub fn survey(&self, file: &TextFile) -> Result<Survey<'a>> {
        let dialect = Dialect::new(self.options, true)?;
        let first_error = match self.survey_as(file, dialect.clone()) {
            Err(error) if self.options.get("escape").is_none() => error,
            outcome => return outcome,
        };
        self.survey_as(file, Dialect { escape: Some(b'\\'), ..dialect }).or(Err(first_error))
    }

    fn survey_as(&self, file: &TextFile, dialect: Dialect) -> Result<Survey<'a>> {
        let mut layout = sniff::layout(file, dialect, self.options, &self.blank)?;
        let names = names(file, &layout)?;
        layout.width = names.len();
        let in_one_go = || self.tally(file, &layout, 0..file.source.size);
        let tally = self.tally_by_line(file, &layout).map_or_else(in_one_go, Ok)?;
        if tally.total_row.is_some() && self.skips_total()?.is_none() {
            let hint = "Set the option totalRow to 'skip' or 'keep'";
            return Err(file.source.damaged(format!("its last row seems to hold totals. {hint}")));
        }
        layout.dialect.multi_line = tally.has_spanned_lines;
        layout.total_row = tally.total_row.map(|row| row.place);
        let column = |((name, is_unnamed), profile)| FileColumn { name, is_unnamed, profile };
        let columns = names.into_iter().zip(tally.profiles).map(column).collect();
        Ok(Survey { layout, columns, rows: tally.rows })
    }

    fn skips_total(&self) -> Result<Option<bool>> {
        self.options.choice("totalRow", &[("skip", true), ("keep", false)])
    }

    /// Reads the parts of a large file in parallel, on the guess that no cell has a line end. While
    /// that holds for the earlier parts, the next starts with a record. `None` if it does not hold.
    fn tally_by_line(&self, file: &TextFile, layout: &Layout) -> Option<Tally<'a>> {
        let parts = Vec::from_iter(file.parts(layout.has_short_title()));
        if parts.len() == 1 {
            return None;
        }
        let mut all = self.empty_tally(layout);
        for part in in_parallel(&parts, |bytes| self.tally(file, layout, bytes.clone())) {
            // An error may come of a cell that the end of the part cuts through.
            all.append(part.ok().filter(|part| !part.has_spanned_lines)?);
        }
        Some(all)
    }

    fn empty_tally(&self, layout: &Layout) -> Tally<'a> {
        let profiles = vec![self.blank.clone(); layout.width];
        Tally { profiles, rows: 0, total_row: None, has_spanned_lines: false }
    }

    fn tally(&self, file: &TextFile, layout: &Layout, bytes: Range<u64>) -> Result<Tally<'a>> {
        let (mut input, mut records) = (file.read_lines_starting_in(bytes)?, Records::new(layout));
        let (mut tally, finds_total) =
            (self.empty_tally(layout), self.skips_total()? != Some(false));
        while records.advance(&mut input)? {
            let (cells, record) = (&records.cells, input.record());
            if let Some(flaw) = layout.flaw(cells, record)
                && !self.mode.keeps(&input, &flaw)?
            {
                continue;
            }
            tally.keep_total_row();
            let value = |cell| self.nulls.value(cells, cell, record);
            let label = cells.iter(record).find(|cell| !cell.is_empty()).unwrap_or_default();
            if is_total(label) && finds_total && (tally.rows > 0 || !input.starts_the_file()) {
                let values = (0..layout.width).map(|cell| value(cell).map(str::to_owned)).collect();
                tally.total_row = Some(TotalRow { place: input.place(), values });
            } else {
                tally.add(value);
            }
            tally.rows += 1;
        }
        Ok(Tally { has_spanned_lines: records.has_spanned_lines, ..tally })
    }
}

fn is_total(label: &str) -> bool {
    label.starts_with(|first: char| first.is_ascii_alphabetic())
        && TOTAL_LABELS.iter().any(|word| word.eq_ignore_ascii_case(label.trim_end_matches(':')))
}

/// Each with whether the file leaves its column unnamed.
fn names(file: &TextFile, layout: &Layout) -> Result<Vec<(String, bool)>> {
    let (mut input, mut records) = (file.read()?, Records::new(layout));
    if !records.first(&mut input)? {
        return Ok(Vec::new());
    }
    let (cells, record) = (&records.cells, input.record());
    if let Some(flaw) = (Layout { width: cells.count(), ..layout.clone() }).flaw(cells, record) {
        return Err(input.error(flaw));
    }
    if record.contains('\0') {
        return Err(input.error("it is not plain text; for UTF-16, set the option encoding"));
    }
    let header = cells.iter(record).map(|cell| if layout.has_header { cell.trim() } else { "" });
    let header: Vec<_> = header.collect();
    let names = column_names(&header);
    require_distinct(names.iter().map(String::as_str), &file.source.path.to_string_lossy())?;
    Ok(names.into_iter().zip(header.into_iter().map(str::is_empty)).collect())
}

/// What some neighbouring rows have shown.
struct Tally<'a> {
    profiles: Vec<Profile<'a>>,
    rows: u64,
    total_row: Option<TotalRow>,
    has_spanned_lines: bool,
}

/// A row labelled as totals, which is held back until another follows.
struct TotalRow {
    place: u64,
    values: Vec<Option<String>>,
}

impl Tally<'_> {
    fn add<'t>(&mut self, value: impl Fn(usize) -> Option<&'t str>) {
        for (cell, profile) in self.profiles.iter_mut().enumerate() {
            if !profile.is_text()
                && let Some(text) = value(cell)
            {
                profile.add(text);
            }
        }
    }

    /// It was not the last row after all.
    #[inline]
    fn keep_total_row(&mut self) {
        if let Some(row) = self.total_row.take() {
            self.add(|cell| row.values[cell].as_deref());
        }
    }

    fn append(&mut self, later: Self) {
        if later.rows > 0 {
            self.keep_total_row();
            self.profiles.iter_mut().zip(&later.profiles).for_each(|(own, more)| own.merge(more));
            (self.rows, self.total_row) = (self.rows + later.rows, later.total_row);
        }
    }
}
