//! Joins the runtime's operator for recursive tables to the planner, which it needs for each level.

use std::sync::Arc;

use firesteel_plan::Resources;
use firesteel_plan::logical::Plan;
use firesteel_planner::{QueryContext, Recursion, optimize};
use firesteel_runtime::{LevelPlanner, PreparedJob, RecursiveTable, Reuse, Runtime};
use firesteel_sources::BatchTable;
use firesteel_types::settings::{RECURSION_LEVEL_LIMIT, RECURSION_ROW_LIMIT};
use firesteel_types::{Batch, Field, TableSource};
use parking_lot::Mutex;

use crate::planning::{Scope, job_of};
use crate::result_schema::fields_of;
use crate::{Error, Result};

/// Makes the recursive tables of a query readable, for it and for each other.
pub fn add_computations(
    scope: &Scope,
    recursions: Vec<Recursion>,
    resources: &mut Resources,
) -> Result<()> {
    for mut recursion in recursions {
        recursion.context.resources.computations.clone_from(&resources.computations);
        let runtime = scope.session.runtime().clone();
        let max_levels =
            recursion.max_levels.map_or(scope.settings.get(RECURSION_LEVEL_LIMIT), i64::from);
        let operator = RecursiveTable {
            table: recursion.table,
            has_step: recursion.step.is_some(),
            // A negative limit is none.
            max_levels: max_levels.try_into().ok(),
            max_rows: scope.settings.get(RECURSION_ROW_LIMIT).and_then(|rows| rows.try_into().ok()),
            fields: fields_of(&recursion.anchor),
            runtime: runtime.clone(),
            levels: Box::new(Levels {
                runtime,
                fields: fields_of(&recursion.anchor),
                recursion: Mutex::new(recursion),
            }),
        };
        resources.computations.push((operator.table, Arc::new(operator)));
    }
    Ok(())
}

struct Levels {
    runtime: Runtime,
    fields: Vec<Field>,
    /// Its context is for one thread at a time, so each level plans with a copy.
    recursion: Mutex<Recursion>,
}

impl Levels {
    fn job(&self, plan: Plan, mut context: QueryContext) -> Result<Arc<PreparedJob>> {
        let optimized = optimize(plan, &mut context)?;
        job_of(&self.runtime, &optimized, &context, Reuse::Once)
    }
}

impl LevelPlanner for Levels {
    fn anchor(&self) -> Result<Arc<PreparedJob>> {
        let Recursion { anchor, context, .. } = self.recursion.lock().clone();
        self.job(anchor, context)
    }

    fn step(&self, previous: Arc<dyn TableSource>) -> Result<Arc<PreparedJob>> {
        let Recursion { step, mut context, .. } = self.recursion.lock().clone();
        let (plan, table) = step.ok_or_else(|| Error::internal("a recursion has no step"))?;
        context.resources.replace_table(table, previous);
        self.job(plan, context)
    }

    fn table(&self, batches: Vec<Batch>) -> Arc<dyn TableSource> {
        Arc::new(BatchTable::new(self.fields.clone(), batches))
    }
}
