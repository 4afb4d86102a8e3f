//! XML's entry in the list of formats, and how its records are written.

use std::sync::Arc;

use encoding_rs::UTF_8;
use firesteel_formats::xml::{XmlWriter, declared_encoding, row_tag};
use firesteel_types::{Datum, Error, Field, Result};

use super::XmlFormat;
use crate::files::{FileSet, OpenRequest};
use crate::format::{FileFormat, OutputRequest, StoredColumns};
use crate::text::{RECORD_OPTIONS, TEXT_OPTIONS, TextFile, TextFiles, character_set};
use crate::write::{RecordWriter, TextEncoder, refuse_types};

const OPTIONS: &str = "rowTag rootTag declaration arrayElementName excludeAttribute \
    attributePrefix valueTag nullValue ignoreSurroundingSpaces rowValidationXSDPath \
    wildcardColName ignoreNamespace inferSchema preferDate prefersDecimal indent validateName";

pub static FORMAT: FileFormat = FileFormat {
    name: "xml",
    // `--dir` could not give such a file its `rowTag`.
    extensions: &[],
    options: &[TEXT_OPTIONS, RECORD_OPTIONS, OPTIONS],
    columns: StoredColumns::ByName,
    numbers_rows: false,
    open,
    require_storable: |request| require_storable(request.fields),
    output: TextEncoder::<XmlRecords>::output,
};

fn open(request: &OpenRequest) -> Result<Arc<dyn FileSet>> {
    let mut files = TextFile::all(request)?;
    // Where each line is a record, a declaration belongs to its line and not to the file.
    if request.options.flag("multiLine")? != Some(false) {
        files.iter_mut().for_each(|file| file.heed_declaration(declared_encoding, request.options));
    }
    let format = XmlFormat::open(&files, request)?;
    Ok(TextFiles::of(files, format))
}

fn require_storable(fields: &[Field]) -> Result<()> {
    refuse_types("XML", fields, |of| !XmlWriter::takes(of))
}

struct XmlRecords {
    writer: XmlWriter,
    header: Vec<String>,
    footer: String,
}

impl RecordWriter for XmlRecords {
    const HAS_CHARACTER_REFERENCES: bool = true;

    fn new(request: &OutputRequest) -> Result<Self> {
        let OutputRequest { fields, options, environment, table_options } = *request;
        row_tag(options)?;
        require_storable(fields)?;
        options.require_defaults(&[("lineSep", "\n")])?;
        if table_options.is_some() && options.flag("multiLine")? == Some(false) {
            let message = "A table of XML with multiLine 'false' could not give back its rows.";
            return Err(Error::new("INVALID_OPTIONS", message));
        }
        let writer = XmlWriter::new(options, &environment.time_zone)?;
        let encoding = character_set(options)?.unwrap_or(UTF_8);
        let (header, footer) = writer.file_ends(options, encoding.name())?;
        Ok(Self { writer, header, footer })
    }

    fn extension(&self) -> &str {
        "xml"
    }

    fn header(&self, _: &[Field]) -> Result<Vec<String>> {
        Ok(self.header.clone())
    }

    fn footer(&self) -> Option<&str> {
        Some(&self.footer)
    }

    fn write_record<'a>(
        &self,
        out: &mut String,
        values: impl Iterator<Item = Datum<'a>>,
        fields: &'a [Field],
    ) -> Result<()> {
        self.writer.write_row(out, values, fields)
    }

    fn misreading(&self, _: &str, _: usize, _: bool) -> Option<&'static str> {
        None
    }
}
