"""The ways from files to a CSV that are compared. Each imports only what it needs, in its own process."""

import csv
import json
import resource
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from benchmarks.speed.scan_sets import ScanSet

BATCH = 32


class Eager:
    """The usual script: Pillow, batches, fp32. It checks no picture, and gives no boxes or outlines."""

    def __init__(self, model: Path, companion: str | None) -> None:
        import bcus_zoo as bz

        self.model, self.kinds = bz.load(model), ["scans", *filter(None, [companion])]

    def many(self, scans: ScanSet, out: Path) -> None:
        rows = list(zip(*map(scans.files, self.kinds), strict=True))
        found = [self._probabilities(rows[start : start + BATCH]) for start in range(0, len(rows), BATCH)]
        _write(out, scans, self.model.classes, np.concatenate(found))

    def one(self, *files: Path) -> object:
        return self._probabilities([files])

    def _probabilities(self, rows: list[tuple[Path, ...]]) -> np.ndarray:
        import torch

        with torch.inference_mode():
            batches = (torch.stack([self._tensor(file) for file in kind]) for kind in zip(*rows, strict=True))
            return self.model.calibrated(self.model(*batches).softmax(1).numpy())

    def _tensor(self, file: Path) -> Any:
        from torchvision.transforms.functional import to_tensor

        picture, (height, width) = Image.open(file).convert("RGB"), self.model.image_size
        scale = min(width / picture.width, height / picture.height)
        picture = picture.resize([round(scale * side) for side in picture.size], Image.Resampling.BILINEAR)
        canvas = Image.new("RGB", (width, height))
        canvas.paste(picture, ((width - picture.width) // 2, 0))
        return to_tensor(canvas)


class Effdet(Eager):
    """For one image, effdet's own network, resizing and `DetBenchPredict`, with the same weights."""

    bench = None

    def one(self, file: Path) -> object:
        import effdet
        import torch
        from effdet.data.transforms import transforms_coco_eval

        ours = self.model.network
        if self.bench is None:
            network = effdet.EfficientDet(ours.detector.config, pretrained_backbone=False)
            network.load_state_dict(ours.detector.state_dict())
            self.bench = effdet.DetBenchPredict(network).eval()
            self.resize = transforms_coco_eval(self.model.image_size, use_prefetcher=True)
        pixels, notes = self.resize(Image.open(file).convert("RGB"), {})
        with torch.inference_mode():
            image = (torch.from_numpy(pixels)[None] / 255 - ours.normalise.mean) / ours.normalise.std
            return self.bench(image)[0, :, :4] * notes["img_scale"]


class Predict:
    precision = "32"

    def __init__(self, model: Path, companion: str | None) -> None:
        import bcus_zoo as bz

        self.model, self.companion = bz.load(model), companion

    def many(self, scans: ScanSet, out: Path) -> None:
        self.model.predict(scans.source(self.companion), precision=self.precision).to_csv(out)

    def one(self, file: Path, *companion: Path) -> object:
        others = {f"{self.companion}s": companion} if companion else {}
        return self.model.predict(file, precision=self.precision, **others)


class PredictAuto(Predict):
    precision = "auto"


class Onnx:
    """The exported file with onnxruntime's defaults, and all of its outputs."""

    def __init__(self, model: Path, companion: str | None) -> None:
        import onnxruntime

        self.session = onnxruntime.InferenceSession(model.with_suffix(".onnx"))
        self.kinds = ["scans", *filter(None, [companion])]

    def many(self, scans: ScanSet, out: Path) -> None:
        found = [self.one(*files) for files in zip(*map(scans.files, self.kinds), strict=True)]
        _write(out, scans, json.loads(self.session.get_modelmeta().custom_metadata_map["classes"]), found)

    def one(self, *files: Path) -> np.ndarray:
        names = "image", *self.kinds[1:]
        pictures = {name: np.atleast_3d(Image.open(file)) for name, file in zip(names, files, strict=True)}
        return self.session.run(None, pictures)[0]


class Timings(NamedTuple):
    """For each set of scans, the seconds and the peak memory so far; and the times for single images."""

    seconds: list[float]
    peak_mb: list[float]
    singles: list[float]

    @property
    def latency_ms(self) -> float:
        return 1000 * median(self.singles[1:])  # the first call also sets things up


def timed(
    way: str, model: Path, companion: str | None, jobs: list[tuple[ScanSet, Path]], singles: int
) -> Timings:
    predictor, timings = globals()[way](model, companion), Timings([], [], [])
    for scans, out in jobs:
        start = time.perf_counter()
        predictor.many(scans, out)
        timings.seconds.append(time.perf_counter() - start)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        timings.peak_mb.append(peak / (2**20 if sys.platform == "darwin" else 2**10))
    kinds = "scans", *filter(None, [companion])
    for files in list(zip(*map(jobs[0][0].files, kinds), strict=True))[:singles]:
        start = time.perf_counter()
        predictor.one(*files)
        timings.singles.append(time.perf_counter() - start)
    return timings


def _write(out: Path, scans: ScanSet, classes: list[str], probabilities: Any) -> None:
    with out.open("w", newline="") as file:
        rows = ((path.name, *row) for path, row in zip(scans.files(), probabilities, strict=True))
        csv.writer(file).writerows([("image", *(f"p_{name}" for name in classes)), *rows])
