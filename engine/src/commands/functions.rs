//! Creating and dropping functions that are defined in SQL.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use firesteel_functions::find_function;
use firesteel_planner::single_row::is_deterministic;
use firesteel_planner::unresolved::{
    Expression, ExpressionKind, FunctionCall, FunctionParameter, Relation, SqlFunction,
};
use firesteel_planner::{Name, Origin, Query, Routine};
use firesteel_sources::catalog::{Function, TableName, function_exists};
use firesteel_syntax::ddl;
use firesteel_types::{DataType, Field, Value};

use super::defaults::has_subquery;
use super::tables::too_many_parts;
use super::views::{database_of_names, require_nothing_temporary};
use super::{change_catalog, collations, databases};
use crate::catalog::{
    Catalog, Key, Resolver, find_temporary, function_description, function_name, quoted,
    temporary_key,
};
use crate::planning::{Analysis, Scope};
use crate::{Error, Result};

pub fn create_temporary(scope: &Scope, function: SqlFunction, replace: bool) -> Result<()> {
    let (name, key) = (function.name.clone(), temporary_key_of(&function.name)?);
    let put = |catalog: &mut Catalog, function: SqlFunction, origin| {
        if !replace && catalog.functions.contains_key(&key) {
            let message = format!("The function {} exists. Add OR REPLACE.", quoted(&name));
            return Err(
                Error::new("ROUTINE_ALREADY_EXISTS", message).with_name("routineName", &name.parts)
            );
        }
        catalog.functions.insert(key.clone(), Arc::new(Routine::Sql(function.into(), origin)));
        Ok(())
    };
    check_signature(&function)?;
    let mut trial = Catalog::clone(&scope.session.catalog());
    put(&mut trial, function.clone(), Origin::new(&scope.settings, vec![]))?;
    let called = Name { parts: vec!["session".into(), Arc::clone(name.last())], span: name.span };
    let analysis = analyze_call(scope, &trial, called, &function)?;
    let (function, origin) = (completed(function, &analysis)?, analysis.reads.origin(scope));
    change_catalog(scope, |catalog| put(catalog, function, origin))
}

pub fn create(
    scope: &Scope,
    mut function: SqlFunction,
    replace: bool,
    if_not_exists: bool,
) -> Result<()> {
    let written = function.name.clone();
    let key = scope.key_of_table(&written).ok_or_else(|| too_many_parts(&written))?;
    let outside = || Error::not_implemented("A function in another catalog than spark_catalog");
    let database = Name::new(key.database().ok_or_else(outside)?);
    let (database_name, home) = databases::require(scope, &database)?;
    let name = TableName::new(&database_name, written.last())?;
    let default = collations::default_in(scope, &home, &function.default_collation)?;
    function = function.with_default_collation(default);
    function.name = Name { span: written.span, ..key.full_name() };
    check_signature(&function)?;

    let mut trial = Catalog::clone(&scope.session.catalog());
    let origin = Origin::new(&scope.settings, vec![]);
    trial.proposed_function = Some((key, Arc::new(Routine::Sql(function.clone().into(), origin))));
    let analysis = analyze_call(scope, &trial, function.name.clone(), &function)?;
    require_nothing_temporary(scope, "function", &analysis.reads)?;
    let stored = Function {
        database: database_of_names(scope, &analysis.reads, name.database())?,
        settings: scope.settings.captured().given().clone(),
        created: UNIX_EPOCH.elapsed().ok().map(|since| since.as_secs() as i64),
        ..as_texts(completed(function, &analysis)?)
    };

    let store = scope.store()?;
    let _turn = store.take_turn()?;
    databases::require(scope, &database)?;
    let exists = store.functions(name.database())?.iter().any(|other| other == name.table());
    let outcome = match exists && !replace {
        true => Err(function_exists(&name)),
        false => store.put_function(&name, &stored, exists),
    };
    outcome.or_else(|error| match error.class() {
        "ROUTINE_ALREADY_EXISTS" if if_not_exists => Ok(()),
        _ => Err(error),
    })
}

