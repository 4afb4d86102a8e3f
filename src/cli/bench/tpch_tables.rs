//! The columns of the TPC-H tables, filled from the rows that `tpchgen` generates.

use std::fmt::{Display, Write};
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{ArrayRef, Date32Array, Decimal64Array, Int32Array, Int64Array, RecordBatch};
use arrow_schema::{ArrowError, DataType};
use tpchgen::dates::TPCHDate;
use tpchgen::decimal::TPCHDecimal;
use tpchgen::distribution::Distributions;
use tpchgen::generators as rows;
use tpchgen::text::TextPool;

const ROWS_IN_BATCH: usize = 8192;

/// One file of a table; `number` counts from 1 to `count`.
#[derive(Clone, Copy)]
pub struct Part {
    pub scale: f64,
    pub number: i32,
    pub count: i32,
    pub text: &'static TextPool,
}

/// Gives an empty batch at the end.
type NextBatch = Box<dyn FnMut() -> Result<RecordBatch, ArrowError>>;

pub struct Table {
    pub name: &'static str,
    /// At scale 1; zero for a table that does not grow.
    pub rows: f64,
    pub generate: fn(Part) -> NextBatch,
}

macro_rules! table {
    ($name:literal, $rows:literal, $generator:expr, $($column:ident: $fill:ident),*) => {
        Table {
            name: $name,
            rows: $rows,
            generate: |part| {
                let mut generated = $generator(part).into_iter();
                Box::new(move || {
                    let rows = Vec::from_iter(generated.by_ref().take(ROWS_IN_BATCH));
                    RecordBatch::try_from_iter_with_nullable([$(
                        (stringify!($column), $fill(rows.iter().map(|row| &row.$column)), false)
                    ),*])
                })
            },
        }
    };
}

macro_rules! generator {
    ($generator:ident $(, $argument:ident)*) => {
        |part: Part| rows::$generator::new_with_distributions_and_text_pool(
            $(part.$argument,)* Distributions::static_default(), part.text)
    };
}

pub static TABLES: [Table; 8] = [
    table!("lineitem", 6e6, generator!(LineItemGenerator, scale, number, count),
        l_orderkey: longs, l_partkey: longs, l_suppkey: longs, l_linenumber: ints,
        l_quantity: whole_decimals, l_extendedprice: decimals, l_discount: decimals,
        l_tax: decimals, l_returnflag: texts, l_linestatus: texts, l_shipdate: dates,
        l_commitdate: dates, l_receiptdate: dates, l_shipinstruct: texts, l_shipmode: texts,
        l_comment: texts),
    table!("orders", 1.5e6, generator!(OrderGenerator, scale, number, count),
        o_orderkey: longs, o_custkey: longs, o_orderstatus: texts, o_totalprice: decimals,
        o_orderdate: dates, o_orderpriority: texts, o_clerk: texts, o_shippriority: ints,
        o_comment: texts),
    table!("partsupp", 8e5, part_suppliers,
        ps_partkey: longs, ps_suppkey: longs, ps_availqty: ints, ps_supplycost: decimals,
        ps_comment: texts),
    table!("part", 2e5, generator!(PartGenerator, scale, number, count),
        p_partkey: longs, p_name: texts, p_mfgr: texts, p_brand: texts, p_type: texts,
        p_size: ints, p_container: texts, p_retailprice: decimals, p_comment: texts),
    table!("customer", 1.5e5, generator!(CustomerGenerator, scale, number, count),
        c_custkey: longs, c_name: texts, c_address: texts, c_nationkey: longs, c_phone: texts,
        c_acctbal: decimals, c_mktsegment: texts, c_comment: texts),
    table!("supplier", 1e4, generator!(SupplierGenerator, scale, number, count),
        s_suppkey: longs, s_name: texts, s_address: texts, s_nationkey: longs, s_phone: texts,
        s_acctbal: decimals, s_comment: texts),
    table!("nation", 0.0, generator!(NationGenerator),
        n_nationkey: longs, n_name: texts, n_regionkey: longs, n_comment: texts),
    table!("region", 0.0, generator!(RegionGenerator),
        r_regionkey: longs, r_name: texts, r_comment: texts),
];

fn part_suppliers(Part { scale, number, count, text }: Part) -> rows::PartSuppGenerator<'static> {
    rows::PartSuppGenerator::new_with_text_pool(scale, number, count, text)
}

fn longs<'a>(values: impl Iterator<Item = &'a i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values.copied()))
}

fn ints<'a>(values: impl Iterator<Item = &'a i32>) -> ArrayRef {
    Arc::new(Int32Array::from_iter_values(values.copied()))
}

fn dates<'a>(values: impl Iterator<Item = &'a TPCHDate>) -> ArrayRef {
    Arc::new(Date32Array::from_iter_values(values.map(TPCHDate::to_unix_epoch)))
}

fn decimals<'a>(values: impl Iterator<Item = &'a TPCHDecimal>) -> ArrayRef {
    hundredths(values.map(|value| value.0))
}

fn whole_decimals<'a>(values: impl Iterator<Item = &'a i64>) -> ArrayRef {
    hundredths(values.map(|value| value * 100))
}

fn hundredths(values: impl Iterator<Item = i64>) -> ArrayRef {
    Arc::new(Decimal64Array::from_iter_values(values).with_data_type(DataType::Decimal64(15, 2)))
}

fn texts(values: impl Iterator<Item = impl Display>) -> ArrayRef {
    let mut builder = StringBuilder::new();
    for value in values {
        write!(builder, "{value}").expect("a builder takes any text");
        builder.append_value("");
    }
    Arc::new(builder.finish())
}
