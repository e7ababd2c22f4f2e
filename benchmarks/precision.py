"""How far bf16 and int8 move a model's probabilities from fp32's.

Run: python benchmarks/precision.py DATA MODEL... [--every N]
"""

import argparse

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

import bcus_zoo as bz

parser = argparse.ArgumentParser()
parser.add_argument("data")
parser.add_argument("models", nargs="+")
parser.add_argument("--every", type=int, default=1, help="Take every Nth image.")
arguments = parser.parse_args()

labelled = list(bz.read_cohort(arguments.data))[:: arguments.every]
cases, truth = [bz.Case(case.image) for case in labelled], [case.label == "malignant" for case in labelled]


def with_int8_weights(model):
    """Each filter on a scale of its own. Real int8 would round the activations as well."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.Conv2d):
            step = layer.weight.data.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12) / 127
            layer.weight.data = (layer.weight.data / step).round() * step
    return model


print(f"{len(cases)} images\nmodel | precision | largest difference | over 0.02 | difference in AUC")
for name in arguments.models:
    model = bz.load(name)
    exact = model.predict(cases)
    found = {"bf16": model.predict(cases, precision="bf16")}
    if all(getattr(layer, "groups", 1) == 1 for layer in model.modules()):
        found["auto"] = model.predict(cases, precision="auto")
    found["int8 weights"] = with_int8_weights(model).predict(cases)
    for precision, own in found.items():
        moved = np.abs(own.probabilities - exact.probabilities).max(1)
        auc = abs(roc_auc_score(truth, own.scores) - roc_auc_score(truth, exact.scores))
        print(f"{name} | {precision} | {moved.max():.3f} | {np.sum(moved > 0.02)} | {auc:.4f}", flush=True)
