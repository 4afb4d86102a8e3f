//! `DESCRIBE` and `SHOW` of what is known about one table, view or database.

use firesteel_lakehouse::Definition;
use firesteel_planner::unresolved::{Expression, PartitionValues, Relation, SchemaBinding, Select};
use firesteel_planner::{Name, Query};
use firesteel_sources::catalog::{Content, Properties, StoredTable, location};
use firesteel_sources::redact::shown_value;
use firesteel_syntax::ddl::default_of;
use firesteel_types::{ColumnRule, DataType, Datum, Field, Span};
use serde_json::json;

use super::alter::require_partitions;
use super::alter_columns::clustering_of;
use super::analyze::named_columns;
pub(super) use super::details::listed;
use super::details::{Details, partition_values};
use super::single_row::single_row;
use super::tables::{require, require_table};
use super::{Output, databases, lake};
use crate::catalog;
use crate::frame::schema_tree;
use crate::planning::Scope;
use crate::{Error, Result};

fn texts<const N: usize>(columns: [&str; N], rows: &[[Option<String>; N]]) -> Result<Output> {
    let rows = rows.iter().map(|row| row.each_ref().map(|text| Datum::from(text.as_deref())));
    Output::table(columns.map(|name| (name, DataType::String)), rows)
}

fn pairs(
    columns: [&str; 2],
    rows: impl IntoIterator<Item = (impl ToString, String)>,
) -> Result<Output> {
    texts(
        columns,
        &Vec::from_iter(rows.into_iter().map(|(key, it)| [Some(key.to_string()), Some(it)])),
    )
}

fn column_row(column: &Field) -> [Option<String>; 3] {
    let comment = column.comment().map(str::to_owned);
    [Some(column.name.to_string()), Some(column.data_type.to_string()), comment]
}

const HEADINGS: [&str; 3] = ["col_name", "data_type", "comment"];

pub fn query(scope: &Scope, query: &Query) -> Result<Output> {
    texts(HEADINGS, &Vec::from_iter(scope.analyze(query)?.declared_fields.iter().map(column_row)))
}

/// Its columns, and its description if it is in a database. That needs none of its data.
pub fn columns(scope: &Scope, name: &Name) -> Result<(Vec<Field>, Option<StoredTable>)> {
    if let Some(lake) = lake::description(scope, name)? {
        return Ok((lake.definition.fields, None));
    }
    let object = scope.session.catalog().find(name, scope)?.map(|(_, object)| object);
    let stored = object.as_ref().and_then(|object| object.stored().cloned());
    let analyzed = || scope.analyze(&Query::table(name.clone())).map(|it| it.declared_fields);
    let evolving =
        [SchemaBinding::TypeEvolution, SchemaBinding::Evolution].map(|it| Some(it.name()));
    let mut columns =
        match stored.as_ref().map(|stored| (&stored.table.content, &stored.table.columns)) {
            // If its query fails, it has the columns that it had last.
            Some((Content::View(view), old)) if evolving.contains(&view.binding.as_deref()) => {
                analyzed().map_or_else(|_| old.clone(), |now| with_comments_of(now, old))
            }
            Some((Content::Storage(storage), _)) if storage.location.is_none() => analyzed()?,
            Some((_, columns)) => columns.clone(),
            None => analyzed()?,
        };
    if let Some(catalog::Definition::View { origin, .. }) =
        object.as_ref().map(|it| &*it.definition)
    {
        let declared = Vec::from_iter(origin.columns.iter().map(|column| column.field.clone()));
        columns = with_comments_of(columns, &declared);
    }
    Ok((columns, stored))
}

fn with_comments_of(mut columns: Vec<Field>, declared: &[Field]) -> Vec<Field> {
    for own in declared.iter().filter(|own| own.comment().is_some()) {
        if let Some(column) = columns.iter_mut().find(|column| column.name == own.name) {
            column.set_comment(own.comment().map(str::to_owned));
        }
    }
    columns
}

type Row = [Option<String>; 3];

fn row(first: &str, second: &str) -> Row {
    [first, second, ""].map(|it| Some(it.to_owned()))
}

