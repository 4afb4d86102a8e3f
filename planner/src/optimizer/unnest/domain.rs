//! The values that the outer query's columns take, for subqueries that no equality ties to them.

use firesteel_functions::{Accumulator, EvalMode, Nulls};
use firesteel_plan::logical::{AggregateCall, Attribute, JoinKind, NamedExpr, Node, Plan};
use firesteel_plan::{Call, ColumnId, Expr, Op};
use firesteel_types::{DataType, Error, Result};

use crate::QueryContext;
use crate::optimizer::expressions::{accumulate, named, terms_of, uses_only};
use crate::optimizer::properties::is_repeatable;
use crate::optimizer::renumber::renumber;

/// Has each combination of values that `columns` take in `outer` once, and perhaps others. Its
/// columns are new, and in the order of `columns`.
pub fn domain(outer: &Plan, columns: &[ColumnId], context: &QueryContext) -> Result<Plan> {
    let source = covering(outer, columns);
    if !is_repeatable(&source) {
        return Err(Error::not_implemented(
            "A subquery that depends on a nondeterministic value other than by equality",
        ));
    }
    let values: Vec<_> = columns.iter().filter_map(|id| source.column(*id)).cloned().collect();
    let (mut keys, mut calls) = (vec![], vec![]);
    for column in &values {
        let identity = identity(column.expr());
        if identity == column.expr() {
            keys.push(column.passed_through());
        } else {
            keys.push(named("bytes", identity, context));
            calls.push(accumulate(Accumulator::AnyValue, column.expr(), context));
        }
    }
    let mut kept = calls.iter().map(AggregateCall::column).collect::<Vec<_>>().into_iter();
    let value = |(column, key): (&Attribute, &NamedExpr)| match key.id == column.id {
        true => Some(key.passed_through()),
        false => Some(named(&column.name, kept.next()?, context)),
    };
    let columns = values.iter().zip(&keys).filter_map(value).collect();
    let has_maps = !calls.is_empty();
    let groups = source.aggregate(keys, calls);
    Ok(renumber(&if has_maps { groups.project(columns) } else { groups }, context))
}

/// Something that can be compared in the place of `value`, which a map or a variant cannot.
pub fn identity(value: Expr) -> Expr {
    if !value.data_type.contains(&|part| matches!(part, DataType::Map(..) | DataType::Variant)) {
        return value;
    }
    let call = Call::new("$bytes", EvalMode::Ansi, Nulls::Propagate, false);
    Expr::new(Op::Call(call), [value], DataType::Binary)
}

/// Leaves out the upper nodes that add nothing to `columns`, or that might pick other rows when
/// they run a second time.
fn covering(mut plan: &Plan, columns: &[ColumnId]) -> Plan {
    let has_all = |plan: &Plan| columns.iter().all(|id| plan.column(*id).is_some());
    let mut terms = Vec::new();
    loop {
        plan = match plan.node() {
            Node::Sort { input, .. } | Node::Limit { input, .. } | Node::Hint { input, .. } => {
                input
            }
            Node::Project { input, .. } | Node::Extend { input, .. } if has_all(input) => input,
            Node::Filter { condition, input } => {
                terms.splice(..0, terms_of(condition).into_iter().filter(|t| t.is_deterministic()));
                input
            }
            Node::Join {
                kind: JoinKind::LeftOuter | JoinKind::Single | JoinKind::Mark(_),
                left,
                ..
            } if has_all(left) => left,
            _ => break,
        };
        terms.retain(|term| uses_only(term, plan));
    }
    plan.filter(terms)
}
