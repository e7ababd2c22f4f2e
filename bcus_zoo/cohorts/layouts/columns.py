"""Which column of a user's table plays which role."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from bcus_zoo.cohorts.layouts.cells import BIRADS_NAMES, squeezed
from bcus_zoo.cohorts.layouts.names import folded
from bcus_zoo.cohorts.layouts.reading import Reading
from bcus_zoo.errors import InputError
from bcus_zoo.io.tables import Table, read_table

_FILE = "(file)?(name|path)?s?"
_NUMBER = "(id|no|nr|num|number|code|key|identifier)"
_PATIENT = "(patiente?|paciente|pat|pt)"
# For each role, patterns for a name without its spaces and punctuation, the likeliest first.
_NAMES = {
    "image": (
        f"(image|img){_FILE}",
        f"(us|bmode|ultrasound|scan|dicom)(image)?{_FILE}",
        "file(name|path)?s?|path",
    ),
    "label": ("(class)?labels?(name)?", "class(name)?|classification|pathology|diagnosis|category|target"),
    "patient": (
        f"{_PATIENT}{_NUMBER}|id{_PATIENT}",
        _PATIENT,
        f"(subject|participant){_NUMBER}?|pid|mrn|medicalrecord{_NUMBER}",
        f"(hospital|nhs|chart|person){_NUMBER}",
        "patient.*(name|id|uid)|.*patient(id|no|number)",
        f"case{_NUMBER}?",
    ),
    "lesion": (f"(lesion|nodule|mass){_NUMBER}?",),
    "mask": (f"(mask|segmentation|seg){_FILE}",),
    "elastogram": (f"(elastogram|elastography|elasto|swe)(image)?{_FILE}",),
    "split": ("(data)?split|part|partition|subset|set",),
    "fold": ("k?fold",),
    "frame": ("frame(index)?",),
    "spacing": ("(pixel)?spacingmm",),
    "click_x": ("(click|seed)x",),
    "click_y": ("(click|seed)y",),
    "left": ("xmin",),
    "top": ("ymin",),
    "right": ("xmax",),
    "bottom": ("ymax",),
    "birads": (BIRADS_NAMES,),
}
# Names that are taken only when nothing better is there.
_LAST_RESORTS = {
    "image": "(image|img|scan)id|name|id",
    "label": "type|result|outcome|groundtruth|malignan(t|cy)",
}
_ANY_NAME = re.compile(
    "|".join([*(name for names in _NAMES.values() for name in names), _LAST_RESORTS["image"], "type|result"])
)


def open_table(path: Path, reading: Reading) -> Table:
    named = {squeezed(name) for name in reading.options.columns.values()}

    def is_column(name: str) -> bool:
        return squeezed(name) in named or _ANY_NAME.fullmatch(squeezed(name)) is not None

    return read_table(path, is_column=is_column, encoding=reading.options.encoding)


def find_columns(table: Table, reading: Reading) -> dict[str, str]:
    """The table's column for each role that it has one for."""
    roles = named_columns(table, reading.options.columns, _NAMES)
    for role in _NAMES:
        if role not in roles:
            free = [column for column in table.columns if column not in roles.values()]
            if column := _best(role, free, table, reading):
                roles[role] = column
    return {role: column for role, column in roles.items() if column}


def named_columns(table: Table, named: Mapping[str, str], known: Collection[str]) -> dict[str, str]:
    """The user's columns for some of the `known` roles, in the table's spelling; "" for none."""
    roles = {}
    for role, name in named.items():
        if role not in known:
            raise InputError(f"--column {role}={name}: the roles are {', '.join(known)}.")
        matching = [column for column in table.columns if squeezed(column) == squeezed(name)]
        if name and not matching:
            raise InputError(f'{table.path} has no column "{name}". {its_columns(table)} Correct --column.')
        roles[role] = name if not name or name in matching else matching[0]
    return roles


def has_image_column(table: Table, reading: Reading) -> bool:
    if named := reading.options.columns.get("image"):
        return squeezed(named) in map(squeezed, table.columns)
    return any(_candidates("image", list(table.columns)))


def its_columns(table: Table) -> str:
    return f"Its columns are {', '.join(name[:40] for name in table.columns[:30])}."


def _candidates(role: str, columns: list[str]) -> list[list[str]]:
    patterns = [*_NAMES[role], *([_LAST_RESORTS[role]] if role in _LAST_RESORTS else [])]
    return [[name for name in columns if re.fullmatch(pattern, squeezed(name))] for pattern in patterns]


def _best(role: str, columns: list[str], table: Table, reading: Reading) -> str | None:
    tiers = [tier for tier in _candidates(role, columns) if tier]
    if not tiers:
        return None
    rivals, meaning = tiers[0], folded
    if role == "label":
        # `class` may hold the names where `label` holds numbers, and `diagnosis` the histology.
        named = [name for tier in tiers for name in tier if _holds_classes(table, name, reading)]
        rivals, meaning = named or rivals[:1], lambda text: reading.label(text) or ""
    elif role == "image":
        # Of `image_name` and `image_path`, the longer says more.
        every = [name for tier in _candidates(role, columns)[:-1] for name in tier]
        paths = [name for name in every if "path" in squeezed(name) and squeezed(name) != "path"]
        rivals = paths or rivals
    for rival in rivals[1:]:
        if any(meaning(row[rivals[0]]) != meaning(row[rival]) for row in table.rows.values()):
            raise InputError(
                f'{table.path}: "{rivals[0]}" and "{rival}" differ, and either could be the {role} column. '
                f'Choose with --column "{role}={rivals[0]}".'
            )
    return rivals[0]


def _holds_classes(table: Table, column: str, reading: Reading) -> bool:
    known = sum(reading.label(row[column]) is not None for row in table.rows.values())
    return 2 * known > len(table.rows)
