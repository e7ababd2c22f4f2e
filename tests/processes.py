"""The `bcus` command in processes of its own, forked from one server so that torch is imported once."""

import multiprocessing
import os
import signal
import sys
from pathlib import Path

import pytest

PRELOADED = ["bcus_zoo.cli.app", "bcus_zoo.workflows.crossval", "bcus_zoo.workflows.network_fitting"]
TINY = ["--backbone", "test_resnet", "--pretrained", "none", "--image-size", "32", "--device", "cpu"]


def start(arguments, log, environment=None, killed_writing=None):
    """With `killed_writing`, a file's name and a count, it gets SIGKILL halfway through that write."""
    if sys.platform != "linux":
        pytest.skip("forking after importing torch is safe on Linux only")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    process = context.Process(
        target=_bcus, args=(list(map(str, arguments)), log, environment or {}, killed_writing)
    )
    process.start()
    return process


def statuses(*processes):
    """`None` for one that hangs."""
    for process in processes:
        process.join(240)
    found = [process.exitcode for process in processes]
    for process in processes:
        process.kill()
    return found


def _bcus(arguments, log, environment, killed_writing):
    from bcus_zoo.cli.app import main

    os.environ.update(environment)
    output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)
    if killed_writing:
        _die_writing(*killed_writing)
    sys.argv = ["bcus", *arguments]
    main()


def _die_writing(name, count):
    written, replace = [], Path.replace

    def dying(temporary, target):
        written.append(Path(target).name)
        if written.count(name) == count:
            os.truncate(temporary, temporary.stat().st_size // 2)
            signal.raise_signal(signal.SIGKILL)
        return replace(temporary, target)

    Path.replace = dying
