//! Which workers one run uses, and which of them are free.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use firesteel_types::{CancelToken, Result};
use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashMap;

use super::members::{Cluster, Member, Members};
use super::protocol::CANCEL_POLL;
use crate::JobStats;

#[derive(Default)]
pub(super) struct Engagements {
    state: Mutex<State>,
    worker_is_free: Condvar,
}

#[derive(Default)]
struct State {
    /// The cluster's available members, when they were last looked at.
    available: Members,
    /// Those of them that have no task of this run, by number.
    idle: BTreeMap<usize, Arc<Member>>,
    /// The workers that have had an assignment, by number.
    engaged: FxHashMap<usize, Engaged>,
    has_ended: bool,
}

struct Engaged {
    member: Arc<Member>,
    running: usize,
    /// `None` until it has answered.
    stats: Option<JobStats>,
    leftovers: Arc<Leftovers>,
}

/// What a worker holds of a run, though no stage needs it.
#[derive(Default)]
pub(super) struct Leftovers {
    /// The blocks and broadcasts that its next assignment tells it to free.
    pub to_free: Mutex<Vec<u64>>,
    /// Of the blocks that it keeps for a recovery.
    pub kept_bytes: AtomicU64,
}

/// Where a task should run.
#[derive(Clone)]
pub(super) enum Place {
    /// On this worker, even if it is busy.
    Only(Arc<Member>),
    /// On the worker with this number if it is free, and else on any that is.
    Preferably(usize),
    Anywhere,
}

/// A worker that has one more task, until it is [released](Engagements::release).
pub(super) struct Engagement {
    pub member: Arc<Member>,
    pub knows_run: bool,
    pub leftovers: Arc<Leftovers>,
}

impl State {
    fn engage(&mut self, available: &Members, place: &Place) -> Option<Engagement> {
        if self.has_ended {
            return None;
        }
        if !Arc::ptr_eq(&self.available, available) {
            let is_idle = |number| self.engaged.get(&number).is_none_or(|it| it.running == 0);
            let idle = available.iter().filter(|member| is_idle(member.number));
            self.idle = idle.map(|member| (member.number, Arc::clone(member))).collect();
            self.available = Arc::clone(available);
        }
        let member = match place {
            Place::Only(member) => member,
            Place::Preferably(number) if let Some(member) = self.idle.get(number) => member,
            _ => self.idle.values().next_back()?,
        };
        let member = Arc::clone(member);
        self.idle.remove(&member.number);
        let engaged = self.engaged.entry(member.number).or_insert_with(|| Engaged {
            member: Arc::clone(&member),
            running: 0,
            stats: None,
            leftovers: Arc::default(),
        });
        engaged.running += 1;
        let (knows_run, leftovers) = (engaged.stats.is_some(), Arc::clone(&engaged.leftovers));
        Some(Engagement { member, knows_run, leftovers })
    }
}

impl Engagements {
    /// The numbers of `members`, the best for a stage first: those that hold most `rows` of its
    /// input, then those that know the run, so that small stages stay on the same few workers.
    pub fn rank(&self, members: &Members, rows: &FxHashMap<usize, u64>) -> Vec<usize> {
        let (state, mut ranked) = (self.state.lock(), members.to_vec());
        ranked.sort_by_cached_key(|member| {
            let is_new = !state.engaged.contains_key(&member.number);
            (Reverse(rows.get(&member.number)), is_new, member.last_assignment.load(Relaxed))
        });
        ranked.iter().map(|member| member.number).collect()
    }

    /// Waits for a worker that has no task of this run, unless only one can do.
    pub fn engage(&self, cluster: &Cluster, place: &Place) -> Result<Engagement> {
        loop {
            CancelToken::check_current()?;
            let (available, mut state) = (cluster.available()?, self.state.lock());
            if let Some(engagement) = state.engage(&available, place) {
                return Ok(engagement);
            }
            self.worker_is_free.wait_for(&mut state, CANCEL_POLL);
        }
    }

    pub fn engage_if_any_is_free(&self, cluster: &Cluster) -> Option<Engagement> {
        let available = cluster.available().ok()?;
        self.state.lock().engage(&available, &Place::Anywhere)
    }

    /// `stats` are those that it has answered with.
    pub fn release(&self, member: &Arc<Member>, stats: Option<JobStats>) {
        let state = &mut *self.state.lock();
        let Some(engaged) = state.engaged.get_mut(&member.number) else { return };
        engaged.running -= 1;
        engaged.stats = stats.or(engaged.stats);
        let is_available = state.available.binary_search_by_key(&member.number, |it| it.number);
        if engaged.running == 0 && is_available.is_ok() && !member.is_lost() {
            state.idle.insert(member.number, Arc::clone(member));
            self.worker_is_free.notify_one();
        }
    }

    /// Makes each worker drop what it has built of a broadcast.
    pub fn free_everywhere(&self, broadcast: u64) {
        let state = self.state.lock();
        state.engaged.values().for_each(|it| it.leftovers.to_free.lock().push(broadcast));
    }

    pub fn stats(&self) -> JobStats {
        let (state, mut total) = (self.state.lock(), JobStats::default());
        state.engaged.values().filter_map(|it| it.stats.as_ref()).for_each(|it| total.add(it));
        total
    }

    /// No worker is engaged after this. The first call gives those that have been.
    pub fn end(&self) -> Vec<Arc<Member>> {
        let mut state = self.state.lock();
        if std::mem::replace(&mut state.has_ended, true) {
            return vec![];
        }
        state.engaged.values().map(|engaged| Arc::clone(&engaged.member)).collect()
    }
}
