import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

import bcus_zoo as bz
from bcus_zoo.cli.app import app
from bcus_zoo.evaluation.calibration import Calibration
from bcus_zoo.models.ensemble import Ensemble
from bcus_zoo.models.exporting.assembly import Assembly
from bcus_zoo.models.inference import Scores
from bcus_zoo.models.slic_svm.module import ShapeSVM
from benchmarks.screens import draw_screen
from tests import networks
from tests.responsive import responsive

THREE = ("normal", "malignant", "benign")
NOTHING = np.zeros((0, 0, 3), np.uint8)


class Exported:
    """A file, used as the manual says."""

    def __init__(self, model, folder):
        self.path = bz.export(model, folder / "model.onnx").path
        self.session = onnxruntime.InferenceSession(self.path)
        self.inputs = [value.name for value in self.session.get_inputs()]
        self.metadata = self.session.get_modelmeta().custom_metadata_map

    def __call__(self, **inputs):
        names = [value.name for value in self.session.get_outputs()]
        return dict(
            zip(names, self.session.run(None, {key: inputs[key] for key in self.inputs}), strict=True)
        )


@pytest.fixture(scope="module")
def scans(public_data):
    """Real scans, each with its mask, and with a tinted one of another size for an elastogram."""
    paths = sorted((public_data / "BUSBRA" / "Images").glob("*.png"))[::400]
    pixels = [np.atleast_3d(Image.open(path)) for path in paths]
    masks = [Image.open(path.parents[1] / "Masks" / path.name.replace("bus", "mask")) for path in paths]
    return [
        {"image": image, "mask": np.array(mask, np.uint8), "elastogram": other // np.uint8([1, 2, 3])}
        for image, mask, other in zip(pixels, masks, pixels[1:] + pixels[:1], strict=True)
    ]


def predicted(model, scans):
    given = {key: [scan[key] for scan in scans] for key in scans[0]}
    return model.predict(given["image"], masks=given["mask"], elastograms=given["elastogram"])


def calibrated(model, scans, line=(1.4, -0.3)):
    """With a threshold among its answers, so that both diagnoses occur."""
    model.calibration = Calibration(model.classes, line, 0.5, other_line=(0.7, 0.2))
    low, high = np.sort(predicted(model, scans).probabilities[:, 1])[1:3]
    model.calibration = Calibration(model.classes, line, float(low + high) / 2, other_line=(0.7, 0.2))
    return model


def assert_agrees(file, model, scans):
    wanted, found = predicted(model, scans), [file(**scan) for scan in scans]
    assert np.ptp(wanted.probabilities[:, 1]) > 3e-3
    np.testing.assert_allclose(
        [row["probabilities"] for row in found], wanted.probabilities, rtol=0, atol=1e-4
    )
    assert [row["predicted"].item() for row in found] == list(wanted.predicted)
    return wanted, found


def assert_same_regions(wanted, found, scans):
    assert wanted.dice[wanted.predicted != "normal"].max() > 0.01
    for row, scan, dice in zip(found, scans, wanted.dice, strict=True):
        ours, drawn = row["lesion_mask"], scan["mask"] > 0
        own_dice = 2 * (ours & drawn).sum() / (ours.sum() + drawn.sum())
        assert not ours.any() if row["predicted"] == "normal" else own_dice == pytest.approx(dice, abs=1e-3)


@pytest.mark.parametrize(
    "name", [name for name in networks.NETWORKS if name not in ("efficientdet", "lesion-zoom")]
)
def test_every_classifier_agrees_with_predict_on_real_scans(name, scans, tmp_path):
    model = calibrated(responsive(networks.NETWORKS[name]), scans)
    file = Exported(model, tmp_path)
    assert file.inputs == [
        "image",
        *{"teacher": ["mask"], "dual": ["elastogram"]}.get(name.split("-")[0], []),
    ]
    wanted, _ = assert_agrees(file, model, scans)
    assert set(wanted.predicted) == {"benign", "malignant"}
    if name == "dual-parallel":
        with pytest.raises(Exception, match=r"elastogram must be .* not empty"):
            file(**scans[0] | {"elastogram": NOTHING})
    elif name.startswith("dual"):
        image, elastogram = scans[0]["image"], scans[0]["elastogram"]
        alone = [file(image=image, elastogram=NOTHING), file(image=NOTHING, elastogram=elastogram)]
        for found, wanted in zip(
            alone, [model.predict(image), model.predict(elastograms=elastogram)], strict=True
        ):
            np.testing.assert_allclose(found["probabilities"], wanted.probabilities[0], atol=1e-4)
        with pytest.raises(Exception, match="must not both be empty"):
            file(image=NOTHING, elastogram=NOTHING)


def test_a_baseline_takes_only_the_picture_that_it_reads(scans, tmp_path):
    model = responsive(networks.dual, modality="elastogram")
    file = Exported(model, tmp_path)
    assert file.inputs == ["elastogram"]
    assert_agrees(file, model, scans)


def test_the_detector_gives_predicts_boxes(scans, tmp_path):
    model = responsive(networks.detector, THREE)
    for head in (model.network.detector.class_net, model.network.detector.box_net):
        head.predict.conv_pw.weight.data *= 0.02  # or scores would tie at 1, and boxes leave the picture
    calibrated(model, scans)
    wanted, found = assert_agrees(Exported(model, tmp_path), model, scans)
    assert sum(map(len, wanted.boxes)) > 10
    for row, boxes in zip(found, wanted.boxes, strict=True):
        np.testing.assert_allclose(row["boxes"], boxes, rtol=1e-3, atol=1e-3)


def test_lesion_zoom_gives_a_mask_at_the_originals_size_and_takes_none(scans, tmp_path):
    model = responsive(networks.zoom)
    model.network.outlines_seen += 100
    file = Exported(calibrated(model, scans), tmp_path)
    assert file.inputs == ["image"]
    wanted, found = assert_agrees(file, model, scans)
    assert_same_regions(wanted, found, scans)


def test_an_ensemble_averages_calibrated_members_of_any_size(scans, tmp_path):
    first = calibrated(responsive(networks.backbone, THREE), scans)
    second = calibrated(responsive(networks.backbone, THREE, seed=1, image_size=(40, 56)), scans, (0.8, 0.5))
    model = calibrated(Ensemble([first, second]), scans)
    model.save(tmp_path / "saved")
    file = Exported(tmp_path / "saved", tmp_path)
    assert_agrees(file, model, scans)
    assert json.loads(file.metadata["classes"]) == list(THREE)
    assert json.loads(file.metadata["threshold"]) == model.threshold


class Outlining(bz.BackboneClassifier):
    def score(self, batch):
        logits = self(batch["image"])
        darkness = 1 - batch["image"][:, :1] * (2 + logits[:, :1, None, None].tanh())
        return Scores(logits, masks=darkness.clamp(0, 1))


def test_an_ensemble_outlines_its_mean_map_unless_it_says_normal(scans, tmp_path):
    classes = ("normal", "malignant")
    members = [responsive(networks.backbone, classes, cls=Outlining, seed=seed) for seed in range(2)]
    model = calibrated(Ensemble(members), scans)
    wanted, found = assert_agrees(Exported(model, tmp_path), model, scans)
    assert set(wanted.predicted) == set(classes)
    assert_same_regions(wanted, found, scans)


class Faint(bz.BackboneClassifier):
    def logits(self, batch):
        faint = (self(batch["image"]).tanh() - 15).sigmoid()
        return faint / faint.amax(1, keepdim=True)


def test_faint_probabilities_keep_their_precision(scans, tmp_path):
    model = responsive(networks.backbone, cls=Faint)
    assert_agrees(Exported(model, tmp_path), model, scans)


class Mirrored(bz.BackboneClassifier):
    def score(self, batch):
        return Scores(self(batch["image"]) + self(batch["image"].flip(3)))


def test_a_subclass_is_exported_through_its_score_and_left_as_it_was(scans, tmp_path):
    model = responsive(networks.backbone, cls=Mirrored).double().train()
    file = Exported(model, tmp_path)
    assert model.training
    assert model.dtype == torch.float64
    assert_agrees(file, model, scans)


def test_the_file_is_plain_folded_onnx_and_holds_no_path(tmp_path):
    file = Exported(responsive(networks.student), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]
    onnx.checker.check_model(file.path, full_check=True)
    nodes = onnx.load(file.path).graph.node
    assert {node.domain for node in nodes} == {""}
    assert not {"BatchNormalization", "Dropout"} & {node.op_type for node in nodes}
    for private in (str(tmp_path), str(Path(bz.__file__).parent), "site-packages", 'File "'):
        assert private.encode() not in file.path.read_bytes()


class Branching(bz.BackboneClassifier):
    def logits(self, batch):
        return self(batch["image"]) * (1 if batch["image"].std() == 0 else -1)


class Unconvertible(bz.BackboneClassifier):
    def logits(self, batch):
        return self(batch["image"]).lgamma()


@pytest.mark.parametrize(
    ("cls", "message"), [(Branching, "probabilities differ"), (Unconvertible, "cannot be converted.*lgamma")]
)
def test_a_failure_leaves_the_earlier_file_and_nothing_else(cls, message, tmp_path):
    (out := tmp_path / "model.onnx").write_bytes(b"earlier")
    with pytest.raises(bz.InputError, match=message):
        bz.export(responsive(networks.backbone, cls=cls), out)
    assert list(tmp_path.iterdir()) == [out]
    assert out.read_bytes() == b"earlier"


class Locating(bz.BackboneClassifier):
    def score(self, batch):
        boxes = torch.tensor([[20.0, 2, 40, 8, 0.9, 1]])
        return Scores(
            self(batch["image"]), boxes=[boxes] * len(batch["image"]), masks=3 * batch["image"][:, :1]
        )


@pytest.mark.parametrize(("kind", "message"), [("boxes", "have no counterpart"), ("mask", "masks differ")])
def test_the_check_notices_what_is_in_the_wrong_place(kind, message, tmp_path, monkeypatch):
    def shifted(assembly, function, *inputs):
        if function.name == f"{kind}_to_original":
            inputs = inputs[0], assembly.constant([0, 0]), *inputs[2:]
        return call(assembly, function, *inputs)

    model, call = responsive(networks.backbone, cls=Locating), Assembly.call
    monkeypatch.setattr(Assembly, "call", shifted)
    with pytest.raises(bz.InputError, match=message):
        bz.export(model, tmp_path / "model.onnx")


def test_the_command_checks_on_your_images_and_tells_of_screens(scans, tmp_path, caplog):
    responsive(networks.backbone).save(tmp_path / "saved")
    (folder := tmp_path / "scans").mkdir()
    Image.fromarray(scans[0]["image"][..., 0]).save(folder / "scan.png")
    Image.fromarray(draw_screen(np.random.default_rng(0), [scans[1]["image"]])[0]).save(folder / "screen.png")
    out = tmp_path / "new" / "model.onnx"
    result = CliRunner().invoke(
        app, ["export", str(tmp_path / "saved"), "--out", str(out), "--check", str(folder)]
    )
    assert result.exit_code == 0, result.output
    assert "7 simulated images and 2 of yours" in result.output
    assert "cuts 1 of your 2 images" in caplog.text
    assert out.is_file()


def test_refusals(tmp_path, monkeypatch):
    out = tmp_path / "model.onnx"
    for model in (ShapeSVM(), Ensemble([networks.backbone(), ShapeSVM()])):
        with pytest.raises(bz.InputError, match="is no network"):
            bz.export(model, out)
    with pytest.raises(bz.InputError, match=r"ends in \.onnx"):
        bz.export(networks.backbone(), tmp_path / "model.safetensors")
    with pytest.raises(bz.InputError, match="never become part"):
        bz.export(networks.backbone(), out, reading={"crop": "0,0,9,9"})
    with pytest.raises(bz.InputError, match="not a saved model"):
        bz.export("lesion-zom", out)
    monkeypatch.setattr("bcus_zoo.workflows.export.MOST_BYTES", 1000)
    with pytest.raises(bz.InputError, match="GB of weights"):
        bz.export(networks.backbone(), out)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(bz.InputError, match=r"needs onnxruntime.*bcus-zoo\[onnx\]"):
        bz.export(networks.backbone(), out)
    assert not list(tmp_path.iterdir())
