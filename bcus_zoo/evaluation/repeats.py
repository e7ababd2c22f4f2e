"""The US and SWE paper's Z-test: repeated training runs against a fixed reference."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.difference import show_p
from bcus_zoo.evaluation.evaluate import opening_notes
from bcus_zoo.evaluation.evaluation import Figures, aligned, show_spread
from bcus_zoo.evaluation.metrics import HEADLINE, TITLES, Metrics
from bcus_zoo.evaluation.pairing import Run, line_up, load_run
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.evaluation.sample import by_image, scored_classes


class RepeatComparison(Figures):
    """`comparison["image"]["auc"]` has `mean`, `sd`, `reference`, `z` and `p`."""

    def _lines(self) -> list[str]:
        rows = [[f"By image, {self['repeats']} repeats", "Mean ± sd", "Reference", "Z", "p"]]
        for name, row in self["image"].items():
            reference = "undefined" if row["reference"] is None else f"{row['reference']:.3f}"
            z = f"undefined ({row['reason']})" if row["z"] is None else f"{row['z']:.2f}"
            rows.append([TITLES[name], show_spread(row), reference, z, show_p(row["p"])])
        return [f"Input: {self['given']}.", "", *aligned(rows), ""]


def z_test(values: ArrayLike, reference: float) -> dict[str, Any]:
    """Z = (mean − reference) / sd, and its two-sided p. The paper divides by sd, not by sd / √n."""
    repeats = np.asarray(values, dtype=float)
    if repeats.size < 2:
        raise InputError(
            "The Z-test needs two or more repeats. Train again with another --seed and the same --split."
        )
    if np.isnan(repeats).any() or np.isnan(reference):
        return dict.fromkeys(("mean", "sd", "reference", "z", "p")) | {
            "reason": "the metric is undefined on these cases"
        }
    mean, sd = float(repeats.mean()), float(repeats.std(ddof=1))
    found: dict[str, Any] = {"mean": mean, "sd": sd, "reference": float(reference)}
    if sd < 1e-12:
        return found | {"z": None, "p": None, "reason": "all repeats score the same"}
    z = float(mean - reference) / sd
    return found | {"z": z, "p": float(2 * ndtr(-abs(z)))}


def compare_repeats(
    repeats: Sequence[Run],
    reference: Mapping[str, float] | Sequence[Run],
    *,
    names: Sequence[str] | None = None,
) -> RepeatComparison:
    """Tests repeats of one method, all on the same cases, against published figures or other runs' mean.

    Args:
        repeats: Runs that differ only in their seed.
        reference: Figures by metric, such as `{"auc": 0.913}`; or runs on the same cases.
        names: What messages call the repeats, and then the reference runs.
    """
    everything = [*repeats, *(() if isinstance(reference, Mapping) else reference)]
    if len(repeats) < 2 or not reference:
        raise InputError(
            "The Z-test needs a reference and two or more repeats. "
            "Train again with another --seed and the same --split."
        )
    names = names or [
        f"run {n}" if isinstance(run, Predictions) else str(run) for n, run in enumerate(everything, 1)
    ]
    runs, left_out = line_up([load_run(run) for run in everything], names)
    classes = min(map(scored_classes, runs), key=len)
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = [Metrics(by_image(run, classes))(np.ones((len(run), 1))) for run in runs]
    ours, theirs = scores[: len(repeats)], scores[len(repeats) :]
    if isinstance(reference, Mapping):
        known = [name for name, value in ours[0].items() if value.ndim == 1]
        for name, value in reference.items():
            if name not in known:
                raise InputError(f'There is no metric "{name}". Choose from: {", ".join(known)}.')
            if not 0 <= value <= 1:
                raise InputError(
                    f"The reference {name}={value:g} is not between 0 and 1. Write 91.3% as 0.913."
                )
    else:
        reference = {name: float(np.mean([run[name] for run in theirs])) for name in HEADLINE}
    note = (
        "Z divides by the repeats' standard deviation and takes the reference as exact. "
        "It covers the variation "
        "between training runs, not the sampling of test cases. The p-values are two-sided."
    )
    return RepeatComparison(
        {
            "repeats": len(repeats),
            "given": " or ".join(dict.fromkeys(run.given for run in runs)),
            "image": {
                name: z_test([run[name][0] for run in ours], value) for name, value in reference.items()
            },
            "notes": [*opening_notes(runs[0], left_out), note],
        }
    )
