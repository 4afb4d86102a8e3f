//! Hive's partition columns, whose values are in the names of folders.

use firesteel_functions::{Argument, Bump, Environment, EvalMode, Overload, cast};
use firesteel_types::settings::INFER_PARTITION_TYPES;
use firesteel_types::{DataType, Error, Field, NameCase, Result, Settings, Value};

use super::listing::is_hidden;
use super::{DataFile, Listing};
use crate::merge::{Names, wider_number};
use crate::options::Options;

pub const NULL_FOLDER: &str = "__HIVE_DEFAULT_PARTITION__";

#[derive(Debug)]
pub struct Partitions {
    pub fields: Vec<Field>,
    /// For each field, its value in each file.
    pub values: Vec<Vec<Value>>,
}

impl Partitions {
    /// A column has the type that `schema` gives it, or else the first that fits all its values.
    pub fn discover(
        listing: &Listing,
        schema: Option<&[Field]>,
        options: &Options,
        settings: &Settings,
    ) -> Result<Self> {
        let mut partitions = Self { fields: Vec::new(), values: Vec::new() };
        let files = listing.files();
        let Some(first) = files.first() else { return Ok(partitions) };
        if let Some(other) = files.iter().find(|file| column_names(file) != column_names(first)) {
            let (a, b) = (first.path.display(), other.path.display());
            let message = format!(
                "The folders of {a} and of {b} name different partition columns. \
                 The option recursiveFileLookup reads all files without any."
            );
            return Err(Error::new("CONFLICTING_PARTITION_COLUMN_NAMES", message));
        }
        let schema = schema.unwrap_or_default();
        let given = Names::of(schema, settings.name_case());
        let environment = folder_environment(options, settings)?;
        for (level, (name, _)) in first.partition.iter().enumerate() {
            let texts = files.iter().map(|file| file.partition[level].1.as_str());
            let texts: Vec<_> =
                texts.map(|text| (text != NULL_FOLDER).then(|| unescape(text))).collect();
            let name = unescape(name);
            let (field, values) = match given.find(&name).map(|at| &schema[at]) {
                Some(field) => (field.clone(), convert(&texts, field, &environment)?),
                None if settings.get(INFER_PARTITION_TYPES) => infer(&name, &texts, &environment)?,
                None => {
                    let field = Field::new(&*name, DataType::String);
                    let values = convert(&texts, &field, &environment)?;
                    (field, values)
                }
            };
            partitions.fields.push(field);
            partitions.values.push(values);
        }
        Ok(partitions)
    }

    /// Those of `fields` that are not partition columns.
    pub fn without(&self, fields: &[Field], case: NameCase) -> Vec<Field> {
        let partitions = Names::of(&self.fields, case);
        fields.iter().filter(|field| partitions.find(&field.name).is_none()).cloned().collect()
    }
}

/// For the values in folders' names. As in Spark, a timestamp is in the zone of the option `timeZone`.
pub fn folder_environment(options: &Options, settings: &Settings) -> Result<Environment> {
    let session = Environment::new(settings)?;
    match options.get("timeZone") {
        Some(name) => session.in_time_zone(&name.into()),
        None => Ok(session),
    }
}

fn column_names(file: &DataFile) -> Vec<String> {
    file.partition.iter().map(|(name, _)| name.to_lowercase()).collect()
}

/// The folder for the rows in which `column` has this value. As in Spark, an empty one is NULL.
pub fn folder_name(column: &str, value: &str) -> String {
    let value = match value {
        "" => NULL_FOLDER.to_owned(),
        NULL_FOLDER => NULL_FOLDER.replacen('_', "%5F", 1),
        _ => escape(value),
    };
    let name = format!("{}={value}", escape(column));
    if is_hidden(&name) { name.replace('.', "%2E") } else { name }
}

/// The value in the name of a folder of `column`, with `None` for NULL.
pub fn folder_value(folder: &str, column: &str) -> Option<Option<String>> {
    let (name, value) = folder.split_once('=').filter(|_| !is_hidden(folder))?;
    let is_of_column = unescape(name).to_lowercase() == column.to_lowercase();
    is_of_column.then(|| (value != NULL_FOLDER && !value.is_empty()).then(|| unescape(value)))
}

