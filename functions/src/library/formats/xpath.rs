//! The functions that apply a constant XPath to a document.

use firesteel_formats::xml::{XPath, XPathValue, parse_document};
use firesteel_types::{DataType, Datum, Error, Repr, Result, SequenceBuilder};

use crate::library::shorthands::text;
use crate::typed::Output;
use crate::{Bump, Function, Nulls, Overload, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["xpath"])
            .doc(
                "xpath(xml, path): the values of the nodes that the path selects. That of an \
                 element is NULL.",
            )
            .example("xpath('<a><b>x</b><b>y</b></a>', 'a/b/text()')", "[x, y]")
            .scalar(2, |call| bind(call, DataType::array(DataType::String), node_values)),
        Function::named(&["xpath_boolean"])
            .doc("xpath_boolean(xml, path): whether the path is true, or selects a node.")
            .example("xpath_boolean('<a><b>3</b></a>', 'a[b > 2]')", "true")
            .scalar(2, |call| bind(call, DataType::Boolean, |it, _| Ok(it.boolean().into()))),
        Function::named(&["xpath_string"])
            .doc("xpath_string(xml, path): the text of the first node that the path selects.")
            .example(r#"xpath_string('<a><b id="7">x</b></a>', '//b[@id = 7]')"#, "x")
            .scalar(2, |call| {
                bind(call, DataType::String, |it, arena| it.into_string().into_owned().write(arena))
            }),
        Function::named(&["xpath_double", "xpath_number"])
            .doc("xpath_double(xml, path): the path's value as a number, or else NaN.")
            .example("xpath_double('<a><b>1.5</b><b>2</b></a>', 'sum(a/b)')", "3.5")
            .scalar(2, |call| bind(call, DataType::Double, |it, _| Ok(it.number().into()))),
        Function::named(&["xpath_float"])
            .doc("xpath_float(xml, path): the path's value as a float, or else NaN.")
            .example("xpath_float('<a>1.5</a>', 'a * 3')", "4.5")
            .scalar(2, |call| bind(call, DataType::Float, |it, _| Ok((it.number() as f32).into()))),
        Function::named(&["xpath_long"])
            .doc("xpath_long(xml, path): the whole part of the path's value, or else 0.")
            .example("xpath_long('<a>7.9</a>', 'a')", "7")
            .scalar(2, |call| bind(call, DataType::Long, |it, _| Ok((it.number() as i64).into()))),
        Function::named(&["xpath_int"])
            .doc("xpath_int(xml, path): the whole part of the path's value, or else 0.")
            .example("xpath_int('<a><b/><b/></a>', 'count(//b)')", "2")
            .scalar(2, |call| bind(call, DataType::Int, |it, _| Ok((it.number() as i32).into()))),
        Function::named(&["xpath_short"])
            .doc("xpath_short(xml, path): the lowest 16 bits of what `xpath_int` gives.")
            .example("xpath_short('<a>x</a>', 'a')", "0")
            .scalar(2, |call| {
                bind(call, DataType::Short, |it, _| Ok((it.number() as i32 as i16).into()))
            }),
    ]
}

fn node_values<'a>(value: XPathValue<'_>, arena: &'a Bump) -> Result<Datum<'a>> {
    let mut items = SequenceBuilder::default();
    for node in value.into_nodes() {
        items.push(node.own_value().map_or(Datum::Null, Datum::from), Repr::Bytes);
    }
    items.finish().write(arena)
}

/// An empty document or path gives NULL.
fn bind(
    call: &Request<'_>,
    result: DataType,
    convert: for<'a> fn(XPathValue<'_>, &'a Bump) -> Result<Datum<'a>>,
) -> Result<Overload> {
    let written = call.constant(1)?;
    let parameters = call.strings_first(2)?;
    let written = if written.is_null() { "" } else { written.as_str()? };
    let path = (!written.is_empty()).then(|| XPath::new(written)).transpose()?;
    if result.is_nested() && path.as_ref().is_some_and(|path| !path.selects_nodes()) {
        let message = "The path of `xpath` must select nodes. For other values see `xpath_string`.";
        return Err(Error::new("INVALID_PARAMETER_VALUE", message));
    }
    let overload = Overload::rows(parameters, result, move |args, arena| {
        match (text(args[0], arena), &path) {
            ("", _) | (_, None) => Ok(Datum::Null),
            (xml, Some(path)) => {
                // The tree is larger than its text, and would stay in the arena for a whole batch.
                let tree_arena = Bump::new();
                convert(path.evaluate(parse_document(xml, &tree_arena)?), arena)
            }
        }
    });
    Ok(overload.with_nulls(Nulls::PropagateOrNull))
}
