//! Time limits, asynchronous streams, and queries that share a session.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Barrier};
use std::task::{Context, Waker};
use std::time::Duration;

use firesteel::arrow_array::RecordBatch;
use firesteel::{AsyncBatchStream, BatchStream, Engine, Result, Session};
use futures_core::Stream;

use crate::support::{BACK_ENDS, ENDLESS, builder, class_of, run, session, try_run};

fn stream(session: &Session, sql: &str) -> BatchStream {
    session.sql(sql).unwrap().stream().unwrap()
}

async fn next(stream: &mut AsyncBatchStream) -> Option<Result<RecordBatch>> {
    poll_fn(|context| Pin::new(&mut *stream).poll_next(context)).await
}

fn on_tokio<T: Send + 'static>(task: impl Future<Output = T> + Send + 'static) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(runtime.spawn(task)).unwrap()
}

#[test]
fn a_time_limit_ends_a_query_and_leaves_the_session_usable() {
    for session in BACK_ENDS.map(session) {
        let mut limited = stream(&session, ENDLESS).with_time_limit(Duration::from_millis(20));
        assert_eq!(class_of(limited.next().unwrap()), "QUERY_EXECUTION_TIMEOUT_EXCEEDED");
        assert!(limited.next().is_none());
        session.set("firesteel.query.timeLimit", "20ms").unwrap();
        assert_eq!(class_of(try_run(&session, ENDLESS)), "QUERY_EXECUTION_TIMEOUT_EXCEEDED");
        for limit in ["0", "3600", "1h 30min"] {
            session.set("firesteel.query.timeLimit", limit).unwrap();
            assert_eq!(run(&session, "SELECT count(*) FROM range(99999)"), "99999");
        }
        for limit in ["-1", "soon", ""] {
            assert_eq!(
                class_of(session.set("firesteel.query.timeLimit", limit)),
                "INVALID_CONF_VALUE"
            );
        }
    }
}

#[test]
fn an_async_stream_gives_all_batches_or_ends_with_the_error() {
    let session = session(Engine::Auto);
    let mut rows = stream(&session, "SELECT id FROM range(3000000)").into_async();
    let mut failing = stream(&session, "SELECT 1 DIV id FROM range(3)").into_async();
    on_tokio(async move {
        let mut count = 0;
        while let Some(batch) = next(&mut rows).await {
            count += batch.unwrap().num_rows();
        }
        assert!(count == 3_000_000 && rows.stats().tasks > 1);
        assert_eq!(class_of(next(&mut failing).await.unwrap()), "DIVIDE_BY_ZERO");
        assert!(next(&mut failing).await.is_none());
    });
}

#[test]
fn polling_does_not_block_and_a_handle_or_a_drop_stops_the_query() {
    let session = session(Engine::Auto);
    let [mut cancelled, dropped] = [(); 2].map(|()| {
        let mut endless = stream(&session, ENDLESS).into_async();
        let polled = Pin::new(&mut endless).poll_next(&mut Context::from_waker(Waker::noop()));
        assert!(polled.is_pending());
        endless
    });
    cancelled.cancel_handle().cancel();
    let outcome = on_tokio(async move { next(&mut cancelled).await.unwrap() });
    assert_eq!(class_of(outcome), "OPERATION_CANCELED");

    // The query's thread holds the waker until it ends.
    struct Held;
    impl std::task::Wake for Held {
        fn wake(self: Arc<Self>) {}
    }
    let (held, mut dropped) = (Arc::new(Held), dropped);
    let waker = Waker::from(Arc::clone(&held));
    assert!(Pin::new(&mut dropped).poll_next(&mut Context::from_waker(&waker)).is_pending());
    drop((dropped, waker));
    while Arc::strong_count(&held) > 1 {
        std::thread::yield_now();
    }
}

#[test]
fn a_small_query_waits_neither_for_busy_threads_nor_for_a_stalled_reader() {
    let session = builder(Engine::Auto).threads(2).build().unwrap();
    let mut stalled = stream(&session, "SELECT id FROM range(100000000)");
    stalled.next().unwrap().unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("small.csv"), "n\n1\n2\n").unwrap();

    // Two jobs each hold their caller and one of the session's two threads.
    let (all_taken, done) = (Arc::new(Barrier::new(5)), Arc::new(Barrier::new(5)));
    let barriers = [Arc::clone(&all_taken), Arc::clone(&done)];
    let hog = session.parallelize(0..2, 2).map(move |_| barriers.each_ref().map(|b| b.wait()));
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| hog.count().unwrap());
        }
        all_taken.wait();
        let from_file = format!("SELECT sum(n) FROM '{}/small.csv'", folder.path().display());
        let sum = try_run(&session, &from_file);
        let mut groups = stream(&session, "SELECT DISTINCT id % 3 FROM range(99999)").into_async();
        let first = on_tokio(async move { next(&mut groups).await });
        done.wait();
        assert_eq!((sum.unwrap().as_str(), first.unwrap().unwrap().num_rows()), ("3", 3));
    });
}
