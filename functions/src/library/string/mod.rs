//! Functions of strings and binary values.

mod basic;
mod build;
mod characters;
mod charsets;
mod coder;
pub(crate) mod collated;
mod encodings;
mod lengths;
mod like;
mod pattern;
mod search;
mod substring;
mod words;

pub(super) use build::{checked_length, joined_with};
pub(super) use coder::Coder;

pub(super) const FILES: &[super::Declarations] = &[
    basic::declare,
    build::declare,
    characters::declare,
    charsets::declare,
    collated::declare,
    encodings::declare,
    lengths::declare,
    like::declare,
    search::declare,
    substring::declare,
    words::declare,
];
