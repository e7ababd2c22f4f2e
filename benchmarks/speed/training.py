"""Times training beside the usual script and MONAI, each in a process of its own, on the CPU.

python -m benchmarks.speed.training path/to/BUSBRA [--quick] [--epochs N] [--only TABLE]

An epoch runs from the end of one validation to the end of the next: loading, augmenting, the training steps
and validation. Each figure is of a run's last epoch, which is never its first, and is always at the model's
full size. The usual script and `bz.train` take all of BUS-BRA and write their checkpoints. The rest take one
patient in twelve and write none, except `bcus train`, which always does.

MONAI comes with the `benchmark` extra.
"""

import argparse
import io
import math
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from benchmarks.speed.epochs import SIDE, Files, files_of, last_rate, part_of
from benchmarks.speed.measure import Measured, print_table, run_function

Row = dict[str, object]
Racer = tuple[float, Measured]
"""A run, and the time at which its process was started."""
RACE_EPOCHS, ONE_IN = 3, 12
TABLES = {
    "race": "From a cold start to the usual script's final validation AUC",
    "resnet": "An epoch of ResNet-18 at 224 px",
    "distillation": "An epoch of distillation, ResNet-18 at 224 px",
    "others": "An epoch of the other networks",
    "scale": "From files to the end of the first epoch, with a tiny backbone at 32 px",
}


