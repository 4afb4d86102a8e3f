//! From unresolved plans to logical plans.

use firesteel_plan::logical::Plan;
use firesteel_types::{DataType, Error, Result};

use crate::{Catalog, Query, QueryContext};

#[derive(Clone, Debug)]
pub struct Analyzed {
    pub plan: Plan,
    pub parameters: Vec<Parameter>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: Option<String>,
    pub data_type: DataType,
}

pub fn analyze(_: &Query, _: &dyn Catalog, _: &mut QueryContext) -> Result<Analyzed> {
    Err(Error::not_implemented("Analysis"))
}
