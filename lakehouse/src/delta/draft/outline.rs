//! A table's description while it is being changed, and what Delta demands of a finished one.

use std::sync::Arc;

use firesteel_types::{ColumnRule, DataType, Error, FieldPath, Result};
use rustc_hash::FxHashSet;
use serde_json::json;
use uuid::Uuid;

use crate::delta::actions::{Domain, Metadata};
use crate::delta::columns::{self, Column, Kind, MAPPED_ID, MAPPED_NAME, Mapping};
use crate::delta::description::{CLUSTERING_DOMAIN, Description, mapping_of};
use crate::delta::protocol::{self, Feature, Protocol};
use crate::delta::statistics::has_bounds;
use crate::delta::{feed, properties, references, rules};

const MAX_CLUSTERING_COLUMNS: usize = 4;
/// Spark's Parquet writer once took none of these in a name.
const NEED_MAPPING: &str = " ,;{}()\n\t=";

pub struct Outline {
    /// The least that the table will have.
    pub protocol: Protocol,
    /// Its schema is out of date until the outline is finished.
    pub metadata: Metadata,
    pub columns: Vec<Column>,
    /// By the names that queries know.
    pub clustered_by: Vec<FieldPath>,
    /// Those that properties have asked for by name.
    pub features: Vec<Feature>,
    pub least_reader: i32,
    pub least_writer: i32,
}

pub fn clustering_domain(stored_paths: &[FieldPath]) -> Domain {
    let configuration = json!({"clusteringColumns": stored_paths, "domainName": CLUSTERING_DOMAIN});
    let (domain, configuration) = (CLUSTERING_DOMAIN.to_owned(), configuration.to_string());
    Domain { domain, configuration, removed: false }
}

impl Outline {
    pub fn of(description: &Description) -> Self {
        Self {
            protocol: Protocol::clone(&description.protocol),
            metadata: Metadata::clone(&description.metadata),
            columns: description.columns.clone(),
            clustered_by: description.clustered_by(),
            features: Vec::new(),
            least_reader: 1,
            least_writer: 1,
        }
    }

    /// The value has been checked. Some properties go into the protocol instead of the metadata.
    pub fn set_property(&mut self, key: &str, value: &str) {
        let feature = properties::strip_prefix(key, properties::FEATURE_PREFIX);
        match properties::spelled(key) {
            "comment" => self.metadata.description = Some(value.to_owned()),
            properties::MIN_READER => self.least_reader = value.parse().unwrap_or(1),
            properties::MIN_WRITER => self.least_writer = value.parse().unwrap_or(1),
            _ if feature.is_some() => self.features.extend(feature.and_then(Feature::named)),
            key => drop(self.metadata.configuration.insert(key.to_owned(), value.to_owned())),
        }
    }

    pub fn finish(mut self, table: &str) -> Result<Description> {
        let mapping = mapping_of(&self.metadata)?;
        self.check_names(mapping)?;
        self.check_partitioning()?;
        if mapping != Mapping::None {
            self.map_new_columns(|_| format!("col-{}", Uuid::new_v4()));
        }
        if self.metadata.is_on(properties::ROW_TRACKING) {
            let hidden_columns = [
                (properties::ROW_ID_COLUMN, "_row-id-col"),
                (properties::ROW_VERSION_COLUMN, "_row-commit-version-col"),
            ];
            for (key, prefix) in hidden_columns {
                let name = || format!("{prefix}-{}", Uuid::new_v4());
                self.metadata.configuration.entry(key.to_owned()).or_insert_with(name);
            }
        }
        let clustering = self.stored_clustering(mapping)?;
        let protocol = self.needed_protocol(mapping)?;
        self.metadata.schema_string = columns::print(&self.columns);
        Description::new(Arc::new(protocol), Arc::new(self.metadata), clustering, table)
    }

