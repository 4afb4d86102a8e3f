//! Many different queries in one session, after which its memory must not have grown.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Mutex;
use std::thread;

use fastrand::Rng;
use firesteel::Session;

use crate::generate::{Chooser, Database, Query};
use crate::outcome::{Outcome, read_rows};
use crate::sessions::Sessions;
use crate::variant::Storage;
use crate::{Report, watchdog};

const ROUNDS: usize = 10;
/// The code cache and the allocator's pools fill in these.
const WARM_UP_ROUNDS: usize = 3;
const TOLERATED_GROWTH: f64 = 1.15;

#[derive(clap::Args)]
pub struct Soak {
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    #[arg(long, default_value_t = 100_000)]
    pub count: usize,
    /// How many threads share the session.
    #[arg(long, default_value_t = 1)]
    pub threads: usize,
}

impl Soak {
    pub fn run(&self) -> Report {
        let database = Database::new(self.seed);
        let mut sessions = Sessions::new(&database);
        let session = sessions.session(Storage::Cached);
        session.set("firesteel.engine", "jit").unwrap();
        let queries = Mutex::new(self.different_queries(&database));
        let (report, mut sizes) = (Mutex::new(Report::default()), Vec::new());
        for round in 1..=ROUNDS {
            let work = || {
                for _ in 0..self.count.div_ceil(ROUNDS * self.threads) {
                    let sql = queries.lock().unwrap().next().unwrap();
                    run_query(&session, &sql, &report);
                }
            };
            thread::scope(|scope| (0..self.threads).for_each(|_| drop(scope.spawn(work))));
            let (resident, code) = (resident_mib(), compiled_code_mib());
            println!("round {round}: {resident:.1} MiB resident, {code:.1} MiB of compiled code");
            sizes.push(resident);
        }
        let mut report = report.into_inner().unwrap();
        let warm = sizes[..WARM_UP_ROUNDS].iter().copied().fold(0.0, f64::max);
        let last = sizes[ROUNDS - 1];
        if last > warm * TOLERATED_GROWTH {
            report.found(format!("Memory grew from {warm:.1} MiB to {last:.1} MiB."));
        }
        report
    }

    fn different_queries(&self, database: &Database) -> impl Iterator<Item = String> {
        let (mut random, mut seen) =
            (Rng::with_seed(self.seed), HashSet::with_capacity(self.count));
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        std::iter::repeat_with(move || Query::new(database, Chooser::random(random.fork())).sql)
            .filter(move |sql| seen.insert(hasher.hash_one(sql)))
    }
}

fn run_query(session: &Session, sql: &str, report: &Mutex<Report>) {
    let _watch = watchdog::watch(sql.to_owned());
    let result = session.sql(sql).and_then(|frame| read_rows(frame.stream()?));
    let mut report = report.lock().unwrap();
    report.add("queries");
    match result.map_err(|error| Outcome::of_error(&error)) {
        Ok((_, stats)) => report.add_if(stats.compilations > 0, "queries that compiled new code"),
        Err(error) if error.is_fault() => report.found(format!("{sql};\n-- {error}")),
        Err(_) => report.add("queries that fail"),
    }
}

fn resident_mib() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("this is Linux");
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
}

/// The executable mappings that belong to no file.
fn compiled_code_mib() -> f64 {
    let maps = std::fs::read_to_string("/proc/self/maps").expect("this is Linux");
    let size = |line: &str| {
        let [range, rights, _, _, _] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let (start, end) = range.split_once('-').filter(|_| rights.contains('x'))?;
        Some(u64::from_str_radix(end, 16).ok()? - u64::from_str_radix(start, 16).ok()?)
    };
    maps.lines().filter_map(size).sum::<u64>() as f64 / f64::from(1 << 20)
}
