"""What every model of the zoo does, network or not: predict, calibrate, save and load. It needs no torch."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import or_
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from bcus_zoo import __version__
from bcus_zoo.cohorts.case import CLASSES, Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.groups import with_groups
from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.cohorts.seen import SeenImages
from bcus_zoo.cohorts.splits import Split
from bcus_zoo.cohorts.survey import check_cohort, survey
from bcus_zoo.errors import InputError, listing
from bcus_zoo.evaluation.calibration import Calibration, fit_calibration
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.evaluation.unread import with_unread
from bcus_zoo.io.guard.flags import NOT_A_SCAN, PICTURE_FLAGS
from bcus_zoo.models.arguments import for_restoring, named_arguments, plain, restoring
from bcus_zoo.models.card import model_card
from bcus_zoo.models.inputs import Images, as_cohort, refuse_containers
from bcus_zoo.models.predicting import Part, predict_in_parts, raw_probabilities
from bcus_zoo.models.raw_output import RawOutput
from bcus_zoo.models.registry import model_class, register
from bcus_zoo.models.saving import Arrays, in_half_precision, read_model, write_model
from bcus_zoo.models.shipped import locate
from bcus_zoo.models.waivers import usual_flags, without_flagged

WEIGHTS_PREFIX = "weights."


class ZooModel:
    """The base of every model. A subclass registers itself by being defined.

    It supplies `raw_output`, `weights` and `set_weights`; one that is no network also supplies `fit_split`.
    Its constructor's arguments are recorded for it, and must be numbers, text, lists or dicts.

    Attributes:
        name: What saved models call the class; its own name unless it sets another.
        supported_classes: The labels that it can learn.
        reading_options: What it wants of `read_cohort` when it is given paths.
        classes: The classes, in the order of the probabilities.
        calibration: The fitted calibration and operating point, if any.
        unready: What was changed in a trained model, so that it must be trained before it predicts.
    """

    name: ClassVar[str] = "ZooModel"
    supported_classes: ClassVar[tuple[str, ...]] = CLASSES
    reading_options: Mapping[str, Any] = MappingProxyType({})
    unready: str | None = None
    _call: dict[str, Any]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" not in vars(cls):
            cls.name = cls.__name__
        register(cls)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        model = super().__new__(cls)
        vars(model)["_call"] = named_arguments(cls, args, kwargs)
        return model

    def __init__(self, classes: Sequence[str] = ("benign", "malignant")) -> None:
        super().__init__()
        self.classes = tuple(str(name) for name in classes) if np.iterable(classes) else ()
        distinct = set(self.classes)
        if not 2 <= len(distinct) == len(self.classes) or distinct - set(self.supported_classes):
            raise InputError(
                f"classes={classes!r} is not usable. Give two or more of "
                f"{', '.join(self.supported_classes)}, for instance classes=data.classes."
            )
        if "classes" in self._call and not isinstance(self._call["classes"], Sequence):
            self._call["classes"] = self.classes  # a set or a dict's keys has no order to save
        self.calibration: Calibration | None = None
        self._trained_on = self._seen = SeenImages()
        self._waived: frozenset[str] = frozenset()

    @property
    def trained_on(self) -> SeenImages:
        """Hashes of the images that its weights, or its teacher's, were fitted to."""
        return reduce(or_, (model.trained_on for model in self.influences()), self._trained_on)

    @property
    def seen(self) -> SeenImages:
        """Those, and the images that chose an epoch or a calibration."""
        return reduce(or_, (model.seen for model in self.influences()), self._seen)

    @property
    def waived_flags(self) -> frozenset[str]:
        """The flags that it does not raise, because many of those images had them."""
        return self._waived.union(*(model.waived_flags for model in self.influences()))

    # Hooks

    def raw_output(self, cohort: Cohort, batch_size: int) -> RawOutput:
        raise NotImplementedError

    def weights(self) -> Arrays:
        """All that was learnt, as contiguous arrays."""
        raise NotImplementedError

    def set_weights(self, weights: Arrays) -> None:
        raise NotImplementedError

    def fit_split(self, split: Split) -> None:
        """Fit a model that does not train under Lightning, and `remember` what it saw."""
        raise NotImplementedError

    def lacks(self, case: Case) -> str | None:
        """What the model needs and this case lacks, in a few fixed words ("a mask"); `None` if nothing."""
        return None

    def lacks_for_training(self, case: Case) -> str | None:
        """The same, for what the model needs in order to learn all that it should from the case."""
        return self.lacks(case)

    def influences(self) -> Sequence["ZooModel"]:
        """Other models that shape this one, so that the images they saw count as seen."""
        return ()

    def companions(self) -> set[str]:
        """Which of a case's `masks` and `elastogram` it reads in predicting, if the case has them."""
        spec = getattr(self, "prediction_spec", None)
        if spec is None:
            return {"masks"}
        wanted = {"masks": spec.mask or spec.boxes, "elastogram": spec.elastogram}
        return {name for name in wanted if wanted[name]}

    def streamlined(self, precision: str, many: bool) -> "ZooModel":
        """A stand-in for one call, whose `raw_output` comes sooner. `many` images repay a longer start."""
        if not hasattr(self, "prediction_spec"):
            return self
        from bcus_zoo.models.inference import streamlined

        return streamlined(self, precision, many)

    # Predicting

    def predict(
        self,
        images: Images,
        *,
        masks: Any = None,
        elastograms: Any = None,
        seeds: Any = None,
        batch_size: int = 32,
        guard: bool = True,
        strict: bool = True,
        precision: str | int = "32",
    ) -> Predictions:
        """Calibrated probabilities, a row an image, and a row for each frame of a cine loop.

        Args:
            images: Paths (files, folders or tables), arrays, or a `Cohort`.
            masks: A mask for each image, for models that need one.
            elastograms: Likewise, an elastogram.
            seeds: Likewise, a click (x, y), a box (left, top, right, bottom) or a mask.
            batch_size: The most images at a time. The result does not depend on it.
            guard: Flag pictures that are blank or no ultrasound scan, and give them no diagnosis.
            strict: Raise `InputError` for a damaged image. Without, it is flagged in its row.
            precision: `32`; `auto`, which on a CPU with the instructions runs the wide convolutions of a
                ResNet or VGG in bf16; or `bf16` for the whole network, which can move a probability by 0.1.
        """
        cohort = as_cohort(images, masks, elastograms, seeds, self.reading_options, strict)
        parts = self.predict_in_parts(
            cohort, batch_size=batch_size, guard=guard, strict=strict, precision=precision
        )
        rows = (part.predictions for part in parts)
        return Predictions.concatenate(rows if strict else with_unread(cohort, rows))

    def predict_in_parts(
        self,
        cohort: Cohort,
        *,
        batch_size: int = 32,
        guard: bool = True,
        strict: bool = True,
        precision: str | int = "32",
    ) -> Iterator[Part]:
        """As `predict`, but the rows come as they are ready, with their decoded cases."""
        if self.unready:
            raise InputError(
                f"This {self.name} has {self.unready} since it was trained, and would predict wrongly. "
                "Fine-tune it first, or load it unchanged."
            )
        self._require([(case, self.lacks(case)) for case in cohort])
        raised = set(PICTURE_FLAGS) - self.waived_flags if guard else set()
        if not len(seen := self.seen):
            raised -= {NOT_A_SCAN}  # nothing says that it was trained on scans
        return predict_in_parts(self, cohort, batch_size, raised, seen, strict, str(precision))

    @property
    def threshold(self) -> float | None:
        """The probability from which an image is called positive; `None` takes the likeliest class."""
        return None if self.calibration is None else self.calibration.threshold

    def calibrated(self, probabilities: NDArray[Any]) -> NDArray[Any]:
        return probabilities if self.calibration is None else self.calibration.apply(probabilities)

    def calibrate(self, data: Any, *, target_sensitivity: float | None = None) -> Self:
        """Fit the calibration and the operating point, and store them. Further training clears them.

        Args:
            data: A DataModule or `Split`, whose validation part is used; or a cohort or path, used whole.
                Images that the weights were fitted to are left out.
            target_sensitivity: The sensitivity that the threshold should keep on new cases.
        """
        split = data if isinstance(data, Split) else getattr(data, "split", None)
        if not isinstance(split, Split):
            refuse_containers(data)
        cohort = split.val if isinstance(split, Split) else read_cohort(data, **self.reading_options)
        usable = self.usable_part(cohort)
        self.check_classes(usable)
        cases = self.untrained_part(usable)
        if not len(cases):
            raise InputError(
                "There is no image to calibrate on that the model did not train on. Give others."
            )
        if left_out := len(usable) - len(cases):
            warnings.warn(
                f"Calibration leaves out {left_out} images that the model trained on.", stacklevel=2
            )
        check_cohort(cases, annotations=False)
        scans = without_flagged(cases, self.waived_flags | usual_flags(cases))
        found = Predictions.for_cohort(scans, raw_probabilities(self, scans), self.classes)
        self.calibration = fit_calibration(found, target_sensitivity=target_sensitivity)
        self.remember(cases, trained=False)
        return self

    # Which cases suit the model

    def usable_part(self, cohort: Cohort) -> Cohort:
        """The cases that have what the model needs. It is an error if none has."""
        verdicts = [(case, self.lacks(case)) for case in cohort]
        usable = [position for position, (_, lack) in enumerate(verdicts) if lack is None]
        if not usable:
            self._require(verdicts)
        return cohort.select(usable)

    def unseen_part(self, cohort: Cohort) -> Cohort:
        """The cohort without the images that the model has seen, their copies and their patients."""
        return _without(cohort, self.seen)

    def untrained_part(self, cohort: Cohort) -> Cohort:
        """The same, for only the images that its weights were fitted to."""
        return _without(cohort, self.trained_on)

    def check_classes(self, cohort: Cohort) -> None:
        """Raise `InputError` if the cohort has a class that the model does not."""
        if set(cohort.classes) - set(self.classes):
            raise self._other_classes(cohort.classes)

    def check_training_data(self, cohort: Cohort) -> None:
        """Raise `InputError` unless every class of the model can be learnt from the cohort."""
        labels = set(cohort.classes) & set(self.supported_classes)
        if labels != set(self.classes):
            raise self._other_classes(cohort.classes)
        for label in self.classes:
            verdicts = [(case, self.lacks_for_training(case)) for case in cohort if case.label == label]
            if all(lack for _, lack in verdicts):
                self._require(verdicts)

    def check_adaptable(self) -> None:
        """Raise `InputError` unless another model can start from this one's weights."""
        if not hasattr(self, "adapted"):
            raise InputError(
                f"{self.name} is not one network, so it cannot be fine-tuned. Of a cross-validation, give "
                "one fold, such as RUN/folds/1. An SVM is trained anew, or recalibrated with bcus calibrate."
            )

    def remember(self, cohort: Cohort, *, trained: bool = True) -> None:
        """Record images that shaped the model. A `Trainer` on our datasets does this by itself."""
        images = SeenImages.of(cohort)
        self._seen |= images
        for flag in usual_flags(cohort) - self._waived:
            message = f'Many of these pictures are flagged "{flag}", so {self.name} will no longer flag that.'
            warnings.warn(message, stacklevel=2)
            self._waived |= {flag}
        if trained:
            self._trained_on |= images

    def _require(self, verdicts: list[tuple[Case, str | None]]) -> None:
        if lacking := [f"{case.name}: lacks {lack}" for case, lack in verdicts if lack]:
            raise InputError(
                f"{self.name} cannot use {len(lacking)} of these images:\n{listing(lacking, 5)}\n"
                "Supply what they lack, in a table or beside the images, or choose a model that does "
                "without it (`bcus models` lists what each needs)."
            )

    def _other_classes(self, labels: Sequence[str]) -> InputError:
        way_out = "use data with the model's classes"
        if extra := [label for label in labels if label not in self.classes]:
            way_out = f"leave the others out with --label {extra[0]}=skip"
        return InputError(
            f"The model's classes are {', '.join(self.classes)}, but the data has {', '.join(labels)}. "
            f"Train a model with classes=data.classes, or {way_out}."
        )

    # Saving

    def arguments(self, strict: bool = True) -> dict[str, Any]:
        """The constructor's arguments as plain values. Unless `strict`, any that are not are left out."""
        arguments = {}
        for name, value in self._call.items():
            try:
                # The starting weights may come from a private path; only whether there were any is kept.
                arguments[name] = bool(getattr(self, name, value)) if name == "pretrained" else plain(value)
            except TypeError as error:
                if strict:
                    raise InputError(
                        f"{self.name} cannot be saved, as its argument `{name}` cannot: {error}. "
                        "Have the constructor take plain values, and build the object inside it."
                    ) from error
        return arguments

    def config(self, strict: bool = True) -> dict[str, Any]:
        """All of the model that is not an array."""
        return {
            "library_version": __version__,
            "model": self.name,
            "module": type(self).__module__,
            "classes": list(self.classes),
            "arguments": self.arguments(strict),
            "calibration": None if self.calibration is None else plain(self.calibration.to_dict()),
            "waived_flags": sorted(self.waived_flags),
        }

    def hashes(self) -> Arrays:
        """Each hash once: `seen` leaves out those in `trained_on`."""
        trained_on = self.trained_on
        return {"seen": (self.seen - trained_on).to_array(), "trained_on": trained_on.to_array()}

    def arrays(self) -> Arrays:
        return {**self.hashes(), **{WEIGHTS_PREFIX + name: array for name, array in self.weights().items()}}

    def restore_history(self, config: Mapping[str, Any], hashes: Arrays) -> None:
        """Take back the calibration and the images seen."""
        if tuple(config["classes"]) != self.classes:
            raise InputError(
                f"The stored weights are for {', '.join(config['classes'])}, but the model's classes are "
                f"{', '.join(self.classes)}. Build the model with the stored classes."
            )
        if "pretrained" in config["arguments"]:
            self.pretrained: Any = config["arguments"]["pretrained"]
        stored = config["calibration"]
        self.calibration = None if stored is None else Calibration.from_dict(stored)
        self._waived |= set(config.get("waived_flags", ()))
        self._trained_on |= SeenImages(hashes["trained_on"])
        self._seen |= SeenImages(hashes["seen"]) | self._trained_on

    def save(self, folder: str | os.PathLike[str], notes: str = "", *, half: bool = False) -> None:
        """Write `config.json`, `model.safetensors` and a model card, to which `notes` are added.

        With `half`, a network's weights take half the space, and its probabilities move a little.
        """
        arrays = in_half_precision(self.arrays()) if half else self.arrays()
        write_model(Path(folder), self.config(), arrays, model_card(self, notes))


