//! Narrow and shuffle dependencies, and each part of a shuffle that a user can choose.

use firesteel::rdd::{
    Aggregator, BoxError, HashPartitioner, NarrowKind, Partitioner, Partitioning, RangePartitioner,
    Rdd, Serializer, Shuffle, ShuffleDependency, StorageLevel,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Meter, by_partition, cost, session, sorted};
use crate::support::class_of;

fn shuffle_of<T: 'static>(rdd: &Rdd<T>) -> &ShuffleDependency {
    rdd.dependencies()[0].as_shuffle().unwrap()
}

#[test]
fn a_narrow_dependency_names_the_partitions_that_are_read() {
    let session = session();
    let (first, second) = (session.parallelize(0..2, 2), session.parallelize(2..5, 3));
    let parents = |rdd: &Rdd<i32>, partition| {
        let narrow = rdd.dependencies().iter().map(|dependency| dependency.as_narrow().unwrap());
        Vec::from_iter(narrow.map(|narrow| Vec::from_iter(narrow.parents(partition))))
    };
    let union = first.union(&second);
    assert_eq!(parents(&union, 1), [vec![1], vec![]]);
    assert_eq!(parents(&union, 4), [vec![], vec![2]]);
    assert_eq!(union.dependencies()[1].as_narrow().unwrap().kind(), NarrowKind::Range { start: 2 });
    assert_eq!(union.dependencies()[1].parent().id(), second.info().id());
    assert_eq!(parents(&union.map(|n| n), 3), [[3]]);
    assert_eq!(parents(&union.coalesce(2), 1), [[2, 3, 4]]);

    let stored = second.persist(StorageLevel::Memory);
    assert_eq!(stored.union(&first).take(1).unwrap(), [2]);
    assert_eq!(stored.info().stored_blocks(), 1);
}

#[derive(PartialEq)]
struct Remainder(usize);

impl Partitioner<usize> for Remainder {
    fn partitions(&self) -> usize {
        2
    }

    fn partition(&self, key: &usize) -> usize {
        key % self.0
    }
}

#[test]
fn a_partitioner_places_the_keys() {
    let pairs = session().parallelize([5_usize, 2, 3, 0, 4, 1], 3).key_by(|n| *n);
    let keys = |rdd: Rdd<(usize, usize)>| by_partition(&rdd.keys());
    assert_eq!(keys(pairs.partition_by(Remainder(2))), [[2, 0, 4], [5, 3, 1]]);
    let ranges = RangePartitioner::new([3, 1]);
    assert_eq!(keys(pairs.partition_by(ranges.clone())), [[0, 1], [2, 3], [5, 4]]);
    assert_eq!(keys(pairs.partition_by(ranges.descending())), [[5, 4], [2, 3], [0, 1]]);
    assert_eq!(class_of(pairs.partition_by(Remainder(3)).count()), "INVALID_PARAMETER_VALUE");

    let (one, other) = (pairs.partition_by(Remainder(2)), pairs.partition_by(HashPartitioner(2)));
    assert_eq!(shuffle_of(&one).partitioner(), Some(Partitioning::new(Remainder(2))));
    assert_ne!(one.partitioner(), other.partitioner());
    assert_ne!(shuffle_of(&one).id(), shuffle_of(&other).id());
}

#[test]
fn a_key_ordering_sorts_each_partition() {
    let pairs = session().parallelize([5_usize, 2, 3, 0, 4, 1], 3).key_by(|n| *n);
    let ordered = pairs.shuffle(Shuffle::new(Remainder(2)).key_ordering(|a, b| b.cmp(a)));
    assert!(shuffle_of(&ordered).has_key_ordering());
    assert_eq!(by_partition(&ordered.keys()), [[4, 2, 0], [5, 3, 1]]);
}

