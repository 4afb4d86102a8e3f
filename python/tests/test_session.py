import pickle
import re
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import firesteel
import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        (None, "void"),
        (True, "boolean"),
        (-(2**31), "int"),
        (2**31, "bigint"),
        (2**63, "decimal(19,0)"),
        (1.5, "double"),
        (Decimal("-12345678901234567890123456789012345.678"), "decimal(38,3)"),
        (Decimal("1E+3"), "decimal(4,0)"),
        ("'; DROP TABLE t; --\0", "string"),
        (b"\x00\xff", "binary"),
        (date(1, 1, 1), "date"),
        (datetime.fromisoformat("1969-12-31 23:59:59.999999"), "timestamp_ntz"),
        (datetime(2025, 3, 1, 12, tzinfo=timezone(timedelta(hours=2))), "timestamp"),
    ],
)
def test_a_parameter_keeps_its_value_and_has_the_type_that_spark_gives_it(session, value, kind):
    assert session.sql("SELECT :x, typeof(:x)", {"x": value}).rows() == [(value, kind)]


def test_a_new_session_shares_global_views_and_outlives_the_first():
    with firesteel.Session({"spark.sql.session.timeZone": "UTC"}) as first:
        first.set("spark.sql.session.timeZone", "Asia/Tokyo")
        first.sql("CREATE TEMPORARY VIEW mine AS SELECT 1")
        first.sql("CREATE GLOBAL TEMPORARY VIEW ours AS SELECT 2")
        second = first.new_session()
    assert second.sql("SELECT *, current_timezone() FROM global_temp.ours").rows() == [(2, "UTC")]
    with pytest.raises(firesteel.Error, match="TABLE_OR_VIEW_NOT_FOUND"):
        second.sql("TABLE mine")


def test_parameters_work_in_commands_and_as_names(session):
    session.sql("CREATE TABLE IDENTIFIER(:t) (id INT, at TIMESTAMP)", {"t": "events"})
    noon = datetime(2025, 1, 1, 12, tzinfo=UTC)
    session.sql("INSERT INTO events VALUES (?, ?), (?, NULL)", [1, noon, 2])
    assert session.sql("SELECT * FROM events ORDER BY id LIMIT ?", [1]).rows() == [(1, noon)]


@pytest.mark.parametrize(
    ("statement", "parameters", "error_class"),
    [
        ("SELECT :a", {}, "UNBOUND_SQL_PARAMETER"),
        ("SELECT ?, ?", [1], "UNBOUND_SQL_PARAMETER"),
        ("SELECT :a", {"a": 1, "b": 2}, "INVALID_SQL_ARG"),
        ("SELECT ?", [1, 2], "INVALID_SQL_ARG"),
        ("SELECT ?", [10**38], "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION"),
        ("SELECT ?", [Decimal("NaN")], "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION"),
        ("CREATE VIEW v AS SELECT ? AS x", [1], "UNSUPPORTED_FEATURE"),
    ],
)
def test_wrong_parameters_are_refused(session, statement, parameters, error_class):
    with pytest.raises(firesteel.Error) as raised:
        session.sql(statement, parameters)
    assert raised.value.error_class.partition(".")[0] == error_class


@pytest.mark.parametrize("parameters", ["text", [object()]])
def test_what_is_no_parameter_is_a_type_error(session, parameters):
    with pytest.raises(TypeError):
        session.sql("SELECT ?", parameters)


def test_a_prepared_query_runs_again_without_planning(session, capsys):
    query = session.prepare("SELECT count(*) AS n FROM range(100) WHERE id >= :least")
    for least in (10, 98):
        result = query.run({"least": least})
        assert result.rows() == [(100 - least,)]
        assert result.stats["plan_ms"] == 0
    result.show()
    assert "| 2 |" in capsys.readouterr().out


