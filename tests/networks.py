"""Every network of the zoo, small enough to train in seconds. A new network joins the shared suite here."""

import lightning as L
import torch

import bcus_zoo as bz

SMALL = {"backbone": "test_resnet", "pretrained": False, "image_size": 64}
FAST = {"optimizer": "adamw", "lr": 4e-3, "schedule": "one-cycle"}
CLASSES = ("benign", "malignant")


def teacher(classes=CLASSES, **changes):
    return bz.PriorFusedTeacher(classes, **(SMALL | FAST | changes))


def student(classes=CLASSES, cls=None, **changes):
    return (cls or bz.DistilledStudent)(teacher(classes), **(FAST | changes))


def backbone(classes=CLASSES, cls=None, **changes):
    return (cls or bz.BackboneClassifier)(classes, **(SMALL | FAST | changes))


def detector(classes=CLASSES, cls=None, **changes):
    own = {"image_size": 96, "frozen_epochs": 0, "image_weight": 1.0, "box_weight": 4.0}
    return (cls or bz.EfficientDetClassifier)(classes, **(SMALL | FAST | own | changes))


def dual(classes=CLASSES, cls=None, **changes):
    own = {"widths": (8, 16, 16, 16), "dense": 32, "image_size": (48, 64)}
    return (cls or bz.DualModalDCNN)(classes, **(FAST | own | changes))


def zoom(classes=CLASSES, cls=None, **changes):
    return (cls or bz.LesionZoom)(classes, **(SMALL | FAST | {"image_size": 96} | changes))


NETWORKS = {
    "lesion-zoom": zoom,
    "backbone": backbone,
    "teacher": lambda classes=CLASSES, cls=None: (cls or bz.PriorFusedTeacher)(classes, **SMALL, **FAST),
    "student": student,
    "efficientdet": detector,
    "dual-ensembled": dual,
    "dual-generalized": lambda *args, **more: dual(*args, fusion="generalized", **more),
    "dual-parallel": lambda *args, **more: dual(*args, fusion="parallel", **more),
}


def trainer(**options):
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    return L.Trainer(**({"accelerator": "cpu", "enable_model_summary": False} | quiet | options))


def own_batch(model, rows=4, seed=0):
    """A batch as a user's loader makes it, with none of the optional entries."""
    random = torch.Generator().manual_seed(seed)
    size = model.input_spec.size
    mask = torch.zeros(rows, 1, *size)
    mask[..., 10:40, 12:44] = 1
    return {
        "image": torch.rand(rows, 3, *size, generator=random),
        "label": torch.arange(rows) % 2,
        "mask": mask,
        "boxes": [torch.tensor([[12.0, 10, 44, 40]])] * rows,
        "box_labels": [torch.tensor([row % 2]) for row in range(rows)],
        "elastogram": torch.rand(rows, 3, *size, generator=random),
    }
