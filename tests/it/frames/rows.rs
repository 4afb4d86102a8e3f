//! Filters, sorts, groups, missing values, samples and actions.

use firesteel::functions::*;
use firesteel::{DataFrame, Engine, Literal, Result};

use super::{names, ordered, people, sorted, values};
use crate::support::{class_of, session};

#[test]
fn rows_are_filtered_sorted_and_cut() -> Result<()> {
    let people = people();
    let ids = |frame: Result<DataFrame>| ordered(frame.unwrap().select("id"));
    assert_eq!(ids(people.filter("age > 20")?.sort(desc("id"))), "4; 1");
    assert_eq!(ids(people.sort("age")), "3; 2; 1; 4");
    assert_eq!(
        ids(people.order_by((col("team").desc_nulls_first(), col("age").asc()))),
        "4; 3; 2; 1"
    );
    assert_eq!(ids(people.sort(col("age").asc_nulls_last())?.offset(1)?.limit(2)), "1; 4");
    assert_eq!(sorted(people.select("team")?.distinct()), "10; 20; NULL");
    Ok(())
}

#[test]
fn a_filter_or_a_sort_may_use_what_was_left_out() -> Result<()> {
    let people = people();
    let named = people.select(upper("name").alias("id"))?.with_column_renamed("id", "loud")?;
    assert_eq!(ordered(named.filter("age > 20")?.sort(desc("age"))), "DI; ADA");
    // The nearest column of a name counts, and a frame's own is still its own.
    assert_eq!(ordered(named.filter("id = 'BO'")), "BO");
    assert_eq!(ordered(named.filter(people.col("id").eq(3))), "CY");
    assert_eq!(class_of(named.filter("age > 20")?.select("age")), "UNRESOLVED_COLUMN");
    for closed in [named.distinct()?, named.alias("n")?, people.select(max("id"))?] {
        assert_eq!(class_of(closed.filter("age > 20")), "UNRESOLVED_COLUMN");
    }
    let teams = people.group_by("team").count()?;
    assert_eq!(ordered(teams.sort(sum("id").desc())?.limit(1)), "NULL 1");
    assert_eq!(ordered(teams.filter(min("age").lt(18))), "10 2");
    assert_eq!(class_of(teams.filter("age > 20")), "UNRESOLVED_COLUMN");
    Ok(())
}

#[test]
fn drop_duplicates_keeps_whole_rows() -> Result<()> {
    let numbers = session(Engine::Auto).range(20_000)?;
    let odd = when((col("id") % 2).eq(1), col("id"));
    let rows = numbers.select(((col("id") % 7).alias("key"), odd.alias("odd"), "id"))?;
    let kept = rows.drop_duplicates("KEY")?;
    assert_eq!(kept.columns(), rows.columns());
    assert_eq!((kept.count()?, kept.intersect(&rows)?.count()?), (7, 7));
    assert_eq!(kept.filter(rows.col("id").ge(0))?.count()?, 7);
    assert_eq!(rows.filter("id < 0")?.drop_duplicates(())?.count()?, 0);
    assert_eq!(class_of(rows.drop_duplicates("absent")), "UNRESOLVED_COLUMN");
    Ok(())
}

#[test]
fn groups_rollups_and_cubes() -> Result<()> {
    let people = people().filter("team IS NOT NULL")?.with_column("odd", col("id") % 2)?;
    assert_eq!(sorted(people.group_by("team").agg((sum("id"), max("name")))), "10 3 Bo; 20 3 Cy");
    assert_eq!(sorted(people.group_by((lit(7), col("odd").alias("o"))).count()), "7 0 1; 7 1 2");
    assert_eq!(names(people.group_by("name").sum(["id", "age"])), "name, sum(id), sum(age)");
    assert_eq!(names(people.select(["name", "id"])?.group_by("name").avg(())), "name, avg(id)");
    let rollup = "10 0 1; 10 1 1; 10 NULL 2; 20 1 1; 20 NULL 1; NULL NULL 3";
    assert_eq!(sorted(people.rollup(["team", "odd"]).count()), rollup);
    let cube = people.cube(["team", "odd"]).agg(grouping_id().alias("set"))?;
    assert_eq!(sorted(cube.group_by("set").count()), "0 3; 1 2; 2 2; 3 1");
    let sets = people.grouping_sets([vec!["odd"], vec![]], ["team", "odd"]).max("id");
    assert_eq!(sorted(sets), "NULL 0 2; NULL 1 3; NULL NULL 3");
    Ok(())
}

#[test]
fn a_pivot_groups_by_its_keys_only() -> Result<()> {
    let people = people();
    let by_parity = people.group_by((col("id") % 2).alias("odd"));
    let found = by_parity.clone().pivot("team").sum("id");
    assert_eq!(names(found.clone()), "odd, null, 10, 20");
    assert_eq!(sorted(found), "0 4 2 NULL; 1 NULL 1 3");
    let given = people.group_by("team").pivot_values("name", ["Cy", "Ada"]);
    let given = given.agg((min("id").alias("id"), max("team").alias("team")));
    assert_eq!(names(given.clone()), "team, Cy_id, Cy_team, Ada_id, Ada_team");
    assert_eq!(sorted(given?.filter("team > 0")), "10 NULL NULL 1 10; 20 3 20 NULL NULL");

    assert_eq!(class_of(people.cube("id").pivot("team").count()), "UNSUPPORTED_FEATURE");
    people.session().set("spark.sql.pivotMaxValues", "2")?;
    assert!(by_parity.pivot("team").count().unwrap_err().message().contains("more than 2"));
    Ok(())
}

