"""`bcus inspect`."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from bcus_zoo.cli.data_options import with_reading_options
from bcus_zoo.errors import InputError, listing


@with_reading_options
def inspect(
    data: Annotated[list[Path], typer.Argument(help="Folders or tables of scans.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    contact_sheet: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw every scan with its masks and cuts.")
    ] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Show what is in the data, and everything that is wrong with it."""
    from bcus_zoo.cohorts.audit import audit
    from bcus_zoo.cohorts.cohort import Cohort
    from bcus_zoo.cohorts.read import read_cohort
    from bcus_zoo.errors import printable

    if contact_sheet:
        from bcus_zoo.visuals.contact_sheet import checked_sheet_path, write_contact_sheets

        checked_sheet_path(contact_sheet)
    cohort = read_cohort(*data, strict=False, **reading)
    if not len(cohort):
        # Perhaps nothing has a label. The reason for that is still worth showing.
        unlabelled = read_cohort(*data, labelled=False, strict=False, **reading)
        causes = [replace(problem, excluded=False) for problem in cohort.problems]
        cohort = (
            Cohort(unlabelled, dict.fromkeys([*causes, *unlabelled.problems])) if len(unlabelled) else cohort
        )
    if not len(cohort):
        messages = [problem.message for problem in cohort.problems]
        raise InputError(f"No image could be read:\n{listing(messages, len(messages))}")

    found = audit(cohort)
    summary = found.to_dict()
    if contact_sheet:
        pages = write_contact_sheets(contact_sheet, found.cohort, {p.image for p in found.problems})
        summary["contact_sheets"] = [str(page) for page in pages]
    typer.echo(json.dumps(summary, indent=2) if as_json else printable("\n".join(_lines(summary))))


def _lines(summary: dict[str, Any]) -> Iterator[str]:
    yield from (f"{name:<12}{text}" for name, text in _overview(summary) if text)
    if summary["masks"]:
        yield f"\n{'Class':<12}{'images':>7}{'with mask':>11}{'with boxes':>12}{'median lesion area':>20}"
    for label, row in summary["masks"].items():
        share = "-" if row["median_lesion_share"] is None else f"{row['median_lesion_share']:.1%}"
        yield f"{label:<12}{row['images']:>7}{row['with_mask']:>11}{row['with_boxes']:>12}{share:>20}"

    if summary["panels"]:
        yield "\nCut from two-panel screenshots (left,top,right,bottom)"
    for cut in summary["panels"]:
        b_mode, elastogram = (
            ",".join(map(str, cut[key] or ["found"])) for key in ("crop", "elastogram_crop")
        )
        yield f"  {cut['image']}: B-mode {b_mode}, elastogram {elastogram}"

    copies = summary["duplicate_groups"]
    yield f"\n{len(copies)} set(s) of copies, {sum(map(len, copies))} images" if copies else "\nNo copies."
    yield from (f"  {' = '.join(paths)}" for paths in copies)

    by_reason = defaultdict(list)
    for problem in summary["problems"]:
        by_reason[problem["reason"]].append(problem["message"].replace("\n", "\n    "))
    yield f"\n{len(summary['problems'])} problem(s)" if by_reason else "\nNo problems."
    for reason, messages in by_reason.items():
        yield f"  {reason} ({len(messages)})"
        yield from (f"    {message}" for message in messages)
    if pages := summary.get("contact_sheets"):
        yield f"\nContact sheet: {pages[0]}" + (f" to {pages[-1]}" if len(pages) > 1 else "")


def _overview(summary: dict[str, Any]) -> Iterator[tuple[str, str]]:
    def counts(counted: dict[str, int]) -> str:
        return ", ".join(f"{count} {name}" for name, count in counted.items() if count)

    def sizes(spread: dict[str, tuple[int, int]]) -> str:
        return ", ".join(f"{name} {width}×{height}" for name, (width, height) in spread.items())

    unknown, cropped = summary["images_without_patient"], summary["cropped"]
    patients = str(summary["patients"]) + (f"; {unknown} image(s) have no id" if unknown else "")
    yield "Images", f"{summary['images']} ({counts(summary['formats'])})"
    yield "Classes", counts(summary["classes"] | {"unlabelled": summary["unlabelled"]})
    yield "Patients", patients if summary["patients"] else "no ids: a split cannot keep a patient on one side"
    yield "Groups", f"{summary['groups']} (a patient with all copies of their images)"
    yield "Split", counts(summary["parts"])
    yield "Sizes", sizes(summary["sizes"])
    yield (
        "Scan areas",
        f"{cropped} cut from a larger picture; {sizes(summary['scan_areas'])}" if cropped else "",
    )
    yield "Elastograms", str(summary["elastograms"] or "")
