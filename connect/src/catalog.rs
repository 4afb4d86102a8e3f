//! `spark.catalog`. Its answers are rows, whose columns the client reads by position.

use firesteel_engine::catalog::{CATALOG_NAME, Key, Object, not_found};
use firesteel_engine::commands::{self, Output, databases, describe_table, lake};
use firesteel_engine::frame::Frame;
use firesteel_engine::planning::{Scope, guarded};
use firesteel_functions::find_function;
use firesteel_planner::unresolved::{Alteration, GLOBAL_TEMP, Measured};
use firesteel_planner::{Name, Namespace, ObjectKind, Statement, TableDefinition, parse_name};
use firesteel_sources::catalog::location;
use firesteel_types::{
    Batch, ColumnBuilder, DataType, Error, Field, PartitionTerm, Repr, Result, SequenceBuilder,
    Span, Value,
};

use crate::protocol::{self, Catalog, CatalogKind as Call, CreateTable, pairs, required};
use crate::session::ClientSession;
use crate::translate::{columns_of, table};

const CATALOG: &str = "name STRING, description STRING";
const DATABASE: &str = "name STRING, catalog STRING, description STRING, locationUri STRING";
const TABLE: &str = "name STRING, catalog STRING, namespace ARRAY<STRING>, description STRING, \
                     tableType STRING, isTemporary BOOLEAN";
const FUNCTION: &str = "name STRING, catalog STRING, namespace ARRAY<STRING>, description STRING, \
                        className STRING, isTemporary BOOLEAN";
const COLUMN: &str = "name STRING, description STRING, dataType STRING, nullable BOOLEAN, \
                      isPartition BOOLEAN, isBucket BOOLEAN, isCluster BOOLEAN";

type Row = Vec<Value>;

pub fn answer(session: &ClientSession, call: Catalog) -> Result<Frame> {
    let (scope, call) = (session.engine.scope(""), required(call.kind, "the call")?);
    let created = created_table(&call).map(str::to_owned);
    let output = match inspect(&scope, &call)? {
        Some(output) => output,
        None => {
            let output = change(&scope, call);
            session.frames.lock().forget_names();
            output?
        }
    };
    created.map_or_else(|| Frame::of_output(scope, output), |name| table(&session.engine, &name))
}

/// The frame that `createTable` gives stands for the table.
pub fn created_table(call: &Call) -> Option<&str> {
    match call {
        Call::CreateTable(it) => Some(&it.table_name),
        Call::CreateExternalTable(it) => Some(&it.table_name),
        _ => None,
    }
}

