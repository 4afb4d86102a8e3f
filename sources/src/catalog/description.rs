//! What is known of a database, a table, a view or a function.
//!
//! As JSON, these types are the warehouse's format, which `docs/warehouse-format.md` specifies. A
//! change to them needs a new version of it, and must go on reading the old ones.

use std::collections::BTreeMap;

use firesteel_syntax::ddl::{CURRENT_DEFAULT, EXISTS_DEFAULT, metadata_text, set_metadata_text};
use firesteel_types::settings::{ANSI, TIME_ZONE};
use firesteel_types::{Buckets, CapturedSettings, Collation, Field, Settings};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{redact, type_text};

pub type Properties = BTreeMap<String, String>;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Database {
    #[serde(default, skip_serializing_if = "is_default")]
    pub comment: Option<String>,
    /// The folder that holds the folders of its managed tables.
    #[serde(default, skip_serializing_if = "is_default")]
    pub location: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub properties: Properties,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    /// Tells it from an earlier or later table of the same name.
    pub id: String,
    /// The partition columns are the last.
    #[serde(serialize_with = "write_columns", deserialize_with = "read_columns")]
    pub columns: Vec<Field>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub comment: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub properties: Properties,
    /// The name of its default collation.
    #[serde(default, skip_serializing_if = "is_default")]
    pub collation: Option<String>,
    pub content: Content,
    #[serde(default, skip_serializing_if = "is_default")]
    pub statistics: Option<Statistics>,
    /// Those that are kept with the description. [`Store::partitions`](super::Store) has all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub partitions: Vec<Partition>,
    /// What keeps it from being read or written, as the subject of "is not implemented".
    #[serde(skip)]
    pub unreadable: Option<String>,
    /// Likewise for writing alone.
    #[serde(skip)]
    pub unwritable: Option<String>,
    #[serde(skip)]
    pub provenance: Provenance,
}

/// Who made something and when, as far as its store knows.
#[derive(Clone, Default, PartialEq)]
pub struct Provenance {
    /// In seconds since 1970.
    pub created: Option<i64>,
    pub owner: Option<String>,
    /// Such as `Spark 4.0.0`.
    pub program: Option<String>,
}

impl Provenance {
    /// As Java prints a date, such as `Fri Jan 01 01:26:08 UTC 2027`.
    pub fn created_text(&self, settings: &Settings) -> Option<String> {
        let zone = settings.time_zone().ok()?;
        let time = jiff::Timestamp::from_second(self.created?).ok()?.to_zoned(zone);
        Some(time.strftime("%a %b %d %H:%M:%S %Z %Y").to_string())
    }

    /// Such as `2027-01-01T01:26:08Z`.
    pub fn created_in_utc(&self) -> Option<String> {
        Some(jiff::Timestamp::from_second(self.created?).ok()?.to_string())
    }
}

/// A function that is defined in SQL. Its parts are texts, as Spark stores them.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Function {
    /// Such as `x INT, y INT DEFAULT 1`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parameters: String,
    /// A type, or the columns of a table.
    pub returns: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub gives_table: bool,
    pub body: String,
    /// Whether the body is a query, and not an expression.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_query: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub comment: Option<String>,
    /// The name of its default collation.
    #[serde(default, skip_serializing_if = "is_default")]
    pub collation: Option<String>,
    pub deterministic: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reads_data: bool,
    /// Of the tables and functions that it names without one.
    pub database: String,
    /// Those that it has captured.
    pub settings: Properties,
    /// In seconds since 1970.
    #[serde(default, skip_serializing_if = "is_default")]
    pub created: Option<i64>,
    /// What keeps it from being called, as the subject of "is not implemented".
    #[serde(skip)]
    pub unusable: Option<String>,
}