@dataclass
class Benchmark:
    """A method for each table. A run that two tables need is made once."""

    busbra: Path
    work: Path
    quick: bool
    epochs: int
    one_in: int

    def run(self, function: str, *arguments: Any) -> Measured:
        """A quick run has one process for all, since imports would take most of its time."""
        name = f"benchmarks.speed.{function}"
        if self.quick:
            return Measured(resolve_name(name)(*arguments), math.nan, math.nan)
        return run_function(name, *arguments)

    @cached_property
    def part(self) -> Path:
        return part_of(self.busbra, 40 if self.quick else self.one_in, self.work / "part")

    @cached_property
    def command(self) -> Measured:
        return self.run("our_training:from_command", self.part, self.work / "command", 2)

    @cached_property
    def part_files(self) -> Files:
        assert self.command  # its run folder holds the split
        return files_of(self.work / "command", self.busbra)

    @cached_property
    def whole(self) -> Path:
        return self.part if self.quick else self.busbra

    def ours_from_cold(self, side: int) -> Racer:
        options = {"epochs": self.epochs, "image_size": side}
        return time.time(), self.run("our_training:from_python", self.whole, self.work / str(side), options)

    @cached_property
    def racers(self) -> list[Racer]:
        """The usual script and `bz.train`, at 224 px on all of BUS-BRA."""
        ours = self.ours_from_cold(SIDE)
        files = files_of(self.work / str(SIDE), self.busbra)
        usual = time.time(), self.run("usual_script:train", files, self.epochs, "32-true", False, True)
        return [usual, ours]

    def race(self) -> Iterator[Row]:
        (started, usual), _ = self.racers
        goal, usual_seconds = usual.result[-1].auc, usual.result[-1].ended - started
        names = "the usual script", "`bz.train`", f"`bz.train`, `image_size={SIDE // 2}`"
        for name, (started, racer) in zip(names, [*self.racers, self.ours_from_cold(SIDE // 2)], strict=True):
            candidates = racer.result[-1:] if racer is usual else racer.result
            seconds = next((epoch.ended - started for epoch in candidates if epoch.auc >= goal), None)
            yield {
                "contender": name,
                "validation AUC by epoch": ", ".join(f"{epoch.auc:.3f}" for epoch in racer.result),
                "at seconds": ", ".join(f"{epoch.ended - started:.0f}" for epoch in racer.result),
                f"seconds to {goal:.3f}": "not reached" if seconds is None else f"{seconds:.0f}",
                "× the usual script": "" if seconds is None else f"{usual_seconds / seconds:.1f}",
            }

    def resnet(self) -> Iterator[Row]:
        (_, usual), (_, ours) = self.racers
        files = self.part_files
        monai = self.run("monai_script:train", files, 2)
        bare = len(files.val) / len(files.train), 1 if self.quick else 8
        as_recipe, all_layers = (self.run("our_training:bare_rate", each, *bare) for each in (True, False))

        def row(name: str, measured: Measured, step: Measured | None = None) -> Row:
            is_bare = isinstance(measured.result, float)
            rate = measured.result if is_bare else last_rate(measured.result)
            return {
                "contender": name,
                "images an epoch": "" if is_bare else measured.result[-1].images,
                "images/s": f"{rate:.1f}",
                "× the usual script": f"{rate / last_rate(usual.result):.2f}",
                "× MONAI": f"{rate / last_rate(monai.result):.2f}",
                "of its bare step": "" if step is None else f"{rate / step.result:.0%}",
                "peak MB": f"{measured.peak_mb:.0f}",
            }

        own_trainer = "our_training:under_own_trainer", "backbone", self.part
        yield row("the usual script", usual)
        yield row("the usual script, bf16", self.run("usual_script:train", files, 2, "bf16-mixed"))
        yield row("MONAI", monai)
        yield row("MONAI, bf16", self.run("monai_script:train", files, 2, True))
        yield row("`bz.train`, default recipe", ours, as_recipe)
        yield row("`bcus train`, default recipe", self.command, as_recipe)
        yield row("your own Trainer, all layers", self.run(*own_trainer), all_layers)
        yield row("your own Trainer, all layers, fp32", self.run(*own_trainer, "32"))
        yield row("the bare step, default recipe", as_recipe)
        yield row("the bare step, all layers", all_layers)

    def distillation(self) -> Iterator[Row]:
        usual = self.run("usual_script:train", self.part_files, 2, "32-true", True)
        ours = self.run("our_training:under_own_trainer", "rpf-eld", self.part)
        for name, measured in ("the usual script, teacher in fp32", usual), ("`DistilledStudent`", ours):
            ratio = last_rate(measured.result) / last_rate(usual.result)
            yield {"contender": name, **_figures(measured), "× the usual script": f"{ratio:.2f}"}

    def others(self) -> Iterator[Row]:
        for name in ("lesion-zoom", "efficientdet", "dual-modal"):
            data = (14 if self.quick else 30) if name == "dual-modal" else self.part
            yield {"model": name, **_figures(self.run("our_training:under_own_trainer", name, data))}

    def scale(self) -> Iterator[Row]:
        sizes = [(40, 64)] if self.quick else [(100, 64), (20_000, 64), (100, 2000)]
        for count, side in sizes:
            measured = self.run("training_scale:timed_run", self.work / f"{count}-{side}", count, side)
            reading, epoch = measured.result
            yield {
                "images": f"{count:,}",
                "px": f"{side:,}",
                "reading and checking, s": f"{reading:.1f}",
                "resizing and the epoch, s": f"{epoch:.1f}",
                "ms an image": f"{1000 * (reading + epoch) / count:.1f}",
                "peak MB": f"{measured.peak_mb:.0f}",
            }


def _figures(measured: Measured) -> Row:
    return {
        "images an epoch": measured.result[-1].images,
        "images/s": f"{last_rate(measured.result):.1f}",
        "peak MB": f"{measured.peak_mb:.0f}",
    }


def print_tables(busbra: Path, quick: bool, epochs: int, tables: Iterable[str], one_in: int = ONE_IN) -> None:
    with tempfile.TemporaryDirectory() as work:
        benchmark = Benchmark(busbra, Path(work), quick, epochs, one_in)
        for table in tables:
            print_table(TABLES[table], getattr(benchmark, table)())


def quick_tables(busbra: Path, tables: list[str]) -> str:
    with redirect_stdout(io.StringIO()) as printed:
        print_tables(busbra, True, 2, tables)
    return "\n".join(line for line in printed.getvalue().splitlines() if line[:1] in "#|")


def main(
    busbra: Path, quick: bool, epochs: int = RACE_EPOCHS, only: list[str] | None = None, one_in: int = ONE_IN
) -> None:
    busbra, tables = busbra.resolve(), only or list(TABLES)
    if "resnet" in tables and find_spec("monai") is None:
        raise SystemExit('MONAI is missing. Install it with: pip install -e ".[benchmark]"')
    if quick:
        print(run_function("benchmarks.speed.training:quick_tables", busbra, tables).result)
    else:
        print_tables(busbra, False, epochs, tables, one_in)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("busbra", type=Path, help="The folder of BUS-BRA.")
    parser.add_argument("--quick", action="store_true", help="A few images, to see that everything runs.")
    parser.add_argument("--epochs", type=int, default=RACE_EPOCHS, help="Of the race; 2 or more.")
    parser.add_argument("--one-in", type=int, default=ONE_IN, help="The short runs take one patient in N.")
    parser.add_argument("--only", choices=TABLES, action="append", help="Print this table; may be repeated.")
    arguments = parser.parse_args()
    if arguments.epochs < 2:
        parser.error("--epochs must be 2 or more: an epoch is timed from the end of the one before.")
    main(**vars(arguments))
