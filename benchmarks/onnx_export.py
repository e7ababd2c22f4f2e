"""An exported file beside `predict`, on whole files as users give them: agreement and borders.

Run: python benchmarks/onnx_export.py MODEL DATA... [--every N]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from screens import draw_screen, through_jpeg

import bcus_zoo as bz
from bcus_zoo.io.images import read_image

parser = argparse.ArgumentParser()
parser.add_argument("model")
parser.add_argument("data", nargs="+")
parser.add_argument("--every", type=int, default=1, help="Take every Nth image.")
arguments = parser.parse_args()

model = bz.load(arguments.model)
paths = [case.image for source in arguments.data for case in bz.read_cohort(source)][:: arguments.every]
with tempfile.TemporaryDirectory() as folder:
    file = bz.export(model, Path(folder, "model.onnx")).path
    session = onnxruntime.InferenceSession(file.read_bytes())


def run(pixels):
    return session.run(["probabilities", "predicted", "has_border"], {"image": np.atleast_3d(pixels)})


probabilities, predicted, flagged = map(
    np.array, zip(*(run(read_image(path)) for path in paths), strict=True)
)
wanted = model.predict([bz.Case(path) for path in paths], guard=False)

print(f"{len(paths)} images, {flagged.sum()} of them with has_border")
print(f"largest difference in a probability: {np.abs(probabilities - wanted.probabilities).max():.1e}")
print(f"other diagnoses: {np.count_nonzero(predicted != wanted.predicted)}")

rng = np.random.default_rng(0)
screens = [run(through_jpeg(draw_screen(rng, [read_image(path)])[0], 75)) for path in paths[::4]]
on_screen, called, flagged = map(np.array, zip(*screens, strict=True))
moved = np.abs(on_screen - probabilities[::4]).max(1)
print(
    f"{len(screens)} of them in generated screens, uncut: {flagged.sum()} with has_border, probabilities "
    f"moved by {moved.mean():.2f} on average, {np.count_nonzero(called != predicted[::4])} other diagnoses"
)
