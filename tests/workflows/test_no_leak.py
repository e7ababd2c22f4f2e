"""With labels shuffled between patients there is nothing to learn, so any skill is a leak."""

from dataclasses import replace

import numpy as np
from PIL import Image

import bcus_zoo as bz
from bcus_zoo.models.zoo_model import RawOutput, ZooModel


class NearestNeighbour(ZooModel):
    """It remembers its training images perfectly, and so profits from any leak."""

    def fit_split(self, split):
        labels = np.array([case.label == "malignant" for case in split.train], float)
        self.set_weights({"pictures": thumbnails(split.train), "labels": labels})

    def raw_output(self, cohort, batch_size):
        distances = np.abs(thumbnails(cohort)[:, None] - self.memory["pictures"]).sum(2)
        score = 0.1 + 0.8 * self.memory["labels"][distances.argmin(1)]
        return RawOutput(np.stack([1 - score, score], 1))

    def weights(self):
        return self.memory

    def set_weights(self, weights):
        self.memory = weights


def thumbnails(cohort):
    return np.array([np.ravel(Image.fromarray(case.image).resize((8, 8))) for case in cohort], float)


def test_shuffled_labels_give_chance_although_every_picture_has_a_copy(tmp_path):
    originals = bz.make_phantom(80, views=1)
    patients = sorted({case.patient for case in originals})
    shuffled = np.random.default_rng(0).permutation(["benign", "malignant"] * 40)
    label_of = dict(zip(patients, shuffled.tolist(), strict=True))
    cases = [replace(case, label=label_of[case.patient]) for case in originals]
    cases += [replace(case, patient=f"{case.patient} again", name=f"{case.name} again") for case in cases]

    honest = bz.cross_validate(NearestNeighbour, bz.Cohort(cases), tmp_path / "honest").metrics["image"][
        "auc"
    ]
    assert honest["low"] < 0.5 < honest["high"]

    # The same check does notice a leak: here the groups are forced to ignore patients and copies.
    ungrouped = bz.Cohort(cases, groups=map(str, range(len(cases))))
    folds = bz.split_cohort(ungrouped, test=0.3)
    leaky = NearestNeighbour()
    leaky.fit_split(folds)
    assert bz.evaluate(leaky.predict(folds.test))["image"]["auc"]["low"] > 0.5
