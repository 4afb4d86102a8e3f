//! `describe` and `summary`.

use firesteel_types::DataType;

use super::DataFrame;
use crate::functions::{
    approx_count_distinct, avg, count, count_distinct, lit, max, min, percentile_approx, stack,
    stddev,
};
use crate::{Column, Error, Result};

/// # Statistics
impl DataFrame {
    /// The count, mean, standard deviation, minimum and maximum of each numeric and string column.
    pub fn describe(&self) -> Result<Self> {
        self.summary(&["count", "mean", "stddev", "min", "max"])
    }

    /// A row for each of `statistics`, named in the column `summary`, with its value as a string for
    /// each numeric and string column.
    ///
    /// They are `count`, `mean`, `stddev`, `min`, `max`, `count_distinct`, `approx_count_distinct`,
    /// and approximate percentiles such as `75%`. With none, they are those of
    /// [`describe`](Self::describe) and the quartiles.
    pub fn summary(&self, statistics: &[&str]) -> Result<Self> {
        if statistics.is_empty() {
            return self.summary(&["count", "mean", "stddev", "min", "25%", "50%", "75%", "max"]);
        }
        let is_summed_up = |of: &DataType| of.is_numeric() || *of == DataType::String;
        let columns = self.typed_columns().filter(|(field, _)| is_summed_up(&field.data_type));
        let (columns, mut cells): (Vec<_>, _) = (columns.collect(), vec![]);
        for name in statistics {
            let statistic = Statistic::named(name)?;
            cells.push(lit(*name));
            for (field, column) in &columns {
                cells.push(statistic.of(column.clone(), &field.data_type).cast("string"));
            }
        }
        let names = std::iter::once("summary").chain(columns.iter().map(|(field, _)| &*field.name));
        self.agg(
            stack(Column::new(Ok(super::rows::row_count(statistics.len()))), cells).aliases(names),
        )
    }
}

enum Statistic {
    OfValues(fn(Column) -> Column),
    OfNumbers(fn(Column) -> Column),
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
            "count" => Self::OfValues(count),
            "count_distinct" => Self::OfValues(count_distinct),
            "approx_count_distinct" => Self::OfValues(approx_count_distinct),
            "min" => Self::OfValues(min),
            "max" => Self::OfValues(max),
            "mean" => Self::OfNumbers(avg),
            "stddev" => Self::OfNumbers(stddev),
            _ => {
                let message = format!("There is no statistic called {name}.");
                return Err(Error::new("UNRECOGNIZED_STATISTIC", message));
            }
        })
    }

    /// Strings count as numbers where they can.
    fn of(&self, column: Column, data_type: &DataType) -> Column {
        let number = |column: Column| match data_type {
            DataType::String => column.try_cast("double"),
            _ => column,
        };
        match self {
            Self::OfValues(aggregate) => aggregate(column),
            Self::OfNumbers(aggregate) => aggregate(number(column)),
            Self::Percentile(fraction) => percentile_approx(number(column), *fraction),
        }
    }
}
