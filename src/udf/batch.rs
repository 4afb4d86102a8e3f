//! Functions from Arrow batches to Arrow batches.

use std::fmt;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use firesteel_engine::field_names::require_distinct_names;
use firesteel_engine::result_schema::ArrowColumns;
use firesteel_types::arrow::{can_read_as, from_arrow, from_arrow_fields, from_arrow_type};
use firesteel_types::{
    Batch, BatchOperator, Emit, Field, NameCase, OpenOperator, OperatorRecipe, TaskContext, wire,
};

use super::{Result, guarded};
use crate::{Error, Task};

/// Turns the rows of each task into others, for [`DataFrame::apply`](crate::DataFrame::apply). It
/// may give more or fewer rows than it gets, and keep state from one batch to the next.
pub trait BatchFunction: Send + Sync {
    /// For `EXPLAIN` and for errors.
    fn name(&self) -> String {
        "batch function".to_owned()
    }

    /// Of the batches that it gives. Their columns are matched by position.
    fn schema(&self) -> SchemaRef;

    /// Is called on a worker thread, for each attempt of each task.
    fn open(&self, task: &Task) -> Result<Box<dyn OpenBatchFunction>>;

    /// What [`Extensions::function`](crate::cluster::Extensions::function) makes it from on a worker.
    #[doc(hidden)]
    fn to_bytes(&self) -> Option<Vec<u8>> {
        None
    }
}

/// A [`BatchFunction`] in one attempt of one task. It is dropped without `finish` if that fails.
pub trait OpenBatchFunction {
    /// Takes the task's next rows, of which there is at least one.
    fn push(&mut self, batch: RecordBatch) -> Result<Vec<RecordBatch>>;

    /// Is called after the last batch, also if there was none.
    fn finish(self: Box<Self>) -> Result<Vec<RecordBatch>> {
        Ok(Vec::new())
    }
}

/// A closure that keeps no state.
pub(crate) struct EachBatch<F>(pub SchemaRef, pub Arc<F>);

impl<F> BatchFunction for EachBatch<F>
where
    F: Fn(RecordBatch) -> Result<RecordBatch> + Send + Sync + 'static,
{
    fn name(&self) -> String {
        "map_batches".to_owned()
    }

    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.0)
    }

    fn open(&self, _: &Task) -> Result<Box<dyn OpenBatchFunction>> {
        Ok(Box::new(Self(self.schema(), Arc::clone(&self.1))))
    }
}

impl<F: Fn(RecordBatch) -> Result<RecordBatch>> OpenBatchFunction for EachBatch<F> {
    fn push(&mut self, batch: RecordBatch) -> Result<Vec<RecordBatch>> {
        (self.1)(batch).map(|batch| vec![batch])
    }
}

/// A user's function as one of the engine's operators.
#[derive(Clone)]
pub(crate) struct FunctionOperator {
    function: Arc<dyn BatchFunction>,
    name: Arc<str>,
    input: Arc<ArrowColumns>,
    pub output: Arc<[Field]>,
}

impl FunctionOperator {
    pub const KIND: &str = "batch function";

    pub fn new(function: Arc<dyn BatchFunction>, input: Vec<Field>) -> crate::Result<Self> {
        let (name, schema) = guarded(Self::KIND, || Ok((function.name(), function.schema())))?;
        let output = from_arrow_fields(schema.fields())?;
        require_distinct_names(&output, NameCase::Ignored)?;
        let input = Arc::new(ArrowColumns::new(input));
        Ok(Self { function, name: name.into(), input, output: output.into() })
    }

    fn emit_all(&self, batches: Vec<RecordBatch>, emit: Emit<'_>) -> crate::Result<()> {
        batches.iter().try_for_each(|batch| emit(self.imported(batch)?))
    }

    fn imported(&self, batch: &RecordBatch) -> crate::Result<Batch> {
        let mismatch = |found: String| {
            let message = format!("The function `{}` has given a batch with {found}.", self.name);
            Error::new("FAILED_EXECUTE_UDF", message)
        };
        let (given, declared) = (batch.num_columns(), self.output.len());
        if given != declared {
            return Err(mismatch(format!("{given} columns, and its schema has {declared}")));
        }
        let columns = batch.columns().iter().zip(&*self.output).map(|(array, field)| {
            let (found, Field { name, data_type, .. }) =
                (from_arrow_type(array.data_type())?, field);
            match can_read_as(&found, data_type) {
                true => from_arrow(array, data_type),
                false => Err(mismatch(format!("{found} for the {data_type} column `{name}`"))),
            }
        });
        Ok(Batch { columns: columns.collect::<crate::Result<_>>()?, rows: batch.num_rows() })
    }
}

impl fmt::Debug for FunctionOperator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FunctionOperator").field(&self.name).finish()
    }
}

impl BatchOperator for FunctionOperator {
    fn describe(&self) -> String {
        self.name.to_string()
    }

    fn open(&self, task: &TaskContext) -> crate::Result<Box<dyn OpenOperator>> {
        let function = guarded(&self.name, || self.function.open(&Task::of(task)))?;
        Ok(Box::new(OpenFunction { operator: self.clone(), function }))
    }

    fn recipe(&self) -> crate::Result<OperatorRecipe> {
        let own = guarded(&self.name, || Ok(self.function.to_bytes()))?;
        let own = own.ok_or_else(|| Error::cannot_travel(format!("The function {}", self.name)))?;
        let state = wire::encode(&(&self.input.fields, own))?;
        Ok(OperatorRecipe { kind: Self::KIND.to_owned(), state })
    }
}

struct OpenFunction {
    operator: FunctionOperator,
    function: Box<dyn OpenBatchFunction>,
}

impl OpenOperator for OpenFunction {
    fn push(&mut self, batch: Batch, emit: Emit<'_>) -> crate::Result<()> {
        let Self { operator, function } = self;
        let batch = operator.input.to_record_batch(&batch)?;
        operator.emit_all(guarded(&operator.name, || function.push(batch))?, emit)
    }

    fn finish(self: Box<Self>, emit: Emit<'_>) -> crate::Result<()> {
        let Self { operator, function } = *self;
        operator.emit_all(guarded(&operator.name, || function.finish())?, emit)
    }
}
