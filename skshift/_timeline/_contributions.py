"""What each mechanism contributed to a period's change from the reference, with intervals."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skshift._attribution import ROW_COUNT
from skshift._comparison import FitCache, Workers
from skshift._data import Floats, Ints, Name, Names, Samples
from skshift._independence import compare_linear_fits
from skshift._measures import Measure
from skshift._numerics import Estimate, effective_count, step_variance
from skshift._timeline._parents import SeenValues
from skshift._timeline._rows import PeriodRows, stacked
from skshift._timeline._shares import PeriodGame, PeriodShares
from skshift._unlabelled import Unlabelled
from skshift.graph import CausalGraph
from skshift.statistics import Statistic, read_statistic

#: The variation of contributions is measured on at most this many reference periods. Each costs as
#: much as a later period, and more would narrow intervals by under 4%.
_MEASURED_PERIODS = 32
#: A period's own sampling variance is averaged with the reference's, as if of this many rows.
_PRIOR_ROWS = 4
#: A mechanism that departs from the reference is fitted afresh on a period of this many rows. Fewer
#: would give a fit more error than keeping each row's rank under the old mechanism has.
_REFIT_ROWS = 50
#: Numbers are stranded if more than this share of a period's rows, plus this many over the
#: reference's rows, lie beyond its reach. So many may lie there by chance.
_STRANDED_SHARE, _STRANDED_ROWS = 0.01, 4
#: Contributions are marked as extrapolated if more than this share of the rows is stranded. It
#: changes no value. Less would mark the tail of every shifted parent.
_MARKED_SHARE = 0.05
#: Rows of each sample that say whether one line fits both. More would see slighter curves.
_LINEAR_ROWS = 4_000


@dataclass(frozen=True, eq=False)
class PeriodContributions:
    """A period's statistic, and by name the ``table`` of attribution, low and high.

    A value that is an estimate, since the period lacks outcomes, has ``limits``.
    """

    value: float
    table: Floats
    extrapolated: frozenset[Name] = frozenset()
    limits: tuple[float, float] | None = None

    def estimated_by(self, found: Unlabelled | None, confidence: float) -> "PeriodContributions":
        if found is None:
            return self
        return replace(self, value=found.value, limits=found.limits(confidence))


def of_empty_period(names: Names, reference_value: float) -> PeriodContributions:
    """An empty period's total is 0, all owing to its row count. It has no other statistic."""
    table = np.full((len(names), 3), np.nan)
    if ROW_COUNT not in names:
        return PeriodContributions(np.nan, table)
    table[:, 0] = [-reference_value if name == ROW_COUNT else 0.0 for name in names]
    return PeriodContributions(0.0, table)


class _Stranded(NamedTuple):
    """Where a period's parents leave the reference, by the members of each factor.

    No fit reaches a new level, nor a new number unless the factor is ``linear``. ``levels`` lists
    the parents with the first, and ``values`` those with either. The ``marked`` nodes have
    contributions that rest on such rows.
    """

    levels: dict[Names, list[SeenValues]]
    values: dict[Names, list[SeenValues]]
    linear: list[Names]
    marked: set[Name]


