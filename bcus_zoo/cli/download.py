"""`bcus download`."""

import sys
from pathlib import Path
from typing import Annotated

import typer


def download(
    name: Annotated[str, typer.Argument(help="BUS-BRA, BrEaST or BUS-UCLM.")],
    out: Annotated[Path | None, typer.Option(help="A new or empty folder.", show_default="data/NAME")] = None,
) -> None:
    """Fetch a public set from its publisher, check it and unpack it."""
    from bcus_zoo.cohorts.downloads import PUBLIC_SETS, download_set, find_set

    name = find_set(name)
    folder = download_set(name, out or Path("data", name), progress=sys.stderr.isatty())
    typer.echo(f"{name} is in {folder}\nLicence and credit: {PUBLIC_SETS[name].credit}")
