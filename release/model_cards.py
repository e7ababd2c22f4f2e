"""What the cards of the shipped weights say. Every figure comes from a run's metrics."""

from typing import NamedTuple

ON_ONE_SPLIT = {"efficientdet"}

SETS = {
    "BUS-BRA": (
        "1,875 images of 1,064 patients with biopsied lesions, from four scanners at one institute in Rio de "
        "Janeiro. CC BY 4.0; work that uses it must cite Gómez-Flores, Gregorio-Calas and Pereira, "
        "doi:10.1002/mp.16812."
    ),
    "BUSI": (
        "780 images, 133 of them normal, from one hospital. It has no patient ids. Al-Dhabyani et al., "
        "doi:10.1016/j.dib.2019.104863; the article is CC BY 4.0, and the files carry no licence."
    ),
}
METRICS = {
    "auc": "AUC, malignant",
    "macro_auc": "AUC, mean over classes",
    "accuracy": "accuracy",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "dice": "Dice",
    "ap50": "AP50",
}
FOLDS = "official five folds"
FIRST_FOLD = "These weights are the first fold's. They trained on 1,270 images, and were calibrated on 225."
NO_NORMAL = "It knows no normal class: an image without a lesion is still called benign or malignant."
IMAGENET = "It started from timm's ImageNet weights (Apache 2.0): "


class Card(NamedTuple):
    training: str
    protocols: dict[str, str]
    limits: tuple[str, ...]


CARDS = {
    "lesion-zoom": Card(
        "This is the default recipe, for 16 epochs, on nine tenths of both sets; the rest chose the "
        "epoch and the calibration. No image is left to test them, so the scores are those of the "
        f"same network trained on one set's folds. {IMAGENET}`mobilenetv3_large_100.ra_in1k` and "
        "`tf_efficientnet_b0.ns_jft_in1k`.",
        {"BUS-BRA": FOLDS, "BUSI": "five folds, copies grouped, fine-tuned from BUS-BRA"},
        (
            "It outlines one lesion an image.",
            'All real normal images are BUSI\'s. "Normal" means that it found no lesion in this one picture, '
            "and rules out nothing.",
            "On scans unlike those it knows, it leans to finding a lesion: it called one of seven simulated "
            "normal scans normal.",
            "BUSI's scores may be flattered by views of one patient on both sides of a fold.",
        ),
    ),
    "rpf-eld": Card(
        f"{FIRST_FOLD} This student is far smaller than the paper's VGG16. {IMAGENET}"
        "`mobilenetv3_small_100.lamb_in1k`.",
        {"BUS-BRA": FOLDS},
        (NO_NORMAL, "The teacher is not included, so fine-tuning learns from labels alone."),
    ),
    "efficientdet": Card(
        "This is the default recipe on 70% of the patients; 15% chose the epoch and the calibration. "
        f"{IMAGENET}`tf_efficientnet_b0.ns_jft_in1k`.",
        {"BUS-BRA": "the other 15% of patients; one split, not cross-validated"},
        (NO_NORMAL, "Box scores are not calibrated, and boxes round small lesions are poor."),
    ),
    "slic-svm": Card(
        FIRST_FOLD,
        {"BUS-BRA": f"{FOLDS}, from the deepest point of each drawn mask"},
        (
            "It needs a click, a box or a mask on the lesion, and a hurried click may do worse than this.",
            "Four of the five folds informed its settings.",
        ),
    ),
}
EVERY_LIMIT = (
    "The probabilities are calibrated to sets in which about three images in ten are malignant, far more "
    "than in screening.",
    "It has seen B-mode stills of the breast only. The data does not allow a check "
    "by age, breast density or ethnicity.",
)


def with_interval(figure) -> str:
    return "{value:.3f} ({low:.3f} to {high:.3f})".format(**figure)


def notes(name: str, scores) -> str:
    card = CARDS[name]
    rows = [
        f"| {title} | "
        + " | ".join(with_interval(own[key]) if key in own else "" for own in scores.values())
        + " |"
        for key, title in METRICS.items()
        if any(key in own for own in scores.values())
    ]
    lines = [
        "## Data and licences\n",
        *(f"- **{source}.** {SETS[source]}" for source in scores),
        f"\n## Training\n\n{card.training} From a clone of the repository, this command makes them:\n",
        f"```sh\npython release/make_weights.py {name} path/to/BUSBRA path/to/Dataset_BUSI_with_GT work\n```",
        "\n## Scores\n\nBy image, with 95% intervals, from one seed.\n",
        "| | " + " | ".join(f"{source}: {card.protocols[source]}" for source in scores) + " |",
        "|---" * (len(scores) + 1) + "|",
        *rows,
        "\n## Limits\n",
        *(f"- {limit}" for limit in (*card.limits, *EVERY_LIMIT)),
    ]
    return "\n".join(lines)


def summary(name: str, model, scores) -> dict:
    """The line that `bcus models` prints."""
    protocol = "one split" if name in ON_ONE_SPLIT else "five folds"
    auc = f"{with_interval(scores['BUS-BRA']['auc'])}, {protocol}"
    return {"classes": list(model.classes), "data": " and ".join(scores), "auc": auc}
