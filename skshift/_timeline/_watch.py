"""The scores of one node: fitted once on the reference, and read in every later period."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skshift._comparison import Study
from skshift._data import Bools, Column, Floats, Ints, Name, Names, Parents, Profile
from skshift._independence import deviations
from skshift._learners import Formula, Identity, Predictor, fit_identity, is_exact
from skshift._numerics import FoldedRows
from skshift._timeline._changes import NodeSeries
from skshift._timeline._gauge import Gauge, GaugeReading, GaugeRows
from skshift._timeline._parents import SeenValues
from skshift._timeline._responses import (
    DEPENDENCE,
    LOCATION,
    MISSINGNESS,
    MIX,
    NEW,
    ODD,
    SCALE,
    SHAPE,
    Logarithms,
    NumberResponses,
    RowResponses,
    StateResponses,
    has_many_rows,
    period_parts,
    prefers_logarithm,
    state_codes,
)
from skshift._timeline._rows import PeriodRows
from skshift._timeline._variation import Aspect, ScoreSeries

#: The fewest periods with rows whose spread can say anything: it has two degrees of freedom.
MIN_PERIODS = 3
#: The share of a node's evidence that goes to each kind of change, as far as the node has it.
#: Halving one costs about 0.15 standard deviations of the smallest change that is found.
_KIND_SHARES = {
    LOCATION: 0.6,
    MIX: 0.6,
    SCALE: 0.15,
    DEPENDENCE: 0.15,
    MISSINGNESS: 0.1,
    SHAPE: 0.1,
}
#: A state that the reference never showed has this much of the weight of one that it did.
_UNSEEN_WEIGHT = 0.2
#: A node is tested in a period if the reference speaks for at least this share of its rows. With
#: less, a verdict would be about a few rows at the edge of the reference.
_COMPARABLE = 0.5
#: A node is tested if the reference has this many rows more than the basis has terms.
_SPARE_ROWS = 4
#: A value is wild if it lies this many of the reference's ranges from its period's median. A level
#: holds such values in, so they are counted apart. Less would count the far rows of long tails.
_WILD = 10
#: New categories that a detail names.
_NAMED_LEVELS = 3


class NodeReading(NamedTuple):
    """One reading for each gauge of a node, or None; why it is untestable; and a remark."""

    gauges: tuple[GaugeReading | None, ...]
    obstacle: str = ""
    remark: str = ""


class _ColumnWatch:
    """One column given its parents: a gauge of its states, and one of its ordinary numbers."""

    def __init__(
        self, study: Study, name: Name, given: Names, periods: Ints, phases: Floats
    ) -> None:
        child, parents = study.columns[name], [study.columns[parent] for parent in given]
        rows = FoldedRows(study.samples.weights, study.folds, study.seed)
        self.name, self._given, self._levels = name, given, child.levels
        self._numbers: NumberResponses | None = None
        self._formula: Formula | Predictor | None = None
        self._special, named = np.empty(0), (MIX, MIX, MISSINGNESS)
        self._logarithms = Logarithms((None,) * (1 + len(given)))
        self.is_exact, number_rows = False, None
        if not child.is_categorical:
            child, number_rows = self._fit_numbers(study, child, parents, rows, periods, phases)
            named = LOCATION, MISSINGNESS if self._has_ordinary else LOCATION, SHAPE
            labels = [None if np.isnan(value) else value for value in self._special.tolist()]
            child = Column(name, self._states(child.values), (*labels, "other values"))
        # A formula that gives every row holds anywhere, so nothing is conditioned on.
        is_rule = isinstance(self._formula, Identity | Formula)
        self.is_exact = is_rule and self._special.tolist() == [0] and not self._has_ordinary
        if self.is_exact:
            parents = []
        self._seen = [SeenValues.of(parent) for parent in parents]

        self._responses = StateResponses(child, named, parents, rows, periods)
        self._states_given = len(parents) if len(self._responses.kinds) > 2 else 0
        parents = parents[: self._states_given]
        found = self._responses(child.values, [p.values for p in parents], in_reference=True)
        kinds, details = self._responses.kinds, self._responses.details
        state_rows = GaugeRows(found, parents, rows.weights, periods, phases)
        self.gauges = [Gauge(state_rows, kinds, details, has_many_rows(period_parts(periods)))]
        self.is_testable = len(periods) >= self.gauges[0].n_terms + _SPARE_ROWS
        if self._numbers is not None and number_rows is not None:
            numbers = self._numbers
            gauge = Gauge(
                number_rows, numbers.kinds, numbers.details, numbers.centred, numbers.optimism
            )
            self.gauges.append(gauge)
            self.is_testable &= len(number_rows.weights) >= gauge.n_terms + _SPARE_ROWS

    def _fit_numbers(
        self,
        study: Study,
        child: Column,
        parents: Sequence[Column],
        rows: FoldedRows,
        periods: Ints,
        phases: Floats,
    ) -> tuple[Column, GaugeRows | None]:
        """Return the child less any formula, and the rows of its ordinary values if it has such."""
        function = study.learners.of(child.name).formula
        if self._formula is None and parents and function is not None:
            self._formula = Formula(function, child, parents)
        elif self._formula is None and parents:
            identity = fit_identity(child, parents)
            self._formula = identity if identity and identity.holds(child, parents) else None
        departures = child.with_values(self._less_formula(child, parents))
        y, missing = departures.values, departures.missing

        distinct = np.unique(y[~missing])
        atoms = distinct if len(distinct) <= 2 else np.array(Profile.of(y).atoms)
        self._special = np.append(atoms, [np.nan] * bool(missing.any()))
        self._has_ordinary = len(distinct) > len(atoms)
        self._reach = _WILD * np.ptp(distinct) if self._has_ordinary else np.inf
        ordinary = np.flatnonzero(self._states(y) == len(self._special))
        parts = period_parts(periods[ordinary])
        if len(parts) < MIN_PERIODS or not np.ptp(y[ordinary]):
            return departures, None
        inputs = [parent.take(ordinary) for parent in parents]
        numbers = NumberResponses(departures.take(ordinary), inputs, rows.take(ordinary), parts)
        if parents and self._formula is None and is_exact(y[ordinary], numbers.held_out):
            self._formula = numbers.predictor
            return self._fit_numbers(study, child, parents, rows, periods, phases)
        if not has_many_rows(parts) and y[ordinary].min() > 0:
            # Single rows are neither averaged nor held in, so their own scale must tame them.
            columns = [departures.take(ordinary), *inputs]
            logarithms = Logarithms.of(columns)
            taken = zip(columns, logarithms([c.values for c in columns]), strict=True)
            logged, *given = (column.with_values(x) for column, x in taken)
            rival = NumberResponses(logged, given, rows.take(ordinary), parts)
            if prefers_logarithm(y[ordinary], numbers.held_out, rival.held_out):
                numbers, inputs, self._logarithms = rival, given, logarithms
        self._numbers = numbers
        if len(parents) > 1:
            # The fitted mean stands in for what the parents do together.
            inputs.append(Column(None, numbers.expect([x.values for x in inputs], len(ordinary))))
        responses = RowResponses(numbers.reference)
        weights = rows.weights[ordinary]
        return departures, GaugeRows(
            responses, inputs, weights, periods[ordinary], phases[ordinary]
        )

    def _less_formula(self, child: Column, parents: Sequence[Column]) -> Floats:
        if self._formula is None:
            return child.values
        if isinstance(self._formula, Identity):
            expected = self._formula.expected(child, parents)
        else:
            expected = self._formula.predict([parent.values[None] for parent in parents])[0]
        found = deviations(child.values, expected)
        # Where a missing parent leaves an exact formula undefined, the child cannot depart from it.
        is_rule = self.is_exact or isinstance(self._formula, Identity)
        return np.where(np.isnan(expected), 0.0, found) if is_rule else found

    def _states(self, values: NDArray[Any]) -> Ints:
        if self._levels is not None:
            return values
        return state_codes(values, self._special, self._has_ordinary)

    def _comparable(self, parents: Parents, weights: Floats) -> tuple[Bools, str]:
        """The rows whose parents the reference speaks for, and why they are too few if they are."""
        lacking = [seen.lacks(x) for seen, x in zip(self._seen, parents, strict=False)]
        if not lacking:
            return np.ones(len(weights), dtype=bool), ""
        for k, surging in enumerate(self.gauges[-1].surges(parents)):
            lacking[k] = lacking[k] | surging
        kept = ~np.any(lacking, axis=0)
        if weights @ kept >= _COMPARABLE * weights.sum():
            return kept, ""
        parent = self._given[int(np.argmax(np.array(lacking) @ weights))]
        return (
            kept,
            f"the reference lacks the values of {parent!r} in {1 - kept.mean():.0%} of rows",
        )

    def read(self, rows: PeriodRows, reference: Study) -> NodeReading:
        child, *given = (
            reference.columns[name].with_values(rows.known[name])
            for name in (self.name, *self._given)
        )
        kept, obstacle = self._comparable([parent.values for parent in given], rows.weights)
        if obstacle or not self.is_testable:
            obstacle = obstacle or "the reference has too few rows for so many parents"
            return NodeReading((None,) * len(self.gauges), obstacle)
        y, parents = self._less_formula(child, given)[kept], [p.values[kept] for p in given]
        weights, phases, states = rows.weights[kept], rows.phases[kept], self._states(y)
        if self._levels is not None:
            states = np.where((states == NEW) & rows.columns[self.name].missing[kept], ODD, states)
        elif (ordinary := states == len(self._special)).any():
            states[ordinary & (np.abs(y - np.median(y[ordinary])) > self._reach)] = ODD
        inputs = parents[: self._states_given]
        readings = [self.gauges[0].read(self._responses(states, inputs), inputs, weights, phases)]
        ordinary = states == len(self._special)
        if self._numbers is None or not ordinary.any():
            padded = (*readings, None)[: len(self.gauges)]
            return NodeReading(padded, remark=self._remark(rows, states))
        y, *inputs = self._logarithms([values[ordinary] for values in (y, *parents)])
        weights = weights[ordinary]
        expected = self._numbers.expect(inputs, len(weights))
        responses = RowResponses(self._numbers(y, inputs, expected, weights))
        inputs += [expected] * (len(inputs) > 1)
        readings.append(self.gauges[1].read(responses, inputs, weights, phases[ordinary]))
        return NodeReading(tuple(readings), remark=self._remark(rows, states))

    def _remark(self, rows: PeriodRows, states: Ints) -> str:
        """Name what the period holds and the reference never did."""
        if not (states < 0).any():
            return ""
        column = rows.columns[self.name]
        if column.levels is None:
            if (states == ODD).any():
                return f"wild values in {np.mean(states == ODD):.1%} of rows"
            if column.missing.any() and not np.isnan(self._special).any():
                return f"missing in {column.missing.mean():.1%} of rows"
            return "new values" if self._formula is None else "departs from its formula"
        counts = Counter(column.values[rows.known[self.name] < 0].tolist())
        levels = [column.levels[code] for code, _ in counts.most_common()]
        names = ["missing values" if level is None else repr(level) for level in levels]
        more = f" and {len(names) - _NAMED_LEVELS:,} more" * (len(names) > _NAMED_LEVELS)
        return f"new: {', '.join(names[:_NAMED_LEVELS])}{more}"


class NodeWatch:
    """The gauges of a node's columns, each given some others."""

    def __init__(
        self, study: Study, periods: Ints, phases: Floats, views: Sequence[tuple[Name, Names]]
    ) -> None:
        self._columns = [_ColumnWatch(study, name, given, periods, phases) for name, given in views]
        self._gauges = [gauge for column in self._columns for gauge in column.gauges]

    def read(self, rows: PeriodRows, reference: Study) -> NodeReading:
        """A block is untestable only if all of its columns are."""
        found = [column.read(rows, reference) for column in self._columns]
        obstacle = found[0].obstacle if all(each.obstacle for each in found) else ""
        remark = "; ".join(dict.fromkeys(each.remark for each in found if each.remark))
        return NodeReading(tuple(g for each in found for g in each.gauges), obstacle, remark)

    def follows_formula(self, reading: NodeReading) -> bool:
        """Whether one formula of the parents gives the node in the reference and in this period."""
        return all(column.is_exact for column in self._columns) and not reading.remark

    def departure(self, reading: NodeReading) -> float:
        """The most standard deviations by which a score lies from the reference's."""
        pairs = zip(self._gauges, reading.gauges, strict=True)
        return max((gauge.departure(own) for gauge, own in pairs if own), default=0.0)

    def series(
        self, held: Bools, later: Sequence[NodeReading], whole: Sequence[bool]
    ) -> NodeSeries:
        """``held`` marks the reference's periods that have rows, and ``whole`` later ones."""
        usable = [ok and not reading.obstacle for reading, ok in zip(later, whole, strict=True)]
        scores = []
        for k, gauge in enumerate(self._gauges):
            own = [r.gauges[k] if ok else None for r, ok in zip(later, usable, strict=True)]
            scores += gauge.series(len(held), own)
        weights = [1.0 if s.values[s.in_reference].any() else _UNSEEN_WEIGHT for s in scores]
        kinds = np.array([score.aspect.kind for score in scores])
        totals = (kinds[:, None] == kinds) @ np.array(weights)
        shares = np.array([_KIND_SHARES[kind] for kind in kinds]) * weights / np.maximum(totals, 1)
        tested = np.append(held, usable).astype(bool)
        return NodeSeries(scores, shares / shares.sum(), tested)


def volume_series(totals: Floats, counts: Floats, tested: Bools, n_reference: int) -> NodeSeries:
    """The logarithm of each period's total weight. A count n has the sampling variance 1 / n."""
    totals, counts = np.where(tested, totals, np.nan), np.where(tested, counts, np.nan)
    aspect = Aspect(LOCATION, "", 0.5, 1.0, 0.0, np.empty(0))
    nothing = np.zeros((len(totals), 0), dtype=np.float32)
    table = np.array([np.log(totals), 1 / counts, counts, 0 * counts])
    series = ScoreSeries.of(aspect, n_reference, table, nothing)
    return NodeSeries([series], np.ones(1), tested)
