import shutil
from dataclasses import replace

import lightning as L
import numpy as np
import pytest
import torch
from PIL import Image

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.phantom import make_phantom, write_phantom
from bcus_zoo.datamodules.elastography import ElastographyDataModule
from bcus_zoo.errors import InputError
from bcus_zoo.models.dual_modal.module import DualModalDCNN
from benchmarks.screens import draw_screen

PHANTOM = {"patients": 14, "views": 1, "size": 80}


@pytest.fixture(scope="module")
def phantom():
    return make_phantom(**PHANTOM)


def save(pixels, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def pairs(data):
    """Each case's two tensors, by file name."""
    items = zip(data.cohort, data.dataset(data.cohort), strict=True)
    return {case.name.split("/")[-1]: (item["image"], item["elastogram"]) for case, item in items}


def test_a_table_two_folders_and_screenshots_give_the_same_pairs(phantom, tmp_path):
    expected = pairs(ElastographyDataModule(phantom))
    assert expected["sim0-0001-a1.png"][1].shape == (3, 224, 224)
    torch.testing.assert_close(
        pairs(ElastographyDataModule(write_phantom(tmp_path / "table", **PHANTOM))), expected
    )

    cases = [
        replace(case, image=case.image[:64, :64], elastogram=case.elastogram[:64, :64], masks=None)
        for case in phantom
    ]
    for case in cases:
        file = f"{case.label}/{case.name.split('/')[-1]}"
        screen, (us, swe) = draw_screen(np.random.default_rng(0), [case.image, case.elastogram], stacked=True)
        for folder, pixels in (("us", case.image), ("swe", case.elastogram), ("screens", screen)):
            save(pixels, tmp_path / folder / file)
    expected = pairs(ElastographyDataModule(Cohort(cases)))
    torch.testing.assert_close(
        pairs(ElastographyDataModule(tmp_path / "us", elastograms=tmp_path / "swe")), expected
    )
    torch.testing.assert_close(
        pairs(ElastographyDataModule(tmp_path / "screens", us_panel=us, swe_panel=swe)), expected
    )

    boxed = ElastographyDataModule(tmp_path / "screens", us_panel=us, swe_panel=swe, colour_box=True)
    for _, elastogram in pairs(boxed).values():
        assert (elastogram.amax(0) - elastogram.amin(0)).min() > 0.1  # no grey is left


@pytest.mark.filterwarnings("ignore::lightning.fabric.utilities.warnings.PossibleUserWarning")
def test_cases_that_lack_either_picture_train_and_predict(phantom, tmp_path):
    table = write_phantom(tmp_path, **PHANTOM)
    shutil.rmtree(tmp_path / "masks")
    rows = [
        [case.name, case.name.replace("images", "elastograms"), case.label, case.patient] for case in phantom
    ]
    for row, column in ((rows[0], 0), (rows[1], 1)):
        (tmp_path / row[column]).unlink()
        row[column] = ""
    table.write_text("\n".join(map(",".join, [["image", "elastogram", "label", "patient"], *rows])))

    data = ElastographyDataModule(table)
    flags = [(item["has_image"], item["has_elastogram"]) for item in data.dataset(data.cohort)]
    assert sorted(flags) == [(False, True), (True, False)] + [(True, True)] * (len(phantom) - 2)
    model = DualModalDCNN(image_size=32, widths=(4,), dense=8)
    L.Trainer(max_epochs=1, accelerator="cpu", logger=False, enable_checkpointing=False).fit(model, data)
    assert np.isfinite(model.predict(table).probabilities).all()
    assert len(model.predict(table)) == len(phantom)


def test_data_without_any_elastogram_is_refused(phantom):
    with pytest.raises(InputError, match="has an elastogram"):
        ElastographyDataModule(Cohort(replace(case, elastogram=None) for case in phantom))
