"""Bringing a run's processes together: those that a launcher started, or ones started here."""

import functools
import itertools
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from lightning.pytorch.plugins.environments import SLURMEnvironment
from torch import distributed as dist

from bcus_zoo.workflows.launch import Layout

READY = "ready"
_LOOPBACK = {"linux": {"GLOO_SOCKET_IFNAME": "lo"}, "darwin": {"GLOO_SOCKET_IFNAME": "lo0"}}
_runs = itertools.count()


def launchers_store(layout: Layout) -> dist.Store:
    """Keys of this run's own: a script may train several times, and torchrun may restart it."""
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    return dist.PrefixStore(f"bcus/{attempt}/{next(_runs)}", _store_for_all_runs(layout))


@functools.cache
def _store_for_all_runs(layout: Layout) -> dist.Store:
    url = "env://" if layout.launcher == "torchrun" else f"tcp://{_slurm_address()}"
    return next(dist.rendezvous(url, layout.rank, layout.processes))[0]


def _slurm_address() -> str:
    first_node = SLURMEnvironment.resolve_root_node_address(os.environ["SLURM_STEP_NODELIST"])
    # Jobs, and steps of one job, may share a node.
    port = 15000 + (int(os.environ["SLURM_JOB_ID"]) * 31 + int(os.environ.get("SLURM_STEP_ID", "0"))) % 15000
    return f"{os.environ.get('MASTER_ADDR', first_node)}:{os.environ.get('MASTER_PORT', port)}"


@contextmanager
def own_followers(layout: Layout, device: str) -> Iterator[tuple[dist.Store, list[subprocess.Popen[bytes]]]]:
    """Start the other processes. Lightning's launcher would run the user's whole script again in each."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, _LOOPBACK.get(sys.platform, {})):
        file = str(Path(folder, "store"))
        store = dist.FileStore(file, -1)
        command = [sys.executable, "-m", "bcus_zoo.workflows.follower", file, device, str(layout.devices)]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        followers = [
            subprocess.Popen([*command, str(rank)], stdin=subprocess.PIPE, env=environment)
            for rank in range(1, layout.devices)
        ]
        try:
            while store.add(READY, 0) < len(followers):
                if any(follower.poll() is not None for follower in followers):
                    raise ChildProcessError("A training process ended as it was starting.")
                time.sleep(0.05)
            for follower in followers:
                threading.Thread(target=_watch, args=(follower,), daemon=True).start()
            yield store, followers
        finally:
            for follower in followers:
                follower.kill()  # it writes no file
                follower.communicate()


def _watch(follower: subprocess.Popen[bytes]) -> None:
    if follower.wait():
        stop_waiting_for_gpus()


def stop_waiting_for_gpus() -> None:
    """Gloo notices that a process has gone, but NCCL would wait for it until the time is up."""
    if (group := dist.group.WORLD) is not None and dist.get_backend() == "nccl":
        group.abort()
