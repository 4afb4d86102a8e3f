//! Finding, adding and repairing the partitions of a table.

use std::collections::{HashMap, HashSet};

use firesteel_functions::Environment;
use firesteel_functions::cast::to_text;
use firesteel_types::{Error, Field, NameCase, Result, Settings, StringLength, Value};

use super::{Partition, PartitionChange, StoredTable, location};
use crate::files::{FromText, folder_environment, folder_name, folder_value, list_whole_folders};
use crate::merge::Names;
use crate::options::Options;

/// How the partitions of one table are named and typed.
pub(super) struct PartitionScheme {
    pub fields: Vec<Field>,
    pub root: String,
    casts: Vec<FromText>,
    environment: Environment,
}

impl PartitionScheme {
    pub fn new(table: &StoredTable, settings: &Settings) -> Result<Self> {
        let fields = Vec::from_iter(table.table.split_columns().1.iter().map(Field::plain));
        let environment = folder_environment(&Options::new(&table.options(), settings), settings)?;
        let casts = fields.iter().map(|field| FromText::new(field, &environment));
        let (casts, root) = (casts.collect::<Result<_>>()?, table.folder()?.to_owned());
        Ok(Self { fields, root, casts, environment })
    }

    pub fn typed(&self, texts: &[Option<String>]) -> Result<Vec<Value>> {
        self.casts.iter().zip(texts).map(|(cast, text)| cast.of_folder(text.as_deref())).collect()
    }

    /// Whether its folder is the one that its values name.
    pub fn has_usual_folder(&self, partition: &Partition) -> bool {
        self.folder(partition) == self.folder(&Partition { location: None, ..partition.clone() })
    }

    /// How a partition names `folder`: by the way from the table's, if it is in there.
    pub fn stored_location(&self, folder: &str) -> String {
        let whole = location::resolve(&self.root, folder);
        location::below(&self.root, &whole).unwrap_or(&whole).to_owned()
    }

    pub fn folder(&self, partition: &Partition) -> String {
        let usual = || partition_name(self.fields.iter().map(|it| &*it.name), &partition.values);
        location::resolve(&self.root, &partition.location.clone().unwrap_or_else(usual))
    }
}

/// Such as `year=2024/shop=Oslo`.
pub fn partition_name<'a>(
    columns: impl Iterator<Item = &'a str>,
    values: &[Option<String>],
) -> String {
    let level = |(column, value): (_, &Option<String>)| {
        folder_name(column, value.as_deref().unwrap_or_default())
    };
    Vec::from_iter(columns.zip(values).map(level)).join("/")
}

/// The values that a `PARTITION` clause gives to some of a table's partition columns.
#[derive(Clone)]
pub struct PartitionFilter {
    /// For each partition column.
    pub values: Vec<Option<Value>>,
    /// Likewise, in the form that names folders.
    texts: Vec<Option<String>>,
    shown: String,
}

impl PartitionFilter {
    pub(super) fn matches(&self, values: &[Value]) -> bool {
        self.values.iter().zip(values).all(|(own, it)| own.as_ref().is_none_or(|own| own == it))
    }

    /// The one partition that it names, if it has all columns.
    pub fn partition(&self) -> Option<Partition> {
        let is_whole = !self.values.is_empty() && self.values.iter().all(Option::is_some);
        is_whole.then(|| Partition { values: self.texts.clone(), ..Partition::default() })
    }

    /// The same, where a statement needs one partition.
    pub fn whole_partition(&self, table: &StoredTable) -> Result<Partition> {
        let columns = table.storage()?.partitioned_by.join(", ");
        self.partition().ok_or_else(|| {
            let message = format!("The PARTITION clause needs a value for each of {columns}.");
            Error::new("_LEGACY_ERROR_TEMP_1232", message)
        })
    }

    pub(super) fn exists(&self, table: &StoredTable) -> Error {
        let message = format!("{} has the partition ({}).", table.name, self.shown);
        Error::new("PARTITIONS_ALREADY_EXIST", message)
    }

    pub fn not_found(&self, table: &StoredTable) -> Error {
        let message = format!("{} has no partition ({}).", table.name, self.shown);
        Error::new("PARTITIONS_NOT_FOUND", message)
    }
}

impl StoredTable {
    /// For values that are written as in the names of the partitions.
    pub fn partition_filter(
        &self,
        given: &[(String, Option<String>)],
        settings: &Settings,
    ) -> Result<PartitionFilter> {
        let layout = PartitionScheme::new(self, settings)?;
        self.filter_of(given, &layout, &layout.environment)
    }

