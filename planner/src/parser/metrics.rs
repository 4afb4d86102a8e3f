//! `CREATE VIEW ... WITH METRICS LANGUAGE YAML`, and the YAML that defines such a view.

use std::sync::Arc;

use firesteel_syntax::{Cursor, TokenKind};
use firesteel_types::{Error, Result, Span};
use yaml_rust2::{Event, Yaml, YamlLoader};

use super::{Grammar, Parser};
use crate::Options;
use crate::unresolved::{Expression, Metrics, Query, Relation};

/// A definition has a mapping of lists of mappings, and nothing deeper.
const MAX_DEPTH: usize = 3;

impl Parser<'_> {
    /// What follows `AS`: the view's query, its text and the properties that describe it.
    pub(super) fn metric_view(
        &mut self,
        says_metrics: bool,
        language: Option<Arc<str>>,
    ) -> Result<(Query, String, Options)> {
        let code = self.peek();
        if code.kind != TokenKind::Code {
            return Err(self.expected("YAML between `$$` and `$$`"));
        }
        self.advance();
        let Some(language) = language.filter(|_| says_metrics) else {
            let message = "A metric view needs both WITH METRICS and LANGUAGE YAML.";
            return Err(Error::new("MISSING_CLAUSES_FOR_OPERATION", message).at(code.span()));
        };
        if !language.eq_ignore_ascii_case("YAML") {
            let message = format!("The language of a metric view is YAML, not {language}.");
            return Err(Error::new("_LEGACY_ERROR_TEMP_0035", message).at(code.span()));
        }
        let tag = code.text[1..].find('$').unwrap_or_default() + 2;
        let text = &code.text[tag..code.text.len() - tag];
        let (metrics, properties) =
            definition(text, self.grammar).map_err(|error| error.unplaced().at(code.span()))?;
        let metrics = Metrics { span: code.span(), ..metrics };
        let query = Query::new(Relation::Metrics(Box::new(metrics)), code.span());
        Ok((query, text.to_owned(), properties))
    }
}

impl Grammar {
    /// The query of a stored metric view, whose columns have these `names`.
    pub fn parse_metric_view(self, yaml: &str, names: Vec<Arc<str>>) -> Result<Query> {
        let (metrics, _) = definition(yaml, self).map_err(Error::unplaced)?;
        Ok(Relation::Metrics(Box::new(Metrics { names, ..metrics })).into())
    }
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    let message = format!("The YAML of the metric view is not valid: {cause}.");
    Error::new("INVALID_METRIC_VIEW_YAML", message)
}

/// With the properties that Spark gives such a view.
fn definition(yaml: &str, grammar: Grammar) -> Result<(Metrics, Options)> {
    let document = document(yaml)?;
    let version = required_text(&document, "version")?;
    if version != "0.1" {
        return Err(invalid(format_args!("the version is 0.1, not {version}")));
    }
    require_keys(&document, &["version", "source", "filter", "dimensions", "measures"])?;
    let (source, filter) = (required_text(&document, "source")?, text(&document, "filter")?);
    let table = Parser::new(&source, grammar)?.all(Parser::name).map(Query::table);
    let (kind, key) = if table.is_ok() { ("ASSET", "from.name") } else { ("SQL", "from.sql") };
    let query = table.or_else(|_| Parser::new(&source, grammar)?.all(Parser::query));
    let metrics = Metrics {
        source: query.map_err(|cause| {
            invalid(format_args!("the source is neither a table nor a query ({})", cause.message()))
        })?,
        filter: filter.as_deref().map(|filter| expression(filter, grammar)).transpose()?,
        dimensions: columns(&document["dimensions"], grammar)?,
        measures: columns(&document["measures"], grammar)?,
        names: Vec::new(),
        span: Span::default(),
    };
    let properties = [("from.type", Some(kind.to_owned())), (key, Some(source)), ("where", filter)];
    let properties = properties.into_iter();
    let properties = properties.filter_map(|(key, it)| Some((format!("metric_view.{key}"), it?)));
    Ok((metrics, properties.collect()))
}

/// Aliases and deep nesting are refused first, since loading them can take any memory or stack.
fn document(yaml: &str) -> Result<Yaml> {
    let (mut events, mut depth) = (yaml_rust2::parser::Parser::new_from_str(yaml), 0);
    loop {
        match events.next_token().map_err(invalid)?.0 {
            Event::StreamEnd => break,
            Event::Alias(_) => return Err(invalid("it has an alias")),
            Event::MappingStart(..) | Event::SequenceStart(..) if depth == MAX_DEPTH => {
                return Err(invalid("it is nested too deeply"));
            }
            Event::MappingStart(..) | Event::SequenceStart(..) => depth += 1,
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            _ => {}
        }
    }
    let documents = YamlLoader::load_from_str(yaml).map_err(invalid)?;
    let [only]: [Yaml; 1] = documents.try_into().map_err(|_| invalid("it is not one document"))?;
    Ok(only)
}

fn require_keys(mapping: &Yaml, known: &[&str]) -> Result<()> {
    let mut keys = mapping.as_hash().into_iter().flat_map(|entries| entries.keys());
    match keys.find(|key| !key.as_str().is_some_and(|key| known.contains(&key))) {
        Some(key) => {
            let (key, known) = (key.as_str().unwrap_or("a key"), known.join(", "));
            Err(invalid(format_args!("`{key}` is none of {known}")))
        }
        None => Ok(()),
    }
}

fn text(mapping: &Yaml, key: &str) -> Result<Option<String>> {
    Ok(Some(match &mapping[key] {
        Yaml::String(text) | Yaml::Real(text) => text.clone(),
        Yaml::Integer(number) => number.to_string(),
        Yaml::Boolean(flag) => flag.to_string(),
        Yaml::Null | Yaml::BadValue => return Ok(None),
        _ => return Err(invalid(format_args!("`{key}` is no text"))),
    }))
}

fn required_text(mapping: &Yaml, key: &str) -> Result<String> {
    text(mapping, key)?.ok_or_else(|| invalid(format_args!("`{key}` is missing")))
}

fn expression(text: &str, grammar: Grammar) -> Result<Expression> {
    Parser::new(text, grammar)?.all(Parser::expression)
}

/// The dimensions or the measures, each with its name as an alias.
fn columns(list: &Yaml, grammar: Grammar) -> Result<Vec<Expression>> {
    let column = |item: &Yaml| {
        require_keys(item, &["name", "expr"])?;
        let name = required_text(item, "name")?;
        let value = expression(&required_text(item, "expr")?, grammar);
        Ok(value.map_err(|error| error.noting(format!("It is in `{name}`.")))?.named(&name))
    };
    match list {
        Yaml::Array(items) => items.iter().map(column).collect(),
        Yaml::Null | Yaml::BadValue => Ok(Vec::new()),
        _ => Err(invalid("`dimensions` and `measures` are lists")),
    }
}
