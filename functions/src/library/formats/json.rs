//! Reading and writing JSON.

use firesteel_formats::json::convert::{Converter, Members};
use firesteel_formats::json::infer::{InferredType, Rules};
use firesteel_formats::json::records::RecordReader;
use firesteel_formats::json::tape::{Json, Kind, Syntax, Tape};
use firesteel_formats::json::{JsonRows, JsonWriter};
use firesteel_formats::options::Options;
use firesteel_formats::{ValueFormats, excerpt, single_variant};
use firesteel_types::settings::JSON_PARTIAL_RESULTS;
use firesteel_types::{
    ByteStrings, Column, DataType, Datum, Error, Field, Repr, Result, SequenceBuilder, Values,
};

use super::{Malformed, as_sql, row};
use crate::library::shorthands::text;
use crate::typed::Output;
use crate::{Bump, Function, Kernel, Nulls, Overload, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["json_array_length"])
            .doc("The number of elements of a JSON array; NULL for any other text.")
            .example("json_array_length('[1, [2, 3], null]')", "3")
            .scalar(1, |call| {
                inspect(call, Kind::Array, DataType::Int, |array, _, _| {
                    Ok((array.children().count() as i32).into())
                })
            }),
        Function::named(&["json_object_keys"])
            .doc("The keys of a JSON object; NULL for any other text.")
            .example(r#"json_object_keys('{"b": {"c": 1}, "a": 2}')"#, "[b, a]")
            .scalar(1, |call| {
                inspect(
                    call,
                    Kind::Object,
                    DataType::array(DataType::String),
                    |object, _, arena| {
                        let mut keys = SequenceBuilder::default();
                        object.members().for_each(|(key, _)| keys.push((*key).into(), Repr::Bytes));
                        keys.finish().write(arena)
                    },
                )
            }),
        Function::named(&["from_json"])
            .doc(
                "from_json(json, schema[, options]): the struct, array, map or variant that the text \
                 holds, with NULL for what does not fit.",
            )
            .example(
                r#"from_json('{"id": 7, "tags": ["x"]}', 'tags ARRAY<STRING>, id INT')"#,
                "{[x], 7}",
            )
            .example(
                r#"from_json('{"d": "2.3.2024"}', 'd DATE', map('dateFormat', 'd.M.yyyy'))"#,
                "{2024-03-02}",
            )
            .scalar(2..=3, from_json),
        Function::named(&["to_json"])
            .doc("to_json(value[, options]): a struct, array, map or variant as JSON, without NULL fields.")
            .example(
                "to_json(named_struct('a', array(1.5, NULL), 'b', NULL))",
                r#"{"a":[1.5,null]}"#,
            )
            .scalar(1..=2, to_json),
        Function::named(&["schema_of_json"])
            .doc(
                "schema_of_json(json[, options]): the type of a constant JSON text, as SQL writes \
                 it.",
            )
            .example(
                r#"schema_of_json('{"b": [1, 2.5], "a": true}')"#,
                "STRUCT<a: BOOLEAN, b: ARRAY<DOUBLE>>",
            )
            .scalar(1..=2, schema_of_json),
    ]
}

/// A function of strings that is NULL unless the first is JSON of this `kind`.
fn inspect(
    call: &Request<'_>,
    kind: Kind,
    result: DataType,
    body: for<'a> fn(Json<'_>, &[Datum<'a>], &'a Bump) -> Result<Datum<'a>>,
) -> Result<Overload> {
    let parameters = call.strings_first(call.args.len())?;
    let overload = Overload::rows(parameters, result, move |args, arena| {
        match Tape::default().parse(text(args[0], arena), Syntax::HIVE) {
            Ok((root, _)) if root.kind() == kind => body(root, args, arena),
            _ => Ok(Datum::Null),
        }
    });
    Ok(overload.with_nulls(Nulls::PropagateOrNull))
}

fn require_nested(call: &Request<'_>, data_type: &DataType) -> Result<()> {
    if data_type.is_nested() || *data_type == DataType::Variant {
        return Ok(());
    }
    let message = format!(
        "`{}` needs a struct, an array, a map or a variant, not {}.",
        call.name,
        data_type.quoted()
    );
    Err(Error::new("DATATYPE_MISMATCH.INVALID_JSON_SCHEMA", message))
}

