//! The values that the outer query's columns take, for subqueries that no equality ties to them.

use firesteel_plan::ColumnId;
use firesteel_plan::logical::{JoinKind, Node, Plan};
use firesteel_types::{DataType, Error, Result};

use super::renumber::renumber;
use crate::QueryContext;
use crate::optimizer::expressions::{terms_of, uses_only};
use crate::optimizer::properties::is_repeatable;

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
    let is_map = |part: &DataType| matches!(part, DataType::Map(..));
    if values.iter().any(|column| column.data_type.contains(&is_map)) {
        return Err(Error::not_implemented("A subquery that depends on a map in this way"));
    }
    let keys = values.iter().map(|column| column.passed_through()).collect();
    Ok(renumber(&source.aggregate(keys, vec![]), context))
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
            Node::Project { input, .. } if has_all(input) => input,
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
