//! Data sources of firesteel.
