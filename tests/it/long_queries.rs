//! Queries that loops have made: their answers, and how the work of planning them grows.

#[path = "../../benches/planning/shapes.rs"]
mod shapes;

use firesteel::functions::*;
use firesteel::{DataFrame, Engine, ExplainMode, Result, Session};

use self::shapes::{Shape, check_answer, create_tables, shapes};
use crate::support::{BACK_ENDS, cells, class_of, session};

/// Enough for a plan to be deep and wide.
const STEPS: usize = 140;

/// Counts allocations, since times vary. Twice the steps make four times as many if the work is
/// quadratic.
fn check_growth(is_chosen: impl Fn(&str) -> bool) -> Result<()> {
    for shape in shapes().iter().filter(|shape| is_chosen(&shape.name)) {
        let [few, many] = [STEPS, 2 * STEPS].map(|steps| allocations(shape, steps));
        let (few, many) = (few?, many?);
        assert!(many < few * 5 / 2, "{}: {few} allocations, and then {many}", shape.name);
    }
    Ok(())
}

fn allocations(shape: &Shape, steps: usize) -> Result<u64> {
    let (session, mut query) = (session(Engine::Interpreted), None);
    create_tables(&session)?;
    let planned = |query: DataFrame| query.explain(ExplainMode::Simple).map(|_| query);
    let counts = allocation_counter::measure(|| {
        query = Some((shape.make)(&session, steps).and_then(planned));
    });
    let query = query.unwrap()?;
    if steps == STEPS {
        check_answer(shape, &query, steps)?;
    }
    Ok(counts.count_total)
}

#[test]
fn chains_of_common_tables() -> Result<()> {
    // The stages of these windows list all columns, since each stores them all.
    check_growth(|name| name.starts_with("common_tables/") && !name.contains("window_and_new"))
}

#[test]
fn chains_of_frames() -> Result<()> {
    check_growth(|name| {
        name.starts_with("frames/") && name.contains("column") && !name.contains("window")
    })
}

#[test]
fn other_chains() -> Result<()> {
    let names =
        ["pipes/filter_and_new_column", "temporary_views/filter_and_change", "stored_views/filter"];
    check_growth(|name| names.contains(&name))
}

#[test]
fn wide_queries() -> Result<()> {
    // A grouping key is compared with the first few hundred others, which are all of them here.
    check_growth(|name| name.starts_with("wide/") && name != "wide/grouping_keys")
}

#[test]
fn no_limit_refuses_two_thousand_steps() -> Result<()> {
    let session = session(Engine::Interpreted);
    create_tables(&session)?;
    let names = ["common_tables/filter", "subqueries/filter", "pipes/filter", "wide/joins"];
    let chosen = shapes().into_iter().filter(|shape| names.contains(&&*shape.name));
    { chosen }.try_for_each(|shape| (shape.make)(&session, 2000).map(drop))
}

#[test]
fn a_filter_above_a_long_chain_reaches_its_scan() -> Result<()> {
    let session = session(Engine::Interpreted);
    create_tables(&session)?;
    let shape = shapes().into_iter().find(|it| it.name == "frames/column_from_last").unwrap();
    let plan =
        (shape.make)(&session, 300)?.filter(col("id").eq(7))?.explain(ExplainMode::Simple)?;
    let scan = plan.lines().find(|line| line.contains("Scan")).unwrap();
    assert!(scan.contains("= 7)"), "{scan}");
    Ok(())
}

#[test]
fn a_view_far_beneath_is_checked_when_it_is_read() -> Result<()> {
    let session = session(Engine::Interpreted);
    session.sql("CREATE TABLE t (c CHAR(3)) USING parquet")?;
    session.sql("CREATE VIEW v0 AS TABLE t")?;
    for n in 1..=20 {
        session.sql(&format!("CREATE VIEW v{n} AS TABLE v{}", n - 1))?;
    }
    assert_eq!(rows(&session.sql("DESCRIBE v20")?)?, ["c|char(3)|NULL"]);
    assert_eq!(class_of(session.sql("CREATE OR REPLACE VIEW v0 AS TABLE v20")), "RECURSIVE_VIEW");
    session.sql("DROP TABLE t")?;
    assert_eq!(class_of(session.sql("TABLE v20")), "TABLE_OR_VIEW_NOT_FOUND");
    Ok(())
}

/// Sorted, and without the columns that only make a table wide.
fn rows(frame: &DataFrame) -> Result<Vec<String>> {
    let names = frame.columns();
    let line = |cells: Vec<String>| {
        let kept = cells.into_iter().zip(&names).filter(|(_, name)| !name.starts_with("idle"));
        Vec::from_iter(kept.map(|(cell, _)| cell)).join("|")
    };
    let mut lines = Vec::from_iter(cells(frame.stream()?)?.into_iter().map(line));
    lines.sort();
    Ok(lines)
}

