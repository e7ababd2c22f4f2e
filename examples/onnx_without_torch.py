"""Run an exported model with onnxruntime and NumPy. Pillow only decodes the files.

bcus export lesion-zoom --out model.onnx
python examples/onnx_without_torch.py model.onnx IMAGE...
"""

import json
import sys

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

model, *paths = sys.argv[1:]
session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
outputs = [output.name for output in session.get_outputs()]

for path in paths:
    with Image.open(path) as picture:
        if picture.mode.startswith(("I", "F")):  # Pillow would clip it to white
            sys.exit(f"{path} has more than 8 bits. Save it with 8, as the scanner shows it.")
        pixels = np.asarray(ImageOps.exif_transpose(picture).convert("RGBA"))
    found = dict(zip(outputs, session.run(outputs, {"image": pixels}), strict=True))
    if found["has_border"]:
        print(f"{path}: not classified, as it looks like a whole screen. Cut it to the scan.")
        continue

    shares = ", ".join(f"{name} {p:.4f}" for name, p in zip(classes, found["probabilities"], strict=True))
    print(f"{path}: {found['predicted']} ({shares})")
    for *corners, score, label in found.get("boxes", [])[:3]:
        print(f"  {classes[int(label)]} box at {np.round(corners).tolist()}, score {score:.2f}")
    if "lesion_mask" in found:
        print(f"  the lesion covers {found['lesion_mask'].sum()} pixels")
