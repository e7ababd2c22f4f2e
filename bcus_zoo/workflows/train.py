"""Train one model on one split, and test it."""

import hashlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from bcus_zoo.cohorts.splits import Split, read_splits, split_cohort
from bcus_zoo.errors import InputError
from bcus_zoo.models.zoo_model import ZooModel
from bcus_zoo.workflows.fitting import Fitter
from bcus_zoo.workflows.folders import EPOCHS, check_free, check_outside, claim, tidy
from bcus_zoo.workflows.launch import led_by_first_process
from bcus_zoo.workflows.plan import Plan, Training, make_plan
from bcus_zoo.workflows.provenance import data_hash
from bcus_zoo.workflows.reading import Data, checked_cohort
from bcus_zoo.workflows.run_folder import write_results
from bcus_zoo.workflows.scoring import Run, heatmap_of, running, with_exclusions

log = logging.getLogger("bcus_zoo")


@led_by_first_process
def train(
    model: str | type[ZooModel] | None,
    data: Data,
    out: str | Path,
    *,
    reading: Mapping[str, Any] | None = None,
    split: str | Path | None = None,
    split_seed: int = 0,
    allow_leaks: bool = False,
    by: Iterable[str] = (),
    show_images: bool = False,
    overwrite: bool = False,
    resume: bool = False,
    **training: Any,
) -> Run:
    """Split the data, train, keep the best epoch, calibrate, save, test, and write the run folder.

    Where torchrun or srun has started several processes, all but the first return `None`.

    Args:
        model: A name from `bcus models`, or a model's class. With `init`, `None` takes that one's.
        data: A folder, a table, a `Cohort`, or several.
        out: The run folder.
        reading: Options for `read_cohort`.
        split: An earlier run, whose split is used again.
        split_seed: Seeds the split.
        allow_leaks: Accept a given split that has a patient or a copy on two sides.
        by: Columns to break the figures down by.
        show_images: Show private scans in the report.
        overwrite: Replace an earlier run in `out`.
        resume: Go on with an interrupted run in `out`, from its last finished epoch.
        training: The fields of `Training`, such as `recipe`, `backbone`, `epochs` and `seed`.
    """
    out, plan = Path(out), make_plan(model, Training(**training))
    check_outside(plan.training.init, out)
    check_free(out, None, overwrite=overwrite, resume=resume)
    cohort = checked_cohort(data, plan.model, reading, by)
    if split is None:
        splits = [split_cohort(cohort, seed=split_seed, allow_leaks=allow_leaks)]
    elif len(splits := read_splits(split, cohort, allow_leaks=allow_leaks)) > 1:
        raise InputError(f"{split} holds folds, not one split. Use them with bcus crossval --split.")
    (chosen,) = splits
    log.info(
        "Split: %d to train, %d to validate, %d to test.", *map(len, (chosen.train, chosen.val, chosen.test))
    )
    fitter = Fitter(plan)
    fitter.check(splits)
    settings = run_settings(plan, splits) | {"split_seed": split_seed}
    claim(out, settings, overwrite=overwrite, resume=resume)

    fitted = fitter.fit(chosen, out)
    tidy(out)
    with running(fitted, plan.training.device, plan.training.precision):
        predictions = fitted.predict(fitted.usable_part(chosen.test))
    metrics = write_results(
        out,
        predictions,
        with_exclusions(chosen.cohort, fitted),
        settings=settings,
        splits=splits,
        history=read_history({None: out}),
        calibrations=[fitted.calibration],
        by=by,
        show_images=show_images,
        heatmap=heatmap_of([fitted]),
    )
    return Run(out, fitted, predictions, metrics)


def run_settings(plan: Plan, splits: Sequence[Split]) -> dict[str, Any]:
    parts = sorted(
        f"{split.fold} {part} {case.name}"
        for split in splits
        for case, part in zip(split.cohort, split.parts, strict=True)
    )
    split_hash = hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()
    return plan.settings() | {"data": data_hash(splits[0].cohort), "split": split_hash}


def read_history(folders: Mapping[int | None, Path]) -> pd.DataFrame | None:
    """The epochs recorded in each fold's folder, as one table."""
    tables = [
        pd.read_csv(folder / EPOCHS).assign(fold=fold)
        for fold, folder in folders.items()
        if (folder / EPOCHS).exists()
    ]
    return pd.concat(tables, ignore_index=True) if tables else None
