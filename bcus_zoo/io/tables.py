"""Tables as people save them, and CSV files that are safe to open in a spreadsheet."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from bcus_zoo.errors import InputError
from bcus_zoo.io.files import atomic_write, cannot_open, not_text, read_text

if TYPE_CHECKING:
    import pandas as pd

TEXT_SUFFIXES = (".csv", ".tsv")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_HEADER_WITHIN = 50  # rows
# A spreadsheet set to another separator starts a new cell after a semicolon, tab or line break too.
_FORMULA_START = re.compile(r"(^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@]|')")
_ESCAPE = re.compile(r"(^|(?<=[;\t\r\n]))'")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u202a\u202c"))


@dataclass(frozen=True)
class Table:
    """Trimmed text, with each row under the number that a spreadsheet shows for it."""

    path: Path
    columns: tuple[str, ...]
    rows: dict[int, dict[str, str]]


def read_table(path: Path, *, is_column: Callable[[str], bool] = bool, encoding: str | None = None) -> Table:
    """Read a CSV file or a workbook. Every cell stays text, so `007` is not `7`.

    Args:
        path: The file.
        is_column: Knows the column names that matter. The sheet, separator and row with most of them make
            the header; what is above it is a title.
        encoding: That of a CSV file, if not UTF-8.
    """
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        from bcus_zoo.io.workbooks import read_sheets

        sheets = read_sheets(path)
        sheet, start = _find_header([sheet[:_HEADER_WITHIN] for sheet in sheets], is_column)
        return _below_header(path, sheets[sheet], start)
    text = read_text(path, encoding)
    if "\0" in text:
        raise not_text(path, encoding)
    separators = ",;\t|"
    tops = [list(islice(_split(path, text, separator), _HEADER_WITHIN)) for separator in separators]
    chosen, start = _find_header(tops, is_column)
    return _below_header(path, list(_split(path, text, separators[chosen], check_quotes=True)), start)


def write_csv(path: str | Path, frame: "pd.DataFrame") -> None:
    """Write atomically, with an apostrophe before any text that a spreadsheet would run as a formula."""
    with atomic_write(path) as temporary, _opened_for_csv(temporary) as file:
        _write_rows(file, frame, header=True)


@contextmanager
def csv_appender(path: Path, columns: list[str]) -> Iterator[Callable[["pd.DataFrame"], None]]:
    """Start the file anew, and yield a function that adds rows to it at once, as `write_csv` writes them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _opened_for_csv(path) as file:
        yield lambda frame: _write_rows(file, frame.reindex(columns=columns), header=not file.tell())


def _opened_for_csv(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")


def _write_rows(file: TextIO, frame: "pd.DataFrame", header: bool) -> None:
    safe = _edit_text(frame, lambda text: _FORMULA_START.sub("'", text))
    # With this line ending, a lone carriage return in a cell is quoted too.
    file.write(safe.to_csv(index=False, header=header, lineterminator="\r\n"))
    file.flush()


def read_written_csv(path: str | Path) -> "pd.DataFrame":
    """What `write_csv` wrote, every cell as text; an empty cell is ""."""
    import pandas as pd

    try:
        frame = pd.read_csv(path, dtype=str, keep_default_na=False)
    except OSError as error:
        raise cannot_open(Path(path), error) from None
    except ValueError as error:
        raise InputError(f"{path} is not as it was written ({error}). Use the unedited file.") from None
    return _edit_text(frame, unescaped)


def unescaped(text: str) -> str:
    """A cell as it was before `write_csv` made it safe for spreadsheets."""
    return _ESCAPE.sub("", text)


def _edit_text(frame: "pd.DataFrame", edit: Callable[[str], str]) -> "pd.DataFrame":
    def edited(value: Any) -> Any:
        return edit(value) if isinstance(value, str) else value

    frame = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = frame[name].map(edited)
    return frame.rename(columns=edited)


def _split(path: Path, text: str, separator: str, check_quotes: bool = False) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            # An unclosed quote swallows the rows after it, separators and all.
            if check_quotes and reader.line_num > line and _swallowed_rows(text, cells, separator):
                raise csv.Error("a quotation mark is not closed")
            yield cells
            line = reader.line_num + 1
    except csv.Error as error:
        if check_quotes:
            raise InputError(f"{path}, line {line}: {error}. Correct it, or save the table again.") from None


def _swallowed_rows(text: str, cells: list[str], separator: str) -> bool:
    inner = [line for cell in cells for line in cell.splitlines()[1:]]
    return text.count('"') % 2 == 1 or any(line.count(separator) >= max(len(cells) - 1, 2) for line in inner)


def _find_header(tops: list[list[list[str]]], is_column: Callable[[str], bool]) -> tuple[int, int]:
    def merit(place: tuple[int, int]) -> tuple[int, int]:
        names = {_clean(cell) for cell in tops[place[0]][place[1]]} - {""}
        return sum(map(is_column, names)), len(names)

    places = [(which, row) for which, top in enumerate(tops) for row in range(len(top))]
    return max(places, key=merit, default=(0, 0))


def _below_header(path: Path, grid: list[list[str]], start: int) -> Table:
    grid = [[_clean(cell) for cell in cells] for cells in grid[start:]]
    if not grid or not any(grid[0]):
        raise InputError(f"{path} is empty. It needs a header, and a row for each image.")
    header = grid[0]
    rows = {}
    for number, cells in enumerate(grid[1:], start + 2):
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, row {number} has more cells than the header. Put quotes round text that holds "
                "the separator, or name the extra column."
            )
        if any(cells) and cells != header:
            rows[number] = _by_name(path, number, header, cells + [""] * (len(header) - len(cells)))
    return Table(path, tuple(dict.fromkeys(filter(None, header))), rows)


def _by_name(path: Path, number: int, header: list[str], cells: list[str]) -> dict[str, str]:
    row: dict[str, str] = {}
    for name, cell in zip(header, cells, strict=False):
        if name and row.setdefault(name, cell) != cell:
            raise InputError(
                f'{path} has two columns named "{name}", which differ in row {number}. Rename one.'
            )
    return row


def _clean(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).translate(_INVISIBLE).replace("\xa0", " ")
    cell = cell.strip()
    # ="007" is how exports make Excel keep leading zeros.
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell
