"""From a path as a table gives it, perhaps written on another computer, to the file."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from bcus_zoo.cohorts.layouts.listing import absolute, entries, list_files
from bcus_zoo.cohorts.layouts.names import Role, folded, key_of, path_parts, stem_of
from bcus_zoo.errors import InputError


class FileFinder:
    def __init__(self, start: Path, folder: Path, label_of: Callable[[str], str | None]) -> None:
        """Paths count from `start`; failing that, files are searched for in `folder`, which holds it.

        `label_of` gives the class that a file's folders name, which tells namesakes apart.
        """
        self._start, self._folder = start, folder
        self._label_of = label_of
        self._spellings: dict[Path, tuple[Path, dict[str, str]]] = {}

    def find(self, written: str, role: Role, label: str | None = None) -> Path:
        parts = path_parts(written)
        is_absolute = re.match(r"[\\/~]|[A-Za-z]:", written) is not None
        direct = self._start / written.replace("\\", "/")
        # A table in a sub-folder often counts from the folder above.
        for path in (direct, self._start.parent.joinpath(*parts)) if len(parts) > 1 else (direct,):
            if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
                return self._as_stored(absolute(path))
        names = self._same_tail(parts, is_absolute) if parts else []
        if len(names) > 1:
            names = [name for name in names if key_of(name).role == role] or names
        if len(names) > 1:
            names = [name for name in names if self._start in (self._folder / name).parents] or names
        if len(names) > 1:
            names = [name for name in names if self._label_of(name) == label] or names
        if len(names) > 1:
            raise InputError(f'"{written}" could be {names[0]} or {names[1]}. Give more of its path.')
        if not names or (role == "scan" != key_of(names[0]).role != key_of(written).role):
            other_way = "give --images" if role == "scan" else f'ignore the column with --column "{role}="'
            raise InputError(f'"{written}" is not in {self._folder}. Correct the row, or {other_way}.')
        return self._folder / names[0]

    def _as_stored(self, path: Path) -> Path:
        """Windows and macOS open `a.png` as `A.PNG` too, and one file must not go by two names."""
        if (parent := path.parent) not in self._spellings:
            stored = self._as_stored(parent) if self._folder in parent.parents else parent
            names = [entry.name for entry in entries(stored)] if stored.is_relative_to(self._folder) else []
            self._spellings[parent] = stored, {folded(n): n for n in names} | {n: n for n in names}
        stored, spelling = self._spellings[parent]
        return stored / (spelling.get(path.name) or spelling.get(folded(path.name), path.name))

    @cached_property
    def _by_tail(self) -> dict[tuple[str, ...], list[str]]:
        """Every file under each ending of its path, with and without its extension."""
        index = defaultdict(list)
        for name in list_files(self._folder).pictures:
            *folders, file = map(folded, name.split("/"))
            for ending in {file, stem_of(file)}:
                for start in range(len(folders) + 1):
                    index[*folders[start:], ending].append(name)
        return index

    def _same_tail(self, parts: list[str], is_absolute: bool) -> list[str]:
        wanted = tuple(map(folded, parts))
        for start in range(len(wanted)):
            if names := self._by_tail.get(wanted[start:]):
                # Leading folders may be another computer's, but P1/a.png is never P2/a.png.
                written = set(key_of("/".join(parts)).folders)
                fitting = [name for name in names if not start or set(key_of(name).folders) <= written]
                labels = {self._label_of(names[0]), self._label_of("/".join(parts))} - {None}
                moved = is_absolute and len(names) == 1 and len(labels) < 2
                return fitting or (names if moved else [])
        return []
