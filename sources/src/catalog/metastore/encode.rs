//! Describes tables to the metastore in the way that Spark does, so that both Spark and Hive read them.

use firesteel_types::settings::VIEWS_CAST_COLUMNS;
use firesteel_types::{Buckets, DataType, Error, Field, Result};

use super::fields::{self, SCHEMA, STATISTICS, column, order, partition, serde, storage, table};
use super::secrets::{require_no_secret, require_no_secret_in_query};
use super::thrift::Struct;
use crate::catalog::hive_formats::{HIVE_CLASSES, HiveClasses};
use crate::catalog::partitions::partition_name;
use crate::catalog::{Content, Partition, Properties, Storage, Table, TableName, View, location};
use crate::files::NULL_FOLDER;
use crate::spark_json;
use crate::type_text::{self, is_plain_name};

/// What a metastore's database has room for in one property.
const MAX_PROPERTY_CHARACTERS: usize = 4000;

/// What Spark names for a table that Hive cannot read.
const PLACEHOLDER: HiveClasses = HiveClasses {
    format: "",
    serde: HIVE_CLASSES[0].serde,
    input: "org.apache.hadoop.mapred.SequenceFileInputFormat",
    output: "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat",
};

fn is_unknown_to_hive(column: &&Field) -> bool {
    use DataType::*;
    column.data_type.contains(&|part| match part {
        Struct(fields) => !fields.iter().all(|field| is_plain_name(&field.name)),
        Time(_) | TimestampNtz | YearMonthInterval(..) | DayTimeInterval(..) | CalendarInterval => {
            true
        }
        Variant => true,
        _ => false,
    })
}

/// `None` if Hive cannot read the table.
fn hive_classes(table: &Table) -> Result<Option<&'static HiveClasses>> {
    let Some(storage) = table.storage() else { return Ok(None) };
    match table.columns.iter().find(is_unknown_to_hive) {
        Some(column) if storage.hive => {
            let (name, data_type) = (&column.name, column.data_type.quoted());
            let message =
                format!("Hive has no type for the {data_type} of `{name}`. Try USING parquet.");
            Err(Error::new("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", message))
        }
        Some(_) => Ok(None),
        // Hive would look for the rows of a bucket by another hash.
        None if storage.buckets.is_some() && !storage.hive => Ok(None),
        None => Ok(HIVE_CLASSES.iter().find(|classes| classes.format == storage.format)),
    }
}

/// Hive gets plain strings, and only Spark's copy of the schema has their collations.
fn column_list(columns: &[Field]) -> Vec<Struct> {
    let described = |it: &Field| {
        (Struct::default()
            .with(column::NAME, &*it.name)
            .with(column::TYPE, &*type_text::print(&it.data_type.without_collations())))
        .with_any(column::COMMENT, it.comment())
    };
    columns.iter().map(described).collect()
}

/// Those that are in the files.
pub fn stored_columns(table: &Table) -> Result<Vec<Struct>> {
    let is_known = match table.storage() {
        Some(_) => hive_classes(table)?.is_some(),
        None => !table.columns.iter().any(|column| is_unknown_to_hive(&column)),
    };
    let stand_in = [Field::new("col", DataType::array(DataType::String))];
    Ok(column_list(if is_known { table.split_columns().0 } else { &stand_in }))
}

