"""A period beside the reference, as the two samples that an account or an estimate needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from skshift._accounts import ChangedColumns, find_changed_columns
from skshift._attribution import Inquiry, Settings, ask, feature_table
from skshift._comparison import DecisionRule, Detection, FitCache, Study, Workers
from skshift._data import Floats, Name, Samples
from skshift._numerics import Estimate
from skshift._timeline._contributions import PeriodContributions
from skshift._timeline._rows import PeriodRows, recoded, recoding, stacked
from skshift._types import UndefinedStatistic
from skshift._unlabelled import Unlabelled, estimate_without_labels, lacks_labels
from skshift.graph import CausalGraph
from skshift.statistics import Statistic

#: The variation of contributions is measured on at most this many reference periods. Each costs as
#: much as a later period, and more would narrow intervals by under 15%.
_MEASURED_PERIODS = 8


@dataclass(frozen=True, eq=False)
class Pairing:
    """The reference's study, the weight of one of its periods, and what is asked of later ones."""

    study: Study
    total: float
    rule: DecisionRule

    def beside(self, rows: PeriodRows, kept: slice | np.ndarray = slice(None)) -> FitCache:
        """The ``kept`` rows of the reference as the old sample, and these as the new."""
        study = self.study
        old = study.samples.weights[kept]
        columns = {n: stacked(c.take(kept), rows.columns[n]) for n, c in study.columns.items()}
        weights = np.append(old / old.mean(), rows.weights / rows.weights.mean())
        is_new, totals = np.arange(len(weights)) >= len(old), (self.total, rows.weights.sum())
        samples = Samples(is_new, weights, None, ("reference", "period"), totals)
        both = Study.of(
            columns, samples, CausalGraph(nodes=list(columns)), study.learners, study.seed
        )
        return FitCache(both, Workers())

    def changed_columns(self, rows: PeriodRows) -> tuple[Detection, ChangedColumns]:
        return find_changed_columns(self.beside(rows), self.rule)

    def completed(
        self, rows: PeriodRows, statistic: Statistic, target: Name
    ) -> tuple[PeriodRows, Unlabelled | None]:
        """The rows with drawn outcomes, and an estimate, if an invariant target is to come."""
        if target not in self.rule.invariant or not rows.columns[target].missing.any():
            return rows, None
        cache = self.beside(rows)
        study = cache.study
        if not lacks_labels(study.columns[target], study.samples):
            return rows, None
        found = estimate_without_labels(cache, statistic, target)
        column, reference = found.completed.take(study.samples.is_new), self.study.columns[target]
        known = recoded(column.values, recoding(column, reference))
        column = (
            column if column.is_categorical and (known < 0).any() else reference.with_values(known)
        )
        columns, known_values = {**rows.columns, target: column}, {**rows.known, target: known}
        return replace(rows, columns=columns, known=known_values), found


class FeatureContributions:
    """Shares out each period's change among the columns, by an account of its own."""

    def __init__(
        self,
        pairing: Pairing,
        statistic: Statistic,
        target: Name,
        periods: Sequence[tuple[slice, PeriodRows]],
        confidence: float,
        workers: Workers,
    ) -> None:
        """``periods`` are those of the reference's that are whole, with their places in it."""
        self._pairing, self._statistic, self._target = pairing, statistic, target
        self._settings = Settings("auto", "auto", "auto", confidence, "auto", "auto", 0)
        if pairing.study.columns[target].missing.all():
            raise ValueError(f"The target {target!r} is missing in every row of the reference.")
        whole = PeriodRows(pairing.study.columns, {}, pairing.study.samples.weights, np.empty(0))
        question = ask(pairing.beside(whole).study, statistic, target)
        self.value = float(question.observed[0])
        self.names = (*pairing.study.columns, *question.volume)

        # Each period against the others shows what contributions vary by beyond their errors.
        measured = periods[:: -(-len(periods) // _MEASURED_PERIODS)]
        found = workers.run(
            FeatureContributions._among_others, measured, (self,), "Reference periods"
        )
        tables = [table for table in found if table is not None]
        self._between = Estimate.exact(np.zeros(len(self.names))).widened(np.nan)
        if len(tables) > 1:
            values, low, high = np.moveaxis(np.array(tables), -1, 0)
            errors = (high - low) / (2 * ndtri((1 + confidence) / 2))
            variances = np.mean(values**2 - errors**2, axis=0).clip(0)
            self._between = Estimate(
                0 * variances, variances, np.full(len(variances), len(tables) - 1.0)
            )

    def _inquire(self, rows: PeriodRows, kept: slice | np.ndarray = slice(None)) -> Inquiry | None:
        """None where the period has no statistic, as with one class alone."""
        cache, rule = self._pairing.beside(rows, kept), self._pairing.rule
        try:
            return Inquiry.of(cache, rule, None, self._statistic, self._target)
        except UndefinedStatistic:
            return None

    def _table(self, inquiry: Inquiry) -> tuple[Floats, frozenset[Name]]:
        assert inquiry.found is not None
        table = feature_table(inquiry.question, inquiry.found, self._settings)[0]
        places = [list(table.index).index(name) for name in self.names]
        numbers = table[["attribution", "low", "high"]].to_numpy()[places]
        return numbers, frozenset(table.index[table["extrapolated"]])

    def _among_others(self, place: slice, rows: PeriodRows) -> Floats | None:
        inquiry = self._inquire(rows, np.delete(np.arange(self._pairing.study.n_rows), place))
        return None if inquiry is None else self._table(inquiry)[0]

    def of_period(self, rows: PeriodRows) -> tuple[PeriodContributions, Inquiry | None]:
        inquiry = self._inquire(rows)
        if inquiry is None:
            return PeriodContributions(np.nan, np.full((len(self.names), 3), np.nan)), None
        table, extrapolated = self._table(inquiry)
        margins = self._between.margins(self._settings.confidence_level)[:, None]
        table[:, 1:] = table[:, :1] + [-1, 1] * np.hypot(table[:, 1:] - table[:, :1], margins)
        found = PeriodContributions(float(inquiry.question.observed[1]), table, extrapolated)
        return found.estimated_by(inquiry.unlabelled, self._settings.confidence_level), inquiry
