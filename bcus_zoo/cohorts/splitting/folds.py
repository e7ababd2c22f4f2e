"""Which fold of a cross-validation tests each image."""

from dataclasses import dataclass, field

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.splitting.checks import require_no_leaks, require_spread
from bcus_zoo.cohorts.splitting.dealing import deal
from bcus_zoo.errors import InputError, listing

DEFAULT_FOLDS = 5


@dataclass(frozen=True)
class FoldPlan:
    """Each case's test fold, a sentence on where they come from, and each fold's held-out value."""

    folds: list[int]
    method: str
    values: dict[int, str] = field(default_factory=dict)


def assign_folds(
    cohort: Cohort, *, folds: int | None, seed: int, hold_out: str | None, allow_leaks: bool
) -> FoldPlan:
    """The test folds of a cohort that has its groups."""
    if hold_out is not None:
        if folds is not None:
            raise InputError("--hold-out makes a fold of each value, so --folds cannot apply. Give only one.")
        return _by_column(cohort, hold_out)
    if folds is None and any(case.fold is not None for case in cohort):
        return _supplied(cohort, seed, allow_leaks)
    return _drawn(cohort, DEFAULT_FOLDS if folds is None else folds, seed)


def _drawn(cohort: Cohort, folds: int, seed: int) -> FoldPlan:
    if not 2 <= folds <= len(cohort):
        raise InputError(
            f"{len(cohort)} images cannot make {folds} fold(s). Give --folds 2 or more, or fewer."
        )
    dealt = (deal([case.label for case in cohort], cohort.groups or (), [1] * folds, seed) + 1).tolist()
    require_spread(cohort, dealt, folds, f"{folds} folds", "ask for fewer with --folds")
    method = f"{folds} random folds (seed {seed}), stratified by class."
    if any(case.part for case in cohort):
        method += " The single split that came with the data is not used."
    return FoldPlan(dealt, method)


def _supplied(cohort: Cohort, seed: int, allow_leaks: bool) -> FoldPlan:
    numbers = sorted({case.fold for case in cohort if case.fold is not None})
    if len(numbers) < 2:
        raise InputError(
            f"The data names only fold {numbers[0]}. Name at least two, or draw them with --folds."
        )
    # Users can mend their own folds. A public set's stay as published, so that scores compare with papers.
    own = [f"fold {case.fold}" if case.fold is not None and not case.dataset else None for case in cohort]
    require_no_leaks(cohort, own, "The division into folds that came with the data", allow_leaks)
    method = (
        f"The {len(numbers)} folds that came with the data."
        if any(own)
        else f"The {len(numbers)} official folds."
    )

    rows = list(zip(cohort, cohort.groups or (), strict=True))
    fold_of = dict(sorted((group, case.fold) for case, group in rows if case.fold is not None))
    if rest := [(case.label, group) for case, group in rows if group not in fold_of]:
        labels, groups = zip(*rest, strict=True)
        dealt = deal(labels, groups, [1] * len(numbers), seed)
        fold_of |= {group: numbers[fold] for group, fold in zip(groups, dealt, strict=True)}
    if loose := sum(case.fold is None for case in cohort):
        method += f" {loose} image(s) without a fold were dealt among them (seed {seed})."
    return FoldPlan([fold_of[group] if case.fold is None else case.fold for case, group in rows], method)


def _by_column(cohort: Cohort, column: str) -> FoldPlan:
    values = [_value(case, column) for case in cohort]
    if not any(values):
        known = sorted({name for case in cohort for name in case.columns} | {"dataset"})
        raise InputError(f'No image has a value for "{column}". Hold out one of: {", ".join(known)}.')
    if blank := [case.name for case, value in zip(cohort, values, strict=True) if not value]:
        raise InputError(
            f'These images have no value for "{column}", so they could belong to any held-out part:\n'
            f'{listing(blank)}\nFill it in; "unknown" makes a fold of them.'
        )
    # "Leeds" and "LEEDS" are one site: as two folds, each would be trained on the other.
    spelling = {value.casefold(): value for value in sorted(values)}
    if len(spelling) < 2:
        raise InputError(
            f'Every image has the same "{column}", so holding it out leaves nothing to train on. '
            "Choose a column with at least two values."
        )
    number = {key: fold for fold, key in enumerate(sorted(spelling), start=1)}
    return FoldPlan(
        [number[value.casefold()] for value in values],
        f'Each of the {len(number)} values of "{column}" is held out for testing in turn.',
        {fold: spelling[key] for key, fold in number.items()},
    )


def _value(case: Case, column: str) -> str:
    columns = {"dataset": case.dataset or "own"} | {name.casefold(): v for name, v in case.columns.items()}
    return str(case.columns.get(column, columns.get(column.casefold(), ""))).strip()
