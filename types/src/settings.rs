//! The settings of a session, under Spark's keys where Spark has one.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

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

impl Engine {
    /// Its value in the setting `firesteel.engine`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Jit => "jit",
            Self::Interpreted => "interpreted",
        }
    }
}

impl FromStr for Engine {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut engines = [Self::Auto, Self::Jit, Self::Interpreted].into_iter();
        let engine = engines.find(|engine| engine.name().eq_ignore_ascii_case(name));
        engine.ok_or_else(|| invalid(Settings::ENGINE, name, "auto, jit or interpreted"))
    }
}

/// Spark's settings that change answers and that are not honoured, each with Spark's default,
/// which is how firesteel behaves. Every other `spark.sql.legacy.` key is a flag that is off.
const FIXED: &[(&str, &str)] = &[
    ("spark.sql.ansi.doubleQuotedIdentifiers", "false"),
    ("spark.sql.ansi.enforceReservedKeywords", "false"),
    ("spark.sql.ansi.relationPrecedence", "false"),
    ("spark.sql.binaryOutputStyle", "HEX_DISCRETE"),
    ("spark.sql.caseSensitive", "false"),
    ("spark.sql.charAsVarchar", "false"),
    ("spark.sql.crossJoin.enabled", "true"),
    ("spark.sql.decimalOperations.allowPrecisionLoss", "true"),
    ("spark.sql.files.ignoreCorruptFiles", "false"),
    ("spark.sql.files.ignoreMissingFiles", "false"),
    ("spark.sql.function.concatBinaryAsString", "false"),
    ("spark.sql.function.eltOutputAsString", "false"),
    ("spark.sql.groupByAliases", "true"),
    ("spark.sql.groupByOrdinal", "true"),
    ("spark.sql.lateralColumnAlias.enableImplicitResolution", "true"),
    ("spark.sql.legacy.ctePrecedencePolicy", "CORRECTED"),
    ("spark.sql.legacy.sizeOfNull", "true"),
    ("spark.sql.legacy.timeParserPolicy", "CORRECTED"),
    ("spark.sql.orderByOrdinal", "true"),
    ("spark.sql.parquet.binaryAsString", "false"),
    ("spark.sql.parquet.datetimeRebaseModeInRead", "CORRECTED"),
    ("spark.sql.parquet.fieldId.read.enabled", "false"),
    ("spark.sql.parquet.inferTimestampNTZ.enabled", "true"),
    ("spark.sql.parquet.int96AsTimestamp", "true"),
    ("spark.sql.parquet.int96RebaseModeInRead", "CORRECTED"),
    ("spark.sql.parquet.int96TimestampConversion", "false"),
    ("spark.sql.parquet.mergeSchema", "false"),
    ("spark.sql.parser.escapedStringLiterals", "false"),
    ("spark.sql.parser.quotedRegexColumnNames", "false"),
    ("spark.sql.session.collation.default", "UTF8_BINARY"),
    ("spark.sql.sources.default", "parquet"),
    ("spark.sql.sources.partitionColumnTypeInference.enabled", "true"),
    ("spark.sql.storeAssignmentPolicy", "ANSI"),
    ("spark.sql.timestampType", "TIMESTAMP_LTZ"),
    ("spark.sql.variable.substitute", "true"),
];

fn fixed_value(key: &str) -> Option<&'static str> {
    let listed = FIXED.iter().find(|(fixed, _)| *fixed == key).map(|(_, value)| *value);
    listed.or_else(|| key.starts_with("spark.sql.legacy.").then_some("false"))
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub engine: Engine,
    pub ansi: bool,
    /// Whether a key that occurs twice in a map takes its last value, instead of being an error.
    pub last_map_key_wins: bool,
    /// A name that [`parse_time_zone`] accepts.
    pub time_zone: String,
    /// `None` chooses from the data and the threads.
    pub shuffle_partitions: Option<u32>,
    /// In bytes; negative forces shuffled joins, and `None` chooses from the memory limit.
    pub broadcast_threshold: Option<i64>,
    pub fold_constants: bool,
    /// The optimizer's rules that do not run, by name or as `*`.
    pub excluded_rules: Vec<String>,
    pub max_task_failures: u32,
    pub time_limit: Option<Duration>,
    pub fail_task_chance: f64,
    pub lose_block_chance: f64,
    pub fault_seed: u64,
    /// With these two, small tables are divided and spilled as large ones are.
    pub task_rows: Option<u64>,
    pub task_memory: Option<u64>,
    /// Every key that was set, with its value as it was given.
    given: BTreeMap<String, String>,
}

impl Default for Settings {
    fn default() -> Self {
        let system_zone = jiff::tz::TimeZone::system();
        Self {
            engine: Engine::Auto,
            ansi: true,
            last_map_key_wins: false,
            time_zone: system_zone.iana_name().unwrap_or("UTC").to_owned(),
            shuffle_partitions: None,
            broadcast_threshold: None,
            fold_constants: true,
            excluded_rules: Vec::new(),
            max_task_failures: 4,
            time_limit: None,
            fail_task_chance: 0.0,
            lose_block_chance: 0.0,
            fault_seed: 0,
            task_rows: None,
            task_memory: None,
            given: BTreeMap::new(),
        }
    }
}

