//! Moves the terms of a filter into its input. Terms keep their order, as one may guard the next.

use firesteel_plan::logical::{Attribute, JoinKind, Node, Plan};
use firesteel_plan::{Expr, Op};

use super::merge_unions::nested_union;
use crate::optimizer::executor::Optimizer;
use crate::optimizer::expressions::{
    Substitution, alike_in_all, can_fail, definitions, equality_is_identity, is_constant,
    repeats_in_lambda, substitute_all, terms_of, uses_any, uses_only,
};
use crate::subqueries::has_subquery;

/// A term that repeats a computed column does not grow past this many nodes; else a chain of
/// projections could double it at each step.
const MAX_SIZE: usize = 200;

/// Each branch of a union gets a copy of a term, unless both are large and their product is too.
const FEW_BRANCHES: usize = 32;
const SMALL_TERM: usize = 64;
const MOST_COPIED: usize = 50_000;

/// The most that the constants of an `IN` count for at a fence.
const ITEMS_AS_SIZE: usize = 24;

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
        Node::Project { columns, input: source } | Node::Extend { columns, input: source } => {
            below(source, definitions(columns), &|_| true)
        }
        Node::Fence { allowance, input: source } => through_fence(condition, *allowance, source),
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
        Node::Union { inputs, .. } if inputs.iter().any(|it| nested_union(it).is_some()) => None,
        Node::Union { columns, inputs } => {
            push(&may_be_copied(condition, inputs.len()), &|terms| {
                input.with_inputs(inputs.iter().map(|branch| {
                    let own = branch.output().iter().map(Attribute::expr);
                    let own = columns.iter().map(|column| column.id).zip(own).collect();
                    branch.filter(substitute_all(&terms, &own))
                }))
            })
        }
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

/// Which terms of `condition` each of so many `branches` may get.
fn may_be_copied(condition: &Expr, branches: usize) -> impl Fn(&Expr) -> bool {
    let fits = |size: usize| {
        branches <= FEW_BRANCHES || size <= SMALL_TERM || size * branches <= MOST_COPIED
    };
    let sizes = condition.conjuncts().iter().map(Expr::size);
    let all_fit = fits(sizes.clone().sum());
    let small_ones_fit = fits(sizes.filter(|size| *size <= SMALL_TERM).sum());
    move |term| !has_subquery(term) && (all_fit || small_ones_fit && term.size() <= SMALL_TERM)
}

/// A term that can fail does not overtake one that stays, which may be its guard.
fn through_fence(condition: &Expr, mut allowance: usize, source: &Plan) -> Option<Plan> {
    let (mut moved, mut kept) = (Vec::new(), Vec::new());
    for term in condition.conjuncts() {
        // The items of a list are copied as they are, and so cost less than what is rewritten.
        let size = match &*term.args {
            [value, items @ ..] if term.op == Op::In && items.iter().all(is_constant) => {
                value.size() + ITEMS_AS_SIZE.min(items.len())
            }
            _ => term.size(),
        };
        if size <= allowance && term.is_deterministic() && (kept.is_empty() || !can_fail(term)) {
            allowance -= size;
            moved.push(term.clone());
        } else {
            kept.push(term.clone());
        }
    }
    (!moved.is_empty())
        .then(|| Plan::new(Node::Fence { allowance, input: source.filter(moved) }).filter(kept))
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
