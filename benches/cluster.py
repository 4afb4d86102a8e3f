"""What a Ray cluster adds to a task and to a shuffled byte: cluster.py ADDRESS WORKERS

Each figure is the difference to one process with as many threads, so run it where the cluster
has WORKERS nodes of one CPU, all on this machine.
"""

import statistics
import sys
import time
from dataclasses import dataclass

import firesteel

SHUFFLES = 20
ROWS = 30_000_000
RUNS = 7


@dataclass
class Cost:
    seconds: float
    own_cpu_seconds: float
    stats: dict[str, float]


def measure(session: firesteel.Session, sql: str) -> Cost:
    """The medians of several runs of a query that is planned once."""
    query, wall, cpu = session.prepare(sql), [], []
    for _ in range(RUNS):
        result, start, cpu_start = query.run(), time.perf_counter(), time.process_time()
        result.rows()
        wall.append(time.perf_counter() - start)
        cpu.append(time.process_time() - cpu_start)
    return Cost(statistics.median(wall), statistics.median(cpu), result.stats)


def tiny_shuffles() -> str:
    sql = "SELECT id AS k, 1 AS n FROM range(1000)"
    for _ in range(SHUFFLES):
        sql = f"SELECT (k * 7 + 1) % 1000 AS k, sum(n) AS n FROM ({sql}) GROUP BY 1"
    return sql


def main() -> None:
    address, workers = sys.argv[1], int(sys.argv[2])
    sessions = firesteel.Session(ray=address), firesteel.Session(threads=workers)

    large = f"""SELECT max(a + b + id) FROM (
        SELECT /*+ REPARTITION({4 * workers}, id) */ id, xxhash64(id) DIV 4 AS a, hash(id) AS b
        FROM range({ROWS}))"""
    cluster, alone = (measure(session, large) for session in sessions)
    crossing = cluster.stats["shuffled_bytes"] * (workers - 1) / workers
    added = (cluster.seconds - alone.seconds) * workers
    print(f"{added / crossing * 1e9:.1f} ns of a core for each byte, of {crossing / 1e6:.0f} MB")

    for session in sessions:
        session.set("firesteel.faults.taskRows", 1)
        session.set("spark.sql.shuffle.partitions", workers)
    cluster, alone = (measure(session, tiny_shuffles()) for session in sessions)
    stages, tasks = cluster.stats["stages"], cluster.stats["tasks"]
    print(f"{(cluster.seconds - alone.seconds) / stages * 1e3:.1f} ms for each of {stages} stages")
    print(f"{cluster.own_cpu_seconds / tasks * 1e3:.1f} ms of the driver for each of {tasks} tasks")


if __name__ == "__main__":
    main()
