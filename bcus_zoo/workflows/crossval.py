"""Cross-validation in which no patient, and no copy of a picture, is on two sides."""

import logging
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bcus_zoo.cohorts.splits import make_folds, read_splits
from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.models.ensemble import Ensemble
from bcus_zoo.models.zoo_model import ZooModel, load
from bcus_zoo.workflows.fitting import Fitter
from bcus_zoo.workflows.folders import FOLDS, MODEL, REPORT, check_free, check_outside, claim, is_fitted, tidy
from bcus_zoo.workflows.launch import led_by_first_process
from bcus_zoo.workflows.plan import Training, make_plan
from bcus_zoo.workflows.reading import Data, checked_cohort
from bcus_zoo.workflows.run_folder import write_results
from bcus_zoo.workflows.scoring import Run, heatmap_of, running, with_exclusions
from bcus_zoo.workflows.train import read_history, run_settings

log = logging.getLogger("bcus_zoo")


@led_by_first_process
def cross_validate(
    model: str | type[ZooModel] | None,
    data: Data,
    out: str | Path | None = None,
    *,
    reading: Mapping[str, Any] | None = None,
    folds: int | None = None,
    hold_out: str | None = None,
    fold: int | None = None,
    split: str | Path | None = None,
    split_seed: int = 0,
    allow_leaks: bool = False,
    by: Iterable[str] = (),
    show_images: bool = False,
    overwrite: bool = False,
    resume: bool = False,
    **training: Any,
) -> Run | None:
    """Train a new model for each fold, teacher included, and test every image once.

    The same call goes on with an interrupted run. The result's `model` is the ensemble of the folds' models.

    Args:
        out: The run folder; by default a new temporary one.
        folds: How many. By default the data's official folds, or else five.
        hold_out: A column, such as the scanner, each of whose values is tested in turn.
        fold: Train only this fold, from 1. The call that finishes the last one writes the results;
            the others return `None`.

    The other arguments are `train`'s.
    """
    out, plan = Path(out or tempfile.mkdtemp(prefix="bcus-")), make_plan(model, Training(**training))
    if overwrite and fold is not None:
        raise InputError("With --fold, --overwrite would remove the other folds' work. Use a new --out.")
    if split is not None and (folds or hold_out):
        raise InputError("--split already fixes the folds. Leave out --folds and --hold-out.")
    resume = resume or not (overwrite or (out / REPORT).exists())
    check_outside(plan.training.init, out)
    check_free(out, None, overwrite=overwrite, resume=resume)
    cohort = checked_cohort(data, plan.model, reading, by)
    if split is None:
        splits = make_folds(cohort, folds=folds, seed=split_seed, hold_out=hold_out, allow_leaks=allow_leaks)
    elif len(splits := read_splits(split, cohort, allow_leaks=allow_leaks)) < 2:
        raise InputError(f"{split} holds one split, not folds. Use it with bcus train --split.")
    folders = {each.fold: out / FOLDS / str(each.fold) for each in splits}
    if fold is not None and fold not in folders:
        raise InputError(f"There is no fold {fold}. Choose one of {', '.join(map(str, folders))}.")
    fitter = Fitter(plan)
    fitter.check(splits)
    settings = run_settings(plan, splits) | {
        "split_seed": split_seed,
        "folds": len(splits),
        "hold_out": hold_out,
    }
    claim(out, settings, overwrite=overwrite, resume=resume)

    for each in (each for each in splits if fold in (None, each.fold)):
        if not is_fitted(folders[each.fold]):
            log.info("Fold %s of %d.", each.fold, len(splits))
            fitter.fit(each, folders[each.fold])
        tidy(folders[each.fold])
    if fold is None:  # another job of an array may be writing there
        tidy(out)
    if waiting := [str(number) for number, folder in folders.items() if not is_fitted(folder)]:
        log.info("The results are written once these folds are done too: %s.", ", ".join(waiting))
        return None

    models = [load(folder / MODEL) for folder in folders.values()]
    parts = []
    for each, fitted in zip(splits, models, strict=True):
        with running(fitted, plan.training.device, plan.training.precision):
            found = fitted.predict(fitted.usable_part(each.test))
        parts.append(found.replace(folds=[each.fold] * len(found)))
    predictions, ensemble = Predictions.concatenate(parts), Ensemble(models)
    ensemble.save(out / MODEL)
    tested_by = {case: position for position, each in enumerate(splits) for case in each.test}
    metrics = write_results(
        out,
        predictions,
        with_exclusions(splits[0].cohort, ensemble),
        settings=settings,
        splits=splits,
        history=read_history(folders),
        calibrations=[fitted.calibration for fitted in models],
        by=by,
        show_images=show_images,
        heatmap=heatmap_of(models, tested_by.__getitem__),
    )
    return Run(out, ensemble, predictions, metrics)
