//! The frame of a window: `ROWS` or `RANGE`, and its two bounds.

use firesteel_functions::{Argument, cast};
use firesteel_plan::logical::SortKey;
use firesteel_plan::{Expr, FrameEdge};
use firesteel_types::{DataType, DayTimeField, Error, Result, Value, compare_datums};

use super::Analyzer;
use super::expression::is_foldable;
use crate::evaluate;
use crate::unresolved::{FrameBound, WindowFrame};

const UNACCEPTED_TYPE: &str = "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE";

impl WindowFrame {
    pub(super) fn is_whole(&self) -> bool {
        matches!(
            (&self.start, &self.end),
            (FrameBound::Preceding(None), FrameBound::Following(None))
        )
    }

    pub(super) fn is_running(&self) -> bool {
        matches!((&self.start, &self.end), (FrameBound::Preceding(None), FrameBound::CurrentRow))
    }
}

fn is_interval(data_type: &DataType) -> bool {
    use DataType::{CalendarInterval, DayTimeInterval, YearMonthInterval};
    matches!(data_type, YearMonthInterval(..) | DayTimeInterval(..) | CalendarInterval)
}

/// Whether a `RANGE` frame can move a key of this type by such an offset.
fn can_move(key: &DataType, offset: &DataType) -> bool {
    match (key, offset) {
        (DataType::Date, DataType::Int | DataType::YearMonthInterval(..)) => true,
        (DataType::Date, DataType::DayTimeInterval(_, last)) => *last == DayTimeField::Day,
        (DataType::Timestamp | DataType::TimestampNtz, _) => is_interval(offset),
        _ => key == offset,
    }
}

impl Analyzer<'_> {
    pub(super) fn window_frame(
        &mut self,
        frame: &WindowFrame,
        order_by: &[SortKey<Expr>],
    ) -> Result<[FrameEdge<Expr>; 2]> {
        if matches!(frame.start, FrameBound::Following(None))
            || matches!(frame.end, FrameBound::Preceding(None))
        {
            let message = "A frame cannot start after all rows, or end before them.";
            return Err(Error::new(
                "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_INVALID_BOUND",
                message,
            ));
        }
        let key = order_by.first().filter(|_| !frame.rows && order_by.len() == 1);
        let start = self.frame_offset(&frame.start, frame.rows, key)?;
        let end = self.frame_offset(&frame.end, frame.rows, key)?;
        if let (Some((start, of_start)), Some((end, of_end))) = (&start, &end) {
            if of_start != of_end {
                let (start, end) = (of_start.quoted(), of_end.quoted());
                let message = format!("The bounds of a frame differ in type: {start} and {end}.");
                return Err(Error::new(
                    "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_DIFF_TYPES",
                    message,
                ));
            }
            if of_start.is_orderable()
                && compare_datums(start.datum(), end.datum(), of_start).is_gt()
            {
                let class = "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON";
                return Err(Error::new(class, "The frame starts after it ends."));
            }
        }
        if !frame.rows && !frame.is_whole() && order_by.is_empty() {
            let message = "A RANGE frame needs ORDER BY.";
            return Err(Error::new("DATATYPE_MISMATCH.RANGE_FRAME_WITHOUT_ORDER", message));
        }
        let mut edge = |bound: &FrameBound, offset: Option<(Value, DataType)>| match (bound, offset)
        {
            (FrameBound::CurrentRow, _) if frame.rows => Ok(FrameEdge::Rows(0)),
            (FrameBound::CurrentRow, _) => Ok(FrameEdge::Peers),
            (_, None) => Ok(FrameEdge::Unbounded),
            (_, Some((rows, _))) if frame.rows => Ok(FrameEdge::Rows(rows.datum().as_i64())),
            (_, Some((offset, data_type))) => self.range_edge(key, offset, data_type),
        };
        Ok([edge(&frame.start, start)?, edge(&frame.end, end)?])
    }

    /// How far a bound lies after the current row, if it is written with an offset.
    fn frame_offset(
        &mut self,
        bound: &FrameBound,
        counts_rows: bool,
        key: Option<&SortKey<Expr>>,
    ) -> Result<Option<(Value, DataType)>> {
        let (FrameBound::Preceding(Some(written)) | FrameBound::Following(Some(written))) = bound
        else {
            return Ok(None);
        };
        let (mut offset, mode) = (self.expression(written)?, self.mode());
        let span = offset.span;
        if !is_foldable(&offset) {
            let message = "The offset of a frame must be a constant.";
            return Err(
                Error::new("INVALID_SQL_SYNTAX.INVALID_WINDOW_FRAME_BOUND", message).at(span)
            );
        }
        if matches!(bound, FrameBound::Preceding(_)) {
            offset = self.call("negative", vec![offset], mode)?;
        }
        let environment = &self.context.environment;
        if let Some(to) = key.map(|key| &key.value.data_type)
            && !matches!(to, DataType::Date | DataType::Timestamp | DataType::TimestampNtz)
            && cast::bind(&Argument::of(offset.data_type.clone()), to, mode, environment).is_ok()
        {
            offset = self.coerce(offset, to);
        }
        let value = evaluate::constant(&offset, &self.context.environment)?;
        let data_type = offset.data_type;
        let (is_accepted, wanted) = match counts_rows {
            true => (data_type == DataType::Int && !value.is_null(), "an \"INT\""),
            false => (data_type.is_numeric() || is_interval(&data_type), "a number or an interval"),
        };
        if !is_accepted {
            let message = format!("The offset must be {wanted}, not {}.", data_type.quoted());
            return Err(Error::new(UNACCEPTED_TYPE, message).at(span));
        }
        Ok(Some((value, data_type)))
    }

    fn range_edge(
        &mut self,
        key: Option<&SortKey<Expr>>,
        offset: Value,
        data_type: DataType,
    ) -> Result<FrameEdge<Expr>> {
        let Some(SortKey { value: key, descending, .. }) = key else {
            let message = "A RANGE frame with an offset needs exactly one sort key.";
            return Err(Error::new("DATATYPE_MISMATCH.RANGE_FRAME_MULTI_ORDER", message));
        };
        if !can_move(&key.data_type, &data_type) {
            let (key, offset) = (key.data_type.quoted(), data_type.quoted());
            let message = format!("A RANGE frame over {key} cannot have {offset} as its offset.");
            return Err(Error::new("DATATYPE_MISMATCH.RANGE_FRAME_INVALID_TYPE", message));
        }
        if let DataType::Decimal { .. } = data_type {
            let Value::Int(distance) = offset else {
                return Ok(FrameEdge::Key(Expr::null(data_type)));
            };
            return Ok(FrameEdge::KeyPlus(if *descending { -distance } else { distance }));
        }
        let operands = vec![key.clone(), Expr::literal(offset, data_type)];
        let limit = self.call(if *descending { "-" } else { "+" }, operands, self.mode())?;
        Ok(FrameEdge::Key(self.coerce(limit, &key.data_type)))
    }
}
