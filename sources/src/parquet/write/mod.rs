//! Writes Parquet from columns as they are, encoding each batch while it is still in the cache.

mod chunk;
mod codec;
mod convert;
mod dictionary;
mod extremes;
mod leaf;
mod options;
mod plain;
mod row_group;
mod runs;
mod schema;
mod shred;
mod summary;
mod variants;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use firesteel_types::{DataType, Error, Field, Result};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::TypePtr;

use self::chunk::EncodedChunk;
use self::convert::ValueConverter;
pub use self::options::HIVE_COMPATIBLE_OPTION;
use self::row_group::{Layout, RowGroup};
pub use self::schema::{Annotations, require_types};
use self::schema::{StoredTypes, TimestampType};
pub use self::summary::{FileSummary, LeafSummary};
pub use self::variants::with_shredding;
use super::calendar::Calendar;
use super::schema::SPARK_SCHEMA_KEY;
use crate::options::Options;
use crate::spark_json;
use crate::write::{FileChunk, Means, NewFile, Output, cannot_write};

const WRITER: &str = concat!("firesteel version ", env!("CARGO_PKG_VERSION"));
/// Hive takes an INT96 for an instant only if the writer's name begins like this, and else for the
/// reading of a clock.
const WRITER_OF_INT96: &str =
    concat!("parquet-mr compatible firesteel version ", env!("CARGO_PKG_VERSION"));
const MOST_GROUP_ROWS: usize = 1 << 17;
const CHUNK_ROWS: usize = MOST_GROUP_ROWS / 8;

pub struct ParquetOutput {
    layout: Layout,
    schema: TypePtr,
    properties: Arc<WriterProperties>,
    extension: String,
    /// The one that the next rows go to. Its buffers serve one row group after another.
    group: Option<RowGroup>,
    /// The rows of that group, and their bytes before encoding.
    group_size: (usize, usize),
    most_group_rows: usize,
    open: Option<(PathBuf, SerializedFileWriter<NewFile>)>,
    /// Of the files that have been closed, if a log is to describe them.
    summaries: Option<Vec<FileSummary>>,
}

/// The chunks that go to one row group.
struct Share<'a> {
    chunks: &'a [FileChunk],
    ends_group: bool,
    group: Option<RowGroup>,
}

impl ParquetOutput {
    pub fn new(fields: &[Field], options: &Options) -> Result<Self> {
        let settings = &options.settings().cloned().unwrap_or_default();
        let types = options::stored_types(options, settings)?;
        let converter = ValueConverter { types, calendar: Calendar::for_writing(settings)? };
        Self::with_converter(fields, &Annotations::default(), options, converter)
    }

    /// For a table with a log. Its readers expect the standard types and calendar, whatever the
    /// session's settings say.
    pub fn for_log(fields: &[Field], annotations: &Annotations, options: &Options) -> Result<Self> {
        let types = StoredTypes {
            timestamps: TimestampType::Micros,
            is_legacy: false,
            annotates_variants: true,
        };
        let converter = ValueConverter { types, calendar: Calendar::gregorian() };
        Ok(Self {
            most_group_rows: options::group_row_limit(options)?.min(MOST_GROUP_ROWS),
            summaries: Some(Vec::new()),
            ..Self::with_converter(fields, annotations, options, converter)?
        })
    }

    fn with_converter(
        fields: &[Field],
        annotations: &Annotations,
        options: &Options,
        converter: ValueConverter,
    ) -> Result<Self> {
        options::refuse_encryption(options)?;
        require_types(fields)?;
        let settings = &options.settings().cloned().unwrap_or_default();
        let (codec, suffix) = options::codec(options, settings)?;
        let ValueConverter { types, calendar } = &converter;

        let mut key_values = calendar.key_values();
        let spark_schema = spark_json::print_schema(fields).to_string();
        key_values.push(KeyValue::new(SPARK_SCHEMA_KEY.to_owned(), spark_schema));
        let writer =
            if types.timestamps == TimestampType::Int96 { WRITER_OF_INT96 } else { WRITER };
        let properties = WriterProperties::builder()
            .set_created_by(writer.to_owned())
            .set_key_value_metadata(Some(key_values));

        // Unlike `DataType::plain`, this keeps the ids of nested fields.
        let plain = |field: &Field| field.with_type(field.data_type.map_flat(&DataType::plain));
        let fields = Vec::from_iter(fields.iter().map(plain));
        let schema = types.message(&fields, annotations)?;
        Ok(Self {
            layout: Layout::new(&fields, &schema, converter, codec),
            schema,
            properties: properties.build().into(),
            extension: format!("{suffix}.parquet"),
            group: None,
            group_size: (0, 0),
            most_group_rows: MOST_GROUP_ROWS,
            open: None,
            summaries: None,
        })
    }