/// Escapes the characters that Hive does, the separators of paths among them.
fn escape(text: &str) -> String {
    let escaped = |character: char| match character.is_ascii_control()
        || "\"#%'*/:=?\\{[]^".contains(character)
    {
        true => format!("%{:02X}", u32::from(character)),
        false => character.to_string(),
    };
    text.chars().map(escaped).collect()
}

/// Decodes `%XX`. Spark escapes only ASCII; other writers escape the bytes of UTF-8.
pub(super) fn unescape(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let digits = part.get(..2).filter(|two| two.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let escaped = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(escaped.unwrap_or(b'%'));
        bytes.extend(&part.as_bytes()[if escaped.is_some() { 2 } else { 0 }..]);
    }
    String::from_utf8(bytes)
        .unwrap_or_else(|latin| latin.as_bytes().iter().map(|byte| char::from(*byte)).collect())
}

fn infer(name: &str, texts: &[Option<String>], env: &Environment) -> Result<(Field, Vec<Value>)> {
    let types = texts.iter().flatten().map(|text| type_of(text, env));
    let field = Field::new(name, types.reduce(wider).unwrap_or(DataType::String));
    // What has the shape of a date need not be one.
    convert(texts, &field, env).map(|values| (field, values)).or_else(|_| {
        let field = Field::new(name, DataType::String);
        convert(texts, &field, env).map(|values| (field, values))
    })
}

fn type_of(text: &str, environment: &Environment) -> DataType {
    let shape: String = text.chars().map(|c| if c.is_ascii_digit() { '9' } else { c }).collect();
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let is_number =
        !digits.starts_with(char::is_alphabetic) || ["NaN", "Infinity"].contains(&digits);
    match text.parse::<i128>() {
        Ok(int) if i32::try_from(int).is_ok() => DataType::Int,
        Ok(int) if i64::try_from(int).is_ok() => DataType::Long,
        Ok(int) if int.unsigned_abs().ilog10() < DataType::MAX_PRECISION.into() => {
            DataType::decimal(int.unsigned_abs().ilog10() as u8 + 1, 0)
        }
        _ if is_number && text.parse::<f64>().is_ok() => DataType::Double,
        _ => match shape.as_str() {
            "9999-99-99" => DataType::Date,
            "9999-99-99 99:99:99" | "9999-99-99 99:99:99.9" => {
                environment.settings.timestamp_type()
            }
            _ => DataType::String,
        },
    }
}

/// A type that holds the values of both exactly.
fn wider(a: DataType, b: DataType) -> DataType {
    use DataType::*;
    match (&a, &b) {
        _ if a == b => a,
        (Date, Timestamp) | (Timestamp, Date) => Timestamp,
        (Double, other) | (other, Double) if *other != Int => String,
        _ => wider_number(&a, &b).unwrap_or(String),
    }
}

fn convert(texts: &[Option<String>], field: &Field, env: &Environment) -> Result<Vec<Value>> {
    let cast = FromText::new(field, env)?;
    texts.iter().map(|text| cast.of_folder(text.as_deref())).collect()
}

/// Reads the values of one column.
pub struct FromText {
    field: Field,
    /// `None` for strings.
    cast: Option<Overload>,
}

impl FromText {
    pub fn new(field: &Field, env: &Environment) -> Result<Self> {
        let bind =
            || cast::bind(&Argument::of(DataType::String), &field.data_type, EvalMode::Ansi, env);
        let cast = (field.data_type != DataType::String).then(bind).transpose()?;
        Ok(Self { field: field.clone(), cast })
    }

    pub fn value(&self, text: Option<&str>) -> Result<Value> {
        match &self.cast {
            Some(cast) => Ok(cast::apply(cast, text.into(), &Bump::new())?.to_value()),
            None => Ok(Value::new(text)),
        }
    }

    pub fn of_folder(&self, text: Option<&str>) -> Result<Value> {
        self.value(text).map_err(|_| {
            let (name, data_type) = (&self.field.name, self.field.data_type.quoted());
            let text = text.unwrap_or_default();
            let message = format!("The folder {name}={text} does not hold a {data_type}.");
            Error::new("INVALID_PARTITION_VALUE", message)
        })
    }
}
