//! The variables and functions of a session, which are in no database.

use std::collections::BTreeMap;
use std::sync::Arc;

use firesteel_planner::Name;
use firesteel_planner::unresolved::{Expression, is_of_session};
use firesteel_types::{DataType, Value};

#[derive(Clone)]
pub struct Variable {
    pub data_type: DataType,
    pub value: Value,
    /// What `SET VARIABLE name = DEFAULT` evaluates.
    pub default: Expression,
    /// In a check, which reads no rows: whether NULL only stands in for its value.
    pub is_unknown: bool,
}

/// By name in lower case. An entry is replaced, never changed, so its address is its version.
pub type Temporaries<T> = BTreeMap<String, Arc<T>>;

/// The key for `parts`; `None` unless the qualifier is absent, `session` or `system.session`.
pub fn temporary_key(parts: &[Arc<str>]) -> Option<String> {
    let (name, qualifier) = parts.split_last()?;
    is_of_session(qualifier).then(|| name.to_lowercase())
}

pub fn find_temporary<'a, T>(among: &'a Temporaries<T>, name: &Name) -> Option<&'a Arc<T>> {
    among.get(&temporary_key(&name.parts)?)
}

pub fn are_unchanged<T>(read: &Temporaries<T>, current: &Temporaries<T>) -> bool {
    read.iter().all(|(key, old)| current.get(key).is_some_and(|new| Arc::ptr_eq(old, new)))
}
