"""Real Ray, with several nodes on this machine. Run it through `python/tests/isolated`."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import firesteel
import pyarrow as pa
import pytest
import ray
from firesteel import _actor, _ray
from pyspark.errors import PythonException
from pyspark.sql import functions as F
from pyspark.sql.datasource import DataSource, DataSourceReader, DataSourceWriter, InputPartition
from ray.cluster_utils import Cluster

NODE = {"node_ip_address": "127.0.0.1", "object_store_memory": 200 << 20}
QUICK_HEALTH_CHECKS = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 1000,
    "health_check_failure_threshold": 3,
}
ROWS = 600_000
# Each key has four rows on the left and one on the right, and each group has two keys.
TWO_SHUFFLES = f"""
    SELECT count(*), sum(n), sum(total) FROM (
        SELECT b.id DIV 2, count(*) AS n, sum(a.id) AS total
        FROM range({ROWS}) AS a JOIN range({ROWS // 4}) AS b ON a.id % {ROWS // 4} = b.id GROUP BY 1)
"""
ANSWER = [(ROWS // 8, ROWS, ROWS * (ROWS - 1) // 2)]
# The tests count tasks, which must not depend on how busy the machine is.
SHUFFLED = {"spark.sql.autoBroadcastJoinThreshold": -1, "spark.speculation": "false"}
ENDLESS = "SELECT id % 1000, count(*) FROM range(1000000000000000) GROUP BY 1"


@pytest.fixture(scope="module")
def cluster():
    assert "FIRESTEEL_ISOLATED" in os.environ, __doc__
    head = {"num_cpus": 0, "include_dashboard": False, "_system_config": QUICK_HEALTH_CHECKS}
    cluster = Cluster(initialize_head=True, head_node_args=NODE | head)
    for _ in range(3):
        cluster.add_node(num_cpus=1, **NODE)
    ray.init(address=cluster.address, log_to_driver=False)
    yield cluster
    ray.shutdown()
    cluster.shutdown()


@pytest.fixture(scope="module")
def remote(cluster):
    with firesteel.Session(SHUFFLED, ray="auto") as session:
        yield session


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def workers():
    return {actor["name"] for actor in ray.util.list_named_actors(all_namespaces=True)}


def memory_used(names):
    actors = [ray.get_actor(name, namespace=_actor.NAMESPACE) for name in names]
    return sum(ray.get([actor.memory_used.remote() for actor in actors]))


@contextmanager
def watching(before_task=lambda: None):
    """Counts each worker's answers to the driver, and their bytes."""
    answers, send = Counter(), _ray.Cluster.send

    def watched_send(self, name, message):
        before_task()
        reply = send(self, name, message)
        wait = reply.wait

        def watched_wait(seconds):
            if (answer := wait(seconds)) is not None:
                answers.update({name: 1, "bytes": len(answer)})
            return answer

        reply.wait = watched_wait
        return reply

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_ray.Cluster, "send", watched_send)
        yield answers


def test_every_node_works_and_the_shuffle_passes_the_driver_by(remote):
    with watching() as answers:
        result = remote.sql(TWO_SHUFFLES)
        assert result.rows() == ANSWER
    assert answers.pop("bytes") < result.stats["shuffled_bytes"] / 1000
    assert len(answers) == 3


def test_frames_files_and_cached_tables(remote, tmp_path):
    remote.register("t", pa.table({"n": range(200_000), "s": ["x", "yy"] * 100_000}))
    remote.sql("SELECT * FROM t").write(tmp_path / "t", partition_by="s")
    remote.register("files", tmp_path / "t")
    remote.sql("CACHE TABLE files")
    query = remote.prepare("SELECT count(*), max(n) FROM files WHERE s = ?")
    assert query.run(["x"]).rows() == [(100_000, 199_998)]
    assert remote.sql("SELECT n FROM files ORDER BY n DESC").to_polars()["n"][1] == 199_998
    remote.sql("UNCACHE TABLE files")


@pytest.mark.parametrize("provider", ["delta", "iceberg"])
def test_workers_merge_into_a_table(remote, tmp_path, provider):
    table = f"{provider}.`{tmp_path}/counts`"
    remote.sql(f"CREATE TABLE {table} USING {provider} AS SELECT id, 1 AS n FROM range({ROWS})")
    remote.sql(
        f"MERGE INTO {table} t USING range(0, {2 * ROWS}, 2) s ON t.id = s.id"
        " WHEN MATCHED THEN UPDATE SET n = 2 WHEN NOT MATCHED THEN INSERT (id, n) VALUES (id, 3)"
    )
    counts = remote.sql(f"SELECT n, count(*) FROM {table} GROUP BY n ORDER BY n").rows()
    assert counts == [(n, ROWS // 2) for n in (1, 2, 3)]


def test_python_functions_run_beside_each_worker(remote, tmp_path):
    remote.register_function("parent", lambda _: os.getppid(), "bigint")
    parents = remote.sql("SELECT DISTINCT parent(id) FROM range(0, 30, 1, 3)").rows()
    assert len(parents) == 3 and (os.getpid(),) not in parents

    spark = remote.spark()
    (module := tmp_path / "shipped.py").write_text("FACTOR = 3\n")
    spark.addArtifact(str(module), pyfile=True)
    numbers = spark.range(0, 12, 1, 3).select("id", (F.col("id") % 2).alias("key"))
    triple = F.udf(lambda n: n * __import__("shipped").FACTOR, "long")
    assert numbers.select(F.sum(triple("id")), F.sum("key")).first() == (198, 6)
    sums = numbers.groupBy("key").applyInPandas(
        lambda rows: rows.groupby("key", as_index=False).sum(), "key long, id long"
    )
    assert sorted(sums.collect()) == [(0, 30), (1, 36)]
    # Another session has processes of its own on each node.
    with pytest.raises(PythonException, match="ModuleNotFoundError"):
        again = F.udf(lambda: __import__("shipped").FACTOR, "long")
        remote.spark().range(1).select(again()).collect()


def test_a_python_data_source_is_read_and_written_by_the_workers(remote, tmp_path):
    class Reader(DataSourceReader):
        def partitions(self):
            return [InputPartition(number) for number in range(8)]

        def read(self, partition):
            yield partition.value, os.getppid()

    class Writer(DataSourceWriter):
        def write(self, rows):
            from pyspark.sql.datasource import WriterCommitMessage

            message = WriterCommitMessage()
            message.rows = [tuple(row) for row in rows]
            return message

        def commit(self, messages):
            (tmp_path / "rows").write_text(json.dumps([r for it in messages for r in it.rows]))

    class Parents(DataSource):
        def schema(self):
            return "n int, parent int"

        def reader(self, schema):
            return Reader()

        def writer(self, schema, overwrite):
            return Writer()

    spark = remote.spark()
    spark.dataSource.register(Parents)
    spark.read.format("Parents").load().write.format("Parents").mode("append").save()
    numbers, parents = zip(*json.loads((tmp_path / "rows").read_text()), strict=True)
    assert sorted(numbers) == list(range(8)) and os.getpid() not in parents


def test_a_server_runs_its_clients_on_the_cluster(cluster, tmp_path):
    command = [Path(sys.executable).with_name("firesteel"), "--ray", cluster.address]
    program = f"""
import os
from pyspark.sql import SparkSession, functions as F
spark = SparkSession.builder.getOrCreate()
rows = spark.range(0, 30, 1, 3).withColumn("parent", F.udf(os.getppid, "long")())
rows.write.format("delta").save("{tmp_path}/parents")
print(*spark.read.format("delta").load("{tmp_path}/parents").groupBy("parent").count().collect())
"""
    (tmp_path / "client.py").write_text(program)
    with subprocess.Popen([*command, "serve", "--port", "0"], stdout=subprocess.PIPE) as server:
        try:
            environment = os.environ | {"SPARK_REMOTE": server.stdout.readline().decode().strip()}
            client = [sys.executable, tmp_path / "client.py"]
            output = subprocess.check_output(client, env=environment, text=True)
        finally:
            server.terminate()
    assert output.count("count=10") == 3 and f"parent={server.pid}," not in output


def test_a_stopped_worker_is_overtaken(cluster):
    others = workers()
    with firesteel.Session(SHUFFLED | {"spark.speculation": "true"}, ray="auto") as session:
        actor = ray.get_actor(min(workers() - others), namespace=_actor.NAMESPACE)
        process = ray.get(actor.__ray_call__.remote(lambda _: os.getpid()))
        os.kill(process, signal.SIGSTOP)
        try:
            result = session.sql(TWO_SHUFFLES)
            assert result.rows() == ANSWER and result.stats["retried_tasks"] > 0
        finally:
            os.kill(process, signal.SIGCONT)


def test_an_error_on_a_worker_keeps_its_class_and_its_place(remote):
    with pytest.raises(firesteel.Error) as raised:
        remote.sql("SELECT sum(1 DIV (id - 150000)) FROM range(200000)").rows()
    assert (raised.value.error_class, raised.value.column) == ("DIVIDE_BY_ZERO", 12)


def test_a_path_that_only_the_driver_sees(remote, tmp_path, monkeypatch):
    (tmp_path / "here.csv").write_text("n\n1\n")
    monkeypatch.chdir(tmp_path)
    read = remote.sql("SELECT * FROM '/proc/self/cwd/here.csv'").rows
    for use in (read, lambda: remote.sql("SELECT 1").write("/proc/self/cwd/out")):
        with pytest.raises(firesteel.Error, match="PATH_NOT_FOUND.*A worker cannot see /proc/self"):
            use()
    assert os.listdir(tmp_path) == ["here.csv"]


def test_cancelling_frees_the_workers_and_closing_ends_them(cluster):
    others = workers()
    with firesteel.Session(ray=cluster.address) as session:
        ours = workers() - others
        cancel = threading.Thread(
            target=lambda: (until(lambda: memory_used(ours)), session.cancel_all())
        )
        cancel.start()
        with pytest.raises(firesteel.Error, match="OPERATION_CANCELED"):
            session.sql(ENDLESS).rows()
        until(lambda: memory_used(ours) == 0)
    until(lambda: not ours & workers())


@pytest.mark.parametrize(("kill", "status"), [(signal.SIGKILL, -9), (signal.SIGTERM, 143)])
def test_the_workers_of_the_command_end_with_it(cluster, tmp_path, kill, status):
    others = workers()
    command = [Path(sys.executable).with_name("firesteel"), "--ray", cluster.address]
    options = [
        "--format",
        "report",
        "--memory-limit",
        "8m",
        "--conf",
        f"spark.local.dir={tmp_path}",
    ]
    spilling = "SELECT count(DISTINCT id * 7) FROM range(2000000)"
    driver = subprocess.Popen(
        [*command, *options, "-e", f"{spilling}; {ENDLESS}"], stdout=subprocess.PIPE
    )
    report = json.loads(driver.stdout.readline())
    assert report["rows"] == [["2000000"]] and report["stats"]["spilled_bytes"] > 0
    assert len(workers() - others) == 3
    driver.send_signal(kill)
    assert driver.wait() == status
    until(lambda: workers() <= others)
    assert not os.listdir(tmp_path)


def test_the_example_of_the_manual_runs(cluster, tmp_path):
    page = (Path(__file__).parents[2] / "docs/cluster.md").read_text()
    program = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    environment = os.environ | {"RAY_ADDRESS": cluster.address}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)


@pytest.mark.parametrize("address", ["127.0.0.1:9", "no address"])
def test_an_unreachable_cluster(cluster, address):
    command = [Path(sys.executable).with_name("firesteel"), "--ray", address, "-e", "SELECT 1"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert f"[CLUSTER_UNAVAILABLE] The Ray cluster at {address} cannot be reached" in done.stderr


def test_a_killed_node_costs_only_what_it_held_and_a_new_one_gets_work(cluster, remote):
    recomputed = []
    # The query has 13 tasks in five stages. Each round kills a node just before another of them.
    for moment in range(3, 13):
        until(lambda: len(remote._cluster.workers()) == 3)
        # The driver counts its workers once a second.
        until(lambda: counted_workers(remote) == 3)
        node = min(cluster.worker_nodes, key=lambda node: node.node_id)
        victim, turns = remote._cluster._by_node[node.node_id].name, iter(range(1000))

        def kill_in_turn(node=node, turns=turns, moment=moment):
            if next(turns) == moment:
                cluster.remove_node(node, allow_graceful=False)

        with watching(kill_in_turn) as answers:
            result = remote.sql(TWO_SHUFFLES)
            assert result.rows() == ANSWER
        assert node not in cluster.worker_nodes
        assert result.stats["recomputed_partitions"] <= answers[victim]
        recomputed.append((result.stats["recomputed_partitions"], answers[victim]))
        cluster.add_node(num_cpus=1, **NODE)
    print("recomputed, and held by the node:", recomputed)
    assert sum(count for count, _ in recomputed) > 0


def counted_workers(session):
    with watching() as answers:
        session.sql("SELECT sum(id) FROM range(300000)").rows()
    return len(answers.keys() - {"bytes"})


@pytest.mark.parametrize(
    ("startup", "error"),
    [
        (
            "import firesteel; firesteel.__version__ = '0.0.1'",
            "VERSION_MISMATCH.*has firesteel 0.0.1",
        ),
        ("import sys; sys.modules['firesteel'] = None", "UNAVAILABLE.*Install firesteel"),
    ],
)
def test_a_node_with_another_version_or_none(cluster, tmp_path, monkeypatch, startup, error):
    (tmp_path / "sitecustomize.py").write_text(startup)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    node = cluster.add_node(num_cpus=1, **NODE)
    try:
        with pytest.raises(firesteel.Error, match=error):
            firesteel.Session(ray="auto")
    finally:
        cluster.remove_node(node)
