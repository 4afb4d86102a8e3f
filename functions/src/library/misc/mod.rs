//! Functions that fit no other family.

mod random;
mod session;
mod url;

pub(super) const FILES: &[super::Declarations] = &[random::declare, session::declare, url::declare];
