//! A table in its store: how it is read, and how its description changes.

use std::sync::Arc;

use firesteel_functions::Environment;
use firesteel_syntax::ddl::{CURRENT_DEFAULT, EXISTS_DEFAULT};
use firesteel_types::{
    ColumnStatistics, Error, Field, Overlong, Result, Settings, TableSource, Value,
};

use super::creation::Succession;
use super::hive_formats::with_columns_of_serde;
use super::partitions::PartitionScheme;
use super::{
    ColumnSummary, Partition, Storage, Store, Table, TableName, hive_options, table_exists,
};
use crate::Format;
use crate::declared::Declared;
use crate::files::{
    FromText, PartitionFiles, PartitionSource, PartitionedTable, Partitions, Reading, list_folders,
    list_whole_folders,
};
use crate::options::Options;

/// A description as it was when it was read.
#[derive(Clone)]
pub struct StoredTable {
    pub store: Arc<dyn Store>,
    pub name: TableName,
    pub table: Arc<Table>,
}

impl StoredTable {
    /// Whoever has listed the new files of a replaced table, and then asks, gets the new table.
    pub fn find(
        store: &Arc<dyn Store>,
        name: TableName,
        settings: &Settings,
    ) -> Result<Option<Self>> {
        let found = Succession { store: &**store, name: &name, settings }.current()?;
        let found = found.map(|table| with_columns_of_serde(table, settings));
        Ok(found.map(|table| Self { store: Arc::clone(store), name, table }))
    }

    pub(super) fn succession<'a>(&'a self, settings: &'a Settings) -> Succession<'a> {
        Succession { store: &*self.store, name: &self.name, settings }
    }

    pub fn storage(&self) -> Result<&Storage> {
        self.table.storage().ok_or_else(|| {
            let message = format!("{} is a view, and this needs a table.", self.name);
            Error::new("EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", message)
        })
    }

    pub(super) fn folder(&self) -> Result<&str> {
        self.storage()?.location.as_deref().ok_or_else(|| {
            let message = format!("{} is not a table of files, and this needs one.", self.name);
            Error::new("UNSUPPORTED_FEATURE.TABLE_OPERATION", message)
        })
    }

    /// With which its rows are read and written.
    pub fn options(&self) -> Vec<(String, String)> {
        options_of_table(&self.table)
    }

    fn refuse(&self, reason: Option<&String>) -> Result<()> {
        let refusal = |reason| Error::not_implemented(format!("{reason}, as in {},", self.name));
        reason.map_or(Ok(()), |reason| Err(refusal(reason)))
    }

    pub fn require_readable(&self) -> Result<()> {
        self.refuse(self.table.unreadable.as_ref())
    }

    pub fn require_writable(&self) -> Result<()> {
        self.refuse(self.table.unreadable.as_ref().or(self.table.unwritable.as_ref()))
    }

    /// The same table as it is described now.
    pub(super) fn reloaded(&self) -> Result<Self> {
        self.described_by(self.store.table(&self.name)?)
    }

    /// Fails unless what is `found` under its name is still this table.
    fn described_by(&self, found: Option<Arc<Table>>) -> Result<Self> {
        let same = found.filter(|now| now.id == self.table.id);
        same.map(|table| Self { table, ..self.clone() }).ok_or_else(|| {
            let message = format!("{} was dropped, renamed or replaced meanwhile.", self.name);
            Error::new("CONCURRENT_QUERY", message)
        })
    }

    /// Runs `change` on the table as it is now, while nobody else changes the catalog.
    pub fn in_turn<T>(&self, change: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let _turn = self.store.take_turn()?;
        change(&self.reloaded()?)
    }

    /// Changes its description, and no file.
    pub fn alter(&self, change: impl FnOnce(&mut Table) -> Result<()>) -> Result<()> {
        self.in_turn(|now| {
            let mut table = Table::clone(&now.table);
            change(&mut table)?;
            now.store.alter_table(&now.name, &table)
        })
    }

    pub fn rename(&self, new_name: &TableName, settings: &Settings) -> Result<()> {
        let _turn = self.store.take_turn()?;
        for name in [&self.name, new_name] {
            Succession { name, ..self.succession(settings) }.settle()?;
        }
        let now = self.reloaded()?;
        match now.store.table(new_name)? {
            Some(_) => Err(table_exists(new_name)),
            None => now.store.rename_table(&now.name, &now.table, new_name),
        }
    }

    /// The rows of a table that has partition columns.
    pub fn open_partitioned(&self, settings: &Settings) -> Result<Arc<dyn TableSource>> {
        let layout = PartitionScheme::new(self, settings)?;
        let known = &self.table.partitions;
        let typed = known.iter().filter_map(|partition| layout.typed(&partition.values).ok());
        let mut values = vec![Vec::new(); layout.fields.len()];
        for row in typed {
            values.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
        }
        let counted = Vec::from_iter(known.iter().filter_map(|partition| partition.rows));
        let sum = counted.iter().fold(0, |sum: u64, rows| sum.saturating_add(*rows));
        let rows = sum.saturating_mul(known.len() as u64).checked_div(counted.len() as u64);

        let stored = &self.table.plain_fields()[..self.table.split_columns().0.len()];
        let files = (Format::named(&self.storage()?.format)?, self.folder()?);
        let known = Partitions { fields: layout.fields.clone(), values };
        let partitions =
            Arc::new(Registered { table: self.clone(), layout, settings: settings.clone() });
        Ok(Arc::new(PartitionedTable::new(partitions, files, stored, known, rows, settings)))
    }

