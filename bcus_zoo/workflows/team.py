"""Several processes that train as one. The first leads: it alone reads, splits, decides and writes."""

import json
import pickle
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from typing import Any, NoReturn, Self

import cloudpickle
import torch
from torch import distributed as dist

from bcus_zoo.errors import InputError
from bcus_zoo.workflows.hardware import pick_hardware
from bcus_zoo.workflows.launch import Layout, leave_quietly
from bcus_zoo.workflows.meeting import launchers_store, own_followers, stop_waiting_for_gpus

STEP_TIMEOUT = timedelta(minutes=30)
# Between orders the leader may be checking 20,000 images, or writing a report.
ORDER_TIMEOUT = timedelta(days=365)
_current: list["Team"] = []


class Team:
    """This process's part in a run.

    Attributes:
        layout: The processes, and which this is.
        kept: What this process keeps from one order to the next.
    """

    def __init__(self, layout: Layout, device: str) -> None:
        self.layout, self.device = layout, device
        self.kept: dict[str, Any] = {}
        self._store: Any = None
        self._orders: Any = None  # a process group on the CPU, where waiting costs nothing
        self._followers: list[Any] = []
        self._failed = False
        self._at_end = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        # A follower that has gone by now takes nothing from the run.
        with self._at_end, suppress(RuntimeError):
            if self._orders is not None and not self._failed and not self.layout.rank:
                self._pass_on(None)

    def meet(self, store: dist.Store) -> None:
        layout, on_gpus = self.layout, self.device == "cuda"
        if on_gpus:
            torch.cuda.set_device(layout.local_rank)
        backend = "nccl" if on_gpus and dist.is_nccl_available() else "gloo"
        dist.init_process_group(
            backend, store=store, rank=layout.rank, world_size=layout.processes, timeout=STEP_TIMEOUT
        )
        self._at_end.callback(self._part)
        self._store, self._orders = store, dist.new_group(backend="gloo", timeout=ORDER_TIMEOUT)

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Have every process call `function(team, *arguments)`. Returns what the leader's call does."""
        # By value where it cannot be imported, as a subclass from a notebook or a script cannot.
        order = cloudpickle.dumps((function, arguments))
        if self._orders is None:
            store, self._followers = self._at_end.enter_context(own_followers(self.layout, self.device))
            self.meet(store)
        with self._failing_once():
            self._pass_on(order)
            return function(self, *arguments)

    def follow(self) -> None:
        """Carry out the leader's orders until its run is over."""
        with self._failing_once(), warnings.catch_warnings(action="ignore"):
            while (order := self._pass_on(None)) is not None:
                function, arguments = pickle.loads(order)
                function(self, *arguments)

    def _pass_on(self, order: bytes | None) -> bytes | None:
        carried = [order]
        dist.broadcast_object_list(carried, src=0, group=self._orders)
        return carried[0]

    def _part(self) -> None:
        if self._failed:
            stop_waiting_for_gpus()
        self._orders = None
        dist.destroy_process_group()

    @contextmanager
    def _failing_once(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._failed = True
            if isinstance(error, Exception):
                self._tell_the_first_failure(error)
            raise

    def _tell_the_first_failure(self, error: Exception) -> NoReturn:
        """One failure breaks every process's connection. Only the first says what went wrong."""
        is_plain = isinstance(error, InputError | OSError)
        own = self.layout.rank, is_plain, str(error) if is_plain else traceback.format_exc()
        try:
            rank, is_plain, text = json.loads(self._store.compare_set("failure", "", json.dumps(own)))
        except dist.DistError:  # the store has gone with the leader
            rank = 0
        if self.layout.launcher is not None:
            if rank != self.layout.rank:
                leave_quietly()
        elif self.layout.rank:
            raise SystemExit(1)  # the leader tells, since its caller may want to catch it
        elif rank:
            raise (InputError(text) if is_plain else RuntimeError(f"In process {rank}:\n{text}")) from None
        else:
            self._check_none_was_killed()
        raise error

    def _check_none_was_killed(self) -> None:
        time.sleep(0.5)  # a process's connections close before its end is known
        for rank, follower in enumerate(self._followers, 1):
            if (status := follower.poll()) is not None and status < 0:
                raise ChildProcessError(
                    f"Training process {rank} was killed by signal {-status}. If memory ran out, lower "
                    "--cache-gb or --workers. Add --resume to go on."
                ) from None


@contextmanager
def team_of(layout: Layout, device: str) -> Iterator[Team]:
    """The team at work, or else a new one. Processes of its own start with the first order."""
    if _current:
        yield _current[0]
        return
    with Team(layout, _checked_device(layout, device)) as team:
        if layout.launcher is not None:
            team.meet(launchers_store(layout))
        _current.append(team)
        try:
            yield team
        finally:
            _current.clear()


def _checked_device(layout: Layout, device: str) -> str:
    try:
        device = pick_hardware(device).device
    except InputError as error:
        layout.refuse(str(error))
    if device == "mps":
        layout.refuse("An Apple GPU trains in one process only. Leave out --devices.")
    if device == "cuda" and (present := torch.cuda.device_count()) < layout.devices:
        layout.refuse(
            f"{layout.devices} processes on a node need as many GPUs, and {present} can be seen. Use fewer, "
            "or under SLURM ask for --gpus-per-node, so that every task sees all of its node's."
        )
    if dist.is_initialized():
        layout.refuse(
            "torch.distributed is already in use here. Call torch.distributed.destroy_process_group() first."
        )
    return device
