"""What a fitted explainer can be asked, without predicting again."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skshift._stress._adverse import Adversary
from skshift._stress._predictions import metrics_of
from skshift._stress._results import LongTables, Sweeps
from skshift._stress._sample import StressSample
from skshift._stress._scenario import StressScenario
from skshift._stress._solve import compare_rows, solve_scenario
from skshift._stress._sweeps import sweep_again
from skshift._stress._targets import StressRequest
from skshift._types import ColumnMaker, MetricsLike, NamesLike, RowLike, TargetsLike


class QuestionsMixin:
    """The methods of ``MeanStressExplainer`` that reweight the fitted rows once more."""

    _sample: StressSample
    _sweeps: Sweeps

    def stress(
        self,
        means: TargetsLike | None = None,
        variances: TargetsLike | None = None,
        *,
        quantiles: Mapping[Any, Mapping[float, object]] | None = None,
        shortfalls: Mapping[Any, Mapping[float, object]] | None = None,
        hold: NamesLike = None,
        phi: ColumnMaker | None = None,
    ) -> StressScenario:
        """Reweight the fitted rows to meet any number of targets at once.

        A target may name any column, ``"prediction"``, one of several models, or the outcome.

        Parameters
        ----------
        means : dict, default=None
            Column to mean or, for a categorical column, to ``{level: share}``.
        variances : dict, default=None
            Column to variance. Its mean stays as it is, unless it is in ``means``.
        quantiles : dict, default=None
            Column to ``{level: value}``, such as ``{"loss": {0.9: 2200}}``.
        shortfalls : dict, default=None
            Column to ``{level: mean beyond that quantile}``. The quantile stays as it is, unless
            it is in ``quantiles``.
        hold : list, default=None
            Columns whose means, or shares, stay as they are.
        phi : callable, default=None
            A function from the fitted table to a dict or table of new columns, which the other
            arguments can then name. Unnamed ones are called "phi", or "phi0", "phi1" and so on.

        Returns
        -------
        StressScenario
            The weights, influence, performance and diagnostics.

        Raises
        ------
        ValueError
            If no reweighting meets the targets. The message gives the reachable range.
        """
        check_is_fitted(self)
        request = StressRequest.read(
            hold, means=means, variances=variances, quantiles=quantiles, shortfalls=shortfalls
        )
        return solve_scenario(self._sample, request, phi)

    def worst_case(
        self, kl: float = 0.1, features: NamesLike = None, *, model: Hashable = None
    ) -> StressScenario:
        """Find the shift of the features, within a divergence, under which the model does worst.

        Rows are tilted by their expected loss given the features, which is learnt from other rows.
        How the outcome follows from the features stays as it is.

        Parameters
        ----------
        kl : float, default=0.1
            The most KL divergence, in nats. Moving one Gaussian mean by 0.45 standard deviations
            takes 0.1.
        features : list, default=None
            The columns that may shift, jointly. By default those that ``fit`` stressed.
        model : default=None
            Whose first metric is made worst, where there are several models. None is the first.

        Returns
        -------
        StressScenario
            Its ``moves`` say how each feature moved.
        """
        return self._adversary(features, model).worst_case(kl)

    def breaking_point(
        self, value: float, features: NamesLike = None, *, model: Hashable = None
    ) -> StressScenario:
        """Find the nearest shift of the features under which the first metric is as bad as a value.

        Parameters
        ----------
        value : float
            The metric's value at which the model counts as broken, with the sign that the metric
            has in ``performance_``.
        features, model
            As in :meth:`worst_case`.

        Returns
        -------
        StressScenario
            Its ``kl`` and ``kl_interval`` say how near it is.

        Raises
        ------
        ValueError
            If no shift reaches the value. The message gives the reachable range.
        """
        return self._adversary(features, model).breaking_point(value)

    def _adversary(self, features: NamesLike, model: Hashable) -> Adversary:
        check_is_fitted(self)
        return Adversary.of(self._sample, self._moved() if features is None else features, model)

    def _moved(self) -> list[Hashable]:
        moved = (one.column for group in self._sweeps.values() for one in group[0].grid.moved)
        return list(dict.fromkeys(moved))

    def compare(self, a: RowLike, b: RowLike) -> pd.DataFrame:
        """Compare two rows: the influence with each feature's mean at each row's value.

        Parameters
        ----------
        a, b : Series, dict, one-row DataFrame or array
            The two rows. For a categorical feature, the row's level gets the share 1.

        Returns
        -------
        pandas.DataFrame
            By ``feature`` and ``label``: the ``difference`` (b less a) and, with the suffixes
            ``_a`` and ``_b``, each side's ``value``, ``influence``, interval and diagnostics.
        """
        check_is_fitted(self)
        return compare_rows(self._sample, a, b, self._moved())

    def performance(self, scoring: MetricsLike) -> pd.DataFrame:
        """Measure further metrics on the fitted scenarios, without solving or predicting again.

        Parameters
        ----------
        scoring : str, callable, list or dict
            As in the constructor.

        Returns
        -------
        pandas.DataFrame
            A table like ``performance_``.
        """
        check_is_fitted(self)
        metrics = [
            one.metrics if scoring is None else metrics_of(self, scoring, one.model)
            for one in self._sample.models.explained
        ]
        sample = self._sample.with_metrics(metrics)
        return LongTables(sweep_again(self, sample, self._sweeps), sample.panel).values(
            "performance"
        )
