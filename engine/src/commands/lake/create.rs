//! `CREATE TABLE` and `REPLACE TABLE`.

use std::collections::BTreeMap;

use firesteel_lakehouse::{AsOf, Definition, LakeFormat, Operation};
use firesteel_planner::unresolved::InsertColumns;
use firesteel_planner::{Assignment, Conversion, Name, Query, TableDefinition};
use firesteel_sources::Options;
use firesteel_sources::catalog::{Content, Storage, Table, folder_in_use, location};
use firesteel_types::settings::DEFAULT_FORMAT;
use firesteel_types::{Buckets, Field, NameCase, PartitionTerm, Transform};

use super::Target;
use super::write::LakeWrite;
use crate::catalog::lake::{Lake, as_path};
use crate::catalog::{Key, not_found, quoted};
use crate::commands::tables::{Claim, Vacancy, given_location, too_many_parts};
use crate::commands::views::take_path;
use crate::commands::write::Execution;
use crate::commands::{Output, collations, databases};
use crate::field_names::{positions, require_distinct_names};
use crate::planning::{Analysis, Scope};
use crate::{Error, Result};

/// The format of the table that `definition` makes under `name`, if that is Delta or Iceberg.
pub fn format_for(
    scope: &Scope,
    name: &Name,
    definition: &TableDefinition,
) -> Result<Option<LakeFormat>> {
    let named = definition.format.as_deref();
    let is_outside = scope.key_of_table(name).is_some_and(|key| key.database().is_none());
    let fixed =
        as_path(name).map(|(format, _)| format).or(is_outside.then_some(LakeFormat::Iceberg));
    if let Some(format) = fixed {
        // Iceberg takes the format of its data files for its own name.
        let is_alias =
            |name: &str| format == LakeFormat::Iceberg && name.eq_ignore_ascii_case("parquet");
        if definition.hive_format.is_some()
            || named.is_some_and(|it| LakeFormat::named(it) != fixed && !is_alias(it))
        {
            let message =
                format!("{} can only be a table of the format {}.", quoted(name), format.name());
            return Err(Error::new("UNSUPPORTED_FEATURE.TABLE_OPERATION", message));
        }
        return Ok(fixed);
    }
    if named.is_some() || definition.hive_format.is_some() {
        return Ok(named
            .filter(|it| scope.session.format(it).is_none())
            .and_then(LakeFormat::named));
    }
    // Without `USING`, a table has the format of its model, or of the table that it replaces.
    let full_name = scope.key_of_table(name).map(|key| key.full_name());
    match definition
        .like
        .as_ref()
        .or(full_name.as_ref())
        .map(|it| scope.find_lake(it))
        .transpose()?
        .flatten()
    {
        Some(other) => other.files.lake_format(scope),
        None if definition.like.is_some() => Ok(None),
        None => Ok(LakeFormat::named(&scope.settings.get(DEFAULT_FORMAT))),
    }
}

pub fn create(
    scope: &Scope,
    claim: Claim,
    format: LakeFormat,
    mut given: TableDefinition,
    execution: Execution,
) -> Result<Output> {
    let name = claim.name;
    let of_property =
        given.properties.extract_if(.., |(key, _)| key == "location").last().map(|it| it.1);
    given.location = given.location.take().or(take_path(&mut given.options)).or(of_property);
    scope.session.warnings().check_options(Some(format.name()), &name.to_string(), &given.options);
    let options = std::mem::take(&mut given.options);
    let (lake, key) = match as_path(name) {
        Some((_, path)) => {
            if given
                .location
                .take()
                .is_some_and(|other| location::canonical(&other) != location::canonical(path))
            {
                let message = "The name of the table is its folder, so it takes no other LOCATION.";
                return Err(Error::new("INVALID_STATEMENT_OR_CLAUSE", message));
            }
            (Lake::at(format, path, &options, &scope.settings), None)
        }
        None => {
            let key = scope.key_of_table(name).ok_or_else(|| too_many_parts(name))?;
            let in_catalog =
                (format == LakeFormat::Iceberg).then(|| Lake::in_catalog(&key, &scope.settings));
            match in_catalog.transpose()?.flatten() {
                Some(lake) => (lake, Some(key)),
                None => {
                    return create_in_store(
                        scope,
                        claim,
                        format,
                        TableDefinition { options, ..given },
                        execution,
                    );
                }
            }
        }
    };
    let target = Target { lake, name: name.clone(), key, options };
    let exists = scope.on_engine_threads(|| target.lake.version(&AsOf::Latest))?.is_some();
    let is_taken = exists
        || target.key.is_some()
            && scope.session.catalog().find(&name_of(&target), scope)?.is_some();
    if is_taken && claim.if_not_exists {
        return execution.idle();
    } else if is_taken && !(exists && claim.replace) {
        return Err(exists_already(name));
    } else if !exists && given.only_replaces {
        return Err(not_found(name));
    }
    if let Some((_, folder)) = as_path(name).filter(|_| !exists) {
        require_empty(scope, folder, &target.options)?;
    }
    match make_from(scope, &target, given, claim.replace, execution) {
        Err(error) if claim.if_not_exists && error.class() == "TABLE_OR_VIEW_ALREADY_EXISTS" => {
            execution.idle()
        }
        outcome => outcome,
    }
}

