"""Several models as one."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.errors import InputError
from bcus_zoo.models.inputs import Images
from bcus_zoo.models.raw_output import RawOutput, mean_maps
from bcus_zoo.models.saving import Arrays
from bcus_zoo.models.zoo_model import ZooModel, rebuild, without_prefix


class Ensemble(ZooModel):
    """The mean of several models' calibrated probabilities, such as those of a cross-validation's folds.

    Until it is calibrated itself, its threshold is the mean of its members'. An outline is drawn from the
    mean of their maps; boxes, and an SVM's region, are the first member's.
    """

    name = "ensemble"

    def __init__(self, members: Sequence[ZooModel | Mapping[str, Any]]) -> None:
        # On loading, a member is only its config until its weights arrive.
        self.members: list[Any] = list(members)
        classes = {tuple(m["classes"] if isinstance(m, Mapping) else m.classes) for m in self.members}
        if len(classes) != 1:
            raise InputError("An ensemble needs one or more models, all with the same classes in one order.")
        super().__init__(classes.pop())

    @property
    def reading_options(self) -> Mapping[str, Any]:  # type: ignore[override]
        return self.members[0].reading_options

    @property
    def threshold(self) -> float | None:
        thresholds = [member.threshold for member in self.members]
        if self.calibration is not None or None in thresholds:
            return super().threshold
        return float(np.mean(thresholds))

    def lacks(self, case: Case) -> str | None:
        return next(filter(None, (member.lacks(case) for member in self.members)), None)

    def influences(self) -> Sequence[ZooModel]:
        return self.members

    def companions(self) -> set[str]:
        return {name for member in self.members for name in member.companions()}

    def streamlined(self, precision: str, many: bool) -> ZooModel:
        twin = copy.copy(self)
        twin.members = [member.streamlined(precision, many) for member in self.members]
        return twin

    def raw_output(self, cohort: Cohort, batch_size: int) -> RawOutput:
        outputs = [member.raw_output(cohort, batch_size) for member in self.members]
        each = [m.calibrated(output.probabilities) for m, output in zip(self.members, outputs, strict=True)]
        return RawOutput(np.mean(each, axis=0), outputs[0].details, mean_maps(outputs))

    def grad_cam(
        self, image: Images, *, target: str | None = None, branch: str = "image", **others: Any
    ) -> Any:
        """The mean of the members' maps for one class; by default the ensemble's diagnosis."""
        target = target or str(self.predict(image, guard=False, **others).predicted[0])
        maps = [member.grad_cam(image, target=target, branch=branch, **others) for member in self.members]
        total: NDArray[np.float32] = np.sum(maps, axis=0)
        return total / total.max() if total.max() > 0 else total

    def arguments(self, strict: bool = True) -> dict[str, Any]:
        return {"members": [member.config(strict) for member in self.members]}

    def weights(self) -> Arrays:
        return {
            f"{position}.{name}": array
            for position, member in enumerate(self.members)
            for name, array in member.arrays().items()
        }

    def set_weights(self, weights: Arrays) -> None:
        self.members = [
            rebuild(config, without_prefix(weights, f"{position}."))
            for position, config in enumerate(self.members)
        ]


def members_of(model: ZooModel) -> list[Any]:
    """An ensemble's members, or the model itself."""
    return model.members if isinstance(model, Ensemble) else [model]
