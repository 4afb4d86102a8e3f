//! Spark's rules for finding a common type.
