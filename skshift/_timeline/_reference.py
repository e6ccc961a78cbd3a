"""Everything that is fitted on the reference, and the reading of a later period against it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from skshift._accounts import dates_and_identifiers, usual_neighbours
from skshift._attribution import ROW_COUNT
from skshift._comparison import DecisionRule, FitCache, LearnerChoice, Study, Workers
from skshift._data import Bools, Name, Names, Samples, read_columns
from skshift._numerics import effective_count
from skshift._timeline._changes import NodeSeries
from skshift._timeline._contributions import Contributions, PeriodContributions, of_empty_period
from skshift._timeline._coverage import Coverage
from skshift._timeline._naming import named_readings
from skshift._timeline._pairs import FeatureContributions, Pairing
from skshift._timeline._responses import period_parts
from skshift._timeline._rows import PeriodRows, PlacedRows, beyond_chance, twin_share
from skshift._timeline._watch import MIN_PERIODS, NodeReading, NodeWatch, volume_series
from skshift._types import Learner, MechanismsLike, TableLike
from skshift.graph import CausalGraph
from skshift.statistics import Statistic

#: From this many periods, folds are whole periods, so that no fit is chosen for following their
#: effects. Fewer folds could not judge a fit, and rows are dealt instead.
_FOLDED_PERIODS = 6
#: A mechanism gets a fit of its own in a period where a score is this many standard deviations from
#: the reference, or where that times an ancestor's reaches the second number. Less costs time; more
#: misplaces what a changed slope and a shifted parent do together, which grows with that product.
_DEPARTURE, _JOINT_DEPARTURE = 3.5, 20.0

Readings = tuple[NodeReading, ...]


@dataclass(frozen=True, eq=False)
class MonitorSettings:
    """The monitor's parameters as they were read. Without a ``target``, it only detects."""

    graph: CausalGraph | None
    target: Name | None
    statistic: Statistic
    regressor: Learner | None
    classifier: Learner | None
    mechanisms: MechanismsLike | None
    categorical: Names
    invariant: Names
    alpha: float
    confidence_level: float
    seed: int

    @property
    def outcomes(self) -> Names:
        """The target and any logged predictions, which follow from the features."""
        return () if self.target is None else (self.target, *self.statistic.logged)

    def set_aside(self, frame: pd.DataFrame, is_late: Bools) -> dict[Name, str]:
        """Without a graph: the reference's dates and identifiers, each with its reason."""
        kept = (*self.outcomes, *self.categorical, *self.statistic.reads(list(frame.columns)))
        free = [name for name in frame.columns if self.graph is None and name not in kept]
        return dates_and_identifiers(frame, free, is_late)


@dataclass(frozen=True, eq=False)
class PeriodRecord:
    """All that is kept of a period. Its size does not depend on the period's rows.

    ``size`` is their effective count and ``total`` their weight. ``n_repeated`` counts those that
    equal another, where chance does not explain it.
    """

    n_rows: int
    size: float
    total: float
    readings: tuple[NodeReading, ...]
    contributions: PeriodContributions | None
    is_partial: bool = False
    is_unfinished: bool = False
    n_repeated: int = 0


