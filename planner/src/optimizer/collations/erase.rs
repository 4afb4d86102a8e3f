//! Takes the collations out of a plan's types, once its operators have no more use for them.

use firesteel_functions::collation::Usage;
use firesteel_functions::{Accumulator, EvalMode, WindowFunction};
use firesteel_plan::logical::{Node, Plan};
use firesteel_plan::{Expr, Op, Subquery};
use firesteel_types::{DataType, with_stack};

pub fn in_plan(plan: &Plan) -> Plan {
    let erased = plan.transform_up(&mut |plan| {
        let within = plan.map_expressions(&mut |expr| Some(in_expr(expr)));
        let mut node = within.as_ref().unwrap_or(plan).node().clone();
        for data_type in declared_types(&mut node) {
            *data_type = data_type.without_collations();
        }
        Some(Plan::new(node))
    });
    erased.unwrap_or_else(|| plan.clone())
}

/// The types in `node` that are not those of its expressions.
fn declared_types(node: &mut Node) -> Vec<&mut DataType> {
    let mut types = Vec::new();
    match node {
        Node::Scan { columns, .. } => {
            types.extend(columns.iter_mut().map(|(_, column)| &mut column.data_type));
        }
        Node::Values { columns, .. }
        | Node::Expand { columns, .. }
        | Node::Union { columns, .. }
        | Node::Apply { columns, .. } => {
            types.extend(columns.iter_mut().map(|column| &mut column.data_type));
        }
        Node::Aggregate { calls, .. } => {
            for call in calls {
                types.push(&mut call.data_type);
                types.extend(argument_types(&mut call.accumulator));
            }
        }
        Node::Window { window, .. } => {
            for call in &mut window.calls {
                types.push(&mut call.column.data_type);
                if let WindowFunction::Accumulate(accumulator) = &mut call.function {
                    types.extend(argument_types(accumulator));
                }
            }
        }
        _ => {}
    }
    types
}

fn argument_types(accumulator: &mut Accumulator) -> Vec<&mut DataType> {
    match accumulator {
        Accumulator::Custom { name, args, .. }
            if Usage::of(name, args.len()) == Usage::Compares =>
        {
            vec![]
        }
        Accumulator::Custom { args, .. } => args.iter_mut().map(|it| &mut it.data_type).collect(),
        _ => vec![],
    }
}

fn in_expr(expr: &Expr) -> Expr {
    let mut args = Vec::from_iter(expr.args.iter().map(|arg| with_stack(|| in_expr(arg))));
    let (mut op, data_type) = (expr.op.clone(), expr.data_type.without_collations());
    let is_noop = match &op {
        Op::Cast(_) => true,
        Op::Call(call) => &*call.name == "collate",
        _ => false,
    };
    if is_noop && args[0].data_type == data_type {
        return args.swap_remove(0);
    }
    match &mut op {
        Op::Subquery(Subquery { plan, .. }) => *plan = with_stack(|| in_plan(plan)),
        // Its argument is a bare NULL.
        Op::Call(call) if &*call.name == "collate" => return Expr::null(data_type),
        Op::Call(call) => {
            let types = Vec::from_iter(expr.args.iter().map(|arg| &arg.data_type));
            if Usage::keeps_collations(&call.name, &types) {
                args = args.into_iter().zip(types).map(|(arg, to)| collated(arg, to)).collect();
            }
        }
        _ => {}
    }
    Expr::new(op, args, data_type).at(expr.span)
}

/// An argument with the collations that it had, which the function's kernel needs.
fn collated(arg: Expr, to: &DataType) -> Expr {
    let span = arg.span;
    match &arg.op {
        _ if to.non_binary_collation().is_none() => arg,
        Op::Literal(_) => Expr { data_type: to.clone(), ..arg },
        Op::Lambda { .. } => {
            Expr::new(arg.op.clone(), [collated(arg.args[0].clone(), to)], to.clone()).at(span)
        }
        _ => Expr::new(Op::Cast(EvalMode::Ansi), [arg], to.clone()).at(span),
    }
}
