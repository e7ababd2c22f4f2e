"""`bcus evaluate`."""

from typing import Any

import typer

from bcus_zoo.cli.data_options import with_reading_options
from bcus_zoo.cli.options import Data, RunFolder, SavedModel, with_scoring_options


@with_reading_options
@with_scoring_options
def evaluate(
    model: SavedModel, data: Data, out: RunFolder, *, options: dict[str, Any], reading: dict[str, Any]
) -> None:
    """Test a saved model on an outside set. Images that it has seen are left out."""
    from bcus_zoo.models.zoo_model import load
    from bcus_zoo.workflows.external import evaluate_model

    typer.echo(evaluate_model(load(model), data, out, reading=reading, **options))
