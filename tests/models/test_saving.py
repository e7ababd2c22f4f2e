import json
import sys
from pathlib import Path

import pytest
import torch

import bcus_zoo as bz
from tests.networks import backbone


def same_weights(one, other):
    return all(torch.equal(value, other.state_dict()[name]) for name, value in one.state_dict().items())


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))


@pytest.mark.parametrize("renames_done", [0, 1, 2])
def test_a_killed_save_leaves_a_whole_model(renames_done, tmp_path, monkeypatch):
    earlier, later = backbone(), backbone(("benign", "malignant", "normal"), image_size=32)
    earlier.save(tmp_path)
    allowed, rename = iter(range(renames_done)), Path.replace

    def dying(source, target):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", dying)
    with pytest.raises(KeyboardInterrupt):
        later.save(tmp_path)
    loaded, expected = bz.load(tmp_path), later if renames_done else earlier
    assert (loaded.classes, loaded.input_spec) == (expected.classes, expected.input_spec)
    assert same_weights(loaded, expected)


def test_saving_does_not_replace_someone_elses_files(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(bz.InputError, match="would replace its README"):
        backbone().save(tmp_path)
    assert (tmp_path / "README.md").read_text() == "mine"


def test_loading_imports_nothing_that_the_file_names(tmp_path):
    backbone().save(tmp_path)
    edit_config(tmp_path, model="Nothing", module="this")
    with pytest.raises(bz.InputError, match="import it before loading"):
        bz.load(tmp_path)
    assert "this" not in sys.modules


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    backbone().save(tmp_path)
    edit_config(tmp_path, format_version=99)
    with pytest.raises(bz.InputError, match="Upgrade"):
        bz.load(tmp_path)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
def test_damaged_files_are_named_as_such(name, tmp_path):
    backbone().save(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:100])
    with pytest.raises(bz.InputError, match="damaged"):
        bz.load(tmp_path)


def test_a_folder_without_a_model(tmp_path):
    with pytest.raises(bz.InputError, match="not a saved model"):
        bz.load(tmp_path)


def test_an_argument_that_cannot_be_saved_is_named(tmp_path):
    class WithActivation(bz.BackboneClassifier):
        def __init__(self, activation):
            super().__init__(backbone="test_resnet", pretrained=False)

    with pytest.raises(bz.InputError, match="`activation`"):
        WithActivation(torch.nn.ReLU()).save(tmp_path)