fn heading(title: &str) -> [Row; 2] {
    [row("", ""), row(title, "")]
}

/// Empty without columns.
fn section(title: &str, columns: Vec<&Field>) -> Vec<Row> {
    let headings =
        [row(title, ""), ["# col_name", "data_type", "comment"].map(|it| Some(it.to_owned()))];
    let headings = headings.into_iter().filter(|_| !columns.is_empty());
    headings.chain(columns.iter().copied().map(column_row)).collect()
}

fn clustering_section(fields: &[Field], paths: &[Vec<String>]) -> Vec<Row> {
    let field_at = |path: &Vec<String>| {
        let whole = Field::new("", DataType::Struct(fields.into()));
        let found = path.iter().try_fold(&whole, |of, name| match &of.data_type {
            DataType::Struct(members) => members.iter().find(|it| *it.name == **name),
            _ => None,
        })?;
        Some(Field { name: path.join(".").into(), ..found.clone() })
    };
    let found = Vec::from_iter(paths.iter().filter_map(field_at));
    section("# Clustering Information", found.iter().collect())
}

fn detail_rows(details: &Details) -> impl Iterator<Item = Row> {
    // The partition columns have their own section.
    let shown = details.0.iter().filter(|detail| detail.heading != "Partition Columns");
    shown.map(|detail| row(detail.heading, &detail.text))
}

pub fn table(
    scope: &Scope,
    name: &Name,
    partition: &PartitionValues,
    extended: bool,
) -> Result<Output> {
    let (mut rows, defaults, stored);
    let default_row = |column: &Field, sql: &str| {
        [&*column.name, &column.data_type.to_string(), sql].map(|it| Some(it.to_owned()))
    };
    let lake = lake::description(scope, name)?;
    if let Some(lake) = &lake {
        let Definition { fields, partitioned_by, clustered_by, rules, .. } = &lake.definition;
        rows = Vec::from_iter(fields.iter().map(column_row));
        match lake.partition_columns() {
            Some(columns) => rows.extend(section("# Partition Information", columns)),
            None => {
                rows.extend(heading("# Partitioning"));
                let terms = partitioned_by.iter().enumerate();
                rows.extend(terms.map(|(at, term)| row(&format!("Part {at}"), &term.to_string())));
            }
        }
        rows.extend(clustering_section(fields, clustered_by));
        defaults =
            Vec::from_iter(fields.iter().filter_map(|field| match rules.get(&*field.name) {
                Some(ColumnRule::Default(sql)) => Some(default_row(field, sql)),
                _ => None,
            }));
        stored = None;
    } else {
        let fields;
        (fields, stored) = columns(scope, name)?;
        rows = Vec::from_iter(fields.iter().map(column_row));
        if let Some(StoredTable { table, .. }) = &stored {
            rows.extend(section(
                "# Partition Information",
                table.split_columns().1.iter().collect(),
            ));
            rows.extend(clustering_section(&fields, &clustering_of(table)));
        }
        defaults = fields.iter().filter_map(|it| Some(default_row(it, default_of(it)?))).collect();
    }
    if !partition.is_empty() {
        let details = details(scope, name, partition)?;
        if let Some(stored) = stored.filter(|_| extended) {
            rows.extend(heading("# Detailed Partition Information"));
            rows.extend([
                row("Database", stored.name.database()),
                row("Table", stored.name.table()),
            ]);
            rows.extend(detail_rows(&details).chain(heading("# Storage Information")));
            rows.extend(detail_rows(&Details::of_storage(&stored)?));
        }
    } else if extended && (lake.is_some() || stored.is_some()) {
        rows.extend(heading("# Detailed Table Information"));
        rows.extend(detail_rows(&details(scope, name, partition)?));
    }
    if !defaults.is_empty() {
        rows.extend(heading("# Column Default Values").into_iter().chain(defaults));
    }
    texts(HEADINGS, &rows)
}

