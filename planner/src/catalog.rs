//! What the analyzer asks about the names in a query.

use std::sync::Arc;

use firesteel_functions::UserFunction;
use firesteel_types::{
    BatchOperator, CapturedSettings, Collation, DataType, Error, Field, Result, Settings,
    TableSource, Value,
};

use crate::unresolved::{RowFormat, SchemaBinding, SqlFunction};
use crate::{External, FrameCatalog, Name, Namespace, Query};

pub trait Catalog {
    /// What `name` stands for, whatever its case; `None` if nothing has that name.
    fn find(&self, name: &Name) -> Result<Option<CatalogEntry>>;

    /// The rows of the table `name` that `options` choose, such as an earlier version.
    fn find_with_options(
        &self,
        _name: &Name,
        _options: &[(String, String)],
    ) -> Result<Option<Arc<dyn TableSource>>> {
        Err(Error::not_implemented("Giving options to a named table"))
    }

    /// The files of `FROM 'path' WITH (options)`, or of ``FROM format.`path` ``, read under
    /// the `settings` of the view or the query that names them.
    fn open_path(
        &self,
        format: Option<&str>,
        path: &str,
        options: &[(String, String)],
        settings: &CapturedSettings,
    ) -> Result<Arc<dyn TableSource>>;

    /// Whether `name` may qualify this path.
    fn is_file_format(&self, _name: &str, _path: &str) -> bool {
        false
    }

    /// The tables and views that an unknown name may have been meant for.
    fn names(&self) -> Vec<String>;

    /// The current value of a session variable.
    fn variable(&self, _name: &[Arc<str>]) -> Option<(Value, DataType)> {
        None
    }

    /// A temporary function. While it is unchanged, it is the same `Arc`.
    fn function(&self, _name: &Name) -> Option<Arc<Routine>> {
        None
    }

    /// A function in a database. `name` has its catalog and its database.
    fn stored_function(&self, _name: &Name) -> Result<Option<Arc<Routine>>> {
        Ok(None)
    }

    /// The operator that pipes one column of lines through `command`, and emits so many `columns`
    /// of strings from the lines that come back in the format `output`.
    fn script(
        &self,
        _command: &str,
        _output: &RowFormat,
        _columns: usize,
    ) -> Result<Arc<dyn BatchOperator>> {
        Err(Error::not_implemented("Running a script"))
    }

    fn frames(&self) -> Option<&dyn FrameCatalog> {
        None
    }

    fn current_namespace(&self) -> Namespace {
        Namespace::of_database("default")
    }

    fn is_catalog(&self, name: &str) -> bool {
        name.eq_ignore_ascii_case(Namespace::SESSION_CATALOG)
    }
}

#[derive(Clone, Debug)]
pub enum CatalogEntry {
    Table(Arc<dyn TableSource>),
    /// Analyzed anew at each use.
    View(Query, Arc<Origin>),
}

#[derive(Debug)]
pub enum Routine {
    /// Inlined at each call.
    Sql(Box<SqlFunction>, Arc<Origin>),
    Rust(Arc<UserFunction>),
    External(External),
}

/// What a view or a function keeps from the moment at which it was made.
#[derive(Clone, Debug)]
pub struct Origin {
    pub settings: CapturedSettings,
    /// The names of its tables as they are written, each with its full one.
    pub tables: Vec<(Name, Name)>,
    /// For a view or a function in a database, the namespace that all its names are relative to.
    pub namespace: Option<Namespace>,
    /// For a temporary view or function, the namespace of the stored functions that it calls.
    pub function_namespace: Option<Namespace>,
    /// Their names, in lower case. A temporary function that is made later does not hide them.
    pub stored_functions: Vec<String>,
    /// Those of a view.
    pub columns: Vec<ViewColumn>,
    /// That of a view.
    pub default_collation: Collation,
}

/// A column that a view or a frame was made with.
#[derive(Clone, Debug)]
pub struct ViewColumn {
    /// Its name in the view's query.
    pub source: String,
    pub field: Field,
    /// Whether it is of a view in a database, which may be another engine's.
    pub is_stored: bool,
    pub binding: SchemaBinding,
}

impl ViewColumn {
    /// Of a temporary view or a frame.
    pub fn temporary(field: Field) -> Self {
        let source = field.name.to_string();
        Self { source, field, is_stored: false, binding: SchemaBinding::Binding }
    }
}

impl Origin {
    pub fn new(settings: &Settings, tables: Vec<(Name, Name)>) -> Arc<Self> {
        Arc::new(Self {
            settings: settings.captured(),
            tables,
            namespace: None,
            function_namespace: None,
            stored_functions: Vec::new(),
            columns: Vec::new(),
            default_collation: Collation::Plain,
        })
    }
}
