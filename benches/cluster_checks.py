"""Times queries on real Ray nodes on this machine. Run it through python/tests/isolated."""

import argparse
import json
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cluster_nodes
import firesteel

SHUFFLED = {"spark.sql.autoBroadcastJoinThreshold": "-1"}
SLOWDOWN = 10


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="after the first; the median counts")
    checks = parser.add_subparsers(required=True)

    def add(check: object, name: str, about: str, workers: int) -> argparse.ArgumentParser:
        options = checks.add_parser(name, help=about)
        options.set_defaults(check=check)
        options.add_argument("--workers", type=int, default=workers)
        return options

    overhead = add(against_one_process, "overhead", "against one process with as many threads", 2)
    network = add(against_simulation, "network", "with a limited rate, against the simulation", 3)
    for options in (overhead, network):
        options.add_argument("queries", type=Path, help="a folder with a query in each .sql file")
        options.add_argument("tables", type=Path, help="a folder with TPC-H's .parquet files")
    network.add_argument("simulation", nargs="+", help="the command that runs the simulation")
    network.add_argument("--megabits", type=float, default=200)
    network.add_argument("--shuffled", action="store_true", help="broadcast no table")
    skew = add(with_frequent_key, "frequent-key", "a join in which one key has half of the rows", 4)
    slow = add(with_slow_worker, "slow-worker", f"one worker is {SLOWDOWN} times as slow", 4)
    for options in (skew, slow):
        options.add_argument("--rows", type=int, default=40_000_000)
    return parser.parse_args()


def seconds_of(session: firesteel.Session, sql: str, runs: int) -> float:
    times = []
    for _ in range(1 + runs):
        started = time.perf_counter()
        session.sql(sql).rows()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def time_folder(session: firesteel.Session, arguments: argparse.Namespace) -> dict[str, float]:
    for table in arguments.tables.resolve().glob("*.parquet"):
        session.register(table.stem, table)
    paths = sorted(arguments.queries.glob("*.sql"))
    return {path.stem: seconds_of(session, path.read_text(), arguments.runs) for path in paths}


def print_comparison(titles: tuple[str, str], *columns: dict[str, float]) -> None:
    first, second = (column | {"all": sum(column.values())} for column in columns)
    print(f"{'query':<6}{titles[0]:>13}{titles[1]:>13}{'ratio':>8}")
    for query, seconds in first.items():
        print(f"{query:<6}{seconds:>13.2f}{second[query]:>13.2f}{seconds / second[query]:>8.2f}")


def against_one_process(arguments: argparse.Namespace) -> None:
    with firesteel.Session(threads=arguments.workers) as session:
        alone = time_folder(session, arguments)
    cluster_nodes.start(arguments.workers)
    with firesteel.Session(ray="auto") as session:
        print_comparison(("cluster", "one process"), time_folder(session, arguments), alone)


def against_simulation(arguments: argparse.Namespace) -> None:
    """Both plan for the same memory, and neither starts a task twice."""
    memory_gib = 2
    settings = {"spark.speculation": "false"} | (SHUFFLED if arguments.shuffled else {})
    crowding = max(1, arguments.workers / len(os.sched_getaffinity(0)))
    machine = [f"--workers={arguments.workers}", "--threads=1", f"--memory={memory_gib}"]
    machine += [
        f"--megabits={arguments.megabits}",
        f"--crowding={crowding}",
        "--growth=1",
        "--json",
    ]
    machine += [f"--conf={key}={value}" for key, value in settings.items()]
    command = [*arguments.simulation, arguments.queries.resolve(), arguments.tables.resolve()]
    simulated = json.loads(subprocess.check_output([*command, *machine]))
    cluster_nodes.start(arguments.workers, arguments.megabits)
    with firesteel.Session(settings, ray="auto", memory_limit=memory_gib << 30) as session:
        print_comparison(("real", "simulated"), time_folder(session, arguments), simulated)


@contextmanager
def equal_workers(settings: dict[str, str], slowdown: int = 1) -> Iterator[firesteel.Session]:
    """If they outnumber the cores, each gets a fixed part of the time.

    Otherwise a worker would get faster whenever the others wait for it.
    """
    with firesteel.Session(SHUFFLED | settings, ray="auto") as session, ExitStack() as throttles:
        first, *others = cluster_nodes.worker_processes()
        part = min(1, 0.9 * len(os.sched_getaffinity(0)) / (1 + len(others)))
        throttles.enter_context(cluster_nodes.throttled(first, part / slowdown))
        for process in others:
            throttles.enter_context(cluster_nodes.throttled(process, part))
        yield session


def join(rows: int, key: str) -> str:
    """Most of its work is on the joined rows, so it goes wherever their key sends them."""
    return f"""
        SELECT count(*), max(md5(string(v + w)))
        FROM (SELECT {key} AS k, xxhash64(id) DIV 4 AS v FROM range({rows}))
        JOIN (SELECT id AS k, hash(id) AS w FROM range({rows // 10})) USING (k)"""


def compare_with_even_case(
    arguments: argparse.Namespace, key: str, slowdown: int, remedy: str
) -> None:
    cluster_nodes.start(arguments.workers)
    with equal_workers({}) as session:
        even = seconds_of(session, join(arguments.rows, even_key(arguments)), arguments.runs)
    print(f"The even case: {even:.2f} s")
    for label, settings in [("by default", {}), (f"with {remedy}=false", {remedy: "false"})]:
        with equal_workers(settings, slowdown) as session:
            seconds = seconds_of(session, join(arguments.rows, key), arguments.runs)
        print(f"The uneven case {label}: {seconds:.2f} s, {seconds / even:.2f} times as long")


def even_key(arguments: argparse.Namespace) -> str:
    return f"id % {arguments.rows // 10}"


def with_frequent_key(arguments: argparse.Namespace) -> None:
    key = f"IF(id % 2 = 0, 0, {even_key(arguments)})"
    compare_with_even_case(arguments, key, 1, "spark.sql.adaptive.skewJoin.enabled")


def with_slow_worker(arguments: argparse.Namespace) -> None:
    compare_with_even_case(arguments, even_key(arguments), SLOWDOWN, "spark.speculation")


if __name__ == "__main__":
    parsed = parse_arguments()
    parsed.check(parsed)
