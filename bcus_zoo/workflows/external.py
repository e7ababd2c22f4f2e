"""A saved model at another site: testing it there, and refitting its calibration."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bcus_zoo.cohorts.groups import with_groups
from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.calibration import Calibration
from bcus_zoo.models.ensemble import members_of
from bcus_zoo.models.saving import CONFIG, check_destination
from bcus_zoo.models.zoo_model import ZooModel, load
from bcus_zoo.workflows.folders import CHECKPOINTS, FOLDS, MODEL, check_free, claim
from bcus_zoo.workflows.provenance import data_hash
from bcus_zoo.workflows.reading import Data, checked_cohort
from bcus_zoo.workflows.run_folder import write_results
from bcus_zoo.workflows.scoring import Run, heatmap_of, running, with_exclusions


def evaluate_model(
    model: ZooModel,
    data: Data,
    out: str | Path,
    *,
    reading: Mapping[str, Any] | None = None,
    by: Iterable[str] = (),
    show_images: bool = False,
    overwrite: bool = False,
    device: str = "auto",
    precision: str = "auto",
) -> Run:
    """Score every image that the model has not seen, with its stored calibration, and write a run folder."""
    out = Path(out)
    check_free(out, None, overwrite=overwrite, resume=False)
    if any((out / name).exists() for name in (MODEL, FOLDS, CHECKPOINTS)):
        raise InputError(f"{out} holds a trained model, which overwriting would lose. Choose another --out.")
    cohort = with_groups(checked_cohort(data, model, reading, by))
    usable = model.usable_part(cohort)
    model.check_classes(usable)
    if not len(model.unseen_part(usable)):
        raise InputError(
            "The model has seen all of these images, or their patients, so no honest score is left. "
            "Evaluate it on other cases."
        )
    with running(model, device, precision):
        predictions = model.predict(usable)
    settings = {"model": model.name, "arguments": model.arguments(strict=False), "data": data_hash(cohort)}
    claim(out, settings, overwrite=overwrite, resume=False)
    metrics = write_results(
        out,
        predictions,
        with_exclusions(cohort, model),
        settings=settings,
        calibrations=[model.calibration],
        by=by,
        show_images=show_images,
        heatmap=heatmap_of([model]),
    )
    return Run(out, model, predictions, metrics)


def recalibrate(
    saved: str | Path,
    data: Data,
    out: Path,
    *,
    target_sensitivity: float | None = None,
    overwrite: bool = False,
    reading: Mapping[str, Any] | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> Calibration:
    """Save a copy of a model with its calibration refitted. A target sensitivity that it had is kept."""
    if (out / CONFIG).exists() and not overwrite:
        raise InputError(f"{out} holds a model already. Choose another --out, or add --overwrite.")
    check_destination(out)
    model = load(saved)
    cohort = checked_cohort(data, model, reading)
    earlier = model.calibration or members_of(model)[0].calibration
    if target_sensitivity is None and earlier is not None:
        target_sensitivity = earlier.target_sensitivity
    with running(model, device, precision):
        model.calibrate(cohort, target_sensitivity=target_sensitivity)
    model.save(out)
    return model.calibration
