//! The format `jdbc`: tables in PostgreSQL, MySQL, MariaDB and SQLite, through native drivers.

mod connection;
mod database;
mod dialect;
mod filter;
mod link;
#[cfg(feature = "mysql")]
mod mysql;
#[cfg(feature = "postgres")]
mod postgres;
mod relation;
mod rows;
mod spool;
#[cfg(feature = "sqlite")]
mod sqlite;
mod strides;
mod table;
mod write;

pub use table::{DatabasePart, open};
pub use write::DatabaseWriter;
