//! The functions that give rows.

use firesteel_types::{CompareOp, DataType, Datum, Error, Field, IntRange, Result, Sequence};

use crate::coercion::is_same_type;
use crate::{Access, Function, Generator, Missing, Nulls, Overload, Request, Term};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["explode"])
            .doc(
                "A row for each element of an array (`col`) or entry of a map (`key`, \
                 `value`).",
            )
            .example("sum(col) FROM explode(array(3, 4))", "7")
            .parameters(&[("collection", None)])
            .generator(1, explode),
        Function::named(&["explode_outer"])
            .doc("Like `explode`, but a row of NULLs if there is no element.")
            .example("count(*) FROM explode_outer(array())", "1")
            .parameters(&[("collection", None)])
            .generator(1, |call| explode(call).map(outer)),
        Function::named(&["posexplode"])
            .doc("Like `explode`, with the position from 0 as a first column, `pos`.")
            .example("pos FROM posexplode(array('a', 'b')) WHERE col = 'b'", "1")
            .parameters(&[("collection", None)])
            .generator(1, explode_with_position),
        Function::named(&["posexplode_outer"])
            .doc("Like `posexplode`, but a row of NULLs if there is no element.")
            .example("pos IS NULL FROM posexplode_outer(map())", "true")
            .parameters(&[("collection", None)])
            .generator(1, |call| explode_with_position(call).map(outer)),
        Function::named(&["inline"])
            .doc("A row for each struct of an array, with a column for each field.")
            .example("a + b FROM inline(array(named_struct('a', 1, 'b', 2)))", "3")
            .parameters(&[("input", None)])
            .generator(1, inline),
        Function::named(&["inline_outer"])
            .doc("Like `inline`, but a row of NULLs if there is no struct.")
            .example("count(*) FROM inline_outer(CAST(NULL AS ARRAY<STRUCT<a: INT>>))", "1")
            .parameters(&[("input", None)])
            .generator(1, |call| inline(call).map(outer)),
        Function::named(&["stack"])
            .doc(
                "stack(n, value, ...): the values laid out row by row in n rows, padded with \
                 NULLs.",
            )
            .example("col0 FROM stack(2, 1, 'a', 2) WHERE col1 IS NULL", "2")
            .generator(2.., stack),
        Function::named(&["json_tuple"])
            .doc(
                "json_tuple(json, name, ...): one row with these fields of a JSON object, as \
                 strings.",
            )
            .example(r#"c1 FROM json_tuple('{"x": 1, "y": [2]}', 'x', 'y')"#, "[2]")
            .generator(2.., json_tuple),
        Function::named(&["$unnest"])
            .doc("A row for each position of the longest array, with a column for each array.")
            .generator(1.., unnest),
        Function::named(&["$unnest_with_ordinality"])
            .doc("Like `$unnest`, with the position from 1 as a last column.")
            .generator(1.., unnest_with_ordinality),
        Function::named(&["$entries"])
            .doc("The number of elements or entries; 0 for NULL.")
            .scalar(1, |call| {
                let width = if let DataType::Map(..) = call.type_of(0) { 2 } else { 1 };
                let overload = Overload::rows(call.own_types(), DataType::Int, move |args, _| {
                    Ok(Datum::Int((Sequence::new(args[0].as_bytes()).len() / width) as i128))
                });
                let range = IntRange::new(0, i32::MAX.into());
                let overload = overload.with_access(Access::Size { of_null: Some(0) });
                Ok(overload.infallible().with_nulls(Nulls::Never).within(range))
            }),
        Function::named(&["$entry"])
            .doc(
                "The element at a position, or with 0 or 1 as a third argument a map's key \
                 or value.",
            )
            .scalar(2..=3, entry),
    ]
}

fn outer(generator: Generator) -> Generator {
    Generator { outer: true, ..generator }
}

fn for_each_entry<'a>(columns: impl IntoIterator<Item = (&'a str, Term)>) -> Generator {
    let columns = columns.into_iter().map(|(name, value)| (name.into(), value)).collect();
    Generator { rows: Term::call("$entries", Term::args(1)), columns, outer: false }
}

fn explode(call: &Request<'_>) -> Result<Generator> {
    let part = |part| Term::call("$entry", [Term::Arg(0), Term::Arg(1), Term::int(part)]);
    match call.type_of(0) {
        DataType::Array(_) => Ok(for_each_entry([("col", Term::call("$entry", Term::args(2)))])),
        DataType::Map(..) => Ok(for_each_entry([("key", part(0)), ("value", part(1))])),
        _ => Err(call.wrong_type(0, "an array or a map")),
    }
}

fn explode_with_position(call: &Request<'_>) -> Result<Generator> {
    let mut generator = explode(call)?;
    generator.columns.insert(0, ("pos".into(), Term::Arg(1).cast(DataType::Int)));
    Ok(generator)
}

