"""What the figures come to, in a few sentences."""

from collections.abc import Sequence

from bcus_zoo.cohorts.splits import Split
from bcus_zoo.evaluation.difference import show_p
from bcus_zoo.evaluation.estimate import counted, show
from bcus_zoo.evaluation.evaluation import Evaluation
from bcus_zoo.evaluation.predictions import IMAGE_ALONE

SHORTCUT_AUC = 0.6


def verdict(evaluation: Evaluation) -> list[str]:
    """The main result first, then whatever an interval lets one add."""
    figures, positive, images = evaluation["image"], evaluation["positive"], evaluation.images
    auc = figures["auc"]
    others = " and ".join(name for name in evaluation["classes"] if name != positive)
    if auc["value"] is None:
        said = [f"The AUC is {show(auc)}."]
    elif auc["low"] is not None and auc["low"] > 0.5:
        said = [f"The model tells {positive} from {others} images with an AUC of {show(auc)}."]
    else:
        said = [
            f"The model is not shown to tell {positive} from {others} images better than chance: "
            f"AUC {show(auc)}."
        ]

    called, truly = images.calls == images.positive, images.is_positive
    said.append(
        f"It finds {(called & truly).sum():,} of {counted(int(truly.sum()), f'{positive} image')}, "
        "and wrongly calls "
        f"{(called & ~truly).sum():,} of the {(~truly).sum():,} others {positive}."
    )
    if (birads := evaluation.get("birads")) and (difference := birads["difference"])["p"] is not None:
        standing = (
            "above"
            if difference["low"] > 0
            else "below"
            if difference["high"] < 0
            else "not clearly different from"
        )
        said.append(
            f"Its AUC is {standing} that of the BI-RADS categories, "
            f"{birads['auc']['value']:.3f} (p {_equals(show_p(difference['p']))})."
        )
    return said


def cautions(evaluation: Evaluation, splits: Sequence[Split] = ()) -> list[str]:
    """What a reader must know before quoting a figure."""
    said = []
    if any(map(_leaks, splits)):
        said.append(
            "Leaks were allowed: test images share patients or pictures with the training data, "
            "so these figures overstate how it does on new patients."
        )
    if evaluation["given"] != IMAGE_ALONE:
        said.append(
            f"These figures are not from the image alone (input: {evaluation['given']}). "
            "Compare them only with those of models given the same."
        )
    if evaluation.patients is None:
        said.append(
            "The data has no patient ids. If a patient has several images, "
            "the figures may be too good and the intervals too narrow."
        )
    if left_out := sum(evaluation["left_out"].values()):
        said.append(f"Not scored: {counted(left_out, 'image')}. The reasons are under Cases.")
    together = evaluation.get("shortcuts", {}).get("together")
    if (
        together
        and together["low"] is not None
        and together["low"] > 0.5
        and together["value"] >= SHORTCUT_AUC
    ):
        said.append(
            f"Picture size, file format and scanner alone reach an AUC of {show(together)}. "
            "Part of the model's score may come from them."
        )
    off = [
        f"{name} {show(estimate)}"
        for name, ideal in (("slope", 1), ("intercept", 0))
        if (estimate := evaluation["image"][f"calibration_{name}"])["low"] is not None
        and not estimate["low"] <= ideal <= estimate["high"]
    ]
    if off:
        said.append(
            f"The probabilities are miscalibrated on these cases: {', '.join(off)}, "
            "where a slope of 1 and an intercept of 0 are ideal."
        )
    return said


def _leaks(split: Split) -> bool:
    return not set(split.test.groups or ()).isdisjoint(
        [*(split.train.groups or ()), *(split.val.groups or ())]
    )


def _equals(p: str) -> str:
    return p if p.startswith("<") else f"= {p}"