/// Of a table or a view, or of one of its partitions if `partition` has values.
pub(super) fn details(scope: &Scope, name: &Name, partition: &PartitionValues) -> Result<Details> {
    let settings = &scope.settings;
    if !partition.is_empty() {
        require_own_partitions(scope, name)?;
        if require(scope, name)?.1.is_view() {
            let message = format!("`{name}` is a view, which has no partitions.");
            return Err(Error::new("FORBIDDEN_OPERATION", message).at(name.span));
        }
        let (_, table) = require_table(scope, name)?;
        let found = table.partition(&table.partition_filter(partition, settings)?, settings)?;
        return Details::of_partition(&table, &found, settings);
    }
    if let Some(lake) = lake::description(scope, name)? {
        return Ok(Details::of_texts(lake.details()));
    }
    let object = scope.session.catalog().find(name, scope)?.map(|(_, object)| object);
    Ok(match object.as_ref().and_then(|object| object.stored()) {
        Some(stored) => Details::of_table(stored, settings),
        None => {
            let texts = [("Table", &**name.last()), ("Last Access", "UNKNOWN"), ("Type", "VIEW")];
            Details::of_texts(texts.map(|(heading, text)| (heading, Some(text.to_owned()))).into())
        }
    })
}

/// A line for each detail, and for a whole table then the tree of its columns.
pub fn information(scope: &Scope, name: &Name, partition: &PartitionValues) -> Result<String> {
    let lines = details(scope, name, partition)?.lines();
    if !partition.is_empty() {
        return Ok(lines);
    }
    let columns = columns(scope, name)?.0.into_iter();
    let columns = columns.map(|column| column.with_type(column.data_type.value_type()).into());
    Ok(format!("{lines}Schema: {}\n", schema_tree(&Vec::from_iter(columns), usize::MAX)))
}

pub fn column(scope: &Scope, name: &Name, path: &Name, extended: bool) -> Result<Output> {
    let (columns, stored) = columns(scope, name)?;
    // The column may have the name of its table before it.
    let is_column = |part: &str| columns.iter().any(|it| it.name.eq_ignore_ascii_case(part));
    let of_table = path.parts.iter().position(|part| part.eq_ignore_ascii_case(name.last()));
    let of_table = of_table.filter(|at| !is_column(&path.parts[0]) && at + 1 < path.parts.len());
    let parts = &path.parts[of_table.map_or(0, |at| at + 1)..];
    let column = &columns[named_columns(&columns, &[parts[0].to_string()])?[0]];
    if parts.len() > 1 {
        let message = format!("Only a whole column can be described, and `{path}` is a field.");
        return Err(Error::new("_LEGACY_ERROR_TEMP_1060", message).at(path.span));
    }
    let mut rows = Vec::from_iter(HEADINGS.into_iter().zip(column_row(column)));
    if extended {
        let statistics = stored.as_ref().and_then(|stored| stored.table.statistics.as_ref());
        let summary = statistics.and_then(|all| all.columns.get(&*column.name));
        let (summary, text) =
            (summary.cloned().unwrap_or_default(), |it: Option<u64>| it.map(|it| it.to_string()));
        let bound = |text: String| match column.data_type {
            DataType::Timestamp => shown_instant(&text, scope).unwrap_or(text),
            _ => text,
        };
        rows.extend([
            ("min", summary.min.map(bound)),
            ("max", summary.max.map(bound)),
            ("num_nulls", text(summary.nulls)),
            ("distinct_count", text(summary.distinct)),
            ("avg_col_len", text(summary.mean_length)),
            ("max_col_len", text(summary.max_length)),
            ("histogram", None),
        ]);
        rows.extend(default_of(column).map(|sql| ("default", Some(sql.to_owned()))));
    }
    let rows =
        rows.into_iter().map(|(key, value)| (key, value.unwrap_or_else(|| "NULL".to_owned())));
    pairs(["info_name", "info_value"], rows)
}

/// As Spark shows the bounds of a timestamp: with six digits of fraction, and the zone's offset.
fn shown_instant(text: &str, scope: &Scope) -> Option<String> {
    let instant = Expression::text(text).cast(&DataType::Timestamp);
    let shown = Expression::call(
        "date_format",
        [instant, Expression::text("yyyy-MM-dd HH:mm:ss.SSSSSS Z")],
    );
    let query = Select::plain(vec![shown], Relation::OneRow.into()).into();
    let row = single_row(
        scope,
        scope.analyze_closed(&query).ok()?,
        &[&DataType::String],
        Span::default(),
    );
    Some(row.ok()?[0].datum().as_str().ok()?.to_owned())
}

