//! Operator state, as rows in pages. Both back ends work on these same layouts.
//!
//! Raw addresses stay in this module; the rest of the runtime passes columns in and gets columns out.

mod accumulate;
mod custom_states;
mod directory;
mod external_sort;
mod groups;
mod join_index;
mod join_table;
mod key_bloom;
mod key_set;
mod layout;
mod marks;
mod merge;
mod narrow_column;
mod range_bounds;
mod range_index;
mod row;
mod row_writer;
mod segment;
mod sort;
mod sort_prefix;
mod sorted_run;
mod spilled_groups;
mod spilled_state;
mod spread;
mod stored_rows;
mod streaming_merge;
mod transfer;
mod transpose;

pub(crate) use accumulate::sum_overflow;
pub use accumulate::{Update, UpdateKind};
pub use directory::{Directory, DirectoryHeader};
pub(crate) use external_sort::{ExternalSort, combine_runs, merge_runs};
pub(crate) use groups::Arguments;
pub use groups::{DenseIndex, GroupIndex, GroupTable, Grouping};
pub use join_index::{JoinIndex, TableShape};
pub use join_table::JoinTable;
pub(crate) use key_bloom::{KeyBloom, SentKeys};
pub(crate) use key_set::{BloomSize, KeySet};
pub use layout::{RowField, RowLayout};
pub use marks::Marks;
pub(crate) use merge::MergeKeys;
pub(crate) use range_bounds::RangeBounds;
pub use range_index::RangeIndex;
pub use row::RowSlice;
pub use row_writer::{Cursor, RowWriter};
pub(crate) use row_writer::{Heap, RowBlock};
pub(crate) use segment::{RowCodec, Spiller};
pub(crate) use sort::{SortOrder, compare_by_key};
pub(crate) use sort_prefix::ordered_bits;
pub(crate) use sorted_run::{KeyRows, SortedRun};
pub(crate) use spilled_groups::SpilledGroups;
pub(crate) use spilled_state::SpilledState;
pub(crate) use stored_rows::StoredRows;
pub(crate) use transfer::{Placement, SentRows};
