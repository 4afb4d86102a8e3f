//! Makes operators compare, group, sort and divide by the collation keys of their values.

use firesteel_functions::collation::{AggregateInput, KeyedAggregate, key_type};
use firesteel_functions::{Accumulator, Argument, EvalMode, Nulls, WindowFunction};
use firesteel_plan::logical::{AggregateCall, Hint, NamedExpr, Node, Plan};
use firesteel_plan::{Call, Expr, FrameEdge, Op, Subquery, SubqueryKind, Window, WindowCall};
use firesteel_types::{DataType, Result, with_stack};

use crate::QueryContext;
use crate::optimizer::executor::try_transform_up;
use crate::optimizer::expressions::{accumulate, named, new_attribute};

pub fn in_plan(plan: &Plan, context: &QueryContext) -> Result<Plan> {
    let rewritten = try_transform_up(plan, &mut |plan| {
        let mut outcome = Ok(());
        let compared = plan.map_expressions(&mut |expr| {
            expr.transform_up(&mut |part| {
                in_comparison(part, context).map_err(|error| outcome = Err(error)).ok()?
            })
        });
        outcome?;
        in_node(compared.as_ref().unwrap_or(plan), context).map(Some)
    })?;
    Ok(rewritten.unwrap_or_else(|| plan.clone()))
}

fn is_collated(value: &Expr) -> bool {
    value.data_type.non_binary_collation().is_some()
}

fn call(function: &str, value: Expr, result: DataType) -> Expr {
    let (call, span) = (Call::new(function, EvalMode::Ansi, Nulls::Propagate, false), value.span);
    Expr::new(Op::Call(call), [value], result).at(span)
}

/// What compares by its bytes as `value` does by its collations.
fn key(value: &Expr) -> Expr {
    match is_collated(value) {
        true => call("$collation_key", value.clone(), key_type(&value.data_type)),
        false => value.clone(),
    }
}

fn in_comparison(expr: &Expr, context: &QueryContext) -> Result<Option<Expr>> {
    let with_keys = || expr.with_args(Vec::from_iter(expr.args.iter().map(key)));
    let compares_collated = expr.args.iter().any(is_collated);
    Ok(match &expr.op {
        Op::Compare(_) | Op::NullSafeEq | Op::In => compares_collated.then(with_keys),
        Op::Subquery(Subquery { kind, plan }) => {
            let mut plan = with_stack(|| in_plan(plan, context))?;
            if *kind == SubqueryKind::In && compares_collated {
                let keys = plan.output().iter().map(|it| named(&it.name, key(&it.expr()), context));
                plan = plan.project(keys.collect());
            }
            Some(Expr { op: Op::Subquery(Subquery { kind: *kind, plan }), ..with_keys() })
        }
        _ => None,
    })
}

fn in_node(plan: &Plan, context: &QueryContext) -> Result<Plan> {
    let mut node = plan.node().clone();
    let keys: Vec<&mut Expr> = match &mut node {
        Node::Aggregate { keys, calls, input } => return aggregate(keys, calls, input, context),
        Node::Sort { keys, .. } => keys.iter_mut().map(|key| &mut key.value).collect(),
        Node::Hint { hint: Hint::Join(_) | Hint::Coalesce(_), .. } => vec![],
        Node::Hint { keys, .. } => keys.iter_mut().collect(),
        Node::Window { window: Window { partition_by, order_by, calls }, .. } => {
            for call in calls {
                if let WindowFunction::Accumulate(accumulator) = &mut call.function {
                    accumulate_keys(accumulator, &mut call.args)?;
                }
            }
            partition_by.iter_mut().chain(order_by.iter_mut().map(|key| &mut key.value)).collect()
        }
        _ => vec![],
    };
    keys.into_iter().for_each(|value| *value = key(value));
    Ok(Plan::new(node))
}

