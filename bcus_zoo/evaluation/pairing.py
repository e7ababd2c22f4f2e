"""Lines up several runs' predictions for the same cases, or says why they cannot be."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bcus_zoo.cohorts.layouts.names import IMAGE_SUFFIXES
from bcus_zoo.errors import InputError, listing
from bcus_zoo.evaluation.evaluate import scorable_rows
from bcus_zoo.evaluation.predictions import Predictions

Run = Predictions | str | Path
"""Predictions, a run folder, or a table of scores."""

_FOLDERS_AND_SUFFIX = re.compile(f"^.*/|({'|'.join(map(re.escape, IMAGE_SUFFIXES))})$", re.IGNORECASE)


def load_run(run: Run, **options: Any) -> Predictions:
    """The options, those of `Predictions.from_csv`, are for tables; a run folder needs none."""
    if isinstance(run, Predictions):
        return run
    path = Path(run) / "predictions.csv" if Path(run).is_dir() else Path(run)
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give a finished run's folder, or a table of scores.")
    return Predictions.from_csv(path, **({} if Path(run).is_dir() else options))


def line_up(runs: Sequence[Predictions], names: Sequence[str]) -> tuple[list[Predictions], dict[str, int]]:
    """The runs in one order, with one set of labels and ids, less the rows that any may not be scored on.

    Also gives how many rows were left out, by reason.
    """
    runs = [run.select(_order(runs[0], run, (names[0], name))) for run, name in zip(runs, names, strict=True)]
    labels = np.full(len(runs[0]), "", dtype=object)
    for run, name in zip(runs, names, strict=True):
        if run.labels is not None:
            if (differ := (labels != "") & (run.labels != "") & (labels != run.labels)).any():
                rows = [
                    f"{run.images[row]}: {labels[row]} or {run.labels[row]}" for row in np.flatnonzero(differ)
                ]
                raise InputError(
                    f"{name} gives other labels to the same images:\n{listing(rows)}\n"
                    "Compare runs on one version of the data."
                )
            labels = np.where(labels == "", run.labels, labels)
    shared = {
        name: next((ids for run in runs if (ids := getattr(run, name)) is not None), None)
        for name in ("patients", "groups", "lesions")
    }
    seen = np.any([np.zeros(len(run), dtype=bool) if run.seen is None else run.seen for run in runs], axis=0)
    simulated = any(run.simulated for run in runs)
    runs = [run.replace(labels=labels, seen=seen, simulated=simulated, **shared) for run in runs]
    usable, left_out = scorable_rows(runs[0])
    return [run.select(usable) for run in runs], left_out


def _order(first: Predictions, second: Predictions, names: tuple[str, str]) -> list[int]:
    """For each of the first's rows, the second's."""
    whole = [
        [unicodedata.normalize("NFC", image).replace("\\", "/") for image in run.images]
        for run in (first, second)
    ]
    for images, name in zip(whole, names, strict=True):
        if repeated := [image for image, count in Counter(images).items() if count > 1]:
            raise InputError(
                f"{name} lists images more than once:\n{listing(repeated)}\nGive one row for each image."
            )
    # Another tool may name the same file by another path, or without its extension.
    stems = [[_FOLDERS_AND_SUFFIX.sub("", image) for image in images] for images in whole]
    unique = all(len(set(keys)) == len(keys) for keys in stems)
    keys = stems if unique and set(whole[0]) != set(whole[1]) and not _other_folders(whole, stems) else whole
    if set(keys[0]) != set(keys[1]):
        alone = [
            f"{key} is only in {names[side]}"
            for side in (0, 1)
            for key in sorted(set(keys[side]) - set(keys[1 - side]))
        ]
        raise InputError(
            f"{names[0]} and {names[1]} were tested on different images, so they cannot be paired:\n"
            f"{listing(alone, 6)}\n"
            "Train one again with --split set to the other's run folder, or evaluate both on the same data."
        )
    row_of = {key: row for row, key in enumerate(keys[1])}
    return [row_of[key] for key in keys[0]]


def _other_folders(whole: list[list[str]], stems: list[list[str]]) -> bool:
    """Whether some namesakes lie in folders that contradict each other, as `a/1.png` and `b/1.png` do."""
    first, second = (
        {stem: image.split("/")[-2::-1] if "/" in image else [] for stem, image in zip(*side, strict=True)}
        for side in zip(stems, whole, strict=True)
    )
    pairs = ((first[stem], second[stem]) for stem in first.keys() & second.keys())
    return any(a != b for ours, theirs in pairs for a, b in zip(ours, theirs, strict=False))
