//! `EXECUTE IMMEDIATE`.

use std::cell::Cell;

use firesteel_planner::single_row::is_constant;
use firesteel_planner::unresolved::{Assigned, ExecuteImmediate, Expression, Parameter};
use firesteel_planner::{Query, Statement};
use firesteel_syntax::significant_tokens;
use firesteel_types::{DataType, Span, Value, with_stack};

use super::rows::Rows;
use crate::commands::{self, Output, single_row, variables};
use crate::planning::{Scope, guarded, unbound_parameter};
use crate::{Error, Result};

/// A text may execute itself.
const MAX_DEPTH: usize = 64;

/// The values after `USING`.
#[derive(Default)]
pub struct Arguments {
    values: Vec<(Value, DataType)>,
    names: Vec<Option<String>>,
}

impl Arguments {
    pub fn evaluate(scope: &Scope, row: &Query, names: &[Option<String>]) -> Result<Self> {
        Ok(Self { values: constants(scope, row)?, names: names.to_vec() })
    }

    /// The statement of `scope` with these in the places of its markers, and the scope for it.
    pub fn parse(&self, scope: Scope) -> Result<(Scope, Statement)> {
        let error = match self.bind(&scope) {
            Ok(statement) => return Ok((scope, statement)),
            Err(error) => error,
        };
        let may_be_for_a_marker = error.class() == "PARSE_SYNTAX_ERROR"
            || error.class() == "UNSUPPORTED_FEATURE.PARAMETER_MARKER_IN_UNEXPECTED_STATEMENT";
        if !may_be_for_a_marker || self.values.is_empty() {
            return Err(error);
        }
        let (sql, others) = self.pasted_into(&scope.sql);
        let scope = Scope { sql: sql.into(), ..scope };
        // A syntax error quotes what it finds, which may now be an argument.
        let statement = others.bind(&scope).map_err(|_| error)?;
        Ok((scope, statement))
    }

    /// `sql` with literals for the markers of strings and integers, and the arguments that are left.
    /// So they can stand where the grammar takes no expression, as after `LOCATION`.
    fn pasted_into(&self, sql: &str) -> (String, Self) {
        let tokens = Vec::from_iter(significant_tokens(sql));
        let (mut text, mut done, mut positions) = (String::new(), 0, 0..);
        let mut is_left = vec![true; self.values.len()];
        for (at, token) in tokens.iter().enumerate() {
            // Directly after a name or a bracket, a colon is that of a field or a path.
            let is_joined = at > 0
                && tokens[at - 1].end() == token.start
                && (tokens[at - 1].is_identifier() || tokens[at - 1].is_any(&[")", "]", ":"]));
            let (argument, end) = match tokens.get(at + 1) {
                _ if token.is("?") => (positions.next(), token.end()),
                Some(name) if token.is(":") && !is_joined => {
                    (self.names.iter().position(|it| it.as_deref() == Some(name.text)), name.end())
                }
                _ => continue,
            };
            let Some(index) = argument else { continue };
            let Some(literal) = self.values.get(index).and_then(literal_text) else { continue };
            text += &format!("{} {literal} ", &sql[done..token.start]);
            (done, is_left[index]) = (end, token.is(":"));
        }
        let pairs = self.values.iter().cloned().zip(self.names.iter().cloned()).zip(is_left);
        let (values, names) = pairs.filter(|(_, is_left)| *is_left).map(|(pair, _)| pair).unzip();
        (text + &sql[done..], Self { values, names })
    }

    fn bind(&self, scope: &Scope) -> Result<Statement> {
        let (has_named, has_positional) = (Cell::new(false), Cell::new(false));
        let missing = Cell::new(None);
        let bind = |marker: &Parameter| {
            let (found, label) = match marker {
                Parameter::Named(name) => {
                    has_named.set(true);
                    let found = self.names.iter().position(|it| it.as_deref() == Some(&**name));
                    (found, format!(":{name}"))
                }
                Parameter::Positional(at) => {
                    has_positional.set(true);
                    (Some(*at), format!("number {}", at + 1))
                }
            };
            // The parser goes on, since a mixture of markers is the mistake to report first.
            Ok(found.and_then(|at| self.values.get(at)).cloned().unwrap_or_else(|| {
                missing.set(missing.take().or(Some(label)));
                (Value::Null, DataType::Null)
            }))
        };
        let parsed = scope.parse_with(Some(&bind));
        if has_named.get() && has_positional.get() {
            let message = "A statement has either `?` or `:name` parameters, not both.";
            return Err(Error::new("INVALID_QUERY_MIXED_QUERY_PARAMETERS", message));
        }
        if has_named.get() && self.names.contains(&None) {
            let message = "The statement has `:name` parameters, so each argument needs a name.";
            return Err(Error::new("ALL_PARAMETERS_MUST_BE_NAMED", message));
        }
        match missing.take() {
            Some(label) => Err(unbound_parameter(&label)),
            None => Ok(parsed?.0),
        }
    }
}

