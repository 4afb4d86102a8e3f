//! Queries of any number of steps, as loops make them. Each has ten rows or few more, so that nearly
//! all its time is planning.

use firesteel::functions::*;
use firesteel::{DataFrame, Result, Session};

/// Makes the query with so many steps.
type Make = Box<dyn Fn(&Session, usize) -> Result<DataFrame>>;

pub struct Shape {
    pub name: String,
    pub make: Make,
    /// Whether each step adds 1 to the last column. Without any step, that has the sum 45.
    pub counts_steps: bool,
}

/// What the shapes read. The session needs a warehouse.
pub fn create_tables(session: &Session) -> Result<()> {
    session.sql("CREATE TABLE start USING parquet AS SELECT id, id AS c0 FROM range(10)")?;
    session.sql("CREATE TABLE ones USING parquet AS SELECT id, 1L AS one FROM range(10)")?;
    Ok(())
}

/// In its texts, `{input}` is the step before, `{n}` its own number and `{m}` that of the one before.
struct Step {
    name: &'static str,
    select: &'static str,
    pipe: &'static str,
    frame: fn(&DataFrame, i64) -> Result<DataFrame>,
    counts_steps: bool,
}

fn column(number: i64) -> String {
    format!("c{number}")
}

const STEPS: [Step; 15] = [
    Step {
        name: "new_column",
        select: "SELECT *, id + {n} AS c{n} FROM {input}",
        pipe: "EXTEND id + {n} AS c{n}",
        frame: |frame, n| frame.with_column(&column(n), col("id") + n),
        counts_steps: true,
    },
    Step {
        name: "column_from_last",
        select: "SELECT *, c{m} + 1 AS c{n} FROM {input}",
        pipe: "EXTEND c{m} + 1 AS c{n}",
        frame: |frame, n| frame.with_column(&column(n), col(&column(n - 1)) + 1),
        counts_steps: true,
    },
    Step {
        name: "filter",
        select: "SELECT * FROM {input} WHERE c0 <> -{n}",
        pipe: "WHERE c0 <> -{n}",
        frame: |frame, n| frame.filter(col("c0").ne(-n)),
        counts_steps: false,
    },
    Step {
        name: "filter_and_change",
        select: "SELECT id, c0 + 1 AS c0 FROM {input} WHERE c0 <> -{n}",
        pipe: "WHERE c0 <> -{n} |> SET c0 = c0 + 1",
        frame: |frame, n| frame.filter(col("c0").ne(-n))?.with_column("c0", col("c0") + 1),
        counts_steps: true,
    },
    Step {
        name: "filter_and_new_column",
        select: "SELECT *, c{m} + 1 AS c{n} FROM {input} WHERE c{m} <> -{n}",
        pipe: "WHERE c{m} <> -{n} |> EXTEND c{m} + 1 AS c{n}",
        frame: |frame, n| {
            let last = col(&column(n - 1));
            frame.filter(last.clone().ne(-n))?.with_column(&column(n), last + 1)
        },
        counts_steps: true,
    },
    Step {
        name: "join",
        select: "SELECT a.id, c0 + one AS c0 FROM {input} a JOIN ones b ON a.id = b.id",
        pipe: "JOIN ones USING (id) |> SELECT id, c0 + one AS c0",
        frame: |frame, _| {
            let joined = frame.join(&frame.session().table("ones")?, "id", "inner")?;
            joined.select((col("id"), (col("c0") + col("one")).alias("c0")))
        },
        counts_steps: true,
    },
    Step {
        name: "join_and_new_column",
        select: "SELECT a.*, c{m} + one AS c{n} FROM {input} a, ones b WHERE a.id = b.id",
        pipe: "JOIN (SELECT id, id + {n} AS c{n} FROM ones) USING (id)",
        frame: |frame, n| frame.join(&numbered(frame, n)?, "id", "inner"),
        counts_steps: true,
    },
    Step {
        name: "left_join_and_new_column",
        select: "SELECT * FROM {input} LEFT JOIN (SELECT id, id + {n} AS c{n} FROM ones) USING (id)",
        pipe: "LEFT JOIN (SELECT id, id + {n} AS c{n} FROM ones) USING (id)",
        frame: |frame, n| frame.join(&numbered(frame, n)?, "id", "left"),
        counts_steps: true,
    },
    Step {
        name: "subquery_filter",
        select: "SELECT * FROM {input} WHERE id IN (SELECT id FROM ones WHERE one <= {n})",
        pipe: "WHERE id IN (SELECT id FROM ones WHERE one <= {n})",
        frame: |frame, n| frame.join(&numbered(frame, n)?, "id", "semi"),
        counts_steps: false,
    },
    Step {
        name: "aggregate",
        select: "SELECT id % 10 AS id, sum(c0) + 1 AS c0 FROM {input} GROUP BY 1",
        pipe: "AGGREGATE sum(c0) + 1 AS c0 GROUP BY id % 10 AS id",
        frame: |frame, _| {
            frame.group_by((col("id") % 10).alias("id")).agg((sum("c0") + 1).alias("c0"))
        },
        counts_steps: true,
    },
    Step {
        name: "window",
        select: "SELECT id, c0 + rank() OVER (PARTITION BY id ORDER BY c0) AS c0 FROM {input}",
        pipe: "SET c0 = c0 + rank() OVER (PARTITION BY id ORDER BY c0)",
        frame: |frame, _| {
            frame.with_column("c0", expr("c0 + rank() OVER (PARTITION BY id ORDER BY c0)"))
        },
        counts_steps: true,
    },
    Step {
        name: "window_and_new_column",
        select: "SELECT *, {n} + max(id) OVER (PARTITION BY id ORDER BY c0) AS c{n} FROM {input}",
        pipe: "EXTEND {n} + max(id) OVER (PARTITION BY id ORDER BY c0) AS c{n}",
        frame: |frame, n| {
            frame.with_column(&column(n), expr("max(id) OVER (PARTITION BY id ORDER BY c0)") + n)
        },
        counts_steps: true,
    },
    Step {
        name: "sort_and_limit",
        select: "SELECT id, c0 + 1 AS c0 FROM {input} ORDER BY id LIMIT 10",
        pipe: "SET c0 = c0 + 1 |> ORDER BY id |> LIMIT 10",
        frame: |frame, _| frame.with_column("c0", col("c0") + 1)?.order_by("id")?.limit(10),
        counts_steps: true,
    },
    Step {
        name: "union",
        select: "SELECT * FROM {input} UNION ALL SELECT {n}, 10 FROM range(1)",
        pipe: "UNION ALL (SELECT {n}, 10 FROM range(1))",
        frame: |frame, n| frame.union(&frame.session().range(1)?.select((lit(n), lit(10)))?),
        counts_steps: true,
    },
    Step {
        name: "union_and_filter",
        select: "SELECT * FROM {input} WHERE id <> -{n} UNION ALL SELECT id, 10 FROM range(1)",
        pipe: "WHERE id <> -{n} |> UNION ALL (SELECT id, 10 FROM range(1))",
        frame: |frame, n| {
            let more = frame.session().range(1)?.select((col("id"), lit(10)))?;
            frame.filter(col("id").ne(-n))?.union(&more)
        },
        counts_steps: true,
    },
];

