//! Encodes chunks as lines of text, in a character set and with a codec.

use std::io;

use encoding_rs::{Encoding, UTF_8};
use firesteel_types::settings::{COMPRESS_TEXT, HADOOP_CODEC, Setting};
use firesteel_types::{Batch, DataType, Datum, Error, Field, Result};

use super::NewFile;
use super::output::{Encoded, Encoder, FileChunk, Output};
use crate::format::OutputRequest;
use crate::options::Options;
use crate::text::{Codec, CompressedFile, LineEnd, character_set, excerpt, unsupported_type};

/// The options without which a reader misreads what was written with them.
const SHARED_OPTIONS: &str = "sep delimiter quote escape header nullValue lineSep multiLine \
    encoding charset dateFormat timeFormat timestampFormat timestampNTZFormat \
    rowTag attributePrefix valueTag";

/// How a format of text writes a row. No record includes its line end.
pub trait RecordWriter: Sized + Send + Sync + 'static {
    /// The option with which a reader takes a whole file as one record.
    const WHOLE_FILE_OPTION: Option<&'static str> = None;
    /// Asks for Hadoop's codec where no option names one.
    const COMPRESSING_SETTING: Setting<bool> = COMPRESS_TEXT;
    /// Whether a character that the character set lacks can be written as `&#8364;`.
    const HAS_CHARACTER_REFERENCES: bool = false;

    /// Fails for columns that the format cannot hold.
    fn new(request: &OutputRequest) -> Result<Self>;

    fn extension(&self) -> &str;

    /// The records at the start of each file.
    fn header(&self, _fields: &[Field]) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// The text at the end of each file.
    fn footer(&self) -> Option<&str> {
        None
    }

    fn write_record<'a>(
        &self,
        out: &mut String,
        values: impl Iterator<Item = Datum<'a>>,
        fields: &'a [Field],
    ) -> Result<()>;

    /// Why a reader with the same options would not find the cells of this record, if so.
    fn misreading(&self, _record: &str, _cells: usize, has_line_end: bool) -> Option<&'static str> {
        has_line_end.then_some("it has a line end. Give the table another lineSep")
    }
}

pub struct TextEncoder<W> {
    records: W,
    fields: Vec<Field>,
    line_end: LineEnd,
    encoding: &'static Encoding,
    codec: Codec,
    extension: String,
    /// Whether a record that would not be read back as one row is an error.
    is_for_table: bool,
}

impl<W: RecordWriter> TextEncoder<W> {
    pub fn output(request: &OutputRequest) -> Result<Box<dyn Output>> {
        let OutputRequest { options, table_options, .. } = *request;
        let fields = Vec::from_iter(request.fields.iter().map(Field::plain));
        let records = W::new(&OutputRequest { fields: &fields, ..*request })?;
        if let Some(own) = table_options {
            require_readable_with(&own, options, W::WHOLE_FILE_OPTION)?;
        }
        let encoding = character_set(options)?.unwrap_or(UTF_8);
        if encoding.output_encoding() != encoding {
            return Err(Error::not_implemented(format!("Writing {}", encoding.name())));
        }
        let codec = chosen_codec(options, W::COMPRESSING_SETTING)?;
        Ok(Box::new(Encoded::new(Self {
            extension: format!(".{}{}", records.extension(), codec.suffix()),
            records,
            fields,
            line_end: LineEnd::new(options)?,
            encoding,
            codec,
            is_for_table: table_options.is_some(),
        })))
    }

    fn write_rows(&self, out: &mut String, batch: &Batch) -> Result<()> {
        for row in 0..batch.rows {
            let start = out.len();
            let values = batch.columns.iter().map(|column| column.get(row));
            self.records.write_record(out, values, &self.fields)?;
            self.end_record(out, start)?;
        }
        Ok(())
    }

    /// Of the record that is in `out` from `start` on.
    fn end_record(&self, out: &mut String, start: usize) -> Result<()> {
        let length = out.len() - start;
        out.push_str(self.line_end.text());
        if !self.is_for_table {
            return Ok(());
        }
        let (record, ends_early) =
            (&out[start..start + length], self.line_end.find(&out[start..]) != Some(length));
        let cause = self.records.misreading(record, self.fields.len(), ends_early);
        cause.map_or(Ok(()), |cause| {
            let message =
                format!("The table could not give back the row {}: {cause}.", excerpt(record));
            Err(Error::new("TASK_WRITE_FAILED", message))
        })
    }

