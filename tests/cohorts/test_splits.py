from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bcus_zoo.cohorts.case import CLASSES, Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.splits import grouped_folds, make_folds, read_splits, split_cohort
from bcus_zoo.errors import InputError
from bcus_zoo.io.tables import write_csv

TWO_CLASSES = [["benign"] * 2] * 28 + [["malignant"] * 2] * 12


def cohort_of(patients=TWO_CLASSES, **fields):
    """Each patient is a list of labels, and each field a function of the patient's and the view's number.

    The groups are given, so no file is opened.
    """
    cases = [
        Case(Path(f"{p}-{view}.png"), label, f"id{p}", **{name: f(p, view) for name, f in fields.items()})
        for p, labels in enumerate(patients)
        for view, label in enumerate(labels)
    ]
    return Cohort(cases, groups=[case.patient for case in cases])


def parts_of(split):
    return {case.name: part for case, part in zip(split.cohort, split.parts, strict=True)}


def assert_no_patient_on_two_sides(split):
    sides = [{case.patient for case in part} for part in (split.train, split.val, split.test)]
    assert sum(map(len, sides)) == len(set().union(*sides))


@given(st.lists(st.lists(st.sampled_from(CLASSES), min_size=1, max_size=4), max_size=7), st.integers(0, 99))
def test_a_split_is_refused_only_if_exhaustive_search_finds_none(patients, seed):
    classes = set().union(*patients)
    possible = len(classes) > 1 and any(
        all(
            {label for own, labels in zip(parts, patients, strict=True) if own == part for label in labels}
            == classes
            for part in range(3)
        )
        for parts in product(range(3), repeat=len(patients))
    )
    if not possible:
        with pytest.raises(InputError):
            split_cohort(cohort_of(patients), seed=seed)
        return
    split = split_cohort(cohort_of(patients), seed=seed)
    assert_no_patient_on_two_sides(split)
    assert [set(part.classes) for part in (split.train, split.val, split.test)] == [classes] * 3


@given(st.integers(0, 2**32), st.randoms())
def test_the_order_of_the_cases_does_not_matter(seed, random):
    cohort = cohort_of()
    shuffled = cohort.select(random.sample(range(len(cohort)), len(cohort)))
    assert parts_of(split_cohort(cohort, seed=seed)) == parts_of(split_cohort(shuffled, seed=seed))
    assert parts_of(make_folds(cohort, seed=seed)[2]) == parts_of(make_folds(shuffled, seed=seed)[2])


def test_each_class_gets_its_share_and_seeds_differ():
    rng = np.random.default_rng(0)
    cohort = cohort_of([[label] * rng.integers(1, 5) for label in ["benign"] * 300 + ["malignant"] * 100])
    splits = [split_cohort(cohort, seed=seed, validation=0.1, test=0.2) for seed in range(3)]
    assert len({split.parts for split in splits}) == 3
    for split, (label, count) in product(splits, cohort.counts.items()):
        assert split.val.counts[label] == pytest.approx(0.1 * count, abs=3)
        assert split.test.counts[label] == pytest.approx(0.2 * count, abs=3)


@pytest.mark.parametrize(
    ("shares", "parts"),
    [((0, 0.2), {"train", "test"}), ((0.2, 0), {"train", "val"}), ((0, 0), {"train"})],
)
def test_a_share_may_be_zero(shares, parts):
    assert set(split_cohort(cohort_of(), validation=shares[0], test=shares[1]).parts) == parts


@pytest.mark.parametrize(
    ("patients", "options", "cause"),
    [
        ([["benign"]] * 9, {}, "0-0.png, are benign: one class only"),
        ([["benign"]] * 9 + [["malignant"] * 8] * 2, {}, "malignant is too small.*16 image.* 2 separate"),
        ([*TWO_CLASSES, [None]], {}, "no label.*\n  40-0.png"),
        (TWO_CLASSES, {"test": 15}, "fractions"),
        (TWO_CLASSES, {"test": float("nan")}, "fractions"),
    ],
)
def test_bad_input(patients, options, cause):
    with pytest.raises(InputError, match=cause):
        split_cohort(cohort_of(patients), **options)


def test_a_supplied_split_is_kept_and_gains_a_validation_part():
    cohort = cohort_of(part=lambda p, view: "train" if p % 4 else "test")
    split = split_cohort(cohort)
    assert list(split.test) == [case for case in cohort if case.part == "test"]
    assert split.val.classes == ("benign", "malignant")
    assert_no_patient_on_two_sides(split)


def test_an_image_without_a_part_goes_with_its_patient():
    split = split_cohort(cohort_of(part=lambda p, view: "test" if p % 4 == 0 and view else None))
    assert len(split.test) == 20
    assert_no_patient_on_two_sides(split)


def test_a_supplied_split_that_leaks_stops_unless_allowed():
    cohort = cohort_of(part=lambda p, view: "test" if p % 4 == 0 or (p, view) == (5, 1) else "train")
    with pytest.raises(InputError, match=r"(?s)5-1.png in test; 5-0.png in train \(one patient.*allow-leaks"):
        split_cohort(cohort)
    split = split_cohort(cohort, allow_leaks=True)
    assert parts_of(split)["5-1.png"] == "test" != parts_of(split)["5-0.png"]
    assert "Leaks were allowed" in split.method


def test_a_supplied_training_part_needs_every_class():
    with pytest.raises(InputError, match="training part holds no malignant"):
        split_cohort(cohort_of(part=lambda p, view: "train" if p < 20 else "test"))


