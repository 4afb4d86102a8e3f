"""The engines that race.py times, behind one interface. Each peer is imported when it is used."""

import json
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol


class Engine(Protocol):
    def attach(self, table: Path, *, cached: bool) -> None:
        """Makes a table that is named after the Parquet file."""

    def count_rows(self, query: str) -> int:
        """Fetches the whole result."""


def with_standard_quotes(query: str) -> str:
    return query.replace("`", '"')


def literal(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


class Firesteel:
    def __init__(self, cleanup: ExitStack, binary: Path, back_end: str, threads: str) -> None:
        command = [str(binary), "--format", "report", "--engine", back_end]
        command += ["--threads", threads] if threads else []
        pipe = subprocess.PIPE
        self.process = cleanup.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe))

    def attach(self, table: Path, *, cached: bool) -> None:
        path = json.dumps(str(table))
        self.count_rows(f"CREATE TEMP VIEW {table.stem} USING parquet OPTIONS (path {path})")
        if cached:
            self.count_rows(f"CACHE TABLE {table.stem}")

    def count_rows(self, query: str) -> int:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(f"{query}\n;\n".encode())
        self.process.stdin.flush()
        report = json.loads(self.process.stdout.readline())
        if "error" in report:
            raise RuntimeError(report["error"]["message"])
        return len(report["rows"])


class DuckDb:
    def __init__(self, cleanup: ExitStack) -> None:
        import duckdb

        self.connection = cleanup.enter_context(duckdb.connect())
        self.connection.execute("PRAGMA disable_progress_bar")

    def attach(self, table: Path, *, cached: bool) -> None:
        rows = self.connection.read_parquet(str(table))
        (rows.create if cached else rows.create_view)(table.stem)

    def count_rows(self, query: str) -> int:
        return len(self.connection.execute(with_standard_quotes(query)).fetchall())


class Hyper:
    def __init__(self, cleanup: ExitStack) -> None:
        import tableauhyperapi as api

        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        telemetry = api.Telemetry.DO_NOT_SEND_USAGE_DATA_TO_TABLEAU
        server = cleanup.enter_context(api.HyperProcess(telemetry, parameters={"log_config": ""}))
        connection = api.Connection(server.endpoint, folder / "race.hyper", api.CreateMode.CREATE)
        self.connection = cleanup.enter_context(connection)

    def attach(self, table: Path, *, cached: bool) -> None:
        name, path = table.stem, literal(table)
        copy = f"CREATE TABLE {name} AS (SELECT * FROM external({path}))"
        view = f"CREATE TEMPORARY EXTERNAL TABLE {name} FOR {path}"
        self.connection.execute_command(copy if cached else view)

    def count_rows(self, query: str) -> int:
        return len(self.connection.execute_list_query(with_standard_quotes(query)))


class Polars:
    def __init__(self, _: ExitStack) -> None:
        import polars

        self.scan = polars.scan_parquet
        self.tables = polars.SQLContext()

    def attach(self, table: Path, *, cached: bool) -> None:
        rows = self.scan(table)
        self.tables.register(table.stem, rows.collect() if cached else rows)

    def count_rows(self, query: str) -> int:
        return len(self.tables.execute(query).collect())


class DataFusion:
    def __init__(self, _: ExitStack) -> None:
        import datafusion

        self.session = datafusion.SessionContext()

    def attach(self, table: Path, *, cached: bool) -> None:
        rows = self.session.read_parquet(table)
        self.session.register_view(table.stem, rows.cache() if cached else rows)

    def count_rows(self, query: str) -> int:
        return sum(map(len, self.session.sql(query).collect()))


class Spark:
    def __init__(self, cleanup: ExitStack) -> None:
        from pyspark.sql import SparkSession

        builder = SparkSession.builder.config("spark.driver.memory", "8g")
        builder = builder.config("spark.ui.enabled", "false")
        builder = builder.config("spark.ui.showConsoleProgress", "false")
        self.session = cleanup.enter_context(builder.getOrCreate())
        # The default of 200 is meant for a cluster.
        cores = self.session.sparkContext.defaultParallelism
        self.session.conf.set("spark.sql.shuffle.partitions", 2 * cores)

    def attach(self, table: Path, *, cached: bool) -> None:
        self.session.read.parquet(str(table)).createTempView(table.stem)
        if cached:
            self.count_rows(f"CACHE TABLE {table.stem}")

    def count_rows(self, query: str) -> int:
        return len(self.session.sql(query).collect())


def start(name: str, binary: Path, cleanup: ExitStack) -> Engine:
    """A name is that of a peer, or a back end of firesteel's with its threads, as in jit:1."""
    for peer in (DuckDb, Hyper, Polars, DataFusion, Spark):
        if peer.__name__.lower() == name:
            return peer(cleanup)
    back_end, _, threads = name.partition(":")
    return Firesteel(cleanup, binary, back_end, threads)