/// Analyzes a call that leaves out all it can, which finds any mistake in the body or a default.
fn analyze_call(
    scope: &Scope,
    catalog: &Catalog,
    name: Name,
    function: &SqlFunction,
) -> Result<Analysis> {
    let span = name.span;
    let null = Expression::leaf(ExpressionKind::Literal(Value::Null, DataType::Null), span);
    let required = function.parameters.iter().filter(|parameter| parameter.default.is_none());
    let args = vec![null; required.count()];
    let query = if function.table.is_some() {
        Query::new(Relation::Function { name, args }, span)
    } else {
        let call = ExpressionKind::Call(Arc::new(FunctionCall::plain(name)));
        Query::row(vec![Expression::new(call, args, span)])
    };
    let analysis = scope.analyze_with(&query, Resolver::new(scope, catalog))?;
    analysis.require_no_parameters().map(|()| analysis)
}

/// `function` with all that its statement has left to its body, of which `call` is the analysis.
fn completed(mut function: SqlFunction, call: &Analysis) -> Result<SqlFunction> {
    let output = call.plan.output();
    match &mut function.table {
        Some(columns) if columns.is_empty() => {
            let found = output.iter().map(|it| Field::new(it.name.clone(), it.data_type.clone()));
            columns.extend(found);
            require_distinct_columns(columns)?;
        }
        Some(_) => {}
        None => function.returns = Some(output[0].data_type.clone()),
    }
    collations::require_determinate(&call.declared_fields)?;
    let reads_data = |routine: &Routine| matches!(routine, Routine::Sql(called, _) if called.reads_data == Some(true));
    let reads_data = call.reads.has_rows() || call.reads.routines().any(reads_data);
    if reads_data && function.reads_data == Some(false) {
        let message = "The function reads a table, so it cannot be declared with CONTAINS SQL.";
        return Err(Error::new("INVALID_SQL_FUNCTION_DATA_ACCESS", message));
    }
    function.reads_data.get_or_insert(reads_data);
    function.is_deterministic.get_or_insert_with(|| is_deterministic(&call.plan));
    Ok(function)
}

fn as_texts(function: SqlFunction) -> Function {
    let parameter = |parameter: &FunctionParameter| {
        let mut field = Field::new(Arc::clone(&parameter.name), parameter.data_type.clone());
        field.set_comment(parameter.comment.clone());
        ddl::set_metadata_text(&mut field, ddl::CURRENT_DEFAULT, parameter.default_text.clone());
        ddl::column(&field)
    };
    let returns = match &function.table {
        Some(columns) => Vec::from_iter(columns.iter().map(ddl::column)).join(", "),
        None => function.returns.as_ref().map(ddl::data_type).unwrap_or_default(),
    };
    Function {
        parameters: Vec::from_iter(function.parameters.iter().map(parameter)).join(", "),
        returns,
        gives_table: function.table.is_some(),
        body: function.body_text,
        is_query: function.is_query,
        comment: function.comment,
        collation: collations::stored_name(&function.default_collation),
        deterministic: function.is_deterministic != Some(false),
        reads_data: function.reads_data == Some(true),
        ..Function::default()
    }
}

fn check_signature(function: &SqlFunction) -> Result<()> {
    let (mut seen, mut follows_default) = (HashSet::new(), false);
    for parameter in &function.parameters {
        let name = &parameter.name;
        if !seen.insert(name.to_lowercase()) {
            let message = format!("The function has two parameters called `{name}`.");
            return Err(Error::new("DUPLICATE_ROUTINE_PARAMETER_NAMES", message));
        }
        if follows_default && parameter.default.is_none() {
            let class = "USER_DEFINED_FUNCTIONS.NOT_A_VALID_DEFAULT_PARAMETER_POSITION";
            let message = format!("`{name}` needs a default, as the parameter before it has one.");
            return Err(Error::new(class, message));
        }
        if parameter.default.as_ref().is_some_and(has_subquery) {
            let class = "USER_DEFINED_FUNCTIONS.NOT_A_VALID_DEFAULT_EXPRESSION";
            return Err(Error::new(
                class,
                format!("The default of `{name}` cannot have a subquery."),
            ));
        }
        follows_default = parameter.default.is_some();
    }
    require_distinct_columns(function.table.as_deref().unwrap_or_default())
}

