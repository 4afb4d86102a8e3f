//! The operators after `|>`.

use std::sync::Arc;

use firesteel_syntax::{Cursor, Token};
use firesteel_types::{Error, Result};

use super::Parser;
use super::query::BY_CLAUSES;
use crate::unresolved::{Expression, ExpressionKind as Kind, Pipe, Query, Relation, Select, Star};

/// The first words of the operators, but for those of [`BY_CLAUSES`].
const OPERATORS: [&str; 25] = [
    "AGGREGATE",
    "ANTI",
    "AS",
    "CROSS",
    "DROP",
    "EXCEPT",
    "EXTEND",
    "FULL",
    "INNER",
    "INTERSECT",
    "JOIN",
    "LEFT",
    "LIMIT",
    "MINUS",
    "NATURAL",
    "OFFSET",
    "PIVOT",
    "RIGHT",
    "SELECT",
    "SEMI",
    "SET",
    "TABLESAMPLE",
    "UNION",
    "UNPIVOT",
    "WHERE",
];

/// Makes `|>` of each `|` that an operator follows, and that so is no bitwise OR.
pub(super) fn widen_single_bars(tokens: &mut [Token<'_>]) {
    for at in 2..tokens.len() {
        let (word, next) = (tokens[at - 1], tokens[at]);
        if !tokens[at - 2].is("|") {
            continue;
        }
        let is_value = next.is("(") && word.is_any(&["LEFT", "RIGHT", "AGGREGATE"])
            || next.is_any(&[",", ")", ".", "|", "=", ";", "AS", "FROM"]);
        if word.is_any(&OPERATORS) && !is_value || word.is_any(&BY_CLAUSES) && next.is("BY") {
            tokens[at - 2].text = "|>";
        }
    }
}

impl Parser<'_> {
    pub(super) fn pipe_operator(&mut self, input: Query, start: u32) -> Result<Query> {
        let before = self.position;
        let query = self.one_operator(input, start)?;
        if self.position == before {
            return Err(self.expected("a pipe operator"));
        }
        if !self.at_ordering() {
            return Ok(query);
        }
        // These clauses are those of the whole query, so no operator follows them.
        let query = self.organized(sealed(query), start)?;
        if self.at("|>") { Err(self.expected("the end of the query")) } else { Ok(query) }
    }

    fn at_ordering(&self) -> bool {
        self.peek().is_any(&BY_CLAUSES) || self.peek().is_any(&["LIMIT", "OFFSET"])
    }

    fn one_operator(&mut self, input: Query, start: u32) -> Result<Query> {
        if self.at("SELECT") {
            let query = self.select(Some(input))?;
            let Relation::Select(select) = query.relation() else { return Ok(query) };
            let select = Select { pipe: Some(Pipe::Select), ..Select::clone(select) };
            Ok(Query::new(Relation::Select(Box::new(select)), query.span))
        } else if let Some((operator, all)) = self.set_operator() {
            let inputs = vec![input, self.query_primary()?];
            Ok(self.relation_node(Relation::SetOperation { operator, all, inputs }, start))
        } else if self.eat("EXTEND") {
            let added = self.separated(Self::named_expression)?;
            if let Some(star) = added.iter().find(|item| matches!(item.kind, Kind::Star(_))) {
                let message = "EXTEND keeps all columns, and takes no star.";
                return Err(Error::new("INVALID_USAGE_OF_STAR_OR_REGEX", message).at(star.span));
            }
            let star = self.node(Kind::Star(Arc::default()), [], start)?;
            Ok(self.projection([vec![star], added].concat(), Pipe::Columns, input, start))
        } else if self.eat("DROP") {
            let star = Star { except: self.separated(Self::name)?, ..Star::default() };
            let star = self.node(Kind::Star(Arc::new(star)), [], start)?;
            Ok(self.projection(vec![star], Pipe::Columns, input, start))
        } else if self.eat("SET") {
            let stars = self.separated(Self::assignment)?.into_iter();
            Ok(stars.fold(input, |it, star| self.projection(vec![star], Pipe::Columns, it, start)))
        } else if self.eat("AGGREGATE") {
            self.pipe_aggregate(input, start)
        } else if self.at("WHERE") {
            let query = self.filtered(input)?;
            if self.at("WINDOW") {
                let class = "NOT_ALLOWED_IN_PIPE_OPERATOR_WHERE.WINDOW_CLAUSE";
                return Err(Error::new(class, "WHERE takes no WINDOW.").at(self.peek().span()));
            }
            Ok(query)
        } else if self.at("AS") {
            self.aliased(input)
        } else if self.at_ordering() {
            self.pipe_ordering(sealed(input), start)
        } else if self.at("TABLESAMPLE") {
            self.sampled(input)
        } else {
            self.pipe_join_or_pivot(input)
        }
    }

    fn projection(&self, items: Vec<Expression>, pipe: Pipe, input: Query, start: u32) -> Query {
        let select = Select { pipe: Some(pipe), ..Select::plain(items, input) };
        self.relation_node(Relation::Select(Box::new(select)), start)
    }

    /// `name = value`, as a star in which the value replaces that column.
    fn assignment(&mut self) -> Result<Expression> {
        let (start, name) = (self.start(), self.identifier()?);
        self.expect("=")?;
        let value = self.expression()?;
        let value = self.node(Kind::Alias(vec![name]), [value], start)?;
        self.node(Kind::Star(Arc::default()), [value], start)
    }

    fn pipe_ordering(&mut self, input: Query, start: u32) -> Result<Query> {
        let (first, sorts) = (self.start(), self.peek().is_any(&BY_CLAUSES));
        let query = self.organized(input, start)?;
        if sorts && matches!(query.relation(), Relation::Limit { .. }) {
            let class = "MULTIPLE_QUERY_RESULT_CLAUSES_WITH_PIPE_OPERATORS";
            let message = "LIMIT and OFFSET need a |> of their own.";
            return Err(Error::new(class, message).at(self.since(first)));
        }
        Ok(query)
    }

    fn pipe_join_or_pivot(&mut self, input: Query) -> Result<Query> {
        let first = self.start();
        let query = self.extended(input.clone())?;
        let is_input = |it: &Query| std::ptr::eq(it.relation(), input.relation());
        let below = left_input(&query).filter(|below| !is_input(&query) && !is_input(below));
        let Some(below) = below else { return Ok(query) };
        let mixes_pivots = matches!(
            (below.relation(), query.relation()),
            (Relation::Pivot(_), Relation::Unpivot(_)) | (Relation::Unpivot(_), Relation::Pivot(_))
        );
        let class = match mixes_pivots && left_input(below).is_some_and(is_input) {
            true => "NOT_ALLOWED_IN_FROM.UNPIVOT_WITH_PIVOT",
            false => "PARSE_SYNTAX_ERROR",
        };
        Err(Error::new(class, "Each join or pivot needs a |> of its own.").at(self.since(first)))
    }

    /// The keys come first in the result.
    fn pipe_aggregate(&mut self, input: Query, start: u32) -> Result<Query> {
        if self.at_end() || self.at("|>") {
            let message = "AGGREGATE needs an aggregate function or GROUP BY.";
            return Err(Error::new("_LEGACY_ERROR_TEMP_0035", message).at(self.since(start)));
        }
        let aggregates =
            if self.at("GROUP BY") { vec![] } else { self.separated(Self::named_expression)? };
        let keys = self.after("GROUP BY", |parser| parser.separated(Self::named_expression))?;
        let keys = keys.unwrap_or_default();
        // The first word after the last key has been read as its alias.
        let has_sets = self.peek().is_any(&["SETS", "ROLLUP", "CUBE"]);
        let is_all = matches!(&keys[..], [key] if key.as_identifier().is_some_and(|it| it.eq_ignore_ascii_case("all")));
        let pipe = Pipe::Aggregate { keys: keys.len() };
        let items = [keys, aggregates].concat();
        if has_sets || is_all || items.iter().any(|item| item.contains(&mut is_beyond_aggregate)) {
            let class = "UNSUPPORTED_FEATURE.PIPE_OPERATOR_AGGREGATE_UNSUPPORTED_CASE";
            let message = "AGGREGATE takes no ALL, grouping sets or window functions.";
            return Err(Error::new(class, message).at(self.since(items[0].span.start)));
        }
        Ok(self.projection(items, pipe, input, start))
    }
}

/// `query`, such that a sort of it sees its columns alone, and not those of a select's input.
fn sealed(query: Query) -> Query {
    if !matches!(query.relation(), Relation::Select(_)) {
        return query;
    }
    let span = query.span;
    Query::new(Relation::With { tables: vec![], recursive: false, body: query }, span)
}

fn left_input(query: &Query) -> Option<&Query> {
    match query.relation() {
        Relation::Join { left: input, .. } | Relation::Generate { input, .. } => Some(input),
        Relation::BestMatch(join) => Some(&join.left),
        Relation::Pivot(pivot) => Some(&pivot.input),
        Relation::Unpivot(unpivot) => Some(&unpivot.input),
        _ => None,
    }
}

fn is_beyond_aggregate(expression: &Expression) -> bool {
    let Kind::Call(call) = &expression.kind else { return false };
    let name = call.name.last().to_lowercase();
    call.over.is_some() || ["rollup", "cube", "grouping", "grouping_id"].contains(&&*name)
}
