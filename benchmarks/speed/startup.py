"""How long the package takes to start, and whether it imports torch to do so."""

import re
import sys
from pathlib import Path
from statistics import median

from benchmarks.speed.measure import BCUS, print_table, run_command


def main(busbra: Path, quick: bool) -> None:
    scan = min((busbra / "Images").glob("*.png"))
    commands = {
        "Python alone": (sys.executable, "-c", "pass"),
        "`import bcus_zoo`": (sys.executable, "-c", "import bcus_zoo"),
        "`bcus --help`": (*BCUS, "--help"),
        "`bcus inspect`, one scan": (*BCUS, "inspect", scan),
    }
    print_table("Starting", (_row(name, command, 1 if quick else 5) for name, command in commands.items()))


def _row(name: str, command: tuple[object, ...], repeats: int) -> dict[str, str]:
    imports = run_command(command, {"PYTHONPROFILEIMPORTTIME": "1"}).result
    runs = [run_command(command) for _ in range(repeats)]
    return {
        "command": name,
        "seconds": f"{median(run.seconds for run in runs):.2f}",
        "imports torch": "yes" if re.search(r"\| +torch$", imports, re.MULTILINE) else "no",
    }
