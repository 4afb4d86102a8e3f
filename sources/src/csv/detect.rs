//! Opens CSV files that come without options, by reading all of them once.

use std::collections::HashMap;
use std::sync::Arc;

use firesteel_types::{DataType, Field, Result};

use super::cells::Dialect;
use super::layout::{Layout, Records, column_names};
use super::profile::{Profile, time_patterns};
use super::{Csv, CsvFile, NullCells, sniff};
use crate::merge::require_distinct;
use crate::options::Options;
use crate::text::{Mode, NumberStyle, TextFile, ValueFormats, ValueParser, without_columns};

const TOTAL_LABELS: [&str; 7] =
    ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale"];

pub fn open(
    files: &[TextFile],
    options: &Options,
    formats: &ValueFormats,
    nulls: NullCells,
) -> Result<Csv> {
    let patterns = time_patterns(formats)?;
    let mode = Mode::of(options, Mode::FailFast)?;
    let surveyor =
        Surveyor { options, nulls: &nulls, mode, blank: Profile::new(formats, &patterns) };
    let mut table = Table::default();
    let surveys = files.iter().map(|file| surveyor.survey(file, &mut table));
    let surveys: Vec<_> = surveys.collect::<Result<_>>()?;
    let mut with_rows = files.iter().zip(&surveys).filter(|(_, survey)| survey.layout.width > 0);
    let Some((_, first)) = with_rows.next() else { return Err(without_columns("CSV", &files[0])) };
    if let Some((file, _)) =
        with_rows.find(|(_, at)| at.layout.has_header != first.layout.has_header)
    {
        return Err(file
            .source
            .damaged("only some files seem to have a header; set the option header"));
    }
    // Separators at the end of every line make columns without a name or a value.
    while table.columns.len() > 1
        && table.columns.last().is_some_and(|last| last.is_unnamed && !last.profile.has_values)
    {
        table.columns.pop();
    }
    let separators = || surveys.iter().map(|survey| survey.layout.dialect.separator.as_str());
    let mut evident = table.columns.iter().filter_map(|column| column.profile.evident_style());
    let usual = match evident.next() {
        Some(style) => evident.all(|other| other == style).then_some(style),
        None => separators().all(|mark| mark == ",").then_some(NumberStyle::Point),
    };
    let plain_points = separators().all(|mark| mark != ";");
    let infers = options.flag("inferSchema")? != Some(false);
    let (mut fields, mut parsers) = (Vec::new(), Vec::new());
    for column in &table.columns {
        let reading = column.profile.reading(formats, usual, plain_points)?.filter(|_| infers);
        let (data_type, parser) = reading.unwrap_or((DataType::String, ValueParser::Text));
        fields.push(Field::new(column.name.as_str(), data_type));
        parsers.push(parser);
    }
    let rows = Some(surveys.iter().map(|survey| survey.rows).sum());
    let files =
        surveys.into_iter().map(|survey| Arc::new(survey.into_file(fields.len()))).collect();
    Ok(Csv { fields, parsers, files, rows, nulls, mode, corrupt_record: None })
}

/// The columns of all files so far, matched by name.
#[derive(Clone, Default)]
struct Table<'a> {
    columns: Vec<TableColumn<'a>>,
    positions: HashMap<String, usize>,
}

#[derive(Clone)]
struct TableColumn<'a> {
    name: String,
    is_unnamed: bool,
    profile: Profile<'a>,
}

/// What reading one file showed.
struct Survey {
    layout: Layout,
    /// The table's column for each cell.
    columns: Vec<usize>,
    rows: u64,
}

impl Survey {
    fn into_file(self, fields: usize) -> CsvFile {
        let mut positions = vec![None; fields];
        for (cell, column) in self.columns.into_iter().enumerate().filter(|(_, at)| *at < fields) {
            positions[column] = Some(cell);
        }
        CsvFile { layout: self.layout, positions }
    }
}

struct Surveyor<'a> {
    options: &'a Options<'a>,
    nulls: &'a NullCells,
    mode: Mode,
    blank: Profile<'a>,
}

