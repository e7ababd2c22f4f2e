"""Models that earlier releases saved, with what they then predicted for the `phantom` fixture."""

import json
from pathlib import Path

import numpy as np
import pytest

import bcus_zoo as bz

STORED = sorted((Path(__file__).parents[1] / "stored").glob("format-*/*"))


def test_there_is_a_model_of_format_1():
    assert "format-1" in {folder.parent.name for folder in STORED}


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_it_opens_whole_and_survives_saving_in_todays_format(folder, phantom, tmp_path):
    expected = json.loads((folder / "expected.json").read_text())
    bz.load(folder).save(tmp_path)
    for model in (bz.load(folder), bz.load(tmp_path)):
        assert (len(model.seen), len(model.trained_on)) == (expected["seen"], expected["trained_on"])
        assert model.threshold == expected["threshold"]
        found = model.predict(phantom)
        assert found.seen.tolist() == expected["is_seen"]
        np.testing.assert_allclose(found.scores, expected["p_malignant"], atol=1e-4)
