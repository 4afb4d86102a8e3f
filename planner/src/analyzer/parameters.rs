//! Parameter markers, whose types come from the places where they are used.

use firesteel_plan::{Expr, Input, Op};
use firesteel_types::{DataType, Error, Result, Span};
use rustc_hash::FxHashMap;

use super::Analyzer;
use crate::unresolved::Parameter as Marker;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// `None` for a `?`.
    pub name: Option<String>,
    pub data_type: DataType,
}

#[derive(Default)]
pub struct Parameters {
    /// Each with the place of its latest use. The type is `void` until it is known.
    seen: Vec<(Parameter, Span)>,
    positions: FxHashMap<Marker, usize>,
}

impl Parameters {
    pub fn typed(&self) -> Result<Vec<Parameter>> {
        let typed = |(parameter, span): &(Parameter, Span)| {
            if parameter.data_type != DataType::Null {
                return Ok(parameter.clone());
            }
            let marker = parameter.name.as_ref().map_or("?".to_owned(), |name| format!(":{name}"));
            let message = format!(
                "Nothing tells the type of the parameter {marker}. Cast it, as in \
                 CAST({marker} AS INT)."
            );
            Err(Error::new("UNBOUND_SQL_PARAMETER", message).at(*span))
        };
        self.seen.iter().map(typed).collect()
    }

    fn position(&mut self, marker: &Marker, span: Span) -> Result<usize> {
        let (name, next) = match marker {
            Marker::Named(name) => (Some(name.to_string()), self.seen.len()),
            Marker::Positional(position) => (None, *position),
        };
        if self.seen.first().is_some_and(|(first, _)| first.name.is_some() != name.is_some()) {
            let message = "A statement has either `?` or `:name` parameters, not both.";
            return Err(Error::new("INVALID_QUERY_MIXED_QUERY_PARAMETERS", message));
        }
        let position = *self.positions.entry(marker.clone()).or_insert(next);
        if position >= self.seen.len() {
            self.seen.resize(position + 1, (Parameter { name, data_type: DataType::Null }, span));
        }
        self.seen[position].1 = span;
        Ok(position)
    }
}

/// The position of a parameter whose type was not known when it was resolved.
pub fn untyped_parameter(expr: &Expr) -> Option<usize> {
    match (&expr.op, &expr.data_type) {
        (Op::Input(Input::Parameter(position)), DataType::Null) => Some(*position),
        _ => None,
    }
}

/// The type for a parameter beside a value of type `other`, with room for what a caller may pass.
pub fn widened(other: &DataType) -> DataType {
    match *other {
        DataType::Decimal { precision, scale } => {
            // Short of 38 digits where it can be, since products past that are rounded.
            let whole = (precision - scale).max(12).min(DataType::MAX_PRECISION - scale);
            let scale = scale.max(6).min(DataType::MAX_PRECISION - whole);
            DataType::decimal(whole + scale, scale)
        }
        DataType::Float => DataType::Double,
        DataType::Time(_) => DataType::Time(6),
        _ if other.is_integral() => DataType::Long,
        _ => other.clone(),
    }
}

impl Analyzer<'_> {
    pub(super) fn parameter(&mut self, marker: &Marker, span: Span) -> Result<Expr> {
        if self.view_span.is_some() {
            return Err(Error::new(
                "UNBOUND_SQL_PARAMETER",
                "A view or a function cannot have parameter markers.",
            ));
        }
        let position = self.parameters.position(marker, span)?;
        let data_type = self.parameters.seen[position].0.data_type.clone();
        Ok(Expr::new(Op::Input(Input::Parameter(position)), [], data_type))
    }

    /// Gives `expr` the type `wanted`, if it is a parameter that has none yet.
    pub(super) fn infer(&mut self, expr: &mut Expr, wanted: &DataType) {
        if let Some(position) = untyped_parameter(expr) {
            let known = &mut self.parameters.seen[position].0.data_type;
            if *known == DataType::Null {
                // Like a literal, it takes a collation wherever it is used.
                *known = wanted.without_collations();
            }
            expr.data_type = known.clone();
        }
    }
}
