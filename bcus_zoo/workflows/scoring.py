"""Scoring labelled cases with a model, and writing the result down."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort, Problem
from bcus_zoo.cohorts.survey import survey
from bcus_zoo.evaluation.evaluation import Evaluation
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.models.ensemble import members_of
from bcus_zoo.models.zoo_model import ZooModel
from bcus_zoo.workflows.folders import REPORT
from bcus_zoo.workflows.plan import is_network


@dataclass(frozen=True)
class Run:
    """A finished run: its folder, its model, the test predictions and their figures."""

    folder: Path
    model: Any
    predictions: Predictions
    metrics: Evaluation

    @property
    def report(self) -> Path:
        return self.folder / REPORT

    def __str__(self) -> str:
        return f"{self.metrics}\n\nReport: {self.report.resolve()}"


@contextmanager
def running(model: ZooModel, device: str = "auto", precision: str = "auto") -> Iterator[None]:
    """Inside the block the model predicts on the best hardware at hand, or on the one named.

    It does so in fp32 unless bf16 is asked for: figures and calibrations must be those of the saved model.
    """
    precision = "32" if precision == "auto" else precision
    with ExitStack() as placed:
        for member in filter(is_network, members_of(model)):
            from bcus_zoo.workflows.hardware import pick_hardware

            placed.enter_context(pick_hardware(device, precision).running(member))
        yield


def with_exclusions(cohort: Cohort, model: ZooModel) -> Cohort:
    """The cohort, with a problem on record for each case that the model cannot use."""
    problems = [
        Problem(case.name, f"lacks {lack}", f"{case.name} is left out: it lacks {lack}.", excluded=True)
        for case in cohort
        if (lack := model.lacks(case))
    ]
    return Cohort(cohort, [*cohort.problems, *problems], cohort.groups)


def heatmap_of(models: Sequence[Any], model_of: Callable[[Case], int] = lambda case: 0) -> Any:
    """A function from a case to its Grad-CAM, where the models have one."""
    members = [member for model in models for member in members_of(model)]
    if not all(is_network(member) and member.cam_layers() for member in members):
        return None
    from bcus_zoo.models.layers import NoFeatureMap

    def heatmap(case: Case) -> Any:
        try:
            return models[model_of(case)].grad_cam(case, branch="image" if case.has_image else "elastogram")
        except NoFeatureMap as error:  # a finished run must not lose its report over a picture
            warnings.warn(f"The overlays have no heat map. {error}", stacklevel=1)
            return np.zeros(survey(case).size, np.float32)

    return heatmap
