//! Asks the session which names it knows. What cannot be read has no names.

use std::fs;
use std::path::Path;

use arrow_array::cast::AsArray;
use firesteel_types::Field;

use crate::{Result, Session};

pub fn databases(session: &Session) -> Vec<String> {
    listed(session, "SHOW DATABASES", 0).unwrap_or_default()
}

pub fn tables(session: &Session) -> Vec<String> {
    listed(session, "SHOW TABLES", 1).unwrap_or_default()
}

pub fn tables_in(session: &Session, database: &str) -> Vec<String> {
    let sql = format!("SHOW TABLES IN {}", quoted(database));
    let (names, databases) = (listed(session, &sql, 1), listed(session, &sql, 0));
    let tables = names.unwrap_or_default().into_iter().zip(databases.unwrap_or_default());
    // Temporary views are listed with every database, and are in none.
    tables.filter(|(_, database)| !database.is_empty()).map(|(name, _)| name).collect()
}

pub fn functions(session: &Session) -> Vec<String> {
    listed(session, "SHOW FUNCTIONS", 0).unwrap_or_default()
}

/// `table` is SQL: a name, or a path in quotes.
pub fn columns(session: &Session, table: &str) -> Vec<Field> {
    let frame = session.sql(&format!("SELECT * FROM {table}"));
    frame.map(|frame| frame.fields().to_vec()).unwrap_or_default()
}

/// A folder's name ends in `/`.
pub fn files(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        Some(if entry.path().is_dir() { name + "/" } else { name })
    });
    let mut names: Vec<_> = names.collect();
    names.sort();
    names
}

pub fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

fn listed(session: &Session, sql: &str, column: usize) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for batch in session.sql(sql)?.stream()?.into_text()? {
        let texts = batch?.column(column).as_string::<i32>().clone();
        names.extend(texts.iter().map(|name| name.unwrap_or_default().to_owned()));
    }
    Ok(names)
}
