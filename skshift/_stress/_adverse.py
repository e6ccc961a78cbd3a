"""Scenarios without targets: the worst within a divergence, and the nearest that is too bad."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from skshift._data import Ints, as_names, read_columns
from skshift._numerics import joint_codes, quantile_bins
from skshift._scoring import PREDICT
from skshift._stress._describe import describe_scenario
from skshift._stress._features import index_of
from skshift._stress._panel import Entry
from skshift._stress._sample import StressSample
from skshift._stress._scenario import StressScenario
from skshift._tilting import AdverseSearch, Direction, Sweep, sweep

#: A limit in doc/stress.rst: the features of one search. It bounds only time and memory.
MAX_FEATURES = 500
#: Bins of the outcome, and of the error, within which a metric without a derivative is taken to
#: count rows alike. Each cell costs two calls of it, and coarser ones find a milder worst case.
_OUTCOME_BINS, _ERROR_BINS = 4, 16


def _alike(sample: StressSample, model: int) -> Ints:
    """Return cells of rows with like outcomes and like predictions."""
    explained, outcomes = sample.models.explained[model], sample.data.outcomes
    assert explained.responses is not None
    assert outcomes is not None
    responses, output = explained.responses, explained.outputs.values[-1]
    outcome = list(read_columns(outcomes).values())[-1]

    def binned(values: Any, n_bins: int) -> Ints:
        return quantile_bins(values, n_bins).searchsorted(values)

    if responses.classes is None and not outcome.is_categorical:
        errors = outcome.values - output
        return joint_codes([binned(outcome.values, _OUTCOME_BINS), binned(errors, _ERROR_BINS)])
    labels = [outcome.values, responses.answers.get(PREDICT, outcome.values)]
    n_bins = _ERROR_BINS if len(explained.outputs.labels) == 1 else 1
    return joint_codes([*(pd.factorize(one)[0] for one in labels), binned(output, n_bins)])


def _check_number(name: str, value: Any, least: float = -np.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) < np.inf:
        bound = "" if least == -np.inf else f" that is at least {least:g}"
        raise ValueError(f"`{name}` must be a finite number{bound}, but is {value!r}.")


@dataclass(frozen=True, eq=False)
class Adversary:
    """A search over some ``features`` for harm to the score at ``position`` in the panel."""

    sample: StressSample
    features: list[Hashable]
    position: int
    search: AdverseSearch

    @classmethod
    def of(cls, sample: StressSample, features: Any, model: Hashable) -> "Adversary":
        """Aim at the first metric of one model, over all rows."""
        if not sample.panel.positions("value", "performance", overall=True):
            raise ValueError(
                "A worst case or a breaking point is that of a metric, which needs y, and an "
                "estimator or y_pred, to be given to fit."
            )
        names = as_names(features)
        sample.table.require(names, "`features`")
        names = list(dict.fromkeys(names))
        if not 0 < len(names) <= MAX_FEATURES:
            raise ValueError(
                f"`features` must name from 1 to {MAX_FEATURES} columns, not {len(names):,}."
            )
        sample.graph.require_directed(names)
        which = sample.models.position(model)
        metric = next(iter(sample.models.explained[which].metrics))
        position = sample.panel.entries.index(Entry("performance", metric, which))
        search = AdverseSearch(
            sample.inputs,
            sample.source(names).columns,
            sample.graph.stages(names),
            sample.panel.scores[position],
            partial(_alike, sample, which),
        )
        return cls(sample, names, position, search)

    @property
    def metric(self) -> Hashable:
        return self.sample.panel.entries[self.position].name

    def _measure(self, direction: Direction, kl: float) -> Sweep:
        """Measure every score, and extend the metric's interval to where the true worst may lie.

        If a share s of the direction's variance is signal, the scenario does √s of the harm that
        the true direction would. The limit on the bad side allows for the rest.
        """
        (solved,) = sweep(self.sample.inputs, direction.source, [direction.within(kl)])
        estimates, share = solved.estimates.copy(), direction.signal_share()
        own = estimates[self.position, :, 0]
        if share > 0:
            loss = own[0] - self.sample.panel.baseline[self.position]
            bad_side = 1 if self.search.sign < 0 else 2
            bounds = self.sample.panel.scores[self.position].bounds
            own[bad_side] = np.clip(own[bad_side] + loss * (1 / np.sqrt(share) - 1), *bounds)
        return replace(solved, estimates=estimates)

    def _describe(
        self, direction: Direction, solved: Sweep, aim: tuple[Hashable, float, float], **more: Any
    ) -> StressScenario:
        name, target, achieved = aim
        values = {"target": [target], "achieved": [achieved], "xi": [solved.tilts.xi[0, 0]]}
        aims = pd.DataFrame(values, index_of([name], "aim"), dtype=float)
        weights = solved.weights(direction.source)
        sample = self.sample
        return describe_scenario(sample, solved, weights, aims, self.features, sample.table, **more)

    def worst_case(self, kl: Any) -> StressScenario:
        _check_number("kl", kl, least=0)
        direction, spent = self.search.worst(float(kl))
        solved = self._measure(direction, spent)
        reached = float(solved.tilts.kl[0])
        _, low, high = solved.estimates[self.position, :, 0]
        remarks = []
        if kl > 0 and not spent:
            remarks.append(f"No shift of these features was found that worsens {self.metric}.")
        elif kl > 0 and low <= self.sample.panel.baseline[self.position] <= high:
            remarks.append(
                f"The unstressed {self.metric} lies within the interval, so which features moved "
                "may be chance."
            )
        if spent and not np.isclose(reached, spent):
            remarks.append("All weight is on the worst rows before the divergence is spent.")
        return self._describe(direction, solved, ("kl", kl, reached), remarks=remarks)

    def breaking_point(self, value: Any) -> StressScenario:
        _check_number("value", value)
        search, direction = self.search, self.search.first()
        harm, kl = search.sign * float(value), np.inf
        if harm >= search.unstressed or np.isclose(harm, search.unstressed, 1e-12, 0):
            direction, kl = search.nearest(direction, harm)
        if kl == np.inf:
            raise ValueError(self._why_unreached(direction, float(value)))
        solved = self._measure(direction, kl)
        # If the harm here may be d more than it seems, the value is reached where it seems d less.
        found, *limits = search.sign * solved.estimates[self.position, :, 0]
        low, high = (
            np.nan if np.isnan(limit) else search.distance(direction, 2 * found - limit)
            for limit in sorted(limits, reverse=True)
        )
        aim = self.metric, value, search.sign * found
        return self._describe(direction, solved, aim, kl_interval=(low, high))

    def _why_unreached(self, direction: Direction, value: float) -> str:
        search = self.search
        now, worst = search.sign * search.unstressed, search.sign * search.reach(direction)
        reachable = f"reachable range is {min(now, worst):.6g} to {max(now, worst):.6g}"
        if search.sign * value < search.unstressed:
            return (
                f"Without any stress {self.metric} is {now:.6g}, which is already worse than "
                f"{value:.6g}. For a breaking point, its {reachable}."
            )
        return (
            f"No shift of these features was found that brings {self.metric} to {value:.6g}. While "
            f"enough rows carry the weight, its {reachable}."
        )
