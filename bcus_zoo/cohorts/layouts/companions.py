"""Tells scans from the masks and elastograms that lie among them, and pairs them up."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from bcus_zoo import errors
from bcus_zoo.cohorts.layouts.listing import Files, Listing, absolute, list_files
from bcus_zoo.cohorts.layouts.matching import ImageMatcher, ambiguous
from bcus_zoo.cohorts.layouts.names import Key, Role, key_of
from bcus_zoo.cohorts.layouts.reading import Reading
from bcus_zoo.io.masks import looks_like_mask, looks_like_scan

_MUCH_SMALLER = 8  # a compressed mask against its scan, in bytes


@dataclass
class Companions:
    """The scans of a folder, and by the scan's name its masks and its elastogram."""

    scans: Files
    masks: dict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))
    elastograms: Files = field(default_factory=dict)
    lone_elastograms: Files = field(default_factory=dict)


def find_companions(
    listing: Listing, reading: Reading, listed: Files | None = None, claimed: frozenset[Path] = frozenset()
) -> Companions:
    """Sort a listing's pictures. A table vouches for its `listed` scans, and has `claimed` other files."""
    listed = listed or {}
    found = Companions(dict(listed))
    others = _from_named_folders(reading)
    taken = {path for _, path, _ in others} | claimed | set(listed.values())
    for name, path in listing.pictures.items():
        if path not in taken:
            key = key_of(name)
            # Training refuses a mask that is a picture; prediction opens no masks, and would lose a scan.
            if key.role == "scan" or (key.role == "mask" and not reading.labelled and looks_like_scan(path)):
                found.scans[name] = path
            else:
                others.append((name, path, key))
    if unmarked := _unmarked_masks(found.scans, listed):
        others += [(name, found.scans.pop(name), key) for name, key in unmarked.items()]
        message = f"{len(unmarked)} file(s) named after a scan are blank or flat, and so are taken as masks:"
        reading.note("", "files taken as masks", f"{message}\n{errors.listing(list(unmarked), 5)}")

    matcher = ImageMatcher(found.scans)
    for name, path, key in others:
        if path not in claimed:
            _attach(found, matcher, name, path, key, reading)
    # A model of B-mode alone gives these no row, and only their names said what they are.
    expected = reading.labelled or reading.options.lone_elastograms or reading.options.elastograms
    if found.elastograms and not expected:
        files = list(found.elastograms.values())
        message = f"{len(files)} file(s), such as {files[0]}, are taken as elastograms, not as scans."
        reading.note("", "files taken as elastograms", message)
    return found


def is_stray_mask(name: str, path: Path, reading: Reading) -> bool:
    """A list made from everything in a folder names the masks in it too. Each is reported."""
    stray = key_of(name).role == "mask" and looks_like_mask(path)
    if stray:
        reading.note(name, "mask listed as an image", f"{path} is a mask, not a scan.", excluded=True)
    return stray


def _from_named_folders(reading: Reading) -> list[tuple[str, Path, Key]]:
    folders: dict[Role, str | Path | None] = {
        "mask": reading.options.masks,
        "elastogram": reading.options.elastograms,
    }
    found = []
    for role, folder in folders.items():
        if folder is not None:
            pictures = list_files(absolute(folder)).pictures
            if not pictures:
                raise errors.InputError(
                    f"{folder} holds no images. Give --{role}s the folder with the {role}s."
                )
            found += [(name, path, key_of(name)._replace(role=role)) for name, path in pictures.items()]
    return found


def _unmarked_masks(scans: Files, listed: Files) -> dict[str, Key]:
    """Masks under names like `a_outline.png` or `drawn/a.png`. Only files named after another are opened."""
    keys = {name: key_of(name) for name in scans}
    sizes = {name: path.stat().st_size if path.exists() else 0 for name, path in scans.items()}
    largest: dict[str, str] = {}
    for name in sorted(scans, key=sizes.__getitem__):
        largest[keys[name].stem] = name
    masks = {}
    for name, key in keys.items():
        if name in listed:
            continue
        base = next((stem for stem in _shortened(key.stem) if stem in largest), None)
        if base is None and sizes[name] * _MUCH_SMALLER < sizes[largest[key.stem]]:
            base, key = key.stem, key._replace(folders=key.folders[:-1])
        if base is not None and looks_like_mask(scans[name]):
            masks[name] = Key(key.folders, base, "mask")
    return masks


def _shortened(stem: str) -> list[str]:
    """The stem without its last or first words, the longest first."""
    gaps = list(re.finditer(r"[ _.-]+", stem))
    heads = [stem[: gap.start()] for gap in reversed(gaps)]
    return heads + [stem[gap.end() :] for gap in gaps if stem[: gap.start()].isalpha()]


def _attach(
    found: Companions, matcher: ImageMatcher, name: str, path: Path, key: Key, reading: Reading
) -> None:
    images = matcher.matches(key)
    if not images and key.role == "mask":
        # A second lesion's mask: masks/a_2.png for a.png.
        shorter = re.sub(r"(?<=.)[ _-](\d\d?|[a-z]+\d?)$", "", key.stem)
        images = matcher.matches(key._replace(stem=shorter))
    if len(images) > 1:
        reading.fault(name, f"ambiguous {key.role}", ambiguous(path, images))
    elif key.role == "mask" and images:
        found.masks[images[0]].append(path)
    elif key.role == "mask":
        message = f"{path} is named like a mask, but no image matches it. If it is a scan, rename it."
        reading.note(name, "mask without an image", message, excluded=True)
    elif not images:
        found.lone_elastograms[name] = path
    elif (first := found.elastograms.setdefault(images[0], path)) != path:
        message = f"{images[0]} has two elastograms, {first} and {path}. Remove one, or pair them in a table."
        reading.fault(name, "ambiguous elastogram", message)
