//! Keeping a frame: as a view, in a cache, or as its rows alone.

use std::sync::Arc;
use std::time::Instant;

use firesteel_planner::unresolved::{Expression, GLOBAL_TEMP};
use firesteel_planner::{Query, Statement, parse_name};

use super::Frame;
use crate::catalog::{Source, load_table};
use crate::planning::guarded;
use crate::{Error, Result, commands};

impl Frame {
    /// Its query for use in a statement. A frame of SQL text would place its errors in that text.
    pub fn without_text(&self) -> Result<Query> {
        Ok(self.select(vec![Expression::star()])?.input())
    }

    pub fn create_view(&self, name: &str, is_global: bool, replace: bool) -> Result<()> {
        let (scope, query) = (self.session().scope(name), self.without_text()?);
        guarded(name, || {
            let mut name = parse_name(name)?;
            if !name.qualifier().is_empty() {
                let message = format!("A temporary view is in no database, and `{name}` is.");
                return Err(Error::new("TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS", message));
            }
            name.parts.splice(..0, is_global.then(|| GLOBAL_TEMP.into()));
            let (columns, default_collation) = Default::default();
            let statement =
                Statement::CreateView { name, replace, columns, default_collation, query };
            commands::run(&scope, statement).map(drop)
        })
    }

    pub fn is_cached(&self) -> bool {
        self.data.state.is_cached()
    }

    /// The rows are kept from the next action on.
    pub fn set_cached(&self, cached: bool) {
        self.session().change(|state| {
            Arc::make_mut(&mut state.catalog).cached_frames.set_cached(&self.data.state, cached);
        });
    }

    /// Runs the query now, and gives a frame of its rows that has no steps behind it.
    pub fn checkpoint(&self) -> Result<Self> {
        let load = || load_table(self.scope(), "checkpoint", self.analysis()?, Instant::now());
        let (table, _) = guarded(self.text(), load)?;
        let columns = self.outline().declared_columns().into_iter();
        let nullability = columns.map(|column| column.nullability).collect();
        Self::of_source(self.session(), "checkpoint", Source::Table(table), nullability)
    }
}