impl<'a> Surveyor<'a> {
    /// Takes quotes to be doubled, and if the file then makes no sense, to follow a backslash.
    fn survey(&self, file: &TextFile, table: &mut Table<'a>) -> Result<Survey> {
        let (dialect, before) = (Dialect::new(self.options, true)?, table.clone());
        let first_error = match self.survey_as(file, dialect.clone(), table) {
            Err(error) if self.options.get("escape").is_none() => error,
            outcome => return outcome,
        };
        *table = before;
        self.survey_as(file, Dialect { escape: Some(b'\\'), ..dialect }, table).or(Err(first_error))
    }

    fn survey_as(
        &self,
        file: &TextFile,
        dialect: Dialect,
        table: &mut Table<'a>,
    ) -> Result<Survey> {
        let mut layout = sniff::layout(file, dialect, self.options, &self.blank)?;
        let columns = self.add_columns(file, &layout, table)?;
        layout.width = columns.len();
        let skips_total = self.options.choice("totalRow", &[("skip", true), ("keep", false)])?;
        let (mut input, mut records) = (file.read()?, Records::new(&layout));
        let mut add = |values: &mut dyn Iterator<Item = Option<&str>>| {
            for (column, text) in columns.iter().zip(values) {
                text.inspect(|text| table.columns[*column].profile.add(text));
            }
        };
        let (mut rows, mut total_row) = (0, None::<TotalRow>);
        while records.advance(&mut input)? {
            let (cells, record) = (&records.cells, input.record());
            if let Some(flaw) = layout.flaw(cells, record)
                && !self.mode.keeps(&input, &flaw)?
            {
                continue;
            }
            // It was not the last row after all.
            if let Some(row) = total_row.take() {
                add(&mut row.values.iter().map(Option::as_deref));
            }
            let mut values = (0..columns.len()).map(|cell| self.nulls.value(cells, cell, record));
            let label = cells.iter(record).find(|cell| !cell.is_empty()).unwrap_or_default();
            let is_total = |word: &&str| word.eq_ignore_ascii_case(label.trim_end_matches(':'));
            if rows > 0 && skips_total != Some(false) && TOTAL_LABELS.iter().any(is_total) {
                let values = values.map(|text| text.map(str::to_owned)).collect();
                total_row = Some(TotalRow { record: record.to_owned(), values });
            } else {
                add(&mut values);
            }
            rows += 1;
        }
        if total_row.is_some() && skips_total.is_none() {
            let hint = "Set the option totalRow to 'skip' or 'keep'";
            return Err(file.source.damaged(format!("its last row seems to hold totals. {hint}")));
        }
        layout.dialect.multi_line = records.has_spanned_lines;
        layout.total_row = total_row.map(|row| row.record);
        Ok(Survey { layout, columns, rows })
    }

    /// The table's column for each cell.
    fn add_columns(
        &self,
        file: &TextFile,
        layout: &Layout,
        table: &mut Table<'a>,
    ) -> Result<Vec<usize>> {
        let (mut input, mut records) = (file.read()?, Records::new(layout));
        if !records.first(&mut input)? {
            return Ok(Vec::new());
        }
        let (cells, record) = (&records.cells, input.record());
        if let Some(flaw) = (Layout { width: cells.count(), ..layout.clone() }).flaw(cells, record)
        {
            return Err(input.error(flaw));
        }
        if record.contains('\0') {
            return Err(input.error("it is not plain text; for UTF-16, set the option encoding"));
        }
        let header =
            cells.iter(record).map(|cell| if layout.has_header { cell.trim() } else { "" });
        let header: Vec<_> = header.collect();
        let names = column_names(&header);
        require_distinct(names.iter().map(String::as_str), &file.source.path.to_string_lossy())?;
        let place = |(name, cell): (String, &str)| {
            *table.positions.entry(name.to_lowercase()).or_insert_with(|| {
                let (is_unnamed, profile) = (cell.is_empty(), self.blank.clone());
                table.columns.push(TableColumn { name, is_unnamed, profile });
                table.columns.len() - 1
            })
        };
        Ok(names.into_iter().zip(header).map(place).collect())
    }
}

/// A row labelled as totals, which is held back until another follows.
struct TotalRow {
    record: String,
    values: Vec<Option<String>>,
}
