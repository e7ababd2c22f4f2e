"""From predictions to every figure, with intervals."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.cohorts.layouts.names import natural_order
from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.birads import against_radiologists, birads_ranks
from bcus_zoo.evaluation.estimate import LEVEL, counted, undefined
from bcus_zoo.evaluation.evaluation import Evaluation
from bcus_zoo.evaluation.flags import count_flags, in_words
from bcus_zoo.evaluation.localisation import measure_localisation
from bcus_zoo.evaluation.metrics import ALIASES, measure
from bcus_zoo.evaluation.papers import paper_summaries
from bcus_zoo.evaluation.predictions import SIMULATED, Predictions, Text
from bcus_zoo.evaluation.ranking import Ranking
from bcus_zoo.evaluation.resampling import Bootstrap
from bcus_zoo.evaluation.sample import (
    Sample,
    by_image,
    by_patient,
    class_rule,
    patient_rule,
    scored_classes,
    units_of,
)

NO_PATIENT_IDS = "the data has no patient ids"
MOST_VALUES = 20
MISSING, OTHERS = "(missing)", "(all other values)"
FEW_CASES = 10


def evaluate(
    predictions: Predictions, *, by: str | Iterable[str] = (), resamples: int = 2000, seed: int = 0
) -> Evaluation:
    """Scores labelled predictions by image and by patient, with 95% intervals from resampling patients.

    Images that the model has `seen` are left out, with the rest of their groups.

    Args:
        predictions: From any model, or from `Predictions.from_csv`.
        by: Columns to break the figures down by.
        resamples: How many bootstrap resamples to draw.
        seed: Seeds them.

    >>> scored = Predictions([0.1, 0.6, 0.4, 0.9], ["benign", "malignant"], labels=[0, 0, 1, 1])
    >>> evaluate(scored)["image"]["auc"]["value"]
    0.75
    """
    bootstrap = Bootstrap(resamples, seed)
    columns = find_columns(by, [*predictions.columns])
    usable, left_out = scorable_rows(predictions)
    kept = predictions if usable.all() else predictions.select(usable)
    classes = scored_classes(kept)
    images, patients = by_image(kept, classes), by_patient(kept, classes)

    def part(rows: NDArray[np.bool_]) -> dict[str, Any]:
        chosen = kept.select(rows)
        return _figures(chosen, by_image(chosen, classes), by_patient(chosen, classes), bootstrap)

    result = _figures(kept, images, patients, bootstrap)
    result |= {
        "classes": list(classes),
        "positive": classes[images.positive],
        "given": kept.given,
        "simulated": kept.simulated,
    }
    calls = np.where(kept.flagged, np.array(classes)[images.calls], kept.predicted)
    result["confusion"] = {
        "image": _confusion(images.truth, calls, classes, kept.classes),
        "patient": patients
        and _confusion(patients.truth, np.array(classes)[patients.calls], classes, classes),
    }
    result["papers"] = paper_summaries(result["image"], classes)
    if kept.folds is not None and len(set(kept.folds)) > 1:
        result["folds"] = {fold: part(kept.folds == fold) for fold in in_natural_order(kept.folds)}
        result["across_folds"] = {
            level: _across(result["folds"].values(), level) for level in ("image", "patient")
        }
    if columns:
        values = {name: _common_values(kept.columns[name]) for name in columns}
        result["by"] = {
            name: {v: part(each == v) for v in in_natural_order(each)} for name, each in values.items()
        }
    if classes[images.positive] == "malignant" and (ranks := birads_ranks(kept)) is not None:
        result["birads"] = against_radiologists(ranks, images, bootstrap)
    result["left_out"] = left_out
    result["flagged"] = dict(count_flags(kept.flags))
    result["intervals"] = {"level": LEVEL, "resamples": resamples, "seed": seed}
    result["notes"] = _notes(kept, images, left_out)
    return Evaluation(result, kept, images, patients)


def find_columns(wanted: str | Iterable[str], available: Sequence[str]) -> list[str]:
    """The columns' own spellings. Call it before training, so that a typing slip costs no run."""
    spelled = {name.casefold(): name for name in available}
    found = []
    for name in [wanted] if isinstance(wanted, str) else wanted:
        if name.casefold() not in spelled:
            choice = (
                f"Choose from: {', '.join(available)}." if available else "The data has no further columns."
            )
            raise InputError(f'There is no column "{name}" to break the figures down by. {choice}')
        found.append(name if name in available else spelled[name.casefold()])
    return found


def scorable_rows(predictions: Predictions) -> tuple[NDArray[np.bool_], dict[str, int]]:
    """Which rows may be scored, and how many of the others were left out for each reason."""
    if not len(predictions):
        raise InputError("There are no predictions to score.")
    scored_classes(predictions)
    seen = np.zeros(len(predictions), dtype=bool) if predictions.seen is None else predictions.seen
    units = units_of(predictions)
    related = np.isin(units, units[seen])
    usable = ~related & (predictions.labels != "")
    if not usable.any():
        raise InputError(
            f"The model was trained or calibrated on all {len(predictions)} images, "
            "or on others of their patients, "
            "so a score on them would say nothing about new cases. Evaluate it on other data."
        )
    reasons = {
        "used to train or calibrate the model": seen,
        "same patient or picture as one that the model has seen": related & ~seen,
        "no label": ~related & ~usable,
    }
    return usable, {reason: int(rows.sum()) for reason, rows in reasons.items() if rows.any()}


