"""Memory that loader workers share with their parent, whether they are forked or spawned."""

import os
import weakref
from multiprocessing.context import get_spawning_popen
from multiprocessing.heap import Arena


def shared_block(size: int) -> Arena:
    """`size` bytes in its `buffer`. It has no file name, so a killed run leaves no scan behind."""
    if (anonymous_file := getattr(os, "memfd_create", None)) is None:
        return Arena(size)
    # Arena's own choice on Linux is /dev/shm, which has 64 MB in a container and carries the batches.
    descriptor = anonymous_file("bcus-zoo-images")
    os.ftruncate(descriptor, size)
    block = Arena(size, descriptor)
    weakref.finalize(block, os.close, descriptor)
    return block


def can_hand_over() -> bool:
    """Whether what is being pickled goes to a process that is starting. Only that can be given a block."""
    return get_spawning_popen() is not None
