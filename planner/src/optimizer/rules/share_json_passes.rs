//! Has the constant paths into one JSON text, in one node, read it in one pass.
//!
//! Each becomes a field of the same call, which a later rule then computes once.

use std::sync::Arc;

use firesteel_functions::Nulls;
use firesteel_plan::logical::{Node, Plan};
use firesteel_plan::{Call, Expr, Op};
use firesteel_types::{DataType, Field, Result, Value};
use rustc_hash::FxHashMap;

use crate::optimizer::executor::Optimizer;

pub fn apply(plan: &Plan, _: &Optimizer<'_>) -> Result<Option<Plan>> {
    Ok(plan.transform_up(&mut share))
}

/// The function that takes several such paths, and the text.
type Pass = (&'static str, Expr);

/// The pass that `expr` needs, its path and its call.
fn as_search(expr: &Expr) -> Option<(Pass, &Expr, &Call)> {
    let (Op::Call(call), [text, path]) = (&expr.op, &*expr.args) else { return None };
    let function = match &*call.name {
        "get_json_object" => "$json_paths",
        "$json_field" => "$json_fields",
        _ => return None,
    };
    let is_constant = path.as_literal().is_some_and(|path| !path.is_null());
    (is_constant && text.is_deterministic() && !text.has_free_variable())
        .then(|| ((function, text.clone()), path, call))
}

fn share(plan: &Plan) -> Option<Plan> {
    if !matches!(plan.node(), Node::Project { .. } | Node::Aggregate { .. }) {
        return None;
    }
    let mut passes = FxHashMap::<Pass, Vec<Expr>>::default();
    for expr in plan.expressions() {
        expr.visit(&mut |part| {
            if let Some((pass, path, _)) = as_search(part) {
                let paths = passes.entry(pass).or_default();
                paths.extend((!paths.contains(path)).then(|| path.clone()));
            }
        });
    }
    passes.retain(|_, paths| paths.len() > 1);
    if passes.is_empty() {
        return None;
    }
    let mut shared = FxHashMap::<Pass, Expr>::default();
    plan.map_expressions(&mut |expr| {
        expr.replace(&mut |part| {
            let (pass, path, call) = as_search(part)?;
            let paths = passes.get(&pass)?;
            let position = Value::new(paths.iter().position(|known| known == path)? as i32);
            let called = |name, nulls| Op::Call(Call::new(name, call.mode, nulls, false));
            let all = shared.entry(pass).or_insert_with_key(|(function, text)| {
                let fields =
                    (1..=paths.len()).map(|at| Field::new(format!("col{at}"), DataType::String));
                let args = Arc::from_iter([text].into_iter().chain(paths).cloned());
                Expr::new(
                    called(function, Nulls::Propagate),
                    args,
                    DataType::Struct(fields.collect()),
                )
            });
            let args = [all.clone(), Expr::literal(position, DataType::Int)];
            Some(Expr::new(called("$field", Nulls::PropagateOrNull), args, DataType::String))
        })
    })
}