fn name_of(target: &Target) -> Name {
    target.key.as_ref().map_or_else(|| target.name.clone(), Key::full_name)
}

fn exists_already(name: &Name) -> Error {
    Error::new(
        "TABLE_OR_VIEW_ALREADY_EXISTS",
        format!("The table or view {} exists.", quoted(name)),
    )
    .with_name("relationName", &name.parts)
}

/// Upkeep would later delete the files that are there, as no version has them.
fn require_empty(scope: &Scope, folder: &str, options: &[(String, String)]) -> Result<()> {
    match location::has_data(folder, &Options::new(options, &scope.settings))? {
        true => Err(folder_in_use(folder)),
        false => Ok(()),
    }
}

/// For a table of which the warehouse or the metastore knows only the folder. The log is committed
/// first, so that the name never stands for nothing.
fn create_in_store(
    scope: &Scope,
    claim: Claim,
    format: LakeFormat,
    mut given: TableDefinition,
    execution: Execution,
) -> Result<Output> {
    let Some(vacancy) = claim.vacancy(scope)? else { return execution.idle() };
    let storage = storage_for(scope, &vacancy, format, &mut given)?;
    let folder = storage.location.clone().unwrap_or_default();
    let options = std::mem::take(&mut given.options);
    let lake = Lake::at(format, &folder, &options, &scope.settings);
    let target = Target { lake, name: claim.name.clone(), key: Some(vacancy.key()), options };
    let found = scope.on_engine_threads(|| target.lake.version(&AsOf::Latest))?;
    let is_own = vacancy.old.as_ref().is_some_and(|old| old.location() == Some(&*folder));
    let says_columns = given.columns.is_some() || given.like.is_some();
    let output = match found {
        Some(_) if !is_own && !storage.external => return Err(folder_in_use(&folder)),
        Some(_) if claim.replace && (says_columns || given.query.is_some()) => {
            make_from(scope, &target, given, true, execution)?
        }
        Some(_) if given.query.is_some() => return Err(folder_in_use(&folder)),
        Some(version) => require_alike(scope, &target, given, &version.definition())
            .map(|()| Output::default())?,
        None => {
            require_empty(scope, &folder, &target.options)?;
            make_from(scope, &target, given, false, execution)?
        }
    };
    let is_registered = vacancy.old.as_ref().is_some_and(|old| old.storage() == Some(&storage));
    if execution.writes() && !is_registered {
        let made =
            scope.on_engine_threads(|| target.lake.require_version(&AsOf::Latest))?.definition();
        let table =
            Table { comment: made.comment, ..Table::new(made.fields, Content::Storage(storage)) };
        vacancy.fill(scope, &vacancy.for_table(scope, table)?, None)?;
    }
    Ok(output)
}

