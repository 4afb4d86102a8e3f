//! Cranelift back end of firesteel.
