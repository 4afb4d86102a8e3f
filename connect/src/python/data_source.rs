//! Python data sources, as formats.

use std::sync::Arc;

use firesteel_engine::catalog::UserFormat;
use firesteel_planner::{DeclaredColumn, Grammar, Options};
use firesteel_sources::logged::{foreign_split, runs};
use firesteel_types::wire::{self, Blob};
use firesteel_types::{
    Batch, BatchIter, BatchOperator, ColumnStatistics, Error, Existing, Field, RemoteSplit, Result,
    ScanRequest, Settings, Split, Table, TableSource, TableStatistics, Transaction, WriteRequest,
};
use serde_json::Value as Json;

use super::function::{Code, fields_of};
use super::operator::{Lease, PythonOperator};
use super::remote::{KIND, NodePython};
use super::task::{SentTask, Task, garbled};
use crate::translate::{parse_columns, schema_json};

/// A partition's size is not known. This one gets a task to itself.
const ASSUMED_ROWS: u64 = 1 << 20;

pub struct PythonFormat(pub Code);

impl UserFormat for PythonFormat {
    fn table(
        &self,
        _: &str,
        paths: &[String],
        options: &Options,
        schema: Option<&[Field]>,
    ) -> Arc<dyn Table> {
        let mut options = options.clone();
        options.extend(match paths {
            [] => None,
            [only] => Some(("path".to_owned(), only.clone())),
            several => Some(("paths".to_owned(), Json::from(several).to_string())),
        });
        Arc::new(PythonTable {
            code: self.0.clone(),
            options,
            schema: schema.map(<[Field]>::to_vec),
        })
    }
}

struct PythonTable {
    code: Code,
    options: Options,
    schema: Option<Vec<Field>>,
}

impl PythonTable {
    fn task(
        &self,
        kind: &str,
        fields: &[Field],
        more_options: &[(String, String)],
        settings: &Settings,
    ) -> Task {
        let options = self
            .options
            .iter()
            .chain(more_options)
            .map(|(key, value)| (key.as_str(), value.as_str()));
        let columns = Vec::from_iter(fields.iter().cloned().map(DeclaredColumn::from));
        Task::new(&self.code, kind, settings)
            .with("options", Json::from_iter(options))
            .with("schema", schema_json(&columns))
    }

    fn own_fields(&self, settings: &Settings) -> Result<Vec<Field>> {
        let text = only(self.task("source_schema", &[], &[], settings).values(None)?)?;
        Ok(fields_of(&parse_columns(
            str::from_utf8(&text).map_err(garbled)?,
            Grammar::of(settings),
        )?)
        .collect())
    }
}

fn only(mut values: Vec<Vec<u8>>) -> Result<Vec<u8>> {
    values.pop().ok_or_else(|| garbled("it is empty"))
}

impl Table for PythonTable {
    fn describe(&self) -> String {
        format!("Python {}", self.code.name)
    }

    fn snapshot(&self, settings: &Settings) -> Result<Arc<dyn TableSource>> {
        let fields = self.schema.clone().map_or_else(|| self.own_fields(settings), Ok)?;
        let fields = Vec::from_iter(fields.iter().map(Field::plain));
        let plan = self.task("source_partitions", &fields, &[], settings);
        let read = Task::new(&self.code, "source_read", settings).giving(fields.iter().cloned())?;
        Ok(Arc::new(PythonSource::new(fields, read, Partitions::PlannedBy(plan.into()))))
    }

    fn begin(&self, request: &WriteRequest) -> Result<Option<Box<dyn Transaction + '_>>> {
        if !matches!(request.existing, Existing::Append | Existing::Replace)
            || !request.partition.is_empty()
        {
            let message = "A Python data source is written whole, in the mode append or overwrite.";
            return Err(Error::new("UNSUPPORTED_DATA_SOURCE_SAVE_MODE", message));
        }
        let WriteRequest { fields, options, settings, existing, .. } = request;
        let writer = only(
            self.task("source_writer", fields, options, settings)
                .with("overwrites", *existing == Existing::Replace)
                .values(None)?,
        )?;
        let task = |kind| Task::new(&self.code, kind, settings).with_pickle(&*writer);
        let operator =
            PythonOperator::new(task("source_write"), fields.iter().cloned(), Lease::ForTask);
        Ok(Some(Box::new(PythonWrite {
            writer: Arc::new(operator),
            ending: Some(task("source_end")),
        })))
    }
}

#[derive(Debug)]
pub(super) struct PythonSource {
    fields: Vec<Field>,
    statistics: TableStatistics,
    read: Task,
    partitions: Partitions,
}