class Reference:
    """The schema, the scores of each watched node, and the model that contributions come from."""

    def __init__(
        self,
        settings: MonitorSettings,
        placed: PlacedRows,
        n_periods: int,
        source: TableLike,
        workers: Workers,
    ) -> None:
        rows, periods, phases = placed.rows, placed.periods, placed.phases
        parts = period_parts(periods)
        self.settings, self.n_periods = settings, n_periods
        self.aside = settings.set_aside(rows.frame, periods > np.median(np.unique(periods)))
        names = [name for name in rows.frame.columns if name not in self.aside]
        self.graph = graph = settings.graph or CausalGraph(nodes=names)
        columns = read_columns(rows.frame, names, settings.categorical, None, source)
        learners = LearnerChoice.read(
            settings.regressor, settings.classifier, settings.mechanisms, graph, columns
        )
        weights = rows.weights / rows.weights.mean() if np.ptp(rows.weights) else np.ones(len(rows))
        groups = periods.copy() if len(parts) >= _FOLDED_PERIODS else None
        samples = Samples(np.zeros(len(rows), dtype=bool), weights, groups)
        self.study = study = Study.of(columns, samples, graph, learners, settings.seed)

        self.coverage = Coverage.of([phases[part] for part in parts])
        self.twin_share = twin_share(placed.kinds)
        self.nodes = tuple(node for node in graph.nodes if node not in settings.invariant)
        self._neighbours = {} if settings.graph else usual_neighbours(study, settings.outcomes)
        self._watches = workers.run(
            NodeWatch,
            [(self._views(node),) for node in self.nodes],
            (study, periods, phases),
            "Fitting the reference",
            study.is_small(len(self.nodes)),
        )

        def take(part: slice) -> PeriodRows:
            own = {name: column.take(part) for name, column in study.columns.items()}
            known = {name: column.values for name, column in own.items()}
            return PeriodRows(own, known, rows.weights[part], phases[part])

        # The data may begin midway through a period, whose total is then no measure of the others.
        begins_late = self.coverage.begins_late(phases[parts[0]]) and len(parts) > MIN_PERIODS
        whole = parts[begins_late:]
        self._held = np.bincount(periods, minlength=n_periods) > 0
        self._sizes, self._totals = np.zeros((2, n_periods))
        for part in whole:
            self._sizes[periods[part.start]] = effective_count(rows.weights[part])
            self._totals[periods[part.start]] = rows.weights[part].sum()
        rule = DecisionRule("residual", settings.alpha, "fdr_bh", settings.invariant)
        self._pairing = Pairing(study, float(self._totals[self._sizes > 0].mean()), rule)
        self.contributions: Contributions | FeatureContributions | None = None
        statistic, target, confidence = (
            settings.statistic,
            settings.target,
            settings.confidence_level,
        )
        if target is not None and settings.graph is None:
            placed_rows = [(part, take(part)) for part in whole]
            self.contributions = FeatureContributions(
                self._pairing, statistic, target, placed_rows, confidence, workers
            )
        elif target is not None:
            self.contributions = Contributions(
                FitCache(study, workers),
                graph,
                statistic,
                target,
                settings.invariant,
                take(slice(None)),
                [take(part) for part in whole],
                confidence,
            )

    def _views(self, node: Name) -> list[tuple[Name, Names]]:
        """What a node's columns are watched on: with a graph, its parents and each other."""
        if self.settings.graph is not None:
            return self.study.factorisation(self.graph, node).chain()
        given = (node, self.study.ordered(self._neighbours[node]))
        return (
            [given] if node in self.settings.outcomes else list(dict.fromkeys([(node, ()), given]))
        )

    @property
    def has_volume(self) -> bool:
        """Whether the statistic is a total, so that the number of rows is watched too."""
        return self.contributions is not None and ROW_COUNT in self.contributions.names

    @property
    def watched(self) -> Names:
        return (*self.nodes, *[ROW_COUNT] * self.has_volume)

    def read_period(self, placed: PlacedRows) -> PeriodRecord:
        """Score a later period and share out its change. No other later period matters to this."""
        rows, phases, contributions = placed.rows, placed.phases, self.contributions
        if not len(rows):
            readings = (NodeReading((), "the period has no rows"),) * len(self.nodes)
            if contributions is None:
                return PeriodRecord(0, 0.0, 0.0, readings, None)
            empty = of_empty_period(contributions.names, contributions.value)
            return PeriodRecord(0, 0.0, 0.0, readings, empty)
        period = PeriodRows.read(rows, phases, self.study.columns, self.settings.categorical)
        readings = tuple(watch.read(period, self.study) for watch in self._watches)
        read = self._by_account if self.settings.graph is None else self._by_graph
        readings, found = read(period, readings)
        readings = self._with_way_out(period, readings)
        n_repeated = round(twin_share(placed.kinds) * len(rows))
        # A period with more rows has more twins in proportion.
        usual = self.twin_share * max(1.0, len(rows) * self._held.sum() / self.study.n_rows)
        repeats = beyond_chance(n_repeated // 2, len(rows), usual, self.study.n_rows)
        return PeriodRecord(
            len(rows),
            effective_count(rows.weights),
            float(rows.weights.sum()),
            readings,
            found,
            self.coverage.is_partial(phases),
            self.coverage.is_unfinished(phases),
            n_repeated * repeats,
        )

    def _with_way_out(self, period: PeriodRows, readings: Readings) -> Readings:
        """A target that is watched, and wholly missing, may only be late."""
        target = self.settings.target
        if target not in self.nodes or not period.columns[target].missing.all():
            return readings
        remark = f"missing in every row; if still to come, pass invariant=[{target!r}] to estimate"
        pairs = zip(self.nodes, readings, strict=True)
        return tuple(own._replace(remark=remark) if n == target else own for n, own in pairs)

    def _departures(self, readings: Sequence[NodeReading]) -> dict[Name, float]:
        each = zip(self.nodes, self._watches, readings, strict=True)
        return {node: watch.departure(own) for node, watch, own in each}

    def _by_graph(
        self, period: PeriodRows, readings: Readings
    ) -> tuple[Readings, PeriodContributions | None]:
        if not isinstance(self.contributions, Contributions):
            return readings, None
        settings = self.settings
        period, unlabelled = self._pairing.completed(period, settings.statistic, settings.target)
        each = zip(self.nodes, self._watches, readings, strict=True)
        exact = [node for node, watch, own in each if watch.follows_formula(own)]
        found = self.contributions.of_period(
            period, self._departing(self._departures(readings)), exact
        )
        return readings, found.estimated_by(unlabelled, settings.confidence_level)

    def _by_account(
        self, period: PeriodRows, readings: Readings
    ) -> tuple[Readings, PeriodContributions | None]:
        found = inquiry = None
        if isinstance(self.contributions, FeatureContributions):
            found, inquiry = self.contributions.of_period(period)
        departures = self._departures(readings)
        departing = sorted(
            (n for n in self.nodes if departures[n] > _DEPARTURE), key=lambda n: -departures[n]
        )
        if not departing:
            return readings, found
        if inquiry is not None and inquiry.found is not None:
            account = inquiry.found.best.detection, inquiry.found.columns
        else:
            account = self._pairing.changed_columns(period)
        by_node = dict(zip(self.nodes, readings, strict=True))
        return named_readings(by_node, departing, self._neighbours, *account), found

    def _departing(self, departures: Mapping[Name, float]) -> set[Name]:
        def above(node: Name) -> float:
            ancestors = self.graph.ancestors(node)
            return max((departures.get(ancestor, 0.0) for ancestor in ancestors), default=0.0)

        return {
            node
            for node, size in departures.items()
            if size > _DEPARTURE or size * above(node) > _JOINT_DEPARTURE
        }

    def series(self, records: Sequence[PeriodRecord]) -> list[NodeSeries]:
        """The scores of each watched node, through the reference and these later periods."""
        whole = [bool(record.n_rows) and not record.is_partial for record in records]
        found = [
            watch.series(self._held, [record.readings[k] for record in records], whole)
            for k, watch in enumerate(self._watches)
        ]
        if self.has_volume:
            totals = np.append(self._totals, [record.total for record in records])
            sizes = np.append(self._sizes, [record.size for record in records])
            tested = np.append(self._sizes > 0, whole).astype(bool)
            found.append(volume_series(totals, sizes, tested, self.n_periods))
        return found
