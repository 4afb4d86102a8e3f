//! Moves the terms of a filter into its input. Terms keep their order, as one may guard the next.

use firesteel_plan::Expr;
use firesteel_plan::logical::{Attribute, JoinKind, Node, Plan};

use crate::optimizer::executor::Optimizer;
use crate::optimizer::expressions::{
    Substitution, alike_in_all, definitions, equality_is_identity, repeats_in_lambda,
    substitute_all, terms_of, uses_any, uses_only,
};
use crate::subqueries::has_subquery;

/// A term that repeats a computed column does not grow past this many nodes; else a chain of
/// projections could double it at each step.
const MAX_SIZE: usize = 200;

pub fn apply(plan: &Plan, _: &Optimizer<'_>) -> Option<Plan> {
    let Node::Filter { condition, input } = plan.node() else { return None };
    let push = |movable: &dyn Fn(&Expr) -> bool, rebuild: &dyn Fn(Vec<Expr>) -> Plan| {
        let terms = condition.conjuncts().iter().cloned();
        let (moved, kept): (Vec<_>, _) = terms.partition(|t| t.is_deterministic() && movable(t));
        (!moved.is_empty()).then(|| rebuild(moved).filter(kept))
    };
    // Moves terms below a node that computes `defined` and passes on the columns that are `known`.
    let below = |source: &Plan, defined: Substitution, known: &dyn Fn(&Expr) -> bool| {
        push(&|term| known(term) && can_inline(term, &defined), &|terms| {
            input.with_inputs([source.filter(substitute_all(&terms, &defined))])
        })
    };
    if input.inputs().is_empty() || !input.expressions().into_iter().all(Expr::is_deterministic) {
        return None;
    }
    match input.node() {
        Node::Filter { condition: first, input } => {
            Some(input.filter([first.conjuncts(), condition.conjuncts()].concat()))
        }
        Node::Sort { input: source, .. } | Node::Hint { input: source, .. } => {
            below(source, Substitution::default(), &|_| true)
        }
        Node::Project { columns, input: source } => below(source, definitions(columns), &|_| true),
        Node::Aggregate { keys, calls, input: source } if !keys.is_empty() => {
            let on_keys = |term: &Expr| !uses_any(term, |id| calls.iter().any(|c| c.id == id));
            below(source, definitions(keys), &on_keys)
        }
        Node::Expand { columns, projections, input: source } => {
            let alike = alike_in_all(columns, projections);
            below(source, alike.clone(), &|term| !uses_any(term, |id| !alike.contains_key(&id)))
        }
        Node::Repeat { position, input: source, .. } => {
            below(source, Substitution::default(), &|term| !uses_any(term, |id| id == position.id))
        }
        Node::Window { window, input: source } if !window.partition_by.is_empty() => {
            let keys =
                window.partition_by.iter().filter(|key| equality_is_identity(&key.data_type));
            let is_key = |id| keys.clone().any(|key| key.as_column() == Some(id));
            below(source, Substitution::default(), &|term| !uses_any(term, |id| !is_key(id)))
        }
        Node::Union { columns, inputs } => push(&|term| !has_subquery(term), &|terms| {
            input.with_inputs(inputs.iter().map(|branch| {
                let own = branch.output().iter().map(Attribute::expr);
                let own = columns.iter().map(|column| column.id).zip(own).collect();
                branch.filter(substitute_all(&terms, &own))
            }))
        }),
        Node::Join { kind: JoinKind::Inner, condition, left, right, .. } => {
            push(&|_| true, &|terms| {
                left.join(JoinKind::Inner, right, [terms_of(condition), terms].concat())
            })
        }
        Node::Join { kind: JoinKind::RightOuter | JoinKind::FullOuter, .. } => None,
        Node::Join { left, right, .. } => push(&|term| uses_only(term, left), &|terms| {
            input.with_inputs([left.filter(terms), right.clone()])
        }),
        _ => None,
    }
}

fn can_inline(term: &Expr, defined: &Substitution) -> bool {
    let mut used = Vec::new();
    term.for_each_column(&mut |id| used.extend(defined.get(&id).map(|value| (id, value))));
    used.retain(|(_, value)| value.as_column().is_none());
    used.sort_by_key(|(id, _)| *id);
    let repeats = used.windows(2).filter(|pair| pair[0].0 == pair[1].0);
    let mut size = 0;
    repeats.for_each(|pair| pair[0].1.visit(&mut |_| size += 1));
    if size > 0 {
        term.visit(&mut |_| size += 1);
    }
    size <= MAX_SIZE
        && !repeats_in_lambda(term, defined)
        && !used.iter().any(|(_, value)| has_subquery(value))
}
