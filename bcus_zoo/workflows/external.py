"""Testing a saved model on an outside set."""

from collections.abc import Iterable
from pathlib import Path

from bcus_zoo.cohorts.groups import with_groups
from bcus_zoo.errors import InputError
from bcus_zoo.models.zoo_model import ZooModel
from bcus_zoo.workflows.folders import check_free, claim
from bcus_zoo.workflows.provenance import data_hash
from bcus_zoo.workflows.run_folder import write_results
from bcus_zoo.workflows.scoring import Run, heatmap_of, running, with_exclusions
from bcus_zoo.workflows.train import Data, checked_cohort


def evaluate_model(
    model: ZooModel,
    data: Data,
    out: str | Path,
    *,
    by: Iterable[str] = (),
    show_images: bool = False,
    overwrite: bool = False,
    device: str = "auto",
    precision: str = "auto",
) -> Run:
    """Score every image that the model has not seen, with its stored calibration, and write a run folder."""
    out = Path(out)
    check_free(out, None, overwrite=overwrite, resume=False)
    if (out / "model").exists() or (out / "folds").exists():
        raise InputError(f"{out} holds a trained model, which overwriting would lose. Choose another --out.")
    cohort = with_groups(checked_cohort(data, by))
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
