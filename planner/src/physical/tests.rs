use firesteel_types::Settings;

use crate::testing::analyzed;
use crate::{PhysicalPlan, QueryContext, explain, optimize, plan_physical};

const TABLES: &str = "
    sales(item int not null distinct 10000 min 1 max 10000, shop bigint distinct 100 min 1 max 100, \
        units int not null min 1 max 50, price decimal(12,2) not null min 0 max 99999, \
        weight double, channel string values mail|shop|web) rows 1000000
    items(id int unique min 1 max 10000, size int not null distinct 100 min 1 max 100, name string, \
        colour string not null values blue|green|red) rows 10000
    shops(id bigint unique min 1 max 100, city string) rows 100
    files(a int, b string, c int) rows 5000 pushdown
    unknown(k int, amount decimal(12,2), n bigint)";

pub fn planned(sql: &str, configure: fn(&mut Settings)) -> (PhysicalPlan, QueryContext) {
    let (plan, mut context) = analyzed(TABLES, sql);
    configure(&mut context.settings);
    let plan = optimize(plan, &mut context).unwrap();
    (plan_physical(&plan, &context).unwrap(), context)
}

pub fn without_broadcast(settings: &mut Settings) {
    settings.set("spark.sql.autoBroadcastJoinThreshold", "-1").unwrap();
}

/// Numbers the columns as they appear, so that a snapshot does not depend on earlier phases.
pub fn renumbered(text: &str) -> String {
    let (mut pieces, mut seen) = (text.split('#'), Vec::new());
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |text, piece| {
        let (id, rest) = piece.split_at(piece.bytes().take_while(u8::is_ascii_digit).count());
        if !seen.contains(&id) {
            seen.push(id);
        }
        format!("{text}#{}{rest}", seen.iter().position(|known| *known == id).unwrap())
    })
}

fn explained(sql: &str, configure: fn(&mut Settings)) -> String {
    renumbered(&explain::physical(&planned(sql, configure).0))
}

#[track_caller]
fn assert_has(sql: &str, configure: fn(&mut Settings), wanted: &str) {
    let text = explained(sql, configure);
    assert!(text.contains(wanted), "no {wanted} in\n{text}");
}

#[test]
fn the_smaller_side_builds_whatever_the_kind() {
    for (join, kind) in
        [("LEFT", "LeftOuter"), ("FULL", "FullOuter"), ("SEMI", "LeftSemi"), ("ANTI", "LeftAnti")]
    {
        let small_left = format!("SELECT name FROM items {join} JOIN sales ON id = item");
        assert_has(&small_left, |_| {}, &format!("BroadcastHashJoin BuildLeft, {kind}"));
        let small_right = format!("SELECT units, 1 FROM sales {join} JOIN items ON size = item");
        assert_has(&small_right, |_| {}, &format!("BroadcastHashJoin BuildRight, {kind}"));
    }
}

#[test]
fn a_table_is_broadcast_only_while_its_copies_cost_less_than_a_shuffle() {
    let plan_on = |machines, table: &str| {
        let sql = format!("SELECT units, t.* FROM sales LEFT JOIN {table} t ON id = item");
        let (plan, mut context) = analyzed(TABLES, &sql);
        (context.machines, context.threads) = (machines, 4 * machines);
        let plan = optimize(plan, &mut context).unwrap();
        explain::physical(&plan_physical(&plan, &context).unwrap())
    };
    // A thousand copies of the items are ten times as many rows as the sales, and of the shops a tenth.
    assert!(plan_on(3, "items").contains("BroadcastHashJoin"));
    assert!(plan_on(1000, "items").contains("ShuffledHashJoin"));
    assert!(plan_on(1000, "shops").contains("BroadcastHashJoin"));
}

#[test]
fn a_table_over_the_threshold_is_shuffled_unless_it_has_no_keys() {
    let keyed = "SELECT name, units FROM sales JOIN items ON id = item";
    assert_has(
        keyed,
        |settings| settings.set("spark.sql.autoBroadcastJoinThreshold", "1000").unwrap(),
        "ShuffledHashJoin",
    );
    assert_has(keyed, without_broadcast, "ShuffledHashJoin");
    let unkeyed = "SELECT name, units FROM sales JOIN items ON id < item";
    assert_has(unkeyed, without_broadcast, "BroadcastNestedLoopJoin BuildRight");
}

#[test]
fn the_partition_setting_is_obeyed() {
    let sql = "SELECT item, count(*) FROM sales GROUP BY item";
    assert_has(
        sql,
        |settings| settings.set("spark.sql.shuffle.partitions", "7").unwrap(),
        "hash([item#0], 7)",
    );
}

#[test]
fn groups_that_already_meet_in_a_task_need_no_exchange() {
    let after_join = "SELECT id, sum(units * size) FROM sales JOIN items ON id = item GROUP BY id";
    assert_has(after_join, without_broadcast, "CompleteAggregate");
    let after_limit = "SELECT sum(units) FROM (SELECT units FROM sales LIMIT 5)";
    assert_has(after_limit, |_| {}, "CompleteAggregate");
    // Unmatched rows have a NULL `id` in every partition.
    let padded = "SELECT id, sum(units * size) FROM sales LEFT JOIN items ON id = item GROUP BY id";
    assert!(!explained(padded, without_broadcast).contains("CompleteAggregate"));
}

#[test]
fn a_column_that_only_an_exact_filter_uses_is_not_read() {
    let sql = "SELECT c FROM files WHERE a > 5 AND b IN ('x', 'y') AND c % 2 = 0";
    insta::assert_snapshot!(explained(sql, |_| {}));
}

#[test]
fn a_limit_reaches_a_scan_only_if_the_source_does_all_the_filtering() {
    assert_has("SELECT c FROM files WHERE a > 5 LIMIT 3", |_| {}, "PushedLimit: 3");
    let text = explained("SELECT c FROM files WHERE a % 2 = 0 LIMIT 3", |_| {});
    assert!(!text.contains("PushedLimit"), "{text}");
}

#[test]
fn explain_numbers_the_pipelines_between_exchanges() {
    let sql = "SELECT city, sum(units * id) AS total FROM sales JOIN shops ON shop = id
        WHERE units > (SELECT min(size) FROM items) GROUP BY city ORDER BY total DESC LIMIT 3";
    insta::assert_snapshot!(explained(sql, |_| {}));
}

#[test]
fn explain_cost_shows_the_losers() {
    let (plan, _) = planned("SELECT name FROM sales JOIN items ON id = item", without_broadcast);
    let text = explain::costs(&plan);
    assert_eq!(text.matches("Rejected").count(), 5, "{text}");
    assert_eq!(text.matches("over the broadcast threshold").count(), 2, "{text}");
    assert!(text.contains("rows=1000000"), "{text}");
}
