import platform
import subprocess
import sys

import pytest

from bcus_zoo.models import heap

# In a new process, since any test that ran `bcus` has changed this one's allocator for good.
SCRIPT = """
import resource, runpy, sys
heap = runpy.run_path(sys.argv[1])

def resident_mb():
    return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize() // 2**20

def step():
    start = resident_mb()
    [b"x" * 40_000_000 for _ in range(3)]
    return start

start = resident_mb()
heap["keep_memory"](step)
held = step() - start
kept = resident_mb() - start
heap["give_memory_back"](step)
print(held, kept, resident_mb() - start)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators are left alone")
def test_only_used_memory_is_kept_and_it_is_given_back():
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT, heap.__file__], text=True)
    unused, kept, left = map(int, printed.split())
    assert unused < 20
    assert kept > 100
    assert left < 20
