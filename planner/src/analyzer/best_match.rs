//! The joins that keep the best matches of each left row. In general they rank all pairs.

use std::rc::Rc;

use firesteel_functions::WindowFunction;
use firesteel_plan::logical::{Attribute, JoinKind, Plan, SortKey};
use firesteel_plan::{ColumnId, Expr, FrameEdge, Op, Window, WindowCall};
use firesteel_types::{CompareOp, DataType, Error, Result, Span, Value};
use rustc_hash::FxHashMap;

use super::Analyzer;
use super::names::Clause;
use super::scope::{Resolved, Scope};
use crate::unresolved::{BestMatchJoin, MatchRule, Ordering};

/// The inputs of a join.
pub struct Sides {
    pub left: Resolved,
    pub right: Resolved,
    pub both: Rc<Scope>,
    /// Whether a left row without a match is kept.
    pub is_outer: bool,
}

impl Analyzer<'_> {
    pub(super) fn best_match_join(&mut self, join: &BestMatchJoin) -> Result<Resolved> {
        let (left, right) = (self.relation(&join.left)?, self.relation(&join.right)?);
        let columns = [&left.scope.columns[..], &right.scope.columns].concat();
        let both = Resolved::new(left.plan.clone(), columns).scope;
        let sides = Sides { left, right, both, is_outer: join.is_outer };
        match &join.rule {
            MatchRule::Nearest { count, ranking } => self.nearest_join(sides, *count, ranking),
            MatchRule::AsOf(as_of) => self.as_of_join(&sides, as_of, &join.condition),
        }
    }

    fn nearest_join(&mut self, sides: Sides, count: u32, ranking: &Ordering) -> Result<Resolved> {
        let value = self.within(&sides.both, Clause::Other, |it| it.expression(&ranking.value))?;
        if !value.data_type.is_orderable() {
            let class = "NEAREST_BY_JOIN.NON_ORDERABLE_RANKING_EXPRESSION";
            let message = format!("Values of type {} have no order.", value.data_type.quoted());
            return Err(Error::new(class, message).at(value.span));
        }
        self.ranked_join(&sides, vec![], vec![ranking.of(value)], count)
    }

    /// Of the pairs that pass `terms`, the first `count` of each left row in the order of `ranking`.
    /// A pair whose first key of `ranking` is NULL is no match.
    pub(super) fn ranked_join(
        &mut self,
        sides: &Sides,
        terms: Vec<Expr>,
        ranking: Vec<SortKey<Expr>>,
        count: u32,
    ) -> Result<Resolved> {
        let row = self.call("monotonically_increasing_id", vec![], self.mode())?;
        let row = self.define(&"row".into(), row);
        let left = sides.left.plan.extend(vec![row.clone()]);
        let kind = if sides.is_outer { JoinKind::LeftOuter } else { JoinKind::Inner };
        let mut plan = left.join(kind, &sides.right.plan, terms);

        let keys = ranking.iter().map(|key| self.define(&"ranking".into(), key.value.clone()));
        let keys = Vec::from_iter(keys);
        let order_by = ranking.iter().zip(&keys).map(|(key, it)| key.of(it.column())).collect();
        let is_ranked = is_present(keys[0].column());
        let rank = Attribute { nullable: false, ..self.new_attribute("rank", DataType::Int) };
        let call = WindowCall {
            column: rank.clone(),
            function: WindowFunction::RowNumber,
            args: vec![],
            filter: None,
            frame: [FrameEdge::Unbounded, FrameEdge::Rows(0)],
            span: Span::default(),
        };
        let window = Window { partition_by: vec![row.column()], order_by, calls: vec![call] };
        let up_to = |count: u32| {
            let count = Expr::literal(Value::Int(count.into()), DataType::Int);
            Expr::compare(CompareOp::LessEq, rank.expr(), count)
        };
        plan = plan.extend(keys).window(window).filter(vec![up_to(count)]);
        if !sides.is_outer {
            return Ok(Resolved {
                plan: plan.filter(vec![is_ranked]),
                scope: Rc::clone(&sides.both),
            });
        }
        // Where even the first pair has no rank, it stands for the left row alone.
        plan = plan.filter(vec![Expr::or(vec![is_ranked.clone(), up_to(1)])]);
        let right = sides.right.scope.columns.iter();
        let padded =
            right.map(|it| (it.id, self.define(&it.name, it.expr().only_where(&is_ranked))));
        let padded = Vec::from_iter(padded);
        let successors = padded.iter().map(|(old, new)| (*old, new.id)).collect();
        let plan = plan.extend(padded.into_iter().map(|(_, new)| new).collect());
        Ok(self.with_successors(plan, &sides.both, &successors))
    }

    /// `scope`, of whose columns `plan` has some under new ids.
    pub(super) fn with_successors(
        &mut self,
        plan: Plan,
        scope: &Scope,
        successors: &FxHashMap<ColumnId, ColumnId>,
    ) -> Resolved {
        let mut columns = scope.columns.to_vec();
        for column in &mut columns {
            if let Some(successor) = successors.get(&column.id) {
                self.inherit_declaration(*successor, &column.expr());
                self.frames.replace_column(column.id, *successor);
                column.id = *successor;
            }
        }
        Resolved::new(plan, columns)
    }
}

pub fn is_present(value: Expr) -> Expr {
    Expr::test(Op::Not, [Expr::test(Op::IsNull, [value])])
}
