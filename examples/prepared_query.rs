//! Plans and compiles a query once, and runs it from several threads with different parameters.

use std::thread;

use firesteel::arrow_array::cast::AsArray;
use firesteel::arrow_array::types::Int64Type;
use firesteel::{Parameters, PreparedQuery, Result, Session};

fn main() -> Result<()> {
    let session = Session::new()?;
    session.sql(
        "CACHE TABLE orders AS
         SELECT id, concat('shop ', id % 3) AS shop, CAST(id % 997 / 4 AS DECIMAL(8, 2)) AS total
         FROM range(200000)",
    )?;
    let largest = session.prepare(
        "SELECT id FROM orders WHERE shop = :shop AND total < :budget
         ORDER BY total DESC, id LIMIT :rows",
    )?;

    thread::scope(|scope| {
        let runs = ["shop 0", "shop 1", "shop 2"].map(|shop| {
            let largest = &largest;
            scope.spawn(move || print_orders(largest, shop))
        });
        runs.into_iter().try_for_each(|run| run.join().expect("the thread panicked"))
    })
}

fn print_orders(query: &PreparedQuery, shop: &str) -> Result<()> {
    let parameters = Parameters::new().set("shop", shop).set("budget", 99.5).set("rows", 3);
    let mut stream = query.stream(&parameters)?;
    let mut ids: Vec<i64> = Vec::new();
    for batch in &mut stream {
        ids.extend(batch?.column(0).as_primitive::<Int64Type>().values());
    }
    println!("{shop}: orders {ids:?}, after {} compilations", stream.stats().compilations);
    Ok(())
}
