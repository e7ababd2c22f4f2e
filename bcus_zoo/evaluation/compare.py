"""Whether one model does better than another on the same cases."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.evaluation.delong import delong
from bcus_zoo.evaluation.difference import no_difference, paired_difference, show_p, size_across_classes
from bcus_zoo.evaluation.estimate import counted, show
from bcus_zoo.evaluation.evaluate import flag_notes, opening_notes, small_classes
from bcus_zoo.evaluation.evaluation import LEVELS, Figures, aligned
from bcus_zoo.evaluation.metrics import TITLES, Metrics
from bcus_zoo.evaluation.pairing import Run, line_up, load_run
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.evaluation.resampling import Bootstrap, Weights
from bcus_zoo.evaluation.sample import Sample, by_image, by_patient, class_rule, patient_rule, scored_classes

COMPARED = (
    "auc",
    "macro_auc",
    "average_precision",
    "accuracy",
    "balanced_accuracy",
    "sensitivity",
    "specificity",
    "f1",
    "brier",
)
_COUNTS = ("accuracy", "sensitivity", "specificity")
_ACROSS_CLASSES = ("auc", "macro_auc", "balanced_accuracy")


class Comparison(Figures):
    """`comparison["image"]["auc"]` has `first` and `second`, and `value`, `low`, `high` and `p`."""

    def _lines(self) -> list[str]:
        lines = [
            f"{side.capitalize()}: {self[side]['name']} (input: {self[side]['given']})"
            for side in ("first", "second")
        ]
        lines += ["", self["verdict"]]
        for level in filter(self.get, LEVELS):
            rows = [
                [
                    f"By {level} (n = {self['counts'][level]:,})",
                    "First",
                    "Second",
                    "Difference (95% interval)",
                    "p",
                ]
            ]
            for name, row in self[level].items():
                values = (
                    "undefined" if row[side] is None else f"{row[side]:.3f}" for side in ("first", "second")
                )
                rows.append([TITLES[name], *values, show(row), show_p(row["p"])])
            lines += ["", *aligned(rows)]
        return [
            *lines,
            "",
            f"DeLong's test on patient scores: {show(self['delong'])}, p {show_p(self['delong']['p'])}",
            "",
        ]


def compare(
    first: Run, second: Run, *, names: Sequence[str] | None = None, resamples: int = 2000, seed: int = 0
) -> Comparison:
    """The first model's metrics minus the second's, with both scored on each resample of the patients.

    Each is `Predictions`, a run folder, or a table of another tool's scores, which needs no labels or patient
    ids of its own. Runs on different cases are refused.
    """
    bootstrap = Bootstrap(resamples, seed)
    names = names or [
        side if isinstance(run, Predictions) else str(run)
        for run, side in ((first, "the first run"), (second, "the second run"))
    ]
    runs, left_out = line_up([load_run(first), load_run(second)], names)
    classes = min(map(scored_classes, runs), key=len)
    images = [by_image(run, classes) for run in runs]
    patients = [sample for run in runs if (sample := by_patient(run, classes)) is not None]

    result: dict[str, Any] = {
        side: {"name": name, "given": run.given}
        for side, name, run in zip(("first", "second"), names, runs, strict=True)
    }
    result["image"] = _differences(images, bootstrap)
    result["patient"] = _differences(patients, bootstrap) if patients else None
    result["counts"] = {"image": len(images[0]), "patient": len(patients[0]) if patients else None}
    result["delong"] = _delong(patients)
    result["verdict"] = _verdict(result["image"]["auc"])
    notes = [
        *opening_notes(runs[0], left_out),
        *(
            f"{side} run: {note}"
            for side, run, sample in zip(("First", "Second"), runs, images, strict=True)
            for note in flag_notes(run, sample)
        ),
        patient_rule(runs[0]),
        *(class_rule(run.classes, classes) for run in runs),
        *(f"{few}, so the p-values are rough." for few in small_classes(images[0])),
    ]
    if runs[0].given != runs[1].given:
        notes.append(
            "The models were given different things, so the difference is not that of the methods alone."
        )
    if (runs[0].threshold is None) != (runs[1].threshold is None):
        notes.append(
            "Only one run has a threshold. Accuracy, sensitivity, specificity and F1 depend on that; "
            "the AUC does not."
        )
    notes.append(
        f"Intervals come from resampling {counted(images[0].unit_count, 'group')}. "
        "They compare these two trained models, "
        "and leave out the variation between training runs. The p-values are not adjusted for their number."
    )
    return Comparison(result | {"notes": [note for note in dict.fromkeys(notes) if note]})


def _differences(samples: list[Sample], bootstrap: Bootstrap) -> dict[str, Any]:
    metrics = [Metrics(sample) for sample in samples]

    def both(weights: Weights) -> dict[str, NDArray[Any]]:
        first, second = (each(weights) for each in metrics)
        return {name: np.stack([first[name], second[name]]) for name in COMPARED if name in first}

    resampled = bootstrap.run(both, samples[0].units)
    found = {}
    for name, (first, second) in resampled.values.items():
        if np.isnan(first - second):
            found[name] = {"first": None, "second": None} | no_difference(metrics[0].why_undefined(name))
            continue
        draws = np.subtract(*resampled.draws[name])
        size = metrics[0].size(name)
        if name in _ACROSS_CLASSES:
            classes = samples[0].is_positive if name == "auc" else samples[0].truth
            size = size_across_classes(samples[0].units, classes)
        difference = paired_difference(first - second, draws, size, counts=name in _COUNTS)
        found[name] = {"first": float(first), "second": float(second)} | difference
    return found


def _delong(patients: list[Sample]) -> dict[str, Any]:
    if not patients:
        return no_difference("it needs patient ids") | {"z": None}
    return delong(patients[0].scores, patients[1].scores, patients[0].is_positive)


def _verdict(auc: dict[str, Any]) -> str:
    if auc["p"] is None:
        return f"The difference in AUC is {show(auc)}."
    if auc["low"] <= 0 <= auc["high"]:
        return f"Neither AUC is clearly higher: the first minus the second is {show(auc)}."
    return (
        f"The {'first' if auc['value'] > 0 else 'second'} has the higher AUC: "
        f"the first minus the second is {show(auc)}."
    )
