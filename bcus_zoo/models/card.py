"""The model card saved beside the weights. People pass it on, so it holds no path and no patient id."""

import inspect
import json
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bcus_zoo.models.zoo_model import ZooModel


def model_card(model: "ZooModel", notes: str = "") -> str:
    summary = (inspect.getdoc(type(model)) or "").split("\n\n")[0]
    calibration = "None: the probabilities are raw."
    if model.calibration is not None:
        calibration = model.calibration.describe()
    return f"""# {model.name}

{summary}

**For research, not a medical device.** Scores and thresholds drift between scanners and hospitals: check
the model, and calibrate it again, on cases of your own.

- Classes: {", ".join(model.classes)}.
- Calibration: {calibration}
- It carries hashes of {len(model.seen)} images that shaped it, and evaluation leaves those images out.

{notes}

## Use

```python
import bcus_zoo as bz

model = bz.load("path/to/this/folder")
```

## Settings

```json
{json.dumps(model.config()["arguments"], indent=2)}
```
"""
