//! Functions of dates and times.

mod clock;
mod construct;
mod epoch;
mod extract;
mod formatting;
mod parsing;
mod parts;
mod periods;
mod shift;
mod spans;
mod time_of_day;
mod truncate;
mod units;
mod zones;

pub(super) const FILES: &[super::Declarations] = &[
    clock::declare,
    construct::declare,
    epoch::declare,
    extract::declare,
    formatting::declare,
    parsing::declare,
    parts::declare,
    periods::declare,
    shift::declare,
    spans::declare,
    time_of_day::declare,
    truncate::declare,
    zones::declare,
];
