//! `CREATE TABLE`.

use firesteel_planner::unresolved::HiveFormat;
use firesteel_planner::{Options, TableDefinition};
use firesteel_sources::catalog::{
    Content, Properties, Storage, StoredTable, Table, columns_of_avro_schema, folder_in_use,
    hive_format, location, require_not_transactional,
};
use firesteel_sources::{
    Staged, Staging, partition_columns, require_layout, require_storable, short_format_name,
};
use firesteel_types::settings::{
    CTAS_TAKES_DEFAULT_FORMAT, DEFAULT_FORMAT, HIVE_TABLES_BY_DEFAULT,
};
use firesteel_types::{Buckets, Collation, ColumnRule, Existing, Field, NameCase, Transform};

use super::alter_columns::set_clustering;
use super::buckets::settle_buckets;
use super::defaults::set_default;
use super::new_table::NewTable;
use super::tables::{self, Claim, Vacancy, given_location};
use super::views::{needs_no_path, take_path};
use super::write::{Execution, Write};
use super::{Output, collations};
use crate::catalog::{Files, not_found};
use crate::field_names::require_distinct_names;
use crate::planning::{Analysis, Scope};
use crate::{Error, Result};

/// The options of `USING hive`, each with the property of the SerDe that it sets.
const HIVE_OPTIONS: [(&str, &str); 5] = [
    ("fieldDelim", "field.delim"),
    ("escapeDelim", "escape.delim"),
    ("collectionDelim", "colelction.delim"),
    ("mapkeyDelim", "mapkey.delim"),
    ("lineDelim", "line.delim"),
];

pub fn create(
    scope: &Scope,
    claim: Claim,
    definition: TableDefinition,
    execution: Execution,
) -> Result<Output> {
    let Some(vacancy) = claim.vacancy(scope)? else { return execution.idle() };
    let is_inferred =
        definition.like.is_none() && definition.query.is_none() && definition.columns.is_none();
    let (table, rows) = describe(scope, claim, &vacancy, definition)?;
    match table.table.location() {
        Some(folder) if scope.session.format(&table.storage()?.format).is_none() => {
            create_with_files(scope, &vacancy, &table, folder, rows, execution)
        }
        _ => {
            let output = prepare_source(scope, &table, rows, is_inferred, execution)?;
            if execution.writes() {
                vacancy.fill(scope, &table, None)?;
            }
            Ok(output)
        }
    }
}

/// The table that `definition` stands for, and the query of its first rows. It changes nothing.
pub fn describe(
    scope: &Scope,
    claim: Claim,
    vacancy: &Vacancy,
    mut definition: TableDefinition,
) -> Result<(StoredTable, Option<Analysis>)> {
    if definition.only_replaces && vacancy.old.is_none() {
        return Err(not_found(claim.name));
    }
    settle_lake_clauses(&mut definition)?;
    let model = definition.like.as_ref().map(|name| model_of(scope, name)).transpose()?;
    let mut storage = storage_of(scope, vacancy, &mut definition, model.as_ref())?;
    let default = match &model {
        Some(model) if definition.default_collation == Collation::Plain => {
            model.default_collation()
        }
        _ => collations::default_in(scope, &vacancy.database, &definition.default_collation)?,
    };
    let rows = definition.query.as_ref().map(|query| scope.analyze_definition(query, &default));
    let rows = rows.transpose()?;
    let properties = Properties::from_iter(definition.properties);
    if let Some(mut columns) = columns_of_avro_schema(&storage, &properties, &scope.settings)?
        && rows.is_none()
    {
        let is_partition = |column: &Field| {
            storage.partitioned_by.iter().any(|name| name.eq_ignore_ascii_case(&column.name))
        };
        columns.extend(definition.columns.into_iter().flatten().filter(is_partition));
        definition.columns = Some(columns);
    }
    let mut columns = match (model, &rows, definition.columns) {
        (Some(model), ..) => model.columns,
        (_, Some(rows), None) if definition.partition_columns.is_empty() => {
            rows.declared_fields.clone()
        }
        (_, Some(_), _) => {
            let message = "A table has either a list of columns or a query.";
            return Err(Error::new("INVALID_STATEMENT_OR_CLAUSE", message));
        }
        (_, _, Some(listed)) => {
            // As in Spark's tables of files, NOT NULL within a struct is not kept.
            let listed = listed.iter().chain(&definition.partition_columns);
            let listed = listed.map(|it| it.with_type(it.data_type.with_nullable_fields()));
            listed.map(|column| collations::with_default(&column, &default)).collect()
        }
        _ => inferred_columns(scope, &mut storage)?,
    };
    put_partitions_last(&mut columns, &mut storage, scope.settings.name_case())?;
    for (name, rule) in definition.rules {
        let column = columns.iter_mut().find(|column| *column.name == name);
        if let (Some(column), ColumnRule::Default(sql)) = (column, rule) {
            set_default(scope, &storage, column, sql, true)?;
        }
    }
    settle_buckets(&mut storage, &columns, &scope.settings)?;
    require_not_transactional(&properties)?;
    let described = Table::new(columns, Content::Storage(storage));
    let collation = collations::stored_name(&default);
    let mut described = Table { comment: definition.comment, collation, properties, ..described };
    if !definition.clustered_by.is_empty() {
        set_clustering(&mut described, &definition.clustered_by)?;
    }
    Ok((vacancy.for_table(scope, described)?, rows))
}

