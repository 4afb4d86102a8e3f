//! `SHOW` and `DESCRIBE`.

use std::collections::HashMap;

use firesteel_functions::{all_functions, find_function};
use firesteel_planner::unresolved::GLOBAL_TEMP;
use firesteel_planner::{Constraint, Name, ObjectKind, Query, Routine};
use firesteel_types::{DataType, Datum};

use super::Output;
use super::functions::analyze_call;
use crate::catalog::{Catalog, Object, database_name, find_temporary, quoted};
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
    let database = database.map(|name| match database_name(&name.parts) {
        Some(global) if global == GLOBAL_TEMP => Ok(global),
        _ => catalog.database(name),
    });
    let database = database.transpose()?;
    let keys = catalog.visible_from(database.as_deref().unwrap_or(&scope.database));
    let keys = keys.filter(|key| {
        kind == ObjectKind::Table || key.database.is_none() || catalog.objects[key].is_view()
    });
    let mut keys: Vec<_> = keys.filter(|key| matches(pattern, &key.name)).collect();
    keys.sort_by_key(|key| key.database.is_none());
    let rows = keys.into_iter().map(|key| {
        let database = key.database.as_deref().unwrap_or_default();
        [database.into(), key.name.as_str().into(), key.is_temporary().into()]
    });
    let text = |name| (name, DataType::String);
    Output::table([text("namespace"), text(name_column), ("isTemporary", DataType::Boolean)], rows)
}

pub fn show_columns(scope: &Scope, table: Name) -> Result<Output> {
    let plan = scope.analyze(&Query::table(table))?.plan;
    Output::list("col_name", plan.output().iter().map(|column| &*column.name))
}

pub fn table(scope: &Scope, name: Name) -> Result<Output> {
    let catalog = scope.session.catalog();
    let object = catalog.find(&name, &scope.database).map(|(_, object)| object);
    columns(scope, &Query::table(name), object)
}

/// The columns of `query`, with what the definition of the `table` that it reads says of them.
pub fn columns(scope: &Scope, query: &Query, table: Option<&Object>) -> Result<Output> {
    let analysis = scope.analyze(query)?;
    let chars =
        analysis.char_columns.iter().map(|(name, length)| (&**name, format!("char({length})")));
    let constraints = table.iter().flat_map(|table| table.constraints());
    let varchars = constraints.filter_map(|(name, constraint)| match constraint {
        Constraint::Varchar(length) => Some((&**name, format!("varchar({length})"))),
        _ => None,
    });
    let declared: HashMap<_, _> = chars.chain(varchars).collect();
    let comments = table.iter().flat_map(|table| &*table.comments);
    let comments: HashMap<_, _> = comments.map(|(name, comment)| (&**name, &**comment)).collect();
    let output = analysis.plan.output();
    let types: Vec<_> = output.iter().map(|column| column.data_type.to_string()).collect();
    let rows = output.iter().zip(&types).map(|(column, data_type)| {
        let name = &*column.name;
        let comment = comments.get(name).map_or(Datum::Null, |comment| (*comment).into());
        [name.into(), declared.get(name).unwrap_or(data_type).as_str().into(), comment]
    });
    Output::table(["col_name", "data_type", "comment"].map(|name| (name, DataType::String)), rows)
}

pub fn show_functions(
    scope: &Scope,
    built_in: bool,
    temporary: bool,
    pattern: Option<&str>,
) -> Result<Output> {
    let catalog = scope.session.catalog();
    let names = all_functions().iter().flat_map(|function| function.names).copied();
    let names = names.filter(|name| built_in && !name.starts_with('$'));
    let names = names.chain(catalog.functions.keys().filter(|_| temporary).map(String::as_str));
    let names = names.filter(|name| matches(pattern, name));
    let mut names: Vec<&str> = names.collect();
    names.sort_unstable();
    names.dedup();
    Output::list("function", names)
}

pub fn function(scope: &Scope, name: &Name, extended: bool) -> Result<Output> {
    let plain = name.parts.join(".").to_lowercase();
    let catalog = scope.session.catalog();
    if let (None, Some(function)) =
        (find_function(&plain), find_temporary(&catalog.functions, name))
    {
        let lines = describe_routine(scope, &catalog, name, function)?;
        return Output::list("function_desc", lines.iter().map(String::as_str));
    }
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

fn describe_routine(
    scope: &Scope,
    catalog: &Catalog,
    name: &Name,
    routine: &Routine,
) -> Result<Vec<String>> {
    let typed = |name: &str, of: &DataType| {
        format!("{name} {}", of.to_string().to_uppercase()).trim_start().to_owned()
    };
    let (kind, inputs, results): (_, Vec<_>, Vec<_>) = match routine {
        Routine::Sql(function, _) => {
            let plan = analyze_call(scope, catalog, name, function)?.plan;
            (
                if function.table.is_some() { "TABLE" } else { "SCALAR" },
                function.parameters.iter().map(|of| typed(&of.name, &of.data_type)).collect(),
                plan.output().iter().map(|of| typed(&of.name, &of.data_type)).collect(),
            )
        }
        Routine::Rust(function) => (
            if function.definition.is_aggregate() { "AGGREGATE" } else { "SCALAR" },
            function.parameters.iter().map(|of| typed("", of)).collect(),
            vec![typed("", &function.result)],
        ),
    };
    let mut lines = vec![format!("Function: {}", name.last()), format!("Type:     {kind}")];
    for (heading, items) in [("Input:", inputs), ("Returns:", results)] {
        let headings = std::iter::once(heading).chain(std::iter::repeat(""));
        lines.extend(headings.zip(items).map(|(heading, item)| format!("{heading:10}{item}")));
    }
    Ok(lines)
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
