//! Stands in for the format `jdbc` in a build without drivers.

use std::sync::Arc;

use firesteel_types::{Batch, CancelToken, Field, Result, Settings, TableSource};

use crate::{Existing, missing_feature};

pub fn open(_: &[(String, String)], _: &Settings) -> Result<Arc<dyn TableSource>> {
    Err(missing_feature("The format jdbc", "jdbc"))
}

#[derive(serde::Serialize, serde::Deserialize)]
pub struct DatabasePart;

impl DatabasePart {
    pub fn open(self) -> Result<Arc<dyn TableSource>> {
        Err(missing_feature("The format jdbc", "jdbc"))
    }
}

pub enum DatabaseWriter {}

impl DatabaseWriter {
    pub fn begin(
        _: &[(String, String)],
        _: Existing,
        _: &[Field],
        _: &Settings,
    ) -> Result<Option<Self>> {
        Err(missing_feature("The format jdbc", "jdbc"))
    }

    pub fn add(&mut self, _: &Batch) -> Result<()> {
        match *self {}
    }

    pub fn commit(self, _: &CancelToken) -> Result<()> {
        match self {}
    }
}
