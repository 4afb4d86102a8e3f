//! Prints results in the formats of `--format`.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use arrow_array::{Array, StringArray};
use console::Term;
use firesteel_engine::text::{BinaryStyle, TextFormat, hex};
use firesteel_formats::csv::is_formula;
use firesteel_functions::{Environment, cast};
use firesteel_types::{DataType, Datum, Field, Sequence};
use serde_json::json;

use super::destination::Destination;
use super::fitted::{self, Sample};
use super::options::{Format, Printing};
use super::progress::Progress;
use super::spool::Spool;
use super::{Outcome, terminal};
use crate::show::{TableStyle, or_null};
use crate::{BatchStream, DataFrame, Error, QueryStats};
use firesteel_engine::text::printable;

/// Gives the number of rows.
pub fn print(frame: &DataFrame, printing: &Printing, progress: &Progress) -> Outcome<usize> {
    let mut stream = frame.stream()?;
    let out = &mut BufWriter::with_capacity(1 << 16, Destination::new(progress));
    let rows = match printing.format {
        Format::Report => write_report(out, &mut stream, progress)?,
        _ if stream.fields().is_empty() => 0,
        Format::Table => match terminal::width(&Term::stdout()) {
            Some(width) => {
                let sample = Sample::of(stream, printing.max_rows)?;
                progress.clear();
                // Its text is already escaped, and its colours must not be.
                io::stdout().write_all(fitted::table(&sample, width).as_bytes())?;
                sample.rows
            }
            None => write_table(out, stream)?,
        },
        Format::Csv => {
            let escapes_formulas = printing.escape_formulas;
            write_delimited(out, stream, &Delimited { escapes_formulas, ..CSV })?
        }
        Format::Markdown => write_delimited(out, stream, &MARKDOWN)?,
        Format::Jsonl => write_json_lines(out, stream)?,
    };
    out.flush()?;
    Ok(rows)
}

type Out<'a> = BufWriter<Destination<'a>>;

/// The cells wait until the widths of all are known.
fn write_table(out: &mut Out<'_>, mut stream: BatchStream) -> Outcome<usize> {
    let text = TextFormat::of(&stream, BinaryStyle::Hex)?;
    let (mut style, mut spool, mut rows) = (TableStyle::new(stream.fields()), Spool::new(), 0);
    while let Some(batch) = stream.next_batch()? {
        let columns = text.render(&batch)?;
        style.make_room_for(&columns);
        for row in 0..batch.rows {
            columns
                .iter()
                .try_for_each(|column| spool.push(or_null(cell(column, row)).as_bytes()))?;
        }
        rows += batch.rows;
    }
    out.write_all(style.head(stream.fields()).as_bytes())?;
    let (mut waiting, mut line) = (spool.into_entries()?, String::new());
    let mut cells = vec![Vec::new(); stream.fields().len()];
    for _ in 0..rows {
        cells.iter_mut().try_for_each(|cell| waiting.read_next(cell))?;
        line.clear();
        style
            .draw_row(&mut line, cells.iter().map(|cell| str::from_utf8(cell).unwrap_or_default()));
        out.write_all(line.as_bytes())?;
    }
    if rows > 0 {
        out.write_all(style.rule().as_bytes())?;
    }
    Ok(rows)
}

/// A format of one line for the names and one for each row.
struct Delimited {
    open: &'static str,
    between: &'static str,
    close: &'static str,
    null: &'static str,
    escapes_formulas: bool,
    under_name: Option<fn(&Field) -> &'static str>,
    write_cell: fn(&mut Out<'_>, &str) -> io::Result<()>,
}

const CSV: Delimited = Delimited {
    open: "",
    between: ",",
    close: "\n",
    null: "",
    escapes_formulas: false,
    under_name: None,
    write_cell: write_csv_cell,
};

const MARKDOWN: Delimited = Delimited {
    open: "| ",
    between: " | ",
    close: " |\n",
    null: "NULL",
    escapes_formulas: false,
    under_name: Some(|field| if field.data_type.is_numeric() { "---:" } else { "---" }),
    write_cell: write_markdown_cell,
};

impl Delimited {
    fn write_line<'a>(
        &self,
        out: &mut Out<'_>,
        cells: impl Iterator<Item = Option<&'a str>>,
        is_text: impl Fn(usize) -> bool,
    ) -> io::Result<()> {
        for (index, cell) in cells.enumerate() {
            out.write_all(if index == 0 { self.open } else { self.between }.as_bytes())?;
            match cell {
                Some(text) if self.escapes_formulas && is_text(index) && is_formula(text) => {
                    (self.write_cell)(out, &format!("'{text}"))?;
                }
                Some(text) => (self.write_cell)(out, text)?,
                None => out.write_all(self.null.as_bytes())?,
            }
        }
        out.write_all(self.close.as_bytes())
    }
}

