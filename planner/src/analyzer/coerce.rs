//! Implicit casts, and the operators that need their operands in one type.

use firesteel_functions::coercion::{common_type_of, comparison_type};
use firesteel_functions::{Argument, EvalMode, Nulls, cast, compare};
use firesteel_plan::{Call, Expr, Input, Op};
use firesteel_types::settings::LITERALS_HAVE_OWN_DIGITS;
use firesteel_types::{CompareOp, DataType, Error, Field, Result, Value};

use super::Analyzer;
use super::parameters::{untyped_parameter, widened};
use crate::unresolved::joined;

pub const UNEXPECTED_TYPE: &str = "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE";

/// An argument that is constant only if it is written as a literal.
pub fn as_written(expr: &Expr) -> Argument {
    match expr.as_literal() {
        Some(value) => Argument::constant(value.clone(), expr.data_type.clone()),
        None => Argument::of(expr.data_type.clone()),
    }
}

/// Each distinct type once, for a message.
pub fn type_list<'a>(types: impl IntoIterator<Item = &'a DataType>) -> String {
    let mut names: Vec<_> = types.into_iter().map(DataType::quoted).collect();
    names.sort();
    names.dedup();
    joined(&names, ", ").to_string()
}

/// `data_type` with the field names of `model`, if both are structs of one length.
fn with_names_of(model: &DataType, data_type: &DataType) -> DataType {
    match (model, data_type) {
        (DataType::Struct(model), DataType::Struct(fields)) if model.len() == fields.len() => {
            let field = |(model, field): (&Field, &Field)| {
                Field::new(model.name.clone(), with_names_of(&model.data_type, &field.data_type))
            };
            DataType::Struct(model.iter().zip(fields.iter()).map(field).collect())
        }
        _ => data_type.clone(),
    }
}

fn not_boolean(expr: &Expr, class: &'static str, what: &str) -> Error {
    let message = format!("{what} needs a \"BOOLEAN\", not {}.", expr.data_type.quoted());
    Error::new(class, message).at(expr.span)
}

/// A string such as `'today'` as a date or a timestamp, which is read when the query runs.
pub fn named_moment(text: &Expr, to: &DataType) -> Option<Expr> {
    let has_date = matches!(to, DataType::Date | DataType::Timestamp | DataType::TimestampNtz);
    let text = text.as_literal().filter(|_| has_date && text.data_type.is_string())?;
    let cast = |expr, to: &DataType| Expr::new(Op::Cast(EvalMode::Ansi), [expr], to.clone());
    let now = Expr::new(Op::Input(Input::Now), [], DataType::Timestamp);
    let day = |name: &str| {
        let call = Call::new(name, EvalMode::Ansi, Nulls::Propagate, true);
        let args =
            [cast(now.clone(), &DataType::Date), Expr::literal(Value::Int(1), DataType::Int)];
        Expr::new(Op::Call(call), args, DataType::Date)
    };
    let moment = match &*text.datum().as_bytes().trim_ascii().to_ascii_lowercase() {
        b"epoch" => return Some(Expr::literal(Value::Int(0), to.clone())),
        b"now" => now,
        b"today" => cast(now, &DataType::Date),
        b"tomorrow" => day("+"),
        b"yesterday" => day("-"),
        _ => return None,
    };
    Some(if moment.data_type == *to { moment } else { cast(moment, to) })
}

