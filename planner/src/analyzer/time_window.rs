//! `window` and `session_window`. Each adds a column of its name to the input of a `SELECT`, and
//! one without a name to that of a `WHERE` or an `ORDER BY`.

use firesteel_functions::interval::parse_calendar;
use firesteel_functions::temporal::MICROS_PER_DAY;
use firesteel_functions::{Accumulator, WindowFunction};
use firesteel_plan::logical::{NamedExpr, Plan, SortKey};
use firesteel_plan::{Expr, FrameEdge, Op, Window, WindowCall};
use firesteel_types::{CompareOp, DataType, Error, Result, Span, Value, with_stack};

use super::Analyzer;
use super::generator::called;
use super::grouping::ordinal;
use super::names::Clause;
use super::scope::{Resolved, ScopeColumn};
use crate::unresolved::{Expression, ExpressionKind, GroupingElement, Ordering, Select};

fn is_time_window(expression: &Expression) -> bool {
    matches!(&expression.kind, ExpressionKind::Call(call)
        if ["window", "session_window"].iter().any(|name| name.eq_ignore_ascii_case(call.name.last())))
}

fn find_calls<'a>(expression: &'a Expression, calls: &mut Vec<&'a Expression>) {
    match is_time_window(expression) {
        true => calls.push(expression),
        false => with_stack(|| expression.args.iter().for_each(|arg| find_calls(arg, calls))),
    }
}

/// The plain grouping keys, where a position stands for its item.
fn keys_of(select: &Select) -> impl Iterator<Item = &Expression> {
    let item = |key| select.items.get(usize::try_from(ordinal(key)? - 1).ok()?);
    select.grouping.iter().flatten().filter_map(move |element| match element {
        GroupingElement::Key(key) => Some(item(key).unwrap_or(key).unaliased()),
        _ => None,
    })
}

/// Whether it groups, or has a window function.
fn sees_several_rows(select: &Select) -> bool {
    let mut has_over =
        |part: &Expression| matches!(&part.kind, ExpressionKind::Call(call) if call.over.is_some());
    select.distinct
        || select.grouping.is_some()
        || select.items.iter().chain(&select.qualify).any(|item| item.contains(&mut has_over))
}

