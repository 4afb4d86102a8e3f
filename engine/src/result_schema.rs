//! The columns of a result, in the engine's types and in Arrow's.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{Schema, SchemaRef};
use firesteel_functions::Environment;
use firesteel_plan::logical::{Attribute, Plan};
use firesteel_types::arrow::{to_arrow, to_arrow_type};
use firesteel_types::{Batch, Field};

use crate::{Error, Result};

/// The columns of a result, and the settings under which their values are written as text.
pub struct ResultSchema {
    columns: ArrowColumns,
    pub environment: Environment,
}

impl ResultSchema {
    pub fn of_fields(fields: Vec<Field>, environment: Environment) -> Self {
        Self { columns: ArrowColumns::new(fields), environment }
    }

    pub fn of_plan(plan: &Plan, environment: Environment) -> Self {
        Self::of_columns(plan.output(), environment)
    }

    pub fn of_columns(columns: &[Attribute], environment: Environment) -> Self {
        let nullable = columns.iter().map(|column| column.nullable).collect();
        let fields = columns.iter().map(field_of).collect();
        Self { columns: ArrowColumns { nullable, ..ArrowColumns::new(fields) }, environment }
    }
}

impl Deref for ResultSchema {
    type Target = ArrowColumns;

    fn deref(&self) -> &ArrowColumns {
        &self.columns
    }
}

/// Turns batches with these fields into Arrow's.
pub struct ArrowColumns {
    pub fields: Vec<Field>,
    nullable: Vec<bool>,
    schema: OnceLock<SchemaRef>,
}

impl ArrowColumns {
    /// Each column may be NULL.
    pub fn new(fields: Vec<Field>) -> Self {
        Self { nullable: vec![true; fields.len()], fields, schema: OnceLock::new() }
    }

    pub fn schema(&self) -> SchemaRef {
        let fields = self.fields.iter().zip(&self.nullable).map(|(field, nullable)| {
            arrow_schema::Field::new(&*field.name, to_arrow_type(&field.data_type), *nullable)
        });
        Arc::clone(self.schema.get_or_init(|| Arc::new(Schema::new(Vec::from_iter(fields)))))
    }

    pub fn to_record_batch(&self, batch: &Batch) -> Result<RecordBatch> {
        let columns = batch.columns.iter().zip(&self.fields);
        let arrays = columns.map(|(column, field)| to_arrow(column, &field.data_type));
        self.assemble(arrays.collect::<Result<_>>()?, batch.rows)
    }

    pub fn assemble(&self, arrays: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(self.schema(), arrays, &options).map_err(Error::internal)
    }
}

pub fn fields_of(plan: &Plan) -> Vec<Field> {
    plan.output().iter().map(field_of).collect()
}

fn field_of(column: &Attribute) -> Field {
    Field::new(Arc::clone(&column.name), column.data_type.clone())
}
