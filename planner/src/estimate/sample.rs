//! Tries a filter on a table's sample, which shows what no formula knows: patterns, skew and terms
//! that depend on each other.

use firesteel_functions::{Bump, Environment};
use firesteel_plan::logical::Attribute;
use firesteel_plan::{Expr, Op};
use firesteel_types::Batch;

/// With this many passing rows, the share is known to about a fifth.
const ENOUGH_PASSED: usize = 24;
/// Bounds the work for a large filter: the nodes of the expression, times the rows.
const MAX_STEPS: usize = 50_000;
/// A prime, so that steps of this size visit each row once, and the first few are spread out.
const STRIDE: usize = 2_654_435_761;

#[derive(Clone)]
pub(super) struct Outcome {
    /// For each conjunct, whether it could be evaluated.
    pub evaluated: Vec<bool>,
    pub tried: usize,
    pub passed: usize,
}

pub(super) fn evaluate(
    condition: &Expr,
    columns: &[(usize, Attribute)],
    sample: &Batch,
    environment: &Environment,
) -> Option<Outcome> {
    let is_known = |term: &Expr| {
        term.is_deterministic()
            && !term.any(&mut |part| matches!(part.op, Op::Input(_) | Op::Subquery(_)))
    };
    let evaluated: Vec<_> = condition.conjuncts().iter().map(is_known).collect();
    let terms: Vec<_> =
        condition.conjuncts().iter().filter(|term| is_known(term)).cloned().collect();
    let mut size = 0;
    terms.iter().for_each(|term| term.visit(&mut |_| size += 1));
    let most = sample.rows.min(MAX_STEPS.checked_div(size)?);
    if most < sample.rows.clamp(1, ENOUGH_PASSED) {
        return None;
    }
    let bound = Expr::and(terms).bind(&|_| None, environment).ok()?;
    let mut arena = Bump::new();
    let mut outcome = Outcome { evaluated, tried: 0, passed: 0 };
    while outcome.tried < most && outcome.passed < ENOUGH_PASSED {
        let row = outcome.tried.wrapping_mul(STRIDE) % sample.rows;
        let value_of = |id| {
            let (field, _) = columns.iter().find(|(_, column)| column.id == id)?;
            Some(sample.columns.get(*field)?.get(row))
        };
        let passes = bound.evaluate(&value_of, &arena).ok()?.as_bool();
        outcome.passed += usize::from(passes);
        outcome.tried += 1;
        arena.reset();
    }
    Some(outcome)
}
