//! Reads all of one CSV file to find its layout and the readings that fit its columns.

use std::ops::Range;

use firesteel_formats::csv::NullCells;
use firesteel_formats::csv::cells::{Cells, Dialect};
use firesteel_types::Result;

use super::kind::Kind;
use super::profile::Profile;
use super::sample::Header;
use super::sniff::{Sniffed, sniff};
use crate::csv::layout::{CsvLayout, Records, column_names};
use crate::merge::require_distinct;
use crate::options::Options;
use crate::text::{Mode, TextFile, in_parallel};

const TOTAL_LABELS: [&str; 15] = [
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sum",
    "summe",
    "gesamt",
    "totale",
    "totaal",
    "suma",
    "summa",
    "Итого",
    "合計",
    "合计",
    "합계",
];

pub struct Survey<'a> {
    pub sniffed: Sniffed,
    /// One for each cell of a row.
    pub columns: Vec<FileColumn<'a>>,
    pub rows: u64,
}

pub struct FileColumn<'a> {
    pub name: String,
    pub is_unnamed: bool,
    pub profile: Profile<'a>,
    /// That of most of its first values.
    pub kind: Option<Kind>,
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
        let mut sniffed = sniff(self, file, dialect)?;
        let layout = &mut sniffed.layout;
        let header = first_record(file, layout)?;
        layout.width = header.len();
        let is_named = |cell: &String| layout.has_header && !cell.trim().is_empty();
        let labels = header.iter().map(|cell| if is_named(cell) { cell.trim() } else { "" });
        let labels = Vec::from_iter(labels);
        let names = column_names(&labels, layout.name_case);
        require_distinct(
            names.iter().map(String::as_str),
            &file.source.path.to_string_lossy(),
            layout.name_case,
        )?;
        if layout.has_header && (layout.width > 1 || sniffed.header == Header::Evident) {
            layout.repeated_header = header.clone();
        }
        let in_one_go = || self.tally(file, layout, 0..file.source.size);
        let mut tally = self.tally_by_line(file, layout).map_or_else(in_one_go, Ok)?;
        layout.dialect.multi_line = tally.has_spanned_lines;
        let skips_footer = self.options.choice("totalRow", &[("skip", true), ("keep", false)])?;
        match (tally.footer.take(), skips_footer) {
            (Some(footer), Some(true)) => {
                (layout.end, tally.profiles) = (footer.place, footer.profiles_above);
            }
            (Some(_), None) => {
                let cause = "it seems to end in a row of totals or notes";
                let hint = "Set the option totalRow to 'skip' or 'keep'";
                return Err(file.source.damaged(format!("{cause}. {hint}")));
            }
            _ => {}
        }
        let mut columns = Vec::new();
        for (cell, (name, mut profile)) in names.into_iter().zip(tally.profiles).enumerate() {
            if self.options.get("locale").is_none() {
                profile.settle_marks(&layout.dialect.separator);
            }
            let kind = sniffed.kinds.get(cell).copied().flatten();
            columns.push(FileColumn { name, is_unnamed: labels[cell].is_empty(), profile, kind });
        }
        Ok(Survey { sniffed, columns, rows: tally.rows })
    }

    /// Reads the parts of a large file in parallel, on the guess that no cell has a line end. While
    /// that holds for the earlier parts, the next starts with a record. `None` if it does not hold.
    fn tally_by_line(&self, file: &TextFile, layout: &CsvLayout) -> Option<Tally<'a>> {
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

    fn empty_tally(&self, layout: &CsvLayout) -> Tally<'a> {
        let profiles = vec![self.blank.clone(); layout.width];
        Tally { profiles, rows: 0, footer: None, has_spanned_lines: false }
    }

    fn tally(&self, file: &TextFile, layout: &CsvLayout, bytes: Range<u64>) -> Result<Tally<'a>> {
        let (mut input, mut records) = (file.read_lines_starting_in(bytes)?, Records::new(layout));
        let mut tally = self.empty_tally(layout);
        while records.advance(&mut input)? {
            let (cells, record) = (&records.cells, input.record());
            if let Some(flaw) = layout.flaw(cells, record)
                && !self.mode.keeps(&input, &flaw)?
            {
                continue;
            }
            let is_first = tally.rows == 0 && input.starts_the_file();
            let is_set_off = records.follows_blank || tally.footer.is_some();
            let is_note = is_note(cells, record, is_set_off);
            if is_first || !(is_note || is_total(cells, record)) {
                tally.footer = None;
            } else if !is_note || tally.footer.is_none() {
                let (place, profiles_above) = (input.place(), tally.profiles.clone());
                tally.footer = Some(Footer { place, profiles_above });
            }
            for (cell, profile) in tally.profiles.iter_mut().enumerate() {
                if !profile.is_text()
                    && let Some(text) = self.nulls.value(cells, cell, record)
                {
                    profile.add(text);
                }
            }
            tally.rows += 1;
        }
        Ok(Tally { has_spanned_lines: records.has_spanned_lines, ..tally })
    }
}

/// Whether its first text is a label such as `Total` or `TOTAL (4 shops)`.
#[inline]
fn is_total(cells: &Cells, record: &str) -> bool {
    let label = cells.iter(record).find(|cell| !cell.is_empty()).unwrap_or_default();
    let starts_label = |word: &&str| {
        label.split_at_checked(word.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(word) && (rest.is_empty() || rest.starts_with([' ', ':']))
        })
    };
    matches!(label.as_bytes(), [b'G' | b'g' | b'S' | b's' | b'T' | b't' | 0x80.., ..])
        && TOTAL_LABELS.iter().any(starts_label)
}

/// Whether it is a phrase and empty cells, as a spreadsheet saves a note below its table.
#[inline]
fn is_note(cells: &Cells, record: &str, is_set_off: bool) -> bool {
    cells.count() > 1
        && cells.iter(record).skip(1).all(str::is_empty)
        && cells.get(0, record).contains(if is_set_off { " " } else { ": " })
}

/// The cells of the header, or without one of the first row.
fn first_record(file: &TextFile, layout: &CsvLayout) -> Result<Vec<String>> {
    let (mut input, mut records) = (file.read()?, Records::new(layout));
    if !records.first(&mut input)? {
        return Ok(Vec::new());
    }
    let (cells, record) = (&records.cells, input.record());
    if let Some(flaw) = (CsvLayout { width: cells.count(), ..layout.clone() }).flaw(cells, record) {
        return Err(input.error(flaw));
    }
    Ok(cells.iter(record).map(str::to_owned).collect())
}

/// What some neighbouring rows have shown.
struct Tally<'a> {
    profiles: Vec<Profile<'a>>,
    rows: u64,
    footer: Option<Footer<'a>>,
    has_spanned_lines: bool,
}

/// A row of totals, notes, or both, which no other row has followed so far.
struct Footer<'a> {
    place: u64,
    profiles_above: Vec<Profile<'a>>,
}

impl<'a> Tally<'a> {
    fn append(&mut self, mut later: Self) {
        let with_earlier = |profiles: &mut Vec<Profile<'a>>| {
            profiles.iter_mut().zip(&self.profiles).for_each(|(own, more)| own.merge(more));
        };
        if later.rows > 0 {
            with_earlier(&mut later.profiles);
            later.footer.iter_mut().for_each(|footer| with_earlier(&mut footer.profiles_above));
            *self = Self { rows: self.rows + later.rows, ..later };
        }
    }
}
