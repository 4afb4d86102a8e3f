//! `SHOW` and `DESCRIBE`.

use firesteel_functions::{all_functions, find_function};
use firesteel_planner::{Name, ObjectKind, Query};
use firesteel_types::{DataType, Datum};

use super::Output;
use crate::catalog::quoted;
use crate::planning::Scope;
use crate::{Error, Result};

pub fn show(
    scope: &Scope,
    kind: ObjectKind,
    database: Option<&Name>,
    pattern: Option<&str>,
) -> Result<Output> {
    let catalog = scope.session.catalog();
    let name_column = match kind {
        ObjectKind::Table => "tableName",
        ObjectKind::View => "viewName",
        ObjectKind::Database => {
            let names = catalog.databases.iter().map(String::as_str);
            return Output::list("namespace", names.filter(|name| matches(pattern, name)));
        }
    };
    let database = database.map(|name| catalog.database(name)).transpose()?;
    let keys = catalog.visible_from(database.as_deref().unwrap_or(&scope.database));
    let keys = keys.filter(|key| {
        kind == ObjectKind::Table || key.database.is_none() || catalog.objects[key].is_view()
    });
    let mut keys: Vec<_> = keys.filter(|key| matches(pattern, &key.name)).collect();
    keys.sort_by_key(|key| key.database.is_none());
    let rows = keys.into_iter().map(|key| {
        let database = key.database.as_deref();
        [database.unwrap_or_default().into(), key.name.as_str().into(), database.is_none().into()]
    });
    let text = |name| (name, DataType::String);
    Output::table([text("namespace"), text(name_column), ("isTemporary", DataType::Boolean)], rows)
}

pub fn show_columns(scope: &Scope, table: Name) -> Result<Output> {
    let plan = scope.analyze(&Query::table(table))?.plan;
    Output::list("col_name", plan.output().iter().map(|column| &*column.name))
}

pub fn describe(scope: &Scope, query: &Query) -> Result<Output> {
    let plan = scope.analyze(query)?.plan;
    let types: Vec<_> = plan.output().iter().map(|column| column.data_type.to_string()).collect();
    let rows = plan.output().iter().zip(&types);
    Output::table(
        ["col_name", "data_type", "comment"].map(|name| (name, DataType::String)),
        rows.map(|(column, name)| [(*column.name).into(), name.as_str().into(), Datum::Null]),
    )
}

pub fn show_functions(pattern: Option<&str>) -> Result<Output> {
    let names = all_functions().iter().flat_map(|function| function.names).copied();
    let names = names.filter(|name| !name.starts_with('$') && matches(pattern, name));
    let mut names: Vec<&str> = names.collect();
    names.sort_unstable();
    Output::list("function", names)
}

pub fn function(name: &Name, extended: bool) -> Result<Output> {
    let plain = name.parts.join(".").to_lowercase();
    let function = find_function(&plain).filter(|_| !plain.starts_with('$')).ok_or_else(|| {
        let message = format!("There is no function {}.", quoted(name));
        Error::new("UNRESOLVED_ROUTINE", message).at(name.span)
    })?;
    let mut lines = vec![format!("Function: {plain}"), format!("Usage: {}", function.doc)];
    for (example, value) in function.examples.iter().filter(|_| extended) {
        lines.push(format!("Example: {example} gives {value}"));
    }
    Output::list("function_desc", lines.iter().map(String::as_str))
}

/// In `pattern`, `*` is any text, `|` separates alternatives, and case does not count.
fn matches(pattern: Option<&str>, name: &str) -> bool {
    let alternative_matches = |alternative: &str| {
        let Some((before, last)) = alternative.rsplit_once('*') else { return alternative == name };
        let mut pieces = before.split('*');
        let rest = pieces.next().and_then(|first| name.strip_prefix(first)?.strip_suffix(last));
        rest.and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
            .is_some()
    };
    pattern.is_none_or(|pattern| pattern.trim().to_lowercase().split('|').any(alternative_matches))
}
