//! `PIVOT`, as aggregates with filters, and `UNPIVOT`, as an `Expand`.

use std::sync::Arc;

use firesteel_functions::{Accumulator, cast};
use firesteel_plan::logical::{NamedExpr, Node, Plan};
use firesteel_plan::{Expr, Op};
use firesteel_types::{CompareOp, DataType, Error, Result, Value};
use rustc_hash::FxHashSet;

use super::Analyzer;
use super::aggregate::Modifiers;
use super::expression::is_foldable;
use super::names::{Clause, Level};
use super::scope::{Resolved, ScopeColumn};
use super::window::misplaced_window;
use crate::evaluate;
use crate::unresolved::{Expression, ExpressionKind, Pivot, Unpivot, joined};

impl Analyzer<'_> {
    pub(super) fn pivot(&mut self, pivot: &Pivot) -> Result<Resolved> {
        let input = self.relation(&pivot.input)?;
        let level = Level::new(&input.scope, Clause::Select, self.name_case());
        let (cells, mut level) = self.at_level(level, |this| this.pivot_cells(pivot))?;
        if !level.windows.is_empty() {
            return Err(misplaced_window(Clause::Other));
        }
        let aggregation = &mut level.aggregation;
        let args = aggregation.calls.iter().flat_map(|call| call.args.iter().chain(&call.filter));
        let args = args.chain(aggregation.inputs.iter().map(|input| &input.expr));
        let mut used: FxHashSet<_> = args.flat_map(Expr::free_columns).collect();
        let others: Vec<_> = input.scope.visible().filter(|of| !used.contains(&of.id)).collect();
        let keys = others.iter().filter(|key| used.insert(key.id));
        aggregation.keys = keys.map(|key| key.passed_through()).collect();
        let columns =
            others.into_iter().cloned().chain(cells.iter().map(ScopeColumn::of)).collect();
        Ok(Resolved::new(self.group(&input.plan, aggregation, None)?.extend(cells), columns))
    }

    /// One column for each value and aggregate.
    pub(super) fn pivot_cells(&mut self, pivot: &Pivot) -> Result<Vec<NamedExpr>> {
        let columns = self.expressions(&pivot.columns)?;
        if let Some(column) = columns.iter().find(|column| !column.data_type.is_orderable()) {
            let message =
                format!("A pivot cannot compare values of type {}.", column.data_type.quoted());
            return Err(Error::new("INCOMPARABLE_PIVOT_COLUMN", message).at(column.span));
        }
        let mut cells = vec![];
        for value in &pivot.values {
            let (label, test) = self.pivot_value(value, &columns)?;
            self.level_mut().aggregation.filter = Some(test);
            let results = pivot.aggregates.iter().map(|aggregate| self.pivot_aggregate(aggregate));
            let results = results.collect::<Result<Vec<_>>>()?;
            let is_flat =
                |of: &Expr| of.data_type.is_numeric() || of.data_type == DataType::Boolean;
            // With such results, Spark gives NULL for a cell without rows, even for a count.
            let has_rows = results.iter().all(is_flat).then(|| self.has_rows(value));
            for (aggregate, mut result) in pivot.aggregates.iter().zip(results) {
                if let Some(has_rows) = &has_rows {
                    result = self.case(vec![has_rows.clone(), result])?;
                }
                let name = match pivot.aggregates.len() {
                    1 => Arc::clone(&label),
                    _ => format!("{label}_{}", aggregate.column_name()).into(),
                };
                cells.push(self.define(&name, result));
            }
        }
        Ok(cells)
    }

    fn has_rows(&mut self, value: &Expression) -> Expr {
        let (level, span) = (self.levels.len() - 1, self.place(value.span));
        let modifiers = Modifiers {
            level,
            name: "count".into(),
            distinct: false,
            filter: None,
            over: None,
            span,
        };
        let rows = self.accumulate(Accumulator::Count, vec![], DataType::Long, &modifiers);
        Expr::compare(CompareOp::Greater, rows, Expr::long(0))
    }

    fn pivot_aggregate(&mut self, aggregate: &Expression) -> Result<Expr> {
        let result = self.expression(aggregate)?;
        if self.level().ungrouped_column(&result).is_some() {
            let message = "A pivot can use a column only inside an aggregate function.";
            return Err(Error::new("MISSING_AGGREGATION", message).at(result.span));
        }
        Ok(result)
    }

    /// The name for a value's cells, and the test for its rows.
    fn pivot_value(&mut self, value: &Expression, columns: &[Expr]) -> Result<(Arc<str>, Expr)> {
        let unnamed = value.unaliased();
        let is_row = columns.len() > 1 && matches!(unnamed.kind, ExpressionKind::Row);
        let parts =
            self.expressions(if is_row { &unnamed.args } else { std::slice::from_ref(unnamed) })?;
        let span = self.place(value.span);
        if !parts.iter().all(is_foldable) {
            return Err(
                Error::new("NON_LITERAL_PIVOT_VALUES", "A pivot's value is a constant.").at(span)
            );
        }
        let mismatch = || {
            let message = "This value does not have the type of the pivot's columns.";
            Error::new("PIVOT_VALUE_DATA_TYPE_MISMATCH", message).at(span)
        };
        if parts.len() != columns.len() {
            return Err(mismatch());
        }
        let (mut texts, mut tests) = (vec![], vec![]);
        for (part, column) in parts.into_iter().zip(columns) {
            let environment = &self.context.environment;
            texts.push(match evaluate::constant(&part, environment)? {
                Value::Null => "null".to_owned(),
                known => cast::to_text(known.datum(), &part.data_type, environment),
            });
            let part = self.cast(part, &column.data_type, self.mode()).map_err(|_| mismatch())?;
            tests.push(Expr::test(Op::NullSafeEq, [column.clone(), part]));
        }
        let text = joined(&texts, ", ");
        let text = if is_row { format!("{{{text}}}") } else { text.to_string() };
        Ok((value.alias().cloned().unwrap_or_else(|| text.into()), Expr::and(tests)))
    }

    pub(super) fn unpivot(&mut self, unpivot: &Unpivot) -> Result<Resolved> {
        let input = self.relation(&unpivot.input)?;
        let groups = self.within(&input.scope, Clause::Other, |this| {
            unpivot
                .groups
                .iter()
                .map(|(group, _)| this.expressions(group))
                .collect::<Result<Vec<_>>>()
        })?;
        if groups.iter().any(|group| group.len() != unpivot.value_columns.len()) {
            let message = "Each group of UNPIVOT needs one column for each value column.";
            return Err(Error::new("UNPIVOT_VALUE_SIZE_MISMATCH", message));
        }
        let used: FxHashSet<_> = groups.iter().flatten().filter_map(Expr::as_column).collect();
        let kept = input.scope.visible().filter(|column| !used.contains(&column.id));
        let mut columns: Vec<_> = kept
            .clone()
            .map(|of| self.new_attribute(of.name.clone(), of.data_type.clone()))
            .collect();
        columns.push(self.new_attribute(unpivot.name_column.clone(), DataType::String));
        let projection = |(group, alias): &(Vec<Expression>, Option<Arc<str>>)| -> Vec<_> {
            let names = joined(group.iter().map(Expression::column_name), "_").to_string();
            let label =
                Expr::literal(Value::new(alias.as_deref().unwrap_or(&names)), DataType::String);
            kept.clone().map(ScopeColumn::expr).chain([label]).collect()
        };
        let mut projections: Vec<_> = unpivot.groups.iter().map(projection).collect();
        let mut present = vec![];
        for (position, name) in unpivot.value_columns.iter().enumerate() {
            let cells: Vec<_> = groups.iter().map(|group| group[position].clone()).collect();
            let data_type =
                self.common_without_strings(&cells, "UNPIVOT_VALUE_DATA_TYPE_MISMATCH")?;
            for (row, cell) in projections.iter_mut().zip(cells) {
                row.push(self.coerce(cell, &data_type));
            }
            let column = self.new_attribute(name.clone(), data_type);
            present.push(Expr::test(Op::Not, [Expr::test(Op::IsNull, [column.expr()])]));
            columns.push(column);
        }
        let plan = Plan::new(Node::Expand { columns, projections, input: input.plan });
        let conditions = if unpivot.include_nulls { vec![] } else { vec![Expr::or(present)] };
        Ok(Resolved::unqualified(plan.filter(conditions)))
    }
}
