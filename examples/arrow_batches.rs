//! Queries an Arrow batch with SQL, and reads the result as Arrow batches.

use std::error::Error;
use std::sync::Arc;

use firesteel::Session;
use firesteel::arrow_array::cast::AsArray;
use firesteel::arrow_array::types::Float64Type;
use firesteel::arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray};

fn main() -> Result<(), Box<dyn Error>> {
    let readings = RecordBatch::try_from_iter([
        ("city", Arc::new(StringArray::from(vec!["Oslo", "Lima", "Oslo", "Lima"])) as ArrayRef),
        ("celsius", Arc::new(Float64Array::from(vec![Some(-3.5), Some(22.0), Some(1.5), None]))),
    ])?;
    let session = Session::new()?;
    session.register_batches("readings", readings.schema(), &[readings])?;

    let means = session
        .sql("SELECT city, avg(celsius) AS mean FROM readings GROUP BY city ORDER BY city")?;
    print!("{}", means.show_string(20)?);

    for batch in means.stream()? {
        let batch = batch?;
        let cities = batch.column(0).as_string::<i32>().iter().flatten();
        for (city, mean) in cities.zip(batch.column(1).as_primitive::<Float64Type>()) {
            println!("{city}: {mean:?}");
        }
    }
    Ok(())
}
