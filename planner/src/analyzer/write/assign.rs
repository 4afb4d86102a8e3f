//! Spark's store assignment: fits the rows of a query to the columns of a table.

use std::sync::Arc;

use firesteel_functions::decimal::Digits;
use firesteel_functions::{Argument, Environment, EvalMode, Nulls, cast};
use firesteel_plan::logical::{Attribute, NamedExpr, Plan};
use firesteel_plan::{Expr, Op};
use firesteel_types::settings::{
    CHARS_ARE_STRINGS, NULLS_FOR_MISSING_COLUMNS, STORE_ASSIGNMENT_POLICY,
};
use firesteel_types::{
    ColumnRule, DataType, Error, Field, NameCase, Result, Span, Value, with_stack,
};
use rustc_hash::FxHashMap;

use super::call;
use crate::QueryContext;
use crate::analyzer::declared::with_checked_lengths;
use crate::field_names::positions;
use crate::unresolved::InsertColumns;

pub struct Assignment<'a> {
    /// Of the table, with all that it declares of them.
    pub fields: &'a [Field],
    /// For each field, the value that a `PARTITION` clause gives to it. It may be shorter than the
    /// fields, and is then for the last of them.
    pub fixed: &'a [Option<Value>],
    pub columns: &'a InsertColumns,
    pub conversion: Conversion,
}

/// How a value is made to fit its column.
#[derive(Clone, Copy)]
pub struct Conversion {
    /// Whether the fields of structs match by their names, and not by their positions.
    pub is_by_name: bool,
    /// Whether a field that then has no namesake is NULL.
    pub fills_fields: bool,
    /// Whether all is allowed that `CAST` allows, such as parsing a string.
    pub takes_any_cast: bool,
    /// The casts are placed here, which tells their errors from those of the query's own.
    pub span: Span,
}

/// The columns of `rows` in the places and types of the table's, with NULL in those that it leaves
/// out. A value that breaks a column's declaration fails the query.
pub fn assign(rows: &Plan, assignment: &Assignment, context: &QueryContext) -> Result<Plan> {
    let (assigned, _) = assign_given(rows, assignment, &[], context)?;
    let checked = |(column, field): (&Attribute, &Field)| {
        if field.nullable || !column.nullable {
            return column.passed_through();
        }
        let name = Expr::literal(Value::new(&*field.name), DataType::String);
        let args = vec![column.expr(), name];
        let expr = call("$check_not_null", Nulls::Custom, args, column.data_type.clone());
        NamedExpr { id: context.new_column(), name: Arc::clone(&field.name), expr }
    };
    Ok(assigned.project(assigned.output().iter().zip(assignment.fields).map(checked).collect()))
}

/// The same without a check for NULL, and with whether each column is given a value. A column that
/// has one of the `rules` may always be left out.
pub(super) fn assign_given(
    rows: &Plan,
    assignment: &Assignment,
    rules: &[Option<ColumnRule>],
    context: &QueryContext,
) -> Result<(Plan, Vec<bool>)> {
    let mut given = vec![None; assignment.fields.len()];
    for (column, target) in rows.output().iter().zip(assignment.targets(rows.output())?) {
        given[target] = Some(column);
    }
    let named = |(at, field): (usize, &Field)| {
        let expr = match (given[at], assignment.fixed_value(at)) {
            (Some(column), _) => {
                assignment.conversion.stored(column.expr(), field, &context.environment)?
            }
            (None, Some(fixed)) => {
                let fixed = Expr::literal(fixed.clone(), field.data_type.plain());
                held_to_lengths(fixed, field, &context.environment)
            }
            (None, None) if rules.get(at).is_some_and(Option::is_some) => {
                Expr::null(field.data_type.plain())
            }
            (None, None) => assignment.missing_value(field, context)?,
        };
        Ok(NamedExpr { id: context.new_column(), name: Arc::clone(&field.name), expr })
    };
    let columns = assignment.fields.iter().enumerate().map(named).collect::<Result<_>>()?;
    let is_given = |at: usize| given[at].is_some() || assignment.fixed_value(at).is_some();
    Ok((rows.project(columns), (0..given.len()).map(is_given).collect()))
}

