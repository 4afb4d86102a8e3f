//! Frames: queries that are built one step at a time, and checked at each.
//!
//! The DataFrames of the Rust library and those of Spark Connect are both made of these.

mod columns;
mod combine;
mod grouped;
mod keep;
mod missing;
mod rows;
mod sample;
mod schema;
mod summary;
mod write;

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use firesteel_functions::Environment;
use firesteel_plan::logical::Plan;
use firesteel_planner::unresolved::{Expression, Passing, Select, Step};
use firesteel_planner::{DeclaredColumn, Nullability, Outline, Query};
use firesteel_sources::BatchTable;
use firesteel_types::{BatchOperator, Value};
use parking_lot::Mutex;

pub use self::combine::join_type;
pub use self::grouped::GroupingSets;
pub use self::schema::{Chosen, schema_tree};
pub use self::write::{FrameWrite, save_mode};
use crate::catalog::{FrameState, Purpose, Resolver, Source, different_sessions};
use crate::commands::Output;
use crate::planning::{Analysis, Scope, guarded};
use crate::result_schema::ResultSchema;
use crate::{BatchStream, Error, Result, Session};

/// Limits on the steps behind a frame, which leave room below the analyzer's own.
const MAX_DEPTH: usize = 10_000;
const MAX_STEPS: usize = 250_000;

/// A query that has been analyzed and has not yet run, or the output of a command.
#[derive(Clone)]
pub struct Frame {
    data: Arc<FrameData>,
    /// The frames whose columns its next steps may use, as parts of a subquery.
    enclosing: Arc<[Frame]>,
}

struct FrameData {
    scope: Scope,
    query: Query,
    state: Arc<FrameState>,
    outline: Outline,
    environment: Environment,
    /// Most frames are only steps towards another, and never need it.
    result_schema: OnceLock<Arc<ResultSchema>>,
    /// The longest chain of frames behind it, and their number if each use counts.
    depth: usize,
    steps: usize,
    body: Body,
}

enum Body {
    /// Each action analyzes the query.
    Derived,
    Analyzed {
        analysis: Box<Mutex<Analysis>>,
        time: Duration,
    },
    Output(Output),
}

impl FrameData {
    fn new(
        scope: Scope,
        query: Query,
        state: Arc<FrameState>,
        analysis: &mut Analysis,
    ) -> Result<Self> {
        analysis.require_no_parameters()?;
        let outline = analysis.outline.take().ok_or_else(|| Error::internal("no outline"))?;
        let (environment, result_schema) = (analysis.context.environment.clone(), OnceLock::new());
        let (depth, steps, body) = (1, 1, Body::Derived);
        Ok(Self { scope, query, state, outline, environment, result_schema, depth, steps, body })
    }

    fn result_schema(&self) -> &Arc<ResultSchema> {
        self.result_schema.get_or_init(|| {
            let columns = Vec::from_iter(self.outline.attributes().cloned());
            Arc::new(ResultSchema::of_columns(&columns, self.environment.clone()))
        })
    }

    fn first(scope: Scope, step: Step, source: Option<Source>) -> Result<(Self, Analysis)> {
        let state = FrameState::new(&scope, source);
        let query = state.query(step, false);
        let mut analysis = scope.analyze(&query)?;
        let data = Self::new(scope, query, state, &mut analysis)?;
        data.state.keep_columns(&data.result_schema().fields);
        Ok((data, analysis))
    }
}

impl Frame {
    fn of(data: FrameData) -> Self {
        Self { data: Arc::new(data), enclosing: Arc::default() }
    }

    /// Of a query in the text of `scope`, whose planning began at `started`.
    pub fn of_query(scope: Scope, query: Query, started: Instant) -> Result<Self> {
        let (data, analysis) = FrameData::first(scope, Step::Statement(query), None)?;
        let (analysis, time) = (Box::new(Mutex::new(analysis)), started.elapsed());
        Ok(Self::of(FrameData { body: Body::Analyzed { analysis, time }, ..data }))
    }

