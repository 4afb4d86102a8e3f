//! Calls of aggregate functions. Each becomes an expression over columns that a level's
//! `Aggregate` node will define.

use std::sync::Arc;

use firesteel_functions::{Accumulator, Definition, KeyOrder, WindowFunction, find_function};
use firesteel_plan::logical::{AggregateCall, NamedExpr};
use firesteel_plan::{ColumnId, Expr};
use firesteel_types::settings::{
    COUNTS_QUALIFIED_STAR, COUNTS_WITHOUT_ARGUMENTS, GROUPING_ID_IS_INT,
};
use firesteel_types::{DataType, Error, Result, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Analyzer;
use super::call::{Expansion, unsupported_syntax};
use super::expression::is_repeatable;
use super::grouping::SubqueryKey;
use super::names::{Clause, Level};
use super::window::Over;
use crate::unresolved::{Expression, ExpressionKind, FunctionCall};

/// The functions whose second argument `IGNORE NULLS` sets.
const SKIP_NULLS: [&str; 8] = [
    "any_value",
    "array_agg",
    "collect_list",
    "collect_set",
    "first",
    "first_value",
    "last",
    "last_value",
];

/// What makes calls equal: the accumulator, its arguments, `DISTINCT`, the filter and the type.
type CallKey = (Accumulator, Vec<Expr>, bool, Option<Expr>, DataType);

#[derive(Default)]
pub struct Aggregation {
    pub calls: Vec<AggregateCall>,
    shared: FxHashMap<CallKey, ColumnId>,
    /// Arguments that must be evaluated just once, before the aggregate.
    pub inputs: Vec<NamedExpr>,
    /// The uses of `grouping` and `grouping_id`, each with its arguments.
    pub grouping_calls: Vec<(NamedExpr, Vec<Expr>)>,
    /// The columns that `calls` and `grouping_calls` define.
    pub results: FxHashSet<ColumnId>,
    pub keys: Vec<NamedExpr>,
    pub key_positions: FxHashMap<Expr, usize>,
    /// The position of a group's grouping set, once the input is grouped by sets.
    pub set_number: Option<Expr>,
    pub subquery_keys: Vec<SubqueryKey>,
    /// Whether the arguments of an aggregate function are being resolved.
    pub in_arguments: bool,
    /// A condition that applies to every call, beside its own `FILTER`.
    pub filter: Option<Expr>,
}

impl Aggregation {
    pub fn has_key(&self, expr: &Expr) -> bool {
        self.key_positions.contains_key(expr)
    }

    pub fn is_used_by(&self, expr: &Expr) -> bool {
        !self.results.is_empty() && expr.free_columns().iter().any(|id| self.results.contains(id))
    }
}

/// What applies to every accumulator of one call.
pub struct Modifiers {
    /// The position of the level that aggregates.
    pub level: usize,
    pub name: Arc<str>,
    pub distinct: bool,
    pub filter: Option<Expr>,
    pub over: Option<Over>,
    pub span: Span,
}

impl Level {
    fn has_aggregates(&self) -> bool {
        matches!(self.clause, Clause::Select | Clause::Having { .. } | Clause::OrderBy)
            || self.windows.in_arguments
    }
}

impl Clause {
    fn refuse_aggregate(self, name: &str) -> Error {
        let (class, place) = match self {
            Self::Where => ("INVALID_WHERE_CONDITION", "in WHERE; use HAVING"),
            Self::GroupBy => ("GROUP_BY_AGGREGATE", "in GROUP BY"),
            Self::Qualify => ("QUALIFY_AGGREGATE_NOT_ALLOWED", "in QUALIFY; use its alias"),
            Self::Values => {
                ("INVALID_INLINE_TABLE.CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE", "in VALUES")
            }
            _ => ("UNSUPPORTED_EXPR_FOR_OPERATOR", "here"),
        };
        Error::new(class, format!("The aggregate function `{name}` is not allowed {place}."))
    }
}

impl Analyzer<'_> {
    pub(super) fn aggregate(
        &mut self,
        name: &str,
        definition: &Definition,
        call: &FunctionCall,
        args: &[Expression],
        span: Span,
    ) -> Result<Expr> {
        if !call.within_group.is_empty() {
            ordered_form(name)?;
        }
        let was_in_arguments =
            std::mem::replace(&mut self.level_mut().aggregation.in_arguments, true);
        let mut args = self.aggregate_arguments(name, call, args)?;
        let mut filter =
            call.filter.as_ref().map(|filter| self.aggregate_filter(filter)).transpose()?;
        self.level_mut().aggregation.in_arguments = was_in_arguments;

        let level = self.aggregating_level(name, args.iter().chain(&filter))?;
        if args.iter().any(|arg| self.levels[level].aggregation.is_used_by(arg)) {
            let message =
                format!("`{name}` has another aggregate in its arguments; use a subquery.");
            return Err(Error::new("NESTED_AGGREGATE_FUNCTION", message));
        }
        if args.iter().any(|arg| self.levels[level].is_after_grouping(arg)) {
            let message = format!(
                "`{name}` cannot aggregate a window function or a generator; use a subquery."
            );
            return Err(Error::new("_LEGACY_ERROR_TEMP_1031", message));
        }
        for arg in args.iter_mut().chain(&mut filter).filter(|arg| !is_repeatable(arg)) {
            let input = self.define(&name.into(), arg.clone());
            *arg = input.column();
            self.levels[level].aggregation.inputs.push(input);
        }
        let modifiers = Modifiers {
            level,
            name: name.into(),
            distinct: call.distinct,
            filter,
            over: None,
            span,
        };
        self.bind_aggregate(name, definition, call, args, &modifiers)
    }

    /// The aggregate as an expression over its accumulators.
    pub(super) fn bind_aggregate(
        &mut self,
        name: &str,
        definition: &Definition,
        call: &FunctionCall,
        args: Vec<Expr>,
        modifiers: &Modifiers,
    ) -> Result<Expr> {
        let (mode, arguments, span) = (self.mode(), self.arguments(name, &args), modifiers.span);
        let (declared, definition) = match call.within_group.is_empty() {
            true => (name, definition),
            false => ordered_form(name)?,
        };
        match definition {
            Definition::Aggregate(bind) => {
                let overload = bind(&self.request(name, &arguments, mode))?;
                let args = self.cast_arguments(name, args, &overload.parameters)?;
                let (name, bound) = (declared.into(), self.arguments(name, &args));
                let accumulator = Accumulator::Custom { name, args: bound, mode };
                Ok(self.accumulate(accumulator, args, overload.result, modifiers))
            }
            Definition::Expansion { bind, .. } => {
                let term = bind(&self.request(name, &arguments, mode))?;
                self.term(&term, &Expansion { args: &args, mode, span, modifiers: Some(modifiers) })
            }
            _ => Err(Error::internal(format!("{name} is no aggregate"))),
        }
    }

    pub(super) fn aggregate_arguments(
        &mut self,
        name: &str,
        call: &FunctionCall,
        args: &[Expression],
    ) -> Result<Vec<Expr>> {
        let settings = &self.context.environment.settings;
        let mut resolved = match args {
            [] if name == "count" && settings.get(COUNTS_WITHOUT_ARGUMENTS) => {
                vec![Expr::null(DataType::Int)]
            }
            [] if name == "count" => {
                return Err(Error::new("WRONG_NUM_ARGS.WITH_SUGGESTION", "Write count(*)."));
            }
            [only] if name == "count" && !call.distinct && only.is_bare_star() => vec![],
            [Expression { kind: ExpressionKind::Star(star), .. }]
                if name == "count"
                    && !call.distinct
                    && star.qualifier.is_some()
                    && star.pattern.is_none()
                    && !settings.get(COUNTS_QUALIFIED_STAR) =>
            {
                let class = "INVALID_USAGE_OF_STAR_WITH_TABLE_IDENTIFIER_IN_COUNT";
                return Err(Error::new(class, "Write count(*), or list the columns to count."));
            }
            _ => self.expanded(args)?,
        };
        match call.ignore_nulls {
            Some(ignore) if SKIP_NULLS.contains(&name) => resolved.push(Expr::boolean(ignore)),
            Some(_) => return Err(unsupported_syntax(name, "IGNORE NULLS or RESPECT NULLS")),
            None => {}
        }
        self.add_within_group(name, call, &mut resolved)?;
        Ok(resolved)
    }

    /// Appends the keys of `WITHIN GROUP` and their [`KeyOrder`]s.
    fn add_within_group(
        &mut self,
        name: &str,
        call: &FunctionCall,
        args: &mut Vec<Expr>,
    ) -> Result<()> {
        if call.distinct && ["mode", "percentile_cont", "percentile_disc"].contains(&name) {
            let class = "INVALID_WITHIN_GROUP_EXPRESSION.DISTINCT_UNSUPPORTED";
            return Err(Error::new(class, format!("`{name}` does not take DISTINCT.")));
        }
        if call.within_group.is_empty() {
            return Ok(());
        }
        for key in &call.within_group {
            let key = self.expression(&key.value)?;
            if call.distinct && args.first() != Some(&key) {
                let class = "INVALID_WITHIN_GROUP_EXPRESSION.MISMATCH_WITH_DISTINCT_INPUT";
                let message = format!("With DISTINCT, `{name}` can be ordered only by its value.");
                return Err(Error::new(class, message));
            }
            args.push(key);
        }
        let orders = call
            .within_group
            .iter()
            .map(|key| KeyOrder { descending: key.descending, nulls_first: key.nulls_first });
        args.push(Expr::literal(KeyOrder::encode(orders), DataType::Binary));
        Ok(())
    }

    pub(super) fn aggregate_filter(&mut self, filter: &Expression) -> Result<Expr> {
        let filter = self.expression(filter)?;
        let refusal = if self.level().aggregation.is_used_by(&filter) {
            ("INVALID_AGGREGATE_FILTER.CONTAINS_AGGREGATE", "FILTER cannot hold an aggregate.")
        } else if self.level().is_after_grouping(&filter) {
            (
                "INVALID_AGGREGATE_FILTER.CONTAINS_WINDOW_FUNCTION",
                "FILTER cannot hold a window function.",
            )
        } else if !filter.is_deterministic() {
            ("INVALID_AGGREGATE_FILTER.NON_DETERMINISTIC", "FILTER must be deterministic.")
        } else {
            return self.condition(filter, "INVALID_AGGREGATE_FILTER.NOT_BOOLEAN", "FILTER");
        };
        Err(Error::new(refusal.0, refusal.1).at(filter.span))
    }

    /// An aggregate belongs to the innermost query whose columns it uses.
    pub(super) fn aggregating_level<'e>(
        &self,
        name: &str,
        args: impl Iterator<Item = &'e Expr>,
    ) -> Result<usize> {
        let innermost = self.levels.len() - 1;
        let used: Vec<_> = args.filter(|_| innermost > 0).flat_map(Expr::free_columns).collect();
        let owner =
            self.levels.iter().rposition(|level| used.iter().any(|id| level.scope.has(*id)));
        let (owner, here) = (owner.unwrap_or(innermost), self.level().clause);
        let is_condition = matches!(here, Clause::Where | Clause::Having { .. });
        match self.levels[owner].has_aggregates() {
            true if owner == innermost || is_condition => Ok(owner),
            _ if owner == innermost => Err(here.refuse_aggregate(name)),
            false if here == Clause::Where => Err(here.refuse_aggregate(name)),
            _ => {
                let class = "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.CORRELATED_REFERENCE";
                let message =
                    format!("Here `{name}` cannot aggregate only an outer query's columns.");
                Err(Error::new(class, message))
            }
        }
    }

    /// The column with this accumulator's result, which equal accumulators share.
    pub(super) fn accumulate(
        &mut self,
        accumulator: Accumulator,
        mut args: Vec<Expr>,
        data_type: DataType,
        modifiers: &Modifiers,
    ) -> Expr {
        if let Some(over) = &modifiers.over {
            let function = WindowFunction::Accumulate(accumulator);
            return self.window_column(function, args, data_type, modifiers, over);
        }
        let aggregation = &mut self.levels[modifiers.level].aggregation;
        let distinct = modifiers.distinct
            && !matches!(accumulator, Accumulator::Min | Accumulator::Max | Accumulator::AnyValue);
        if accumulator == Accumulator::Count && !distinct {
            args.retain(|arg| arg.as_literal().is_none_or(|value| value.is_null()));
        }
        let filters: Vec<_> = aggregation.filter.iter().chain(&modifiers.filter).cloned().collect();
        let filter = (!filters.is_empty()).then(|| Expr::and(filters));
        let key = (accumulator, args, distinct, filter, data_type.clone());
        let id = *aggregation.shared.entry(key).or_insert_with_key(|key| {
            let (accumulator, args, distinct, filter, data_type) = key.clone();
            let (id, span) = (self.context.new_column(), modifiers.span);
            let name = if accumulator == Accumulator::Count {
                "count".into()
            } else {
                modifiers.name.clone()
            };
            let call =
                AggregateCall { id, name, accumulator, args, distinct, filter, data_type, span };
            aggregation.calls.push(call);
            aggregation.results.insert(id);
            id
        });
        Expr::column(id, data_type)
    }

    pub(super) fn grouping_id_type(&self) -> DataType {
        let is_int = self.context.environment.settings.get(GROUPING_ID_IS_INT);
        if is_int { DataType::Int } else { DataType::Long }
    }

    /// A column with one bit for each of `keys`, or for all keys, that its grouping set lacks.
    pub(super) fn grouping_call(&mut self, keys: Vec<Expr>, data_type: DataType) -> Result<Expr> {
        let column = self.define(&"grouping".into(), Expr::null(data_type));
        let level = self.level_mut();
        if !level.has_aggregates() || level.aggregation.in_arguments {
            return Err(misplaced_grouping());
        }
        let calls = &mut level.aggregation.grouping_calls;
        let same = calls.iter().find(|(known, args)| known.expr == column.expr && *args == keys);
        if let Some((known, _)) = same {
            return Ok(known.column());
        }
        level.aggregation.results.insert(column.id);
        calls.push((column.clone(), keys));
        Ok(column.column())
    }
}

/// The name and the definition of what `name` stands for before `WITHIN GROUP`.
fn ordered_form(name: &str) -> Result<(&'static str, &'static Definition)> {
    let function = find_function(&format!("${name}_within_group"));
    let function = function.ok_or_else(|| unsupported_syntax(name, "WITHIN GROUP"))?;
    Ok((function.names[0], &function.definition))
}

pub fn misplaced_grouping() -> Error {
    let message = "`grouping` and `grouping_id` describe the result of GROUPING SETS, ROLLUP \
                 or CUBE.";
    Error::new("UNSUPPORTED_GROUPING_EXPRESSION", message)
}
