//! Choosing among values.

use std::cmp::Ordering;

use firesteel_types::{CompareOp, DataType, Datum, IntRange, Result};

use crate::collation::compare_collated;
use crate::compare::require_order;
use crate::{Function, Nulls, Overload, Request, Term};

pub(super) fn declare() -> Vec<Function> {
    use Term::Arg;
    vec![
        Function::named(&["coalesce"])
            .doc("The first argument that is not NULL.")
            .example("coalesce(NULL, 2, 3)", "2")
            .expansion(1.., first_value),
        Function::named(&["nvl", "ifnull"])
            .doc("The first argument, or the second if that is NULL.")
            .example("nvl(NULL, 'none')", "none")
            .expansion(2, first_value),
        Function::named(&["nvl2"])
            .doc("nvl2(x, a, b): a if x is not NULL, and else b.")
            .example("nvl2(NULL, 'some', 'none')", "none")
            .expansion(3, |_| Ok(Arg(0).null_test().choose(Arg(2), Arg(1)))),
        Function::named(&["if"])
            .doc("if(condition, a, b): a if the condition is true, and else b.")
            .example("if(2 > 3, 'yes', 'no')", "no")
            .expansion(3, |call| match call.type_of(0) {
                DataType::Boolean | DataType::Null => Ok(Arg(0).choose(Arg(1), Arg(2))),
                _ => Err(call.wrong_type(0, "a boolean")),
            }),
        Function::named(&["nullif"])
            .doc("The first argument, or NULL if it equals the second.")
            .example("nullif(3, 3) IS NULL", "true")
            .expansion(2, |call| Ok(null_if_equal(call, Arg(1)))),
        Function::named(&["nullifzero"])
            .doc("The argument, or NULL if it is zero.")
            .example("nullifzero(0) IS NULL", "true")
            .expansion(1, |call| Ok(null_if_equal(call, Term::int(0)))),
        Function::named(&["zeroifnull"])
            .doc("The argument, or zero if it is NULL.")
            .example("zeroifnull(NULL)", "0")
            .expansion(1, |_| Ok(Term::Coalesce(vec![Arg(0), Term::int(0)]))),
        Function::named(&["greatest"])
            .doc("The largest of the arguments that are not NULL.")
            .example("greatest(3, NULL, 7.5)", "7.5")
            .expansion(2.., |call| extreme(call, CompareOp::GreaterEq, "$greatest")),
        Function::named(&["least"])
            .doc("The smallest of the arguments that are not NULL.")
            .example("least(3, NULL)", "3")
            .expansion(2.., |call| extreme(call, CompareOp::LessEq, "$least")),
        Function::named(&["$greatest"])
            .doc("`greatest` of many arguments.")
            .scalar(1.., |call| extreme_of_many(call, Ordering::Greater)),
        Function::named(&["$least"])
            .doc("`least` of many arguments.")
            .scalar(1.., |call| extreme_of_many(call, Ordering::Less)),
    ]
}

fn first_value(call: &Request<'_>) -> Result<Term> {
    Ok(Term::Coalesce(Term::args(call.args.len())))
}

fn null_if_equal(call: &Request<'_>, other: Term) -> Term {
    Term::Arg(0)
        .compare(CompareOp::Eq, other)
        .choose(Term::null(call.type_of(0).clone()), Term::Arg(0))
}

/// Two values are compared in line, and more by the function `of_many`.
fn extreme(call: &Request<'_>, keeps_first: CompareOp, of_many: &'static str) -> Result<Term> {
    let common = call.common_type(0..call.args.len())?;
    let types =
        call.args.iter().map(|arg| &arg.data_type).filter(|given| **given != DataType::Null);
    let has_string = |given: &DataType| given.contains(&DataType::is_string);
    if types.clone().any(has_string) && !types.clone().all(has_string) {
        return Err(call.mixed_types(types));
    }
    require_order(call.name, &common)?;
    let value = |index| Term::Arg(index).cast(common.clone());
    if call.args.len() > 2 {
        return Ok(Term::call(of_many, (0..call.args.len()).map(value).collect::<Vec<_>>()));
    }
    let first_wins = Term::Or(vec![value(0).compare(keeps_first, value(1)), value(1).null_test()]);
    Ok(first_wins.choose(value(0), value(1)))
}

fn extreme_of_many(call: &Request<'_>, wins: Ordering) -> Result<Overload> {
    let common = call.type_of(0).clone();
    let range = call.args.iter().filter_map(|arg| arg.range).reduce(IntRange::union);
    let overload =
        Overload::rows(vec![common.clone(); call.args.len()], common.clone(), move |args, _| {
            let better = |best, next| {
                if compare_collated(next, best, &common) == wins { next } else { best }
            };
            Ok(args
                .iter()
                .copied()
                .filter(|arg| !arg.is_null())
                .reduce(better)
                .unwrap_or(Datum::Null))
        });
    Ok(Overload { range, ..overload.infallible().with_nulls(Nulls::Custom) })
}
