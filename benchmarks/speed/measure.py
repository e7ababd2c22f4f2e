"""Timing a piece of work in a process of its own, and printing the figures as Markdown.

A new process starts with its parent's peak memory on record, so the parent must not import torch.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parents[2]
BCUS = (sys.executable, "-m", "bcus_zoo")


class Measured(NamedTuple):
    """A finished process.

    Attributes:
        result: What the function returned, or what the command printed.
        seconds: From its start to its end, imports included.
        peak_mb: The most resident memory of the process, or of the largest of its children.
    """

    result: Any
    seconds: float
    peak_mb: float


def run_command(command: Sequence[object], environment: Mapping[str, str] | None = None) -> Measured:
    with tempfile.TemporaryFile("w+") as printed:
        start = time.perf_counter()
        process = subprocess.Popen(
            [str(word) for word in command],
            stdout=printed,
            stderr=subprocess.STDOUT,
            cwd=ROOT,
            env={**os.environ, "NO_ALBUMENTATIONS_UPDATE": "1", **(environment or {})},
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        printed.seek(0)
        output = printed.read()
    if process.returncode:
        raise RuntimeError(f"{' '.join(process.args)} ended with {process.returncode}:\n{output[-3000:]}")
    return Measured(output, seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def run_function(
    function: Callable[..., Any] | str, *arguments: Any, environment: Mapping[str, str] | None = None
) -> Measured:
    """Calls a function in a fresh interpreter. Given as "module:function", it is imported only there."""
    name = function if isinstance(function, str) else f"{function.__module__}:{function.__name__}"
    with tempfile.TemporaryDirectory() as folder:
        message = Path(folder, "message")
        message.write_bytes(pickle.dumps(arguments))
        measured = run_command([sys.executable, "-m", "benchmarks.speed.measure", name, message], environment)
        return measured._replace(result=pickle.loads(message.read_bytes()))


def print_table(title: str, rows: Iterable[Mapping[str, object]]) -> None:
    """Each row as soon as it is measured. The first row's keys are the columns."""
    print(f"\n### {title}\n")
    columns: list[str] = []
    for row in rows:
        if not columns:
            columns = list(row)
            print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
        print("| " + " | ".join(str(row.get(name, "")) for name in columns) + " |", flush=True)


if __name__ == "__main__":
    from pkgutil import resolve_name

    message = Path(sys.argv[2])
    message.write_bytes(pickle.dumps(resolve_name(sys.argv[1])(*pickle.loads(message.read_bytes()))))
