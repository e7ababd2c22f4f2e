"""The LightningDataModule for B-mode scans paired with elastograms."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.options import Corners
from bcus_zoo.cohorts.splits import Split
from bcus_zoo.datamodules.augmentation import Policy
from bcus_zoo.datamodules.dataset import UltrasoundDataset
from bcus_zoo.datamodules.spec import InputSpec
from bcus_zoo.datamodules.ultrasound import UltrasoundDataModule
from bcus_zoo.errors import InputError

PAPER_INPUT = InputSpec((224, 224), keep_aspect=False, elastogram=True, augmentation="none")


class ElastographyDataModule(UltrasoundDataModule):
    """Serves pairs from a table, from two folders, or from screenshots with two panels.

    A case may lack either picture. The two of a pair are always in the same part of the split.

    Args:
        data: A table with an `elastogram` column, a folder, a `Cohort`, or a ready `Split`.
        batch_size: Cases a batch.
        elastograms: A second folder, whose files are named like the images.
        us_panel: In screenshots, the B-mode panel as (left, top, right, bottom).
        swe_panel: Likewise, the elastogram's panel.
        colour_box: Keep only what lies within each screenshot's colour box, in both panels.
        reading: Further options for `read_cohort`.
        options: `UltrasoundDataModule`'s other arguments.
    """

    def __init__(
        self,
        data: str | Path | Cohort | Split,
        batch_size: int = 32,
        *,
        elastograms: str | Path | None = None,
        us_panel: Corners | None = None,
        swe_panel: Corners | None = None,
        colour_box: bool = False,
        reading: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        pairing = {
            "elastograms": elastograms,
            "us_panel": us_panel,
            "swe_panel": swe_panel,
            "colour_box": colour_box or None,
        }
        pairing = {name: value for name, value in pairing.items() if value is not None}
        if pairing and isinstance(data, Split):
            raise InputError(f"A Split is already read. Give {', '.join(pairing)} to read_cohort instead.")
        super().__init__(
            data, batch_size, reading={"lone_elastograms": True, **(reading or {}), **pairing}, **options
        )
        if all(case.elastogram is None for case in self.cohort):
            raise InputError(
                f"None of the {len(self.cohort)} images has an elastogram. Name them in a table's elastogram "
                "column, give their folder as elastograms=, or give a screenshot's us_panel= and swe_panel=."
            )

    def dataset(self, cohort: Cohort, augment: bool | Policy = False) -> UltrasoundDataset:
        """As the attached model wants it; with no model or `spec`, as the paper does."""
        if self._model is None and self.spec is None:
            return UltrasoundDataset(cohort, PAPER_INPUT, self.classes, augment, self.cache)
        return super().dataset(cohort, augment)
