//! Hive's `TRANSFORM`, `MAP` and `REDUCE`, and the `ADD` and `LIST` of their files.

use firesteel_syntax::{Cursor, TokenKind};
use firesteel_types::{DataType, Error, Field, Result};

use super::Parser;
use crate::unresolved::{
    HiveFormat, Query, Relation, ResourceKind, RowFormat, Statement, Transform,
};

const LAZY_SIMPLE_SERDE: &str = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";

const RESOURCE_KINDS: [(&str, ResourceKind); 6] = [
    ("FILE", ResourceKind::File),
    ("FILES", ResourceKind::File),
    ("ARCHIVE", ResourceKind::Archive),
    ("ARCHIVES", ResourceKind::Archive),
    ("JAR", ResourceKind::Jar),
    ("JARS", ResourceKind::Jar),
];

impl Parser<'_> {
    /// Whether `SELECT`, `MAP` or `REDUCE` starts a select here.
    pub(super) fn at_select(&self) -> bool {
        self.at("SELECT") || self.is_map_or_reduce_at(0)
    }

    pub(super) fn at_transform(&self) -> bool {
        let has_script = || {
            let after = self.past_group(2);
            self.is_script_at(after)
                || self.ahead(after).is("RECORDWRITER")
                    && self.ahead(after + 1).kind == TokenKind::String
                || self.ahead(after).is("ROW") && self.ahead(after + 1).is("FORMAT")
        };
        self.at("SELECT TRANSFORM (") && has_script() || self.is_map_or_reduce_at(0)
    }

    /// Both words are also functions and aliases, so only a script after the values tells.
    pub(super) fn is_map_or_reduce_at(&self, distance: usize) -> bool {
        if !self.ahead(distance).is_any(&["MAP", "REDUCE"]) {
            return false;
        }
        let mut at = distance + 1;
        while !self.is_script_at(at) {
            let token = self.ahead(at);
            let is_from_clause = token.is("FROM") && !self.ahead(at - 1).is("DISTINCT");
            if token.kind == TokenKind::End || is_from_clause || token.is_any(&[")", ";", "SELECT"])
            {
                return false;
            }
            at = if token.is("(") { self.past_group(at) } else { at + 1 };
        }
        true
    }

    fn is_script_at(&self, distance: usize) -> bool {
        self.ahead(distance).is("USING") && self.ahead(distance + 1).kind == TokenKind::String
    }

    /// `input` is what a `FROM` before it gave.
    pub(super) fn transform(&mut self, input: Option<Query>) -> Result<Query> {
        // Such a text may be a default or a constraint that somebody else has stored with a table.
        if self.identifiers.is_none() {
            let message = "A script can be in a statement, and not in the text of an expression.";
            return Err(Error::new("SCRIPT_NOT_ALLOWED", message).at(self.peek().span()));
        }
        let start = self.start();
        let has_parentheses = self.advance().is("SELECT") && self.eat("TRANSFORM (");
        if self.peek().is_any(&["DISTINCT", "ALL"]) && !self.ends_item(1) {
            let class = "UNSUPPORTED_FEATURE.TRANSFORM_DISTINCT_ALL";
            let message = "TRANSFORM takes neither DISTINCT nor ALL.";
            return Err(Error::new(class, message).at(self.peek().span()));
        }
        let items = self.separated(Self::expression)?;
        if has_parentheses {
            self.expect(")")?;
        }
        let input_format = self.row_format("RECORDWRITER")?;
        self.expect("USING")?;
        let command = self.string()?.into();
        let columns = self.after("AS", Self::script_columns)?;
        let columns = columns.unwrap_or_else(|| {
            ["key", "value"].map(|name| Field::new(name, DataType::String)).into()
        });
        let output_format = self.row_format("RECORDREADER")?;
        let select = self.select_clauses(items, input, start)?;
        let input = self.relation_node(Relation::Select(Box::new(select)), start);
        let transform = Transform { command, input_format, output_format, columns, input };
        Ok(self.relation_node(Relation::Transform(Box::new(transform)), start))
    }

    fn script_columns(&mut self) -> Result<Vec<Field>> {
        let has_parentheses = self.eat("(");
        self.position += 1;
        let has_types = self.at_column_alias()
            && !self.at("ROW FORMAT")
            && !self.at("RECORDREADER")
            && !self.is_map_or_reduce_at(0);
        self.position -= 1;
        let columns = self.separated(|parser| match has_types {
            true => parser.field(),
            false => Ok(Field::new(parser.alias()?, DataType::String)),
        })?;
        if has_parentheses {
            self.expect(")")?;
        }
        Ok(columns)
    }

    /// `class_clause` is the one that may follow it, and names a class of Java's.
    fn row_format(&mut self, class_clause: &str) -> Result<Option<RowFormat>> {
        let (start, mut written) = (self.start(), None);
        if self.at("ROW FORMAT") {
            self.hive_clause(&mut written)?;
        }
        if self.at(class_clause) {
            let message = format!("{class_clause} names a class of Java's, which cannot be run.");
            return Err(Error::new("_LEGACY_ERROR_TEMP_0048", message).at(self.peek().span()));
        }
        let format = written.map(|HiveFormat { serde, properties, .. }| match serde {
            Some(serde) => serde_format(&serde, properties),
            None => delimited_format(properties),
        });
        format.transpose().map_err(|error| error.at(self.since(start)))
    }

    pub(super) fn add_resources(&mut self) -> Result<Statement> {
        if self.at("JAR") || self.at("JARS") {
            return Err(self.unsupported("ADD JAR, which needs a JVM,"));
        }
        let (kind, paths) = self.resources("ADD")?;
        Ok(Statement::AddResources { kind, paths })
    }

    pub(super) fn list_resources(&mut self) -> Result<Statement> {
        let (kind, paths) = self.resources("LIST")?;
        Ok(Statement::ListResources { kind, paths })
    }

    fn resources(&mut self, statement: &str) -> Result<(ResourceKind, Vec<String>)> {
        // A path without quotes may have what SQL takes for a comment, as in `/jobs/a--b.py`.
        let after_kind = self.peek().end();
        let Some(kind) = self.choose(&RESOURCE_KINDS) else {
            let message = format!("{statement} takes FILES, ARCHIVES or JARS.");
            return Err(Error::new("_LEGACY_ERROR_TEMP_0035", message).at(self.peek().span()));
        };
        self.rest();
        let is_part = |c: char| !c.is_whitespace() && c != ';';
        let last = self.peek().start.max(after_kind);
        let end = self.sql[last..].find(|c| !is_part(c)).map_or(self.sql.len(), |at| last + at);
        Ok((kind, paths_in(&self.sql[after_kind..end])))
    }
}

