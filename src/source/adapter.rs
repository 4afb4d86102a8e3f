//! A user's table as one of the engine's.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType as ArrowType, FieldRef, Schema, SchemaRef};
use firesteel_engine::catalog::UserFormat;
use firesteel_engine::field_names::require_distinct_names;
use firesteel_planner::Options;
use firesteel_types::arrow::{
    can_read_as, from_arrow, from_arrow_fields, from_arrow_type, to_arrow_type,
};
use firesteel_types::{
    Batch, BatchIter, Column, ColumnStatistics, DataType, Field, NameCase, Predicate, ScanRequest,
    Settings, Split, TableSource, TableStatistics, Transaction, WriteRequest, describe_parts,
    panic_text, with_stack,
};

use super::write_adapter::begin_external;
use super::{Filter, Format, OpenRequest, Partition, Scan, Support, Table};
use crate::{Error, Result};

/// So many that a partition of unknown size gets a task of its own.
const ASSUMED_PARTITION_ROWS: u64 = 1 << 17;

pub struct ExternalFormat(pub Arc<dyn Format>);

impl UserFormat for ExternalFormat {
    fn table(
        &self,
        name: &str,
        paths: &[String],
        options: &Options,
        schema: Option<&[Field]>,
    ) -> Arc<dyn firesteel_types::Table> {
        let paths = paths.iter().map(|path| ("path".to_owned(), path.clone()));
        Arc::new(TableOfFormat {
            format: Arc::clone(&self.0),
            name: name.to_owned(),
            options: options.iter().cloned().chain(paths).collect(),
            schema: schema.map(<[Field]>::to_vec),
        })
    }
}

struct TableOfFormat {
    format: Arc<dyn Format>,
    /// Of the format.
    name: String,
    options: Options,
    schema: Option<Vec<Field>>,
}

impl firesteel_types::Table for TableOfFormat {
    fn describe(&self) -> String {
        self.name.clone()
    }

    fn begin(&self, request: &WriteRequest) -> Result<Option<Box<dyn Transaction + '_>>> {
        let name = &format!("The format {}", self.name);
        begin_external(name, self.options.clone(), request, |it| self.format.begin_write(it))
    }

    fn snapshot(&self, _: &Settings) -> Result<Arc<dyn TableSource>> {
        let schema = self.schema.as_deref();
        let field =
            |it: &Field| arrow_schema::Field::new(&*it.name, to_arrow_type(&it.data_type), true);
        let request = OpenRequest {
            options: self.options.clone(),
            schema: schema
                .map(|fields| Schema::new(Vec::from_iter(fields.iter().map(field))).into()),
        };
        let mut table = ExternalTable::new(call("A format", || self.format.open(&request))?)?;
        if let Some(given) = schema {
            let fits = |(own, given): (&Field, &Field)| {
                own.name == given.name
                    && to_arrow_type(&own.data_type) == to_arrow_type(&given.data_type)
            };
            if table.fields.len() != given.len() || !table.fields.iter().zip(given).all(fits) {
                let (name, own) = (&table.name, DataType::Struct(table.fields.into()));
                let message =
                    format!("The columns of {name} are {own}, and not those that were given.");
                return Err(Error::new("DATA_SOURCE_TABLE_SCHEMA_MISMATCH", message));
            }
            table.fields = given.to_vec();
        }
        Ok(Arc::new(table))
    }
}

/// Runs the user's code, whose panic is not a bug of the engine.
pub(super) fn call<T>(name: &str, code: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(code)).unwrap_or_else(|payload| {
        let cause = panic_text(&*payload);
        Err(Error::new("DATA_SOURCE_EXTERNAL_ERROR", format!("{name} has panicked: {cause}.")))
    })
}

#[derive(Clone)]
pub struct ExternalTable {
    table: Arc<dyn Table>,
    name: Arc<str>,
    schema: SchemaRef,
    fields: Vec<Field>,
    statistics: TableStatistics,
    /// See [`TableSource::with_only`].
    parts: Vec<(usize, DataType)>,
}

impl ExternalTable {
    pub fn new(table: Arc<dyn Table>) -> Result<Self> {
        let (name, schema, rows) =
            call("A table", || Ok((table.describe(), table.schema(), table.estimated_rows())))?;
        let fields = from_arrow_fields(schema.fields())?;
        require_distinct_names(&fields, NameCase::Ignored)?;
        let columns = vec![ColumnStatistics::default(); fields.len()];
        let statistics = TableStatistics { rows, columns, ..TableStatistics::default() };
        Ok(Self { table, name: name.into(), schema, fields, statistics, parts: Vec::new() })
    }

    fn needed_part(&self, column: usize) -> &DataType {
        let part = self.parts.iter().find(|(at, _)| *at == column);
        part.map_or(&self.fields[column].data_type, |(_, part)| part)
    }
}

/// `field` with only those nested fields that `part` has.
fn narrowed(field: &FieldRef, part: &DataType) -> FieldRef {
    let narrow = with_stack(|| match (field.data_type(), part) {
        (ArrowType::List(element), DataType::Array(part)) => {
            ArrowType::List(narrowed(element, part))
        }
        (ArrowType::Struct(members), DataType::Struct(parts)) if parts.len() < members.len() => {
            let member = |it: &Field| Some(narrowed(members.find(&it.name)?.1, &it.data_type));
            ArrowType::Struct(parts.iter().filter_map(member).collect())
        }
        (ArrowType::Struct(members), DataType::Struct(parts)) => {
            let pairs = members.iter().zip(parts.iter());
            ArrowType::Struct(pairs.map(|(member, it)| narrowed(member, &it.data_type)).collect())
        }
        (whole, _) => whole.clone(),
    });
    Arc::new(field.as_ref().clone().with_data_type(narrow))
}

