//! Comparisons and logic, written as calls.

use firesteel_types::CompareOp;

use crate::{Declaration, Function, Term};

pub(super) fn declare() -> Vec<Function> {
    use Term::Arg;
    let comparison = |op: CompareOp, declaration: Declaration| {
        declaration.expansion(2, move |_| Ok(Arg(0).compare(op, Arg(1))))
    };
    vec![
        comparison(
            CompareOp::Eq,
            Function::named(&["=", "=="])
                .doc("Whether two values are equal.")
                .example("2 = 2.0", "true"),
        ),
        comparison(
            CompareOp::NotEq,
            Function::named(&["<>", "!="])
                .doc("Whether two values differ.")
                .example("'a' <> 'A'", "true"),
        ),
        comparison(
            CompareOp::Less,
            Function::named(&["<"])
                .doc("Whether the first value is smaller.")
                .example("'Z' < 'a'", "true"),
        ),
        comparison(
            CompareOp::LessEq,
            Function::named(&["<="])
                .doc("Whether the first value is not larger.")
                .example("3 <= 3", "true"),
        ),
        comparison(
            CompareOp::Greater,
            Function::named(&[">"])
                .doc("Whether the first value is larger.")
                .example("double('NaN') > 1e308", "true"),
        ),
        comparison(
            CompareOp::GreaterEq,
            Function::named(&[">="])
                .doc("Whether the first value is not smaller.")
                .example("array(1) >= array(1, 0)", "false"),
        ),
        Function::named(&["equal_null", "<=>"])
            .doc("Whether two values are equal or both NULL.")
            .example("equal_null(NULL, NULL)", "true")
            .expansion(2, |_| Ok(Term::NullSafeEq(Box::new(Arg(0)), Box::new(Arg(1))))),
        Function::named(&["and"])
            .doc("Whether both conditions are true.")
            .example("NULL AND false", "false")
            .expansion(2, |_| Ok(Term::And(Term::args(2)))),
        Function::named(&["or"])
            .doc("Whether either condition is true.")
            .example("NULL OR true", "true")
            .expansion(2, |_| Ok(Term::Or(Term::args(2)))),
        Function::named(&["not", "!"])
            .doc("Whether the condition is false.")
            .example("NOT false", "true")
            .expansion(1, |_| Ok(Term::Not(Box::new(Arg(0))))),
        Function::named(&["isnull"])
            .doc("Whether the value is NULL.")
            .example("isnull('')", "false")
            .expansion(1, |_| Ok(Arg(0).null_test())),
        Function::named(&["isnotnull"])
            .doc("Whether the value is not NULL.")
            .example("isnotnull(NULL)", "false")
            .expansion(1, |_| Ok(Term::Not(Box::new(Arg(0).null_test())))),
    ]
}
