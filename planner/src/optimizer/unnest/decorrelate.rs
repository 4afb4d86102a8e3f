//! Frees a subquery from the columns of the outer query, after Neumann and Kemper's "Unnesting
//! Arbitrary Queries".
//!
//! Conditions on outer columns are lifted toward the join with the outer query. An operator that
//! needs an outer column on the way gets a stand-in: an expression of the subquery that a lifted
//! condition equates with it, or else a column of the [`domain`].

use std::collections::BTreeSet;

use firesteel_functions::Accumulator;
use firesteel_plan::logical::{
    AggregateCall, Attribute, JoinKind, NamedExpr, Node, Plan, RowLimit,
};
use firesteel_plan::{ColumnId, Expr, Op};
use firesteel_types::{Error, Result, with_stack};

use super::as_expand;
use super::domain::{domain, identity};
use super::limit::numbered_rows;
use crate::QueryContext;
use crate::optimizer::expressions::{
    Substitution, accumulate, coalesce, equality_is_identity, guarded, named, new_attribute,
    or_empty_result, substitute, substitute_all, substitute_in, terms_of, uses, uses_any,
};
use crate::optimizer::properties::{fixed_limit, keeps_first_row, matches_once};
use crate::optimizer::renumber::renumber;

/// For each outer row, the subquery's rows are those of `plan` that pass `terms`. `plan` uses no
/// outer column, and may have more columns than the subquery.
pub struct Lifted {
    pub plan: Plan,
    pub terms: Vec<Expr>,
}

pub struct Decorrelator<'a> {
    context: &'a QueryContext,
    outer: &'a Plan,
    /// Columns of queries further out are not among them, and count as constants for now.
    correlated: Columns,
}

type Columns = BTreeSet<ColumnId>;

/// Whether it is a single row, which filters may drop, whatever the outer row is.
pub fn has_one_row(mut plan: &Plan) -> bool {
    loop {
        plan = match plan.node() {
            Node::Aggregate { keys, .. } => return keys.is_empty(),
            Node::Values { rows, .. } => return rows.len() == 1,
            Node::Limit { rows, input } if keeps_first_row(rows) => input,
            Node::Project { input, .. }
            | Node::Extend { input, .. }
            | Node::Filter { input, .. }
            | Node::Sort { input, .. } => input,
            _ => return false,
        };
    }
}

impl<'a> Decorrelator<'a> {
    pub fn new(outer: &'a Plan, subquery: &Plan, context: &'a QueryContext) -> Self {
        let mut correlated = subquery.free_columns();
        correlated.retain(|id| outer.column(*id).is_some());
        Self { context, outer, correlated }
    }

    pub fn is_correlated(&self) -> bool {
        !self.correlated.is_empty()
    }

    /// Adds the columns of `row`, for which [`has_one_row`] holds, to each row of `host`. They
    /// count only where the second result, if there is one, is true.
    pub fn append_row(&self, host: &Plan, row: &Plan) -> Result<(Plan, Option<Expr>)> {
        match row.node() {
            Node::Aggregate { calls, input, .. } => {
                let (groups, results) = self.lift_total(calls, input)?;
                Ok((
                    host.join(JoinKind::LeftOuter, &groups.plan, groups.terms).extend_wide(results),
                    None,
                ))
            }
            Node::Values { columns, rows } => {
                let values = columns.iter().zip(&rows[0]);
                Ok((
                    host.extend(values.map(|(c, value)| c.defined_as(value.clone())).collect()),
                    None,
                ))
            }
            node => {
                let (plan, present) = with_stack(|| self.append_row(host, row.inputs()[0]))?;
                match node {
                    Node::Project { columns, .. } | Node::Extend { columns, .. } => {
                        let new = columns.iter().filter(|column| !column.is_passed_through());
                        let new = new.map(|column| NamedExpr {
                            expr: guarded(present.as_ref(), column.expr.clone()),
                            ..column.clone()
                        });
                        Ok((plan.extend_wide(new.collect()), present))
                    }
                    Node::Filter { condition, .. } => {
                        let passes = guarded(present.as_ref(), condition.clone());
                        let present = named("present", passes, self.context);
                        Ok((plan.extend_wide(vec![present.clone()]), Some(present.column())))
                    }
                    _ => Ok((plan, present)),
                }
            }
        }
    }

