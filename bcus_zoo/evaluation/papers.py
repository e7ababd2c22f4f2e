"""The figures that each paper reports, under its own names for them."""

from typing import Any


def paper_summaries(metrics: dict[str, Any], classes: tuple[str, ...]) -> dict[str, dict[str, Any]]:
    """Picks them from the metrics by image, as all four papers count images."""
    macro = "macro_" if len(classes) == 3 else ""
    diagnostic = {"Accuracy": "accuracy", "Sensitivity": "sensitivity", "Specificity": "specificity"}
    summaries = {
        "rpf-eld": {
            "AUC": f"{macro}auc",
            "Accuracy": "accuracy",
            "Specificity": f"{macro}specificity",
            "Precision": f"{macro}ppv",
            "Recall": "balanced_accuracy" if macro else "sensitivity",
            "F1-score": f"{macro}f1",
            "Average": "mean_of_six",
        },
        "efficientdet": {f"Accuracy, {name}": f"recall_{name}" for name in classes}
        | {"Mean accuracy": "balanced_accuracy"},
        "dual-modal": diagnostic | {"AUC": "auc"},
        "slic-svm": diagnostic | {"Positive accuracy": "ppv", "Negative accuracy": "npv", "AUC": "auc"},
    }
    return {
        paper: {title: metrics[name] for title, name in names.items()} for paper, names in summaries.items()
    }