def rebuild(config: Mapping[str, Any], arrays: Arrays) -> Any:
    """The model that gave this `config()` and these `arrays()`."""
    with restoring():
        model = model_class(config["model"], config["module"])(**for_restoring(config["arguments"]))
    model.set_weights(without_prefix(arrays, WEIGHTS_PREFIX))
    model.restore_history(config, arrays)
    return model


def load(folder: str | os.PathLike[str], classes: Sequence[str] | None = None, **changes: Any) -> Any:
    """Open shipped weights by name, a saved model, or the model of a run folder.

    It makes no network call and runs no stored code. A subclass of your own must be imported first.

    Args:
        folder: A name that `bcus models` lists, or a path.
        classes: For fine-tuning a network on other classes.
        changes: For fine-tuning with other constructor arguments, such as `lr`.
    """
    model = rebuild(*read_model(locate(folder)))
    if classes is None and not changes:
        return model
    model.check_adaptable()
    return model.adapted(classes, **changes)


def without_prefix(arrays: Arrays, prefix: str) -> Arrays:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def _without(cohort: Cohort, images: SeenImages) -> Cohort:
    if not len(cohort) or not len(images):
        return cohort
    cohort = with_groups(cohort)
    groups = np.array(cohort.groups)
    known = images.contains(np.stack([survey(case).hash for case in cohort]))
    return cohort.select(np.flatnonzero(~np.isin(groups, groups[known])))