/// Only Delta and Iceberg tables have these. A partition term `bucket(n, column)` becomes buckets.
fn settle_lake_clauses(definition: &mut TableDefinition) -> Result<()> {
    let is_default = |(_, rule): &(String, ColumnRule)| matches!(rule, ColumnRule::Default(_));
    if !definition.rules.iter().all(is_default) || !definition.constraints.is_empty() {
        let message = "Only a Delta table has generated columns or constraints.";
        return Err(Error::new("UNSUPPORTED_FEATURE.TABLE_OPERATION", message));
    }
    for term in std::mem::take(&mut definition.partitioned_by) {
        match (term.transform, term.column.len()) {
            (Transform::Identity, 1) => definition.partitioned_by.push(term),
            (Transform::Bucket(count), 1) if definition.buckets.is_none() => {
                definition.buckets =
                    Some(Buckets { count, columns: term.column, sorted_by: vec![] });
            }
            _ => {
                let message = format!("Only an Iceberg table can be partitioned by {term}.");
                return Err(Error::new("UNSUPPORTED_PARTITION_TRANSFORM", message));
            }
        }
    }
    Ok(())
}

/// The table after `LIKE`. A view gives only its columns.
fn model_of(scope: &Scope, name: &firesteel_planner::Name) -> Result<Table> {
    let object =
        scope.find_lake(name)?.is_none().then(|| tables::require(scope, name)).transpose()?;
    let stored = object.as_ref().and_then(|(_, object)| object.stored());
    if let Some(stored) = stored.filter(|it| it.table.location().is_some()) {
        return stored.require_readable().map(|()| Table::clone(&stored.table));
    }
    let columns = scope.analyze(&firesteel_planner::Query::table(name.clone()))?.declared_fields;
    Ok(Table::new(
        columns,
        Content::Storage(Storage { format: "parquet".into(), ..Storage::default() }),
    ))
}

/// The format and the options that Hive's clauses stand for.
pub fn hive_storage(hive: HiveFormat, options: Options) -> Result<Storage> {
    let HiveFormat { mut file_format, mut input_format, mut serde, mut properties } = hive;
    for (key, value) in options {
        match key.to_lowercase().as_str() {
            "fileformat" => file_format = Some(value),
            "inputformat" => input_format = Some(value),
            "serde" => serde = Some(value),
            "outputformat" => {}
            _ => {
                let known =
                    HIVE_OPTIONS.iter().find(|(option, _)| option.eq_ignore_ascii_case(&key));
                properties.push((known.map_or(key, |(_, property)| (*property).to_owned()), value));
            }
        }
    }
    let format = hive_format(file_format.as_deref(), serde.as_deref(), input_format.as_deref())?;
    if format != "textfile" && properties.iter().any(|(key, _)| key.ends_with(".delim")) {
        let message = "Delimiters go with STORED AS TEXTFILE only.";
        return Err(Error::new("INVALID_STATEMENT_OR_CLAUSE", message));
    }
    Ok(Storage {
        format: format.into(),
        hive: true,
        options: properties.into_iter().collect(),
        ..Storage::default()
    })
}

