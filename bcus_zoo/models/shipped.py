"""The trained weights that come inside the package."""

import json
import os
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent.parent / "weights"
SUMMARY = "summary.json"


def shipped() -> dict[str, Path]:
    """Each name, and its saved model."""
    return {config.parent.name: config.parent for config in sorted(FOLDER.glob("*/config.json"))}


def summaries() -> dict[str, Any]:
    """What `bcus models` says of each."""
    return {name: json.loads((folder / SUMMARY).read_bytes()) for name, folder in shipped().items()}


def locate(model: str | os.PathLike[str]) -> Path:
    """The folder of a saved model. A name stands for shipped weights unless a model is saved under it."""
    folder = Path(model)
    # A folder of that name which holds no model, such as one for overlays, is not what was meant.
    if (folder / "config.json").exists() or (folder / "plan.json").exists():
        return folder
    return shipped().get(os.fspath(model), folder)
