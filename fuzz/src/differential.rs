//! Runs generated queries on the baseline and on its rivals, and compares the answers.

use fastrand::Rng;
use firesteel::QueryStats;

use crate::Report;
use crate::generate::{Chooser, Database, Query};
use crate::outcome::{Outcome, Verdict};
use crate::reference::Reference;
use crate::route::Route;
use crate::sessions::Sessions;
use crate::shrink::Case;
use crate::variant::{BackEnd, Storage, Variant};

#[derive(clap::Args)]
pub struct Differential {
    /// The seed of the first database; each later one has the next.
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    #[arg(long, default_value_t = 200_000)]
    pub count: u64,
    #[arg(long, default_value_t = 100)]
    pub queries_per_database: u64,
    /// How many random variants each query runs on, besides the baseline.
    #[arg(long, default_value_t = 1)]
    pub variants: u32,
    /// The share of the variants that are compiled, which takes most of a run's time.
    #[arg(long, default_value_t = 0.4)]
    pub compiled: f64,
    /// Also runs each query compiled on Parquet files whose statistics are wrong.
    #[arg(long)]
    pub wrong_statistics: bool,
    /// Uses only the databases that have a table of several batches.
    #[arg(long)]
    pub large: bool,
    /// Also reports the errors of values that only one side raises, most of which are allowed.
    #[arg(long)]
    pub one_sided_errors: bool,
    /// A shell command that speaks the protocol of `--format report`, to compare with too.
    #[arg(long)]
    pub reference: Option<String>,
}

/// What the baseline is compared with.
#[derive(Clone, Copy)]
pub(crate) enum Rival {
    Variant(Variant),
    Reference,
}

pub(crate) struct Comparison {
    pub verdict: Verdict,
    pub actual: Outcome,
    stats: Option<QueryStats>,
}

/// A database with the engines that have it.
pub(crate) struct Arena<'a> {
    database: &'a Database,
    sessions: Sessions<'a>,
    reference: Option<&'a mut Reference>,
}

impl<'a> Arena<'a> {
    pub fn new(database: &'a Database, reference: Option<&'a mut Reference>) -> Self {
        Self { database, sessions: Sessions::new(database), reference }
    }

    pub fn baseline(&mut self, query: &Query) -> Outcome {
        self.sessions.run(&query.sql, Variant::BASELINE).0.normalized(query.traits)
    }

    pub fn compare(&mut self, query: &Query, baseline: &Outcome, rival: Rival) -> Comparison {
        let (actual, stats) = match rival {
            Rival::Reference if query.traits.misleads_spark => {
                let actual = Outcome::failed("NOT_ASKED", "");
                return Comparison { verdict: Verdict::NotCompared, actual, stats: None };
            }
            Rival::Variant(variant) => self.sessions.run(&query.sql, variant),
            Rival::Reference => {
                let reference = self.reference.as_mut().expect("there is a reference");
                (reference.run(self.database, &Variant::BASELINE.text_of(&query.sql)), None)
            }
        };
        let actual = actual.normalized(query.traits);
        let verdict = match (Verdict::of(baseline, &actual), rival) {
            (Verdict::UnexpectedError | Verdict::Fault, Rival::Reference)
                if baseline.error_class().is_none() =>
            {
                Verdict::Refused
            }
            (Verdict::OneFails, Rival::Variant(variant))
                if variant.has_plan_of_baseline() && !query.traits.may_stop_early =>
            {
                Verdict::UnexpectedError
            }
            (
                verdict,
                Rival::Variant(Variant { storage: Storage::ParquetWithWrongStatistics, .. }),
            ) if verdict != Verdict::Fault => Verdict::NotCompared,
            (verdict, _) => verdict,
        };
        Comparison { verdict, actual, stats }
    }
}

impl Differential {
    pub fn run(&self) -> Report {
        let mut report = Report::default();
        let mut reference = self.reference.as_deref().map(Reference::start);
        for seed in self.seed.. {
            let count = self.queries_per_database.min(self.count - report.count("queries"));
            if count == 0 || report.is_full() {
                break;
            }
            let (database, random) = (Database::new(seed), &mut Rng::with_seed(!seed));
            // Another engine takes too long over the text of a large table.
            let is_wanted = if database.is_large() { reference.is_none() } else { !self.large };
            if is_wanted {
                let mut arena = Arena::new(&database, reference.as_mut());
                (0..count)
                    .for_each(|_| self.run_query(&mut arena, &mut random.fork(), &mut report));
            }
            if seed % 100 == 99 {
                eprintln!("seed {seed}: {} queries", report.count("queries"));
            }
        }
        report
    }

    fn rivals(&self, query: &Query, random: &mut Rng) -> Vec<Rival> {
        let mut variants: Vec<_> = (0..self.variants)
            .map(|_| Variant::random(random.f64() < self.compiled, random))
            .collect();
        if self.wrong_statistics {
            let storage = Storage::ParquetWithWrongStatistics;
            variants.push(Variant { storage, ..Variant::random(true, random) });
        }
        for variant in &mut variants {
            if query.traits.is_sorted && !variant.route.runs_query_last() {
                variant.route = Route::ExecuteImmediate;
            }
        }
        let reference = self.reference.is_some().then_some(Rival::Reference);
        variants.into_iter().map(Rival::Variant).chain(reference).collect()
    }

    fn run_query(&self, arena: &mut Arena<'_>, random: &mut Rng, report: &mut Report) {
        // Random conditions often keep no row, which tests little. So most such queries are dropped.
        let (query, baseline) = loop {
            let query = Query::new(arena.database, Chooser::random(random.fork()));
            let baseline = arena.baseline(&query);
            if !baseline.is_empty() || random.u8(..4) == 0 {
                break (query, baseline);
            }
            report.add("dropped for having no rows, and not counted as queries");
        };
        report.add("queries");
        report.add(match &baseline {
            _ if baseline.is_empty() => "queries without rows".to_owned(),
            Outcome::Rows { .. } => "queries with rows".to_owned(),
            Outcome::Failed { class, .. } => format!("queries that fail with {class}"),
        });
        for rival in self.rivals(&query, random) {
            let comparison = arena.compare(&query, &baseline, rival);
            count(&comparison, rival, report);
            if comparison.verdict.is_finding()
                || self.one_sided_errors && comparison.verdict == Verdict::OneFails
            {
                let (database, verdict) = (arena.database.clone(), comparison.verdict);
                let case = Case { database, query, rival, verdict };
                return report.found(case.shrunk_script(arena.reference.as_deref_mut()));
            }
        }
    }
}

fn count(Comparison { verdict, actual, stats }: &Comparison, rival: Rival, report: &mut Report) {
    let Rival::Variant(variant) = rival else {
        let class = actual.error_class().filter(|_| *verdict == Verdict::Refused);
        return report.add(format!("reference: {verdict:?} {}", class.unwrap_or("")).trim_end());
    };
    report.add(format!("variants: {verdict:?}"));
    variant.labels().iter().for_each(|label| report.add(format!("runs, {label}")));
    if let Some(stats) = stats {
        let is_compiled = variant.back_end != BackEnd::Interpreted;
        report.add_if(is_compiled && stats.compiled_pipelines > 0, "runs that used compiled code");
        report.add_if(variant.spills && stats.spilled_bytes > 0, "runs that spilled");
        report
            .add_if(variant.is_divided && stats.tasks > stats.stages, "runs that divided a stage");
    }
}
