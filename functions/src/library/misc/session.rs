//! Facts about the running program, and errors on demand.

use firesteel_types::{DataType, Datum, Error, Value};

use crate::{Function, Nulls, Overload, Term};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["version"])
            .doc("The version of firesteel.")
            .example("version() RLIKE '^[0-9]+[.][0-9]+[.][0-9]+'", "true")
            .expansion(0, |_| Ok(Term::string(env!("CARGO_PKG_VERSION")))),
        Function::named(&["current_user", "session_user", "user"])
            .doc("The name of the operating system's user who runs the query; NULL if it has none.")
            .example("current_user() <=> session_user()", "true")
            .expansion(0, |_| {
                Ok(Term::Literal(Value::new(whoami::username().ok().as_deref()), DataType::String))
            }),
        Function::named(&["input_file_name"])
            .doc("The URL of the file that the row is read from; empty if it is from none.")
            .example("input_file_name() = ''", "true")
            .scalar(0, |_| {
                // The optimizer puts a column of the scan in its place, if there is a scan of files.
                Ok(Overload::rows(vec![], DataType::String, |_, _| Ok("".into())).infallible())
            }),
        Function::named(&["input_file_block_start"])
            .doc("Where the row's block starts in its file, which is one block; -1 without a file.")
            .example("input_file_block_start()", "-1")
            .scalar(0, |_| Ok(without_block())),
        Function::named(&["input_file_block_length"])
            .doc("The bytes of the row's block, which is its whole file; -1 without a file.")
            .example("input_file_block_length()", "-1")
            .scalar(0, |_| Ok(without_block())),
        Function::named(&["raise_error"])
            .doc("Ends the query with an error that has the given message.")
            .example("if(1 < 2, 'fine', raise_error('never'))", "fine")
            .scalar(1, |call| {
                let parameters = call.accept_all(&[DataType::String])?;
                let overload = Overload::rows(parameters, DataType::Null, |args, _| {
                    let message = if let Datum::Bytes(text) = args[0] { text } else { b"null" };
                    let message = String::from_utf8_lossy(message);
                    Err(Error::new("USER_RAISED_EXCEPTION", &*message)
                        .with("errorMessage", message))
                });
                Ok(overload.with_nulls(Nulls::Custom))
            }),
        Function::named(&["assert_true"])
            .doc(
                "assert_true(condition[, message]): NULL if the condition is true, and else an \
                 error.",
            )
            .example("assert_true(1 < 2) IS NULL", "true")
            .expansion(1..=2, |call| {
                if !matches!(call.type_of(0), DataType::Boolean | DataType::Null) {
                    return Err(call.wrong_type(0, &DataType::Boolean.quoted()));
                }
                let message = match call.args.len() {
                    1 => Term::string("The condition of `assert_true` is not true."),
                    _ => Term::Arg(1),
                };
                let holds = Term::Arg(0).cast(DataType::Boolean);
                Ok(holds.choose(Term::null(DataType::Null), Term::call("raise_error", [message])))
            }),
    ]
}

/// As with `input_file_name`, the optimizer puts a column in its place.
fn without_block() -> Overload {
    Overload::rows(vec![], DataType::Long, |_, _| Ok((-1).into())).infallible()
}
