"""The classifier over B-mode and shear-wave elastography."""

from collections.abc import Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.panels import refuse_uncut_screenshots
from bcus_zoo.cohorts.survey import survey
from bcus_zoo.datamodules.batch import Batch, check_pictures, present
from bcus_zoo.datamodules.spec import ImageSize, InputSpec
from bcus_zoo.errors import InputError, listing
from bcus_zoo.evaluation.predictions import IMAGE_ALONE, Predictions
from bcus_zoo.models.base import UltrasoundModule, cross_entropy
from bcus_zoo.models.dual_modal.network import Ensembled, Generalized, PaperEncoder, Parallel, Pictures
from bcus_zoo.models.inputs import Images, as_cohort
from bcus_zoo.models.layers import Encoder, Pretrained
from bcus_zoo.models.raw_output import RawOutput

FUSIONS = ("generalized", "ensembled", "parallel")
MODALITIES = {"both": ("image", "elastogram"), "image": ("image",), "elastogram": ("elastogram",)}
PAPER = "paper"
_WORDS = {"image": "a B-mode image", "elastogram": "an elastogram"}


class DualModalDCNN(UltrasoundModule):
    """A classifier over a B-mode image and its shear-wave elastogram.

    Args:
        fusion: `generalized` (one network for both, probabilities averaged), `ensembled` (one for each,
            averaged) or `parallel` (features joined). The first two do without a missing modality.
        backbone: `paper` for the paper's network, or a timm name.
        modality: `both`; or `image` or `elastogram` for a baseline that sees only that.
        pretrained: For a timm backbone: `True` downloads its weights, `False` starts from nothing, a path
            loads that file. The paper's network always starts from nothing.
        widths: The channels of each convolution of the paper's network.
        dense: The width of its dense layer.
        dropout: Before and after that layer.
        augmentation: The policy to train with. An elastogram takes its geometry and keeps its colours.

    The other arguments are `UltrasoundModule`'s.
    """

    name = "dual-modal"
    reading_options = MappingProxyType({"lone_elastograms": True})

    def __init__(
        self,
        classes: Sequence[str] = ("benign", "malignant"),
        fusion: str = "ensembled",
        backbone: str = PAPER,
        *,
        modality: str = "both",
        pretrained: Pretrained = True,
        widths: Sequence[int] = (16, 32, 64, 64),
        dense: int = 1024,
        dropout: float = 0.25,
        augmentation: str = "none",
        image_size: ImageSize = 224,
        keep_aspect: bool = False,
        optimizer: str = "adam",
        lr: float = 1e-4,
        weight_decay: float = 0.0,
        schedule: str = "constant",
    ) -> None:
        for kind, chosen, known in (("fusion", fusion, FUSIONS), ("modality", modality, tuple(MODALITIES))):
            if chosen not in known:
                raise InputError(f'There is no {kind} "{chosen}". Choose one of {", ".join(known)}.')
        if backbone == PAPER and not isinstance(pretrained, bool):
            raise InputError(
                f"The paper's network cannot start from {pretrained}. Name that file's backbone."
            )
        self.fusion, self.modalities, self.augmentation = fusion, MODALITIES[modality], augmentation
        self.backbone, self.pretrained = backbone, pretrained
        self.widths, self.dense, self.dropout = tuple(widths), dense, dropout
        super().__init__(
            classes,
            image_size=image_size,
            keep_aspect=keep_aspect,
            optimizer=optimizer,
            lr=lr,
            weight_decay=weight_decay,
            schedule=schedule,
        )

    # The paper

    def build_encoder(self) -> PaperEncoder | Encoder:
        """A network without its classification layer."""
        if self.backbone == PAPER:
            return PaperEncoder(self.image_size, self.widths, self.dense, self.dropout)
        return Encoder(self.backbone, self.pretrained, self.image_size)

    def build_network(self) -> nn.Module:
        if self.fusion == "ensembled" or len(self.modalities) == 1:
            return Ensembled(self.build_encoder, len(self.classes), self.modalities)
        if self.fusion == "generalized":
            return Generalized(self.build_encoder, len(self.classes))
        return Parallel(self.build_encoder, len(self.classes), self.modalities)

    def loss_terms(self, batch: Batch) -> dict[str, Tensor]:
        """The averaging fusions learn from each picture by itself; only their predictions are averaged."""
        if isinstance(self.network, Parallel):
            return super().loss_terms(batch)
        modalities, labels = self._modalities(batch), self.targets(batch)
        logits = self.network.separately(modalities)
        targets = {name: labels.where(modalities[name].present, -1) for name in logits}
        if isinstance(self.network, Generalized):
            return {
                "cross_entropy": cross_entropy(torch.cat([*logits.values()]), torch.cat([*targets.values()]))
            }
        return {f"{name}_cross_entropy": cross_entropy(logits[name], targets[name]) for name in logits}

    # Input and output

    @property
    def input_spec(self) -> InputSpec:
        paired = "elastogram" in self.modalities
        return replace(super().input_spec, elastogram=paired, augmentation=self.augmentation)

    def forward(  # type: ignore[override]
        self,
        image: Tensor,
        elastogram: Tensor | None = None,
        has_image: Tensor | None = None,
        has_elastogram: Tensor | None = None,
    ) -> Tensor:
        """Uncalibrated B×classes logits, from B×3×H×W pictures (0–1) and flags for the rows with each."""
        given = {
            "image": image,
            "elastogram": elastogram,
            "has_image": has_image,
            "has_elastogram": has_elastogram,
        }
        logits = self.network(
            self._modalities({key: value for key, value in given.items() if value is not None})
        )
        return self._clearing_calibration(logits) if self.training else logits

    def logits(self, batch: Batch) -> Tensor:
        return self(*(batch.get(key) for key in ("image", "elastogram", "has_image", "has_elastogram")))

    def targets(self, batch: Batch) -> Tensor:
        has_any = torch.stack([present(batch, name) for name in self.modalities]).any(0)
        return super().targets(batch).where(has_any, -1)

    def predict(self, images: Images = None, *, elastograms: Any = None, **options: Any) -> Predictions:
        """As `ZooModel.predict`. Without `images`, the `elastograms` are classified alone."""
        if images is None and elastograms is not None:
            lone = as_cohort(elastograms)
            images = Cohort(replace(case, elastogram=case.image, has_image=False) for case in lone)
            elastograms = None
        return super().predict(images, elastograms=elastograms, **options)

    def raw_output(self, cohort: Cohort, batch_size: int) -> RawOutput:
        refuse_uncut_screenshots(cohort)
        output = super().raw_output(self.usable_part(cohort), batch_size)
        if len(self.modalities) == 1:
            output.details["given"] = IMAGE_ALONE if "image" in self.modalities else "the elastogram alone"
        else:
            either = ", or the one that a case has" if self.tolerates_gaps else ""
            output.details["given"] = f"the image and its elastogram{either}"
        return output

    def cam_layers(self) -> list[tuple[nn.Module, Any]]:
        encoders = [layer for layer in self.network.modules() if isinstance(layer, PaperEncoder | Encoder)]
        return [(encoder.cam_layer, encoder.as_map) for encoder in encoders]

    def grad_cam(
        self, image: Images, *, target: str | None = None, branch: str = "image", **others: Any
    ) -> NDArray[np.float32]:
        if branch == "image" and branch not in self.modalities:  # no part of it speaks for any class
            return np.zeros(survey(as_cohort(image)[0]).size, np.float32)
        return super().grad_cam(image, target=target, branch=branch, **others)

    def _modalities(self, batch: Batch) -> dict[str, Pictures]:
        modalities = {}
        for name in self.modalities:
            pixels = torch.zeros_like(batch["image"]) if batch.get(name) is None else batch[name]
            check_pictures(pixels, name)
            modalities[name] = Pictures(pixels, present(batch, name))
            may_branch = not (torch.compiler.is_compiling() or torch.jit.is_tracing())
            if not self.tolerates_gaps and may_branch and not modalities[name].present.all():
                raise InputError(f"A row of the batch lacks {_WORDS[name]}. {self._why_it_is_needed()}")
        return modalities

    # Cases that lack a modality

    @property
    def tolerates_gaps(self) -> bool:
        """Whether a case with only one modality can be learnt from and classified."""
        return len(self.modalities) == 2 and self.fusion != "parallel"

    def lacks(self, case: Case) -> str | None:
        missing = [name for name in self.modalities if not _has(case, name)]
        return _WORDS[missing[0]] if missing and not self.tolerates_gaps else None

    def usable_part(self, cohort: Cohort) -> Cohort:
        """The whole cohort. Leaving out its incomplete cases could bias a comparison, so they are refused."""
        self._require([(case, self.lacks(case)) for case in cohort])
        return cohort

    def check_training_data(self, cohort: Cohort) -> None:
        super().check_training_data(self.usable_part(cohort))
        for name in self.modalities:
            # A branch that never met a class would still be averaged into every prediction.
            if unmet := set(self.classes) - {case.label for case in cohort if _has(case, name)}:
                raise InputError(
                    f"No {' or '.join(sorted(unmet))} training case has {_WORDS[name]}. Pair them in a "
                    "table's elastogram column, with --elastograms FOLDER, or with --us-panel and "
                    "--swe-panel; or train on the other modality alone."
                )

    def _require(self, verdicts: list[tuple[Case, str | None]]) -> None:
        """Replaces the base class's refusal with one that says why this fusion needs the picture."""
        if lacking := [f"{case.name}: lacks {lack}" for case, lack in verdicts if lack]:
            raise InputError(
                f"{self.name} cannot use {len(lacking)} of these cases:\n{listing(lacking, 5)}\n"
                f"{self._why_it_is_needed()}"
            )

    def _why_it_is_needed(self) -> str:
        reason = "Parallel fusion joins the features of both pictures, so it needs both."
        if len(self.modalities) == 1:
            reason = f"This baseline reads nothing but {_WORDS[self.modalities[0]]}."
        return f"{reason} Supply what is missing, remove those cases, or use ensembled or generalized fusion."


def _has(case: Case, modality: str) -> bool:
    return case.has_image if modality == "image" else case.elastogram is not None
