//! A write as a plan: its rows are fitted to the table's columns, and laid out as its files need.

mod arrange;
mod assign;
mod changes;
mod clause_values;
mod rules;

use std::sync::Arc;

use firesteel_functions::{EvalMode, Nulls};
use firesteel_plan::logical::{Attribute, Hint, Node, Plan, SortKey, WriteMethod, WriteTarget};
use firesteel_plan::{Call, Expr, Op};
use firesteel_types::{Buckets, DataType, Field, FileLayout, Result, Settings, Value};

pub use self::arrange::{Arrangement, RowOrder, RowTerm, arrange_rows};
pub use self::assign::{Assignment, Conversion, assign};
pub use self::rules::{RowCheck, TableRules, plan_changed_rows, plan_inserted_rows};
use crate::QueryContext;
use crate::field_names::positions;

/// Hands the columns of `rows` to the writer of the table `name`, which has this `layout`. The plan
/// gives the receipts. Before it runs, the target's writer must be set in the context's resources.
pub fn plan_write(
    rows: &Plan,
    name: &str,
    layout: Option<&FileLayout>,
    context: &mut QueryContext,
) -> Result<(Plan, WriteTarget)> {
    let mut values = Vec::from_iter(rows.output().iter().map(Attribute::expr));
    let (input, method) = match layout {
        Some(layout) => lay_out(rows, layout, &mut values)?,
        None => (rows.clone(), WriteMethod::AsTheyCome),
    };
    let writer = context.resources.reserve_operator();
    let target = WriteTarget { writer, name: name.into(), method };
    let (id, data_type) = (context.new_column(), DataType::Binary);
    let receipt = Attribute { id, name: "receipt".into(), data_type, nullable: true };
    Ok((Plan::new(Node::Write { target: target.clone(), values, receipt, input }), target))
}

/// For a table with buckets, it adds each row's to `values`.
fn lay_out(
    rows: &Plan,
    layout: &FileLayout,
    values: &mut Vec<Expr>,
) -> Result<(Plan, WriteMethod)> {
    let field = |column: &Attribute| Field::new(Arc::clone(&column.name), column.data_type.clone());
    let fields = Vec::from_iter(rows.output().iter().map(field));
    let columns = |at: &[usize]| Vec::from_iter(at.iter().map(|at| rows.output()[*at].expr()));
    let mut partition_by = positions(&fields, &layout.partition_by)?;
    partition_by.retain(|at| !is_constant(rows, *at));
    let mut order = columns(&partition_by);
    let input = match &layout.buckets {
        None if rows.has_requested_partitions() => rows.clone(),
        None if is_one_partition(rows) => rows.hinted(Hint::Coalesce(1), vec![]),
        None => return Ok((rows.clone(), WriteMethod::AvoidingSmallFiles { partition_by })),
        Some(Buckets { count, columns: hashed, sorted_by }) => {
            let mut keys = columns(&positions(&fields, hashed)?);
            let bucket = match layout.has_hive_buckets {
                true => remainder_of_hash("$hive_hash", keys.clone(), *count),
                false => hash_partition(keys.clone(), *count),
            };
            if layout.has_hive_buckets || *count > Settings::MAX_PARTITIONS {
                // A task then has several buckets, but each bucket still has one task.
                keys = vec![bucket.clone()];
                order.push(bucket.clone());
            }
            order.extend(columns(&positions(&fields, sorted_by)?));
            values.push(bucket);
            let tasks = (*count).min(Settings::MAX_PARTITIONS);
            rows.hinted(Hint::Repartition(Some(tasks)), keys)
        }
    };
    // The sort is stable, so the rows of each file keep the order that the query gave them.
    let keys = Vec::from_iter(order.into_iter().map(SortKey::ascending));
    let sorted = match keys.is_empty() {
        true => input,
        false => Plan::new(Node::Sort { keys, is_global: false, input }),
    };
    Ok((sorted, WriteMethod::AsTheyCome))
}

/// Whether Spark has the rows in one partition, as the query has asked. It sorts those where they
/// are, whereas a sort here divides them anew.
fn is_one_partition(mut rows: &Plan) -> bool {
    loop {
        rows = match rows.node() {
            Node::Project { input, .. }
            | Node::Extend { input, .. }
            | Node::Filter { input, .. }
            | Node::Sort { input, .. } => input,
            Node::Hint { hint: Hint::Coalesce(1) | Hint::Repartition(Some(1)), .. } => return true,
            _ => return false,
        };
    }
}

/// As a column is that has its value in a `PARTITION` clause.
fn is_constant(rows: &Plan, column: usize) -> bool {
    matches!(rows.node(), Node::Project { columns, .. } if columns[column].expr.as_literal().is_some())
}

/// Which of `count` partitions or buckets Spark gives a row with these `keys`.
pub(crate) fn hash_partition(keys: Vec<Expr>, count: u32) -> Expr {
    remainder_of_hash("hash", keys, count)
}

fn remainder_of_hash(function: &str, keys: Vec<Expr>, count: u32) -> Expr {
    let hash = call(function, Nulls::Never, keys, DataType::Int);
    let count = Expr::literal(Value::Int(count.into()), DataType::Int);
    call("pmod", Nulls::Propagate, vec![hash, count], DataType::Int)
}

fn call(name: &str, nulls: Nulls, args: Vec<Expr>, result: DataType) -> Expr {
    Expr::new(Op::Call(Call::new(name, EvalMode::Ansi, nulls, true)), args, result)
}
