//! Hive's `JsonSerDe`: an object on each line, whose keys match in any case.

use std::collections::HashMap;
use std::fmt;

use data_encoding::BASE64;
use firesteel_formats::json::JsonWriter;
use firesteel_formats::json::tape::{Json, Kind, Syntax, Tape};
use firesteel_functions::{Argument, Bump, Environment, EvalMode, Overload, cast};
use firesteel_types::settings::{COMPRESS_HIVE_TEXT, Setting};
use firesteel_types::{DataType, Datum, Field, NameCase, Result, SequenceBuilder};

use super::{fits, header_lines, line_decoder, listed_columns};
use crate::files::OpenRequest;
use crate::format::{FileFormat, OutputRequest, StoredColumns};
use crate::merge::Names;
use crate::options::Options;
use crate::text::{Decoder, TEXT_OPTIONS, TextFiles, TextFormat, excerpt};
use crate::write::{RecordWriter, TextEncoder, refuse_types};

pub const PROPERTIES: &str = "skip.header.line.count skip.footer.line.count timestamp.formats \
    json.binary.format json.null.empty.lines json.stringify.complex.fields text.ignore.extra.fields";

pub static FORMAT: FileFormat = FileFormat {
    name: "jsonfile",
    extensions: &[],
    options: &[TEXT_OPTIONS, PROPERTIES],
    columns: StoredColumns::ByName,
    numbers_rows: false,
    open: |request| TextFiles::open(request, |_| Reader::open(request)),
    require_storable: |request| Writer::new(request).map(drop),
    output: TextEncoder::<Writer>::output,
};

/// The error is why a line does not fit.
type Outcome<T> = Result<T, String>;

fn require_supported(fields: &[Field], options: &Options) -> Result<()> {
    const MOST_LEVELS: usize = 200;
    options.require_defaults(&[
        ("timestamp.formats", ""),
        ("json.binary.format", "base64"),
        ("json.null.empty.lines", "false"),
        ("json.stringify.complex.fields", "true"),
        ("text.ignore.extra.fields", "true"),
    ])?;
    refuse_types("JSONFILE", fields, |of| {
        let has_nested_keys =
            |part: &DataType| matches!(part, DataType::Map(key, _) if key.is_nested());
        !fits(of, MOST_LEVELS) || of.contains(&has_nested_keys)
    })
}

struct Reader {
    fields: Vec<Field>,
    row: Parser,
    header_lines: usize,
}

/// Of one type.
struct Parser {
    data_type: DataType,
    /// From the text of a value, unless that is a string, binary or nested.
    cast: Option<Overload>,
    /// For the element, the key and the value, or the fields.
    parts: Vec<Parser>,
    names: Names,
}

impl Parser {
    fn new(data_type: &DataType, environment: &Environment) -> Result<Self> {
        let (parts, fields): (Vec<&DataType>, &[Field]) = match data_type {
            DataType::Array(element) => (vec![element], &[]),
            DataType::Map(key, value) => (vec![key, value], &[]),
            DataType::Struct(fields) => (fields.iter().map(|it| &it.data_type).collect(), fields),
            _ => (Vec::new(), &[]),
        };
        let is_as_written =
            matches!(data_type, DataType::String | DataType::Binary | DataType::Null);
        let text = Argument::of(DataType::String);
        let bind = || cast::bind(&text, data_type, EvalMode::Try, environment);
        Ok(Self {
            data_type: data_type.clone(),
            cast: (!is_as_written && !data_type.is_nested()).then(bind).transpose()?,
            parts: parts.iter().map(|part| Self::new(part, environment)).collect::<Result<_>>()?,
            names: Names::of(fields, NameCase::Ignored),
        })
    }

