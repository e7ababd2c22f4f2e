"""bcus-zoo's ways to train, each as a user would call it, and the bare step to measure them against."""

import logging
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import lightning as L
import torch

import bcus_zoo as bz
from bcus_zoo.cli.app import main as bcus
from bcus_zoo.models.gradients import fast_gradients
from bcus_zoo.models.heap import keep_memory
from bcus_zoo.workflows.folders import EPOCHS
from bcus_zoo.workflows.hardware import pick_hardware
from bcus_zoo.workflows.recipes import ZOO
from benchmarks.speed.epochs import BATCH, SIDE, Epoch, read_rows
from benchmarks.speed.timed_fit import timed_fit

WARM_UP = 3


def from_python(data: Path, out: Path, options: dict[str, Any]) -> list[Epoch]:
    return _logged_epochs(lambda: bz.train("backbone", data, out, device="cpu", **options), out)


def from_command(data: Path, out: Path, epochs: int) -> list[Epoch]:
    def command() -> None:
        with suppress(SystemExit):
            bcus()

    sys.argv = ["bcus", "train", str(data), "--out", str(out)]
    sys.argv += f"--model backbone --device cpu --epochs {epochs}".split()
    return _logged_epochs(command, out)


def _logged_epochs(run: Callable[[], Any], out: Path) -> list[Epoch]:
    """The workflows take no callbacks, but they log a line at the end of each epoch."""
    ends = []

    def note(record: logging.LogRecord) -> bool:
        if ", epoch " in record.getMessage():
            ends.append(record.created)
        return True

    log = logging.getLogger("bcus_zoo")
    log.setLevel(logging.INFO)
    log.addFilter(note)
    run()
    images = sum(row["part"] == "train" for row in read_rows(out / "split.csv"))
    images -= images % BATCH if images % BATCH <= BATCH // 4 else 0  # a scant last batch sits out
    rows = read_rows(out / EPOCHS)
    return [Epoch(end, images, float(row["val_auc"])) for end, row in zip(ends, rows, strict=True)]


def under_own_trainer(name: str, data: Path | int, precision: str = "auto") -> list[Epoch]:
    """Two epochs at the full size, on a folder or on that many simulated patients."""
    L.seed_everything(0)
    module = bz.ElastographyDataModule if name == "dual-modal" else bz.UltrasoundDataModule
    served = module(bz.make_phantom(data) if isinstance(data, int) else data, BATCH)
    options = pick_hardware("cpu", precision).trainer_options()
    return timed_fit(_built(name, served.classes), 2, options["precision"], served)


def _built(name: str, classes: tuple[str, ...]) -> Any:
    if name == "backbone":
        return bz.BackboneClassifier()
    arguments = ZOO[name].default.arguments
    if name == "rpf-eld":
        return bz.DistilledStudent(bz.PriorFusedTeacher(backbone="resnet18"), **arguments)
    kinds = {
        "lesion-zoom": bz.LesionZoom,
        "efficientdet": bz.EfficientDetClassifier,
        "dual-modal": bz.DualModalDCNN,
    }
    return kinds[name](classes, **arguments)


def bare_rate(as_recipe: bool, validated: float, steps: int) -> float:
    """Images a second with one batch in memory: steps, and `validated` forward passes for each."""
    model = bz.BackboneClassifier(**(ZOO["backbone"].default.arguments if as_recipe else {}))
    network = model.network.to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), 1e-5, fused=True)
    images, labels = torch.rand(BATCH, 3, SIDE, SIDE), torch.arange(BATCH) % 2
    in_bf16 = torch.autocast("cpu", torch.bfloat16, enabled=pick_hardware("cpu").bf16)
    keep_memory(network)

    def step() -> None:
        optimizer.zero_grad()
        with in_bf16, fast_gradients():
            loss = torch.nn.functional.cross_entropy(network(images), labels)
        loss.backward()
        optimizer.step()

    def look() -> None:
        with in_bf16, torch.no_grad():
            network(images)

    seconds = _mean_seconds(step, steps)
    network.eval()
    return BATCH / (seconds + validated * _mean_seconds(look, steps))


def _mean_seconds(work: Callable[[], None], times: int) -> float:
    for _ in range(min(WARM_UP, times)):
        work()
    start = time.perf_counter()
    for _ in range(times):
        work()
    return (time.perf_counter() - start) / times
