"""Real Ray nodes of one CPU on this machine, for cluster_checks.py."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import ray

RAY = str(Path(sys.executable).with_name("ray"))
PORT = 6379
STORE_BYTES = 600 << 20
# The nodes' own network, which leads nowhere else. The head has the address 1.
SUBNET = "10.77.0"
THROTTLE_PERIOD = 0.02


def run(*command: str) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def start_node(address: str, *options: str, within: tuple[str, ...] = ()) -> None:
    store = f"--object-store-memory={STORE_BYTES}"
    run(*within, RAY, "start", f"--node-ip-address={address}", store, *options)


def add_namespace(number: int, megabits: float) -> tuple[str, ...]:
    """Joins a new network namespace to the bridge, and gives the prefix of a command in it."""
    keeper = ["unshare", "--net", "sh", "-c", "echo; exec sleep infinity"]
    process = subprocess.Popen(keeper, stdout=subprocess.PIPE)
    assert process.stdout
    process.stdout.readline()
    within, link = ("nsenter", f"--target={process.pid}", "--net"), f"node{number}"
    run(*f"ip link add {link} type veth peer name uplink netns {process.pid}".split())
    run(*f"ip link set {link} master switch up".split())
    run(*within, *f"ip address add {SUBNET}.{number}/24 dev uplink".split())
    for prefix, device in [((), link), (within, "uplink")]:
        limit = f"tc qdisc add dev {device} root tbf rate {megabits}mbit burst 128kb latency 100ms"
        run(*prefix, *limit.split())
    for device in ("lo", "uplink"):
        run(*within, "ip", "link", "set", device, "up")
    return within


def start(workers: int, megabits: float | None = None) -> None:
    """Starts a head without CPUs and the nodes, and links this process to them.

    With `megabits`, each node has a network namespace, and that rate in each direction. All of it
    ends with the namespaces that python/tests/isolated has made.
    """
    if "FIRESTEEL_ISOLATED" not in os.environ:
        sys.exit("Run this through python/tests/isolated.")
    head = f"{SUBNET}.1"
    run("ip", "link", "add", "switch", "type", "bridge")
    run(*f"ip address add {head}/24 dev switch".split())
    run("ip", "link", "set", "switch", "up")
    # Beyond the loopback, Ray wants a token. It goes into the temporary home of this run.
    run(RAY, "get-auth-token", "--generate")
    start_node(head, "--head", f"--port={PORT}", "--num-cpus=0", "--include-dashboard=false")
    for number in range(2, 2 + workers):
        within = add_namespace(number, megabits) if megabits else ()
        address = f"{SUBNET}.{number}" if megabits else head
        start_node(address, f"--address={head}:{PORT}", "--num-cpus=1", within=within)
    ray.init(f"{head}:{PORT}", _node_ip_address=head, logging_level=logging.ERROR)


def worker_processes() -> list[int]:
    """Those of the one session that is open."""
    actors: Any = ray.util.list_named_actors(all_namespaces=True)
    handles: list[Any] = [ray.get_actor(**actor) for actor in actors]
    return list(ray.get([it.__ray_call__.remote(lambda _: os.getpid()) for it in handles]))


@contextmanager
def throttled(process: int, part_of_the_time: float) -> Iterator[None]:
    """Lets a process run for only a part of each period."""
    is_over = threading.Event()

    def throttle() -> None:
        while not is_over.wait(THROTTLE_PERIOD * part_of_the_time):
            os.kill(process, signal.SIGSTOP)
            time.sleep(THROTTLE_PERIOD * (1 - part_of_the_time))
            os.kill(process, signal.SIGCONT)

    with ExitStack() as cleanup:
        if part_of_the_time < 1:
            thread = threading.Thread(target=throttle)
            thread.start()
            cleanup.callback(thread.join)
            cleanup.callback(is_over.set)
        yield
