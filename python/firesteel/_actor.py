"""What runs on each node of a Ray cluster: the worker, and its way to the other workers."""

import os
import sys
from typing import Any

import ray

import firesteel
from firesteel import _native

NAMESPACE = "firesteel"


class Reply:
    def __init__(self, answer: "ray.ObjectRef[bytes]") -> None:
        self._answer = answer

    def wait(self, seconds: float) -> bytes | None:
        """Raises if no answer can come."""
        try:
            return ray.get(self._answer, timeout=seconds)
        except ray.exceptions.GetTimeoutError:
            return None
        except ray.exceptions.RayError as error:
            raise ConnectionError(first_line(error)) from None


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]


class Peers:
    """The asker owns each answer, so no row passes through the driver."""

    def __init__(self) -> None:
        self._actors: dict[str, Any] = {}

    def send(self, name: str, message: bytes) -> Reply:
        if name not in self._actors:
            self._actors[name] = ray.get_actor(name, namespace=NAMESPACE)
        return Reply(self._actors[name].serve.remote(message))


class Worker:
    def __init__(self, name: str, threads: int, memory_limit: int | None) -> None:
        python = os.environ.get("PYSPARK_PYTHON", sys.executable)
        self._worker = _native.Worker(name, threads, memory_limit, Peers(), python)

    def describe(self) -> tuple[str, int]:
        return firesteel.__version__, self._worker.memory_limit

    def memory_used(self) -> int:
        return self._worker.memory_used()

    def compute(self, message: bytes) -> bytes:
        return self._worker.handle(message)

    # Tasks wait for their peers, so those are served by threads that no task can take.
    @ray.method(concurrency_group="serve")
    def serve(self, message: bytes) -> bytes:
        return self._worker.handle(message)
