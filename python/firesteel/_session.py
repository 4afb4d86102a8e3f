"""Sessions, and the default one behind `firesteel.sql`."""

from __future__ import annotations

import copy
import os
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Mapping
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal, Protocol, Self

from firesteel import _native
from firesteel._errors import Error, FiresteelWarning
from firesteel._parameters import Parameters, given, text
from firesteel._result import Result

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from firesteel._ray import Cluster

# PySpark's numbers for the ways to call a function.
EVAL_TYPES = {"values": 101, "pandas": 200, "arrow": 250}


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


class Session:
    """Tables, settings and the threads that run queries. Any number of threads may share one.

    `settings` are those of SET. With `ray`, which is "auto" or the address of a Ray cluster, the
    cluster's nodes run the queries; `threads` and `memory_limit` are then those of each node.
    With `allow_scripts`, any statement may run shell commands through TRANSFORM.
    """

    __module__ = "firesteel"

    def __init__(
        self,
        settings: Mapping[str, object] | None = None,
        *,
        threads: int | None = None,
        memory_limit: int | str | None = None,
        engine: Literal["auto", "jit", "interpreted"] | None = None,
        warehouse: str | os.PathLike[str] | None = None,
        ray: str | None = None,
        allow_scripts: bool = False,
    ) -> None:
        pairs = [(key, text(value)) for key, value in (settings or {}).items()]
        if engine is not None:
            pairs.append(("firesteel.engine", engine))
        if warehouse is not None:
            pairs.append(("spark.sql.warehouse.dir", os.fspath(warehouse)))
        limit = None if memory_limit is None else _bytes(memory_limit)
        if threads is not None and threads < 1:
            raise Error("INVALID_CONF_VALUE", f"A session needs a thread or more, not {threads}.")
        self._cluster = None if ray is None else connect(ray, threads, limit)
        self._engine: _native.Session | None = _native.Session(
            pairs, threads, limit, self._cluster, allow_scripts
        )
        self._server: _native.Server | None = None
        self._sparks: weakref.WeakSet[SparkSession] = weakref.WeakSet()
        # The open sessions that share these threads. The last to close ends the cluster's workers.
        self._family = weakref.WeakSet([self])

    def new_session(self) -> Self:
        """Another session on the same threads or cluster, under the same memory limit.

        It starts with the settings that the first was created with. Its temporary views, variables
        and functions are its own; stored tables and the views in `global_temp` are shared.
        """
        session = copy.copy(self)
        session._engine = self._open().new_session()
        session._server, session._sparks = None, weakref.WeakSet()
        self._family.add(session)
        return session

    def sql(self, statement: str, parameters: Parameters | None = None) -> Result:
        """Runs a command at once. A query is checked now, and runs when its rows are asked for.

        `parameters` are a mapping for `:name`, or a list for `?`.
        """
        frame = self._open().sql(statement, given(parameters))
        self._warn()

        def open_frame() -> _native.NativeFrame:
            self._open()
            return frame

        return Result(open_frame, lambda: open_frame().start(), self._warn)

    def prepare(self, query: str) -> PreparedQuery:
        """Plans and compiles a query once, to run it many times."""
        return PreparedQuery(self, query)

    def register(self, name: str, table: ArrowStream | str | os.PathLike[str]) -> None:
        """Makes a pyarrow, pandas or Polars frame, or a path, the temporary view `name`."""
        if isinstance(table, str | os.PathLike):
            self._open().register_path(name, os.fspath(table))
        elif hasattr(table, "__arrow_c_stream__"):
            self._open().register_arrow(name, table)
        else:
            kind = type(table).__name__
            raise TypeError(f"A table is a path or has __arrow_c_stream__, which {kind} has not.")
        self._warn()

    def register_function(
        self,
        name: str,
        function: Callable[..., object],
        result: str,
        *,
        takes: Literal["values", "pandas", "arrow"] = "values",
        deterministic: bool = True,
    ) -> None:
        """Lets SQL call `function`, whose values have the SQL type `result`, in worker processes.

        It `takes` and gives single values, pandas series or Arrow arrays.
        """
        _require_pyspark()
        from pyspark import cloudpickle

        code = EVAL_TYPES[takes], cloudpickle.dumps((function, result))
        python = sys.executable, f"{sys.version_info.major}.{sys.version_info.minor}"
        self._open().register_function(name, code, result, deterministic, python)

    def spark(self) -> SparkSession:
        """A new `SparkSession`, which begins with this session's settings, views and functions.

        It runs on this session's threads, until it is stopped or this session is closed.
        """
        _require_pyspark()
        from pyspark.sql import SparkSession

        self._server = self._server or _native.Server(self._open(), sys.executable)
        # PySpark's functions look here to tell a Connect client from one with a JVM.
        os.environ["SPARK_CONNECT_MODE_ENABLED"] = "1"
        spark = SparkSession.builder.remote(self._server.url).create()
        # The server is gone for good when this session closes, so the client must not wait for it.
        spark.client.set_retry_policies([])
        spark._firesteel = self
        self._sparks.add(spark)
        return spark

    def set(self, key: str, value: object) -> None:
        self._open().set(key, text(value))

    def setting(self, key: str) -> str | None:
        return self._open().setting(key)

    def cancel_all(self) -> None:
        """Cancels what other threads are running in this session."""
        self._open().cancel_all()

    def close(self) -> None:
        """Cancels its queries, and ends the workers on a cluster that no other session uses."""
        engine, self._engine = self._engine, None
        if engine is not None and engine.is_of_this_process():
            engine.cancel_all()
            # PySpark would otherwise go on taking one of them for the active session.
            for spark in [it for it in self._sparks if not it.is_stopped]:
                spark.stop()
            self._server = None
            self._family.discard(self)
            if self._cluster is not None and not self._family:
                self._cluster.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self) -> _native.Session:
        if self._engine is None:
            raise Error("SESSION_CLOSED", "The session has been closed.")
        return self._engine

    def _warn(self) -> None:
        for message in self._open().take_warnings():
            warnings.warn(message, FiresteelWarning, stacklevel=3)


