"""What the names of files and folders say: which are masks or elastograms, and which image they go with."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

Role = Literal["scan", "mask", "elastogram"]

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".tif", ".tiff", ".dcm", ".dicom", ".ima")
ANNOTATION_SUFFIXES = (".xml", ".json", ".txt")

_MASK = "masks?|segs?|segmentations?|gts?"
_ELASTOGRAM = "swe|elasto|elastograms?|elastography"
_PLAIN = "images?|imgs?|scans?|b[ _-]?mode|b?us|ultrasound"
_GROUPING = r"benign|malignant|normal|train(?:ing)?|val(?:id|idation)?|test(?:ing)?"
_GAP = r"[ _.-]+"
_EXTENSIONS = re.compile(f"({'|'.join(map(re.escape, IMAGE_SUFFIXES + ANNOTATION_SUFFIXES))})+$")
_FOLDER_WORDS: dict[Role, str] = {
    "mask": f"{_MASK}|ground[ _-]?truths?|labels?|annotations?|segmentation(?:class|object)",
    "elastogram": _ELASTOGRAM,
    "scan": f"{_PLAIN}|jpegimages|originals?|dicoms?|png|jpe?g|data|cases|set",
}
_FILE_MARKS: dict[Role, re.Pattern[str]] = {
    "mask": re.compile(
        rf"(^|{_GAP}|(?<=[\d)]))({_MASK})$|{_GAP}({_MASK})[ _-]?\d\d?$|^masks?({_GAP}|(?=\d))"
    ),
    "elastogram": re.compile(rf"(^|{_GAP}|(?<=[\d)]))({_ELASTOGRAM})$|^({_ELASTOGRAM})({_GAP}|(?=\d))"),
}
_PLAIN_MARK = re.compile(rf"(^|{_GAP})({_PLAIN})$|^({_PLAIN})({_GAP}|(?=\d))")


class Key(NamedTuple):
    """A path without the words that tell an image from its mask: `Benign_mask/a_mask.png` is benign, a."""

    folders: tuple[str, ...]
    stem: str
    role: Role


def folded(text: str) -> str:
    """For comparing names across systems: Windows ignores case, and macOS stores accents apart."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def natural_order(name: str) -> list[str | int]:
    """Sorts `2` before `10`, and alike on every system."""
    pieces = re.split(r"([0-9]+)", folded(name))
    return [int(piece) if position % 2 else piece for position, piece in enumerate(pieces)]


def path_parts(written: str) -> list[str]:
    """The parts of a path that was written on any system."""
    return [part for part in re.split(r"[\\/]", written) if part not in ("", ".")]


def stem_of(name: str) -> str:
    """Only known extensions go, since DICOM files are often named like `1.2.840.7`."""
    return _EXTENSIONS.sub("", folded(name))


def key_of(name: str) -> Key:
    *parents, file = path_parts(name) or [""]
    meanings = [folder_meaning(parent) for parent in parents if parent != ".."]
    role: Role = next((role for _, role in reversed(meanings) if role != "scan"), "scan")
    stem = stem_of(file)
    for marked, mark in _FILE_MARKS.items():
        if mark.search(stem):
            stem, role = mark.sub("", stem, count=1), marked
            break
    return Key(tuple(rest for rest, _ in meanings if rest), stem, role)


def bare_stem(stem: str) -> str:
    """Without words like `img` or `us`, so that `us_7` meets `swe_7`."""
    return _PLAIN_MARK.sub("", stem)


@lru_cache(maxsize=4096)
def folder_meaning(name: str) -> tuple[str, Role]:
    """What is left of a folder's name without words like `images` or `masks`, and what it holds."""
    name = folded(name)
    for role, words in _FOLDER_WORDS.items():
        # Anchored, because `Dataset_BUSI_with_GT` holds scans.
        pattern = rf"(?:({_GROUPING}){_GAP})?(?:{words})(?:{_GAP}({_GROUPING}|images?))?"
        if match := re.fullmatch(pattern, name):
            return match[1] or bare_stem(match[2] or ""), role
    if match := re.fullmatch(r"(.+?)(?<!and)(?<!with)[ _-]masks?", name):
        return match[1], "mask"
    return re.sub(r"^(train|val|test)20\d\d$", r"\1", name), "scan"