    pub fn of_output(scope: Scope, output: Output) -> Result<Self> {
        let rows = BatchTable::new(output.fields.clone(), output.rows.iter().cloned().collect());
        let step = Step::Source { name: "output".into(), nullability: vec![] };
        let (data, _) = FrameData::first(scope, step, Some(Source::Table(Arc::new(rows))))?;
        Ok(Self::of(FrameData { body: Body::Output(output), ..data }))
    }

    /// `name` is for `EXPLAIN`. Columns that `nullability` does not reach may be NULL.
    pub fn of_source(
        session: &Session,
        name: &str,
        source: Source,
        nullability: Vec<Nullability>,
    ) -> Result<Self> {
        let step = Step::Source { name: name.into(), nullability };
        Ok(Self::of(guarded("", || FrameData::first(session.scope(""), step, Some(source)))?.0))
    }

    /// The frame of a step over `inputs`, which may also use the columns of `enclosing`.
    pub fn of_step(
        session: &Session,
        step: Step,
        inputs: &[&Self],
        enclosing: &Arc<[Self]>,
    ) -> Result<Self> {
        let scope = session.scope("");
        if inputs.iter().any(|input| !input.session().is_same(session)) {
            return Err(different_sessions());
        }
        let depth = 1 + inputs.iter().map(|input| input.data.depth).max().unwrap_or(0);
        let steps = 1 + inputs.iter().map(|input| input.data.steps).sum::<usize>();
        if depth > MAX_DEPTH || steps > MAX_STEPS {
            let message = format!(
                "The frame is more than {MAX_DEPTH} steps deep, or has more than {MAX_STEPS} in \
                 all. A local checkpoint gives one without steps."
            );
            return Err(Error::new("FAILED_TO_PARSE_TOO_COMPLEX", message));
        }
        let state = FrameState::new(&scope, None);
        let narrowed = inputs.first().and_then(|first| first.outline().narrowed_for(&step));
        let (query, catalog) = (state.query(step, !enclosing.is_empty()), session.catalog());
        let outlines = &Vec::from_iter(inputs.iter().map(|input| input.outline()));
        let outer = &Vec::from_iter(enclosing.iter().map(Self::outline));
        let check = |inputs: &[&Outline], skips_inputs| {
            let purpose = Purpose::Check { inputs, enclosing: outer, skips_inputs };
            scope.analyze_with(&query, Resolver::new(&scope, &catalog).with_purpose(purpose))
        };
        let check_narrowed = || {
            let narrowed = narrowed.as_ref().filter(|_| enclosing.is_empty())?;
            if outlines[1..].iter().any(|other| other.frame() == narrowed.outline.frame()) {
                return None;
            }
            let mut analysis =
                check(&[&[&narrowed.outline], &outlines[1..]].concat(), true).ok()?;
            analysis.outline = Some(narrowed.widen(analysis.outline.as_ref()?)?);
            Some(analysis)
        };
        // Outlines are not enough for every step. Where they fail, the whole query decides.
        let mut analysis = guarded("", || match check_narrowed() {
            Some(analysis) => Ok(analysis),
            None => check(outlines, true).or_else(|_| check(outlines, false)),
        })?;
        let data =
            FrameData { depth, steps, ..FrameData::new(scope, query, state, &mut analysis)? };
        Ok(Self { data: Arc::new(data), enclosing: Arc::clone(enclosing) })
    }

    /// The same frame, whose next steps may use the columns of `enclosing`.
    pub fn within(&self, enclosing: &Arc<[Self]>) -> Self {
        Self { data: Arc::clone(&self.data), enclosing: Arc::clone(enclosing) }
    }

    pub fn derive(&self, step: Step) -> Result<Self> {
        Self::of_step(self.session(), step, &[self], &self.enclosing)
    }

