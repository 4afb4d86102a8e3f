//! Computes a repeated part of a projection or an aggregate once, in a projection below.

use firesteel_functions::Evaluation;
use firesteel_plan::logical::{NamedExpr, Node, Plan};
use firesteel_plan::{Expr, Op};
use firesteel_types::{DataType, Result, with_stack};
use rustc_hash::FxHashMap;

use crate::QueryContext;
use crate::optimizer::executor::Optimizer;
use crate::optimizer::expressions::{ColumnSet, can_fail_itself, is_cheap, named, uses_any};

pub fn apply(plan: &Plan, optimizer: &Optimizer<'_>) -> Result<Option<Plan>> {
    Ok(plan.transform_up(&mut |plan| hoist(plan, optimizer.context)))
}

fn hoist(plan: &Plan, context: &QueryContext) -> Option<Plan> {
    let (input, always): (_, Vec<&Expr>) = match plan.node() {
        Node::Project { input, .. } => (input, plan.expressions()),
        Node::Aggregate { keys, calls, input } => {
            let first = calls.iter().flat_map(|call| match &call.filter {
                Some(filter) => std::slice::from_ref(filter),
                None => call.args.as_slice(),
            });
            (input, keys.iter().map(|key| &key.expr).chain(first).collect())
        }
        _ => return None,
    };
    if plan.expressions().iter().all(|expr| is_cheap(expr)) {
        return None;
    }
    let mut parts = Parts::default();
    let roots: Vec<_> = plan.expressions().into_iter().map(|expr| parts.number(expr)).collect();
    for expr in always {
        let number = parts.number(expr);
        parts.mark_always_evaluated(number);
    }
    roots.iter().for_each(|root| parts.all[*root].uses += 1);

    // Parts are numbered after their arguments, so each is rebuilt from finished ones.
    let mut layers: Vec<Vec<NamedExpr>> = Vec::new();
    let mut rebuilt: Vec<(Expr, usize)> = Vec::with_capacity(parts.all.len());
    for part in &parts.all {
        let layer = part.args.iter().map(|arg| rebuilt[*arg].1).max().unwrap_or(0);
        let expr = match layer {
            0 => part.expr.clone(),
            _ => part
                .expr
                .with_args(part.args.iter().map(|arg| rebuilt[*arg].0.clone()).collect::<Vec<_>>()),
        };
        if part.uses > 1 && part.is_always_evaluated() && part.movable && !is_cheap(part.expr) {
            let column = named("common", expr, context);
            rebuilt.push((column.column(), layer + 1));
            layers.resize_with(layers.len().max(layer + 1), Vec::new);
            layers[layer].push(column);
        } else {
            rebuilt.push((expr, layer));
        }
    }
    if layers.is_empty() {
        return None;
    }
    let input = layers.into_iter().fold(input.clone(), |input, layer| input.extend(layer));
    let mut roots = roots.into_iter();
    let node = plan.map_expressions(&mut |_| Some(rebuilt[roots.next()?].0.clone()))?;
    Some(node.with_inputs([input]))
}

/// The distinct subexpressions of a node.
#[derive(Default)]
struct Parts<'a> {
    all: Vec<Part<'a>>,
    numbers: FxHashMap<(&'a Op, Option<&'a DataType>, Vec<usize>), usize>,
    /// By the address of their arguments, so that each copy of a large call is not gone through.
    large_calls: FxHashMap<*const Expr, usize>,
    /// The columns that a `Let` defines.
    held: ColumnSet,
}

struct Part<'a> {
    expr: &'a Expr,
    args: Vec<usize>,
    /// How often the node and the other distinct parts use this part.
    uses: usize,
    /// The surest of its uses.
    reach: Reach,
    can_fail: bool,
    movable: bool,
}

/// How sure it is that a part is evaluated for a row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    /// Only under a condition, as a branch of a `CASE` is.
    Conditional,
    /// Unless it can fail: then other arguments of a call decide, as `n` does in `n + int(s)`.
    UnlessItCanFail,
    Always,
}

impl Part<'_> {
    /// Whether computing it first adds no work and no error.
    fn is_always_evaluated(&self) -> bool {
        self.reach == Reach::Always || self.reach == Reach::UnlessItCanFail && !self.can_fail
    }
}

impl<'a> Parts<'a> {
    fn number(&mut self, expr: &'a Expr) -> usize {
        const MANY_ARGUMENTS: usize = 16;
        if expr.args.len() < MANY_ARGUMENTS {
            return self.number_by_arguments(expr);
        }
        let known = self.large_calls.get(&expr.args.as_ptr()).copied();
        known.filter(|number| self.all[*number].expr == expr).unwrap_or_else(|| {
            let number = self.number_by_arguments(expr);
            self.large_calls.insert(expr.args.as_ptr(), number);
            number
        })
    }

    fn number_by_arguments(&mut self, expr: &'a Expr) -> usize {
        if let Op::Let(id) = expr.op {
            self.held.insert(id);
        }
        let args: Vec<_> = with_stack(|| expr.args.iter().map(|arg| self.number(arg)).collect());
        // The id of a column says its type, which may be a struct of many fields.
        let data_type = expr.as_column().is_none().then_some(&expr.data_type);
        let key = (&expr.op, data_type, args.clone());
        *self.numbers.entry(key).or_insert_with(|| {
            args.iter().for_each(|arg| self.all[*arg].uses += 1);
            let movable = match &expr.op {
                Op::Column(id) => !self.held.contains(id),
                Op::Variable(_) => false,
                Op::Lambda { .. } => {
                    let is_closed = !uses_any(expr, |id| self.held.contains(&id));
                    is_closed && expr.is_deterministic() && !expr.has_free_variable()
                }
                Op::Call(call) if !call.deterministic => false,
                _ => args.iter().all(|arg| self.all[*arg].movable),
            };
            let can_fail = can_fail_itself(expr) || args.iter().any(|arg| self.all[*arg].can_fail);
            self.all.push(Part {
                expr,
                args,
                uses: 0,
                reach: Reach::Conditional,
                can_fail,
                movable,
            });
            self.all.len() - 1
        })
    }

    fn mark_always_evaluated(&mut self, number: usize) {
        let mut pending = vec![(number, Reach::Always)];
        while let Some((number, reach)) = pending.pop() {
            let part = &mut self.all[number];
            // A lambda is no value, and its body runs only if there are elements.
            if reach > part.reach && !matches!(part.expr.op, Op::Lambda { .. }) {
                part.reach = reach;
                let args = part.args.iter().zip(reach_of_arguments(part.expr));
                pending.extend(args.map(|(arg, own)| (*arg, own.min(reach))));
            }
        }
    }
}

/// For each argument, how sure it is to be evaluated when `expr` is.
fn reach_of_arguments(expr: &Expr) -> Vec<Reach> {
    let evaluation = match &expr.op {
        Op::And | Op::Or | Op::Case | Op::Coalesce | Op::In => return vec![Reach::Always],
        Op::Call(call) => call.evaluation(&expr.args),
        Op::Compare(_) => Evaluation::UntilNull(vec![0, 1]),
        _ => Evaluation::UntilNull(vec![]),
    };
    let never_spares = |guard: &usize| {
        matches!(evaluation, Evaluation::UntilNull(_))
            && expr.args[*guard].as_literal().is_some_and(|value| !value.is_null())
    };
    let reach = |position| {
        let is_sure = evaluation != Evaluation::Forgiving
            && evaluation.guards_of(position).iter().all(never_spares);
        if is_sure { Reach::Always } else { Reach::UnlessItCanFail }
    };
    (0..expr.args.len()).map(reach).collect()
}