fn literal_text((value, data_type): &(Value, DataType)) -> Option<String> {
    match (value, data_type) {
        (Value::Null, _) => None,
        (Value::Int(number), DataType::Int) => Some(number.to_string()),
        (_, string) if string.is_string() => {
            let text = value.datum().as_str().ok()?.replace('\\', "\\\\").replace('\'', "\\'");
            Some(format!("'{text}'"))
        }
        _ => None,
    }
}

fn constants(scope: &Scope, row: &Query) -> Result<Vec<(Value, DataType)>> {
    let analysis = scope.analyze_closed(row)?;
    if !is_constant(&analysis.plan) {
        let message = "This must be a constant, which may use variables but no subquery.";
        return Err(Error::new("UNSUPPORTED_EXPR_FOR_PARAMETER", message).at(row.span));
    }
    let types = Vec::from_iter(analysis.plan.output().iter().map(|it| it.data_type.clone()));
    let values = single_row(scope, analysis, &Vec::from_iter(&types), row.span)?;
    Ok(values.into_iter().zip(types).collect())
}

fn text_of(scope: &Scope, text: &Expression) -> Result<String> {
    let row = Query::row(vec![text.clone()]);
    let (mut value, mut data_type) = constants(scope, &row)?.remove(0);
    if scope.session.only_checks() && scope.analyze(&row)?.reads.has_unknown_variable() {
        value = Value::Null;
    }
    if data_type.non_binary_collation().is_none() {
        data_type = data_type.without_collations();
    }
    let (class, message) = match (value, data_type) {
        (Value::Null, DataType::String) => {
            ("NULL_QUERY_STRING_EXECUTE_IMMEDIATE", "The text to execute is NULL.".to_owned())
        }
        (value, DataType::String) => return Ok(value.datum().as_str()?.to_owned()),
        (_, other) => (
            "INVALID_EXPR_TYPE_FOR_QUERY_EXECUTE_IMMEDIATE",
            format!("The text to execute is of the type {other}, and not a string."),
        ),
    };
    Err(Error::new(class, message).at(text.span))
}

/// Hands the statement that `given` stands for to `run`. It sees no local variable, and its errors
/// are placed at its text.
pub fn with_inner<T>(
    scope: &Scope,
    given: &ExecuteImmediate,
    run: impl FnOnce(&Scope, Statement) -> Result<T>,
) -> Result<T> {
    let text = text_of(scope, &given.text)?;
    let arguments = match given.arguments.is_empty() {
        true => Arguments::default(),
        false => {
            Arguments::evaluate(scope, &Query::row(given.arguments.clone()), &given.argument_names)?
        }
    };
    in_other_text(&text, given.text.span, || match arguments.parse(scope.session.scope(&text))? {
        (_, Statement::Script(_)) => Err(Error::new(
            "SQL_SCRIPT_IN_EXECUTE_IMMEDIATE",
            "EXECUTE IMMEDIATE takes one statement, and no BEGIN ... END.",
        )),
        (_, statement) if !given.into.is_empty() && !matches!(statement, Statement::Query(_)) => {
            Err(Error::new("INVALID_STATEMENT_FOR_EXECUTE_INTO", "INTO needs a query."))
        }
        (inner, statement) => run(&inner, statement),
    })
}

/// Runs `work` on a `text` that the statement has computed at `span`.
pub fn in_other_text<T>(text: &str, span: Span, work: impl FnOnce() -> Result<T>) -> Result<T> {
    guarded(text, work).map_err(|error| error.unplaced().at(span))
}

/// What a statement has given.
pub enum Answer {
    OfQuery(Rows),
    OfCommand(Output),
}

pub fn answer(scope: &Scope, statement: Statement) -> Result<Answer> {
    answer_at_depth(scope, statement, 0)
}

fn answer_at_depth(scope: &Scope, statement: Statement, depth: usize) -> Result<Answer> {
    match statement {
        Statement::Query(query) => Rows::of(scope, &query).map(Answer::OfQuery),
        Statement::ExecuteImmediate(given) if given.into.is_empty() => {
            require_shallow(depth)?;
            with_inner(scope, &given, |inner, statement| {
                with_stack(|| answer_at_depth(inner, statement, depth + 1))
            })
        }
        Statement::ExecuteImmediate(given) => {
            let targets = variables::Targets::find(scope, &given.into)?;
            let row = with_inner(scope, &given, |inner, statement| match statement {
                Statement::Query(query) => targets.evaluate(inner, Assigned::Row(query)),
                _ => Err(Error::internal("INTO has no query")),
            })?;
            targets.assign(scope, row).map(|()| Answer::OfCommand(Output::default()))
        }
        command => commands::run(scope, command).map(Answer::OfCommand),
    }
}

pub fn require_shallow(depth: usize) -> Result<()> {
    if depth < MAX_DEPTH {
        return Ok(());
    }
    let message = format!("EXECUTE IMMEDIATE is nested more than {MAX_DEPTH} deep.");
    Err(Error::new("NESTED_EXECUTE_IMMEDIATE", message))
}
