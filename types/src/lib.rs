//! The vocabulary that every other firesteel crate shares: SQL types, values, batches, errors,
//! settings and the interface of a table.

pub mod arrow;
mod batch_operator;
mod bounds;
mod byte_strings;
mod calendar_interval;
mod cancel;
mod column;
mod column_builder;
pub mod column_bytes;
mod cpu;
mod data_type;
mod error;
mod error_class;
mod field;
mod fit;
mod name_case;
mod nested;
mod range;
mod read_buffer;
mod sequence;
pub mod settings;
mod short_string;
mod snapshots;
mod source;
mod string_type;
mod table;
mod table_change;
mod time_zone;
mod utf8;
mod value;
pub mod variant;
pub mod wire;

pub use batch_operator::{
    BatchOperator, Emit, OpenOperator, OperatorRecipe, SideThreads, TaskContext, TaskPosition,
};
pub use bounds::{Bounds, InList};
pub use byte_strings::{ByteStrings, ByteStringsBuilder, Codes};
pub use calendar_interval::CalendarInterval;
pub use cancel::CancelToken;
pub use column::{Batch, Column, Integer, Native, Values};
pub use column_builder::ColumnBuilder;
pub use cpu::{prefetch, vectorized};
pub use data_type::{DataType, DayTimeField, Repr, YearMonthField};
pub use error::{Error, Position, Result, Span, panic_text, quoted_name};
pub use error_class::ErrorClass;
pub use field::{Field, Metadata, MetadataValue};
pub use fit::{Overlong, fit_strings};
pub use name_case::NameCase;
pub use nested::{List, Nested};
pub use range::IntRange;
pub use read_buffer::{ReadBuffer, ReadMemory, with_read_memory};
pub use sequence::{Sequence, SequenceBuilder, compare_datums};
pub use settings::{CapturedSettings, Engine, Settings};
pub use short_string::ShortString;
pub use snapshots::Snapshots;
pub use source::{
    BatchIter, ColumnGuarantees, ColumnStatistics, CompareOp, FILE_URL_FIELD, LazyBatches,
    METADATA_COLUMN, Predicate, Pruned, RemoteSplit, ScanColumn, ScanRequest, SourceWarning, Split,
    Support, TableSource, TableStatistics, describe_parts,
};
pub use string_type::{Collation, CollationRules, StringLength, StringType};
pub use table::{
    Buckets, Existing, FileLayout, RowAction, Table, Transaction, WriteRequest, receipt_batch,
};
pub use table_change::{
    ColumnPosition, ColumnRule, FieldPath, NewReference, PartitionTerm, ReferenceKind, SortTerm,
    TableChange, Transform,
};
pub use time_zone::parse_time_zone;
pub use utf8::as_text;
pub use value::{Datum, Value, compare_floats};

pub use arrow_buffer::ScalarBuffer;

/// The most rows that an operator handles at a time; a few columns of this length fit in L1 cache.
pub const BATCH_ROWS: usize = 2048;

/// Runs one level of a recursion whose depth the user's query decides, growing the stack if needed.
pub fn with_stack<R>(step: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(256 << 10, 4 << 20, step)
}
