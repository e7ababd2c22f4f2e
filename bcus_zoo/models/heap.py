"""Keeping a training step's memory for the next step, without changing a setting of the allocator.

glibc hands large freed blocks back to the system, and each step then waits for its pages to be faulted in
again. But it shrinks its heap only from the top, and prefers a gap in the heap to new memory.
"""

import os
import platform
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

BLOCK = 30 * 2**20  # above 32 MiB, glibc maps a block apart from the heap
MOST_BYTES = 2 * 2**30

# Not attributes of their owners, which get copied and pickled.
_TOP_BLOCKS: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()


def keep_memory(owner: Any) -> None:
    """Hold a block above a gap in the heap. Only the pages that come to be used take memory."""
    if platform.libc_ver()[0] != "glibc" or owner in _TOP_BLOCKS:
        return
    # Linux refuses to fork a process whose heap is larger than the machine's memory.
    size = min(MOST_BYTES, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 4)
    try:
        np.empty(BLOCK + 2**20, np.uint8)  # having freed one, glibc takes smaller blocks from the heap
        blocks = [np.empty(BLOCK, np.uint8) for _ in range(size // BLOCK)]
    except MemoryError:  # the address space is limited
        return
    _TOP_BLOCKS[owner] = blocks[-1:]


def give_memory_back(owner: Any) -> None:
    _TOP_BLOCKS.pop(owner, None)
