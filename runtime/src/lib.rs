//! The partitioned runtime: lineage, tasks, shuffles, operator state and the interpreter.
//!
//! A compiler plugs in behind [`Compiler`]. It gets the same [`Program`] that the interpreter runs,
//! and its code works on the same [`state`].

mod backend;
mod cache;
mod column_sort;
mod divided;
pub mod hash;
mod interpreter;
mod job;
mod kept_batches;
mod lineage;
mod memory;
mod program;
pub mod rdd;
mod recursion;
mod runtime;
mod scan_filter;
mod selection;
mod simd;
mod sink;
mod spill_file;
pub mod state;
mod window;

pub use backend::{
    CompiledPipeline, Compiler, Constants, Flow, Growth, LimitState, Morsel, MorselData,
    PipelineState, ProbeState, Relieve, Scratch, Stop, too_many_rows,
};
pub use cache::CachedTable;
pub use job::cluster;
pub use job::{
    AttemptRecord, Destination, JobRun, JobStats, PreparedJob, Recorder, Recording,
    ResultPartitions, Reuse, RunRecord, StageRecord, pushed_predicates,
};
pub use lineage::{Ending, TaskCounts};
pub use memory::{MemoryPool, Reservation};
pub use program::{
    CallSite, LookupUse, Operator, ProbeProgram, Program, RangeTerm, RangeTerms, SOURCE_POSITION,
    SinkProgram, SourceProgram, is_cheap, register_type,
};
pub use recursion::{LevelPlanner, RecursiveTable};
pub use runtime::{Capacity, Runtime};
pub use sink::Sink;
