"""`bcus phantom`."""

from pathlib import Path
from typing import Annotated

import typer


def phantom(
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
    patients: Annotated[int, typer.Option(help="How many patients to simulate.")] = 60,
    seed: Annotated[int, typer.Option(help="One seed gives one cohort.")] = 0,
    normal: Annotated[bool, typer.Option("--normal", help="Include patients without a lesion.")] = False,
    views: Annotated[int | None, typer.Option(help="Images of each lesion.", show_default="2 or 3")] = None,
    size: Annotated[int, typer.Option(help="The typical side of an image, in pixels.")] = 160,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Write into a folder in use.")] = False,
) -> None:
    """Write simulated scans with masks and elastograms. Scores on them are not clinical results."""
    from bcus_zoo.cohorts.phantom import write_phantom

    table = write_phantom(
        out, patients, seed=seed, normal=normal, views=views, size=size, overwrite=overwrite
    )
    typer.echo(f"Wrote simulated scans of {patients} patients, listed in {table}")
