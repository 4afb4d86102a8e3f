//! The format `binaryFile`: a row for each file, with all its bytes.

use std::iter;
use std::sync::Arc;

use firesteel_types::{
    Batch, BatchIter, Bounds, ByteStrings, Column, ColumnStatistics, DataType, Error, Field,
    ReadBuffer, Result, Split, TableStatistics, Value, Values,
};
use jiff::Timestamp;
use parquet::file::reader::ChunkReader;

use crate::files::{DataFile, FileScan, FileSet, OpenRequest};
use crate::format::{FileFormat, StoredColumns};

pub static FORMAT: FileFormat = FileFormat {
    name: "binaryfile",
    extensions: &[],
    options: &[],
    columns: StoredColumns::Fixed,
    numbers_rows: false,
    open: |request| Ok(Arc::new(BinaryFiles::open(request)?)),
    require_storable: |request| require_own_columns(request.fields),
    output: |_| {
        let message = "The format binaryFile is only for reading.";
        Err(Error::new("UNSUPPORTED_FEATURE.TABLE_OPERATION", message))
    },
};

const COLUMNS: [(&str, DataType); 4] = [
    ("path", DataType::String),
    ("modificationTime", DataType::Timestamp),
    ("length", DataType::Long),
    ("content", DataType::Binary),
];

#[derive(Debug)]
struct BinaryFiles {
    fields: Vec<Field>,
    files: Vec<DataFile>,
}

impl BinaryFiles {
    fn open(request: &OpenRequest) -> Result<Self> {
        let own = || COLUMNS.map(|(name, data_type)| Field::new(name, data_type)).to_vec();
        let fields = request.schema.map_or_else(own, <[Field]>::to_vec);
        require_own_columns(&fields)?;
        Ok(Self { fields, files: request.files.to_vec() })
    }
}

fn require_own_columns(fields: &[Field]) -> Result<()> {
    let is_alike = |(field, (name, data_type)): (&Field, &(&str, DataType))| {
        field.name.eq_ignore_ascii_case(name) && field.data_type == *data_type
    };
    if fields.len() == COLUMNS.len() && fields.iter().zip(&COLUMNS).all(is_alike) {
        return Ok(());
    }
    let own = COLUMNS.map(|(name, data_type)| format!("{name} {data_type}")).join(", ");
    let message = format!("The format binaryFile has exactly the columns {own}.");
    Err(Error::new("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", message))
}

impl FileSet for BinaryFiles {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn statistics(&self) -> TableStatistics {
        let (rows, mut columns) =
            (self.files.len(), vec![ColumnStatistics::default(); COLUMNS.len()]);
        let bytes: u64 = self.files.iter().map(|file| file.size).sum();
        columns[COLUMNS.len() - 1].mean_length = Some(bytes as f64 / rows.max(1) as f64);
        TableStatistics { rows: Some(rows as u64), rows_guaranteed: true, columns, sample: None }
    }

    fn splits(&self, file: usize, scan: &Arc<FileScan>) -> Vec<Box<dyn Split>> {
        let file = self.files[file].clone();
        let split = WholeFile { described: described(&file), file, scan: Arc::clone(scan) };
        match scan.filter.may_pass(&|column| split.bounds(column)) {
            true => vec![Box::new(split)],
            false => Vec::new(),
        }
    }
}

/// The columns before the content. As in Spark, the path is not escaped.
fn described(file: &DataFile) -> [Value; 3] {
    let scheme = if file.path.is_absolute() { "file:" } else { "" };
    let path = format!("{scheme}{}", file.path.display());
    let modified = file.last_modified().and_then(|time| Timestamp::try_from(time).ok());
    let modified = modified.map(|time| time.as_millisecond() * 1000);
    [Value::new(path.as_str()), Value::new(modified), Value::Int(file.size.into())]
}

struct WholeFile {
    file: DataFile,
    described: [Value; 3],
    scan: Arc<FileScan>,
}

impl WholeFile {
    fn content(&self) -> Result<Column> {
        let too_large = |_| self.file.damaged("it has more than the 2 GiB of a binary value");
        let length = i32::try_from(self.file.size).map_err(too_large)?.cast_unsigned();
        let handle = self.file.open()?;
        let bytes = handle.get_bytes(0, length as usize);
        self.file.require_unchanged(&handle)?;
        let bytes = bytes.map_err(|cause| self.file.damaged(cause))?;
        Ok(Values::Bytes(ByteStrings::from_offsets(vec![0, length].into(), bytes.into())).into())
    }
}

impl Split for WholeFile {
    fn rows(&self) -> u64 {
        1
    }

    fn bounds(&self, field: usize) -> Bounds {
        self.described.get(field).map_or(Bounds::UNKNOWN, Bounds::constant)
    }

    fn read(&self) -> Result<BatchIter<'_>> {
        let reads_content = self.scan.columns.contains(&self.described.len());
        let buffer = ReadBuffer::of(if reads_content { self.file.size } else { 0 });
        let column = |position: &usize| match self.described.get(*position) {
            Some(value) => Ok(Column::repeat(value.datum(), COLUMNS[*position].1.repr(), 1)),
            None => self.content(),
        };
        let columns = self.scan.columns.iter().map(column).collect::<Result<_>>()?;
        let keep_counted = move |_: &_| _ = &buffer;
        Ok(Box::new(iter::once(Ok(Batch { columns, rows: 1 })).inspect(keep_counted)))
    }
}
