//! Runs one of several equal subplans, and lets all their readers read its rows.

use firesteel_plan::ColumnId;
use firesteel_plan::stages::{BufferId, Delivery, Source};
use firesteel_types::Result;

use super::lower::Lowered;
use super::stream::{Held, RowFacts, Stream};
use super::{Cutter, Filter, ids};
use crate::physical::Operator;

#[derive(Clone)]
pub struct SharedRows {
    buffer: BufferId,
    /// They have ids of their own, since one pipeline may see several twins.
    columns: Vec<Held>,
    rows: RowFacts,
}

impl Cutter<'_> {
    pub(super) fn twin(
        &mut self,
        operator: &Operator,
        number: usize,
        filters: &[Filter],
    ) -> Result<Stream> {
        let shared = match self.shared.get(&number) {
            Some(shared) => shared.clone(),
            // With a join's keys it may compute far fewer rows than all.
            None if filters.iter().any(|filter| {
                filter.is_certain && operator.filterable_work(filter.trace).is_some()
            }) =>
            {
                return self.operator(operator, filters);
            }
            None => self.share(operator, number)?,
        };
        let stored = Vec::from_iter(shared.columns.iter().map(|held| held.slot.id));
        let mut stream = Stream::new(Source::Buffer(shared.buffer), shared.columns, shared.rows);
        self.rename(&mut stream, &stored, &ids(&operator.output))?;
        Ok(stream)
    }

    fn share(&mut self, operator: &Operator, number: usize) -> Result<SharedRows> {
        let mut stream = self.operator(operator, &[])?;
        let stored = Vec::from_iter(operator.output.iter().map(|_| self.context.new_column()));
        self.rename(&mut stream, &ids(&operator.output), &stored)?;
        let columns = self.keyed_columns(&mut stream, vec![], &stored)?;
        let buffer = self.send(&mut stream, &columns, Delivery::Shared);
        Ok(self
            .shared
            .entry(number)
            .or_insert(SharedRows { buffer, columns, rows: stream.rows })
            .clone())
    }

    fn rename(&mut self, stream: &mut Stream, from: &[ColumnId], to: &[ColumnId]) -> Result<()> {
        for (old, new) in from.iter().zip(to) {
            let Held { slot, dictionary } = stream.columns.get(*old)?;
            self.compute(stream, *new, Lowered { expr: slot.expr(), dictionary: *dictionary })?;
        }
        stream.rows.rename(&from.iter().copied().zip(to.iter().copied()).collect());
        Ok(())
    }
}