impl Analyzer<'_> {
    /// The input with the column for the time window of `select`, if it has one, and that column.
    pub(super) fn with_time_window(
        &mut self,
        select: &Select,
        order: &[Ordering],
        input: Resolved,
    ) -> Result<(Resolved, Option<Expr>)> {
        let keys = Vec::from_iter(keys_of(select));
        let users = select.items.iter().chain(keys.iter().copied());
        let Some((plan, added)) = self.time_window_of(users, &keys, &input)? else {
            // It copies and drops rows, which the select must not see.
            return match order.is_empty() || sees_several_rows(select) {
                true => Ok((input, None)),
                false => self.with_unnamed_time_window(order.iter().map(|key| &key.value), input),
            };
        };
        let mut columns = input.scope.columns.to_vec();
        columns
            .iter_mut()
            .for_each(|column| column.hidden |= self.name_case().same(&column.name, &added.name));
        columns.push(ScopeColumn::of(&added));
        Ok((Resolved::new(plan, columns), Some(added.column())))
    }

    /// The same for the time window in `users`, which only its call reaches.
    pub(super) fn with_unnamed_time_window<'e>(
        &mut self,
        users: impl IntoIterator<Item = &'e Expression>,
        input: Resolved,
    ) -> Result<(Resolved, Option<Expr>)> {
        Ok(match self.time_window_of(users, &[], &input)? {
            Some((plan, added)) => (Resolved { plan, ..input }, Some(added.column())),
            None => (input, None),
        })
    }

    /// `keys` are those that the query groups by.
    fn time_window_of<'e>(
        &mut self,
        users: impl IntoIterator<Item = &'e Expression>,
        keys: &[&Expression],
        input: &Resolved,
    ) -> Result<Option<(Plan, NamedExpr)>> {
        let mut calls = vec![];
        users.into_iter().for_each(|user| find_calls(user, &mut calls));
        let Some((call, name)) = calls.first().and_then(|call| Some((*call, called(call)?))) else {
            return Ok(None);
        };
        let text = call.to_string();
        if let Some(other) =
            calls.iter().find(|other| !self.name_case().same(&other.to_string(), &text))
        {
            let message = "A query can have only one `window` or `session_window`.";
            return Err(self.error("_LEGACY_ERROR_TEMP_1039", message, other.span));
        }
        let span = self.place(call.span);
        let spans = self.within(&input.scope, Clause::Other, |this| {
            let args = this.expressions(&call.args)?;
            match (&*name, &args[..]) {
                ("window", [time, lengths @ ..]) if (1..=3).contains(&lengths.len()) => {
                    this.fixed_spans(&input.plan, time.clone(), lengths)
                }
                ("session_window", [time, gap]) => {
                    let others = keys.iter().filter(|key| !is_time_window(key));
                    let others = others.map(|key| this.expression(key)).collect::<Result<_>>()?;
                    let keys = keys.iter().any(|key| is_time_window(key)).then_some(others);
                    this.sessions(&input.plan, keys, time.clone(), gap.clone())
                }
                _ => {
                    let message = format!("`{name}` does not take {} arguments.", args.len());
                    Err(Error::new("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message))
                }
            }
        });
        let (plan, value) = spans.map_err(|error| error.at(span))?;
        let added = self.define(&name.as_str().into(), value.at(span));
        self.nullability.insert(added.id, super::Nullability::new(true, []));
        let present = Expr::test(Op::Not, [Expr::test(Op::IsNull, [added.column()])]);
        Ok(Some((plan.extend(vec![added.clone()]).filter(vec![present]), added)))
    }

    /// A timestamp, or the last one of an earlier time window.
    fn time_column(&mut self, mut time: Expr) -> Result<NamedExpr> {
        if let DataType::Struct(_) = time.data_type {
            time = self.call("window_time", vec![time], self.mode())?;
        }
        if time.data_type != DataType::TimestampNtz {
            time = self.cast_arguments("window", vec![time], &[DataType::Timestamp])?.remove(0);
        }
        Ok(self.define(&"time".into(), time))
    }

    /// The length of a time window, in microseconds.
    fn span_length(&self, length: &Expr) -> Result<i64> {
        let length = self.folded(length.clone());
        let invalid = |cause: Error| Error::new("CANNOT_PARSE_INTERVAL", cause.message());
        match (length.as_literal(), &length.data_type) {
            (Some(text @ Value::Bytes(_)), string) if string.is_string() => {
                let interval = parse_calendar(text.datum().as_str()?);
                let interval = interval.map_err(invalid)?;
                let days = i64::from(interval.days).checked_mul(MICROS_PER_DAY);
                let micros = days.and_then(|days| days.checked_add(interval.micros));
                micros.filter(|_| interval.months == 0).ok_or_else(|| {
                    let message = "The lengths of a window are in weeks or shorter units.";
                    Error::new("_LEGACY_ERROR_TEMP_3231", message).at(length.span)
                })
            }
            (Some(Value::Int(micros)), DataType::Int | DataType::Long) => Ok(*micros as i64),
            _ => {
                let message = "The lengths of a window are constant strings, such as '5 minutes'.";
                Err(Error::new("_LEGACY_ERROR_TEMP_1207", message).at(length.span))
            }
        }
    }

    /// A copy of each row for each span that may hold it, and that span.
    fn fixed_spans(&mut self, input: &Plan, time: Expr, lengths: &[Expr]) -> Result<(Plan, Expr)> {
        let time = self.time_column(time)?;
        let lengths = lengths.iter().map(|length| self.span_length(length));
        let lengths = lengths.collect::<Result<Vec<_>>>()?;
        let duration = lengths[0];
        let slide = lengths.get(1).copied().unwrap_or(duration);
        let offset = lengths.get(2).copied().unwrap_or(0);
        if duration <= 0 || slide <= 0 {
            let message = "The duration and the slide of a window must be positive.";
            return Err(Error::new("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", message));
        }
        if slide > duration || offset.unsigned_abs() >= slide.unsigned_abs() {
            let message = "A window's offset is below its slide, which is at most its duration.";
            return Err(Error::new("DATATYPE_MISMATCH.PARAMETER_CONSTRAINT_VIOLATION", message));
        }
        let (mut plan, mut nth) = (input.extend(vec![time.clone()]), Expr::long(0));
        if slide < duration {
            let position = self.new_position();
            nth = position.expr();
            plan = plan.repeat(Expr::long((duration - 1) / slide + 1), position);
        }
        let [duration, slide, offset] = [duration, slide, offset].map(Expr::long);
        let args = vec![time.column(), duration, slide, offset, nth];
        Ok((plan, self.call("$span", args, self.mode())?))
    }

    /// The rows that have a time and a positive gap, and the span of each one's session. Unless
    /// the query groups by it, with these other `keys`, each row is a session of its own.
    fn sessions(
        &mut self,
        input: &Plan,
        keys: Option<Vec<Expr>>,
        time: Expr,
        mut gap: Expr,
    ) -> Result<(Plan, Expr)> {
        let (time, mode) = (self.time_column(time)?, self.mode());
        match gap.data_type {
            DataType::String | DataType::DeclaredString(_) => {
                gap = self.call("$session_gap", vec![gap], mode)?
            }
            DataType::CalendarInterval => {}
            _ => {
                let message = "The gap of `session_window` is a string, such as '5 minutes'.";
                return Err(Error::new("_LEGACY_ERROR_TEMP_1040", message));
            }
        }
        let at = time.column();
        let until = self.call("+", vec![at.clone(), gap], mode)?;
        let until = self.define(&"until".into(), until);
        let lasts = Expr::compare(CompareOp::Greater, until.column(), at.clone());
        let mut plan = input.extend(vec![time]).extend(vec![until.clone()]).filter(vec![lasts]);
        let Some(keys) = keys else { return Ok((plan, self.time_span(at, until.column())?)) };

        let mut latest = |value: Expr, keys: &[Expr], last_row: FrameEdge<Expr>| {
            let column = self.new_attribute("latest", value.data_type.clone());
            let call = WindowCall {
                column: column.clone(),
                function: WindowFunction::Accumulate(Accumulator::Max),
                args: vec![value],
                filter: None,
                frame: [FrameEdge::Unbounded, last_row],
                span: Span::default(),
            };
            let order_by =
                vec![SortKey { value: at.clone(), descending: false, nulls_first: true }];
            plan = plan.window(Window { partition_by: keys.to_vec(), order_by, calls: vec![call] });
            column.expr()
        };
        let reached = latest(until.column(), &keys, FrameEdge::Rows(-1));
        let opens = Expr::or(vec![
            Expr::test(Op::IsNull, [reached.clone()]),
            Expr::compare(CompareOp::Greater, at.clone(), reached),
        ]);
        let start = latest(at.only_where(&opens), &keys, FrameEdge::Peers);
        let session = [keys, vec![start.clone()]].concat();
        let end = latest(until.column(), &session, FrameEdge::Unbounded);
        Ok((plan, self.time_span(start, end)?))
    }

    fn time_span(&mut self, start: Expr, end: Expr) -> Result<Expr> {
        self.named_struct(vec![("start".into(), start), ("end".into(), end)])
    }
}