pub fn database(scope: &Scope, name: &Name, extended: bool) -> Result<Output> {
    let (namespace, database) = databases::require_namespace(scope, name)?;
    let mut rows = vec![
        ("Catalog Name", namespace.catalog.to_string()),
        ("Namespace Name", namespace.text()),
        ("Comment", database.comment.unwrap_or_default()),
        ("Location", database.location.as_deref().map(location::url).unwrap_or_default()),
    ];
    if extended {
        let items =
            database.properties.iter().map(|(key, it)| format!("({key},{})", shown_value(key, it)));
        let items = Vec::from_iter(items).join(", ");
        rows.push(("Properties", if items.is_empty() { items } else { format!("({items})") }));
    }
    pairs(["info_name", "info_value"], rows)
}

/// A table's properties, and as in Spark the options of one that is made with `USING`.
fn with_options(StoredTable { table, .. }: &StoredTable) -> Properties {
    let options =
        table.storage().filter(|storage| !storage.hive).into_iter().flat_map(|it| &it.options);
    let options =
        options.map(|(key, value)| (format!("option.{key}"), shown_value(key, value).to_owned()));
    table.properties.clone().into_iter().chain(options).collect()
}

pub fn properties(scope: &Scope, name: &Name, key: Option<String>) -> Result<Output> {
    let all = match lake::description(scope, name)? {
        Some(lake) => lake.definition.properties,
        None => require(scope, name)?.1.stored().map(with_options).unwrap_or_default(),
    };
    let key_of_table = scope.session.catalog().key_of(name, &scope.namespace, &scope.settings);
    let key = key.filter(|_| !key_of_table.as_ref().is_some_and(catalog::Key::is_temporary));
    let name = key_of_table.map_or_else(|| name.clone(), |key| key.full_name());
    let shown = |key: &String| match all.get(key) {
        Some(value) => (key.clone(), shown_value(key, value).to_owned()),
        None => (key.clone(), format!("Table {name} does not have property: {key}")),
    };
    let keys = key.map_or_else(|| all.keys().cloned().collect(), |key| vec![key]);
    pairs(["key", "value"], keys.iter().map(shown))
}

fn require_own_partitions(scope: &Scope, name: &Name) -> Result<()> {
    if scope.find_lake(name)?.is_some() {
        let message =
            "A Delta or Iceberg table lists no partitions. SELECT DISTINCT gives their values.";
        return Err(Error::new(
            "INVALID_PARTITION_OPERATION.PARTITION_MANAGEMENT_IS_UNSUPPORTED",
            message,
        ));
    }
    Ok(())
}

pub fn partitions(
    scope: &Scope,
    name: &Name,
    partition: &PartitionValues,
    as_json: bool,
) -> Result<Output> {
    require_own_partitions(scope, name)?;
    let (_, table) = require_table(scope, name)?;
    require_partitions(&table, "INVALID_PARTITION_OPERATION.PARTITION_SCHEMA_IS_EMPTY")?;
    let filter = table.partition_filter(partition, &scope.settings)?;
    let mut found = table.partitions(&[filter], &scope.settings)?;
    found.sort_by_cached_key(|partition| table.partition_name(partition));
    if as_json {
        let storage = table.storage()?;
        let object = |partition| {
            let values = partition_values(storage, partition).into_iter();
            let members =
                values.map(|(column, value)| format!("{}:{}", json!(column), json!(value)));
            format!("{{{}}}", Vec::from_iter(members).join(","))
        };
        let objects = Vec::from_iter(found.iter().map(object)).join(",");
        return Output::json(&format!(r#"{{"partitions":[{objects}]}}"#));
    }
    let names = Vec::from_iter(found.iter().map(|partition| table.partition_name(partition)));
    Output::list("partition", names.iter().map(String::as_str))
}
