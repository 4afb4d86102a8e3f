//! `CACHE TABLE` on a cluster: each worker keeps the rows that it has computed.

use std::fmt;
use std::sync::{Arc, OnceLock};

use firesteel_plan::RunInputs;
use firesteel_types::{
    Batch, Bounds, CancelToken, ColumnBuilder, ColumnGuarantees, ColumnStatistics, Error, Field,
    IntRange, Predicate, RemoteSplit, Result, ScanRequest, Split, Support, TableSource,
    TableStatistics, Value, wire,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::description::FirstLevel;
use super::divide::Share;
use super::driver::{ClusterRun, HeldBlock, RemoteBlock};
use super::members::{Cluster, Member};
use super::results::ClusterResults;
use crate::{Destination, PreparedJob, Runtime};

const SAMPLE_ROWS: u64 = 1000;

/// A worker's receipt for a shard.
#[derive(Serialize, Deserialize)]
pub(super) struct ShardSummary {
    rows: u64,
    columns: Vec<ColumnSummary>,
    sample: Option<Batch>,
}

#[derive(Serialize, Deserialize)]
struct ColumnSummary {
    distinct: u64,
    nulls: u64,
    min: Option<Value>,
    max: Option<Value>,
    mean_length: Option<f64>,
}

impl ShardSummary {
    pub fn of(statistics: &TableStatistics) -> Self {
        let column = |column: &ColumnStatistics| ColumnSummary {
            distinct: column.distinct.unwrap_or(0),
            nulls: column.nulls.unwrap_or(0),
            min: column.min.clone(),
            max: column.max.clone(),
            mean_length: column.mean_length,
        };
        let (rows, columns) = (statistics.rows.unwrap_or(0), statistics.columns.iter().map(column));
        Self { rows, columns: columns.collect(), sample: statistics.sample.clone() }
    }

    fn bounds(&self, column: usize) -> Bounds {
        let ColumnSummary { nulls, min, max, .. } = &self.columns[column];
        let (may_have_nulls, may_have_values) = (*nulls > 0, *nulls < self.rows);
        Bounds { min: min.clone(), max: max.clone(), may_have_nulls, may_have_values }
    }
}

/// Dropping it frees them on the workers.
pub(super) struct Shards {
    cluster: Arc<Cluster>,
    table: u64,
    /// The job that has computed them, and when it began.
    origin: OnceLock<(Arc<PreparedJob>, i64)>,
    all: Mutex<Vec<Arc<Shard>>>,
}

struct Shard {
    summary: ShardSummary,
    lineage: ShardLineage,
    /// The worker that holds the shard, and the shard's id there.
    place: Mutex<(Arc<Member>, u64)>,
}

/// What it takes to compute just one shard again.
#[derive(Clone)]
pub(super) struct ShardLineage {
    /// One of those of the job's result.
    pub dataset: usize,
    pub share: Share,
    /// The share's partitions mean the same keys only with this.
    pub first_level: FirstLevel,
}

/// Adds the shard that a task of `run` has left on its worker to `table`.
pub(super) fn note_shard(
    run: &ClusterRun,
    table: u64,
    dataset: usize,
    held: &HeldBlock,
) -> Result<()> {
    let shards = run.cluster.cached_tables.lock().get(&table).and_then(|it| it.upgrade());
    let Some(((shards, receipt), share)) =
        shards.zip(held.receipt.as_ref()).zip(held.share.clone())
    else {
        return Err(Error::internal("a shard belongs to no cached table"));
    };
    shards.origin.get_or_init(|| (Arc::clone(&run.run.prepared), run.run.inputs.started));
    let (summary, place) = (wire::decode(&receipt.0)?, (Arc::clone(&held.holder), held.id).into());
    let lineage = ShardLineage { dataset, share, first_level: run.first_level };
    shards.all.lock().push(Arc::new(Shard { summary, lineage, place }));
    Ok(())
}

impl Shards {
    /// `None` unless running it again is sure to give each shard the same rows.
    fn repeatable_origin(&self) -> Option<&(Arc<PreparedJob>, i64)> {
        self.origin.get().filter(|(job, _)| {
            let mut datasets = 0..job.graph.datasets.len();
            datasets.all(|dataset| job.repeats(dataset)) && job.resources.computations.is_empty()
        })
    }

    /// The worker that has the shard, and its id there. One that is lost is computed again.
    pub fn locate(&self, shard: usize, on_recompute: impl FnOnce()) -> Result<(Arc<Member>, u64)> {
        let shard = Arc::clone(&self.all.lock()[shard]);
        let mut place = shard.place.lock();
        if !place.0.is_lost() {
            return Ok(place.clone());
        }
        let (job, started) = self.repeatable_origin().cloned().ok_or_else(|| {
            let message = "A worker is lost with part of a cached table, whose query may give other \
                           rows now. Run the query again, which loads the whole table anew.";
            Error::new("STAGE_NOT_REPEATABLE", message)
        })?;
        let inputs = RunInputs::new(vec![], started, CancelToken::current());
        let (cluster, destination) = (Arc::clone(&self.cluster), Destination::Cache(self.table));
        for block in ClusterResults::repeat(cluster, job, inputs, destination, &shard.lineage)? {
            if let RemoteBlock::Held(held) = &*block {
                *place = (Arc::clone(&held.holder), held.id);
            }
        }
        on_recompute();
        Ok(place.clone())
    }
}

impl Drop for Shards {
    fn drop(&mut self) {
        self.cluster.cached_tables.lock().remove(&self.table);
        self.cluster.end_everywhere(self.table);
    }
}

/// A cached table that a run with its [`destination`](Self::destination) is to fill.
pub struct CacheLoad(Arc<Shards>);

impl CacheLoad {
    /// `None` without a cluster.
    pub fn begin(runtime: &Runtime) -> Option<Self> {
        let cluster = Arc::clone(runtime.cluster.as_ref()?);
        let (table, origin, all) = (cluster.new_id(), OnceLock::new(), Mutex::default());
        let shards = Arc::new(Shards { cluster, table, origin, all });
        shards.cluster.cached_tables.lock().insert(table, Arc::downgrade(&shards));
        Some(Self(shards))
    }

    pub fn destination(&self) -> Destination {
        Destination::Cache(self.0.table)
    }

    /// Once the run has ended.
    pub fn finish(self, name: &str, fields: Vec<Field>) -> Result<Arc<dyn TableSource>> {
        let shards = self.0.all.lock().clone();
        let summaries =
            Vec::from_iter(shards.iter().map(|it| &it.summary).filter(|it| it.rows > 0));
        let rows = summaries.iter().map(|shard| shard.rows).sum();
        let statistics = TableStatistics {
            rows: Some(rows),
            rows_guaranteed: true,
            columns: (0..fields.len()).map(|at| combine(&summaries, at, &fields[at])).collect(),
            sample: Some(sample(&summaries, rows, &fields)?),
        };
        Ok(Arc::new(ClusterTable { name: name.to_owned(), fields, statistics, shards: self.0 }))
    }
}

fn combine(shards: &[&ShardSummary], at: usize, field: &Field) -> ColumnStatistics {
    let columns = || shards.iter().map(|shard| &shard.columns[at]);
    let bounds = shards.iter().map(|shard| shard.bounds(at)).reduce(Bounds::union);
    let bounds = bounds.unwrap_or(Bounds::UNKNOWN);
    let range = bounds.int_range().filter(|_| field.data_type.repr().is_integer());
    let (most, sum) =
        columns().fold((0, 0), |(most, sum), it| (it.distinct.max(most), sum + it.distinct));
    // Values that seldom repeat within a shard are taken not to repeat across shards either.
    let is_spread = shards.iter().all(|shard| 8 * shard.columns[at].distinct > shard.rows);
    let span =
        |IntRange { min, max }| max.abs_diff(min).saturating_add(1).min(u64::MAX.into()) as u64;
    let nulls = columns().map(|column| column.nulls).sum();
    ColumnStatistics {
        distinct: Some(if is_spread { sum.min(range.map_or(sum, span)) } else { most }),
        nulls: Some(nulls),
        mean_length: columns().find_map(|column| column.mean_length),
        guarantees: ColumnGuarantees { no_nulls: nulls == 0, range, ..Default::default() },
        min: bounds.min,
        max: bounds.max,
    }
}

/// Each shard adds rows in proportion to its size.
fn sample(shards: &[&ShardSummary], total: u64, fields: &[Field]) -> Result<Batch> {
    let picked = shards.iter().filter_map(|shard| Some((shard.rows, shard.sample.as_ref()?)));
    let picked = Vec::from_iter(picked.flat_map(|(rows, sample)| {
        let count = sample.rows.min((SAMPLE_ROWS * rows).div_ceil(total) as usize);
        (0..count).map(move |at| (sample, at * sample.rows / count))
    }));
    let column = |(at, field): (usize, &Field)| {
        let values = picked.iter().map(|(sample, row)| sample.columns[at].get(*row));
        ColumnBuilder::collect(field.data_type.repr(), values)
    };
    let columns = fields.iter().enumerate().map(column).collect::<Result<_>>()?;
    Ok(Batch { columns, rows: picked.len() })
}

struct ClusterTable {
    name: String,
    fields: Vec<Field>,
    statistics: TableStatistics,
    shards: Arc<Shards>,
}

impl fmt::Debug for ClusterTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe())
    }
}

