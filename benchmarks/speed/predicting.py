"""Every model from files to a CSV, through Python, `bcus` and ONNX, beside eager PyTorch.

Any other number of scans, for any of the models:
python -m benchmarks.speed.predicting path/to/BUSBRA --model lesion-zoom --small 20000 --large 1000 --many 0
"""

import argparse
import csv
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.speed.measure import BCUS, print_table, run_command, run_function
from benchmarks.speed.predictors import Timings, timed
from benchmarks.speed.scan_sets import ScanSet, prepare_models, write_scans

Row = dict[str, str]


class Model(NamedTuple):
    """The ways to run it, of which the first is the yardstick, and what it needs besides the scan."""

    ways: tuple[str, ...]
    companion: str | None = None


# `auto` changes nothing for the networks with depthwise convolutions.
MODELS = {
    "lesion-zoom": Model(("Eager", "Predict", "Onnx")),
    "rpf-eld": Model(("Eager", "Predict", "Onnx")),
    "efficientdet": Model(("Effdet", "Predict", "Onnx")),
    "backbone": Model(("Eager", "Predict", "PredictAuto", "Onnx")),
    "dual-modal": Model(("Eager", "PredictAuto", "Onnx"), "elastogram"),
    "slic-svm": Model(("Predict",), "mask"),
    "shape-svm": Model(("Predict",), "mask"),
}
NAMES = {"Predict": "`predict`", "PredictAuto": "`predict`, `auto`", "Onnx": "ONNX"}
CHEAPEST = "rpf-eld"


class Sizes(NamedTuple):
    """Numbers of scans."""

    small: int = 100
    large: int = 32
    many: int = 20_000
    singles: int = 21


class Result(NamedTuple):
    """One process, and the seconds from its start to its exit."""

    timings: Timings
    seconds: float
    tables: list[Path]


class Race:
    def __init__(self, busbra: Path, work: Path, names: list[str], sizes: Sizes) -> None:
        self.busbra, self.work, self.names, self.sizes = busbra, work, names, sizes
        companions = sorted({MODELS[name].companion for name in names} - {None})
        self.small = self._scans("small", sizes.small, False, companions)
        self.large = self._scans("large", sizes.large, True, companions)
        run_function(prepare_models, busbra, work, names, min(sizes.small, 100))
        self.results: dict[tuple[str, str], Result] = {}

    def in_python(self) -> Iterator[Row]:
        for name in self.names:
            for way in MODELS[name].ways:
                own = self._run(name, way, [self.small, self.small, self.large], self.sizes.singles)
                self.results[name, way] = own
                usual = self.results[name, MODELS[name].ways[0]]
                (first, again, large), (_, usual_again, usual_large) = (
                    own.timings.seconds,
                    usual.timings.seconds,
                )
                yield {
                    "model": name,
                    "way": NAMES.get(way, "eager"),
                    "first call, s": f"{first:.1f}",
                    "scans/s": f"{self.sizes.small / again:.0f}{_ratio(usual_again, again)}",
                    "peak MB": f"{own.timings.peak_mb[1]:.0f}",
                    "2,000 px, scans/s": f"{self.sizes.large / large:.0f}{_ratio(usual_large, large)}",
                    "2,000 px, peak MB": f"{own.timings.peak_mb[2]:.0f}",
                    **_agreement(own.tables[1:], usual.tables[1:], self.small),
                }

    def one_image(self) -> Iterator[Row]:
        for name in self.names:
            row = dict.fromkeys(["model", "eager, ms", *(f"{way}, ms" for way in NAMES.values())], "")
            usual = self.results[name, MODELS[name].ways[0]].timings.latency_ms
            for way in MODELS[name].ways:
                own = self.results[name, way].timings.latency_ms
                row[f"{NAMES.get(way, 'eager')}, ms"] = f"{own:.0f}{_ratio(usual, own)}"
            yield row | {"model": name}

    def commands(self) -> Iterator[Row]:
        for name in self.names:
            yield self._command(name, self.small)
            if name == CHEAPEST:
                yield self._command(name, self.large)
        if self.sizes.many and CHEAPEST in self.names:
            yield self._command(CHEAPEST, self._scans("many", self.sizes.many, False, []))

    def _command(self, name: str, scans: ScanSet) -> Row:
        out, source = self.work / "bcus.csv", scans.source(MODELS[name].companion)
        own = run_command([*BCUS, "predict", self.work / name, source, "--out", out, "--device", "cpu"])
        row = {"model": name, "scans": f"{len(scans.labels):,}{' of 2,000 px' * (scans is self.large)}"}
        row |= {"`bcus predict`, s": f"{own.seconds:.1f}", "peak MB": f"{own.peak_mb:.0f}"}
        if len(MODELS[name].ways) == 1:
            return row
        usual = self._run(name, "Eager", [scans], 0)
        return row | {
            "eager script, s": f"{usual.seconds:.1f}{_ratio(usual.seconds, own.seconds)}",
            "its peak MB": f"{usual.timings.peak_mb[0]:.0f}",
            **_agreement([out], usual.tables, scans),
        }

    def _run(self, name: str, way: str, sets: list[ScanSet], singles: int) -> Result:
        tables = [self.work / f"{name}-{way}-{scans.root.name}.csv" for scans in sets]
        jobs = list(zip(sets, tables, strict=True))
        timings, seconds, _ = run_function(
            timed, way, self.work / name, MODELS[name].companion, jobs, singles
        )
        return Result(timings, seconds, tables)

    def _scans(self, name: str, count: int, large: bool, companions: list[str]) -> ScanSet:
        return run_function(write_scans, self.busbra, self.work / name, count, large, companions).result


