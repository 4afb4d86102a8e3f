//! The declaration of a function, and the request that its bind step answers.

use std::sync::Arc;

use firesteel_types::{DataType, IntRange, Result, Settings, Value, parse_time_zone};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::{AggregateOverload, Generator, HigherOrder, LambdaTypes, Overload, Term};

/// What to do about overflow and bad values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum EvalMode {
    /// Raise an error.
    Ansi,
    /// Wrap around or give NULL, as with `spark.sql.ansi.enabled=false`.
    Legacy,
    /// Give NULL where `Ansi` raises.
    Try,
}

/// The settings that functions depend on.
#[derive(Clone, Debug)]
pub struct Environment {
    /// The session's mode; each call remembers its own.
    pub mode: EvalMode,
    pub time_zone: TimeZone,
    pub time_zone_name: Arc<str>,
    pub last_map_key_wins: bool,
}

impl Environment {
    pub fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            mode: if settings.ansi { EvalMode::Ansi } else { EvalMode::Legacy },
            time_zone: parse_time_zone(&settings.time_zone)?,
            time_zone_name: settings.time_zone.as_str().into(),
            last_map_key_wins: settings.last_map_key_wins,
        })
    }
}

/// What is known of an argument before any row is seen.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Argument {
    pub data_type: DataType,
    /// Its value in every row.
    pub constant: Option<Value>,
    /// Bounds on its values; present exactly if the type is held as an integer.
    pub range: Option<IntRange>,
}

impl Argument {
    pub fn of(data_type: DataType) -> Self {
        Self { range: data_type.range(), data_type, constant: None }
    }

    pub fn constant(value: Value, data_type: DataType) -> Self {
        let range = data_type.range().map(|_| IntRange::point(value.datum().as_i128()));
        Self { data_type, constant: Some(value), range }
    }
}

/// One call to bind.
///
/// A call is bound in analysis, for its types, and again before it runs: then the arguments have
/// the types that the first answer asked for, more of them may be constant, ranges may be tighter,
/// and `result` holds the type that the first answer gave, which the second must keep.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The name as it was called, in lower case.
    pub name: &'a str,
    pub args: &'a [Argument],
    pub result: Option<&'a DataType>,
    pub mode: EvalMode,
    pub environment: &'a Environment,
}

pub(crate) type Bind<T> = Box<dyn Fn(&Request<'_>) -> Result<T> + Send + Sync>;

/// The request has an argument for each lambda too, whose type means nothing.
pub type BindHigherOrder =
    Box<dyn Fn(&Request<'_>, &mut dyn LambdaTypes) -> Result<HigherOrder> + Send + Sync>;

pub enum Definition {
    Scalar(Bind<Overload>),
    /// A scalar function whose arguments after the first `values` are lambdas.
    HigherOrder {
        values: usize,
        bind: BindHigherOrder,
    },
    /// Stands for other expressions; an aggregate is one whose term holds [`Term::Accumulate`].
    Expansion {
        bind: Bind<Term>,
        is_aggregate: bool,
    },
    /// An aggregate with a state of its own.
    Aggregate(Bind<AggregateOverload>),
    /// Needs `OVER`; its term holds [`Term::Window`].
    Window(Bind<Term>),
    Generator(Bind<Generator>),
}

impl Definition {
    pub fn is_aggregate(&self) -> bool {
        matches!(self, Self::Aggregate(_) | Self::Expansion { is_aggregate: true, .. })
    }
}

pub struct Function {
    /// The main name, then its synonyms. A name that starts with `$` cannot be written in SQL.
    pub names: &'static [&'static str],
    pub doc: &'static str,
    /// SQL expressions, each with its value as a string.
    pub examples: Vec<(&'static str, &'static str)>,
    pub definition: Definition,
}
