//! Reading and writing XML.

use firesteel_formats::options::Options;
use firesteel_formats::xml::{ElementType, RecordConverter, TypeRules, XmlWriter, parse_record};
use firesteel_formats::{corrupt_record_name, unsupported_type};
use firesteel_types::{DataType, Datum, Error, Result};

use super::{Malformed, as_sql, row};
use crate::library::shorthands::text;
use crate::typed::Output;
use crate::{Bump, Function, Nulls, Overload, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["from_xml"])
            .doc(
                "from_xml(xml, schema[, options]): the struct or variant that an element holds, \
                 with NULL from the first field on that does not fit.",
            )
            .example(
                r#"from_xml('<r id="7"><tag>x</tag><tag>y</tag></r>', '_id INT, tag ARRAY<STRING>')"#,
                "{7, [x, y]}",
            )
            .scalar(2..=3, from_xml),
        Function::named(&["to_xml"])
            .doc("to_xml(value[, options]): a struct or variant as an element, without NULL fields.")
            .example("to_xml(named_struct('_id', 7, '_VALUE', 'x'))", r#"<ROW id="7">x</ROW>"#)
            .scalar(1..=2, to_xml),
        Function::named(&["schema_of_xml"])
            .doc("schema_of_xml(xml[, options]): the type of a constant element, as SQL writes it.")
            .example(
                r#"schema_of_xml('<r id="7"><n>1</n><n>2.5</n></r>')"#,
                "STRUCT<_id: BIGINT, n: ARRAY<DOUBLE>>",
            )
            .scalar(1..=2, schema_of_xml),
    ]
}

fn from_xml(call: &Request<'_>) -> Result<Overload> {
    let (given, schema) = (call.options(2)?, call.type_of(1).clone());
    let fields = match &schema {
        DataType::Struct(fields) => Some(fields.clone()),
        DataType::Variant => None,
        other => {
            let message =
                format!("`from_xml` needs a struct or a variant, not {}.", other.quoted());
            return Err(Error::new("DATATYPE_MISMATCH.INVALID_XML_SCHEMA", message));
        }
    };
    if schema.contains(&|part| matches!(part, DataType::Map(key, _) if !key.is_string())) {
        let message = format!("The names in XML are strings, unlike those in {}.", schema.quoted());
        return Err(Error::new("DATATYPE_MISMATCH.INVALID_XML_MAP_KEY_TYPE", message));
    }
    let options = &Options::new(&given, &call.environment.settings);
    let listed = fields.as_deref().unwrap_or_default();
    let converter = RecordConverter::new(listed, options, &call.environment.time_zone)?;
    let malformed = Malformed::new(call, options, listed)?;
    let can_fail = malformed.fails || converter.can_fail();
    let overload = Overload::rows(call.strings_first(1)?, schema, move |args, arena| {
        if args[0].is_null() {
            return Ok(Datum::Null);
        }
        let record = text(args[0], arena);
        // The tree is larger than its text, and would stay in the arena for a whole batch.
        let tree_arena = &Bump::new();
        let element = parse_record(record, tree_arena);
        let Some(fields) = &fields else {
            return match element.and_then(|element| converter.variant(element, tree_arena)) {
                Ok(variant) => Ok(Datum::Bytes(arena.alloc_slice_copy(variant.as_bytes()))),
                Err(_) => malformed.handle(record, &mut []).map(|()| Datum::Null),
            };
        };
        let (values, flaw) = converter.convert(element, &|_| true, tree_arena)?;
        if flaw.is_some() {
            malformed.handle(record, values)?;
        }
        row(values, fields, arena)
    });
    Ok(Overload { can_fail, ..overload.with_nulls(Nulls::Custom) })
}

fn to_xml(call: &Request<'_>) -> Result<Overload> {
    let (given, data_type) = (call.options(1)?, call.type_of(0).clone());
    if !matches!(data_type, DataType::Struct(_) | DataType::Variant | DataType::Null) {
        return Err(call.wrong_type(0, "a struct or a variant"));
    }
    if !XmlWriter::takes(&data_type) {
        return Err(unsupported_type("XML", call.name, &data_type));
    }
    let options = &Options::new(&given, &call.environment.settings);
    let writer = XmlWriter::new(options, &call.environment.time_zone)?;
    Ok(Overload::rows(call.own_types(), DataType::String, move |args, arena| {
        writer.record(args[0], &data_type).write(arena)
    }))
}

fn schema_of_xml(call: &Request<'_>) -> Result<Overload> {
    let given = call.options(1)?;
    let options = &Options::new(&given, &call.environment.settings);
    let rules = TypeRules::new(options, &call.environment.time_zone)?;
    let malformed = Malformed::new(call, options, &[])?;
    let corrupt_record = corrupt_record_name(options)?;
    Ok(Overload::rows(call.sample_first()?, DataType::String, move |args, arena| {
        let (record, mut found) = (text(args[0], arena), ElementType::default());
        match parse_record(record, arena) {
            Ok(element) => found.add_members(element, &rules, arena),
            Err(_) => {
                malformed.handle(record, &mut [])?;
                found.add_string_field(&corrupt_record, &rules);
            }
        }
        as_sql(&DataType::Struct(found.into_fields(&rules).into())).write(arena)
    }))
}
