"""A PyTorch Lightning model zoo for breast-cancer ultrasound. For research, not a medical device."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `import bcus_zoo` costs nothing and reading data needs no torch.
_MODULES = {
    "BackboneClassifier": "models.backbone.module",
    "Case": "cohorts.case",
    "Cohort": "cohorts.cohort",
    "DistilledStudent": "models.rpf_eld.module",
    "InputError": "errors",
    "InputSpec": "datamodules.spec",
    "Predictions": "evaluation.predictions",
    "PriorFusedTeacher": "models.rpf_eld.module",
    "UltrasoundDataModule": "datamodules.ultrasound",
    "UltrasoundDataset": "datamodules.dataset",
    "UltrasoundModule": "models.base",
    "evaluate": "evaluation.evaluate",
    "load": "models.zoo_model",
    "make_phantom": "cohorts.phantom",
    "read_cohort": "cohorts.read",
    "split_cohort": "cohorts.splits",
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
