//! Functions of dates and times.

mod clock;
mod extract;
mod parts;
mod shift;

pub(super) const FILES: &[super::Declarations] =
    &[clock::declare, extract::declare, parts::declare, shift::declare];
