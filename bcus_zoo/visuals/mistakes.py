"""The errors that the model was surest of."""

from dataclasses import dataclass
from io import BytesIO
from itertools import chain, zip_longest

import numpy as np

from bcus_zoo.cohorts import phantom
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.layouts import breast, bus_uclm, busbra, busi
from bcus_zoo.cohorts.survey import survey
from bcus_zoo.evaluation.evaluation import Evaluation
from bcus_zoo.evaluation.flags import count_flags
from bcus_zoo.visuals.overlays import Heatmap, cases_of, draw_case

PUBLIC = (phantom.DATASET, busbra.NAME, busi.NAME, breast.NAME, bus_uclm.NAME)
SHOWN = 8
LARGEST = (420, 420)


@dataclass(frozen=True)
class Mistake:
    """`row` counts the scored predictions from 0; `jpeg` is `None` for a scan that may not be shown."""

    row: int
    label: str
    predicted: str
    score: float
    jpeg: bytes | None


def worst_mistakes(
    evaluation: Evaluation, cohort: Cohort, show_images: bool, heatmap: Heatmap | None
) -> list[Mistake]:
    """Missed positives and other errors in turn, one for each group, the surest first."""
    sample, predictions = evaluation.images, evaluation.predictions
    order = np.argsort(sample.probabilities[np.arange(len(sample)), sample.truth], kind="stable")
    wrong = order[(sample.truth != sample.calls)[order]]
    wrong = wrong[np.sort(np.unique(sample.units[wrong], return_index=True)[1])]
    missed = sample.is_positive[wrong]
    turns = chain.from_iterable(zip_longest(wrong[missed][:SHOWN], wrong[~missed][:SHOWN]))
    rows = sorted(
        [int(row) for row in turns if row is not None][:SHOWN], key=lambda row: not sample.is_positive[row]
    )

    mistakes = []
    for row, case in zip(rows, cases_of(cohort, predictions.select(rows)), strict=True):
        one, jpeg = predictions.select([row]), None
        if show_images or case.dataset in PUBLIC:
            # The scan area only: names are burned into the frame round it.
            picture = draw_case(case, one, heatmap).crop(survey(case).area)
            picture.thumbnail(LARGEST)
            picture.save(buffer := BytesIO(), format="JPEG", quality=88)
            jpeg = buffer.getvalue()
        call = one.predicted[0] or f"nothing ({next(iter(count_flags(one.flags)))})"
        mistakes.append(Mistake(row, sample.classes[sample.truth[row]], call, float(one.scores[0]), jpeg))
    return mistakes
