//! `CREATE FUNCTION`.

use firesteel_functions::{Definition, find_function};
use firesteel_syntax::Cursor;
use firesteel_syntax::data_type::collation;
use firesteel_types::{Collation, DataType, Error, Field, Result};

use super::Parser;
use crate::unresolved::{
    Expression, ExpressionKind, FunctionParameter, Relation, SqlFunction, Statement,
};

impl Parser<'_> {
    pub(super) fn create_function(
        &mut self,
        replace: bool,
        is_temporary: bool,
    ) -> Result<Statement> {
        let if_not_exists = self.at("IF NOT EXISTS");
        if if_not_exists && replace {
            let class = "INVALID_SQL_SYNTAX.CREATE_ROUTINE_WITH_IF_NOT_EXISTS_AND_REPLACE";
            return Err(self.mistake(class, "OR REPLACE does not go with IF NOT EXISTS."));
        }
        if if_not_exists && is_temporary {
            let class = "INVALID_SQL_SYNTAX.CREATE_TEMP_FUNC_WITH_IF_NOT_EXISTS";
            return Err(self.mistake(class, "A temporary function takes no IF NOT EXISTS."));
        }
        self.eat("IF NOT EXISTS");
        let name = self.name()?;
        if self.at("AS") {
            return Err(self.unsupported("A function that is a Java class, which needs a JVM,"));
        }
        let parameters = self.list_or_empty(Self::function_parameter)?;
        let columns = |parser: &mut Self| match parser.at("(") {
            true => parser.list(Self::returned_column),
            false => Ok(vec![]),
        };
        let table = self.after("RETURNS TABLE", columns)?;
        let has_type = table.is_none() && !self.at("RETURNS NULL ON") && self.eat("RETURNS");
        let returns = has_type.then(|| self.signature_type()).transpose()?;
        let mut function = SqlFunction {
            name,
            parameters,
            returns,
            table,
            body: Expression::null(),
            body_text: String::new(),
            is_query: false,
            comment: None,
            is_deterministic: None,
            reads_data: None,
            default_collation: Collation::Plain,
        };
        self.characteristics(&mut function)?;
        self.expect("RETURN")?;
        self.function_body(&mut function)?;
        let default = function.default_collation.clone();
        let function = Box::new(function.with_default_collation(default));
        Ok(Statement::CreateFunction { function, is_temporary, replace, if_not_exists })
    }

    /// An error at the next token.
    fn mistake(&self, class: &'static str, message: &str) -> Error {
        Error::new(class, message).at(self.peek().span())
    }

    fn characteristics(&mut self, function: &mut SqlFunction) -> Result<()> {
        let determinism = [("DETERMINISTIC", true), ("NOT DETERMINISTIC", false)];
        let data_access = [("READS SQL DATA", true), ("CONTAINS SQL", false)];
        let mut has_language = false;
        loop {
            self.forbid_characteristics()?;
            let first = self.peek();
            let is_repeated = if self.eat("LANGUAGE SQL") {
                std::mem::replace(&mut has_language, true)
            } else if let Some(is_deterministic) = self.choose(&determinism) {
                function.is_deterministic.replace(is_deterministic).is_some()
            } else if let Some(reads_data) = self.choose(&data_access) {
                function.reads_data.replace(reads_data).is_some()
            } else if self.eat("DEFAULT COLLATION") {
                std::mem::replace(&mut function.default_collation, collation(self)?)
                    != Collation::Plain
            } else if self.eat("COMMENT") {
                function.comment.replace(self.string()?).is_some()
            } else if self.eat_any(&["CALLED ON NULL INPUT", "SQL SECURITY DEFINER"]) {
                false
            } else if self.at("LANGUAGE") {
                let language = self.ahead(1).text;
                return Err(self.unsupported(format!("A function in the language {language}")));
            } else {
                return Ok(());
            };
            if is_repeated {
                let message = format!("The clause that starts with {} is given twice.", first.text);
                return Err(Error::new("DUPLICATE_CLAUSES", message).at(first.span()));
            }
        }
    }

    /// Spark's grammar has these, and Spark allows none.
    fn forbid_characteristics(&self) -> Result<()> {
        let phrases = [
            "SPECIFIC",
            "NO SQL",
            "MODIFIES SQL DATA",
            "RETURNS NULL ON NULL INPUT",
            "SQL SECURITY INVOKER",
        ];
        phrases.iter().find(|phrase| self.at(phrase)).map_or(Ok(()), |phrase| {
            let message = format!("A function cannot be declared with {phrase}.");
            Err(self.mistake("_LEGACY_ERROR_TEMP_0035", &message))
        })
    }

    fn function_body(&mut self, function: &mut SqlFunction) -> Result<()> {
        let start = self.start();
        let is_value_in_parentheses = self.at("(")
            && function.table.is_none()
            && !self.ahead(self.past_group(0)).is_any(&["UNION", "EXCEPT", "INTERSECT", "MINUS"]);
        function.is_query = self.is_query_at(0) && !is_value_in_parentheses;
        if function.table.is_some() && !function.is_query {
            let class = "USER_DEFINED_FUNCTIONS.SQL_TABLE_UDF_BODY_MUST_BE_A_QUERY";
            return Err(self.mistake(class, "A function that gives a table must return a query."));
        }
        function.body = if function.is_query {
            let query = self.query()?;
            self.node(ExpressionKind::ScalarSubquery(query), [], start)?
        } else {
            self.expression()?
        };
        if let Some(value) = only_item(&function.body).filter(|_| function.table.is_none()) {
            function.body = value;
        }
        function.body_text = self.text_since(start);
        Ok(())
    }

    fn function_parameter(&mut self) -> Result<FunctionParameter> {
        let (name, data_type) = (self.identifier()?, self.signature_type()?);
        let mut parameter =
            FunctionParameter { name, data_type, default: None, default_text: None, comment: None };
        loop {
            self.forbid_column_clauses()?;
            if parameter.default.is_none() && self.eat_any(&["DEFAULT", "="]) {
                let start = self.start();
                parameter.default = Some(self.expression()?);
                parameter.default_text = Some(self.text_since(start));
            } else if parameter.comment.is_none() && self.eat("COMMENT") {
                parameter.comment = Some(self.string()?);
            } else {
                return Ok(parameter);
            }
        }
    }

    fn returned_column(&mut self) -> Result<Field> {
        let mut column = Field::new(self.identifier()?, self.signature_type()?);
        self.forbid_column_clauses()?;
        column.set_comment(self.after("COMMENT", Self::string)?);
        Ok(column)
    }

    /// What only the columns of a table can declare.
    fn forbid_column_clauses(&self) -> Result<()> {
        let class = if self.at("NOT NULL") {
            "USER_DEFINED_FUNCTIONS.NOT_NULL_ON_FUNCTION_PARAMETERS"
        } else if self.at("GENERATED") {
            "INVALID_SQL_SYNTAX.CREATE_FUNC_WITH_GENERATED_COLUMNS_AS_PARAMETERS"
        } else if self.peek().is_any(&["CONSTRAINT", "CHECK", "UNIQUE", "PRIMARY", "REFERENCES"]) {
            "INVALID_SQL_SYNTAX.CREATE_FUNC_WITH_COLUMN_CONSTRAINTS"
        } else {
            return Ok(());
        };
        Err(self
            .mistake(class, "A function's parameters and columns have no constraints or rules."))
    }

    fn signature_type(&mut self) -> Result<DataType> {
        let (start, declared) = (self.start(), self.declared_type()?);
        if declared.has_lengths() {
            let message = "A function takes and gives STRING, and not CHAR or VARCHAR.";
            let error = Error::new("UNSUPPORTED_CHAR_OR_VARCHAR_AS_STRING", message);
            return Err(error.at(self.since(start)));
        }
        Ok(declared.value_type())
    }
}

/// The value of a subquery such as `SELECT a + 1`, which needs no subquery.
fn only_item(body: &Expression) -> Option<Expression> {
    let ExpressionKind::ScalarSubquery(query) = &body.kind else { return None };
    let Relation::Select(select) = query.relation() else { return None };
    let [item] = &select.items[..] else { return None };
    let has_call = item.contains(&mut |part| match &part.kind {
        ExpressionKind::Call(call) => {
            call.over.is_some() || is_aggregate_or_generator(call.name.last())
        }
        _ => false,
    });
    let is_plain = matches!(select.input.relation(), Relation::OneRow)
        && select.grouping.is_none()
        && select.having.is_none()
        && select.qualify.is_none();
    (is_plain && !has_call && !item.is_bare_star()).then(|| item.unaliased().clone())
}

fn is_aggregate_or_generator(name: &str) -> bool {
    find_function(&name.to_lowercase()).is_some_and(|function| {
        function.definition.is_aggregate()
            || matches!(function.definition, Definition::Generator(_))
    })
}
