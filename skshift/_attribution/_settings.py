"""The attributor's parameters that shape an answer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """Each is the attributor's parameter of that name."""

    method: str
    players: str
    interval: str | None
    confidence_level: float
    n_draws: int | str
    max_coalitions: int | str
    n_resamples: int
