//! Numbers and other values written, or read, according to a format.

mod decimal_format;
mod figures;
mod picture;
mod printf;
mod printf_time;

pub(super) const FILES: &[super::Declarations] =
    &[decimal_format::declare, picture::declare, printf::declare];
