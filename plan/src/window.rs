//! Window functions and their frames, over expressions or over the slots of a buffer.

use firesteel_functions::WindowFunction;
use firesteel_types::Span;
use serde::{Deserialize, Serialize};

use crate::logical::{Attribute, SortKey};

/// Calls that share one sort. Rows that tie stay in the order in which they came.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Window<T> {
    pub partition_by: Vec<T>,
    pub order_by: Vec<SortKey<T>>,
    pub calls: Vec<WindowCall<T>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WindowCall<T> {
    pub column: Attribute,
    pub function: WindowFunction,
    pub args: Vec<T>,
    /// Only the rows that pass it belong to a frame.
    pub filter: Option<T>,
    /// The first and the last row of the frame.
    pub frame: [FrameEdge<T>; 2],
    pub span: Span,
}

/// Where a frame starts or ends, seen from the current row.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FrameEdge<T> {
    /// Where the partition does.
    Unbounded,
    /// This many rows on.
    Rows(i64),
    /// Where the rows that tie with it do.
    Peers,
    /// Where the one sort key reaches this value.
    Key(T),
    /// Where the one sort key, a decimal, reaches its current unscaled value plus this. Such a sum
    /// may fit no type.
    KeyPlus(i128),
}

impl<T> Window<T> {
    /// All that it reads from a row.
    pub fn inputs(&self) -> Vec<&T> {
        let mut inputs = Vec::new();
        self.map(&mut |input| inputs.push(input));
        inputs
    }

    /// In the order of [`Window::inputs`].
    pub fn inputs_mut(&mut self) -> Vec<&mut T> {
        let mut inputs: Vec<_> = self.partition_by.iter_mut().collect();
        inputs.extend(self.order_by.iter_mut().map(|key| &mut key.value));
        for WindowCall { args, filter, frame, .. } in &mut self.calls {
            inputs.extend(args.iter_mut().chain(filter));
            for edge in frame {
                if let FrameEdge::Key(key) = edge {
                    inputs.push(key);
                }
            }
        }
        inputs
    }

    /// Converts each of its inputs, the partition keys first.
    pub fn map<'a, U>(&'a self, convert: &mut dyn FnMut(&'a T) -> U) -> Window<U> {
        let partition_by = self.partition_by.iter().map(&mut *convert).collect();
        let order_by = self.order_by.iter().map(|key| SortKey {
            value: convert(&key.value),
            descending: key.descending,
            nulls_first: key.nulls_first,
        });
        let order_by = order_by.collect();
        let calls = self.calls.iter().map(|call| WindowCall {
            column: call.column.clone(),
            function: call.function.clone(),
            args: call.args.iter().map(&mut *convert).collect(),
            filter: call.filter.as_ref().map(&mut *convert),
            frame: call.frame.each_ref().map(|edge| match edge {
                FrameEdge::Unbounded => FrameEdge::Unbounded,
                FrameEdge::Rows(rows) => FrameEdge::Rows(*rows),
                FrameEdge::Peers => FrameEdge::Peers,
                FrameEdge::Key(key) => FrameEdge::Key(convert(key)),
                FrameEdge::KeyPlus(distance) => FrameEdge::KeyPlus(*distance),
            }),
            span: call.span,
        });
        Window { partition_by, order_by, calls: calls.collect() }
    }
}
