//! How the partitions of an RDD depend on those of others.

use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Partitioning;
use super::deep::Deep;
use super::store::Stage;

/// An RDD of any type, as a node of the lineage graph.
#[derive(Clone)]
pub struct RddInfo(pub(super) Arc<Deep<Vertex>>);

pub(super) struct Vertex {
    pub id: u64,
    pub name: String,
    pub partitions: usize,
    pub dependencies: Vec<Dependency>,
    /// A `Partitioning` of its keys.
    pub partitioner: Option<Arc<dyn Any + Send + Sync>>,
    pub reads: Reads,
    /// The longest chain of narrow dependencies that ends in it.
    pub depth: usize,
}

/// Where a task gets the input of a partition.
pub(super) enum Reads {
    /// From the iterators of its narrow parents, if it has any.
    Parents,
    /// From the block with its number, for as long as it is persisted.
    OwnBlock(Arc<Stage>),
    AllBlocks(Arc<Stage>),
}

/// Greater than all before it, so that a parent's is less than its child's.
pub(super) fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

impl RddInfo {
    pub(super) fn new(
        name: &str,
        partitions: usize,
        dependencies: Vec<Dependency>,
        reads: Reads,
        partitioner: Option<Arc<dyn Any + Send + Sync>>,
    ) -> Self {
        let narrow = dependencies.iter().filter_map(Dependency::as_narrow);
        let depth = narrow.map(|narrow| narrow.parent.0.depth + 1).max().unwrap_or(0);
        let (id, name) = (next_id(), name.to_owned());
        let vertex = Vertex { id, name, partitions, dependencies, partitioner, reads, depth };
        Self(Arc::new(Deep::new(vertex)))
    }

    /// No other RDD of this process has the same.
    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// The operation that made it, such as `map`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The number of its partitions.
    pub fn partitions(&self) -> usize {
        self.0.partitions
    }

    /// One for each parent.
    pub fn dependencies(&self) -> &[Dependency] {
        &self.0.dependencies
    }

    /// What decides the partition of each record, if it has keys of type `K` and that is known.
    pub fn partitioner<K: 'static>(&self) -> Option<Partitioning<K>> {
        self.0.partitioner.as_ref()?.downcast_ref().cloned()
    }

    /// How many blocks are stored for it: persisted partitions, or the map outputs of its shuffle.
    pub fn stored_blocks(&self) -> usize {
        self.stage().map_or(0, |stage| stage.store.stored_blocks())
    }

    /// Drops one of its stored blocks, as a failure would.
    #[doc(hidden)]
    pub fn lose_block(&self, block: usize) {
        self.stage().inspect(|stage| stage.store.lose(block));
    }

    pub(super) fn stage(&self) -> Option<&Arc<Stage>> {
        match &self.0.reads {
            Reads::Parents => None,
            Reads::OwnBlock(stage) | Reads::AllBlocks(stage) => Some(stage),
        }
    }
}

impl fmt::Debug for RddInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}) {} #{}", self.partitions(), self.name(), self.id())
    }
}

/// What an RDD needs of one parent.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Dependency {
    /// Each partition reads a few of the parent's, in the same task.
    Narrow(NarrowDependency),
    /// Each partition reads a part of every one of the parent's, from stored blocks.
    Shuffle(ShuffleDependency),
}

impl Dependency {
    /// The RDD that is depended on.
    pub fn parent(&self) -> &RddInfo {
        match self {
            Self::Narrow(narrow) => &narrow.parent,
            Self::Shuffle(shuffle) => &shuffle.parent,
        }
    }

    /// `None` for a shuffle.
    pub fn as_narrow(&self) -> Option<&NarrowDependency> {
        if let Self::Narrow(narrow) = self { Some(narrow) } else { None }
    }

    /// `None` for a narrow dependency.
    pub fn as_shuffle(&self) -> Option<&ShuffleDependency> {
        if let Self::Shuffle(shuffle) = self { Some(shuffle) } else { None }
    }

    pub(super) fn narrow(parent: &RddInfo, kind: NarrowKind) -> Self {
        Self::Narrow(NarrowDependency { parent: parent.clone(), kind })
    }
}

/// A dependency that needs no shuffle.
#[derive(Clone, Debug)]
pub struct NarrowDependency {
    parent: RddInfo,
    kind: NarrowKind,
}

/// Which of the parent's partitions each partition reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NarrowKind {
    /// The one with the same number, as for `map`, `filter` and `zip`.
    OneToOne,
    /// The parent's partitions are a range of the child's, as for `union`.
    Range {
        /// The child's partition that is the parent's first.
        start: usize,
    },
    /// A run of neighbours, as for `coalesce`.
    Coalesced {
        /// How many the child has.
        partitions: usize,
    },
}

impl NarrowDependency {
    /// The rule behind [`Self::parents`].
    pub fn kind(&self) -> NarrowKind {
        self.kind
    }

    /// The parent's partitions that the child's `partition` is computed from.
    pub fn parents(&self, partition: usize) -> Range<usize> {
        self.kind.parents(partition, self.parent.partitions())
    }
}

impl NarrowKind {
    pub(super) fn parents(self, partition: usize, of: usize) -> Range<usize> {
        let only = |parent: usize| if parent < of { parent..parent + 1 } else { 0..0 };
        match self {
            Self::OneToOne => only(partition),
            Self::Range { start } => partition.checked_sub(start).map_or(0..0, only),
            Self::Coalesced { partitions } if partition < partitions => {
                partition * of / partitions..(partition + 1) * of / partitions
            }
            Self::Coalesced { .. } => 0..0,
        }
    }
}

/// A dependency that regroups pairs by their keys, as a [`Shuffle`](super::Shuffle) described it.
#[derive(Clone, Debug)]
pub struct ShuffleDependency {
    pub(super) id: u64,
    pub(super) parent: RddInfo,
    pub(super) partitioner: Arc<dyn Any + Send + Sync>,
    pub(super) serializer: &'static str,
    pub(super) has_key_ordering: bool,
    pub(super) has_aggregator: bool,
    pub(super) map_side_combine: bool,
}

impl ShuffleDependency {
    /// No other shuffle of this process has the same.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// `None` if its keys are not of type `K`.
    pub fn partitioner<K: 'static>(&self) -> Option<Partitioning<K>> {
        self.partitioner.downcast_ref().cloned()
    }

    /// The name of the serializer's type.
    pub fn serializer(&self) -> &str {
        self.serializer
    }

    /// Whether each partition comes out sorted.
    pub fn has_key_ordering(&self) -> bool {
        self.has_key_ordering
    }

    /// Whether the values of each key are combined into one.
    pub fn has_aggregator(&self) -> bool {
        self.has_aggregator
    }

    /// Whether values are combined before they are shuffled, as well as after.
    pub fn map_side_combine(&self) -> bool {
        self.map_side_combine
    }
}
