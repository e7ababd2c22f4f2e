"""Which columns of a table of scores hold what."""

import re
from collections.abc import Mapping
from dataclasses import replace

from bcus_zoo.cohorts.case import CLASSES
from bcus_zoo.cohorts.layouts.cells import squeezed
from bcus_zoo.cohorts.layouts.columns import find_columns, named_columns
from bcus_zoo.cohorts.layouts.reading import Reading
from bcus_zoo.cohorts.options import ReadOptions
from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.flags import is_flag
from bcus_zoo.evaluation.prediction_table import OWN_COLUMNS, SOURCE_PREFIX
from bcus_zoo.io.tables import Table

_AS_IN_COHORTS = ("image", "label", "patient", "lesion", "fold")
_ROLES = (*OWN_COLUMNS, "score")
_SCORE = "(p|proba?|probability|score)"
# Patterns for a name without its spaces and punctuation.
_NAMES = {
    **{f"p_{name}": f"{_SCORE}(of)?{name}|{name}{_SCORE}" for name in CLASSES},
    "score": "(y|pred|predicted|model|malignancy|risk)?(score|proba?|probability)",
    "predicted": "predicted(label|class)?|pred(label|class)",
    "label": "label|ytrue|true(label|class)|truth",
}


def score_columns(table: Table, named: Mapping[str, str], labels: Mapping[str, str]) -> dict[str, str]:
    """The table's column for each role that it has one for. `named` has the user's choices; "" means none."""
    roles = named_columns(table, named, _ROLES)

    def look_for(role: str, pattern: str) -> None:
        free = [name for name in table.columns if name not in roles.values()]
        found = [name for name in free if re.fullmatch(pattern, squeezed(name))]
        found = [role] if role in found and role in OWN_COLUMNS else found
        if len(found) > 1 and role not in roles:
            raise InputError(
                f'{table.path}: "{found[0]}" and "{found[1]}" could both be the {role} column. '
                f'Choose with --column "{role}={found[0]}".'
            )
        if found:
            roles.setdefault(role, found[0])

    for role in ("predicted", "label", *(() if "score" in named else (f"p_{name}" for name in CLASSES))):
        look_for(role, _NAMES[role])
    if any(roles.get(f"p_{name}") for name in CLASSES):
        # Only beside our names for the probabilities do words like `group` and `seen` mean what we mean.
        for role in OWN_COLUMNS:
            look_for(role, squeezed(role))
        # Other tables have a `flag` column of their own.
        cells = (row.get(roles.get("flag", ""), "") for row in table.rows.values())
        if not all(map(is_flag, filter(None, cells))):
            del roles["flag"]
    else:
        look_for("score", _NAMES["score"])

    free = tuple(
        name for name in table.columns if name not in roles.values() and not name.startswith(SOURCE_PREFIX)
    )
    settled = {role: "" for role in _AS_IN_COHORTS if role in roles}
    found = find_columns(replace(table, columns=free), Reading(ReadOptions(labels, settled), labelled=False))
    roles |= {role: name for role, name in found.items() if role in _AS_IN_COHORTS}
    return {role: name for role, name in roles.items() if name}
