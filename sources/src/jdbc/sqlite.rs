//! SQLite, in which any column may hold any kind of value.

use std::fmt::Display;
use std::time::Duration;

use firesteel_functions::cast::to_text;
use firesteel_functions::temporal::zone::WallClock;
use firesteel_types::{Batch, DataType, Datum, Result};
use rusqlite::OpenFlags;
use rusqlite::types::ValueRef;

use super::connection::{
    Comparison, Connection, Interrupt, Purpose, RemoteColumn, Target, decimal_type, wall_clock_type,
};
use super::database::{Database, bad_url, count};
use super::dialect::Dialect;
use super::rows::Rows;

/// How long to wait for another program's lock.
const BUSY_MILLIS: u64 = 60_000;

pub struct Sqlite<'a> {
    database: &'a Database,
    file: rusqlite::Connection,
}

impl<'a> Sqlite<'a> {
    pub fn open(database: &'a Database, purpose: Purpose) -> Result<Self> {
        if ["", ":memory:", "file::memory:"].contains(&&*database.address) {
            return Err(bad_url("SQLite needs the path of a file"));
        }
        // Even a reader may have to roll back what a killed writer has left.
        let mut flags = OpenFlags::default();
        flags.set(OpenFlags::SQLITE_OPEN_CREATE, purpose == Purpose::Write);
        let busy = count(&database.options(), "busy_timeout")?.unwrap_or(BUSY_MILLIS);
        let opened =
            rusqlite::Connection::open_with_flags(&database.address, flags).and_then(|file| {
                file.busy_timeout(Duration::from_millis(busy.min(i32::MAX as u64)))?;
                file.pragma_update(None, "query_only", purpose == Purpose::Read).map(|()| file)
            });
        Ok(Self { database, file: opened.map_err(|cause| database.unreachable(cause))? })
    }

    fn check<T>(&self, outcome: rusqlite::Result<T>) -> Result<T> {
        outcome.map_err(|cause| match cause {
            // The rest is the statement.
            rusqlite::Error::SqlInputError { msg, .. } => self.database.failure(msg),
            cause => self.database.failure(cause),
        })
    }

    /// `None` if the declaration says too little.
    fn declared_type(&self, declaration: &str) -> Option<DataType> {
        let (name, size) = declaration.split_once('(').unwrap_or((declaration, ""));
        let mut size = size.trim_end_matches(')').split(',').map(|it| it.trim().parse::<u8>().ok());
        let size =
            size.next().flatten().map(|it| (it.into(), size.next().flatten().unwrap_or(0).into()));
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        Some(match name.trim() {
            "BOOLEAN" | "BOOL" | "BIT" => DataType::Boolean,
            "TINYINT" | "BYTE" => DataType::Byte,
            "SMALLINT" => DataType::Short,
            "INT" | "MEDIUMINT" => DataType::Int,
            "FLOAT4" => DataType::Float,
            "DECIMAL" | "NUMERIC" | "DECIMAL_TEXT" => decimal_type(size),
            "DATE" => DataType::Date,
            "TIMESTAMP" => DataType::Timestamp,
            "DATETIME" => wall_clock_type(self.database.prefers_ntz),
            // SQLite's own rules, in its order.
            _ if has(&["INT"]) => DataType::Long,
            _ if has(&["CHAR", "CLOB", "TEXT"]) => DataType::String,
            _ if has(&["BLOB"]) => DataType::Binary,
            _ if has(&["REAL", "FLOA", "DOUB"]) => DataType::Double,
            _ => return None,
        })
    }

    /// The lowest type that covers the column's values.
    fn inferred_type(&self, column: &str, relation: &str) -> Result<DataType> {
        let ranks =
            "WHEN 'integer' THEN 1 WHEN 'real' THEN 2 WHEN 'text' THEN 3 WHEN 'blob' THEN 4";
        let query = format!("SELECT max(CASE typeof({column}) {ranks} END) FROM {relation}");
        Ok(match self.check(self.file.query_row(&query, [], |row| row.get(0)))? {
            Some(1) => DataType::Long,
            Some(2) => DataType::Double,
            Some(4) => DataType::Binary,
            _ => DataType::String,
        })
    }

