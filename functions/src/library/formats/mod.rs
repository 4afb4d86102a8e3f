//! Functions of JSON, CSV, XML, Avro and Protobuf.
//!
//! Where a function of JSON, CSV or XML takes a schema, the analyzer has made that a NULL of the type that it names.

mod avro;
mod csv;
mod json;
mod json_paths;
mod json_table;
mod protobuf;
mod xml;
mod xpath;

use firesteel_formats::options::Options;
use firesteel_formats::{corrupt_record_column, excerpt};
use firesteel_types::{
    DataType, Datum, Error, Field, Repr, Result, Sequence, SequenceBuilder, Value, with_stack,
};

pub use self::avro::avro_schema_of;
use crate::typed::Output;
use crate::{Bump, Request};

pub(super) const FILES: &[super::Declarations] = &[
    avro::declare,
    csv::declare,
    json::declare,
    json_paths::declare,
    protobuf::declare,
    json_table::declare,
    xml::declare,
    xpath::declare,
];

impl Request<'_> {
    /// The entries of the constant map at `index`, if there is one, but for those that are NULL.
    fn options(&self, index: usize) -> Result<Vec<(String, String)>> {
        let Some(argument) = self.args.get(index) else { return Ok(Vec::new()) };
        let is_text = |part: &DataType| matches!(part, DataType::String | DataType::Null);
        match (&argument.data_type, &argument.constant) {
            (DataType::Map(key, value), Some(Value::Bytes(map)))
                if is_text(key) && is_text(value) =>
            {
                let entries = Sequence::new(map)
                    .entries(Repr::Bytes, Repr::Bytes)
                    .filter(|(_, value)| !value.is_null());
                entries
                    .map(|(key, value)| Ok((key.as_str()?.into(), value.as_str()?.into())))
                    .collect()
            }
            (DataType::Map(..), Some(Value::Bytes(_))) => {
                let message = "The names and values of options must be strings.";
                Err(Error::new("INVALID_OPTIONS.NON_STRING_TYPE", message))
            }
            _ => {
                let message = "Options must be a constant map, as in map('name', 'value').";
                Err(Error::new("INVALID_OPTIONS.NON_MAP_FUNCTION", message))
            }
        }
    }

    /// The parameters, of which the first `count` are strings that no other type is cast to.
    fn strings_first(&self, count: usize) -> Result<Vec<DataType>> {
        self.require_strings(0..count)?;
        let mut parameters = self.own_types();
        parameters[..count].fill(DataType::String);
        Ok(parameters)
    }

    /// The parameters of a function that infers a schema from a constant.
    fn sample_first(&self) -> Result<Vec<DataType>> {
        self.given_constant(0)?;
        self.strings_first(1)
    }
}

/// What becomes of text that does not fit its schema.
struct Malformed {
    fails: bool,
    /// The field that gets the text.
    corrupt_record: Option<usize>,
}

impl Malformed {
    fn new(call: &Request<'_>, options: &Options, fields: &[Field]) -> Result<Self> {
        let is_mode =
            |mode| options.get("mode").is_some_and(|given| given.eq_ignore_ascii_case(mode));
        if is_mode("DROPMALFORMED") {
            return Err(unsupported_mode(call));
        }
        let corrupt_record = corrupt_record_column(fields, options)?;
        Ok(Self { fails: is_mode("FAILFAST"), corrupt_record })
    }

    /// Fails, or notes the text among `values`, which are the fields that did fit.
    fn handle<'a>(&self, text: &'a str, values: &mut [Datum<'a>]) -> Result<()> {
        if self.fails {
            let message = format!("{} does not fit the schema.", excerpt(text));
            return Err(Error::new("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", message));
        }
        if let Some(field) = self.corrupt_record {
            values[field] = text.into();
        }
        Ok(())
    }
}

fn unsupported_mode(call: &Request<'_>) -> Error {
    let message = format!("The mode of `{}` is PERMISSIVE or FAILFAST.", call.name);
    Error::new("PARSE_MODE_UNSUPPORTED", message)
}

fn row<'a>(values: &[Datum<'_>], fields: &[Field], arena: &'a Bump) -> Result<Datum<'a>> {
    let mut row = SequenceBuilder::default();
    values.iter().zip(fields).for_each(|(value, field)| row.push(*value, field.data_type.repr()));
    row.finish().write(arena)
}

/// An inferred type as SQL writes it.
fn as_sql(data_type: &DataType) -> String {
    let field = |Field { name, data_type, nullable, .. }: &Field| {
        let is_word = name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
        let name =
            if is_word { name.to_string() } else { format!("`{}`", name.replace('`', "``")) };
        format!("{name}: {}{}", as_sql(data_type), if *nullable { "" } else { " NOT NULL" })
    };
    with_stack(|| match data_type {
        DataType::Array(element) => format!("ARRAY<{}>", as_sql(element)),
        DataType::Map(key, value) => format!("MAP<{}, {}>", as_sql(key), as_sql(value)),
        DataType::Struct(fields) => {
            format!("STRUCT<{}>", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
        flat => flat.to_string().to_uppercase(),
    })
}
