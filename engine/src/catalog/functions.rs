//! The functions in databases, as far as a session has met them.

use std::collections::BTreeMap;
use std::sync::Arc;

use firesteel_planner::unresolved::SqlFunction;
use firesteel_planner::{Name, Namespace, Origin, Routine, Statement};
use firesteel_sources::catalog::{Function, TableName};
use firesteel_types::{CapturedSettings, Collation};
use parking_lot::Mutex;

use super::Key;
use crate::planning::Scope;
use crate::{Error, Result};

/// Each stays the same `Arc` while its description is the same.
#[derive(Default)]
pub struct StoredFunctions(Mutex<BTreeMap<Key, (Function, Arc<Routine>)>>);

impl StoredFunctions {
    pub fn find(&self, key: &Key, scope: &Scope) -> Result<Option<Arc<Routine>>> {
        let Some(now) = function_description(key, scope)? else { return Ok(None) };
        if let Some((_, routine)) = self.0.lock().get(key).filter(|(old, _)| *old == now) {
            return Ok(Some(Arc::clone(routine)));
        }
        let routine = Arc::new(routine_of(key, &now, scope)?);
        self.0.lock().insert(key.clone(), (now, Arc::clone(&routine)));
        Ok(Some(routine))
    }
}

/// Its name in the store; `None` if no stored function can have `key`.
pub fn function_name(key: &Key) -> Option<TableName> {
    TableName::new(key.database().filter(|_| !key.is_temporary())?, &key.name).ok()
}

pub fn function_description(key: &Key, scope: &Scope) -> Result<Option<Function>> {
    function_name(key).map_or(Ok(None), |name| scope.store()?.function(&name))
}

fn routine_of(key: &Key, stored: &Function, scope: &Scope) -> Result<Routine> {
    let name = key.full_name();
    if let Some(reason) = &stored.unusable {
        return Err(Error::not_implemented(format!("{reason}, as in `{name}`,")));
    }
    let settings = stored.settings.iter().map(|(key, value)| (&**key, &**value));
    let settings = CapturedSettings::from_stored(settings)
        .map_err(|error| error.noting(format!("The function `{name}` was made with it.")))?;
    let own = Scope { settings: Arc::new(scope.settings.under(&settings)), ..scope.clone() };
    let function = parse_function(name.clone(), stored, &own).map_err(|cause| {
        let message = format!("The text of the function `{name}` is unusable. {}", cause.message());
        Error::new("CORRUPTED_CATALOG_FUNCTION", message)
    })?;
    let origin = Origin {
        settings,
        tables: Vec::new(),
        namespace: Some(Namespace::of_database(&stored.database)),
        function_namespace: None,
        stored_functions: Vec::new(),
        columns: Vec::new(),
        default_collation: Collation::Plain,
    };
    Ok(Routine::Sql(Box::new(function), Arc::new(origin)))
}

fn parse_function(name: Name, stored: &Function, scope: &Scope) -> Result<SqlFunction> {
    let Function { parameters, returns, body, .. } = stored;
    // Each part may end in a comment, so each gets its own line.
    let returns = if stored.gives_table { format!("TABLE ({returns}\n)") } else { returns.clone() };
    let sql = format!("CREATE FUNCTION f({parameters}\n) RETURNS {returns}\nRETURN {body}");
    let (Statement::CreateFunction { function, .. }, _) =
        (Scope { sql: sql.into(), ..scope.clone() }).parse()?
    else {
        return Err(Error::internal("the text of a function is another statement"));
    };
    Ok(SqlFunction {
        name,
        comment: stored.comment.clone(),
        is_deterministic: Some(stored.deterministic),
        reads_data: Some(stored.reads_data),
        ..function.with_default_collation(
            stored.collation.as_deref().map(Collation::stored).unwrap_or_default(),
        )
    })
}