/// White space separates them, except within quotes.
fn paths_in(mut text: &str) -> Vec<String> {
    let mut paths = Vec::new();
    while let Some(first) = text.trim_start().chars().next() {
        text = text.trim_start();
        let quoted = text.strip_prefix(['\'', '"']).and_then(|inside| inside.split_once(first));
        let (path, rest) =
            quoted.or_else(|| text.split_once(char::is_whitespace)).unwrap_or((text, ""));
        paths.push(path.to_owned());
        text = rest;
    }
    paths
}

fn delimited_format(clauses: Vec<(String, String)>) -> Result<RowFormat> {
    let mut format = RowFormat::delimited();
    for (property, value) in clauses {
        match &*property {
            "field.delim" if value.is_empty() => {
                return Err(Error::not_implemented("An empty delimiter of fields"));
            }
            "field.delim" => format.delimiter = value,
            "serialization.null.format" => format.null_text = value,
            "line.delim" => require_line_feed(&value)?,
            // As in Spark, nothing is escaped and nested values are JSON, whatever the clause says.
            _ => {}
        }
    }
    Ok(format)
}

fn serde_format(serde: &str, mut properties: Vec<(String, String)>) -> Result<RowFormat> {
    if serde != LAZY_SIMPLE_SERDE {
        return Err(Error::not_implemented(format!("A script with the SerDe {serde}")));
    }
    // `field.delim` goes before `serialization.format`.
    properties.sort_by_key(|(property, _)| property == "field.delim");
    let mut format = match properties.is_empty() {
        true => RowFormat::default_of_hive(),
        false => RowFormat::lazy_simple(),
    };
    for (property, value) in properties {
        let separators = format.separators.get_or_insert_default();
        match &*property {
            "field.delim" | "serialization.format" => format.delimiter = separator(&value)?.into(),
            "collection.delim" | "colelction.delim" => separators[0] = separator(&value)?,
            "mapkey.delim" => separators[1] = separator(&value)?,
            "line.delim" => require_line_feed(&value)?,
            "serialization.null.format" => format.null_text = value,
            "serialization.last.column.takes.rest" => {
                format.last_takes_rest = value.eq_ignore_ascii_case("true");
            }
            _ => return Err(Error::not_implemented(format!("For a script, the {property}"))),
        }
    }
    Ok(format)
}

/// Hive takes a number for the character with that code, and else the first character.
fn separator(value: &str) -> Result<char> {
    let character = value.parse::<u8>().map(char::from).ok().or(value.chars().next());
    character
        .filter(char::is_ascii)
        .ok_or_else(|| Error::not_implemented(format!("For a SerDe, the delimiter '{value}'")))
}

fn require_line_feed(terminator: &str) -> Result<()> {
    if terminator == "\n" {
        return Ok(());
    }
    let class = "INVALID_SQL_SYNTAX.UNSUPPORTED_ROW_FORMAT_LINES_TERMINATED_BY";
    Err(Error::new(class, r"Lines can only be terminated by '\n'."))
}
