//! The keys of `WITHIN GROUP (ORDER BY ...)`, which come as further arguments.

use firesteel_types::{Error, Result};

use crate::compare::require_order;
use crate::{KeyOrder, Request};

/// The parts of a call with `WITHIN GROUP`.
pub(super) struct WithinGroup {
    /// How many arguments come before the keys.
    pub written: usize,
    pub orders: Vec<KeyOrder>,
}

impl WithinGroup {
    pub fn of(call: &Request<'_>) -> Result<Self> {
        let orders = KeyOrder::decode(call.constant(call.args.len() - 1)?);
        let written = call.args.len() - 1 - orders.len();
        for key in &call.args[written..call.args.len() - 1] {
            require_order(call.name, &key.data_type)?;
        }
        Ok(Self { written, orders })
    }

    /// Whether the one key that the function takes descends.
    pub fn only_key_descends(&self, call: &Request<'_>) -> Result<bool> {
        match self.orders[..] {
            [only] => Ok(only.descending),
            _ => Err(wrong_keys(format!("`{}` takes exactly one key in WITHIN GROUP.", call.name))),
        }
    }
}

pub(super) fn wrong_keys(message: String) -> Error {
    Error::new("INVALID_WITHIN_GROUP_EXPRESSION.WRONG_NUM_ORDERINGS", message)
}

pub(super) fn missing_within_group(call: &Request<'_>) -> Error {
    let message = format!("`{}` needs WITHIN GROUP (ORDER BY ...).", call.name);
    Error::new("INVALID_WITHIN_GROUP_EXPRESSION.WITHIN_GROUP_MISSING", message)
}