/// `None` for a call that changes something.
fn inspect(scope: &Scope, call: &Call) -> Result<Option<Output>> {
    let text = |text: &str| rows("value STRING", [vec![Value::new(text)]]);
    let run = |statement| commands::run(scope, statement);
    let output = match call {
        Call::CurrentCatalog(_) => text(&scope.namespace.catalog),
        Call::CurrentDatabase(_) => text(&scope.namespace.text()),
        Call::ListCatalogs(it) => {
            let names = texts(&run(Statement::ShowCatalogs { pattern: it.pattern.clone() })?, 0);
            rows(CATALOG, names.iter().map(|name| vec![Value::new(&**name), Value::Null]))
        }
        Call::ListDatabases(it) => {
            let show = Statement::Show {
                kind: ObjectKind::Database,
                database: None,
                pattern: it.pattern.clone(),
            };
            let row = |text: String| {
                let parts = [vec![scope.namespace.catalog.clone()], name(&text)?.parts].concat();
                database_row(scope, &Name { parts, span: Span::default() })
            };
            rows(DATABASE, texts(&run(show)?, 0).into_iter().map(row).collect::<Result<Vec<_>>>()?)
        }
        Call::GetDatabase(it) => rows(DATABASE, [database_row(scope, &name(&it.db_name)?)?]),
        Call::DatabaseExists(it) => {
            match databases::require_namespace(scope, &name(&it.db_name)?) {
                Err(error) if error.class() == "SCHEMA_NOT_FOUND" => flag(false),
                found => found.and_then(|_| flag(true)),
            }
        }
        Call::ListTables(it) => list_tables(scope, ObjectKind::Table, it),
        Call::ListViews(it) => list_tables(scope, ObjectKind::View, it),
        Call::GetTable(it) => {
            let (key, object) = require_table(scope, &table_name(it)?)?;
            rows(TABLE, [table_row(&key, &object)?])
        }
        Call::TableExists(it) => {
            flag(scope.session.catalog().find(&table_name(it)?, scope)?.is_some())
        }
        Call::IsCached(it) => flag(require_table(scope, &name(&it.table_name)?)?.1.cache.is_some()),
        Call::ListColumns(it) => list_columns(scope, &table_name(it)?),
        Call::ListPartitions(it) => run(Statement::ShowPartitions {
            name: name(&it.table_name)?,
            partition: vec![],
            as_json: false,
        }),
        Call::GetTableProperties(it) => {
            run(Statement::ShowProperties { name: name(&it.table_name)?, key: None })
        }
        Call::GetCreateTableString(it) => {
            run(Statement::ShowCreateTable { name: name(&it.table_name)?, as_serde: it.as_serde })
        }
        Call::ListFunctions(it) => {
            let show = Statement::ShowFunctions {
                built_in: true,
                user_defined: true,
                database: it.db_name.as_deref().map(name).transpose()?,
                pattern: it.pattern.clone(),
            };
            let names = texts(&run(show)?, 0);
            let found = names.iter().filter_map(|it| function_row(scope, None, it).transpose());
            rows(FUNCTION, found.collect::<Result<Vec<_>>>()?)
        }
        Call::GetFunction(it) => {
            let row = function_row(scope, it.db_name.as_deref(), &it.function_name)?;
            let message = format!("There is no function `{}`.", it.function_name);
            rows(FUNCTION, [row.ok_or_else(|| Error::new("UNRESOLVED_ROUTINE", message))?])
        }
        Call::FunctionExists(it) => {
            flag(function_row(scope, it.db_name.as_deref(), &it.function_name)?.is_some())
        }
        _ => return Ok(None),
    };
    output.map(Some)
}

fn change(scope: &Scope, call: Call) -> Result<Output> {
    let drop = |kind, text: &str, if_exists, cascade| {
        Ok(Statement::Drop { kind, name: name(text)?, if_exists, cascade })
    };
    let statement: Result<Statement> = match call {
        Call::SetCurrentCatalog(it) => Ok(Statement::UseCatalog(it.catalog_name)),
        Call::SetCurrentDatabase(it) => Ok(Statement::Use(name(&it.db_name)?)),
        Call::CreateDatabase(it) => Ok(Statement::CreateDatabase {
            default_collation: Default::default(),
            name: name(&it.db_name)?,
            if_not_exists: it.if_not_exists,
            comment: None,
            location: None,
            properties: pairs(it.properties),
        }),
        Call::DropDatabase(it) => drop(ObjectKind::Database, &it.db_name, it.if_exists, it.cascade),
        Call::DropTable(it) => drop(ObjectKind::Table, &it.table_name, it.if_exists, false),
        Call::DropView(it) => drop(ObjectKind::View, &it.view_name, it.if_exists, false),
        Call::DropTempView(it) => return drop_temporary(scope, None, &it.view_name),
        Call::DropGlobalTempView(it) => {
            return drop_temporary(scope, Some(GLOBAL_TEMP), &it.view_name);
        }
        Call::CreateTable(it) => create_table(it),
        Call::CreateExternalTable(protocol::CreateExternalTable {
            table_name,
            path,
            source,
            schema,
            options,
        }) => create_table(CreateTable {
            table_name,
            path,
            source,
            description: None,
            schema,
            options,
        }),
        Call::RecoverPartitions(it) => {
            let change = Alteration::Repair { adds: true, drops: false };
            Ok(Statement::Alter { kind: ObjectKind::Table, name: name(&it.table_name)?, change })
        }
        Call::TruncateTable(it) => {
            Ok(Statement::Truncate { name: name(&it.table_name)?, partition: vec![] })
        }
        Call::AnalyzeTable(it) => {
            let measured = if it.no_scan { Measured::Bytes } else { Measured::Rows };
            Ok(Statement::AnalyzeTable { name: name(&it.table_name)?, partition: None, measured })
        }
        Call::CacheTable(it) => {
            Ok(Statement::Cache { name: name(&it.table_name)?, lazy: true, query: None })
        }
        Call::UncacheTable(it) => {
            Ok(Statement::Uncache { name: name(&it.table_name)?, if_exists: false })
        }
        Call::ClearCache(_) => Ok(Statement::ClearCache),
        Call::RefreshTable(it) => Ok(Statement::Refresh(name(&it.table_name)?)),
        // Files are looked at anew for each query, so only caches can be out of date.
        Call::RefreshByPath(_) => {
            return commands::reload_caches(scope).map(|()| Output::default());
        }
        _ => Err(Error::internal("a question was taken for a change")),
    };
    commands::run(scope, statement?)
}