    /// Those of the files that have been closed since the last call, in order.
    pub fn take_summaries(&mut self) -> Vec<FileSummary> {
        self.summaries.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Those of the row groups that have been ended, if `path` is the open file.
    pub fn bytes_in(&self, path: &Path) -> u64 {
        let open = self.open.as_ref().filter(|(open, _)| open == path);
        open.map_or(0, |(_, file)| file.bytes_written() as u64)
    }

    /// The first share continues the open row group, and only the last leaves its group open.
    fn divide<'a>(&mut self, chunks: &'a [FileChunk], most_bytes: usize) -> Vec<Share<'a>> {
        let (mut shares, mut start) = (Vec::new(), 0);
        for (at, chunk) in chunks.iter().enumerate() {
            let (rows, bytes) = self.group_size;
            if chunk.new_file.is_some()
                || rows + chunk.rows > self.most_group_rows
                || bytes >= most_bytes
            {
                shares.push(Share { chunks: &chunks[start..at], ends_group: true, group: None });
                (start, self.group_size) = (at, (0, 0));
            }
            self.group_size = (self.group_size.0 + chunk.rows, self.group_size.1 + chunk.bytes);
        }
        shares.push(Share { chunks: &chunks[start..], ends_group: false, group: None });
        shares
    }

    fn store(&mut self, chunks: &[FileChunk], encoded: Vec<EncodedChunk>) -> Result<()> {
        if let Some(path) = chunks.first().and_then(|chunk| chunk.new_file.as_ref()) {
            self.close()?;
            self.open = Some((path.clone(), self.start(path).map_err(cannot_write(path))?));
        }
        if encoded.is_empty() {
            return Ok(());
        }
        let (path, file) = self.open.as_mut().ok_or_else(|| Error::internal("no file is open"))?;
        let append = || {
            let mut group = file.next_row_group()?;
            for EncodedChunk { bytes, description } in encoded {
                group.append_column(&bytes, description)?;
            }
            group.close().map(drop)
        };
        append().map_err(|cause| cannot_write(path)(cause.into()))
    }

    fn start(&self, path: &Path) -> io::Result<SerializedFileWriter<NewFile>> {
        let file = NewFile::create(path)?;
        Ok(SerializedFileWriter::new(file, self.schema.clone(), self.properties.clone())?)
    }

    fn close(&mut self) -> Result<()> {
        let Some((path, file)) = self.open.take() else { return Ok(()) };
        let summary = self.summaries.is_some().then(|| FileSummary::of(file.flushed_row_groups()));
        let closed = file.into_inner().map_err(io::Error::from).and_then(NewFile::close);
        closed.map_err(cannot_write(&path))?;
        if let Some((summaries, summary)) = self.summaries.as_mut().zip(summary) {
            let size = fs::metadata(&path).map_err(cannot_write(&path))?.len();
            summaries.push(FileSummary { size, ..summary });
        }
        Ok(())
    }
}

impl Output for ParquetOutput {
    fn extension(&self) -> &str {
        &self.extension
    }

    fn chunk_rows(&self) -> usize {
        CHUNK_ROWS.min(self.most_group_rows)
    }

    fn write(&mut self, chunks: &[FileChunk], means: Means) -> Result<()> {
        let mut shares = self.divide(chunks, means.most_held_bytes);
        // On one thread, each share takes over the buffers of the one before.
        let at_once = if means.is_parallel { shares.len() } else { 1 };
        for shares in shares.chunks_mut(at_once) {
            shares[0].group = self.group.take();
            let layout = &self.layout;
            let encoded = means.map(shares, |Share { chunks, ends_group, group }| {
                let mut own = group.take().unwrap_or_else(|| RowGroup::new(layout));
                let encoded = own.add(chunks, *ends_group, layout, means);
                *group = (!*ends_group || !means.is_parallel).then_some(own);
                encoded
            })?;
            for (share, encoded) in shares.iter_mut().zip(encoded) {
                self.store(share.chunks, encoded)?;
                self.group = share.group.take();
            }
        }
        Ok(())
    }

    fn finish(&mut self, means: Means) -> Result<()> {
        if let Some(mut group) = self.group.take() {
            let encoded = group.add(&[], true, &self.layout, means)?;
            self.store(&[], encoded)?;
        }
        self.close()
    }
}
