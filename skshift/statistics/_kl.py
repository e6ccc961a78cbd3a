"""The divergence of the target's distribution from the old one."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from skshift._data import Column, Samples
from skshift._measures import Histogram, Measure
from skshift.statistics._base import Statistic


@dataclass(frozen=True)
class Divergence(Statistic):
    """KL(new ‖ old) of the target's own distribution, in nats."""

    @property
    def name(self) -> str:
        return "KL divergence"

    def bind(self, target: Column, columns: Mapping[Hashable, Column], samples: Samples) -> Measure:
        return Histogram(target, samples)
