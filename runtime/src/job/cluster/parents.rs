//! What the driver knows of the inputs of a stage.

use std::sync::Arc;

use firesteel_plan::stages::{BufferId, Delivery, Source};

use super::driver::{HeldBlock, RemoteBlock};
use super::protocol::{Broadcast, HeldRows, Holdings, Written};
use crate::job::run::Run;

/// The blocks of a stage's parents, in the order in which they count as written.
#[derive(Clone, Copy)]
pub(super) struct Parents<'a>(pub &'a [Arc<RemoteBlock>]);

/// What one of the parents' blocks has of one buffer.
#[derive(Clone, Copy)]
pub(super) struct Contribution<'a> {
    /// The block's position among the parents.
    pub input: usize,
    pub block: &'a HeldBlock,
    pub written: &'a Written,
}

impl Contribution<'_> {
    pub fn rows(self) -> u64 {
        self.written.rows.unwrap_or(0)
    }

    /// About those of each partition that is not among the largest.
    fn usual_rows(self, partitions: usize) -> u64 {
        let largest = &self.written.largest;
        let rest = self.rows() - largest.iter().map(|(_, rows)| rows).sum::<u64>();
        rest.div_ceil((partitions - largest.len()).max(1) as u64)
    }

    /// About those of one of so many `partitions`.
    pub fn rows_of(self, partition: usize, partitions: usize) -> u64 {
        let listed = self.written.largest.iter().find(|(at, _)| *at as usize == partition);
        listed.map_or_else(|| self.usual_rows(partitions), |(_, rows)| *rows)
    }
}

impl<'a> Parents<'a> {
    pub fn to(self, buffer: BufferId) -> impl Iterator<Item = Contribution<'a>> {
        self.0.iter().enumerate().filter_map(move |(input, block)| {
            let RemoteBlock::Held(block) = &**block else { return None };
            let written = block.written.iter().find(|written| written.buffer == buffer)?;
            Some(Contribution { input, block, written })
        })
    }

    pub fn rows(self, buffer: BufferId) -> u64 {
        self.to(buffer).map(Contribution::rows).sum()
    }

    pub fn rows_of_table(self, table: BufferId) -> u64 {
        let rows = self.0.iter().map(|block| match &**block {
            RemoteBlock::Broadcast { buffer, parts, .. } if *buffer == table => {
                Parents(parts).rows(table)
            }
            _ => 0,
        });
        rows.sum()
    }

    /// About the rows in each of the `partitions` of a hash shuffle.
    pub fn partition_rows(self, buffer: BufferId, partitions: usize) -> Vec<u64> {
        let usual = self.to(buffer).map(|it| it.usual_rows(partitions)).sum();
        let mut sizes = vec![usual; partitions];
        for contribution in self.to(buffer) {
            let own_usual = contribution.usual_rows(partitions);
            for (partition, rows) in &contribution.written.largest {
                sizes[*partition as usize] += rows - own_usual;
            }
        }
        sizes
    }

    fn held_rows(self, buffer: BufferId) -> impl Iterator<Item = HeldRows> {
        let with_rows = self.to(buffer).filter(|it| it.written.rows != Some(0));
        with_rows.map(move |Contribution { input, block, written }| HeldRows {
            holder: block.holder.number,
            block: block.id,
            buffer,
            input,
            rows: written.rows,
        })
    }

    pub fn holdings(self, run: &Run, stage: usize) -> Holdings {
        let broadcasts = self.0.iter().filter_map(|block| {
            let RemoteBlock::Broadcast { id, buffer, parts } = &**block else { return None };
            let parts = Parents(parts).held_rows(run.prepared.job.made_from(*buffer)).collect();
            let broadcast = Broadcast { id: *id, buffer: *buffer, parts };
            match run.prepared.delivery(*buffer) {
                Delivery::KeySet(keys) if broadcast.rows() > keys.most_rows => None,
                _ => Some(broadcast),
            }
        });
        let shuffles = buffers_read(run, stage).into_iter().flat_map(|read| self.held_rows(read));
        Holdings { shuffles: shuffles.collect(), broadcasts: broadcasts.collect() }
    }
}

/// The shuffles that a stage reads, and the shared join table whose marks it reads.
pub(super) fn buffers_read(run: &Run, stage: usize) -> Vec<BufferId> {
    let mut buffers = Vec::new();
    for (pipeline, _) in run.prepared.pipelines(stage) {
        if let Source::Buffer(buffer) | Source::JoinRows { table: buffer, .. } = pipeline.source
            && !run.prepared.delivery(buffer).stays_in_task()
            && !buffers.contains(&buffer)
        {
            buffers.push(buffer);
        }
    }
    buffers
}
