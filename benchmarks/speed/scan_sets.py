"""Folders of scans to predict, and the models that have no shipped weights."""

import csv
import os
from pathlib import Path
from typing import Any, NamedTuple

MOST_DISTINCT = {False: 500, True: 12}
"""Small and large scans that are written. The rest of a set are hard links to them."""
LARGE_SIDE = 2000


class ScanSet(NamedTuple):
    """A folder of scans, with tables that add a mask, or a made-up elastogram, to each."""

    root: Path
    labels: list[str]

    def files(self, kind: str = "scans") -> list[Path]:
        return [self.root / kind / "files" / f"{row:05}.png" for row in range(len(self.labels))]

    def source(self, companion: str | None) -> Path:
        """What `predict` is given."""
        return self.root / companion / "table.csv" if companion else self.files()[0].parent


def write_scans(busbra: Path, root: Path, count: int, large: bool, companions: list[str]) -> ScanSet:
    import cv2
    import numpy as np
    from PIL import Image

    import bcus_zoo as bz

    cohort, distinct = bz.read_cohort(busbra), min(count, MOST_DISTINCT[large])
    cases = [cohort[row * len(cohort) // distinct] for row in range(distinct)]
    scans = ScanSet(root, [cases[row % distinct].label for row in range(count)])
    for kind in "scans", *companions:
        files = scans.files(kind)
        files[0].parent.mkdir(parents=True)
        for case, file in zip(cases, files, strict=False):
            picture = Image.open(case.masks[0] if kind == "mask" else case.image).convert("L")
            # Without its last row, a scan that a model has seen is not found by its digest, the cheap way.
            picture = picture.crop((0, 0, picture.width, picture.height - 1))
            if large:
                size = [round(side * LARGE_SIDE / max(picture.size)) for side in picture.size]
                picture = picture.resize(size, Image.Resampling["NEAREST" if kind == "mask" else "BICUBIC"])
            if kind == "elastogram":
                picture = Image.fromarray(cv2.applyColorMap(np.asarray(picture), cv2.COLORMAP_JET))
            picture.save(file, compress_level=3)
        for row in range(distinct, count):
            os.link(files[row % distinct], files[row])
    for kind in companions:
        with scans.source(kind).open("w", newline="") as table:
            csv.writer(table).writerows(
                [("image", kind), *zip(scans.files(), scans.files(kind), strict=True)]
            )
    return scans


def prepare_models(busbra: Path, folder: Path, names: list[str], count: int) -> None:
    """Saves each model under its name, and exports each network. Those not shipped are fitted in seconds."""
    import bcus_zoo as bz
    from bcus_zoo.models.shipped import shipped

    cohort = bz.read_cohort(busbra)
    few = cohort.select(range(1, len(cohort), len(cohort) // count))
    for name in names:
        model = bz.load(name) if name in shipped() else _fitted(name, few)
        if name not in shipped():
            model.remember(cohort if count > 50 else few)  # or `predict` would skip two of its checks
        model.save(folder / name)
        if isinstance(model, bz.UltrasoundModule):
            bz.export(model, folder / f"{name}.onnx")


def _fitted(name: str, cohort: Any) -> Any:
    """A network is ImageNet's ResNet-18 under a logistic regression, so that its probabilities spread."""
    import torch
    from sklearn.linear_model import LogisticRegression

    import bcus_zoo as bz
    from bcus_zoo.models.layers import Dense, Encoder
    from bcus_zoo.models.slic_svm.module import ShapeSVM

    if name == "shape-svm":
        model = ShapeSVM()
        model.fit_split(bz.split_cohort(cohort))
        return model
    kind = {"backbone": bz.BackboneClassifier, "dual-modal": bz.DualModalDCNN}[name]
    model = kind(backbone="resnet18", keep_aspect=True).eval().requires_grad_(False)
    encoder = next(layer for layer in model.modules() if isinstance(layer, Encoder))
    features = torch.cat([encoder(batch) for batch in model.preprocess(cohort)["image"].split(8)])
    regression = LogisticRegression(max_iter=1000).fit(features, [case.label for case in cohort])
    for head in (layer for layer in model.modules() if isinstance(layer, Dense)):
        head.weight.zero_()[-1] = torch.tensor(regression.coef_[0])
        head.bias.zero_()[-1] = regression.intercept_[0]
    return model