    fn derive_with(&self, other: &Self, step: Step) -> Result<Self> {
        Self::of_step(self.session(), step, &[self, other], &self.enclosing)
    }

    pub fn operator(&self, operator: impl Into<Query>, passing: Passing) -> Result<Self> {
        self.derive(Step::Operator(operator.into(), passing))
    }

    /// A plain select from this frame.
    pub fn select_of(&self, items: Vec<Expression>) -> Select {
        Select::plain(items, self.input())
    }

    /// The rows, which have `columns`, that `operator` emits for this frame's.
    pub fn apply(
        &self,
        operator: Arc<dyn BatchOperator>,
        columns: Vec<DeclaredColumn>,
    ) -> Result<Self> {
        self.derive(Step::Apply { operator, columns, input: self.input() })
    }

    pub fn input(&self) -> Query {
        self.data.query.clone()
    }

    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.data, &other.data)
    }

    pub fn session(&self) -> &Session {
        &self.data.scope.session
    }

    pub fn scope(&self) -> &Scope {
        &self.data.scope
    }

    /// Its SQL, if it was made from a statement.
    pub fn text(&self) -> &str {
        &self.scope().sql
    }

    pub fn outline(&self) -> &Outline {
        &self.data.outline
    }

    pub fn result_schema(&self) -> &ResultSchema {
        self.data.result_schema()
    }

    pub fn is_output(&self) -> bool {
        matches!(self.data.body, Body::Output(_))
    }

    /// Against the tables as they are now.
    pub fn analysis(&self) -> Result<Analysis> {
        if let Body::Analyzed { analysis, .. } = &self.data.body {
            let analysis = analysis.lock().clone();
            if analysis.reads.are_current(self.scope()) {
                return Ok(analysis);
            }
        }
        self.scope().analyze_closed(&self.data.query)
    }

    /// That of a frame which was made from a query's text, as it was then.
    pub fn analyzed_plan(&self) -> Option<Plan> {
        match &self.data.body {
            Body::Analyzed { analysis, .. } => Some(analysis.lock().plan.clone()),
            _ => None,
        }
    }

    /// Plans the query, and gives its rows as they are computed.
    pub fn stream(&self) -> Result<BatchStream> {
        let (scope, started) = (self.scope(), Instant::now());
        let earlier = match &self.data.body {
            Body::Output(output) => {
                return Ok(BatchStream::of_output(scope, self.data.result_schema(), output));
            }
            Body::Analyzed { time, .. } => *time,
            Body::Derived => Duration::ZERO,
        };
        let stream = guarded(self.text(), || scope.run(self.analysis()?))?;
        Ok(stream.planned_in(earlier + started.elapsed()))
    }

    /// Starts a query over this frame, with this frame's settings.
    fn stream_of(&self, query: &Query) -> Result<BatchStream> {
        guarded(self.text(), || self.scope().run(self.scope().analyze_closed(query)?))
    }

    pub fn stream_first(&self, rows: usize) -> Result<BatchStream> {
        match i32::try_from(rows) {
            Ok(rows) => self.stream_of(&self.limited(Some(rows.into()), None).into()),
            Err(_) => self.stream(),
        }
    }

    /// The values of the first `rows` rows.
    pub fn first_rows(&self, rows: usize) -> Result<Vec<Vec<Value>>> {
        let mut found = vec![];
        for batch in self.stream_first(rows)?.batches() {
            let batch = batch?;
            let row = |at| batch.columns.iter().map(|column| column.get(at).to_value()).collect();
            found.extend((0..batch.rows).map(row));
        }
        Ok(found)
    }

    pub fn count(&self) -> Result<u64> {
        let select = self.select_of(vec![Expression::call("count", [Expression::star()])]);
        let counted = self.stream_of(&select.into())?.next_batch()?;
        let counted = counted.ok_or_else(|| Error::internal("a count gave no row"))?;
        Ok(counted.columns[0].get(0).as_i64().unsigned_abs())
    }
}
