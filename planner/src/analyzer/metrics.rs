//! Metric views, and `measure`.
//!
//! The view has a row for each of its source, and its plan keeps the source's columns. The column of
//! a measure has no values: `measure` finds the aggregates behind it, and asks for them again in the
//! query that it is in.

use std::rc::Rc;
use std::sync::Arc;

use firesteel_functions::{Accumulator, EvalMode};
use firesteel_plan::logical::{AggregateCall, NamedExpr, Plan};
use firesteel_plan::{ColumnId, Expr};
use firesteel_types::{DataType, Error, Field, MetadataValue, Result, Span, Value};
use rustc_hash::FxHashMap;

use super::Analyzer;
use super::aggregate::Modifiers;
use super::call::unsupported_syntax;
use super::names::{Clause, Level};
use super::scope::{Resolved, Scope, ScopeColumn};
use crate::Origin;
use crate::unresolved::{Expression, FunctionCall, Metrics};

/// The key of a column's metadata under which Spark says that it is a `dimension` or a `measure`.
const ROLE: &str = "metric_view.type";

/// By the id of its column.
pub type Measures = FxHashMap<ColumnId, Rc<Measure>>;

pub struct Measure {
    /// Over the results of `calls`.
    value: Expr,
    calls: Vec<AggregateCall>,
    /// That of its view.
    origin: Option<Arc<Origin>>,
}

