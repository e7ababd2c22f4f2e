"""The files under a folder, sorted by kind."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bcus_zoo.cohorts.layouts.names import ANNOTATION_SUFFIXES, IMAGE_SUFFIXES, natural_order
from bcus_zoo.errors import InputError
from bcus_zoo.io.files import cannot_open
from bcus_zoo.io.formats import file_format
from bcus_zoo.io.tables import TEXT_SUFFIXES, WORKBOOK_SUFFIXES

TABLE_SUFFIXES = TEXT_SUFFIXES + WORKBOOK_SUFFIXES
OTHER_TABLE_SUFFIXES = (".xls", ".ods", ".numbers")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "dicomdir", "__macosx", "@eadir", "$recycle.bin")
_OTHER_PICTURES = (
    *(".gif", ".webp", ".heic", ".heif", ".avif", ".jp2", ".j2k", ".jxl", ".pbm", ".pgm", ".ppm", ".pnm"),
    *(".psd", ".tga", ".pcx", ".emf"),
    *(".npy", ".npz", ".mat", ".nii", ".gz", ".nrrd", ".mha", ".mhd", ".vol", ".mvl"),
    *(".mp4", ".m4v", ".avi", ".mov", ".wmv", ".mpg", ".mpeg", ".mkv", ".webm"),
)
_CONTAINERS = (".zip", ".7z", ".rar", ".tar", ".tgz", ".pdf", ".doc", ".docx", ".ppt", ".pptx")

Files = dict[str, Path]
"""Paths by their names: posix paths from the folder listed."""


@dataclass
class Listing:
    """`unsupported` files are pictures in another format; `containers` may have pictures inside."""

    root: Path
    pictures: Files = field(default_factory=dict)
    annotations: Files = field(default_factory=dict)
    tables: Files = field(default_factory=dict)
    unsupported: Files = field(default_factory=dict)
    containers: Files = field(default_factory=dict)


def list_files(root: Path, enter: Callable[[str], bool] = bool) -> Listing:
    """Everything under `root`, in natural order. `enter` picks among its immediate sub-folders."""
    listing = Listing(root)
    unknown: Files = {}
    for name, path in _walk(root, "", enter, frozenset()):
        suffix = path.suffix.lower()
        if suffix in IMAGE_SUFFIXES:
            listing.pictures[name] = path
        elif suffix in ANNOTATION_SUFFIXES:
            listing.annotations[name] = path
        elif suffix in TABLE_SUFFIXES + OTHER_TABLE_SUFFIXES:
            listing.tables[name] = path
        elif suffix in _OTHER_PICTURES:
            listing.unsupported[name] = path
        elif suffix in _CONTAINERS:
            listing.containers[name] = path
        elif _may_be_picture(path):
            listing.pictures[name] = path
        else:
            unknown[name] = path
    if unknown:
        # IM0003 among the scans IM0001 and IM0002 is a damaged scan, which reading it will report.
        series = set(map(_without_numbers, listing.pictures))
        listing.pictures |= {name: path for name, path in unknown.items() if _without_numbers(name) in series}
    return listing


def entries(folder: Path) -> list[os.DirEntry[str]]:
    """What a folder holds, less hidden files, Office's lock files and what file managers leave behind."""
    try:
        with os.scandir(folder) as found:
            shown = [entry for entry in found if not is_system_file(entry.name)]
    except OSError as error:
        raise cannot_open(folder, error) from None
    return sorted(shown, key=lambda entry: (natural_order(entry.name), entry.name))


def absolute(path: str | Path) -> Path:
    """Without `..`, but with links kept: a link's own name may be what gives the class."""
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100


def is_system_file(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_FILES


def _walk(
    folder: Path, prefix: str, enter: Callable[[str], bool], above: frozenset[Path]
) -> Iterator[tuple[str, Path]]:
    real = folder.resolve()
    if real in above:  # a link back up the tree
        return
    for entry in entries(folder):
        if not entry.is_dir():
            # A broken link is listed, so that it is reported; a pipe or device would block its reader.
            if entry.is_file() or entry.is_symlink():
                yield prefix + entry.name, folder / entry.name
        elif enter(entry.name) and not _is_run_folder(folder / entry.name):
            yield from _walk(folder / entry.name, f"{prefix}{entry.name}/", bool, above | {real})


def _is_run_folder(folder: Path) -> bool:
    """Results kept beside the data hold figures and tables, but no scans."""
    return (folder / "run.json").exists()


def _may_be_picture(path: Path) -> bool:
    try:
        return file_format(path) is not None
    except InputError:
        return not path.suffix


def _without_numbers(name: str) -> str:
    return re.sub(r"\d+(\.\d+)*", "0", name.rpartition("/")[2])
