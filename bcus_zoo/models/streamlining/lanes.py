"""Several batches at once, each on a core of its own.

Most steps of a network are too short to share between cores, and threads that wait for each other at every
step spin while the threads that decode images need the core.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Lock, Thread
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")
MOST_LANES = 8

_starting = Lock()


def in_lanes(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`function` of each item, in order, on as many cores as torch may use."""
    threads = torch.get_num_threads()
    # Only OpenMP lets each thread have a number of threads of its own.
    if min(threads, len(items)) < 2 or not torch.backends.openmp.is_available():
        return map(function, items)
    return _lanes(threads, os.getpid()).map(function, items)


@cache
def _lanes(threads: int, process: int) -> ThreadPoolExecutor:
    """They last, because oneDNN keeps its kernels by thread. A forked process needs its own."""
    lanes = min(threads, MOST_LANES)
    return ThreadPoolExecutor(lanes, "bcus-lane", _keep_to, (threads // lanes,))


def _keep_to(threads: int) -> None:
    with _starting:
        usual = torch.get_num_threads()
        torch.set_num_threads(threads)
        # That also set what every new thread starts with. Another thread can set it back and leave this one.
        restoring = Thread(target=torch.set_num_threads, args=(usual,))
        restoring.start()
        restoring.join()