    fn in_character_set(&self, text: String) -> Result<Vec<u8>> {
        if self.encoding == UTF_8 {
            return Ok(text.into_bytes());
        }
        let (bytes, _, is_lossy) = self.encoding.encode(&text);
        if !is_lossy || W::HAS_CHARACTER_REFERENCES {
            return Ok(bytes.into_owned());
        }
        let mut characters = text.split_inclusive(|_| true);
        let missing = characters.find(|it| self.encoding.encode(it).2).unwrap_or_default();
        let (name, missing) = (self.encoding.name(), excerpt(missing));
        let message = format!("{name} has no character {missing}. Change the option encoding.");
        Err(Error::new("MALFORMED_CHARACTER_CODING", message))
    }
}

/// Fails for the first of `fields` that a file of `format` cannot hold.
pub fn refuse_types(
    format: &str,
    fields: &[Field],
    is_unsupported: fn(&DataType) -> bool,
) -> Result<()> {
    let unsupported = fields.iter().find(|field| is_unsupported(&field.data_type));
    unsupported.map_or(Ok(()), |it| Err(unsupported_type(format, &it.name, &it.data_type)))
}

/// Fails unless a table with its `own` options can read the rows that are `written` with others.
fn require_readable_with(own: &Options, written: &Options, whole_file: Option<&str>) -> Result<()> {
    let is_other = |name: &&str| own.get(name) != written.get(name);
    if let Some(name) = SHARED_OPTIONS.split(' ').find(is_other) {
        let message = format!("The option {name} of a write must be that of its table.");
        return Err(Error::new("INVALID_OPTIONS", message));
    }
    if let Some(whole_file) = whole_file
        && own.flag(whole_file)? == Some(true)
    {
        let message = format!(
            "A table with the option {whole_file} reads each file as one record, so it cannot be \
             given rows."
        );
        return Err(Error::new("INVALID_OPTIONS", message));
    }
    Ok(())
}

fn chosen_codec(options: &Options, compresses: Setting<bool>) -> Result<Codec> {
    if let Some(name) = options.get(options.first_given(&["compression", "codec"])) {
        return Codec::named(name).ok_or_else(|| unknown_codec(name, Codec::NAMES));
    }
    if !options.or_setting(compresses.key(), compresses)? {
        return Ok(Codec::None);
    }
    let key = HADOOP_CODEC.key();
    let class = options.or_setting(key, HADOOP_CODEC)?;
    Codec::named(class.trim())
        .ok_or_else(|| Error::not_implemented(format!("The codec {class}, which {key} names,")))
}

pub fn unknown_codec(name: &str, known: &str) -> Error {
    let message = format!("The option compression must be {known}, not '{name}'.");
    Error::new("CODEC_NOT_AVAILABLE.WITH_AVAILABLE_CODECS_SUGGESTION", message)
}

pub struct OpenText {
    file: CompressedFile<NewFile>,
    /// Encoded like the chunks.
    footer: Vec<u8>,
}

impl<W: RecordWriter> Encoder for TextEncoder<W> {
    type Encoded = Vec<u8>;
    type File = OpenText;
    const CHUNK_ROWS: usize = 1 << 14;

    fn extension(&self) -> &str {
        &self.extension
    }

    fn encode(&self, chunk: &FileChunk) -> Result<Vec<u8>> {
        let mut text = String::with_capacity(chunk.bytes);
        if chunk.new_file.is_some() {
            for record in self.records.header(&self.fields)? {
                let start = text.len();
                text.push_str(&record);
                self.end_record(&mut text, start)?;
            }
        }
        chunk.batches.iter().try_for_each(|batch| self.write_rows(&mut text, batch))?;
        self.codec.compress_piece(self.in_character_set(text)?).map_err(Error::internal)
    }

    fn start(&self, file: NewFile) -> io::Result<Self::File> {
        let footer = self.records.footer().map(|text| self.encoding.encode(text).0.into_owned());
        let footer = footer.map(|bytes| self.codec.compress_piece(bytes)).transpose()?;
        Ok(OpenText {
            file: CompressedFile::new(file, self.codec),
            footer: footer.unwrap_or_default(),
        })
    }

    fn append(text: &mut Self::File, chunk: Vec<u8>) -> io::Result<()> {
        text.file.append(&chunk)
    }

    fn end(OpenText { mut file, footer }: Self::File) -> io::Result<()> {
        file.append(&footer)?;
        file.finish()?.close()
    }
}