pub fn table(name: &TableName, of: &Table) -> Result<Struct> {
    require_no_secret(of.properties.iter().chain(of.storage().iter().flat_map(|it| &it.options)))?;
    let (classes, mut parameters) = (hive_classes(of)?, of.properties.clone());
    let mut set = |key: &str, value: &str| parameters.insert(key.to_owned(), value.to_owned());
    of.comment.iter().for_each(|comment| drop(set("comment", comment)));
    of.collation.iter().for_each(|collation| drop(set("collation", collation)));
    // Spark takes a table without this for one of its releases before 2.2.
    set("spark.sql.create.version", "4.0.0");
    set(fields::ID, &of.id);
    let (mut raw, mut options, mut url) = (Struct::default(), Properties::new(), None);
    let kind = match &of.content {
        Content::View(view) => {
            raw = with_view(raw, &mut parameters, view)?;
            "VIRTUAL_VIEW"
        }
        Content::Storage(storage) => {
            (options, url) =
                (storage.options.clone(), storage.location.as_deref().map(location::url));
            if !storage.hive {
                set(fields::PROVIDER, &storage.format);
                options.extend(url.clone().map(|url| ("path".to_owned(), url)));
            }
            if !storage.hive && of.is_partitioned() {
                set(fields::PARTITION_PROVIDER, "catalog");
            }
            if storage.external && url.is_some() {
                set(fields::EXTERNAL, "TRUE");
                "EXTERNAL_TABLE"
            } else {
                "MANAGED_TABLE"
            }
        }
    };
    add_schema(&mut parameters, of);
    let classes = classes.unwrap_or(&PLACEHOLDER);
    let serde =
        Struct::default().with(serde::CLASS, classes.serde).with(serde::PARAMETERS, &options);
    let storage = (Struct::default().with(storage::COLUMNS, stored_columns(of)?))
        .with_any(storage::LOCATION, url.as_deref())
        .with(storage::INPUT_FORMAT, classes.input)
        .with(storage::OUTPUT_FORMAT, classes.output)
        .with(storage::SERDE, serde)
        .with(storage::PARAMETERS, &Properties::new());
    let storage =
        with_buckets(storage, of.storage().filter(|it| it.hive).and_then(|it| it.buckets.as_ref()));
    Ok((raw.with(table::NAME, name.table()).with(table::DATABASE, name.database()))
        .with(table::OWNER, &*user())
        .with(table::STORAGE, storage)
        .with(table::PARTITION_KEYS, column_list(of.split_columns().1))
        .with(table::PARAMETERS, &parameters)
        .with(table::KIND, kind))
}

/// Hive has the names of columns in lower case.
fn with_buckets(stored: Struct, buckets: Option<&Buckets>) -> Struct {
    let hashed = buckets.iter().flat_map(|it| &it.columns).map(|name| name.to_lowercase());
    let sorted = buckets.iter().flat_map(|it| &it.sorted_by).map(|name| {
        let column = Struct::default().with(order::COLUMN, &*name.to_lowercase());
        column.with(order::DIRECTION, order::ASCENDING)
    });
    (stored.with(storage::BUCKETS, buckets.map_or(-1, |it| it.count as i32)))
        .with(storage::BUCKET_COLUMNS, &Vec::from_iter(hashed)[..])
        .with(storage::SORT_COLUMNS, Vec::from_iter(sorted))
}

/// `raw` with the text of `view`, whose other parts take the place of any in `parameters`.
pub fn with_view(raw: Struct, parameters: &mut Properties, view: &View) -> Result<Struct> {
    require_no_secret_in_query(&view.sql)?;
    parameters.retain(|key, _| !key.starts_with("view."));
    for (key, value) in view.stored_settings() {
        parameters.insert(format!("{}{key}", fields::VIEW_SETTING), value);
    }
    let casts = parameters.get(&format!("{}{}", fields::VIEW_SETTING, VIEWS_CAST_COLUMNS.key()));
    let is_strict = casts.is_some_and(|it| it.trim().eq_ignore_ascii_case("false"));
    let implied = if is_strict { "BINDING" } else { "COMPENSATION" };
    let binding = view.binding.as_deref().unwrap_or(implied);
    parameters.insert(fields::VIEW_BINDING.to_owned(), binding.to_owned());
    if view.has_metrics {
        parameters.insert(fields::VIEW_KIND.to_owned(), fields::METRIC_VIEW.to_owned());
    }
    let namespace = ["spark_catalog".to_owned(), view.database.clone()];
    add_list(parameters, "view.catalogAndNamespace", ["numParts", "part"], &namespace);
    add_list(parameters, "view.query.out", ["numCols", "col"], &view.query_columns);
    Ok(raw.with(table::ORIGINAL_TEXT, &*view.sql).with(table::EXPANDED_TEXT, &*view.sql))
}

/// `stored`, the storage of a table, with what differs between its `old` and its `new` one.
pub fn with_storage(mut stored: Struct, old: &Storage, new: &Storage) -> Result<Struct> {
    let changed =
        Vec::from_iter(new.options.iter().filter(|(key, it)| old.options.get(*key) != Some(it)));
    require_no_secret(changed.iter().copied())?;
    let mut serde = stored.part(storage::SERDE).clone();
    let mut options = serde.properties(serde::PARAMETERS);
    options.extend(changed.into_iter().map(|(key, value)| (key.clone(), value.clone())));
    if let Some(location) = new.location.as_deref().filter(|_| new.location != old.location) {
        let url = location::url(location);
        stored = stored.with(storage::LOCATION, &*url);
        if !new.hive {
            options.retain(|key, _| !key.eq_ignore_ascii_case("path"));
            options.insert("path".to_owned(), url);
        }
    }
    let classes = HIVE_CLASSES.iter().find(|classes| classes.format == new.format);
    if let Some(classes) = classes.filter(|_| new.format != old.format) {
        serde = serde.with(serde::CLASS, classes.serde);
    }
    Ok(stored.with(storage::SERDE, serde.with(serde::PARAMETERS, &options)))
}