impl Assignment<'_> {
    fn fixed_value(&self, field: usize) -> Option<&Value> {
        self.fixed.get((field + self.fixed.len()).checked_sub(self.fields.len())?)?.as_ref()
    }

    /// The field that each column of `output` goes to.
    fn targets(&self, output: &[Attribute]) -> Result<Vec<usize>> {
        let fields = self.fields;
        let open = Vec::from_iter((0..fields.len()).filter(|at| self.fixed_value(*at).is_none()));
        let targets = match self.columns {
            InsertColumns::InOrder => open,
            InsertColumns::Listed(names) => positions(fields, names)?,
            // Too many columns are refused below, whatever their names.
            InsertColumns::ByName if output.len() > open.len() => open,
            InsertColumns::ByName => {
                let names = Vec::from_iter(output.iter().map(|column| column.name.to_string()));
                positions(fields, &names).map_err(|cause| {
                    let class = match cause.class() {
                        "COLUMN_ALREADY_EXISTS" => {
                            "INCOMPATIBLE_DATA_FOR_TABLE.AMBIGUOUS_COLUMN_NAME"
                        }
                        _ => "INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS",
                    };
                    Error::new(class, cause.message())
                })?
            }
        };
        if let Some(twice) = targets.iter().find(|at| self.fixed_value(**at).is_some()) {
            let name = &fields[*twice].name;
            let message = format!("`{name}` has its value in the PARTITION clause.");
            return Err(Error::new("INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS", message));
        }
        if output.len() != targets.len() {
            let has_fixed = self.fixed.iter().any(Option::is_some);
            let class = match output.len() > targets.len() {
                _ if has_fixed => "INSERT_PARTITION_COLUMN_ARITY_MISMATCH",
                true => "INSERT_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS",
                false => "INSERT_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS",
            };
            let (given, wanted) = (output.len(), targets.len());
            return Err(Error::new(
                class,
                format!("{given} values are given for {wanted} columns."),
            ));
        }
        Ok(targets)
    }

    fn missing_value(&self, field: &Field, context: &QueryContext) -> Result<Expr> {
        if !context.settings.get(NULLS_FOR_MISSING_COLUMNS) {
            let (name, key) = (&field.name, NULLS_FOR_MISSING_COLUMNS.key());
            let message = format!("The column `{name}` is given no value, and {key} is false.");
            return Err(Error::new("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_FIND_DATA", message));
        }
        Ok(Expr::null(field.data_type.plain()))
    }
}

impl Conversion {
    /// For `columns`, with no more casts than Spark's own tables allow.
    pub fn strict(columns: &InsertColumns, span: Span) -> Self {
        let is_by_name = matches!(columns, InsertColumns::ByName);
        Self { is_by_name, fills_fields: false, takes_any_cast: false, span }
    }

    /// `value` in the type of `field`, and held to the lengths that it declares.
    pub(super) fn stored(
        self,
        mut value: Expr,
        field: &Field,
        environment: &Environment,
    ) -> Result<Expr> {
        let to = field.data_type.plain();
        if self.is_by_name {
            let ordered = self.in_order_of(
                &value.data_type,
                &to,
                &field.name,
                environment.settings.name_case(),
            )?;
            if ordered != value.data_type {
                let args = vec![value, Expr::null(ordered.clone())];
                value = call("$reorder_fields", Nulls::Custom, args, ordered);
            }
        }
        let policy = environment.settings.get(STORE_ASSIGNMENT_POLICY);
        let mode = if policy == "LEGACY" { EvalMode::Legacy } else { EvalMode::Ansi };
        let can_cast =
            || cast::bind(&Argument::of(value.data_type.clone()), &to, mode, environment).is_ok();
        let fits = match policy.as_str() {
            "LEGACY" => can_cast(),
            "STRICT" => can_store(&value.data_type, &to, loses_nothing),
            _ => can_store(&value.data_type, &to, keeps_its_kind),
        };
        if !(fits || self.takes_any_cast && can_cast()) {
            let (name, from, to) = (&field.name, value.data_type.quoted(), to.quoted());
            let message = format!("The {to} column `{name}` takes no {from} without a CAST.");
            return Err(Error::new("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST", message));
        }
        if value.data_type != to {
            value = Expr::new(Op::Cast(mode), [value], to).at(self.span);
        }
        Ok(held_to_lengths(value, field, environment))
    }

