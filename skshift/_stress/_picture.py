"""Which picture shows a stress test best."""

from typing import Any

from skshift._stress._results import Sweeps
from skshift.display import (
    StressCurveDisplay,
    StressImageDisplay,
    StressMapDisplay,
    StressRankingDisplay,
)


def choose_display(sweeps: Sweeps, has_images: bool) -> Any:
    """Maps for images; else curves or, if all grids are joint, a map of two axes or a ranking."""
    if has_images:
        return StressImageDisplay
    n_axes = min(len(group[0].grid.moved) for group in sweeps.values())
    return {1: StressCurveDisplay, 2: StressMapDisplay}.get(n_axes, StressRankingDisplay)
