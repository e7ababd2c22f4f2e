"""`bcus predict`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bcus_zoo.cli.data_options import with_reading_options
from bcus_zoo.cli.options import SavedModel, with_hardware_options
from bcus_zoo.errors import listing

if TYPE_CHECKING:
    from bcus_zoo.evaluation.predictions import Predictions

SOME_FAILED = 3  # 1 is a command that stopped, and 2 is wrong usage


@with_reading_options
@with_hardware_options
def predict(
    model: SavedModel,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Images, folders or tables.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Where to write.", show_default="print the rows")
    ] = None,
    overlays: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw outlines, boxes or Grad-CAM on each image.")
    ] = None,
    guard: Annotated[
        bool, typer.Option(help="Give no diagnosis to a picture that is blank or no ultrasound scan.")
    ] = True,
    *,
    hardware: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Give each image, and each frame of a cine loop, its probabilities and a diagnosis.

    A damaged file is reported in its row, the rest finish, and the exit status is 3.
    """
    from bcus_zoo.evaluation.flags import in_words
    from bcus_zoo.models.zoo_model import load
    from bcus_zoo.workflows.predict import predict_files

    tally = predict_files(
        load(model), paths, out, overlays=overlays, show=_print, guard=guard, reading=reading, **hardware
    )
    if out is not None:
        typer.echo(f"Wrote {tally.rows} rows to {out}. The model was given {tally.given}.")
    if overlays is not None:
        typer.echo(f"Overlays: {overlays}")
    if tally.flags:
        counts = f"{tally.flags.total()} of {tally.rows} images ({in_words(tally.flags)})"
        typer.echo(f"No diagnosis for {counts}. The column `flag` marks them.", err=True)
    if tally.errors:
        typer.echo(listing(tally.errors, 10), err=True)
        raise typer.Exit(SOME_FAILED)


def _print(parts: Iterable["Predictions"]) -> None:
    from bcus_zoo.evaluation.prediction_table import printed_lines

    for line in printed_lines(parts):
        typer.echo(line)
