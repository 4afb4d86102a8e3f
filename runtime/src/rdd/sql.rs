//! Tables and queries as nodes, and nodes as tables.
//!
//! Across either border a job runs within a task of the other, and recovers its own blocks.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use firesteel_types::{
    Batch, BatchIter, CancelToken, ColumnStatistics, Field, Result, ScanColumn, ScanRequest, Split,
    TableSource, TableStatistics,
};
use itertools::Itertools;

use super::block::Block;
use super::dependency::Reads;
use super::job::{Job, guarded};
use super::node::{check_partitions, source_info};
use super::store::Stage;
use super::task::Task;
use super::{JobContext, NarrowKind, Node, RddInfo};
use crate::ResultPartitions;

/// Nothing is known of a partition's size. With this guess it is worth a task, and compiling.
const GUESSED_ROWS_OF_A_PARTITION: u64 = 1 << 16;

self_cell::self_cell!(
    struct OpenSplit {
        owner: Arc<dyn Split>,
        #[not_covariant]
        dependent: BatchIter,
    }
);

impl Node<Batch> {
    /// A partition for each split of `table`, with all columns.
    pub fn of_table(name: &str, table: &dyn TableSource) -> Result<Self> {
        let columns = (0..table.fields().len()).map(|index| ScanColumn { index, as_codes: false });
        let request = ScanRequest { columns: columns.collect(), ..ScanRequest::default() };
        let splits: Vec<Arc<dyn Split>> =
            table.splits(&request)?.into_iter().map(Arc::from).collect();
        Ok(Self::new(source_info(name, splits.len()), move |task, partition| {
            let mut open =
                OpenSplit::try_new(Arc::clone(&splits[partition]), |split| split.read())?;
            let workspace = Arc::clone(&task.workspace);
            let batches =
                std::iter::from_fn(move || open.with_dependent_mut(|_, rest| rest.next()));
            Ok(task.until_failure(batches.inspect(move |batch| {
                let rows = batch.as_ref().map_or(0, |batch| batch.rows);
                workspace.scanned_rows.fetch_add(rows as u64, Relaxed);
            })))
        }))
    }

    /// The result of a query, in its order. Each job that needs it calls `start` once, and each
    /// partition runs a share of the result's tasks.
    pub fn of_query(
        name: &str,
        partitions: usize,
        start: impl Fn(&CancelToken) -> Result<ResultPartitions> + Send + Sync + 'static,
    ) -> Self {
        if let Err(error) = check_partitions(name, partitions) {
            return Self::invalid(name, error);
        }
        // Another run may divide its result differently. As a block that never repeats, it makes
        // the scheduler redo whatever rests on an earlier one.
        let run = move |task: &Rc<Task>, _| {
            let query = Arc::new(start(&task.cancel)?);
            task.workspace.queries.lock().push(Arc::clone(&query));
            Ok(Block::of_value(query))
        };
        let stage = Stage::new(&source_info(name, 1), |_| false, run);
        let info =
            RddInfo::new(name, partitions, vec![], Reads::AllBlocks(Arc::clone(&stage)), None);
        Self::new(info, move |task, partition| {
            let query = Arc::clone(task.input(&stage, None)[0].value::<Arc<ResultPartitions>>()?);
            let share = NarrowKind::Coalesced { partitions }.parents(partition, query.count());
            let batches = share.map(move |at| query.read(at)).flatten_ok().map(Result::flatten);
            Ok(task.until_failure(batches))
        })
    }

    /// Each scan of the table is a job with `context`, which the scanning query cancels. The batches
    /// must have the columns of `fields`.
    pub fn into_table(self, fields: Vec<Field>, context: JobContext) -> Arc<dyn TableSource> {
        let columns = vec![ColumnStatistics::default(); fields.len()];
        let statistics = TableStatistics { columns, ..TableStatistics::default() };
        Arc::new(NodeTable { node: self, fields, statistics, context })
    }
}

struct NodeTable {
    node: Node<Batch>,
    fields: Vec<Field>,
    statistics: TableStatistics,
    context: JobContext,
}

impl fmt::Debug for NodeTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.node.info().fmt(f)
    }
}

impl TableSource for NodeTable {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn describe(&self) -> String {
        format!("RDD of {} partitions", self.node.info().partitions())
    }

    fn statistics(&self) -> &TableStatistics {
        &self.statistics
    }

    fn is_repeatable(&self) -> bool {
        false
    }

    /// Runs all stages but the last, whose iterators feed the scan's tasks.
    fn splits(&self, request: &ScanRequest) -> Result<Vec<Box<dyn Split>>> {
        let context = JobContext { cancel: CancelToken::current(), ..self.context.clone() };
        let hand_over = |task: &Rc<Task>, _| Ok(Block::of_value(task.inputs.clone()));
        let job = Arc::new(Job::new(context, Stage::new(self.node.info(), |_| false, hand_over)));
        let split = |partition| -> Box<dyn Split> {
            let (node, job, columns) =
                (self.node.clone(), Arc::clone(&job), request.columns.clone());
            Box::new(NodeSplit { node, job, partition, columns })
        };
        Ok((0..job.peek(usize::MAX)?.len()).map(split).collect())
    }
}

struct NodeSplit {
    node: Node<Batch>,
    job: Arc<Job>,
    partition: usize,
    columns: Vec<ScanColumn>,
}

impl Split for NodeSplit {
    fn rows(&self) -> u64 {
        GUESSED_ROWS_OF_A_PARTITION
    }

    fn read(&self) -> Result<BatchIter<'_>> {
        let task = self.job.lend_task(self.partition)?;
        let mut batches = guarded(&task, || Ok(self.node.records(&task, self.partition)))?;
        let batches = std::iter::from_fn(move || guarded(&task, || Ok(batches.next())).transpose());
        Ok(Box::new(batches.map_ok(|batch| {
            let columns = self.columns.iter().map(|column| batch.columns[column.index].clone());
            Batch { columns: columns.collect(), rows: batch.rows }
        })))
    }
}