impl Analyzer<'_> {
    pub(super) fn metric_view(&mut self, metrics: &Metrics) -> Result<Resolved> {
        let span = self.place(metrics.span);
        let around = self.view_span.replace(span);
        let resolved = self.dimensions_and_measures(metrics);
        self.view_span = around;
        resolved
    }

    fn dimensions_and_measures(&mut self, metrics: &Metrics) -> Result<Resolved> {
        let mut source = self.relation(&metrics.source)?;
        if let Some(filter) = &metrics.filter {
            source = self.filter(source, filter)?;
        }
        let values =
            self.within(&source.scope, Clause::GroupBy, |it| it.expressions(&metrics.dimensions))?;
        let dimensions = metrics.dimensions.iter().zip(values);
        let dimensions = dimensions.map(|(it, value)| self.define(&it.column_name(), value));
        let dimensions = Vec::from_iter(dimensions);
        let mut columns = Vec::from_iter(dimensions.iter().map(ScopeColumn::of));

        // As in Spark, a dimension hides the source's column of its name from the measures.
        let is_hidden = |name: &str| columns.iter().any(|it| self.name_case().same(&it.name, name));
        let others = source.scope.columns.iter().filter(|column| !is_hidden(&column.name));
        let seen = others.chain(&columns).cloned().collect();
        let Resolved { mut plan, scope } = Resolved::new(source.plan.extend(dimensions), seen);
        for written in &metrics.measures {
            let (measure, inputs) = self.defined_measure(written, &scope)?;
            let column = self.measure_column(&written.column_name(), &measure.value.data_type)?;
            self.measures.insert(column.id, Rc::new(measure));
            columns.push(ScopeColumn::of(&column));
            plan = plan.extend(inputs.into_iter().chain([column]).collect());
        }
        for (column, name) in columns.iter_mut().zip(&metrics.names) {
            column.name = Arc::clone(name);
        }
        Ok(Resolved::new(plan, columns))
    }

    /// With the arguments that must be evaluated just once, before its aggregates.
    fn defined_measure(
        &mut self,
        written: &Expression,
        scope: &Rc<Scope>,
    ) -> Result<(Measure, Vec<NamedExpr>)> {
        let level = Level::new(scope, Clause::Select, self.name_case());
        let (value, level) = self.at_level(level, |this| this.expression(written))?;
        let name = written.column_name();
        if !level.windows.is_empty() || !level.aggregation.grouping_calls.is_empty() {
            let feature = format!("A window or a grouping function, as in the measure `{name}`,");
            return Err(Error::not_implemented(feature));
        }
        if value.free_columns().iter().any(|id| scope.has(*id)) {
            let message = format!("The measure `{name}` has a column outside its aggregates.");
            return Err(Error::new("MISSING_GROUP_BY", message));
        }
        let measure =
            Measure { value, calls: level.aggregation.calls, origin: self.origin.clone() };
        Ok((measure, level.aggregation.inputs))
    }

    /// It fails if a query reads it, and is pruned otherwise.
    fn measure_column(&mut self, name: &Arc<str>, data_type: &DataType) -> Result<NamedExpr> {
        let message = format!(
            "`{name}` is a measure. Read it as measure({name}), straight from its metric view."
        );
        let message = Expr::literal(Value::new(&*message), DataType::String);
        let failure = self.call("raise_error", vec![message], self.mode())?;
        let value = self.cast(failure, data_type, EvalMode::Ansi)?;
        let column = self.define(name, value);
        let metadata = [(ROLE.to_owned(), MetadataValue::Text("measure".to_owned()))].into();
        self.declare(column.id, &Field { metadata, ..Field::new(name.clone(), data_type.clone()) });
        Ok(column)
    }

    /// A call of `measure`.
    pub(super) fn measure(
        &mut self,
        call: &FunctionCall,
        args: &[Expression],
        span: Span,
    ) -> Result<Expr> {
        let [written] = args else {
            let message = format!("`measure` takes 1 argument, not {}.", args.len());
            return Err(Error::new("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message));
        };
        let unfiltered = FunctionCall { filter: None, ..call.clone() };
        if let Some(modifier) = unfiltered.modifier().or(call.over.as_ref().map(|_| "OVER")) {
            return Err(unsupported_syntax("measure", modifier));
        }
        let aggregation = &mut self.level_mut().aggregation;
        if std::mem::replace(&mut aggregation.in_arguments, true) {
            let message = "`measure` is an aggregate, and so cannot be in another.";
            return Err(Error::new("NESTED_AGGREGATE_FUNCTION", message));
        }
        let column = self.expression(written)?;
        let filter = call.filter.as_ref().map(|it| self.aggregate_filter(it)).transpose()?;
        self.level_mut().aggregation.in_arguments = false;
        let level = self.aggregating_level("measure", std::iter::once(&column))?;
        let modifiers =
            Modifiers { level, name: "measure".into(), distinct: false, filter, over: None, span };

        let role = self.declaration(&column).and_then(|field| field.metadata.get(ROLE).cloned());
        match column.as_column().and_then(|id| self.measures.get(&id)).cloned() {
            Some(measure) => self.aggregated_again(&measure, &modifiers),
            // A DataFrame's step is first checked against only the columns of its input.
            None if role == Some(MetadataValue::Text("measure".to_owned())) => {
                let data_type = column.data_type.clone();
                Ok(self.accumulate(Accumulator::AnyValue, vec![column], data_type, &modifiers))
            }
            None => Err(no_measure(written)),
        }
    }

    fn aggregated_again(&mut self, measure: &Measure, modifiers: &Modifiers) -> Result<Expr> {
        let settings = match &measure.origin {
            Some(origin) => Some(self.under(origin, modifiers.span, |_| Ok(()))?.1),
            None => None,
        };
        let pinned = |expr: &Expr| match &settings {
            Some(settings) => settings.apply_to(expr.clone()),
            None => expr.clone(),
        };
        let mut results = FxHashMap::default();
        for call in &measure.calls {
            let filters = call.filter.iter().map(pinned).chain(modifiers.filter.clone());
            let filters = Vec::from_iter(filters);
            let modifiers = Modifiers {
                name: Arc::clone(&call.name),
                distinct: call.distinct,
                filter: (!filters.is_empty()).then(|| Expr::and(filters)),
                over: None,
                ..*modifiers
            };
            let (accumulator, data_type) = (call.accumulator.clone(), call.data_type.clone());
            let args = call.args.iter().map(pinned).collect();
            results.insert(call.id, self.accumulate(accumulator, args, data_type, &modifiers));
        }
        if results.is_empty() {
            // Even a constant measure has one row for each group.
            self.accumulate(Accumulator::Count, vec![], DataType::Long, modifiers);
        }
        let value = pinned(&measure.value);
        Ok(value.replace(&mut |part| results.get(&part.as_column()?).cloned()).unwrap_or(value))
    }

    /// Fails if a select list has come between a metric view and a call of `measure`.
    pub(super) fn check_measures(&self, plan: &Plan) -> Result<()> {
        if self.measures.is_empty() {
            return Ok(());
        }
        let lost = plan.free_columns();
        let calls = self.measures.values().flat_map(|measure| &measure.calls);
        let inputs = calls.flat_map(|call| call.args.iter().chain(&call.filter));
        if inputs.flat_map(Expr::free_columns).any(|id| lost.contains(&id)) {
            let message = "`measure` must be in the query whose FROM has the metric view.";
            return Err(Error::new("UNSUPPORTED_EXPR_FOR_OPERATOR", message));
        }
        Ok(())
    }
}

fn no_measure(written: &Expression) -> Error {
    let message = format!("`measure` takes a measure of a metric view, which {written} is not.");
    Error::new("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", message)
}