impl Settings {
    /// The most partitions that a shuffle can have.
    pub const MAX_PARTITIONS: u32 = 1 << 16;

    pub const ENGINE: &str = "firesteel.engine";
    pub const TIME_ZONE: &str = "spark.sql.session.timeZone";
    pub const WAREHOUSE: &str = "spark.sql.warehouse.dir";

    /// Keys that only tune Spark, and those of the user's own, are accepted and have no effect.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let chance = || parse(key, value, "a chance below 1", |p: &f64| (0.0..1.0).contains(p));
        let flag = || parse(key, &value.to_ascii_lowercase(), "true or false", |_: &bool| true);
        let unless_zero = || parse(key, value, "a number", |_| true).map(|n| (n > 0).then_some(n));
        match key {
            Self::ENGINE => self.engine = value.parse()?,
            "firesteel.optimizer.foldConstants" => self.fold_constants = flag()?,
            "firesteel.optimizer.excludedRules" => {
                let names = value.split(',').map(str::trim).filter(|name| !name.is_empty());
                self.excluded_rules = names.map(str::to_owned).collect();
            }
            "firesteel.faults.taskRows" => self.task_rows = unless_zero()?,
            "firesteel.faults.taskMemory" => self.task_memory = unless_zero()?,
            "firesteel.faults.failTask" => self.fail_task_chance = chance()?,
            "firesteel.faults.loseBlock" => self.lose_block_chance = chance()?,
            "firesteel.faults.seed" => self.fault_seed = parse(key, value, "a number", |_| true)?,
            "firesteel.query.timeLimit" => self.time_limit = Self::parse_time_limit(key, value)?,
            "spark.sql.ansi.enabled" => self.ansi = flag()?,
            "spark.sql.mapKeyDedupPolicy" => {
                self.last_map_key_wins = match &*value.trim().to_ascii_uppercase() {
                    "EXCEPTION" => false,
                    "LAST_WIN" => true,
                    _ => return Err(invalid(key, value, "EXCEPTION or LAST_WIN")),
                };
            }
            Self::TIME_ZONE => {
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
            _ => {
                if fixed_value(key).is_some_and(|fixed| !fixed.eq_ignore_ascii_case(value.trim())) {
                    return Err(Error::not_implemented(format!("The value '{value}' of {key}")));
                }
            }
        }
        self.given.insert(key.to_owned(), value.to_owned());
        Ok(())
    }

    /// The value that `key` was set to, or else its default if that is always the same.
    pub fn get(&self, key: &str) -> Option<String> {
        self.given.get(key).cloned().or_else(|| {
            Some(match key {
                Self::ENGINE => self.engine.name().to_owned(),
                Self::TIME_ZONE => self.time_zone.clone(),
                "firesteel.optimizer.foldConstants" => self.fold_constants.to_string(),
                "firesteel.faults.failTask" => self.fail_task_chance.to_string(),
                "firesteel.faults.loseBlock" => self.lose_block_chance.to_string(),
                "firesteel.faults.seed" => self.fault_seed.to_string(),
                "firesteel.optimizer.excludedRules" => String::new(),
                "firesteel.faults.taskRows"
                | "firesteel.faults.taskMemory"
                | "firesteel.query.timeLimit" => "0".to_owned(),
                "spark.sql.ansi.enabled" => self.ansi.to_string(),
                "spark.sql.mapKeyDedupPolicy" => "EXCEPTION".to_owned(),
                "spark.task.maxFailures" => self.max_task_failures.to_string(),
                _ => fixed_value(key)?.to_owned(),
            })
        })
    }

    /// The keys that were set, in order, with their values.
    pub fn given(&self) -> &BTreeMap<String, String> {
        &self.given
    }

    /// Where blocks are spilled.
    pub fn local_folder(&self) -> PathBuf {
        let first = self.given.get("spark.local.dir").and_then(|all| all.split(',').next());
        first.map_or_else(std::env::temp_dir, PathBuf::from)
    }

    /// A number without a unit counts seconds, and zero is no limit.
    pub fn parse_time_limit(key: &str, value: &str) -> Result<Option<Duration>> {
        let text = value.trim();
        let unit = if text.ends_with(|last: char| last.is_ascii_digit()) { "s" } else { "" };
        let signed = format!("{text}{unit}").parse::<jiff::SignedDuration>().ok();
        let limit = signed.and_then(|limit| Duration::try_from(limit).ok());
        let limit =
            limit.ok_or_else(|| invalid(key, value, "a time such as 500ms, 30s or 5min"))?;
        Ok((!limit.is_zero()).then_some(limit))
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
