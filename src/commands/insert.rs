//! `INSERT`, with Spark's store assignment, and `TRUNCATE`.

use std::sync::Arc;
use std::time::Instant;

use firesteel_functions::EvalMode;
use firesteel_plan::logical::{NamedExpr, Node, Plan};
use firesteel_plan::{Expr, Op};
use firesteel_planner::unresolved::Constraint;
use firesteel_planner::{Name, Query};
use firesteel_sources::BatchTable;
use firesteel_types::{
    Batch, Column, ColumnBuilder, DataType, Datum, Field, Repr, Span, TableSource,
};

use super::change_catalog;
use super::tables::compute;
use super::views::require_distinct_names;
use super::write::write_into;
use crate::catalog::{Catalog, Constraints, Definition, Object, not_found, quoted};
use crate::planning::{Analysis, Scope};
use crate::{Error, QueryStats, Result};

pub fn insert(
    scope: &Scope,
    name: &Name,
    overwrite: bool,
    columns: &[String],
    query: &Query,
) -> Result<QueryStats> {
    let (started, catalog) = (Instant::now(), scope.session.catalog());
    let analyze = |fields: &[Field]| {
        let mut analysis = scope.analyze_closed(query)?;
        analysis.plan = assign(&analysis, fields, columns, name.span)?;
        Ok::<_, Error>(analysis)
    };
    let name_overflow = |error: Error| {
        let class = error.class().split('.').next();
        let is_overflow = matches!(class, Some("CAST_OVERFLOW" | "NUMERIC_VALUE_OUT_OF_RANGE"));
        if is_overflow && error.span() == Some(name.span) {
            return Error::new("CAST_OVERFLOW_IN_TABLE_INSERT", error.message());
        }
        error
    };
    let found = catalog.find(name, &scope.database).map(|(_, object)| &*object.definition);
    if let Some(Definition::Files(files)) = found {
        let fields = files.source(scope)?.fields().to_vec();
        let check = |rows| constrained(rows, &fields, &files.constraints);
        let stats = write_into(scope, files, overwrite, analyze(&fields)?, &check, started);
        let stats = stats.map_err(name_overflow)?;
        // Its cache, and those of the views on it, are out of date.
        change_catalog(scope, |catalog| {
            catalog.find_mut(name, &scope.database).map(Object::refresh)
        })
        .ok();
        return Ok(stats);
    }
    let (fields, constraints) = writable(&catalog, scope, name)
        .map(|(table, constraints)| (table.fields().to_vec(), constraints.clone()))?;
    let (added, stats) = compute(scope, analyze(&fields)?, started).map_err(name_overflow)?;
    let added = added.into_iter().map(|rows| constrained(rows, &fields, &constraints));
    let added: Vec<_> = added.collect::<Result<_>>()?;
    change_catalog(scope, |catalog| {
        let (table, current_constraints) = writable(catalog, scope, name)?;
        if table.fields() != fields || *current_constraints != constraints {
            let message = format!("The table {} was replaced during the insert.", quoted(name));
            return Err(Error::new("CONCURRENT_QUERY", message));
        }
        let kept = if overwrite { &[] } else { table.batches() };
        let batches = [kept, &added].concat();
        replace_rows(catalog, scope, name, batches).map(|()| stats)
    })
}

pub fn truncate(scope: &Scope, name: &Name) -> Result<()> {
    change_catalog(scope, |catalog| replace_rows(catalog, scope, name, vec![]))
        .map_err(|error| error.at(name.span))
}

fn replace_rows(
    catalog: &mut Catalog,
    scope: &Scope,
    name: &Name,
    batches: Vec<Batch>,
) -> Result<()> {
    let (table, constraints) = writable(catalog, scope, name)?;
    let rows = Arc::new(BatchTable::new(table.fields().to_vec(), batches));
    let definition = Definition::Batches { rows, constraints: constraints.clone() };
    let object = catalog.find_mut(name, &scope.database)?;
    object.definition = Arc::new(definition);
    object.refresh();
    Ok(())
}

fn writable<'a>(
    catalog: &'a Catalog,
    scope: &Scope,
    name: &Name,
) -> Result<(&'a BatchTable, &'a Constraints)> {
    let (key, object) = catalog.find(name, &scope.database).ok_or_else(|| not_found(name))?;
    match &*object.definition {
        Definition::Batches { rows, constraints } if key.database.is_some() => {
            Ok((rows, constraints))
        }
        Definition::Files(_) => {
            let message = format!("The rows of {} are not the session's to delete.", quoted(name));
            Err(Error::new("UNSUPPORTED_FEATURE.TABLE_OPERATION", message))
        }
        _ => {
            let message = format!("{} is a view, whose rows cannot be changed.", quoted(name));
            Err(Error::new("EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", message))
        }
    }
}

fn constrained(mut rows: Batch, fields: &[Field], constraints: &Constraints) -> Result<Batch> {
    for (column, constraint) in constraints {
        for (at, _) in fields.iter().enumerate().filter(|(_, field)| *field.name == **column) {
            enforce(*constraint, &mut rows.columns[at], column)?;
        }
    }
    Ok(rows)
}