    /// `source`, which has its rows, with what the description adds to them.
    pub fn declare(
        &self,
        source: Arc<dyn TableSource>,
        settings: &Settings,
    ) -> Result<Arc<dyn TableSource>> {
        let position = |name: &str| source.fields().iter().position(|field| *field.name == *name);
        // Without files, the columns are those that the source has now.
        let mut columns = self.table.location().map_or(Vec::new(), |_| self.table.columns.clone());
        // A default is the table's own, and does not follow its column into a query.
        for column in &mut columns {
            column.metadata.retain(|key, _| key != CURRENT_DEFAULT && key != EXISTS_DEFAULT);
        }
        let is_plain = |column: &Field| column.is_declared_like(&column.plain());
        if columns.iter().all(is_plain) && self.table.statistics.is_none() {
            return Ok(source);
        }
        let mut statistics = source.statistics().clone();
        if let Some(analyzed) = &self.table.statistics {
            if !statistics.rows_guaranteed {
                statistics.rows = analyzed.rows.or(statistics.rows);
            }
            let environment = Environment::new(settings)?;
            for (name, summary) in &analyzed.columns {
                let Some(at) = position(name) else { continue };
                summary.inform(&mut statistics.columns[at], &source.fields()[at], &environment);
            }
        }
        let is_hive_text = self.storage()?.format == "textfile";
        let overlong = if is_hive_text { Overlong::Cut } else { Overlong::Keep };
        Ok(Arc::new(Declared::new(source, &columns, overlong, statistics).under(settings)))
    }

    /// Of its files; 0 if it has none.
    pub fn size_in_bytes(&self, settings: &Settings) -> Result<u64> {
        let Some(root) = self.table.location() else { return Ok(0) };
        let folders = || match self.table.is_partitioned() {
            true => {
                let (layout, all) = (PartitionScheme::new(self, settings)?, &|_: &[_]| Ok(true));
                let partitions = self.store.partitions(&self.name, &self.table, all)?;
                Ok(partitions.iter().map(|partition| ((), layout.folder(partition))).collect())
            }
            false => Ok(vec![((), root.to_owned())]),
        };
        let listed = list_whole_folders(root, &Options::new(&self.options(), settings), &folders)?;
        Ok(listed.iter().flat_map(|(_, files)| files).map(|file| file.size).sum())
    }
}

pub(super) fn options_of_table(table: &Table) -> Vec<(String, String)> {
    table.storage().map(|storage| options_of(storage, table)).unwrap_or_default()
}

fn options_of(storage: &Storage, table: &Table) -> Vec<(String, String)> {
    if storage.hive {
        return hive_options(&storage.options, &table.properties);
    }
    let of_parquet = table.properties.iter().filter(|(key, _)| key.starts_with("parquet."));
    let options = of_parquet.chain(&storage.options);
    let mut options = Vec::from_iter(options.map(|(key, value)| (key.clone(), value.clone())));
    // A member that is left out would be read as its column's default.
    if storage.format == "json" && table.has_defaults() {
        options.push(("ignoreNullFields".to_owned(), "false".to_owned()));
    }
    options
}

impl ColumnSummary {
    fn inform(&self, statistics: &mut ColumnStatistics, field: &Field, environment: &Environment) {
        let value = |text: &Option<String>| {
            FromText::new(field, environment).ok()?.value(Some(text.as_deref()?)).ok()
        };
        statistics.distinct = self.distinct.or(statistics.distinct);
        statistics.nulls = self.nulls.or(statistics.nulls);
        statistics.min = statistics.min.take().or_else(|| value(&self.min));
        statistics.max = statistics.max.take().or_else(|| value(&self.max));
        if field.data_type.repr() == firesteel_types::Repr::Bytes {
            let measured = self.mean_length.map(|length| length as f64);
            statistics.mean_length = measured.or(statistics.mean_length);
        }
    }
}

/// The partitions that the store knows.
struct Registered {
    table: StoredTable,
    layout: PartitionScheme,
    settings: Settings,
}

impl Registered {
    fn reading(&self, storage: &Storage) -> Result<Arc<Reading>> {
        let (format, options) =
            (Format::named(&storage.format)?, options_of(storage, &self.table.table));
        Ok(Arc::new(Reading { format, options }))
    }
}

impl PartitionSource for Registered {
    fn find(&self, is_needed: &dyn Fn(&[Value]) -> bool) -> Result<Vec<PartitionFiles>> {
        let Self { table, layout, settings } = self;
        // The list is read while the folder is watched, since a write changes both.
        let folders = || {
            let now = table.reloaded()?;
            let is_wanted = |texts: &[_]| Ok(is_needed(&layout.typed(texts)?));
            let partitions = now.store.partitions(&now.name, &now.table, &is_wanted)?;
            Ok(partitions.into_iter().map(|it| (it.clone(), layout.folder(&it))).collect())
        };
        let usual = self.reading(table.storage()?)?;
        let listed =
            list_folders(table.folder()?, &Options::new(&usual.options, settings), &folders);
        // The partitions and the files may have been those of a table that has taken its name.
        table.described_by(table.succession(settings).current()?)?;
        let with_files = |(partition, files): (Partition, _)| {
            table.refuse(partition.storage.as_ref().and_then(|own| own.as_ref().err()))?;
            let reading = match &partition.storage {
                Some(Ok(own)) => self.reading(own)?,
                _ => Arc::clone(&usual),
            };
            Ok(PartitionFiles { values: layout.typed(&partition.values)?, reading, files })
        };
        listed?.into_iter().map(with_files).collect()
    }
}
