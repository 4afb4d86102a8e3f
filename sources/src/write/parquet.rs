//! Encodes each piece as a row group, its columns in parallel.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::sync::Arc;

use arrow_schema::{Field as ArrowField, Schema};
use firesteel_types::arrow::{to_arrow, to_arrow_type};
use firesteel_types::{
    Column, ColumnBuilder, DataType, Datum, Error, Field, Result, Sequence, SequenceBuilder, Value,
    with_stack,
};
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves,
};
use parquet::basic::{Compression, GzipLevel, ZstdLevel};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::TypePtr;
use rayon::prelude::*;

use super::output::{Encoder, Piece};
use super::parquet_schema::{is_time_in_micros, message, spark_schema, stored_type};
use crate::options::Options;
use crate::parquet::SPARK_SCHEMA_KEY;

/// The first values of a row group, by which it is decided whether a column gets a dictionary.
const SAMPLE_ROWS: usize = 2048;

pub struct ParquetEncoder {
    columns: Vec<ColumnEncoder>,
    schema: TypePtr,
    properties: Arc<WriterProperties>,
    extension: String,
}

impl ParquetEncoder {
    pub fn new(fields: &[Field], options: &Options) -> Result<Self> {
        let (codec, suffix) = compression(options)?;
        let spark_schema = KeyValue::new(SPARK_SCHEMA_KEY.to_owned(), spark_schema(fields));
        let properties = WriterProperties::builder().set_compression(codec);
        let columns = fields.iter().map(|field| ColumnEncoder::new(field, &properties));
        Ok(Self {
            columns: columns.collect::<Result<_>>()?,
            schema: message(fields)?,
            properties: properties.set_key_value_metadata(Some(vec![spark_schema])).build().into(),
            extension: format!("{suffix}.parquet"),
        })
    }
}

/// The codec, and its part of a file's name.
fn compression(options: &Options) -> Result<(Compression, &'static str)> {
    let names = ["compression", "parquet.compression", "spark.sql.parquet.compression.codec"];
    let name = options.get(options.first_given(&names)).unwrap_or("snappy");
    Ok(match name.to_ascii_lowercase().as_str() {
        "none" | "uncompressed" => (Compression::UNCOMPRESSED, ""),
        "snappy" => (Compression::SNAPPY, ".snappy"),
        "gzip" => (Compression::GZIP(GzipLevel::default()), ".gz"),
        "zstd" => (Compression::ZSTD(ZstdLevel::try_new(3).unwrap_or_default()), ".zstd"),
        "lz4" => (Compression::LZ4, ".lz4hadoop"),
        "lz4_raw" => (Compression::LZ4_RAW, ".lz4raw"),
        "brotli" => (Compression::BROTLI(Default::default()), ".br"),
        "lzo" => return Err(Error::not_implemented("The compression lzo")),
        _ => return Err(super::text::unknown_codec(name, "none, snappy, gzip, zstd or lz4_raw")),
    })
}

impl Encoder for ParquetEncoder {
    type Encoded = Vec<ArrowColumnChunk>;
    type File = SerializedFileWriter<File>;
    const PIECE_ROWS: usize = 1 << 17;

    fn extension(&self) -> &str {
        &self.extension
    }

