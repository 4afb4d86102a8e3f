"""A Ray cluster as the engine's network: one actor on each node that has a CPU."""

import logging
import socket
import threading
import time
import uuid
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

import firesteel
from firesteel._actor import NAMESPACE, Reply, Worker, first_line
from firesteel._errors import Error

CONNECT_SECONDS = 10
START_SECONDS = 120
# The tasks that a worker takes at once. A query gives it one, or a few for a cached table.
CONCURRENT_TASKS = 16
# Of the memory that Ray has on a node besides its object store.
DEFAULT_MEMORY_SHARE = 0.8


@dataclass
class Member:
    name: str
    actor: Any
    threads: int
    description: "ray.ObjectRef[tuple[str, int]]"
    memory_limit: int | None = None
    """None until it has started."""


class Cluster:
    """The workers belong to this object: Ray ends them when it goes, or when its process does."""

    def __init__(self, address: str, threads: int | None, memory_limit: int | None) -> None:
        _connect(address)
        self._threads = threads
        self._memory_limit = memory_limit
        self._by_node: dict[str, Member] = {}
        self._actors: dict[str, Any] = {}
        self._lock = threading.Lock()
        self._is_closed = False
        self._muster(until_all=True)

    def workers(self) -> list[tuple[str, int, int]]:
        """The name, the threads and the memory limit of each that has started."""
        return self._muster(until_all=False)

    def send(self, name: str, message: bytes) -> Reply:
        return Reply(self._actors[name].compute.remote(message))

    def tell(self, name: str, message: bytes) -> None:
        if ray.is_initialized():
            self._actors[name].serve.remote(message)

    def dismiss(self, name: str) -> None:
        with self._lock:
            self._remove([node for node, it in self._by_node.items() if it.name == name])

    def close(self) -> None:
        self._is_closed = True
        with self._lock:
            self._remove(list(self._by_node))

    def _remove(self, nodes: list[str]) -> None:
        for node in nodes:
            actor = self._actors.pop(self._by_node.pop(node).name)
            if ray.is_initialized():
                ray.kill(actor)

    def _muster(self, until_all: bool) -> list[tuple[str, int, int]]:
        """Waits for the workers of all nodes, or else only until there is one."""
        deadline = time.monotonic() + START_SECONDS
        while True:
            with self._lock:
                if self._is_closed or not ray.is_initialized():
                    raise Error("SESSION_CLOSED", "The session or its link to Ray has been closed.")
                self._follow_nodes()
                members = list(self._by_node.values())
            ready = [(it.name, it.threads, it.memory_limit) for it in members if it.memory_limit]
            starting = [it.description for it in members if not it.memory_limit]
            if not starting or (ready and not until_all) or time.monotonic() > deadline:
                return ready
            ray.wait(starting, timeout=1)

    def _follow_nodes(self) -> None:
        alive = [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
        nodes = {node["NodeID"]: node for node in alive if node["Resources"].get("CPU", 0) >= 1}
        self._remove([node for node in self._by_node if node not in nodes])
        for node, facts in nodes.items():
            if node not in self._by_node:
                self._start(node, facts)
            elif not self._by_node[node].memory_limit:
                self._check_start(node)

    def _start(self, node: str, facts: dict[str, Any]) -> None:
        name = f"{facts['NodeManagerAddress']}-{uuid.uuid4().hex[:12]}"
        threads = self._threads or int(facts["Resources"]["CPU"])
        default_memory = int(facts["Resources"].get("memory", 0) * DEFAULT_MEMORY_SHARE)
        # It claims no CPU, so that an idle session keeps nothing else off the node.
        decorate: Any = ray.remote
        remote = decorate(num_cpus=0, concurrency_groups={"serve": threads + 1})(Worker)
        actor = remote.options(
            name=name,
            namespace=NAMESPACE,
            max_concurrency=CONCURRENT_TASKS,
            enable_task_events=False,
            scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False),
        ).remote(name, threads, self._memory_limit or default_memory or None)
        self._by_node[node] = Member(name, actor, threads, actor.describe.remote())
        self._actors[name] = actor

    def _check_start(self, node: str) -> None:
        member = self._by_node[node]
        try:
            version, memory_limit = ray.get(member.description, timeout=0)
        except ray.exceptions.GetTimeoutError:
            return
        except ray.exceptions.RayError as error:
            self._remove([node])
            if isinstance(error, ray.exceptions.RayTaskError) or _failed_to_start(error):
                cause = str(error).strip().rpartition("\n")[2]
                message = (
                    f"The worker {member.name} cannot start: {cause}. Install firesteel "
                    f"{firesteel.__version__} on every node."
                )
                raise Error("CLUSTER_UNAVAILABLE", message) from error
            return
        if version != firesteel.__version__:
            self._remove([node])
            message = (
                f"The worker {member.name} has firesteel {version}, and the driver has "
                f"{firesteel.__version__}. Install one version on all nodes."
            )
            raise Error("CLUSTER_VERSION_MISMATCH", message)
        member.memory_limit = memory_limit


def _failed_to_start(error: Exception) -> bool:
    """If not, its node has died, and the next look at the nodes will show that."""
    return isinstance(error, ray.exceptions.RayActorError) and error.actor_init_failed


def _connect(address: str) -> None:
    """A process has one link to Ray. If it is there already, it is used."""
    if ray.is_initialized():
        return
    try:
        if address != "auto":
            # Ray itself keeps trying for minutes.
            parts = urlsplit(address if "://" in address else f"//{address}")
            if parts.port is None:
                raise ValueError("an address is 'auto' or HOST:PORT")
            socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS).close()
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError) as error:
        message = f"The Ray cluster at {address} cannot be reached: {first_line(error)}"
        raise Error("CLUSTER_UNAVAILABLE", message.rstrip(".") + ".") from error