    fn push(&self, rows: &mut Rows, at: usize, value: ValueRef) -> Result<()> {
        let (data_type, zone) =
            (&rows.columns[at].field.data_type, &self.database.environment.time_zone);
        let mut as_text = |number: &dyn Display| rows.push_text(at, number.to_string().as_bytes());
        let value = match (value, data_type) {
            (ValueRef::Null, _) => Datum::Null,
            (ValueRef::Text(text) | ValueRef::Blob(text), _) => return rows.push_text(at, text),
            (ValueRef::Real(real), DataType::Double) => real.into(),
            (ValueRef::Real(real), DataType::Float) => (real as f32).into(),
            (ValueRef::Real(real), _) => return as_text(&format_args!("{real:?}")),
            (ValueRef::Integer(int), DataType::Boolean) => (int != 0).into(),
            (ValueRef::Integer(int), _) if data_type.is_integral() => Datum::Int(int.into()),
            // As the JDBC driver, and therefore Spark, writes them.
            (
                ValueRef::Integer(millis),
                DataType::Date | DataType::Timestamp | DataType::TimestampNtz,
            ) => {
                let Some(instant) = millis.checked_mul(1000) else { return as_text(&millis) };
                match data_type {
                    DataType::Date => WallClock::at(instant, zone).days.into(),
                    DataType::Timestamp => instant.into(),
                    _ => WallClock::at(instant, zone).total_micros().into(),
                }
            }
            (ValueRef::Integer(int), _) => return as_text(&int),
        };
        match (value, data_type.range()) {
            (Datum::Int(int), Some(range)) if int < range.min || int > range.max => {
                return Err(rows.misfit(at, &int.to_string()));
            }
            _ => rows.push(at, value),
        }
        Ok(())
    }

    /// `text` is room for a value that is stored as text.
    fn bound<'v>(
        &self,
        value: Datum<'v>,
        data_type: &DataType,
        text: &'v mut String,
    ) -> ValueRef<'v> {
        let as_text = |data_type| to_text(value, data_type, &self.database.environment);
        *text = match (value, data_type) {
            (Datum::Null, _) => return ValueRef::Null,
            (Datum::Bytes(bytes), DataType::String) => return ValueRef::Text(bytes),
            (Datum::Bytes(bytes), _) => return ValueRef::Blob(bytes),
            // As a number, NaN would become NULL.
            (Datum::Float(real), _) if !real.is_nan() => return ValueRef::Real(real),
            _ if data_type.is_integral() || *data_type == DataType::Boolean => {
                return ValueRef::Integer(value.as_i64());
            }
            (_, DataType::Timestamp) => as_text(&DataType::TimestampNtz) + "Z",
            _ => as_text(data_type),
        };
        ValueRef::Text(text.as_bytes())
    }
}

impl Connection for Sqlite<'_> {
    fn interrupt(&self) -> Interrupt {
        let handle = self.file.get_interrupt_handle();
        Box::new(move || handle.interrupt())
    }

    fn execute(&mut self, sql: &str) -> Result<()> {
        self.check(self.file.execute_batch(sql))
    }

    fn has_table(&mut self, table: &str) -> Result<bool> {
        match self.file.prepare(&format!("SELECT 1 FROM {table}")) {
            Err(cause) if cause.to_string().starts_with("no such table") => Ok(false),
            outcome => self.check(outcome).map(|_| true),
        }
    }

    fn columns(&mut self, relation: &str) -> Result<Vec<RemoteColumn>> {
        let statement = self.check(self.file.prepare(&format!("SELECT * FROM {relation}")))?;
        let encoding =
            self.file.pragma_query_value(None, "encoding", |row| row.get::<_, String>(0));
        let is_utf8 = self.check(encoding)? == "UTF-8";
        let column = |column: rusqlite::Column| {
            let quoted = Dialect::Sqlite.quoted(column.name());
            let declared = column.decl_type().and_then(|it| self.declared_type(&it.to_uppercase()));
            let (data_type, selected) = match declared {
                Some(declared) => (declared, quoted),
                None => match self.inferred_type(&quoted, relation)? {
                    DataType::String => (DataType::String, format!("CAST({quoted} AS TEXT)")),
                    other => (other, quoted),
                },
            };
            // Values of the other types have many spellings.
            let is_compared = data_type.is_integral() || (data_type == DataType::String && is_utf8);
            let how = if data_type.is_integral() { Comparison::Loose } else { Comparison::Exact };
            Ok(RemoteColumn::new(column.name(), data_type, selected, is_compared.then_some(how)))
        };
        statement.columns().map(column).collect()
    }

    fn read(&mut self, query: &str, rows: &mut Rows) -> Result<()> {
        let mut statement = self.check(self.file.prepare(query))?;
        let mut found = statement.raw_query();
        while let Some(row) = self.check(found.next())? {
            for at in 0..rows.columns.len() {
                self.push(rows, at, self.check(row.get_ref(at))?)?;
            }
            rows.end_row()?;
        }
        Ok(())
    }

    fn insert(
        &mut self,
        target: &Target,
        batches: &mut dyn Iterator<Item = Result<Batch>>,
    ) -> Result<()> {
        let places = vec!["?"; target.columns.len()].join(", ");
        let sql = format!("INSERT INTO {} VALUES ({places})", target.clause);
        let mut statement = self.check(self.file.prepare(&sql))?;
        let mut text = String::new();
        for batch in batches {
            let batch = batch?;
            for row in 0..batch.rows {
                for (at, (column, (data_type, _))) in
                    batch.columns.iter().zip(&target.columns).enumerate()
                {
                    let value = self.bound(column.get(row), data_type, &mut text);
                    self.check(statement.raw_bind_parameter(at + 1, value))?;
                }
                self.check(statement.raw_execute())?;
            }
        }
        Ok(())
    }
}
