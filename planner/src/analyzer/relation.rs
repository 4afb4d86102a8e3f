//! The walk over relational operators, and those of them that need few words.

use std::rc::Rc;
use std::sync::Arc;

use firesteel_functions::coercion::can_cast_implicitly;
use firesteel_functions::find_function;
use firesteel_plan::logical::{Attribute, Node, Plan, RowCount, RowLimit};
use firesteel_plan::{Expr, Input, Op};
use firesteel_types::{DataType, Error, Result, Value, with_stack};

use super::Analyzer;
use super::call::built_in_name;
use super::expression::is_foldable;
use super::generator::is_generator;
use super::missing_functions::missing_function;
use super::names::Clause;
use super::scope::{Resolved, ScopeColumn};
use super::select::Order;
use super::streams::blaming_stream;
use crate::subqueries::has_subquery;
use crate::unresolved::{Expression, Name, Query, Relation};
use crate::{External, Routine, evaluate};

/// A stage has no more tasks than this.
const MOST_RANGE_PARTITIONS: i64 = 1 << 20;

/// Limits on a query once its views and common tables are written out.
const MAX_DEPTH: usize = 50_000;
const MAX_OPERATORS: usize = 1_000_000;

impl Analyzer<'_> {
    /// The plan whose output is the query's result.
    pub(super) fn plan(&mut self, query: &Query) -> Result<Plan> {
        let resolved = self.relation(query)?;
        Ok(self.finish(resolved))
    }

    pub(super) fn relation(&mut self, query: &Query) -> Result<Resolved> {
        (self.depth, self.operators) = (self.depth + 1, self.operators + 1);
        if self.depth > MAX_DEPTH || self.operators > MAX_OPERATORS {
            let message = format!(
                "With its views and common tables written out, the query has more than \
                 {MAX_OPERATORS} operators or is more than {MAX_DEPTH} deep."
            );
            return Err(self.error("FAILED_TO_PARSE_TOO_COMPLEX", message, query.span));
        }
        let span = self.place(query.span);
        let resolved = with_stack(|| self.with_join_hint(query.relation(), Self::operator_plan));
        self.depth -= 1;
        resolved.map_err(|error| error.at(span))
    }

    fn operator_plan(&mut self, relation: &Relation) -> Result<Resolved> {
        match relation {
            Relation::OneRow => Ok(Resolved::unqualified(Plan::one_row())),
            Relation::Table { name, options, as_of } => {
                let options = self.with_time_travel(options, as_of.as_deref())?;
                self.table(name, &options)
            }
            Relation::Path { path, options, as_of } => {
                let options = self.with_time_travel(options, as_of.as_deref())?;
                self.files(None, path, &options)
            }
            Relation::Opened { name, rows } => {
                Ok(self.scan(Arc::clone(rows), name).qualified(std::slice::from_ref(name)))
            }
            Relation::Changes(bound) => self.row_changes(bound),
            Relation::Values(rows) => self.values(rows),
            Relation::Function { name, args } => self.table_function(name, args),
            Relation::Alias { name, columns, input } => {
                let resolved = self.relation(input).map_err(|it| blaming_stream(it, input))?;
                aliased(resolved, name.as_ref(), columns, input)
            }
            Relation::Filter { condition, input } => {
                self.relation(input).and_then(|input| self.filter(input, condition))
            }
            Relation::Select(select) => self.select(select, Order::default()),
            Relation::Join { kind, condition, lateral, left, right } => {
                self.join(*kind, condition, *lateral, left, right)
            }
            Relation::SetOperation { operator, all, inputs } => {
                self.set_operation(*operator, *all, inputs)
            }
            Relation::Sort { keys, distribute_by, global, input } => {
                let order = Order { keys, distribute_by, is_global: *global };
                match input.relation() {
                    Relation::Select(select) => self.select(select, order),
                    _ => self.relation(input).and_then(|input| self.sort(input, order)),
                }
            }
            Relation::Limit { count, offset, input } => {
                self.limit(count.as_ref(), offset.as_ref(), input)
            }
            Relation::With { tables, recursive, body } => {
                self.with(tables, *recursive, |this| this.relation(body))
            }
            Relation::Unnest { arrays, has_ordinality } => {
                let generator = if *has_ordinality { "$unnest_with_ordinality" } else { "$unnest" };
                self.generated_table(generator, arrays)
            }
            Relation::BestMatch(join) => self.best_match_join(join),
            Relation::Transform(transform) => self.transform(transform),
            Relation::Watermark { time, input } => self.watermark(time, input),
            Relation::ChangeFeed { name, bounds } => self.changes(name, bounds),
            Relation::Metrics(metrics) => self.metric_view(metrics),
            Relation::Frame(frame) => self.data_frame(frame),
            Relation::Pivot(pivot) => self.pivot(pivot),
            Relation::Unpivot(unpivot) => self.unpivot(unpivot),
            Relation::Generate { call, outer, alias, columns, input } => {
                self.lateral_view(call, *outer, (alias, columns), input)
            }
        }
    }

    pub(super) fn filter(&mut self, input: Resolved, condition: &Expression) -> Result<Resolved> {
        let (Resolved { plan, scope }, time_window) =
            self.with_unnamed_time_window([condition], input)?;
        let condition = self.within(&scope, Clause::Where, |this| {
            this.level_mut().time_window = time_window;
            this.expression(condition)
        })?;
        let condition = self.filter_condition(condition, "WHERE")?;
        Ok(Resolved { plan: plan.filter(vec![condition]), scope })
    }

    /// Expressions that see no columns but those of enclosing queries.
    fn without_input(&mut self, expressions: &[Expression], clause: Clause) -> Result<Vec<Expr>> {
        self.within(&Rc::default(), clause, |this| this.expressions(expressions))
    }

    fn values(&mut self, written: &[Vec<Expression>]) -> Result<Resolved> {
        let width = written.first().map_or(0, Vec::len);
        let mut cells = vec![Vec::with_capacity(written.len()); width];
        for row in written {
            if row.len() != width {
                let message =
                    format!("This row has {} values, and the first has {width}.", row.len());
                let span = row.first().map(|first| first.span).unwrap_or_default();
                return Err(self.error("INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH", message, span));
            }
            for (column, cell) in cells.iter_mut().zip(self.without_input(row, Clause::Values)?) {
                if has_subquery(&cell) {
                    let class =
                        "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.SCALAR_SUBQUERY_IN_VALUES";
                    return Err(Error::new(class, "VALUES cannot hold a subquery.").at(cell.span));
                }
                if !cell.is_deterministic() || !cell.free_columns().is_empty() {
                    let class = "INVALID_INLINE_TABLE.CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE";
                    let message = "VALUES cannot hold columns or random values.";
                    return Err(Error::new(class, message).at(cell.span));
                }
                column.push(cell);
            }
        }
        let (mut columns, mut rows) = (vec![], vec![Vec::with_capacity(width); written.len()]);
        for (position, mut cells) in cells.into_iter().enumerate() {
            self.infer_from_others(&mut cells);
            let class = "INVALID_INLINE_TABLE.INCOMPATIBLE_TYPES_IN_INLINE_TABLE";
            let data_type = self.common_without_strings(&cells, class)?;
            for (row, cell) in rows.iter_mut().zip(cells) {
                row.push(self.coerce(cell, &data_type));
            }
            let name = written[0][position].alias().cloned();
            let name = name.unwrap_or_else(|| format!("col{}", position + 1).into());
            columns.push(self.new_attribute(name, data_type));
        }
        Ok(Resolved::unqualified(Plan::new(Node::Values { columns, rows })))
    }

    fn table_function(&mut self, name: &Name, args: &[Expression]) -> Result<Resolved> {
        match self.routine(name)?.as_deref() {
            Some(Routine::Sql(function, origin)) => {
                return self.inline_table(function, origin, args, self.place(name.span));
            }
            Some(Routine::External(External::Table(function))) => {
                return self.external_table(name.last(), &**function, args);
            }
            _ => {}
        }
        let name = built_in_name(name)?;
        if is_generator(&name) {
            return self.generated_table(&name, args);
        }
        if matches!(&*name, "table_changes" | "table_changes_by_path") {
            return self.change_feed(name.ends_with("path"), args);
        }
        if name == "collations" {
            return self.all_collations(args);
        }
        if let Some(error) = missing_function(&name) {
            return Err(error);
        }
        if name != "range" && find_function(&name).is_some() {
            let message = format!("`{name}` gives a value, not a table.");
            return Err(Error::new("NOT_A_TABLE_FUNCTION", message));
        }
        if name != "range" {
            let message = format!("There is no table function `{name}`.");
            return Err(Error::new("UNRESOLVABLE_TABLE_VALUED_FUNCTION", message));
        }
        let args = self.without_input(args, Clause::Other)?;
        let bounds =
            args.into_iter().map(|arg| self.range_argument(arg)).collect::<Result<Vec<_>>>()?;
        let (start, end, step, partitions) = match bounds[..] {
            [end] => (0, end, 1, None),
            [start, end] => (start, end, 1, None),
            [start, end, step] => (start, end, step, None),
            [start, end, step, count] if (1..=MOST_RANGE_PARTITIONS).contains(&count) => {
                (start, end, step, Some(count as u32))
            }
            [_, _, _, count] => {
                let most = MOST_RANGE_PARTITIONS;
                let message = format!("`range` takes 1 to {most} partitions, not {count}.");
                return Err(Error::new("FAILED_FUNCTION_CALL", message));
            }
            _ => {
                let message = format!("`range` takes 1 to 4 arguments, not {}.", bounds.len());
                return Err(Error::new("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message));
            }
        };
        if step == 0 {
            return Err(Error::new("FAILED_FUNCTION_CALL", "The step of `range` cannot be 0."));
        }
        let column = Attribute { nullable: false, ..self.new_attribute("id", DataType::Long) };
        Ok(Resolved::unqualified(Plan::new(Node::Range { column, start, end, step, partitions })))
    }

    fn range_argument(&mut self, arg: Expr) -> Result<i64> {
        let span = arg.span;
        if !is_foldable(&arg) {
            let message = "The arguments of `range` must be constants.";
            return Err(Error::new("NON_FOLDABLE_ARGUMENT", message).at(span));
        }
        if can_cast_implicitly(&arg.data_type, &DataType::Long, self.mode()) {
            let number = self.coerce(arg, &DataType::Long);
            if let Value::Int(number) = evaluate::constant(&number, &self.context.environment)? {
                return Ok(number as i64);
            }
        }
        let message = "The arguments of `range` must be numbers, and not NULL.";
        Err(Error::new("UNEXPECTED_INPUT_TYPE", message).at(span))
    }

    fn limit(
        &mut self,
        count: Option<&Expression>,
        offset: Option<&Expression>,
        input: &Query,
    ) -> Result<Resolved> {
        let Resolved { plan, scope } = self.relation(input)?;
        let rows = self.within(&scope, Clause::Other, |this| {
            let count = count.map(|count| this.row_count(count, "LIMIT")).transpose()?;
            let offset = offset.map(|offset| this.row_count(offset, "OFFSET")).transpose()?;
            if let (Some(RowCount::Fixed(count)), Some(RowCount::Fixed(offset))) = (count, offset)
                && count + offset > i32::MAX as u64
            {
                let message = "LIMIT and OFFSET together must fit an \"INT\".";
                return Err(Error::new("SUM_OF_LIMIT_AND_OFFSET_EXCEEDS_MAX_INT", message));
            }
            Ok(RowLimit { offset: offset.unwrap_or(RowCount::Fixed(0)), count })
        })?;
        Ok(Resolved { plan: Plan::new(Node::Limit { rows, input: plan }), scope })
    }

    fn row_count(&mut self, written: &Expression, clause: &str) -> Result<RowCount> {
        self.refuse_stored_functions(written, clause)?;
        let mut count = self.expression(written)?;
        self.infer(&mut count, &DataType::Long);
        let (class, fault) = match count.op {
            Op::Input(Input::Parameter(position)) if count.data_type.is_integral() => {
                return Ok(RowCount::Parameter(position));
            }
            _ if !is_foldable(&count) => {
                ("INVALID_LIMIT_LIKE_EXPRESSION.IS_UNFOLDABLE", "must be a constant or a parameter")
            }
            _ if count.data_type != DataType::Int => {
                ("INVALID_LIMIT_LIKE_EXPRESSION.DATA_TYPE", "must be an \"INT\"")
            }
            _ => match evaluate::constant(&count, &self.context.environment)? {
                Value::Int(count @ 0..) => return Ok(RowCount::Fixed(count as u64)),
                Value::Null => ("INVALID_LIMIT_LIKE_EXPRESSION.IS_NULL", "cannot be NULL"),
                _ => ("INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE", "cannot be negative"),
            },
        };
        Err(Error::new(class, format!("{clause} {fault}.")).at(count.span))
    }
}

/// `input`, which `query` gave, under new names.
pub fn aliased(
    mut input: Resolved,
    name: Option<&Arc<str>>,
    names: &[Arc<str>],
    query: &Query,
) -> Result<Resolved> {
    if !names.is_empty() {
        let count = input.scope.visible().count();
        if count != names.len() {
            let class = match query.relation() {
                Relation::Values(_) => "INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH",
                Relation::Function { .. } => "NUM_TABLE_VALUE_ALIASES_MISMATCH",
                _ => "ASSIGNMENT_ARITY_MISMATCH",
            };
            let message = format!("There are {} names for {count} columns.", names.len());
            return Err(Error::new(class, message));
        }
        let renamed = |(column, name): (&ScopeColumn, _)| {
            ScopeColumn::new(column.id, name, &column.data_type)
        };
        let columns = input.scope.visible().zip(names).map(renamed);
        let columns = columns.chain(input.scope.metadata().iter().cloned()).collect();
        input = Resolved::new(input.plan, columns);
    }
    Ok(input.qualified(name.map_or(&[], std::slice::from_ref)))
}
