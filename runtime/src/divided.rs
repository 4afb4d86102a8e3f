//! Runs a program whose [`Division`] leaves some of it to the interpreter.

use firesteel_types::{Batch, Result};

use crate::program::{After, Division};
use crate::state::RowWriter;
use crate::{
    CompiledPipeline, Flow, Morsel, MorselData, PipelineState, Program, Relieve, Sink, interpreter,
};

pub(crate) struct Divided<'a> {
    pub whole: &'a Program,
    pub division: &'a Division,
    /// That of the core.
    pub code: &'a dyn CompiledPipeline,
}

impl Divided<'_> {
    /// The program of `state` is the core.
    pub fn run<'task>(
        &self,
        morsel: Morsel<'_>,
        state: &mut PipelineState<'task>,
        relieve: Relieve<'_, 'task>,
    ) -> Result<Flow> {
        let Some(before) = &self.division.before else {
            return self.run_core(morsel, state, relieve);
        };
        interpreter::run_before(self.whole, before, morsel, state, &mut |batch: Batch, state| {
            let data = MorselData::Columns { columns: &batch.columns, start: 0 };
            self.run_core(Morsel { data, len: batch.rows, selection: None }, state, relieve)
        })
    }

    fn run_core<'task>(
        &self,
        morsel: Morsel<'_>,
        state: &mut PipelineState<'task>,
        relieve: Relieve<'_, 'task>,
    ) -> Result<Flow> {
        let Some(after @ After { layout, .. }) = &self.division.after else {
            return self.code.run(morsel, state, relieve);
        };
        let mut writer = RowWriter::new(layout, 1, &state.growth.pool);
        writer.add_page_for(0, morsel.selection.map_or(morsel.len, <[u32]>::len))?;
        // The sink of the whole program while the core runs, and else that of the core.
        let mut aside = std::mem::replace(&mut state.sink, Sink::Rows(writer));
        let mut finish_rows = |state: &mut PipelineState<'task>| {
            let Sink::Rows(writer) = &mut state.sink else { return Ok(()) };
            let written = writer.take().seal();
            std::mem::swap(&mut state.sink, &mut aside);
            let outcome =
                interpreter::run_after(self.whole, after, morsel, &written, state, relieve);
            std::mem::swap(&mut state.sink, &mut aside);
            drop(written);
            state.growth.start_afresh();
            outcome
        };
        let flow = self.code.run(morsel, state, &mut finish_rows);
        let flow = flow.and_then(|flow| finish_rows(state).map(|()| flow));
        state.sink = aside;
        flow
    }
}
