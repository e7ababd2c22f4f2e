"""What the four scripts share: their options, taking up earlier work, and printing tables."""

import argparse
import logging
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

import bcus_zoo as bz
from bcus_zoo.evaluation.difference import show_p
from bcus_zoo.evaluation.estimate import show
from bcus_zoo.evaluation.predictions import SIMULATED

log = logging.getLogger("bcus_zoo.papers")


def command_line(description: str | None, patients: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path, help="holds the work; the same command goes on after a kill")
    parser.add_argument("data", nargs="?", help="a folder or a table; by default the phantom")
    parser.add_argument("--recipe", choices=("default", "paper"), default="default")
    parser.add_argument("--patients", type=int, default=patients, help="the size of the phantom")
    return parser


def run(main: Callable[[argparse.Namespace], None], parser: argparse.ArgumentParser) -> None:
    """Tables go to standard output, and progress to standard error."""
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("bcus_zoo").setLevel(logging.INFO)
    logging.getLogger("lightning.pytorch.utilities.rank_zero").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", module=r"lightning\.")
    if options.data is None:
        print(SIMULATED)
    try:
        main(options)
    except bz.InputError as error:
        parser.exit(1, f"Error: {error}\n")


def given(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that were typed."""
    return {name: value for name in names if (value := getattr(options, name)) is not None}


@contextmanager
def timed(what: object) -> Iterator[None]:
    started = time.process_time()
    yield
    log.info("%s: %.0f s of CPU.", what, time.process_time() - started)


def print_table(title: str, rows: Mapping[Any, Mapping[str, Any]]) -> None:
    """In Markdown. A cell is text, a number, or an estimate with its interval."""
    table = pd.DataFrame.from_dict(
        {name: {column: _cell(value) for column, value in row.items()} for name, row in rows.items()},
        orient="index",
    ).fillna("")
    print(f"\n## {title}\n\n| | {' | '.join(table.columns)} |\n{'|---' * (table.shape[1] + 1)}|")
    for name in rows:
        print(f"| {name} | {' | '.join(table.loc[name])} |", flush=True)


def _cell(value: Any) -> str:
    if not isinstance(value, Mapping):
        return str(value)
    return show(value) + (f", p {show_p(value['p'])}" if "p" in value else "")
