"""PySpark's DataFrames on the server. What is expected is what Spark 4.3 gives."""

import datetime
import decimal

import pandas as pd
import pytest
from pyspark.errors import (
    AnalysisException,
    ArithmeticException,
    NumberFormatException,
    ParseException,
    UnsupportedOperationException,
)
from pyspark.sql import Observation, Row, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

SALES = [("Oslo", "tea", 5), ("Oslo", "jam", 9), ("Bergen", "tea", 7), ("Bergen", "tea", None)]


@pytest.fixture
def sales(spark):
    return spark.createDataFrame(SALES, "shop string, item string, total int")


def rows(frame):
    return sorted(map(tuple, frame.collect()), key=repr)


def test_values_of_every_type_come_back(spark):
    row = Row(
        flag=True,
        whole=2**40,
        real=0.5,
        exact=decimal.Decimal("12.50"),
        text="größer",
        data=b"\x00\xff",
        day=datetime.date(2024, 2, 29),
        moment=datetime.datetime(2024, 2, 29, 13, 1, 2, 3),
        span=datetime.timedelta(days=1, microseconds=1),
        items=[1, None],
        pairs={"a": [1.5]},
        point=Row(x=1, y="b"),
    )
    frame = spark.createDataFrame([row, [None] * len(row)], spark.createDataFrame([row]).schema)
    assert frame.collect() == [row, (None,) * len(row)]
    assert spark.range(1).select(*map(F.lit, row[:9])).first() == row[:9]
    assert spark.range(1).select(F.lit(row.exact)).dtypes == [("12.50", "decimal(10,2)")]


def test_a_schema_keeps_its_nullability_and_metadata(spark):
    tags = T.ArrayType(T.StringType(), containsNull=False)
    schema = T.StructType().add("id", T.LongType(), False, {"unit": "m"}).add("tags", tags)
    frame = spark.createDataFrame([(1, ["a"])], schema)
    assert frame.schema == frame.where("id > 0").select("*").schema == schema
    computed = frame.select(F.col("id") + 1, F.col("id") / 2, F.coalesce("tags", F.array()))
    assert [field.nullable for field in computed.schema] == [False, True, False]
    padded = spark.range(1).join(frame.withColumnRenamed("id", "other"), F.lit(True), "left")
    assert padded.schema["other"].nullable


def test_columns_have_sparks_names(sales):
    by_total = Window.orderBy("total")
    assert sales.select(
        F.sqrt(sales.total + 1),
        F.transform(F.array("total"), lambda it: it * 2),
        F.struct("shop").getField("shop"),
        F.create_map("shop", "total")["Oslo"],
        F.lit(datetime.date(2024, 1, 2)),
        F.rank().over(by_total),
    ).columns == [
        "SQRT((total + 1))",
        (
            "transform(array(total), lambdafunction((namedlambdavariable() * 2), "
            "namedlambdavariable()))"
        ),
        "struct(shop).shop",
        "map(shop, total)[Oslo]",
        "DATE '2024-01-02'",
        (
            "RANK() OVER (ORDER BY total ASC NULLS FIRST ROWS BETWEEN UNBOUNDED PRECEDING AND "
            "CURRENT ROW)"
        ),
    ]


def test_a_name_keeps_a_struct_and_drops_a_table(spark):
    query = "SELECT abs(s.x), abs(t.n), s.x FROM (SELECT 1 AS n, named_struct('x', 1) AS s) t"
    assert spark.sql(query).columns == ["abs(s.x)", "abs(n)", "x"]


def test_show(sales, capsys):
    sales.where("shop = 'Bergen'").show()
    assert capsys.readouterr().out.split() == [
        *["+------+----+-----+", "|", "shop|item|total|", "+------+----+-----+"],
        *["|Bergen|", "tea|", "7|", "|Bergen|", "tea|", "NULL|", "+------+----+-----+"],
    ]


def test_groups_pivots_and_windows(sales):
    assert rows(sales.groupBy("shop").pivot("item").sum("total")) == [
        ("Bergen", None, 7),
        ("Oslo", 9, 5),
    ]
    assert (None, 21) in rows(sales.rollup("shop").sum("total"))
    before = Window.orderBy("total").rowsBetween(-1, 0)
    moving = sales.dropna().select(F.sum("total").over(before))
    assert rows(moving) == [(12,), (16,), (5,)]
    assert rows(sales.crosstab("shop", "item")) == [("Bergen", 0, 2), ("Oslo", 1, 1)]


def test_a_column_belongs_to_its_frame(spark, sales):
    left = spark.range(3)
    right = left.where("id > 0").select((F.col("id") - 1).alias("id"))
    assert rows(left.join(right, left.id == right.id + 1).select(left.id)) == [(1,), (2,)]
    assert rows(sales.select("shop").where(sales.total > 8)) == [("Oslo",)]
    with pytest.raises(AnalysisException, match="CANNOT_RESOLVE_DATAFRAME_COLUMN"):
        sales.select(left.id).collect()


def test_only_projections_of_one_frame_are_zipped(spark):
    shared = spark.range(200_000).groupBy("id").count()
    zipped = shared.select("id").zip(shared.select((-shared.id).alias("negated")))
    assert zipped.where("id = -negated").count() == zipped.count() == 200_000
    for other in [shared.where("id > 0"), spark.range(200_000)]:
        with pytest.raises(AnalysisException, match="ZIP_PLANS_NOT_MERGEABLE"):
            shared.zip(other).count()


