"""`report.html`: one file that uses no network and holds no path or patient id."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.splits import Split
from bcus_zoo.evaluation.calibration import Calibration
from bcus_zoo.evaluation.difference import show_p
from bcus_zoo.evaluation.evaluation import Evaluation, describe_counts, show_spread
from bcus_zoo.evaluation.metrics import HEADLINE, TITLES
from bcus_zoo.visuals.canvas import Plot
from bcus_zoo.visuals.case_flow import case_flow
from bcus_zoo.visuals.mistakes import Mistake
from bcus_zoo.visuals.privacy import FEWEST_PATIENTS, Redactor
from bcus_zoo.visuals.verdict import cautions, verdict

PAPERS = {
    "rpf-eld": "RPF-ELD",
    "efficientdet": "EfficientDet",
    "dual-modal": "US and SWE",
    "slic-svm": "SLIC and SVM",
}


def render_report(
    evaluation: Evaluation,
    cohort: Cohort,
    *,
    run: Mapping[str, Any],
    plots: Sequence[Plot],
    training: Sequence[Plot],
    mistakes: Sequence[tuple[int, Mistake]],
    splits: Sequence[Split],
    calibrations: Sequence[Calibration],
) -> str:
    """The page. `run` is what run.json holds; each mistake comes with its row in predictions.csv."""
    redactor = Redactor(cohort)
    breakdowns = {}
    for column, parts in evaluation.get("by", {}).items():
        names = redactor.column_values(column, parts)
        breakdowns[column] = {
            "parts": [(names[value], part) for value, part in parts.items()],
            "withheld": any(value != name for value, name in names.items()),
        }
    held_out = {str(split.fold): _held_out(split, redactor) for split in splits}
    environment = Environment(
        loader=PackageLoader("bcus_zoo.visuals"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "base64": lambda data: b64encode(data).decode(),
        "number": lambda value: f"{value:.3f}".replace("-", "−"),
        "count": lambda value: f"{value:,}" if value is not None else "unknown",
        "p": show_p,
        "spread": lambda spread: show_spread(spread).replace("-", "−"),
    }
    return environment.get_template("report.html").render(
        e=evaluation.to_dict(),
        levels=evaluation.levels,
        counts=describe_counts(evaluation["counts"]),
        verdict=verdict(evaluation),
        cautions=cautions(evaluation, splits),
        headline=HEADLINE,
        titles=TITLES,
        listed=[name for name in TITLES if name in evaluation["image"] and not evaluation.is_redundant(name)],
        papers=PAPERS,
        breakdowns=breakdowns,
        folds=[(fold + held_out.get(fold, ""), part) for fold, part in evaluation.get("folds", {}).items()],
        fewest_patients=FEWEST_PATIENTS,
        flow=case_flow(cohort, splits, evaluation, redactor),
        classes=cohort.classes,
        calibrations=calibrations,
        plots=plots,
        training=training,
        mistakes=mistakes,
        settings=redactor.settings(run["settings"]),
        versions=run["versions"],
        data_hash=run["data"]["hash"],
    )


def _held_out(split: Split, redactor: Redactor) -> str:
    """The scanner, site or year that a fold tested, if it has one that may be shown."""
    value = split.held_out
    if value is None:
        return ""
    columns = {name for case in split.test for name, text in case.columns.items() if text == value}
    safe = columns and all(redactor.column_values(name, [value])[value] == value for name in columns)
    return f": {value}" if safe else ""