    pub fn lift(&self, plan: &Plan) -> Result<Lifted> {
        if plan.free_columns().is_disjoint(&self.correlated) {
            return Ok(Lifted { plan: plan.clone(), terms: vec![] });
        }
        with_stack(|| match plan.node() {
            Node::Filter { condition, input } => Ok(self.restrict(self.lift(input)?, condition)),
            Node::Project { input, .. } | Node::Expand { input, .. } => {
                self.lift_mapping(plan, input)
            }
            Node::Values { columns, rows } => self.lift(&as_expand(columns, rows)),
            Node::Aggregate { keys, calls, input } if keys.is_empty() => {
                // The join with the domain gives a row to the values that have no group.
                let (groups, results) = self.lift_total(calls, input)?;
                let mut all = Lifted { plan: Plan::one_row(), terms: vec![] };
                let stand_ins = self.bind(&mut all, &self.outer_columns(&groups.terms))?;
                let terms = substitute_all(&groups.terms, &stand_ins);
                let plan = all.plan.join(JoinKind::LeftOuter, &groups.plan, terms).extend(results);
                Ok(Lifted { plan, ..all })
            }
            Node::Aggregate { input, .. } => self.lift_groups(plan, input),
            Node::Window { input, .. } => self.lift_window(plan, input),
            Node::Extend { input, .. }
            | Node::Fence { input, .. }
            | Node::Sort { input, .. }
            | Node::Repeat { input, .. }
            | Node::Hint { input, .. } => {
                let mut input = self.lift(input)?;
                let node = self.bound(plan, &mut input, Columns::new())?;
                Ok(Lifted { plan: node.with_inputs([input.plan]), terms: input.terms })
            }
            Node::Limit { rows, input } => self.lift_limit(plan, rows, input),
            Node::Union { columns, inputs } => self.lift_union(plan, columns, inputs),
            Node::Join { kind, condition, left, right, .. } => match kind {
                JoinKind::Inner => Ok(self.restrict(self.lift_product(left, right)?, condition)),
                JoinKind::FullOuter => self.lift_full_join(plan, condition, left, right),
                JoinKind::RightOuter => {
                    self.lift_left_join(&JoinKind::LeftOuter, condition, right, left)
                }
                _ => self.lift_left_join(kind, condition, left, right),
            },
            // The analyzer refuses outer columns below a batch operator.
            Node::Scan { .. } | Node::Range { .. } | Node::Apply { .. } | Node::Write { .. } => {
                Ok(Lifted { plan: plan.clone(), terms: vec![] })
            }
        })
    }

    fn is_outer(&self, expr: &Expr) -> bool {
        uses_any(expr, |id| self.correlated.contains(&id))
    }

    fn outer_columns<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Columns {
        let used = exprs.into_iter().flat_map(Expr::free_columns);
        used.filter(|id| self.correlated.contains(id)).collect()
    }

