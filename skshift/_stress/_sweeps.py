"""Working out every feature's scenarios, with a task for each feature.

``settings`` is the explainer, of which only the parameters are read.
"""

from collections.abc import Callable, Sequence
from typing import Any

from skshift._parallel import run_tasks
from skshift._stress._features import StressedFeature, TablePart
from skshift._stress._results import Sweeps
from skshift._stress._sample import StressSample
from skshift._tilting import GridSettings, RowSource, Sweep, SweepInputs, plan_grids, sweep


def sweep_features(
    settings: Any, sample: StressSample, features: Sequence[StressedFeature]
) -> Sweeps:
    """Plan each feature's targets, tilt the weights to each, and measure every score under them."""
    tasks = [
        (sample.table.subset([*feature.names, *sample.graph.parents(feature.names)]), feature)
        for feature in features
    ]
    found = _run(settings, _sweep_feature, tasks, sample.inputs, sample.settings)
    return {feature.name: group for feature, group in zip(features, found, strict=True)}


def sweep_again(settings: Any, sample: StressSample, solved: Sweeps) -> Sweeps:
    """Measure a sample's scores under the weights that are already solved."""
    tasks = [(sample.table.subset(group[0].grid.reads), group) for group in solved.values()]
    return dict(zip(solved, _run(settings, _measure_feature, tasks, sample.inputs), strict=True))


def _run(
    settings: Any, work: Callable[..., list[Sweep]], tasks: list[Any], *shared: Any
) -> list[list[Sweep]]:
    dispatch = {"n_jobs": settings.n_jobs, "verbose": settings.verbose}
    return run_tasks(work, tasks, shared=shared, description="features", **dispatch)


def _sweep_feature(
    inputs: SweepInputs, settings: GridSettings, table: TablePart, feature: StressedFeature
) -> list[Sweep]:
    source = RowSource(table.read(), inputs.base)
    return sweep(inputs, source, plan_grids(source, feature.moved, feature.held, settings))


def _measure_feature(inputs: SweepInputs, table: TablePart, solved: list[Sweep]) -> list[Sweep]:
    grids = [one.grid for one in solved]
    tilts = [one.tilts for one in solved]
    return sweep(inputs, RowSource(table.read(), inputs.base), grids, tilts)