/// The ids, and column `n` with the ids plus `n`.
fn numbered(frame: &DataFrame, n: i64) -> Result<DataFrame> {
    frame.session().table("ones")?.select((col("id"), (col("id") + n).alias(&column(n))))
}

fn fill(text: &str, n: usize) -> String {
    text.replace("{n}", &n.to_string()).replace("{m}", &n.saturating_sub(1).to_string())
}

/// `text` for each number from 1 to `count`.
fn list(count: usize, separator: &str, text: &str) -> String {
    Vec::from_iter((1..=count).map(|n| fill(text, n))).join(separator)
}

fn common_tables(step: &Step, session: &Session, steps: usize) -> Result<DataFrame> {
    let tables =
        list(steps, ", ", &format!("t{{n}} AS ({})", step.select.replace("{input}", "t{m}")));
    session.sql(&format!("WITH t0 AS (TABLE start), {tables} SELECT * FROM t{steps}"))
}

fn subqueries(step: &Step, session: &Session, steps: usize) -> Result<DataFrame> {
    let (before, after) = step.select.split_once("{input}").unwrap_or_default();
    let opening = String::from_iter((1..=steps).rev().map(|n| fill(before, n) + "("));
    session.sql(&format!("{opening}TABLE start{}", list(steps, "", &format!("){after}"))))
}

fn pipes(step: &Step, session: &Session, steps: usize) -> Result<DataFrame> {
    /// One chain may have 4,096 pipe operators, and a step has up to three.
    const STEPS_OF_A_CHAIN: usize = 1024;
    let pipes = Vec::from_iter((1..=steps).map(|n| fill(step.pipe, n)));
    let chain = |(before, pipes): (usize, &[String])| {
        format!("p{} AS (FROM p{before} |> {})", before + 1, pipes.join(" |> "))
    };
    let chains = Vec::from_iter(pipes.chunks(STEPS_OF_A_CHAIN).enumerate().map(chain));
    session.sql(&format!("WITH p0 AS (TABLE start), {} TABLE p{}", chains.join(", "), chains.len()))
}

fn views(kind: &str, step: &Step, session: &Session, steps: usize) -> Result<DataFrame> {
    session.sql(&format!("CREATE OR REPLACE {kind} v0 AS TABLE start"))?;
    let create =
        format!("CREATE OR REPLACE {kind} v{{n}} AS {}", step.select.replace("{input}", "v{m}"));
    (1..=steps).try_for_each(|n| session.sql(&fill(&create, n)).map(drop))?;
    session.sql(&format!("SELECT * FROM v{steps}"))
}

fn frames(step: &Step, session: &Session, steps: usize) -> Result<DataFrame> {
    (1..=steps as i64).try_fold(session.table("start")?, |frame, n| (step.frame)(&frame, n))
}

type Chain = fn(&Step, &Session, usize) -> Result<DataFrame>;

