//! Merges adjacent limits, and removes one that its input cannot reach.

use firesteel_plan::logical::{Node, Plan, RowCount, RowLimit};

use crate::optimizer::executor::Optimizer;
use crate::optimizer::properties::{fixed_limit, max_rows};

pub fn apply(plan: &Plan, _: &Optimizer<'_>) -> Option<Plan> {
    let Node::Limit { rows, input } = plan.node() else { return None };
    let (offset, count) = fixed_limit(rows)?;
    if offset == 0 && max_rows(input).is_some_and(|most| most <= count) {
        return Some(input.clone());
    }
    let Node::Limit { rows: inner, input } = input.node() else { return None };
    let RowCount::Fixed(inner_offset) = inner.offset else { return None };
    let count = match inner.count {
        None => count,
        Some(RowCount::Fixed(inner_count)) => count.min(inner_count.saturating_sub(offset)),
        Some(RowCount::Parameter(_)) => return None,
    };
    let offset = RowCount::Fixed(inner_offset.checked_add(offset)?);
    let rows = RowLimit { offset, count: Some(RowCount::Fixed(count)) };
    Some(Plan::new(Node::Limit { rows, input: input.clone() }))
}
