"""From the rows of a user's table to cases."""

import re
from dataclasses import replace
from pathlib import Path

from bcus_zoo.cohorts.case import Case, part_named
from bcus_zoo.cohorts.layouts.cells import is_nothing, without_point
from bcus_zoo.cohorts.layouts.columns import find_columns, its_columns
from bcus_zoo.cohorts.layouts.file_finder import FileFinder
from bcus_zoo.cohorts.layouts.folders import place_of
from bcus_zoo.cohorts.layouts.names import Role, folded
from bcus_zoo.cohorts.layouts.reading import SKIP, Reading, how_to_map
from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Box
from bcus_zoo.io.tables import Table

_ROUNDED_ID = re.compile(r"\d[.,]\d+e\+\d+", re.IGNORECASE)
_BETWEEN_FILES = re.compile(r"(?:(?<=\.[a-zA-Z]{3})|(?<=\.[a-zA-Z]{4}))\s*[;&|,\n]\s*|\s*[;|]\s*")
_FOOTER = re.compile(r"(grand )?(totals?|sum|count|mean|average):?|(notes?:|n ?=|[*#] ).*")
_PHANTOM_FILE = re.compile(r"sim\d+-\d{4,}-[a-z]\d+\.png")


class RowReader:
    """Reads one table. Its cases are named as the table writes them."""

    def __init__(self, table: Table, folder: Path, reading: Reading) -> None:
        self.table, self.reading = table, reading
        self.roles = find_columns(table, reading)
        if "image" not in self.roles:
            raise InputError(
                f"{table.path} has no image column. {its_columns(table)} Name it with --column image=NAME."
            )
        if not table.rows:
            raise InputError(f"{table.path} has no rows under its header. Add one for each image.")
        start = folder if reading.options.images else table.path.parent
        self._finder = FileFinder(start, folder, lambda name: place_of(name, folder, reading).label)
        self._unknown_labels: dict[str, int] = {}

    def cases(self) -> list[Case]:
        cases: dict[tuple[object, int | None], tuple[int, Case]] = {}
        for number, row in self.table.rows.items():
            name = row[self.roles["image"]]
            try:
                if case := self._case(number, row):
                    first, earlier = cases.get((case.image, case.frame), (number, None))
                    cases[case.image, case.frame] = first, self._joined(earlier, case, first)
            except InputError as error:
                self.reading.fault(name, "unusable row", f"{self.table.path}, row {number}: {error}")
        return [case for _, case in cases.values()]

    def _case(self, number: int, row: dict[str, str]) -> Case | None:
        cells = {role: row[column] for role, column in self.roles.items()}
        given = {role: text for role, text in cells.items() if not is_nothing(text)}
        name = given.get("image") or given.get("elastogram")
        text = cells.get("label", "")
        label = self.reading.label(text)
        if label is None and (name is None or _FOOTER.fullmatch(folded(name))):
            self.reading.note("", "row not used", f"{self.table.path}, row {number} names no image or class.")
            return None
        if name is None:
            raise InputError("the row names no image. Fill it in, or remove the row.")
        if label == SKIP:
            self.reading.skipped(name)
            return None
        if label is None and "label" in cells and self.reading.labelled:
            first = self._unknown_labels.setdefault(text, number) if text else number
            cause = (
                f'label "{text}" {how_to_map(text)}' if text else 'no label. Add it, or give --label "=skip".'
            )
            self.reading.unlabelled(name, f"{self.table.path}, row {first}: {cause}")
            return None

        masks = self._masks(name, number, given["mask"], label) if "mask" in given else None
        elastogram = (
            self._finder.find(given["elastogram"], "elastogram", label) if "elastogram" in given else None
        )
        image = self._finder.find(name, "scan", label) if "image" in given else elastogram
        assert image is not None
        others = {column: text for column, text in row.items() if column not in self.roles.values()}
        # The column alone could be left over from using the phantom's table as a template.
        simulated = others.get("dataset") == "phantom" and _PHANTOM_FILE.fullmatch(image.name)
        if simulated:
            del others["dataset"]
        if "split" in cells and part_named(cells["split"]) is None and self.reading.labelled:
            raise InputError(
                f'{self.roles["split"]} "{cells["split"]}" is not train, val or test. Correct it, '
                'or ignore the column with --column "split=".'
            )
        corners = _numbers(given, "left", "top", "right", "bottom")
        click, spacing = _numbers(given, "click_x", "click_y"), _numbers(given, "spacing")
        return Case(
            image,
            label,
            patient=_id(cells.get("patient")),
            lesion=_id(given.get("lesion")),
            masks=masks,
            boxes=(Box(corners[0], corners[1], corners[2], corners[3], label),) if corners else None,
            elastogram=elastogram,
            spacing=(spacing[0], spacing[0]) if spacing else None,
            columns=others | ({"BIRADS": without_point(cells["birads"])} if "birads" in cells else {}),
            name=name,
            frame=_whole(given, "frame"),
            click=(click[0], click[1]) if click else None,
            part=part_named(cells.get("split", "")),
            fold=_whole(given, "fold"),
            dataset="phantom" if simulated else None,
            has_image="image" in given,
        )

    def _masks(self, name: str, number: int, text: str, label: str | None) -> tuple[Path, ...] | None:
        try:
            return self._files(text, "mask", label)
        except InputError as error:
            if self.reading.labelled:
                raise
            # Most models predict without it, and the others say that it is lacking.
            self.reading.note(name, "mask not found", f"{self.table.path}, row {number}: {error}")
            return None

    def _files(self, text: str, role: Role, label: str | None) -> tuple[Path, ...]:
        # After an extension only, since names hold commas and ampersands too.
        names = [name for name in _BETWEEN_FILES.split(text) if name]
        return tuple(self._finder.find(name, role, label) for name in names)

    def _joined(self, earlier: Case | None, case: Case, first: int) -> Case:
        """One image may have a row for each of its masks or boxes."""
        if earlier is None:
            return case
        # A row for each lesion: the image takes the label of the worst.
        places = [{box[:4] for box in row.boxes or ()} for row in (earlier, case)]
        apart = all(places) and places[0].isdisjoint(places[1])
        if apart and {earlier.label, case.label} == {"benign", "malignant"}:
            earlier, case = (replace(row, label="malignant") for row in (earlier, case))
        for field in ("label", "patient", "part", "fold", "elastogram"):
            if getattr(earlier, field) != getattr(case, field):
                raise InputError(
                    f'"{case.name}" is in row {first} too, with another {field}. Keep one of them.'
                )
        masks = tuple(dict.fromkeys((earlier.masks or ()) + (case.masks or ()))) or None
        boxes = tuple(dict.fromkeys((earlier.boxes or ()) + (case.boxes or ()))) or None
        if (masks, boxes) == (earlier.masks, earlier.boxes):
            message = f'{self.table.path} lists "{case.name}" again after row {first}. It counts once.'
            self.reading.note(case.name, "listed twice", message)
        return replace(earlier, masks=masks, boxes=boxes)


def _id(text: str | None) -> str | None:
    if text and _ROUNDED_ID.fullmatch(text):
        raise InputError(
            f'a spreadsheet has rounded the id "{text}". Format the column as text, and enter it again.'
        )
    return text and without_point(text)


def _numbers(given: dict[str, str], *roles: str) -> list[float]:
    """All of these cells or none. A comma is a decimal one: nobody writes pixel 1,200 of a scan."""
    if not any(role in given for role in roles):
        return []
    for role in roles:
        if role not in given:
            raise InputError(f"{role} is missing. Give all of {', '.join(roles)}, or none.")
        if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d\d?)?", folded(given[role])):
            raise InputError(f'{role} "{given[role]}" is not a number. Correct it.')
    return [float(folded(given[role]).replace(",", ".")) for role in roles]


def _whole(given: dict[str, str], role: str) -> int | None:
    if role not in given:
        return None
    match = re.fullmatch(rf"(?:{role}[ _-]?)?(\d+)(?:[.,]0+)?", folded(given[role]))
    if match is None:
        raise InputError(
            f'{role} "{given[role]}" is not a whole number. Correct it, '
            f'or ignore the column with --column "{role}=".'
        )
    return int(match[1])
