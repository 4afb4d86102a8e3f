//! Joins, and the columns that `USING` merges.

use std::rc::Rc;
use std::sync::Arc;

use firesteel_plan::logical::{JoinKind, Node, Plan};
use firesteel_plan::{Expr, Op};
use firesteel_types::{CompareOp, Error, NameCase, Result};
use rustc_hash::FxHashSet;

use super::Analyzer;
use super::names::Clause;
use super::scope::{Resolved, Scope, ScopeColumn};
use super::suggest::suggestion;
use crate::unresolved::{Expression, JoinCondition, JoinType, Name, Query};

impl Analyzer<'_> {
    pub(super) fn join(
        &mut self,
        join_type: JoinType,
        condition: &JoinCondition,
        lateral: bool,
        left: &Query,
        right: &Query,
    ) -> Result<Resolved> {
        let left = self.relation(left)?;
        let right = match lateral {
            true => self.within(&left.scope, Clause::Other, |this| this.relation(right))?,
            false => self.relation(right)?,
        };
        let keys = match condition {
            JoinCondition::Using(names) => self.using_keys(names, &left.scope, &right.scope)?,
            JoinCondition::Natural => {
                let names = common_names(&left.scope, &right.scope, self.name_case());
                self.using_keys(&names, &left.scope, &right.scope)?
            }
            _ => vec![],
        };
        let keeps_order = matches!(
            join_type,
            JoinType::Inner | JoinType::LeftOuter | JoinType::LeftSemi | JoinType::LeftAnti
        ) && begins_with_keys(&left.scope, &keys);
        let mut of_right = right.scope.columns.to_vec();
        if keeps_order {
            let is_key = |it: &ScopeColumn| {
                keys.iter().any(|[_, key]| (key.id, &key.name) == (it.id, &it.name))
            };
            of_right.iter_mut().for_each(|column| column.hidden |= is_key(column));
        }
        let only_tests = matches!(join_type, JoinType::LeftSemi | JoinType::LeftAnti);
        let both = match only_tests && !keys.is_empty() {
            true => Rc::clone(&left.scope),
            false => Resolved::continuing(left.plan.clone(), &left.scope, &of_right).scope,
        };
        let condition = match condition {
            JoinCondition::On(condition) => self.join_condition(&both, condition)?,
            _ => {
                let equal = |[left, right]: &[&ScopeColumn; 2]| {
                    self.padded_comparison(Op::Compare(CompareOp::Eq), left.expr(), right.expr())
                };
                Expr::and(keys.iter().map(equal).collect::<Result<_>>()?)
            }
        };
        let kind = match join_type {
            JoinType::Inner => JoinKind::Inner,
            JoinType::LeftOuter => JoinKind::LeftOuter,
            JoinType::RightOuter => JoinKind::RightOuter,
            JoinType::FullOuter => JoinKind::FullOuter,
            JoinType::LeftSemi => JoinKind::LeftSemi,
            JoinType::LeftAnti => JoinKind::LeftAnti,
        };
        let scope = if only_tests { Rc::clone(&left.scope) } else { both };
        let plan =
            Plan::new(Node::Join { kind, condition, lateral, left: left.plan, right: right.plan });
        let joined = Resolved { plan, scope };
        if keeps_order || keys.is_empty() {
            Ok(joined)
        } else {
            self.merge_keys(joined, join_type, &keys)
        }
    }

    pub(super) fn join_condition(
        &mut self,
        both: &Rc<Scope>,
        written: &Expression,
    ) -> Result<Expr> {
        self.refuse_stored_subqueries(written)?;
        let condition = self.within(both, Clause::Other, |this| this.expression(written))?;
        if !condition.is_deterministic() {
            let message = "A join's condition must be deterministic; select the value first.";
            let class = "INVALID_NON_DETERMINISTIC_EXPRESSIONS";
            return Err(Error::new(class, message).at(condition.span));
        }
        self.typed_condition(condition, "JOIN_CONDITION_IS_NOT_BOOLEAN_TYPE", "ON")
    }

    pub(super) fn using_keys<'s>(
        &self,
        names: &[Name],
        left: &'s Scope,
        right: &'s Scope,
    ) -> Result<Vec<[&'s ScopeColumn; 2]>> {
        let key = |name: &Name, scope: &'s Scope, side: &str| match scope
            .first_named(name.last(), self.name_case())
            .filter(|_| name.qualifier().is_empty())
        {
            Some(column) => Ok(column),
            None => {
                let hint = suggestion(name.last(), scope.visible().map(|of| of.name.to_string()));
                let message = format!("The {side} side of the join has no column `{name}`.{hint}");
                Err(self.error("UNRESOLVED_USING_COLUMN_FOR_JOIN", message, name.span))
            }
        };
        names
            .iter()
            .map(|name| Ok([key(name, left, "left")?, key(name, right, "right")?]))
            .collect()
    }

    /// Puts one column for each pair of keys first, and hides the others.
    pub(super) fn merge_keys(
        &mut self,
        joined: Resolved,
        join_type: JoinType,
        keys: &[[&ScopeColumn; 2]],
    ) -> Result<Resolved> {
        let (mut columns, mut merged) = (vec![], vec![]);
        for [left, right] in keys {
            columns.push(match join_type {
                JoinType::RightOuter => (*right).clone(),
                JoinType::FullOuter => {
                    let values = self.unify(vec![left.expr(), right.expr()], "USING")?;
                    let data_type = values[0].data_type.clone();
                    merged
                        .push(self.define(&left.name, Expr::new(Op::Coalesce, values, data_type)));
                    ScopeColumn::of(&merged[merged.len() - 1])
                }
                _ => (*left).clone(),
            });
        }
        let identity = |column: &ScopeColumn| (column.id, Arc::clone(&column.name));
        let first: FxHashSet<_> = columns.iter().map(identity).collect();
        let all_keys: FxHashSet<_> = keys.iter().flatten().map(|key| identity(key)).collect();
        for column in joined.scope.columns.iter().filter(|of| !first.contains(&identity(of))) {
            let hidden = column.hidden || all_keys.contains(&identity(column));
            columns.push(ScopeColumn { hidden, ..column.clone() });
        }
        Ok(Resolved::new(joined.plan.extend_wide(merged), columns))
    }
}

/// Whether the left side has the keys first already, and nowhere else.
fn begins_with_keys(left: &Scope, keys: &[[&ScopeColumn; 2]]) -> bool {
    let leads = |([key, _], column): (&[&ScopeColumn; 2], &ScopeColumn)| {
        std::ptr::eq(*key, column) && left.with_id(key.id).count() == 1
    };
    left.is_wide() && keys.len() <= left.columns.len() && keys.iter().zip(&left.columns).all(leads)
}

fn common_names(left: &Scope, right: &Scope, case: NameCase) -> Vec<Name> {
    let mut names: FxHashSet<_> = right.visible().map(|column| case.key(&column.name)).collect();
    let common = left.visible().filter(|column| names.remove(&case.key(&column.name)));
    common.map(|column| Name::new(Arc::clone(&column.name))).collect()
}
