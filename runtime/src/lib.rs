//! Partitioned runtime and interpreter of firesteel.