    /// `from` with the fields of its structs, at any depth, in the order that their names have in
    /// `to`. `path` names the value in errors.
    fn in_order_of(
        self,
        from: &DataType,
        to: &DataType,
        path: &str,
        case: NameCase,
    ) -> Result<DataType> {
        let inner = |from: &DataType, to: &DataType, step: &str| {
            with_stack(|| self.in_order_of(from, to, &format!("{path}.{step}"), case))
        };
        Ok(match (from, to) {
            (DataType::Array(from), DataType::Array(to)) => {
                DataType::array(inner(from, to, "element")?)
            }
            (DataType::Map(key, value), DataType::Map(to_key, to_value)) => {
                DataType::map(inner(key, to_key, "key")?, inner(value, to_value, "value")?)
            }
            (DataType::Struct(from), DataType::Struct(to)) => {
                let ordered =
                    to.iter().zip(self.namesakes(from, to, path, case)?).map(|(target, source)| {
                        let Some(source) = source else { return Ok(target.clone()) };
                        Ok(source.with_type(inner(
                            &source.data_type,
                            &target.data_type,
                            &target.name,
                        )?))
                    });
                DataType::Struct(ordered.collect::<Result<_>>()?)
            }
            _ => from.clone(),
        })
    }

    /// For each of `to`, the one field of `from` that has its name. None of `from` may be left over.
    fn namesakes<'a>(
        self,
        from: &'a [Field],
        to: &[Field],
        path: &str,
        case: NameCase,
    ) -> Result<Vec<Option<&'a Field>>> {
        let mut by_name = FxHashMap::default();
        for field in from {
            if by_name.insert(case.key(&field.name), field).is_some() {
                let message =
                    format!("The value for `{path}` has two fields named `{}`.", field.name);
                return Err(Error::new(
                    "INCOMPATIBLE_DATA_FOR_TABLE.AMBIGUOUS_COLUMN_NAME",
                    message,
                ));
            }
        }
        let namesake = |target: &Field| match by_name.remove(&case.key(&target.name)) {
            None if !self.fills_fields => {
                let message = format!("The value for `{path}` has no field `{}`.", target.name);
                Err(Error::new("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_FIND_DATA", message))
            }
            found => Ok(found),
        };
        let found = to.iter().map(namesake).collect::<Result<_>>()?;
        match from.iter().find(|field| by_name.contains_key(&case.key(&field.name))) {
            Some(extra) => {
                let message = format!("The table's `{path}` has no field `{}`.", extra.name);
                Err(Error::new("INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_STRUCT_FIELDS", message))
            }
            None => Ok(found),
        }
    }
}

fn held_to_lengths(value: Expr, field: &Field, environment: &Environment) -> Expr {
    match environment.settings.get(CHARS_ARE_STRINGS) {
        true => value,
        false => with_checked_lengths(value, field),
    }
}

/// Whether the types nest alike, and each part of `from` `fits` its part of `to`.
fn can_store(from: &DataType, to: &DataType, fits: fn(&DataType, &DataType) -> bool) -> bool {
    use DataType::{Array, Map, Struct};
    with_stack(|| match (from, to) {
        (Array(from), Array(to)) => can_store(from, to, fits),
        (Map(key, value), Map(to_key, to_value)) => {
            can_store(key, to_key, fits) && can_store(value, to_value, fits)
        }
        (Struct(from), Struct(to)) => {
            from.len() == to.len()
                && from.iter().zip(&**to).all(|(a, b)| can_store(&a.data_type, &b.data_type, fits))
        }
        _ => from == to || fits(from, to),
    })
}

/// The policy `ANSI`: no string is parsed, and no value changes its kind but to text.
fn keeps_its_kind(from: &DataType, to: &DataType) -> bool {
    use DataType::{Date, DayTimeInterval, Null, Time, Timestamp, TimestampNtz, YearMonthInterval};
    match (from, to) {
        (Null, _) => true,
        _ if to.is_string() => !from.is_nested(),
        (Date | Timestamp | TimestampNtz, Date | Timestamp | TimestampNtz)
        | (Time(_), Time(_))
        | (YearMonthInterval(..), YearMonthInterval(..))
        | (DayTimeInterval(..), DayTimeInterval(..)) => true,
        _ => from.is_numeric() && to.is_numeric(),
    }
}

/// The policy `STRICT`. As in Spark, any integer may become a float, and a bare NULL fits nowhere.
fn loses_nothing(from: &DataType, to: &DataType) -> bool {
    use DataType::{Date, Double, Float, Long, Null, Time, Timestamp};
    match (from, to) {
        (Null, _) | (_, Date) => false,
        (Timestamp, Long) | (Long, Timestamp) | (Float, Double) => true,
        (Time(from), Time(to)) => from <= to,
        (_, Float | Double) => from.is_integral(),
        _ if from.is_numeric() && to.is_numeric() => {
            Digits::of(from).zip(Digits::of(to)).is_some_and(|(from, to)| from.union(to) == to)
        }
        _ => keeps_its_kind(from, to),
    }
}
