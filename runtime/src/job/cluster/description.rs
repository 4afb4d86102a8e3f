//! A job as the workers get it, and the settings by which the driver runs it.

use firesteel_functions::Environment;
use firesteel_plan::Resources;
use firesteel_plan::stages::{Delivery, Job};
use firesteel_types::settings::{FREQUENT_KEY_FACTOR, SPLIT_FREQUENT_KEYS};
use firesteel_types::wire::{self, Blob, with_deep_stack};
use firesteel_types::{Error, OperatorRecipe, Result, Settings};
use serde::{Deserialize, Serialize};

use super::speculation::SpeculationPolicy;

/// What [`Description::job`] encodes. An operator has no recipe if its write has not begun.
pub(super) type SentJob = (Job, Settings, Vec<Option<OperatorRecipe>>);

#[derive(Default)]
pub(in crate::job) struct Description {
    pub(super) job: Blob,
    pub(super) speculation: SpeculationPolicy,
    /// How many times larger than the median a partition is divided among workers, if ever.
    pub(super) frequent_key_factor: Option<f64>,
}

pub(in crate::job) fn describe(
    job: &Job,
    resources: &Resources,
    environment: &Environment,
    settings: &Settings,
) -> Result<Description> {
    if let Some(function) = environment.user_functions.first() {
        return Err(Error::cannot_travel(format!("The function {}", function.name)));
    }
    let operators = resources.operators().iter();
    let recipes = operators.map(|operator| operator.as_ref().map(|it| it.recipe()).transpose());
    let recipes = recipes.collect::<Result<Vec<_>>>()?;
    let splits_keys = settings.get(SPLIT_FREQUENT_KEYS);
    Ok(Description {
        job: Blob(with_deep_stack(|| wire::encode(&(job, settings, recipes)))?),
        speculation: SpeculationPolicy::new(settings),
        frequent_key_factor: splits_keys.then(|| settings.get(FREQUENT_KEY_FACTOR)),
    })
}

/// The most partitions that the tasks of one run write for a hash shuffle: a few for each worker.
/// A worker that needs more divides its own again as it receives them.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct FirstLevel(u32);

impl FirstLevel {
    pub fn for_machines(machines: usize) -> Self {
        /// A task writes this many at little cost, so small clusters need no second level.
        const CHEAP_PARTITIONS: usize = 256;
        const FEWEST_OF_A_MACHINE: usize = 8;
        let of_a_machine = CHEAP_PARTITIONS.div_ceil(machines).max(FEWEST_OF_A_MACHINE);
        Self((machines * of_a_machine) as u32)
    }

    /// Of a shuffle for which the plan has so many.
    pub fn partitions(self, planned: u32) -> u32 {
        planned.min(self.0)
    }

    pub fn apply_to(self, job: &mut Job) {
        for buffer in &mut job.buffers {
            if let Delivery::Hash { partitions, .. } = &mut buffer.delivery {
                *partitions = self.partitions(*partitions);
            }
        }
    }
}