/// With `wide`, whose columns `id` and `x` have so many idle ones between them, and `other`.
fn with_idle_columns(engine: Engine, count: usize) -> Result<Session> {
    let (session, idle) = (session(engine), (0..count).map(|n| format!("{n} AS idle{n}, ")));
    let idle = String::from_iter(idle);
    session
        .sql(&format!("CREATE TEMP VIEW wide AS SELECT id, {idle} id * 10 AS x FROM range(3)"))?;
    session
        .sql("CREATE TEMP VIEW other AS VALUES (1L, 10L, 'a'), (5L, 20L, 'b') AS t(id, x, y)")?;
    Ok(session)
}

/// The names, types and rows, or the class of the error.
fn outcome(frame: Result<DataFrame>) -> Result<String> {
    let frame = match frame {
        Ok(frame) => frame,
        Err(error) => return Ok(error.class().to_owned()),
    };
    let schema = frame.schema_string();
    let columns = Vec::from_iter(schema.lines().filter(|line| !line.contains("idle")));
    Ok(format!("{columns:?} {:?}", rows(&frame)?))
}

#[test]
fn a_star_means_the_same_over_many_columns() -> Result<()> {
    let queries = [
        "SELECT *, x + 1 AS a, a * 2 AS b FROM wide WHERE id > 0",
        "SELECT x + 1 AS a, * FROM wide",
        "SELECT *, x FROM wide",
        "SELECT x FROM (SELECT *, 1 AS x FROM wide)",
        "SELECT *, count(*) FROM wide",
        "SELECT *, sum(x) OVER (ORDER BY id) + 1 AS s, explode(array(id, x)) AS e FROM wide",
        "SELECT *, rand() < 2 AS r, (SELECT max(y) FROM other o WHERE o.id = w.id) FROM wide w",
        "SELECT w.*, y FROM wide w LEFT JOIN other USING (id)",
        "SELECT y FROM (SELECT w.* FROM wide w JOIN other USING (id))",
        "SELECT *, o.id FROM wide LEFT JOIN other o USING (id)",
        "SELECT o.*, 1 FROM wide LEFT JOIN other o USING (id)",
        "SELECT * FROM wide FULL JOIN other USING (x, id)",
        "SELECT * FROM wide ANTI JOIN other USING (id)",
        "FROM wide JOIN other o USING (id) |> EXTEND y || y AS z |> SELECT z, o.id",
        "SELECT id, (SELECT max(a) FROM (SELECT *, x + o.x AS a FROM wide)) FROM other o",
        "SELECT id FROM other o WHERE EXISTS (SELECT *, 1 FROM wide WHERE x = o.x AND id = o.id)",
    ];
    for engine in BACK_ENDS {
        let (narrow, wide) = (with_idle_columns(engine, 0)?, with_idle_columns(engine, 110)?);
        for query in queries {
            assert_eq!(outcome(wide.sql(query))?, outcome(narrow.sql(query))?, "{query}");
        }
    }
    Ok(())
}

#[test]
fn a_step_means_the_same_over_many_columns() -> Result<()> {
    let steps: [fn(&DataFrame, &DataFrame) -> Result<DataFrame>; 14] = [
        |it, _| it.with_column("a", it.col("x") + 1)?.with_column("X", lit("text")),
        |it, _| it.with_column("a", sum("x")),
        |it, _| it.with_column("a", expr("max(id) OVER (ORDER BY x)"))?.filter(it.col("id").gt(0)),
        |it, _| it.with_column("x", lit(0))?.filter(it.col("x").gt(0)),
        |it, _| it.drop("x")?.filter(col("x").gt(0))?.order_by("id")?.limit(1),
        |it, other| it.join(other, "id", "left")?.with_column("a", other.col("x")),
        |it, other| it.join(other, "x", "inner"),
        |it, _| it.select((col("*"), (it.col("x") + 1).alias("a")))?.filter(it.col("id").gt(0)),
        |it, _| it.select((col("*"), count(lit(1)))),
        |it, other| it.join(other, "id", "left")?.select((col("*"), lit(1)))?.drop(other.col("x")),
        |it, _| it.with_column_renamed("x", "a")?.with_column("x", it.col("x") + 1)?.drop("id"),
        |it, other| it.join(other, "id", "left")?.drop(("x", "missing"))?.drop("id"),
        |it, other| {
            it.join(other, it.col("id").eq(other.col("id")), "left")?.filter(col("x").gt(0))
        },
        |it, other| it.join(other, "id", "full")?.with_column("id", col("id") + 1),
    ];
    let sessions = [0, 110].map(|count| with_idle_columns(Engine::Interpreted, count).unwrap());
    for (number, step) in steps.into_iter().enumerate() {
        let [narrow, wide] =
            sessions.each_ref().map(|it| outcome(step(&it.table("wide")?, &it.table("other")?)));
        assert_eq!(wide?, narrow?, "step {number}");
    }
    Ok(())
}
