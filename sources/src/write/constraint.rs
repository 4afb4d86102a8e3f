//! What a table's columns demand of new values: `NOT NULL`, and the lengths of strings.

use std::sync::Arc;

use firesteel_types::{Column, Datum, Error, Result, StringLength};
use serde::{Deserialize, Serialize};

use crate::catalog::TableColumn;
use crate::declared::fitted;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Constraint {
    name: Arc<str>,
    not_null: bool,
    length: Option<StringLength>,
}

impl Constraint {
    pub fn of(column: &TableColumn) -> Self {
        let TableColumn { field, not_null, length, .. } = column;
        Self { name: Arc::clone(&field.name), not_null: *not_null, length: *length }
    }

    pub fn enforce(&self, values: &mut Column) -> Result<()> {
        let name = &self.name;
        if self.not_null && values.iter().any(Datum::is_null) {
            let message = format!("The column `{name}` is NOT NULL, and is given a NULL.");
            return Err(Error::new("NOT_NULL_ASSERT_VIOLATION", message));
        }
        let Some(length) = self.length else { return Ok(()) };
        *values = fitted(values, length, &|excess| {
            // Spaces at the end are the one thing that may be cut off.
            if excess.bytes().all(|byte| byte == b' ') {
                return Ok(true);
            }
            let message = format!("A value is too long for the {length} column `{name}`.");
            Err(Error::new("EXCEED_LIMIT_LENGTH", message))
        })?;
        Ok(())
    }
}
