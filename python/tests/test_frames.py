from datetime import date, datetime
from decimal import Decimal

import firesteel
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

COLUMNS = {
    "id": [1, 2, 3],
    "name": ["Åse", None, "a string that is too long to be inlined"],
    "price": [Decimal("1.50"), Decimal("-2.25"), None],
    "day": [date(2025, 1, 31), None, date(1900, 1, 1)],
    "at": [datetime.fromisoformat("2025-01-01 00:00:00.000001")] * 3,
    "tags": [["a"], [], None],
    "point": [{"x": 1.5}, {"x": 0.0}, None],
}


@pytest.mark.parametrize("make", [pa.table, pd.DataFrame, pl.DataFrame])
def test_a_frame_comes_back_as_it_went_in(session, make):
    session.register("t", make(COLUMNS))
    result = session.sql("SELECT * FROM t ORDER BY id")
    assert result.to_arrow().to_pydict() == COLUMNS
    assert result.to_polars().to_dict(as_series=False) == COLUMNS
    assert result.to_pandas()["name"].isna().tolist() == [False, True, False]


def test_categories_are_strings(session):
    session.register("a", pd.DataFrame({"c": pd.Categorical(["x", "y", None, "x"])}))
    session.register("b", pl.DataFrame({"c": ["x"]}, schema={"c": pl.Categorical}))
    assert session.sql("SELECT count(*) FROM a JOIN b USING (c)").rows() == [(2,)]


def test_numbers_and_text_pass_through_without_a_copy():
    table = pa.table({"x": [0.5] * 1000, "s": ["some text"] * 1000})
    with firesteel.Session() as session:
        session.register("t", table)
        again = session.sql("SELECT * FROM t").to_arrow()
    for name in table.column_names:
        before, after = (it[name].chunk(0).buffers()[-1] for it in (table, again))
        assert before.address == after.address


def test_a_reader_pulls_one_batch_at_a_time_from_an_endless_result(session):
    result = session.sql("SELECT id FROM range(1000000000000)")
    assert pa.RecordBatchReader.from_stream(result).read_next_batch()["id"][1].as_py() == 1


def test_an_error_in_a_stream_reaches_its_reader_with_its_class(session):
    result = session.sql("SELECT raise_error(concat('no', chr(0), id)) FROM range(3)")
    with pytest.raises(pa.ArrowException, match="USER_RAISED_EXCEPTION"):
        pa.table(result)


def test_a_result_is_a_table_for_another_session(session):
    firesteel.register("squares", session.sql("SELECT id * id AS n FROM range(4)"))
    assert firesteel.sql("SELECT sum(n) FROM squares").rows() == [(14,)]


def test_an_empty_result_keeps_its_columns(session):
    assert session.sql("SELECT 'a' AS s WHERE false").to_arrow().schema.types == [pa.string()]


def test_what_is_no_table_is_refused(session):
    with pytest.raises(TypeError, match="dict"):
        session.register("t", COLUMNS)
    with pytest.raises(firesteel.Error, match="rows for t cannot be read"):
        session.register("t", pa.chunked_array([[1]]))


def test_a_reader_that_fails_leaves_no_table(session):
    def batches():
        yield pa.record_batch({"n": [1]})
        raise OSError("the tape has snapped")

    reader = pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches())
    with pytest.raises(firesteel.Error, match="the tape has snapped"):
        session.register("t", reader)
    assert session.sql("SHOW VIEWS").rows() == []
