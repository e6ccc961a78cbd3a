"""Scenarios with targets: the one that a user states, and those at the values of two rows."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from skshift._data import Floats
from skshift._stress._describe import describe_scenario
from skshift._stress._features import FeatureTable, index_of
from skshift._stress._results import labelled, warn_if_unconverged
from skshift._stress._sample import StressSample
from skshift._stress._scenario import StressScenario
from skshift._stress._tails import quantile_reached
from skshift._stress._targets import StressRequest, grid_at, read_row, read_scenario, with_transform
from skshift._tilting import (
    REASONS,
    RowSource,
    Shortfall,
    Sweep,
    Tail,
    reconcile,
    sweep,
    why_infeasible,
)


def _further_columns(sample: StressSample) -> dict[Hashable, Any]:
    """Return what a target may name beside the columns: outcomes, and predictions."""
    models, outcomes = sample.models, sample.data.outcomes
    further: dict[Hashable, Any] = {} if outcomes is None else dict(outcomes.items())
    further |= zip(models.first.outputs.labels, models.first.outputs.values, strict=True)
    # A number is more likely meant for a column's position.
    further = {name: values for name, values in further.items() if isinstance(name, str)}
    further["prediction"] = models.first.outputs.values[-1]
    for name, explained in zip(models.names or (), models.explained, strict=False):
        further[name] = explained.outputs.values[-1]
    return further


def _table_for(sample: StressSample, request: StressRequest, phi: Any) -> FeatureTable:
    """Return the fitted table, with the further columns that a request names."""
    table = sample.table if phi is None else with_transform(sample.table, phi)
    absent = [n for n in request.names if isinstance(n, Hashable) and n not in table.frame]
    further = _further_columns(sample) if absent else {}
    if named := {name: pd.Series(further[name]) for name in absent if name in further}:
        table = table.with_columns(named)
    for role, names in request.by_role.items():
        table.require(names, f"`{role}`")
    return table


def _aims(solved: Sweep, source: RowSource, weights: Floats) -> Iterator[tuple[Any, ...]]:
    """Yield each quantity's name, target, what was reached and ξ, in the user's terms."""
    tilts = solved.tilts
    found = tilts.targets[0], tilts.achieved[0], tilts.xi[0]
    for quantity, target, achieved, xi in zip(solved.grid.quantities, *found, strict=True):
        name: Hashable = quantity.column if quantity.is_mean else str(quantity)
        if isinstance(quantity, Shortfall):
            name = f"{quantity.level} shortfall of {quantity.column}"
            target, achieved = quantity.stated(target), quantity.stated(achieved)
        elif isinstance(quantity, Tail):
            name, target = f"{quantity.level} quantile of {quantity.column}", quantity.cut
            achieved = quantile_reached(quantity, source.columns[quantity.column], weights)
        yield name, target, achieved, xi


def solve_scenario(sample: StressSample, request: StressRequest, phi: Any) -> StressScenario:
    """Solve one scenario, or say why it is infeasible."""
    table = _table_for(sample, request, phi)
    sample.graph.require_directed(request.names)
    source = sample.source(request.names, table)
    grid = read_scenario(request, source, sample.settings)
    grid = reconcile(grid, [one.values(source.columns) for one in grid.quantities], source.base)
    (solved,) = sweep(sample.inputs, source, [grid])
    if not solved.tilts.feasible[0]:
        raise ValueError(why_infeasible(source, grid))
    weights = solved.weights(source)
    names, *columns = zip(*_aims(solved, source, weights), strict=True)
    aims = pd.DataFrame(np.transpose(columns), index_of(names), ["target", "achieved", "xi"])
    return describe_scenario(
        sample, solved, weights, aims, list(dict.fromkeys(request.names)), table
    )


def compare_rows(sample: StressSample, a: Any, b: Any, names: Sequence[Hashable]) -> pd.DataFrame:
    """Return the influence with each feature's mean at the value of row a, and of row b."""
    rows = {
        side: read_row(sample.table, row, side, list(names)) for side, row in (("a", a), ("b", b))
    }
    sample = sample.without_metrics()
    panel, positions = sample.panel, sample.panel.positions("value")
    feature, score = np.indices((len(names), len(positions))).reshape(2, -1)
    keys = panel.owners(positions, "value", False) | panel.subjects(positions, "influence")
    table = {"feature": labelled(names, feature)}
    table |= {title: labelled(values, score) for title, values in keys.items()}
    for side, row in rows.items():
        found = [_influence_at(sample, name, row[name], positions) for name in names]
        table[f"value_{side}"] = pd.Series(np.fromiter(row.values(), object)[feature], dtype=object)
        for title in found[0]:
            table[f"{title}_{side}"] = pd.Series(np.concatenate([one[title] for one in found]))
    frame = pd.DataFrame(table)
    frame.insert(1 + len(keys), "difference", frame["influence_b"] - frame["influence_a"])
    return frame


def _influence_at(
    sample: StressSample, name: Hashable, value: Any, positions: list[int]
) -> dict[str, Any]:
    source = sample.source([name])
    (solved,) = sweep(
        sample.inputs, source, [grid_at(source.columns[name], value, sample.settings)]
    )
    warn_if_unconverged({name: [solved]})
    estimates = solved.estimates[positions, :, 0].T
    found = dict(zip(("influence", "low", "high"), estimates, strict=True))
    for title in ("achieved", "ess", "kl", "feasible", "shift_rows"):
        found[title] = getattr(solved.tilts, title).ravel().repeat(len(positions))
    found["ess"] = solved.ess[positions, 0]
    found["detail"] = np.array(REASONS)[solved.reasons[positions, 0]]
    return found
