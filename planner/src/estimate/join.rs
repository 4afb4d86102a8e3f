//! Estimates joins.

use firesteel_plan::Expr;
use firesteel_plan::logical::JoinKind;

use super::column::span;
use super::{ColumnEstimate, Estimate};

/// An anti join is not trusted to drop more than this share of its rows.
const MAX_DROPPED: f64 = 0.9;

/// The share of all pairs of rows in which each pair of keys is equal.
pub(crate) fn key_selectivity(keys: &[(ColumnEstimate, ColumnEstimate)]) -> f64 {
    let same_tables = |x: &(ColumnEstimate, ColumnEstimate),
                       y: &(ColumnEstimate, ColumnEstimate)| {
        x.0.table.is(y.0.table) && x.1.table.is(y.1.table)
    };
    let mut selectivity = 1.0;
    for (at, pair) in keys.iter().enumerate() {
        if keys[..at].iter().any(|earlier| same_tables(earlier, pair)) {
            continue;
        }
        // Several keys between the same two tables are one composite key of the smaller table.
        let partners = keys[at + 1..].iter().filter(|later| same_tables(later, pair));
        let first = common_values(pair);
        let (all, largest) = partners
            .map(common_values)
            .fold((first, first), |(all, largest), values| (all * values, largest.max(values)));
        selectivity /= all.min(pair.0.table.rows.min(pair.1.table.rows)).max(largest);
    }
    selectivity
}

/// How many values the two keys are spread over.
fn common_values((a, b): &(ColumnEstimate, ColumnEstimate)) -> f64 {
    let (a, b) = (a.seen_from(*b), b.seen_from(*a));
    let shared = match (a.bounds, b.bounds) {
        (Some(x), Some(y)) => {
            let overlap = span((x.0.max(y.0), x.1.min(y.1)));
            (a.domain * overlap / span(x)).max(b.domain * overlap / span(y))
        }
        _ => a.domain.min(b.domain),
    };
    // People filter a calendar for the days that have data: what a filter leaves is taken to lie
    // among the shared values, unless it is clearly too much for that.
    let spread = |key: ColumnEstimate| {
        if key.distinct > 2.0 * shared { key.domain } else { key.distinct.max(shared) }
    };
    spread(a).max(spread(b))
}

pub(super) fn estimate(
    kind: &JoinKind,
    condition: &Expr,
    left: &Estimate,
    right: &Estimate,
) -> Estimate {
    let mut both = Estimate { rows: left.rows * right.rows, ..left.clone() };
    both.columns.extend(&right.columns);
    let is_from = |expr: &Expr, side: &Estimate| {
        let mut all = true;
        expr.for_each_column(&mut |id| all &= side.columns.contains_key(&id));
        all
    };
    let (mut keys, mut residual) = (Vec::new(), 1.0);
    for term in condition.conjuncts() {
        let orders = term.as_equality().into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
        match { orders }.find(|(a, b)| is_from(a, left) && is_from(b, right)) {
            Some(pair) => keys.push(pair),
            None => residual *= both.selectivity(term),
        }
    }
    let pairs: Vec<_> = keys.iter().map(|(a, b)| (left.of(a), right.of(b))).collect();
    let selectivity = key_selectivity(&pairs);
    let inner_rows = both.rows * selectivity * residual;
    // The share of one side's rows that find a match among the `other` side's distinct keys.
    let matched = |other: &Estimate, keys: &mut dyn Iterator<Item = f64>| {
        let distinct = keys.product::<f64>().min(other.rows);
        (distinct * selectivity).min(1.0) * (1.0 - (1.0 - residual).powf(other.rows / distinct))
    };
    let left_matched = matched(right, &mut pairs.iter().map(|pair| pair.1.distinct));
    let right_matched = matched(left, &mut pairs.iter().map(|pair| pair.0.distinct));
    let (left_unmatched, right_unmatched) =
        (left.rows * (1.0 - left_matched), right.rows * (1.0 - right_matched));
    let (rows, left_kept, right_kept) = match kind {
        JoinKind::Inner => (inner_rows, left_matched, Some(right_matched)),
        JoinKind::LeftOuter => {
            ((inner_rows + left_unmatched).max(left.rows), 1.0, Some(right_matched))
        }
        JoinKind::RightOuter => {
            ((inner_rows + right_unmatched).max(right.rows), left_matched, Some(1.0))
        }
        JoinKind::FullOuter => (inner_rows + left_unmatched + right_unmatched, 1.0, Some(1.0)),
        JoinKind::Single => (left.rows, 1.0, Some(right_matched)),
        JoinKind::Mark(_) => (left.rows, 1.0, None),
        JoinKind::LeftSemi => (left.rows * left_matched, left_matched, None),
        JoinKind::LeftAnti => {
            let kept = 1.0 - left_matched.min(MAX_DROPPED);
            (left.rows * kept, kept, None)
        }
    };
    let mut result = Estimate { rows, ..Estimate::default() };
    for (side, kept) in [(left, Some(left_kept)), (right, right_kept)] {
        if let Some(kept) = kept {
            let mut side = side.clone();
            side.thin(kept);
            result.columns.extend(side.columns);
        }
    }
    if matches!(kind, JoinKind::Inner | JoinKind::LeftSemi) {
        for ((a, b), pair) in keys.iter().zip(&pairs) {
            for id in [a, b].into_iter().filter_map(|key| key.as_column()) {
                result.columns.entry(id).and_modify(|key| {
                    *key = ColumnEstimate { table: key.table, ..pair.0.matched(pair.1) }
                });
            }
        }
    }
    result
}
