"""Which picture shows a stress test best, and what its report says of how it was made."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from skshift._stress._causes import absence_note
from skshift._stress._results import Sweeps
from skshift._stress._sample import StressSample
from skshift._stress._scenario import StressScenario
from skshift.display import (
    StressCurveDisplay,
    StressImageDisplay,
    StressMapDisplay,
    StressRankingDisplay,
    write_stress_report,
)

_THROUGH_GRAPH = (
    "Each stress changes one mechanism of the graph: the feature's causes stay as they are, and "
    "its effects follow. The results are those of such a change if the graph omits no common cause."
)
_BY_RANKS = "Numeric features are tilted by their ranks, so no few extreme rows can meet a target."


def choose_display(sweeps: Sweeps, has_images: bool) -> Any:
    """Maps for images; else curves or, if all grids are joint, a map of two axes or a ranking."""
    if has_images:
        return StressImageDisplay
    n_axes = min(len(group[0].grid.moved) for group in sweeps.values())
    return {1: StressCurveDisplay, 2: StressMapDisplay}.get(n_axes, StressRankingDisplay)


def _named(scenarios: Any) -> dict[Any, StressScenario]:
    """Read scenarios by their headings, or number them."""
    if isinstance(scenarios, Mapping):
        named = dict(scenarios)
    else:
        listed = [scenarios] if isinstance(scenarios, StressScenario) else scenarios or []
        named = dict(enumerate(listed, start=1))
    for name, scenario in named.items():
        if not isinstance(scenario, StressScenario):
            raise TypeError(
                "`scenarios` must hold results of `stress`, `worst_case` or `breaking_point`, but "
                f"{name!r} is a {type(scenario).__name__}."
            )
    return named


def write_report(
    explainer: Any,
    sample: StressSample,
    path: str | PathLike[str] | None,
    scenarios: Any,
    title: str | None,
) -> str | None:
    inputs = sample.inputs
    level = inputs.confidence_level if inputs.interval else None
    notes = [_BY_RANKS] if sample.settings.ranked else []
    if absent := sample.graph.absent(explainer.n_missing_.index):
        notes.append(absence_note(absent))
    through_graph = "" if sample.graph.graph is None else _THROUGH_GRAPH
    return write_stress_report(
        explainer, path, len(inputs.base), level, _named(scenarios), through_graph, notes, title
    )
