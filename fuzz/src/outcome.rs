//! What a query gave, and whether two such outcomes agree.

use std::fmt;

use firesteel::arrow_array::cast::AsArray;
use firesteel::{BatchStream, QueryStats};

use crate::generate::Traits;

pub type Row = Vec<Option<String>>;

pub enum Outcome {
    Rows { types: Vec<String>, rows: Vec<Row> },
    Failed { class: String, message: String },
}

/// Errors that a value causes. SQL leaves open which rows an expression is evaluated for, so one
/// plan may raise such an error and another not.
const ERRORS_OF_VALUES: &[&str] = &[
    "ARITHMETIC_OVERFLOW",
    "BINARY_ARITHMETIC_OVERFLOW",
    "CAST_INVALID_INPUT",
    "CAST_OVERFLOW",
    "DATETIME_OVERFLOW",
    "DIVIDE_BY_ZERO",
    "NUMERIC_VALUE_OUT_OF_RANGE",
    "REMAINDER_BY_ZERO",
];

/// Errors that no input excuses.
const FAULTS: &[&str] = &["INTERNAL_ERROR", "QUERY_EXECUTION_TIMEOUT_EXCEEDED"];

impl Outcome {
    pub fn of_error(error: &firesteel::Error) -> Self {
        Self::failed(error.class(), error.message())
    }

    pub fn failed(class: &str, message: &str) -> Self {
        let class = class.split('.').next().unwrap_or(class).to_owned();
        Self::Failed { class, message: message.to_owned() }
    }

    pub fn error_class(&self) -> Option<&str> {
        if let Self::Failed { class, .. } = self { Some(class) } else { None }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Rows { rows, .. } if rows.is_empty())
    }

    pub fn is_fault(&self) -> bool {
        self.error_class().is_some_and(|class| FAULTS.contains(&class))
    }

    pub fn is_error_of_a_value(&self) -> bool {
        self.error_class().is_some_and(|class| ERRORS_OF_VALUES.contains(&class))
    }

    /// Removes what may differ between right answers, and nothing else.
    pub fn normalized(mut self, traits: Traits) -> Self {
        let Self::Rows { types, rows } = &mut self else { return self };
        for (position, name) in types.iter().enumerate() {
            for text in rows.iter_mut().filter_map(|row| row[position].as_mut()) {
                // Java 17 writes some floats with more digits than identify them.
                let number = match name.as_str() {
                    "double" => text.parse::<f64>().ok(),
                    "float" => text.parse::<f32>().ok().map(f64::from),
                    _ => break,
                };
                if let Some(number) = number {
                    let number = if traits.picks_among_equals { number + 0.0 } else { number };
                    *text = format!("{number:?}");
                }
            }
        }
        if !traits.is_sorted {
            rows.sort_unstable();
        }
        self
    }
}

pub fn read_rows(stream: BatchStream) -> firesteel::Result<(Vec<Row>, QueryStats)> {
    let (mut rows, mut stream) = (Vec::new(), stream.into_text()?);
    for batch in stream.by_ref() {
        let batch = batch?;
        let columns: Vec<_> = batch.columns().iter().map(|it| it.as_string::<i32>()).collect();
        let mut columns: Vec<_> = columns.into_iter().map(|column| column.iter()).collect();
        for _ in 0..batch.num_rows() {
            let cells = columns.iter_mut().filter_map(Iterator::next);
            rows.push(cells.map(|cell| cell.map(str::to_owned)).collect());
        }
    }
    Ok((rows, stream.stats()))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    SameRows,
    BothFail,
    /// One has an error of a value, for a row that the other may not have evaluated.
    OneFails,
    /// Another engine has no way to run the query.
    Refused,
    /// The rival is not expected to be right.
    NotCompared,
    DifferentRows,
    DifferentTypes,
    UnexpectedError,
    Fault,
}

impl Verdict {
    pub fn of(expected: &Outcome, actual: &Outcome) -> Self {
        match (expected, actual) {
            _ if expected.is_fault() || actual.is_fault() => Self::Fault,
            (Outcome::Failed { .. }, Outcome::Failed { .. }) => Self::BothFail,
            (Outcome::Rows { types, rows }, Outcome::Rows { types: other_types, rows: others }) => {
                match (types == other_types, rows == others) {
                    (true, true) => Self::SameRows,
                    (true, false) => Self::DifferentRows,
                    (false, _) => Self::DifferentTypes,
                }
            }
            _ if expected.is_error_of_a_value() || actual.is_error_of_a_value() => Self::OneFails,
            _ => Self::UnexpectedError,
        }
    }

    pub fn is_finding(self) -> bool {
        matches!(
            self,
            Self::DifferentRows | Self::DifferentTypes | Self::UnexpectedError | Self::Fault
        )
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed { class, message } => {
                write!(f, "[{class}] {}", message.lines().next().unwrap_or_default())
            }
            Self::Rows { types, rows } => {
                write!(f, "{} rows of ({}):", rows.len(), types.join(", "))?;
                rows.iter().take(12).try_for_each(|row| {
                    let cells: Vec<_> =
                        row.iter().map(|it| it.as_deref().unwrap_or("NULL")).collect();
                    write!(f, " ({})", cells.join(", "))
                })
            }
        }
    }
}