fn storage_of(
    scope: &Scope,
    vacancy: &Vacancy,
    definition: &mut TableDefinition,
    model: Option<&Table>,
) -> Result<Storage> {
    let mut options = std::mem::take(&mut definition.options);
    let given = match (definition.location.take(), take_path(&mut options)) {
        (Some(_), Some(_)) => {
            let message = "Name the folder once: after LOCATION, or in the option path.";
            return Err(Error::new("INVALID_STATEMENT_OR_CLAUSE", message));
        }
        (location, path) => location.or(path),
    };
    let model = model.and_then(Table::storage);
    let format = definition.format.take().map(|name| short_format_name(&name).to_lowercase());
    let is_hive_by_default = scope.settings.get(HIVE_TABLES_BY_DEFAULT)
        && !(definition.query.is_some() && scope.settings.get(CTAS_TAKES_DEFAULT_FORMAT));
    let mut storage = match (format, definition.hive_format.take(), model) {
        (Some(format), ..) if format == "hive" => hive_storage(HiveFormat::default(), options)?,
        (None, Some(hive), _) => hive_storage(hive, options)?,
        (None, None, Some(model)) => model.clone(),
        (None, None, None) if is_hive_by_default => hive_storage(HiveFormat::default(), options)?,
        (format, ..) => {
            let format =
                format.unwrap_or_else(|| scope.settings.get(DEFAULT_FORMAT).to_lowercase());
            if scope.session.format(&format).is_none() {
                scope.session.warnings().check_options(
                    Some(&format),
                    &vacancy.name.to_string(),
                    &options,
                );
            }
            Storage { format, options: options.into_iter().collect(), ..Storage::default() }
        }
    };
    let has_own_files = given.is_none() && !needs_no_path(scope, &storage.format);
    if definition.says_external && has_own_files {
        let message = "An EXTERNAL table needs a LOCATION.";
        return Err(Error::new("CREATE_EXTERNAL_TABLE_WITHOUT_LOCATION", message));
    }
    storage.location = match given {
        Some(given) => Some(given_location(scope, &vacancy.database, &given)?),
        None => has_own_files.then(|| vacancy.managed_folder(scope)).transpose()?,
    };
    storage.external = !has_own_files;
    let listed = || definition.partitioned_by.iter().map(ToString::to_string).collect();
    storage.partitioned_by = model.map_or_else(listed, |it| it.partitioned_by.clone());
    storage.buckets = definition.buckets.take().or_else(|| model?.buckets.clone());
    Ok(storage)
}

/// Those of the data that is there, whose folders also say what the partition columns are.
fn inferred_columns(scope: &Scope, storage: &mut Storage) -> Result<Vec<Field>> {
    if !storage.partitioned_by.is_empty() {
        let message = "Without a list of columns, the folders say what the partitions are.";
        return Err(Error::new("SPECIFY_PARTITION_IS_NOT_ALLOWED", message));
    }
    if storage.buckets.is_some() {
        let message = "A table with buckets needs a list of columns or a query.";
        return Err(Error::new("SPECIFY_BUCKETING_IS_NOT_ALLOWED", message));
    }
    if !storage.external {
        let message = "A table needs a list of columns, a query or a LOCATION.";
        return Err(Error::new("UNABLE_TO_INFER_SCHEMA", message));
    }
    let (path, options) = (storage.location.as_deref(), Vec::from_iter(storage.options.clone()));
    let files = Files::new(Some(&storage.format), path.unwrap_or_default(), options.clone(), None);
    let fields = files.checked().source(scope)?.fields().to_vec();
    let is_folder = |path: &&str| {
        !location::has_wildcard(path) && scope.session.format(&storage.format).is_none()
    };
    if let Some(folder) = path.filter(is_folder) {
        storage.partitioned_by = partition_columns(folder, &options, &scope.settings)?;
    }
    Ok(fields.into_iter().map(|field| Field { nullable: true, ..field }).collect())
}