    fn encode(&self, piece: &Piece) -> Result<Self::Encoded> {
        if piece.rows == 0 {
            return Ok(Vec::new());
        }
        let columns = self.columns.par_iter().enumerate().with_max_len(1).map(|(at, encoder)| {
            encoder.encode(&Vec::from_iter(piece.batches.iter().map(|batch| &batch.columns[at])))
        });
        Ok(columns.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn start(&self, file: File) -> io::Result<Self::File> {
        Ok(SerializedFileWriter::new(file, self.schema.clone(), self.properties.clone())?)
    }

    fn append(file: &mut Self::File, chunks: Self::Encoded) -> io::Result<()> {
        if !chunks.is_empty() {
            let mut group = file.next_row_group()?;
            chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
            group.close()?;
        }
        Ok(())
    }

    fn end(file: Self::File) -> io::Result<()> {
        Ok(file.close().map(drop)?)
    }
}

/// Of one top-level column.
struct ColumnEncoder {
    data_type: DataType,
    stored_type: DataType,
    arrow_field: ArrowField,
    with_dictionary: ArrowRowGroupWriterFactory,
    plain: ArrowRowGroupWriterFactory,
}

impl ColumnEncoder {
    fn new(field: &Field, properties: &WriterPropertiesBuilder) -> Result<Self> {
        let (schema, stored_type) =
            (message(std::slice::from_ref(field))?, stored_type(&field.data_type));
        let arrow_field = ArrowField::new(&*field.name, to_arrow_type(&stored_type), true);
        let factory = |has_dictionary| {
            let properties = properties.clone().set_dictionary_enabled(has_dictionary).build();
            let file = SerializedFileWriter::new(io::sink(), schema.clone(), properties.into());
            let arrow_schema = Schema::new(vec![arrow_field.clone()]).into();
            Ok(ArrowRowGroupWriterFactory::new(&file.map_err(Error::internal)?, arrow_schema))
        };
        let (with_dictionary, plain) = (factory(true)?, factory(false)?);
        Ok(Self {
            data_type: field.data_type.clone(),
            stored_type,
            arrow_field,
            with_dictionary,
            plain,
        })
    }

    /// A chunk for each leaf.
    fn encode(&self, parts: &[&Column]) -> Result<Vec<ArrowColumnChunk>> {
        let wants_dictionary = self.data_type.is_nested() || has_repeats(parts);
        let factory = if wants_dictionary { &self.with_dictionary } else { &self.plain };
        let mut writers = factory.create_column_writers(0).map_err(Error::internal)?;
        for part in parts {
            let array = to_arrow(&in_stored_units(part, &self.data_type)?, &self.stored_type)?;
            let leaves = compute_leaves(&self.arrow_field, &array).map_err(Error::internal)?;
            for (writer, leaf) in writers.iter_mut().zip(&leaves) {
                writer.write(leaf).map_err(Error::internal)?;
            }
        }
        writers
            .into_iter()
            .map(ArrowColumnWriter::close)
            .map(|it| it.map_err(Error::internal))
            .collect()
    }
}

/// Whether so many of the first values repeat that a dictionary of all will be small.
fn has_repeats(parts: &[&Column]) -> bool {
    let values = parts.iter().flat_map(|part| part.iter()).filter(|value| !value.is_null());
    let sample: Vec<_> = values.take(SAMPLE_ROWS).map(Datum::to_value).collect();
    20 * sample.iter().collect::<HashSet<_>>().len() < 19 * sample.len()
}

fn in_stored_units(column: &Column, data_type: &DataType) -> Result<Column> {
    if !data_type.contains(&is_time_in_micros) {
        return Ok(column.clone());
    }
    let values = column.iter().map(|value| times_in_micros(value, data_type));
    let values: Vec<_> = values.collect::<Result<_>>()?;
    ColumnBuilder::collect(data_type.repr(), values.iter().map(Value::datum))
}

fn times_in_micros(value: Datum<'_>, data_type: &DataType) -> Result<Value> {
    match value {
        Datum::Int(nanos) if is_time_in_micros(data_type) => Ok(Value::Int(nanos / 1000)),
        Datum::Bytes(bytes) if data_type.is_nested() => {
            let (items, mut converted) = (Sequence::new(bytes), SequenceBuilder::default());
            for index in 0..items.len() {
                let of = data_type.item_type(index);
                let item = with_stack(|| times_in_micros(items.get(index, of.repr()), of))?;
                converted.push(item.datum(), of.repr());
            }
            Ok(Value::new(&converted.finish()?[..]))
        }
        _ => Ok(value.to_value()),
    }
}
