//! Guesses how many rows and distinct values a plan gives. They steer plans, never answers.

use firesteel_plan::ColumnId;
use firesteel_plan::logical::{Node, Plan};

use crate::QueryContext;

pub struct Estimator<'a> {
    context: &'a QueryContext,
}

impl<'a> Estimator<'a> {
    pub fn new(context: &'a QueryContext) -> Self {
        Self { context }
    }

    pub fn rows(&self, plan: &Plan) -> f64 {
        match plan.node() {
            Node::Scan { table, .. } => {
                self.context.resources.table(*table).statistics().rows.unwrap_or(1000) as f64
            }
            _ => plan.inputs().into_iter().map(|input| self.rows(input)).fold(1.0, f64::max),
        }
    }

    /// The number of distinct values in one of the plan's columns.
    pub fn distinct(&self, plan: &Plan, _column: ColumnId) -> f64 {
        self.rows(plan)
    }
}
