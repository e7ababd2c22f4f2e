"""The plain torch Dataset over a cohort."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from torch.utils.data import ConcatDataset, Dataset, Subset

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.datamodules.augmentation import Augmentation, Policy
from bcus_zoo.datamodules.batch import as_bytes, as_floats, class_index, collate
from bcus_zoo.datamodules.cache import SampleCache
from bcus_zoo.datamodules.shares import Draw, seeded
from bcus_zoo.datamodules.spec import InputSpec
from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.birads import birads_number


class UltrasoundDataset(Dataset[dict[str, Any]]):
    """The images that the cache has room for are decoded and resized once, here; the rest at each access.

    Args:
        cohort: The cases.
        spec: The model's `input_spec`.
        classes: The model's classes; the cohort's by default.
        augment: `True` for the spec's policy, the name of another, or albumentations transforms.
        cache: Sets the budget, and shares resized images with other datasets.

    Items with boxes need `collate_fn=UltrasoundDataset.collate`.
    """

    collate = staticmethod(collate)
    eight_bit = False  # leaves `as_floats` to whoever takes the batches

    def __init__(
        self,
        cohort: Cohort,
        spec: InputSpec,
        classes: Sequence[str] | None = None,
        augment: bool | Policy = False,
        cache: SampleCache | None = None,
    ) -> None:
        self.cohort, self.spec = cohort, spec
        self.classes = cohort.classes if classes is None else tuple(map(str, classes))
        self.labels = [class_index(case.label, self.classes) for case in cohort]
        for case in cohort:
            boxes = (case.boxes or ()) if spec.boxes else ()
            if foreign := {case.label, *(box.label for box in boxes)} - {None, *self.classes}:
                raise InputError(
                    f"{case.name}: it, or a box on it, is labelled {foreign.pop()}, but the classes are "
                    f"{', '.join(self.classes)}. Correct the label, or build the model with that class."
                )
        self.samples = (cache or SampleCache()).fetch(cohort, spec)
        self.augmentation = None
        if augment is not False:
            outlined = [bool(case.masks) for case in cohort if case.label != "normal"]
            policy = spec.augmentation if augment is True else augment
            self.augmentation = Augmentation(policy, sum(outlined) / max(1, len(outlined)))

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> dict[str, Any]:
        sample = self.samples[index]
        if self.augmentation is not None:
            with seeded(index.seed) if isinstance(index, Draw) else nullcontext():
                sample = self.augmentation(sample)
        label = class_index("normal", self.classes) if sample.lost_its_lesion else self.labels[index]
        item = {**as_bytes(sample, self.spec, self.classes), "label": label, "index": int(index)}
        if self.spec.birads:
            item["birads"] = birads_number(self.cohort[index].columns)
        return item if self.eight_bit else as_floats(item)


def datasets_behind(source: Any) -> list[tuple[UltrasoundDataset, Cohort]]:
    """Our datasets under a loader or a collection of loaders, each with the cases drawn from it."""
    if isinstance(source, UltrasoundDataset):
        return [(source, source.cohort)]
    if isinstance(source, Subset) and isinstance(source.dataset, UltrasoundDataset):
        return [(source.dataset, source.dataset.cohort.select(map(int, source.indices)))]
    if isinstance(source, ConcatDataset):
        return datasets_behind(source.datasets)
    if isinstance(source, dict):
        return datasets_behind(list(source.values()))
    if isinstance(source, list | tuple):
        return [found for part in source for found in datasets_behind(part)]
    return datasets_behind(source.dataset) if hasattr(source, "dataset") else []


def checked_cohorts(loaders: Any, classes: tuple[str, ...], spec: InputSpec) -> list[Cohort]:
    """The cases that loaders draw from our datasets, which must be prepared as the model would."""
    found = datasets_behind(loaders)
    for dataset, _ in found:
        # Labels are positions, so a dataset that lacks only the last classes still agrees.
        if dataset.classes != classes[: len(dataset.classes)]:
            raise InputError(
                f"The model's classes are {', '.join(classes)}, but the dataset's are "
                f"{', '.join(dataset.classes)}. Build the dataset with classes=model.classes."
            )
        if (dataset.spec.size, dataset.spec.keep_aspect) != (spec.size, spec.keep_aspect):
            raise InputError(
                f"The dataset has size={dataset.spec.size} and keep_aspect={dataset.spec.keep_aspect}, "
                f"but the model has {spec.size} and {spec.keep_aspect}. Build it with model.input_spec."
            )
    return [cohort for _, cohort in found]
