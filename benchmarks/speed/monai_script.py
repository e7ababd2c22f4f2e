"""MONAI's 2D classification recipe on a `CacheDataset`, with ResNet-18. It uses no bcus-zoo.

As in the MedNIST tutorial: a plain loop, three augmentations and Adam.
"""

import time

import torch
from monai import transforms as T
from monai.data import CacheDataset, DataLoader
from monai.metrics import compute_roc_auc
from monai.networks.nets import TorchVisionFCModel
from monai.utils import set_determinism
from torch.nn import functional as F

from benchmarks.speed.epochs import BATCH, SIDE, WORKERS, Epoch, Files, Scan


def loader(scans: list[Scan], changes: list[T.Transform]) -> DataLoader:
    cached = [
        T.LoadImaged("image", reader="PILReader", converter=lambda picture: picture.convert("L")),
        T.EnsureChannelFirstd("image"),
        T.ScaleIntensityd("image"),
        T.Resized("image", (SIDE, SIDE)),
        T.EnsureTyped("image", track_meta=False),  # metadata would slow every transform
    ]
    items = [{"image": scan.image, "label": scan.label} for scan in scans]
    dataset = CacheDataset(items, T.Compose(cached + changes), num_workers=WORKERS, progress=False)
    return DataLoader(dataset, WORKERS, batch_size=BATCH, shuffle=bool(changes), persistent_workers=True)


def train(files: Files, epochs: int, bf16: bool = False) -> list[Epoch]:
    set_determinism(0)
    changes = [
        T.RandRotated("image", range_x=torch.pi / 12, prob=0.5),
        T.RandFlipd("image", spatial_axis=0, prob=0.5),
        T.RandZoomd("image", min_zoom=0.9, max_zoom=1.1, prob=0.5),
        T.EnsureTyped("image", track_meta=False),
    ]
    training, validation = loader(files.train, changes), loader(files.val, [])
    model = TorchVisionFCModel("resnet18", num_classes=2)  # only its time is reported, so it needs no weights
    optimizer = torch.optim.Adam(model.parameters(), 1e-5)

    def logits(batch: dict) -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            return model(batch["image"].expand(-1, 3, -1, -1)).float()

    done: list[Epoch] = []
    for _ in range(epochs):
        model.train()
        for batch in training:
            optimizer.zero_grad()
            F.cross_entropy(logits(batch), batch["label"]).backward()
            optimizer.step()
        model.eval()
        with torch.no_grad():
            scores = torch.cat([logits(batch).softmax(1)[:, 1] for batch in validation])
        auc = float(compute_roc_auc(scores, torch.tensor([scan.label for scan in files.val])))
        done.append(Epoch(time.time(), len(files.train), auc))
    return done
