"""What a stress test keeps of its data, so that later questions need neither X nor the model."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skshift._data import Column, Floats
from skshift._scoring import Metric, Responses, Score
from skshift._stress._arguments import FitArguments
from skshift._stress._features import FeatureTable, index_of
from skshift._stress._outputs import Outputs
from skshift._stress._predictions import Explained
from skshift._stress._results import warn_if_unconverged
from skshift._stress._scenario import StressScenario, describe_scenario
from skshift._stress._targets import grid_at, read_row, read_scenario, with_transform
from skshift._tilting import SweepInputs, greatest_factor, reconcile, sweep, why_infeasible


@dataclass(frozen=True, eq=False)
class StressSample:
    """Private copies of the rows, predictions and outcomes, with the settings at fit.

    The scores in ``inputs`` are the outputs, then the ``metrics`` if there is an outcome to score.
    """

    table: FeatureTable
    outputs: Outputs
    responses: Responses | None
    y: Any
    metrics: Mapping[str, Metric]
    inputs: SweepInputs

    @classmethod
    def of(
        cls,
        table: FeatureTable,
        data: FitArguments,
        explained: Explained,
        interval: str | None,
        confidence_level: float,
        seed: int,
    ) -> "StressSample":
        """Express each output, and each metric, as a function of the rows' weights."""
        outputs, responses, metrics = explained.outputs, explained.responses, explained.metrics
        base, clusters = data.base, data.clusters()
        y = None if responses is None else data.y
        scores: list[Score] = [*outputs.scores()]
        if y is not None:
            scores += _bind(metrics, y, responses, base)
        inputs = SweepInputs(base, scores, interval, confidence_level, seed, clusters)
        return cls(table, outputs, responses, y, metrics, inputs)

    @property
    def scored(self) -> list[str]:
        """The names of the metrics that were measured."""
        return list(self.metrics) if len(self.inputs.scores) > len(self.outputs.labels) else []

    def unstressed(self) -> Floats:
        return np.array([score.value(self.inputs.base) for score in self.inputs.scores])

    def bind(self, metrics: Mapping[str, Metric]) -> list[Score]:
        return _bind(metrics, self.y, self.responses, self.inputs.base)

    def scenario(self, means: Any, variances: Any, hold: Any, phi: Any) -> StressScenario:
        """Solve one scenario, or say why it is infeasible."""
        table = self.table if phi is None else with_transform(self.table, phi)
        base = self.inputs.base
        grid, columns = read_scenario(table, base, means, variances, hold)
        values = [quantity.values(columns) for quantity in grid.quantities]
        grid = reconcile(grid, values, base)
        (solved,) = sweep(self.inputs, columns, [grid])
        if not solved.tilts.feasible[0]:
            raise ValueError(why_infeasible(grid, values, base))
        weights = base * solved.factors(0, columns, greatest_factor(base))
        return describe_scenario(
            solved, weights, table, base, self.outputs, self.scored, self.unstressed()
        )

    def compare(self, a: Any, b: Any, names: list[Hashable]) -> pd.DataFrame:
        """Return the influence with each feature's mean at the value of row a, and of row b."""
        rows = {"a": read_row(self.table, a, "a", names), "b": read_row(self.table, b, "b", names)}
        labels = self.outputs.labels
        inputs = replace(self.inputs, scores=self.inputs.scores[: len(labels)])
        table = {
            "feature": index_of(names).repeat(len(labels)).array,
            "label": index_of(labels * len(names)).array,
        }
        for side, row in rows.items():
            found = [_influence_at(inputs, self.table.columns([n])[n], row[n]) for n in names]
            values = np.fromiter(row.values(), object).repeat(len(labels))
            table[f"value_{side}"] = pd.Series(values, dtype=object)
            for title in found[0]:
                table[f"{title}_{side}"] = np.concatenate([one[title] for one in found])
        frame = pd.DataFrame(table)
        frame.insert(2, "difference", frame["influence_b"] - frame["influence_a"])
        return frame


def _bind(
    metrics: Mapping[str, Metric], y: Any, responses: Responses | None, base: Floats
) -> list[Score]:
    if y is None or responses is None:
        raise ValueError("Performance needs y, and an estimator or y_pred, to be given to fit.")
    return [metric.bind_sample(y, responses, base, "these rows") for metric in metrics.values()]


def _influence_at(inputs: SweepInputs, column: Column, value: Any) -> dict[str, NDArray[Any]]:
    (solved,) = sweep(inputs, {column.name: column}, [grid_at(column, value)])
    warn_if_unconverged({column.name: [solved]})
    found = dict(zip(("influence", "low", "high"), solved.estimates[:, :, 0].T, strict=True))
    for title in ("achieved", "ess", "kl", "feasible"):
        found[title] = getattr(solved.tilts, title).ravel().repeat(len(inputs.scores))
    return found
