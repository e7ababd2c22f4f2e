"""How each model is trained. Constructors hold a paper's network, loss and optimiser; recipes the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from bcus_zoo.models.slic_svm import recommended as slic_svm


@dataclass(frozen=True)
class Recipe:
    """One way to train a model. A model that is no network uses only `arguments`.

    Attributes:
        arguments: For the constructor, where they differ from its defaults.
        epochs: At most this many; the best is kept.
        batch_size: Images a batch.
        balance: Draw the classes equally often.
        augment: Use the model's augmentation.
        grow: Start on smaller images, where the backbone takes any size.
        monitor: What picks the best epoch. A name with `loss` in it is minimised, any other maximised.
        patience: Stop after this many epochs without a better one.
        teacher: The recipe of a teacher, which is trained first, on the same split.
    """

    arguments: Mapping[str, Any] = field(default_factory=dict)
    epochs: int = 12
    batch_size: int = 16
    balance: bool = True
    augment: bool = True
    grow: bool = False
    monitor: str = "val_auc"
    patience: int | None = None
    teacher: "Recipe | None" = None

    def with_arguments(self, **arguments: Any) -> "Recipe":
        return replace(self, arguments={**self.arguments, **arguments})


@dataclass(frozen=True)
class Entry:
    """A model of the zoo.

    Attributes:
        summary: What it is.
        needs: What it needs to train, and what to predict.
        default: Practical on a CPU.
        paper: As its paper has it.
        gpu: Replaces `default` where there is a GPU.
    """

    summary: str
    needs: tuple[str, str]
    default: Recipe
    paper: Recipe
    gpu: Recipe | None = None


FINE_TUNING_LR = 0.3
"""The share of a recipe's learning rate that is left when it starts from trained weights."""

_ADAMW = {"optimizer": "adamw", "lr": 1e-3, "weight_decay": 0.05, "schedule": "one-cycle"}
_RPF_ELD_SGD = {"optimizer": "sgd", "lr": 1e-3, "weight_decay": 5e-4, "schedule": "constant"}


def _distillation(side: int, teacher_epochs: int, student_epochs: int) -> Recipe:
    teacher = Recipe({"backbone": "resnet18", "image_size": side, **_ADAMW}, teacher_epochs, grow=True)
    return Recipe(_ADAMW, student_epochs, grow=True, teacher=teacher)


def _detection(side: int, epochs: int) -> Recipe:
    arguments = {"pretrained": "imagenet", "image_size": side, "frozen_epochs": 0, **_ADAMW, "lr": 2e-3}
    weights = {"box_weight": 4.0, "image_weight": 0.5, "augmentation": "ultrasound"}
    return Recipe(arguments | weights, epochs, monitor="val_loss")


def _dual_modal(epochs: int) -> Recipe:
    arguments = {"backbone": "resnet18", "keep_aspect": True, "augmentation": "ultrasound", **_ADAMW}
    return Recipe(arguments, epochs)


_LESION_ZOOM = Recipe(epochs=12, balance=False, grow=True, monitor="val_loss")

ZOO = {
    "lesion-zoom": Entry(
        "Finds and outlines the lesion, and judges it from the whole image and a close view",
        needs=("labels; masks if there are any", "the image"),
        default=_LESION_ZOOM,
        paper=_LESION_ZOOM,
        gpu=replace(_LESION_ZOOM, epochs=40),
    ),
    "backbone": Entry(
        "Any timm backbone with a dense layer; RPF-ELD's baseline",
        needs=("labels", "the image"),
        default=Recipe({"frozen_stride": 4}),
        paper=Recipe({"backbone": "vgg16", **_RPF_ELD_SGD}, epochs=120, balance=False),
        gpu=Recipe(epochs=30),
    ),
    "rpf-eld": Entry(
        "A student distilled from a teacher that sees the mask",
        needs=("labels, masks", "the image"),
        default=_distillation(160, 5, 14),
        paper=Recipe(epochs=200, balance=False, teacher=Recipe(epochs=120, balance=False)),
        gpu=_distillation(224, 15, 30),
    ),
    "efficientdet": Entry(
        "A detector: boxes round lesions, and one diagnosis for the image",
        needs=("labels, masks or boxes", "the image"),
        default=_detection(224, 14),
        paper=Recipe(epochs=100, balance=False, monitor="val_loss", patience=10),
        gpu=_detection(384, 40),
    ),
    "dual-modal": Entry(
        "B-mode and shear-wave elastography together, in one of three fusions",
        needs=("labels, elastograms", "the image, its elastogram or both"),
        default=_dual_modal(12),
        paper=Recipe(epochs=100, batch_size=32, balance=False),
        gpu=_dual_modal(30),
    ),
    "slic-svm": Entry(
        "A region grown over superpixels from one point, its features and an SVM",
        needs=("labels, clicks, boxes or masks", "a click, a box or a mask"),
        default=Recipe(slic_svm.EXTRACTOR | slic_svm.CLASSIFIER),
        paper=Recipe(),
    ),
    "shape-svm": Entry(
        "The drawn mask's shape and a linear SVM; EfficientDet's comparator",
        needs=("labels, masks", "the mask"),
        default=Recipe(),
        paper=Recipe(),
    ),
}
