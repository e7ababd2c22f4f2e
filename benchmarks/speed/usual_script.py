"""The usual Lightning, timm and albumentations script, and the same with distillation. It uses no bcus-zoo.

Files are decoded at each access, in loader workers.
"""

import albumentations as A
import cv2
import lightning as L
import timm
import torch
from albumentations.pytorch import ToTensorV2
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, Dataset
from torchmetrics.classification import BinaryAUROC

from benchmarks.speed.epochs import BATCH, SIDE, WORKERS, Epoch, Files, Scan
from benchmarks.speed.timed_fit import timed_fit


class Scans(Dataset):
    def __init__(self, scans: list[Scan], changes: list[A.BasicTransform], masks: bool) -> None:
        self.scans, self.masks = scans, masks
        self.transform = A.Compose([A.Resize(SIDE, SIDE), *changes, A.Normalize(), ToTensorV2()], seed=0)

    def __len__(self) -> int:
        return len(self.scans)

    def __getitem__(self, index: int) -> dict:
        scan = self.scans[index]
        pictures = {"image": cv2.cvtColor(cv2.imread(scan.image), cv2.COLOR_BGR2RGB)}
        if self.masks:
            pictures["mask"] = (cv2.imread(scan.mask, cv2.IMREAD_GRAYSCALE) > 0).astype("float32")
        return {**self.transform(**pictures), "label": scan.label}


class Classifier(L.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.model = timm.create_model("resnet18", pretrained=True, num_classes=2)
        self.auc = BinaryAUROC()

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.model(image)

    def training_step(self, batch: dict) -> torch.Tensor:
        return F.cross_entropy(self(batch["image"]), batch["label"])

    def validation_step(self, batch: dict) -> None:
        self.auc.update(self(batch["image"]).float().softmax(1)[:, 1], batch["label"])
        self.log("val_auc", self.auc)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW([values for values in self.parameters() if values.requires_grad], lr=1e-3)


class Student(Classifier):
    """RPF-ELD, with the teacher run on every batch."""

    def __init__(self) -> None:
        super().__init__()
        self.fitting, self.fusion = nn.Conv2d(3, 3, 1), nn.Conv2d(4, 3, 1).requires_grad_(False)
        self.teacher = timm.create_model("resnet18", pretrained=True, num_classes=0)
        self.teacher.requires_grad_(False).eval()

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.model(self.fitting(image))

    def training_step(self, batch: dict) -> torch.Tensor:
        with torch.no_grad():
            fused = self.fusion(torch.cat([batch["image"], batch["mask"][:, None]], 1))
            taught = self.teacher(fused)
        fitted = self.fitting(batch["image"])
        features = self.model.forward_head(self.model.forward_features(fitted), pre_logits=True)
        diagnosis = F.cross_entropy(self.model.fc(features), batch["label"])
        return 0.1 * F.l1_loss(fitted, fused) + 0.2 * F.l1_loss(features, taught) + 0.7 * diagnosis


def train(
    files: Files, epochs: int, precision: str = "32-true", distil: bool = False, checkpoints: bool = False
) -> list[Epoch]:
    L.seed_everything(0)
    changes = [A.HorizontalFlip(), A.ShiftScaleRotate(rotate_limit=15), A.RandomBrightnessContrast()]
    options = {"batch_size": BATCH, "num_workers": WORKERS, "persistent_workers": True}
    training = DataLoader(Scans(files.train, changes, masks=distil), shuffle=True, **options)
    validation = DataLoader(Scans(files.val, [], masks=False), **options)
    model = Student() if distil else Classifier()
    return timed_fit(model, epochs, precision, training, validation, checkpoints=checkpoints)