fn inline(call: &Request<'_>) -> Result<Generator> {
    let fields: &[Field] = match call.type_of(0) {
        DataType::Array(element) if let DataType::Struct(fields) = &**element => fields,
        _ => return Err(call.wrong_type(0, "an array of structs")),
    };
    let value = |at| Term::call("$field", [Term::call("$entry", Term::args(2)), Term::int(at)]);
    Ok(for_each_entry(fields.iter().zip(0..).map(|(field, at)| (&*field.name, value(at)))))
}

fn unnest(call: &Request<'_>) -> Result<Generator> {
    let count = call.args.len();
    if let Some(other) = (0..count).find(|at| !matches!(call.type_of(*at), DataType::Array(_))) {
        return Err(call.wrong_type(other, "an array"));
    }
    let column = |at| {
        let name = if count == 1 { "col".to_owned() } else { format!("col{at}") };
        (name.into(), Term::call("$entry", [Term::Arg(at), Term::Arg(count)]))
    };
    let mut sizes = Vec::from_iter((0..count).map(|at| Term::call("$entries", [Term::Arg(at)])));
    let rows = if count == 1 { sizes.remove(0) } else { Term::call("greatest", sizes) };
    Ok(Generator { rows, columns: (0..count).map(column).collect(), outer: false })
}

fn unnest_with_ordinality(call: &Request<'_>) -> Result<Generator> {
    let mut generator = unnest(call)?;
    let ordinality = Term::call("+", [Term::Arg(call.args.len()), Term::int(1)]);
    generator.columns.push(("ordinality".into(), ordinality));
    Ok(generator)
}

fn json_tuple(call: &Request<'_>) -> Result<Generator> {
    if call.args.iter().any(|arg| arg.data_type != DataType::String) {
        let message = "All arguments of `json_tuple` must be strings.";
        return Err(Error::new("DATATYPE_MISMATCH.NON_STRING_TYPE", message));
    }
    let column = |at| {
        (format!("c{}", at - 1).into(), Term::call("$json_field", [Term::Arg(0), Term::Arg(at)]))
    };
    Ok(Generator {
        rows: Term::int(1),
        columns: (1..call.args.len()).map(column).collect(),
        outer: false,
    })
}

fn stack(call: &Request<'_>) -> Result<Generator> {
    if *call.type_of(0) != DataType::Int {
        return Err(call.wrong_type(0, &DataType::Int.quoted()));
    }
    let (rows, position) = (call.constant(0)?.as_i32(), call.args.len());
    if rows < 1 {
        return Err(call.out_of_range(0, "positive"));
    }
    let width = (call.args.len() - 1).div_ceil(rows as usize);
    let column = |column: usize| {
        let cells: Vec<_> = (1 + column..call.args.len()).step_by(width).collect();
        let mut types =
            cells.iter().map(|at| call.type_of(*at)).filter(|of| **of != DataType::Null);
        let data_type = types.next().unwrap_or(&DataType::Null);
        if let Some(other) = types.find(|other| !is_same_type(other, data_type)) {
            let (first, other) = (data_type.quoted(), other.quoted());
            let message = format!("Column {column} of `stack` has both {first} and {other}.");
            return Err(Error::new("DATATYPE_MISMATCH.STACK_COLUMN_DIFF_TYPES", message));
        }
        let mut values: Vec<_> = cells.into_iter().map(Term::Arg).collect();
        values.push(Term::null(data_type.clone()));
        Ok((format!("col{column}").into(), pick(position, &values, 0)))
    };
    let columns = (0..width).map(column).collect::<Result<_>>()?;
    Ok(Generator { rows: Term::int(rows), columns, outer: false })
}

/// Bisects `values`, which start at row `first`, by the argument at `position`. The last of them
/// also stands for all later rows.
fn pick(position: usize, values: &[Term], first: usize) -> Term {
    if let [only] = values {
        return only.clone();
    }
    let (low, high) = values.split_at(values.len() / 2);
    let middle = first + low.len();
    let is_low = Term::Arg(position).compare(CompareOp::Less, Term::int(middle as i32));
    is_low.choose(pick(position, low, first), pick(position, high, middle))
}

fn entry(call: &Request<'_>) -> Result<Overload> {
    let (width, part) =
        if call.args.len() == 3 { (2, call.constant(2)?.as_i32() as usize) } else { (1, 0) };
    let result = call.type_of(0).item_type(part).clone();
    let repr = result.repr();
    let overload = Overload::rows(call.own_types(), result, move |args, _| {
        let items = Sequence::new(args[0].as_bytes());
        let index = (args[1].as_i64() as usize).saturating_mul(width).saturating_add(part);
        Ok(if index < items.len() { items.get(index, repr) } else { Datum::Null })
    });
    let overload = overload.with_access(Access::Item { side: part, if_missing: Missing::Null });
    Ok(overload.infallible().with_nulls(Nulls::PropagateOrNull))
}
