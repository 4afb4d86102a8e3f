//! The ids of the fields of the metastore's structs, and the properties that Spark and Hive use.

pub mod database {
    pub const NAME: i16 = 1;
    pub const COMMENT: i16 = 2;
    pub const LOCATION: i16 = 3;
    pub const PARAMETERS: i16 = 4;
}

pub mod table {
    pub const NAME: i16 = 1;
    pub const DATABASE: i16 = 2;
    pub const OWNER: i16 = 3;
    pub const CREATED: i16 = 4;
    pub const STORAGE: i16 = 7;
    pub const PARTITION_KEYS: i16 = 8;
    pub const PARAMETERS: i16 = 9;
    pub const ORIGINAL_TEXT: i16 = 10;
    pub const EXPANDED_TEXT: i16 = 11;
    pub const KIND: i16 = 12;
}

pub mod partition {
    pub const VALUES: i16 = 1;
    pub const DATABASE: i16 = 2;
    pub const TABLE: i16 = 3;
    pub const STORAGE: i16 = 6;
    pub const PARAMETERS: i16 = 7;
}

pub mod storage {
    pub const COLUMNS: i16 = 1;
    pub const LOCATION: i16 = 2;
    pub const INPUT_FORMAT: i16 = 3;
    pub const OUTPUT_FORMAT: i16 = 4;
    pub const BUCKETS: i16 = 6;
    pub const SERDE: i16 = 7;
    pub const BUCKET_COLUMNS: i16 = 8;
    pub const SORT_COLUMNS: i16 = 9;
    pub const PARAMETERS: i16 = 10;
}

/// Of a column that the files of a bucket are sorted by.
pub mod order {
    pub const COLUMN: i16 = 1;
    pub const DIRECTION: i16 = 2;
    /// A value of `DIRECTION`.
    pub const ASCENDING: i32 = 1;
}

pub mod serde {
    pub const CLASS: i16 = 2;
    pub const PARAMETERS: i16 = 3;
}

pub mod column {
    pub const NAME: i16 = 1;
    pub const TYPE: i16 = 2;
    pub const COMMENT: i16 = 3;
}

pub mod function {
    pub const NAME: i16 = 1;
    pub const DATABASE: i16 = 2;
    pub const CLASS: i16 = 3;
    pub const OWNER: i16 = 4;
    pub const OWNER_KIND: i16 = 5;
    pub const CREATED: i16 = 6;
    pub const KIND: i16 = 7;
    pub const RESOURCES: i16 = 8;

    pub const USER: i32 = 1;
    pub const JAVA: i32 = 1;
}

pub mod resource {
    pub const KIND: i16 = 1;
    pub const URI: i16 = 2;

    pub const FILE: i32 = 2;
}

pub mod lock_component {
    pub const KIND: i16 = 1;
    pub const LEVEL: i16 = 2;
    pub const DATABASE: i16 = 3;
    pub const TABLE: i16 = 4;
    pub const OPERATION: i16 = 6;

    pub const EXCLUSIVE: i32 = 3;
    pub const TABLE_LEVEL: i32 = 2;
    pub const NO_TRANSACTION: i32 = 6;
}

pub mod lock_request {
    pub const COMPONENTS: i16 = 1;
    pub const USER: i16 = 3;
    pub const HOST: i16 = 4;
    pub const AGENT: i16 = 5;
}

pub mod lock_response {
    pub const ID: i16 = 1;
    pub const STATE: i16 = 2;

    pub const ACQUIRED: i32 = 1;
    pub const WAITING: i32 = 2;
}

pub mod lock_listing {
    pub const ID: i16 = 1;
    pub const AGENT: i16 = 13;
}

pub const TABLE_FORMAT: &str = "table_type";
pub const STORAGE_HANDLER: &str = "storage_handler";
pub const METADATA_LOCATION: &str = "metadata_location";
pub const PREVIOUS_METADATA_LOCATION: &str = "previous_metadata_location";
pub const EXTERNAL: &str = "EXTERNAL";
/// Hive 4 stores a managed table that is not transactional as an external one with these two.
pub const TRANSLATED: &str = "TRANSLATED_TO_EXTERNAL";
pub const PURGES: &str = "external.table.purge";
/// The time of its creation does not change when a table is altered into another.
pub const ID: &str = "firesteel.id";
pub const PROVIDER: &str = "spark.sql.sources.provider";
pub const PARTITION_PROVIDER: &str = "spark.sql.partitionProvider";
/// Also how the keys for its parts and its partition columns start.
pub const SCHEMA: &str = "spark.sql.sources.schema";
pub const STATISTICS: &str = "spark.sql.statistics";
/// How the keys start for the settings that a view has captured.
pub const VIEW_SETTING: &str = "view.sqlConfig.";
pub const VIEW_BINDING: &str = "view.schemaMode";
pub const VIEW_KIND: &str = "view.subType";
pub const METRIC_VIEW: &str = "METRIC_VIEW";
/// With the first of these, Hive answers some queries from the others.
pub const HIVE_STATISTICS: [&str; 3] = ["COLUMN_STATS_ACCURATE", "numRows", "rawDataSize"];
