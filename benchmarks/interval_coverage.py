"""How often the 95% intervals hold the truth, and how often `compare` rejects a true null.

    python benchmarks/interval_coverage.py [STUDIES] [coverage|nulls]

Studies draw patients from populations whose true figures come from scikit-learn. A patient has one to four
views, correlated at 0.7, and 35% have cancer. Each column pools several true AUCs, because the coverage of
any interval for a count jumps about from one truth to the next.
"""

import sys
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

from bcus_zoo.evaluation.compare import compare
from bcus_zoo.evaluation.metrics import measure
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.evaluation.resampling import Bootstrap
from bcus_zoo.evaluation.sample import by_image, by_patient

PREVALENCE, CORRELATION, POPULATION, RESAMPLES = 0.35, 0.7, 30_000, 400
AUCS = {"AUC .75-.93": np.linspace(0.75, 0.93, 7), "AUC .96-.995": np.linspace(0.96, 0.995, 7)}
SIZES = (30, 100, 300)


def draw_patients(count, generator):
    """Each view's patient and label."""
    patient = np.repeat(np.arange(count), generator.integers(1, 5, count))
    return patient, (generator.random(count) < PREVALENCE)[patient]


def noise(patient, generator):
    shared = generator.normal(size=patient.max() + 1)[patient]
    return np.sqrt(CORRELATION) * shared + np.sqrt(1 - CORRELATION) * generator.normal(size=len(patient))


def scores(label, auc, error):
    """Somewhat overconfident, as networks are."""
    gap = np.sqrt(2) * ndtri(auc)
    return expit(1.3 * gap * (gap * (label - 0.5) + error) + logit(PREVALENCE))


def predictions(score, label, patient):
    known = {"labels": label.astype(int), "patients": patient, "lesions": patient}
    return Predictions(score, ("benign", "malignant"), threshold=PREVALENCE, **known)


def true_figures(label, score):
    called = score >= PREVALENCE
    gaps = np.bincount(np.minimum(score * 10, 9).astype(int), label - score)
    return {
        "auc": sk.roc_auc_score(label, score),
        "average_precision": sk.average_precision_score(label, score),
        "accuracy": sk.accuracy_score(label, called),
        "balanced_accuracy": sk.balanced_accuracy_score(label, called),
        "sensitivity": sk.recall_score(label, called),
        "specificity": sk.recall_score(~label, ~called),
        "ppv": sk.precision_score(label, called),
        "npv": sk.precision_score(~label, ~called),
        "f1": sk.f1_score(label, called),
        "brier": sk.brier_score_loss(label, score),
        "calibration_error": np.abs(gaps).sum() / len(label),
        "calibration_slope": LogisticRegression(C=np.inf)
        .fit(logit(score.clip(1e-6, 1 - 1e-6))[:, None], label)
        .coef_[0, 0],
    }


def coverage(studies, generator):
    held = defaultdict(lambda: defaultdict(list))
    for band, aucs in AUCS.items():
        for auc in aucs:
            patient, label = draw_patients(POPULATION, generator)
            score, views = scores(label, auc, noise(patient, generator)), np.bincount(patient)
            starts = np.cumsum(views) - views
            truths = {
                "image": true_figures(label, score),
                "patient": true_figures(label[starts], np.bincount(patient, score) / views),
            }
            for size in SIZES:
                for seed in range(studies // len(aucs)):
                    chosen = generator.choice(POPULATION, size, replace=False)
                    rows = np.concatenate([starts[one] + np.arange(views[one]) for one in chosen])
                    study = predictions(score[rows], label[rows], patient[rows])
                    for level, sample in {"image": by_image(study), "patient": by_patient(study)}.items():
                        found = measure(sample, Bootstrap(RESAMPLES, seed))
                        for name, truth in truths[level].items():
                            if found[name].low is not None:
                                held[band, size][level, name].append(
                                    found[name].low <= truth <= found[name].high
                                )
    return held


def false_alarms(studies, generator):
    """Two equally good models, whose errors correlate at 0.5."""
    rejected = defaultdict(lambda: defaultdict(list))
    for band, aucs in AUCS.items():
        for size in SIZES:
            for seed in range(studies):
                patient, label = draw_patients(size, generator)
                shared, auc = noise(patient, generator), generator.choice(aucs)
                errors = [(shared + noise(patient, generator)) / np.sqrt(2) for _ in range(2)]
                runs = [predictions(scores(label, auc, error), label, patient) for error in errors]
                found = compare(*runs, resamples=RESAMPLES, seed=seed)
                tests = {
                    (level, name): found[level][name]
                    for level in ("image", "patient")
                    for name in ("auc", "accuracy", "sensitivity")
                }
                for name, test in (tests | {("patient", "delong"): found["delong"]}).items():
                    rejected[band, size][name].append(test["p"] is not None and test["p"] < 0.05)
    return rejected


if __name__ == "__main__":
    studies = int(sys.argv[1]) if len(sys.argv) > 1 else 1400
    simulations = {"coverage": ("Coverage", coverage), "nulls": ("True nulls rejected", false_alarms)}
    for title, simulate in (simulations[name] for name in sys.argv[2:] or simulations):
        outcomes = simulate(studies, np.random.default_rng(0))
        table = pd.DataFrame(
            {
                cell: {name: 100 * np.mean(hits) for name, hits in rows.items()}
                for cell, rows in outcomes.items()
            }
        )
        print(
            f"{title}, % of {studies} studies, by true AUC and number of patients\n"
            f"{table.round(1).to_string()}\n"
        )
