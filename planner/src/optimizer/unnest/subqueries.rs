//! Replaces each kind of subquery expression by a join and a column.
//!
//! As in Spark, `IN` is true where a row matches, `NOT IN` is true where none can, and both are
//! false, not NULL, everywhere else. A filter cannot tell the difference.

use firesteel_functions::Accumulator;
use firesteel_plan::logical::{Attribute, JoinKind, Node, Plan};
use firesteel_plan::{Expr, Op, Subquery, SubqueryKind};
use firesteel_types::{CompareOp, DataType, Result, with_stack};

use super::decorrelate::{Decorrelator, has_one_row};
use super::is_nested;
use crate::optimizer::SIMPLIFY;
use crate::optimizer::executor::{FirstError, Optimizer};
use crate::optimizer::expressions::{
    Substitution, accumulate, coalesce, equal, guarded, is_null, is_null_literal, named,
    new_attribute, not, substitute, uses_any,
};
use crate::optimizer::properties::{first_rows, keeps_first_row};
use crate::optimizer::renumber::renumber;
use crate::optimizer::rules::prune_columns::keep_only;
use crate::subqueries::subqueries;

/// A NOT IN reads its subquery twice, so each one that is nested in it doubles the plan. Past this
/// depth it becomes a nested loop instead.
const MAX_COPY_DEPTH: usize = 5;

/// The input of a node, to which the node's subqueries are joined one by one.
pub struct Host<'a> {
    optimizer: &'a Optimizer<'a>,
    /// As it was before any of them, to take domains from.
    base: Plan,
    pub plan: Plan,
}

/// How the outcome of an EXISTS or an IN is used.
#[derive(Clone, Copy)]
struct Usage {
    negated: bool,
    /// Rows for which it is not true are dropped.
    filters: bool,
}

impl<'a> Host<'a> {
    pub fn new(input: &Plan, optimizer: &'a Optimizer<'a>) -> Self {
        Self { optimizer, base: input.clone(), plan: input.clone() }
    }

    /// Keeps the rows that pass `term`.
    pub fn filter(&mut self, term: &Expr) -> Result<()> {
        let rest = match as_test(term) {
            Some((test, subquery, negated)) => {
                self.test(test, subquery, Usage { negated, filters: true })?
            }
            None => self.rewrite(term)?,
        };
        self.plan = self.plan.filter(vec![rest]);
        Ok(())
    }

    pub fn rewrite_node(&mut self, node: &Plan) -> Result<Plan> {
        let mut failure = FirstError::default();
        let new = node.map_expressions(&mut |expr| failure.catch(|| self.rewrite(expr).map(Some)));
        failure.or(new.unwrap_or_else(|| node.clone()))
    }

    pub fn rewrite(&mut self, expr: &Expr) -> Result<Expr> {
        self.rewrite_unless(expr, &|_| false)
    }

    /// Leaves the subqueries for which `skip` holds to another host.
    pub fn rewrite_unless(&mut self, expr: &Expr, skip: &dyn Fn(&Expr) -> bool) -> Result<Expr> {
        let mut failure = FirstError::default();
        let new = expr.replace(&mut |part| failure.catch(|| self.rewrite_part(part, skip)));
        failure.or(new.unwrap_or_else(|| expr.clone()))
    }