def opening_notes(predictions: Predictions, left_out: dict[str, int]) -> list[str]:
    """What every result must say first."""
    return [SIMULATED] * predictions.simulated + [
        f"Not scored: {counted(count, 'image')} ({reason})." for reason, count in left_out.items()
    ]


def flag_notes(predictions: Predictions, images: Sample) -> list[str]:
    """How images with no diagnosis count, and the most that they can be hiding."""
    if not (counts := count_flags(predictions.flags)):
        return []
    note = (
        f"No diagnosis for {counted(counts.total(), 'image')} ({in_words(counts)}). "
        "Each is scored as a wrong call with equal probabilities."
    )
    if images.is_positive.any() and not images.is_positive.all():
        worst = np.where(predictions.flagged, np.where(images.is_positive, -1, 2), images.scores)
        auc = Ranking(worst, images.is_positive).auc(np.ones((len(images), 1), np.float32))[0]
        note += f" Were they ranked as badly as possible, the AUC by image would be {auc:.3f}."
    return [note]


def in_natural_order(values: Iterable[str]) -> list[str]:
    """The distinct values, with 2 before 10."""
    return sorted(set(values), key=lambda value: (value in (MISSING, OTHERS), natural_order(value), value))


def _figures(
    predictions: Predictions, images: Sample, patients: Sample | None, bootstrap: Bootstrap
) -> dict[str, Any]:
    image = measure(images, bootstrap)
    patient = (
        dict.fromkeys(image, undefined(NO_PATIENT_IDS)) if patients is None else measure(patients, bootstrap)
    )
    result: dict[str, Any] = {}
    for level, found in {
        "image": image | measure_localisation(predictions, bootstrap),
        "patient": patient,
    }.items():
        found = found | {alias: found[name] for alias, name in ALIASES.items()}
        result[level] = {name: estimate.to_dict() for name, estimate in found.items()}
    result["counts"] = {
        "images": len(images),
        "patients": patients and len(patients),
        "groups": images.unit_count,
        "images_by_class": _class_counts(images),
        "patients_by_class": patients and _class_counts(patients),
    }
    result["threshold"] = predictions.threshold if isinstance(predictions.threshold, float) else None
    return result


def _class_counts(sample: Sample) -> dict[str, int]:
    return {name: int((sample.truth == index).sum()) for index, name in enumerate(sample.classes)}


def _confusion(
    truth: NDArray[Any], calls: NDArray[Any], rows: Sequence[str], columns: Sequence[str]
) -> dict[str, Any]:
    counts = [[int((calls[truth == row] == name).sum()) for name in columns] for row in range(len(rows))]
    return {"true": list(rows), "predicted": list(columns), "counts": counts}


def _across(folds: Iterable[dict[str, Any]], level: str) -> dict[str, Any]:
    """Mean and standard deviation over the folds in which a metric is defined."""
    each = [fold[level] for fold in folds]
    summary: dict[str, Any] = {}
    for name in each[0]:
        values = [fold[name]["value"] for fold in each if fold[name]["value"] is not None]
        if len(values) > 1:
            summary[name] = {
                "mean": float(np.mean(values)),
                "sd": float(np.std(values, ddof=1)),
                "folds": len(values),
            }
        else:
            summary[name] = {
                "mean": None,
                "sd": None,
                "folds": len(values),
                "reason": "defined in fewer than two folds",
            }
    return summary


def _common_values(values: Text) -> Text:
    counts = Counter(value for value in values if value)
    common = {value for value, _ in counts.most_common(MOST_VALUES)}
    return np.array(
        [value if value in common else OTHERS if value else MISSING for value in values], dtype=object
    )


def _notes(kept: Predictions, images: Sample, left_out: dict[str, int]) -> list[str]:
    notes = [*opening_notes(kept, left_out), *flag_notes(kept, images), patient_rule(kept)]
    if rule := class_rule(kept.classes, images.classes):
        notes.append(rule)
    if len(images.classes) == 3:
        notes.append(
            "Accuracy and balanced accuracy are over all three classes. "
            "Other figures are for malignant against "
            "the rest, unless they name a class or say macro."
        )
    elif "malignant" not in images.classes:
        notes.append("There is no malignant class, so benign is the positive class: a lesion against none.")
    if kept.threshold is None and (kept.predicted == kept.replace(threshold=None).predicted).all():
        notes.append("There is no threshold, so each image takes its likeliest class.")
    return notes + [f"{few}: read the intervals, not the values." for few in small_classes(images)]


def small_classes(images: Sample) -> list[str]:
    """The start of a sentence for each class that has too few patients to say much."""
    return [
        f"The {name} class has only {counted(count, 'independent case')}"
        for index, name in enumerate(images.classes)
        if 0 < (count := images.select(images.truth == index).unit_count) < FEW_CASES
    ]
