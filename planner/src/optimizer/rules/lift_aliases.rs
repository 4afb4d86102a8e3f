//! Moves a projection that only renames from between two joins to above them, so that they can be
//! reordered together.

use firesteel_plan::logical::{Node, Plan};

use crate::optimizer::executor::Optimizer;
use crate::optimizer::expressions::{Substitution, definitions, substitute, substitute_in};

pub fn apply(plan: &Plan, _: &Optimizer<'_>) -> Option<Plan> {
    let Node::Join { .. } = plan.node() else { return None };
    let mut aliases = Substitution::default();
    let join = plan.map_inputs(&mut |input| {
        let Node::Project { columns, input } = input.node() else { return None };
        let joins = match input.node() {
            Node::Filter { input, .. } => input,
            _ => input,
        };
        let renames = || columns.iter().all(|column| column.expr.as_column().is_some());
        (matches!(joins.node(), Node::Join { .. }) && renames()).then(|| {
            aliases.extend(definitions(columns));
            input.clone()
        })
    })?;
    let output = plan.output().iter();
    let columns = output.map(|column| column.defined_as(substitute(&column.expr(), &aliases)));
    Some(substitute_in(&join, &aliases).project(columns.collect()))
}
