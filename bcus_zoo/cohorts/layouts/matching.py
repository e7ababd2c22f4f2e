"""Finds the image that a mask, elastogram or annotation file belongs to, by name."""

from collections import defaultdict
from collections.abc import Iterable

from bcus_zoo.cohorts.layouts.names import Key, bare_stem, key_of


class ImageMatcher:
    def __init__(self, names: Iterable[str]) -> None:
        self._keys = {name: key_of(name) for name in names}
        self._exact: dict[tuple[tuple[str, ...], str], list[str]] = defaultdict(list)
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        self._by_folder: dict[tuple[str, str], list[str]] = defaultdict(list)
        for name, key in self._keys.items():
            for stem in {key.stem, "*" + bare_stem(key.stem)}:
                self._exact[key.folders, stem].append(name)
                self._by_stem[stem].append(name)
                for folder in set(key.folders):
                    self._by_folder[folder, stem].append(name)

    def matches(self, key: Key) -> list[str]:
        """The images that fit best; more than one means that the name is ambiguous.

        Either path may lack folders of the other, but `benign/1` never goes with `malignant/1`.
        """
        for stem in (key.stem, "*" + bare_stem(key.stem)):
            if found := self._exact.get((key.folders, stem)) or self._nested(key.folders, stem):
                # `a_seg.png` can be a scan after all, but `a_mask.png` still belongs to `a.png`.
                return [name for name in found if self._keys[name].role == "scan"] or found
        return []

    def _nested(self, folders: tuple[str, ...], stem: str) -> list[str]:
        if not folders:
            return self._by_stem.get(stem, [])
        own = set(folders)
        fewest = min((self._by_folder.get((folder, stem), []) for folder in own), key=len)
        if deeper := [name for name in fewest if own <= set(self._keys[name].folders)]:
            return deeper
        tails = (self._exact.get((folders[start:], stem)) for start in range(1, len(folders) + 1))
        return next(filter(None, tails), [])


def ambiguous(path: object, images: list[str]) -> str:
    return (
        f"{path} fits both {images[0]} and {images[1]}. Put it in folders like its image's, or rename them."
    )