    /// For each field of a struct, its last value in `object`. A key such as `_col0` is a position.
    fn members<'a>(&self, object: Json<'a>) -> Vec<Option<Json<'a>>> {
        let mut members = vec![None; self.parts.len()];
        for (key, value) in object.members() {
            let numbered = || key.strip_prefix("_col")?.parse().ok();
            let position = self.names.find(&key).or_else(numbered);
            if let Some(member) = position.and_then(|at| members.get_mut(at)) {
                *member = Some(value);
            }
        }
        members
    }

    fn value<'a>(&self, json: Option<Json>, arena: &'a Bump) -> Outcome<Datum<'a>> {
        let Some(json) = json.filter(|json| json.kind() != Kind::Null) else {
            return Ok(Datum::Null);
        };
        let mut items = SequenceBuilder::default();
        let mut push = |value, of: &Self| items.push(value, of.data_type.repr());
        match (&self.data_type, json.kind(), &self.parts[..]) {
            (DataType::Struct(_), Kind::Object, fields) => {
                for (member, field) in self.members(json).into_iter().zip(fields) {
                    push(field.value(member, arena)?, field);
                }
            }
            (DataType::Array(_), Kind::Array, [element]) => {
                for item in json.children() {
                    push(element.value(Some(item), arena)?, element);
                }
            }
            (DataType::Map(..), Kind::Object, [keys, values]) => {
                let (mut entries, mut places) = (Vec::new(), HashMap::new());
                for (text, value) in json.members() {
                    let key = Some(keys.flat(&text, arena)?).filter(|key| !key.is_null());
                    let entry =
                        (key.ok_or_else(|| keys.misfit(&text))?, values.value(Some(value), arena)?);
                    let place = *places.entry(entry.0.to_value()).or_insert(entries.len());
                    match entries.get_mut(place) {
                        Some(earlier) => *earlier = entry,
                        None => entries.push(entry),
                    }
                }
                for (key, value) in entries {
                    push(key, keys);
                    push(value, values);
                }
            }
            (DataType::String, Kind::Array | Kind::Object, _) => {
                return self.flat(&json.compact(), arena);
            }
            (flat, Kind::Float, _) if flat.is_integral() => {
                let whole = json.raw().parse::<f64>().map_err(|_| self.misfit(json.raw()))?.trunc();
                return self.flat(&format!("{whole:.0}"), arena);
            }
            (of, kind, _) if of.is_nested() || matches!(kind, Kind::Array | Kind::Object) => {
                return Err(self.misfit(json.raw()));
            }
            _ => return self.flat(&json.text(), arena),
        }
        let bytes = items.finish().map_err(|cause| cause.message().to_owned())?;
        Ok(Datum::Bytes(arena.alloc_slice_copy(&bytes)))
    }

    fn flat<'a>(&self, text: &str, arena: &'a Bump) -> Outcome<Datum<'a>> {
        let in_arena = |bytes: &[u8]| Datum::Bytes(arena.alloc_slice_copy(bytes));
        let value = match (&self.data_type, &self.cast) {
            (DataType::Binary, _) => BASE64.decode(text.as_bytes()).ok().map(|it| in_arena(&it)),
            (DataType::Null, _) => None,
            (DataType::Boolean, _) => {
                text.to_ascii_lowercase().parse::<bool>().ok().map(Datum::from)
            }
            (_, None) => Some(in_arena(text.as_bytes())),
            // As in Hive, a decimal with too many digits is NULL.
            (of, Some(cast)) => cast::apply(cast, in_arena(text.as_bytes()), arena)
                .ok()
                .filter(|value| !value.is_null() || of.is_decimal()),
        };
        value.ok_or_else(|| self.misfit(text))
    }

    fn misfit(&self, text: &str) -> String {
        format!("{} is not a {}", excerpt(text), self.data_type.quoted())
    }
}

impl Reader {
    fn open(request: &OpenRequest) -> Result<Self> {
        let fields = listed_columns(request)?;
        require_supported(fields, request.options)?;
        let row_type = DataType::Struct(fields.into()).plain();
        let row = Parser::new(&row_type, &Environment::new(request.settings)?)?;
        Ok(Self { fields: fields.to_vec(), row, header_lines: header_lines(request.options)? })
    }

    fn values<'a>(
        &self,
        object: Json,
        columns: &[usize],
        arena: &'a Bump,
    ) -> Outcome<Vec<Datum<'a>>> {
        if object.kind() != Kind::Object {
            return Err("it is not a JSON object".to_owned());
        }
        let members = self.row.members(object);
        let value = |column: &usize| {
            let value = self.row.parts[*column].value(members[*column], arena);
            value.map_err(|cause| format!("in `{}`, {cause}", self.fields[*column].name))
        };
        columns.iter().map(value).collect()
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fields.fmt(f)
    }
}

impl TextFormat for Reader {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn rows(&self) -> Option<u64> {
        None
    }

    fn has_one_record_per_line(&self, _: usize) -> bool {
        true
    }

    fn decoder<'a>(&'a self, _: usize, columns: &'a [usize]) -> Decoder<'a> {
        let (mut arena, mut tape) = (Bump::new(), Tape::default());
        line_decoder(self.header_lines, move |input, rows| {
            arena.reset();
            // As in Hive, what follows the object on its line is ignored.
            let (object, _) =
                tape.parse(input.line(), Syntax::HIVE).map_err(|it| input.error(it))?;
            rows.push(self.values(object, columns, &arena).map_err(|cause| input.error(cause))?);
            Ok(())
        })
    }
}

struct Writer {
    json: JsonWriter,
    header_lines: usize,
}

impl RecordWriter for Writer {
    const COMPRESSING_SETTING: Setting<bool> = COMPRESS_HIVE_TEXT;

    fn new(request: &OutputRequest) -> Result<Self> {
        const TIMESTAMP: &str = "yyyy-MM-dd HH:mm:ss.SSSSSS";
        require_supported(request.fields, request.options)?;
        let as_hive = [
            ("ignoreNullFields", "false"),
            ("timestampFormat", TIMESTAMP),
            ("timestampNTZFormat", TIMESTAMP),
        ];
        let as_hive = as_hive.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let json = JsonWriter::new(&Options::alone(&as_hive), &request.environment.time_zone)?;
        Ok(Self { json, header_lines: header_lines(request.options)? })
    }

    fn extension(&self) -> &str {
        "json"
    }

    fn header(&self, _: &[Field]) -> Result<Vec<String>> {
        Ok(vec!["{}".to_owned(); self.header_lines])
    }

    fn write_record<'a>(
        &self,
        out: &mut String,
        values: impl Iterator<Item = Datum<'a>>,
        fields: &'a [Field],
    ) -> Result<()> {
        self.json.write_struct(out, values, fields, 0)
    }
}
