//! The ways to run a query that must not change its answer.

use std::fmt;

use fastrand::Rng;

use crate::route::Route;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackEnd {
    Interpreted,
    Jit,
    /// Compiled before the shapes of its join tables are known.
    Prepared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    Arrow,
    Cached,
    Parquet,
    /// It may hide rows from a filter, so only a crash counts.
    ParquetWithWrongStatistics,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rules {
    All,
    Required,
    Without(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Joins {
    Broadcast,
    Shuffled,
    Hinted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variant {
    pub back_end: BackEnd,
    pub storage: Storage,
    pub rules: Rules,
    pub joins: Joins,
    /// Has many tasks and partitions.
    pub is_divided: bool,
    pub spills: bool,
    pub route: Route,
}

/// The rules that others build on the most.
const EXCLUDED_ALONE: &[&str] = &[
    "prune_columns",
    "push_filters",
    "push_join_conditions",
    "collapse_projections",
    "propagate_empty",
    "simplify_booleans",
    "fold_constants",
    "join_order",
];

impl Variant {
    pub const BASELINE: Self = Self {
        back_end: BackEnd::Interpreted,
        storage: Storage::Arrow,
        rules: Rules::All,
        joins: Joins::Broadcast,
        is_divided: false,
        spills: false,
        route: Route::Direct,
    };

    /// Any but the baseline.
    pub fn random(is_compiled: bool, random: &mut Rng) -> Self {
        let variant = Self {
            back_end: match (is_compiled, random.u8(..6)) {
                (false, _) => BackEnd::Interpreted,
                (true, 0) => BackEnd::Prepared,
                (true, _) => BackEnd::Jit,
            },
            storage: [Storage::Arrow, Storage::Cached, Storage::Parquet][random.usize(..3)],
            rules: match random.u8(..8) {
                0 | 1 => Rules::Required,
                2 => Rules::Without(EXCLUDED_ALONE[random.usize(..EXCLUDED_ALONE.len())]),
                _ => Rules::All,
            },
            joins: [Joins::Broadcast, Joins::Shuffled, Joins::Hinted][random.usize(..3)],
            is_divided: random.u8(..3) == 0,
            spills: random.u8(..4) == 0,
            route: Route::random(random),
        };
        if variant == Self::BASELINE { Self::random(is_compiled, random) } else { variant }
    }

    /// Copies that are like the baseline in one more way.
    pub fn simplifications(self) -> impl Iterator<Item = Self> {
        let Self { back_end, storage, rules, joins, is_divided, spills, route } = Self::BASELINE;
        let simpler = [
            Self { route, ..self },
            Self { spills, ..self },
            Self { is_divided, ..self },
            Self { joins, ..self },
            Self { storage, ..self },
            Self { rules, ..self },
            Self { back_end, ..self },
        ];
        simpler.into_iter().filter(move |simpler| *simpler != self)
    }

    pub fn has_plan_of_baseline(self) -> bool {
        Self { back_end: BackEnd::Interpreted, ..self } == Self::BASELINE
    }

    pub fn settings(self, has_large_table: bool) -> [(&'static str, &'static str); 6] {
        let either = |condition, yes, no| if condition { yes } else { no };
        let excluded = match self.rules {
            Rules::All => "",
            Rules::Required => "*",
            Rules::Without(rule) => rule,
        };
        let (rows, bytes) = if has_large_table { ("200", "65536") } else { ("2", "3000") };
        [
            (
                "firesteel.engine",
                either(self.back_end == BackEnd::Interpreted, "interpreted", "jit"),
            ),
            ("firesteel.optimizer.excludedRules", excluded),
            (
                "spark.sql.autoBroadcastJoinThreshold",
                either(self.joins == Joins::Shuffled, "-1", "1g"),
            ),
            ("spark.sql.shuffle.partitions", either(self.is_divided, "5", "1")),
            ("firesteel.faults.taskRows", either(self.is_divided, rows, "0")),
            ("firesteel.faults.taskMemory", either(self.spills, bytes, "0")),
        ]
    }

    /// Hints become comments unless it follows them.
    pub fn text_of(self, sql: &str) -> String {
        if self.joins == Joins::Hinted { sql.to_owned() } else { sql.replace("/*+", "/*") }
    }

    pub fn labels(self) -> Vec<String> {
        let mut labels = vec![
            format!("back end: {:?}", self.back_end),
            format!("storage: {:?}", self.storage),
            format!("joins: {:?}", self.joins),
            format!("route: {:?}", self.route),
        ];
        let rules = match self.rules {
            Rules::All => "rules: all",
            Rules::Required => "rules: only the required",
            Rules::Without(_) => "rules: all but one",
        };
        let others =
            [Some(rules), self.is_divided.then_some("divided"), self.spills.then_some("spilling")];
        labels.extend(others.into_iter().flatten().map(str::to_owned));
        labels
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.labels().join(", "))
    }
}
