"""A figure with its interval, or the reason why there is none."""

from dataclasses import dataclass
from typing import Any

LEVEL = 0.95


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. Whatever is `None` is explained by `reason`."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    reason: str | None = None

    def to_dict(self) -> dict[str, Any]:
        numbers = {"value": self.value, "low": self.low, "high": self.high}
        plain = {name: None if number is None else float(number) for name, number in numbers.items()}
        return plain | ({"reason": self.reason} if self.reason else {})


def undefined(reason: str) -> Estimate:
    return Estimate(reason=reason)


def show(estimate: dict[str, Any]) -> str:
    """An estimate from `metrics.json`, in words."""
    if estimate["value"] is None:
        return f"undefined ({estimate['reason']})"
    if estimate["low"] is None:
        return f"{estimate['value']:.3f} (no interval: {estimate['reason']})"
    return f"{estimate['value']:.3f} ({estimate['low']:.3f} to {estimate['high']:.3f})"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
