//! Spark's rules for finding a common type. `Try` follows the rules of `Ansi`.

use firesteel_types::{DataType, Field, Value};

use crate::decimal::Digits;
use crate::{Argument, EvalMode};

/// The type in which values of both types meet, as in `CASE`, `UNION` and `coalesce`.
pub fn common_type(a: &DataType, b: &DataType, mode: EvalMode) -> Option<DataType> {
    use DataType::*;
    match (a, b) {
        _ if a == b => Some(a.clone()),
        (Null, other) | (other, Null) => Some(other.clone()),
        _ if a.is_numeric() && b.is_numeric() => Some(common_number(a, b, mode)),
        _ if a.is_string() && b.is_string() => are_same_strings(a, b).then(|| a.clone()),
        (string, other) | (other, string) if string.is_string() => {
            common_with_string(string, other, mode)
        }
        (Timestamp, Date | TimestampNtz) | (Date | TimestampNtz, Timestamp) => Some(Timestamp),
        (Date, TimestampNtz) | (TimestampNtz, Date) => Some(TimestampNtz),
        (Time(a), Time(b)) => Some(Time(*a.max(b))),
        (YearMonthInterval(a, b), YearMonthInterval(c, d)) => {
            Some(YearMonthInterval(*a.min(c), *b.max(d)))
        }
        (DayTimeInterval(a, b), DayTimeInterval(c, d)) => {
            Some(DayTimeInterval(*a.min(c), *b.max(d)))
        }
        (Array(a), Array(b)) => common_type(a, b, mode).map(DataType::array),
        (Map(a, b), Map(c, d)) => {
            // A key may not be parsed, since that could make it NULL.
            let is_parsed = |key: &DataType| {
                (a.is_string() || c.is_string()) && !key.is_string() && *key != Binary
            };
            let key = common_type(a, c, mode).filter(|key| !is_parsed(key))?;
            Some(DataType::map(key, common_type(b, d, mode)?))
        }
        (Struct(a), Struct(b)) if a.len() == b.len() => {
            let common = |(a, b): (&Field, &Field)| {
                let data_type = common_type(&a.data_type, &b.data_type, mode)?;
                let same_name = a.name.to_lowercase() == b.name.to_lowercase();
                same_name.then(|| Field::new(a.name.clone(), data_type))
            };
            a.iter().zip(b.iter()).map(common).collect::<Option<_>>().map(Struct)
        }
        _ => None,
    }
}

/// The [`common_type`] of any number of types; `void` for none.
pub fn common_type_of<'a>(
    types: impl IntoIterator<Item = &'a DataType>,
    mode: EvalMode,
) -> Option<DataType> {
    let mut types: Vec<_> = types.into_iter().collect();
    if mode == EvalMode::Legacy {
        // A string unites types that have nothing else in common, so it has to come first.
        types.sort_by_key(|data_type| !data_type.contains(&DataType::is_string));
    }
    types.into_iter().try_fold(DataType::Null, |common, next| common_type(&common, next, mode))
}

/// The type in which the functions of arrays and maps let values meet. A string meets only a
/// string, and the rules for numbers are the older ones in every mode.
pub(crate) fn common_type_without_strings(a: &DataType, b: &DataType) -> Option<DataType> {
    fn keeps_strings_apart(a: &DataType, b: &DataType) -> bool {
        let is_open = [a, b].contains(&&DataType::Null);
        parts_all(a, b, &keeps_strings_apart).unwrap_or(is_open || a.is_string() == b.is_string())
    }
    common_type(a, b, EvalMode::Legacy).filter(|_| keeps_strings_apart(a, b))
}

fn common_number(a: &DataType, b: &DataType, mode: EvalMode) -> DataType {
    let any_decimal = a.is_decimal() || b.is_decimal();
    match Digits::of(a).zip(Digits::of(b)) {
        Some((a, b)) if any_decimal => a.union(b).keeping_whole_digits(),
        None if any_decimal || mode != EvalMode::Legacy => DataType::Double,
        _ => std::cmp::max_by_key(a, b, |number| number.repr()).clone(),
    }
}

/// Whether both are strings of one collation, which only one of them may name.
fn are_same_strings(a: &DataType, b: &DataType) -> bool {
    a.collation().zip(b.collation()).is_some_and(|(a, b)| a.is_same_as(b))
}

fn common_with_string(string: &DataType, other: &DataType, mode: EvalMode) -> Option<DataType> {
    match other {
        _ if !is_atomic(other) => None,
        DataType::Boolean | DataType::Binary if mode == EvalMode::Legacy => None,
        _ if mode == EvalMode::Legacy => Some(string.clone()),
        _ if other.is_integral() => Some(DataType::Long),
        _ if other.is_numeric() => Some(DataType::Double),
        _ => (!is_ansi_interval(other)).then(|| other.clone()),
    }
}

