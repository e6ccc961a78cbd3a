"""The attributor's parameters that shape an answer."""

from dataclasses import dataclass

from skshift._types import CountOrAuto


@dataclass(frozen=True)
class Settings:
    """Each is the attributor's parameter of that name."""

    method: str
    players: str
    interval: str | None
    confidence_level: float
    n_draws: CountOrAuto
    max_coalitions: CountOrAuto
    n_resamples: int

    @property
    def mends_learners(self) -> bool:
        """Whether the default ladder fits what a user's regressor leaves."""
        return self.method == "auto"
