//! Typed RDDs.

mod dependencies;
mod operators;
mod random_lineage;
mod recovery;
mod sql;
mod storage;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use firesteel::rdd::{JobGroup, Rdd};
use firesteel::{Engine, QueryStats, Session};

fn session() -> Session {
    crate::support::session(Engine::Auto)
}

fn sorted<T: Ord + Send + 'static>(rdd: &Rdd<T>) -> Vec<T> {
    let mut records = rdd.collect().unwrap();
    records.sort();
    records
}

fn by_partition<T: Send + 'static>(rdd: &Rdd<T>) -> Vec<Vec<T>> {
    rdd.map_partitions(|records| [Vec::from_iter(records)]).collect().unwrap()
}

/// What one more job takes to go through `rdd`.
fn cost<T: 'static>(rdd: &Rdd<T>) -> QueryStats {
    let group = JobGroup::new();
    rdd.in_group(&group).count().unwrap();
    group.stats()
}

/// Counts the records that pass a point of a lineage.
#[derive(Clone, Default)]
struct Meter(Arc<AtomicUsize>);

impl Meter {
    fn on<T: 'static>(&self, rdd: &Rdd<T>) -> Rdd<T> {
        let meter = self.clone();
        rdd.filter(move |_| meter.tick() < usize::MAX)
    }

    /// The count before this one.
    fn tick(&self) -> usize {
        self.0.fetch_add(1, Relaxed)
    }

    /// The count since the last reading.
    fn read(&self) -> usize {
        self.0.swap(0, Relaxed)
    }
}