#[test]
fn missing_values_are_dropped_filled_and_replaced() {
    let rows = "(1, 0.1F, 'a'), (NULL, float('NaN'), 'b'), (3, NULL, NULL), (NULL, NULL, NULL)";
    let na = values(&session(Engine::Auto), "n, x, s", rows).na();
    assert_eq!(sorted(na.drop()), "1 0.1 a");
    assert_eq!(sorted(na.drop_all()), "1 0.1 a; 3 NULL NULL; NULL NaN b");
    assert_eq!(sorted(na.drop_below(2)), "1 0.1 a");
    assert_eq!(sorted(na.clone().subset(["n", "x"]).drop_below(1)), "1 0.1 a; 3 NULL NULL");
    assert_eq!(sorted(na.fill(2.5)), "1 0.1 a; 2 2.5 NULL; 2 2.5 b; 3 2.5 NULL");
    let filled = na.clone().subset(["s", "n"]).fill("-").and_then(|it| it.select(["n", "s"]));
    assert_eq!(sorted(filled), "1 a; 3 -; NULL -; NULL b");
    let replaced = na.replace([(0.1, Some(9.0)), (3.0, None), (1.5, Some(0.0))]);
    assert_eq!(sorted(replaced), "1 9.0 a; NULL NULL NULL; NULL NULL NULL; NULL NaN b");
    assert_eq!(class_of(na.fill(Literal::NULL)), "INVALID_PARAMETER_VALUE");
    assert_eq!(class_of(na.subset("absent").drop()), "UNRESOLVED_COLUMN");
}

#[test]
fn describe_and_summary() {
    let rows = "(1, '4', true), (2, 'x', true), (3, '8', false), (NULL, '6', NULL)";
    let frame = values(&session(Engine::Auto), "n, s, flag", rows);
    assert_eq!(names(frame.describe()), "summary, n, s");
    assert_eq!(
        ordered(frame.describe()),
        "count 3 4; mean 2.0 6.0; stddev 1.0 2.0; min 1 4; max 3 x"
    );
    assert_eq!(ordered(frame.summary(&["50%", "count_distinct"])), "50% 2 6.0; count_distinct 3 4");
    assert_eq!(frame.summary(&[]).unwrap().count().unwrap(), 8);
    assert_eq!(ordered(frame.select("flag").unwrap().summary(&["min"])), "min");
    assert_eq!(class_of(frame.summary(&["101%"])), "CANNOT_PARSE_STATISTIC_AS_PERCENTILE");
    assert_eq!(class_of(frame.summary(&["median"])), "UNRECOGNIZED_STATISTIC");
}

/// The bounds are five standard deviations from the means.
#[test]
fn samples_have_their_share_of_the_rows() -> Result<()> {
    let numbers = session(Engine::Auto).range(10_000)?;
    let sample = numbers.sample(0.1, 7)?;
    assert!((850..1150).contains(&sample.count()?));
    assert_eq!(sorted(Ok(sample)), sorted(numbers.sample(0.1, 7)));
    assert_eq!(
        (numbers.sample(0.0, None)?.count()?, numbers.sample(1.0, None)?.count()?),
        (0, 10_000)
    );

    let copies = numbers.sample_with_replacement(2.0, 7)?;
    assert_eq!(copies.columns(), ["id"]);
    assert!((19_290..20_710).contains(&copies.count()?));
    // A row is left out with the chance e^-2.
    assert!((8475..8820).contains(&copies.distinct()?.count()?));
    assert_eq!(numbers.sample_with_replacement(0.0, 7)?.count()?, 0);
    assert_eq!(class_of(numbers.sample(1.5, 7)), "INVALID_TABLESAMPLE_FRACTION");

    let repeated = numbers.select(col("id") % 2)?;
    let parts = repeated.random_split(&[3.0, 1.0], 7)?;
    assert!((7280..7720).contains(&parts[0].count()?));
    assert_eq!(
        sorted(parts[0].union(&parts[1])?.group_by(parts[0].col("*")).count()),
        "0 5000; 1 5000"
    );
    assert_eq!(class_of(numbers.random_split(&[1.0, -1.0], 7)), "INVALID_PARAMETER_VALUE");
    Ok(())
}

#[test]
fn partitions_keep_the_rows() -> Result<()> {
    let numbers = session(Engine::Auto).range(1000)?;
    let by_key = numbers.repartition_by(3, col("id") % 5)?;
    for frame in
        [numbers.repartition(4)?, numbers.coalesce(1)?, by_key.sort_within_partitions("id")?]
    {
        assert_eq!(ordered(frame.agg((count("*"), sum("id")))), "1000 499500");
    }
    assert_eq!(class_of(numbers.repartition(0)), "INVALID_PARAMETER_VALUE");
    assert_eq!(class_of(numbers.repartition_by(None, "absent")), "UNRESOLVED_COLUMN");
    Ok(())
}

#[test]
fn actions_read_no_more_than_they_need() -> Result<()> {
    let session = session(Engine::Auto);
    let endless = session.range_step(5, 1 << 50, 2)?;
    assert_eq!(endless.take(3)?.iter().map(|batch| batch.num_rows()).sum::<usize>(), 3);
    assert_eq!(endless.first()?.map(|row| row.num_rows()), Some(1));
    assert!(endless.show_string(1)?.ends_with("|  5 |\n+----+\nonly the first 1 row\n"));
    assert!(!endless.is_empty()? && endless.limit(0)?.is_empty()?);

    endless.create_temp_view("endless")?;
    let listed = session.sql("SHOW TABLES")?.filter(col("isTemporary"))?.select("tableName");
    assert_eq!(ordered(listed), "endless");
    Ok(())
}
