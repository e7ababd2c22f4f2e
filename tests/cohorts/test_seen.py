import hashlib

import cv2
import numpy as np
import pytest

from bcus_zoo.cohorts.copies.code_index import CodeIndex
from bcus_zoo.cohorts.copies.code_search import similar_codes
from bcus_zoo.cohorts.copies.landmarks import SIDE, find_landmarks, make_thumbnail, mirror_codes
from bcus_zoo.cohorts.phantom import make_phantom
from bcus_zoo.cohorts.seen import SeenImages, image_hash
from bcus_zoo.errors import InputError


def texture(height, width, channels=()):
    """Noise that no library's random generator has a say in."""
    count = height * width * int(np.prod(channels))
    return np.frombuffer(hashlib.shake_128(b"bcus").digest(count), np.uint8).reshape(height, width, *channels)


def test_the_hash_is_a_stored_format():
    """If this fails, saved models no longer know their images: give the model format a new version."""
    hashes = image_hash(texture(131, 77)).tobytes() + image_hash(texture(60, 201, (3,))).tobytes()
    assert hashlib.sha256(hashes).hexdigest()[:16] == "ccfa11c932fbaa7e"


def test_the_thumbnail_is_opencvs_area_average():
    pixels = texture(333, 190)
    expected = cv2.resize(pixels.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    assert np.abs(make_thumbnail(pixels) - expected).max() < 0.51


def test_mirrored_codes_are_the_codes_of_the_mirrored_picture():
    thumbnail = make_thumbnail(texture(40, 40))
    expected = find_landmarks(thumbnail[:, ::-1]).codes
    assert len(expected) > 10
    assert np.array_equal(mirror_codes(find_landmarks(thumbnail).codes), expected)


def test_it_is_a_set_that_survives_storage():
    cohort = make_phantom(6)
    first, second = SeenImages.of(cohort.select([0, 1, 2])), SeenImages.of(cohort.select([3, 2]))
    both = SeenImages((first | second).to_array())
    assert (len(first), len(second), len(both), len(SeenImages())) == (3, 2, 4, 0)
    assert both == second | first | SeenImages()

    hashes = np.stack([image_hash(cohort[i].image) for i in (0, 3, -1)])
    assert both.contains(hashes).tolist() == [True, True, False]
    assert SeenImages().contains(hashes).tolist() == [False] * 3
    assert both.contains(hashes[:0]).shape == (0,)


def test_a_blank_picture_matches_nothing_and_a_smooth_one_itself():
    blank, ramp = np.zeros((40, 200), np.uint8), np.tile(np.arange(200, dtype=np.uint8), (40, 1))
    hashes = [image_hash(blank), image_hash(ramp)]
    assert SeenImages(hashes).contains([*hashes, image_hash(ramp // 2)]).tolist() == [False, True, False]


def test_hashes_of_another_length_are_refused():
    with pytest.raises(InputError, match="another version"):
        SeenImages(np.ones((3, 32), np.uint8))


@pytest.mark.parametrize("most", [1, 64])
def test_the_index_finds_what_a_search_without_one_finds(most):
    rng = np.random.default_rng(0)
    bases = rng.random((40, 128)) < 0.5
    queries, known = (
        np.packbits(bases[rng.integers(40, size=count)] ^ (rng.random((count, 128)) < 0.1), axis=1)
        for count in (130, 500)
    )
    expected = similar_codes(queries, known, 24, most)[:2]
    assert len(expected[0]) > 100
    assert np.array_equal(CodeIndex(known).similar(queries, 24, most), expected)
