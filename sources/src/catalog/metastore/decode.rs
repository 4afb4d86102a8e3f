//! Reads the metastore's descriptions, with what Spark keeps in their properties.

use firesteel_types::settings::ANSI;
use firesteel_types::{Buckets, DataType, Field, NameCase};
use serde_json::Value as Json;

use super::fields::{self, SCHEMA, STATISTICS, column, order, partition, serde, storage, table};
use super::thrift::Struct;
use crate::catalog::hive_formats::{is_transactional, unknown_classes};
use crate::catalog::{
    ColumnSummary, Content, Partition, Properties, Provenance, Statistics, Storage, Table, View,
    hive_format, location,
};
use crate::files::NULL_FOLDER;
use crate::{spark_json, type_text};

/// What cannot be read is described as far as possible, and says why.
pub fn table(raw: &Struct) -> Table {
    let parameters = raw.properties(table::PARAMETERS);
    let logged = storage_with_log(raw, &parameters);
    let (columns, unknown_type) = match columns(raw, &parameters) {
        Ok(columns) => (columns, None),
        Err(reason) => (Vec::new(), Some(reason)),
    };
    let (content, unknown_format) = match raw.text(table::KIND).as_deref() {
        Some("VIRTUAL_VIEW") => (Content::View(view(raw, &parameters, &columns)), None),
        _ => {
            let (storage, unknown) = table_storage(raw, &parameters, &columns);
            (Content::Storage(storage), unknown)
        }
    };
    let is_bucketed = raw.part(table::STORAGE).int(storage::BUCKETS).is_some_and(|count| count > 0)
        || parameters.contains_key(&format!("{SCHEMA}.numBuckets"));
    let has_foreign_buckets =
        is_bucketed && !matches!(&content, Content::Storage(storage) if storage.buckets.is_some());
    let transactional =
        is_transactional(&parameters).then(|| "A transactional (ACID) table".into());
    let other_format =
        parameters.get(fields::TABLE_FORMAT).map(|name| format!("The table format {name}"));
    let handler =
        parameters.get(fields::STORAGE_HANDLER).map(|name| format!("The storage handler {name}"));
    let is_internal = |key: &str| {
        key.starts_with("spark.sql.")
            || key.starts_with("view.")
            || key.starts_with("firesteel.")
            || ["comment", "collation", fields::EXTERNAL, "numFiles", "totalSize"].contains(&key)
            || fields::HIVE_STATISTICS.contains(&key)
    };
    let described = Table {
        id: id(raw),
        comment: parameters.get("comment").cloned(),
        collation: parameters.get("collation").cloned(),
        statistics: statistics(&parameters, &columns),
        unreadable: transactional.or(other_format).or(handler).or(unknown_format).or(unknown_type),
        unwritable: has_foreign_buckets
            .then(|| "Writing buckets that descend or hash a map".to_owned()),
        provenance: Provenance {
            created: raw.int(table::CREATED).map(i64::from),
            owner: raw.text(table::OWNER),
            program: parameters.get("spark.sql.create.version").map(|it| format!("Spark {it}")),
        },
        properties: parameters.into_iter().filter(|(key, _)| !is_internal(key)).collect(),
        ..Table::new(columns, content)
    };
    match logged {
        None => described,
        Some(storage) => Table {
            content: Content::Storage(storage),
            statistics: None,
            unreadable: None,
            unwritable: None,
            ..described
        },
    }
}

pub fn is_iceberg(parameters: &Properties) -> bool {
    parameters.get(fields::TABLE_FORMAT).is_some_and(|it| it.eq_ignore_ascii_case("iceberg"))
}

