"""Stage 2: SLIC superpixels, and which of them touch."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from skimage.segmentation import slic

from bcus_zoo.models.slic_svm.enhancement import Levels


@dataclass(frozen=True)
class Superpixels:
    """A picture as a graph. Lengths are in its pixels.

    Attributes:
        labels: H×W, the superpixel of each pixel, from 0.
        areas: The pixels in each superpixel.
        means: The mean grey level of each.
        centres: N×2, the (x, y) centre of each.
        pairs: 2×E, the superpixels that touch side to side.
        shared: For each pair, the length of their common border.
        exposed: For each superpixel, its length along the picture's edge.
    """

    labels: NDArray[np.intp]
    areas: NDArray[np.intp]
    means: NDArray[np.float64]
    centres: NDArray[np.float64]
    pairs: NDArray[np.intp]
    shared: NDArray[np.intp]
    exposed: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.areas)

    @cached_property
    def neighbours(self) -> list[list[int]]:
        neighbours: list[list[int]] = [[] for _ in range(len(self))]
        for one, other in zip(*self.pairs.tolist(), strict=True):
            neighbours[one].append(other)
            neighbours[other].append(one)
        return neighbours

    def at(self, point: tuple[float, float]) -> int:
        """The superpixel under an (x, y) point."""
        height, width = self.labels.shape
        return int(self.labels[min(int(point[1]), height - 1), min(int(point[0]), width - 1)])


def find_superpixels(
    levels: Levels, n_segments: int = 50, compactness: float = 0.15, iterations: int = 10
) -> Superpixels:
    """SLIC (the paper's equations 1 to 3). On grey levels from 0 to 1, a compactness of 10 gives a grid."""
    labels = slic(
        levels,
        n_segments,
        compactness,
        max_num_iter=iterations,
        min_size_factor=0.25,
        start_label=0,
        channel_axis=None,
    )
    return superpixel_graph(labels, levels)


def superpixel_graph(labels: NDArray[np.intp], levels: Levels) -> Superpixels:
    """The graph of any labelling that counts from 0 without gaps."""
    flat = labels.ravel()
    areas = np.bincount(flat)
    rows, columns = np.indices(labels.shape)
    means, x, y = (np.bincount(flat, values.ravel()) / areas for values in (levels, columns, rows))

    one = np.concatenate([labels[:, :-1].ravel(), labels[:-1].ravel()])
    other = np.concatenate([labels[:, 1:].ravel(), labels[1:].ravel()])
    codes = np.minimum(one, other) * len(areas) + np.maximum(one, other)
    touching, shared = np.unique(codes[one != other], return_counts=True)
    rim = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    return Superpixels(
        labels=labels,
        areas=areas,
        means=means,
        centres=np.column_stack([x, y]) + 0.5,
        pairs=np.stack(np.divmod(touching, len(areas))),
        shared=shared,
        exposed=np.bincount(rim, minlength=len(areas)),
    )
