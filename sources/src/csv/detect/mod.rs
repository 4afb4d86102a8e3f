//! Opens CSV files that come without options, by reading all of them once. A column's type follows
//! from its own values alone.

mod kind;
mod profile;
mod sample;
mod sniff;
mod survey;

use std::collections::HashMap;
use std::sync::Arc;

use firesteel_types::{DataType, Field, NameCase, Result, SourceWarning};

use self::kind::Kind;
use self::profile::{Profile, Reading, time_patterns};
use self::sample::Header;
use self::survey::{FileColumn, Surveyor};
use super::layout::CsvLayout;
use super::{Csv, CsvFile, NullCells};
use crate::options::Options;
use crate::text::{
    Mode, TextFile, ValueFormats, ValueParser, excerpt, in_parallel, without_columns,
};

/// The options that settle what detection cannot.
pub const OPTIONS: [&str; 3] = ["skipRows", "unitsRow", "totalRow"];

pub fn open(
    files: &[TextFile],
    options: &Options,
    formats: &ValueFormats,
    nulls: NullCells,
) -> Result<Csv> {
    options.require_defaults(&[
        ("timeFormat", ""),
        ("enforceSchema", "true"),
        ("unescapedQuoteHandling", "STOP_AT_DELIMITER|RAISE_ERROR"),
    ])?;
    let patterns = time_patterns(formats)?;
    let mode = Mode::of(options, Mode::FailFast)?;
    let blank = Profile::new(formats, &patterns, options.flag("preferDate")? != Some(false));
    let surveyor = Surveyor { options, nulls: &nulls, mode, blank };
    let (mut table, mut matched, mut rows) = (Table::default(), Vec::new(), 0);
    let (mut has_header, mut warnings) = (None, Vec::new());
    for (file, survey) in files.iter().zip(in_parallel(files, |file| surveyor.survey(file))) {
        let (survey, known_columns) = (survey?, table.columns.len());
        let columns = Vec::from_iter(
            survey.columns.into_iter().map(|column| table.add(column, options.name_case())),
        );
        let layout = survey.sniffed.layout;
        // The first lines of files that hold only text and have no header are all different.
        let is_stranger = survey.sniffed.header == Header::Assumed
            && known_columns > 0
            && options.get("header").is_none()
            && columns.iter().all(|column| *column >= known_columns);
        if layout.width > 0
            && (is_stranger || *has_header.get_or_insert(layout.has_header) != layout.has_header)
        {
            let hint = "Set the option header to 'true' or 'false'";
            return Err(file.source.damaged(format!("its header is unlike the others'. {hint}")));
        }
        if warnings.is_empty() {
            warnings = survey.sniffed.warnings;
        }
        rows += survey.rows;
        matched.push(MatchedFile { layout, columns });
    }
    if table.columns.is_empty() {
        return Err(without_columns("CSV", &files[0]));
    }
    // Separators at the end of every line make columns without a name or a value.
    while table.columns.len() > 1
        && table.columns.last().is_some_and(|last| last.is_unnamed && !last.profile.has_values)
    {
        table.columns.pop();
    }
    let infers = options.flag("inferSchema")? != Some(false);
    let (mut fields, mut parsers) = (Vec::new(), Vec::new());
    for column in &table.columns {
        let (data_type, parser) = match column.profile.reading(formats)? {
            _ if !infers => (DataType::String, ValueParser::Text),
            Reading::Typed(data_type, parser) => (data_type, parser),
            text => {
                warnings.extend(why_text(column, text, files));
                (DataType::String, ValueParser::Text)
            }
        };
        fields.push(Field::new(column.name.as_str(), data_type));
        parsers.push(parser);
    }
    let files = matched.into_iter().map(|file| Arc::new(file.into_file(fields.len()))).collect();
    let (rows, corrupt_record) = (Some(rows), None);
    let defaults = Vec::new();
    Ok(Csv {
        fields,
        parsers,
        files,
        rows,
        nulls,
        mode,
        corrupt_record,
        warnings,
        defaults,
        variants: None,
    })
}

/// `None` for a column that nobody would expect to be anything else.
fn why_text(column: &FileColumn, reading: Reading, files: &[TextFile]) -> Option<SourceWarning> {
    const MARKER: &str = "If it stands for NULL, set the option nullValue";
    let cause = match (reading, column.kind) {
        (Reading::Ambiguous(cause), _) => cause.to_owned(),
        // Digits alone are a code with leading zeros, or a phone number.
        (Reading::Misfit(cell), _) if cell.parse::<i128>().is_ok() => return None,
        (Reading::Misfit(cell), Some(kind)) => {
            let (expected, hint) = match kind {
                Kind::Amount => ("plain number", "The function to_number reads such amounts"),
                Kind::Year | Kind::Number => ("number like the others", MARKER),
                Kind::Boolean => ("boolean", MARKER),
                Kind::Date => ("date of a known form", "See the options dateFormat and nullValue"),
                Kind::Missing | Kind::Word | Kind::Code => return None,
            };
            format!("{} is no {expected}. {hint}", excerpt(&cell))
        }
        _ => return None,
    };
    let (name, path) = (&column.name, files[0].source.path.display());
    let others = if files.len() > 1 { " and the files with it" } else { "" };
    let message = format!("The column `{name}` of {path}{others} stays text, since {cause}.");
    Some(SourceWarning { class: "COLUMN_STAYS_TEXT", message })
}

/// The columns of all files so far, matched by name.
#[derive(Default)]
struct Table<'a> {
    columns: Vec<FileColumn<'a>>,
    positions: HashMap<String, usize>,
}

impl<'a> Table<'a> {
    /// Gives its position.
    fn add(&mut self, column: FileColumn<'a>, case: NameCase) -> usize {
        let position = *self.positions.entry(case.key(&column.name)).or_insert(self.columns.len());
        match self.columns.get_mut(position) {
            Some(known) => {
                known.profile.merge(&column.profile);
                known.kind = known.kind.or(column.kind);
            }
            None => self.columns.push(column),
        }
        position
    }
}

struct MatchedFile {
    layout: CsvLayout,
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
