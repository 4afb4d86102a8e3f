//! From unresolved plans to logical plans, in one walk that resolves names and settles types.

mod aggregate;
mod as_of_join;
mod as_of_merge;
mod avro_schemas;
mod best_match;
mod call;
mod coerce;
mod collated_literals;
mod collation;
mod dataframe;
mod declared;
mod equivalent;
mod expression;
mod external;
mod file_metadata;
mod generator;
mod grouping;
mod hints;
mod item_name;
mod join;
mod kept_columns;
mod lambda;
mod metrics;
mod missing_functions;
mod named_arguments;
mod names;
mod nullability;
mod origin;
mod padding;
mod parameters;
mod pipe;
mod pivot;
mod recursion;
mod relation;
mod schema;
mod scope;
mod script_text;
mod select;
mod set_operation;
mod sql_function;
mod star;
mod streams;
mod suggest;
mod table;
#[cfg(test)]
mod tests;
mod time_travel;
mod time_window;
mod transform;
mod variant;
mod wide_select;
mod window;
mod window_frame;
pub(crate) mod write;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use firesteel_functions::EvalMode;
use firesteel_plan::logical::{Attribute, NamedExpr, Plan};
use firesteel_plan::{ColumnId, Expr};
use firesteel_types::{DataType, Error, Field, NameCase, Result, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::unresolved::{Relation, Window};
use crate::{Catalog, Origin, Query, QueryContext};
pub use dataframe::{FrameCatalog, Outline};
use file_metadata::MetadataUse;
use names::Level;
pub use nullability::{DeclaredColumn, Nullability};
pub use parameters::Parameter;
use parameters::Parameters;
pub use recursion::Recursion;
use table::CommonTables;
pub use time_travel::time_travel_option;

#[derive(Clone, Debug)]
pub struct Analyzed {
    /// Its output has the names of the result's columns.
    pub plan: Plan,
    /// In the order of [`Input::Parameter`](firesteel_plan::Input::Parameter), which for `?` is
    /// that of the text.
    pub parameters: Vec<Parameter>,
    /// The result's columns. One that comes straight from a table keeps its lengths and metadata.
    pub declared_fields: Vec<Field>,
    /// Each needs a [`Computation`](firesteel_plan::Computation), and may read those before it.
    pub recursions: Vec<Recursion>,
    /// The outline of the first frame in the query.
    pub outline: Option<Outline>,
}

pub fn analyze(
    query: &Query,
    catalog: &dyn Catalog,
    context: &mut QueryContext,
) -> Result<Analyzed> {
    let resources = context.resources.clone();
    let metadata = &Cell::new(MetadataUse::Unnamed);
    let mut first = Analyzer::run(query, catalog, context, metadata, Learned::default());
    if metadata.get() == MetadataUse::Named {
        metadata.set(MetadataUse::Offered);
        context.resources = resources.clone();
        first = Analyzer::run(query, catalog, context, metadata, Learned::default());
    }
    let (analyzed, learned) = first?;
    if analyzed.parameters.is_empty() && learned.1.is_empty() {
        return Ok(analyzed);
    }
    context.resources = resources;
    Ok(Analyzer::run(query, catalog, context, metadata, learned)?.0)
}

/// What a first walk may find too late: the type of a parameter that it has already used, and that
/// a common table which is not deterministic has a second use.
type Learned = (Parameters, SharedTables);

/// The common tables that must run only once, by the address of their query.
type SharedTables = FxHashSet<*const Relation>;

struct Analyzer<'a> {
    catalog: &'a dyn Catalog,
    context: &'a mut QueryContext,
    metadata: &'a Cell<MetadataUse>,
    /// The clauses whose expressions are being resolved, from the outermost query inward.
    levels: Vec<Level>,
    common_tables: Option<Rc<CommonTables>>,
    shared_tables: SharedTables,
    recursions: Vec<Recursion>,
    /// The views that are being expanded, and where the statement names the outermost.
    views: Vec<String>,
    view_span: Option<Span>,
    /// Of the innermost view or function that is being expanded.
    origin: Option<Arc<Origin>>,
    /// Those of the innermost `SELECT`, while its `FROM` is resolved.
    join_hints: hints::JoinHints,
    /// The `WINDOW` clauses of the enclosing queries, from the outermost inward.
    named_windows: Vec<(Arc<str>, Window)>,
    parameters: Parameters,
    /// Equal calls hold their arguments under equal ids, so that they stay equal.
    held_ids: FxHashMap<(usize, Expr), ColumnId>,
    /// The parameters of the enclosing lambdas, from the outermost inward.
    variables: Vec<lambda::Variable>,
    /// How many of them are outside the function that is being inlined.
    hidden_variables: usize,
    inlining: sql_function::Inlining,
    frames: dataframe::Frames,
    declarations: RefCell<FxHashMap<ColumnId, Arc<Field>>>,
    /// What is declared of the columns of scans and batch operators, unless all may be NULL.
    nullability: FxHashMap<ColumnId, Nullability>,
    known_operators: external::KnownOperators,
    measures: metrics::Measures,
    nondeterministic_calls: usize,
    calls_to_avro: bool,
    /// How many operators enclose the current one, and how many have been seen in all.
    depth: usize,
    operators: usize,
}

