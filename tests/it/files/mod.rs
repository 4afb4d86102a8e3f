//! Parquet, ORC and Avro, and what a query can learn of the files that it reads.

mod avro;
mod avro_by_hand;
mod binary;
mod exports;
mod hive_buckets;
mod letter_case;
mod metadata;
mod orc;
mod orc_writing;
mod parquet;
mod parquet_pages;
mod pruning;
mod variant;
