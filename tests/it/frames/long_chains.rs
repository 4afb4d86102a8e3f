//! Frames and columns that loops have built.

use firesteel::functions::*;
use firesteel::{Column, DataFrame, Engine, Result};

use super::ordered;
use crate::support::{class_of, session};

fn chain(steps: i32, step: impl Fn(&DataFrame, i32) -> Result<DataFrame>) -> Result<DataFrame> {
    let first = session(Engine::Interpreted).range(2)?;
    (0..steps).try_fold(first, |frame, number| step(&frame, number))
}

#[test]
fn a_thousand_new_columns() -> Result<()> {
    let wide = chain(1000, |frame, n| frame.with_column(&format!("c{n}"), col("id") + n))?;
    assert_eq!(wide.collect()?[0].num_columns(), 1001);
    assert_eq!(ordered(wide.agg((sum("c0"), sum("c999")))), "1 1999");
    Ok(())
}

#[test]
fn a_thousand_changes_of_one_column() -> Result<()> {
    let changed = chain(1000, |frame, _| frame.with_column("id", frame.col("id") + 1))?;
    assert_eq!(ordered(changed.agg(sum("id"))), "2001");
    Ok(())
}

#[test]
fn a_thousand_filters_on_a_column_of_the_first_frame() -> Result<()> {
    let first = session(Engine::Interpreted).range(1002)?;
    let step = |frame: DataFrame, n| frame.filter(first.col("id").ne(n));
    assert_eq!(ordered((1..=1000).try_fold(first.clone(), step)?.agg(sum("id"))), "1001");
    Ok(())
}

#[test]
fn a_thousand_unions() -> Result<()> {
    let all = chain(1000, |frame, n| {
        let more = frame.session().range(1)?.select((col("id") + n).alias("id"))?;
        if n % 2 == 0 { frame.union_by_name(&more) } else { more.union(frame) }
    })?;
    assert_eq!(ordered(all.agg((count("*"), sum("id")))), "1002 499501");
    Ok(())
}

#[test]
fn a_long_condition_stays_flat() -> Result<()> {
    let any = (0..5000).map(|n| col("id").eq(n * 2)).reduce(Column::or).unwrap();
    assert_eq!(session(Engine::Interpreted).range(10)?.filter(any)?.count()?, 5);
    Ok(())
}

#[test]
fn what_is_past_the_limits_is_refused() -> Result<()> {
    let deepest = chain(9999, |frame, _| frame.alias("again"))?;
    assert_eq!(deepest.count()?, 2);
    let tall = (0..100_000).fold(col("id"), |column, _| -column);
    for outcome in [
        deepest.limit(1),
        chain(40, |frame, _| frame.union(frame)),
        chain(0, |it, _| Ok(it.clone()))?.select(tall),
    ] {
        assert_eq!(class_of(outcome), "FAILED_TO_PARSE_TOO_COMPLEX");
    }
    Ok(())
}
