//! The functions that need more than their arguments, and so are built by the planner.

use crate::Function;

pub(super) fn declare() -> Vec<Function> {
    let declarations = [
        Function::named(&["cast", "try_cast"])
            .doc("cast(x AS type): x in another type. Where `cast` fails, `try_cast` gives NULL.")
            .example("cast('12' AS INT) + 1", "13"),
        Function::named(&["case", "when"])
            .doc(
                "CASE [x] WHEN test THEN value ... [ELSE value] END: the value of the first match.",
            )
            .example("CASE 2 WHEN 1 THEN 'one' WHEN 2 THEN 'two' END", "two"),
        Function::named(&["between"])
            .doc("x BETWEEN low AND high: whether x is neither below low nor above high.")
            .example("2 BETWEEN 1 AND 2", "true"),
        Function::named(&["in"])
            .doc("x IN (value, ...): whether x equals one of the values.")
            .example("2 IN (1, 2, NULL)", "true"),
        Function::named(&["grouping"])
            .doc("grouping(key): 1 if the row's grouping set lacks the key, and else 0.")
            .example("grouping(id) FROM range(1) GROUP BY ROLLUP(id) HAVING id IS NULL", "1"),
        Function::named(&["grouping_id"])
            .doc("A number with the `grouping` of each key as a bit, the first key's the highest.")
            .example(
                "grouping_id() FROM VALUES (7, 8) t(a, b) GROUP BY a, b GROUPING SETS (b)",
                "2",
            ),
        Function::named(&["current_database", "current_schema"])
            .doc("The name of the database in use.")
            .example("current_database()", "default"),
        Function::named(&["current_path"])
            .doc("The namespaces in which a function or a table is looked for, in order.")
            .example("current_path()", "system.builtin,system.session,spark_catalog.default"),
        Function::named(&["current_catalog"])
            .doc("The name of the one catalog.")
            .example("current_catalog()", "spark_catalog"),
        Function::named(&["collations"])
            .doc("A table of all collations.")
            .example("language FROM collations() WHERE name = 'de'", "German"),
        Function::named(&["range"])
            .doc(
                "range([start, ]end[, step[, partitions]]): a table of bigints, in the column \
                 `id`.",
            )
            .example("sum(id) FROM range(1, 10, 4)", "15"),
        Function::named(&["window"])
            .doc(
                "window(time, duration[, slide[, offset]]): the span of time, with a `start` and \
                 an `end`, that the row is in. The row is repeated if spans overlap.",
            )
            .example(
                "window.end FROM VALUES (TIMESTAMP '2024-05-01 10:07:00') t(at) \
                 GROUP BY window(at, '5 minutes')",
                "2024-05-01 10:10:00",
            ),
        Function::named(&["session_window"])
            .doc(
                "session_window(time, gap): as a grouping key, the span of a run of rows, each \
                 within the gap of an earlier one.",
            )
            .example(
                "count(*) FROM range(3) GROUP BY session_window(timestamp(id * 50), '1 minute')",
                "3",
            ),
    ];
    declarations.into_iter().map(|declaration| declaration.syntax()).collect()
}
