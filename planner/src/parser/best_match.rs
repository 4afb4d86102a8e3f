//! `ASOF JOIN`, and `JOIN ... NEAREST`.

use firesteel_syntax::Cursor;
use firesteel_types::settings::AS_OF_JOINS;
use firesteel_types::{CompareOp, Error, Result};

use super::Parser;
use crate::unresolved::{
    AsOf, BestMatchJoin, Direction, ExpressionKind, JoinCondition, JoinType, MatchRule, Query,
    Relation,
};

/// Each with whether it is an outer one.
const AS_OF_JOINS_WRITTEN: [(&str, bool); 4] = [
    ("ASOF JOIN", false),
    ("INNER ASOF JOIN", false),
    ("LEFT ASOF JOIN", true),
    ("LEFT OUTER ASOF JOIN", true),
];

impl Parser<'_> {
    /// `ASOF` is an alias of the left side unless the join has a `MATCH_CONDITION`.
    pub(super) fn at_as_of_join(&self) -> bool {
        let lengths = AS_OF_JOINS_WRITTEN.iter().map(|(phrase, _)| self.phrase_length(phrase));
        let Some(mut at) = lengths.flatten().next() else { return false };
        while !(self.ahead(at).is("MATCH_CONDITION") && self.ahead(at + 1).is("(")) {
            let token = self.ahead(at);
            if token.text.is_empty() || token.is_any(&[")", ";", "JOIN", "ON", "WHERE"]) {
                return false;
            }
            at = if token.is("(") { self.past_group(at) } else { at + 1 };
        }
        true
    }

    /// Whether a clause of these joins comes next, and so no alias of their right side.
    pub(super) fn at_match_clause(&self) -> bool {
        self.at("MATCH_CONDITION (") || self.at_nearest()
    }

    pub(super) fn at_nearest(&self) -> bool {
        self.at("APPROX NEAREST") || self.at("EXACT NEAREST")
    }

    pub(super) fn as_of_join(&mut self, left: Query) -> Result<Query> {
        let start = self.start();
        let is_outer = self.choose(&AS_OF_JOINS_WRITTEN) == Some(true);
        if !self.grammar.has_as_of_joins {
            let message = format!("ASOF JOIN needs the setting {} to be true.", AS_OF_JOINS.key());
            return Err(Error::new("UNSUPPORTED_FEATURE.ASOF_JOIN", message).at(self.since(start)));
        }
        let right = self.relation_primary()?;
        self.expect("MATCH_CONDITION")?;
        let comparison = self.parenthesized(Self::expression)?;
        let (direction, matches_equal) = match comparison.kind {
            ExpressionKind::Compare(CompareOp::GreaterEq) => (Direction::Backward, true),
            ExpressionKind::Compare(CompareOp::Greater) => (Direction::Backward, false),
            ExpressionKind::Compare(CompareOp::LessEq) => (Direction::Forward, true),
            ExpressionKind::Compare(CompareOp::Less) => (Direction::Forward, false),
            _ => {
                let class = "ASOF_JOIN_MATCH_CONDITION_INVALID_OPERATOR";
                let message = "MATCH_CONDITION is one comparison with >=, >, <= or <.";
                return Err(Error::new(class, message).at(comparison.span));
            }
        };
        let values = [comparison.args[0].clone(), comparison.args[1].clone()];
        let as_of = AsOf { values, are_operands: true, direction, matches_equal, tolerance: None };
        let (rule, condition) = (MatchRule::AsOf(as_of), self.join_criteria()?);
        let join = BestMatchJoin { rule, is_outer, condition, left, right };
        Ok(self.relation_node(Relation::BestMatch(Box::new(join)), start))
    }

    /// From `APPROX` or `EXACT`, which both give the exact answer. `kind` is `None` for `CROSS`.
    pub(super) fn nearest_join(
        &mut self,
        kind: Option<JoinType>,
        lateral: bool,
        [left, right]: [Query; 2],
        start: u32,
    ) -> Result<Query> {
        self.skip(2);
        let number = self.peek();
        let is_counted = !self.at_end() && number.text.bytes().all(|byte| byte.is_ascii_digit());
        let count = if is_counted { self.advance().text.parse().unwrap_or(i64::MAX) } else { 1 };
        let is_similarity = self.choose(&[("BY DISTANCE", false), ("BY SIMILARITY", true)]);
        let is_similarity =
            is_similarity.ok_or_else(|| self.expected("BY DISTANCE or BY SIMILARITY"))?;
        let rule = MatchRule::nearest(count, self.expression()?, is_similarity)
            .map_err(|error| error.at(number.span()))?;
        if lateral {
            let class = "UNSUPPORTED_FEATURE.LATERAL_JOIN_NEAREST_BY";
            let message = "A join with NEAREST cannot be LATERAL.";
            return Err(Error::new(class, message).at(self.since(start)));
        }
        if !matches!(kind, Some(JoinType::Inner | JoinType::LeftOuter)) {
            let class = "NEAREST_BY_JOIN.UNSUPPORTED_JOIN_TYPE";
            let message = "A join with NEAREST is INNER or LEFT OUTER.";
            return Err(Error::new(class, message).at(self.since(start)));
        }
        let (is_outer, condition) = (kind == Some(JoinType::LeftOuter), JoinCondition::None);
        let join = BestMatchJoin { rule, is_outer, condition, left, right };
        Ok(self.relation_node(Relation::BestMatch(Box::new(join)), start))
    }
}
