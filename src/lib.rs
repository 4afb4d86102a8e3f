//! A JIT-compiling query engine for Spark SQL.
