//! A query that has been analyzed and has not yet run.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use firesteel_planner::Query;
use parking_lot::Mutex;

use crate::commands::Output;
use crate::planning::{Analysis, Scope, guarded};
use crate::stream::Shape;
use crate::{BatchStream, Error, ExplainMode, Result, explain, show};

/// The rows of a query, computed when they are asked for; or the output of a command.
///
/// Each action ([`collect`](Self::collect), [`stream`](Self::stream), and so on) runs the query
/// again, on the tables as they are then and with the settings that the frame was made with.
#[derive(Clone)]
pub struct DataFrame(Arc<Frame>);

struct Frame {
    scope: Scope,
    shape: Arc<Shape>,
    body: Body,
}

enum Body {
    Query { query: Query, analysis: Box<Mutex<Analysis>>, analysis_time: Duration },
    Output(Output),
}

impl DataFrame {
    pub(crate) fn of_query(scope: Scope, query: Query, started: Instant) -> Result<Self> {
        let analysis = scope.analyze_closed(&query)?;
        let shape = Arc::new(Shape::of_plan(&analysis.plan, analysis.context.environment.clone()));
        let analysis = Box::new(Mutex::new(analysis));
        let body = Body::Query { query, analysis, analysis_time: started.elapsed() };
        Ok(Self(Arc::new(Frame { scope, shape, body })))
    }

    pub(crate) fn of_output(scope: Scope, output: Output) -> Result<Self> {
        let shape = Arc::new(Shape::of_fields(output.fields.clone(), scope.environment()?));
        Ok(Self(Arc::new(Frame { scope, shape, body: Body::Output(output) })))
    }

    /// The columns as they were when the frame was made. A command without output has none.
    pub fn schema(&self) -> SchemaRef {
        self.0.shape.schema()
    }

    /// Each column's name and Spark's name for its type, such as `decimal(12,2)`.
    pub fn dtypes(&self) -> Vec<(String, String)> {
        let fields = self.0.shape.fields.iter();
        fields.map(|field| (field.name.to_string(), field.data_type.to_string())).collect()
    }

    /// Runs the query and gives all of its rows.
    pub fn collect(&self) -> Result<Vec<RecordBatch>> {
        self.stream()?.collect()
    }

    /// Plans the query and gives its rows as they are computed.
    pub fn stream(&self) -> Result<BatchStream> {
        let Frame { scope, shape, body } = &*self.0;
        guarded(&scope.sql, || match body {
            Body::Query { analysis_time, .. } => {
                let started = Instant::now();
                Ok(scope.run(self.analysis()?)?.planned_in(*analysis_time + started.elapsed()))
            }
            Body::Output(output) => Ok(BatchStream::of_output(scope, shape, output)),
        })
    }

    /// The query's plan, as `EXPLAIN` prints it. The text is for people, and may change.
    pub fn explain(&self, mode: ExplainMode) -> Result<String> {
        let Frame { scope, body, .. } = &*self.0;
        guarded(&scope.sql, || match body {
            Body::Query { query, .. } => explain::explain(scope, query, mode),
            Body::Output(_) => Err(Error::not_implemented("Explaining a command")),
        })
    }

    /// Runs the query and draws its first `rows` rows as a table, in which control characters are
    /// escaped.
    ///
    /// ```
    /// let frame = firesteel::Session::new()?.sql("SELECT id, 'x' AS mark FROM range(9, 99)")?;
    /// let table = "\
    /// +----+------+
    /// | id | mark |
    /// +----+------+
    /// |  9 | x    |
    /// | 10 | x    |
    /// +----+------+
    /// only the first 2 rows
    /// ";
    /// assert_eq!(frame.show_string(2)?, table);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn show_string(&self, rows: usize) -> Result<String> {
        guarded(self.text(), || show::table(self.stream()?, rows))
    }

    pub(crate) fn scope(&self) -> &Scope {
        &self.0.scope
    }

    /// Against the tables as they are now.
    pub(crate) fn analysis(&self) -> Result<Analysis> {
        let Body::Query { query, analysis, .. } = &self.0.body else {
            return Err(Error::not_implemented("Writing the output of a command"));
        };
        let (scope, analysis) = (self.scope(), analysis.lock().clone());
        if analysis.reads.are_current(scope) { Ok(analysis) } else { scope.analyze_closed(query) }
    }

    pub(crate) fn text(&self) -> &str {
        &self.0.scope.sql
    }

    /// `None` for a command.
    #[cfg(feature = "cli")]
    pub(crate) fn analyzed_plan(&self) -> Option<firesteel_plan::logical::Plan> {
        match &self.0.body {
            Body::Query { analysis, .. } => Some(analysis.lock().plan.clone()),
            Body::Output(_) => None,
        }
    }
}

impl fmt::Debug for DataFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DataFrame").field(&self.dtypes()).finish()
    }
}
