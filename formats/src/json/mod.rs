//! JSON text.

pub mod colon_path;
pub mod convert;
pub mod exact_path;
pub mod infer;
pub mod keys;
pub mod path;
pub mod pick;
pub mod records;
mod separator;
pub mod tape;
mod write;
mod write_columns;

pub use self::write::JsonWriter;
pub(crate) use self::write::write_string;
pub use self::write_columns::JsonRows;