impl<'a> Analyzer<'a> {
    fn new(
        catalog: &'a dyn Catalog,
        context: &'a mut QueryContext,
        metadata: &'a Cell<MetadataUse>,
        (parameters, shared_tables): Learned,
    ) -> Self {
        Self {
            catalog,
            context,
            metadata,
            levels: vec![],
            common_tables: None,
            shared_tables,
            views: vec![],
            recursions: vec![],
            view_span: None,
            origin: None,
            join_hints: vec![],
            named_windows: vec![],
            parameters,
            held_ids: FxHashMap::default(),
            variables: vec![],
            hidden_variables: 0,
            inlining: sql_function::Inlining::default(),
            frames: dataframe::Frames::default(),
            declarations: RefCell::default(),
            nullability: FxHashMap::default(),
            known_operators: FxHashMap::default(),
            measures: FxHashMap::default(),
            nondeterministic_calls: 0,
            calls_to_avro: false,
            depth: 0,
            operators: 0,
        }
    }

    /// Runs `work` on top of a query that has been analyzed. The expressions that it resolves are
    /// not in the statement's text, so all is placed at `span`.
    fn beside<T>(
        catalog: &dyn Catalog,
        context: &mut QueryContext,
        span: Span,
        work: impl FnOnce(&mut Analyzer<'_>) -> Result<T>,
    ) -> Result<T> {
        let metadata = Cell::new(MetadataUse::Unnamed);
        let mut analyzer = Analyzer::new(catalog, context, &metadata, Learned::default());
        analyzer.view_span = Some(span);
        work(&mut analyzer)
    }

    fn run(
        query: &Query,
        catalog: &'a dyn Catalog,
        context: &'a mut QueryContext,
        metadata: &'a Cell<MetadataUse>,
        learned: Learned,
    ) -> Result<(Analyzed, Learned)> {
        let mut analyzer = Self::new(catalog, context, metadata, learned);
        analyzer.enter_enclosing_frames();
        let mut plan = analyzer.plan(query)?;
        analyzer.check_measures(&plan)?;
        if analyzer.calls_to_avro {
            plan = avro_schemas::with_avro_schemas(&plan, analyzer.nullability.clone());
        }
        let declared_fields = analyzer.declared_fields(&plan);
        let parameters = analyzer.parameters.typed()?;
        let (outline, recursions) = (analyzer.outline(), analyzer.recursions);
        let learned = (analyzer.parameters, analyzer.shared_tables);
        Ok((Analyzed { plan, parameters, declared_fields, recursions, outline }, learned))
    }

    fn mode(&self) -> EvalMode {
        self.context.environment.mode
    }

    fn name_case(&self) -> NameCase {
        self.context.environment.settings.name_case()
    }

    /// The text of a view is not that of the statement, so all within it is placed at its name.
    fn place(&self, span: Span) -> Span {
        self.view_span.unwrap_or(span)
    }

    fn error(&self, class: &'static str, message: impl Into<String>, span: Span) -> Error {
        Error::new(class, message).at(self.place(span))
    }

    fn define(&self, name: &Arc<str>, expr: Expr) -> NamedExpr {
        let id = self.context.new_column();
        self.inherit_declaration(id, &expr);
        NamedExpr { id, name: name.clone(), expr }
    }

    fn new_attribute(&self, name: impl Into<Arc<str>>, data_type: DataType) -> Attribute {
        Attribute { id: self.context.new_column(), name: name.into(), data_type, nullable: true }
    }
}
