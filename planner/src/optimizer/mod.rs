//! Rewrites a logical plan into one that gives the same rows with less work.

mod collations;
mod equivalence;
mod executor;
mod expressions;
mod external_calls;
mod file_names;
mod join_order;
mod nested_fields;
mod properties;
mod renumber;
mod row_places;
mod rules;
#[cfg(test)]
mod tests;
mod unnest;
mod validate;

use firesteel_plan::logical::Plan;
use firesteel_types::settings::EXCLUDED_RULES;
use firesteel_types::{Error, Result};

use self::executor::{Batch, ExpressionRule, Optimizer, once, rules};
pub(crate) use self::expressions::is_lossless;
pub use self::properties::is_repeatable;
use self::rules::*;
use crate::QueryContext;

const EXPRESSIONS: &[ExpressionRule] = rules![
    inline_lets,
    fold_constants,
    propagate_nulls,
    simplify_casts,
    unwrap_casts,
    simplify_conditionals,
    simplify_booleans,
    factor_disjunctions,
    equalities_to_in,
];

const SIMPLIFY: Batch = Batch::Settle { name: "simplify", nodes: &[], expressions: EXPRESSIONS };

const OPERATORS: Batch = Batch::Settle {
    name: "operators",
    nodes: rules![
        propagate_empty,
        mirror_right_joins,
        simplify_outer_joins,
        outer_to_anti_join,
        push_filters,
        push_join_conditions,
        lift_aliases,
        collapse_projections,
        merge_unions,
        merge_limits,
        push_limits,
        remove_sorts,
        simplify_aggregates,
        remove_aggregates,
        remove_repeats,
        merge_windows,
    ],
    expressions: EXPRESSIONS,
};

const BATCHES: &[Batch] = &[
    once!(row_places),
    once!(prune_columns),
    SIMPLIFY,
    once!(unnest),
    once!(row_places),
    once!(extensions_to_projections),
    once!(add_fences),
    OPERATORS,
    once!(split_disjunctions),
    OPERATORS,
    once!(infer_filters),
    once!(expand_distinct),
    once!(windows_to_joins),
    once!(prune_columns),
    OPERATORS,
    once!(join_order),
    once!(prune_columns),
    once!(reduce_group_keys),
    once!(push_aggregates),
    once!(prune_columns),
    OPERATORS,
    once!(external_calls),
    once!(share_json_passes),
    once!(hoist_common_expressions),
    once!(remove_fences),
    once!(coalesce_branches),
    once!(optimize_subqueries),
];

/// Later phases count on these, so no setting excludes them.
const REQUIRED: &[&str] = &[
    "row_places",
    "unnest",
    "mirror_right_joins",
    "expand_distinct",
    "external_calls",
    "remove_fences",
    "optimize_subqueries",
];

/// Keeps the ids, order and names of the output columns. The result has no lateral join, no
/// fence, no `DISTINCT` call and no subquery but uncorrelated scalar ones. The tables in `context` are
/// fitted to it, and so serve no other plan afterwards.
pub fn optimize(plan: Plan, context: &mut QueryContext) -> Result<Plan> {
    excluded_rules(context).iter().try_for_each(|name| check_excludable(name))?;
    let plan = collations::apply(plan, context)?;
    let plan = file_names::apply(plan, context)?;
    let plan = Optimizer::new(context, &|_| {}).optimize(plan)?;
    nested_fields::apply(&plan, &mut context.resources);
    Ok(plan)
}

fn check_excludable(name: &str) -> Result<()> {
    let mut optional: Vec<_> = BATCHES.iter().flat_map(Batch::rule_names).collect();
    optional.retain(|rule| !REQUIRED.contains(rule));
    if name == "*" || optional.contains(&name) {
        return Ok(());
    }
    optional.sort_unstable();
    optional.dedup();
    let message = format!(
        "firesteel.optimizer.excludedRules cannot have '{name}'. It takes * or any of: {}.",
        optional.join(", ")
    );
    Err(Error::new("INVALID_CONF_VALUE", message))
}

/// The rules that do not run, by name or as `*`.
fn excluded_rules(context: &QueryContext) -> Vec<String> {
    let list = context.settings.get(EXCLUDED_RULES).unwrap_or_default();
    list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}
