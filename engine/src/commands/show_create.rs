//! `SHOW CREATE TABLE`: the statement that makes a table or a view like a stored one.

use firesteel_planner::Name;
use firesteel_sources::catalog::{
    Content, HIVE_CLASSES, Properties, Storage, StoredTable, location,
};
use firesteel_sources::redact::{shown_query, shown_value};
use firesteel_syntax::ddl::{self, column_with_collation, identifier, string};
use firesteel_types::Settings;

use super::Output;
use super::tables::require;
use crate::catalog::{CATALOG_NAME, binding_of};
use crate::planning::Scope;
use crate::{Error, Result};

pub fn table(scope: &Scope, name: &Name, as_serde: bool) -> Result<Output> {
    if let Some(lake) = super::lake::description(scope, name)? {
        if as_serde {
            return Err(has_no_serde(name));
        }
        return Output::list("createtab_stmt", [lake.statement().as_str()]);
    }
    let (_, object) = require(scope, name)?;
    let stored = object.stored().ok_or_else(|| {
        let message = format!("`{name}` is a temporary view, whose statement is not kept.");
        Error::new("EXPECT_PERMANENT_VIEW_NOT_TEMP", message).at(name.span)
    })?;
    if matches!(&stored.table.content, Content::View(view) if view.has_metrics) {
        let message = format!("`{name}` is a metric view. DESCRIBE EXTENDED shows its YAML.");
        let class = "UNSUPPORTED_SHOW_CREATE_TABLE.ON_METRIC_VIEW";
        return Err(Error::new(class, message).at(name.span));
    }
    let text = match stored.table.storage().filter(|_| as_serde) {
        Some(storage) if !storage.hive => return Err(has_no_serde(name)),
        Some(storage) => hive_statement(stored, storage)?,
        None => statement(stored, &scope.settings)?,
    };
    Output::list("createtab_stmt", [text.as_str()])
}

fn has_no_serde(name: &Name) -> Error {
    let class = "UNSUPPORTED_SHOW_CREATE_TABLE.ON_DATA_SOURCE_TABLE_WITH_AS_SERDE";
    Error::new(class, format!("`{name}` is no Hive table, so it has no SerDe.")).at(name.span)
}

/// In Hive's syntax.
fn hive_statement(stored: &StoredTable, storage: &Storage) -> Result<String> {
    stored.require_readable()?;
    let StoredTable { name, table, .. } = stored;
    let classes = HIVE_CLASSES.iter().find(|classes| classes.format == storage.format);
    let classes = classes.ok_or_else(|| Error::internal("a Hive table has no SerDe"))?;
    let name = format!("{}.{}", identifier(name.database()), identifier(name.table()));
    let kind = if storage.external { "EXTERNAL TABLE" } else { "TABLE" };
    let (columns, partition_columns) = table.split_columns();
    let partitions = Vec::from_iter(partition_columns.iter().map(ddl::column)).join(", ");
    let external = table.location().filter(|_| storage.external);
    let clauses = [
        Some(format!("CREATE {kind} {name} {}", lines(columns.iter().map(ddl::column)))),
        table.comment.as_ref().map(|it| format!("COMMENT {}", string(it))),
        table.is_partitioned().then(|| format!("PARTITIONED BY ({partitions})")),
        Some(format!("ROW FORMAT SERDE {}", string(classes.serde))),
        pairs("WITH SERDEPROPERTIES", &storage.options),
        Some("STORED AS".to_owned()),
        Some(format!("  INPUTFORMAT {}", string(classes.input))),
        Some(format!("  OUTPUTFORMAT {}", string(classes.output))),
        external.map(|it| format!("LOCATION {}", string(&location::url(it)))),
        pairs("TBLPROPERTIES", &table.properties),
    ];
    Ok(clauses.into_iter().flatten().map(|clause| clause + "\n").collect())
}

fn statement(StoredTable { name, table, .. }: &StoredTable, settings: &Settings) -> Result<String> {
    let name = format!("{}.{}", identifier(name.database()), identifier(name.table()));
    let comment = table.comment.as_ref().map(|it| format!("COMMENT {}", string(it)));
    let collation = table.collation.as_ref().map(|name| format!("DEFAULT COLLATION {name}"));
    let mut properties = table.properties.clone();
    properties.retain(|key, _| table.storage().is_none_or(|it| !it.options.contains_key(key)));
    let properties = pairs("TBLPROPERTIES", &properties);
    let clauses = match &table.content {
        Content::View(view) => {
            let columns =
                lines(table.columns.iter().map(|it| identifier(&it.name) + &ddl::comment(it)));
            let binding = binding_of(view, &*view.settings(settings)?)?.name();
            let query = format!("WITH SCHEMA {binding}\nAS {}", shown_query(&view.sql));
            vec![
                Some(format!("CREATE VIEW {name} {columns}")),
                comment,
                collation,
                properties,
                Some(query),
            ]
        }
        Content::Storage(storage) => {
            let columns = lines(table.columns.iter().map(column_with_collation));
            let (buckets, format) = (storage.buckets.as_ref(), &storage.format);
            let external = table.location().filter(|_| storage.external);
            vec![
                Some(format!("CREATE TABLE {CATALOG_NAME}.{name} {columns}")),
                Some(if storage.hive {
                    "USING hive".to_owned()
                } else {
                    format!("USING {format}")
                }),
                pairs("OPTIONS", &options(storage)),
                names("PARTITIONED BY", &storage.partitioned_by),
                buckets.and_then(|it| names("CLUSTERED BY", &it.columns)),
                buckets.and_then(|it| names("SORTED BY", &it.sorted_by)),
                buckets.map(|it| format!("INTO {} BUCKETS", it.count)),
                comment,
                collation,
                external.map(|it| format!("LOCATION {}", string(&location::url(it)))),
                properties,
            ]
        }
    };
    Ok(clauses.into_iter().flatten().map(|clause| clause + "\n").collect())
}

fn options(storage: &Storage) -> Properties {
    let mut options = storage.options.clone();
    options.extend(storage.hive.then(|| ("fileFormat".to_owned(), storage.format.clone())));
    options
}

pub(super) fn lines(items: impl Iterator<Item = String>) -> String {
    format!("(\n  {})", Vec::from_iter(items).join(",\n  "))
}

fn names(keywords: &str, names: &[String]) -> Option<String> {
    let listed = Vec::from_iter(names.iter().map(|name| identifier(name))).join(", ");
    (!names.is_empty()).then(|| format!("{keywords} ({listed})"))
}

pub(super) fn pairs(keyword: &str, pairs: &Properties) -> Option<String> {
    let pair = |(key, value): (&String, &String)| {
        format!("{} = {}", string(key), string(shown_value(key, value)))
    };
    (!pairs.is_empty()).then(|| format!("{keyword} {}", lines(pairs.iter().map(pair))))
}
