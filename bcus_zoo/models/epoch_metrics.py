"""What is logged at each epoch. A run's final figures come from `evaluate`."""

import warnings

import torch
from torch import Tensor
from torchmetrics import MetricCollection
from torchmetrics.classification import MulticlassAccuracy, MulticlassAUROC
from torchmetrics.utilities import dim_zero_cat


class PresentClassAUC(MulticlassAUROC):
    """One-against-the-rest AUC over the classes that occur. torchmetrics scores an absent class 0."""

    def __init__(self, classes: int) -> None:
        super().__init__(classes, average="none")

    def compute(self) -> Tensor:  # type: ignore[override]
        labels = dim_zero_cat(self.target).unique()
        # torchmetrics ranks NaN by its order, and so can give a diverged epoch an AUC of 1.
        if len(labels) < 2 or dim_zero_cat(self.preds).isnan().any():
            return torch.tensor(torch.nan, device=labels.device)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "No positive samples")
            return super().compute()[labels].mean()


def epoch_metrics(classes: int) -> MetricCollection:
    return MetricCollection(
        {"auc": PresentClassAUC(classes), "accuracy": MulticlassAccuracy(classes, average="micro")},
        compute_groups=False,
    )
