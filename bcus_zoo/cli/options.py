"""The arguments and options of the commands that train or run a model."""

import ast
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from bcus_zoo.cli.option_groups import option, option_group
from bcus_zoo.errors import InputError

Data = Annotated[list[Path], typer.Argument(metavar="DATA...", help="Folders, or CSV or XLSX tables.")]
SavedModel = Annotated[
    str, typer.Argument(metavar="MODEL", help="Shipped weights, a saved model or a run folder.")
]
ModelName = Annotated[str | None, typer.Option("--model", metavar="NAME", help="A name from `bcus models`.")]
RunFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The run folder to write.")]
TargetSensitivity = Annotated[
    float | None, typer.Option("--target-sensitivity", help="Choose a threshold that keeps it, such as 0.95.")
]


_HARDWARE = {
    "device": option(str, "--device", "auto, cpu, cuda or mps.", "Hardware"),
    "precision": option(
        str, "--precision", "32, bf16, or auto: bf16 where the hardware has it and it is safe.", "Hardware"
    ),
}
_RESULTS = {
    "by": option(list[str], "--by", "Break the figures down by a column.", "Results", "COLUMN"),
    "show_images": option(bool, "--show-images", "Show your own scans in the report.", "Results"),
    "overwrite": option(bool, "--overwrite", "Replace an earlier run in the folder.", "Results"),
}
_TRAINING = {
    "recipe": option(str, "--recipe", "default, or paper.", "Training"),
    "init": option(str, "--init", "Fine-tune shipped weights, or a saved network.", "Training", "MODEL"),
    "backbone": option(str, "--backbone", "A timm name.", "Training"),
    "pretrained": option(
        str,
        "--pretrained",
        "Starting weights: a file, or none. For efficientdet also coco or imagenet.",
        "Training",
    ),
    "image_size": option(str, "--image-size", "A side, or HEIGHTxWIDTH.", "Training", "SIZE"),
    "epochs": option(int, "--epochs", "At most this many; the best is kept.", "Training"),
    "teacher_epochs": option(int, "--teacher-epochs", "The same, for the teacher of rpf-eld.", "Training"),
    "batch_size": option(int, "--batch-size", "Images a batch, on each device.", "Training"),
    "arguments": option(
        list[str], "--set", "An argument of the model, such as lr=3e-4.", "Training", "NAME=VALUE"
    ),
    "seed": option(int, "--seed", "Seeds the training, but not the split. 0 by default.", "Training"),
    "target_sensitivity": TargetSensitivity,
    "resume": option(bool, "--resume", "Go on with the interrupted run in the folder.", "Training"),
    "split": option(Path, "--split", "Use an earlier run's split.", "Split", "RUN"),
    "split_seed": option(int, "--split-seed", "Seeds the split. 0 by default.", "Split"),
    "allow_leaks": option(
        bool, "--allow-leaks", "Accept a given split with a patient on two sides.", "Split"
    ),
    "workers": option(int, "--workers", "Loader processes, for each device.", "Hardware"),
    "devices": option(int, "--devices", "Train on this many GPUs of each node.", "Hardware"),
    "num_nodes": option(int, "--num-nodes", "Machines, under torchrun or srun.", "Hardware"),
    "cache_gb": option(float, "--cache-gb", "Memory for resized images on a node. 2 by default.", "Hardware"),
}


def _parsed(given: dict[str, Any]) -> dict[str, Any]:
    if "image_size" in given:
        if not (sides := re.fullmatch(r"(\d+)(?:[xX×,](\d+))?", given["image_size"])):
            raise InputError(
                f'--image-size "{given["image_size"]}" is not understood. Write 224, or 192x256.'
            )
        given["image_size"] = [int(sides[1]), int(sides[2] or sides[1])]
    if str(given.get("pretrained")).lower() in ("none", "false") and "pretrained" in given:
        given["pretrained"] = False
    if "arguments" in given:
        given["arguments"] = dict(map(_setting, given["arguments"]))
    return given


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f'--set "{text}" is not understood. Write --set NAME=VALUE.')
    # Left as text, "false" would count as true.
    spelled = {"true": "True", "false": "False", "none": "None", "null": "None"}.get(value.lower(), value)
    try:
        return name.replace("-", "_"), ast.literal_eval(spelled)
    except (ValueError, SyntaxError):
        return name.replace("-", "_"), value


with_hardware_options = option_group("hardware", _HARDWARE, dict)
with_scoring_options = option_group("options", _RESULTS | _HARDWARE, dict)
with_training_options = option_group("options", _TRAINING | _RESULTS | _HARDWARE, _parsed)
