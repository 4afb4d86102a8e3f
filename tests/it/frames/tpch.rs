//! TPC-H's queries 1, 3 and 13 get the same optimized plans through the API as in SQL.

use firesteel::functions::*;
use firesteel::{Column, DataFrame, Engine, ExplainMode, Literal, Result, Session};

use super::ordered;
use crate::support::{run, session};

fn tables() -> Session {
    let session = session(Engine::Auto);
    let tables = [
        "customer USING parquet AS SELECT id AS c_custkey,
           elt(int(id % 2) + 1, 'BUILDING', 'MACHINERY') AS c_mktsegment FROM range(30)",
        "orders USING parquet AS SELECT id AS o_orderkey, id * id % 29 AS o_custkey,
           DATE'1995-01-01' + int(id) AS o_orderdate, 0 AS o_shippriority,
           if(id % 9 = 0, 'special little requests', 'none') AS o_comment FROM range(200)",
        "lineitem USING parquet AS SELECT id div 4 AS l_orderkey,
           CAST(id % 50 AS DECIMAL(15,2)) AS l_quantity, CAST(id AS DECIMAL(15,2)) AS l_extendedprice,
           CAST(id % 10 / 100 AS DECIMAL(15,2)) AS l_discount, CAST(0.04 AS DECIMAL(15,2)) AS l_tax,
           chr(65 + id % 3) AS l_returnflag, chr(70 + id % 2) AS l_linestatus,
           DATE'1995-01-01' + int(id * 2) AS l_shipdate FROM range(800)",
    ];
    for table in tables {
        run(&session, &format!("CREATE TABLE {table}"));
    }
    session
}

/// With the ids of columns counted in the order in which they first occur.
fn optimized_plan(frame: &DataFrame) -> String {
    let text = frame.explain(ExplainMode::Extended).unwrap();
    let (_, plan) = text.split_once("== Optimized Logical Plan ==").unwrap();
    let mut pieces = plan.split("\n\n==").next().unwrap().split('#');
    let (mut renumbered, mut ids) = (pieces.next().unwrap().to_owned(), vec![]);
    for piece in pieces {
        let (id, rest) =
            piece.split_at(piece.find(|c: char| !c.is_ascii_digit()).unwrap_or(piece.len()));
        if !ids.contains(&id) {
            ids.push(id);
        }
        renumbered += &format!("#{}{rest}", ids.iter().position(|known| *known == id).unwrap());
    }
    renumbered
}

#[track_caller]
fn assert_same(frame: DataFrame, sql: &str) {
    let written = frame.session().sql(sql).unwrap();
    let (plan, expected) = (optimized_plan(&frame), optimized_plan(&written));
    assert!(plan == expected && plan.contains("Aggregate"), "{plan}\nis not\n{expected}");
    assert!(!frame.is_empty().unwrap());
    assert_eq!(ordered(Ok(frame)), ordered(Ok(written)));
}

fn discounted_price() -> Column {
    col("l_extendedprice") * (1 - col("l_discount"))
}

#[test]
fn query_1() -> Result<()> {
    let keys = ["l_returnflag", "l_linestatus"];
    let frame = tables()
        .table("lineitem")?
        .filter(col("l_shipdate").le(date_sub(Literal::date(1998, 12, 1)?, 90)))?
        .group_by(keys)
        .agg([
            sum("l_quantity").alias("sum_qty"),
            sum("l_extendedprice").alias("sum_base_price"),
            sum(discounted_price()).alias("sum_disc_price"),
            sum(discounted_price() * (1 + col("l_tax"))).alias("sum_charge"),
            avg("l_quantity").alias("avg_qty"),
            avg("l_extendedprice").alias("avg_price"),
            avg("l_discount").alias("avg_disc"),
            count("*").alias("count_order"),
        ])?
        .sort(keys)?;
    let sql = "
        SELECT l_returnflag, l_linestatus, sum(l_quantity) AS sum_qty,
          sum(l_extendedprice) AS sum_base_price,
          sum(l_extendedprice * (1 - l_discount)) AS sum_disc_price,
          sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS sum_charge,
          avg(l_quantity) AS avg_qty, avg(l_extendedprice) AS avg_price,
          avg(l_discount) AS avg_disc, count(*) AS count_order
        FROM lineitem WHERE l_shipdate <= DATE '1998-12-01' - INTERVAL '90' DAY
        GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus";
    assert_same(frame, sql);
    Ok(())
}

#[test]
fn query_3() -> Result<()> {
    let (session, day) = (tables(), lit(Literal::date(1995, 3, 15)?));
    let buyers = session.table("customer")?.filter(col("c_mktsegment").eq("BUILDING"))?;
    let orders = session.table("orders")?.filter(col("o_orderdate").lt(&day))?;
    let items = session.table("lineitem")?.filter(col("l_shipdate").gt(&day))?;
    let frame = buyers
        .join(&orders, buyers.col("c_custkey").eq(orders.col("o_custkey")), "inner")?
        .join(&items, col("l_orderkey").eq(col("o_orderkey")), "inner")?
        .group_by(["l_orderkey", "o_orderdate", "o_shippriority"])
        .agg(sum(discounted_price()).alias("revenue"))?
        .select(["l_orderkey", "revenue", "o_orderdate", "o_shippriority"])?
        .sort((desc("revenue"), "o_orderdate"))?
        .limit(10)?;
    let sql = "
        SELECT l_orderkey, sum(l_extendedprice * (1 - l_discount)) AS revenue, o_orderdate,
          o_shippriority
        FROM customer, orders, lineitem
        WHERE c_mktsegment = 'BUILDING' AND c_custkey = o_custkey AND l_orderkey = o_orderkey
          AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'
        GROUP BY l_orderkey, o_orderdate, o_shippriority
        ORDER BY revenue DESC, o_orderdate LIMIT 10";
    assert_same(frame, sql);
    Ok(())
}

#[test]
fn query_13() -> Result<()> {
    let session = tables();
    let is_ordinary = !col("o_comment").like("%special%requests%");
    let frame = session
        .table("customer")?
        .join(
            &session.table("orders")?,
            col("c_custkey").eq(col("o_custkey")) & is_ordinary,
            "left",
        )?
        .group_by("c_custkey")
        .agg(count("o_orderkey").alias("c_count"))?
        .group_by("c_count")
        .agg(count("*").alias("custdist"))?
        .sort([desc("custdist"), desc("c_count")])?;
    let sql = "
        SELECT c_count, count(*) AS custdist
        FROM (SELECT c_custkey, count(o_orderkey) AS c_count
              FROM customer LEFT OUTER JOIN orders
                ON c_custkey = o_custkey AND o_comment NOT LIKE '%special%requests%'
              GROUP BY c_custkey) AS c_orders
        GROUP BY c_count ORDER BY custdist DESC, c_count DESC";
    assert_same(frame, sql);
    Ok(())
}