fn create_table(given: CreateTable) -> Result<Statement> {
    let columns = given.schema.as_deref().map(columns_of).transpose()?.filter(|it| !it.is_empty());
    let definition = TableDefinition {
        columns: columns.map(|columns| columns.into_iter().map(|column| column.field).collect()),
        format: given.source,
        options: pairs(given.options),
        location: given.path,
        comment: given.description,
        ..TableDefinition::default()
    };
    let (name, definition) = (name(&given.table_name)?, Box::new(definition));
    Ok(Statement::CreateTable { name, replace: false, if_not_exists: false, definition })
}

fn drop_temporary(scope: &Scope, database: Option<&str>, view: &str) -> Result<Output> {
    let namespace = database.map(Namespace::of_database);
    let key = Key { namespace, name: scope.settings.name_case().key(view) };
    let exists = scope.session.catalog().objects.contains_key(&key);
    if exists {
        commands::run(
            scope,
            Statement::Drop {
                kind: ObjectKind::View,
                name: key.full_name(),
                if_exists: true,
                cascade: false,
            },
        )?;
    }
    flag(exists)
}

fn list_tables(scope: &Scope, kind: ObjectKind, listing: &protocol::Listing) -> Result<Output> {
    let database = listing.db_name.as_deref().map(name).transpose()?;
    let (catalog, mut found) = (scope.session.catalog(), vec![]);
    for key in commands::listed(scope, kind, database.as_ref(), listing.pattern.as_deref())? {
        found.extend(catalog.get(&key, scope)?.map(|object| table_row(&key, &object)).transpose()?);
    }
    rows(TABLE, found)
}

fn list_columns(scope: &Scope, table: &Name) -> Result<Output> {
    let (_, object) = require_table(scope, table)?;
    let storage = object.stored().and_then(|stored| stored.table.storage());
    let (fields, _) = describe_table::columns(scope, table)?;
    let of_lake = lake::description(scope, table)?.map(|it| it.definition).unwrap_or_default();
    let row = |field: &Field| {
        let is_among =
            |names: &[String]| names.iter().any(|it| it.eq_ignore_ascii_case(&field.name));
        vec![
            Value::new(&*field.name),
            Value::new(field.comment()),
            Value::new(&*field.data_type.to_string()),
            Value::new(field.nullable),
            Value::new(
                storage.is_some_and(|it| is_among(&it.partitioned_by))
                    || of_lake.partitioned_by.contains(&PartitionTerm::identity(&field.name)),
            ),
            Value::new(
                storage.and_then(|it| it.buckets.as_ref()).is_some_and(|it| is_among(&it.columns)),
            ),
            Value::new(of_lake.clustered_by.iter().any(|path| path.len() == 1 && is_among(path))),
        ]
    };
    rows(COLUMN, fields.iter().map(row))
}

fn database_row(scope: &Scope, name: &Name) -> Result<Row> {
    let (namespace, database) = databases::require_namespace(scope, name)?;
    let name = namespace.text();
    let comment = database
        .comment
        .unwrap_or_else(|| if name == "default" { "default database" } else { "" }.into());
    let location = database.location.as_deref().map(location::url).unwrap_or_default();
    Ok([&*name, &namespace.catalog, &comment, &location].map(Value::new).into())
}

