//! A view or a frame keeps its columns, whatever has become of the tables that it reads.

use std::fmt::Display;

use firesteel_functions::EvalMode;
use firesteel_plan::logical::{Node, Plan};
use firesteel_types::{DataType, Error, Field, NameCase, Result, with_stack};
use rustc_hash::FxHashMap;

use super::Analyzer;
use super::scope::{Resolved, ScopeColumn};
use crate::ViewColumn;
use crate::unresolved::SchemaBinding;

impl Analyzer<'_> {
    /// No rows, with the `columns` that a view was made with.
    pub(super) fn only_kept_columns(&self, columns: &[ViewColumn]) -> Resolved {
        let column = |ViewColumn { field, .. }: &ViewColumn| {
            let column = self.new_attribute(field.name.clone(), field.data_type.value_type());
            self.declare(column.id, field);
            column
        };
        Resolved::unqualified(Plan::empty(&Vec::from_iter(columns.iter().map(column))))
    }

    /// The `columns` that `owner` was made with, found by name among those that its `query` has
    /// now, and cast to the types that they had.
    pub(super) fn with_kept_columns(
        &mut self,
        owner: &dyn Display,
        query: Resolved,
        columns: &[ViewColumn],
    ) -> Result<Resolved> {
        if columns.is_empty() {
            return Ok(query);
        }
        let found: Vec<&ScopeColumn> = query.scope.visible().collect();
        let is_as_it_was = |(now, kept): (&&ScopeColumn, &ViewColumn)| {
            *now.name == kept.source
                && now.name == kept.field.name
                && now.data_type == kept.field.data_type.value_type()
        };
        let is_unchanged =
            found.len() == columns.len() && found.iter().zip(columns).all(is_as_it_was);
        if is_unchanged {
            return Ok(query);
        }
        let changed = |class, what: String| {
            Error::new(class, format!("The query of {owner} {what}. Make it anew."))
        };
        let (mut output, case) = (Vec::new(), self.name_case());
        for (kept, now) in columns.iter().zip(matching_columns(columns, &found, &query.plan, case))
        {
            let (source, to) = (&kept.source, &kept.field.data_type.value_type());
            let now = now.map_err(|what| changed("INCOMPATIBLE_VIEW_SCHEMA_CHANGE", what))?;
            if kept.binding == SchemaBinding::TypeEvolution {
                output.push(self.define(&kept.field.name, now.expr()));
                continue;
            }
            let retyped = || {
                format!("now gives {} for the {} `{source}`", now.data_type.quoted(), to.quoted())
            };
            if has_moved_field(&now.data_type, to, case) {
                return Err(changed("INCOMPATIBLE_VIEW_SCHEMA_CHANGE", retyped()));
            }
            if kept.binding == SchemaBinding::Binding && !can_up_cast(&now.data_type, to) {
                return Err(changed("CANNOT_UP_CAST_DATATYPE", retyped()));
            }
            let value = self.cast(now.expr(), to, EvalMode::Ansi)?;
            output.push(self.define(&kept.field.name, value));
        }
        Ok(Resolved::unqualified(query.plan.project(output)))
    }
}

/// For each of `kept`, its column among `found`, or why it has none. Columns of one name match in
/// their order.
fn matching_columns<'a>(
    kept: &[ViewColumn],
    found: &[&'a ScopeColumn],
    plan: &Plan,
    case: NameCase,
) -> Vec<Result<&'a ScopeColumn, String>> {
    let found_at = positions_by_name(found.iter().map(|column| case.key(&column.name)));
    let kept_at = positions_by_name(kept.iter().map(|column| case.key(&column.source)));
    let matching = |(at, column): (usize, &ViewColumn)| {
        let ViewColumn { source, is_stored, .. } = column;
        let key = case.key(source);
        let namesakes = &kept_at[&key];
        let may_be_renamed = *is_stored && found.len() == kept.len();
        match found_at.get(&key) {
            Some(now) if now.len() == namesakes.len() => {
                Ok(found[now[namesakes.partition_point(|other| *other < at)]])
            }
            Some(now) => {
                Err(format!("has {} columns `{source}`, and had {}", now.len(), namesakes.len()))
            }
            None if may_be_renamed && is_same_expression(source, found[at], plan) => Ok(found[at]),
            None => Err(format!("no longer has a column `{source}`")),
        }
    };
    kept.iter().enumerate().map(matching).collect()
}

