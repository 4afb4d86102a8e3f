//! Takes Rust values through closures, a join, a window and SQL, and back to Rust values.

use firesteel::functions::{col, desc, rank, sum};
use firesteel::{Result, Session, Window};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Sale {
    shop: i32,
    product: String,
    total: f64,
}

#[derive(Debug, Serialize, Deserialize)]
struct BestSeller {
    town: String,
    product: String,
    revenue: f64,
}

fn main() -> Result<()> {
    let session = Session::new()?;
    let receipts = ["1 tea=4.5 jam=3", "2 tea=9", "1 jam=6 bread=2.5", "smudged", "2 bread=5"];
    let sales = session.create_dataset(receipts.map(String::from))?.flat_map(|it| sales_on(&it))?;
    let shops = session.sql("VALUES (1, 'Oslo'), (2, 'Lima')")?.to_df(["id", "town"])?;

    let by_town = sales.join(&shops, sales.col("shop").eq(shops.col("id")), "inner")?.cache();
    by_town
        .group_by("product")
        .pivot("town")
        .sum("total")?
        .na()
        .fill(0)?
        .sort("product")?
        .show()?;

    let best = by_town
        .group_by(["town", "product"])
        .agg(sum("total").alias("revenue"))?
        .with_column("place", rank().over(&Window::partition_by("town").order_by(desc("revenue"))))?
        .filter(col("place").eq(1))?;
    best.print_schema()?;
    for BestSeller { town, product, revenue } in best.sort("town")?.to_ds()?.collect()? {
        println!("{town} sells most {product}: {revenue:.2}");
    }

    by_town.create_temp_view("sales")?;
    session.sql("SELECT town, count(*) AS sales FROM sales GROUP BY town ORDER BY town")?.show()
}

/// Empty if the receipt cannot be read.
fn sales_on(receipt: &str) -> Vec<Sale> {
    let (shop, items) = receipt.split_once(' ').unwrap_or_default();
    let sale = |item: &str| {
        let (product, total) = item.split_once('=')?;
        Some(Sale { shop: shop.parse().ok()?, product: product.into(), total: total.parse().ok()? })
    };
    items.split(' ').filter_map(sale).collect()
}
