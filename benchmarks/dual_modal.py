"""Each fusion against each modality alone, on the phantom. These are not clinical figures.

Run: python benchmarks/dual_modal.py [--maps] [SEED...]

An elastogram is laid over the B-mode image, and so shows both modalities. `--maps` takes that image away.
"""

import logging
import sys
import warnings
from dataclasses import replace

import lightning as L
import numpy as np
from sklearn.metrics import roc_auc_score

import bcus_zoo as bz
from bcus_zoo.cohorts.simulation.elastogram import OPACITY
from bcus_zoo.datamodules.elastography import ElastographyDataModule
from bcus_zoo.models.dual_modal.module import FUSIONS, DualModalDCNN

SMALL = {
    "image_size": 64,
    "widths": (8, 8, 16, 16),
    "dense": 32,
    "lr": 4e-3,
    "schedule": "one-cycle",
    "augmentation": "ultrasound",
}
BASELINES = ("image", "elastogram")
VARIANTS = {name: {"modality": name} for name in BASELINES} | {name: {"fusion": name} for name in FUSIONS}

logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", module="lightning")


def with_bare_map(case):
    overlay, scan = case.elastogram.astype(float), case.image[..., None]
    in_box = (overlay != scan).any(axis=2, keepdims=True)
    colours = (in_box * (overlay - (1 - OPACITY) * scan) / OPACITY).round().clip(0, 255).astype(np.uint8)
    return replace(case, elastogram=colours, elastogram_crop=(0, 0, *case.image.shape[::-1]))


aucs = {name: [] for name in VARIANTS}
for seed in [int(word) for word in sys.argv[1:] if word != "--maps"] or range(5):
    # Each seed has its own patients, split and starting weights.
    phantom = bz.make_phantom(900, seed=seed, views=1, size=80)
    if "--maps" in sys.argv:
        phantom = bz.Cohort(map(with_bare_map, phantom))
    data = ElastographyDataModule(phantom, validation=0.1, test=0.4, split_seed=seed)
    malignant = [case.label == "malignant" for case in data.split.test]
    for name, variant in VARIANTS.items():
        L.seed_everything(seed, verbose=False)
        model = DualModalDCNN(**SMALL, **variant)
        quiet = dict.fromkeys(
            ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
        )
        L.Trainer(max_epochs=20, limit_val_batches=0, accelerator="cpu", **quiet).fit(model, data)
        aucs[name].append(roc_auc_score(malignant, model.predict(data.split.test).probabilities[:, 1]))
    print(f"seed {seed}:", *(f"{name} {values[-1]:.3f}" for name, values in aucs.items()), flush=True)

better_alone = np.max([aucs[name] for name in BASELINES], axis=0)
for name, values in aucs.items():
    wins = f", beats both baselines on {np.sum(values > better_alone)} of {len(values)} seeds"
    print(
        f"{name}: AUC {np.mean(values):.3f} ± {np.std(values, ddof=1):.3f}{wins if name in FUSIONS else ''}"
    )
