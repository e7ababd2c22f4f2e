"""A stage in several processes."""

import os
from dataclasses import replace
from typing import Any

import torch

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.splits import Split
from bcus_zoo.datamodules.cache import SampleCache
from bcus_zoo.workflows.stage import Stage
from bcus_zoo.workflows.team import Team


def train_together(team: Team, stage: Stage, split: Split, cache_gb: float) -> list[dict[str, Any]]:
    # The cases travel once: a cache would not know their copies from those of the last stage or fold.
    if "cohort" not in team.kept or team.kept["cohort"].cases != split.cohort.cases:
        team.run(_keep, split.cohort, cache_gb)
    return team.run(_train, stage, replace(split, cohort=Cohort([])))


def _keep(team: Team, cohort: Cohort, cache_gb: float) -> None:
    team.kept.update(cohort=cohort, cache=SampleCache(cache_gb))


def _train(team: Team, stage: Stage, parts: Split) -> list[dict[str, Any]]:
    if team.layout.rank:
        # Only the leader's model is saved, and hashing the images would decode them all once more.
        vars(stage.model)["remember"] = lambda cohort, trained=True: None
    threads = torch.get_num_threads()
    if "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(max(1, threads // team.layout.sharing_cores))
    try:
        return stage.train(replace(parts, cohort=team.kept["cohort"]), team.kept["cache"], team.layout)
    finally:
        torch.set_num_threads(threads)
