//! The arguments that name a type, as in `from_json` and `variant_get`.

use firesteel_plan::Expr;
use firesteel_syntax::spark_json;
use firesteel_types::{DataType, Error, Result, Value};

use super::Analyzer;
use crate::parser::Grammar;

/// Which argument of the function names a type.
pub fn schema_position(function: &str) -> Option<usize> {
    match function {
        "from_json" | "from_csv" | "from_xml" => Some(1),
        "variant_get" | "try_variant_get" => Some(2),
        _ => None,
    }
}

impl Analyzer<'_> {
    /// A NULL of the type that a constant string names: in SQL, as a list of fields, or in JSON.
    pub(super) fn schema(&self, argument: Expr) -> Result<Expr> {
        let argument = self.folded(argument);
        let Some(text @ Value::Bytes(_)) =
            argument.as_literal().filter(|_| argument.data_type.is_string())
        else {
            let message = "A schema must be a constant string.";
            return Err(Error::new("INVALID_SCHEMA.NON_STRING_LITERAL", message));
        };
        let text = text.datum().as_str()?;
        // The cause has a place in the schema, which is none in the statement.
        let grammar = Grammar::of(&self.context.environment.settings);
        let data_type = read_schema(text, grammar).map_err(|cause| {
            let is_missing = cause.class() == "NOT_IMPLEMENTED";
            let class = if is_missing { "NOT_IMPLEMENTED" } else { "PARSE_SYNTAX_ERROR" };
            Error::new(class, format!("The schema cannot be read. {}", cause.message()))
                .at(argument.span)
        })?;
        Ok(Expr::null(data_type))
    }
}

fn read_schema(text: &str, grammar: Grammar) -> Result<DataType> {
    if let Some(from_json) = spark_json::parse_text(text) {
        return Ok(from_json.map_err(Error::not_implemented)?.value_type());
    }
    grammar.parse_type(text).or_else(|as_type| match grammar.parse_schema(text) {
        Ok(fields) => Ok(DataType::Struct(fields.into())),
        Err(_) if as_type.class() == "NOT_IMPLEMENTED" => Err(as_type),
        Err(as_fields) => Err(as_fields),
    })
}
