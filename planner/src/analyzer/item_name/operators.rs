//! The operators that Spark replaces with others, for the types of their operands.

use firesteel_functions::decimal::power_of_ten;
use firesteel_types::{CompareOp, DataType, DayTimeField, Value};

use super::{Speller, verbatim};
use crate::unresolved::{Expression, ExpressionKind as Kind};

fn is_interval(of: &DataType) -> bool {
    use DataType::{CalendarInterval, DayTimeInterval, YearMonthInterval};
    matches!(of, DayTimeInterval(..) | YearMonthInterval(..) | CalendarInterval)
}

/// A string stands for a timestamp beside an interval.
fn can_be_shifted(of: &DataType) -> bool {
    use DataType::{Date, Time, Timestamp, TimestampNtz};
    matches!(of, Date | Time(_) | Timestamp | TimestampNtz) || of.is_string()
}

/// The whole number below or above a decimal literal.
fn rounded(literal: &Expression, upward: bool) -> Option<Expression> {
    let Kind::Literal(Value::Int(unscaled), DataType::Decimal { scale, .. }) = &literal.kind else {
        return None;
    };
    let unit = power_of_ten(*scale);
    let is_raised = upward && unscaled.rem_euclid(unit) != 0;
    i64::try_from(unscaled.div_euclid(unit) + i128::from(is_raised)).ok().map(Expression::long)
}

impl Speller<'_, '_> {
    pub(super) fn arithmetic(
        &self,
        symbol: &'static str,
        part: &Expression,
        mut operands: [Expression; 2],
    ) -> Expression {
        use DataType::{CalendarInterval, Date, DayTimeInterval, Null, Time};
        let mut types = [self.type_of(&part.args[0]), self.type_of(&part.args[1])];
        let is_swapped = match symbol {
            "+" if types[1].is_string() => is_interval(types[0]),
            "+" => can_be_shifted(types[1]),
            "*" => is_interval(types[1]),
            _ => false,
        };
        if is_swapped {
            types.reverse();
            operands.reverse();
        }
        let [left, right] = operands;
        let without_parentheses =
            || verbatim(format!("{} {symbol} {}", left.name_part(), right.name_part()));
        match (symbol, types) {
            ("+", [Date, days]) if days.is_integral() || days.is_string() => {
                Expression::call("date_add", [left, right])
            }
            ("-", [Date, days]) if days.is_integral() => {
                Expression::call("date_sub", [left, right])
            }
            ("+" | "-", [Date, DayTimeInterval(DayTimeField::Day, DayTimeField::Day)]) => {
                let days = Expression::call("extractansiintervaldays", [right]);
                let days =
                    if symbol == "-" { Expression::node(Kind::Prefix("-"), [days]) } else { days };
                Expression::call("date_add", [left, days])
            }
            ("+" | "-", [start, step]) if can_be_shifted(start) && is_interval(step) => {
                without_parentheses()
            }
            ("+", [start, Null]) if can_be_shifted(start) && !start.is_string() => {
                without_parentheses()
            }
            ("-", [Time(_), Time(_)]) => without_parentheses(),
            ("*", [CalendarInterval, _]) => Expression::call("multiply_interval", [left, right]),
            ("/", [CalendarInterval, _]) => Expression::call("divide_interval", [left, right]),
            _ => left.infix(symbol, right),
        }
    }

    /// An integer is compared with the nearest whole number that gives the same answers.
    pub(super) fn comparison(
        &self,
        op: CompareOp,
        part: &Expression,
        mut operands: [Expression; 2],
    ) -> Expression {
        let raises_right = match op {
            CompareOp::Less | CompareOp::GreaterEq => Some(true),
            CompareOp::Greater | CompareOp::LessEq => Some(false),
            CompareOp::Eq | CompareOp::NotEq => None,
        };
        if let Some(raises_right) = raises_right {
            for (side, upward) in [(0, !raises_right), (1, raises_right)] {
                if self.type_of(&part.args[1 - side]).is_integral()
                    && let Some(whole) = rounded(&operands[side], upward)
                {
                    operands[side] = whole;
                }
            }
        }
        Expression::node(Kind::Compare(op), operands)
    }
}