fn write_delimited(
    out: &mut Out<'_>,
    mut stream: BatchStream,
    format: &Delimited,
) -> Outcome<usize> {
    let text = TextFormat::of(&stream, BinaryStyle::Hex)?;
    // A query that fails at once leaves no header behind.
    let (mut next, mut rows) = (stream.next_batch()?, 0);
    format.write_line(out, stream.fields().iter().map(|field| Some(&*field.name)), |_| true)?;
    if let Some(rule) = format.under_name {
        format.write_line(out, stream.fields().iter().map(|field| Some(rule(field))), |_| false)?;
    }
    while let Some(batch) = next {
        let columns = text.render(&batch)?;
        for row in 0..batch.rows {
            let is_text = |at: usize| stream.fields()[at].data_type.is_string();
            format.write_line(out, columns.iter().map(|column| cell(column, row)), is_text)?;
        }
        out.flush()?;
        rows += batch.rows;
        next = stream.next_batch()?;
    }
    Ok(rows)
}

fn cell(column: &StringArray, row: usize) -> Option<&str> {
    column.is_valid(row).then(|| column.value(row))
}

/// The empty string is quoted, to tell it from NULL.
fn write_csv_cell(out: &mut Out<'_>, text: &str) -> io::Result<()> {
    if text.is_empty() || text.contains([',', '"', '\n', '\r']) {
        return write!(out, "\"{}\"", text.replace('"', "\"\""));
    }
    out.write_all(text.as_bytes())
}

fn write_markdown_cell(out: &mut Out<'_>, text: &str) -> io::Result<()> {
    for (index, line) in text.split('\n').enumerate() {
        out.write_all(if index == 0 { b"" } else { b"<br>" })?;
        let line = printable(line);
        let line = line.as_bytes();
        for (at, byte) in line.iter().enumerate() {
            let in_word = |at: usize| line.get(at).is_some_and(u8::is_ascii_alphanumeric);
            let is_markup = match byte {
                b'_' => !(in_word(at.wrapping_sub(1)) && in_word(at + 1)),
                _ => b"\\|`*~<&[".contains(byte),
            };
            out.write_all(&[b'\\', *byte][usize::from(!is_markup)..])?;
        }
    }
    Ok(())
}

fn write_json_lines(out: &mut Out<'_>, mut stream: BatchStream) -> Outcome<usize> {
    let mut rows = 0;
    while let Some(batch) = stream.next_batch()? {
        for row in 0..batch.rows {
            let values = batch.columns.iter().map(|column| column.get(row));
            write_object(out, stream.fields(), values, stream.environment())?;
            out.write_all(b"\n")?;
        }
        out.flush()?;
        rows += batch.rows;
    }
    Ok(rows)
}

fn write_object<'a>(
    out: &mut Out<'_>,
    fields: &[Field],
    values: impl Iterator<Item = Datum<'a>>,
    environment: &Environment,
) -> io::Result<()> {
    write_list(out, b"{}", fields.iter().zip(values), |out, (field, value)| {
        write_string(out, &field.name)?;
        out.write_all(b":")?;
        write_value(out, value, &field.data_type, environment)
    })
}