    /// The outer and the inner side of an equality between the outer query and `plan`.
    fn sides<'e>(&self, term: &'e Expr, plan: &Plan) -> Option<(&'e Expr, &'e Expr)> {
        let (a, b) = term.as_equality().filter(|_| term.is_deterministic())?;
        let mut orders = [(a, b), (b, a)].into_iter();
        orders
            .find(|(outer, inner)| !uses(outer, plan) && uses(inner, plan) && !self.is_outer(inner))
    }

    fn restrict(&self, lifted: Lifted, condition: &Expr) -> Lifted {
        let (outer, inner): (Vec<_>, _) =
            terms_of(condition).into_iter().partition(|t| self.is_outer(t));
        Lifted { plan: lifted.plan.filter(inner), terms: [lifted.terms, outer].concat() }
    }

    /// Finds stand-ins for `columns`, and applies the terms that need no other outer column.
    fn bind(&self, lifted: &mut Lifted, columns: &Columns) -> Result<Substitution> {
        let mut stand_ins = Substitution::default();
        let (mut ties, mut others) = (Vec::new(), Vec::new());
        for term in lifted.terms.drain(..) {
            if let Some((outer, inner)) = self.sides(&term, &lifted.plan)
                && let Some(id) = outer.as_column()
                && columns.contains(&id)
                && !stand_ins.contains_key(&id)
                && equality_is_identity(&outer.data_type)
            {
                stand_ins.insert(id, inner.clone());
                ties.push(term);
            } else {
                others.push(term);
            }
        }
        let missing: Vec<_> =
            columns.iter().copied().filter(|id| !stand_ins.contains_key(id)).collect();
        if !missing.is_empty() {
            let values = domain(self.outer, &missing, self.context)?;
            for (id, value) in missing.iter().zip(values.output()) {
                ties.push(tie(*id, value.expr()));
                stand_ins.insert(*id, value.expr());
            }
            lifted.plan = match lifted.plan == Plan::one_row() {
                true => values,
                false => lifted.plan.join(JoinKind::Inner, &values, vec![]),
            };
        }
        let (applied, open): (Vec<_>, _) =
            others.into_iter().partition(|term| self.outer_columns([term]).is_subset(columns));
        lifted.plan = lifted.plan.filter(substitute_all(&applied, &stand_ins));
        lifted.terms = [ties, open].concat();
        Ok(stand_ins)
    }

    /// The rows of `plan` for all values of `columns` at once, with the stand-in of each column.
    fn close(&self, plan: &Plan, columns: &Columns) -> Result<(Plan, Vec<Expr>)> {
        let mut lifted = self.lift(plan)?;
        let stand_ins = self.bind(&mut lifted, columns)?;
        // What is left of `outer = inner` is that `inner` is not NULL.
        lifted.terms.retain(|term| term.op != Op::NullSafeEq);
        let plan = lifted.plan.filter(substitute_all(&lifted.terms, &stand_ins));
        Ok((plan, columns.iter().map(|id| stand_ins[id].clone()).collect()))
    }

    /// The one node `node` with stand-ins for its outer columns, which `input` comes to have.
    fn bound(&self, node: &Plan, input: &mut Lifted, more: Columns) -> Result<Plan> {
        let columns = &self.outer_columns(node.expressions()) | &more;
        Ok(substitute_in(node, &self.bind(input, &columns)?))
    }

    /// Lifts a projection or an expansion, which must pass on what the terms use.
    fn lift_mapping(&self, plan: &Plan, input: &Plan) -> Result<Lifted> {
        let mut input = self.lift(input)?;
        let mut node = self.bound(plan, &mut input, Columns::new())?.node().clone();
        let used: Columns = input.terms.iter().flat_map(Expr::free_columns).collect();
        let mut renamed = Substitution::default();
        for column in input.plan.output().iter().filter(|column| used.contains(&column.id)) {
            match &mut node {
                Node::Project { columns, .. } if plan.column(column.id).is_none() => {
                    columns.push(column.passed_through());
                }
                Node::Expand { columns, projections, .. } => {
                    let copy = Attribute { id: self.context.new_column(), ..column.clone() };
                    projections.iter_mut().for_each(|row| row.push(column.expr()));
                    renamed.insert(column.id, copy.expr());
                    columns.push(copy);
                }
                _ => {}
            }
        }
        let terms = substitute_all(&input.terms, &renamed);
        Ok(Lifted { plan: Plan::new(node).with_inputs([input.plan]), terms })
    }

    /// `node` with stand-ins, and its input lifted so that only equalities choose among its rows.
    fn over_equalities(&self, node: &Plan, input: &Plan) -> Result<(Node, Lifted)> {
        let mut input = self.lift(input)?;
        let is_stuck =
            |term: &&Expr| uses(term, &input.plan) && self.sides(term, &input.plan).is_none();
        let stuck = self.outer_columns(input.terms.iter().filter(is_stuck));
        Ok((self.bound(node, &mut input, stuck)?.node().clone(), input))
    }

    /// Lifts correlated terms above a window, which then also partitions by their inner sides.
    fn lift_window(&self, plan: &Plan, input: &Plan) -> Result<Lifted> {
        let (Node::Window { mut window, .. }, input) = self.over_equalities(plan, input)? else {
            return Err(Error::internal("only a window has partitions"));
        };
        let sides = input.terms.iter().filter_map(|term| self.sides(term, &input.plan));
        window.partition_by.extend(sides.map(|(_, inner)| inner.clone()));
        Ok(Lifted { plan: input.plan.window(window), ..input })
    }

    /// Also groups by the inner sides of the terms, so that each outer row finds its own groups.
    fn lift_groups(&self, aggregate: &Plan, input: &Plan) -> Result<Lifted> {
        let (mut node, input) = self.over_equalities(aggregate, input)?;
        let Node::Aggregate { keys, .. } = &mut node else {
            return Err(Error::internal("only an aggregate has groups"));
        };
        let mut terms = Vec::new();
        for term in &input.terms {
            let Some((outer, inner)) = self.sides(term, &input.plan) else {
                terms.push(term.clone());
                continue;
            };
            let key = keys.iter().find(|key| key.expr == *inner).cloned().unwrap_or_else(|| {
                let source = inner.as_column().and_then(|id| input.plan.column(id));
                let name = source.map_or("key", |column| &column.name);
                keys.push(named(name, inner.clone(), self.context));
                keys[keys.len() - 1].clone()
            });
            terms.push(term.with_args([outer.clone(), key.column()]));
        }
        Ok(Lifted { plan: Plan::new(node).with_inputs([input.plan]), terms })
    }

    /// The groups for an aggregate without keys, and its results in terms of them. These are right
    /// also where an outer join finds no group: a count is then 0.
    fn lift_total(
        &self,
        calls: &[AggregateCall],
        input: &Plan,
    ) -> Result<(Lifted, Vec<NamedExpr>)> {
        let (mut partial, mut results) = (Vec::new(), Vec::new());
        for call in calls {
            let copy = AggregateCall { id: self.context.new_column(), ..call.clone() };
            results.push(or_empty_result(call, copy.column(), self.context)?);
            partial.push(copy);
        }
        Ok((self.lift_groups(&input.aggregate(vec![], partial), input)?, results))
    }

    fn lift_limit(&self, plan: &Plan, rows: &RowLimit, input: &Plan) -> Result<Lifted> {
        if fixed_limit(rows).is_some_and(|(_, count)| count == 0) {
            return Ok(Lifted { plan: Plan::empty(plan.output()), terms: vec![] });
        }
        let lifted = self.lift(input)?;
        if is_all_or_nothing(&lifted) {
            return Ok(Lifted { plan: plan.with_inputs([lifted.plan]), ..lifted });
        }
        let terms = Expr::and(lifted.terms.clone());
        if keeps_first_row(rows) && matches_once(&terms, &lifted.plan, self.context) {
            return Ok(lifted);
        }
        let sorted = input.any(&mut |node| matches!(node.node(), Node::Sort { .. }));
        let takes_any_one_row = fixed_limit(rows) == Some((0, 1)) && !sorted;
        let column = match plan.output() {
            [only] if takes_any_one_row => only,
            _ => return self.lift(&numbered_rows(rows, input, self.context)?),
        };
        let input = renumber(input, self.context);
        let any = accumulate(Accumulator::AnyValue, input.output()[0].expr(), self.context);
        let any = AggregateCall { id: column.id, ..any };
        self.lift_groups(&input.aggregate(vec![], vec![any]), &input)
    }

    fn lift_union(&self, plan: &Plan, columns: &[Attribute], inputs: &[Plan]) -> Result<Lifted> {
        let outer = &plan.free_columns() & &self.correlated;
        let copies: Vec<_> = (outer.iter().filter_map(|id| self.outer.column(*id)))
            .map(|column| new_attribute(&column.name, &column.data_type, self.context))
            .collect();
        let widen = |input: &Plan| {
            let (closed, stand_ins) = self.close(input, &outer)?;
            let own = input.output().iter().map(Attribute::passed_through);
            let stand_ins = stand_ins.into_iter().map(|value| named("key", value, self.context));
            Ok(closed.project(own.chain(stand_ins).collect()))
        };
        let inputs = inputs.iter().map(widen).collect::<Result<_>>()?;
        let terms = outer.iter().zip(&copies).map(|(id, copy)| tie(*id, copy.expr())).collect();
        Ok(Lifted {
            plan: Plan::new(Node::Union { columns: [columns, &copies].concat(), inputs }),
            terms,
        })
    }

    fn lift_product(&self, left: &Plan, right: &Plan) -> Result<Lifted> {
        let (left, right) = (self.lift(left)?, self.lift(right)?);
        // Two sides that are tied to the same outer value are tied to each other.
        let shared = |term: &Expr| {
            let (outer, inner) = self.sides(term, &right.plan)?;
            let mut ties = left.terms.iter().filter_map(|term| self.sides(term, &left.plan));
            let (_, partner) = ties.find(|(other, _)| *other == outer)?;
            Some(term.with_args([partner.clone(), inner.clone()]))
        };
        let (mut condition, mut terms) = (Vec::new(), left.terms.clone());
        for term in &right.terms {
            match shared(term) {
                Some(between) => condition.push(between),
                None => terms.push(term.clone()),
            }
        }
        Ok(Lifted { plan: left.plan.join(JoinKind::Inner, &right.plan, condition), terms })
    }

    fn lift_left_join(
        &self,
        kind: &JoinKind,
        condition: &Expr,
        left: &Plan,
        right: &Plan,
    ) -> Result<Lifted> {
        let (mut left, right) = (self.lift(left)?, self.lift(right)?);
        let terms = [right.terms, terms_of(condition)].concat();
        let stand_ins = self.bind(&mut left, &self.outer_columns(&terms))?;
        let terms = substitute_all(&terms, &stand_ins);
        Ok(Lifted { plan: left.plan.join(kind.clone(), &right.plan, terms), ..left })
    }

    fn lift_full_join(
        &self,
        plan: &Plan,
        condition: &Expr,
        left: &Plan,
        right: &Plan,
    ) -> Result<Lifted> {
        let outer = &plan.free_columns() & &self.correlated;
        // Stand-ins become columns, which the join's padding turns into NULL.
        let side = |input: &Plan| -> Result<(Plan, Vec<Expr>)> {
            let (closed, stand_ins) = self.close(input, &outer)?;
            let keys: Vec<_> =
                stand_ins.into_iter().map(|v| named("key", v, self.context)).collect();
            let columns = keys.iter().map(NamedExpr::column).collect();
            Ok((closed.extend(keys), columns))
        };
        let ((left, left_keys), (right, right_keys)) = (side(left)?, side(right)?);
        let stand_ins = outer.iter().copied().zip(left_keys.iter().cloned()).collect();
        let (mut on, mut terms) = (terms_of(&substitute(condition, &stand_ins)), Vec::new());
        for ((id, a), b) in outer.iter().zip(left_keys).zip(right_keys) {
            on.push(Expr::test(Op::NullSafeEq, [a.clone(), b.clone()].map(identity)));
            terms.push(tie(*id, coalesce(a, b)));
        }
        Ok(Lifted { plan: left.join(JoinKind::FullOuter, &right, on), terms })
    }
}

/// Says that `stand_in` has the value of the outer column `id`.
fn tie(id: ColumnId, stand_in: Expr) -> Expr {
    Expr::test(
        Op::NullSafeEq,
        [Expr::column(id, stand_in.data_type.clone()), stand_in].map(identity),
    )
}

/// Whether each outer row gets either all rows or none.
fn is_all_or_nothing(lifted: &Lifted) -> bool {
    !lifted.terms.iter().any(|term| uses(term, &lifted.plan))
}
