//! The columns that a chunk gives the sink.

use firesteel_types::{BATCH_ROWS, Batch, Column, Error, Result};

use super::chunk::Chunk;
use super::chunk_size::bytes_of_copy;
use super::evaluate::Evaluator;
use crate::sink::reserved;
use crate::state::{Arguments, Update, UpdateKind};
use crate::{Sink, SinkProgram};

/// A batch with fewer rows gets copies of its strings, so that it keeps no large buffer alive.
const FEW_ROWS: usize = BATCH_ROWS / 8;

pub(super) struct SinkInput {
    /// The values of rows, or the keys of groups.
    columns: Vec<Column>,
    /// One for each update of groups.
    arguments: Vec<Arguments>,
}

impl SinkInput {
    pub fn of(sink: &SinkProgram, evaluator: &Evaluator<'_>, chunk: &Chunk<'_>) -> Result<Self> {
        let (values, updates) = match sink {
            SinkProgram::Rows { values, .. } => (&values[..], &[][..]),
            SinkProgram::Groups { keys, grouping, .. } => (&keys[..], &grouping.updates[..]),
            SinkProgram::Discard => Default::default(),
        };
        let arguments_of = |update: &Update| {
            let Some(filter) = &update.filter else {
                let columns = evaluator.evaluate_all(&update.args, chunk)?;
                return Ok(Arguments { passed: None, columns });
            };
            let passed = evaluator.select(filter, chunk)?;
            let columns = evaluator.evaluate_all(&update.args, &chunk.select(&passed))?;
            Ok(Arguments { passed: Some(passed), columns })
        };
        let columns = evaluator.evaluate_all(values, chunk)?;
        let arguments = updates.iter().map(arguments_of).collect::<Result<Vec<_>>>()?;
        let kept = updates.iter().zip(&arguments);
        let kept = kept.filter(|(update, _)| !matches!(update.kind, UpdateKind::Count));
        let copied = columns.iter().chain(kept.flat_map(|(_, arguments)| &arguments.columns));
        evaluator.sizes.check(copied.map(bytes_of_copy).sum())?;
        Ok(Self { columns, arguments })
    }

    pub fn write(self, rows: usize, sink: &mut Sink<'_>) -> Result<()> {
        let Self { mut columns, arguments } = self;
        match sink {
            Sink::Rows(writer) => writer.append(&columns, rows),
            Sink::Batches(batches, pool) => {
                if rows < FEW_ROWS {
                    columns = columns.iter().map(Column::compact).collect::<Result<_>>()?;
                }
                batches.push(reserved(Batch { columns, rows }, pool)?);
                Ok(())
            }
            Sink::Groups(groups) => groups.add(&columns, rows, &arguments),
            Sink::Discard if columns.is_empty() && arguments.is_empty() => Ok(()),
            Sink::Discard => Err(Error::internal("a sink does not fit its program")),
        }
    }
}
