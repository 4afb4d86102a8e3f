"""What Ray spends on a task, a call, an object and a byte. Run it through python/tests/isolated.

These are the simulation's costs. That measures encoding by itself, so here messages are only carried.
"""

import os
import time
from collections import deque
from pathlib import Path
from typing import Any, TypeAlias

import cluster_nodes
import firesteel
import ray
from firesteel._actor import Reply
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

Actor: TypeAlias = Any

# As a worker has them.
CHUNK_BYTES = 4 << 20
REQUESTS_AHEAD = 16
# Ray carries an answer of more than 100 KiB through its object stores.
SMALL_OBJECT_BYTES = 128 << 10


class Carrier:
    def __init__(self) -> None:
        self._chunk = bytearray(os.urandom(CHUNK_BYTES))

    def serve(self, length: int) -> bytes:
        return bytes(memoryview(self._chunk)[:length])

    def fetch(self, holder: Actor, length: int, calls: int) -> None:
        pending: deque[Reply] = deque()
        for _ in range(calls):
            pending.append(Reply(holder.serve.remote(length)))
            if len(pending) == REQUESTS_AHEAD:
                pending.popleft().wait(60)
        for reply in pending:
            reply.wait(60)


def machine_cpu_seconds() -> float:
    """Of all processes, since Ray's own carry the larger messages."""
    ticks = [int(field) for field in Path("/proc/stat").read_text().split()[1:8]]
    user, nice, system, _idle, _waiting, interrupts, soft_interrupts = ticks
    return (user + nice + system + interrupts + soft_interrupts) / os.sysconf("SC_CLK_TCK")


def cpu_seconds_of_a_call(reader: Actor, holder: Actor, length: int, calls: int) -> float:
    ray.get(reader.fetch.remote(holder, length, calls))
    before = machine_cpu_seconds()
    ray.get(reader.fetch.remote(holder, length, calls))
    return (machine_cpu_seconds() - before) / calls


def start_carrier(node: str) -> Actor:
    decorate: Any = ray.remote
    place = NodeAffinitySchedulingStrategy(node, soft=False)
    options = {"max_concurrency": 2, "enable_task_events": False, "scheduling_strategy": place}
    return decorate(Carrier).options(**options).remote()


def driver_seconds_of_a_task() -> float:
    sql = "SELECT id AS k, 1 AS n FROM range(1000)"
    for _ in range(100):
        sql = f"SELECT (k * 7 + 1) % 1000 AS k, sum(n) AS n FROM ({sql}) GROUP BY 1"
    settings = {"firesteel.faults.taskRows": "1", "spark.sql.shuffle.partitions": "2"}
    with firesteel.Session(settings, ray="auto") as session:
        query = session.prepare(sql)
        query.run().rows()
        result, before = query.run(), time.process_time()
        result.rows()
        return (time.process_time() - before) / result.stats["tasks"]


def main() -> None:
    cluster_nodes.start(2)
    nodes: Any = ray.nodes()  # type: ignore[no-untyped-call]
    reader, holder = (start_carrier(it["NodeID"]) for it in nodes if it["Resources"].get("CPU"))
    # Ray's processes are busy for a while after their start.
    time.sleep(3)
    direct = cpu_seconds_of_a_call(reader, holder, 1000, 5000)
    small = cpu_seconds_of_a_call(reader, holder, SMALL_OBJECT_BYTES, 500)
    large = cpu_seconds_of_a_call(reader, holder, CHUNK_BYTES, 500)
    print(f"--task-ms {driver_seconds_of_a_task() * 1e3:.2f}")
    print(f"--call-ms {direct / 2 * 1e3:.2f}")
    print(f"--object-ms {(small - direct) * 1e3:.1f}")
    print(f"--byte-ns {(large - small) / (CHUNK_BYTES - SMALL_OBJECT_BYTES) * 1e9:.2f}")


if __name__ == "__main__":
    main()
