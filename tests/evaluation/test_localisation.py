import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from bcus_zoo.evaluation.evaluate import evaluate
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.io.geometry import Box

TWO, THREE = ("benign", "malignant"), ("benign", "malignant", "normal")


def coco_figures(found, drawn):
    def entry(image, corners, label):
        x, y, right, bottom = corners
        return {"image_id": image, "category_id": label, "bbox": [x, y, right - x, bottom - y]}

    truth = COCO()
    boxes = [entry(image, box[:4], TWO.index(box.label)) for image, each in enumerate(drawn) for box in each]
    truth.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(len(drawn))],
        "categories": [{"id": 0}, {"id": 1}],
        "annotations": [box | {"id": n, "iscrowd": 0, "area": 100} for n, box in enumerate(boxes, 1)],
    }
    truth.createIndex()
    results = [
        entry(image, box[:4], int(box[5])) | {"score": box[4]}
        for image, each in enumerate(found)
        for box in each
    ]
    scorer = COCOeval(truth, truth.loadRes(results), "bbox")
    scorer.evaluate()
    scorer.accumulate()
    scorer.summarize()
    return scorer.stats[:2]


@pytest.mark.parametrize("seed", range(3))
def test_average_precision_equals_cocos(seed):
    generator, drawn, found = np.random.default_rng(seed), [], []
    for _ in range(40):
        corners = generator.uniform(0, 40, (generator.integers(3), 2))
        drawn.append([Box(x, y, x + 50, y + 40, TWO[generator.integers(2)]) for x, y in corners])
        near = [box[:4] for box in drawn[-1]] * 2 + [(60, 60, 120, 120)]
        found.append([[*generator.normal(box, 4), generator.random(), generator.integers(2)] for box in near])
    predictions = Predictions([0.5] * 40, TWO, labels=[0, 1] * 20, boxes=found, true_boxes=drawn)
    figures = evaluate(predictions, resamples=100)["image"]
    assert [figures["map"]["value"], figures["map50"]["value"]] == pytest.approx(coco_figures(found, drawn))

    as_benign = [[[*box[:5], 0] for box in each] for each in found]
    all_benign = [[box._replace(label="benign") for box in each] for each in drawn]
    any_lesion = evaluate(predictions.replace(boxes=as_benign), resamples=100)["image"]["ap50"]
    assert any_lesion["value"] == pytest.approx(coco_figures(as_benign, all_benign)[1])
    assert any_lesion["low"] < any_lesion["value"] < any_lesion["high"]


def test_any_lesion_ignores_class_normal_boxes_and_undrawn_images():
    spot, elsewhere = [0, 0, 10, 10], [50, 50, 60, 60]
    predictions = Predictions(
        np.full((3, 3), 1 / 3),
        THREE,
        labels=[1, 1, 0],
        boxes=[
            [[*spot, 0.9, 0], [*spot, 0.8, 1], [*elsewhere, 1, 2]],
            [[*spot, 0.5, 0]],
            [[*elsewhere, 1, 0]],
        ],
        true_boxes=[[Box(*spot)], [Box(*spot)], None],
    )
    figures = evaluate(predictions)["image"]
    assert figures["ap50"]["value"] == pytest.approx(1)
    assert figures["map50"]["value"] == pytest.approx(51 / 101)


def test_no_detections_score_zero_and_no_truth_is_undefined():
    predictions = Predictions([0.1, 0.9], TWO, labels=[0, 1], boxes=[[], []], dice=[np.nan, np.nan])
    figures = evaluate(predictions)["image"]
    assert figures["ap50"]["value"] is figures["dice"]["value"] is None
    figures = evaluate(predictions.replace(true_boxes=[[Box(0, 0, 5, 5)]] * 2, dice=[0.6, np.nan]))["image"]
    assert (figures["ap50"]["value"], figures["dice"]["value"]) == (0, 0.6)