fn put_partitions_last(
    columns: &mut Vec<Field>,
    storage: &mut Storage,
    case: NameCase,
) -> Result<()> {
    require_distinct_names(columns, case)?;
    let mut last = Vec::new();
    for name in &mut storage.partitioned_by {
        let at = columns.iter().position(|it| case.same(&it.name, name));
        let column = columns.remove(at.ok_or_else(|| {
            let message = format!(
                "The partition column `{name}` is not a column of the table, or is named twice."
            );
            Error::new("COLUMN_NOT_DEFINED_IN_TABLE", message)
        })?);
        *name = column.name.to_string();
        last.push(column);
    }
    columns.append(&mut last);
    Ok(())
}

/// Whether the files of a built-in format can hold the columns of `table`.
pub fn require_fitting_columns(scope: &Scope, table: &StoredTable) -> Result<()> {
    let (fields, stored) = (table.table.plain_fields(), table.table.split_columns().0.len());
    require_layout(
        &fields,
        &Vec::from_iter(stored..fields.len()),
        &table.name.to_string(),
        scope.settings.name_case(),
    )?;
    // A reader of CSV or JSON takes more options than a writer, and checks them itself.
    let options = if table.storage()?.hive { table.options() } else { Vec::new() };
    require_storable(&table.storage()?.format, &fields[..stored], &options, &scope.settings)
}

/// For a table of files in `folder`. A managed one always gets a new folder.
fn create_with_files(
    scope: &Scope,
    vacancy: &Vacancy,
    table: &StoredTable,
    folder: &str,
    rows: Option<Analysis>,
    execution: Execution,
) -> Result<Output> {
    require_fitting_columns(scope, table)?;
    let (storage, options) = (table.storage()?, table.options());
    let access = &firesteel_sources::Options::new(&options, &scope.settings);
    let is_replaced = vacancy.old.as_ref().is_some_and(|old| match storage.external {
        true => old.location() == Some(folder),
        false => old.managed_folder() == Some(folder),
    });
    let is_replaced = is_replaced || table.table.may_replace_files(&scope.settings);
    if (rows.is_some() || !storage.external) && !is_replaced && location::has_data(folder, access)?
    {
        return Err(folder_in_use(folder));
    }
    if let Some(rows) = rows {
        let existing = if is_replaced { Existing::Replace } else { Existing::Append };
        let new = NewTable { scope, vacancy, table, folder };
        return Write::to(&new, existing).run(scope, rows, execution);
    }
    let fill = |staged| vacancy.fill(scope, table, staged).map(|()| Output::default());
    if !storage.external {
        return fill(Some(Staged::empty(Staging::beside(folder, access)?)));
    }
    if !location::has_wildcard(folder) {
        location::make_folder(folder, access)?;
    }
    if table.table.is_partitioned() && location::has_data(folder, access)? {
        let message =
            format!("{} has no partitions until MSCK REPAIR TABLE finds them.", table.name);
        scope.session.warnings().add("PARTITIONS_NOT_REGISTERED", message);
    }
    fill(None)
}

/// For a table that is not files of a built-in format: writes its rows, or checks its columns.
fn prepare_source(
    scope: &Scope,
    table: &StoredTable,
    rows: Option<Analysis>,
    is_inferred: bool,
    execution: Execution,
) -> Result<Output> {
    let (storage, fields) = (table.storage()?, table.table.plain_fields());
    let (format, path) = (&storage.format, storage.location.as_deref().unwrap_or_default());
    if !storage.partitioned_by.is_empty() {
        return Err(Error::not_implemented(format!("PARTITIONED BY with the format {format}")));
    }
    if storage.buckets.is_some() {
        return Err(Error::not_implemented(format!("CLUSTERED BY with the format {format}")));
    }
    let files = |fields| Files::new(Some(format), path, table.options(), fields).checked();
    if let Some(rows) = rows {
        return Write::to(&*files(None).table(scope)?, Existing::Fail).run(scope, rows, execution);
    }
    if !is_inferred {
        files(Some(fields)).source(scope)?;
    }
    Ok(Output::default())
}
