"""The list of commands, and how their errors and messages reach the terminal."""

import atexit
import ctypes
import functools
import gc
import io
import logging
import platform
import sys
import warnings
from collections.abc import Callable
from typing import Annotated, Any

import typer

from bcus_zoo import __version__
from bcus_zoo.cli.calibrate import calibrate
from bcus_zoo.cli.compare import compare
from bcus_zoo.cli.download import download
from bcus_zoo.cli.evaluate import evaluate
from bcus_zoo.cli.export import export
from bcus_zoo.cli.inspect import inspect
from bcus_zoo.cli.models import models
from bcus_zoo.cli.phantom import phantom
from bcus_zoo.cli.predict import predict
from bcus_zoo.cli.train import crossval, train
from bcus_zoo.errors import InputError

# A traceback with local variables would print patients' data.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def _bcus(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Models for breast-cancer ultrasound. For research, not a medical device."""


def _with_plain_errors(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(*arguments: Any, **named: Any) -> None:
        try:
            command(*arguments, **named)
        except BrokenPipeError:
            raise  # the reader has left, as `head` does, and Typer ends quietly
        except (InputError, OSError) as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(1) from None

    return run


_COMMANDS = inspect, train, crossval, evaluate, predict, calibrate, compare, export, models, download, phantom
for _command in _COMMANDS:
    app.command()(_with_plain_errors(_command))


def _keep_freed_memory() -> None:
    """glibc hands every large tensor back to the system, and a network faults it in again at each step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4  # from malloc.h
        ctypes.CDLL(None).mallopt(mmap_max, 0)
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)


def _collect_garbage_seldom() -> None:
    """Importing torch and Lightning makes a million objects, and Python would keep searching them all."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def main() -> None:
    _keep_freed_memory()
    _collect_garbage_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it lacks most letters
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("bcus_zoo")
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.setLevel(logging.INFO)
    log.propagate = False
    # Lightning's advice is for those who build the Trainer, and here we do.
    warnings.filterwarnings("ignore", module=r"lightning\.")
    for name in ("lightning.pytorch.utilities.rank_zero", "lightning.fabric.utilities.rank_zero"):
        logging.getLogger(name).setLevel(logging.WARNING)
    logging.getLogger("timm").setLevel(logging.ERROR)  # it lists the classifier weights that a detector drops
    app(prog_name="bcus")
