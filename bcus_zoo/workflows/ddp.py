"""Lightning's DDP, for processes that have already met."""

import signal
import threading

import lightning as L
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy

from bcus_zoo.workflows.launch import Layout


class _KnownRanks(LightningEnvironment):
    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout = layout

    def global_rank(self) -> int:
        return self.layout.rank

    def local_rank(self) -> int:
        return self.layout.local_rank

    def node_rank(self) -> int:
        return self.layout.rank // self.layout.devices

    def teardown(self) -> None:
        """Lightning's removes WORLD_SIZE, which the next stage needs."""


class TeamStrategy(DDPStrategy):
    def __init__(self, layout: Layout, model: L.LightningModule) -> None:
        # Looking for unused parameters costs time at every step, and only a user's network can have any.
        is_ours = type(model).__module__.startswith("bcus_zoo.")
        super().__init__(cluster_environment=_KnownRanks(layout), find_unused_parameters=not is_ours)

    def _configure_launcher(self) -> None:
        """There is nothing to launch, and Lightning refuses its launcher in a notebook."""

    def on_train_start(self) -> None:
        # Lightning's handler starts a broadcast in the middle of another, and so hangs or aborts the run.
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