    /// Gives an id and a stored name to each column and member that has none.
    pub fn map_new_columns(&mut self, stored_name: impl Fn(&Column) -> String) {
        let ids = columns::all(&self.columns).into_iter().filter_map(Column::mapped_id);
        let recorded = self.metadata.number(properties::MAX_COLUMN_ID).unwrap_or(0);
        let mut last_id = ids.map(i64::from).fold(recorded, i64::max);
        columns::change_all(&mut self.columns, &mut |column| {
            if column.mapped_id().is_none() {
                last_id += 1;
                column.set(MAPPED_ID, last_id);
            }
            if column.text(MAPPED_NAME).is_none() {
                column.set(MAPPED_NAME, stored_name(column));
            }
        });
        self.metadata.configuration.insert(properties::MAX_COLUMN_ID.into(), last_id.to_string());
    }

    fn check_names(&self, mapping: Mapping) -> Result<()> {
        let all = columns::all(&self.columns);
        let inner = all.iter().flat_map(|column| column.kind.structs());
        for siblings in inner.chain([&self.columns[..]]) {
            if siblings.is_empty() {
                let message = "A Delta table and each of its structs must have a column.";
                return Err(Error::new("DELTA_EMPTY_DATA", message));
            }
            let mut names = FxHashSet::default();
            if let Some(twin) = siblings.iter().find(|it| !names.insert(it.name.to_lowercase())) {
                let message = format!("The Delta table would have two columns `{}`.", twin.name);
                return Err(Error::new("DELTA_DUPLICATE_COLUMNS_FOUND", message));
            }
        }
        let needs_mapping = |column: &&&Column| column.name.contains(|c| NEED_MAPPING.contains(c));
        if let Some(column) = all.iter().find(needs_mapping).filter(|_| mapping == Mapping::None) {
            let message = format!(
                "The name `{}` has one of the characters {NEED_MAPPING:?}, which a Delta table \
                 takes only with the property '{}' = 'name'.",
                column.name,
                properties::MAPPING
            );
            return Err(Error::new("DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES", message));
        }
        let reserved =
            feed::COLUMNS.iter().find(|it| columns::position(&self.columns, it).is_some());
        if let Some(name) = reserved.filter(|_| self.metadata.is_on(properties::CHANGE_FEED)) {
            let message =
                format!("A Delta table with a change feed cannot have a column `{name}`.");
            return Err(Error::new("DELTA_TABLE_ALREADY_CONTAINS_CDC_COLUMNS", message));
        }
        Ok(())
    }

    fn check_partitioning(&self) -> Result<()> {
        let count = self.metadata.partition_columns.len();
        let typed = self.columns.iter().filter(|it| it.kind != Kind::Flat(DataType::Null));
        if count == typed.count() {
            let message = "A Delta table needs a column that is neither VOID nor partitioned by.";
            return Err(Error::new("DELTA_CANNOT_USE_ALL_COLUMNS_FOR_PARTITION", message));
        }
        if count > 0 && !self.clustered_by.is_empty() {
            let message = "A Delta table cannot be both partitioned and clustered.";
            return Err(Error::new("DELTA_CLUSTER_BY_WITH_PARTITIONED_BY", message));
        }
        Ok(())
    }

    /// Fails unless the columns that are to have statistics exist.
    pub fn check_indexed_columns(&self) -> Result<()> {
        let list = self.metadata.property(properties::INDEXED_COLUMNS).unwrap_or_default();
        references::columns_in(list).iter().try_for_each(|path| self.way_to(path).map(drop))
    }

    /// The column and the members of structs that `path` names.
    fn way_to(&self, path: &[String]) -> Result<Vec<&Column>> {
        let mut siblings = &self.columns[..];
        let step = |name: &String| {
            let column =
                &siblings[columns::position(siblings, name).ok_or_else(|| no_column(path))?];
            siblings = if let Kind::Struct(members) = &column.kind { members } else { &[] };
            Ok(column)
        };
        path.iter().map(step).collect()
    }

    fn stored_clustering(&self, mapping: Mapping) -> Result<Vec<FieldPath>> {
        if self.clustered_by.len() > MAX_CLUSTERING_COLUMNS {
            let message = format!("CLUSTER BY takes at most {MAX_CLUSTERING_COLUMNS} columns.");
            return Err(Error::new("DELTA_CLUSTER_BY_INVALID_NUM_COLUMNS", message));
        }
        let stored_path = |path: &FieldPath| {
            let way = self.way_to(path)?;
            if !way.last().is_some_and(|it| has_bounds(&it.kind.data_type())) {
                let message = format!(
                    "Cannot cluster by `{}`, since files have no statistics of its type.",
                    path.join(".")
                );
                return Err(Error::new("DELTA_CLUSTERING_COLUMNS_DATATYPE_NOT_SUPPORTED", message));
            }
            Ok(way.iter().map(|column| column.stored_name(mapping).to_owned()).collect())
        };
        self.clustered_by.iter().map(stored_path).collect()
    }