def _ratio(usual: float, own: float) -> str:
    return "" if usual == own else f" ({usual / own:.1f}×)"


def _agreement(tables: list[Path], usual: list[Path], scans: ScanSet) -> Row:
    """The largest difference in any of the tables, and that of the AUC in the first."""
    if tables == usual:
        return {"largest Δp": "", "ΔAUC": ""}
    ours, theirs = ([_probabilities(table) for table in side] for side in (tables, usual))
    largest = max(
        np.nanmax(np.abs(a[name] - b[name])) for a, b in zip(ours, theirs, strict=True) for name in a
    )
    aucs = [_auc(side[0]["p_malignant"], np.equal(scans.labels, "malignant")) for side in (ours, theirs)]
    return {"largest Δp": f"{largest:.0e}", "ΔAUC": f"{abs(aucs[0] - aucs[1]):.4f}"}


def _probabilities(table: Path) -> dict[str, np.ndarray]:
    """NaN for a picture that was given no diagnosis."""
    with table.open(newline="") as file:
        rows = list(csv.DictReader(file))
    columns = (name for name in rows[0] if name.startswith("p_"))
    return {
        name: np.array([np.nan if row.get("flag") else float(row[name]) for row in rows]) for name in columns
    }


def _auc(scores: np.ndarray, is_positive: np.ndarray) -> float:
    # Importing scikit-learn here would count towards the peak memory of every process that this one starts.
    others = np.sort(scores[~is_positive])
    below = [np.searchsorted(others, scores[is_positive], side) for side in ("left", "right")]
    return float(np.mean(below) / len(others))


def main(busbra: Path, quick: bool, names: list[str] | None = None, sizes: Sizes | None = None) -> None:
    sizes = sizes or (Sizes(small=24, large=2, many=40, singles=3) if quick else Sizes())
    with tempfile.TemporaryDirectory() as work:
        race = Race(busbra, Path(work), names or list(MODELS), sizes)
        print_table(f"{sizes.small:,} scans to a CSV, and {sizes.large:,} of 2,000 px", race.in_python())
        print_table("One image a call", race.one_image())
        print_table("The command, from start to exit", race.commands())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("busbra", type=Path)
    parser.add_argument("--model", choices=MODELS, action="append")
    for size, default in Sizes()._asdict().items():
        parser.add_argument(f"--{size}", type=int, default=default)
    given = vars(parser.parse_args())
    main(given.pop("busbra").resolve(), False, given.pop("model"), Sizes(**given))
