//! As-of joins: what their clauses mean, and which of two methods finds the matches.

use std::rc::Rc;

use firesteel_plan::logical::{Plan, SortKey};
use firesteel_plan::{Expr, Op};
use firesteel_types::{CompareOp, DataType, Error, Result};

use super::Analyzer;
use super::best_match::{Sides, is_present};
use super::expression::is_foldable;
use super::names::Clause;
use super::scope::{Resolved, Scope, ScopeColumn};
use crate::subqueries::has_subquery;
use crate::unresolved::{AsOf, Direction, Expression, JoinCondition, JoinType};

/// An [`AsOf`] whose values have one type, and are those of the left and the right row.
pub struct Closest {
    pub values: [Expr; 2],
    pub direction: Direction,
    pub matches_equal: bool,
    pub tolerance: Option<Expr>,
}

/// A join's condition, of which no term but an equality uses both sides.
#[derive(Default)]
pub struct SeparateTerms {
    /// The left and the right value of each equality. A NULL equals another here.
    pub keys: Vec<[Expr; 2]>,
    pub of_left: Vec<Expr>,
    pub of_right: Vec<Expr>,
}

fn uses(expr: &Expr, side: &Plan) -> bool {
    expr.free_columns().iter().any(|id| side.column(*id).is_some())
}

impl SeparateTerms {
    fn of(condition: &Expr, left: &Plan, right: &Plan) -> Option<Self> {
        let mut terms = Self::default();
        for term in condition.conjuncts() {
            if !uses(term, right) {
                terms.of_left.push(term.clone());
            } else if !uses(term, left) {
                terms.of_right.push(term.clone());
            } else {
                let (first, second) = term.as_equality()?;
                let mut orders = [[first, second], [second, first]].into_iter();
                let key = orders.find(|[own, other]| !uses(own, right) && !uses(other, left))?;
                if term.op != Op::NullSafeEq {
                    terms.of_right.push(is_present(key[1].clone()));
                }
                terms.keys.push(key.map(Expr::clone));
            }
        }
        Some(terms)
    }
}

