//! `CACHE`, `UNCACHE`, `CLEAR CACHE` and `REFRESH`.

use firesteel_planner::{Name, ObjectKind, Query};

use super::{change_catalog, views};
use crate::catalog::{Definition, Resolver};
use crate::planning::Scope;
use crate::{QueryStats, Result};

/// If the rows cannot be loaded, nothing is cached and no view is left behind.
pub fn cache(scope: &Scope, name: &Name, lazy: bool, query: Option<Query>) -> Result<QueryStats> {
    let creates_view = query.is_some();
    if let Some(query) = query {
        views::create(scope, name, false, query)?;
    }
    set_cached(scope, name, true)?;
    if lazy {
        return Ok(QueryStats::default());
    }
    Resolver::new(scope, &scope.session.catalog()).load(name).or_else(|error| {
        match creates_view {
            true => views::drop(scope, ObjectKind::View, name, true)?,
            false => uncache(scope, name, true)?,
        }
        Err(error.at(name.span))
    })
}

pub fn uncache(scope: &Scope, name: &Name, if_exists: bool) -> Result<()> {
    set_cached(scope, name, false).or_else(|missing| if if_exists { Ok(()) } else { Err(missing) })
}

fn set_cached(scope: &Scope, name: &Name, cached: bool) -> Result<()> {
    change_catalog(scope, |catalog| {
        catalog.find_mut(name, &scope.database)?.set_cached(cached);
        Ok(())
    })
}

pub fn clear(scope: &Scope) -> Result<()> {
    change_catalog(scope, |catalog| {
        catalog.objects.values_mut().for_each(|object| object.set_cached(false));
        catalog.cached_frames.clear();
        Ok(())
    })
}

pub fn refresh(scope: &Scope, name: &Name) -> Result<()> {
    change_catalog(scope, |catalog| {
        let object = catalog.find_mut(name, &scope.database)?;
        if let Definition::Files(files) = &*object.definition {
            files.close();
        }
        object.refresh();
        Ok(())
    })
}