def test_an_error_has_its_class_and_its_place_and_can_be_pickled(session):
    with pytest.raises(firesteel.Error) as raised:
        session.sql("SELECT id,\n  1 DIV id FROM range(3)").rows()
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.error_class, error.line, error.column) == ("DIVIDE_BY_ZERO", 2, 3)
    assert str(error).startswith("[DIVIDE_BY_ZERO] ")
    assert (error.sql_state, error.parameters) == ("22012", {"config": '"spark.sql.ansi.enabled"'})


def test_settings_change_answers(session):
    session.set("spark.sql.ansi.enabled", False)
    assert session.setting("spark.sql.ansi.enabled") == "false"
    assert session.sql("SELECT 1 DIV 0").rows() == [(None,)]


@pytest.mark.parametrize("wrong", [{"memory_limit": "much"}, {"threads": 0}, {"engine": "steam"}])
def test_a_wrong_setting_is_refused(wrong):
    with pytest.raises(firesteel.Error, match="INVALID_CONF_VALUE"):
        firesteel.Session(**wrong)


def test_a_closed_session_and_its_results_say_so(session):
    result = session.sql("SELECT 1")
    session.close()
    for use in (result.rows, lambda: session.sql("SELECT 1")):
        with pytest.raises(firesteel.Error, match="SESSION_CLOSED"):
            use()


def test_written_files_are_read_back_and_an_unknown_option_warns(session, tmp_path):
    result = session.sql("SELECT id, id % 2 AS odd FROM range(5)")
    with pytest.warns(firesteel.FiresteelWarning, match="heeder"):
        result.write(tmp_path / "out", "csv", partition_by="odd", header=True, heeder=1)
    session.register("again", tmp_path / "out")
    assert session.sql("SELECT sum(id) FROM again WHERE odd = 1").rows() == [(4,)]
    with pytest.raises(firesteel.Error, match="PATH_ALREADY_EXISTS"):
        result.write(tmp_path / "out")


def test_explain_prints_the_plan(session, capsys):
    session.sql("SELECT sum(id) FROM range(10)").explain()
    assert "== Physical Plan ==" in capsys.readouterr().out


def test_in_a_notebook_text_stays_text_and_only_the_first_rows_are_computed(session):
    result = session.sql("SELECT '<script>' AS `<b>`, NULL AS n FROM range(1000000000000000)")
    page = result._repr_html_()
    assert page.count("<td>&lt;script&gt;</td><td><i>NULL</i></td>") == 20
    assert "<script>" not in page and "<b>" not in page


def test_the_wheel_has_the_command():
    command = [Path(sys.executable).with_name("firesteel"), "--format", "csv", "-e"]
    done = subprocess.run([*command, "SELECT 6 * 7 AS n"], capture_output=True, check=True)
    assert done.stdout.split() == [b"n", b"42"]
    assert subprocess.run([*command, "SELEC"], capture_output=True, check=False).returncode == 1


def test_without_ray_all_but_a_cluster_works():
    program = """
import sys
sys.modules["ray"] = None
import firesteel
firesteel.sql("SELECT 1").show()
firesteel.Session(ray="auto")
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=False
    )
    assert "| 1 |" in done.stdout
    assert "pip install 'firesteel[ray]'" in done.stderr


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/pyspark.md"])
def test_the_examples_of_the_manual_run(page, tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    for example in examples:
        (tmp_path / "job.py").write_text(example)
        runner = [sys.executable] if "import firesteel" in example else ["firesteel", "submit"]
        subprocess.run([*runner, "job.py"], cwd=tmp_path, check=True)


def test_a_script_runs_only_if_the_program_allows_it():
    sql = "SELECT TRANSFORM('a') USING 'tr a b' AS (letter)"
    with firesteel.Session() as session, pytest.raises(firesteel.Error, match="SCRIPT_NOT_ALLOWED"):
        session.sql(sql).to_arrow()
    with firesteel.Session(allow_scripts=True) as session:
        assert session.sql(sql).to_arrow().to_pylist() == [{"letter": "b"}]
