//! `ANALYZE TABLE` and `ANALYZE TABLES`.

use std::collections::HashMap;
use std::sync::Arc;

use firesteel_planner::unresolved::{
    Expression, ExpressionKind, FunctionCall, GroupingElement, Measured, PartitionValues, Relation,
    Select,
};
use firesteel_planner::{Name, ObjectKind, Query};
use firesteel_sources::catalog::{ColumnSummary, PartitionFilter, Statistics};
use firesteel_types::{CompareOp, DataType, Field, Repr, Span, Value};

use super::alter::require_partitions;
use super::show::listed;
use super::single_row::single_row;
use super::tables::{require, require_table};
use crate::field_names::positions;
use crate::planning::Scope;
use crate::result_schema::fields_of;
use crate::{Error, Result};

/// As in Spark, a table that cannot be analyzed does not keep the others from it.
pub fn analyze_all(scope: &Scope, database: Option<&Name>, measured: &Measured) -> Result<()> {
    for key in listed(scope, ObjectKind::Table, database, None)? {
        let name = key.full_name();
        let is_table = || Ok(!key.is_temporary() && !require(scope, &name)?.1.is_view());
        let outcome =
            is_table().and_then(|is| if is { analyze(scope, &name, measured) } else { Ok(()) });
        match outcome {
            Err(error) if error.class() == "OPERATION_CANCELED" => return Err(error),
            Err(error) => {
                let message = format!("`{name}` was not analyzed. {}", error.message());
                scope.session.warnings().add("TABLE_NOT_ANALYZED", message);
            }
            Ok(()) => {}
        }
    }
    Ok(())
}

/// For the partitions that have `values`. The clause names the columns `open` without a value.
pub fn analyze_partitions(
    scope: &Scope,
    name: &Name,
    (values, open): &(PartitionValues, Vec<String>),
    measured: &Measured,
) -> Result<()> {
    // As in Spark, the statistics of columns are always those of the whole table.
    if matches!(measured, Measured::Columns(_) | Measured::AllColumns) {
        return analyze(scope, name, measured);
    }
    let (_, table) = require_table(scope, name)?;
    require_partitions(&table, "PARTITIONS_NOT_FOUND")?;
    open.iter().try_for_each(|column| table.partition_column(column).map(drop))?;
    let filter = table.partition_filter(values, &scope.settings)?;
    if !filter.values.is_sorted_by_key(Option::is_none) {
        let message = "The partition columns that are given a value must be the table's first.";
        return Err(Error::new("_LEGACY_ERROR_TEMP_1237", message));
    }
    let count = || count_rows(scope, name, table.table.split_columns().1, &filter);
    let rows = matches!(measured, Measured::Rows).then(count).transpose()?;
    table.measure_partitions(&filter, rows.as_ref(), &scope.settings)
}

/// By the values of the partition `columns`.
fn count_rows(
    scope: &Scope,
    table: &Name,
    columns: &[Field],
    filter: &PartitionFilter,
) -> Result<HashMap<Vec<Value>, u64>> {
    let keys = Vec::from_iter(columns.iter().map(|column| Expression::column(&column.name)));
    let test = |(column, value): (&Field, &Option<Value>)| {
        let (key, value) = (Expression::column(&column.name), value.as_ref()?);
        let literal = Expression::literal(value.datum(), column.data_type.plain());
        Some(if value.is_null() { key.null_test() } else { key.compare(CompareOp::Eq, literal) })
    };
    let tests = columns.iter().zip(&filter.values).filter_map(test);
    let condition = Expression::all(tests.chain([Expression::boolean(true)]));
    let input = Relation::Filter { condition, input: Query::table(table.clone()) };
    let items = keys.iter().cloned().chain([call("count", Expression::integer(1))]).collect();
    let grouping = Some(keys.into_iter().map(GroupingElement::Key).collect());
    let select = Select { grouping, ..Select::plain(items, input.into()) };
    let mut counts = HashMap::new();
    for batch in scope.run(scope.analyze_closed(&select.into())?)?.batches() {
        let batch = batch?;
        let (keys, count) = batch.columns.split_at(columns.len());
        for row in 0..batch.rows {
            let values = keys.iter().map(|key| key.get(row).to_value()).collect();
            counts.insert(values, count[0].get(row).as_i64() as u64);
        }
    }
    Ok(counts)
}

/// Like [`positions`], with the class that the statements about statistics have for a missing one.
pub fn named_columns(fields: &[Field], names: &[String]) -> Result<Vec<usize>> {
    positions(fields, names).map_err(|error| match error.class() {
        "COLUMN_ALREADY_EXISTS" => error,
        _ => Error::new("COLUMN_NOT_FOUND", error.message()),
    })
}

