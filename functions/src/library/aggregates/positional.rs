//! The value of one row of a group.

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Result, Value};

use super::state;
use crate::library::shorthands::copy_into;
use crate::{Accumulator, AggregateOverload, AggregateState, Function, Request, Term};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["first", "first_value"])
            .doc(
                "first(x[, ignore_nulls]): the value in the first row, or the first that is not \
                 NULL.",
            )
            .example("first(x, true) FROM VALUES (NULL), (7), (8) AS t(x)", "7")
            .aggregate(1..=2, |call| one_row(call, false)),
        Function::named(&["last", "last_value"])
            .doc(
                "last(x[, ignore_nulls]): the value in the last row, or the last that is not \
                 NULL.",
            )
            .example("last(x) FROM VALUES (NULL), (7), (8) AS t(x)", "8")
            .aggregate(1..=2, |call| one_row(call, true)),
        Function::named(&["any_value"])
            .doc(
                "any_value(x[, ignore_nulls]): the value in some row, or some value that is not \
                 NULL.",
            )
            .example("any_value(x, true) FROM VALUES (NULL), (7) AS t(x)", "7")
            .accumulation(1..=2, |call| {
                let any = |value, data_type| {
                    Term::Accumulate(Accumulator::AnyValue, vec![value], data_type)
                };
                let data_type = call.type_of(0).clone();
                if ignores_nulls(call)? {
                    return Ok(any(Term::Arg(0), data_type));
                }
                // The accumulator skips NULLs, but not an array that holds one.
                let boxed = any(Term::call("array", [Term::Arg(0)]), DataType::array(data_type));
                Ok(Term::call("$element", [boxed, Term::int(0)]))
            }),
    ]
}

pub(super) fn ignores_nulls(call: &Request<'_>) -> Result<bool> {
    match call.args.get(1).map(|arg| &arg.data_type) {
        None => Ok(false),
        Some(DataType::Boolean) => Ok(call.constant(1)?.as_bool()),
        Some(_) => Err(call.wrong_type(1, "a constant boolean")),
    }
}

fn one_row(call: &Request<'_>, takes_last: bool) -> Result<AggregateOverload> {
    let result = call.type_of(0).clone();
    let empty = OneRow { takes_last, ignores_nulls: ignores_nulls(call)?, value: None };
    Ok(AggregateOverload::of(call.own_types(), result, empty))
}

#[derive(Clone)]
struct OneRow {
    takes_last: bool,
    ignores_nulls: bool,
    value: Option<Value>,
}

impl AggregateState for OneRow {
    fn update(&mut self, args: &[Datum<'_>]) -> Result<()> {
        if (self.takes_last || self.value.is_none()) && !(self.ignores_nulls && args[0].is_null()) {
            self.value = Some(args[0].to_value());
        }
        Ok(())
    }

    fn merge(&mut self, serialized: &[u8]) -> Result<()> {
        state::read(serialized).try_for_each(|value| self.update(&[value]))
    }

    fn serialize(&self, out: &mut Vec<u8>) {
        state::write(out, self.value.as_ref().map(Value::datum));
    }

    fn finish<'a>(&mut self, arena: &'a Bump) -> Result<Datum<'a>> {
        Ok(copy_into(self.value.as_ref().map(Value::datum).into(), arena))
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.value.as_ref().map_or(0, state::heap_size)
    }
}