    /// For the values that an `INSERT` gives its rows, whose timestamps are in the session's zone.
    pub fn partition_filter_of_rows(
        &self,
        given: &[(String, Option<String>)],
        settings: &Settings,
    ) -> Result<PartitionFilter> {
        self.filter_of(given, &PartitionScheme::new(self, settings)?, &Environment::new(settings)?)
    }

    fn filter_of(
        &self,
        given: &[(String, Option<String>)],
        layout: &PartitionScheme,
        given_in: &Environment,
    ) -> Result<PartitionFilter> {
        let count = layout.fields.len();
        let (mut values, mut texts, mut shown) = (vec![None; count], vec![None; count], Vec::new());
        for (column, text) in given {
            let at = self.partition_column(column)?;
            if text.as_deref() == Some("") {
                let message = format!("The value of the partition column `{column}` is empty.");
                return Err(Error::new("INVALID_PARTITION_SPEC", message));
            }
            let padded = match (text, self.table.split_columns().1[at].data_type.string_length()) {
                (Some(text), Some(StringLength::Char(length))) => {
                    let missing = (length as usize).saturating_sub(text.chars().count());
                    Some(text.clone() + &" ".repeat(missing))
                }
                _ => text.clone(),
            };
            let value = FromText::new(&layout.fields[at], given_in)?.value(padded.as_deref())?;
            let data_type = &layout.fields[at].data_type;
            texts[at] =
                text.as_ref().map(|_| to_text(value.datum(), data_type, &layout.environment));
            values[at] = Some(value);
            shown.push(format!("{column} = {}", text.as_deref().unwrap_or("NULL")));
        }
        Ok(PartitionFilter { values, texts, shown: shown.join(", ") })
    }

    /// Its position among the partition columns.
    pub fn partition_column(&self, column: &str) -> Result<usize> {
        let names = Names::new(
            self.storage()?.partitioned_by.iter().map(String::as_str),
            NameCase::Ignored,
        );
        names.find(column).ok_or_else(|| {
            let message = format!("`{column}` is not a partition column of {}.", self.name);
            Error::new("PARTITIONS_NOT_FOUND", message)
        })
    }

    pub fn partition_name(&self, partition: &Partition) -> String {
        let columns = self.table.split_columns().1.iter();
        partition_name(columns.map(|column| &*column.name), &partition.values)
    }

    /// Those that exist and pass one of `filters`.
    pub fn partitions(
        &self,
        filters: &[PartitionFilter],
        settings: &Settings,
    ) -> Result<Vec<Partition>> {
        let layout = PartitionScheme::new(self, settings)?;
        let is_wanted = |texts: &[_]| {
            let values = layout.typed(texts)?;
            Ok(filters.iter().any(|filter| filter.matches(&values)))
        };
        let all = self.store.partitions(&self.name, &self.table, &is_wanted)?;
        let (provisional, mut found): (Vec<_>, _) = all.into_iter().partition(|it| it.provisional);
        if !provisional.is_empty() {
            let folders = || Ok(provisional.iter().map(|it| (it, layout.folder(it))).collect());
            let listed = list_whole_folders(
                &layout.root,
                &Options::new(&self.options(), settings),
                &folders,
            )?;
            let with_files = listed.into_iter().filter(|(_, files)| !files.is_empty());
            found.extend(with_files.map(|(partition, _)| partition.clone()));
        }
        Ok(found)
    }

    /// The one that `filter` names with all of its values.
    pub fn partition(&self, filter: &PartitionFilter, settings: &Settings) -> Result<Partition> {
        filter.whole_partition(self)?;
        let found = self.partitions(std::slice::from_ref(filter), settings)?.pop();
        found.ok_or_else(|| filter.not_found(self))
    }

    pub fn partition_folder(&self, partition: &Partition, settings: &Settings) -> Result<String> {
        Ok(PartitionScheme::new(self, settings)?.folder(partition))
    }

    /// Of the files of each of `partitions`.
    pub fn partition_sizes(
        &self,
        partitions: &[Partition],
        settings: &Settings,
    ) -> Result<Vec<u64>> {
        let layout = PartitionScheme::new(self, settings)?;
        let folders = || Ok(partitions.iter().map(|it| ((), layout.folder(it))).collect());
        let listed =
            list_whole_folders(&layout.root, &Options::new(&self.options(), settings), &folders)?;
        Ok(listed.iter().map(|(_, files)| files.iter().map(|file| file.size).sum()).collect())
    }

