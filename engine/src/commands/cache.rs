//! `CACHE`, `UNCACHE`, `CLEAR CACHE` and `REFRESH`.

use firesteel_planner::{Name, ObjectKind, Query};

use super::{change_catalog, tables, update_object, views};
use crate::catalog::{Object, Resolver};
use crate::planning::Scope;
use crate::{QueryStats, Result};

/// If the rows cannot be loaded, nothing is cached and no view is left behind.
pub fn cache(scope: &Scope, name: &Name, lazy: bool, query: Option<Query>) -> Result<QueryStats> {
    let creates_view = query.is_some();
    if let Some(query) = query {
        views::create(scope, name, false, &[], Default::default(), query)?;
    }
    set_cached(scope, name, true)?;
    if lazy {
        return Ok(QueryStats::default());
    }
    Resolver::new(scope, &scope.session.catalog()).load(name).or_else(|error| {
        match creates_view {
            true => tables::drop(scope, ObjectKind::View, name, true, false)?,
            false => uncache(scope, name, true)?,
        }
        Err(error.at(name.span))
    })
}

pub fn uncache(scope: &Scope, name: &Name, if_exists: bool) -> Result<()> {
    if if_exists && scope.session.catalog().find(name, scope)?.is_none() {
        return Ok(());
    }
    set_cached(scope, name, false)
}

fn set_cached(scope: &Scope, name: &Name, cached: bool) -> Result<()> {
    let (key, _) = tables::require(scope, name)?;
    update_object(scope, &key, |object| object.set_cached(cached));
    Ok(())
}

pub fn clear(scope: &Scope) -> Result<()> {
    scope.session.stores().clear_caches();
    change_catalog(scope, |catalog| {
        catalog.objects.values_mut().for_each(|object| object.set_cached(false));
        catalog.cached_frames.clear();
        Ok(())
    })
}

pub fn refresh(scope: &Scope, name: &Name) -> Result<()> {
    let (key, object) = tables::require(scope, name)?;
    if let Some(files) = object.files() {
        files.close();
    }
    update_object(scope, &key, Object::refresh);
    Ok(())
}

/// Makes every cache load its rows again at its next use.
pub fn reload_caches(scope: &Scope) -> Result<()> {
    scope.session.stores().reload_caches();
    change_catalog(scope, |catalog| {
        catalog.objects.values_mut().filter(|it| it.cache.is_some()).for_each(Object::refresh);
        catalog.cached_frames.reload();
        Ok(())
    })
}
