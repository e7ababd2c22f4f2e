"""`bcus export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bcus_zoo.cli.data_options import with_reading_options
from bcus_zoo.cli.options import SavedModel


@with_reading_options
def export(
    model: SavedModel,
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="The file to write.")],
    check: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="An image, folder or table on which it must agree with predict."),
    ] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Write a network as one ONNX file, from 8-bit pixels to a diagnosis, and check it against predict."""
    from bcus_zoo.workflows.export import export as export_model

    typer.echo(str(export_model(model, out, check=check or None, reading=reading)))