class PreparedQuery:
    """A query that is planned and compiled once. Each run sees the tables as they are then."""

    __module__ = "firesteel"

    def __init__(self, session: Session, query: str) -> None:
        self._session = session
        self._query = query
        self._prepared = session._open().prepare(query)

    def run(self, parameters: Parameters | None = None) -> Result:
        values = given(parameters)

        def start() -> _native.Stream:
            self._session._open()
            return self._prepared.start(values)

        frame = cache(lambda: self._session._open().sql(self._query, values))
        return Result(frame, start, self._session._warn)


def connect(address: str, threads: int | None, memory_limit: int | None) -> Cluster:
    try:
        from firesteel._ray import Cluster
    except ModuleNotFoundError as missing:
        message = "A cluster needs Ray. Install it with: pip install 'firesteel[ray]'"
        raise Error("CLUSTER_UNAVAILABLE", message) from missing
    return Cluster(address, threads, memory_limit)


def _require_pyspark() -> None:
    if find_spec("pyspark") is None:
        message = "This needs PySpark. Install it with: pip install 'firesteel[spark]'"
        raise Error("PYTHON_WORKER_FAILED", message)


def _bytes(size: int | str) -> int:
    count = _native.Session.parse_size(str(size))
    if count is None or count <= 0:
        raise Error("INVALID_CONF_VALUE", f"{size!r} is not a size such as '512m' or '8g'.")
    return count


_default: Session | None = None
_default_lock = threading.Lock()


def default_session() -> Session:
    """The session of `firesteel.sql`. Each process has its own."""
    global _default
    with _default_lock:
        if _default is None or _default._engine is None:
            _default = Session()
        return _default


def sql(statement: str, parameters: Parameters | None = None) -> Result:
    """`Session.sql` in the default session."""
    return default_session().sql(statement, parameters)


def register(name: str, table: ArrowStream | str | os.PathLike[str]) -> None:
    """`Session.register` in the default session."""
    default_session().register(name, table)


def spark() -> SparkSession:
    """`Session.spark` of the default session."""
    return default_session().spark()


def _after_fork() -> None:
    global _default, _default_lock
    _native.note_fork()
    _default, _default_lock = None, threading.Lock()


os.register_at_fork(after_in_child=_after_fork)
