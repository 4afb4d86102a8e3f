//! `TRANSFORM`. Expressions make a line of each row, a batch operator pipes the lines through the
//! script and splits those that come back, and other expressions give the fields their types.

use std::rc::Rc;

use firesteel_plan::Expr;
use firesteel_plan::logical::{Hint, Node, Plan};
use firesteel_types::settings::{CATALOG_IMPLEMENTATION, STORED_SCRIPTS};
use firesteel_types::{DataType, Error, Field, Result, Value};

use super::Analyzer;
use super::names::Clause;
use super::scope::{Resolved, Scope, ScopeColumn};
use super::script_text::{read_field, written_field};
use crate::DeclaredColumn;
use crate::unresolved::{Expression, RowFormat, Transform};

/// The name under which the expressions of [`script_text`](super::script_text) see their value.
const VALUE: &str = "value";

impl Analyzer<'_> {
    pub(super) fn transform(&mut self, transform: &Transform) -> Result<Resolved> {
        self.refuse_stored_script()?;
        let Transform { command, input_format, output_format, columns, input } = transform;
        let default = self.default_row_format(input_format.as_ref().or(output_format.as_ref()));
        let [input_format, output_format] =
            [input_format, output_format].map(|format| format.as_ref().unwrap_or(&default));
        let input = self.relation(input)?;
        let line = self.line_of(&input.scope, input_format)?;
        let operator = self.catalog.script(command, output_format, columns.len())?;
        let as_text = |column: &Field| Field::new(column.name.clone(), DataType::String).into();
        let texts: Vec<DeclaredColumn> = columns.iter().map(as_text).collect();
        let printed = self.applied(operator, vec![line], &texts, in_order(input.plan))?;
        let mut values = Vec::new();
        for (text, column) in printed.scope.columns.iter().zip(columns) {
            let value = self.typed_field(text, &column.data_type, output_format)?;
            values.push(self.define(&column.name, value));
        }
        Ok(Resolved::unqualified(printed.plan.project(values)))
    }

    /// Whoever reads a stored view or calls a stored function may not know what it runs.
    fn refuse_stored_script(&self) -> Result<()> {
        let is_stored = self.origin.as_ref().is_some_and(|origin| origin.namespace.is_some());
        if !is_stored || self.context.settings.get(STORED_SCRIPTS) {
            return Ok(());
        }
        let message = format!(
            "A stored view or function has a TRANSFORM, which would run a command. If you trust \
             it, set {} to true.",
            STORED_SCRIPTS.key()
        );
        Err(Error::new("SCRIPT_NOT_ALLOWED", message))
    }

    /// `other` is the format of the other direction, if the query names that.
    fn default_row_format(&self, other: Option<&RowFormat>) -> RowFormat {
        let plain = RowFormat::delimited();
        match self.context.settings.get_if_set(CATALOG_IMPLEMENTATION).as_deref() {
            Some("hive") => RowFormat::default_of_hive(),
            Some(_) => plain,
            None if other.is_some_and(|other| other.delimiter == plain.delimiter) => plain,
            // Nearly all scripts were written for Hive, and expect tabs.
            None => RowFormat { delimiter: "\t".to_owned(), ..plain },
        }
    }

    fn line_of(&mut self, row: &Scope, format: &RowFormat) -> Result<Expr> {
        let mut parts = vec![Expr::literal(Value::new(&*format.delimiter), DataType::String)];
        for column in row.visible() {
            let field = written_field(Expression::column(VALUE), &column.data_type, format)?;
            parts.push(self.of_column(column, &field)?);
        }
        self.call("concat_ws", parts, self.mode())
    }

    fn typed_field(
        &mut self,
        text: &ScopeColumn,
        to: &DataType,
        format: &RowFormat,
    ) -> Result<Expr> {
        if to.is_nested() && format.separators.is_none() {
            return self.call("from_json", vec![text.expr(), Expr::null(to.clone())], self.mode());
        }
        self.of_column(text, &read_field(Expression::column(VALUE), to, format)?)
    }

    /// Resolves an `expression` in which [`VALUE`] is `column`.
    fn of_column(&mut self, column: &ScopeColumn, expression: &Expression) -> Result<Expr> {
        let value = ScopeColumn::new(column.id, &VALUE.into(), &column.data_type);
        let scope = Scope::new(vec![value].into());
        self.within(&Rc::new(scope), Clause::Other, |this| this.expression(expression))
    }
}

/// Sorted rows go to one run of the script, unless the query has divided them itself. Otherwise the
/// rows of one key could be cut between two runs of a reducer.
fn in_order(input: Plan) -> Plan {
    let mut below = &input;
    while !matches!(below.node(), Node::Sort { .. }) {
        below = match (below.node(), &below.inputs()[..]) {
            (Node::Aggregate { .. } | Node::Window { .. } | Node::Hint { .. }, _) => return input,
            (_, [only]) => only,
            _ => return input,
        };
    }
    if below.has_requested_partitions() { input } else { input.hinted(Hint::Coalesce(1), vec![]) }
}