    fn needed_protocol(&self, mapping: Mapping) -> Result<Protocol> {
        let Self { metadata, columns, .. } = self;
        let all = columns::all(columns);
        let has_key = |key: &str| all.iter().any(|column| column.metadata.contains_key(key));
        let is_local = |part: &DataType| *part == DataType::TimestampNtz;
        let uses = [
            (protocol::CHECK_CONSTRAINTS, metadata.constraints().next().is_some()),
            (protocol::CLUSTERING, !self.clustered_by.is_empty()),
            (protocol::COLUMN_MAPPING, mapping != Mapping::None),
            (protocol::GENERATED_COLUMNS, has_key(rules::GENERATED)),
            (protocol::IDENTITY_COLUMNS, has_key(rules::IDENTITY_START)),
            (protocol::INVARIANTS, has_key(rules::INVARIANT) || all.iter().any(|it| !it.nullable)),
            (
                protocol::TIMESTAMP_NTZ,
                columns.iter().any(|it| it.kind.data_type().contains(&is_local)),
            ),
            (protocol::V2_CHECKPOINTS, metadata.has_value(properties::CHECKPOINT_POLICY, "v2")),
            (
                protocol::VARIANTS,
                columns.iter().any(|it| it.kind.data_type().has_variants())
                    && !self.protocol.has(protocol::VARIANTS_PREVIEW),
            ),
        ];
        let mut features = self.features.clone();
        features.extend(uses.iter().filter(|(_, is_used)| *is_used).map(|(feature, _)| *feature));
        features.extend(metadata.switched_features());
        if self.protocol.has(protocol::TYPE_WIDENING_PREVIEW) {
            features.retain(|feature| *feature != protocol::TYPE_WIDENING);
        }
        let protocol = self.protocol.raised(&features, self.least_reader, self.least_writer);
        let has_default = |column: &&Column| matches!(column.rule(), Some(ColumnRule::Default(_)));
        match columns.iter().find(has_default) {
            Some(column) if !protocol.has(protocol::COLUMN_DEFAULTS) => {
                let message = format!(
                    "For the default of `{}`, the Delta table needs the property '{}{}' = 'supported'.",
                    column.name,
                    properties::FEATURE_PREFIX,
                    protocol::COLUMN_DEFAULTS.name
                );
                Err(Error::new("WRONG_COLUMN_DEFAULTS_FOR_DELTA_FEATURE_NOT_ENABLED", message))
            }
            _ => Ok(protocol),
        }
    }
}

pub fn no_column(path: &[String]) -> Error {
    let message = format!("The Delta table has no column `{}`.", path.join("."));
    Error::new("DELTA_COLUMN_NOT_FOUND_IN_SCHEMA", message)
}

/// Fails unless the protocol has a name for the type, at every depth. A whole column may also be
/// `VOID`, and is then left out of files.
pub fn require_storable(name: &str, data_type: &DataType) -> Result<()> {
    use DataType::*;
    if let Some(collation) = data_type.non_binary_collation() {
        return Err(Error::not_implemented(format!("The collation {collation} in a Delta table")));
    }
    let is_foreign = |part: &DataType| {
        matches!(
            part,
            Null | Time(_) | YearMonthInterval(..) | DayTimeInterval(..) | CalendarInterval
        )
    };
    if data_type.contains(&is_foreign) && *data_type != Null {
        let message = format!("A Delta table cannot hold the {} of `{name}`.", data_type.quoted());
        return Err(Error::new("DELTA_UNSUPPORTED_DATA_TYPES", message));
    }
    Ok(())
}

/// For what only Iceberg's tables have.
pub fn unsupported(what: &str) -> Error {
    Error::new("DELTA_OPERATION_NOT_ALLOWED", format!("Delta tables have no {what}."))
}
