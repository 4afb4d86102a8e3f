//! A table of files in the warehouse or a metastore, as a [`Table`].

use std::sync::Arc;

use firesteel_types::{
    DataType, Error, Existing, Field, FileLayout, Result, Settings, Table, TableSource,
    Transaction, WriteRequest, parse_time_zone,
};

use super::{Overwrite, StoredTable};
use crate::options::Options;
use crate::write::{Encoding, FileTransaction, Staging, overwrites_dynamically};

impl StoredTable {
    /// How the rows of `request` become its files.
    pub fn encoding(&self, request: &WriteRequest) -> Result<Encoding> {
        self.require_own_zone(request)?;
        let (options, storage) = (&self.options(), self.storage()?);
        let skips_nulls = Options::alone(request.options).flag("ignoreNullFields")? == Some(true);
        if skips_nulls && self.table.has_defaults() {
            let message =
                "With ignoreNullFields, a NULL would be read back as its column's default.";
            return Err(Error::new("INVALID_OPTIONS", message));
        }
        // Hive needs the lengths of strings in its Avro files, and a query's columns have none.
        let has_lengths = storage.hive && storage.format == crate::avro::FORMAT.name;
        let declared = |field: &Field| {
            let column = self.table.columns.iter().find(|column| column.name == field.name);
            match column {
                Some(column) if has_lengths => column.clone(),
                // Whoever reads the files alone then compares their strings as the table does.
                Some(column) if column.data_type.has_collations() => {
                    field.with_type(column.data_type.value_type())
                }
                _ => field.clone(),
            }
        };
        let request = &WriteRequest {
            fields: &Vec::from_iter(request.fields.iter().map(declared)),
            ..*request
        };
        Encoding::new(&storage.format, self.folder()?, options, request)?.for_table(options)
    }

    /// Folders that one write named in another zone would be read in the table's.
    fn require_own_zone(&self, request: &WriteRequest) -> Result<()> {
        let is_timestamp = |field: &Field| field.data_type == DataType::Timestamp;
        let Some(given) = Options::alone(request.options).get("timeZone") else { return Ok(()) };
        if !self.table.split_columns().1.iter().any(is_timestamp) {
            return Ok(());
        }
        let own = Options::alone(&self.options()).time_zone(&request.settings.time_zone()?)?;
        if parse_time_zone(given)? == own {
            return Ok(());
        }
        let message = format!(
            "The option timeZone would shift the timestamps in the partitions of {}. Give it to \
             the table, and not to one write.",
            self.name
        );
        Err(Error::new("INVALID_OPTIONS", message))
    }
}

impl Table for StoredTable {
    fn describe(&self) -> String {
        self.name.to_string()
    }

    fn snapshot(&self, settings: &Settings) -> Result<Arc<dyn TableSource>> {
        self.require_readable()?;
        let source = match self.table.is_partitioned() {
            true => self.open_partitioned(settings)?,
            false => {
                let (format, paths) = (&self.storage()?.format, [self.folder()?.to_owned()]);
                let fields = self.table.plain_fields();
                crate::open(Some(format), &paths, &self.options(), Some(&fields), settings)?
            }
        };
        self.declare(source, settings)
    }

    fn file_layout(&self, _: &Settings) -> Result<Option<FileLayout>> {
        let storage = self.storage()?;
        let (partition_by, buckets) = (storage.partitioned_by.clone(), storage.buckets.clone());
        let has_hive_buckets = storage.hive && buckets.is_some();
        let version = self.table.properties.get("bucketing_version").map(|it| it.trim());
        if let Some(version) = version.filter(|version| has_hive_buckets && *version != "1") {
            let feature =
                format!("Writing buckets with the bucketing_version {version} of {}", self.name);
            return Err(Error::not_implemented(feature));
        }
        Ok(Some(FileLayout { partition_by, buckets, has_hive_buckets }))
    }

    fn begin(&self, request: &WriteRequest) -> Result<Option<Box<dyn Transaction + '_>>> {
        self.require_writable()?;
        let (settings, encoding) = (request.settings.clone(), self.encoding(request)?);
        let filter = self.partition_filter_of_rows(request.partition, &settings)?;
        let named = filter.partition();
        // As in Hive, its tables lose only the partitions that get rows.
        let is_dynamic = self.storage()?.hive || overwrites_dynamically(&encoding.options())?;
        let overwrite = match request.existing {
            Existing::Replace if is_dynamic && self.table.is_partitioned() => Overwrite::Written,
            Existing::Replace => Overwrite::Matching(filter),
            _ => Overwrite::Nothing,
        };
        let staging = Staging::at(self.folder()?, request.existing, &encoding.options())?;
        let publish = move |staged| self.insert(staged, &overwrite, named, &settings);
        Ok(Some(Box::new(FileTransaction::new(encoding, staging, publish))))
    }
}
