//! Turns subqueries and lateral joins into plain joins, innermost first. Only uncorrelated scalar
//! subqueries stay.

mod decorrelate;
mod domain;
mod limit;
mod subqueries;

use firesteel_plan::logical::{Attribute, JoinKind, Node, Plan};
use firesteel_plan::{Expr, Op, Subquery, SubqueryKind};
use firesteel_types::{Error, Result, with_stack};

use self::decorrelate::{Decorrelator, has_one_row};
use self::subqueries::Host;
use super::executor::{Optimizer, try_transform_up};
use super::expressions::{terms_of, uses};

pub fn apply(plan: &Plan, optimizer: &Optimizer<'_>) -> Result<Option<Plan>> {
    try_transform_up(plan, &mut |plan| {
        let lateral = matches!(plan.node(), Node::Join { lateral: true, .. });
        if !lateral && !plan.expressions().into_iter().any(must_unnest) {
            return Ok(None);
        }
        Ok(Some(unnest_node(plan, optimizer)?.select(plan.output())))
    })
}

/// Whether it holds a subquery that cannot stay.
pub fn must_unnest(expr: &Expr) -> bool {
    expr.any(&mut is_nested)
}

fn is_nested(expr: &Expr) -> bool {
    let Op::Subquery(Subquery { kind, plan }) = &expr.op else { return false };
    *kind != SubqueryKind::Scalar || !plan.free_columns().is_empty()
}

/// The result may have more columns than `plan`, and in another order.
fn unnest_node(plan: &Plan, optimizer: &Optimizer<'_>) -> Result<Plan> {
    match plan.node() {
        Node::Filter { condition, input } => unnest_filter(input, condition, optimizer),
        Node::Join { kind, condition, lateral: true, left, right } => {
            unnest_lateral(kind, condition, left, right, optimizer)
        }
        Node::Join { kind, condition, left, right, .. } => {
            unnest_condition(kind, condition, left, right, optimizer)
        }
        Node::Values { columns, rows } => unnest_node(&as_expand(columns, rows), optimizer),
        _ => {
            let mut host = Host::new(plan.inputs()[0], optimizer);
            let node = host.rewrite_node(plan)?;
            Ok(node.with_inputs([host.plan]))
        }
    }
}

/// The same rows from a node that has an input, to which columns can be joined.
fn as_expand(columns: &[Attribute], rows: &[Vec<Expr>]) -> Plan {
    let (columns, projections) = (columns.to_vec(), rows.to_vec());
    Plan::new(Node::Expand { columns, projections, input: Plan::one_row() })
}

fn unnest_filter(input: &Plan, condition: &Expr, optimizer: &Optimizer<'_>) -> Result<Plan> {
    let (nested, plain): (Vec<_>, _) = terms_of(condition).into_iter().partition(must_unnest);
    let mut host = Host::new(&input.filter(plain), optimizer);
    nested.iter().try_for_each(|term| host.filter(term))?;
    Ok(host.plan)
}

fn unnest_condition(
    kind: &JoinKind,
    condition: &Expr,
    left: &Plan,
    right: &Plan,
    optimizer: &Optimizer<'_>,
) -> Result<Plan> {
    let needs_both =
        condition.any(&mut |part| is_nested(part) && uses(part, left) && uses(part, right));
    match kind {
        JoinKind::Inner => {
            unnest_filter(&left.join(JoinKind::Inner, right, vec![]), condition, optimizer)
        }
        _ if !needs_both => {
            let mut hosts = [Host::new(left, optimizer), Host::new(right, optimizer)];
            let condition = hosts[1].rewrite_unless(condition, &|part| uses(part, left))?;
            let condition = hosts[0].rewrite(&condition)?;
            Ok(hosts[0].plan.join(kind.clone(), &hosts[1].plan, vec![condition]))
        }
        JoinKind::FullOuter => Err(Error::not_implemented(
            "A subquery that uses both sides of a FULL JOIN in its condition",
        )
        .at(condition.span)),
        JoinKind::RightOuter => {
            unnest_lateral(&JoinKind::LeftOuter, condition, right, left, optimizer)
        }
        _ => unnest_lateral(kind, condition, left, right, optimizer),
    }
}

fn unnest_lateral(
    kind: &JoinKind,
    condition: &Expr,
    left: &Plan,
    right: &Plan,
    optimizer: &Optimizer<'_>,
) -> Result<Plan> {
    let (nested, terms): (Vec<_>, _) = terms_of(condition).into_iter().partition(must_unnest);
    let right = unnest_filter(right, &Expr::and(nested), optimizer)?;
    if *kind == JoinKind::Inner
        && right.any(&mut |node| matches!(node.node(), Node::Repeat { .. }))
        && let Some(generated) = over_each_row(&right, left)
    {
        return Ok(generated.filter(terms));
    }
    let decorrelator = Decorrelator::new(left, &right, optimizer.context);
    if *kind == JoinKind::Inner && decorrelator.is_correlated() && has_one_row(&right) {
        let (joined, present) = decorrelator.append_row(left, &right)?;
        return Ok(joined.filter(present.into_iter().chain(terms).collect()));
    }
    let lifted = decorrelator.lift(&right)?;
    Ok(left.join(kind.clone(), &lifted.plan, [lifted.terms, terms].concat()))
}

/// If `plan` makes its rows from nothing, as a generator does: the same steps over those of `host`.
fn over_each_row(plan: &Plan, host: &Plan) -> Option<Plan> {
    let below = |input| with_stack(|| over_each_row(input, host));
    match plan.node() {
        Node::Values { columns, rows } => {
            (columns.is_empty() && rows.len() == 1).then(|| host.clone())
        }
        Node::Project { columns, input } | Node::Extend { columns, input } => {
            let new = columns.iter().filter(|column| !column.is_passed_through());
            Some(below(input)?.extend(new.cloned().collect()))
        }
        Node::Filter { input, .. } | Node::Repeat { input, .. } => {
            Some(plan.with_inputs([below(input)?]))
        }
        _ => None,
    }
}
