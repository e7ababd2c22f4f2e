"""CPU time from files to CSV, beside eager fp32 PyTorch with the same weights in batches of 32.

Run: python benchmarks/predict_cpu.py path/to/images 200 MODEL...
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import bcus_zoo as bz
from bcus_zoo.workflows.predict import predict_files


def eager(model, files, out):
    """It neither checks the pictures, nor recognises seen ones, nor gives boxes or outlines."""
    with torch.inference_mode():
        batches = (model.preprocess(files[start : start + 32]) for start in range(0, len(files), 32))
        raw = torch.cat([model(batch["image"]).softmax(1) for batch in batches]).numpy()
    pd.DataFrame(model.calibrated(raw), columns=[f"p_{name}" for name in model.classes]).to_csv(out)


def ours(model, files, out):
    predict_files(model, files, out, device="cpu", precision="32")


files = sorted(Path(sys.argv[1]).glob("*.png"))[: int(sys.argv[2])]
print("model | eager ms | ours ms | ratio | largest difference")
for name in sys.argv[3:]:
    model, seconds, scores = bz.load(name), [], []
    with tempfile.TemporaryDirectory() as folder:
        for way in (eager, ours):
            way(model, files[:2], Path(folder, f"warm-{way.__name__}.csv"))
            out, start = Path(folder, f"{way.__name__}.csv"), time.process_time()
            way(model, files, out)
            seconds.append(time.process_time() - start)
            scores.append(pd.read_csv(out)["p_malignant"])
    each = (f"{1000 * value / len(files):.1f}" for value in seconds)
    print(
        model.name,
        *each,
        f"{seconds[0] / seconds[1]:.2f}",
        f"{np.abs(scores[0] - scores[1]).max():.1e}",
        sep=" | ",
    )
