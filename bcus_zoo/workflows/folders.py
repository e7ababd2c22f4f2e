"""Claiming a run folder: nothing is overwritten unasked, and only the same run may go on in one."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bcus_zoo.errors import InputError
from bcus_zoo.io.files import atomic_write
from bcus_zoo.models.arguments import plain
from bcus_zoo.models.saving import CARD, CONFIG

PLAN, REPORT = "plan.json", "report.html"
MODEL, FOLDS, CHECKPOINTS, EPOCHS = "model", "folds", "checkpoints", "history.csv"
# Overwriting removes these, and leaves whatever else the user keeps in the folder.
_OURS = (REPORT, MODEL, FOLDS, CHECKPOINTS, EPOCHS, "teacher", "figures", "run.json", "metrics.json")
_OUR_TABLES = ("split.csv", "predictions.csv")
_TOKEN = "[0-9a-f]" * 8  # in the names that `atomic_write` gives


def check_free(out: Path, plan: Mapping[str, Any] | None, *, overwrite: bool, resume: bool) -> None:
    """Raise unless the run may write to `out`. Without a `plan`, which takes time to make, check the rest."""
    if overwrite and resume:
        raise InputError("--overwrite starts again and --resume goes on. Choose one.")
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, and a run needs a folder. Choose another --out.")
    if not out.exists() or not any(not entry.name.startswith(".") for entry in out.iterdir()):
        return
    if not (out / PLAN).exists():
        raise InputError(f"{out} has files in it and is not a run folder. Choose a new or empty --out.")
    if overwrite:
        return
    if not resume:
        if (out / REPORT).exists():
            raise InputError(f"{out} holds a finished run. Choose another --out, or add --overwrite.")
        raise InputError(
            f"{out} holds an unfinished run. Add --resume to go on, or --overwrite to start again."
        )
    if plan is None:
        return
    earlier, wanted = json.loads((out / PLAN).read_bytes()), plain(plan)
    if changed := [name for name in earlier | wanted if earlier.get(name) != wanted.get(name)]:
        raise InputError(
            f"{out} holds a run that differs in: {', '.join(changed)} (see its {PLAN}). "
            "Repeat that run's command, choose another --out, or add --overwrite."
        )


def claim(out: Path, plan: Mapping[str, Any], *, overwrite: bool, resume: bool) -> None:
    check_free(out, plan, overwrite=overwrite, resume=resume)
    if overwrite:
        for entry in (out / name for name in (*_OURS, *_OUR_TABLES)):
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink(missing_ok=True)
    with atomic_write(out / PLAN) as temporary:
        temporary.write_text(json.dumps(plain(plan), indent=2), encoding="utf-8")


def is_fitted(folder: Path) -> bool:
    # A kill can fall between the model and its card, and the checkpoints can then give both again.
    is_whole = (folder / MODEL / CARD).exists() or not (folder / CHECKPOINTS).exists()
    return (folder / MODEL / CONFIG).exists() and is_whole


def tidy(folder: Path) -> None:
    """Remove what a killed attempt left in the folder of a model that is now fitted."""
    shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True)
    for name in map(Path, (PLAN, *_OURS, *_OUR_TABLES)):
        for pattern in (f".{name.stem}.{_TOKEN}{name.suffix}", f"{name}/.*.{_TOKEN}.*"):
            for half_written in folder.glob(pattern):
                half_written.unlink(missing_ok=True)


def check_outside(init: Any, out: Path) -> None:
    """Overwriting would remove the starting weights, and a killed run could then not go on."""
    if init is not None and Path(init).exists() and Path(init).resolve().is_relative_to(out.resolve()):
        raise InputError(f"--init {init} lies in {out}, which this run would replace. Choose another --out.")
