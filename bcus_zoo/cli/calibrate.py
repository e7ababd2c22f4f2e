"""`bcus calibrate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bcus_zoo.cli.data_options import with_reading_options
from bcus_zoo.cli.options import Data, SavedModel, TargetSensitivity, with_hardware_options


@with_reading_options
@with_hardware_options
def calibrate(
    model: SavedModel,
    data: Data,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to save the result.", show_default="MODEL-calibrated"),
    ] = None,
    target_sensitivity: TargetSensitivity = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a model saved in --out.")] = False,
    *,
    hardware: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Refit a model's calibration and threshold on a new site's labelled cases, and save it as a copy."""
    from bcus_zoo.workflows.external import recalibrate

    out = out or Path(f"{Path(model).resolve()}-calibrated")
    calibration = recalibrate(
        model,
        data,
        out,
        target_sensitivity=target_sensitivity,
        overwrite=overwrite,
        reading=reading,
        **hardware,
    )
    typer.echo(f"{calibration.describe()}\nModel: {out}")