pub fn user() -> String {
    std::env::var("USER").unwrap_or_else(|_| "firesteel".to_owned())
}

fn add_list(
    parameters: &mut Properties,
    prefix: &str,
    [count, item]: [&str; 2],
    values: &[String],
) {
    parameters.insert(format!("{prefix}.{count}"), values.len().to_string());
    let numbered = |(at, value): (usize, &String)| (format!("{prefix}.{item}.{at}"), value.clone());
    parameters.extend(values.iter().enumerate().map(numbered));
}

/// In Spark's JSON, in place of any that is there.
pub fn add_schema(parameters: &mut Properties, of: &Table) {
    // A Delta table's columns are in its log, and a copy would go out of date.
    let is_delta = of.storage().is_some_and(|storage| storage.format == "delta");
    let schema = spark_json::print_schema(if is_delta { &[] } else { &of.columns });
    let characters = Vec::from_iter(schema.to_string().chars());
    let parts = Vec::from_iter(characters.chunks(MAX_PROPERTY_CHARACTERS).map(String::from_iter));
    parameters.retain(|key, _| key != SCHEMA && !key.starts_with(&format!("{SCHEMA}.part.")));
    add_list(parameters, SCHEMA, ["numParts", "part"], &parts);
    if let Some(storage) = of.storage().filter(|_| of.is_partitioned()) {
        add_list(parameters, SCHEMA, ["numPartCols", "partCol"], &storage.partitioned_by);
    }
    if let Some(buckets) = of.storage().and_then(|storage| storage.buckets.as_ref()) {
        parameters.insert(format!("{SCHEMA}.numBuckets"), buckets.count.to_string());
        add_list(parameters, SCHEMA, ["numBucketCols", "bucketCol"], &buckets.columns);
        if !buckets.sorted_by.is_empty() {
            add_list(parameters, SCHEMA, ["numSortCols", "sortCol"], &buckets.sorted_by);
        }
    }
}

/// In place of any that are there, Hive's too.
pub fn add_statistics(parameters: &mut Properties, of: &Table) {
    parameters.retain(|key, _| {
        !key.starts_with(STATISTICS) && !fields::HIVE_STATISTICS.contains(&&**key)
    });
    let Some(statistics) = &of.statistics else { return };
    let mut set = |key: &str, value: Option<String>| {
        parameters.extend(value.map(|value| (format!("{STATISTICS}.{key}"), value)));
    };
    let text = |count: Option<u64>| count.map(|count| count.to_string());
    set("totalSize", text(Some(statistics.bytes)));
    set("numRows", text(statistics.rows));
    for field in &of.columns {
        let Some(summary) = statistics.columns.get(&*field.name) else { continue };
        // Spark fails on a bound that is not in its own form, which for these is that of a cast.
        let is_plain = field.data_type.is_numeric();
        for (key, value) in [
            ("version", text(Some(2))),
            ("distinctCount", text(summary.distinct)),
            ("nullCount", text(summary.nulls)),
            ("min", summary.min.clone().filter(|_| is_plain)),
            ("max", summary.max.clone().filter(|_| is_plain)),
            ("avgLen", text(summary.mean_length)),
            ("maxLen", text(summary.max_length)),
        ] {
            set(&format!("colStats.{}.{key}", field.name), value);
        }
    }
}

pub fn partition_values(of: &Partition) -> Vec<String> {
    of.values.iter().map(|value| value.as_deref().unwrap_or(NULL_FOLDER).to_owned()).collect()
}

/// `raw_table` is the metastore's own description of `of_table`.
pub fn partition(raw_table: &Struct, of_table: &Table, new: &Partition) -> Struct {
    let keys = of_table.split_columns().1.iter().map(|key| &*key.name);
    let folder = new.location.clone().unwrap_or_else(|| partition_name(keys, &new.values));
    let url = location::url(&location::resolve(of_table.location().unwrap_or_default(), &folder));
    (Struct::default().with(partition::VALUES, &partition_values(new)[..]))
        .with_any(partition::DATABASE, raw_table.text(table::DATABASE).as_deref())
        .with_any(partition::TABLE, raw_table.text(table::NAME).as_deref())
        .with(
            partition::STORAGE,
            raw_table.part(table::STORAGE).clone().with(storage::LOCATION, &*url),
        )
        .with(partition::PARAMETERS, &Properties::new())
}
