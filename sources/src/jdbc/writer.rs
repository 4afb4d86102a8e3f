//! What each task of a write to a database does: it encodes its rows.
//!
//! Only one connection can commit all rows at once, and a worker's disk is out of its reach. So the
//! receipts carry the encoded rows, and an attempt that does not count leaves nothing behind.

use std::sync::Arc;

use firesteel_types::{
    Batch, BatchOperator, Emit, OpenOperator, OperatorRecipe, Result, TaskContext, receipt_batch,
    wire,
};

use super::encode::{Encoder, Encoding};

#[derive(Debug)]
pub struct DatabaseWriter(pub(super) Arc<Encoding>);

impl DatabaseWriter {
    pub const KIND: &str = "jdbc";

    pub fn of_recipe(state: &[u8]) -> Result<Self> {
        Ok(Self(Arc::new(wire::decode(state)?)))
    }
}

impl BatchOperator for DatabaseWriter {
    fn describe(&self) -> String {
        format!("a writer to {}", self.0.dialect.name())
    }

    fn open(&self, _: &TaskContext) -> Result<Box<dyn OpenOperator>> {
        Ok(Box::new(Encoder::new(Arc::clone(&self.0))?))
    }

    fn recipe(&self) -> Result<OperatorRecipe> {
        Ok(OperatorRecipe { kind: Self::KIND.to_owned(), state: wire::encode(&*self.0)? })
    }

    fn allows_concurrent_attempts(&self) -> bool {
        true
    }
}

impl OpenOperator for Encoder {
    fn push(&mut self, batch: Batch, emit: Emit<'_>) -> Result<()> {
        emit(receipt_batch(&self.chunk(&batch)?))
    }

    fn finish(self: Box<Self>, _: Emit<'_>) -> Result<()> {
        Ok(())
    }
}
