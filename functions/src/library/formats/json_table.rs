//! The rows of `JSON_TABLE`.

use firesteel_formats::excerpt;
use firesteel_formats::json::exact_path::ExactPath;
use firesteel_formats::json::tape::{Json, Kind, Syntax, Tape};
use firesteel_types::{DataType, Datum, Error, Field, Result, SequenceBuilder};

use crate::typed::Output;
use crate::{Function, Nulls, Overload, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["$json_table"])
            .doc(
                "$json_table(json, fails, row path, name, path, ...): a struct for each row, with \
                 `text0`, `exists0` and so on. A column without a path is the member of its name.",
            )
            .scalar(3.., json_table),
    ]
}

struct JsonTable {
    /// Whether malformed JSON is an error, and not a table without rows.
    fails: bool,
    row_path: ExactPath,
    /// Whether the row path ends in `[*]`.
    has_row_for_each_element: bool,
    columns: Vec<ExactPath>,
}

fn json_table(call: &Request<'_>) -> Result<Overload> {
    if call.type_of(0).is_nested() {
        return Err(call.wrong_type(0, &DataType::String.quoted()));
    }
    let parse = |text: &str, owner: &str| {
        ExactPath::parse(text).ok_or_else(|| {
            let message = format!(
                "The path of {owner} is no path of `$`, `.name`, `['name']` and `[0]`. Only that \
                 of the rows may end in `[*]`."
            );
            Error::new("DATATYPE_MISMATCH.INVALID_JSON_TABLE_PATH", message)
        })
    };
    let column = |position: usize| {
        let name = call.constant(position)?.as_str()?;
        match call.type_of(position + 1) {
            DataType::Null => Ok(ExactPath::of_member(name)),
            _ => parse(call.constant(position + 1)?.as_str()?, &format!("the column `{name}`")),
        }
    };
    let row_path = call.constant(2)?.as_str()?;
    let array_path = row_path.strip_suffix("[*]");
    let table = JsonTable {
        fails: call.constant(1)?.as_bool(),
        row_path: parse(array_path.unwrap_or(row_path), "the rows")?,
        has_row_for_each_element: array_path.is_some(),
        columns: (3..call.args.len()).step_by(2).map(column).collect::<Result<_>>()?,
    };
    let fields = (0..table.columns.len()).flat_map(|number| {
        [("text", DataType::String), ("exists", DataType::Boolean)]
            .map(|(part, data_type)| Field::new(format!("{part}{number}"), data_type))
    });
    let result = DataType::array(DataType::Struct(fields.collect()));
    let mut parameters = call.own_types();
    parameters[0] = DataType::String;
    let overload = Overload::rows(parameters, result, move |args, arena| {
        let text = (!args[0].is_null()).then(|| String::from_utf8_lossy(args[0].as_bytes()));
        let mut tape = Tape::default();
        match text.as_deref().and_then(|text| table.items(text, &mut tape)) {
            Some(items) => {
                let mut rows = SequenceBuilder::default();
                for item in items {
                    rows.push_raw(Some(&table.row(item)?));
                }
                rows.finish().write(arena)
            }
            None if table.fails => {
                let shown = text.map_or_else(|| "NULL".to_owned(), |it| excerpt(&it).to_string());
                let message = format!("{shown} is not the JSON that JSON_TABLE's path needs.");
                Err(Error::new("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", message))
            }
            None => Ok(Datum::Null),
        }
    });
    Ok(overload.with_nulls(Nulls::Custom))
}

impl JsonTable {
    /// `None` if `text` is malformed, or has something else where the path needs an array.
    fn items<'a>(&self, text: &'a str, tape: &'a mut Tape) -> Option<Vec<Json<'a>>> {
        let (root, _) =
            tape.parse(text, Syntax::HIVE).ok().filter(|(_, rest)| rest.trim().is_empty())?;
        match self.row_path.find(root) {
            Some(array) if self.has_row_for_each_element => {
                (array.kind() == Kind::Array).then(|| array.children().collect())
            }
            found => Some(Vec::from_iter(found)),
        }
    }

    fn row(&self, item: Json<'_>) -> Result<Vec<u8>> {
        let mut row = SequenceBuilder::default();
        for path in &self.columns {
            let found = path.find(item);
            let text = found.filter(|it| it.kind() != Kind::Null).map(Json::exact_text);
            row.push_raw(text.as_deref().map(str::as_bytes));
            row.push(found.is_some().into(), DataType::Boolean.repr());
        }
        row.finish()
    }
}