/// That of a Delta or an Iceberg table, of which a metastore knows little more than the folder.
fn storage_with_log(raw: &Struct, parameters: &Properties) -> Option<Storage> {
    let format = match provider(parameters).as_deref() {
        _ if is_iceberg(parameters) => "iceberg",
        Some("delta") => "delta",
        _ => return None,
    };
    let (described, _) = table_storage(raw, parameters, &[]);
    let folder = || hive_storage(raw.part(table::STORAGE)).0.location;
    Some(Storage {
        format: format.to_owned(),
        location: described.location.or_else(folder),
        options: if described.hive { Properties::new() } else { described.options },
        external: described.external,
        ..Storage::default()
    })
}

pub fn id(raw: &Struct) -> String {
    let created = || raw.int(table::CREATED).unwrap_or_default().to_string();
    raw.properties(table::PARAMETERS).remove(fields::ID).unwrap_or_else(created)
}

/// Whether a table with these parameters was made as a managed one, and owns its files.
pub fn is_translated(parameters: &Properties) -> bool {
    let is_true =
        |key: &&str| parameters.get(*key).is_some_and(|it| it.eq_ignore_ascii_case("true"));
    [fields::TRANSLATED, fields::PURGES].iter().all(is_true)
}

/// The values of `prefix.0`, `prefix.1` and so on.
fn numbered(parameters: &Properties, prefix: &str) -> Vec<String> {
    (0..).map_while(|at| parameters.get(&format!("{prefix}.{at}")).cloned()).collect()
}

/// The format that Spark's own reader takes the files in, if they are not Hive's to read.
pub fn provider(parameters: &Properties) -> Option<String> {
    parameters.get(fields::PROVIDER).map(|name| name.to_lowercase()).filter(|name| name != "hive")
}

fn columns(raw: &Struct, parameters: &Properties) -> Result<Vec<Field>, String> {
    let listed =
        raw.part(table::STORAGE).parts(storage::COLUMNS).chain(raw.parts(table::PARTITION_KEYS));
    let of_hive = listed.map(|raw| {
        let [name, type_name] =
            [column::NAME, column::TYPE].map(|id| raw.text(id).unwrap_or_default());
        // Hive stores these with the names of their zones, unlike Spark's type of the same name.
        let is_zoned = type_name.contains("timestamp with local time zone");
        let data_type = type_text::parse(&type_name).filter(|_| !is_zoned);
        let data_type = data_type.ok_or(format!("The type {type_name}"))?;
        let mut field = Field::new(name, data_type);
        field.set_comment(raw.text(column::COMMENT));
        Ok(field)
    });
    let of_hive: Result<Vec<_>, String> = of_hive.collect();
    let parts = || numbered(parameters, &format!("{SCHEMA}.part")).concat();
    let Ok(schema) =
        serde_json::from_str::<Json>(&parameters.get(SCHEMA).cloned().unwrap_or_else(parts))
    else {
        return of_hive;
    };
    let mut of_spark = spark_json::parse_schema(&schema)?;
    let keys = numbered(parameters, &format!("{SCHEMA}.partCol"));
    of_spark.sort_by_key(|column| keys.iter().position(|key| *key == *column.name));
    // Spark's copy has the names in their own case, and is out of date once Hive has altered the table.
    let outline = |columns: &[Field]| {
        let typed = columns.iter().map(|it| format!("{} {}", it.name, it.data_type.plain()));
        Vec::from_iter(typed.map(|text| text.to_lowercase()))
    };
    let is_view = raw.text(table::KIND).as_deref() == Some("VIRTUAL_VIEW");
    let is_current = of_hive.as_ref().is_ok_and(|of_hive| outline(of_hive) == outline(&of_spark));
    if is_current || is_view || provider(parameters).is_some() { Ok(of_spark) } else { of_hive }
}

