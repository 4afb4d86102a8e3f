//! Closures that fail, blocks that are lost or come back changed, and jobs that are stopped.

use std::fs;
use std::sync::{Arc, Barrier};
use std::time::Duration;

use firesteel::rdd::{JobGroup, Rdd, StorageLevel};

use super::{Meter, cost, session, sorted};
use crate::support::{class_of, set_faults};

/// Its one record fails `times` times.
fn flaky(rdd: &Rdd<i32>, times: usize, attempts: &Meter) -> Rdd<i32> {
    let attempts = attempts.clone();
    rdd.try_map(move |n| if attempts.tick() < times { Err("the line is busy") } else { Ok(n) })
}

#[test]
fn a_failed_task_has_four_attempts() {
    let (session, attempts) = (session(), Meter::default());
    let one = session.parallelize([1], 1);
    assert_eq!(cost(&flaky(&one, 3, &attempts).repartition(2)).retried_tasks, 3);
    assert_eq!(attempts.read(), 4);
    let error = flaky(&one, 4, &attempts).count().unwrap_err();
    assert_eq!(error.message(), "A closure failed: the line is busy. The task failed 4 times.");
    assert_eq!(attempts.read(), 4);

    session.set("spark.task.maxFailures", "2").unwrap();
    assert!(flaky(&one, 2, &attempts).count().is_err());
    assert_eq!(attempts.read(), 2);
    session.set("firesteel.faults.failTask", "0.9").unwrap();
    assert!(cost(&flaky(&one, 1, &attempts)).retried_tasks > 1);
}

#[test]
fn a_panic_or_an_error_of_a_query_fails_its_job_at_once_and_nothing_else() {
    let (session, attempts) = (session(), Meter::default());
    let one = attempts.on(&session.parallelize([7], 1));
    let error = one.map(|n| -> i32 { panic!("{n} is unlucky") }).distinct().count().unwrap_err();
    assert_eq!(error.to_string(), "[FAILED_EXECUTE_UDF] A closure panicked: 7 is unlucky.");
    assert_eq!(attempts.read(), 1);
    let inner = session.clone();
    let divided = one.try_map(move |n| inner.sql(&format!("SELECT {n} / 0"))?.collect());
    assert_eq!((class_of(divided.count()), attempts.read()), ("DIVIDE_BY_ZERO".to_owned(), 1));
    assert_eq!(class_of(one.union(&one).reduce(|_, _| panic!("late"))), "FAILED_EXECUTE_UDF");
    assert_eq!(one.collect().unwrap(), [7]);
}

#[test]
fn a_source_file_that_has_changed_is_an_error() {
    let file = tempfile::NamedTempFile::with_prefix("words").unwrap();
    fs::write(&file, "old\n").unwrap();
    let words = session().text_file(file.path().to_str().unwrap()).unwrap().repartition(1);
    assert_eq!(words.collect().unwrap(), ["old"]);
    fs::write(&file, "newer\n").unwrap();
    assert_eq!(words.collect().unwrap(), ["old"]);
    words.dependencies()[0].parent().lose_block(0);
    assert_eq!(class_of(words.collect()), "FAILED_READ_FILE");
}

/// Each attempt gives the numbers below 200 other keys.
fn unrepeatable(numbers: &Rdd<usize>) -> Rdd<(usize, usize)> {
    let draws = Meter::default();
    numbers.key_by(move |n| (n + draws.tick() / 7) % 11)
}

#[test]
fn no_record_is_lost_or_doubled_when_a_stage_cannot_repeat_itself() {
    for seed in 0..20 {
        let session = session();
        set_faults(&session, 0.3, seed);
        let grouped = unrepeatable(&session.parallelize(0..200, 4)).group_by_key();
        let dealt = grouped.values().flat_map(|all| all).repartition(3).repartition(5);
        assert_eq!(sorted(&dealt), Vec::from_iter(0..200), "seed {seed}");
    }
}

#[test]
fn what_earlier_jobs_made_of_a_changed_block_is_not_mixed_with_the_new() {
    let grouped = unrepeatable(&session().parallelize(0..200, 4)).group_by_key();
    let stored = || grouped.values().flat_map(|all| all).persist(StorageLevel::Memory);
    let (reader, bystander) = (stored(), stored());
    assert_eq!(reader.union(&bystander).count().unwrap(), 400);
    grouped.info().lose_block(1);
    for rdd in [reader, bystander] {
        rdd.info().lose_block(0);
        assert_eq!(sorted(&rdd), Vec::from_iter(0..200));
        assert_eq!(cost(&rdd).stages, 1);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_block_that_is_damaged_on_disk_is_recomputed() {
    use std::os::unix::fs::FileExt;

    let (session, folder, meter) = (session(), tempfile::tempdir().unwrap(), Meter::default());
    session.set("spark.local.dir", folder.path().to_str().unwrap()).unwrap();
    let stored = meter.on(&session.parallelize(0..100, 4)).persist(StorageLevel::Disk);
    let saved = stored.checkpoint().unwrap();
    assert_eq!(meter.read(), 100);
    // The files have no names, and can only be reached through this process's own descriptors.
    for descriptor in fs::read_dir("/proc/self/fd").unwrap().map(|entry| entry.unwrap().path()) {
        if descriptor.read_link().is_ok_and(|target| target.starts_with(folder.path())) {
            let file = fs::File::options().write(true).open(descriptor).unwrap();
            file.write_all_at(b"damage", 0).unwrap();
        }
    }
    assert_eq!(stored.collect().unwrap(), Vec::from_iter(0..100));
    assert_eq!(meter.read(), 25);
    assert_eq!(class_of(saved.count()), "CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND");
}

#[test]
fn a_job_stops_with_its_group_its_session_and_its_time_limit() {
    let (session, started) = (session(), Arc::new(Barrier::new(2)));
    let endless = session.parallelize([0_u64], 1).flat_map(|first| first..);
    let running = Arc::clone(&started);
    let signalling = endless.filter(move |n| *n == 0 && running.wait().is_leader()).distinct();
    let group = JobGroup::new();
    let stops: [(_, &(dyn Fn() + Sync)); 2] =
        [(signalling.in_group(&group), &|| group.cancel()), (signalling, &|| session.cancel_all())];
    for (rdd, stop) in stops {
        std::thread::scope(|scope| {
            let job = scope.spawn(|| rdd.count());
            started.wait();
            stop();
            assert_eq!(class_of(job.join().unwrap()), "OPERATION_CANCELED");
        });
    }
    let limited = endless.in_group(&JobGroup::with_time_limit(Duration::from_millis(10)));
    assert_eq!(class_of(limited.count()), "QUERY_EXECUTION_TIMEOUT_EXCEEDED");
    assert_eq!(endless.take(2).unwrap(), [0, 1]);
    session.set("firesteel.query.timeLimit", "10ms").unwrap();
    assert_eq!(class_of(endless.count()), "QUERY_EXECUTION_TIMEOUT_EXCEEDED");
}