    fn rewrite_part(&mut self, part: &Expr, skip: &dyn Fn(&Expr) -> bool) -> Result<Option<Expr>> {
        if let Some((test, subquery, negated)) = as_test(part) {
            if skip(test) {
                return Ok(Some(part.clone()));
            }
            return self.test(test, subquery, Usage { negated, filters: false }).map(Some);
        }
        match (&part.op, &*part.args) {
            (Op::Subquery(subquery), _) if is_nested(part) && !skip(part) => {
                self.scalar(&subquery.plan).map(Some)
            }
            // A join cannot see the value that a `Let` holds.
            (Op::Let(held), [value, body])
                if body.any(&mut |inner| is_nested(inner) && uses_any(inner, |id| id == *held)) =>
            {
                let value = Substitution::from_iter([(*held, self.rewrite_unless(value, skip)?)]);
                self.rewrite_unless(&substitute(body, &value), skip).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// `columns` of a subquery's plan, with no subquery left in it. It gets new ids, since the
    /// same subquery may stand in several places.
    fn prepare(&self, plan: &Plan, columns: &[Attribute]) -> Result<Plan> {
        let context = self.optimizer.context;
        let pruned = keep_only(plan, columns, context).unwrap_or_else(|| plan.clone());
        let plan = self.optimizer.run(&SIMPLIFY, renumber(&pruned, context))?;
        Ok(with_stack(|| super::apply(&plan, self.optimizer))?.unwrap_or(plan))
    }

    fn scalar(&mut self, plan: &Plan) -> Result<Expr> {
        let plan = self.prepare(plan, plan.output())?;
        let value = plan.output()[0].expr();
        let decorrelator = Decorrelator::new(&self.base, &plan, self.optimizer.context);
        if has_one_row(&plan) {
            let (joined, present) = decorrelator.append_row(&self.plan, &plan)?;
            self.plan = joined;
            return Ok(guarded(present.as_ref(), value));
        }
        let lifted = decorrelator.lift(&plan)?;
        self.plan = self.plan.join(JoinKind::Single, &lifted.plan, lifted.terms);
        Ok(value)
    }

    fn test(&mut self, test: &Expr, subquery: &Subquery, usage: Usage) -> Result<Expr> {
        let Subquery { kind, plan } = subquery;
        if *kind == SubqueryKind::Exists {
            return self.exists(plan, usage);
        }
        if let [value] = &*test.args
            && is_null_literal(value)
        {
            let any_row = self.exists(plan, Usage { negated: false, filters: false })?;
            let branches = [any_row, Expr::null(DataType::Boolean), Expr::boolean(usage.negated)];
            return Ok(Expr::test(Op::Case, branches));
        }
        let values = test.args.iter().map(|value| self.rewrite(value));
        let values = values.collect::<Result<Vec<_>>>()?;
        let rows = self.prepare(plan, plan.output())?;
        let nullable = |id| self.plan.column(id).is_none_or(|column| column.nullable);
        let may_be_unknown = |value: &Expr, column: &Attribute| {
            usage.negated && (column.nullable || value.nullable(&nullable))
        };
        if let ([value], [column]) = (values.as_slice(), rows.output())
            && may_be_unknown(value, column)
            && rows.free_columns().is_empty()
            && subquery_depth(&rows) < MAX_COPY_DEPTH
        {
            let absent = self.matches(&rows, vec![equal(value.clone(), column.expr())], usage)?;
            return Ok(Expr::and(vec![absent, self.is_certain(value, &rows)]));
        }
        let terms = values.iter().zip(rows.output()).map(|(value, column)| {
            let same = equal(value.clone(), column.expr());
            if may_be_unknown(value, column) { coalesce(same, Expr::boolean(true)) } else { same }
        });
        let terms = terms.collect();
        self.matches(&rows, terms, usage)
    }

    /// Whether no comparison of `value` with the one column of `rows` is NULL. Finding that out
    /// in a subquery of its own leaves the join a plain equality to hash.
    fn is_certain(&self, value: &Expr, rows: &Plan) -> Expr {
        let context = self.optimizer.context;
        let rows = renumber(rows, context);
        let column = &rows.output()[0];
        let source = if column.nullable { rows.clone() } else { first_rows(&rows, 1) };
        let call = accumulate(Accumulator::Max, is_null(column.expr()), context);
        // NULL without rows; else false < true says that a NULL `value` is always uncertain.
        let has_null = scalar_subquery(source.aggregate(vec![], vec![call]));
        let certain = Expr::compare(CompareOp::Less, has_null, not(is_null(value.clone())));
        coalesce(certain, Expr::boolean(true))
    }

    fn exists(&mut self, mut plan: &Plan, usage: Usage) -> Result<Expr> {
        loop {
            plan = match plan.node() {
                Node::Project { input, .. }
                | Node::Extend { input, .. }
                | Node::Sort { input, .. } => input,
                Node::Limit { rows, input } if keeps_first_row(rows) => input,
                Node::Aggregate { keys, input, .. } if !keys.is_empty() => input,
                _ => break,
            };
        }
        if plan.free_columns().is_empty() {
            let flag = named("exists", Expr::boolean(true), self.optimizer.context);
            let none = is_null(scalar_subquery(first_rows(plan, 1).project(vec![flag])));
            return Ok(if usage.negated { none } else { not(none) });
        }
        let rows = self.prepare(plan, &[])?;
        self.matches(&rows, vec![], usage)
    }

    /// Joins `rows`, and gives what is left to say that one of them passes `terms`, or none does.
    fn matches(&mut self, rows: &Plan, terms: Vec<Expr>, usage: Usage) -> Result<Expr> {
        let context = self.optimizer.context;
        let signed = |found| if usage.negated { not(found) } else { found };
        let decorrelator = Decorrelator::new(&self.base, rows, context);
        if decorrelator.is_correlated() && has_one_row(rows) {
            let (joined, present) = decorrelator.append_row(&self.plan, rows)?;
            self.plan = joined;
            let found = Expr::and(present.into_iter().chain(terms).collect());
            return Ok(signed(coalesce(found, Expr::boolean(false))));
        }
        let lifted = decorrelator.lift(rows)?;
        let (kind, rest) = match usage {
            Usage { filters: true, negated: false } => (JoinKind::LeftSemi, Expr::boolean(true)),
            Usage { filters: true, negated: true } => (JoinKind::LeftAnti, Expr::boolean(true)),
            Usage { filters: false, .. } => {
                let mark = new_attribute("exists", &DataType::Boolean, context);
                (JoinKind::Mark(Attribute { nullable: false, ..mark.clone() }), signed(mark.expr()))
            }
        };
        self.plan = self.plan.join(kind, &lifted.plan, [lifted.terms, terms].concat());
        Ok(rest)
    }
}

/// An EXISTS or an IN, its subquery, and whether a NOT stood before it.
fn as_test(expr: &Expr) -> Option<(&Expr, &Subquery, bool)> {
    let negated = expr.op == Op::Not;
    let test = if negated { &expr.args[0] } else { expr };
    match &test.op {
        Op::Subquery(subquery) if subquery.kind != SubqueryKind::Scalar => {
            Some((test, subquery, negated))
        }
        _ => None,
    }
}

fn subquery_depth(plan: &Plan) -> usize {
    let mut deepest = 0;
    plan.any(&mut |node| {
        for subquery in subqueries(node) {
            deepest = deepest.max(1 + with_stack(|| subquery_depth(&subquery)));
        }
        false
    });
    deepest
}

fn scalar_subquery(plan: Plan) -> Expr {
    let data_type = plan.output()[0].data_type.clone();
    Expr::new(Op::Subquery(Subquery { kind: SubqueryKind::Scalar, plan }), [], data_type)
}
