"""Choosing the device and the precision."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch

from bcus_zoo.errors import InputError
from bcus_zoo.models.inference import cpu_has_bf16
from bcus_zoo.models.predicting import check_precision

MOST_WORKERS = 8


@dataclass(frozen=True)
class Hardware:
    device: str
    bf16: bool

    def __str__(self) -> str:
        return f"{self.device}, {'bf16' if self.bf16 else 'fp32'}"

    def workers(self, processes: int = 1) -> int:
        """Loader workers for each of the processes that share these cores. On a CPU the model needs them."""
        if self.device == "cpu":
            return 0
        from lightning.pytorch.utilities import suggested_max_num_workers

        return min(MOST_WORKERS, suggested_max_num_workers(processes))

    def trainer_options(self, devices: int = 1) -> dict[str, Any]:
        return {
            "accelerator": self.device,
            "devices": devices,
            "precision": "bf16-mixed" if self.bf16 else "32-true",
        }

    @contextmanager
    def running(self, network: Any) -> Iterator[None]:
        """Put a network on the device, for predictions inside the block."""
        network.to(self.device, memory_format=torch.channels_last)
        with torch.autocast(self.device, torch.bfloat16, enabled=self.bf16):
            yield


def pick_hardware(device: str = "auto", precision: str = "auto") -> Hardware:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    present = [name for name, there in available.items() if there]
    device = present[0] if device == "auto" else device
    if device not in present:
        raise InputError(f'There is no device "{device}" here. Choose auto or {" or ".join(present)}.')
    check_precision(str(precision))
    return Hardware(device, _has_bf16(device) if precision == "auto" else precision == "bf16")


def _has_bf16(device: str) -> bool:
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and cpu_has_bf16()