/// A table that is replaced keeps its folder, and with that its history.
fn storage_for(
    scope: &Scope,
    vacancy: &Vacancy,
    format: LakeFormat,
    given: &mut TableDefinition,
) -> Result<Storage> {
    let old = vacancy.old.as_deref().and_then(Table::storage);
    if let Some(old) = old.filter(|old| old.format != format.name()) {
        let message = format!(
            "{} has the format {}. Drop it before it gets another.",
            vacancy.name, old.format
        );
        return Err(Error::new("UNSUPPORTED_FEATURE.TABLE_OPERATION", message));
    }
    let folder = given
        .location
        .take()
        .map(|it| given_location(scope, &vacancy.database, &it))
        .transpose()?;
    if let Some(old) = old.filter(|old| folder.is_none() || folder == old.location) {
        return Ok(old.clone());
    }
    if old.is_none() && given.only_replaces {
        return Err(firesteel_sources::catalog::no_such_table(&vacancy.name));
    }
    if given.says_external && folder.is_none() {
        return Err(Error::new(
            "CREATE_EXTERNAL_TABLE_WITHOUT_LOCATION",
            "An EXTERNAL table needs a LOCATION.",
        ));
    }
    // The others are for this one write.
    let of_file_system = given.options.iter().filter(|(key, _)| key.contains("fs."));
    Ok(Storage {
        format: format.name().to_owned(),
        options: of_file_system.cloned().collect(),
        external: folder.is_some(),
        location: Some(folder.map_or_else(|| vacancy.managed_folder(scope), Ok)?),
        ..Storage::default()
    })
}

/// What a statement says of a table that is already in its folder must be true.
fn require_alike(
    scope: &Scope,
    target: &Target,
    given: TableDefinition,
    found: &Definition,
) -> Result<()> {
    let says_columns = given.columns.is_some() || given.like.is_some();
    let fields = if says_columns { listed_columns(scope, &given)? } else { found.fields.clone() };
    let given = definition_of(target, given, fields)?;
    let outline = |of: &Definition| {
        BTreeMap::from_iter(
            of.fields.iter().map(|it| (it.name.to_lowercase(), it.data_type.plain())),
        )
    };
    let (class, what) =
        if outline(&given) != outline(found) {
            ("DELTA_CREATE_TABLE_SCHEME_MISMATCH", "columns")
        } else if !given.partitioned_by.is_empty() && given.partitioned_by != found.partitioned_by {
            ("DELTA_CREATE_TABLE_WITH_DIFFERENT_PARTITIONING", "partition columns")
        } else if !given.clustered_by.is_empty() && given.clustered_by != found.clustered_by {
            ("DELTA_CREATE_TABLE_WITH_DIFFERENT_CLUSTERING", "clustering columns")
        } else if given.properties.iter().any(|(key, value)| {
            !is_protocol_property(key) && found.properties.get(key) != Some(value)
        }) || given.constraints.keys().any(|name| !found.constraints.contains_key(name))
            || given.rules.keys().any(|column| !found.rules.contains_key(column))
        {
            ("DELTA_CREATE_TABLE_WITH_DIFFERENT_PROPERTY", "properties or constraints")
        } else {
            return Ok(());
        };
    Err(Error::new(
        class,
        format!(
            "The table at {} has other {what} than the statement says.",
            target.lake.describe()
        ),
    ))
}

/// These ask for a protocol, and are not kept as properties.
fn is_protocol_property(key: &str) -> bool {
    key.starts_with("delta.feature.") || key.starts_with("delta.min") || key == "format-version"
}

fn listed_columns(scope: &Scope, given: &TableDefinition) -> Result<Vec<Field>> {
    match (&given.like, &given.columns) {
        (Some(model), _) => Ok(crate::commands::describe_table::columns(scope, model)?.0),
        (None, Some(listed)) => Ok([&listed[..], &given.partition_columns].concat()),
        (None, None) => {
            let message =
                "A table needs a list of columns, a query, or a LOCATION that has a table.";
            Err(Error::new("UNABLE_TO_INFER_SCHEMA", message))
        }
    }
}

fn make_from(
    scope: &Scope,
    target: &Target,
    mut given: TableDefinition,
    replaces: bool,
    execution: Execution,
) -> Result<Output> {
    if let Some(database) = target.key.as_ref().and_then(|key| key.database())
        && let Some((_, home)) = databases::find(scope, &Name::new(database))?
    {
        given.default_collation = collations::default_in(scope, &home, &given.default_collation)?;
    }
    let rows = given.query.as_ref().map(|query: &Query| scope.analyze_closed(query)).transpose()?;
    let fields = match &rows {
        Some(rows) if given.columns.is_none() && given.partition_columns.is_empty() => {
            rows.declared_fields.clone()
        }
        Some(_) => {
            let message = "A table has either a list of columns or a query.";
            return Err(Error::new("INVALID_STATEMENT_OR_CLAUSE", message));
        }
        None => listed_columns(scope, &given)?,
    };
    let model =
        given.like.as_ref().map(|model| super::description(scope, model)).transpose()?.flatten();
    if let Some(model) = model {
        let model = model.definition;
        (given.partitioned_by, given.clustered_by) = (model.partitioned_by, model.clustered_by);
        given.rules.extend(model.rules);
    }
    make_table(scope, target, &definition_of(target, given, fields)?, replaces, rows, execution)
}

