//! Copies a plan, giving new ids to the columns that it defines.

use firesteel_plan::logical::{JoinKind, Node, Plan};
use firesteel_plan::{ColumnId, Expr};
use firesteel_types::DataType;

use crate::QueryContext;
use crate::optimizer::expressions::{Substitution, substitute_in};

/// The copy has its columns in the same order. Subqueries keep their own ids.
pub fn renumber(plan: &Plan, context: &QueryContext) -> Plan {
    let mut renamed = Substitution::default();
    let copy = plan.transform_up(&mut |plan| {
        let mut node = substitute_in(plan, &renamed).node().clone();
        let mut define = |id: &mut ColumnId, data_type: &DataType, new: Option<ColumnId>| {
            let new = new.unwrap_or_else(|| context.new_column());
            renamed.insert(std::mem::replace(id, new), Expr::column(new, data_type.clone()));
        };
        let attributes = match &mut node {
            Node::Scan { columns, .. } => columns.iter_mut().map(|(_, column)| column).collect(),
            Node::Values { columns, .. }
            | Node::Expand { columns, .. }
            | Node::Apply { columns, .. }
            | Node::Union { columns, .. } => columns.iter_mut().collect(),
            Node::Window { window, .. } => {
                window.calls.iter_mut().map(|call| &mut call.column).collect()
            }
            Node::Range { column, .. }
            | Node::Repeat { position: column, .. }
            | Node::Join { kind: JoinKind::Mark(column), .. } => {
                vec![column]
            }
            _ => vec![],
        };
        for column in attributes {
            define(&mut column.id, &column.data_type, None);
        }
        if let Node::Aggregate { calls, .. } = &mut node {
            calls.iter_mut().for_each(|call| define(&mut call.id, &call.data_type, None));
        }
        if let Node::Project { columns, input }
        | Node::Extend { columns, input }
        | Node::Aggregate { keys: columns, input, .. } = &mut node
        {
            for (column, old) in columns.iter_mut().zip(plan.expressions()) {
                let passed = column.expr.as_column().filter(|_| old.as_column() == Some(column.id));
                let passed = passed.filter(|id| input.column(*id).is_some());
                define(&mut column.id, &column.expr.data_type, passed);
            }
        }
        Some(Plan::new(node))
    });
    copy.unwrap_or_else(|| plan.clone())
}
