//! What jobs keep for later ones, and what they spill.

use firesteel::rdd::{HashPartitioner, JobGroup, Rdd, StorageLevel};
use firesteel::{Engine, Result, Session};

use super::{Meter, cost, session, sorted};
use crate::support::{builder, class_of};

const SMALL_MEMORY: u64 = 1 << 20;
const ROWS: u32 = 30_000;

fn short_of_memory() -> Session {
    builder(Engine::Auto).threads(2).memory_limit(SMALL_MEMORY).build().unwrap()
}

/// About 2 MB. Key 0 has the even numbers, and each odd one is its own key.
fn skewed(session: &Session) -> Rdd<(u32, String)> {
    session.parallelize(0..ROWS, 3).map(|n| (n * (n % 2), format!("{n:064}")))
}

#[track_caller]
fn spilling<T: 'static, R>(rdd: &Rdd<T>, action: impl FnOnce(&Rdd<T>) -> Result<R>) -> R {
    let group = JobGroup::new();
    let result = action(&rdd.in_group(&group)).unwrap();
    let stats = group.stats();
    assert!(stats.spilled_bytes > 0, "{stats:?}");
    result
}

#[test]
fn a_finished_shuffle_serves_later_jobs() {
    let meter = Meter::default();
    let sums =
        meter.on(&session().parallelize(0..100, 4)).key_by(|n| n % 2).reduce_by_key(|a, b| a + b);
    assert_eq!(sorted(&sums), [(0, 2450), (1, 2500)]);
    assert_eq!(sums.values().fold(0, |a, b| a + b).unwrap(), 4950);
    assert_eq!((meter.read(), sums.info().stored_blocks()), (100, 4));
}

#[test]
fn a_shuffle_is_freed_with_its_last_user() {
    // One of these fits in the half of the memory that blocks may take, and two do not.
    let session = short_of_memory();
    let shuffled = || skewed(&session).filter(|(key, _)| key % 6 == 1).repartition(2);
    let first = shuffled();
    assert_eq!(cost(&first).spilled_bytes, 0);
    let user = first.keys();
    drop(first);
    assert!(cost(&shuffled()).spilled_bytes > 0);
    drop(user);
    assert_eq!(cost(&shuffled()).spilled_bytes, 0);
}

#[test]
fn persisted_partitions_are_computed_once_until_they_are_unpersisted() {
    for level in [StorageLevel::Memory, StorageLevel::MemoryAndDisk, StorageLevel::Disk] {
        let meter = Meter::default();
        let stored = meter.on(&session().parallelize(0..100, 4)).persist(level);
        assert_eq!(cost(&stored.zip(&stored)).spilled_bytes > 0, level == StorageLevel::Disk);
        assert_eq!(stored.collect().unwrap(), Vec::from_iter(0..100));
        assert_eq!(meter.read(), 100);
        stored.unpersist();
        assert_eq!(stored.union(&stored).count().unwrap(), 200);
        assert_eq!((meter.read(), stored.info().stored_blocks()), (200, 0));
    }
}

#[test]
fn what_has_no_room_is_spilled_or_computed_again() {
    for (level, again) in [(StorageLevel::Memory, ROWS), (StorageLevel::MemoryAndDisk, 0)] {
        let meter = Meter::default();
        let stored = meter.on(&skewed(&short_of_memory())).persist(level);
        assert_eq!(spilling(&stored, Rdd::count), u64::from(ROWS));
        meter.read();
        assert_eq!(stored.values().collect().unwrap()[29_999], format!("{:064}", 29_999));
        assert_eq!(meter.read(), again as usize);
    }
}

#[test]
fn a_checkpoint_has_the_records_and_the_partitioner_without_the_lineage() {
    let meter = Meter::default();
    let pairs = session().parallelize(0..10, 3).key_by(|n| *n).partition_by(HashPartitioner(2));
    let saved = meter.on(&pairs).checkpoint().unwrap();
    assert!(saved.dependencies().is_empty() && saved.partitioner() == pairs.partitioner());
    assert_eq!(saved.collect().unwrap(), pairs.collect().unwrap());
    assert_eq!(meter.read(), 10);
}

#[test]
fn groups_spill_when_one_key_has_half_of_the_rows() {
    let pairs = skewed(&short_of_memory());
    let in_order = pairs.group_by_key().map(|(key, all)| (key, all.len(), all.is_sorted()));
    let mut groups = spilling(&in_order, Rdd::collect);
    groups.sort_unstable();
    let odd = (1..ROWS).step_by(2).map(|key| (key, 1, true));
    assert!(groups.into_iter().eq([(0, 15_000, true)].into_iter().chain(odd)));

    let greatest = spilling(&pairs.reduce_by_key(String::max), Rdd::collect);
    assert_eq!(greatest.len(), 15_001);
    assert!(greatest.contains(&(0, format!("{:064}", ROWS - 2))));
}

#[test]
fn a_sort_spills_when_one_key_has_half_of_the_rows() {
    let numbers = skewed(&short_of_memory()).sort_by_key().unwrap().map(|(_, n)| n.parse::<u32>());
    let expected = (0..ROWS).step_by(2).chain((1..ROWS).step_by(2));
    assert!(spilling(&numbers, Rdd::collect).into_iter().eq(expected.map(Ok)));
}

#[test]
fn a_join_spills_when_one_key_has_half_of_the_rows() {
    let session = short_of_memory();
    let (many, few) = (skewed(&session), session.parallelize([(0, 'a'), (0, 'b'), (2, 'c')], 1));
    // Key 0 has 15,000 pairs for each of its two letters, and all other pairs have no match.
    assert_eq!(spilling(&few.full_outer_join(&many), Rdd::count), 45_001);
    assert_eq!(spilling(&many.join(&few), Rdd::count), 30_000);
}

#[test]
fn too_little_memory_or_no_disk_is_a_clear_error() {
    let tiny = builder(Engine::Auto).memory_limit(2000).build().unwrap();
    assert_eq!(class_of(skewed(&tiny).group_by_key().count()), "UNABLE_TO_ACQUIRE_MEMORY");

    let (session, file) = (short_of_memory(), tempfile::NamedTempFile::new().unwrap());
    session.set("spark.local.dir", file.path().join("below-a-file").to_str().unwrap()).unwrap();
    assert_eq!(class_of(skewed(&session).repartition(2).count()), "SPILL_FAILED");
}
