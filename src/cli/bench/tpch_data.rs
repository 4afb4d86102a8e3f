//! Generates the TPC-H tables as Parquet.

use std::fs::{self, File};
use std::path::Path;

use indicatif::{ProgressBar, ProgressStyle};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use rayon::prelude::*;
use tempfile::TempDir;
use tpchgen::distribution::Distributions;
use tpchgen::text::TextPool;

use super::tpch_tables::{Part, TABLES, Table};
use crate::cli::interrupt::Interrupt;
use crate::cli::{Outcome, tell};
use crate::{Error, Session};

/// The specification cuts comments out of a text of this size.
const TEXT_BYTES: f64 = 300.0 * 1024.0 * 1024.0;
const ROWS_IN_FILE: f64 = 500_000.0;
const ROWS_IN_GROUP: usize = 128 * 1024;

pub fn table_names() -> [&'static str; 8] {
    TABLES.each_ref().map(|table| table.name)
}

/// A temporary folder that has a folder for each table.
pub fn generate(session: &Session, scale: f64, interrupt: &Interrupt) -> Outcome<TempDir> {
    let folder = TempDir::with_prefix("firesteel-tpch-").map_err(|cause| failed(cause.into()))?;
    tell(&format!("generating TPC-H at scale {scale} in {}", folder.path().display()));
    // Below scale 1, making the whole text would take longer than making the tables.
    let text = TextPool::new((TEXT_BYTES * scale.min(1.0)) as i32, Distributions::static_default());
    let text = &*Box::leak(Box::new(text));
    let mut parts = Vec::new();
    for table in &TABLES {
        let count = (table.rows * scale / ROWS_IN_FILE).ceil().max(1.0) as i32;
        parts.extend((1..=count).map(|number| (table, Part { scale, number, count, text })));
    }
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} files, {eta} left");
    let progress = ProgressBar::new(parts.len() as u64).with_style(style.map_err(Error::internal)?);
    session.runtime().install(|| {
        parts.iter().par_bridge().try_for_each(|(table, part)| {
            write(table, *part, folder.path(), interrupt).map_err(failed)?;
            progress.inc(1);
            interrupt.check()
        })
    })?;
    progress.finish_and_clear();
    Ok(folder)
}

fn write(
    table: &Table,
    part: Part,
    root: &Path,
    interrupt: &Interrupt,
) -> Result<(), ParquetError> {
    let folder = root.join(table.name);
    fs::create_dir_all(&folder)?;
    let file = File::create(folder.join(format!("part-{:07}.parquet", part.number)))?;
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_max_row_group_row_count(Some(ROWS_IN_GROUP));
    let mut next_batch = (table.generate)(part);
    let mut batch = next_batch()?;
    let mut writer = ArrowWriter::try_new(file, batch.schema(), Some(properties.build()))?;
    while batch.num_rows() > 0 && interrupt.check().is_ok() {
        writer.write(&batch)?;
        batch = next_batch()?;
    }
    writer.close().map(drop)
}

fn failed(cause: ParquetError) -> Error {
    let advice = "TMPDIR chooses the folder.";
    Error::new("TASK_WRITE_FAILED", format!("The TPC-H data cannot be written: {cause}. {advice}"))
}
