//! The tail of an ORC file: its compression, its types and its stripes.

use std::ops::Range;

use firesteel_types::{Bounds, DataType, Error, Field, NameCase, Result, StringLength};
use parquet::file::reader::ChunkReader;

use super::bytes::{Codec, Compression, Message, Outcome, malformed};
use super::statistics;
use crate::files::{DataFile, OpenFile};
use crate::parquet::MAX_DEPTH;
use crate::type_text;

/// Writers use 256 KiB, and a chunk's header has room for 8 MiB.
const MAX_BLOCK_BYTES: u64 = 8 << 20;
/// Hive's longest `VARCHAR`. A longer `CHAR` is taken as a string, since its padding would fill memory.
const MAX_LENGTH: u32 = 65_535;

/// A column, or a part of one.
#[derive(Debug)]
pub struct Node {
    /// Its position in the order in which the file lists its types.
    pub id: u64,
    /// The id that an Iceberg table knows it by.
    pub field_id: Option<i32>,
    pub data_type: DataType,
    /// Whether it is stored as ORC's timestamp, and if so whether on the writer's wall clock.
    pub is_wall_clock: Option<bool>,
    pub children: Vec<Node>,
}

#[derive(Debug)]
pub struct Stripe {
    /// Of its first stream.
    pub offset: u64,
    pub footer: Range<u64>,
    pub rows: u64,
}

#[derive(Debug)]
pub struct OrcFile {
    pub source: DataFile,
    pub compression: Compression,
    pub fields: Vec<Field>,
    /// One for each field.
    pub columns: Vec<Node>,
    pub stripes: Vec<Stripe>,
    /// For each stripe, those of each column; or none, if the file has no sound statistics.
    pub stripe_bounds: Vec<Vec<Bounds>>,
    /// Whether old dates count days in the Julian calendar.
    pub is_julian: bool,
    pub name_case: NameCase,
}

pub fn read_range(file: &OpenFile, size: u64, range: Range<u64>) -> Outcome<::bytes::Bytes> {
    if range.start > range.end || range.end > size {
        return Err("it is cut short or is not ORC".to_owned());
    }
    file.get_bytes(range.start, (range.end - range.start) as usize).map_err(|it| it.to_string())
}

impl OrcFile {
    pub fn open(source: &DataFile, name_case: NameCase) -> Result<Self> {
        let unreadable = |cause| source.error("FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER", cause);
        let (handle, size) = (source.open()?, source.size);
        let before =
            |end: u64, length: u64| read_range(&handle, size, end.wrapping_sub(length)..end);
        let script_length = u64::from(before(size, 1).map_err(unreadable)?[0]);
        let script = before(size - 1, script_length).and_then(|it| Message::parse(it.to_vec()));
        let script = script.ok().filter(|script| script.text(8000).as_deref() == Some("ORC"));
        let script =
            script.ok_or_else(|| unreadable("it is cut short or is not ORC".to_owned()))?;
        let missing = |what| Error::not_implemented(format!("{what} of {}", source.path.display()));
        let codec = match script.number(2) {
            0 => Codec::None,
            1 => Codec::Zlib,
            2 => Codec::Snappy,
            3 => Codec::Lzo,
            4 => Codec::Lz4,
            5 => Codec::Zstd,
            _ => return Err(missing("The compression (Brotli)")),
        };
        let compression =
            Compression { codec, block_bytes: script.number(3).min(MAX_BLOCK_BYTES) as usize };
        let parse = |stored: &[u8]| Message::parse(compression.decompress(stored)?);
        // The stripes' statistics are right before the footer.
        let metadata_length = script.number(5);
        let tail_length = metadata_length.saturating_add(script.number(1));
        let tail = before(size - 1 - script_length, tail_length).map_err(unreadable)?;
        let (metadata, footer) = tail.split_at(metadata_length as usize);
        let footer = parse(footer).map_err(unreadable)?;
        if footer.strings(10).next().is_some() {
            return Err(missing("The encryption"));
        }
        let mut file =
            Self::of_footer(source, compression, &footer, name_case).map_err(unreadable)?;
        // The writer's first version stated wrong maxima (HIVE-8732).
        if script.number(6) > 0 {
            let stated = parse(metadata).and_then(|it| statistics::of_stripes(&it, &file.columns));
            let is_complete = |bounds: &Vec<_>| bounds.len() == file.stripes.len();
            file.stripe_bounds = stated.ok().filter(is_complete).unwrap_or_default();
        }
        Ok(file)
    }