/// The type in which the two are compared.
pub fn comparison_type(left: &Argument, right: &Argument, mode: EvalMode) -> Option<DataType> {
    let (a, b) = (operand_type(left, &right.data_type), operand_type(right, &left.data_type));
    match (&a, &b) {
        _ if a == b => Some(a),
        _ if a.is_string() && b.is_string() => common_type(&a, &b, mode),
        (string, other) | (other, string)
            if string.is_string()
                && mode == EvalMode::Legacy
                && is_atomic(other)
                && !is_ansi_interval(other) =>
        {
            Some(if other.is_decimal() { DataType::Double } else { other.clone() })
        }
        (DataType::Boolean, number) | (number, DataType::Boolean)
            if mode == EvalMode::Legacy && number.is_numeric() =>
        {
            Some(number.clone())
        }
        (string, other) | (other, string) if string.is_string() && is_ansi_interval(other) => None,
        _ if a.is_nested() && common_type_without_strings(&a, &b).is_none() => {
            same_but_for_names(&a, &b).then_some(a)
        }
        _ => common_type(&a, &b, mode).or_else(|| same_but_for_names(&a, &b).then_some(a)),
    }
}

/// Beside a decimal, an integer literal is a decimal of just its own digits.
pub(crate) fn operand_type(operand: &Argument, other: &DataType) -> DataType {
    match (&operand.constant, &operand.data_type) {
        (Some(Value::Int(value)), DataType::Short | DataType::Int | DataType::Long)
            if other.is_decimal() =>
        {
            DataType::decimal(value.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1, 0)
        }
        (_, data_type) => data_type.clone(),
    }
}

/// Like `==`, where a string may or may not name `UTF8_BINARY`.
pub(crate) fn is_same_type(a: &DataType, b: &DataType) -> bool {
    same_but_for_names(a, b) && a.without_collations() == b.without_collations()
}

pub(crate) fn same_but_for_names(a: &DataType, b: &DataType) -> bool {
    parts_all(a, b, &same_but_for_names).unwrap_or(a == b || are_same_strings(a, b))
}

/// For nested types of one shape, whether each pair of their parts passes `test`.
fn parts_all(
    a: &DataType,
    b: &DataType,
    test: &dyn Fn(&DataType, &DataType) -> bool,
) -> Option<bool> {
    match (a, b) {
        (DataType::Array(a), DataType::Array(b)) => Some(test(a, b)),
        (DataType::Map(a, b), DataType::Map(c, d)) => Some(test(a, c) && test(b, d)),
        (DataType::Struct(a), DataType::Struct(b)) if a.len() == b.len() => {
            Some(a.iter().zip(b.iter()).all(|(a, b)| test(&a.data_type, &b.data_type)))
        }
        _ => None,
    }
}

/// Whether an argument of type `from` is accepted where a function wants `to`.
pub fn can_cast_implicitly(from: &DataType, to: &DataType, mode: EvalMode) -> bool {
    if from.has_collations() || to.has_collations() {
        return can_cast_implicitly(&from.without_collations(), &to.without_collations(), mode);
    }
    match (from, to) {
        _ if from == to => true,
        (DataType::Null, _) | (DataType::Time(_), DataType::Time(_)) => true,
        (DataType::String, DataType::Binary | DataType::Time(_)) => true,
        (DataType::String, _) if mode == EvalMode::Legacy => to.is_numeric() || has_date(to),
        (DataType::String, _) => is_atomic(to),
        (DataType::CalendarInterval, DataType::String) => mode != EvalMode::Legacy,
        (_, DataType::String) => is_atomic(from),
        (DataType::YearMonthInterval(..), DataType::YearMonthInterval(..)) => true,
        (DataType::DayTimeInterval(..), DataType::DayTimeInterval(..)) => true,
        _ => parts_all(from, to, &|from, to| can_cast_implicitly(from, to, mode))
            .unwrap_or(from.is_numeric() && to.is_numeric() || has_date(from) && has_date(to)),
    }
}

fn is_atomic(data_type: &DataType) -> bool {
    !data_type.is_nested() && !matches!(data_type, DataType::Null | DataType::CalendarInterval)
}

pub(crate) fn has_date(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Date | DataType::Timestamp | DataType::TimestampNtz)
}

pub(crate) fn is_ansi_interval(data_type: &DataType) -> bool {
    matches!(data_type, DataType::YearMonthInterval(..) | DataType::DayTimeInterval(..))
}

#[cfg(test)]
mod tests {
    use DataType::*;
    use EvalMode::{Ansi, Legacy};

    use super::*;

    #[test]
    fn the_modes_differ_on_floats_and_strings() {
        assert_eq!(common_type(&Int, &Float, Ansi), Some(Double));
        assert_eq!(common_type(&Int, &Float, Legacy), Some(Float));
        assert_eq!(common_type(&String, &Short, Ansi), Some(Long));
        assert_eq!(common_type(&String, &Short, Legacy), Some(String));
        assert_eq!(common_type_of([&Int, &Date, &String], Legacy), Some(String));
        assert_eq!(common_type_of([&Int, &Date, &String], Ansi), None);
    }

    #[test]
    fn decimals_give_up_fraction_digits_first() {
        let common = common_type(&DataType::decimal(38, 30), &Long, Ansi);
        assert_eq!(common, Some(DataType::decimal(38, 18)));
    }

    #[test]
    fn an_integer_literal_does_not_widen_a_decimal() {
        let price = Argument::of(DataType::decimal(7, 2));
        let literal = Argument::constant(Value::Int(24), Int);
        assert_eq!(comparison_type(&price, &literal, Ansi), Some(DataType::decimal(7, 2)));
        let column = Argument::of(Int);
        assert_eq!(comparison_type(&price, &column, Ansi), Some(DataType::decimal(12, 2)));
    }
}