impl TableSource for ClusterTable {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn describe(&self) -> String {
        format!("cached {}", self.name)
    }

    fn statistics(&self) -> &TableStatistics {
        &self.statistics
    }

    fn is_current(&self) -> bool {
        let is_held = |shard: &Arc<Shard>| !shard.place.lock().0.is_lost();
        self.shards.repeatable_origin().is_some() || self.shards.all.lock().iter().all(is_held)
    }

    fn supports(&self, _: &Predicate) -> Support {
        Support::Inexact
    }

    fn splits(&self, _: &ScanRequest) -> Result<Vec<Box<dyn Split>>> {
        Err(Error::internal("the driver reads a table that its workers hold"))
    }

    fn remote_splits(&self, request: &ScanRequest, _: u64) -> Result<Vec<RemoteSplit>> {
        let remote_split = |(shard, held): (usize, &Arc<Shard>)| {
            let (rows, bounds) = (held.summary.rows, |column| held.summary.bounds(column));
            let is_needed = rows > 0 && request.predicates.iter().all(|it| it.may_pass(&bounds));
            is_needed.then_some(RemoteSplit::Held { rows, table: self.shards.table, shard })
        };
        Ok(self.shards.all.lock().iter().enumerate().filter_map(remote_split).collect())
    }
}
