//! Turns an `Extend` into a projection, with which the other rules can do more, as long as listing
//! the columns of its input does not make the plan much larger.

use firesteel_plan::logical::{NamedExpr, Node, Plan};
use firesteel_types::{Result, with_stack};

use crate::optimizer::executor::Optimizer;
use crate::optimizer::expressions::{ColumnSet, uses_any};

/// So many columns may be listed for each one that is computed.
const LISTED_FOR_EACH_COMPUTED: usize = 8;
/// Besides, a plan may list so many.
const MOST_LISTED: usize = 10_000;

pub fn apply(plan: &Plan, _: &Optimizer<'_>) -> Result<Option<Plan>> {
    Ok(rewrite(plan, &mut { MOST_LISTED }))
}

fn rewrite(plan: &Plan, budget: &mut usize) -> Option<Plan> {
    let (mut extensions, mut below) = (Vec::new(), plan);
    while let Node::Extend { columns, input } = below.node() {
        extensions.push(columns);
        below = input;
    }
    if extensions.is_empty() {
        return plan.map_inputs(&mut |input| rewrite(input, budget));
    }
    let mut input = with_stack(|| rewrite(below, budget)).unwrap_or_else(|| below.clone());
    // Extensions that do not use one another are computed side by side.
    let (mut layer, mut defined) = (Vec::new(), ColumnSet::default());
    for columns in extensions.into_iter().rev() {
        if columns.iter().any(|column| uses_any(&column.expr, |id| defined.contains(&id))) {
            input = extended(input, std::mem::take(&mut layer), budget);
            defined.clear();
        }
        defined.extend(columns.iter().map(|column| column.id));
        layer.extend_from_slice(columns);
    }
    Some(extended(input, layer, budget))
}

fn extended(input: Plan, columns: Vec<NamedExpr>, budget: &mut usize) -> Plan {
    let excess = input.output().len().saturating_sub(LISTED_FOR_EACH_COMPUTED * columns.len());
    if excess > *budget {
        return Plan::new(Node::Extend { columns, input });
    }
    *budget -= excess;
    input.extend(columns)
}