fn from_json(call: &Request<'_>) -> Result<Overload> {
    let (given, schema) = (call.options(2)?, call.type_of(1).clone());
    require_nested(call, &schema)?;
    if schema.contains(&|part| matches!(part, DataType::Map(key, _) if **key != DataType::String)) {
        let message = format!("The keys of JSON are strings, unlike those in {}.", schema.quoted());
        return Err(Error::new("DATATYPE_MISMATCH.INVALID_JSON_MAP_KEY_TYPE", message));
    }
    let options = &Options::new(&given, &call.environment.settings);
    let mut formats = ValueFormats::new(options, &call.environment.time_zone)?;
    formats.compacts_json = true;
    let (root, fields): (_, &[Field]) = match &schema {
        DataType::Struct(fields) if let Some(at) = single_variant::column(fields, options)? => {
            let converter = Converter::new("", &DataType::Variant, &formats)?;
            (Root::VariantField(converter, at, fields.to_vec()), fields)
        }
        DataType::Variant => (Root::Variant(Converter::new("", &schema, &formats)?), &[]),
        DataType::Struct(fields) => {
            (Root::Struct(Members::new(fields, &formats)?, fields.to_vec()), fields)
        }
        DataType::Array(element) if matches!(**element, DataType::Struct(_)) => {
            let [array, one] = [&schema, &**element].map(|of| Converter::new("", of, &formats));
            (Root::Structs(Box::new([array?, one?])), &[])
        }
        _ => (Root::Other(Converter::new("", &schema, &formats)?), &[]),
    };
    let (syntax, malformed) = (Syntax::new(options)?, Malformed::new(call, options, fields)?);
    let (can_fail, keeps_parts) = (malformed.fails, call.setting(JSON_PARTIAL_RESULTS));
    let can_fail = can_fail || formats.fails_on_legacy_text();
    let reader = RecordReader::new(&schema, &formats, syntax);
    let reader =
        reader.filter(|_| matches!(root, Root::Struct(..)) && malformed.corrupt_record.is_none());
    let overload = Overload::rows(call.strings_first(1)?, schema.clone(), move |args, arena| {
        let (text, mut tape) = (text(args[0], arena), Tape::default());
        if text.trim_ascii().is_empty() {
            return Ok(Datum::Null);
        }
        let json = tape.parse(text, syntax).ok().map(|parsed| parsed.0);
        root.read(json, text, syntax, &malformed, keeps_parts, arena)
    });
    let overload = Overload { can_fail, ..overload.with_nulls(Nulls::Custom) };
    let Some(reader) = reader else { return Ok(overload) };
    let general = overload.kernel.clone();
    Ok(overload.with_batch(move |args| read_records(&reader, &*general, &args[0])))
}

/// The structs in `texts`. The `general` kernel reads those that the `reader` does not.
fn read_records(reader: &RecordReader, general: &dyn Kernel, texts: &Column) -> Option<Column> {
    let (mut records, mut arena) = (reader.start(texts.len()), Bump::new());
    for (row, (text, length)) in texts.values.strings()?.with_rests().enumerate() {
        if texts.is_null(row) || !records.read(text, length) {
            arena.reset();
            records.push(general.call(&[texts.get(row)], &arena).ok()?);
        }
    }
    records.finish().ok()
}

/// How the outermost value is read.
enum Root {
    /// Malformed text still gives a struct.
    Struct(Members, Vec<Field>),
    /// Of the array and of one struct, since an object stands for an array with just it.
    Structs(Box<[Converter; 2]>),
    Variant(Converter),
    /// A struct of these fields, of which the one at this position is the whole value as a variant.
    VariantField(Converter, usize, Vec<Field>),
    Other(Converter),
}

