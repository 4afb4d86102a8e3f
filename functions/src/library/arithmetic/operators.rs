//! The arithmetic operators and their `try_` forms.

use firesteel_types::DataType;

use super::datetime;
use super::number::{self, Operator};
use crate::coercion::common_type;
use crate::{Declaration, EvalMode, Function, Overload, Request, Term};

pub(super) fn declare() -> Vec<Function> {
    let operator = |declaration: Declaration, operator: Operator| {
        declaration.scalar(2, move |call| {
            datetime::bind(operator, call).unwrap_or_else(|| number::bind(operator, call))
        })
    };
    let attempt = |declaration: Declaration, operator: &'static str| {
        declaration.expansion(2, move |call| {
            let operands = [0, 1].map(|side| attempted_operand(call, side));
            Ok(Term::Call(operator, operands.into(), Some(EvalMode::Try)))
        })
    };
    vec![
        operator(
            Function::named(&["+"])
                .doc("The sum of two numbers or intervals, or a date or time moved forward.")
                .example("1.5 + 2", "3.5")
                .example("DATE'2024-01-31' + INTERVAL 1 MONTH", "2024-02-29"),
            Operator::Add,
        ),
        operator(
            Function::named(&["-"])
                .doc("The difference of two numbers, intervals, dates or times, or one moved back.")
                .example("1 - 0.25", "0.75")
                .example("DATE'2024-03-01' - DATE'2024-02-01'", "INTERVAL '29' DAY"),
            Operator::Subtract,
        ),
        operator(
            Function::named(&["*"])
                .doc("The product of two numbers, or of an interval and a number.")
                .example("1.5 * 1.5", "2.25")
                .example("INTERVAL 1 YEAR * 1.5", "INTERVAL '1-6' YEAR TO MONTH"),
            Operator::Multiply,
        ),
        operator(
            Function::named(&["/"])
                .doc("The quotient, as a decimal, an interval or else a double.")
                .example("7 / 2", "3.5")
                .example("2.0 / 3", "0.666667"),
            Operator::Divide,
        ),
        operator(
            Function::named(&["div"])
                .doc("The quotient without its fraction, as a bigint.")
                .example("-7 div 2", "-3"),
            Operator::IntegralDivide,
        ),
        operator(
            Function::named(&["%", "mod"])
                .doc("The remainder of a division, with the sign of the dividend.")
                .example("-7 % 4", "-3"),
            Operator::Remainder,
        ),
        operator(
            Function::named(&["pmod"])
                .doc(
                    "The remainder of a division, which is not negative if the divisor is \
                     positive.",
                )
                .example("pmod(-7, 4)", "1"),
            Operator::PositiveRemainder,
        ),
        attempt(
            Function::named(&["try_add"])
                .doc("Like `+`, but NULL on overflow.")
                .example("try_add(127Y, 1Y) IS NULL", "true"),
            "+",
        ),
        attempt(
            Function::named(&["try_subtract"])
                .doc("Like `-`, but NULL on overflow.")
                .example("try_subtract(5, 7)", "-2"),
            "-",
        ),
        attempt(
            Function::named(&["try_multiply"])
                .doc("Like `*`, but NULL on overflow.")
                .example("try_multiply(65536, 65536) IS NULL", "true"),
            "*",
        ),
        attempt(
            Function::named(&["try_divide"])
                .doc("Like `/`, but NULL on overflow and for a divisor of zero.")
                .example("try_divide(4, 0) IS NULL", "true"),
            "/",
        ),
        attempt(
            Function::named(&["try_mod"])
                .doc("Like `%`, but NULL for a divisor of zero.")
                .example("try_mod(9, 4)", "1"),
            "%",
        ),
        Function::named(&["negative"])
            .doc("The number or interval with the opposite sign; also written `-x`.")
            .example("negative(2.5)", "-2.5")
            .scalar(1, number::negative),
        Function::named(&["positive"])
            .doc("The number or interval itself; also written `+x`.")
            .example("positive(-4)", "-4")
            .scalar(1, |call| {
                let operand = number::signed_operand(call)?;
                Ok(Overload::unchanged(&operand, operand.data_type.clone()))
            }),
        Function::named(&["abs"])
            .doc("The number or interval without its sign.")
            .example("abs(-2.5)", "2.5")
            .scalar(1, number::absolute),
    ]
}

/// Beside a number, a string that is none gives NULL too.
fn attempted_operand(call: &Request<'_>, side: usize) -> Term {
    let (own, other) = (call.type_of(side), call.type_of(1 - side));
    match common_type(own, other, call.mode) {
        Some(number) if *own == DataType::String && number.is_numeric() => {
            Term::Cast(Box::new(Term::Arg(side)), number, Some(EvalMode::Try))
        }
        _ => Term::Arg(side),
    }
}
