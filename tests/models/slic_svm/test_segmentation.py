import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Box
from bcus_zoo.models.slic_svm.enhancement import ENHANCEMENTS
from bcus_zoo.models.slic_svm.growth import candidates, grow_by_threshold
from bcus_zoo.models.slic_svm.seeds import deepest_point
from bcus_zoo.models.slic_svm.segmentation import Segmenter
from bcus_zoo.models.slic_svm.superpixels import find_superpixels, superpixel_graph

PAPER = Segmenter()
FAST = Segmenter(working_size=96, enhancement="smooth", n_segments=570, iterations=3, growth="contrast")
Y, X = np.mgrid[:150, :220] + 0.5
LESION = np.hypot((X - 140) / 40, (Y - 55) / 25) <= 1


def speckled(inside=35, outside=130):
    speckle = ndimage.gaussian_filter(np.random.default_rng(0).rayleigh(0.8, LESION.shape), 1)
    return np.clip(np.where(LESION, inside, outside) * speckle, 0, 255).astype(np.uint8)


def dice(one, other):
    return 2 * (one & other).sum() / (one.sum() + other.sum())


def pixel_graph(levels):
    return superpixel_graph(np.arange(levels.size).reshape(levels.shape), levels)


def test_the_graph_of_three_blocks():
    graph = superpixel_graph(np.array([[0, 0, 1], [0, 0, 2]]), np.array([[0, 0.2, 0.5], [0.2, 0.4, 1]]))
    assert graph.means == pytest.approx([0.2, 0.5, 1])
    assert graph.centres.tolist() == [[1, 1], [2.5, 0.5], [2.5, 1.5]]
    assert graph.pairs.T.tolist() == [[0, 1], [0, 2], [1, 2]]
    assert (graph.shared.tolist(), graph.exposed.tolist()) == ([1, 1, 1], [6, 2, 2])


def test_superpixels_follow_the_lesion_and_are_no_grid():
    levels = ENHANCEMENTS["smooth"](speckled())

    def best_possible(labels):
        return dice(
            (np.bincount(labels.ravel(), LESION.ravel()) / np.bincount(labels.ravel()) > 0.5)[labels], LESION
        )

    assert best_possible(find_superpixels(levels).labels) > 0.95
    assert best_possible(find_superpixels(levels, compactness=10).labels) < 0.85


@given(st.integers(0, 999), st.floats(0.01, 1))
def test_threshold_growth_is_the_connected_piece_within_the_absolute_difference(seed, threshold):
    levels = np.random.default_rng(seed).random((6, 7))
    pieces, _ = ndimage.label(np.abs(levels - levels[2, 3]) < threshold)
    grown = grow_by_threshold(pixel_graph(levels), (3.5, 2.5), threshold)
    assert np.array_equal(grown.reshape(6, 7), pieces == pieces[2, 3])


def test_running_sums_match_each_region_measured_afresh():
    levels = np.random.default_rng(0).random((5, 6))
    grown = candidates(pixel_graph(levels), 8, levels.ravel())
    assert len(grown.order) == 30
    for count in range(1, 31):
        inside = {divmod(int(pixel), 6) for pixel in grown.order[:count]}
        exits = [
            (here, there)
            for here in inside
            for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0))
            if (there := (here[0] + dy, here[1] + dx)) not in inside
        ]
        steps = sum(levels[b] - levels[a] for a, b in exits if 0 <= b[0] < 5 and 0 <= b[1] < 6)
        assert grown.perimeters[count - 1] == len(exits)
        assert grown.contrasts[count - 1] == pytest.approx(steps / len(exits))


@pytest.mark.parametrize(("segmenter", "least"), [(PAPER, 0.8), (FAST, 0.9)])
@pytest.mark.parametrize("point", [(140, 55), (125, 60)])
def test_a_dark_lesion_is_found(segmenter, least, point):
    assert dice(segmenter(speckled(), point).region, LESION) > least


def test_a_bright_lesion_is_found():
    assert dice(FAST(speckled(190, 70), (140, 55)).region, LESION) > 0.9


def test_growth_does_not_run_down_a_shadow():
    grey = speckled()
    grey[(abs(X - 140) < 25) & (Y > 55) & ~LESION] //= 3
    region = FAST(grey, (140, 55)).region
    assert not region[110:].any()
    assert dice(region, LESION) > 0.85


@pytest.mark.parametrize("segmenter", [PAPER, FAST])
def test_the_region_stays_in_a_box(segmenter):
    region = segmenter(speckled(), (125, 55), Box(100, 30, 150, 80)).region
    assert region[30:80, 100:150].sum() == region.sum() > 1000


@given(
    st.integers(1, 30),
    st.integers(1, 30),
    st.floats(0, 0.999),
    st.floats(0, 0.999),
    st.sampled_from([1, 256]),
)
def test_any_picture_gives_one_piece_round_the_seed(height, width, x, y, levels):
    grey = np.random.default_rng(0).integers(0, levels, (height, width)).astype(np.uint8)
    for segmenter in (PAPER, FAST):
        region = segmenter(grey, (x * width, y * height)).region
        assert region[int(y * height), int(x * width)]
        assert ndimage.label(region, np.ones((3, 3)))[1] == 1


def test_the_seed_of_a_bent_lesion_lies_deepest_inside_it():
    bent = (np.hypot(X - 100, Y - 75) < 60) & (np.hypot(X - 115, Y - 75) > 50)
    assert not bent[tuple(np.round(ndimage.center_of_mass(bent)).astype(int))]
    x, y = deepest_point(bent)
    depth = ndimage.distance_transform_edt(bent)
    assert depth[int(y), int(x)] == depth.max()


def test_the_seed_of_a_bar_is_its_middle():
    assert deepest_point(np.ones((5, 41), bool)) == (20.5, 2.5)


@pytest.mark.parametrize(
    "settings",
    [{"growth": "wild"}, {"n_segments": 0}, {"threshold": 20}, {"growth": "contrast", "threshold": 0.1}],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=list(settings)[-1]):
        Segmenter(**settings)


def test_a_seed_outside_the_picture_is_refused():
    with pytest.raises(InputError, match="outside the 220×150"):
        FAST(speckled(), (55, 160))