impl Analyzer<'_> {
    pub(super) fn as_of_join(
        &mut self,
        sides: &Sides,
        as_of: &AsOf,
        written: &JoinCondition,
    ) -> Result<Resolved> {
        let closest = self.closest(sides, as_of)?;
        let names = if let JoinCondition::Using(names) = written { &names[..] } else { &[] };
        let keys = self.using_keys(names, &sides.left.scope, &sides.right.scope)?;
        let condition = match written {
            JoinCondition::On(condition) => self.join_condition(&sides.both, condition)?,
            _ => {
                let equal = |[left, right]: &[&ScopeColumn; 2]| {
                    self.padded_comparison(Op::Compare(CompareOp::Eq), left.expr(), right.expr())
                };
                Expr::and(keys.iter().map(equal).collect::<Result<_>>()?)
            }
        };
        let separate = SeparateTerms::of(&condition, &sides.left.plan, &sides.right.plan);
        let joined = match separate.filter(|_| !has_subquery(&condition)) {
            Some(terms) => self.merged_as_of(sides, &closest, terms)?,
            None => self.ranked_as_of(sides, &closest, condition)?,
        };
        // As in Spark, a DataFrame keeps the keys of both sides.
        if keys.is_empty() || !as_of.are_operands {
            return Ok(joined);
        }
        // The columns are where they were, perhaps under other ids.
        let (before, after) = (&sides.both.columns, Rc::clone(&joined.scope));
        let now = |key: &ScopeColumn| {
            let position = before.iter().position(|it| it.id == key.id && it.name == key.name);
            &after.columns[position.unwrap_or_default()]
        };
        let keys = Vec::from_iter(keys.iter().map(|pair| pair.map(now)));
        self.merge_keys(joined, JoinType::LeftOuter, &keys)
    }

    fn closest(&mut self, sides: &Sides, as_of: &AsOf) -> Result<Closest> {
        let AsOf { values: [first, second], are_operands, direction, matches_equal, .. } = as_of;
        let own_scopes = [&sides.left.scope, &sides.right.scope];
        let scopes = if *are_operands { [&sides.both; 2] } else { own_scopes };
        let mut values =
            [self.as_of_value(first, scopes[0])?, self.as_of_value(second, scopes[1])?];
        let (left, right, mut direction) = (&sides.left.plan, &sides.right.plan, *direction);
        if uses(&values[0], right) && uses(&values[1], left) {
            values.reverse();
            direction = match direction {
                Direction::Backward => Direction::Forward,
                _ => Direction::Backward,
            };
        }
        if uses(&values[0], right) || uses(&values[1], left) {
            let class = "ASOF_JOIN_MATCH_CONDITION_TABLE_REFERENCE";
            let message = "MATCH_CONDITION compares a value of one side with one of the other.";
            return Err(self.error(class, message, first.span));
        }
        let [own, other] = values.each_ref().map(|value| value.data_type.quoted().to_string());
        let types = values.each_ref().map(|value| &value.data_type);
        if let [DataType::Struct(_), DataType::Struct(_)] = types
            && let Some(common) = self.common_by_position(&types)
        {
            values = values.map(|value| self.coerce(value, &common));
        }
        let [of_left, of_right] = values;
        let compared = self.padded_comparison(Op::Compare(CompareOp::Less), of_left, of_right);
        let compared = compared.map_err(|_| {
            let message = format!("Values of the types {own} and {other} have no order.");
            self.error("ASOF_JOIN_MATCH_CONDITION_INVALID_TYPE", message, first.span)
        })?;
        let values = [compared.args[0].clone(), compared.args[1].clone()];
        let tolerance = as_of.tolerance.as_ref().map(|it| self.tolerance(it, sides)).transpose()?;
        Ok(Closest { values, direction, matches_equal: *matches_equal, tolerance })
    }

    fn as_of_value(&mut self, written: &Expression, scope: &Rc<Scope>) -> Result<Expr> {
        let invalid = |this: &Self| {
            let message = "MATCH_CONDITION takes no subqueries, aggregates, window functions, \
                 generators or random values.";
            this.error("ASOF_JOIN_MATCH_CONDITION_INVALID_EXPRESSION", message, written.span)
        };
        let misplaced = ["UNSUPPORTED_EXPR_FOR_OPERATOR", "UNSUPPORTED_GENERATOR"];
        match self.within(scope, Clause::Other, |this| this.expression(written)) {
            Ok(value) if has_subquery(&value) || !value.is_deterministic() => Err(invalid(self)),
            Err(error) if misplaced.iter().any(|class| error.class().starts_with(class)) => {
                Err(invalid(self))
            }
            resolved => resolved,
        }
    }

    fn tolerance(&mut self, written: &Expression, sides: &Sides) -> Result<Expr> {
        let tolerance = self.within(&sides.both, Clause::Other, |this| this.expression(written))?;
        if !is_foldable(&tolerance) {
            let message = "The tolerance of an as-of join must be a constant.";
            return Err(Error::new("AS_OF_JOIN.TOLERANCE_IS_UNFOLDABLE", message));
        }
        let zero = self.call("-", vec![tolerance.clone(), tolerance.clone()], self.mode())?;
        let is_valid =
            self.comparison(Op::Compare(CompareOp::GreaterEq), tolerance.clone(), zero)?;
        if self.folded(is_valid).as_literal() != Expr::boolean(true).as_literal() {
            let message = "The tolerance of an as-of join cannot be negative or NULL.";
            return Err(Error::new("AS_OF_JOIN.TOLERANCE_IS_NON_NEGATIVE", message));
        }
        Ok(tolerance)
    }

    /// How far apart two values are.
    pub(super) fn distance(&mut self, [first, second]: [Expr; 2]) -> Result<Expr> {
        let difference = self.call("-", vec![first, second], self.mode())?;
        self.call("abs", vec![difference], self.mode())
    }

    /// Whether the right one of `values` is close enough to the left one.
    pub(super) fn is_within(&mut self, values: [Expr; 2], tolerance: &Expr) -> Result<Expr> {
        let [left, right] = values;
        let mut terms = Vec::new();
        for (operator, order) in [("-", CompareOp::GreaterEq), ("+", CompareOp::LessEq)] {
            let bound = self.call(operator, vec![left.clone(), tolerance.clone()], self.mode())?;
            terms.push(self.comparison(Op::Compare(order), right.clone(), bound)?);
        }
        Ok(Expr::and(terms))
    }

    /// Takes time for each pair that has equal keys, and so is only for conditions that need it.
    fn ranked_as_of(&mut self, sides: &Sides, closest: &Closest, on: Expr) -> Result<Resolved> {
        let Closest { values, direction, matches_equal, tolerance } = closest;
        let [left, right] = values.clone();
        let order = match (direction, matches_equal) {
            (Direction::Backward, true) => Some(CompareOp::GreaterEq),
            (Direction::Backward, false) => Some(CompareOp::Greater),
            (Direction::Forward, true) => Some(CompareOp::LessEq),
            (Direction::Forward, false) => Some(CompareOp::Less),
            (Direction::Nearest, true) => None,
            (Direction::Nearest, false) => Some(CompareOp::NotEq),
        };
        let mut terms = vec![on];
        terms.extend(order.map(|order| Expr::compare(order, left, right.clone())));
        if let Some(tolerance) = tolerance {
            terms.push(self.is_within(values.clone(), tolerance)?);
        }
        let mut ranking = Vec::new();
        if *direction == Direction::Nearest {
            let value = self.distance(values.clone())?;
            ranking.push(SortKey { value, descending: false, nulls_first: false });
        }
        let descending = *direction == Direction::Backward;
        ranking.push(SortKey { value: right, descending, nulls_first: false });
        self.ranked_join(sides, terms, ranking, 1)
    }
}
