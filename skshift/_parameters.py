"""Checks of the estimators' plain parameters."""

from collections.abc import Collection, Hashable
from numbers import Integral, Real
from typing import Any


def check_choice(name: str, value: Any, choices: Collection[str | bool | None]) -> None:
    if not isinstance(value, Hashable) or value not in choices:
        raise ValueError(f"`{name}` must be one of {list(choices)}, but is {value!r}.")


def check_fraction(name: str, value: Any, below: float = 1) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < below:
        raise ValueError(f"`{name}` must lie strictly between 0 and {below}, but is {value!r}.")


def check_count(name: str, value: Any, least: int, most: int, auto: bool = False) -> None:
    """Refuse all but a whole number within the limits or, with ``auto``, the word "auto"."""
    if auto and isinstance(value, str) and value == "auto":
        return
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        wanted = f"a whole number from {least:,} to {most:,}" + (" or 'auto'" if auto else "")
        raise ValueError(f"`{name}` must be {wanted}, but is {value!r}.")
