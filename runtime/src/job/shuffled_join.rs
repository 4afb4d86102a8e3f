//! A stage that is one shuffled join. It takes the build side in rounds, and so needs no
//! more memory when a single key has most of the rows, or when there is no key.

use std::sync::Arc;

use firesteel_plan::stages::{Delivery, ProbeKind};
use firesteel_types::{Error, Result};

use super::PreparedJob;
use super::output::LocalRows;
use super::runner::Runner;
use super::task::Pass;
use crate::selection::positions;
use crate::state::{MergeKeys, RowBlock, RowLayout, RowSlice, RowWriter, SortedRun};
use crate::too_many_rows;

/// If not, the stage also has state that needs all the rows of a key at once.
pub(super) fn is_whole_stage(prepared: &PreparedJob, stage: usize) -> bool {
    let leading = prepared.pipelines(stage).take(prepared.job.leading_pipelines(stage));
    let mut targets = leading.map(|(pipeline, _)| prepared.delivery(pipeline.target));
    matches!(targets.next(), Some(Delivery::JoinTable { local: true, .. }))
        && !targets.any(Delivery::is_local)
}

pub(super) fn run(pass: &mut Pass<'_>, runners: &mut [Runner<'_>]) -> Result<()> {
    let [build, probe, readers @ ..] = runners else {
        return Err(Error::internal("a shuffled join has no probe"));
    };
    let (input, budget) = (pass.shuffle(build), pass.run.pass_budget() / 2);
    let mut join = JoinInRounds { pass, probe, readers, matched: None, position: 0 };
    join.pass.begin(build)?;
    input.read(&mut |rows| {
        let mut left = 0..rows.len();
        while let Some(morsel) = build.morsel_size().take(&mut left) {
            if build.held_bytes() > budget {
                join.matched.get_or_insert_default();
                join.join_round(build, false)?;
                join.pass.begin(build)?;
            }
            build.feed_rows(rows.slice(morsel.start, morsel.len()), None)?;
        }
        Ok(join.probe.wants_more())
    })?;
    join.join_round(build, true)
}

struct JoinInRounds<'a, 'pass, 'task> {
    pass: &'a mut Pass<'pass>,
    probe: &'a mut Runner<'task>,
    /// The pipelines that read the table's marked or unmarked rows.
    readers: &'a mut [Runner<'task>],
    /// If there are several rounds: a bit for each probing row that an earlier one has matched.
    matched: Option<Vec<u64>>,
    /// The position of the next probing row in `matched`.
    position: usize,
}

impl JoinInRounds<'_, '_, '_> {
    fn join_round(&mut self, build: &mut Runner<'_>, is_last: bool) -> Result<()> {
        let no_table = || Error::internal("a shuffled join has no table");
        let Some(LocalRows::InMemory(rows)) = build.end_pass()? else { return Err(no_table()) };
        let Delivery::JoinTable { merged_on, .. } = build.delivery() else {
            return Err(no_table());
        };
        self.position = 0;
        if merged_on.is_empty() {
            self.pass.index(build.pipeline.target, &rows)?;
            drop(rows);
            self.pass.begin(self.probe)?;
            self.pass.shuffle(self.probe).read(&mut |rows| self.feed(rows, is_last))?;
        } else {
            let keys = MergeKeys::new(rows, merged_on, &self.pass.run.memory)?;
            self.pass.index(build.pipeline.target, keys.rows())?;
            self.pass.begin(self.probe)?;
            self.merge(&keys, is_last)?;
        }
        self.pass.end(self.probe)?;
        self.readers.iter_mut().try_for_each(|reader| self.pass.run(reader))?;
        self.pass.forget_locals();
        Ok(())
    }

    /// Sorts as many probing rows at a time as there is room for.
    fn merge(&mut self, keys: &MergeKeys, is_last: bool) -> Result<()> {
        let (run, input) = (self.pass.run, self.pass.shuffle(self.probe));
        let (layout, memory) = (self.probing_layout()?, run.memory.child());
        let keeps_resident = run.trusts_resident_strings();
        let mut merge = |unsorted: RowWriter| {
            let unsorted = unsorted.seal();
            for rows in keys.merge(&unsorted, &run.memory)?.all_slices() {
                self.feed(rows, is_last)?;
            }
            Ok(self.probe.wants_more())
        };
        let (mut waiting, mut count) = (RowWriter::new(&layout, 1, &memory), 0);
        input.read(&mut |rows| {
            waiting.copy_in(rows, |field| !(keeps_resident && field.slot.facts.resident))?;
            count += rows.len();
            if memory.used() + ((count * SortedRun::BYTES_FOR_EACH_ROW) as u64)
                < run.pass_budget() / 4
            {
                return Ok(true);
            }
            count = 0;
            merge(std::mem::replace(&mut waiting, RowWriter::new(&layout, 1, &memory)))
        })?;
        merge(waiting).map(drop)
    }

    fn probing_layout(&self) -> Result<Arc<RowLayout>> {
        let layout = self.probe.program().source.layout.clone();
        layout.ok_or_else(|| Error::internal("a shuffled join probes with columns"))
    }

    /// Whether a row has a match at all shows only with the last round. Until then the probe sees
    /// just those rows that it has a match for.
    fn feed(&mut self, rows: RowSlice<'_>, is_last: bool) -> Result<bool> {
        let kind = self.probe.program().probes().next().map(|probe| probe.kind);
        let pairs_only = matches!(kind, Some(ProbeKind::Inner | ProbeKind::Nothing));
        let Some(matched) = self.matched.as_mut().filter(|_| !pairs_only) else {
            self.probe.feed_rows(rows, None)?;
            return Ok(self.probe.wants_more());
        };
        let (hits, first) = (self.probe.find_matches(rows)?, self.position);
        self.position += rows.len();
        matched.resize(matched.len().max(self.position.div_ceil(64)), 0);
        let mut matches_again = false;
        let wanted = positions(rows.len(), |row| {
            let (word, bit) = (&mut matched[(first + row) / 64], (first + row) % 64);
            let (hit, before) = (hits[row], *word >> bit & 1 == 1);
            *word |= u64::from(hit) << bit;
            matches_again |= hit && before;
            if before { hit && kind == Some(ProbeKind::Outer) } else { hit || is_last }
        });
        if matches_again && kind == Some(ProbeKind::Single) {
            return Err(too_many_rows());
        }
        let wanted =
            RowBlock::of_picked(rows, &wanted, &self.probing_layout()?, &self.pass.run.memory)?;
        wanted.all_slices().try_for_each(|rows| self.probe.feed_rows(rows, None))?;
        Ok(self.probe.wants_more())
    }
}