impl Function {
    /// Whether a password or a key may be in this description.
    pub fn holds_secret(&self) -> bool {
        redact::query_holds_secret(&format!("{} {}", self.parameters, self.body))
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Storage(Storage),
    View(View),
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Storage {
    /// In lower case.
    pub format: String,
    /// Whether it is a Hive table, whose `options` are the properties of its SerDe.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hive: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: Properties,
    /// Whether its files stay when it is dropped.
    #[serde(default, skip_serializing_if = "is_default")]
    pub external: bool,
    /// In memory it is absolute, and only a table without files has none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub location: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub partitioned_by: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub buckets: Option<Buckets>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct View {
    pub sql: String,
    /// Of the tables that it names without one.
    pub database: String,
    /// For each column of the view, its name in the query.
    pub query_columns: Vec<String>,
    ansi: bool,
    /// `None` is that of the reader.
    #[serde(default, skip_serializing_if = "is_default")]
    time_zone: Option<String>,
    /// The other settings that it has captured.
    #[serde(default, skip_serializing_if = "is_default")]
    settings: Properties,
    /// The words after `WITH SCHEMA`. Without them, its settings decide.
    #[serde(default, skip_serializing_if = "is_default")]
    pub binding: Option<String>,
    /// Whether it is a metric view, whose `sql` is YAML.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_metrics: bool,
}

impl Table {
    /// The oldest version of the warehouse's format that has all of its parts.
    pub(super) fn oldest_format_version(&self) -> u64 {
        match &self.content {
            _ if self.collation.is_some() => 4,
            Content::View(view) if view.has_metrics => 4,
            Content::Storage(storage) if storage.hive && storage.buckets.is_some() => 4,
            _ if self.columns.iter().any(|column| column.data_type.has_collations()) => 3,
            Content::View(view) if view.binding.is_some() => 3,
            _ if self.has_defaults() => 3,
            _ if self.columns.iter().any(|column| column.data_type.has_variants()) => 3,
            Content::View(view) if !view.settings.is_empty() => 2,
            Content::Storage(storage) if storage.buckets.is_some() => 2,
            _ => 1,
        }
    }

    pub fn has_defaults(&self) -> bool {
        let mut keys = self.columns.iter().flat_map(|column| column.metadata.keys());
        keys.any(|key| key == CURRENT_DEFAULT || key == EXISTS_DEFAULT)
    }
}

impl View {
    /// A view that has captured `settings`, which name the ANSI mode.
    pub fn new(
        sql: String,
        database: String,
        query_columns: Vec<String>,
        mut settings: Properties,
    ) -> Self {
        let ansi =
            settings.remove(ANSI.key()).is_some_and(|it| it.trim().eq_ignore_ascii_case("true"));
        let time_zone = settings.remove(TIME_ZONE.key());
        Self {
            sql,
            database,
            query_columns,
            ansi,
            time_zone,
            settings,
            binding: None,
            has_metrics: false,
        }
    }

    /// The settings that it was stored with, by key.
    pub fn stored_settings(&self) -> Properties {
        let mut all = self.settings.clone();
        all.insert(ANSI.key().to_owned(), self.ansi.to_string());
        all.extend(self.time_zone.clone().map(|zone| (TIME_ZONE.key().to_owned(), zone)));
        all
    }

    /// The settings that its query runs under in a session that has those of `reader`.
    pub fn settings(&self, reader: &Settings) -> firesteel_types::Result<CapturedSettings> {
        let mut stored = self.stored_settings();
        stored.entry(TIME_ZONE.key().to_owned()).or_insert_with(|| reader.get(TIME_ZONE));
        CapturedSettings::from_stored(stored.iter().map(|(key, value)| (&**key, &**value)))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ColumnText {
    name: String,
    #[serde(rename = "type")]
    type_name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    not_null: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    comment: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    default: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    exists_default: Option<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Partition {
    /// As text, with `None` for NULL.
    pub values: Vec<Option<String>>,
    /// `None` is the folder that its values name. A relative one is in the table's folder.
    #[serde(default, skip_serializing_if = "is_default")]
    pub location: Option<String>,
    /// An estimate.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rows: Option<u64>,
    /// Of its files. Only a metastore keeps it, which takes no count of rows without it.
    #[serde(skip)]
    pub bytes: Option<u64>,
    /// A write is adding or removing it, so it exists only while it has files.
    #[serde(default, skip_serializing_if = "is_default")]
    pub provisional: bool,
    /// In a metastore it has a format of its own, or else the reason why it cannot be read.
    #[serde(skip)]
    pub storage: Option<Result<Box<Storage>, String>>,
}

/// What `ANALYZE TABLE` has measured.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Statistics {
    pub bytes: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub rows: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub columns: BTreeMap<String, ColumnSummary>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ColumnSummary {
    #[serde(skip_serializing_if = "is_default")]
    pub distinct: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub nulls: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub min: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub max: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub mean_length: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub max_length: Option<u64>,
}

impl Table {
    pub fn new(columns: Vec<Field>, content: Content) -> Self {
        let (comment, properties, statistics, partitions, unreadable, unwritable) =
            Default::default();
        let id = format!("{:016x}", firesteel_functions::fresh_entropy());
        Self {
            id,
            columns,
            comment,
            properties,
            collation: None,
            content,
            statistics,
            partitions,
            unreadable,
            unwritable,
            provenance: Provenance::default(),
        }
    }

    pub fn default_collation(&self) -> Collation {
        self.collation.as_deref().map(Collation::stored).unwrap_or_default()
    }

    /// `None` for a view.
    pub fn storage(&self) -> Option<&Storage> {
        match &self.content {
            Content::Storage(storage) => Some(storage),
            Content::View(_) => None,
        }
    }

    pub fn storage_mut(&mut self) -> Option<&mut Storage> {
        match &mut self.content {
            Content::Storage(storage) => Some(storage),
            Content::View(_) => None,
        }
    }

    pub fn location(&self) -> Option<&str> {
        self.storage()?.location.as_deref()
    }

    /// The folder that is deleted with it.
    pub fn managed_folder(&self) -> Option<&str> {
        self.storage().filter(|storage| !storage.external)?.location.as_deref()
    }

    /// Its columns as its files have them.
    pub fn plain_fields(&self) -> Vec<Field> {
        self.columns.iter().map(Field::plain).collect()
    }

    /// Unlike `==`, it also compares the columns' nullability and metadata.
    pub fn is_described_like(&self, other: &Self) -> bool {
        let mut pairs = self.columns.iter().zip(&other.columns);
        self == other && pairs.all(|(own, other)| own.is_declared_like(other))
    }

    /// The columns that are in its files, and the partition columns.
    pub fn split_columns(&self) -> (&[Field], &[Field]) {
        let partitions = self.storage().map_or(0, |storage| storage.partitioned_by.len());
        self.columns.split_at(self.columns.len().saturating_sub(partitions))
    }

    /// Whether a password or a key may be in this description.
    pub fn holds_secret(&self) -> bool {
        redact::has_secret(&self.properties)
            || match &self.content {
                Content::Storage(storage) => redact::has_secret(&storage.options),
                Content::View(view) => redact::query_holds_secret(&view.sql),
            }
    }

    pub fn is_partitioned(&self) -> bool {
        !self.split_columns().1.is_empty()
    }
}

fn write_columns<S: Serializer>(columns: &[Field], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(columns.iter().map(|column| ColumnText {
        name: column.name.to_string(),
        type_name: type_text::print(&column.data_type),
        not_null: !column.nullable,
        comment: column.comment().map(str::to_owned),
        default: metadata_text(column, CURRENT_DEFAULT).map(str::to_owned),
        exists_default: metadata_text(column, EXISTS_DEFAULT).map(str::to_owned),
    }))
}

fn read_columns<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Field>, D::Error> {
    let column = |ColumnText { name, type_name, not_null, comment, default, exists_default }| {
        let unknown = || D::Error::custom(format!("there is no type {type_name}"));
        let mut column = Field::new(name, type_text::parse(&type_name).ok_or_else(unknown)?);
        column.nullable = !not_null;
        column.set_comment(comment);
        set_metadata_text(&mut column, CURRENT_DEFAULT, default);
        set_metadata_text(&mut column, EXISTS_DEFAULT, exists_default);
        Ok(column)
    };
    Vec::<ColumnText>::deserialize(deserializer)?.into_iter().map(column).collect()
}
