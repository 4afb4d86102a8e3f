//! Delta Lake and Iceberg tables. Each format's log says which files a version has; one scan and
//! one writer serve both.

mod change;
mod data_file;
pub mod delta;
pub mod iceberg;
mod required_items;
pub mod scan;
mod table;
pub mod write;

pub use change::{
    Change, ColumnSummary, MarkedFile, NewFile, Operation, PartitionField, Reads, WriteLayout,
};
pub use data_file::{DataFile, Deletes, EqualityKey, FileFormat, Partition};
pub use table::{
    AsOf, Definition, Draft, LakeFormat, LakeTable, Matching, Overview, Rows, Schema, Version,
};