    fn of_footer(
        source: &DataFile,
        compression: Compression,
        footer: &Message,
        name_case: NameCase,
    ) -> Outcome<Self> {
        const JULIAN: u64 = 1;
        const JAVA_WRITER: u64 = 0;
        let root = node(&footer.messages(4)?, &mut 0, 0)?;
        let DataType::Struct(fields) = root.data_type else {
            return Err("its rows are not structs".to_owned());
        };
        let stripe = |of: &Message| {
            let [offset, index, data, length, rows] = [1, 2, 3, 4, 5].map(|id| of.number(id));
            let start = offset.saturating_add(index).saturating_add(data);
            Stripe { offset, footer: start..start.saturating_add(length), rows }
        };
        let stripes = Vec::from_iter(footer.messages(3)?.iter().map(stripe));
        if stripes.iter().try_fold(0, |sum, it| it.rows.checked_add(sum)) != Some(footer.number(6))
        {
            return Err("its counts of rows disagree".to_owned());
        }
        let (calendar, writer) = (footer.number(11), footer.number(9));
        Ok(Self {
            source: source.clone(),
            compression,
            fields: fields.to_vec(),
            columns: root.children,
            stripes,
            stripe_bounds: Vec::new(),
            is_julian: calendar == JULIAN || (calendar == 0 && writer == JAVA_WRITER),
            name_case,
        })
    }
}

/// The type at `next`, which moves past those within it.
fn node(types: &[Message], next: &mut u64, depth: usize) -> Outcome<Node> {
    let id = *next;
    let Some(own) = types.get(id as usize).filter(|_| depth <= MAX_DEPTH) else {
        return malformed("its schema");
    };
    *next += 1;
    let mut children = Vec::new();
    for child in own.numbers(2)? {
        children.push(if child == *next {
            node(types, next, depth + 1)?
        } else {
            malformed("its schema")?
        });
    }
    let parts = Vec::from_iter(children.iter().map(|child| child.data_type.clone()));
    let (kind, precision, scale) = (own.number(1), own.number(5), own.number(6));
    let length =
        u32::try_from(own.number(4)).ok().filter(|length| (1..=MAX_LENGTH).contains(length));
    let stored = match (kind, &parts[..]) {
        (0, []) => DataType::Boolean,
        (1, []) => DataType::Byte,
        (2, []) => DataType::Short,
        (3, []) => DataType::Int,
        (4, []) => DataType::Long,
        (5, []) => DataType::Float,
        (6, []) => DataType::Double,
        (7, []) => DataType::String,
        (16 | 17, []) => {
            let declared = if kind == 16 { StringLength::Varchar } else { StringLength::Char };
            length.map(declared).map_or(DataType::String, DataType::string_of_length)
        }
        (8, []) => DataType::Binary,
        (9 | 18, []) => DataType::Timestamp,
        (10, [element]) => DataType::array(element.clone()),
        (11, [key, value]) => DataType::map(key.clone(), value.clone()),
        (12, _) if own.strings(3).count() == parts.len() => {
            let field = |(name, of)| Field::new(String::from_utf8_lossy(name), of);
            DataType::Struct(own.strings(3).zip(parts).map(field).collect())
        }
        (13, _) => return Err("it has a union, which SQL has no type for".to_owned()),
        // Hive 0.11 had decimals without a precision.
        (14, []) if precision == 0 => DataType::decimal(38, 10),
        (14, []) if scale <= precision && precision <= 38 => {
            DataType::decimal(precision as u8, scale as u8)
        }
        (15, []) => DataType::Date,
        _ => return malformed("its schema"),
    };
    let is_wall_clock = (stored == DataType::Timestamp).then_some(kind == 9);
    let field_id = attribute(own, "iceberg.id")?.and_then(|text| text.parse().ok());
    let data_type = spark_type(own, &stored)?.unwrap_or(stored);
    Ok(Node { id, field_id, data_type, is_wall_clock, children })
}

fn attribute(of: &Message, name: &str) -> Outcome<Option<String>> {
    let is_named = |it: &&Message| it.text(1).as_deref() == Some(name);
    Ok(of.messages(7)?.iter().find(is_named).and_then(|it| it.text(2)))
}

/// `fields` with the ids of their `nodes`, at every depth.
pub fn fields_with_ids(fields: &[Field], nodes: &[Node]) -> Vec<Field> {
    let with_ids = |(field, node): (&Field, &Node)| Field {
        id: node.field_id,
        ..field.with_type(type_with_ids(node))
    };
    fields.iter().zip(nodes).map(with_ids).collect()
}

fn type_with_ids(node: &Node) -> DataType {
    match (&node.data_type, &node.children[..]) {
        (DataType::Array(_), [element]) => DataType::array(type_with_ids(element)),
        (DataType::Map(..), [key, value]) => {
            DataType::map(type_with_ids(key), type_with_ids(value))
        }
        (DataType::Struct(fields), nodes) => {
            DataType::Struct(fields_with_ids(fields, nodes).into())
        }
        (flat, _) => flat.clone(),
    }
}

/// Spark names in an attribute the types that it stores as integers, and the collation of a string.
fn spark_type(of: &Message, stored: &DataType) -> Outcome<Option<DataType>> {
    let named = attribute(of, "spark.sql.catalyst.type")?.and_then(|text| type_text::parse(&text));
    let fits = |named: &DataType| match stored {
        DataType::Int | DataType::Long => named.repr() == stored.repr(),
        DataType::String => named.is_string(),
        _ => false,
    };
    Ok(named.filter(fits))
}
