"""`bcus compare`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from bcus_zoo.cli.data_options import parse_pairs
from bcus_zoo.errors import InputError


def compare(
    runs: Annotated[
        list[Path],
        typer.Argument(
            help="Two run folders or tables of scores; or, for the Z-test, repeats of one method."
        ),
    ],
    against: Annotated[
        list[Path] | None,
        typer.Option(help="Z-test the repeats against this run. Give it several times for a mean."),
    ] = None,
    reference: Annotated[
        list[str] | None,
        typer.Option(metavar="METRIC=VALUE", help="Z-test the repeats against a figure, such as auc=0.913."),
    ] = None,
    resamples: Annotated[int, typer.Option(help="Bootstrap resamples.")] = 2000,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the resamples.")] = 0,
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT=CLASS", help="What a label in a table of scores means, such as 0=benign."),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=NAME", help="Its column for a role, such as score=output."),
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="Its encoding, if not UTF-8.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Test whether one run beats another on the same cases."""
    if against and reference:
        raise InputError("Give --against or --reference, not both.")
    if len(runs) != 2 and not (against or reference):
        raise InputError(
            f"Give two runs to compare, not {len(runs)}. To test repeats, "
            "add --against RUN or --reference auc=0.913."
        )
    figures = dict(map(_figure, reference or ()))

    from bcus_zoo.evaluation.compare import compare as compare_pair
    from bcus_zoo.evaluation.evaluation import Figures
    from bcus_zoo.evaluation.pairing import load_run
    from bcus_zoo.evaluation.repeats import compare_repeats

    paths = [*runs, *(against or ())]
    reading = {"labels": parse_pairs("labels", label or []), "columns": parse_pairs("columns", column or [])}
    loaded, names = (
        [load_run(path, encoding=encoding, **reading) for path in paths],
        [str(path) for path in paths],
    )
    result: Figures
    if against or reference:
        result = compare_repeats(loaded[: len(runs)], figures or loaded[len(runs) :], names=names)
    else:
        result = compare_pair(loaded[0], loaded[1], names=names, resamples=resamples, seed=seed)
    typer.echo(json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else repr(result))


def _figure(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name.strip().lower(), float(value)
    except ValueError:
        raise InputError(f'--reference "{text}" is not METRIC=VALUE. Write it like auc=0.913.') from None
