mod estimates;
mod large_queries;
mod random_queries;
mod reference;
mod rules;

use firesteel_plan::logical::Plan;

use super::executor::{Batch, Optimizer, Rule};
use crate::testing::analyzed;

/// Orders and their lines, with the customers and products that they refer to.
const SHOP: &str = "
    customers(id int not null unique min 1 max 10000, name string, city string distinct 50, land int distinct 20) rows 10000
    orders(id int not null unique min 1 max 100000, customer int not null distinct 10000, day date, note string) rows 100000
    lines(ord int not null distinct 100000, product int distinct 1000, amount int distinct 50 min 1 max 50, price decimal(9,2)) rows 1000000
    products(id int not null unique min 1 max 1000, kind int distinct 100, weight double) rows 1000";

#[test]
fn a_batch_that_never_settles_is_an_error() {
    const RESTLESS: Batch = Batch::Settle {
        name: "restless",
        nodes: &[Rule { name: "copy", apply: |plan, _| Some(Plan::new(plan.node().clone())) }],
        expressions: &[],
    };
    let (plan, context) = analyzed(SHOP, "SELECT 1");
    let outcome = Optimizer::new(&context, &|_| {}).run(&RESTLESS, plan);
    assert_eq!(outcome.is_err(), cfg!(debug_assertions));
}
