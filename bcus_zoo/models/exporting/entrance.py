"""The file's inputs, and their way to a network's batch."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from bcus_zoo.cohorts.case import Case
from bcus_zoo.datamodules.spec import InputSpec
from bcus_zoo.models.exporting import pixels, resizing
from bcus_zoo.models.exporting.assembly import Assembly
from bcus_zoo.models.zoo_model import ZooModel


class Picture(NamedTuple):
    """The names of an input's H×W×C pixels, and of its height and width."""

    pixels: str
    size: str


class Entrance:
    """Declares each input when a network first asks for it. An ensemble's members share the resizing."""

    def __init__(self, assembly: Assembly, model: ZooModel) -> None:
        self.assembly, self.optional = assembly, _optional_inputs(model)
        self.pictures: dict[str, Picture] = {}
        self._entry: Callable[[str, tuple[int, int], bool], str] = cache(self._new_entry)

    def entry(self, key: str, spec: InputSpec) -> str:
        """What a batch holds under this key."""
        return self._entry(key, spec.size, spec.keep_aspect)

    def placement(self, name: str, spec: InputSpec) -> tuple[str, str, str]:
        """The corner and size of that input in the network's, and its own size."""
        size, constant = self._picture(name).size, self.assembly.constant
        corner, fitted = self.assembly.call(
            resizing.target_of, size, constant(spec.size), constant(spec.keep_aspect)
        )
        return corner, fitted, size

    def has_border(self) -> str:
        """Whether the image or the elastogram seems not to have been cut to its scan area."""
        found = self.assembly.constant(False)
        for name, picture in self.pictures.items():
            if name != "mask":
                found = self.assembly.apply(
                    "Or", found, self.assembly.call(pixels.has_border, picture.pixels)
                )
        return found

    def _new_entry(self, key: str, size: tuple[int, int], keep_aspect: bool) -> str:
        name, call = key.removeprefix("has_"), self.assembly.call
        picture = self._picture(name)
        if name != key:
            return call(pixels.is_given, name)
        corner, fitted, _ = self.placement(name, InputSpec(size, keep_aspect))
        placed = call(resizing.placed, picture.pixels, corner, fitted, self.assembly.constant(size))
        return call(pixels.mask_batch if name == "mask" else pixels.picture_batch, placed)

    def _picture(self, name: str) -> Picture:
        if name not in self.pictures:
            self.pictures[name] = self._mask() if name == "mask" else self._scan(name)
        return self.pictures[name]

    def _scan(self, name: str) -> Picture:
        assembly, call = self.assembly, self.assembly.call
        prefix = "" if name == "image" else f"{name}_"
        given = assembly.input(name, [prefix + side for side in ("height", "width", "channels")])
        if name in self.optional:
            given = call(pixels.or_blank, given)
        rule = f"{name} must be height x width x 1 to 4 channels, and not empty"
        size = assembly.provided(call(pixels.is_picture, given), call(pixels.size_of, given), rule)
        if name == "elastogram" and {"image", name} <= self.optional:
            either = assembly.apply("Or", call(pixels.is_given, "image"), call(pixels.is_given, name))
            size = assembly.provided(either, size, "image and elastogram must not both be empty")
        # The pixels too must wait for the checks, or a step that they trip over would fail first.
        shape = assembly.apply("Concat", size, assembly.constant([-1]), axis=0)
        return Picture(call(pixels.without_alpha, assembly.apply("Reshape", given, shape)), size)

    def _mask(self) -> Picture:
        assembly, call = self.assembly, self.assembly.call
        image_size = self._picture("image").size
        given = assembly.input("mask", ["mask_height", "mask_width"])
        fits = call(pixels.have_one_size, call(pixels.size_of, given), image_size)
        if "mask" in self.optional:
            fits = assembly.apply("Or", fits, assembly.apply("Not", call(pixels.is_given, given)))
            given = call(pixels.or_blank, given)
        size = assembly.provided(fits, image_size, "mask must have the height and width of image")
        return Picture(call(pixels.mask_as_picture, given), size)


def _optional_inputs(model: ZooModel) -> set[str]:
    """Those that `predict` does without."""
    blank = np.zeros((1, 1), np.uint8)
    without = {
        "mask": Case(blank, elastogram=blank),
        "elastogram": Case(blank, masks=()),
    }
    if model.reading_options.get("lone_elastograms"):
        without["image"] = Case(blank, masks=(), elastogram=blank, has_image=False)
    return {name for name, case in without.items() if model.lacks(case) is None}
