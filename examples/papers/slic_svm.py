"""The SLIC paper's grid search, five folds and ROC curve, for each thing that the model can be given.

    python examples/papers/slic_svm.py OUT [DATA] [--recipe paper]

Each fold searches the grid on its own training part. Each row's ROC curve is in its figures/roc.png.
"""

from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np
from common import command_line, print_table, run, timed
from scipy.ndimage import distance_transform_edt

import bcus_zoo as bz
from bcus_zoo.cohorts.loading import load_case
from bcus_zoo.workflows.scoring import Run

GIVEN = {"point": {}, "rough-click": {}, "box": {"seed_from": "box"}, "drawn": {"region": "drawn"}}
OUTCOMES = {"TP": (True, True), "TN": (False, False), "FP": (False, True), "FN": (True, False)}


def with_rough_click(case: bz.Case, random: np.random.Generator) -> bz.Case:
    """A click anywhere that is at least half as deep in the lesion as its deepest point."""
    loaded = load_case(case)
    if loaded.mask is None or not loaded.mask.any():
        return case
    depth = distance_transform_edt(np.pad(loaded.mask, 1))[1:-1, 1:-1]
    y, x = random.choice(np.argwhere(depth >= depth.max() / 2))
    return replace(case, click=(loaded.area.left + x + 0.5, loaded.area.top + y + 0.5))


def by_fold(result: Run) -> dict[str, dict[str, Any]]:
    """The paper's Table 2, with what each fold's search chose."""
    found, rows = result.metrics.predictions, {}
    truth, call = found.labels == "malignant", found.predicted == "malignant"
    for (fold, figures), model in zip(result.metrics["folds"].items(), result.model.members, strict=True):
        own = found.folds == fold
        rows[f"fold {fold}"] = {
            "C": f"{model.classifier.C_:.4g}",
            "γ": f"{model.classifier.gamma_:.4g}",
            **{name: np.sum(own & (truth == a) & (call == b)) for name, (a, b) in OUTCOMES.items()},
            "AUC": figures["image"]["auc"],
        }
    return rows


def main(options: Namespace) -> None:
    cohort = bz.read_cohort(options.data or bz.make_phantom(options.patients))
    rows = {}
    for name in options.given:
        folder, data = options.out / f"{options.recipe}-{name}", cohort
        if name == "rough-click":
            random = np.random.default_rng(0)
            data = bz.Cohort(with_rough_click(case, random) for case in cohort)
        with timed(folder):
            result = bz.cross_validate(
                "slic-svm", data, folder, recipe=options.recipe, arguments=GIVEN[name], resume=True
            )
        print_table(f"Table 2, given {result.predictions.given}", by_fold(result))
        rows[name] = result.metrics["papers"]["slic-svm"] | {"Dice": result.metrics["image"].get("dice", "")}
    print_table("Table 3: the folds pooled", rows)


if __name__ == "__main__":
    parser = command_line(__doc__, patients=60)
    parser.add_argument("--given", nargs="+", choices=GIVEN, default=["point", "drawn"])
    run(main, parser)