fn view(raw: &Struct, parameters: &Properties, columns: &[Field]) -> View {
    let mut query_columns = numbered(parameters, "view.query.out.col");
    if query_columns.len() != columns.len() {
        query_columns = columns.iter().map(|column| column.name.to_string()).collect();
    }
    let database = numbered(parameters, "view.catalogAndNamespace.part").pop();
    let settings = parameters.iter().filter_map(|(key, value)| {
        Some((key.strip_prefix(fields::VIEW_SETTING)?.to_owned(), value.clone()))
    });
    let mut settings: Properties = settings.collect();
    // Older releases of Spark stored the ANSI mode only if it had been set. It is on since 4.0.
    let release = parameters.get("spark.sql.create.version");
    let major = release.and_then(|release| release.split('.').next()?.parse::<u32>().ok());
    settings.entry(ANSI.key().to_owned()).or_insert_with(|| (major >= Some(4)).to_string());
    let mut view = View::new(
        raw.text(table::EXPANDED_TEXT).unwrap_or_default(),
        database.or(raw.text(table::DATABASE)).unwrap_or_default(),
        query_columns,
        settings,
    );
    view.binding = parameters.get(fields::VIEW_BINDING).cloned();
    view.has_metrics =
        parameters.get(fields::VIEW_KIND).is_some_and(|it| it == fields::METRIC_VIEW);
    view
}

/// With the reason why its format cannot be read, if there is one.
fn hive_storage(raw: &Struct) -> (Storage, Option<String>) {
    let (class, input) =
        (raw.part(storage::SERDE).text(serde::CLASS), raw.text(storage::INPUT_FORMAT));
    let format = hive_format(None, class.as_deref(), input.as_deref());
    let storage = Storage {
        format: format.as_ref().map_or("hive", |format| format).to_string(),
        hive: true,
        options: raw.part(storage::SERDE).properties(serde::PARAMETERS),
        location: raw.text(storage::LOCATION).map(|url| location::resolve("", &url)),
        ..Storage::default()
    };
    (storage, format.is_err().then(|| unknown_classes(class.as_deref(), input.as_deref())))
}

fn table_storage(
    raw: &Struct,
    parameters: &Properties,
    columns: &[Field],
) -> (Storage, Option<String>) {
    let (mut storage, mut unknown) = hive_storage(raw.part(table::STORAGE));
    let mut keys = raw.parts(table::PARTITION_KEYS).count();
    storage.buckets = hive_buckets(raw.part(table::STORAGE), columns);
    if let Some(format) = provider(parameters) {
        storage.options.remove("serialization.format");
        let path = storage.options.extract_if(.., |key, _| key.eq_ignore_ascii_case("path")).last();
        storage.location = path.map(|(_, url)| location::resolve("", &url));
        (storage.format, storage.hive, unknown) = (format, false, None);
        storage.buckets = spark_buckets(parameters);
        // Otherwise the folders say what the partitions are.
        if parameters.get(fields::PARTITION_PROVIDER).is_none_or(|it| it != "catalog") {
            keys = 0;
        }
    }
    let keys = &columns[columns.len().saturating_sub(keys)..];
    storage.partitioned_by = keys.iter().map(|key| key.name.to_string()).collect();
    storage.external =
        raw.text(table::KIND).as_deref() != Some("MANAGED_TABLE") && !is_translated(parameters);
    (storage, unknown)
}

/// `None` also for those that firesteel could not write, such as with a descending order.
fn hive_buckets(stored: &Struct, columns: &[Field]) -> Option<Buckets> {
    let spelled = |name: String| {
        let column = columns.iter().find(|it| NameCase::Ignored.same(&it.name, &name))?;
        let has_map = column.data_type.contains(&|part| matches!(part, DataType::Map(..)));
        (!has_map).then(|| column.name.to_string())
    };
    let ascending = |key: &Struct| {
        key.text(order::COLUMN).filter(|_| key.int(order::DIRECTION) == Some(order::ASCENDING))
    };
    let sorted_by = stored.parts(storage::SORT_COLUMNS).map(|key| spelled(ascending(key)?));
    let buckets = Buckets {
        count: stored.int(storage::BUCKETS)?.try_into().ok()?,
        columns: stored
            .texts(storage::BUCKET_COLUMNS)
            .into_iter()
            .map(spelled)
            .collect::<Option<_>>()?,
        sorted_by: sorted_by.collect::<Option<_>>()?,
    };
    (buckets.count > 0 && !buckets.columns.is_empty()).then_some(buckets)
}

