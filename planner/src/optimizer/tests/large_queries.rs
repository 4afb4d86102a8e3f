//! Queries that would take forever if some rule were quadratic or worse.

use firesteel_plan::logical::{Node, Plan};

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