def test_the_method_owns_up_to_missing_patient_ids():
    cohort = cohort_of()
    anonymous = Cohort([replace(case, patient=None) for case in cohort], groups=[c.name for c in cohort])
    assert "no patient ids" in split_cohort(anonymous).method
    assert "no patient ids" not in split_cohort(cohort).method


def test_folds_test_every_image_once_and_hold_every_class():
    cohort = cohort_of([["benign"] * 2] * 30 + [["malignant"] * size for size in (1, 1, 2, 9, 30)])
    splits = make_folds(cohort)
    assert [split.fold for split in splits] == [1, 2, 3, 4, 5]
    assert Counter(case for split in splits for case in split.test) == Counter(cohort)
    for split in splits:
        assert_no_patient_on_two_sides(split)
        assert split.train.classes == split.val.classes == split.test.classes == cohort.classes
    with pytest.raises(InputError, match=r"(?s)malignant is too small to split into 6 folds.*--folds"):
        make_folds(cohort, folds=6)


def test_official_folds_stay_and_what_straddles_them_is_not_trained_on():
    cohort = cohort_of(fold=lambda p, view: p % 4 + 1, dataset=lambda p, view: "BUS-BRA")
    cohort = Cohort(cohort, groups=["id0" if group == "id1" else group for group in cohort.groups])
    splits = make_folds(cohort)
    for split in splits:
        assert list(split.test) == [case for case in cohort if case.fold == split.fold]
    excluded = [{case.patient for case in split.part("excluded")} for split in splits]
    assert excluded == [{"id1"}, {"id0"}, set(), set()]
    assert "2 other image(s)" in splits[0].method
    assert len(make_folds(cohort, folds=3)) == 3


def test_a_source_without_folds_is_dealt_among_the_official_ones():
    splits = make_folds(cohort_of(fold=lambda p, view: p % 2 + 1 if p % 4 < 2 else None))
    assert [len(split.test) for split in splits] == [40, 40]


def test_a_users_own_folds_may_not_leak():
    cohort = cohort_of(fold=lambda p, view: (p + (view if p == 3 else 0)) % 4 + 1)
    with pytest.raises(InputError, match=r"3-1.png in fold 1; 3-0.png in fold 4"):
        make_folds(cohort)
    assert parts_of(make_folds(cohort, allow_leaks=True)[0])["3-0.png"] in ("train", "val")


def test_a_patient_seen_at_two_sites_does_not_leak_into_the_held_out_one():
    sites = ["Leeds", "York", "LEEDS ", "York"]
    cohort = cohort_of(columns=lambda p, view: {"Site": sites[(p + (view if p == 0 else 0)) % 4]})
    leeds, york = make_folds(cohort, hold_out="site")
    assert (leeds.held_out, york.held_out) == ("Leeds", "York")
    assert (len(leeds.test), len(york.test)) == (39, 41)
    assert (parts_of(leeds)["0-1.png"], parts_of(york)["0-0.png"]) == ("excluded", "excluded")
    assert_no_patient_on_two_sides(leeds)
    assert "York" not in york.method


@pytest.mark.parametrize(
    ("value", "options", "cause"),
    [
        (lambda p: p % 2, {"hold_out": "year"}, "one of: dataset, site"),
        (lambda p: p % 2, {"hold_out": "site", "folds": 3}, "only one"),
        (lambda p: p % 2 if p else "", {"hold_out": "site"}, "0-0.png"),
        (lambda p: "A", {"hold_out": "site"}, "at least two values"),
        (lambda p: p < 28, {"hold_out": "site"}, r"fold 1 \(site = False\) holds no malignant"),
        (lambda p: "A", {"folds": 1}, "--folds"),
    ],
)
def test_folds_that_cannot_be_made(value, options, cause):
    with pytest.raises(InputError, match=cause):
        make_folds(cohort_of(columns=lambda p, view: {"site": str(value(p))}), **options)


def test_a_runs_split_is_reused_by_name(tmp_path):
    cohort = cohort_of(name=lambda p, view: f"={p:03}-{view}")
    split = split_cohort(cohort, seed=7)
    write_csv(tmp_path / "split.csv", split.to_frame())
    (again,) = read_splits(tmp_path, cohort.select(reversed(range(len(cohort)))))
    assert (parts_of(again), again.fold) == (parts_of(split), None)

    with pytest.raises(InputError, match="=000-0 is in the split only"):
        read_splits(tmp_path, cohort.select(range(1, len(cohort))))
    with pytest.raises(InputError, match="leaks"):
        read_splits(tmp_path, Cohort(cohort, groups=["one"] * len(cohort)))
    with pytest.raises(InputError, match="does not exist"):
        read_splits(tmp_path / "none", cohort)


def test_a_runs_folds_are_reused_in_order(tmp_path):
    splits = make_folds(cohort_of(), folds=11)
    write_csv(tmp_path / "split.csv", pd.concat(s.to_frame().assign(fold=s.fold) for s in splits))
    again = read_splits(tmp_path, cohort_of())
    assert [(s.fold, s.parts) for s in again] == [(s.fold, s.parts) for s in splits]


def test_grouped_folds_work_in_scikit_learn():
    from sklearn.dummy import DummyClassifier
    from sklearn.model_selection import cross_val_score

    labels, groups = np.repeat([0, 0, 0, 1], 12), np.arange(48) // 3
    folds = grouped_folds(labels, groups, 4, 0)
    assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in folds)
    assert cross_val_score(DummyClassifier(), groups[:, None], labels, cv=folds).tolist() == [0.75] * 4
