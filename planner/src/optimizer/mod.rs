//! Rewrites a logical plan into one that gives the same rows with less work.

use firesteel_plan::logical::Plan;
use firesteel_types::Result;

use crate::QueryContext;

/// Keeps the ids, order and names of the output columns.
pub fn optimize(plan: Plan, _context: &QueryContext) -> Result<Plan> {
    Ok(plan)
}