#[test]
fn an_aggregator_combines_and_on_the_map_side_shuffles_less() {
    let pairs = session().parallelize(0..4000_usize, 4).key_by(|n| n % 2);
    let [(late, late_merges), (early, early_merges)] = [false, true].map(|map_side| {
        let merges = Meter::default();
        let meter = merges.clone();
        let merge = move |a: usize, b: usize| {
            meter.tick();
            a + b
        };
        let shuffle =
            Shuffle::new(Remainder(2)).aggregator(Aggregator::new(|_| 1, |n, _| n + 1, merge));
        let counts = pairs.shuffle(shuffle.map_side_combine(map_side));
        assert!(shuffle_of(&counts).has_aggregator());
        assert_eq!(shuffle_of(&counts).map_side_combine(), map_side);
        let measured = (cost(&counts).shuffled_bytes, merges.read());
        assert_eq!(counts.collect().unwrap(), [(0, 2000), (1, 2000)]);
        measured
    });
    // Each of two keys has a partial count from each of four tasks.
    assert_eq!((late_merges, early_merges), (0, 6));
    assert!(early * 100 < late);
}

struct Json;

impl Serializer for Json {
    fn serialize<T: Serialize>(&self, value: &T, bytes: &mut Vec<u8>) -> Result<(), BoxError> {
        Ok(serde_json::to_writer(bytes, value)?)
    }

    fn deserialize<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, BoxError> {
        Ok(serde_json::from_slice(bytes)?)
    }
}

#[test]
fn a_serializer_decides_the_stored_form() {
    let pair = (1_usize, serde_json::json!({"a": [true]}));
    let pairs = session().parallelize([pair.clone()], 1);
    assert_eq!(class_of(pairs.partition_by(Remainder(2)).count()), "SERIALIZATION_FAILED");
    let moved = pairs.shuffle(Shuffle::new(Remainder(2)).serializer(Json));
    assert!(shuffle_of(&moved).serializer().ends_with("Json"));
    assert_eq!(cost(&moved).shuffled_bytes as usize, 1 + r#"[1,{"a":[true]}]"#.len());
    assert_eq!(moved.collect().unwrap(), [pair]);
}

#[test]
fn inputs_that_are_partitioned_alike_join_without_a_shuffle() {
    let pairs = session().parallelize(0..10_usize, 3).key_by(|n| *n);
    let left = pairs.partition_by(Remainder(2)).map_values(|n| n * 2);
    let right = pairs.partition_by(Remainder(2)).filter(|(key, _)| *key < 2);
    assert_eq!(cost(&left.union(&right)).stages, 3);

    let joined = left.join(&right).map_values(|(a, b)| a + b).reduce_by_key(|a, _| a);
    assert_eq!((cost(&joined).stages, cost(&joined).shuffled_bytes), (1, 0));
    assert_eq!(sorted(&joined), [(0, 0), (1, 3)]);
    assert_eq!(cost(&left.join(&pairs)).stages, 2);
    assert_eq!(cost(&left.map(|pair| pair).join(&pairs)).stages, 3);
}

#[test]
fn the_debug_string_shows_branches_and_what_is_stored() {
    let pairs = session().parallelize(0..4, 2).key_by(|n| *n).persist(StorageLevel::Memory);
    let union = pairs.reduce_by_key(|a, _| a).union(&pairs);
    union.count().unwrap();
    let is_id = |word: &&str| word.starts_with('#') || word.ends_with(',') && word.len() > 1;
    let text = union.to_debug_string();
    let lines = text.lines().map(|line| Vec::from_iter(line.split(' ').filter(|w| !is_id(w))));
    let expected = [
        "(4) union",
        "+- (2) reduce_by_key <= shuffle 2 of 2 blocks stored",
        "   (2) persist 2 of 2 partitions stored",
        "   (2) key_by",
        "   (2) parallelize",
        "+- (2) persist as above",
    ];
    assert_eq!(Vec::from_iter(lines.map(|words| words.join(" "))), expected);
}

#[test]
fn a_lineage_of_ten_thousand_steps_runs_prints_and_drops() {
    let start = session().parallelize(0..4_u32, 2);
    let narrow = (0..10_000).fold(start.clone(), |rdd, _| rdd.map(|n| n + 1));
    assert_eq!(narrow.collect().unwrap(), [10_000, 10_001, 10_002, 10_003]);
    assert_eq!(narrow.to_debug_string().lines().count(), 10_001);

    let mixed = (0..10_000).fold(start, |rdd, step| match step % 4 {
        0 => rdd.repartition(1),
        1 => rdd.persist(StorageLevel::MemoryAndDisk),
        _ => rdd.map(|n| n + 1),
    });
    assert_eq!(sorted(&mixed), [5000, 5001, 5002, 5003]);
    assert!(mixed.to_debug_string().len() < 1 << 20);
}
