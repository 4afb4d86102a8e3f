//! CSV's entry in the list of formats, and how its records are written.

use firesteel_formats::csv::CsvWriter;
use firesteel_types::{DataType, Datum, Field, Result};

use crate::format::{FileFormat, OutputRequest, StoredColumns};
use crate::options::invalid;
use crate::text::{RECORD_OPTIONS, TEXT_OPTIONS};
use crate::write::{RecordWriter, TextEncoder, refuse_types};

const OPTIONS: &str = "header inferSchema preferDate sep delimiter quote escape comment nullValue \
    emptyValue ignoreLeadingWhiteSpace ignoreTrailingWhiteSpace enforceSchema nanValue positiveInf \
    negativeInf unescapedQuoteHandling charToEscapeQuoteEscaping maxColumns maxCharsPerColumn \
    quoteAll escapeQuotes escapeFormulas extension skipRows totalRow unitsRow";

pub static FORMAT: FileFormat = FileFormat {
    name: "csv",
    extensions: &["csv", "tsv"],
    options: &[TEXT_OPTIONS, RECORD_OPTIONS, OPTIONS],
    columns: StoredColumns::ByPosition,
    numbers_rows: false,
    open: super::open,
    require_storable: |request| CsvRecords::new(request).map(drop),
    output: TextEncoder::<CsvRecords>::output,
};

struct CsvRecords {
    writer: CsvWriter,
    has_header: bool,
    extension: String,
}

impl RecordWriter for CsvRecords {
    fn new(OutputRequest { fields, options, environment, .. }: &OutputRequest) -> Result<Self> {
        let writer = CsvWriter::new(options, &environment.time_zone)?;
        refuse_types("CSV", fields, |of| {
            of.is_nested()
                || matches!(of, DataType::Null | DataType::CalendarInterval | DataType::Variant)
        })?;
        let extension = options.get("extension").unwrap_or("csv");
        if extension.len() != 3 || !extension.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            return Err(invalid("extension", extension, "three letters, such as tsv"));
        }
        let has_header = options.flag("header")? == Some(true);
        Ok(Self { writer, has_header, extension: extension.to_owned() })
    }

    fn extension(&self) -> &str {
        &self.extension
    }

    fn header(&self, fields: &[Field]) -> Result<Vec<String>> {
        if !self.has_header {
            return Ok(Vec::new());
        }
        let (mut line, names) =
            (String::new(), fields.iter().map(|field| Datum::from(&*field.name)));
        self.writer.write_line(&mut line, names.map(|name| (name, &DataType::String)))?;
        Ok(vec![line])
    }

    fn write_record<'a>(
        &self,
        out: &mut String,
        values: impl Iterator<Item = Datum<'a>>,
        fields: &'a [Field],
    ) -> Result<()> {
        self.writer.write_line(out, values.zip(fields.iter().map(|field| &field.data_type)))
    }

    fn misreading(&self, record: &str, cells: usize, has_line_end: bool) -> Option<&'static str> {
        self.writer.misreading(record, cells, has_line_end)
    }
}
