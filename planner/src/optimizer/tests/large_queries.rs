//! Queries that would take forever if some rule were quadratic or worse.

use firesteel_plan::Expr;
use firesteel_plan::logical::{Hint, Node, Plan};

use super::SHOP;
use crate::optimize;
use crate::testing::analyzed;

fn optimized(sql: &str) -> Plan {
    let (plan, context) = analyzed(SHOP, sql);
    optimize(plan, &mut context.clone()).unwrap()
}

fn list(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

#[test]
fn many_ors_become_one_in() {
    let ors = list(10_000, " OR ", |n| format!("amount = {n}"));
    let plan = optimized(&format!("SELECT * FROM lines WHERE {ors}"));
    assert!(plan.any(&mut |node| node.expressions().iter().any(|test| test.args.len() == 10_001)));
}

#[test]
fn a_filter_picks_one_of_many_union_branches() {
    let union = list(3000, " UNION ALL ", |n| format!("SELECT {n} AS n, id FROM orders"));
    let plan = optimized(&format!("SELECT id FROM ({union}) WHERE n = 7"));
    assert!(!plan.any(&mut |node| matches!(node.node(), Node::Union { .. })));
}

#[test]
fn a_long_chain_of_joins_gets_no_cross_product() {
    let tables = list(80, ", ", |n| format!("orders o{n}"));
    let keys = list(79, " AND ", |n| format!("o{n}.customer = o{}.id", n + 1));
    let plan = optimized(&format!("SELECT count(*) FROM {tables} WHERE {keys}"));
    assert!(!plan.any(&mut |node| {
        matches!(node.node(), Node::Join { condition, .. } if condition.as_equality().is_none())
    }));
}

#[test]
fn nested_not_ins_do_not_double_the_plan_each() {
    let mut sql = "SELECT product FROM lines".to_owned();
    for _ in 0..30 {
        sql = format!("SELECT product FROM lines WHERE amount NOT IN ({sql})");
    }
    assert!(crate::explain::logical(&optimized(&sql)).lines().count() < 1000);
}

#[test]
fn a_value_that_doubles_in_each_projection_is_not_inlined() {
    let mut sql = "SELECT amount AS x FROM lines".to_owned();
    for _ in 0..50 {
        sql = format!("SELECT x + x AS x FROM ({sql})");
    }
    let plan = optimized(&format!("SELECT x FROM ({sql}) WHERE x > 0"));
    assert!(crate::explain::logical(&plan).len() < 20_000);
}

/// The last of `steps` common tables, each of which is `select` from the one before.
fn chain(steps: usize, select: impl Fn(usize) -> String) -> String {
    let tables = list(steps, ", ", |n| format!("t{} AS ({})", n + 1, select(n)));
    format!("WITH t0 AS (SELECT ord, amount AS c0 FROM lines), {tables} SELECT * FROM t{steps}")
}

/// The parts of all its expressions.
fn size(plan: &Plan) -> usize {
    let mut size = 0;
    plan.any(&mut |node| {
        size += node.expressions().into_iter().map(Expr::size).sum::<usize>();
        false
    });
    size
}

#[test]
fn filters_do_not_take_a_whole_chain_of_projections_with_them() {
    let select = |n| format!("SELECT ord, c0 + 1 AS c0 FROM t{n} WHERE c0 > {n}");
    let [few, many] = [200, 400].map(|steps| size(&optimized(&chain(steps, select))));
    assert!(many < few * 5 / 2, "{few} and then {many}");
}

#[test]
fn a_chain_that_adds_columns_does_not_list_them_at_each_step() {
    let select = |n| format!("SELECT *, c{n} + 1 AS c{} FROM t{n}", n + 1);
    let [few, many] = [300, 600].map(|steps| size(&optimized(&chain(steps, select))));
    assert!(many < few * 2, "{few} and then {many}");
}

#[test]
fn columns_that_do_not_use_one_another_are_one_projection() {
    let plan = optimized(&chain(300, |n| format!("SELECT *, c0 + {n} AS c{} FROM t{n}", n + 1)));
    assert!(matches!(plan.inputs()[0].node(), Node::Scan { .. }));
}

#[test]
fn a_long_list_stays_above_a_long_union_and_a_short_term_goes_below() {
    let union = list(200, " UNION ALL ", |n| format!("SELECT {n} AS n, id FROM orders"));
    let items = list(1000, ", ", |n| (3 * n).to_string());
    let plan = optimized(&format!("SELECT id FROM ({union}) WHERE id IN ({items}) AND n > 0"));
    assert!(size(&plan) < 2000);
    assert!(plan.any(&mut |node| node.inputs().len() == 199));
    assert!(
        plan.any(&mut |node| matches!(node.node(), Node::Hint { hint: Hint::Coalesce(_), .. }))
    );
}

#[test]
fn each_join_of_a_very_long_list_of_tables_gets_its_keys() {
    let tables = list(300, ", ", |n| format!("orders o{n}"));
    let keys = list(299, " AND ", |n| format!("o{n}.customer = o{}.id", n + 1));
    let plan = optimized(&format!("SELECT count(*) FROM {tables} WHERE {keys}"));
    assert!(!plan.any(&mut |node| {
        matches!(node.node(), Node::Join { condition, .. } if condition.as_equality().is_none())
    }));
}
