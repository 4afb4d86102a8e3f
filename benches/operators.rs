//! The cost of the basic operators on one thread, on both back ends.
//!
//! Each query is prepared first and reads a million rows, so that a millisecond in the table is a
//! nanosecond for each row.

use std::fs::File;

use divan::Bencher;
use divan::counter::ItemsCount;
use firesteel::{Engine, Parameters, Session};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

const ROWS: u32 = 1_000_000;
const BACK_ENDS: [Engine; 2] = [Engine::Interpreted, Engine::Jit];

fn main() {
    println!("Each run reads {ROWS} rows: read ms as nanoseconds per row.");
    divan::main();
}

fn sales(engine: Engine) -> Session {
    let session = Session::builder().engine(engine).threads(1).build().unwrap();
    let sales = format!(
        "CACHE TABLE sales AS
         SELECT id * 7919 % 100003 AS product, id * 31 % 50 AS quantity,
                CAST(id * 104729 % 99991 / 100 AS DECIMAL(12, 2)) AS price,
                CAST(id * 17 % 11 / 100 AS DECIMAL(3, 2)) AS discount
         FROM range({ROWS})"
    );
    session.sql(&sales).unwrap();
    session
}

fn time(bencher: Bencher, session: &Session, sql: &str) {
    let query = session.prepare(sql).unwrap();
    bencher.counter(ItemsCount::new(ROWS)).bench(|| query.collect(&Parameters::new()).unwrap());
}

#[divan::bench(args = BACK_ENDS)]
fn filter(bencher: Bencher, engine: Engine) {
    let sql = "SELECT count(*) FROM sales WHERE quantity < 24 AND price * discount > 20";
    time(bencher, &sales(engine), sql);
}

#[divan::bench(args = BACK_ENDS)]
fn sum(bencher: Bencher, engine: Engine) {
    time(bencher, &sales(engine), "SELECT sum(price * (1 - discount)) FROM sales");
}

#[divan::bench(args = BACK_ENDS)]
fn sum_in_few_groups(bencher: Bencher, engine: Engine) {
    time(bencher, &sales(engine), "SELECT quantity, sum(price) FROM sales GROUP BY quantity");
}

#[divan::bench(args = BACK_ENDS)]
fn sum_in_many_groups(bencher: Bencher, engine: Engine) {
    let sql = "SELECT product * 1000003 AS code, sum(price) FROM sales GROUP BY code";
    time(bencher, &sales(engine), sql);
}

/// The keys are far apart, so that the join needs a hash table and not an array.
#[divan::bench(args = BACK_ENDS)]
fn hash_join(bencher: Bencher, engine: Engine) {
    let session = sales(engine);
    let products =
        "CACHE TABLE products AS SELECT id * 1000003 code, id % 9 size FROM range(50000)";
    session.sql(products).unwrap();
    let sql = "SELECT sum(quantity * size) FROM sales JOIN products ON product * 1000003 = code";
    time(bencher, &session, sql);
}

#[divan::bench(args = BACK_ENDS)]
fn parquet_decoding(bencher: Bencher, engine: Engine) {
    let (session, folder) = (sales(engine), tempfile::tempdir().unwrap());
    let (frame, path) = (session.sql("TABLE sales").unwrap(), folder.path().join("sales.parquet"));
    let snappy = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let file = File::create(&path).unwrap();
    let mut writer = ArrowWriter::try_new(file, frame.schema(), Some(snappy)).unwrap();
    for batch in frame.collect().unwrap() {
        writer.write(&batch).unwrap();
    }
    writer.close().unwrap();
    session.register_path("stored", path.to_str().unwrap()).unwrap();
    time(bencher, &session, "SELECT sum(product), sum(quantity), sum(price) FROM stored");
}

/// One row of a thousand, so this time is that of a whole run.
#[divan::bench]
fn prepared_lookup(bencher: Bencher) {
    let session = Session::new().unwrap();
    session.sql("CACHE TABLE names AS SELECT id, 'name ' || id AS name FROM range(1000)").unwrap();
    let query = session.prepare("SELECT name FROM names WHERE id = :id").unwrap();
    let parameters = Parameters::new().set("id", 617_i64);
    bencher.bench(|| query.collect(&parameters).unwrap());
}
