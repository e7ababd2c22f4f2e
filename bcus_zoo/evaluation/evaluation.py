"""The result of `evaluate`."""

import copy
from collections.abc import Iterator, Mapping
from html import escape
from textwrap import fill
from typing import Any

from bcus_zoo.errors import printable
from bcus_zoo.evaluation.difference import show_p
from bcus_zoo.evaluation.estimate import counted, show
from bcus_zoo.evaluation.metrics import TITLES
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.evaluation.sample import Sample

WIDTH = 100
LEVELS = ("image", "patient")


class Figures(Mapping[str, Any]):
    """Plain values that are indexed like their JSON file, and print as a table."""

    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return "\n".join(self._lines() + [fill(note, WIDTH) for note in self["notes"]])

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"

    def to_dict(self) -> dict[str, Any]:
        return copy.deepcopy(self._values)

    def _lines(self) -> list[str]:
        raise NotImplementedError


class Evaluation(Figures):
    """Every figure: `evaluation["image"]["auc"]` is `{"value": ..., "low": ..., "high": ...}`.

    Attributes:
        predictions: The rows that were scored.
        images: The same, in the classes that they were scored in.
        patients: A row for each patient, or `None` without patient ids.
    """

    def __init__(
        self, values: dict[str, Any], predictions: Predictions, images: Sample, patients: Sample | None
    ) -> None:
        super().__init__(values)
        self.predictions, self.images, self.patients = predictions, images, patients

    @property
    def levels(self) -> tuple[str, ...]:
        """Those that have figures."""
        return LEVELS[:1] if self.patients is None else LEVELS

    def extended(self, **more: Any) -> "Evaluation":
        """A copy with further entries."""
        return Evaluation(self._values | more, self.predictions, self.images, self.patients)

    def _lines(self) -> list[str]:
        lines = [f"{describe_counts(self['counts'])}. Input: {self['given']}.", ""]
        rows = [["95% intervals", *(f"By {level}" for level in self.levels)]]
        for name, title in TITLES.items():
            if name in self["image"] and not self.is_redundant(name):
                rows.append(
                    [title, *(show(self[level][name]) for level in self.levels if name in self[level])]
                )
        lines += aligned(rows)
        if "folds" in self:
            spread = self["across_folds"]["image"]
            lines += [
                "",
                *_parts(
                    "Fold",
                    self["folds"],
                    [["Mean ± sd", "", *(show_spread(spread[name]) for name in _BRIEF)]],
                ),
            ]
        for column, parts in self.get("by", {}).items():
            lines += ["", *_parts(column, parts, [])]
        if (birads := self.get("birads")) and birads["points"]:
            difference = birads["difference"]
            lines += [
                "",
                f"BI-RADS AUC {show(birads['auc'])}; model minus BI-RADS {show(difference)}, "
                f"p {show_p(difference['p'])}",
            ]
        return [*lines, ""]

    def is_redundant(self, name: str) -> bool:
        """Whether a table of metrics is clearer without this one."""
        repeats = name == f"recall_{self['positive']}" or (
            name.startswith("recall_") and len(self["classes"]) == 2
        )
        return repeats or name == "mean_of_six"


_BRIEF = ("auc", "sensitivity", "specificity")


def describe_counts(counts: Mapping[str, Any]) -> str:
    classes = ", ".join(f"{count:,} {name}" for name, count in counts["images_by_class"].items())
    patients = f" of {counted(counts['patients'], 'patient')}" if counts["patients"] else ""
    return f"{counted(counts['images'], 'image')} ({classes}){patients}"


def show_spread(spread: Mapping[str, Any]) -> str:
    return "undefined" if spread["mean"] is None else f"{spread['mean']:.3f} ± {spread['sd']:.3f}"


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(len(row[column]) for row in rows if column < len(row)) for column in range(len(rows[0]))]
    return [
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=False)).rstrip()
        for row in rows
    ]


def _parts(heading: str, parts: Mapping[str, Any], footer: list[list[str]]) -> list[str]:
    rows = [[heading, "Images", *(TITLES[name] for name in _BRIEF)]]
    for value, part in parts.items():
        shown = printable(" ".join(value.split()))
        rows.append([shown, str(part["counts"]["images"]), *(show(part["image"][name]) for name in _BRIEF)])
    return aligned(rows + footer)