def test_subqueries_and_parameters(spark, sales):
    in_shop = sales.alias("other").where(F.col("other.shop") == F.col("own.shop").outer())
    best = sales.alias("own").where(F.col("total") == in_shop.select(F.max("total")).scalar())
    assert rows(best.select("total")) == [(7,), (9,)]
    query = "SELECT :note, count(*) FROM {rows} WHERE array_contains(:wanted, total)"
    given = {"note": "'; --", "wanted": F.array(F.lit(5), F.lit(7))}
    assert rows(spark.sql(query, given, rows=sales)) == [("'; --", 2)]


def test_a_frame_follows_views_and_settings(spark):
    spark.range(1).createOrReplaceTempView("numbers")
    numbers = spark.table("numbers")
    assert numbers.count() == 1
    spark.range(2).createOrReplaceTempView("numbers")
    assert numbers.count() == 2
    quotients = spark.range(1).select(F.col("id") / 0)
    with pytest.raises(ArithmeticException, match="DIVIDE_BY_ZERO"):
        quotients.collect()
    spark.conf.set("spark.sql.ansi.enabled", False)
    assert rows(quotients) == [(None,)]


def test_a_cache_and_a_checkpoint_keep_rows(spark, tmp_path):
    (path := tmp_path / "lines.txt").write_text("a\nb\n")
    cached, saved = spark.read.text(str(path)).cache(), spark.read.text(str(path)).checkpoint()
    assert cached.count() == 2
    path.write_text("a\nb\nc\n")
    assert (cached.where("value > ''").count(), saved.count()) == (2, 2)
    assert cached.unpersist().count() == 3


def test_files_and_tables(spark, sales, tmp_path):
    observation = Observation()
    observed = sales.observe(observation, F.sum("total").alias("total"))
    observed.write.partitionBy("shop").parquet(str(tmp_path / "sales"))
    assert observation.get == {"total": 21}
    read = spark.read.parquet(str(tmp_path / "sales"))
    assert rows(read.select(*sales.columns)) == rows(sales)
    assert len(read.inputFiles()) == 2
    sales.write.format("noop").mode("overwrite").save()
    sales.write.saveAsTable("sales")
    sales.select("total", "item", "shop").writeTo("sales").append()
    assert spark.table("sales").where("total = 9").count() == 2
    assert [table.name for table in spark.catalog.listTables()] == ["sales"]


def test_large_local_rows_travel_both_ways(spark):
    given = pd.DataFrame({"id": range(300_000), "label": [f"row {n}" for n in range(300_000)]})
    assert spark.createDataFrame(given).toPandas().to_dict("list") == given.to_dict("list")


@pytest.mark.parametrize(
    ("query", "raised", "condition"),
    [
        ("SELECT nothing", AnalysisException, "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION"),
        ("SELEC 1", ParseException, "PARSE_SYNTAX_ERROR"),
        ("SELECT int('x')", NumberFormatException, "CAST_INVALID_INPUT"),
    ],
)
def test_errors_have_sparks_classes(spark, query, raised, condition):
    with pytest.raises(raised) as caught:
        spark.sql(query).collect()
    assert caught.value.getCondition() == condition


def test_streams_are_refused_by_name(spark):
    with pytest.raises(UnsupportedOperationException, match="Structured Streaming"):
        spark.readStream.format("rate").load().collect()


def test_the_names_of_types_follow_the_timestamp_setting(spark):
    spark.conf.set("spark.sql.timestampType", "TIMESTAMP_NTZ")
    try:
        frame = spark.createDataFrame([("2024-01-31 09:00:00", None)], "a string, b timestamp")
        frame = frame.select(frame.a.cast("timestamp").alias("a"), "b")
        assert frame.dtypes == [("a", "timestamp_ntz"), ("b", "timestamp_ntz")]
    finally:
        spark.conf.unset("spark.sql.timestampType")


@pytest.mark.parametrize("direction", ["backward", "forward", "nearest"])
@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("tolerance", [None, 2])
def test_an_as_of_join_finds_what_pandas_finds(spark, direction, exact, tolerance):
    left = pd.DataFrame({"k": [0, 1] * 6, "t": [0, 1, 3, 4, 5, 7, 8, 9, 12, 13, 17, 20]})
    right = pd.DataFrame({"k": [0, 1, 0, 1, 0], "u": [1, 4, 5, 11, 12]})
    options = {"direction": direction, "tolerance": tolerance, "allow_exact_matches": exact}
    merged = pd.merge_asof(left, right, left_on="t", right_on="u", by="k", **options)
    wanted = [(t, None if pd.isna(u) else u) for t, u in zip(merged.t, merged.u, strict=True)]
    a, b = spark.createDataFrame(left), spark.createDataFrame(right)
    within = None if tolerance is None else F.lit(tolerance)
    # The second condition means the same, but is no equality.
    for on in ["k", a.k - b.k == 0]:
        joined = a._joinAsOf(
            b, "t", "u", on, "left", tolerance=within, allowExactMatches=exact, direction=direction
        )
        assert sorted(map(tuple, joined.select(a.t, b.u).collect())) == wanted