impl fmt::Debug for ExternalTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ExternalTable").field(&self.name).finish()
    }
}

impl firesteel_types::Table for ExternalTable {
    fn describe(&self) -> String {
        self.name.to_string()
    }

    /// A user's table answers each scan from the rows that it has then.
    fn snapshot(&self, _: &Settings) -> Result<Arc<dyn TableSource>> {
        Ok(Arc::new(self.clone()))
    }

    fn begin(&self, request: &WriteRequest) -> Result<Option<Box<dyn Transaction + '_>>> {
        begin_external(&self.name, Vec::new(), request, |it| self.table.begin_write(it))
    }
}

impl TableSource for ExternalTable {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn describe(&self) -> String {
        format!("{}{}", self.name, describe_parts(&self.fields, &self.parts))
    }

    fn is_repeatable(&self) -> bool {
        false
    }

    fn statistics(&self) -> &TableStatistics {
        &self.statistics
    }

    fn supports(&self, predicate: &Predicate) -> firesteel_types::Support {
        let ask = || Ok(self.table.support(&Filter::new(predicate, &self.fields)?));
        match call(&self.name, ask) {
            Ok(Support::Exact) => firesteel_types::Support::Exact,
            Ok(Support::Inexact) => firesteel_types::Support::Inexact,
            Ok(Support::Unsupported) | Err(_) => firesteel_types::Support::Unsupported,
        }
    }

    fn with_only(&self, parts: Vec<(usize, DataType)>) -> Option<Arc<dyn TableSource>> {
        Some(Arc::new(Self { parts, ..self.clone() }))
    }

    fn splits(&self, request: &ScanRequest) -> Result<Vec<Box<dyn Split>>> {
        let wanted = || request.columns.iter().map(|column| column.index);
        let needed = std::collections::BTreeSet::from_iter(wanted()).into_iter();
        let needed = needed.map(|at| narrowed(&self.schema.fields()[at], self.needed_part(at)));
        let filters = request.predicates.iter().map(|it| Filter::new(it, &self.fields));
        let scan = Scan {
            schema: Schema::new(Vec::from_iter(needed)).into(),
            filters: filters.collect::<Result<_>>()?,
            limit: request.limit,
        };
        let columns: Arc<[_]> =
            wanted().map(|at| (self.fields[at].clone(), self.needed_part(at).clone())).collect();
        let split = |partition: Box<dyn Partition>| -> Box<dyn Split> {
            let rows = partition.estimated_rows().unwrap_or(ASSUMED_PARTITION_ROWS);
            let (name, columns) = (Arc::clone(&self.name), Arc::clone(&columns));
            Box::new(ExternalSplit { partition, rows: rows.min(u32::MAX.into()), name, columns })
        };
        call(&self.name, || Ok(self.table.partitions(&scan)?.into_iter().map(split).collect()))
    }
}

struct ExternalSplit {
    partition: Box<dyn Partition>,
    rows: u64,
    name: Arc<str>,
    /// Each with the part of it that is needed.
    columns: Arc<[(Field, DataType)]>,
}

impl ExternalSplit {
    fn column(&self, batch: &RecordBatch, field: &Field, part: &DataType) -> Result<Column> {
        let mismatch = |found: &str| {
            let (table, name) = (&self.name, &field.name);
            let message = format!("A batch of {table} has {found} for the {part} column `{name}`.");
            Error::new("DATA_SOURCE_RETURN_SCHEMA_MISMATCH", message)
        };
        let array = batch.column_by_name(&field.name).ok_or_else(|| mismatch("nothing"))?;
        let found = from_arrow_type(array.data_type())?;
        if !can_read_as(&found, &field.data_type) || !has_fields(&found, part) {
            return Err(mismatch(&found.to_string()));
        }
        from_arrow(array, &field.data_type)
    }
}

fn has_fields(found: &DataType, needed: &DataType) -> bool {
    with_stack(|| match (found, needed) {
        (DataType::Array(found), DataType::Array(needed)) => has_fields(found, needed),
        (DataType::Struct(found), DataType::Struct(needed)) => needed.iter().all(|field| {
            found
                .iter()
                .any(|it| it.name == field.name && has_fields(&it.data_type, &field.data_type))
        }),
        _ => true,
    })
}

impl Split for ExternalSplit {
    fn rows(&self) -> u64 {
        self.rows
    }

    fn read(&self) -> Result<BatchIter<'_>> {
        let mut batches = call(&self.name, || self.partition.read())?;
        let batches =
            std::iter::from_fn(move || call(&self.name, || batches.next().transpose()).transpose());
        Ok(Box::new(batches.map(|batch| {
            let batch = batch?;
            let columns = self.columns.iter().map(|(field, part)| self.column(&batch, field, part));
            Ok(Batch { columns: columns.collect::<Result<_>>()?, rows: batch.num_rows() })
        })))
    }
}
