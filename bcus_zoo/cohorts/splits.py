"""Training, validation and test parts that keep a patient, and copies of a picture, on one side."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.cohorts.case import PARTS
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.groups import grouping_rule, with_groups
from bcus_zoo.cohorts.splitting.checks import (
    require_classes,
    require_no_leaks,
    require_spread,
    require_two_classes,
)
from bcus_zoo.cohorts.splitting.dealing import deal
from bcus_zoo.cohorts.splitting.folds import assign_folds
from bcus_zoo.errors import InputError, listing

if TYPE_CHECKING:
    import pandas as pd

IN_WORDS = {"train": "training", "val": "validation", "test": "test"}
EXCLUDED = "excluded"


@dataclass(frozen=True)
class Split:
    """One division of a cohort.

    Attributes:
        cohort: All the cases, with their groups.
        parts: For each case `train`, `val` or `test`; or `excluded`, when it shares a patient or a picture
            with a test part that is fixed.
        method: How the split was made, for the report. It holds no path or id.
        fold: Its number in a cross-validation, from 1.
        held_out: The value of the hold-out column that its test part has.
    """

    cohort: Cohort
    parts: tuple[str, ...]
    method: str
    fold: int | None = None
    held_out: str | None = None

    def part(self, name: str) -> Cohort:
        return self.cohort.select(i for i, part in enumerate(self.parts) if part == name)

    @property
    def train(self) -> Cohort:
        return self.part("train")

    @property
    def val(self) -> Cohort:
        return self.part("val")

    @property
    def test(self) -> Cohort:
        return self.part("test")

    def to_frame(self) -> "pd.DataFrame":
        """A row an image: `image`, `patient`, `group` and `part`."""
        import pandas as pd

        return pd.DataFrame(
            {
                "image": [case.name for case in self.cohort],
                "patient": [case.patient for case in self.cohort],
                "group": self.cohort.groups,
                "part": self.parts,
            }
        )


def split_cohort(
    cohort: Cohort, *, seed: int = 0, validation: float = 0.15, test: float = 0.15, allow_leaks: bool = False
) -> Split:
    """A stratified split by patient, with every class in every part.

    A split that comes with the data is checked and kept. If it lacks a validation or a test part, that
    share is carved from its training part.
    """
    _check_shares(validation, test)
    require_two_classes(cohort)
    cohort = with_groups(cohort)
    wanted = {"val": validation, "test": test}
    given = [case.part for case in cohort]
    if not any(given):
        parts = _carve(cohort, ["train"] * len(cohort), wanted, seed)
        method = f"A random split (seed {seed}), stratified by class, with {_shares_in_words(wanted)}."
        return Split(cohort, parts, f"{method} {grouping_rule(cohort)}")

    leaks = require_no_leaks(cohort, given, "The split that came with the data", allow_leaks)
    method = "The split that came with the data."
    groups = cohort.groups or ()
    # Sorted so that, in a group that is allowed to leak, the choice does not depend on the cases' order.
    followed = dict(sorted((group, part) for group, part in zip(groups, given, strict=True) if part))
    filled = [part or followed.get(group, "train") for group, part in zip(groups, given, strict=True)]
    if None in given:
        method += f" {given.count(None)} image(s) had no part and went with their patient, else to training."
    wanted = {part: share for part, share in wanted.items() if share and part not in given}
    if wanted:
        method += f" From its training part, {_shares_in_words(wanted)} (seed {seed})."
    return Split(
        cohort, _carve(cohort, filled, wanted, seed), method + (leaks or f" {grouping_rule(cohort)}")
    )


def make_folds(
    cohort: Cohort,
    *,
    folds: int | None = None,
    seed: int = 0,
    hold_out: str | None = None,
    validation: float = 0.15,
    allow_leaks: bool = False,
) -> list[Split]:
    """The splits of a cross-validation, in which every image is tested once.

    Args:
        cohort: The labelled cases.
        folds: How many to draw. `None` takes the folds that come with the data, or draws five.
        seed: Draws the folds and the validation parts.
        hold_out: A column, such as the scanner, each of whose values is tested in turn.
        validation: The share of each training part that is set aside for validation.
        allow_leaks: Train on images that share a patient or a picture with the test part.
    """
    _check_shares(validation, 0)
    require_two_classes(cohort)
    cohort = with_groups(cohort)
    plan = assign_folds(cohort, folds=folds, seed=seed, hold_out=hold_out, allow_leaks=allow_leaks)
    rows = list(zip(cohort.groups or (), plan.folds, strict=True))
    splits = []
    for fold in sorted(set(plan.folds)):
        tested = {group for group, own in rows if own == fold}
        shared = sum(own != fold and group in tested for group, own in rows)
        barred = set() if allow_leaks else tested
        parts = ["test" if own == fold else EXCLUDED if group in barred else "train" for group, own in rows]
        method = f"{plan.method} From each training part, {_shares_in_words({'val': validation})}."
        if shared:
            fate = "leaks were allowed, so they stay in" if allow_leaks else "they are left out of"
            method += (
                f" In fold {fold}, {shared} other image(s) share a patient or a picture with the test part;"
                f" {fate} training and validation."
            )
        if not (shared and allow_leaks):
            method += f" {grouping_rule(cohort)}"
        where = f"fold {fold}" + (f" ({hold_out} = {plan.values[fold]})" if hold_out else "")
        carved = _carve(cohort, parts, {"val": validation}, f"{seed} fold {fold}", f" of {where}")
        splits.append(Split(cohort, carved, method, fold, plan.values.get(fold)))
    return splits


def read_splits(run_folder: str | Path, cohort: Cohort, *, allow_leaks: bool = False) -> list[Split]:
    """An earlier run's split, or its folds, applied to the same images and checked again for leaks."""
    from bcus_zoo.io.tables import read_written_csv

    path = Path(run_folder) if Path(run_folder).is_file() else Path(run_folder) / "split.csv"
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give a folder written by bcus train or bcus crossval.")
    table = read_written_csv(path)
    if not {"image", "part"} <= set(table.columns) or table.empty:
        raise InputError(f"{path} has no rows with image and part columns. Give a run's own split.csv.")
    require_two_classes(cohort)
    cohort = with_groups(cohort)
    splits = []
    for fold, rows in table.groupby(table["fold"] if "fold" in table else [""] * len(table)):
        if fold and not str(fold).isdecimal():
            raise InputError(f'{path}: the fold "{fold}" is not a whole number. Number the folds from 1.')
        what = f"Fold {fold} of {path}" if fold else f"The split in {path}"
        parts = _parts_by_name(cohort, list(rows["image"]), list(rows["part"]), what)
        leaks = require_no_leaks(cohort, [None if p == EXCLUDED else p for p in parts], what, allow_leaks)
        method = "The split of an earlier run." + (leaks or f" {grouping_rule(cohort)}")
        splits.append(Split(cohort, parts, method, int(str(fold)) if fold else None))
        require_classes(splits[-1].train, cohort.classes, f"{what}: its training part")
    return sorted(splits, key=lambda split: split.fold or 0)


