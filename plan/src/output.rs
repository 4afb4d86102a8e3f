//! Works out the output columns of a node.

use std::slice::from_ref;
use std::sync::Arc;

use firesteel_functions::Accumulator;

use crate::logical::{Attribute, JoinKind, NamedExpr, Node, Plan};
use crate::{ColumnList, Expr};

/// Which expressions over `input` may be NULL. A column of an enclosing query always may.
fn nullable_over(input: &Plan) -> impl Fn(&Expr) -> bool {
    |expr| expr.nullable(&|id| input.column(id).is_none_or(|column| column.nullable))
}

fn attribute(NamedExpr { id, name, expr }: &NamedExpr, nullable: bool) -> Attribute {
    Attribute { id: *id, name: Arc::clone(name), data_type: expr.data_type.clone(), nullable }
}

fn define(columns: &[NamedExpr], nullable: &dyn Fn(&Expr) -> bool) -> Vec<Attribute> {
    columns.iter().map(|column| attribute(column, nullable(&column.expr))).collect()
}

/// Most columns of a wide projection stay in their places, and need no search.
fn projected(columns: &[NamedExpr], input: &Plan) -> ColumnList {
    let nullable = |at: usize, expr: &Expr| match input.output().get(at) {
        Some(source) if expr.as_column() == Some(source.id) => source.nullable,
        _ => nullable_over(input)(expr),
    };
    columns.iter().enumerate().map(|(at, it)| attribute(it, nullable(at, &it.expr))).collect()
}

fn with_nullability(columns: &[Attribute], nullable: impl Fn(usize) -> bool) -> ColumnList {
    let columns = columns.iter().cloned().enumerate();
    columns.map(|(index, column)| Attribute { nullable: nullable(index), ..column }).collect()
}

pub fn output_of(node: &Node) -> ColumnList {
    match node {
        Node::Scan { columns, .. } => columns.iter().map(|(_, column)| column.clone()).collect(),
        Node::Values { columns, rows } => {
            with_nullability(columns, |at| rows.iter().any(|row| row[at].nullable(&|_| true)))
        }
        Node::Range { column, .. } | Node::Write { receipt: column, .. } => {
            vec![column.clone()].into()
        }
        Node::Apply { columns, .. } => columns.clone().into(),
        Node::Filter { input, .. }
        | Node::Sort { input, .. }
        | Node::Limit { input, .. }
        | Node::Fence { input, .. }
        | Node::Hint { input, .. } => input.column_list().clone(),
        Node::Project { columns, input } => projected(columns, input),
        Node::Extend { columns, input } => {
            input.column_list().followed_by(&define(columns, &nullable_over(input)))
        }
        Node::Join { kind, left, right, .. } => {
            join_output(kind, left.column_list(), right.column_list())
        }
        Node::Aggregate { keys, calls, input } => {
            let nullable = nullable_over(input);
            let results = calls.iter().map(|call| Attribute {
                id: call.id,
                name: Arc::clone(&call.name),
                data_type: call.data_type.clone(),
                nullable: match call.accumulator {
                    Accumulator::Count => false,
                    Accumulator::Custom { .. } => true,
                    _ => {
                        keys.is_empty() || call.filter.is_some() || call.args.iter().any(&nullable)
                    }
                },
            });
            define(keys, &nullable).into_iter().chain(results).collect()
        }
        Node::Expand { columns, projections, input } => {
            let nullable = nullable_over(input);
            with_nullability(columns, |at| projections.iter().any(|row| nullable(&row[at])))
        }
        Node::Repeat { position, input, .. } => input.column_list().followed_by(from_ref(position)),
        Node::Window { window, input } => {
            let results = Vec::from_iter(window.calls.iter().map(|call| call.column.clone()));
            input.column_list().followed_by(&results)
        }
        Node::Union { columns, inputs } => {
            with_nullability(columns, |at| inputs.iter().any(|input| input.output()[at].nullable))
        }
    }
}

fn join_output(kind: &JoinKind, left: &ColumnList, right: &ColumnList) -> ColumnList {
    let padded = |columns: &ColumnList| match columns.iter().all(|column| column.nullable) {
        true => columns.clone(),
        false => with_nullability(columns, |_| true),
    };
    match kind {
        JoinKind::Inner => left.followed_by(right),
        JoinKind::LeftOuter | JoinKind::Single => left.followed_by(&padded(right)),
        JoinKind::RightOuter => padded(left).followed_by(right),
        JoinKind::FullOuter => padded(left).followed_by(&padded(right)),
        JoinKind::LeftSemi | JoinKind::LeftAnti => left.clone(),
        JoinKind::Mark(mark) => left.followed_by(from_ref(mark)),
    }
}
