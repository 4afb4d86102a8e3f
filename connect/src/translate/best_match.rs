//! `nearestByJoin`, and the as-of join behind pandas' `merge_asof`.

use firesteel_engine::frame::{Frame, join_type};
use firesteel_planner::Name;
use firesteel_planner::unresolved::{AsOf, Direction, JoinCondition, JoinType, MatchRule};
use firesteel_types::{Error, Result};

use super::Translator;
use crate::protocol::{AsOfJoin, NearestByJoin};

impl Translator<'_> {
    pub(super) fn nearest_join(&mut self, given: &NearestByJoin) -> Result<Frame> {
        let (left, right) = (self.input(&given.left)?, self.input(&given.right)?);
        let is_outer = is_outer(&given.join_type, "NEAREST_BY_JOIN.UNSUPPORTED_JOIN_TYPE")?;
        let is_similarity = match &*given.direction.to_lowercase() {
            "distance" => false,
            "similarity" => true,
            _ => {
                let message = "The direction of the join is distance or similarity.";
                return Err(Error::new("NEAREST_BY_JOIN.UNSUPPORTED_DIRECTION", message));
            }
        };
        let ranking = self.expression(&given.ranking_expression)?;
        let rule = MatchRule::nearest(given.num_results.into(), ranking, is_similarity)?;
        left.best_match_join(&right, rule, JoinCondition::None, is_outer)
    }

    pub(super) fn as_of_join(&mut self, given: &AsOfJoin) -> Result<Frame> {
        let (left, right) = (self.input(&given.left)?, self.input(&given.right)?);
        let direction = match &*given.direction.to_lowercase() {
            "backward" => Direction::Backward,
            "forward" => Direction::Forward,
            "nearest" => Direction::Nearest,
            _ => {
                let message = "The direction of an as-of join is backward, forward or nearest.";
                return Err(Error::new("AS_OF_JOIN.UNSUPPORTED_DIRECTION", message));
            }
        };
        let has_tolerance = !given.tolerance.is_empty();
        let as_of = AsOf {
            values: [self.expression(&given.left_as_of)?, self.expression(&given.right_as_of)?],
            are_operands: false,
            direction,
            matches_equal: given.allow_exact_matches,
            tolerance: has_tolerance.then(|| self.expression(&given.tolerance)).transpose()?,
        };
        let condition = match &given.using_columns[..] {
            [] => self.condition(&given.join_expr)?,
            names => JoinCondition::Using(names.iter().map(|name| Name::new(&**name)).collect()),
        };
        let is_outer = is_outer(&given.join_type, "UNSUPPORTED_JOIN_TYPE")?;
        left.best_match_join(&right, MatchRule::AsOf(as_of), condition, is_outer)
    }
}

/// Raises `class` for the kinds that these joins cannot have.
fn is_outer(how: &str, class: &'static str) -> Result<bool> {
    match join_type(how) {
        Ok(JoinType::Inner) => Ok(false),
        Ok(JoinType::LeftOuter) => Ok(true),
        _ => Err(Error::new(class, format!("This join is inner or left outer, not \"{how}\"."))),
    }
}
