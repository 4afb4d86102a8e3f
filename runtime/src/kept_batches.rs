//! Batches that a query has computed for itself, in memory as far as they fit.

use std::fmt;
use std::sync::Arc;

use firesteel_types::{
    Batch, BatchIter, Column, Field, Result, ScanRequest, Split, TableSource, TableStatistics,
};

use crate::cache::{Kept, Shelf};

pub(crate) struct KeptBatch {
    columns: Vec<Kept>,
    rows: usize,
}

impl KeptBatch {
    pub fn new(batch: Batch, shelf: &Shelf, may_spill: bool) -> Result<Self> {
        let keep = |column: Column| {
            let column = column.packed().compact()?;
            let _reservation = match shelf.reserve(column.byte_size()) {
                Some(reservation) => reservation,
                None if may_spill => return shelf.spill(&column),
                None => shelf.memory.reserve(column.byte_size())?,
            };
            Ok(Kept::Memory { column, _reservation })
        };
        let columns = batch.columns.into_iter().map(keep).collect::<Result<_>>()?;
        Ok(Self { columns, rows: batch.rows })
    }

    pub fn is_in_memory(&self) -> bool {
        self.columns.iter().all(Kept::is_in_memory)
    }

    pub fn load(&self) -> Result<Batch> {
        let columns = self.columns.iter().map(Kept::load).collect::<Result<_>>()?;
        Ok(Batch { columns, rows: self.rows })
    }
}

pub(crate) struct KeptBatches {
    fields: Vec<Field>,
    batches: Vec<Arc<KeptBatch>>,
    statistics: TableStatistics,
}

impl KeptBatches {
    pub fn new(fields: Vec<Field>, batches: Vec<Arc<KeptBatch>>) -> Self {
        let statistics = TableStatistics {
            rows: Some(batches.iter().map(|batch| batch.rows as u64).sum()),
            rows_guaranteed: true,
            columns: vec![Default::default(); fields.len()],
            sample: None,
        };
        Self { fields, batches, statistics }
    }
}

impl fmt::Debug for KeptBatches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeptBatches").finish_non_exhaustive()
    }
}

impl TableSource for KeptBatches {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn describe(&self) -> String {
        "computed".to_owned()
    }

    fn statistics(&self) -> &TableStatistics {
        &self.statistics
    }

    fn splits(&self, request: &ScanRequest) -> Result<Vec<Box<dyn Split>>> {
        let columns: Arc<[usize]> = request.columns.iter().map(|column| column.index).collect();
        let split = |batch: &Arc<KeptBatch>| -> Box<dyn Split> {
            Box::new(KeptSplit { batch: Arc::clone(batch), columns: Arc::clone(&columns) })
        };
        Ok(self.batches.iter().map(split).collect())
    }
}

struct KeptSplit {
    batch: Arc<KeptBatch>,
    columns: Arc<[usize]>,
}

impl Split for KeptSplit {
    fn rows(&self) -> u64 {
        self.batch.rows as u64
    }

    fn read(&self) -> Result<BatchIter<'_>> {
        let columns = self.columns.iter().map(|column| self.batch.columns[*column].load());
        let batch = Batch { columns: columns.collect::<Result<_>>()?, rows: self.batch.rows };
        Ok(Box::new(std::iter::once(Ok(batch))))
    }
}