/// What `given` says of a table with these `fields`, with each name spelt as they have it.
pub fn definition_of(
    target: &Target,
    given: TableDefinition,
    fields: Vec<Field>,
) -> Result<Definition> {
    require_distinct_names(&fields, NameCase::Ignored)?;
    if !given.default_collation.is_binary() {
        return Err(Error::not_implemented("A default collation, for a Delta or Iceberg table,"));
    }
    let spelt = |mut path: Vec<String>| {
        let at = positions(&fields, &path[..1])
            .map_err(|cause| Error::new("COLUMN_NOT_DEFINED_IN_TABLE", cause.message()))?;
        path[0] = fields[at[0]].name.to_string();
        Ok::<_, Error>(path)
    };
    let mut partitioned_by = given.partitioned_by;
    partitioned_by.extend(given.buckets.map(|buckets| bucket_term(target, buckets)).transpose()?);
    let spelt_term =
        |term: PartitionTerm| Ok(PartitionTerm { column: spelt(term.column)?, ..term });
    let prefixes: &[&str] = match target.lake {
        Lake::Delta(_) => &["delta."],
        Lake::Iceberg(_) => &["write.", "read.", "commit.", "format-version"],
    };
    let of_options =
        target.options.iter().filter(|(key, _)| prefixes.iter().any(|it| key.starts_with(it)));
    let mut properties = BTreeMap::from_iter(of_options.cloned().chain(given.properties));
    Ok(Definition {
        rules: given.rules.into_iter().collect(),
        constraints: given
            .constraints
            .into_iter()
            .map(|(name, sql)| (name.to_lowercase(), sql))
            .collect(),
        partitioned_by: partitioned_by.into_iter().map(spelt_term).collect::<Result<_>>()?,
        clustered_by: given.clustered_by.into_iter().map(spelt).collect::<Result<_>>()?,
        write_order: Vec::new(),
        comment: given.comment.or(properties.remove("comment")),
        properties,
        location: given.location.map(|folder| absolute(&folder)).transpose()?,
        fields,
    })
}

fn absolute(folder: &str) -> Result<String> {
    match location::is_relative(folder) {
        true => Ok(location::local_path(folder)?.display().to_string()),
        false => Ok(folder.to_owned()),
    }
}

fn bucket_term(
    target: &Target,
    Buckets { count, columns, sorted_by }: Buckets,
) -> Result<PartitionTerm> {
    if matches!(target.lake, Lake::Delta(_)) || columns.len() != 1 || !sorted_by.is_empty() {
        let message =
            "Delta has no buckets, and Iceberg has only those of one column without an order.";
        return Err(Error::new("UNSUPPORTED_FEATURE.TABLE_OPERATION", message));
    }
    Ok(PartitionTerm { transform: Transform::Bucket(count), column: columns })
}

/// The table and its first `rows` appear in one commit.
pub fn make_table(
    scope: &Scope,
    target: &Target,
    definition: &Definition,
    replaces: bool,
    rows: Option<Analysis>,
    execution: Execution,
) -> Result<Output> {
    let draft = scope.on_engine_threads(|| target.lake.create(definition, replaces))?;
    let operation = Operation::Create { has_query: rows.is_some() };
    let mut write = LakeWrite::of_draft(scope, target, draft, operation, execution);
    write.check_rules()?;
    if let Some(rows) = rows {
        let (rules, columns) = (write.rules()?, &InsertColumns::InOrder);
        let conversion = Conversion::strict(columns, target.name.span);
        let assignment = Assignment { fields: &rules.fields, fixed: &[], columns, conversion };
        write.add_rows(write.assigned(rows, &assignment, &rules)?)?;
    }
    write.commit()
}