impl Analyzer<'_> {
    /// A cast that the rules of coercion have asked for.
    pub(super) fn coerce(&mut self, mut expr: Expr, to: &DataType) -> Expr {
        self.infer(&mut expr, to);
        let span = expr.span;
        match expr.as_literal() {
            _ if expr.data_type == *to => expr,
            Some(value) if value.is_null() => Expr::null(to.clone()),
            Some(_) if let Some(moment) = named_moment(&expr, to) => moment,
            _ => Expr::new(Op::Cast(self.mode()), [expr], to.clone()).at(span),
        }
    }

    pub(super) fn cast(&mut self, mut expr: Expr, to: &DataType, mode: EvalMode) -> Result<Expr> {
        self.infer(&mut expr, to);
        // The cast of a literal stays, because only a bare integer counts as a short decimal.
        if expr.data_type == *to && expr.as_literal().is_none() {
            return Ok(expr);
        }
        cast::bind(&Argument::of(expr.data_type.clone()), to, mode, &self.context.environment)?;
        Ok(named_moment(&expr, to).unwrap_or_else(|| Expr::new(Op::Cast(mode), [expr], to.clone())))
    }

    /// Gives the parameters among `operands` a type that suits the others.
    pub(super) fn infer_from_others(&mut self, operands: &mut [Expr]) {
        if operands.iter().all(|operand| untyped_parameter(operand).is_none()) {
            return;
        }
        let types = Vec::from_iter(operands.iter().map(|of| of.data_type.without_collations()));
        if let Some(common) = common_type_of(&types, self.mode()) {
            operands.iter_mut().for_each(|operand| self.infer(operand, &widened(&common)));
        }
    }

    /// The values in their common type; `what` says whose they are.
    pub(super) fn unify(&mut self, mut values: Vec<Expr>, what: &str) -> Result<Vec<Expr>> {
        self.infer_from_others(&mut values);
        self.share_collations(&mut values)?;
        let types = values.iter().map(|value| &value.data_type);
        let common = common_type_of(types.clone(), self.mode()).ok_or_else(|| {
            let message =
                format!("The values of {what} have no common type: {}.", type_list(types));
            Error::new("DATATYPE_MISMATCH.DATA_DIFF_TYPES", message)
        })?;
        Ok(values.into_iter().map(|value| self.coerce(value, &common)).collect())
    }

    /// The common type where structs match by position, as in `IN` and `UNION`.
    pub(super) fn common_by_position(&self, types: &[&DataType]) -> Option<DataType> {
        common_type_of(types.iter().copied(), self.mode()).or_else(|| {
            let renamed: Vec<_> = types.iter().map(|of| with_names_of(types[0], of)).collect();
            common_type_of(&renamed, self.mode())
        })
    }

    /// The type of a column with these cells, where a string meets no other type; else `class`.
    pub(super) fn common_without_strings(
        &self,
        cells: &[Expr],
        class: &'static str,
    ) -> Result<DataType> {
        let types = cells.iter().map(|cell| &cell.data_type);
        let mut known = types.clone().filter(|of| **of != DataType::Null).map(DataType::is_string);
        let is_mixed = known.next().is_some_and(|first| known.any(|other| other != first));
        common_type_of(types.clone(), self.mode()).filter(|_| !is_mixed).ok_or_else(|| {
            Error::new(
                class,
                format!("The values of a column have no common type: {}.", type_list(types)),
            )
        })
    }

    /// `op` is a comparison or `<=>`.
    pub(super) fn comparison(&mut self, op: Op, left: Expr, right: Expr) -> Result<Expr> {
        let mut operands = [left, right];
        let (order, symbol) = match op {
            Op::Compare(order) => (order, order.symbol()),
            _ => (CompareOp::Eq, "<=>"),
        };
        self.infer_from_others(&mut operands);
        self.share_determinate_collations(&mut operands, symbol)?;
        let [left, right] = match self.context.environment.settings.get(LITERALS_HAVE_OWN_DIGITS) {
            true => operands.each_ref().map(as_written),
            false => operands.each_ref().map(|operand| Argument::of(operand.data_type.clone())),
        };
        // Without ANSI mode, a boolean can equal a number, but is in no order with it.
        let is_boolean = [&left, &right].map(|operand| operand.data_type == DataType::Boolean);
        let common = comparison_type(&left, &right, self.mode()).filter(|common| {
            matches!(order, CompareOp::Eq | CompareOp::NotEq)
                || !(common.is_numeric() && is_boolean.contains(&true))
        });
        let common = common.ok_or_else(|| {
            let (left, right) = (left.data_type.quoted(), right.data_type.quoted());
            let message = format!("`{symbol}` cannot compare {left} with {right}.");
            Error::new("DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES", message)
        })?;
        if !common.is_orderable() {
            let operand = Argument::of(common.clone());
            compare::bind(order, &operand, &operand)?;
        }
        Ok(Expr::test(op, operands.map(|operand| self.coerce(operand, &common))))
    }

    /// Whether the first of `operands` is among the others.
    pub(super) fn membership(&mut self, mut operands: Vec<Expr>) -> Result<Expr> {
        self.infer_from_others(&mut operands);
        self.pad_chars(&mut operands)?;
        self.share_determinate_collations(&mut operands, "IN")?;
        let types: Vec<_> = operands.iter().map(|operand| &operand.data_type).collect();
        let common = self.common_by_position(&types).ok_or_else(|| {
            let message = format!("The values of IN have no common type: {}.", type_list(types));
            Error::new("DATATYPE_MISMATCH.DATA_DIFF_TYPES", message)
        })?;
        compare::require_order("IN", &common)?;
        let operands = operands.into_iter().map(|operand| self.coerce(operand, &common));
        Ok(Expr::test(Op::In, operands.collect::<Vec<_>>()))
    }

    /// An operand of `what`, to which a string is cast.
    fn truth(&mut self, expr: Expr, what: &str) -> Result<Expr> {
        if expr.data_type.is_string() && self.mode() != EvalMode::Legacy {
            return Ok(self.coerce(expr, &DataType::Boolean));
        }
        self.condition(expr, UNEXPECTED_TYPE, what)
    }

    /// The condition of `what`, which raises `class` unless it is boolean.
    pub(super) fn condition(
        &mut self,
        expr: Expr,
        class: &'static str,
        what: &str,
    ) -> Result<Expr> {
        if matches!(expr.data_type, DataType::Boolean | DataType::Null) {
            return Ok(self.coerce(expr, &DataType::Boolean));
        }
        Err(not_boolean(&expr, class, what))
    }

    /// The condition of `WHERE` or `QUALIFY`.
    pub(super) fn filter_condition(&mut self, expr: Expr, clause: &str) -> Result<Expr> {
        self.typed_condition(expr, "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN", clause)
    }

    /// Like `condition`, where it cannot be a bare NULL.
    pub(super) fn typed_condition(
        &mut self,
        expr: Expr,
        class: &'static str,
        clause: &str,
    ) -> Result<Expr> {
        if expr.data_type == DataType::Null && untyped_parameter(&expr).is_none() {
            return Err(not_boolean(&expr, class, clause));
        }
        self.condition(expr, class, clause)
    }

    /// `op` is `And`, `Or` or `Not`.
    pub(super) fn logic(&mut self, op: Op, operands: Vec<Expr>) -> Result<Expr> {
        let what = format!("{op:?}").to_uppercase();
        let operands = operands.into_iter().map(|operand| self.truth(operand, &what));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        Ok(match op {
            Op::And => Expr::and(operands),
            Op::Or => Expr::or(operands),
            _ => Expr::test(op, operands),
        })
    }

    /// Of conditions and values in turn, and perhaps an `ELSE` value.
    pub(super) fn case(&mut self, mut args: Vec<Expr>) -> Result<Expr> {
        if args.len().is_multiple_of(2) {
            args.push(Expr::null(DataType::Null));
        }
        let values = args.chunks(2).filter_map(<[Expr]>::last).cloned().collect();
        let values = self.unify(values, "a conditional")?;
        let data_type = values[0].data_type.clone();
        let mut coerced = Vec::with_capacity(args.len());
        for (branch, value) in args.chunks(2).zip(values) {
            if let [condition, _] = branch {
                coerced.push(self.condition(
                    condition.clone(),
                    UNEXPECTED_TYPE,
                    "A conditional",
                )?);
            }
            coerced.push(value);
        }
        Ok(Expr::new(Op::Case, coerced, data_type))
    }
}
