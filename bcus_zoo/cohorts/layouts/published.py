"""What the readers of the public sets share."""

from collections.abc import Callable, Iterable
from pathlib import Path

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.layouts.listing import Listing
from bcus_zoo.cohorts.layouts.names import folded, stem_of
from bcus_zoo.cohorts.layouts.reading import SKIP, Reading, how_to_map
from bcus_zoo.errors import InputError
from bcus_zoo.io.tables import Table, read_table


def table_with(columns: Iterable[str], paths: Iterable[Path], reading: Reading) -> Table | None:
    """The first of these tables that has all these columns."""
    wanted = set(columns)
    for path in paths:
        table = read_table(path, is_column=wanted.__contains__, encoding=reading.options.encoding)
        if wanted <= set(table.columns):
            return table
    return None


class PublishedSet:
    """A listing whose files are looked up by stem, within a named folder where stems repeat."""

    def __init__(self, listing: Listing, reading: Reading) -> None:
        self._listing, self._reading = listing, reading
        self._names = {
            (folder, stem_of(path.name)): name
            for name, path in listing.pictures.items()
            for folder in ("", folded(path.parent.name))
        }
        self._unused = dict(listing.pictures)

    def find(self, file: str, folder: str = "") -> tuple[str, Path] | None:
        name = self._names.get((folder, stem_of(file)))
        if name is None:
            return None
        self._unused.pop(name, None)
        return name, self._listing.pictures[name]

    def require(self, file: str, folder: str = "") -> tuple[str, Path]:
        if (found := self.find(file, folder)) is None:
            raise InputError(f"{file} is not in {self._listing.root}. Unpack the whole set again.")
        return found

    def masks(self, file: str, folder: str = "") -> tuple[Path, ...] | None:
        found = self.find(file, folder)
        return None if found is None else (found[1],)

    def cases(
        self, table: Table, label_column: str, make: Callable[[dict[str, str], str], Case]
    ) -> list[Case]:
        """`make` of each row and its label."""
        cases = []
        for number, row in table.rows.items():
            text = row[label_column]
            label = self._reading.label(text)
            try:
                if label is None:
                    raise InputError(f'label "{text}" {how_to_map(text)}')
                case = make(row, "normal" if label == SKIP else label)
            except InputError as error:
                self._reading.fault("", "unusable row", f"{table.path}, row {number}: {error}")
                continue
            if label == SKIP:
                self._reading.skipped(case.name)
            else:
                cases.append(case)
        self._reading.unlisted |= {path: name for name, path in self._unused.items()}
        return cases
