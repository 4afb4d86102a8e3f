//! Divides a partition that is too large for one pass into smaller ones, on disk.

use firesteel_plan::stages::Source;
use firesteel_types::Result;

use super::block::{Block, BlockEntry};
use super::output::SMALLEST_SPILL;
use super::runner::Runner;
use super::task::Pass;
use crate::state::{RowSlice, RowWriter, Spiller, StoredRows};

/// What `pass` has of each shuffle that `runners` read, as a shuffle of so many `partitions`.
pub(super) fn repartition(
    pass: &Pass<'_>,
    runners: &[Runner<'_>],
    partitions: usize,
) -> Result<Block> {
    let (run, mut block) = (pass.run, Block::new());
    let keeps_resident = run.trusts_resident_strings();
    for runner in runners {
        let Source::Buffer(buffer) = runner.pipeline.source else { continue };
        if !run.prepared.delivery(buffer).is_shuffle() || block.iter().any(|(id, _)| *id == buffer)
        {
            continue;
        }
        let (layout, memory) = (&run.prepared.layouts[buffer.0], run.memory.child());
        let spiller = Spiller::new(runner.space(), layout, keeps_resident);
        let mut spill = |writer: &mut RowWriter| {
            let stored = StoredRows::spill(&writer.take().seal(), &spiller)?;
            block.push((buffer, BlockEntry::Rows(stored)));
            Result::<_>::Ok(())
        };
        let mut writer = RowWriter::new(layout, partitions, &memory);
        pass.shuffle(runner).read(&mut |rows| {
            run.stop.check()?;
            let portions = RowSlice::portions([rows], usize::MAX, SMALLEST_SPILL as usize);
            for rows in portions.into_iter().flatten() {
                writer.copy_in(rows, |field| !(keeps_resident && field.slot.facts.resident))?;
                if memory.used() > run.pass_budget().max(SMALLEST_SPILL) {
                    spill(&mut writer)?;
                }
            }
            Ok(true)
        })?;
        spill(&mut writer)?;
    }
    Ok(block)
}
