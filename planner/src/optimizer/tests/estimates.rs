//! Estimates are near the true counts for uniform, independent data.

use super::SHOP;
use crate::estimate::Estimator;
use crate::optimize;
use crate::testing::analyzed;

#[track_caller]
fn assert_rows(tables: &str, sql: &str, expected: f64) {
    let (plan, context) = analyzed(tables, sql);
    let rows = Estimator::new(&context).rows(&optimize(plan, &mut context.clone()).unwrap());
    assert!((0.8..1.25).contains(&(rows / expected)), "{rows} rows, not {expected}, for {sql}");
}

#[test]
fn two_bounds_make_one_range() {
    assert_rows(SHOP, "SELECT * FROM lines WHERE amount > 20 AND amount <= 25", 100_000.0);
}

#[test]
fn filters_on_both_sides_of_a_foreign_key_multiply() {
    let sql = "SELECT * FROM lines JOIN products ON product = id WHERE kind = 1 AND amount = 7";
    assert_rows(SHOP, sql, 1e6 / 100.0 / 50.0);
}

#[test]
fn a_foreign_key_without_counts_finds_one_row() {
    let tables = "
        parents(id bigint min 1 max 4000) rows 1000
        children(parent bigint min 1 max 4000) rows 4100";
    assert_rows(tables, "SELECT * FROM children JOIN parents ON parent = id", 4100.0);
}

#[test]
fn a_composite_key_finds_one_row() {
    let tables = "
        stock(shop int distinct 100, product int distinct 2000) rows 8000
        sales(shop int distinct 100, product int distinct 2000) rows 60000";
    assert_rows(tables, "SELECT * FROM sales JOIN stock USING (shop, product)", 60_000.0);
}

#[test]
fn an_equality_that_closes_a_cycle_filters() {
    let sql = "SELECT * FROM lines, orders o, customers c, products p
               WHERE ord = o.id AND customer = c.id AND product = p.id AND kind = land";
    assert_rows(SHOP, sql, 1e6 / 100.0);
}

#[test]
fn a_semi_join_keeps_the_share_of_keys_that_it_has() {
    let sql = "SELECT * FROM orders WHERE customer IN (SELECT id FROM customers WHERE land = 3)";
    assert_rows(SHOP, sql, 100_000.0 / 20.0);
}

#[test]
fn keys_from_one_table_make_no_more_groups_than_it_has_rows() {
    let sql = "SELECT DISTINCT name, city FROM orders JOIN customers c ON customer = c.id";
    assert_rows(SHOP, sql, 10_000.0);
}
