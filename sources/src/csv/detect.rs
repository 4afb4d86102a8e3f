//! Opens CSV files that come without options, by reading all of them once.

use std::collections::HashMap;
use std::sync::Arc;

use firesteel_types::{DataType, Field, Result};

use super::layout::Layout;
use super::profile::{Profile, time_patterns};
use super::survey::{FileColumn, Surveyor};
use super::{Csv, CsvFile, NullCells};
use crate::options::Options;
use crate::text::{
    Mode, NumberStyle, TextFile, ValueFormats, ValueParser, in_parallel, without_columns,
};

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
    let (mut table, mut surveys, mut rows) = (Table::default(), Vec::new(), 0);
    for survey in in_parallel(files, |file| surveyor.survey(file)) {
        let survey = survey?;
        rows += survey.rows;
        let columns = survey.columns.into_iter().map(|column| table.add(column)).collect();
        surveys.push(MatchedFile { layout: survey.layout, columns });
    }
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
    let files =
        surveys.into_iter().map(|survey| Arc::new(survey.into_file(fields.len()))).collect();
    Ok(Csv { fields, parsers, files, rows: Some(rows), nulls, mode, corrupt_record: None })
}

/// The columns of all files so far, matched by name.
#[derive(Default)]
struct Table<'a> {
    columns: Vec<FileColumn<'a>>,
    positions: HashMap<String, usize>,
}

impl<'a> Table<'a> {
    /// Gives its position.
    fn add(&mut self, column: FileColumn<'a>) -> usize {
        let position =
            *self.positions.entry(column.name.to_lowercase()).or_insert(self.columns.len());
        match self.columns.get_mut(position) {
            Some(known) => known.profile.merge(&column.profile),
            None => self.columns.push(column),
        }
        position
    }
}

struct MatchedFile {
    layout: Layout,
    /// The table's column for each cell.
    columns: Vec<usize>,
}

impl MatchedFile {
    fn into_file(self, fields: usize) -> CsvFile {
        let mut positions = vec![None; fields];
        for (cell, column) in self.columns.into_iter().enumerate().filter(|(_, at)| *at < fields) {
            positions[column] = Some(cell);
        }
        CsvFile { layout: self.layout, positions }
    }
}
