"""The US and SWE paper's four crops and three fusions, with repeats and its Z-test.

    python examples/papers/dual_modal.py OUT [DATA --us-panel L,T,R,B --swe-panel L,T,R,B] [--recipe paper]

DATA is two-panel screenshots. A table of pairs needs no panels, and gets no rows for the colour box.
All repeats share one split, and differ in their seed.
"""

from argparse import Namespace
from dataclasses import replace

import cv2
import numpy as np
from common import command_line, given, print_table, run
from one_split import predictions_for

import bcus_zoo as bz
from bcus_zoo.cohorts.simulation.elastogram import OPACITY
from bcus_zoo.cohorts.splits import Split
from bcus_zoo.evaluation.difference import show_p
from bcus_zoo.evaluation.evaluation import show_spread
from bcus_zoo.evaluation.repeats import compare_repeats
from bcus_zoo.models.dual_modal.module import FUSIONS
from bcus_zoo.workflows.plan import Training, make_plan

ALONE = {"US": {"modality": "image"}, "SWE": {"modality": "elastogram"}}
METRICS = {"Accuracy": "accuracy", "Sensitivity": "sensitivity", "Specificity": "specificity", "AUC": "auc"}
SIDE = 80
PHANTOM_PANELS = {"us_panel": (0, 0, SIDE, SIDE), "swe_panel": (SIDE, 0, 2 * SIDE, SIDE)}
NARROW = {"widths": (8, 8, 16, 16), "dense": 32, "lr": 4e-3}
ON_THE_PHANTOM = {"backbone": "paper", "image_size": 48, "epochs": 6, "precision": "32", "arguments": NARROW}


def as_screenshot(case: bz.Case, bare_map: bool) -> bz.Case:
    """A scanner lays the stiffness map over the B-mode image, so the second panel shows both."""
    scan, overlay = np.dstack([case.image] * 3), case.elastogram
    if bare_map:
        in_box = (overlay != scan).any(axis=2, keepdims=True)
        overlay = (in_box * (overlay - (1 - OPACITY) * scan) / OPACITY).round().clip(0, 255).astype(np.uint8)
    screen = np.hstack([cv2.resize(panel, (SIDE, SIDE)) for panel in (scan, overlay)])
    return replace(case, image=screen, elastogram=None, masks=None)


def variants(options: Namespace) -> dict[str, tuple[Split, dict[str, str]]]:
    scans, panels = options.data, given(options, "us_panel", "swe_panel")
    if scans is None:
        phantom = bz.make_phantom(options.patients, views=1, size=SIDE)
        scans, panels = bz.Cohort(as_screenshot(case, options.maps) for case in phantom), PHANTOM_PANELS
    whole = bz.ElastographyDataModule(scans, test=0.3, **panels).split
    found = {name: (whole, arguments) for name, arguments in ALONE.items()}
    if panels:
        boxes = bz.Cohort(bz.read_cohort(scans, colour_box=True, **panels), groups=whole.cohort.groups)
        found |= {f"RE-{name}": (replace(whole, cohort=boxes), each) for name, each in ALONE.items()}
    return found | {name: (whole, {"fusion": name}) for name in FUSIONS}


def main(options: Namespace) -> None:
    repeats = options.repeats or (20 if options.recipe == "paper" else 3)
    if repeats < 2:
        raise bz.InputError("The Z-test needs two or more --repeats.")
    is_small = options.data is None and options.recipe == "default"
    training = (ON_THE_PHANTOM if is_small else {}) | given(options, "recipe", "image_size", "epochs")
    runs = {}
    for name, (split, arguments) in variants(options).items():
        own = training | {"arguments": training.get("arguments", {}) | arguments}
        plans = [make_plan("dual-modal", Training(seed=seed, **own)) for seed in range(repeats)]
        if is_small:  # among so few validation images, an untrained epoch can have the best AUC
            plans = [replace(plan, recipe=replace(plan.recipe, monitor="val_loss")) for plan in plans]
        runs[name] = [
            predictions_for(plan, split, options.out / name / f"seed-{n}") for n, plan in enumerate(plans)
        ]

    rows = {}
    for name, found in runs.items():
        against = {alone: compare_repeats(found, runs[alone])["image"] for alone in ALONE}
        rows[name] = {title: show_spread(against["US"][metric]) for title, metric in METRICS.items()}
        for alone, tests in against.items():
            z, p = tests["auc"]["z"], tests["auc"]["p"]
            text = "undefined" if z is None else f"Z {z:.1f}, p {show_p(p)}"
            rows[name][f"AUC against {alone}"] = "" if alone == name else text
    print_table(f"Table 3: mean ± sd of {repeats} repeats, on {len(runs['US'][0])} test images", rows)


if __name__ == "__main__":
    parser = command_line(__doc__, patients=150)
    parser.add_argument("--us-panel", metavar="L,T,R,B")
    parser.add_argument("--swe-panel", metavar="L,T,R,B")
    parser.add_argument("--maps", action="store_true", help="the phantom's stiffness maps, without B-mode")
    parser.add_argument("--repeats", type=int, help="3, or the paper's 20 in its recipe")
    parser.add_argument("--image-size", type=int)
    parser.add_argument("--epochs", type=int)
    run(main, parser)
