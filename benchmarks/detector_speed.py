"""EfficientDet on one image at a time, file to boxes, beside effdet's DetBenchPredict with the same weights.

Run: python benchmarks/detector_speed.py MODEL FOLDER [--cpu-time]
"""

import argparse
import tempfile
import time
from pathlib import Path

import effdet
import numpy as np
import onnxruntime
import torch
from effdet.data.transforms import transforms_coco_eval
from PIL import Image

import bcus_zoo as bz

parser = argparse.ArgumentParser()
parser.add_argument("model")
parser.add_argument("folder", type=Path)
parser.add_argument("--cpu-time", action="store_true", help="For a busy machine, with OMP_NUM_THREADS=1.")
arguments = parser.parse_args()
clock = time.process_time if arguments.cpu_time else time.perf_counter

model = bz.load(arguments.model)
ours = model.network.detector
theirs = effdet.EfficientDet(ours.config, pretrained_backbone=False)
theirs.load_state_dict(ours.state_dict())
bench = effdet.DetBenchPredict(theirs).eval()
resize = transforms_coco_eval(model.image_size, use_prefetcher=True)
mean, std = model.network.normalise.mean, model.network.normalise.std

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = torch.get_num_threads()
options.add_session_config_entry("session.force_spinning_stop", "1")  # idle threads would slow the others
with tempfile.TemporaryDirectory() as folder:
    session = onnxruntime.InferenceSession(
        bz.export(model, Path(folder, "a.onnx")).path.read_bytes(), options
    )


@torch.inference_mode()
def with_effdet(path):
    pixels, notes = resize(Image.open(path).convert("RGB"), {})
    boxes = bench((torch.from_numpy(pixels)[None] / 255 - mean) / std)[0]
    return boxes[:, :4] * notes["img_scale"]


ways = {
    "effdet": with_effdet,
    "predict": lambda path: model.predict(path).boxes,
    "onnx": lambda path: session.run(["boxes"], {"image": np.atleast_3d(Image.open(path))}),
}
seconds = {name: [] for name in ways}
for path in sorted(arguments.folder.glob("*.png"))[:20]:
    for name, way in ways.items():
        start = clock()
        way(path)
        seconds[name].append(clock() - start)
for name, times in seconds.items():
    median = np.median(times)
    print(f"{name}: {1000 * median:.0f} ms, {np.median(seconds['effdet']) / median:.1f} times effdet's speed")
