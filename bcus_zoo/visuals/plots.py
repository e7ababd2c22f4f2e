"""ROC, precision-recall, reliability, decision-curve and confusion plots. Each draws on axes you give it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_curve, roc_curve

from bcus_zoo.evaluation.estimate import show
from bcus_zoo.evaluation.evaluation import Evaluation
from bcus_zoo.evaluation.intervals import wilson_interval
from bcus_zoo.evaluation.reliability import BINS, bins_of
from bcus_zoo.evaluation.resampling import effective_size
from bcus_zoo.evaluation.sample import Sample
from bcus_zoo.visuals.canvas import BLUE, GREEN, GREY, ORANGE, Plot, render

UNIT = (-0.02, 1.02)
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": "--"}


def draw_roc(axes: Axes, evaluation: Evaluation) -> None:
    axes.plot([0, 1], [0, 1], **GUIDE)
    for fold in evaluation.get("folds", ()):
        sample = evaluation.images.select(evaluation.predictions.folds == fold)
        if _has_both(sample):
            axes.plot(
                *roc_curve(sample.is_positive, sample.scores)[:2], color=BLUE, linewidth=0.6, alpha=0.35
            )
    for level, sample, colour in _levels(evaluation):
        figures = evaluation[level]
        axes.plot(
            *roc_curve(sample.is_positive, sample.scores)[:2],
            color=colour,
            label=f"By {level}: {show(figures['auc'])}",
        )
        point = 1 - figures["specificity"]["value"], figures["sensitivity"]["value"]
        axes.plot(*point, "o", color=colour, markeredgecolor="white", markersize=8, zorder=4)
    if (birads := evaluation.get("birads")) and birads["points"]:
        x = [1 - point["specificity"] for point in birads["points"]]
        y = [point["sensitivity"] for point in birads["points"]]
        label = f"BI-RADS: {show(birads['auc'])}"
        axes.plot(
            [*x, 0],
            [*y, 0],
            "s-",
            color=GREEN,
            linewidth=1.2,
            markersize=4,
            markevery=slice(1, -1),
            label=label,
        )
        for point, place in list(zip(birads["points"], zip(x, y, strict=True), strict=True))[1:]:
            axes.annotate(
                f"≥ {point['from']}", place, (5, -11), textcoords="offset points", color=GREEN, fontsize=8
            )
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity", xlim=UNIT, ylim=UNIT)
    axes.legend(loc="lower right", title="AUC (95% interval)", title_fontsize=8)


def draw_precision_recall(axes: Axes, evaluation: Evaluation) -> None:
    for level, sample, colour in _levels(evaluation):
        precision, recall, _ = precision_recall_curve(sample.is_positive, sample.scores)
        label = f"By {level}: {show(evaluation[level]['average_precision'])}"
        axes.step(recall, precision, where="post", color=colour, label=label)
        axes.axhline(sample.is_positive.mean(), color=colour, linewidth=0.8, linestyle="--")
    axes.set(xlabel="Sensitivity (recall)", ylabel="PPV (precision)", xlim=UNIT, ylim=UNIT)
    axes.legend(loc="lower left", title="Average precision (95% interval)", title_fontsize=8)


def draw_reliability(axes: Axes, evaluation: Evaluation) -> None:
    sample = evaluation.images
    bins = bins_of(sample.scores)
    counts = np.bincount(bins, minlength=BINS)
    heights = 0.15 * counts / counts.max()
    axes.bar((np.arange(BINS) + 0.5) / BINS, heights, 0.92 / BINS, color="#dfe3e8")
    axes.plot([0, 1], [0, 1], **GUIDE)
    points = []
    for part in (sample.select(bins == index) for index in np.flatnonzero(counts)):
        share = wilson_interval(part.is_positive.mean(), effective_size(part.units))
        points.append((part.scores.mean(), share.value, share.low, share.high))
    x, y, low, high = np.array(points).T
    axes.vlines(x, low, high, color=BLUE, linewidth=1, alpha=0.6)
    axes.plot(x, y, "o", color=BLUE, markersize=5)
    positive = evaluation["positive"]
    axes.set(
        xlabel=f"Predicted probability of {positive}",
        ylabel=f"Share that is {positive}",
        xlim=UNIT,
        ylim=UNIT,
    )


def net_benefit(
    scores: NDArray[Any], positive: NDArray[np.bool_], risks: NDArray[Any]
) -> NDArray[np.float64]:
    """True positives per case, less false positives weighted by the odds of the risk at which one acts."""
    true, false = (
        len(side) - np.searchsorted(np.sort(side), risks) for side in (scores[positive], scores[~positive])
    )
    return (true - false * risks / (1 - risks)) / len(scores)


def draw_decision_curve(axes: Axes, evaluation: Evaluation) -> None:
    sample, risks = evaluation.images, np.linspace(0.005, 0.8, 160)
    axes.plot(
        risks, net_benefit(sample.scores, sample.is_positive, risks), color=BLUE, label="Act on the model"
    )
    axes.plot(
        risks, net_benefit(np.ones(len(sample)), sample.is_positive, risks), label="Act on all", **GUIDE
    )
    axes.axhline(0, color="black", linewidth=0.8, label="Act on none")
    most = sample.is_positive.mean()
    axes.set(
        xlabel="Risk at which one would act",
        ylabel="Net benefit",
        xlim=(0, 0.8),
        ylim=(-0.15 * most, 1.3 * most),
    )
    axes.legend(loc="upper right")


def draw_confusion(axes: Axes, evaluation: Evaluation, level: str = "image") -> None:
    confusion = evaluation["confusion"][level]
    counts = np.array(confusion["counts"])
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / np.maximum(totals, 1)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1.1, edgecolors="white", linewidth=2)
    for (row, column), count in np.ndenumerate(counts):
        text = f"{count:,}\n{shares[row, column]:.1%}" if totals[row] else "none"
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, fontsize=12)
    axes.set_xticks(np.arange(counts.shape[1]) + 0.5, confusion["predicted"])
    axes.set_yticks(np.arange(counts.shape[0]) + 0.5, confusion["true"], rotation=90, va="center")
    axes.set(xlabel="Predicted", ylabel="True", ylim=(len(counts), 0), frame_on=False)
    axes.tick_params(length=0)


def evaluation_plots(evaluation: Evaluation, footer: str) -> list[Plot]:
    """Every plot that the data allows, with `footer` under each."""
    drawings: list[tuple[str, str, str, Any]] = []
    if _has_both(evaluation.images):
        folds = " Faint lines are the folds." if "folds" in evaluation else ""
        drawings += [
            ("roc", "ROC curve", f"Dots mark the operating point.{folds}", draw_roc),
            (
                "precision_recall",
                "Precision and recall",
                "Dashed lines are the prevalence, which guessing scores.",
                draw_precision_recall,
            ),
            (
                "reliability",
                "Reliability, by image",
                "Ten bins with 95% intervals. Grey bars show where the images lie.",
                draw_reliability,
            ),
            (
                "decision_curve",
                "Decision curve, by image",
                "The model helps where it lies above both other lines. "
                "This holds at this data's prevalence only.",
                draw_decision_curve,
            ),
        ]
    for level in evaluation.levels:
        drawings.append(
            (
                f"confusion_{level}",
                f"Confusion, by {level}",
                "Percentages are of each true class.",
                partial(draw_confusion, level=level),
            )
        )
    return [
        render(name, title, caption, footer, partial(draw, evaluation=evaluation))
        for name, title, caption, draw in drawings
    ]


def _has_both(sample: Sample) -> bool:
    return 0 < sample.is_positive.sum() < len(sample)


def _levels(evaluation: Evaluation) -> Iterator[tuple[str, Sample, str]]:
    for level, sample, colour in (
        ("image", evaluation.images, BLUE),
        ("patient", evaluation.patients, ORANGE),
    ):
        if sample is not None and _has_both(sample):
            yield level, sample, colour