fn write_value(
    out: &mut Out<'_>,
    value: Datum<'_>,
    data_type: &DataType,
    environment: &Environment,
) -> io::Result<()> {
    let items = || Sequence::new(value.as_bytes());
    match data_type {
        _ if value.is_null() => out.write_all(b"null"),
        DataType::Array(element) => {
            write_list(out, b"[]", items().iter(element.repr()), |out, item| {
                write_value(out, item, element, environment)
            })
        }
        DataType::Map(keys, values) => {
            write_list(out, b"{}", items().entries(keys.repr(), values.repr()), |out, entry| {
                write_string(out, &value_text(entry.0, keys, environment))?;
                out.write_all(b":")?;
                write_value(out, entry.1, values, environment)
            })
        }
        DataType::Struct(fields) => {
            let reprs = fields.iter().map(|field| field.data_type.repr()).enumerate();
            write_object(out, fields, reprs.map(|(at, repr)| items().get(at, repr)), environment)
        }
        _ => {
            let text = value_text(value, data_type, environment);
            let is_number = data_type.is_numeric() && value.as_f64().is_finite();
            if is_number || matches!(data_type, DataType::Boolean | DataType::Variant) {
                return out.write_all(text.as_bytes());
            }
            write_string(out, &text)
        }
    }
}

fn value_text(value: Datum<'_>, data_type: &DataType, environment: &Environment) -> String {
    match data_type {
        DataType::Binary => hex(value.as_bytes()),
        _ => cast::to_text(value, data_type, environment),
    }
}

fn write_list<W: Write, T>(
    out: &mut W,
    brackets: &[u8; 2],
    items: impl IntoIterator<Item = T>,
    mut write_item: impl FnMut(&mut W, T) -> io::Result<()>,
) -> io::Result<()> {
    out.write_all(&brackets[..1])?;
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.write_all(b",")?;
        }
        write_item(out, item)?;
    }
    out.write_all(&brackets[1..])
}

fn write_string(out: &mut impl Write, text: &str) -> io::Result<()> {
    Ok(serde_json::to_writer(out, text)?)
}

/// The whole line is built first, because an error in the last row takes its place.
fn write_report(
    out: &mut Out<'_>,
    stream: &mut BatchStream,
    progress: &Progress,
) -> Outcome<usize> {
    let (mut line, mut rows) = (br#"{"columns":"#.to_vec(), 0);
    write_list(&mut line, b"[]", stream.fields(), |line, field| {
        let column = json!({"name": *field.name, "type": field.data_type.to_string()});
        write!(line, "{column}")
    })?;
    line.extend(br#","rows":["#);
    let text = TextFormat::of(stream, BinaryStyle::Text)?;
    let (mut spool, mut entries) = (Spool::new(), 0);
    while let Some(batch) = stream.next_batch()? {
        // The last batch stays in `line`, since its last comma is to be taken back.
        if batch.rows > 0 {
            spool.push(&std::mem::take(&mut line))?;
            entries += 1;
        }
        let columns = text.render(&batch)?;
        for row in 0..batch.rows {
            write_list(&mut line, b"[]", &columns, |line, column| {
                Ok(serde_json::to_writer(line, &cell(column, row))?)
            })?;
            line.push(b',');
        }
        rows += batch.rows;
    }
    line.pop_if(|last| *last == b',');
    writeln!(line, r#"],"stats":{}}}"#, stats_json(&stream.stats(), progress.elapsed()))?;
    let (mut waiting, mut entry) = (spool.into_entries()?, Vec::new());
    for _ in 0..entries {
        waiting.read_next(&mut entry)?;
        out.write_all(&entry)?;
    }
    out.write_all(&line)?;
    Ok(rows)
}

fn stats_json(stats: &QueryStats, total: Duration) -> serde_json::Value {
    json!({
        "plan_ms": milliseconds(stats.plan_time),
        "compile_ms": milliseconds(stats.compile_time),
        "total_ms": milliseconds(total),
        "stages": stats.stages,
        "pipelines": stats.pipelines,
        "compiled_pipelines": stats.compiled_pipelines,
        "tasks": stats.tasks,
        "retried_tasks": stats.retried_tasks,
        "recomputed_partitions": stats.recomputed_partitions,
        "scanned_rows": stats.scanned_rows,
        "shuffled_bytes": stats.shuffled_bytes,
        "spilled_bytes": stats.spilled_bytes,
        "peak_memory_bytes": stats.peak_memory_bytes,
    })
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e3
}

pub fn report_error(error: &Error) -> io::Result<()> {
    let mut details = json!({"class": error.class(), "message": error.message()});
    if let Some(position) = error.position() {
        details["line"] = position.line.into();
        details["column"] = position.column.into();
    }
    let (line, progress) = (format!("{}\n", json!({"error": details})), Progress::hidden());
    let mut out = Destination::new(&progress);
    out.write_all(line.as_bytes())?;
    out.flush()
}