fn enforce(constraint: Constraint, column: &mut Column, name: &str) -> Result<()> {
    let (Constraint::Char(limit) | Constraint::Varchar(limit)) = constraint else {
        let message = format!("The column `{name}` is NOT NULL, and is given a NULL.");
        let has_null = column.iter().any(Datum::is_null);
        return if has_null {
            Err(Error::new("NOT_NULL_ASSERT_VIOLATION", message))
        } else {
            Ok(())
        };
    };
    let mut fitted = ColumnBuilder::new(Repr::Bytes, column.len());
    for value in column.iter() {
        let text = value.as_str()?;
        match text.char_indices().nth(limit as usize).map(|(end, _)| text.split_at(end)) {
            None if constraint == Constraint::Char(limit) && !value.is_null() => {
                let padding = " ".repeat(limit as usize - text.chars().count());
                fitted.push([text, &padding].concat().as_str().into());
            }
            None => fitted.push(value),
            // Spaces at the end are the one thing that may be cut off.
            Some((kept, rest)) if rest.bytes().all(|byte| byte == b' ') => fitted.push(kept.into()),
            Some(_) => {
                let message = format!("The column `{name}` holds at most {limit} characters.");
                return Err(Error::new("EXCEED_LIMIT_LENGTH", message));
            }
        }
    }
    *column = fitted.finish()?;
    Ok(())
}

/// The query's columns in the places and types of `fields`, with NULL in those that it leaves out.
/// The casts are placed at `span`, which tells their errors from those of the query's own.
fn assign(analysis: &Analysis, fields: &[Field], columns: &[String], span: Span) -> Result<Plan> {
    let targets = match columns {
        [] => (0..fields.len()).collect(),
        _ => positions(fields, columns)?,
    };
    let output = analysis.plan.output();
    if output.len() != targets.len() {
        let class = match output.len() > targets.len() {
            true => "INSERT_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS",
            false => "INSERT_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS",
        };
        let message = format!("{} values are given for {} columns.", output.len(), targets.len());
        return Err(Error::new(class, message));
    }
    let mut values: Vec<_> =
        fields.iter().map(|field| Expr::null(field.data_type.clone())).collect();
    for (column, target) in output.iter().zip(targets) {
        let (from, Field { name, data_type: to }) = (&column.data_type, &fields[target]);
        if !can_store(from, to) {
            let (from, to) = (from.quoted(), to.quoted());
            let message = format!("The {to} column `{name}` takes no {from} without a CAST.");
            return Err(Error::new("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST", message));
        }
        values[target] = match from == to {
            true => column.expr(),
            false => Expr::new(Op::Cast(EvalMode::Ansi), [column.expr()], to.clone()).at(span),
        };
    }
    let columns = fields.iter().zip(values).map(|(field, expr)| NamedExpr {
        id: analysis.context.new_column(),
        name: Arc::clone(&field.name),
        expr,
    });
    Ok(Plan::new(Node::Project { columns: columns.collect(), input: analysis.plan.clone() }))
}

pub fn positions(fields: &[Field], columns: &[String]) -> Result<Vec<usize>> {
    let names: Vec<_> = fields.iter().map(|field| field.name.to_lowercase()).collect();
    let positions = columns.iter().map(|column| {
        let wanted = column.to_lowercase();
        names.iter().position(|name| *name == wanted).ok_or_else(|| {
            let message = format!("The table has no column `{column}`.");
            Error::new("UNRESOLVED_COLUMN.WITHOUT_SUGGESTION", message)
        })
    });
    let positions = positions.collect::<Result<Vec<_>>>()?;
    require_distinct_names(&positions.iter().map(|at| fields[*at].clone()).collect::<Vec<_>>())?;
    Ok(positions)
}

/// Spark's ANSI store assignment: no string is parsed, and no value changes its kind but to text.
fn can_store(from: &DataType, to: &DataType) -> bool {
    use DataType::{
        Array, Date, DayTimeInterval, Map, Null, String, Struct, Time, Timestamp, TimestampNtz,
        YearMonthInterval,
    };
    match (from, to) {
        (Null, _) => true,
        (Array(from), Array(to)) => can_store(from, to),
        (Map(key, value), Map(to_key, to_value)) => {
            can_store(key, to_key) && can_store(value, to_value)
        }
        (Struct(from), Struct(to)) => {
            from.len() == to.len()
                && from.iter().zip(&**to).all(|(a, b)| can_store(&a.data_type, &b.data_type))
        }
        (_, String) => !from.is_nested(),
        (Date | Timestamp | TimestampNtz, Date | Timestamp | TimestampNtz)
        | (Time(_), Time(_))
        | (YearMonthInterval(..), YearMonthInterval(..))
        | (DayTimeInterval(..), DayTimeInterval(..)) => true,
        _ => from == to || (from.is_numeric() && to.is_numeric()),
    }
}
