"""The teacher, which is given the lesion's mask, and the student, which learns to do without it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.datamodules.batch import Batch, check_pictures, present
from bcus_zoo.datamodules.spec import ImageSize, InputSpec
from bcus_zoo.errors import InputError
from bcus_zoo.models.base import UltrasoundModule, as_checkpoint_entry, cross_entropy, from_checkpoint_entry
from bcus_zoo.models.inference import evaluating
from bcus_zoo.models.layers import Encoder, Pretrained
from bcus_zoo.models.rpf_eld.loss import l1_distance
from bcus_zoo.models.rpf_eld.network import PriorNetwork, Stages
from bcus_zoo.models.zoo_model import RawOutput, ZooModel, rebuild

TEACHER_KEY = "bcus_zoo_teacher"


class PriorFusedTeacher(UltrasoundModule):
    """RPF-ELD's teacher. It needs the true mask to predict, so its scores are no diagnostic result.

    Args:
        backbone: A timm name.
        pretrained: `True` downloads timm's weights, `False` starts from nothing, a path loads that file.

    The other arguments are `UltrasoundModule`'s, with the paper's values.
    """

    name = "rpf-eld-teacher"

    def __init__(
        self,
        classes: Sequence[str] = ("benign", "malignant"),
        backbone: str = "vgg16",
        *,
        pretrained: Pretrained = True,
        image_size: ImageSize = 224,
        keep_aspect: bool = True,
        optimizer: str = "sgd",
        lr: float = 1e-3,
        weight_decay: float = 5e-4,
        schedule: str = "constant",
    ) -> None:
        self.backbone, self.pretrained = backbone, pretrained
        super().__init__(
            classes,
            image_size=image_size,
            keep_aspect=keep_aspect,
            optimizer=optimizer,
            lr=lr,
            weight_decay=weight_decay,
            schedule=schedule,
        )

    def build_network(self) -> nn.Module:
        encoder = Encoder(self.backbone, self.pretrained, self.image_size)
        return PriorNetwork(encoder, len(self.classes), takes_mask=True)

    @property
    def input_spec(self) -> InputSpec:
        return replace(super().input_spec, mask=True)

    def lacks(self, case: Case) -> str | None:
        return _lacks_mask(case)

    def forward(self, image: Tensor, mask: Tensor | None = None) -> Tensor:  # type: ignore[override]
        return super().forward(image, _checked(mask))

    def logits(self, batch: Batch) -> Tensor:
        return self(batch["image"], batch.get("mask"))

    def targets(self, batch: Batch) -> Tensor:
        return super().targets(batch).where(present(batch, "mask"), -1)

    def raw_output(self, cohort: Cohort, batch_size: int) -> RawOutput:
        output = super().raw_output(cohort, batch_size)
        output.details["given"] = "the image and its drawn mask (needs the mask)"
        return output

    def as_argument(self) -> dict[str, Any]:
        """All that a saved student keeps of its teacher: the shape to take."""
        return {name: getattr(self, name) for name in ("classes", "backbone", "image_size", "keep_aspect")}


class DistilledStudent(UltrasoundModule):
    """RPF-ELD's student. It learns from a teacher that saw the masks, and predicts from the image alone.

    The teacher is no submodule: it is never trained, and `save` leaves it out. Checkpoints do carry it, so
    that a distillation resumes. A saved student that is trained further learns from the labels alone.

    Args:
        teacher: A trained `PriorFusedTeacher`. The student takes its classes, backbone and input.
        pretrained: The student's starting weights; by default, the kind that the teacher started from.
        early_weight: Of the L1 distance between the fitted and the fused map; 0 switches it off.
        late_weight: Of the L1 distance between the features; 0 switches it off.
        diagnosis_weight: Of the cross-entropy; 0 switches it off.

    The other arguments are `UltrasoundModule`'s, with the paper's values.
    """

    name = "rpf-eld"

    def __init__(
        self,
        teacher: PriorFusedTeacher | Mapping[str, Any],
        *,
        pretrained: Pretrained | None = None,
        early_weight: float = 0.1,
        late_weight: float = 0.2,
        diagnosis_weight: float = 0.7,
        optimizer: str = "sgd",
        lr: float = 5e-4,
        weight_decay: float = 5e-4,
        schedule: str = "constant",
    ) -> None:
        if not isinstance(teacher, PriorFusedTeacher | Mapping):
            raise InputError(f"The teacher must be a PriorFusedTeacher, not a {type(teacher).__name__}.")
        self.weight_of = {"early": early_weight, "late": late_weight, "diagnosis": diagnosis_weight}
        if min(self.weight_of.values()) < 0 or not any(self.weight_of.values()):
            raise InputError(
                f"The loss weights {self.weight_of} are not usable: none may be negative, nor all 0."
            )
        shape = dict(teacher) if isinstance(teacher, Mapping) else teacher.as_argument()
        self.backbone = shape.pop("backbone")
        self.pretrained = getattr(teacher, "pretrained", True) if pretrained is None else pretrained
        # In a list, where torch does not look for submodules. A checkpoint's is built when first used.
        self._teacher: list[Any] = [] if isinstance(teacher, Mapping) else [teacher]
        super().__init__(**shape, optimizer=optimizer, lr=lr, weight_decay=weight_decay, schedule=schedule)

    def build_network(self) -> nn.Module:
        encoder = Encoder(self.backbone, self.pretrained, self.image_size)
        return PriorNetwork(encoder, len(self.classes), takes_mask=False)

    @property
    def teacher(self) -> PriorFusedTeacher | None:
        if self._teacher and isinstance(self._teacher[0], Mapping):
            # Building a network draws random numbers, which a resumed run must not lose.
            with torch.random.fork_rng(devices=[]):
                self._teacher[0] = rebuild(*from_checkpoint_entry(self._teacher[0]))
        return self._teacher[0] if self._teacher else None

    @property
    def distils(self) -> bool:
        return bool(self._teacher) and bool(self.weight_of["early"] or self.weight_of["late"])

    @property
    def input_spec(self) -> InputSpec:
        return replace(super().input_spec, mask=self.distils)

    @property
    def prediction_spec(self) -> InputSpec:
        return replace(self.input_spec, mask=False)

    def lacks_for_training(self, case: Case) -> str | None:
        return _lacks_mask(case) if self.distils else None

    def loss_terms(self, batch: Batch) -> dict[str, Tensor]:
        check_pictures(batch["image"])
        own = self.network.stages(batch["image"])
        terms = {"diagnosis": cross_entropy(own.logits, self.targets(batch))}
        if self.distils:
            taught, has_mask = self._teacher_stages(batch), present(batch, "mask")
            terms["early"] = l1_distance(own.map, taught.map, has_mask)
            terms["late"] = l1_distance(own.features, taught.features, has_mask)
        return terms

    def loss_weights(self) -> Mapping[str, float]:
        return self.weight_of

    def _teacher_stages(self, batch: Batch) -> Stages:
        teacher = self.teacher
        assert teacher is not None
        if (teacher.device, teacher.dtype) != (self.device, self.dtype):
            teacher.to(self.device, self.dtype)
        with evaluating(teacher), torch.no_grad():
            return teacher.network.stages(batch["image"], _checked(batch.get("mask")))

    def arguments_for(self, classes: Sequence[str], changes: Mapping[str, Any]) -> dict[str, Any]:
        arguments = self.arguments()
        shape = {name: changes.get(name, value) for name, value in arguments["teacher"].items()}
        own = {name: value for name, value in changes.items() if name not in shape}
        return arguments | {"teacher": shape | {"classes": classes}} | own

    def influences(self) -> list[ZooModel]:
        return [held for held in self._teacher if isinstance(held, ZooModel)]

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        if self.distils and (teacher := self.teacher) is not None:
            checkpoint[TEACHER_KEY] = as_checkpoint_entry(teacher.config(strict=False), teacher.arrays())

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        if TEACHER_KEY in checkpoint:
            self._teacher = [checkpoint[TEACHER_KEY]]


def _lacks_mask(case: Case) -> str | None:
    return "a mask" if case.masks is None and case.label != "normal" else None


def _checked(mask: Tensor | None) -> Tensor:
    if mask is None:
        raise InputError(
            'The teacher needs the lesion\'s mask. Put "mask" (B×1×H×W) in the batch, with "has_mask" if '
            "only some images have one."
        )
    mask = mask if mask.is_floating_point() else mask.float()
    check_pictures(mask, "mask", channels=1)
    return mask