fn positions_by_name(names: impl Iterator<Item = String>) -> FxHashMap<String, Vec<usize>> {
    let mut positions = FxHashMap::<_, Vec<_>>::default();
    for (at, name) in names.enumerate() {
        positions.entry(name).or_default().push(at);
    }
    positions
}

/// Whether `name` was made up for an expression that `column`, in its place, may be too. Engines
/// and releases do not all make up the same names.
fn is_same_expression(name: &str, column: &ScopeColumn, plan: &Plan) -> bool {
    let is_word = name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let is_of_a_table = plan.any(&mut |part| match part.node() {
        Node::Scan { columns, .. } => columns.iter().any(|(_, it)| it.name == column.name),
        _ => false,
    });
    name.contains('(') || !is_word && !is_of_a_table
}

/// A cast matches the fields of structs by position, and would give a moved field another's name.
fn has_moved_field(from: &DataType, to: &DataType, case: NameCase) -> bool {
    with_stack(|| match (from, to) {
        (DataType::Array(from), DataType::Array(to)) => has_moved_field(from, to, case),
        (DataType::Map(from_key, from), DataType::Map(to_key, to)) => {
            has_moved_field(from_key, to_key, case) || has_moved_field(from, to, case)
        }
        (DataType::Struct(from), DataType::Struct(to)) => {
            let is_known = |field: &Field| to.iter().any(|it| case.same(&it.name, &field.name));
            from.iter().zip(to.iter()).any(|(now, kept)| {
                !case.same(&now.name, &kept.name) && is_known(now)
                    || has_moved_field(&now.data_type, &kept.data_type, case)
            })
        }
        _ => false,
    })
}

/// Spark's rule for the casts that count as losing nothing.
fn can_up_cast(from: &DataType, to: &DataType) -> bool {
    use DataType::{
        Array, Byte, Date, DayTimeInterval, Decimal, Double, Float, Int, Long, Map, Null, Short,
        Struct, Timestamp, TimestampNtz, YearMonthInterval,
    };
    let rank =
        |of: &DataType| [Byte, Short, Int, Long, Float, Double].iter().position(|it| it == of);
    // The precision of the decimal that stands for an integer type.
    let digits = |of: &DataType| rank(of).and_then(|rank| [3, 5, 10, 20].get(rank).copied());
    with_stack(|| match (from, to) {
        _ if from == to => true,
        (Null, _) => true,
        (_, string) if string.is_string() => !from.is_nested(),
        (Decimal { precision, scale }, Decimal { precision: to_precision, scale: to_scale }) => {
            scale <= to_scale && precision - scale <= to_precision - to_scale
        }
        (_, Decimal { precision, scale }) => digits(from).is_some_and(|it| it <= precision - scale),
        (Decimal { precision, scale: 0 }, _) => digits(to).is_some_and(|it| *precision < it),
        (Date | Timestamp | TimestampNtz, Timestamp | TimestampNtz)
        | (Timestamp, Long)
        | (Long, Timestamp)
        | (DayTimeInterval(..), DayTimeInterval(..))
        | (YearMonthInterval(..), YearMonthInterval(..)) => true,
        (Array(from), Array(to)) => can_up_cast(from, to),
        (Map(from_key, from), Map(to_key, to)) => {
            can_up_cast(from_key, to_key) && can_up_cast(from, to)
        }
        (Struct(from), Struct(to)) => {
            let mut pairs = from.iter().zip(to.iter());
            from.len() == to.len() && pairs.all(|(a, b)| can_up_cast(&a.data_type, &b.data_type))
        }
        _ => rank(from).zip(rank(to)).is_some_and(|(from, to)| from < to),
    })
}
