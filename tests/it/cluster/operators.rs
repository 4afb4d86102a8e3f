//! Writers and batch functions on workers that die.

use std::sync::Arc;

use firesteel::{Engine, Result};
use tempfile::TempDir;

use super::{Machines, PLENTY, on};
use crate::extensions::{Ledger, LedgerFolder, RunLengths};
use crate::support::{BACK_ENDS, class_of, run};

#[test]
fn a_users_function_and_sink_give_each_row_once_whenever_a_worker_dies() -> Result<()> {
    let (mut strays, mut recomputed) = (0, 0);
    for (moment, engine) in (0..26).step_by(2).zip(BACK_ENDS.into_iter().cycle()) {
        let (machines, scratch) = (Machines::start(3, PLENTY), TempDir::new().unwrap());
        let (session, ledger) = (on(&machines, engine), LedgerFolder(scratch.path().into()));
        session.register_format("ledger", Arc::new(Ledger));
        let keys = session.sql("SELECT id % 1000 AS k FROM range(0, 9000, 1, 3)")?;
        let grouped = keys.repartition_by(6, "k")?.sort_within_partitions("k")?;
        let runs = grouped.apply(Arc::new(RunLengths::default()))?;
        machines.kill_after("w1", moment);
        let writer = runs.filter("length = 9")?.select("n")?.write().format("ledger");
        recomputed += writer.save(&ledger.0)?.recomputed_partitions;
        let mut numbers = ledger.numbers();
        numbers.sort();
        assert!(numbers.into_iter().eq(0..1000), "after {moment} messages");
        strays += ledger.stray_files();
    }
    assert!(strays > 0 && recomputed > 0);
    Ok(())
}

#[test]
fn files_of_both_stages_of_a_write_survive_a_lost_worker() -> Result<()> {
    for moment in (0..14).step_by(2) {
        let (machines, folder) = (Machines::start(3, PLENTY), TempDir::new().unwrap());
        let session = on(&machines, Engine::Jit);
        session.set("firesteel.faults.taskRows", "1000")?;
        session.set("firesteel.faults.taskMemory", "128000")?;
        let rows = session.sql("SELECT id, IF(id % 10 = 0, id % 70, -1) AS p FROM range(60000)")?;
        machines.kill_after("w1", moment);
        rows.write().mode("append").partition_by(["p"]).parquet(&folder)?;
        let sql = format!(
            "SELECT count(*), sum(id), count(DISTINCT f) FILTER (WHERE p >= 0), count(DISTINCT f) > 8
             FROM (SELECT *, input_file_name() AS f FROM '{}')",
            folder.path().display()
        );
        assert_eq!(run(&session, &sql), "60000 1799970000 7 true", "after {moment} messages");
    }
    Ok(())
}

#[test]
fn requests_for_partitions_mean_the_same_on_a_cluster() {
    let session = on(&Machines::start(3, PLENTY), Engine::Jit);
    let partitions = |rows: &str| {
        let numbered = format!("SELECT *, spark_partition_id() AS p FROM ({rows})");
        run(
            &session,
            &format!("SELECT p, min(id), max(id) FROM ({numbered}) GROUP BY p ORDER BY p"),
        )
    };
    assert_eq!(partitions("FROM range(0, 8, 1, 4)"), "0 0 1; 1 2 3; 2 4 5; 3 6 7");
    let by_range = partitions("SELECT /*+ REPARTITION_BY_RANGE(2, id) */ id FROM range(10)");
    assert_eq!(by_range, "0 0 4; 1 5 9");
    let few_keys = "SELECT /*+ REPARTITION_BY_RANGE(3, id) */ id % 3 AS id FROM range(90000)";
    assert_eq!(partitions(few_keys), "0 0 0; 1 1 1; 2 2 2");
}

#[test]
fn the_format_that_keeps_nothing_is_written_by_the_workers() -> Result<()> {
    let (machines, folder) = (Machines::start(3, PLENTY), TempDir::new().unwrap());
    on(&machines, Engine::Jit)
        .table("facts")?
        .write()
        .format("noop")
        .mode("append")
        .save(&folder)?;
    assert_eq!(machines.take_traffic().answers.len(), 3);
    Ok(())
}

#[test]
fn a_closure_cannot_travel() -> Result<()> {
    let numbers = on(&Machines::start(1, PLENTY), Engine::Jit).range(3)?;
    assert_eq!(
        class_of(numbers.map_batches(numbers.schema(), Ok)?.count()),
        "TASK_NOT_SERIALIZABLE"
    );
    Ok(())
}
