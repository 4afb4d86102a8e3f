//! The settings of a session, under Spark's keys where Spark has one.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::{Error, Result, parse_time_zone};

/// Which back end runs the pipelines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// For each pipeline, the one that is expected to end sooner.
    #[default]
    Auto,
    /// Compiles every pipeline that can be compiled.
    Jit,
    /// Compiles nothing.
    Interpreted,
}

impl FromStr for Engine {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "jit" => Ok(Self::Jit),
            "interpreted" => Ok(Self::Interpreted),
            _ => Err(invalid("firesteel.engine", name, "auto, jit or interpreted")),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub engine: Engine,
    pub ansi: bool,
    /// A name that [`parse_time_zone`] accepts.
    pub time_zone: String,
    /// `None` chooses from the data and the threads.
    pub shuffle_partitions: Option<u32>,
    /// In bytes; negative forces shuffled joins, and `None` chooses from the memory limit.
    pub broadcast_threshold: Option<i64>,
    pub fold_constants: bool,
    pub max_task_failures: u32,
    pub fail_task_chance: f64,
    pub lose_block_chance: f64,
    pub fault_seed: u64,
    /// Every key that was set, with its value as it was given.
    given: BTreeMap<String, String>,
}

impl Default for Settings {
    fn default() -> Self {
        let system_zone = jiff::tz::TimeZone::system();
        Self {
            engine: Engine::Auto,
            ansi: true,
            time_zone: system_zone.iana_name().unwrap_or("UTC").to_owned(),
            shuffle_partitions: None,
            broadcast_threshold: None,
            fold_constants: true,
            max_task_failures: 4,
            fail_task_chance: 0.0,
            lose_block_chance: 0.0,
            fault_seed: 0,
            given: BTreeMap::new(),
        }
    }
}

impl Settings {
    /// The most partitions that a shuffle can have.
    pub const MAX_PARTITIONS: u32 = 1 << 16;

    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let chance = || parse(key, value, "a chance below 1", |p: &f64| (0.0..1.0).contains(p));
        let flag = || parse(key, &value.to_ascii_lowercase(), "true or false", |_: &bool| true);
        match key {
            "firesteel.engine" => self.engine = value.parse()?,
            "firesteel.optimizer.foldConstants" => self.fold_constants = flag()?,
            "firesteel.faults.failTask" => self.fail_task_chance = chance()?,
            "firesteel.faults.loseBlock" => self.lose_block_chance = chance()?,
            "firesteel.faults.seed" => self.fault_seed = parse(key, value, "a number", |_| true)?,
            "spark.sql.ansi.enabled" => self.ansi = flag()?,
            "spark.sql.session.timeZone" => {
                parse_time_zone(value)
                    .map_err(|cause| Error::new("INVALID_CONF_VALUE.TIME_ZONE", cause.message()))?;
                self.time_zone = value.to_owned();
            }
            "spark.sql.shuffle.partitions" => {
                let allowed = |count: &u32| (1..=Self::MAX_PARTITIONS).contains(count);
                self.shuffle_partitions = Some(parse(key, value, "from 1 to 65536", allowed)?);
            }
            "spark.sql.autoBroadcastJoinThreshold" => {
                let size = Self::parse_size(value);
                self.broadcast_threshold = Some(size.ok_or_else(|| invalid(key, value, "a size"))?);
            }
            "spark.task.maxFailures" => {
                self.max_task_failures = parse(key, value, "at least 1", |count| *count >= 1)?;
            }
            _ if key.starts_with("firesteel.") => {
                return Err(Error::new(
                    "SQL_CONF_NOT_FOUND",
                    format!("There is no setting {key}."),
                ));
            }
            _ => {}
        }
        self.given.insert(key.to_owned(), value.to_owned());
        Ok(())
    }

    /// The keys that were set, in order, with their values.
    pub fn given(&self) -> &BTreeMap<String, String> {
        &self.given
    }

    /// Bytes, from a size such as `-1`, `512m` or `8GB`.
    pub fn parse_size(text: &str) -> Option<i64> {
        let text = text.trim().to_ascii_lowercase();
        let text = text.strip_suffix('b').unwrap_or(&text);
        let units = ['k', 'm', 'g', 't', 'p'];
        let power = units.iter().position(|unit| text.ends_with(*unit)).map_or(0, |at| at + 1);
        let number = text.strip_suffix(units).unwrap_or(text);
        number.parse::<i64>().ok()?.checked_mul(1 << (10 * power))
    }
}

fn parse<T: FromStr>(key: &str, value: &str, expected: &str, ok: fn(&T) -> bool) -> Result<T> {
    value.trim().parse().ok().filter(ok).ok_or_else(|| invalid(key, value, expected))
}

fn invalid(key: &str, value: &str, expected: &str) -> Error {
    Error::new(
        "INVALID_CONF_VALUE",
        format!("The value of {key} must be {expected}, not '{value}'."),
    )
}