fn require_distinct_columns(columns: &[Field]) -> Result<()> {
    let mut seen = HashSet::new();
    columns.iter().find(|it| !seen.insert(it.name.to_lowercase())).map_or(Ok(()), |second| {
        let message = format!("The function gives two columns called `{}`.", second.name);
        Err(Error::new("DUPLICATE_ROUTINE_RETURNS_COLUMNS", message))
    })
}

pub fn drop_temporary(scope: &Scope, name: &Name, if_exists: bool) -> Result<()> {
    let key = temporary_key_of(name)?;
    change_catalog(scope, |catalog| match catalog.functions.remove(&key) {
        None if find_function(&key).is_some() => Err(built_in(name)),
        None if !if_exists => Err(not_found(name)),
        _ => Ok(()),
    })
}

pub fn drop(scope: &Scope, name: &Name, if_exists: bool) -> Result<()> {
    let store = scope.store()?;
    // The list tells, since even a function whose description is damaged must be able to go.
    let is_listed = |stored: &TableName| -> Result<bool> {
        Ok(store.functions(stored.database())?.iter().any(|other| other == stored.table()))
    };
    if let Some(stored) = scope.key_of_table(name).as_ref().and_then(function_name)
        && is_listed(&stored)?
    {
        let _turn = store.take_turn()?;
        return if is_listed(&stored)? { store.drop_function(&stored) } else { Ok(()) };
    }
    if is_built_in(name) {
        return Err(built_in(name));
    }
    if find_temporary(&scope.session.catalog().functions, name).is_some() {
        let message = format!("{} is temporary. Use DROP TEMPORARY FUNCTION.", quoted(name));
        return Err(Error::new("EXPECT_PERSISTENT_FUNCTION_NOT_TEMP", message));
    }
    if if_exists { Ok(()) } else { Err(not_found(name)) }
}

/// Each use of a function asks its store anyway, so this only checks the name.
pub fn refresh(scope: &Scope, name: &Name) -> Result<()> {
    if stored(scope, name)?.is_some() {
        return Ok(());
    }
    if is_built_in(name) || find_temporary(&scope.session.catalog().functions, name).is_some() {
        let message = format!("{} is in no database, so it cannot be refreshed.", quoted(name));
        return Err(Error::new("_LEGACY_ERROR_TEMP_1256", message));
    }
    Err(not_found(name))
}

/// The function in a database that `name` stands for.
pub fn stored(scope: &Scope, name: &Name) -> Result<Option<(Key, Function)>> {
    let Some(key) = scope.key_of_table(name) else { return Ok(None) };
    Ok(function_description(&key, scope)?.map(|function| (key, function)))
}

fn is_built_in(name: &Name) -> bool {
    name.qualifier().is_empty() && find_function(&name.last().to_lowercase()).is_some()
}

fn built_in(name: &Name) -> Error {
    Error::new("FORBIDDEN_OPERATION", format!("The function {} is built in.", quoted(name)))
}

fn not_found(name: &Name) -> Error {
    Error::new("ROUTINE_NOT_FOUND", format!("The function {} does not exist.", quoted(name)))
}

fn temporary_key_of(name: &Name) -> Result<String> {
    temporary_key(&name.parts).ok_or_else(|| {
        let message = format!("A temporary function is in no database, and {} is.", quoted(name));
        Error::new("INVALID_TEMP_OBJ_QUALIFIER", message)
    })
}
