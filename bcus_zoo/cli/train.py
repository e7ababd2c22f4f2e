"""`bcus train` and `bcus crossval`."""

from typing import Annotated, Any

import typer

from bcus_zoo.cli.data_options import with_reading_options
from bcus_zoo.cli.options import Data, ModelName, RunFolder, with_training_options


@with_reading_options
@with_training_options
def train(
    data: Data, out: RunFolder, model: ModelName = None, *, options: dict[str, Any], reading: dict[str, Any]
) -> None:
    """Train a model, test it on patients that it never saw, and write a run folder."""
    from bcus_zoo.workflows.train import train

    if run := train(model, data, out, reading=reading, **options):  # only the first process has one
        typer.echo(run)


@with_reading_options
@with_training_options
def crossval(
    data: Data,
    out: RunFolder,
    model: ModelName = None,
    folds: Annotated[
        int | None, typer.Option(help="How many.", show_default="the data's official folds, or else 5")
    ] = None,
    hold_out: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Test each scanner, site or year in turn.")
    ] = None,
    fold: Annotated[int | None, typer.Option(help="Train only this fold, from 1, as in a job array.")] = None,
    *,
    options: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Cross-validate by patient. The same command goes on with an interrupted run."""
    from bcus_zoo.workflows.crossval import cross_validate

    run = cross_validate(
        model, data, out, reading=reading, folds=folds, hold_out=hold_out, fold=fold, **options
    )
    if run is not None:
        typer.echo(run)
