//! The keywords of Spark's grammar.

use std::sync::LazyLock;

use firesteel_types::{DataType, Value};

use crate::{Function, Generator, Overload, Term};

static KEYWORDS: LazyLock<Vec<&str>> =
    LazyLock::new(|| include_str!("keywords.txt").split_whitespace().collect());

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["sql_keywords"])
            .doc("A row for each `keyword` of Spark SQL, with whether it is `reserved`.")
            .example("reserved FROM sql_keywords() WHERE keyword = 'SELECT'", "false")
            .generator(0, |_| {
                // Only `spark.sql.ansi.enforceReservedKeywords`, which is refused, reserves any.
                let reserved = Term::Literal(Value::new(false), DataType::Boolean);
                let keyword = Term::call("$keyword", Term::args(1));
                let columns = vec![("keyword".into(), keyword), ("reserved".into(), reserved)];
                Ok(Generator { rows: Term::int(KEYWORDS.len() as i32), columns, outer: false })
            }),
        Function::named(&["$keyword"]).doc("The keyword at a position.").scalar(1, |_| {
            let overload = Overload::rows(vec![DataType::Long], DataType::String, |args, _| {
                Ok(KEYWORDS.get(args[0].as_i64() as usize).copied().unwrap_or_default().into())
            });
            Ok(overload.infallible())
        }),
    ]
}
