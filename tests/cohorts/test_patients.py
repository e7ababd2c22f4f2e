import pytest

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.groups import with_groups
from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.errors import InputError
from tests.sample_files import reasons, save_dicom, scans, speckle, write


def exported(root, *ids, seed=0):
    for number, patient in enumerate(ids):
        fields = {"PatientID": patient, "PatientName": "Secret^Name", "PatientBirthDate": "19551231"}
        save_dicom(root / "benign" / f"IM{number}", speckle(seed + number), **fields)
    return root


def patients(*sources, **options):
    return [case.patient for case in read_cohort(*sources, **options)]


def test_header_ids_group_images_and_go_no_further(tmp_path):
    cohort = read_cohort(exported(tmp_path, "H-4711", "H-4712", "H-4711", "Anonymous"))
    assert cohort[0].patient == cohort[2].patient != cohort[1].patient
    everything = repr((cohort.cases, cohort.problems)).replace(str(tmp_path), "").lower()
    assert not any(secret in everything for secret in ("h-471", "secret", "19551231"))


def test_a_pseudonym_is_stable_but_cannot_be_computed_from_the_id(tmp_path):
    here, moved, other = (
        exported(tmp_path / name, "12", seed=seed) for name, seed in zip("abc", (0, 0, 1), strict=True)
    )
    assert patients(here) == patients(moved) != patients(other)


def test_own_sources_share_ids_however_they_are_joined(tmp_path):
    first, second = exported(tmp_path / "a", "12", "13"), exported(tmp_path / "b", "12", seed=5)
    scans(tmp_path / "c", "x.png")
    table = write(tmp_path / "c" / "t.csv", "image,label,patient\nx.png,benign,12\n")
    apart = [read_cohort(source) for source in (first, second, table)]
    for joined in (
        patients(first, second, table),
        patients(*apart),
        patients(Cohort(c for a in apart for c in a)),
    ):
        assert joined[0] == joined[2] == joined[3] not in (joined[1], "12")


def test_a_table_wins_and_takes_the_patients_other_files_with_it(tmp_path):
    table = write(exported(tmp_path / "a", "12", "13") / "t.csv", "image,patient\nIM0,Study-1\nIM1,\n")
    named, blank, later = patients(table, exported(tmp_path / "b", "12", seed=5))
    assert named == later == "Study-1"
    assert blank.startswith("dicom-")


def test_screenshots_join_the_dicom_files_in_their_patients_folder(tmp_path):
    save_dicom(tmp_path / "benign/visit1/a.dcm", PatientID="12")
    save_dicom(tmp_path / "benign/visit2/a.dcm", PatientID="12")
    scans(tmp_path, "benign/visit2/b.png")
    assert len(set(patients(tmp_path))) == 1


@pytest.mark.parametrize("placeholder", ["", "Anonymous", "ANONYMIZED", "000000", "N/A", "?"])
def test_placeholders_are_reported_and_are_nobody(tmp_path, placeholder):
    cohort = read_cohort(exported(tmp_path, placeholder, placeholder))
    assert ([case.patient for case in cohort], reasons(cohort)) == (
        [None] * 2,
        ["blank or placeholder patient id"],
    )


def test_typed_ids():
    cases = [Case(speckle(), "benign", patient) for patient in ("p1", "P1 ", "0", "unknown")]
    assert patients(cases) == ["p1", "p1", "0", None]


def test_public_sets_keep_their_ids_apart():
    cohort = read_cohort(Case(speckle(), "benign", "1", dataset=name) for name in ("BUS-BRA", "BrEaST", None))
    assert [case.patient for case in cohort] == patients(cohort) == ["BUS-BRA:1", "BrEaST:1", "1"]


def test_ids_from_names(tmp_path):
    scans(tmp_path, "benign/P07_a.png", "malignant/P07_b.png")
    assert patients(tmp_path, patient_pattern=r"(P\d+)_") == ["P07", "P07"]
    with pytest.raises(InputError, match=r"P07_b\.png does not match"):
        read_cohort(tmp_path, patient_pattern=r"(P\d+)_a")


def test_a_table_that_divides_a_headers_patient_is_reported(tmp_path):
    table = write(exported(tmp_path, "H-12", "H-12") / "t.csv", "image,case\nIM0,1\nIM1,2\n")
    assert (patients(table), reasons(read_cohort(table))) == (
        ["1", "2"],
        ["patient ids differ from the headers"],
    )
    assert len(set(patients(table, columns={"patient": ""}))) == 1


@pytest.mark.parametrize(("studies", "expected"), [(6, [0, 1, 2, 3, 4, 5] * 2), (1, list(range(12)))])
def test_an_anonymous_examination_stays_together_unless_all_files_claim_one(tmp_path, studies, expected):
    for number in range(12):
        fields = {"PatientID": "Anonymous", "StudyInstanceUID": f"1.2.{number % studies}"}
        save_dicom(tmp_path / "benign" / f"IM{number}", speckle(number), **fields)
    groups = with_groups(read_cohort(tmp_path)).groups
    assert [groups.index(group) for group in groups] == expected
