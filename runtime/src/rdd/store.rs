//! Stages, whose blocks outlast the job that computed them.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use firesteel_types::Result;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::RddInfo;
use super::block::Block;
use super::dependency::next_id;
use super::task::Task;
use crate::lineage::{Kept, Loss};

type Run = Box<dyn Fn(&Rc<Task>, usize) -> Result<Block> + Send + Sync>;

/// The tasks that each make a block of one partition of `input`.
pub(super) struct Stage {
    pub id: u64,
    pub input: RddInfo,
    pub partitions: usize,
    pub run: Run,
    pub store: Store,
}

impl Stage {
    /// `keeps` tells which blocks are for later jobs too.
    pub fn new(
        input: &RddInfo,
        keeps: fn(&Block) -> bool,
        run: impl Fn(&Rc<Task>, usize) -> Result<Block> + Send + Sync + 'static,
    ) -> Arc<Self> {
        let store = Store { keeps, is_open: true.into(), shelf: Mutex::default() };
        let (id, partitions) = (next_id(), input.partitions());
        Arc::new(Self { id, input: input.clone(), partitions, run: Box::new(run), store })
    }
}

/// Tells apart the states of a stage whose blocks came out differently when they were recomputed,
/// so that no job mixes what was made of one with what was made of another.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Edition {
    /// Rises with each change.
    pub version: u64,
    /// The highest version among the stages that its blocks were computed from.
    pub basis: u64,
}

pub(super) struct Store {
    keeps: fn(&Block) -> bool,
    is_open: AtomicBool,
    shelf: Mutex<Shelf>,
}

#[derive(Default)]
struct Shelf {
    edition: Edition,
    /// For each partition that has been computed, its digest and its block if that is still there.
    slots: FxHashMap<usize, (u64, Option<Arc<Block>>)>,
}

impl Store {
    pub fn is_open(&self) -> bool {
        self.is_open.load(Relaxed)
    }

    /// Frees its blocks, and takes no more.
    pub fn close(&self) {
        self.is_open.store(false, Relaxed);
        self.shelf.lock().slots.values_mut().for_each(|(_, block)| *block = None);
    }

    pub fn stored_blocks(&self) -> usize {
        self.shelf.lock().slots.values().filter(|(_, block)| block.is_some()).count()
    }

    pub fn lose(&self, partition: usize) {
        self.shelf.lock().slots.entry(partition).and_modify(|(_, block)| *block = None);
    }

    pub fn snapshot(&self, partitions: usize) -> (Edition, Vec<Kept<Block>>) {
        let shelf = self.shelf.lock();
        let kept = |partition| {
            let (digest, block) = shelf.slots.get(&partition).cloned().unzip();
            Kept { block: block.flatten(), digest }
        };
        (shelf.edition, (0..partitions).map(kept).collect())
    }

    /// Gives the block that counts for a job which knows the stage in `edition`, and updates that.
    pub fn keep(&self, partition: usize, new: Arc<Block>, edition: &mut Edition) -> Arc<Block> {
        let shelf = &mut *self.shelf.lock();
        if shelf.slots.is_empty() {
            shelf.edition = *edition;
        } else if shelf.edition != *edition {
            // The job goes on with blocks of its own, which are like no others.
            edition.version = next_id();
            return new;
        }
        match shelf.slots.get(&partition) {
            Some((_, Some(earlier))) if !earlier.is_damaged() => return Arc::clone(earlier),
            Some((digest, _)) if *digest != new.digest => edition.version = next_id(),
            _ => {}
        }
        let kept = (self.is_open() && (self.keeps)(&new)).then(|| Arc::clone(&new));
        shelf.slots.insert(partition, (new.digest, kept));
        shelf.edition = *edition;
        new
    }

    pub fn forget(&self, partition: usize, why: Loss, edition: &mut Edition) {
        if why == Loss::Vanished {
            return self.lose(partition);
        }
        let (shelf, version) = (&mut *self.shelf.lock(), next_id());
        if shelf.edition.version == edition.version {
            shelf.slots.remove(&partition);
            shelf.edition.version = version;
        }
        edition.version = version;
    }
}
