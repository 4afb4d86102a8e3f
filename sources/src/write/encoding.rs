//! How the rows of one write become files: what the driver tells each task.

use firesteel_functions::Environment;
use firesteel_types::settings::MAX_RECORDS_PER_FILE;
use firesteel_types::{Collation, Error, Field, NameCase, Result, Settings, WriteRequest};
use serde::{Deserialize, Serialize};

use super::columns::{require_division, require_layout};
use super::output::Output;
use crate::Format;
use crate::files::folder_environment;
use crate::format::OutputRequest;
use crate::options::Options;

#[derive(Serialize, Deserialize)]
pub struct Encoding {
    format: Format,
    options: Vec<(String, String)>,
    settings: Settings,
    pub(super) fields: Vec<Field>,
    /// Positions among the fields, from the outermost folder inward.
    pub(super) partition_by: Vec<usize>,
    /// If so, the rows have one more column than the fields: their bucket.
    pub(super) has_buckets: bool,
    pub(super) has_hive_buckets: bool,
    /// Whether a large file is ended, and another begun.
    pub(super) limits_file_size: bool,
    table_options: Option<Vec<(String, String)>>,
}

impl Encoding {
    /// For files of `format` in `folder`, which have `options` besides those of the `request`. It
    /// fails for all that a task could refuse before its first row.
    pub fn new(
        format: &str,
        folder: &str,
        options: &[(String, String)],
        request: &WriteRequest,
    ) -> Result<Self> {
        let position = |name: &String| {
            let named =
                |case: NameCase| request.fields.iter().position(|it| case.same(&it.name, name));
            let found = named(NameCase::Counts).or_else(|| named(NameCase::Ignored));
            found.ok_or_else(|| Error::internal("the rows lack a partition column"))
        };
        let layout = request.layout.cloned().unwrap_or_default();
        let partition_by = layout.partition_by.iter().map(position).collect::<Result<Vec<_>>>()?;
        let format = Format::named(format)?;
        // As in Spark, only CSV takes a name twice, unless a folder would depend on which is meant.
        if format.name == "csv" && partition_by.is_empty() {
            require_division(request.fields, &partition_by)?;
        } else {
            require_layout(request.fields, &partition_by, folder, request.settings.name_case())?;
        }
        let as_stored = |field: &Field| {
            // As in Spark, only Parquet files say which collation a string has.
            let can_name = format.name == "parquet";
            field.with_type(field.data_type.map_collations(&|_, own| {
                if can_name && !own.is_binary() { own.clone() } else { Collation::Plain }
            }))
        };
        let encoding = Self {
            format,
            options: [options, request.options].concat(),
            settings: request.settings.clone(),
            fields: request.fields.iter().map(as_stored).collect(),
            partition_by,
            has_buckets: layout.buckets.is_some(),
            has_hive_buckets: layout.has_hive_buckets,
            limits_file_size: !request.has_requested_layout,
            table_options: None,
        };
        encoding.output()?;
        encoding.environment()?;
        encoding.most_file_rows()?;
        Ok(encoding)
    }

    /// For a table, whose files are read with its `own` options alone and must give back its rows.
    pub fn for_table(self, own: &[(String, String)]) -> Result<Self> {
        let encoding = Self { table_options: Some(own.to_vec()), ..self };
        encoding.output()?;
        Ok(encoding)
    }

    pub fn options(&self) -> Options<'_> {
        Options::new(&self.options, &self.settings)
    }

    pub(super) fn environment(&self) -> Result<Environment> {
        folder_environment(&self.options(), &self.settings)
    }

    pub(super) fn stored_columns(&self) -> Vec<usize> {
        (0..self.fields.len()).filter(|at| !self.partition_by.contains(at)).collect()
    }

    pub(super) fn output(&self) -> Result<Box<dyn Output>> {
        let stored = self.stored_columns().into_iter().map(|at| self.fields[at].clone());
        (self.format.output)(&OutputRequest {
            fields: &Vec::from_iter(stored),
            options: &self.options(),
            environment: &self.environment()?,
            table_options: self.table_options.as_deref().map(Options::alone),
        })
    }

    pub(super) fn most_file_rows(&self) -> Result<usize> {
        let rows = self.options().or_setting("maxRecordsPerFile", MAX_RECORDS_PER_FILE)?;
        Ok(if rows > 0 { rows as usize } else { usize::MAX })
    }
}
