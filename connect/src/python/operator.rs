//! The batch operator that gives its rows to a worker.

use std::mem::take;
use std::sync::Arc;

use firesteel_engine::result_schema::ArrowColumns;
use firesteel_functions::collation::compare_collated;
use firesteel_types::{
    Batch, BatchOperator, ColumnBuilder, DataType, Emit, Field, OpenOperator, OperatorRecipe, Repr,
    Result, TaskContext, Value, receipt_batch, wire,
};
use serde::{Deserialize, Serialize};

use super::remote::{KIND, NodePython};
use super::task::{Running, SentTask, Task};
use crate::arrow::{self, Pending};

/// A batch is sent when it has a size between these, however few its rows.
const LEAST_BATCH_BYTES: u64 = 1 << 20;
const MOST_BATCH_BYTES: u64 = 16 << 20;

/// How long an operator holds a worker.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Lease {
    /// So a chain of many functions needs only one worker for each thread.
    ForBatch,
    ForTask,
}

#[derive(Clone, Debug)]
pub struct PythonOperator {
    task: Task,
    inputs: Arc<[Field]>,
    /// Those of the inputs, with their collations.
    value_types: Arc<[DataType]>,
    lease: Lease,
    /// The positions of the columns whose values are the same throughout a group.
    group_keys: Option<Vec<usize>>,
}

impl PythonOperator {
    pub fn new(task: Task, inputs: impl IntoIterator<Item = Field>, lease: Lease) -> Self {
        let inputs = Vec::from_iter(inputs);
        Self {
            task,
            inputs: inputs.iter().map(Field::plain).collect(),
            value_types: inputs.iter().map(|field| field.data_type.value_type()).collect(),
            lease,
            group_keys: None,
        }
    }

    /// The worker gets one more column, which is true where a group begins.
    pub fn in_groups(self, keys: impl IntoIterator<Item = usize>) -> Self {
        Self { group_keys: Some(Vec::from_iter(keys)), ..self }
    }

    pub(super) fn of_recipe(state: &[u8], node: &NodePython) -> Result<Self> {
        let (task, inputs, value_types, lease, group_keys): (SentTask, _, _, _, _) =
            wire::decode(state)?;
        Ok(Self { task: task.into_task(node)?, inputs, value_types, lease, group_keys })
    }
}

impl BatchOperator for PythonOperator {
    fn describe(&self) -> String {
        format!("Python {}", self.task.code.name)
    }

    fn open(&self, task: &TaskContext) -> Result<Box<dyn OpenOperator>> {
        let marks = self.group_keys.iter().map(|_| Field::new("begins", DataType::Boolean));
        let columns = ArrowColumns::new(self.inputs.iter().cloned().chain(marks).collect());
        let (pending, running, last_key) = Default::default();
        Ok(Box::new(Open {
            operator: self.clone(),
            partition: task.partition,
            // The rows, their encoding and the answer are held at once.
            batch_bytes: (task.memory / 3).clamp(LEAST_BATCH_BYTES, MOST_BATCH_BYTES) as usize,
            columns,
            pending,
            running,
            last_key,
        }))
    }

    fn recipe(&self) -> Result<OperatorRecipe> {
        let Self { task, inputs, value_types, lease, group_keys } = self;
        let state = wire::encode(&(task.to_send()?, inputs, value_types, lease, group_keys))?;
        Ok(OperatorRecipe { kind: KIND.to_owned(), state })
    }
}

struct Open {
    operator: PythonOperator,
    partition: usize,
    batch_bytes: usize,
    columns: ArrowColumns,
    pending: Pending,
    running: Option<Running>,
    last_key: Option<Vec<Value>>,
}

impl Open {
    fn mark_groups(&mut self, batch: &mut Batch) -> Result<()> {
        let Some(keys) = &self.operator.group_keys else { return Ok(()) };
        let begins = |row: usize| match (row, &self.last_key) {
            (0, None) => true,
            (_, last) => keys.iter().enumerate().any(|(at, key)| {
                let column = &batch.columns[*key];
                let before = if let (0, Some(last)) = (row, last) {
                    last[at].datum()
                } else {
                    column.get(row - 1)
                };
                compare_collated(before, column.get(row), &self.operator.value_types[*key]).is_ne()
            }),
        };
        let marks =
            ColumnBuilder::collect(Repr::I8, (0..batch.rows).map(|row| begins(row).into()))?;
        self.last_key = Some(
            keys.iter().map(|key| batch.columns[*key].get(batch.rows - 1).to_value()).collect(),
        );
        batch.columns.push(marks);
        Ok(())
    }

    fn flush(&mut self, emit: Emit<'_>) -> Result<()> {
        let stream = arrow::encode(&self.columns, &take(&mut self.pending).batches)?;
        let (task, partition) = (&self.operator.task, self.partition);
        if self.operator.lease == Lease::ForTask {
            let running = self.running.take().map_or_else(|| task.start(partition, None), Ok)?;
            return self.running.insert(running).feed(&stream, emit);
        }
        // The worker is given back first, since the next operator may need it.
        let mut results = vec![];
        task.start(partition, Some(&stream))?.finish(&mut |batch| {
            results.push(batch);
            Ok(())
        })?;
        results.into_iter().try_for_each(emit)
    }
}

impl OpenOperator for Open {
    fn push(&mut self, mut batch: Batch, emit: Emit<'_>) -> Result<()> {
        self.mark_groups(&mut batch)?;
        let (most, mut done) = (self.operator.task.batch_rows, 0);
        while done < batch.rows {
            let rows = (most - self.pending.rows).min(batch.rows - done);
            self.pending.push(batch.slice(done, rows));
            done += rows;
            if self.pending.rows == most || self.pending.bytes >= self.batch_bytes {
                self.flush(emit)?;
            }
        }
        Ok(())
    }

    /// Each value of the worker is emitted as a receipt.
    fn finish(mut self: Box<Self>, emit: Emit<'_>) -> Result<()> {
        if self.pending.rows > 0 {
            self.flush(emit)?;
        }
        let values = self.running.map(|running| running.finish(emit)).transpose()?;
        values.into_iter().flatten().try_for_each(|value| emit(receipt_batch(&value)))
    }
}