/// Of a temporary view, and of a table whose log has its statistics, it only checks the names.
pub fn analyze(scope: &Scope, name: &Name, measured: &Measured) -> Result<()> {
    let (key, object) = require(scope, name)?;
    if object.is_view() && !key.is_temporary() {
        let message = format!("`{name}` is a view, which has no statistics.");
        return Err(Error::new("UNSUPPORTED_FEATURE.ANALYZE_VIEW", message));
    }
    let fields = fields_of(&scope.analyze(&Query::table(name.clone()))?.plan);
    let is_flat = |field: &&Field| !field.data_type.is_nested() && field.data_type.is_orderable();
    let columns: Vec<&Field> = match measured {
        Measured::Bytes | Measured::Rows => Vec::new(),
        Measured::AllColumns => fields.iter().filter(is_flat).collect(),
        Measured::Columns(names) => {
            named_columns(&fields, names)?.iter().map(|at| &fields[*at]).collect()
        }
    };
    if let Some(Field { name, data_type, .. }) = columns.iter().find(|field| !is_flat(field)) {
        let message =
            format!("There are no statistics for the {} of `{name}`.", data_type.quoted());
        return Err(Error::new("UNSUPPORTED_FEATURE.ANALYZE_UNSUPPORTED_COLUMN_TYPE", message));
    }
    let has_own_statistics = object.is_view() || scope.find_lake(name)?.is_some();
    let Some(table) = object.stored().filter(|_| !has_own_statistics) else { return Ok(()) };
    let bytes = table.size_in_bytes(&scope.settings)?;
    let counted = match measured {
        Measured::Bytes => Statistics::default(),
        _ => measure(scope, name, &columns)?,
    };
    table.alter(|described| {
        // What was measured of the same files still holds.
        let is_current = |old: &Statistics| {
            old.bytes == bytes && counted.rows.is_none_or(|it| old.rows == Some(it))
        };
        let mut statistics = described.statistics.take().filter(is_current).unwrap_or_default();
        (statistics.bytes, statistics.rows) = (bytes, counted.rows.or(statistics.rows));
        statistics.columns.extend(counted.columns);
        described.statistics = Some(statistics);
        Ok(())
    })
}

fn call(function: &str, argument: Expression) -> Expression {
    let call = Arc::new(FunctionCall::plain(Name::new(function)));
    Expression::new(ExpressionKind::Call(call), [argument], Span::default())
}

/// The aggregates for one column, in the order of the fields of its summary.
fn aggregates(Field { name, data_type, .. }: &Field) -> [Expression; 6] {
    let leaf = |kind| Expression::leaf(kind, Span::default());
    let column = || leaf(ExpressionKind::Column(Name::new(Arc::clone(name))));
    let (distinct, values) = (call("approx_count_distinct", column()), call("count", column()));
    if data_type.repr() == Repr::Bytes {
        let none = || leaf(ExpressionKind::Literal(Value::Null, DataType::Null));
        let length = || call("octet_length", column());
        return [
            distinct,
            values,
            none(),
            none(),
            call("ceil", call("avg", length())),
            call("max", length()),
        ];
    }
    let width = || {
        leaf(ExpressionKind::Literal(Value::Int(data_type.repr().width() as i128), DataType::Int))
    };
    [distinct, values, call("min", column()), call("max", column()), width(), width()]
}

fn measure(scope: &Scope, table: &Name, columns: &[&Field]) -> Result<Statistics> {
    let one =
        Expression::leaf(ExpressionKind::Literal(Value::Int(1), DataType::Int), Span::default());
    let items =
        [call("count", one)].into_iter().chain(columns.iter().flat_map(|it| aggregates(it)));
    let select = Select::plain(items.collect(), Query::table(table.clone()));
    let types = vec![&DataType::String; select.items.len()];
    let query = Query::new(Relation::Select(Box::new(select)), table.span);
    let row = single_row(scope, scope.analyze_closed(&query)?, &types, table.span)?;
    let text =
        |value: &Value| value.datum().as_str().ok().filter(|_| !value.is_null()).map(str::to_owned);
    let count = |value: &Value| text(value)?.parse::<u64>().ok();
    let rows = count(&row[0]).unwrap_or_default();
    let summary =
        |[distinct, values, min, max, mean_length, max_length]: &[Value; 6]| ColumnSummary {
            distinct: count(distinct).min(count(values)),
            nulls: count(values).map(|values| rows - values),
            min: text(min),
            max: text(max),
            mean_length: count(mean_length),
            max_length: count(max_length),
        };
    let names = columns.iter().map(|column| column.name.to_string());
    let columns = names.zip(row[1..].as_chunks().0.iter().map(summary)).collect();
    Ok(Statistics { bytes: 0, rows: Some(rows), columns })
}
