import csv

import numpy as np
import pytest
from PIL import Image
from skimage.measure import regionprops
from sklearn.metrics import roc_auc_score

from bcus_zoo.cohorts.phantom import make_phantom, write_phantom
from bcus_zoo.errors import InputError


@pytest.fixture(scope="module")
def phantom():
    return make_phantom(150, views=1, size=96)


def measure(case):
    """The signs that a radiologist would look for, measured on the pixels."""
    (lesion,) = regionprops(case.masks[0].astype(int))
    top, left, bottom, right = lesion.bbox
    behind = case.image[bottom + 2 : bottom + 14].astype(float)
    red, _, blue = case.elastogram[case.masks[0]].mean(axis=0)
    return {
        "tall": (bottom - top) / (right - left),
        "irregular": -lesion.solidity,
        "shadowing": behind.mean() - behind[:, left:right].mean(),
        "stiff": red - blue,
    }


@pytest.mark.parametrize("sign", ["tall", "irregular", "shadowing", "stiff"])
def test_each_sign_points_to_malignancy_but_none_is_perfect(phantom, sign):
    malignant = [case.label == "malignant" for case in phantom]
    assert 0.75 < roc_auc_score(malignant, [measure(case)[sign] for case in phantom]) < 0.99


def test_stiffness_is_no_echo_of_the_look(phantom):
    benign = [measure(case) for case in phantom if case.label == "benign"]
    tall, shadowing, stiff = ([signs[name] for signs in benign] for name in ("tall", "shadowing", "stiff"))
    assert np.corrcoef(tall, shadowing)[0, 1] > 0.5
    assert abs(np.corrcoef(tall, stiff)[0, 1]) < 0.3


def test_lesions_are_dark_and_whole_and_echoes_fade_with_depth(phantom):
    for case in phantom:
        mask = case.masks[0]
        assert case.image[mask].mean() < case.image[~mask].mean()
        assert mask[1:-1, 1:-1].sum() == mask.sum()
        assert case.image[:10].mean() > case.image[-10:].mean()


def test_a_seed_gives_one_cohort_and_a_larger_one_extends_it():
    small, large, other = make_phantom(2), make_phantom(3), make_phantom(2, seed=1)
    assert all(np.array_equal(a.image, b.image) for a, b in zip(small, large, strict=False))
    assert not np.array_equal(small[0].image, other[0].image)
    assert not {case.patient for case in small} & {case.patient for case in other}


def test_patients_have_several_views_and_some_have_two_lesions():
    cohort = make_phantom(30, normal=True, size=48)
    lesions = {}
    for case in cohort:
        lesions.setdefault((case.patient, case.lesion), []).append(case.label)
        assert (case.masks == ()) == (case.label == "normal")
    assert all(len(labels) in (2, 3) and len(set(labels)) == 1 for labels in lesions.values())
    assert len(lesions) > len({case.patient for case in cohort}) == 30
    assert len({case.name for case in cohort}) == len(cohort)


def test_files_hold_the_same_cohort(tmp_path):
    table = write_phantom(tmp_path / "new", 4, normal=True)
    rows = list(csv.DictReader(table.read_text().splitlines()))
    for row, case in zip(rows, make_phantom(4, normal=True), strict=True):
        image, mask, elastogram = (
            np.asarray(Image.open(table.parent / row[column])) for column in ("image", "mask", "elastogram")
        )
        assert np.array_equal(image, case.image)
        assert np.array_equal(elastogram, case.elastogram)
        assert mask.sum() == sum(drawn.sum() for drawn in case.masks)
        assert (row["label"], row["patient"], row["dataset"]) == (case.label, case.patient, "phantom")


def test_a_folder_in_use_is_written_only_on_request(tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    (tmp_path / "notes.txt").write_text("mine too")
    with pytest.raises(InputError, match="--overwrite"):
        write_phantom(tmp_path, 1)
    assert (tmp_path / "labels.csv").read_text() == "mine"
    assert write_phantom(tmp_path, 1, overwrite=True).read_text().startswith("image,label")
    assert (tmp_path / "notes.txt").exists()


@pytest.mark.parametrize(
    "options", [{"patients": 0}, {"views": 0}, {"seed": -1}, {"size": 8}, {"size": 10**5}]
)
def test_bad_arguments_are_refused_before_anything_is_written(tmp_path, options):
    with pytest.raises(InputError):
        write_phantom(tmp_path / "new", **options)
    assert not (tmp_path / "new").exists()
