"""`bcus predict`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bcus_zoo.cli.data_options import with_reading_options
from bcus_zoo.cli.options import SavedModel, with_hardware_options


@with_reading_options
@with_hardware_options
def predict(
    model: SavedModel,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Images, folders or tables.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Where to write.", show_default="print the rows")
    ] = None,
    overlays: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw boxes, outlines and Grad-CAM on each image.")
    ] = None,
    *,
    hardware: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Give each image, and each frame of a cine loop, its probabilities and a diagnosis."""
    from bcus_zoo.models.zoo_model import load
    from bcus_zoo.workflows.predict import predict_files

    found = predict_files(load(model), paths, out, overlays=overlays, reading=reading, **hardware)
    if out is None:
        shown = ["image", "predicted", *(f"p_{name}" for name in found.classes), "threshold", "seen"]
        typer.echo(found.to_frame().filter(shown).to_string(index=False, float_format="{:.3f}".format))
    else:
        typer.echo(f"Wrote {len(found)} rows to {out}. The model was given {found.given}.")
    if overlays is not None:
        typer.echo(f"Overlays: {overlays}")
