"""How well the label can be told without looking at the tissue."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesClassifier

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.groups import with_groups
from bcus_zoo.cohorts.splits import grouped_folds
from bcus_zoo.cohorts.survey import survey, survey_all
from bcus_zoo.evaluation.estimate import Estimate, undefined
from bcus_zoo.evaluation.metrics import measure_auc
from bcus_zoo.evaluation.resampling import Bootstrap

FOLDS = 5
TREES = 25
MOST_CATEGORIES = 30

_SCANNER = re.compile(
    r"device|scanner|machine|manufacturer|vendor|probe|transducer|equipment|station|"
    r"hospital|institution|^(site|cent(er|re)|source|dataset)",
    re.IGNORECASE,
)


def check_shortcuts(cohort: Cohort, positive: str, bootstrap: Bootstrap | None = None) -> dict[str, Any]:
    """The AUC of picture size, file format and scanner, each alone and together.

    A small forest learns the label from them and is scored out of fold, by group, over the whole cohort.
    """
    cohort = with_groups(cohort)
    cohort = cohort.select(row for row, case in enumerate(cohort) if case.label)
    survey_all(cohort)
    facts = [survey(case) for case in cohort]
    columns = [
        name for name in dict.fromkeys(n for case in cohort for n in case.columns) if _SCANNER.search(name)
    ]
    scanners = [[case.columns.get(name, "") for case in cohort] for name in columns]
    features = {
        "size": np.array(
            [(*f.size, f.area.height, f.area.width, f.area.width / f.area.height) for f in facts]
        ),
        "format": _indicators([fact.format for fact in facts]),
        "scanner": np.hstack(
            [_indicators(values) for values in [[c.dataset or "" for c in cohort], *scanners]]
        ),
    }
    varied = {name: table for name, table in features.items() if (table != table[0]).any()}
    outcome = np.array([case.label == positive for case in cohort])
    units = np.unique(np.array(cohort.groups), return_inverse=True)[1]

    found = dict.fromkeys([*features, "together"], undefined("it is the same for every image"))
    if not columns:
        found["scanner"] = undefined("the data has no scanner column")
    if min(len(set(units[outcome])), len(set(units[~outcome]))) < FOLDS:
        found |= dict.fromkeys([*varied, "together"], undefined(f"it needs {FOLDS} patients in each class"))
    elif varied:
        folds = grouped_folds(outcome.tolist(), units.tolist(), FOLDS, 0)

        def auc(table: NDArray[Any]) -> Estimate:
            return measure_auc(_out_of_fold(table, outcome, folds), outcome, units, bootstrap or Bootstrap())

        found |= {name: auc(table) for name, table in varied.items()}
        found["together"] = (
            auc(np.hstack([*varied.values()])) if len(varied) > 1 else found[next(iter(varied))]
        )
    return {name: estimate.to_dict() for name, estimate in found.items()}


def _indicators(values: list[str]) -> NDArray[np.bool_]:
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return codes[:, None] == np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]


def _out_of_fold(table: NDArray[Any], outcome: NDArray[np.bool_], folds: list[Any]) -> NDArray[np.float64]:
    scores = np.full(len(outcome), 0.5)
    for train, test in folds:
        if len(set(outcome[train])) == 2:
            # Balanced, or each fold's scores would carry its training prevalence, the reverse of its own.
            forest = ExtraTreesClassifier(
                TREES, min_samples_leaf=5, max_features=None, class_weight="balanced", random_state=0
            )
            scores[test] = forest.fit(table[train], outcome[train]).predict_proba(table[test])[:, 1]
    return scores
