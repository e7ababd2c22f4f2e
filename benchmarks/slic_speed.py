"""Times the default slic-svm features against the paper's pipeline written the obvious way on scikit-image.

    python benchmarks/slic_speed.py path/to/BUSBRA [images]

Both get the same decoded picture and seed, take turns image by image, and run on one thread.
"""

import sys
import time

import cv2
import numpy as np
from skimage import exposure, feature, filters, graph, measure, restoration, segmentation
from threadpoolctl import threadpool_limits

from bcus_zoo.cohorts.loading import load_case
from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.io.images import as_grey
from bcus_zoo.models.slic_svm.extractor import SLICFeatureExtractor
from bcus_zoo.models.slic_svm.seeds import deepest_point


def obvious(grey, point, denoise):
    levels = filters.unsharp_mask(denoise(exposure.equalize_hist(grey)))
    labels = segmentation.slic(levels, n_segments=50, compactness=0.15, channel_axis=None)
    means = {each.label: each.intensity_mean for each in measure.regionprops(labels, levels)}
    neighbours = graph.RAG()
    for one, other in ((labels[:, :-1], labels[:, 1:]), (labels[:-1], labels[1:])):
        neighbours.add_edges_from(set(zip(one[one != other], other[one != other], strict=True)))
    start = labels[int(point[1]), int(point[0])]
    taken = [start]
    for label in taken:
        taken += [n for n in neighbours[label] if n not in taken and abs(means[n] - means[start]) < 0.1]
    region = np.isin(labels, taken)

    shape = measure.regionprops(region.astype(int), grey)[0]
    top, left, bottom, right = shape.bbox
    radii = np.linalg.norm(
        max(measure.find_contours(np.pad(region, 1)), key=len) - 1 - shape.centroid, axis=1
    )
    pairs = feature.graycomatrix(shape.image_intensity, [1], np.arange(4) * np.pi / 4, symmetric=True)
    behind = grey[bottom - 1 : 2 * bottom - top, left:right]
    return region, [
        (bottom - top) / (right - left),
        4 * np.pi * shape.area / shape.perimeter**2,
        shape.area / (4 * np.pi * shape.perimeter**2),
        np.abs(np.diff(radii)).mean() / radii.max(),
        *(
            feature.graycoprops(pairs, name).mean()
            for name in ("contrast", "ASM", "homogeneity", "correlation")
        ),
        shape.intensity_mean / max(behind.mean(), 1),
    ]


def ours(grey, point, extractor):
    finding = extractor.find((grey, point))
    return finding.region, extractor.measure(finding)


# The paper names no denoiser, and the choice moves the baseline's time, so both usual ones are shown.
METHODS = {
    "default recipe": (ours, SLICFeatureExtractor.recommended()),
    "paper recipe": (ours, SLICFeatureExtractor()),
    "scikit-image, non-local means": (obvious, restoration.denoise_nl_means),
    "scikit-image, median": (obvious, filters.median),
}

if __name__ == "__main__":
    cv2.setNumThreads(1)
    threadpool_limits(1)
    cohort = read_cohort(sys.argv[1])
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 60
    results = {name: [] for name in METHODS}
    for position in np.random.default_rng(0).permutation(len(cohort))[: count + 1]:
        loaded = load_case(cohort[position])
        grey, point = as_grey(loaded.pixels), deepest_point(loaded.mask)
        for name, (method, setting) in METHODS.items():
            started = time.process_time()
            region, _ = method(grey, point, setting)
            spent = time.process_time() - started
            results[name].append(
                (spent, 2 * (region & loaded.mask).sum() / (region.sum() + loaded.mask.sum()))
            )
    # The first image pays for imports.
    means = {name: np.mean(rows[1:], axis=0) for name, rows in results.items()}
    for name, (spent, dice) in means.items():
        print(
            f"{name:30} {spent * 1000:6.1f} ms  {spent / means['default recipe'][0]:4.1f}×  Dice {dice:.2f}"
        )
