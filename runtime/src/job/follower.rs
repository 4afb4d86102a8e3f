//! The pipelines that read what earlier ones of their task write in all passes: the output of a
//! batch operator, or the task's rows in order.

use std::cell::RefCell;
use std::rc::Rc;

use firesteel_plan::stages::{BufferId, Delivery, Source};
use firesteel_types::{Batch, Error, OpenOperator, Result, with_stack};

use super::block::{Block, BlockEntry, Blocks};
use super::finalize::StageTasks;
use super::open_operator::open_operator;
use super::run::Run;
use super::runner::Runner;
use crate::lineage::Measures;
use crate::state::merge_runs;

/// A buffer that [spans the task](Delivery::spans_task), and the pipeline that reads it.
pub(super) struct Follower<'a> {
    buffer: BufferId,
    /// `None` if the buffer is sorted, so that its rows come only at the end.
    operator: Option<Box<dyn OpenOperator>>,
    reader: Runner<'a>,
}

/// Several pipelines may feed one operator, as the two that end an outer join do.
pub(super) type SharedFollower<'a> = Rc<RefCell<Follower<'a>>>;

impl Follower<'_> {
    /// Hands `batch` to the operator, and tells whether the rest of the task needs more rows.
    pub fn push(&mut self, batch: Batch) -> Result<bool> {
        let Self { operator, reader, .. } = self;
        let operator = operator.as_mut().ok_or_else(|| Error::internal("no operator is open"))?;
        if reader.wants_more() {
            with_stack(|| operator.push(batch, &mut |emitted| reader.feed_batch(emitted, None)))?;
        }
        Ok(reader.wants_more())
    }

    fn finish(self, run: &Run, block: &mut Block, measures: &mut Measures) -> Result<()> {
        let Self { buffer, operator, mut reader } = self;
        match operator {
            Some(operator) => operator.finish(&mut |emitted| reader.feed_batch(emitted, None))?,
            None => {
                let entries = Vec::from_iter(block.extract_if(.., |(id, _)| *id == buffer));
                feed_in_order(run, buffer, &entries, &mut reader)?;
            }
        }
        reader.publish(block, measures)
    }
}

fn feed_in_order(run: &Run, buffer: BufferId, entries: &Block, reader: &mut Runner) -> Result<()> {
    let runs = Vec::from_iter(entries.iter().filter_map(|(_, entry)| match entry {
        BlockEntry::Sorted(sorted) => Some(sorted),
        _ => None,
    }));
    let order = run.prepared.order(buffer).ok_or_else(|| Error::internal("no order"))?;
    let space = reader.space().clone();
    merge_runs(order, &runs, &space, &mut |rows| {
        reader.feed_rows(rows, None).map(|()| reader.wants_more())
    })
}

/// Those of one task, in the order in which rows pass through them. Dropping them aborts their
/// operators.
pub(super) struct Followers<'a>(Vec<SharedFollower<'a>>);

impl<'a> Followers<'a> {
    pub fn open(run: &'a Run, tasks: &'a StageTasks, task: usize, blocks: Blocks) -> Result<Self> {
        let job = &run.prepared.job;
        let pipelines = &job.stages[tasks.stage].pipelines;
        let mut followers = Self(Vec::new());
        for position in (job.leading_pipelines(tasks.stage)..pipelines.len()).rev() {
            let Source::Buffer(buffer) = pipelines[position].source else {
                return Err(Error::internal("a following pipeline reads no buffer"));
            };
            let mut reader = Runner::new(run, tasks, position, &followers)?;
            reader.begin_pass(&mut |probe, _| tasks.attach(probe, blocks, &run.memory))?;
            let operator = match run.prepared.delivery(buffer) {
                Delivery::Operator(call) => Some(open_operator(run, call, tasks, task)?),
                _ => None,
            };
            followers.0.insert(0, Rc::new(RefCell::new(Follower { buffer, operator, reader })));
        }
        Ok(followers)
    }

    /// The one whose batch operator takes the rows of `buffer`, if there is one.
    pub fn operator_of(&self, buffer: BufferId) -> Option<SharedFollower<'a>> {
        let takes_batches =
            |follower: &Follower| follower.buffer == buffer && follower.operator.is_some();
        self.0.iter().find(|follower| takes_batches(&follower.borrow())).cloned()
    }

    /// The leading pipelines must have published their rows.
    pub fn finish(self, run: &Run, block: &mut Block, measures: &mut Measures) -> Result<()> {
        self.0.into_iter().try_for_each(|follower| {
            let follower = Rc::into_inner(follower);
            let follower = follower.ok_or_else(|| Error::internal("an operator is still fed"))?;
            follower.into_inner().finish(run, block, measures)
        })
    }
}
