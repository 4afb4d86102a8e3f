//! Random lineages against a model, which knows the records and which tasks a loss must rerun.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use firesteel::Session;
use firesteel::rdd::{Dependency, HashPartitioner, Rdd, RddInfo, StorageLevel};
use parking_lot::Mutex;

use super::{session, sorted};
use crate::support::set_faults;

type Pair = (u8, u32);
/// The id of an RDD that stores blocks, and the number of one of them.
type BlockId = (u64, usize);

struct Graph {
    /// Each RDD with its records, in any order.
    rdds: Vec<(Rdd<Pair>, Vec<Pair>)>,
    /// Those that store blocks, with how many.
    stores: Vec<(RddInfo, usize)>,
    /// The tasks that ran, by the position in `stores` and their partition.
    ran: Arc<Mutex<Vec<(usize, usize)>>>,
}

impl Graph {
    fn random(session: &Session, random: &mut Rng) -> Self {
        let mut graph = Self { rdds: vec![], stores: vec![], ran: Arc::default() };
        for _ in 0..2 {
            let pairs = Vec::from_iter((0..12).map(|_| (random.u8(..6), random.u32(..100))));
            graph.rdds.push((session.parallelize(pairs.clone(), random.usize(1..4)), pairs));
        }
        (0..random.usize(3..12)).for_each(|_| graph.grow(random));
        graph
    }

    fn grow(&mut self, random: &mut Rng) {
        let (rdd, pairs) = self.rdds[self.rdds.len() - random.usize(1..3)].clone();
        let (other, more) = random.choice(&self.rdds).unwrap().clone();
        let step = |(key, value): Pair| ((key + 1) % 6, value / 2);
        let next = match random.u8(..7) {
            0 => (rdd.map(step), pairs.into_iter().map(step).collect()),
            1 => (rdd.union(&other), [pairs, more].concat()),
            2 => (rdd.coalesce(random.usize(1..3)), pairs),
            3 => (self.store(&rdd, |rdd| rdd.persist(StorageLevel::Disk)), pairs),
            4 => (self.store(&rdd, |rdd| rdd.partition_by(HashPartitioner(3))), pairs),
            5 => (self.store(&rdd, |rdd| rdd.reduce_by_key(u32::max)), greatest(&pairs)),
            _ => {
                let left = self.store(&rdd, |rdd| rdd.partition_by(HashPartitioner(2)));
                let right = self.store(&other, |rdd| rdd.partition_by(HashPartitioner(2)));
                let joined = left.join(&right.reduce_by_key(u32::max));
                let more = BTreeMap::from_iter(greatest(&more));
                let matches = pairs.iter().filter_map(|(k, v)| Some((*k, v ^ more.get(k)?)));
                (joined.map_values(|(v, w)| v ^ w), matches.collect())
            }
        };
        self.rdds.push(next);
    }

    fn store(&mut self, input: &Rdd<Pair>, by: impl Fn(Rdd<Pair>) -> Rdd<Pair>) -> Rdd<Pair> {
        let (ran, position) = (Arc::clone(&self.ran), self.stores.len());
        let stored = by(input.map_partitions(move |records| {
            ran.lock().push((position, records.index()));
            records
        }));
        self.stores.push((stored.info().clone(), input.partitions()));
        stored
    }

    fn take_runs(&self) -> Vec<BlockId> {
        let ran = std::mem::take(&mut *self.ran.lock());
        let mut ran =
            Vec::from_iter(ran.iter().map(|(at, block)| (self.stores[*at].0.id(), *block)));
        ran.sort_unstable();
        ran
    }
}

fn greatest(pairs: &[Pair]) -> Vec<Pair> {
    let ascending = BTreeSet::from_iter(pairs.iter().copied());
    BTreeMap::from_iter(ascending).into_iter().collect()
}

/// Adds the `missing` blocks that reading a partition takes, going by the public dependencies.
fn find_needed(
    rdd: &RddInfo,
    at: usize,
    missing: &BTreeSet<BlockId>,
    found: &mut BTreeSet<BlockId>,
) {
    for dependency in rdd.dependencies() {
        let parent = dependency.parent();
        let (partitions, is_stored) = match dependency {
            Dependency::Narrow(narrow) => (narrow.parents(at), rdd.name() == "persist"),
            _ => (0..parent.partitions(), true),
        };
        for partition in partitions {
            let block = (rdd.id(), partition);
            if !is_stored || missing.contains(&block) && found.insert(block) {
                find_needed(parent, partition, missing, found);
            }
        }
    }
}

#[test]
fn exactly_the_lost_blocks_that_are_needed_are_computed_again() {
    let session = session();
    for seed in 0..100 {
        let mut random = Rng::with_seed(seed);
        let graph = Graph::random(&session, &mut random);
        let blocks = || graph.stores.iter().flat_map(|(rdd, n)| (0..*n).map(move |at| (rdd, at)));
        let mut missing = BTreeSet::from_iter(blocks().map(|(rdd, at)| (rdd.id(), at)));
        for _ in 0..4 {
            let (rdd, mut expected) = graph.rdds[graph.rdds.len() - random.usize(1..4)].clone();
            let mut needed = BTreeSet::new();
            (0..rdd.partitions()).for_each(|at| find_needed(rdd.info(), at, &missing, &mut needed));
            expected.sort_unstable();
            assert_eq!(sorted(&rdd), expected, "seed {seed}");
            assert_eq!(graph.take_runs(), Vec::from_iter(needed.iter().copied()), "seed {seed}");
            missing.retain(|block| !needed.contains(block));
            for (rdd, at) in blocks().filter(|_| random.u8(..3) == 0) {
                rdd.lose_block(at);
                missing.insert((rdd.id(), at));
            }
        }
    }
}

#[test]
fn injected_faults_change_no_record() {
    let session = session();
    for seed in 0..50 {
        set_faults(&session, 0.25, seed);
        let (rdd, mut expected) =
            Graph::random(&session, &mut Rng::with_seed(seed)).rdds.pop().unwrap();
        expected.sort_unstable();
        assert_eq!([sorted(&rdd), sorted(&rdd)], [expected.clone(), expected], "seed {seed}");
    }
}
