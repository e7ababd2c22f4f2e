"""RPF-ELD's three tables, cross-validated, and what a split by image adds to them.

    python examples/papers/rpf_eld.py OUT [DATA] [--recipe paper]

B is the student with both distillation terms off. Within a fold, all students start from the same weights,
see the same batches and share one teacher. Each repeat has its own seed, and its own folds unless the data
has official ones.
"""

from argparse import Namespace
from collections import Counter
from typing import Any

from common import command_line, given, print_table, run
from one_split import predictions_for

import bcus_zoo as bz
from bcus_zoo.cohorts.groups import with_groups
from bcus_zoo.cohorts.splits import make_folds
from bcus_zoo.workflows.plan import Plan, Training, make_plan

TEACHER, BY_IMAGE = "teacher", "B-by-image"
PLAIN = {"early_weight": 0.0, "late_weight": 0.0}
STUDENTS = {"B": PLAIN, "ED": {"late_weight": 0.0}, "LD": {"early_weight": 0.0}, "ED+LD": {}}
ARMS = STUDENTS | {TEACHER: {}, BY_IMAGE: PLAIN}
PAPER_BACKBONES = (
    *("vit_base_patch16_224", "swin_tiny_patch4_window7_224", "maxvit_tiny_tf_224"),
    *("efficientnet_b3", "resnet50"),
)
# Without batch norm, the default recipe's rate undoes the pretrained weights.
GENTLE = dict.fromkeys(("vgg", "vit", "swin", "maxvit"), 1e-4)
ON_THE_PHANTOM = {"backbone": "test_resnet", "pretrained": False, "image_size": 64, "epochs": 4}


def plan_for(arm: str, options: Namespace, seed: int, **changes: Any) -> Plan:
    training = {} if options.data or options.recipe == "paper" else dict(ON_THE_PHANTOM)
    training |= given(options, "recipe", "backbone", "image_size", "epochs", "teacher_epochs", "precision")
    training |= changes
    arguments = dict(ARMS[arm])
    for family, rate in GENTLE.items():
        if options.recipe == "default" and training.get("backbone", "").startswith(family):
            arguments |= {"lr": rate, "teacher.lr": rate}
    return make_plan("rpf-eld", Training(arguments=arguments, seed=seed, **training))


def cross_validate(cohort: bz.Cohort, options: Namespace, seed: int) -> dict[str, bz.Predictions]:
    names = [case.name for case in cohort]
    grouped = make_folds(cohort, folds=options.folds, seed=seed)
    by_image = make_folds(bz.Cohort(cohort, groups=names), folds=len(grouped), seed=seed)
    parts: dict[str, list[bz.Predictions]] = {arm: [] for arm in options.arms}
    for honest, leaky in zip(grouped, by_image, strict=True):
        folder = options.out / f"seed-{seed}" / f"fold-{honest.fold}"
        for arm in parts:
            split = leaky if arm == BY_IMAGE else honest
            found = predictions_for(
                plan_for(arm, options, seed), split, folder / arm, teacher_alone=arm == TEACHER
            )
            # Scoring would leave out the leaked images, and they are what that arm measures.
            parts[arm].append(found.replace(seen=None) if arm == BY_IMAGE else found)
    group_of = dict(zip(names, cohort.groups, strict=True))
    pooled = {arm: bz.Predictions.concatenate(folds) for arm, folds in parts.items()}
    # An image keeps its group in every repeat, so repeats do not pass for more patients in an interval.
    return {
        arm: found.replace(groups=map(group_of.get, found.images), images=found.images + f" #{seed}")
        for arm, found in pooled.items()
    }


def figures(found: bz.Predictions) -> dict[str, Any]:
    return {"given": found.given} | bz.evaluate(found)["papers"]["rpf-eld"]


def gain(first: list[bz.Predictions], second: list[bz.Predictions]) -> dict[str, Any]:
    """The paired difference over all repeats, and within each."""
    pooled = bz.compare(*map(bz.Predictions.concatenate, (first, second)))["image"]
    auc = "macro_auc" if "macro_auc" in pooled else "auc"
    each = [bz.compare(*pair, resamples=100)["image"][auc] for pair in zip(first, second, strict=True)]
    return {
        "AUC": pooled[auc],
        "Accuracy": pooled["accuracy"],
        "AUC in each repeat": ", ".join(
            "undefined" if d["value"] is None else f"{d['value']:+.3f}" for d in each
        ),
    }


def print_leak(runs: dict[str, list[bz.Predictions]], cohort: bz.Cohort) -> None:
    """Images that share their group with no other cannot leak, so they are the control."""
    size = Counter(cohort.groups)
    rows = {"all images": gain(runs[BY_IMAGE], runs["B"])}
    for title, shares in (("with a copy or another view", True), ("with none", False)):
        if count := sum((size[group] > 1) == shares for group in cohort.groups):
            sides = (
                [found.select([(size[group] > 1) == shares for group in found.groups]) for found in runs[arm]]
                for arm in (BY_IMAGE, "B")
            )
            rows[f"the {count} {title}"] = gain(*sides)
    print_table("B split by image, minus B split by group", rows)


def print_backbones(cohort: bz.Cohort, options: Namespace) -> None:
    """On the first fold alone. The first row is the other tables' B."""
    split = make_folds(cohort, folds=options.folds)[0]
    plan = plan_for("B", options, 0)
    folder = options.out / "seed-0" / f"fold-{split.fold}"
    found = {
        plan.recipe.teacher.arguments.get("backbone", "vgg16"): predictions_for(plan, split, folder / "B")
    }
    for name in options.backbones or PAPER_BACKBONES * (options.recipe == "paper"):
        plan = plan_for("B", options, 0, backbone=name)
        found[name] = predictions_for(plan, split, options.out / "backbones" / name)
    print_table("Table 1: backbones, on one fold", {name: figures(each) for name, each in found.items()})


def main(options: Namespace) -> None:
    scans = options.data or bz.make_phantom(options.patients, normal=True, size=96)
    cohort = with_groups(bz.read_cohort(scans))
    options.folds = options.folds or (None if options.data else 3)
    options.arms = list(dict.fromkeys(["B", *options.arms]))
    repeats = [cross_validate(cohort, options, seed) for seed in range(options.repeats)]
    runs = {arm: [repeat[arm] for repeat in repeats] for arm in options.arms}
    rows = {arm: figures(bz.Predictions.concatenate(found)) for arm, found in runs.items()}

    print_backbones(cohort, options)
    if TEACHER in runs:
        print_table("Table 2: the prior", {"B": rows["B"], "B+RPF (needs the mask)": rows[TEACHER]})
    print_table("Table 3: distillation", {arm: rows[arm] for arm in runs if arm != TEACHER})
    if students := [arm for arm in runs if arm in STUDENTS and arm != "B"]:
        print_table("Each student minus B", {arm: gain(runs[arm], runs["B"]) for arm in students})
    if BY_IMAGE in runs:
        print_leak(runs, cohort)


if __name__ == "__main__":
    parser = command_line(__doc__, patients=80)
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS), help="B is always run")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument(
        "--folds", type=int, help="by default the official folds, or five; three on the phantom"
    )
    parser.add_argument("--backbone", help="of teacher and students")
    parser.add_argument("--backbones", nargs="+", help="further rows of Table 1")
    parser.add_argument("--precision", choices=("auto", "32", "bf16"))
    for name in ("--image-size", "--epochs", "--teacher-epochs"):
        parser.add_argument(name, type=int)
    run(main, parser)
