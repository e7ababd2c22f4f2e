"""The check on settings that are chosen by name."""

from collections.abc import Collection

from bcus_zoo.errors import InputError


def require_choice(setting: str, value: object, valid: Collection[str]) -> None:
    if not isinstance(value, str) or value not in valid:
        raise InputError(f"{setting}={value!r} is unknown. Choose from: {', '.join(valid)}.")
