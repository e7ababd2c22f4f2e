"""Excel workbooks, as the text that their cells show."""

import re
import warnings
import zipfile
from datetime import datetime
from pathlib import Path
from typing import Any

import openpyxl

from bcus_zoo.errors import InputError
from bcus_zoo.io.formats import decoding

MAX_UNPACKED_MEGABYTES = 200


def read_sheets(path: Path) -> list[list[list[str]]]:
    """The rows of each visible sheet. A merged cell's text goes to all the rows that it spans."""
    with decoding(path), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and drop-down lists
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(item.file_size for item in archive.infolist() if item.filename.endswith(".xml"))
        if unpacked > MAX_UNPACKED_MEGABYTES * 10**6:
            raise InputError(
                f"{path} unpacks to over {MAX_UNPACKED_MEGABYTES} MB, the limit. Save it as CSV."
            )
        workbook = openpyxl.load_workbook(path, data_only=True)
        return [_rows(sheet) for sheet in workbook.worksheets if sheet.sheet_state == "visible"] or [[]]


def _rows(sheet: Any) -> list[list[str]]:
    # iter_rows would make a cell for every place up to the last formatted one, often row 1,048,576.
    texts = {place: _shown(cell) for place, cell in sheet._cells.items() if cell.value is not None}
    height, width = (max((place[axis] for place in texts), default=0) for axis in (0, 1))
    for merged in sheet.merged_cells.ranges:
        for row in range(merged.min_row, min(merged.max_row, height) + 1):
            texts[row, merged.min_col] = texts.get((merged.min_row, merged.min_col), "")
    filled = {row for row, _ in texts}
    return [
        [texts.get((row, column), "") for column in range(1, width + 1)] if row in filled else []
        for row in range(1, height + 1)
    ]


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        padded = re.fullmatch("0+", cell.number_format)
        return str(int(value)).zfill(len(cell.number_format) if padded else 0)
    return str(value)
