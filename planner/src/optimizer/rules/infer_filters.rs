//! Carries comparisons with constants across a join's equalities: `a = b AND a < 5` gives `b < 5`.

use firesteel_plan::logical::{JoinKind, NamedExpr, Node, Plan};
use firesteel_plan::{ColumnId, Expr, Op};
use firesteel_types::{CompareOp, Result, with_stack};
use rustc_hash::FxHashSet;

use crate::optimizer::equivalence::Equivalence;
use crate::optimizer::executor::Optimizer;
use crate::optimizer::expressions::is_constant;

pub fn apply(plan: &Plan, _: &Optimizer<'_>) -> Result<Option<Plan>> {
    Ok(infer(plan, false))
}

/// Goes top down. The topmost of adjacent inner joins knows all that the `covered` others do.
fn infer(plan: &Plan, covered: bool) -> Option<Plan> {
    let is_inner = matches!(plan.node(), Node::Join { kind: JoinKind::Inner, .. });
    let here = if covered && is_inner { None } else { infer_at_join(plan) };
    let covers = is_inner || (covered && matches!(plan.node(), Node::Filter { .. }));
    here.as_ref().unwrap_or(plan).map_inputs(&mut |input| infer(input, covers)).or(here)
}

fn infer_at_join(plan: &Plan) -> Option<Plan> {
    let Node::Join { kind, condition, left, right, .. } = plan.node() else { return None };
    if matches!(kind, JoinKind::RightOuter | JoinKind::FullOuter) {
        return None;
    }
    let mut known = Knowledge::default();
    known.learn(condition);
    known.learn_below(left);
    known.learn_below(right);
    match kind {
        JoinKind::Inner | JoinKind::LeftSemi => plan.map_inputs(&mut |side| known.restrict(side)),
        _ => Some(plan.with_inputs([left.clone(), known.restrict(right)?])),
    }
}

/// What holds in each pair of rows that a join matches.
#[derive(Default)]
struct Knowledge<'a> {
    equal: Equivalence,
    /// Each has a column as its first argument and constants as the others.
    tests: Vec<(ColumnId, &'a Expr)>,
}

impl<'a> Knowledge<'a> {
    fn learn(&mut self, condition: &'a Expr) {
        for term in condition.conjuncts() {
            if let Some((a, b)) = term.as_equal_columns() {
                self.equal.unite(a, b);
            } else if let (Op::Compare(_) | Op::In, [value, others @ ..]) = (&term.op, &*term.args)
                && let Some(column) = value.as_column()
                && term.op != Op::Compare(CompareOp::NotEq)
                && others.iter().all(is_constant)
            {
                self.tests.push((column, term));
            }
        }
    }

    fn learn_below(&mut self, plan: &'a Plan) {
        with_stack(|| match plan.node() {
            Node::Filter { condition, input } => {
                self.learn(condition);
                self.learn_below(input);
            }
            Node::Project { columns, input } | Node::Aggregate { keys: columns, input, .. } => {
                for NamedExpr { id, expr, .. } in columns {
                    self.equal.unite(*id, expr.as_column().unwrap_or(*id));
                }
                // An aggregate without keys has a row even if none passed the filters below.
                if !columns.is_empty() {
                    self.learn_below(input);
                }
            }
            Node::Extend { input, .. }
            | Node::Sort { input, .. }
            | Node::Limit { input, .. }
            | Node::Hint { input, .. } => self.learn_below(input),
            Node::Join {
                kind: JoinKind::Inner | JoinKind::LeftSemi,
                condition,
                left,
                right,
                ..
            } => {
                self.learn(condition);
                self.learn_below(left);
                self.learn_below(right);
            }
            Node::Join { kind: JoinKind::RightOuter | JoinKind::FullOuter, .. } => {}
            Node::Join { left, .. } => self.learn_below(left),
            _ => {}
        });
    }

    fn restrict(&self, side: &Plan) -> Option<Plan> {
        let mut present: FxHashSet<_> =
            self.tests.iter().map(|(column, test)| (*column, &test.op, &test.args[1..])).collect();
        let mut terms = Vec::new();
        for (source, test) in &self.tests {
            let class = self.equal.class_of(*source);
            for column in class.iter().filter_map(|id| side.column(*id)) {
                if present.insert((column.id, &test.op, &test.args[1..])) {
                    terms.push(test.with_args([&[column.expr()], &test.args[1..]].concat()));
                }
            }
        }
        (!terms.is_empty()).then(|| side.filter(terms))
    }
}