#[derive(Debug)]
enum Partitions {
    PlannedBy(Box<Task>),
    /// Those that a worker of a cluster is to read. The reading task has its reader already.
    Given(Vec<NumberedPickle>),
}

type NumberedPickle = (usize, Blob);

impl PythonSource {
    fn new(fields: Vec<Field>, read: Task, partitions: Partitions) -> Self {
        let columns = vec![ColumnStatistics::default(); fields.len()];
        let statistics = TableStatistics { columns, ..TableStatistics::default() };
        Self { fields, statistics, read, partitions }
    }

    pub fn of_recipe(recipe: &[u8], node: &NodePython) -> Result<Self> {
        let (fields, read, partitions): (_, SentTask, _) = wire::decode(recipe)?;
        Ok(Self::new(fields, read.into_task(node)?, Partitions::Given(partitions)))
    }

    /// The task that reads a partition once it has its pickle, and the partitions.
    fn plan(&self) -> Result<(Task, Vec<NumberedPickle>)> {
        match &self.partitions {
            Partitions::Given(partitions) => Ok((self.read.clone(), partitions.clone())),
            // The worker gives the pickle of the reader, and then one for each partition.
            Partitions::PlannedBy(plan) => {
                let mut pickles = plan.values(None)?.into_iter();
                let reader = pickles.next().ok_or_else(|| garbled("it has no reader"))?;
                Ok((self.read.clone().with_pickle(reader), pickles.map(Blob).enumerate().collect()))
            }
        }
    }
}

impl TableSource for PythonSource {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn describe(&self) -> String {
        format!("Python {}", self.read.code.name)
    }

    fn statistics(&self) -> &TableStatistics {
        &self.statistics
    }

    fn is_repeatable(&self) -> bool {
        false
    }

    fn splits(&self, request: &ScanRequest) -> Result<Vec<Box<dyn Split>>> {
        let (read, partitions) = self.plan()?;
        let split = |(number, Blob(partition)): NumberedPickle| -> Box<dyn Split> {
            let columns = request.columns.iter().map(|column| column.index).collect();
            Box::new(PythonSplit { task: read.clone().with_pickle(partition), number, columns })
        };
        Ok(partitions.into_iter().map(split).collect())
    }

    fn remote_splits(&self, _: &ScanRequest, wanted: u64) -> Result<Vec<RemoteSplit>> {
        let (read, partitions) = self.plan()?;
        let (read, sized) = (read.to_send()?, partitions.into_iter().map(|it| (ASSUMED_ROWS, it)));
        let remote_split = |(rows, run): (u64, Vec<NumberedPickle>)| {
            foreign_split(rows, KIND, wire::encode(&(&self.fields, &read, run))?)
        };
        runs(sized.collect(), wanted).into_iter().map(remote_split).collect()
    }
}

struct PythonSplit {
    task: Task,
    number: usize,
    columns: Vec<usize>,
}

impl Split for PythonSplit {
    fn rows(&self) -> u64 {
        ASSUMED_ROWS
    }

    fn read(&self) -> Result<BatchIter<'_>> {
        let mut running = self.task.start(self.number, None)?;
        let wanted = |batch: Batch| Batch {
            columns: self.columns.iter().map(|at| batch.columns[*at].clone()).collect(),
            rows: batch.rows,
        };
        Ok(Box::new(std::iter::from_fn(move || {
            running.next_batch().map(|batch| batch.map(wanted)).transpose()
        })))
    }
}

struct PythonWrite {
    writer: Arc<PythonOperator>,
    /// Has the tasks' messages, for the commit or the abort. `None` after a commit.
    ending: Option<Task>,
}

impl Transaction for PythonWrite {
    fn writer(&self) -> Arc<dyn BatchOperator> {
        Arc::<PythonOperator>::clone(&self.writer)
    }

    fn receive(&mut self, receipt: &[u8]) -> Result<()> {
        self.ending = self.ending.take().map(|task| task.with_pickle(receipt));
        Ok(())
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        self.ending
            .iter()
            .try_for_each(|task| task.clone().with("commits", true).values(None).map(drop))?;
        self.ending = None;
        Ok(())
    }
}

impl Drop for PythonWrite {
    /// The abort runs even if the query has been cancelled, and the query's own error is the one reported.
    fn drop(&mut self) {
        if let Some(task) = self.ending.take() {
            firesteel_types::CancelToken::default()
                .enter(|| task.with("commits", false).values(None).ok());
        }
    }
}
