//! The format `noop`, which takes rows and keeps none. People time a query by writing to it.

use std::sync::Arc;

use firesteel_types::{
    Batch, BatchOperator, Emit, OpenOperator, OperatorRecipe, Settings, Table, TableSource,
    TaskContext, Transaction, WriteRequest,
};

use crate::{Error, Result};

pub const FORMAT: &str = "noop";

#[derive(Debug)]
pub struct Discard;

impl Table for Discard {
    fn describe(&self) -> String {
        FORMAT.to_owned()
    }

    fn snapshot(&self, _: &Settings) -> Result<Arc<dyn TableSource>> {
        Err(Error::new("INVALID_OPTIONS", "The format noop can only be written."))
    }

    fn begin(&self, _: &WriteRequest) -> Result<Option<Box<dyn Transaction + '_>>> {
        Ok(Some(Box::new(Self)))
    }
}

impl Transaction for Discard {
    fn writer(&self) -> Arc<dyn BatchOperator> {
        Arc::new(Self)
    }

    fn receive(&mut self, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn commit(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

impl BatchOperator for Discard {
    fn describe(&self) -> String {
        FORMAT.to_owned()
    }

    fn open(&self, _: &TaskContext) -> Result<Box<dyn OpenOperator>> {
        Ok(Box::new(Self))
    }

    fn recipe(&self) -> Result<OperatorRecipe> {
        Ok(OperatorRecipe { kind: FORMAT.to_owned(), state: vec![] })
    }

    fn allows_concurrent_attempts(&self) -> bool {
        true
    }
}

impl OpenOperator for Discard {
    fn push(&mut self, _: Batch, _: Emit<'_>) -> Result<()> {
        Ok(())
    }

    fn finish(self: Box<Self>, _: Emit<'_>) -> Result<()> {
        Ok(())
    }
}
