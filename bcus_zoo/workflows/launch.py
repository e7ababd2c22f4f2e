"""How many processes train, who started them, and which one this is. It needs no torch."""

import functools
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar, cast

from bcus_zoo.errors import InputError

GRACE_SECONDS = 5
Workflow = TypeVar("Workflow", bound=Callable[..., Any])


@dataclass(frozen=True)
class Layout:
    """The processes of a run.

    Attributes:
        devices: Processes on each node.
        nodes: Machines.
        launcher: `torchrun` or `srun` if one started every process; `None` if the first starts the others.
        rank: This process's number among all, from 0.
        local_rank: Its number on its node.
    """

    devices: int = 1
    nodes: int = 1
    launcher: str | None = None
    rank: int = 0
    local_rank: int = 0

    @property
    def processes(self) -> int:
        return self.devices * self.nodes

    @property
    def sharing_cores(self) -> int:
        """Among how many processes this one's cores are divided. srun gives each task its own."""
        return 1 if self.launcher == "srun" else self.devices

    def refuse(self, message: str) -> NoReturn:
        """Raise in one process of the node, for what they all find before they have met."""
        if self.local_rank:
            leave_quietly()
        raise InputError(message)


def leave_quietly() -> NoReturn:
    """Fail without a word, but not at once: the launcher would kill the process that is telling why."""
    time.sleep(GRACE_SECONDS)
    raise SystemExit(1)


def find_layout(devices: int | None = None, num_nodes: int | None = None) -> Layout:
    """What was asked for, completed from and checked against what a launcher started."""
    for name, count in (("devices", devices), ("num_nodes", num_nodes)):
        if count is not None and (not hasattr(count, "__index__") or count < 1):
            raise InputError(
                f"{name} is {count!r}. Make it a count, 1 or more; CUDA_VISIBLE_DEVICES chooses which GPUs."
            )
    asked = Layout(int(devices or 1), int(num_nodes or 1))
    # Unless asked to work together, srun's tasks are jobs of their own, such as one for each fold.
    started = _by_torchrun() or (_by_srun() if asked.processes > 1 else None)
    if started is None:
        if asked.nodes > 1:
            raise InputError("--num-nodes needs its processes started on every node, by torchrun or srun.")
        return asked
    if devices not in (None, started.devices) or num_nodes not in (None, started.nodes):
        started.refuse(
            f"{started.launcher} started {started.devices} process(es) on each of {started.nodes} node(s). "
            f"Give --devices {started.devices} --num-nodes {started.nodes}, or start one for each device."
        )
    return started


def _by_torchrun() -> Layout | None:
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return None
    return _started("torchrun", "WORLD_SIZE", "GROUP_WORLD_SIZE", "RANK", "LOCAL_RANK")


def _by_srun() -> Layout | None:
    # SLURM_NTASKS is set in a batch script too, where nothing has started the other tasks.
    if os.environ.get("SLURM_STEP_NUM_TASKS", "1") == "1":
        return None
    return _started("srun", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_NUM_NODES", "SLURM_PROCID", "SLURM_LOCALID")


def _started(launcher: str, *variables: str) -> Layout:
    processes, nodes, rank, local_rank = (int(os.environ[name]) for name in variables)
    layout = Layout(processes // nodes, nodes, launcher, rank, local_rank)
    if processes % nodes:
        layout.refuse(f"{launcher} started {processes} processes on {nodes} nodes. Start as many on each.")
    return layout


def led_by_first_process(workflow: Workflow) -> Workflow:
    """Only the first process runs the workflow. The others help it to train, and then return `None`."""

    @functools.wraps(workflow)
    def run(*arguments: Any, **options: Any) -> Any:
        layout = find_layout(options.get("devices"), options.get("num_nodes"))
        if layout.processes == 1:
            return workflow(*arguments, **options)
        from bcus_zoo.workflows.team import team_of

        with team_of(layout, options.get("device", "auto")) as team:
            return team.follow() if layout.rank else workflow(*arguments, **options)

    return cast(Workflow, run)
