//! `CREATE` and `DROP`.

use firesteel_syntax::data_type::collation;
use firesteel_syntax::{Cursor, TokenKind};
use firesteel_types::{Collation, Error, Result};

use super::Parser;
use crate::unresolved::{
    GLOBAL_TEMP, Name, ObjectKind, Options, Relation, SchemaBinding, Statement, TableDefinition,
    ViewDefinition,
};

impl Parser<'_> {
    pub(super) fn create(&mut self) -> Result<Statement> {
        let replace = self.eat("OR REPLACE");
        if self.eat_any(&["TEMPORARY VIEW", "TEMP VIEW"]) {
            return self.create_view(replace, false);
        }
        if self.eat_any(&["GLOBAL TEMPORARY VIEW", "GLOBAL TEMP VIEW"]) {
            return self.create_view(replace, true);
        }
        if self.eat_any(&["TEMPORARY FUNCTION", "TEMP FUNCTION"]) {
            return self.create_function(replace, true);
        }
        if self.eat("FUNCTION") {
            return self.create_function(replace, false);
        }
        if let Some(says_external) = self.choose(&[("TABLE", false), ("EXTERNAL TABLE", true)]) {
            let if_not_exists = self.eat("IF NOT EXISTS");
            let (name, definition) = (self.name()?, self.table_definition(says_external)?);
            return Ok(Statement::CreateTable {
                name,
                replace,
                if_not_exists,
                definition: Box::new(definition),
            });
        }
        if !replace && self.eat_any(&["DATABASE", "SCHEMA", "NAMESPACE"]) {
            return self.create_database();
        }
        if self.eat("VIEW") {
            let (if_not_exists, name) = (self.eat("IF NOT EXISTS"), self.name()?);
            if replace && if_not_exists {
                let message = "A view takes either OR REPLACE or IF NOT EXISTS.";
                return Err(
                    Error::new("CREATE_VIEW_WITH_IF_NOT_EXISTS_AND_REPLACE", message).at(name.span)
                );
            }
            let definition = self.view_definition()?;
            return Ok(Statement::CreatePermanentView { name, replace, if_not_exists, definition });
        }
        if self.eat_any(&["TEMPORARY TABLE", "TEMP TABLE"]) {
            return self.create_temporary_table(replace);
        }
        Err(self.other_form("CREATE", &["PROCEDURE"], "VIEW, TABLE, FUNCTION or DATABASE"))
    }

    pub(super) fn replace_table(&mut self) -> Result<Statement> {
        self.expect("TABLE")?;
        let name = self.name()?;
        let definition = TableDefinition { only_replaces: true, ..self.table_definition(false)? };
        let definition = Box::new(definition);
        Ok(Statement::CreateTable { name, replace: true, if_not_exists: false, definition })
    }

    /// Without `session` or `system.session` before it.
    fn temporary_view_name(&mut self) -> Result<Name> {
        if self.at("IF NOT EXISTS") {
            let message = "A temporary view takes no IF NOT EXISTS.";
            return Err(Error::new("_LEGACY_ERROR_TEMP_0053", message).at(self.peek().span()));
        }
        let name = self.name()?;
        if !name.may_be_temporary() {
            let message = format!("A temporary view is in no database, and `{name}` is.");
            return Err(Error::new("INVALID_TEMP_OBJ_QUALIFIER", message).at(name.span));
        }
        Ok(Name { parts: vec![name.last().clone()], ..name })
    }

    /// The older spelling of `CREATE TEMPORARY VIEW ... USING`.
    fn create_temporary_table(&mut self, replace: bool) -> Result<Statement> {
        let (name, table) = (self.temporary_view_name()?, self.table_definition(false)?);
        let refusal = |class| {
            let message = "A temporary table has USING, and at most columns, options and a location. \
                           For the rows of a query, use CREATE TEMPORARY VIEW.";
            Error::new(class, message).at(name.span)
        };
        if table.query.is_some() || !table.partitioned_by.is_empty() || table.buckets.is_some() {
            return Err(refusal("_LEGACY_ERROR_TEMP_0035"));
        }
        let format = table.format.ok_or_else(|| refusal("_LEGACY_ERROR_TEMP_0046"))?;
        let mut options = table.options;
        options.extend(table.location.map(|path| ("path".to_owned(), path)));
        Ok(Statement::CreateViewUsing { name, replace, schema: table.columns, format, options })
    }

    fn create_view(&mut self, replace: bool, is_global: bool) -> Result<Statement> {
        let mut name = self.temporary_view_name()?;
        if is_global {
            name.parts.insert(0, GLOBAL_TEMP.into());
        }
        let after_columns = if self.at("(") { self.past_group(0) } else { 0 };
        if self.ahead(after_columns).is("USING") {
            let schema = self.at("(").then(|| self.list(Self::field)).transpose()?;
            self.advance();
            let format = self.name()?.to_string();
            let options = self.after("OPTIONS", Self::options)?.unwrap_or_default();
            return Ok(Statement::CreateViewUsing { name, replace, schema, format, options });
        }
        let ViewDefinition { query, columns, properties, binding, default_collation, .. } =
            self.view_definition()?;
        if let Relation::Metrics(_) = query.relation() {
            let message = "A metric view cannot be temporary.";
            return Err(Error::new("PARSE_SYNTAX_ERROR", message).at(name.span));
        }
        if !properties.is_empty() {
            let message = "A temporary view has no TBLPROPERTIES.";
            return Err(Error::new("INVALID_STATEMENT_OR_CLAUSE", message).at(name.span));
        }
        if binding.is_some() {
            let class = "UNSUPPORTED_FEATURE.TEMPORARY_VIEW_WITH_SCHEMA_BINDING_MODE";
            return Err(Error::new(class, "A temporary view takes no WITH SCHEMA.").at(name.span));
        }
        Ok(Statement::CreateView { name, replace, columns, default_collation, query })
    }

    fn view_definition(&mut self) -> Result<ViewDefinition> {
        let column = |parser: &mut Self| {
            Ok((parser.identifier()?.to_string(), parser.after("COMMENT", Self::string)?))
        };
        let columns = if self.at("(") { self.list(column)? } else { Vec::new() };
        let (mut comment, mut properties, mut binding, mut default) = (None, None, None, None);
        let (mut says_metrics, mut language) = (false, None);
        loop {
            self.forbid(&["PARTITIONED ON"])?;
            let first = self.peek();
            let is_repeated = if self.eat("COMMENT") {
                comment.replace(self.string()?).is_some()
            } else if self.eat("TBLPROPERTIES") {
                properties.replace(self.options()?).is_some()
            } else if self.eat("DEFAULT COLLATION") {
                default.replace(collation(self)?).is_some()
            } else if self.eat("WITH SCHEMA") {
                binding.replace(self.schema_binding()?).is_some()
            } else if self.eat("WITH METRICS") {
                std::mem::replace(&mut says_metrics, true)
            } else if self.eat("LANGUAGE") {
                language.replace(self.identifier()?).is_some()
            } else {
                break;
            };
            if is_repeated {
                let message = format!("The clause that starts with {} is given twice.", first.text);
                return Err(Error::new("DUPLICATE_CLAUSES", message).at(first.span()));
            }
        }
        // A view that names its columns cannot take others.
        if binding == Some(SchemaBinding::Evolution) && !columns.is_empty() {
            binding = Some(SchemaBinding::TypeEvolution);
        }
        let mut properties = properties.unwrap_or_default();
        self.expect("AS")?;
        let (query, text) = if says_metrics || language.is_some() {
            if binding.is_some() {
                return Err(self.expected("a query, as a metric view takes no WITH SCHEMA"));
            }
            let (query, text, own_properties) = self.metric_view(says_metrics, language)?;
            properties.extend(own_properties);
            (query, text)
        } else {
            let (start, query) = (self.start(), self.query()?);
            (query, self.text_since(start))
        };
        let default_collation = default.unwrap_or_default();
        Ok(ViewDefinition { query, text, columns, comment, properties, binding, default_collation })
    }

    pub(super) fn schema_binding(&mut self) -> Result<SchemaBinding> {
        let choices = SchemaBinding::ALL.map(|binding| (binding.name(), binding));
        let expected = "BINDING, COMPENSATION, TYPE EVOLUTION or EVOLUTION";
        self.choose(&choices).ok_or_else(|| self.expected(expected))
    }

    fn create_database(&mut self) -> Result<Statement> {
        let (if_not_exists, name) = (self.eat("IF NOT EXISTS"), self.name()?);
        let (mut comment, mut location, mut properties) = (None, None, Options::new());
        let mut default_collation = Collation::Plain;
        loop {
            if comment.is_none() && self.eat("COMMENT") {
                comment = Some(self.string()?);
            } else if location.is_none() && self.eat("LOCATION") {
                location = Some(self.string()?);
            } else if default_collation == Collation::Plain && self.eat("DEFAULT COLLATION") {
                default_collation = collation(self)?;
            } else if properties.is_empty()
                && self.eat_any(&["WITH DBPROPERTIES", "WITH PROPERTIES"])
            {
                properties = self.options()?;
            } else {
                break;
            }
        }
        Ok(Statement::CreateDatabase {
            name,
            if_not_exists,
            comment,
            location,
            default_collation,
            properties,
        })
    }

    /// `(key = 'value', other.key 3)`.
    pub(super) fn options(&mut self) -> Result<Options> {
        let mut options = Options::new();
        self.list(|parser| {
            let span = parser.peek().span();
            let key = match parser.peek().kind {
                TokenKind::String => parser.one_string(),
                _ => parser.name()?.to_string(),
            };
            if options.iter().any(|(known, _)| *known == key) {
                let message = format!("The option `{key}` is given twice.");
                return Err(Error::new("DUPLICATE_KEY", message).at(span));
            }
            parser.eat("=");
            options.push((key, parser.option_value()?));
            Ok(())
        })?;
        Ok(options)
    }

    pub(super) fn option_value(&mut self) -> Result<String> {
        let sign = if self.eat("-") { "-" } else { "" };
        if self.peek().kind == TokenKind::Number || self.peek().is_any(&["TRUE", "FALSE"]) {
            return Ok(format!("{sign}{}", self.advance().text.to_ascii_lowercase()));
        }
        if sign.is_empty() && self.peek().kind == TokenKind::String {
            return self.string();
        }
        // What was found is left out, as it may be a password.
        let message = "Expected a string in quotes, a number, TRUE or FALSE.";
        Err(Error::new("PARSE_SYNTAX_ERROR", message).at(self.peek().span()))
    }

    pub(super) fn drop_object(&mut self) -> Result<Statement> {
        if self.eat_any(&["TEMPORARY", "TEMP"]) {
            let is_variable = self.eat_any(&["VARIABLE", "VAR"]);
            if !is_variable && !self.eat("FUNCTION") {
                return Err(self.expected("VARIABLE or FUNCTION"));
            }
            let (if_exists, name) = (self.eat("IF EXISTS"), self.name()?);
            return Ok(match is_variable {
                true => Statement::DropVariable { name, if_exists },
                false => Statement::DropFunction { name, is_temporary: true, if_exists },
            });
        }
        if self.eat("FUNCTION") {
            let (if_exists, name) = (self.eat("IF EXISTS"), self.name()?);
            return Ok(Statement::DropFunction { name, is_temporary: false, if_exists });
        }
        let kinds = [
            ("TABLE", ObjectKind::Table),
            ("VIEW", ObjectKind::View),
            ("DATABASE", ObjectKind::Database),
            ("SCHEMA", ObjectKind::Database),
            ("NAMESPACE", ObjectKind::Database),
        ];
        let Some(kind) = self.choose(&kinds) else {
            return Err(self.other_form(
                "DROP",
                &["PROCEDURE"],
                "TABLE, VIEW, FUNCTION or DATABASE",
            ));
        };
        let (if_exists, name) = (self.eat("IF EXISTS"), self.name()?);
        let cascade = match kind {
            ObjectKind::Database => !self.eat("RESTRICT") && self.eat("CASCADE"),
            ObjectKind::Table => self.eat("PURGE"),
            ObjectKind::View => false,
        };
        Ok(Statement::Drop { kind, name, if_exists, cascade })
    }
}