const CHAINS: [(&str, Chain); 6] = [
    ("common_tables", common_tables),
    ("subqueries", subqueries),
    ("pipes", pipes),
    ("frames", frames),
    ("temporary_views", |step, session, steps| views("TEMP VIEW", step, session, steps)),
    ("stored_views", |step, session, steps| views("VIEW", step, session, steps)),
];

type Text = fn(usize) -> String;

/// The queries that are wide and not deep. Each counts its steps.
const WIDE: [(&str, Text); 16] = [
    ("select_list", |n| format!("SELECT {} FROM start", list(n, ", ", "id + {n}"))),
    ("lateral_aliases", |n| format!("SELECT {} FROM start", list(n, ", ", "c{m} + 1 AS c{n}"))),
    ("aggregates", |n| format!("SELECT {} FROM start GROUP BY id", list(n, ", ", "sum(c0 + {n})"))),
    ("grouping_keys", |n| {
        format!("SELECT count(*), {} FROM start GROUP BY ALL", list(n, ", ", "id + {n}"))
    }),
    ("windows", |n| {
        format!("SELECT {} FROM start", list(n, ", ", "sum(c0 + {n}) OVER (PARTITION BY id)"))
    }),
    ("case", |n| {
        let branches = list(n, " ", "WHEN id = -{n} THEN {n}");
        format!("SELECT CASE {branches} ELSE id + {n} END FROM start")
    }),
    ("values_rows", |n| format!("VALUES (0, 45), {}", list(n, ", ", "({n}, 10)"))),
    ("values_columns", |n| format!("VALUES ({})", list(n, ", ", "45 + 10 * {n}"))),
    ("struct_star", |n| {
        let fields = list(n, ", ", "'f{n}', id + {n}");
        format!("SELECT s.* FROM (SELECT named_struct({fields}) AS s FROM start)")
    }),
    ("struct_fields", |n| {
        let (fields, names) = (list(n, ", ", "'f{n}', id + {n}"), list(n, ", ", "s.f{n}"));
        format!("SELECT {names} FROM (SELECT named_struct({fields}) AS s FROM start)")
    }),
    ("union_under_in", |n| {
        let items = list(n, ", ", "{n}0");
        format!("SELECT * FROM ({}) WHERE id IN ({items}) OR id < 10", long_union(n))
    }),
    ("union_under_filters", |n| {
        format!("SELECT * FROM ({}) WHERE {}", long_union(n), list(n, " AND ", "id <> -{n}"))
    }),
    ("joins", |n| {
        let joins = list(n, " ", "JOIN ones t{n} ON t{n}.id = t{m}.id");
        format!("SELECT c0 + {n} * t{n}.one FROM start t0 {joins}")
    }),
    ("joins_in_where", |n| {
        let (tables, keys) = (list(n, ", ", "ones t{n}"), list(n, " AND ", "t{n}.id = t{m}.id"));
        format!("SELECT c0 + {n} * t{n}.one FROM start t0, {tables} WHERE {keys}")
    }),
    ("scalar_subqueries", |n| {
        format!("SELECT {} FROM start", list(n, ", ", "id + (SELECT max(one * {n}) FROM ones)"))
    }),
    ("nested_in_subqueries", |n| {
        let opening = list(n, "", "SELECT id FROM ones WHERE id IN (");
        format!("SELECT id + {n} FROM ({opening}SELECT id FROM ones{})", ")".repeat(n))
    }),
];

fn long_union(branches: usize) -> String {
    let more = list(branches, " UNION ALL ", "SELECT id, 10 FROM start WHERE id = {n} % 10");
    format!("TABLE start UNION ALL {more}")
}

pub fn shapes() -> Vec<Shape> {
    let mut shapes = Vec::new();
    for (chain_name, chain) in CHAINS {
        shapes.extend(STEPS.into_iter().map(|step| Shape {
            name: format!("{chain_name}/{}", step.name),
            counts_steps: step.counts_steps,
            make: Box::new(move |session, steps| chain(&step, session, steps)),
        }));
    }
    shapes.extend(WIDE.map(|(name, text)| Shape {
        name: format!("wide/{name}"),
        counts_steps: true,
        make: Box::new(move |session, steps| session.sql(&text(steps))),
    }));
    shapes
}

/// Runs the query of a shape, and fails unless the sum of its last column is right.
pub fn check_answer(shape: &Shape, query: &DataFrame, steps: usize) -> Result<()> {
    use firesteel::arrow_array::cast::AsArray;
    use firesteel::arrow_array::types::{Int32Type, Int64Type};

    let mut sum = 0;
    for batch in query.collect()? {
        let last = batch.column(batch.num_columns() - 1);
        sum += match last.as_primitive_opt::<Int32Type>() {
            Some(values) => values.iter().flatten().map(i64::from).sum::<i64>(),
            None => last.as_primitive::<Int64Type>().iter().flatten().sum(),
        };
    }
    assert_eq!(sum, 45 + if shape.counts_steps { 10 * steps as i64 } else { 0 }, "{}", shape.name);
    Ok(())
}
