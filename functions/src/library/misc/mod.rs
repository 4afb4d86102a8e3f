//! Functions that fit no other family.

mod draws;
mod keywords;
mod places;
mod random;
mod session;
pub(super) mod url;

pub(super) const FILES: &[super::Declarations] =
    &[keywords::declare, places::declare, random::declare, session::declare, url::declare];
