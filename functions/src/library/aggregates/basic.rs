//! Counts and extremes.

use firesteel_types::{DataType, Result, Value};

use crate::compare::require_order;
use crate::{Accumulator, Function, Request, Term};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["count"])
            .doc("The number of rows, or of those in which no argument is NULL.")
            .example("count(x) FROM VALUES (4), (NULL), (4) AS t(x)", "2")
            .accumulation(0.., |call| Ok(count(Term::args(call.args.len())))),
        Function::named(&["count_if"])
            .doc("The number of rows in which the condition is true.")
            .example("count_if(x > 1) FROM VALUES (1), (2), (NULL) AS t(x)", "1")
            .accumulation(1, |call| {
                let yes = Term::Literal(Value::new(true), DataType::Boolean);
                Ok(count(vec![condition(call)?.choose(yes, Term::null(DataType::Boolean))]))
            }),
        Function::named(&["min"])
            .doc("The smallest value.")
            .example("min(x) FROM VALUES ('b'), (NULL), ('a') AS t(x)", "a")
            .accumulation(1, |call| extreme(call, Accumulator::Min)),
        Function::named(&["max"])
            .doc("The largest value.")
            .example("max(x) FROM VALUES (-1), (NULL), (-2) AS t(x)", "-1")
            .accumulation(1, |call| extreme(call, Accumulator::Max)),
        Function::named(&["bool_and", "every"])
            .doc("Whether all values that are not NULL are true.")
            .example("bool_and(x) FROM VALUES (true), (false) AS t(x)", "false")
            .accumulation(1, |call| {
                Ok(Term::Accumulate(Accumulator::Min, vec![condition(call)?], DataType::Boolean))
            }),
        Function::named(&["bool_or", "any", "some"])
            .doc("Whether any value is true.")
            .example("bool_or(x) FROM VALUES (true), (false) AS t(x)", "true")
            .accumulation(1, |call| {
                Ok(Term::Accumulate(Accumulator::Max, vec![condition(call)?], DataType::Boolean))
            }),
    ]
}

pub(super) fn count(args: Vec<Term>) -> Term {
    Term::Accumulate(Accumulator::Count, args, DataType::Long)
}

fn condition(call: &Request<'_>) -> Result<Term> {
    Ok(Term::Arg(0).cast(call.accept(0, DataType::Boolean)?))
}

fn extreme(call: &Request<'_>, accumulator: Accumulator) -> Result<Term> {
    require_order(call.name, call.type_of(0))?;
    Ok(Term::Accumulate(accumulator, Term::args(1), call.type_of(0).clone()))
}
