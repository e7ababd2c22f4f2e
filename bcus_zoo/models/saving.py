"""The saved-model folder: `config.json`, `model.safetensors` and a model card. Nothing is pickled."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from bcus_zoo.errors import InputError
from bcus_zoo.io.files import atomic_write

FORMAT_VERSION = 2
CONFIG, WEIGHTS, CARD = "config.json", "model.safetensors", "README.md"

Arrays = dict[str, NDArray[Any]]


def write_model(folder: Path, config: Mapping[str, Any], arrays: Arrays, card: str) -> None:
    """Write a model so that, whenever this is killed, the folder holds the earlier model or the new one."""
    check_destination(folder)
    folder.mkdir(parents=True, exist_ok=True)
    config = {"format_version": FORMAT_VERSION, **config}
    digest = hashlib.sha256(json.dumps(config).encode())
    for array in arrays.values():
        digest.update(array.tobytes())
    text = json.dumps({**config, "id": digest.hexdigest()}, indent=2)
    # The weights are replaced first and carry a copy of the config, so that one rename commits the model.
    with (
        atomic_write(folder / CARD) as card_file,
        atomic_write(folder / CONFIG) as config_file,
        atomic_write(folder / WEIGHTS) as weights_file,
    ):
        card_file.write_text(card, encoding="utf-8")
        config_file.write_text(text + "\n", encoding="utf-8")
        weights_file.write_bytes(safetensors.numpy.save(arrays, metadata={"config": text}))


def in_half_precision(arrays: Arrays) -> Arrays:
    """Only the weight matrices: they hold nearly all the bytes, and a variance might not fit 16 bits."""
    return {
        name: array.astype("float16") if name.endswith(".weight") and array.ndim > 1 else array
        for name, array in arrays.items()
    }


def read_model(folder: Path) -> tuple[dict[str, Any], Arrays]:
    """The config and arrays of a saved model, or of the one in a run folder."""
    if not (folder / WEIGHTS).exists() and (folder / "model").is_dir():
        folder = folder / "model"
    if not (folder / CONFIG).is_file() or not (folder / WEIGHTS).is_file():
        raise InputError(
            f"{folder}: this is not a saved model, which is a folder with {CONFIG} and {WEIGHTS}. "
            "Give the `model` folder of a finished run, one written by `save`, or the name of shipped "
            "weights (`bcus models` lists them)."
        )
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        _check_version(config, folder)
        with safe_open(folder / WEIGHTS, "numpy") as weights:
            committed = json.loads(weights.metadata()["config"])
            arrays = {name: weights.get_tensor(name) for name in weights.keys()}  # noqa: SIM118 (not a dict)
        if committed["id"] != config["id"]:
            config = committed
            _check_version(config, folder)
    except (json.JSONDecodeError, UnicodeDecodeError, SafetensorError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder}: the files are damaged, or not a bcus-zoo model ({error!r}). Copy the folder again."
        ) from error
    return config, arrays


def _check_version(config: Mapping[str, Any], folder: Path) -> None:
    if config["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{folder}: the model has format version {config['format_version']}, and this bcus-zoo reads "
            f"up to {FORMAT_VERSION}. Upgrade bcus-zoo."
        )


def check_destination(folder: Path) -> None:
    """Raise unless a model may be saved there: an earlier model may be replaced, and nothing else."""
    if (folder / "model" / WEIGHTS).exists():
        raise InputError(
            f"{folder}: this is a run folder, and a model saved here would be loaded in place of the run's "
            "own. Save it in a new folder."
        )
    if folder.is_file():
        raise InputError(f"{folder}: this is a file, and a model is saved as a folder. Choose another name.")
    taken = [name for name in (CONFIG, CARD) if (folder / name).exists()]
    ours = CONFIG in taken and b'"format_version"' in (folder / CONFIG).read_bytes()
    if taken and not ours:
        raise InputError(f"{folder}: saving would replace its {taken[0]}. Save the model in a new folder.")