impl Root {
    /// With `keeps_parts`, a nested value keeps the parts of it that fit.
    fn read<'a>(
        &self,
        json: Option<Json<'_>>,
        text: &str,
        syntax: Syntax,
        malformed: &Malformed,
        keeps_parts: bool,
        arena: &'a Bump,
    ) -> Result<Datum<'a>> {
        let takes_null = matches!(self, Self::Variant(_) | Self::VariantField(..));
        let json = json.filter(|json| takes_null || json.kind() != Kind::Null);
        let (mut misfit, mut single) = (None, SequenceBuilder::default());
        let value = match (self, json) {
            (Self::Struct(members, fields), json) => {
                let object = json.filter(|json| json.kind() == Kind::Object);
                let mut tape = Tape::default();
                let before_break = match object {
                    None if keeps_parts => tape.parse_broken(text, syntax),
                    _ => None,
                };
                let before_break =
                    before_break.filter(|(_, key)| members.reading_objects(key).is_some());
                let values = match object.or(before_break.map(|(earlier, _)| earlier)) {
                    Some(object) if keeps_parts => members.convert(object, arena, &mut misfit),
                    Some(object) => members.convert_whole_fields(object, arena, &mut misfit),
                    None => arena.alloc_slice_fill_copy(fields.len(), Datum::Null),
                };
                if let (Some(object), Some(_)) = (object, misfit) {
                    members.require_plain_misfits(object)?;
                }
                malformed.corrupt_record.into_iter().for_each(|field| values[field] = Datum::Null);
                if object.is_none() || misfit.is_some() {
                    malformed.handle(text, values)?;
                }
                return row(values, fields, arena);
            }
            (Self::VariantField(converter, at, fields), json) => {
                let mut values = vec![Datum::Null; fields.len()];
                values[*at] = json.map(|json| converter.convert(json, arena, &mut misfit)).into();
                if values[*at].is_null() {
                    malformed.handle(text, &mut values)?;
                }
                return row(&values, fields, arena);
            }
            (_, None) => Datum::Null,
            (Self::Structs(both), Some(json)) if json.kind() == Kind::Object => {
                single.push(both[1].convert(json, arena, &mut misfit), Repr::Bytes);
                single.finish().write(arena)?
            }
            (Self::Structs(both), Some(json)) => both[0].convert(json, arena, &mut misfit),
            (Self::Other(converter) | Self::Variant(converter), Some(json)) => {
                converter.convert(json, arena, &mut misfit)
            }
        };
        if value.is_null() || misfit.is_some() {
            let converters = match self {
                Self::Structs(both) => &both[..],
                Self::Other(converter) => std::slice::from_ref(converter),
                _ => &[],
            };
            for converter in converters {
                json.map_or(Ok(()), |json| converter.require_plain_misfits(json))?;
            }
            malformed.handle(text, &mut [])?;
        }
        let is_kept = !value.is_null() && (keeps_parts || misfit.is_none());
        is_kept.then(|| value.as_bytes().to_vec()).write(arena)
    }
}

fn to_json(call: &Request<'_>) -> Result<Overload> {
    let (given, data_type) = (call.options(1)?, call.type_of(0).clone());
    if data_type != DataType::Null {
        require_nested(call, &data_type)?;
    }
    let writer = JsonWriter::new(
        &Options::new(&given, &call.environment.settings),
        &call.environment.time_zone,
    )?;
    Ok(Overload::new(call.own_types(), DataType::String, ToJson { writer, data_type }))
}

struct ToJson {
    writer: JsonWriter,
    data_type: DataType,
}

impl Kernel for ToJson {
    fn call<'a>(&self, args: &[Datum<'a>], arena: &'a Bump) -> Result<Datum<'a>> {
        let mut json = String::with_capacity(2 * args[0].as_bytes().len() + 64);
        self.writer.write(&mut json, args[0], &self.data_type, 0)?;
        json.write(arena)
    }

    fn batch(&self, args: &[Column]) -> Option<Column> {
        let rows = JsonRows::new(&self.writer, args[0].clone(), &self.data_type).ok()?;
        let (mut json, mut offsets) = (String::new(), vec![0]);
        for row in 0..args[0].len() {
            rows.write(&mut json, row).ok()?;
            offsets.push(i32::try_from(json.len()).ok()?.cast_unsigned());
        }
        let texts = ByteStrings::from_offsets(offsets.into(), json.into_bytes().into());
        Some(Values::Bytes(texts).into())
    }
}

fn schema_of_json(call: &Request<'_>) -> Result<Overload> {
    let given = call.options(1)?;
    let options = &Options::new(&given, &call.environment.settings);
    let (syntax, rules) = (Syntax::new(options)?, Rules::new(options, false)?);
    Ok(Overload::rows(call.sample_first()?, DataType::String, move |args, arena| {
        let (text, mut tape, mut shape) =
            (text(args[0], arena), Tape::default(), InferredType::Null);
        if !text.trim_ascii().is_empty() {
            let (root, _) = tape.parse(text, syntax).map_err(|cause| {
                let message = format!("{} has no schema: {cause}.", excerpt(text));
                Error::new("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", message)
            })?;
            shape.add(root, &rules);
        }
        let no_fields = DataType::Struct([].into());
        let inferred = shape.data_type(&rules, "the JSON")?.unwrap_or(match shape {
            InferredType::Object(_) => no_fields,
            InferredType::Array(element) if matches!(*element, InferredType::Object(_)) => {
                DataType::array(no_fields)
            }
            _ => DataType::String,
        });
        as_sql(&inferred).write(arena)
    }))
}
