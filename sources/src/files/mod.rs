//! What all file formats share: finding the files, partition columns, and the table around them.

mod bucket_listing;
mod columns;
mod data_file;
mod decision;
mod defaults;
pub mod durable;
mod exclusions;
mod file_filter;
mod folder_walk;
mod ignored;
mod listing;
pub mod location;
mod logged_file;
pub mod metadata;
mod open_file;
mod partitioned;
mod partitions;
mod remote_files;
mod sink_log;
mod snapshot;
mod table;
mod table_formats;

use std::fmt::Debug;
use std::sync::Arc;

use firesteel_types::settings::Setting;
use firesteel_types::{
    DataType, Field, Predicate, Result, Settings, SourceWarning, Split, TableStatistics,
};

pub use self::columns::{ColumnMatch, StoredNames, merge_columns};
pub use self::data_file::{DataFile, cannot_list, file_url, not_shared};
pub use self::decision::Decision;
pub use self::defaults::{defaults_of, defaults_option, with_defaults};
pub use self::exclusions::{
    AfterCommit, EXCLUSIONS_FILE, Exclusions, HIDDEN_SUCCESS_FILE, OWN_PREFIX, SUCCESS_FILE,
    is_absence,
};
pub use self::ignored::Ignored;
pub use self::listing::{Listing, MAX_ATTEMPTS, list_folders, list_whole_folders, too_busy};
pub use self::location::local_path;
pub use self::logged_file::{DetachableSplit, LoggedFile, LoggedFormat, SplitInFile, as_lazy};
pub use self::open_file::{OpenFile, Stretch};
pub use self::partitioned::{
    ListedPartitions, PartitionFiles, PartitionSource, PartitionedTable, Reading,
};
#[cfg(feature = "hive")]
pub use self::partitions::NULL_FOLDER;
pub use self::partitions::{FromText, Partitions, folder_environment, folder_name, folder_value};
pub use self::remote_files::{OpenedFiles, Opening, RemoteFiles};
pub use self::sink_log::{SINK_LOG_FOLDER, hidden_by_log};
pub use self::table::{FileTable, partition_statistics};
pub use self::table_formats::{
    may_name_log, refuse_log_object, refuse_table_format, refuse_table_format_in_bucket,
    table_format_of,
};
use crate::options::Options;

/// The description of a warehouse's table, which is beside its data.
pub const TABLE_FILE: &str = "_firesteel_table.json";
/// The description of a warehouse's database.
pub const DATABASE_FILE: &str = "_firesteel_database.json";
/// Is at the top of a warehouse.
pub const LOCK_FILE: &str = ".firesteel-lock";

pub struct OpenRequest<'a> {
    pub files: &'a [DataFile],
    /// The user's schema, without its partition columns.
    pub schema: Option<&'a [Field]>,
    pub options: &'a Options<'a>,
    pub settings: &'a Settings,
    /// Whether no format was named, so that Spark's defaults give way to what the files show.
    pub detect: bool,
}

impl OpenRequest<'_> {
    /// Whether a table has the columns of all its files, or of the first. `setting` is its format's.
    pub fn merges_schemas(&self, setting: Setting<bool>) -> Result<bool> {
        Ok(self.options.flag("mergeSchema")?.unwrap_or(self.detect || self.settings.get(setting)))
    }
}

/// The files of a table, opened in some format.
pub trait FileSet: Debug + Send + Sync {
    fn fields(&self) -> &[Field];

    fn statistics(&self) -> TableStatistics;

    /// What was guessed about the files, where another reading may have been meant.
    fn warnings(&self) -> &[SourceWarning] {
        &[]
    }

    /// Whether it can leave out the nested fields that a scan does not need.
    fn reads_parts(&self) -> bool {
        false
    }

    /// What `EXPLAIN` calls its splits, if it leaves out those that a filter rules out.
    fn skipped_splits_name(&self) -> Option<&'static str> {
        None
    }

    /// Whether the whole file at this position lacks the field at `column`.
    fn lacks(&self, _file: usize, _column: usize) -> bool {
        false
    }

    /// The splits of the file at this position in the listing.
    fn splits(&self, file: usize, scan: &Arc<FileScan>) -> Vec<Box<dyn Split>>;
}

/// What a scan needs of the columns that are stored in the files.
#[derive(Debug)]
pub struct FileScan {
    /// Positions among the fields. Unless the file is a [`LoggedFile`], they ascend.
    pub columns: Vec<usize>,
    /// Those of the columns of which only some nested fields are needed, with a type of just those.
    pub parts: Vec<(usize, DataType)>,
    /// Rows that fail it may be left out.
    pub filter: Predicate,
    /// Whether the batches have one more column at their end: each row's position in its file.
    pub numbers_rows: bool,
}