fn spark_buckets(parameters: &Properties) -> Option<Buckets> {
    Some(Buckets {
        count: parameters.get(&format!("{SCHEMA}.numBuckets"))?.parse().ok().filter(|n| *n > 0)?,
        columns: numbered(parameters, &format!("{SCHEMA}.bucketCol")),
        sorted_by: numbered(parameters, &format!("{SCHEMA}.sortCol")),
    })
}

fn statistics(parameters: &Properties, columns: &[Field]) -> Option<Statistics> {
    let text = |key: &str| parameters.get(&format!("{STATISTICS}.{key}")).cloned();
    let count = |key: &str| text(key)?.parse().ok();
    let of_hive = |key: &str| parameters.get(key)?.parse().ok();
    let Some(bytes) = count("totalSize") else {
        let (rows, bytes) = (of_hive("numRows"), of_hive("totalSize").unwrap_or(0));
        let is_claimed = parameters.contains_key(fields::HIVE_STATISTICS[0]);
        let rows = rows.filter(|rows| *rows > 0);
        return (rows.is_some() || is_claimed).then(|| Statistics {
            bytes,
            rows,
            ..Default::default()
        });
    };
    let summary = |column: &Field| {
        let key = |what: &str| format!("colStats.{}.{what}", column.name);
        let summary = ColumnSummary {
            distinct: count(&key("distinctCount")),
            nulls: count(&key("nullCount")),
            min: text(&key("min")),
            max: text(&key("max")),
            mean_length: count(&key("avgLen")),
            max_length: count(&key("maxLen")),
        };
        (summary != ColumnSummary::default()).then(|| (column.name.to_string(), summary))
    };
    Some(Statistics {
        bytes,
        rows: count("numRows"),
        columns: columns.iter().filter_map(summary).collect(),
    })
}

pub fn partition(raw: &Struct, of_table: &Storage) -> Partition {
    let (own, unknown) = hive_storage(raw.part(partition::STORAGE));
    let is_alike = (&own.format, &own.options) == (&of_table.format, &of_table.options)
        || own.format == of_table.format
            && !["textfile", "opencsv", "jsonfile"].contains(&&*own.format);
    let values = raw.texts(partition::VALUES).into_iter();
    let parameters = raw.properties(partition::PARAMETERS);
    let count = |key: &str| parameters.get(&format!("{STATISTICS}.{key}"))?.parse().ok();
    Partition {
        values: values.map(|value| (value != NULL_FOLDER).then_some(value)).collect(),
        location: own.location.clone(),
        rows: count("numRows"),
        bytes: count("totalSize"),
        storage: (of_table.hive && !is_alike).then(|| unknown.map_or(Ok(Box::new(own)), Err)),
        ..Partition::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_view_without_an_ansi_mode_has_the_default_of_the_spark_that_stored_it() {
        let mode_key = format!("{}{}", fields::VIEW_SETTING, ANSI.key());
        for (release, stored, expected) in [
            (Some("4.0.1"), None, "true"),
            (Some("4.0.1"), Some("false"), "false"),
            (Some("3.5.6"), None, "false"),
            (Some("3.5.6"), Some("true"), "true"),
            (Some("2.2 or prior"), None, "false"),
            (None, None, "false"),
        ] {
            let given = [("spark.sql.create.version", release), (mode_key.as_str(), stored)];
            let parameters: Properties = given
                .into_iter()
                .filter_map(|(key, value)| Some((key.to_owned(), value?.to_owned())))
                .collect();
            let settings = view(&Struct::default(), &parameters, &[]).stored_settings();
            assert_eq!(settings[ANSI.key()], expected, "{release:?} {stored:?}");
        }
    }
}
