//! Joins and set operations.

use firesteel::functions::*;
use firesteel::{DataFrame, Engine, Result};

use super::{names, people, sorted, values};
use crate::support::{class_of, session};

fn sides() -> [DataFrame; 2] {
    let session = session(Engine::Auto);
    ["(1, 'a'), (2, 'b')", "(2, 'B'), (3, 'C')"].map(|rows| values(&session, "id, name", rows))
}

#[test]
fn every_kind_of_join_on_names() {
    let [left, right] = sides();
    let cases = [
        ("inner", "2 b B"),
        ("left", "1 a NULL; 2 b B"),
        ("RIGHT_OUTER", "2 b B; 3 NULL C"),
        ("outer", "1 a NULL; 2 b B; 3 NULL C"),
        ("left_semi", "2 b"),
        ("anti", "1 a"),
    ];
    for (how, expected) in cases {
        assert_eq!(sorted(left.join(&right, "id", how)), expected);
    }
    assert_eq!(left.cross_join(&broadcast(&right).unwrap()).unwrap().count().unwrap(), 4);
    assert_eq!(class_of(left.join(&right, "id", "sideways")), "UNSUPPORTED_JOIN_TYPE");
    assert_eq!(class_of(left.join(&right, "key", "inner")), "UNRESOLVED_USING_COLUMN_FOR_JOIN");
    assert_eq!(class_of(left.join(&people(), "id", "inner")), "SESSION_NOT_SAME");
}

#[test]
fn a_frames_column_stays_its_own_after_a_join() -> Result<()> {
    let [left, right] = sides();
    let joined = left.join(&right, (left.col("id") + 1).eq(right.col("id")), "inner")?;
    assert_eq!(class_of(joined.select("name")), "AMBIGUOUS_REFERENCE");
    assert_eq!(sorted(joined.select((right.col("name"), left.col("*")))), "B 1 a; C 2 b");
    let later = joined.with_column("n", 0)?.drop(right.col("id"))?.sort("n")?.distinct()?;
    assert_eq!(
        sorted(later.filter(right.col("name").eq("C"))?.select(("id", left.col("name")))),
        "2 b"
    );
    assert_eq!(sorted(joined.na().fill("-")?.select(right.col("name"))), "B; C");

    let merged = left.join(&right, "id", "full")?;
    let keys = merged.with_column("n", 0)?.select(("id", left.col("id"), right.col("id")));
    assert_eq!(sorted(keys), "1 1 NULL; 2 2 2; 3 NULL 3");
    Ok(())
}

#[test]
fn a_frame_is_joined_with_itself() -> Result<()> {
    let people = people();
    let (a, b) = (people.alias("a")?, people.alias("b")?);
    let mates =
        a.join(&b, (a.col("team").eq(b.col("team")), col("a.id").lt(col("b.id"))), "inner")?;
    assert_eq!(sorted(mates.select((a.col("name"), "b.name"))), "Ada Bo");
    assert_eq!(class_of(mates.select(people.col("name"))), "AMBIGUOUS_COLUMN_REFERENCE");

    let adults = people.filter("age >= 18")?;
    let younger = people.join(&adults, people.col("age").lt(adults.col("age")), "inner")?;
    let pairs = younger.select((people.col("name"), adults.col("name")));
    assert_eq!(sorted(pairs), "Ada Di; Bo Ada; Bo Di");

    let same_id = people.col("id").eq(people.col("id"));
    assert_eq!(people.join(&people, &same_id, "inner")?.count()?, 4);
    assert_eq!(adults.join(&people, &same_id, "inner")?.count()?, 2);
    let unclear = people.join(&people, people.col("id").lt(people.col("age")), "inner");
    assert_eq!(class_of(unclear), "AMBIGUOUS_COLUMN_REFERENCE");
    // Only one side has this column, so it is compared with itself.
    assert_eq!(people.join(&people.session().range(3)?, &same_id, "inner")?.count()?, 12);
    Ok(())
}

#[test]
fn set_operations() -> Result<()> {
    let session = session(Engine::Auto);
    let (left, right) = (values(&session, "n", "1, 1, 1, 2"), values(&session, "m", "1L, 1L, 3L"));
    assert_eq!(sorted(left.union(&right)?.filter(left.col("n").gt(1))), "2; 3");
    assert_eq!(sorted(left.intersect(&right)), "1");
    assert_eq!(sorted(left.intersect_all(&right)), "1; 1");
    assert_eq!(sorted(left.except(&right)), "2");
    assert_eq!(sorted(left.except_all(&right)), "1; 2");
    assert_eq!(class_of(left.union(&right.with_column("more", 1)?)), "NUM_COLUMNS_MISMATCH");
    Ok(())
}

#[test]
fn union_by_name_matches_columns_and_fields() {
    let session = session(Engine::Auto);
    let left = values(&session, "n, s", "(1, array(named_struct('a', 1, 'b', 2)))");
    let right = values(&session, "S, n", "(array(named_struct('b', 4, 'a', 3), NULL), 2.5)");
    assert_eq!(sorted(left.union_by_name(&right)), "1.0 [{1, 2}]; 2.5 [{3, 4}, null]");

    let other = values(&session, "s, extra", "(array(named_struct('c', 'x', 'a', 5)), true)");
    let padded = left.union_by_name_allow_missing(&other);
    assert_eq!(names(padded.clone()), "n, s, extra");
    assert_eq!(sorted(padded), "1 [{1, 2, null}] NULL; NULL [{5, null, x}] true");
    assert_eq!(class_of(left.union_by_name(&other)), "UNRESOLVED_COLUMN_AMONG_FIELD_NAMES");
    assert_eq!(class_of(left.union_by_name(&other.to_df(["s", "n"]).unwrap())), "FIELD_NOT_FOUND");
    assert_eq!(
        class_of(left.union_by_name(&other.to_df(["s", "S"]).unwrap())),
        "COLUMN_ALREADY_EXISTS"
    );
}
