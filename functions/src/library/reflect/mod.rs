//! `reflect`, for those static methods of the JDK that jobs call with it.

mod methods;
mod url_coding;
mod uuid;

use firesteel_types::{DataType, Datum, Error, Result};

use self::methods::{Class, class_named};
use crate::cast::to_text;
use crate::typed::Output;
use crate::{EvalMode, Function, Nulls, Overload, Request, Term};

pub(super) const FILES: &[super::Declarations] = &[declare];

fn declare() -> Vec<Function> {
    vec![
        Function::named(&["reflect", "java_method"])
            .doc(
                "reflect(class, method, ...): the result of a static Java method as a string. It \
                 knows those of UUID, URLEncoder and URLDecoder, and the usual ones of Math, \
                 Integer, Long and String.",
            )
            .example("reflect('java.lang.Integer', 'toHexString', 255)", "ff")
            .expansion(2.., |call| expand(call, EvalMode::Ansi)),
        Function::named(&["try_reflect"])
            .doc("Like `reflect`, but NULL where the method throws an exception.")
            .example("try_reflect('java.net.URLDecoder', 'decode', '100%') IS NULL", "true")
            .expansion(2.., |call| expand(call, EvalMode::Try)),
        Function::named(&["$reflect"])
            .doc("`reflect` for a method whose result depends only on its arguments.")
            .scalar(2.., bind),
    ]
}

/// The name of the class or of the method.
fn name_at<'a>(call: &'a Request<'_>, index: usize) -> Result<&'a str> {
    if *call.type_of(index) != DataType::String {
        let message = format!("Argument {} of `reflect` must be a constant string.", index + 1);
        return Err(Error::new("DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", message));
    }
    call.given_constant(index)?.as_str()
}

fn expand(call: &Request<'_>, mode: EvalMode) -> Result<Term> {
    use DataType::*;
    let (class, method) = (name_at(call, 0)?, name_at(call, 1)?);
    let is_passable = |at: &usize| match call.type_of(*at) {
        Boolean | Byte | Short | Int | Long | Float | Double | String => true,
        Binary => method == "nameUUIDFromBytes",
        _ => false,
    };
    if let Some(at) = (2..call.args.len()).find(|at| !is_passable(at)) {
        return Err(call.wrong_type(at, "a string, a boolean, an integer or a float"));
    }
    Ok(match (class, method, call.args.len()) {
        ("java.util.UUID", "randomUUID", 2) => Term::call("uuid", []),
        ("java.lang.Math", "random", 2) => Term::call("rand", []).cast(String),
        _ => {
            let names = [class, method].map(Term::string);
            let args = names.into_iter().chain((2..call.args.len()).map(Term::Arg));
            Term::Call("$reflect", args.collect(), Some(mode))
        }
    })
}

fn bind(call: &Request<'_>) -> Result<Overload> {
    let (class, method) = (name_at(call, 0)?, name_at(call, 1)?);
    let (parameters, environment) = (call.own_types(), call.environment.clone());
    let body = find(class, method, &parameters[2..])?;
    let (name, gives_null) = (format!("{class}.{method}"), call.mode == EvalMode::Try);
    let overload = Overload::rows(parameters, DataType::String, move |args, arena| {
        let result = match body.nulls.propagates() && args.iter().any(|arg| arg.is_null()) {
            true => Err(exception("an argument is NULL")),
            false => body.kernel.call(&args[2..], arena),
        };
        match result {
            Ok(value) => to_text(value, &body.result, &environment).write(arena),
            Err(error) if error.class() == "NOT_IMPLEMENTED" => Err(error),
            Err(_) if gives_null => Ok(Datum::Null),
            Err(error) => {
                let cause = error.message().trim_end_matches('.');
                Err(exception(format!("{name} failed: {cause}. `try_reflect` gives NULL instead.")))
            }
        }
    });
    Ok(overload.with_nulls(Nulls::Custom))
}

/// As in Spark, the arguments must have exactly the types of the parameters.
fn find(class: &str, method: &str, types: &[DataType]) -> Result<Overload> {
    let needs_jvm = || {
        let message = format!(
            "Calling {class}.{method} needs a JVM. `reflect` knows only some methods of UUID, \
             URLEncoder, URLDecoder, Math, Integer, Long and String."
        );
        Error::new("NOT_IMPLEMENTED", message)
    };
    let Class { methods, is_complete } = class_named(class).ok_or_else(needs_jvm)?;
    let mut overloads = methods.into_iter().filter(|(name, _)| *name == method).peekable();
    if overloads.peek().is_none() && !is_complete {
        return Err(needs_jvm());
    }
    overloads.map(|(_, body)| body).find(|body| body.parameters == types).ok_or_else(|| {
        let types = types.iter().map(DataType::to_string).collect::<Vec<_>>().join(", ");
        let message = format!("{class} has no static method {method}({types}).");
        Error::new("DATATYPE_MISMATCH.UNEXPECTED_STATIC_METHOD", message)
    })
}

/// Stands for one that Java throws.
fn exception(cause: impl Into<String>) -> Error {
    Error::new("FAILED_FUNCTION_CALL", cause)
}