def grouped_folds(
    labels: Sequence[Hashable], groups: Sequence[Hashable], folds: int, seed: int = 0
) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """(train, test) positions, usable as scikit-learn's `cv`. Each fold has every class where possible."""
    if not 2 <= folds <= len(set(groups)):
        raise InputError(
            f"{len(set(groups))} patient(s) cannot be split into {folds} fold(s). "
            "Use at least 2 folds, and no more folds than patients."
        )
    dealt = deal(labels, groups, [1] * folds, seed)
    return [(np.flatnonzero(dealt != fold), np.flatnonzero(dealt == fold)) for fold in range(folds)]


def _carve(
    cohort: Cohort, parts: Sequence[str], wanted: dict[str, float], seed: int | str, of: str = ""
) -> tuple[str, ...]:
    """Moves the wanted shares of the training part into other parts."""
    positions = [i for i, part in enumerate(parts) if part == "train"]
    pool = cohort.select(positions)
    require_classes(pool, cohort.classes, f"The training part{of}")
    shares = {"train": 1 - sum(wanted.values())} | {part: share for part, share in wanted.items() if share}
    names = list(shares)
    dealt = deal([case.label for case in pool], pool.groups or (), list(shares.values()), seed)
    what = f"{len(names)} parts{of} ({', '.join(IN_WORDS[name] for name in names)})"
    require_spread(pool, dealt.tolist(), len(names), what, "supply a split of your own")
    moved = {position: names[part] for position, part in zip(positions, dealt, strict=True)}
    return tuple(moved.get(position, part) for position, part in enumerate(parts))


def _parts_by_name(cohort: Cohort, images: list[str], parts: list[str], what: str) -> tuple[str, ...]:
    recorded = dict(zip(images, parts, strict=True))
    names = {case.name for case in cohort}
    faults = [f"{name} is in the data only" for name in sorted(names - recorded.keys())]
    faults += [f"{name} is in the split only" for name in sorted(recorded.keys() - names)]
    faults += [f"{name} is listed {count} times" for name, count in Counter(images).items() if count > 1]
    if faults:
        raise InputError(
            f"{what} is for other images than these:\n{listing(faults)}\n"
            "Give the data of that run, or leave out --split to draw a new split."
        )
    valid = (*PARTS, EXCLUDED)
    if odd := [f'{name}: "{part}"' for name, part in recorded.items() if part not in valid]:
        raise InputError(f"{what} has unknown parts:\n{listing(odd)}\nUse one of {', '.join(valid)}.")
    return tuple(recorded[case.name] for case in cohort)


def _check_shares(validation: float, test: float) -> None:
    if not (validation >= 0 and test >= 0 and validation + test < 1):
        raise InputError(
            f"Shares of {validation} for validation and {test} for test are not possible. "
            "Give fractions, such as 0.15, that are 0 or more and add up to less than 1."
        )


def _shares_in_words(wanted: dict[str, float]) -> str:
    return " and ".join(f"{share:.0%} set aside for {IN_WORDS[part]}" for part, share in wanted.items())
