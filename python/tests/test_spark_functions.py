"""Python functions, in worker processes."""

import datetime
import os
import threading
import time
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyspark.errors import PySparkException, PythonException
from pyspark.sql import Row, Window
from pyspark.sql import functions as F
from pyspark.sql.datasource import DataSource, DataSourceReader, DataSourceWriter, InputPartition
from pyspark.sql.types import StructType, VariantVal


@pytest.fixture(params=["jit", "interpreted"])
def numbers(spark, request):
    spark.conf.set("firesteel.engine", request.param)
    spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 2)
    return spark.range(7).select("id", (F.col("id") % 2).alias("key"))


def values(frame):
    return sorted(row[-1] for row in frame.collect())


def test_each_kind_of_scalar_function(numbers):
    def each(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        yield from (batch * 2 for batch in batches)

    doubling = [
        F.udf(lambda n: n * 2, "long", useArrow=False),
        F.udf(lambda n: n * 2, "long", useArrow=True),
        F.pandas_udf(lambda n: n * 2, "long"),
        F.pandas_udf(each, "long"),
        F.arrow_udf(lambda n: pc.multiply(n, 2), "long"),
    ]
    for double in doubling:
        assert values(numbers.where(double("id") > 8).select(double(double("id") + 1))) == [22, 26]


@pytest.mark.parametrize("wrap", [F.udf, F.pandas_udf])
def test_nested_values_and_nulls_pass_through(spark, wrap):
    kind = "array<struct<at: timestamp, tags: map<string, array<string>>>>"
    item = Row(at=datetime.datetime(2024, 2, 29, 1, 2), tags={"a": ["b", None], "c": None})
    frame = spark.createDataFrame([([item, None],), (None,), ([],)], f"value {kind}")
    assert frame.select(wrap(lambda it: it, kind)("value")).collect() == frame.collect()


@pytest.mark.parametrize("wrap", [F.udf, F.pandas_udf])
def test_variants_pass_through(spark, wrap):
    rows = [(VariantVal.parseJson('{"a": [1]}'),), (None,)]
    frame = spark.createDataFrame(rows, "v variant")
    same = wrap(lambda it: it, "variant")
    found = [row[0] and row[0].toPython() for row in frame.select(same("v")).collect()]
    assert found == [{"a": [1]}, None]
    assert frame.toArrow().column("v").null_count == 1


def test_a_wrong_type_is_null_only_without_arrow(numbers):
    assert numbers.select(F.udf(lambda _: "x", "int", useArrow=False)("id")).first() == (None,)
    with pytest.raises(PythonException):
        numbers.select(F.udf(lambda _: "x", "int", useArrow=True)("id")).first()


def test_equal_calls_are_one_key(numbers):
    third = F.udf(lambda n: n // 3, "long")
    counted = numbers.groupBy(third("id")).count().orderBy(third("id"))
    assert counted.collect() == [(0, 3), (1, 3), (2, 1)]


def test_aggregates_and_windows(numbers):
    @F.pandas_udf("long")
    def spread(ids: pd.Series) -> int:
        return ids.max() - ids.min()

    assert values(numbers.groupBy("key").agg(spread("id"))) == [4, 6]
    assert values(numbers.select(spread("id").over(Window.partitionBy("key")))) == [4] * 3 + [6] * 4
    so_far = Window.partitionBy("key").orderBy("id")
    assert values(numbers.select(spread("id").over(so_far))) == [0, 0, 2, 2, 4, 4, 6]


def test_groups_and_batches(spark, numbers):
    def size(key, group):
        return pd.DataFrame({"rows": [len(group)], "key": [key[0]]})

    def sizes(left, right):
        return pa.table({"rows": [len(left) * 10 + len(right)]})

    def lengths(batches):
        yield from (pd.DataFrame({"rows": [len(batch)]}) for batch in batches)

    groups = numbers.groupBy("key")
    assert sorted(groups.applyInPandas(size, "key long, rows int").collect()) == [(0, 4), (1, 3)]
    others = spark.range(1, 3).groupBy("id")
    assert values(groups.cogroup(others).applyInArrow(sizes, "rows long")) == [1, 31, 40]
    assert values(numbers.coalesce(1).mapInPandas(lengths, "rows int")) == [1, 2, 2, 2]


def test_groups_and_schemas_follow_a_collation(spark):
    words = spark.createDataFrame([("a",), ("B",), ("A",)], "word string collate UTF8_LCASE")
    assert words.schema["word"].dataType.collation == "UTF8_LCASE"
    assert values(words.select(F.collation(F.collate("word", "de"))).distinct()) == [
        "SYSTEM.BUILTIN.de"
    ]

    def size(rows: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({"rows": [len(rows)]})

    assert values(words.groupBy("word").applyInPandas(size, "rows int")) == [1, 2]


def test_table_functions(spark, numbers):
    @F.udtf(returnType="n int")
    class UpTo:
        def eval(self, end):
            yield from ((n,) for n in range(end))

    @F.udtf(returnType="ids string")
    class Joined:
        ids = ""

        def eval(self, row):
            self.ids += str(row.id)

        def terminate(self):
            yield (self.ids,)

    spark.udtf.register("up_to", UpTo)
    assert values(spark.sql("SELECT n FROM range(4), LATERAL up_to(id)")) == [0, 0, 0, 1, 1, 2]
    table = numbers.asTable().partitionBy("key").orderBy(F.desc("id"))
    assert values(Joined(table)) == ["531", "6420"]


def test_rows_without_columns_still_count(spark):
    @F.udtf(returnType=StructType([]))
    class Twice:
        def eval(self):
            yield from [(), ()]

    assert Twice().count() == 2


def test_a_data_source_reads_and_commits(spark, tmp_path):
    class Reader(DataSourceReader):
        def partitions(self):
            return [InputPartition(n) for n in (1, 2, 3)]

        def read(self, partition):
            yield (partition.value, "x")

    class Writer(DataSourceWriter):
        def write(self, rows):
            return sum(row.n for row in rows)

        def commit(self, messages):
            (tmp_path / "total").write_text(str(sum(messages)))

    class Counting(DataSource):
        def schema(self):
            return "n int, label string"

        def reader(self, schema):
            return Reader()

        def writer(self, schema, overwrite):
            return Writer()

    spark.dataSource.register(Counting)
    spark.read.format("Counting").load().write.format("Counting").mode("append").save()
    assert (tmp_path / "total").read_text() == "6"


def test_an_uploaded_module_stays_in_its_session(session, spark, tmp_path):
    (module := tmp_path / "shipped.py").write_text("ANSWER = 42\n")
    spark.addArtifact(str(module), pyfile=True)
    answer = F.udf(lambda: __import__("shipped").ANSWER, "int", useArrow=False)
    assert spark.range(1).select(answer()).first() == (42,)
    with pytest.raises(PythonException, match="ModuleNotFoundError"):
        session.spark().range(1).select(answer()).first()


def test_an_exception_has_its_traceback(spark):
    def invert(n):
        return 1 // n

    with pytest.raises(PythonException, match=r"(?s)in invert.*ZeroDivisionError"):
        spark.range(1).select(F.udf(invert, "long")("id")).collect()


def test_a_task_whose_worker_dies_runs_again(spark, tmp_path):
    def die_once(n):
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return n

    assert values(spark.range(3).select(F.udf(die_once, "long")("id"))) == [0, 1, 2]
    with pytest.raises(PySparkException, match="PYTHON_WORKER_FAILED"):
        spark.range(1).select(F.udf(lambda _: os._exit(1), "long")("id")).collect()


def test_a_function_that_hangs_can_be_interrupted(spark, tmp_path):
    def hang(_):
        (tmp_path / "started").touch()
        time.sleep(3600)

    def interrupt():
        while not (tmp_path / "started").exists():
            time.sleep(0.05)
        spark.interruptAll()

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(PySparkException, match="OPERATION_CANCELED"):
        spark.range(1).select(F.udf(hang, "long")("id")).collect()
    assert spark.range(2).count() == 2


def test_the_package_registers_functions(session):
    session.register_function("shout", lambda text: text.upper(), "string")
    session.register_function("halve", lambda numbers: numbers / 2, "double", takes="pandas")
    assert session.sql("SELECT shout('a'), halve(3)").rows() == [("A", 1.5)]
    assert session.spark().sql("SELECT shout('b')").first() == ("B",)
