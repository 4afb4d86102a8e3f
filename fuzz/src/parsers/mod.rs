//! Feeds damaged input to the parsers. Any rows or error will do, but no panic, signal or hang.

mod calls;
mod files;
mod panics;

use std::sync::Arc;

use fastrand::Rng;
use firesteel::Session;
use firesteel::arrow_array::{ArrayRef, RecordBatch, StringArray};

use self::files::Files;
use crate::generate::{Chooser, Database, Query};
use crate::mutation::{mutated_text, mutated_words};
use crate::outcome::{Outcome, read_rows};
use crate::sessions::Sessions;
use crate::variant::Storage;
use crate::{Report, watchdog};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Target {
    Sql,
    Calls,
    Casts,
    Patterns,
    Csv,
    Json,
    Xml,
    Parquet,
    Orc,
    Avro,
}

#[derive(clap::Args)]
pub struct Parsers {
    /// The seed of the first input; each later one has the next.
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// For each target.
    #[arg(long, default_value_t = 20_000)]
    pub count: u64,
    /// The default is all of them.
    #[arg(long)]
    pub target: Vec<Target>,
}

impl Parsers {
    pub fn run(&self) -> Report {
        panics::record();
        let all = clap::ValueEnum::value_variants();
        let mut report = Report::default();
        for &target in if self.target.is_empty() { all } else { &self.target } {
            let database = Database::new(1);
            let mut sessions = Sessions::new(&database);
            let session = sessions.session(Storage::Arrow);
            let files = Files::new(&session);
            for seed in self.seed..self.seed + self.count {
                let random = &mut Rng::with_seed(seed);
                session.set("spark.sql.ansi.enabled", &random.bool().to_string()).unwrap();
                let sql = match target {
                    Target::Sql => statement(&database, random),
                    Target::Calls => calls::with_extreme_arguments(random),
                    Target::Casts => over_texts(&session, sample("conversions", random), random),
                    Target::Patterns => over_texts(&session, &use_of_pattern(random), random),
                    Target::Csv => files.csv(random),
                    Target::Json => files.json(random),
                    Target::Xml => files.xml(random),
                    Target::Parquet => files.parquet(random),
                    Target::Orc => files.orc(random),
                    Target::Avro => files.avro(random),
                };
                let input = format!("-- {target:?} with seed {seed}\n{sql}");
                let _watch = watchdog::watch(input.clone());
                let read = |sql| session.sql(sql).and_then(|frame| read_rows(frame.stream()?));
                let outcome = match target {
                    Target::Csv | Target::Json | Target::Xml => {
                        sql.split(";\n").try_for_each(|it| read(it).map(drop))
                    }
                    _ => read(&sql).map(drop),
                };
                let error = outcome.err().map(|error| Outcome::of_error(&error));
                match (panics::take_latest(), error) {
                    (Some(panic), _) => report.found(format!("{input};\n-- {panic}")),
                    (_, Some(error)) if error.is_fault() => {
                        report.found(format!("{input};\n-- {error}"))
                    }
                    (_, Some(_)) => report.add(format!("{target:?}: refused")),
                    (_, None) => report.add(format!("{target:?}: accepted")),
                }
                if report.is_full() {
                    return report;
                }
            }
        }
        report
    }
}

fn sample(name: &str, random: &mut Rng) -> &'static str {
    let (_, rest) = include_str!("samples.txt").split_once(&format!("[{name}]\n")).unwrap();
    let lines: Vec<_> = rest.lines().take_while(|line| !line.is_empty()).collect();
    lines[random.usize(..lines.len())]
}

fn statement(database: &Database, random: &mut Rng) -> String {
    let [valid, donor] = [(); 2].map(|()| match random.bool() {
        true => sample("statements", random).to_owned(),
        false => Query::new(database, Chooser::random(random.fork())).sql,
    });
    if random.bool() {
        mutated_text(&valid, &donor, random)
    } else {
        mutated_words(&valid, &donor, random)
    }
}

fn use_of_pattern(random: &mut Rng) -> String {
    let [(call, pattern), (_, donor)] =
        [(); 2].map(|()| sample("patterns", random).split_once(" <- ").unwrap());
    call.replace('?', &literal(&mutated_text(pattern, donor, random)))
}

pub(crate) fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
}

/// A query of `items` over a new table of damaged texts `s`, with numbers `n` and timestamps `ts`.
fn over_texts(session: &Session, items: &str, random: &mut Rng) -> String {
    let text = |_| mutated_text(sample("texts", random), sample("texts", random), random);
    let texts: ArrayRef = Arc::new(StringArray::from_iter_values((0..50).map(text)));
    let batch = RecordBatch::try_from_iter([("s", texts)]).unwrap();
    session.register_batches("texts", batch.schema(), &[batch]).unwrap();
    let others = "hash(s) * 0.001 n, timestamp_micros(xxhash64(s) >> pmod(hash(s), 20)) ts";
    format!("SELECT {items} FROM (SELECT s, {others} FROM texts)")
}