class Contributions:
    """Shares out each period's change among the ancestors of the target.

    A node's contribution is its Shapley value in the period's game, less that in the same game with
    the reference's own rows as the period. What the mechanisms misfit cancels in that difference.
    """

    def __init__(
        self,
        cache: FitCache,
        graph: CausalGraph,
        statistic: Statistic,
        target: Name,
        invariant: Collection[Name],
        whole: PeriodRows,
        periods: Sequence[PeriodRows],
        confidence: float,
    ) -> None:
        """``periods`` are those of the reference's that are whole."""
        study = self._study = cache.study
        if study.columns[target].missing.all():
            raise ValueError(f"The target {target!r} is missing in every row of the reference.")
        self._statistic, self._target, self._confidence = statistic, target, confidence
        # A divergence sets its bins and its bias by both samples, and is bound to each period anew.
        self._graph, self._compares = graph, statistic == read_statistic("kl")
        self._measure, self._summaries = self._bind(periods[-1])
        nodes = study.ancestry(graph, self._measure.columns)
        self._players = tuple(node for node in nodes if node not in invariant)
        self._adds_up = len(self._players) == len(nodes)
        self.names = (*self._players, *[ROW_COUNT] * self._measure.is_total)
        total = float(np.mean([rows.weights.sum() for rows in periods]))
        self._game = PeriodGame.of(
            cache,
            {node: study.factorisation(graph, node) for node in nodes},
            self._measure,
            total,
            float(np.median([len(rows) for rows in periods])),
        )
        self._seen = {name: SeenValues.of(column) for name, column in study.columns.items()}
        self.value = self._observe(whole, self._measure, self._summaries, total)[0]
        if not np.isfinite(self.value):
            raise ValueError(f"`statistic` is {self.value} in the reference.")

        self._n_periods = len(periods)
        self._measure_variation(
            whole, periods[:: -(-len(periods) // _MEASURED_PERIODS)], cache.workers
        )

    def _measure_variation(
        self, whole: PeriodRows, periods: Sequence[PeriodRows], workers: Workers
    ) -> None:
        """Play the game for the whole reference, and for each of these periods of it."""
        tasks = [(whole, self._game.total, True)]
        tasks += [(rows, rows.weights.sum(), False) for rows in periods]
        small = self._study.is_small(len(tasks))
        base, *each = workers.run(Contributions._play, tasks, (self,), "Reference periods", small)
        assert base.of_fits is not None
        self._baseline, self._of_fits = np.nan_to_num(base.of_rows.values), base.of_fits
        values, variances, _ = np.array([shares.of_rows for shares in each]).swapaxes(0, 1)
        valued = np.isfinite(values).all(axis=1)
        self._freedom = max(int(valued.sum()) - 1, 1)
        self._between = self._sampling = self._by_row = np.full(len(self.names), np.nan)
        if valued.sum() > 1:
            sizes = np.array([effective_count(rows.weights) for rows in periods])[valued, None]
            self._sampling = variances[valued].mean(axis=0)
            self._by_row = np.mean(sizes * variances[valued], axis=0)
            spread = np.sum((values[valued] - self._baseline) ** 2, axis=0) / self._freedom
            self._between = np.maximum(spread - self._sampling, 0)

    def _play(self, rows: PeriodRows, total: float, closely: bool) -> PeriodShares:
        return self._game.play(rows, self._measure, self._players, total, {}, {}, closely)

    def _both(self, rows: PeriodRows) -> Samples:
        old = self._study.samples.weights
        weights = np.append(old, rows.weights / rows.weights.mean())
        return Samples(np.arange(len(weights)) >= len(old), weights, None, ("reference", "period"))

    def _bind(self, rows: PeriodRows) -> tuple[Measure, Floats]:
        """The statistic's measure for the reference and these rows, and the former's summaries."""
        columns = {
            name: stacked(old, rows.columns[name]) for name, old in self._study.columns.items()
        }
        samples = self._both(rows)
        # A score must be defined in each sample that it is bound to, which a period need not grant.
        if not self._compares:
            samples = replace(samples, is_new=np.zeros(len(samples.is_new), dtype=bool))
        measure = self._statistic.bind(columns[self._target], columns, samples)
        old = [columns[name].values[: self._study.n_rows] for name in measure.columns]
        return measure, _summarise(measure, old, self._study.samples.weights)

    def _observe(
        self, rows: PeriodRows, measure: Measure, reference: Floats, total: float
    ) -> tuple[float, float]:
        """The statistic of the reference, for one period if it is a total, and of these rows."""
        own = _summarise(measure, [rows.columns[n].values for n in measure.columns], rows.weights)
        values = measure.finish(np.array([reference, own]), np.array([False, True]))[:, 0]
        old, new = values * np.array([self._game.total, total]) ** measure.is_total
        return float(old), float(new)

    def _is_linear(self, rows: PeriodRows, names: Names) -> bool:
        """Whether the first of these columns is linear in the others, in both samples."""
        n_old = self._study.n_rows
        kept: Ints = np.append(
            np.arange(0, n_old, 1 + n_old // _LINEAR_ROWS),
            n_old + np.arange(0, len(rows), 1 + len(rows) // _LINEAR_ROWS),
        )
        child, *parents = (
            stacked(self._study.columns[n], rows.columns[n]).take(kept) for n in names
        )
        return not np.isnan(compare_linear_fits(child, parents, self._both(rows).take(kept)))

    def _stranded(self, rows: PeriodRows, exact: Collection[Name]) -> _Stranded:
        chance = _STRANDED_SHARE + _STRANDED_ROWS / self._study.n_rows
        shares = {name: seen.lacks(rows.known[name]).mean() for name, seen in self._seen.items()}
        found = _Stranded({}, {}, [], set())
        for factor in self._game.model.conditionals:
            seen = [self._seen[name] for name in factor.parents if factor.node not in exact]
            levels = [s for s in seen if s.counts is not None and shares[s.name]]
            numbers = [s for s in seen if s.counts is None and shares[s.name] > chance]
            if any(shares[s.name] > _MARKED_SHARE for s in levels + numbers):
                found.marked.update([factor.node, *self._graph.ancestors(factor.node)])
            if numbers and self._is_linear(rows, (*factor.members, *factor.parents)):
                numbers = []
                is_users = self._study.learners.is_users(factor.members[0])
                found.linear.extend([] if is_users else [factor.members])
            found.levels[factor.members], found.values[factor.members] = levels, levels + numbers
        return found

    def _placed(self, names: Names, estimate: Estimate) -> Estimate:
        """An estimate for some of the players, with an exact 0 for the others."""
        placed = Estimate.exact(np.zeros(len(self.names)))
        places = [self.names.index(name) for name in names]
        for whole, part in zip(placed, estimate, strict=True):
            whole[places] = part
        return placed

    def _estimate(self, shares: PeriodShares, size: float, gap: float) -> Estimate:
        """The contributions, with the variance τ² + the period's sampling error + the fits'.

        τ² is what the reference's periods vary by beyond their sampling error. It was measured
        together with that error, so both have the few degrees of freedom of those periods.
        """
        plays = np.array([name in shares.names for name in self.names])
        own = self._placed(shares.names, shares.of_rows)
        fits = (
            self._of_fits if shares.of_fits is None else self._placed(shares.names, shares.of_fits)
        )
        sampling = _PRIOR_ROWS * self._by_row / size + (size - 1) * own.variances
        sampling = plays * sampling / (_PRIOR_ROWS + size - 1)
        # Folds of whole periods already show the period effects in the reference's mean.
        between = (
            plays * self._between * (1 + (self._study.samples.groups is None) / self._n_periods)
        )
        measured = np.minimum(sampling, self._sampling)
        freedom = np.full(len(plays), float(self._freedom))
        estimate = Estimate(own.values - plays * self._baseline, between + measured, freedom)
        estimate = estimate.widened(sampling - measured, own.freedom)
        steps = np.array([step_variance(gap, sd) for sd in np.sqrt(estimate.variances)])
        return estimate.widened(plays * fits.variances, fits.freedom).widened(steps)

    def of_period(
        self, rows: PeriodRows, departing: Collection[Name], exact: Collection[Name]
    ) -> PeriodContributions:
        """``departing`` nodes seem to have changed, and ``exact`` ones follow their formulas."""
        measure, reference, total = self._measure, self._summaries, rows.weights.sum()
        old_columns = self._study.columns
        has_new_levels = any(
            rows.columns[n].levels != old_columns[n].levels for n in measure.columns
        )
        if has_new_levels or self._compares:
            measure, reference = self._bind(rows)
        old, value = self._observe(rows, measure, reference, total)
        if not np.isfinite(value):
            return PeriodContributions(np.nan, np.full((len(self.names), 3), np.nan))

        # 1. Play the game. A node whose formula gives every row has nothing to contribute.
        players = tuple(node for node in self._players if node not in exact)
        refitted = [node for node in players if node in departing and len(rows) >= _REFIT_ROWS]
        stranded = self._stranded(rows, exact)
        game = self._game.straightened(stranded.linear)
        own = game.refit(rows, refitted, measure)
        closely = bool(stranded.marked) or any(node in departing for node in players)
        shares = game.play(rows, measure, players, total, own, stranded.values, closely)
        estimate = self._estimate(shares, effective_count(rows.weights), measure.gap)

        # 2. Simulation leaves a little of the change over, which goes to the least certain values.
        values, weights = estimate.values, np.nan_to_num(estimate.variances)
        weights = weights if weights.any() else np.abs(values)
        if self._adds_up and weights.any():
            values = values + (value - old - values.sum()) * weights / weights.sum()
        limits = estimate._replace(values=values).limits(self._confidence)
        readings = [estimate.values]

        # 3. Beyond the reference's numbers, nothing tells a curve from a change of mechanism. The
        #    intervals also hold the reading in which its fit carries on there.
        if stranded.levels != stranded.values:
            other = game.play(rows, measure, players, total, own, stranded.levels, closely=False)
            readings.append(self._estimate(other, effective_count(rows.weights), 0.0).values)
        moves = np.vstack([values, *readings]) - values
        limits += moves.min(axis=0), moves.max(axis=0)
        table = np.column_stack([values, limits.T])
        return PeriodContributions(value, table, frozenset(stranded.marked))


def _summarise(measure: Measure, values: Sequence[Floats], weights: Floats) -> Floats:
    return measure.summarise([x[None] for x in values], weights[None] if np.ptp(weights) else None)
