//! Answers concurrent requests on tokio, while a runaway query meets its time limit.

use std::future::poll_fn;
use std::pin::Pin;
use std::time::{Duration, Instant};

use firesteel::{Parameters, PreparedQuery, Result, Session};
use futures_core::Stream;

const TIME_LIMIT: Duration = Duration::from_secs(2);

/// If the client goes away and this future is dropped, its query is cancelled.
async fn handle(query: PreparedQuery, parameters: Parameters) -> Result<usize> {
    let mut batches = query.stream(&parameters)?.with_time_limit(TIME_LIMIT).into_async();
    let mut rows = 0;
    // With `StreamExt` of futures or tokio-stream, this is `batches.next().await`.
    while let Some(batch) = poll_fn(|context| Pin::new(&mut batches).poll_next(context)).await {
        rows += batch?.num_rows();
    }
    Ok(rows)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Planning blocks, so it is done before the service starts.
    let session = Session::new()?;
    session.sql("CACHE TABLE orders AS SELECT id, id % 100 AS shop FROM range(100000)")?;
    let of_shop = session.prepare("SELECT id FROM orders WHERE shop = :shop")?;
    let runaway = session.prepare("SELECT max(id % 7) FROM range(1000000000000000)")?;

    tokio::runtime::Builder::new_current_thread().build()?.block_on(async {
        let started = Instant::now();
        let slow = tokio::spawn(handle(runaway, Parameters::new()));
        let request =
            |shop| tokio::spawn(handle(of_shop.clone(), Parameters::new().set("shop", shop)));
        for (shop, reply) in Vec::from_iter((0..5).map(request)).into_iter().enumerate() {
            println!("shop {shop}: {} orders after {:.0?}", reply.await??, started.elapsed());
        }
        if let Err(error) = slow.await? {
            println!("{error} It ended after {:.0?}.", started.elapsed());
        }
        Ok(())
    })
}