/// Groups by collation keys, and keeps one of the values of each group.
fn aggregate(
    keys: &[NamedExpr],
    calls: &[AggregateCall],
    input: &Plan,
    context: &QueryContext,
) -> Result<Plan> {
    let needs_work = |call: &AggregateCall| call.args.iter().any(is_collated);
    if !keys.iter().any(|key| is_collated(&key.expr)) && !calls.iter().any(needs_work) {
        return Ok(input.aggregate(keys.to_vec(), calls.to_vec()));
    }
    // A key may be needed twice, and may be random.
    let held = Vec::from_iter(keys.iter().map(|key| named(&key.name, key.expr.clone(), context)));
    let mut input = input.extend(held.clone());
    let (mut new_keys, mut new_calls, mut output) = (vec![], vec![], vec![]);
    for (old, value) in keys.iter().zip(held.iter().map(NamedExpr::column)) {
        let new = named(&old.name, key(&value), context);
        let mut kept = new.column();
        if is_collated(&value) {
            let any = accumulate(Accumulator::AnyValue, value, context);
            kept = any.column();
            new_calls.push(any);
        }
        new_keys.push(new);
        output.push(NamedExpr { expr: kept, ..old.clone() });
    }
    for mut call in calls.iter().cloned() {
        if call.distinct && call.accumulator == Accumulator::Count {
            call.args = call.args.iter().map(key).collect();
        } else if call.distinct {
            input = with_one_spelling(&mut call, &new_keys, input, context);
        }
        accumulate_keys(&mut call.accumulator, &mut call.args)?;
        output.push(call.defined_as(call.column()));
        new_calls.push(call);
    }
    Ok(input.aggregate(new_keys, new_calls).project(output))
}

/// Gives a `DISTINCT` call the same bytes for all values of a group that are equal.
fn with_one_spelling(
    call: &mut AggregateCall,
    groups: &[NamedExpr],
    mut input: Plan,
    context: &QueryContext,
) -> Plan {
    let mut spelt: Vec<(Expr, Expr)> = Vec::new();
    for arg in call.args.iter_mut().filter(|it| is_collated(it) && !it.free_columns().is_empty()) {
        if let Some((_, column)) = spelt.iter().find(|(written, _)| written == arg) {
            *arg = column.clone();
            continue;
        }
        let value = call.filter.as_ref().map_or(arg.clone(), |filter| arg.only_where(filter));
        let partition_by = groups.iter().map(|group| group.expr.clone()).chain([key(&value)]);
        let column = new_attribute("value", &value.data_type, context);
        let first = WindowCall {
            column: column.clone(),
            function: WindowFunction::Nth { index: 0, skips_nulls: false },
            args: vec![value.clone()],
            filter: None,
            frame: [FrameEdge::Unbounded, FrameEdge::Unbounded],
            span: call.span,
        };
        let partition_by = partition_by.map(sortable).collect();
        input = input.window(Window { partition_by, order_by: vec![], calls: vec![first] });
        spelt.push((std::mem::replace(arg, column.expr()), column.expr()));
    }
    input
}

/// A group's key may hold a map, which a window cannot sort by.
fn sortable(key: Expr) -> Expr {
    if !key.data_type.is_nested() || key.data_type.is_orderable() {
        return key;
    }
    let data_type = key.data_type.clone();
    call("$bytes", call("$normalize", key, data_type), DataType::Binary)
}

/// Replaces an accumulator that compares its arguments with one that compares their keys.
fn accumulate_keys(accumulator: &mut Accumulator, args: &mut Vec<Expr>) -> Result<()> {
    let Some(collated) = args.iter().find(|arg| is_collated(arg)) else { return Ok(()) };
    let keyed = KeyedAggregate::of(accumulator).map_err(|error| error.at(collated.span))?;
    let Some(KeyedAggregate { function, inputs }) = keyed else { return Ok(()) };
    let (known, mode) = match accumulator {
        Accumulator::Custom { args, mode, .. } => (args.clone(), *mode),
        _ => (vec![Argument::of(args[0].data_type.clone())], EvalMode::Ansi),
    };
    let input = |input: AggregateInput| match input {
        AggregateInput::Key(at) if is_collated(&args[at]) => {
            (key(&args[at]), Argument::of(key_type(&args[at].data_type)))
        }
        AggregateInput::Key(at) | AggregateInput::Value(at) => {
            (args[at].clone(), known[at].clone())
        }
    };
    let (values, arguments) = inputs.into_iter().map(input).unzip();
    *args = values;
    *accumulator = Accumulator::Custom { name: function.into(), args: arguments, mode };
    Ok(())
}