fn table_row(key: &Key, object: &Object) -> Result<Row> {
    let stored = object.stored().map(|stored| &stored.table);
    let kind = match stored.map(|table| table.storage()) {
        None if key.is_temporary() => "TEMPORARY",
        None => "MANAGED",
        Some(None) => "VIEW",
        Some(Some(storage)) if storage.external => "EXTERNAL",
        Some(Some(_)) => "MANAGED",
    };
    let mut namespace = SequenceBuilder::default();
    for level in key.namespace.iter().flat_map(|it| &it.levels) {
        namespace.push((&**level).into(), Repr::Bytes);
    }
    Ok(vec![
        Value::new(&*key.name),
        Value::new(key.namespace.as_ref().filter(|_| !key.is_temporary()).map(|it| &*it.catalog)),
        Value::Bytes(namespace.finish()?.into()),
        Value::new(stored.and_then(|table| table.comment.as_deref())),
        Value::new(kind),
        Value::new(key.is_temporary()),
    ])
}

/// Spark counts its built-in functions among the temporary ones, and all here are one or the other.
fn function_row(scope: &Scope, database: Option<&str>, text: &str) -> Result<Option<Row>> {
    if let Some(row) = session_function_row(scope, text).filter(|_| database.is_none()) {
        return Ok(Some(row));
    }
    let Ok(mut written) = name(text) else { return Ok(None) };
    if let Some(database) = database {
        written.parts.splice(..0, name(database)?.parts);
    }
    let Some((key, function)) = commands::functions::stored(scope, &written)? else {
        return Ok(None);
    };
    let mut namespace = SequenceBuilder::default();
    namespace.push(key.database().into(), DataType::String.repr());
    Ok(Some(vec![
        Value::new(&*key.name),
        Value::new(CATALOG_NAME),
        Value::Bytes(namespace.finish()?.into()),
        Value::new(function.comment.as_deref()),
        Value::Null,
        Value::new(false),
    ]))
}

/// Of a built-in or a temporary function.
fn session_function_row(scope: &Scope, name: &str) -> Option<Row> {
    let key = name.to_lowercase();
    let description =
        find_function(&key).filter(|_| !key.starts_with('$')).map(|function| function.doc);
    let exists = description.is_some() || scope.session.catalog().functions.contains_key(&key);
    exists.then(|| {
        vec![
            Value::new(name),
            Value::Null,
            Value::Null,
            Value::new(description),
            Value::Null,
            Value::new(true),
        ]
    })
}

fn require_table(scope: &Scope, name: &Name) -> Result<(Key, Object)> {
    scope.session.catalog().find(name, scope)?.ok_or_else(|| not_found(name))
}

fn name(text: &str) -> Result<Name> {
    Ok(Name { span: Span::default(), ..guarded(text, || parse_name(text))? })
}

fn table_name(given: &protocol::TableInDatabase) -> Result<Name> {
    let Some(database) = &given.db_name else { return name(&given.table_name) };
    let mut name = name(database)?;
    name.parts.push(given.table_name.as_str().into());
    Ok(name)
}

fn texts(output: &Output, column: usize) -> Vec<String> {
    let values = output.rows.iter().flat_map(|batch| batch.columns[column].iter());
    values.map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned()).collect()
}

fn flag(value: bool) -> Result<Output> {
    rows("value BOOLEAN", [vec![Value::new(value)]])
}

fn rows(columns: &str, rows: impl IntoIterator<Item = Row>) -> Result<Output> {
    let (fields, rows) = (firesteel_planner::parse_schema(columns)?, Vec::from_iter(rows));
    let types = fields.iter().map(|field| &field.data_type).map(DataType::repr).enumerate();
    let columns = types
        .map(|(at, repr)| ColumnBuilder::collect(repr, rows.iter().map(|row| row[at].datum())));
    let batch = Batch { columns: columns.collect::<Result<_>>()?, rows: rows.len() };
    Ok(Output { fields, rows: Some(batch), ..Output::default() })
}
