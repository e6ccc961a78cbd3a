"""Working out every feature's scenarios, with a task for each feature.

``settings`` is the explainer, of which only the parameters are read.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from skshift._parallel import run_tasks
from skshift._scoring import Metric
from skshift._stress._features import FeatureTable, StressedFeature
from skshift._stress._results import Sweeps
from skshift._stress._sample import StressSample
from skshift._tilting import Sweep, SweepInputs, plan_grids, sweep


def sweep_features(
    settings: Any, sample: StressSample, features: Sequence[StressedFeature]
) -> Sweeps:
    """Plan each feature's targets, tilt the weights to each, and measure every score under them."""
    tasks = [(sample.table.subset(feature.names), feature) for feature in features]
    found = _run(settings, _sweep_feature, tasks, sample.inputs, settings.n_taus, settings.tail)
    return {feature.name: group for feature, group in zip(features, found, strict=True)}


def sweep_again(
    settings: Any, sample: StressSample, solved: Sweeps, metrics: Mapping[str, Metric]
) -> Sweeps:
    """Measure other metrics under the weights that are already solved."""
    inputs = replace(sample.inputs, scores=sample.bind(metrics))
    tasks = [
        (sample.table.subset(one.column for one in group[0].grid.quantities), group)
        for group in solved.values()
    ]
    return dict(zip(solved, _run(settings, _measure_feature, tasks, inputs), strict=True))


def _run(
    settings: Any, work: Callable[..., list[Sweep]], tasks: list[Any], *shared: Any
) -> list[list[Sweep]]:
    dispatch = {"n_jobs": settings.n_jobs, "verbose": settings.verbose}
    return run_tasks(work, tasks, shared=shared, description="features", **dispatch)


def _sweep_feature(
    inputs: SweepInputs, n_taus: int, tail: float, table: FeatureTable, feature: StressedFeature
) -> list[Sweep]:
    columns = table.columns(feature.names)
    moved = [columns[name] for name in feature.moved]
    held = [columns[name] for name in feature.held]
    return sweep(inputs, columns, plan_grids(moved, held, inputs.base, n_taus, tail))


def _measure_feature(inputs: SweepInputs, table: FeatureTable, solved: list[Sweep]) -> list[Sweep]:
    grids = [one.grid for one in solved]
    tilts = [one.tilts for one in solved]
    return sweep(inputs, table.columns(table.frame.columns), grids, tilts)
