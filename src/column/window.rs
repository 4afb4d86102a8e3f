//! The windows that functions are computed over.

use std::cmp::Ordering::{Equal, Greater, Less};
use std::sync::Arc;

use firesteel_planner::unresolved::{
    self, Expression, ExpressionKind as Kind, FrameBound, FunctionCall, Ordering, WindowFrame,
};
use firesteel_types::Span;

use super::{Column, IntoColumns, ToColumn, named, orderings, values};
use crate::{Error, Literal, Result};

/// Begins a [`WindowSpec`].
///
/// ```
/// use firesteel::functions::{col, sum};
/// use firesteel::{Session, Window};
///
/// let so_far = Window::partition_by(col("id") % 2)
///     .order_by("id")
///     .rows_between(Window::UNBOUNDED_PRECEDING, Window::CURRENT_ROW);
/// let sums = Session::new()?.range(6)?.with_column("total", sum("id").over(&so_far))?;
/// assert_eq!(sums.filter("id = 5 AND total = 1 + 3 + 5")?.count()?, 1);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Window;

/// The partitions, the order and the frame for [`Column::over`]. The default is all rows.
#[derive(Clone, Debug)]
#[must_use]
pub struct WindowSpec {
    partition_by: Result<Vec<Expression>>,
    order_by: Result<Vec<Ordering>>,
    frame: Option<WindowFrame>,
}

impl Window {
    /// As the start of a frame, the first row of the partition.
    pub const UNBOUNDED_PRECEDING: i64 = i64::MIN;
    /// As the end of a frame, the last row of the partition.
    pub const UNBOUNDED_FOLLOWING: i64 = i64::MAX;
    /// As a bound of a frame, the current row, or in a range the rows that equal it.
    pub const CURRENT_ROW: i64 = 0;

    /// See [`WindowSpec::partition_by`].
    pub fn partition_by(keys: impl IntoColumns) -> WindowSpec {
        WindowSpec::default().partition_by(keys)
    }

    /// See [`WindowSpec::order_by`].
    pub fn order_by(keys: impl IntoColumns) -> WindowSpec {
        WindowSpec::default().order_by(keys)
    }
}

impl Default for WindowSpec {
    fn default() -> Self {
        Self { partition_by: Ok(vec![]), order_by: Ok(vec![]), frame: None }
    }
}

impl WindowSpec {
    /// Keeps rows apart unless their keys are equal.
    pub fn partition_by(self, keys: impl IntoColumns) -> Self {
        Self { partition_by: values(named(keys)), ..self }
    }

    /// Orders each partition. The frame then ends at the rows that equal the current one, unless
    /// another is given.
    pub fn order_by(self, keys: impl IntoColumns) -> Self {
        Self { order_by: orderings(keys), ..self }
    }

    /// The rows from `start` to `end` places after the current one, with both ends.
    pub fn rows_between(self, start: i64, end: i64) -> Self {
        self.between(true, start, end)
    }

    /// The rows whose sort key is from `start` to `end` further on than the current one's.
    pub fn range_between(self, start: i64, end: i64) -> Self {
        self.between(false, start, end)
    }

    fn between(self, rows: bool, start: i64, end: i64) -> Self {
        Self { frame: Some(WindowFrame { rows, start: bound(start), end: bound(end) }), ..self }
    }
}

fn bound(offset: i64) -> FrameBound {
    let distance = (offset.unsigned_abs() < i64::MAX.unsigned_abs()).then(|| {
        let small = i32::try_from(offset.abs()).map(Literal::from);
        small.unwrap_or_else(|_| offset.abs().into()).into_expression()
    });
    match offset.cmp(&0) {
        Less => FrameBound::Preceding(distance),
        Equal => FrameBound::CurrentRow,
        Greater => FrameBound::Following(distance),
    }
}

impl Column {
    /// Computes an aggregate or a window function over a window around each row.
    pub fn over(self, window: &WindowSpec) -> Self {
        let WindowSpec { partition_by, order_by, frame } = window.clone();
        self.and_then(|value| {
            let Kind::Call(call) = &value.kind else {
                let message = format!("`{value}` is neither a window function nor an aggregate.");
                return Err(Error::new("UNSUPPORTED_EXPR_FOR_WINDOW", message));
            };
            let (partition_by, order_by, frame) = (partition_by?, order_by?, frame.map(Box::new));
            let over = Some(unresolved::Window::Defined { partition_by, order_by, frame });
            let call = Kind::Call(Arc::new(FunctionCall { over, ..FunctionCall::clone(call) }));
            Ok(Expression::new(call, Arc::clone(&value.args), Span::default()).into_column())
        })
    }
}
