//! Guesses a file's separator, title rows and header from its first records.

use std::collections::BTreeMap;

use firesteel_types::Result;

use super::cells::{Cells, Dialect};
use super::layout::Layout;
use super::profile::Profile;
use crate::options::{Options, invalid};
use crate::text::{TextFile, end_of_line, without_line_end};

const SAMPLE_BYTES: usize = 64 << 10;
const SAMPLE_ROWS: usize = 200;
/// The last one wins a tie: commas are the most likely to be part of the values.
const SEPARATORS: [&str; 4] = [",", "|", ";", "\t"];

/// The cells of a record; none if it is blank.
type Row = Vec<String>;

/// Keeps what `options` fix. `blank` is the profile of a column without values.
pub fn layout(
    file: &TextFile,
    mut dialect: Dialect,
    options: &Options,
    blank: &Profile,
) -> Result<Layout> {
    let text = first_lines(file)?;
    let skipped = options.get("skipRows").map(|text| {
        text.parse::<usize>().map_err(|_| invalid("skipRows", text, "a number of rows"))
    });
    let skipped = skipped.transpose()?;
    let first_line = without_line_end(&text[..end_of_line(&text).unwrap_or(text.len())]);
    let declared = first_line.trim_matches('"').strip_prefix("sep=").filter(|mark| mark.len() == 1);
    let top = skipped.unwrap_or(declared.is_some().into());
    let sample = |dialect: &Dialect| -> Vec<Row> {
        rows(&text, dialect).skip(top).take(SAMPLE_ROWS).collect()
    };
    let separator = match declared {
        _ if Dialect::given_separator(options).is_some() => None,
        Some(declared) => Some(declared),
        None if file.source.extension() == "tsv" && text.contains('\t') => Some("\t"),
        None => {
            let scores = SEPARATORS.map(|separator| {
                let with = Dialect { separator: separator.to_owned(), ..dialect.clone() };
                (usual_width(&sample(&with)), separator)
            });
            let splitting = scores.into_iter().filter(|((width, _), _)| *width > 1);
            let best = splitting.max_by_key(|((_, rows), _)| *rows).map(|(_, separator)| separator);
            best.or((file.source.extension() == "tsv").then_some("\t"))
        }
    };
    dialect.separator = separator.map_or(dialect.separator, str::to_owned);
    let sample = Sample { rows: sample(&dialect), blank };
    let titles = if skipped.is_some() { 0 } else { sample.title_rows() };
    let has_header = options.flag("header")?.unwrap_or_else(|| sample.is_header(titles));
    Ok(Layout { title_rows: top + titles, is_detected: true, ..Layout::new(dialect, has_header) })
}

fn first_lines(file: &TextFile) -> Result<String> {
    let (mut input, mut text, mut lines) = (file.read()?, String::new(), 0);
    while (text.len() < SAMPLE_BYTES || lines < 10) && input.advance(end_of_line)? {
        text.push_str(input.record());
        lines += 1;
    }
    Ok(text)
}

/// A record with a stray quote counts as one cell.
fn rows(mut text: &str, dialect: &Dialect) -> impl Iterator<Item = Row> {
    let mut cells = Cells::default();
    std::iter::from_fn(move || {
        let (record, rest) = text.split_at(cells.cut(text, dialect).unwrap_or(text.len()));
        text = rest;
        (!record.is_empty()).then(|| match cells.flaw {
            Some(_) => vec![record.to_owned()],
            None if cells.iter(record).all(str::is_empty) => Vec::new(),
            None => cells.iter(record).map(str::to_owned).collect(),
        })
    })
}

/// The most common number of cells, the greatest in a tie, and how many rows have it.
fn usual_width(rows: &[Row]) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    for row in rows.iter().filter(|row| !row.is_empty()) {
        *counts.entry(row.len()).or_insert(0) += 1;
    }
    counts.into_iter().max_by_key(|(_, count)| *count).unwrap_or((0, 0))
}

struct Sample<'a> {
    rows: Vec<Row>,
    blank: &'a Profile<'a>,
}

impl Sample<'_> {
    /// Whether all of `cells` that are not empty, at least one, share a type other than text.
    fn are_typed<'c>(&self, cells: impl IntoIterator<Item = &'c String>) -> bool {
        let mut profile = self.blank.clone();
        cells.into_iter().filter(|cell| !cell.is_empty()).for_each(|cell| profile.add(cell));
        profile.has_values && !profile.is_text()
    }

    fn has_typed_cell(&self, row: &Row) -> bool {
        row.iter().any(|cell| self.are_typed([cell]))
    }

    /// Rows are skipped only above a row of names, and only if they cannot be names themselves.
    fn title_rows(&self) -> usize {
        let filled = |row: &Row| row.iter().filter(|cell| !cell.is_empty()).count();
        let (width, _) = usual_width(&self.rows);
        let fullest = self.rows.iter().filter(|row| row.len() == width).map(filled).max();
        let is_full = |row: &Row| row.len() == width && 2 * filled(row) > fullest.unwrap_or(0);
        let starts_table = |at: &usize| {
            let (above, names) = (&self.rows[..*at], &self.rows[*at]);
            let last_blank = above.iter().rposition(Vec::is_empty).unwrap_or(0);
            let mut below = self.rows[at + 1..].iter().filter(|row| !row.is_empty());
            let is_evident = below.next().is_some_and(|row| self.has_typed_cell(row));
            let is_title = |(index, row): (usize, &Row)| match filled(row) {
                cells if cells >= filled(names) => false,
                cells if row.len() < width => cells <= 1 || index < last_blank,
                cells => index < last_blank || (is_evident && 2 * cells <= width),
            };
            is_full(names) && !self.has_typed_cell(names) && above.iter().enumerate().all(is_title)
        };
        (0..self.rows.len()).find(starts_table).unwrap_or(0)
    }

    /// It is unless it has values of the kind that are below them.
    fn is_header(&self, at: usize) -> bool {
        let mut rows = self.rows.iter().skip(at).filter(|row| !row.is_empty());
        let Some(first) = rows.next() else { return true };
        let (mut unlike, mut alike) = (0, 0);
        for (column, cell) in first.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            let below = rows.clone().filter_map(|row| row.get(column));
            if self.are_typed([cell]) {
                alike += 1;
            } else if self.are_typed(below) {
                unlike += 1;
            }
        }
        alike == 0 || unlike > alike
    }
}
