//! Writes small files and reads them as tables.

mod csv_detection;
mod csv_files;
mod folders;
mod ignored_files;
mod json_files;
mod parquet_files;
mod text_files;
mod xml_files;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use firesteel_functions::{Environment, cast};
use firesteel_types::{
    CompareOp, Field, Predicate, Result, ScanColumn, ScanRequest, Settings, TableSource, Value,
};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use tempfile::TempDir;

type Table = Arc<dyn TableSource>;

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap_or(Path::new(""))).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn write_parquet(&self, name: &str, columns: &[(&str, ArrayRef)]) {
        self.write_parquet_with(name, columns, WriterProperties::builder());
    }

    fn write_parquet_with(
        &self,
        name: &str,
        columns: &[(&str, ArrayRef)],
        how: WriterPropertiesBuilder,
    ) {
        self.write(name, "");
        let batch = RecordBatch::try_from_iter(columns.to_vec()).unwrap();
        let file = File::create(self.path(name)).unwrap();
        let mut writer = ArrowWriter::try_new(file, batch.schema(), Some(how.build())).unwrap();
        writer.write(&batch).unwrap();
        writer.close().unwrap();
    }

    /// As `USING format` does, or a quoted path if `format` is empty.
    /// Those of `options` whose keys begin with `spark.` are settings.
    fn open_with(
        &self,
        format: &str,
        name: &str,
        options: &[(&str, &str)],
        schema: Option<&[Field]>,
    ) -> Result<Table> {
        let mut options =
            Vec::from_iter(options.iter().map(|(k, v)| (k.to_string(), v.to_string())));
        let mut settings = Settings::default();
        settings.set("spark.sql.session.timeZone", "UTC")?;
        for (key, value) in options.extract_if(.., |(key, _)| key.starts_with("spark.")) {
            settings.set(&key, &value)?;
        }
        let format = (!format.is_empty()).then_some(format);
        firesteel_sources::open(
            format,
            &[self.path(name).to_string_lossy().into_owned()],
            &options,
            schema,
            &settings,
        )
    }

    fn open(&self, format: &str, name: &str) -> Result<Table> {
        self.open_with(format, name, &[], None)
    }
}

fn longs(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

fn compare(column: usize, op: CompareOp, value: Value) -> Predicate {
    Predicate::Compare { column, op, value }
}

/// The rows that the source hands over, which may be more than those that pass.
fn scan(table: &Table, columns: &[usize], predicates: Vec<Predicate>) -> Result<Vec<Vec<Value>>> {
    let columns =
        columns.iter().map(|index| ScanColumn { index: *index, as_codes: false }).collect();
    let mut rows = Vec::new();
    for split in table.splits(&ScanRequest { columns, predicates, ..ScanRequest::default() })? {
        for batch in split.read()? {
            let batch = batch?;
            let row = |row| batch.columns.iter().map(|column| column.get(row).to_value()).collect();
            rows.extend((0..batch.rows).map(row));
        }
    }
    Ok(rows)
}

fn all_rows(table: &Table) -> Result<Vec<Vec<Value>>> {
    scan(table, &Vec::from_iter(0..table.fields().len()), Vec::new())
}

fn column(table: &Table, index: usize) -> Vec<Value> {
    scan(table, &[index], Vec::new()).unwrap().concat()
}

/// Such as `id bigint, name string`.
fn schema_of(table: &Table) -> String {
    let fields = table.fields().iter().map(|field| format!("{} {}", field.name, field.data_type));
    fields.collect::<Vec<_>>().join(", ")
}

/// The schema, and then a line for each row with `|` between its values; or the error.
fn show(table: Result<Table>) -> String {
    let mut settings = Settings::default();
    settings.set("spark.sql.session.timeZone", "UTC").unwrap();
    let environment = Environment::new(&settings).unwrap();
    let lines = table.and_then(|table| {
        let text = |(value, field): (&Value, &Field)| match value {
            Value::Null => "NULL".to_owned(),
            _ => cast::to_text(value.datum(), &field.data_type, &environment),
        };
        let line =
            |row: Vec<Value>| Vec::from_iter(row.iter().zip(table.fields()).map(text)).join("|");
        Ok(Vec::from_iter(
            [schema_of(&table)].into_iter().chain(all_rows(&table)?.into_iter().map(line)),
        ))
    });
    lines.map_or_else(|error| error.to_string(), |lines| lines.join("\n"))
}

/// Shows a file `name` with these contents.
fn read(format: &str, name: &str, contents: impl AsRef<[u8]>, options: &[(&str, &str)]) -> String {
    let folder = Folder::new();
    folder.write(name, contents);
    show(folder.open_with(format, name, options, None))
}

#[track_caller]
fn assert_mentions(shown: &str, words: &[&str]) {
    assert!(words.iter().all(|word| shown.contains(word)), "{shown}");
}
