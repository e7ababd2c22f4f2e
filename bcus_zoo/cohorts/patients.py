"""Decides who each image's patient is, without letting an id from a DICOM header out."""

import hashlib
import hmac
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.layouts.cells import is_placeholder
from bcus_zoo.cohorts.layouts.names import folded
from bcus_zoo.cohorts.layouts.reading import Reading
from bcus_zoo.errors import InputError, listing
from bcus_zoo.io.formats import file_format

_PSEUDONYM = re.compile(r"dicom-[0-9a-f]{16}")
_KEY_BYTES = 2**20


def with_patients(cases: list[Case], reading: Reading) -> list[Case]:
    """The id comes from the table, else `patient_pattern`, else the DICOM header, else the folder."""
    headers = _header_ids(cases)
    stated = [_stated_id(case, raw, reading) for case, raw in zip(cases, headers, strict=True)]
    stand_ins = _stand_ins(cases, stated, headers, reading)
    ids = [own or stand_ins.get(raw or "") for own, raw in zip(stated, headers, strict=True)]
    ids = _from_folders(cases, ids, reading)
    # A table or folder that uses the hospital's ids means the same patients as the headers do.
    hidden = {raw: stand_in for raw, stand_in in stand_ins.items() if _PSEUDONYM.fullmatch(stand_in)}
    ids = [
        patient if case.dataset else hidden.get(folded(patient or ""), patient)
        for case, patient in zip(cases, ids, strict=True)
    ]
    _note_missing(cases, ids, headers, reading)

    # Ids that differ only in letter case were typed so; taking them for two patients would leak.
    spellings: dict[str, str] = {}
    several_sets = len({case.dataset for case in cases}) > 1
    done = []
    for case, patient in zip(cases, ids, strict=True):
        if patient and case.dataset is None:
            patient = spellings.setdefault(folded(patient), patient)
        elif patient and several_sets and not patient.startswith(f"{case.dataset}:"):
            patient = f"{case.dataset}:{patient}"
        done.append(case if patient == case.patient else replace(case, patient=patient))
    return done


def _stated_id(case: Case, raw: str | None, reading: Reading) -> str | None:
    if raw and _PSEUDONYM.fullmatch(case.patient or ""):
        return None  # back to the header, so that cohorts that were read apart still share their patients
    if case.patient and not is_placeholder(case.patient):
        return case.patient
    pattern = reading.options.patient_pattern
    if pattern is None or case.dataset:
        return None
    try:
        match = re.search(pattern, case.name)
    except re.error as error:
        raise InputError(f"--patient-pattern {pattern} is not a regular expression: {error}.") from None
    if match is None:
        message = f"{case.name} does not match --patient-pattern {pattern}. Rename it, or widen the pattern."
        reading.fault(case.name, "no patient id in the name", message, excluded=False)
    return match and match[1 if match.re.groups else 0]


def _header_ids(cases: list[Case]) -> list[str | None]:
    """For each case `None` if it is no DICOM file, and "" if the header's id is blank or a placeholder."""
    by_file: dict[Path, str] = {}
    for path in {case.image for case in cases if isinstance(case.image, Path) and not case.dataset}:
        if file_format(path) == "DICOM":
            from bcus_zoo.io.dicom import read_patient_id

            raw = read_patient_id(path)
            by_file[path] = "" if is_placeholder(raw.strip("0")) or is_placeholder(raw) else folded(raw)
    return [by_file.get(case.image) if isinstance(case.image, Path) else None for case in cases]


def _stand_ins(
    cases: list[Case], stated: list[str | None], headers: list[str | None], reading: Reading
) -> dict[str, str]:
    """What replaces each header id that is needed: the table's name for that patient, or a pseudonym."""
    renamed: dict[str, set[str]] = defaultdict(set)
    first: dict[str, Case] = {}
    for case, own, raw in zip(cases, stated, headers, strict=True):
        if raw and own:
            renamed[raw].add(own)
        elif raw:
            first.setdefault(raw, case)
    if divided := sum(len(set(map(folded, names))) > 1 for names in renamed.values()):
        message = (
            f"{divided} patient id(s) in the DICOM headers each have several ids in your table or names. "
            "Yours are followed. If they number visits or lesions, one person's images may be split: "
            'give --column "patient=" to follow the headers.'
        )
        reading.note("", "patient ids differ from the headers", message)
    stand_ins = {}
    for raw, case in first.items():
        names = [name for name in renamed[raw] if folded(name) != raw]
        if len(names) == len(renamed[raw]) == 1:
            stand_ins[raw] = names[0]
        elif case.patient and _PSEUDONYM.fullmatch(case.patient):
            stand_ins[raw] = case.patient
        elif isinstance(case.image, Path):
            stand_ins[raw] = _pseudonym(raw, case.image)
    return stand_ins


def _pseudonym(raw: str, file: Path) -> str:
    """Keyed with one of the patient's files: ids are so short that trying them all undoes a plain hash."""
    with file.open("rb") as opened:
        key = hashlib.sha256(opened.read(_KEY_BYTES)).digest()
    return "dicom-" + hmac.new(key, raw.encode(errors="replace"), "sha256").hexdigest()[:16]


def _from_folders(cases: list[Case], ids: list[str | None], reading: Reading) -> list[str | None]:
    folders = [
        reading.folder_patients.get(case.image) if isinstance(case.image, Path) else None for case in cases
    ]
    # Screenshots beside a patient's DICOM files are that patient's.
    inside: dict[str, set[str]] = defaultdict(set)
    for folder, patient in zip(folders, ids, strict=True):
        if folder and patient:
            inside[folder].add(patient)
    owners = {folder: next(iter(found)) for folder, found in inside.items() if len(found) == 1}
    used = {folder for folder, patient in zip(folders, ids, strict=True) if folder and not patient}
    if used:
        reading.note(
            "",
            "folders taken as patients",
            f'{len(used)} folders, such as "{min(used)}", are each taken as one patient. '
            "If they are not, give --no-patient-folders.",
        )
    return [
        patient or (owners.get(folder, folder) if folder and not is_placeholder(folder) else None)
        for folder, patient in zip(folders, ids, strict=True)
    ]


def _note_missing(
    cases: list[Case], ids: list[str | None], headers: list[str | None], reading: Reading
) -> None:
    others_have_one = any(patient and not case.dataset for case, patient in zip(cases, ids, strict=True))
    missing = [
        case.name
        for case, patient, raw in zip(cases, ids, headers, strict=True)
        if not patient and not case.dataset and (others_have_one or case.patient or raw is not None)
    ]
    if missing and reading.labelled:
        reading.note(
            "",
            "blank or placeholder patient id",
            f"{len(missing)} images have a blank or placeholder patient id, such as Anonymous. Each counts "
            "as a patient of its own, so one person's images may be split. Give the ids in a table.\n"
            + listing(missing, 5),
        )