    /// Stores the sizes of the partitions that pass `filter`, and their `rows` by their values.
    pub fn measure_partitions(
        &self,
        filter: &PartitionFilter,
        rows: Option<&HashMap<Vec<Value>, u64>>,
        settings: &Settings,
    ) -> Result<()> {
        self.in_turn(|now| {
            let layout = PartitionScheme::new(now, settings)?;
            let found = now.partitions(std::slice::from_ref(filter), settings)?;
            if found.is_empty() && filter.values.iter().any(Option::is_some) {
                return Err(filter.not_found(now));
            }
            let mut pairs = Vec::new();
            for (old, bytes) in found.iter().zip(now.partition_sizes(&found, settings)?) {
                let values = layout.typed(&old.values)?;
                let rows = rows.map(|rows| rows.get(&values).copied().unwrap_or(0)).or(old.rows);
                pairs.push((old.clone(), Partition { rows, bytes: Some(bytes), ..old.clone() }));
            }
            now.store.alter_partitions(&now.name, &pairs)
        })
    }

    /// Each of `new` has all partition columns, and may have a location.
    pub fn add_partitions(
        &self,
        new: &[(PartitionFilter, Option<String>)],
        if_not_exists: bool,
        settings: &Settings,
    ) -> Result<()> {
        self.in_turn(|now| {
            let (layout, options) = (PartitionScheme::new(now, settings)?, now.options());
            let filters = Vec::from_iter(new.iter().map(|(filter, _)| filter.clone()));
            let known = now.partitions(&filters, settings)?;
            let known = known.iter().map(|partition| layout.typed(&partition.values));
            let mut known = known.collect::<Result<HashSet<_>>>()?;
            let mut added = Vec::new();
            for (filter, given) in new {
                let Some(partition) = filter.partition() else {
                    let columns = now.storage()?.partitioned_by.join(", ");
                    let message = format!("A new partition needs a value for each of {columns}.");
                    return Err(Error::new("INVALID_PARTITION_SPEC", message));
                };
                if known.insert(layout.typed(&partition.values)?) {
                    let location = given.as_deref().map(|it| layout.stored_location(it));
                    added.push(Partition { location, ..partition });
                } else if !if_not_exists {
                    return Err(filter.exists(now));
                }
            }
            let usual = Vec::from_iter(added.iter().filter(|it| it.location.is_none()).cloned());
            now.require_free_folders(&usual, &[], &layout)?;
            for partition in &added {
                location::make_folder(
                    &layout.folder(partition),
                    &Options::new(&options, settings),
                )?;
            }
            now.forget_statistics()?;
            now.store.change_partitions(&now.name, &PartitionChange { added, ..Default::default() })
        })
    }

    /// Adds the partitions that have a folder, and drops those that have none.
    pub fn repair(&self, adds: bool, drops: bool, settings: &Settings) -> Result<()> {
        self.in_turn(|now| {
            let (layout, options) = (PartitionScheme::new(now, settings)?, now.options());
            let options = &Options::new(&options, settings);
            let known = now.store.partitions(&now.name, &now.table, &|_| Ok(true))?;
            let mut change = PartitionChange::default();
            if adds {
                let folders = HashSet::<_>::from_iter(known.iter().map(|it| layout.folder(it)));
                let values = HashSet::<_>::from_iter(known.iter().map(|it| &it.values));
                change.added = layout.partitions_on_disk(options)?;
                change.added.retain(|new| {
                    !folders.contains(&layout.folder(new)) && !values.contains(&new.values)
                });
            }
            for partition in known.into_iter().filter(|_| drops) {
                if !location::exists(&layout.folder(&partition), options)? {
                    change.dropped.push(partition);
                }
            }
            now.forget_statistics()?;
            now.store.change_partitions(&now.name, &change)
        })
    }

    /// They would describe other rows. The caller has the turn.
    pub(super) fn forget_statistics(&self) -> Result<()> {
        if self.table.statistics.is_none() {
            return Ok(());
        }
        let table = super::Table { statistics: None, ..super::Table::clone(&self.table) };
        self.store.alter_table(&self.name, &table)
    }
}

impl PartitionScheme {
    fn partitions_on_disk(&self, options: &Options) -> Result<Vec<Partition>> {
        let mut found = vec![(Vec::new(), self.root.clone())];
        for field in &self.fields {
            let mut deeper = Vec::new();
            for (values, folder) in found {
                for (name, _) in location::entries(&folder, options)?.iter().filter(|it| it.1) {
                    let Some(value) = folder_value(name, &field.name) else { continue };
                    deeper.push(([&values[..], &[value]].concat(), format!("{folder}/{name}")));
                }
            }
            found = deeper;
        }
        found.sort();
        found.dedup_by(|a, b| a.0 == b.0);
        let partition = |(values, folder): (Vec<_>, String)| {
            self.typed(&values)?;
            let usual = Partition { values, ..Partition::default() };
            let own =
                location::below(&self.root, &folder).filter(|_| self.folder(&usual) != folder);
            Ok(Partition { location: own.map(str::to_owned), ..usual })
        };
        found.into_iter().map(partition).collect()
    }
}
