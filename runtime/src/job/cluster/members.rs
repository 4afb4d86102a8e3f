//! The workers of a cluster, as its driver knows them.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use firesteel_types::{Error, Result};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cached::Shards;
use super::protocol::{NewWorkers, Request, seal};
use super::{Network, WorkerInfo};
use crate::Capacity;
use crate::lineage::Waiters;

/// A machine that joins, or whose rest is over, is noticed within this time.
const ROLL_CALL_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_REST: Duration = Duration::from_secs(600);

/// In the order of their numbers. The list is replaced, and never changed.
pub(super) type Members = Arc<[Arc<Member>]>;

pub(crate) struct Cluster {
    pub(super) network: Arc<dyn Network>,
    roll: Mutex<Roll>,
    /// Each waits for one task on a worker.
    pub(super) waiters: Arc<Waiters>,
    next_id: AtomicU64,
    losses: AtomicU64,
    pub(super) cached_tables: Mutex<FxHashMap<u64, Weak<Shards>>>,
}

#[derive(Default)]
struct Roll {
    members: Vec<Arc<Member>>,
    /// The members that are not resting, or all if all are.
    available: Members,
    /// Of all workers that there have been, by number.
    names: Vec<String>,
    /// `None` once a member is lost.
    called: Option<Instant>,
}

pub(super) struct Member {
    pub info: WorkerInfo,
    /// Stands for its name in the messages of each task.
    pub number: usize,
    is_lost: AtomicBool,
    /// The id of its latest assignment, so that workers take turns.
    pub last_assignment: AtomicU64,
    /// How many names of workers it is known to have.
    pub known_names: AtomicUsize,
    /// How often in a row a second attempt has overtaken its task.
    times_overtaken: AtomicU32,
    rests_until: Mutex<Option<Instant>>,
}

impl Member {
    fn new(info: WorkerInfo, number: usize) -> Self {
        Self {
            info,
            number,
            is_lost: AtomicBool::default(),
            last_assignment: AtomicU64::default(),
            known_names: AtomicUsize::default(),
            times_overtaken: AtomicU32::default(),
            rests_until: Mutex::default(),
        }
    }

    pub fn is_lost(&self) -> bool {
        self.is_lost.load(Relaxed)
    }

    pub fn note_kept_pace(&self) {
        self.times_overtaken.store(0, Relaxed);
    }
}

impl Roll {
    fn list_available(&mut self) {
        let now = Instant::now();
        let is_awake = |it: &&Arc<Member>| it.rests_until.lock().is_none_or(|end| end <= now);
        let awake = Vec::from_iter(self.members.iter().filter(is_awake).cloned());
        let available = if awake.is_empty() { &self.members } else { &awake };
        if !available.iter().map(|it| it.number).eq(self.available.iter().map(|it| it.number)) {
            self.available = available[..].into();
        }
    }
}

impl Cluster {
    pub fn connect(network: Arc<dyn Network>) -> Result<Arc<Self>> {
        let cluster = Self {
            network,
            roll: Mutex::default(),
            waiters: Arc::default(),
            next_id: 1.into(),
            losses: 0.into(),
            cached_tables: Mutex::default(),
        };
        cluster.available().map(|_| Arc::new(cluster))
    }

    /// A new id for a run, a block or a cached table.
    pub(super) fn new_id(&self) -> u64 {
        self.next_id.fetch_add(1, Relaxed)
    }

    /// Grows whenever a member is lost.
    pub(super) fn losses(&self) -> u64 {
        self.losses.load(Acquire)
    }

    /// Those that should get work; at least one.
    pub(super) fn available(&self) -> Result<Members> {
        let roll = &mut *self.roll.lock();
        if roll.called.is_none_or(|called| called.elapsed() > ROLL_CALL_INTERVAL) {
            self.call_roll(roll)?;
        }
        Ok(Arc::clone(&roll.available))
    }

    fn call_roll(&self, roll: &mut Roll) -> Result<()> {
        let present = self.network.workers()?;
        let names = FxHashSet::from_iter(present.iter().map(|info| &*info.name));
        let left = roll.members.extract_if(.., |member| !names.contains(&*member.info.name));
        left.for_each(|member| self.mark_lost(&member));
        let known = FxHashSet::from_iter(roll.members.iter().map(|member| &*member.info.name));
        let new = Vec::from_iter(present.into_iter().filter(|info| !known.contains(&*info.name)));
        for info in new {
            roll.names.push(info.name.clone());
            roll.members.push(Arc::new(Member::new(info, roll.names.len() - 1)));
        }
        if roll.members.is_empty() {
            let message = "The cluster has no node with a CPU on which a worker has started.";
            return Err(Error::new("CLUSTER_UNAVAILABLE", message));
        }
        roll.called = Some(Instant::now());
        roll.list_available();
        self.waiters.allow_each_job(2 * roll.members.len());
        Ok(())
    }

    /// Of all members, resting or not, so that plans do not change with the moment.
    pub fn capacity(&self) -> Result<Capacity> {
        self.available()?;
        Ok(capacity_of(&self.roll.lock().members))
    }

    /// The names that `member` may not have yet.
    pub(super) fn news_for(&self, member: &Member) -> NewWorkers {
        let first_number = member.known_names.load(Relaxed);
        NewWorkers { first_number, names: self.roll.lock().names[first_number..].to_vec() }
    }

    /// Gives no work for a while to a member that was overtaken after it had `taken` so long. One
    /// mishap costs the cluster little, and a machine that stays slow is tried ever more seldom.
    pub(super) fn rest(&self, member: &Member, taken: Duration) {
        let times = member.times_overtaken.fetch_add(1, Relaxed);
        let rest = taken.saturating_mul(2 * 4_u32.pow(times.min(3))).min(LONGEST_REST);
        *member.rests_until.lock() = Some(Instant::now() + rest);
        self.roll.lock().list_available();
    }

    fn mark_lost(&self, member: &Member) {
        member.is_lost.store(true, Relaxed);
        self.losses.fetch_add(1, Release);
    }

    /// Gives the worker up, with all that it holds. The error is for the task that has noticed.
    pub(super) fn lose(&self, worker: &str, cause: &str) -> Error {
        let Roll { members, called, .. } = &mut *self.roll.lock();
        for member in members.extract_if(.., |member| member.info.name == worker) {
            self.mark_lost(&member);
            self.network.dismiss(worker);
            *called = None;
        }
        let cause = cause.trim_end_matches('.');
        Error::new("WORKER_LOST", format!("The worker {worker} is lost: {cause}.")).transient()
    }

    /// Does not wait for an answer.
    pub(super) fn tell<'a>(
        &self,
        request: &Request,
        to: impl IntoIterator<Item = &'a Arc<Member>>,
    ) {
        let Ok(message) = seal(request) else { return };
        for member in to.into_iter().filter(|member| !member.is_lost()) {
            self.network.tell(&member.info.name, &message);
        }
    }

    /// Makes all members free the cached table `id`.
    pub(super) fn end_everywhere(&self, id: u64) {
        let members = self.roll.lock().members.clone();
        self.tell(&Request::End(id), &members);
    }
}

pub(super) fn capacity_of(members: &[Arc<Member>]) -> Capacity {
    Capacity {
        machines: members.len().max(1),
        threads: members.iter().map(|member| member.info.threads).sum::<usize>().max(1),
        memory: members.iter().map(|member| member.info.memory_limit).min().unwrap_or(0),
    }
}
