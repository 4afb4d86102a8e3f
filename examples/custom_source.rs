//! A data source outside the engine: a calendar that computes only the days and columns that a
//! query asks for.

use std::ops::Range;
use std::sync::Arc;

use firesteel::arrow_array::cast::AsArray;
use firesteel::arrow_array::types::Date32Type;
use firesteel::arrow_array::{
    Array, ArrayRef, Date32Array, Datum, RecordBatch, RecordBatchOptions, StringArray,
};
use firesteel::arrow_schema::{DataType, Field, Schema, SchemaRef};
use firesteel::source::{
    Batches, Comparison, Filter, Format, OpenRequest, Partition, Scan, Support, Table,
};
use firesteel::{Error, ExplainMode, Result, Session};

const DAYS_OF_A_PARTITION: i32 = 10_000;
/// From that of 1970-01-01.
const WEEKDAYS: [&str; 7] = ["Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"];

struct CalendarFormat;

impl Format for CalendarFormat {
    fn open(&self, request: &OpenRequest) -> Result<Arc<dyn Table>> {
        let days = request.option("days").unwrap_or("36525").parse();
        let days = days.map_err(|_| Error::new("INVALID_OPTIONS", "`days` must be a number."))?;
        Ok(Arc::new(Calendar { days }))
    }
}

/// A row for each of so many days from 1970-01-01.
struct Calendar {
    days: i32,
}

/// The days that pass `filter`, if it is one that a range of them answers.
fn days_passing(filter: &Filter) -> Option<Range<i32>> {
    let Filter::Compare { column, comparison, value } = filter else { return None };
    let value = value.get().0.as_primitive_opt::<Date32Type>().filter(|_| column == "day")?;
    let (day, next) = (value.value(0), value.value(0).saturating_add(1));
    let days = match comparison {
        Comparison::Equal => day..next,
        Comparison::Less => 0..day,
        Comparison::LessOrEqual => 0..next,
        Comparison::Greater => next..i32::MAX,
        Comparison::GreaterOrEqual => day..i32::MAX,
        Comparison::NotEqual => return None,
    };
    Some(if value.is_null(0) { 0..0 } else { days })
}

impl Table for Calendar {
    fn schema(&self) -> SchemaRef {
        let day = Field::new("day", DataType::Date32, false);
        Arc::new(Schema::new(vec![day, Field::new("weekday", DataType::Utf8, false)]))
    }

    fn describe(&self) -> String {
        format!("calendar of {} days", self.days)
    }

    fn support(&self, filter: &Filter) -> Support {
        if days_passing(filter).is_some() { Support::Exact } else { Support::Unsupported }
    }

    fn partitions(&self, scan: &Scan) -> Result<Vec<Box<dyn Partition>>> {
        let ranges = scan.filters.iter().filter_map(days_passing);
        let days = ranges.fold(0..self.days, |a, b| a.start.max(b.start)..a.end.min(b.end));
        let limit = scan.limit.and_then(|rows| i32::try_from(rows).ok()).unwrap_or(i32::MAX);
        let end = days.end.min(days.start.saturating_add(limit));
        let partition = |first: i32| -> Box<dyn Partition> {
            let days = first..end.min(first.saturating_add(DAYS_OF_A_PARTITION));
            Box::new(Days { days, schema: Arc::clone(&scan.schema) })
        };
        Ok((days.start..end).step_by(DAYS_OF_A_PARTITION as usize).map(partition).collect())
    }
}

struct Days {
    days: Range<i32>,
    schema: SchemaRef,
}

impl Partition for Days {
    fn read(&self) -> Result<Batches<'_>> {
        let columns = self.schema.fields().iter().map(|field| -> ArrayRef {
            let days = self.days.clone();
            match field.name().as_str() {
                "day" => Arc::new(Date32Array::from_iter_values(days)),
                _ => {
                    Arc::new(StringArray::from_iter_values(days.map(|n| WEEKDAYS[n as usize % 7])))
                }
            }
        });
        // A query that only counts needs no column.
        let rows = RecordBatchOptions::new().with_row_count(Some(self.days.len()));
        let batch =
            RecordBatch::try_new_with_options(self.schema.clone(), columns.collect(), &rows);
        let batch = batch.map_err(|cause| Error::new("CALENDAR_FAILED", cause.to_string()));
        Ok(Box::new(std::iter::once(batch)))
    }
}

fn main() -> Result<()> {
    let session = Session::new()?;
    session.register_format("calendar", Arc::new(CalendarFormat));
    session.sql("CREATE TEMPORARY VIEW days USING calendar OPTIONS (days 1000000)")?;
    let weekdays = session.sql(
        "SELECT weekday, count(*) AS days FROM days
         WHERE day BETWEEN DATE'2024-02-01' AND DATE'2024-02-29' AND weekday <> 'Sun'
         GROUP BY weekday ORDER BY days DESC, weekday",
    )?;
    println!("{}\n\n{}", weekdays.explain(ExplainMode::Simple)?, weekdays.show_string(7)?);
    Ok(())
}
