//! The joins that keep only the best matches of each left row.

use std::fmt::{self, Display, Formatter};

use firesteel_types::{Error, Result};

use super::{Expression, JoinCondition, Ordering, Query};

#[derive(Clone, Debug)]
pub struct BestMatchJoin {
    pub rule: MatchRule,
    /// Whether a left row without a match is kept.
    pub is_outer: bool,
    /// Which pairs may match at all.
    pub condition: JoinCondition,
    pub left: Query,
    pub right: Query,
}

#[derive(Clone, Debug)]
pub enum MatchRule {
    /// The first `count` right rows in the order of `ranking`.
    Nearest {
        count: u32,
        ranking: Ordering,
    },
    AsOf(AsOf),
}

/// The one right row whose value, such as a time, is closest to that of the left row.
#[derive(Clone, Debug)]
pub struct AsOf {
    /// The value of the left row, and that of the right row.
    pub values: [Expression; 2],
    /// Whether they are the operands of SQL's `MATCH_CONDITION`. Those see both sides, and may be
    /// in the other order.
    pub are_operands: bool,
    pub direction: Direction,
    pub matches_equal: bool,
    /// How far apart the values may be.
    pub tolerance: Option<Expression>,
}

/// Where the right row's value is, seen from the left row's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Backward,
    Forward,
    Nearest,
}

impl MatchRule {
    const MOST_NEAREST: u32 = 100_000;

    /// A similarity is best where it is largest, and a distance where it is smallest.
    pub fn nearest(count: i64, ranking: Expression, is_similarity: bool) -> Result<Self> {
        let count = u32::try_from(count).ok().filter(|it| (1..=Self::MOST_NEAREST).contains(it));
        let count = count.ok_or_else(|| {
            let message = format!("A join gives the nearest 1 to {} rows.", Self::MOST_NEAREST);
            Error::new("NEAREST_BY_JOIN.NUM_RESULTS_OUT_OF_RANGE", message)
        })?;
        let ranking = Ordering { value: ranking, descending: is_similarity, nulls_first: false };
        Ok(Self::Nearest { count, ranking })
    }
}

impl Display for BestMatchJoin {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_outer { "Join LeftOuter" } else { "Join Inner" })?;
        match &self.rule {
            MatchRule::Nearest { count, ranking } => {
                let measure = if ranking.descending { "similarity" } else { "distance" };
                write!(f, " nearest {count} by {measure} {}", ranking.value)?;
            }
            MatchRule::AsOf(AsOf { values: [left, right], direction, .. }) => {
                write!(f, " as of {left}, {direction:?} to {right}")?;
            }
        }
        match &self.condition {
            JoinCondition::On(condition) => write!(f, " on {condition}"),
            JoinCondition::Using(names) => write!(f, " using {}", super::joined(names, ", ")),
            JoinCondition::None | JoinCondition::Natural => Ok(()),
        }
    }
}
