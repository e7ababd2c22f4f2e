"""The radiologists' BI-RADS categories as a score, beside the model's."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.cohorts.layouts.cells import BIRADS_NAMES, squeezed
from bcus_zoo.evaluation.difference import no_difference, paired_difference, size_across_classes
from bcus_zoo.evaluation.metrics import measure_auc
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.evaluation.ranking import Ranking
from bcus_zoo.evaluation.resampling import Bootstrap, Weights
from bcus_zoo.evaluation.sample import Sample

# 0 means "incomplete" and 6 "cancer already proven", so neither is a reading. A plain 4 sits amid its parts.
RANKS = {"1": 1, "2": 2, "3": 3, "4a": 4, "4": 5, "4b": 5, "4c": 6, "5": 7}

_CATEGORY = re.compile(r"(?:bi\W?rads|category)?\W*([0-6])(?:[.,]0)?\W?([abc])?", re.IGNORECASE)


def category(text: str) -> str | None:
    """The category in text such as 4A, 4 a or BI-RADS 4a; `None` for anything else."""
    match = _CATEGORY.fullmatch(text.strip())
    return match[1] + (match[2] or "").lower() if match else None


def is_birads(column: str) -> bool:
    return re.fullmatch(BIRADS_NAMES, squeezed(column)) is not None


def birads_number(columns: Mapping[str, str]) -> int:
    """A case's category from 1 to 5; 0 without a reading."""
    found = next((category(str(value)) for name, value in columns.items() if is_birads(name)), None)
    return int(found[0]) if found is not None and found in RANKS else 0


def birads_ranks(predictions: Predictions) -> NDArray[np.float64] | None:
    """Each image's rank, NaN without a reading; `None` without the column."""
    for name, values in predictions.columns.items():
        if is_birads(name):
            return np.array([RANKS.get(category(value) or "", np.nan) for value in values], dtype=float)
    return None


def against_radiologists(ranks: NDArray[np.float64], images: Sample, bootstrap: Bootstrap) -> dict[str, Any]:
    """Both AUCs and their difference on the images with a reading, and each category's operating point."""
    read = ~np.isnan(ranks)
    ranks, sample = ranks[read], images.select(read)
    positive, units = sample.is_positive, sample.units
    result: dict[str, Any] = {
        "images": len(sample),
        "unread": len(images) - len(sample),
        "auc": measure_auc(ranks, positive, units, bootstrap).to_dict(),
        "model_auc": measure_auc(sample.scores, positive, units, bootstrap).to_dict(),
    }
    if result["auc"]["value"] is None:
        return result | {"difference": no_difference(result["auc"]["reason"]), "points": []}
    model, radiologists = Ranking(sample.scores, positive), Ranking(ranks, positive)

    def difference(weights: Weights) -> dict[str, NDArray[Any]]:
        return {"auc": model.auc(weights) - radiologists.auc(weights)}

    resampled = bootstrap.run(difference, units)
    size = size_across_classes(units, positive)
    subdivided = np.isin(ranks, [RANKS["4a"], RANKS["4c"]]).any()
    names = {rank: name for name, rank in RANKS.items() if subdivided or name != "4b"}
    return result | {
        "difference": paired_difference(resampled.values["auc"], resampled.draws["auc"], size),
        "points": [
            {
                "from": names[int(rank)],
                "sensitivity": float((ranks[positive] >= rank).mean()),
                "specificity": float((ranks[~positive] < rank).mean()),
            }
            for rank in np.unique(ranks)
        ],
    }
