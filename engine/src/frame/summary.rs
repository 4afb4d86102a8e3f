//! `describe` and `summary`.

use std::sync::Arc;

use firesteel_planner::Name;
use firesteel_planner::unresolved::{Expression, ExpressionKind as Kind, FunctionCall};
use firesteel_types::DataType;

use super::{Frame, GroupingSets};
use crate::{Error, Result};

impl Frame {
    pub fn describe(&self) -> Result<Self> {
        self.summary(&["count", "mean", "stddev", "min", "max"])
    }

    /// A row for each of `statistics`, with its value for each numeric and string column.
    pub fn summary(&self, statistics: &[&str]) -> Result<Self> {
        if statistics.is_empty() {
            return self.summary(&["count", "mean", "stddev", "min", "25%", "50%", "75%", "max"]);
        }
        let is_summed_up = |of: &DataType| of.is_numeric() || of.is_string();
        let columns = self.typed_columns().filter(|(field, _)| is_summed_up(&field.data_type));
        let columns = Vec::from_iter(columns);
        let mut cells = vec![Expression::integer(statistics.len() as i64)];
        for name in statistics {
            let statistic = Statistic::named(name)?;
            cells.push(Expression::text(name));
            for (field, column) in &columns {
                cells.push(statistic.of(column.clone(), &field.data_type).cast(&DataType::String));
            }
        }
        let names = columns.iter().map(|(field, _)| Arc::clone(&field.name));
        let names = Kind::Alias(std::iter::once("summary".into()).chain(names).collect());
        let rows = Expression::node(names, [Expression::call("stack", cells)]);
        self.aggregate(&[], &GroupingSets::One, &[rows])
    }
}

enum Statistic {
    OfValues(&'static str),
    OfNumbers(&'static str),
    DistinctCount,
    Percentile(f64),
}

impl Statistic {
    fn named(name: &str) -> Result<Self> {
        if let Some(percent) = name.strip_suffix('%') {
            let percent = percent.parse().ok().filter(|it| (0.0..=100.0).contains(it));
            return percent.map(|percent: f64| Self::Percentile(percent / 100.0)).ok_or_else(
                || {
                    let message = format!("{name} is no percentile from 0% to 100%.");
                    Error::new("CANNOT_PARSE_STATISTIC_AS_PERCENTILE", message)
                },
            );
        }
        Ok(match name.to_ascii_lowercase().as_str() {
            "count" => Self::OfValues("count"),
            "count_distinct" => Self::DistinctCount,
            "approx_count_distinct" => Self::OfValues("approx_count_distinct"),
            "min" => Self::OfValues("min"),
            "max" => Self::OfValues("max"),
            "mean" => Self::OfNumbers("avg"),
            "stddev" => Self::OfNumbers("stddev"),
            _ => {
                let message = format!("There is no statistic called {name}.");
                return Err(Error::new("UNRECOGNIZED_STATISTIC", message));
            }
        })
    }

    /// Strings count as numbers where they can.
    fn of(&self, column: Expression, data_type: &DataType) -> Expression {
        let number = |column| match data_type {
            DataType::String | DataType::DeclaredString(_) => {
                Expression::node(Kind::Cast { to: DataType::Double, is_try: true }, [column])
            }
            _ => column,
        };
        match self {
            Self::OfValues(aggregate) => Expression::call(aggregate, [column]),
            Self::OfNumbers(aggregate) => Expression::call(aggregate, [number(column)]),
            Self::DistinctCount => {
                let call =
                    FunctionCall { distinct: true, ..FunctionCall::plain(Name::new("count")) };
                Expression::call_with(call, [column])
            }
            Self::Percentile(fraction) => Expression::call(
                "percentile_approx",
                [number(column), Expression::double(*fraction)],
            ),
        }
    }
}
