"""Each mechanism's contribution to the change in a statistic."""

from collections.abc import Hashable, Iterable, Mapping
from copy import copy
from dataclasses import fields, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skshift._accounts import set_aside
from skshift._attribution import Inquiry, Settings, choose_target, default_graph, explain_rows
from skshift._comparison import Workers, fit_users_learners
from skshift._data import Floats, Samples, as_names, read_denominators, require_columns
from skshift._estimators._detector import MechanismChangeDetector
from skshift._estimators._overview import Overviews
from skshift._estimators._reading import Reading
from skshift._estimators._reports import AttributionReports
from skshift._estimators._two_sample import TwoSampleEstimator
from skshift._parallel import resident
from skshift._parameters import check_choice, check_count, check_fraction
from skshift._types import (
    ColumnLike,
    Correction,
    CountOrAuto,
    Learner,
    MechanismsLike,
    NamesLike,
    SeedLike,
    TableLike,
    TestLike,
    Verbose,
)
from skshift.graph import CausalGraph, GraphLike
from skshift.statistics import ModelScore, StatisticLike, read_statistic


class DistributionChangeAttributor(Overviews, AttributionReports, TwoSampleEstimator):
    """Share out the change in a statistic among the causal mechanisms that moved it.

    Each mechanism gets its Shapley value: the mean effect of switching it from old to new, over
    every order in which the mechanisms could be switched (Budhathoki et al., 2021).

    Parameters
    ----------
    graph : str, pairs, DataFrame, networkx.DiGraph, CausalGraph or None, default=None
        As for :class:`MechanismChangeDetector`, but None gives two players: all other columns as
        one block, and the target. With ``"features"`` each plays, in an order found in the data.
    target : column name, default=None
        The column to explain. By default the graph's only sink, or with no graph the last column.
    statistic : str, Statistic or callable, default="mean"
        ``"mean"``, ``"sum"`` (the row count is then a player), ``"median"``, ``"variance"``,
        ``"std"``, ``"skew"``, ``"kl"``, an object of :mod:`skshift.statistics`, or a function of
        an array of the target's values. Missing values of the target are skipped.
    per : column name, default=None
        A column of denominators: the target is a total over that many units. ``"mean"`` is then
        the ratio of the two sums, and the target's mechanism is its rate. With ``"sum"``, volume
        plays under this column's name.
    method : {"auto", "simulation", "robust"}, default="auto"
        ``"simulation"`` draws from fitted mechanisms, and ``"auto"`` also corrects each by what it
        misses of the rows. ``"robust"`` is the multiply-robust estimator of Quintas-Martinez et
        al. (2024), which needs overlapping samples and a statistic made of means.
    players : {"auto", "detected", "all"}, default="auto"
        A mechanism without a detected change is fitted on both samples. With ``"auto"`` it still
        gets an interval, and the part of the change that its rows support. With ``"detected"`` it
        gets exactly 0, unless that leaves too much unexplained. ``"all"`` lets every one play.
    interval : {"auto", "bca", None}, default="auto"
        Fast intervals, the bias-corrected and accelerated bootstrap, or none.
    confidence_level : float, default=0.95
        The intervals' coverage.
    n_draws : int or "auto", default="auto"
        Draws for each coalition, rounded up to a power of two. By default they grow with the rows.
    max_coalitions : int or "auto", default="auto"
        Shapley values are exact if all coalitions fit this budget, and sampled otherwise. By
        default they are exact up to 10 players.
    n_resamples : int, default=500
        The resamples of ``interval="bca"``.
    domain, reference, time, regressor, classifier, mechanisms, categorical
        As for :class:`MechanismChangeDetector`.
    invariant : list, default=None
        Nodes known not to have changed, the target included. They get exactly 0. If the target is
        among them, its statistic is estimated for new rows that lack it.
    test, alpha, correction, max_orientations, n_jobs, random_state, verbose
        As for :class:`MechanismChangeDetector`.

    Attributes
    ----------
    attributions_ : Series
        Each node's contribution in the statistic's units, new minus old. For a partly directed
        graph, the mean over its orientations.
    intervals_ : DataFrame
        ``low`` and ``high`` by node; NaN where the data cannot tell, and for a node that is
        taken to contribute nothing. For a partly directed graph they span every orientation's.
    old_value_, new_value_, observed_change_ : float
        The statistic of the raw samples, and the difference.
    is_estimate_ : bool
        Whether the new value is an estimate, because new rows lack the target.
    change_interval_ : tuple of float
        The interval ``(low, high)`` of the observed change, or of the estimated one.
    unexplained_ : float
        What the attributions leave of the observed change.
    orientations_ : Orientations or None
        For a partly directed graph: each orientation's ``attributions``, whether they are
        ``exhaustive``, and the edge to ``settle_first``.
    effective_rows_, time_
        As for :class:`MechanismChangeDetector`.
    detector_ : MechanismChangeDetector
        The fitted detector.
    target_, statistic_, graph_, labels_
        The question as it was read.
    n_features_in_ : int
        The number of columns seen in fit.
    feature_names_in_ : ndarray
        Their names, if all are strings.

    See Also
    --------
    MechanismChangeDetector : Which mechanisms changed, and how.

    References
    ----------
    .. [1] Budhathoki, Janzing, Blöbaum and Ng (2021). Why did the distribution change? AISTATS.
    .. [2] Quintas-Martinez, Bahadori, Santiago, Mu, Janzing and Heckerman (2024). Multiply-robust
       causal change attribution. ICML.
    .. [3] Judkins (1990). Fay's method for variance estimation. Journal of Official Statistics, 6.
    .. [4] Li, Morgan and Zaslavsky (2018). Balancing covariates via propensity score weighting.
       Journal of the American Statistical Association, 113.
    .. [5] Efron (1987). Better bootstrap confidence intervals. Journal of the American Statistical
       Association, 82.

    Examples
    --------
    >>> from skshift import DistributionChangeAttributor
    >>> from skshift.datasets import make_quadratic
    >>> data = make_quadratic(n_rows=20_000, random_state=0)
    >>> why = DistributionChangeAttributor(data.graph).fit(data.X, data.y)
    >>> why.summary().index.tolist()
    ['y', 'x2', 'x1']
    """

    def __init__(
        self,
        graph: GraphLike | None = None,
        *,
        target: Hashable | None = None,
        statistic: StatisticLike = "mean",
        per: Hashable | None = None,
        method: Literal["auto", "simulation", "robust"] = "auto",
        players: Literal["auto", "detected", "all"] = "auto",
        interval: Literal["auto", "bca"] | None = "auto",
        confidence_level: float = 0.95,
        n_draws: CountOrAuto = "auto",
        max_coalitions: CountOrAuto = "auto",
        n_resamples: int = 500,
        domain: Hashable | None = None,
        reference: Hashable | None = None,
        time: Hashable | None = "auto",
        regressor: Learner | None = None,
        classifier: Learner | None = None,
        mechanisms: MechanismsLike | None = None,
        categorical: NamesLike | None = None,
        invariant: NamesLike | None = None,
        test: TestLike = "residual",
        alpha: float = 0.05,
        correction: Correction = "fdr_bh",
        max_orientations: int = 32,
        n_jobs: int | None = None,
        random_state: SeedLike = 0,
        verbose: Verbose = "auto",
    ) -> None:
        super().__init__(
            graph, domain, reference, time, regressor, classifier, mechanisms, categorical,
            invariant, test, alpha, correction, max_orientations, n_jobs, random_state, verbose,
        )  # fmt: skip
        self.target = target
        self.statistic = statistic
        self.per = per
        self.method = method
        self.players = players
        self.interval = interval
        self.confidence_level = confidence_level
        self.n_draws = n_draws
        self.max_coalitions = max_coalitions
        self.n_resamples = n_resamples

    def _check_parameters(self) -> None:
        super()._check_parameters()
        read_statistic(self.statistic)
        check_choice("method", self.method, ("auto", "simulation", "robust"))
        check_choice("players", self.players, ("auto", "detected", "all"))
        check_choice("interval", self.interval, ("auto", "bca", None))
        check_fraction("confidence_level", self.confidence_level)
        check_count("n_draws", self.n_draws, 1, 2**24, auto=True)
        check_count("max_coalitions", self.max_coalitions, 2, 2**16, auto=True)
        check_count("n_resamples", self.n_resamples, 20, 100_000)

    def _categorical(self, graph: CausalGraph | None, names: list[Hashable]) -> list[Hashable]:
        declared = super()._categorical(graph, names)
        if isinstance(self.statistic, ModelScore) and self.statistic.is_classifier:
            return [*declared, choose_target(self.target, graph, names)]
        return declared

    def _set_aside(
        self, frame: pd.DataFrame, names: list[Hashable], samples: Samples
    ) -> tuple[list[Hashable], dict[Hashable, str]]:
        timeless = super()._set_aside(frame, names, samples)[0]
        if not self._by_features:
            return timeless, {}
        kept = [choose_target(self.target, None, timeless), *as_names(self.categorical)]
        statistic = read_statistic(self.statistic)
        kept += [*statistic.reads(names), *statistic.logged]
        return set_aside(frame, names, timeless, kept, samples.is_new)

    def _denominator(self) -> list[Hashable]:
        return [] if self.per is None else [self.per]

    def _units(
        self,
        frame: pd.DataFrame,
        graph: CausalGraph | None,
        samples: Samples,
        names: list[Hashable],
    ) -> Floats | None:
        if self.per is None:
            return None
        require_columns([self.per], frame.columns, "`per`")
        if self.per in names or self.per == self.target:
            raise ValueError(
                f"`per` names {self.per!r}, which is also a node. Leave it out of the graph and of "
                "`target`: its total is the volume, and its shares are the other nodes' mix."
            )
        return read_denominators(frame, self.per, choose_target(self.target, graph, names), samples)

    def _fit(self, given: Reading) -> Self:
        # 1. Read the question: the target, its statistic, and the graph.
        self._given, names = given, list(given.study.columns)
        self.target_ = choose_target(self.target, given.graph, names)
        self.statistic_ = read_statistic(self.statistic)
        graph = given.graph or default_graph(self.target_, names)
        reading = given.about(self.target_, graph, self.per)
        inquiry = Inquiry.of(
            reading.cache.using(Workers(self.n_jobs, self.verbose)), reading.rule,
            None if self._by_features else graph, self.statistic_, self.target_, self.per,
        )  # fmt: skip
        self._adopt(reading := replace(reading, cache=inquiry.cache), inquiry.graph)
        settings = Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})

        with resident(reading.study):
            # 2. Test the mechanisms.
            self.detector_ = self._unfitted_detector()._detect(
                reading, self.graph_, inquiry.detection
            )
            # 3. Fit them, value the coalitions, and share out the change.
            self._answer = inquiry.answer(self.detector_._orientations, settings, reading.aside)
            cache, detection = self.detector_._fitting_cache, self.detector_._detection
            fit_users_learners(cache, detection, self._nodes_left_unfitted())

        # 4. Give the results.
        table = self._answer.table
        self.attributions_ = table["attribution"].copy()
        self.intervals_ = table[["low", "high"]].copy()
        self.old_value_, self.new_value_ = inquiry.question.observed.tolist()
        self.is_estimate_ = inquiry.unlabelled is not None
        self.observed_change_ = self.new_value_ - self.old_value_
        self.change_interval_ = self._answer.change_interval
        self.unexplained_ = float(self.observed_change_ - self.attributions_.sum())
        self.effective_rows_ = self.detector_.effective_rows_.copy()
        self.orientations_ = self._answer.orientations
        inquiry.warn(self._answer)
        return self

    def _unfitted_detector(self) -> MechanismChangeDetector:
        shared = MechanismChangeDetector().get_params(deep=False).keys() - {"graph", "output"}
        return MechanismChangeDetector(
            self.graph_, **{name: getattr(self, name) for name in shared}
        )

    def _nodes_left_unfitted(self) -> list[Hashable]:
        """The nodes whose learners the answer did not need, although ``score`` will."""
        used = set(self._answer.attributions[0].roles.nodes)
        if self.method == "robust":
            used -= set(self.mechanisms or ())  # its regressions use the common learners alone
        return [node for node in self.graph_.nodes if node not in used]

    def explain(
        self, statistic: StatisticLike | None = None, *, target: Hashable | None = None
    ) -> Self:
        """Ask about another statistic or target, without testing or fitting anything again.

        Parameters
        ----------
        statistic : str, Statistic or callable, default=None
            By default the present one.
        target : column name, default=None
            By default the present one.

        Returns
        -------
        DistributionChangeAttributor
            A fitted attributor that shares this one's mechanisms. This one is unchanged.
        """
        check_is_fitted(self)
        other = copy(self)
        other.statistic = self.statistic if statistic is None else statistic
        other.target = self.target if target is None else target
        reading, names = self._given, list(self._given.study.columns)
        categorical = other._categorical(reading.graph, names)
        if categorical != self._categorical(reading.graph, names):
            reading = other._reread(reading, categorical)  # a classifier's outcome is a category
        return other._fit(reading)

    def compare(self, statistics: Mapping[Hashable, StatisticLike]) -> pd.DataFrame:
        """Attribute several statistics, such as the scores of several models, side by side.

        Parameters
        ----------
        statistics : dict
            Maps a name to a statistic. All share the fitted mechanisms.

        Returns
        -------
        DataFrame
            One column a name. The rows are the nodes, then ``"(unexplained)"`` and
            ``"(observed change)"``.
        """
        columns = {}
        for name, statistic in statistics.items():
            why = self.explain(statistic)
            totals = {"(unexplained)": why.unexplained_, "(observed change)": why.observed_change_}
            columns[name] = pd.concat([why.attributions_, pd.Series(totals)])
        return pd.DataFrame(columns).fillna(0.0).rename_axis("node")

    def summary(self) -> pd.DataFrame:
        """Return one row a node, the largest contribution first.

        Returns
        -------
        DataFrame
            ``attribution`` with its interval ``low`` to ``high``; its ``share`` of the observed
            change; the detector's ``status`` and ``pvalue``; whether it is ``extrapolated``; the
            ``kind`` of change; and in ``detail`` what changed, or why a value is extrapolated or
            has no interval.
            A partly directed graph adds ``min`` and ``max`` over its orientations, and ``holds``:
            whether the node raises, lowers or leaves the statistic alike in all of them.
            ``graph="features"`` adds ``min`` and ``max`` over the accounts that the data allow.
        """
        check_is_fitted(self)
        return self._answer.summary(self.detector_._detection)

    def transform(self, X: TableLike) -> TableLike:
        """Return each mechanism's contribution in each row, which is taken as new.

        Over the new sample the result averages to the attributions of a mean, a share or a loss
        that is a mean over rows, and adds up to those of a total. For other statistics it follows
        the target's mean. To find the segment behind a change, use :class:`SegmentExplainer`.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            The columns seen in fit; ``domain`` may be left out.

        Returns
        -------
        DataFrame or array, as ``X`` is
            Rows by nodes. A total's volume belongs to no row, and has no column.
        """
        frame = self._later_frame(X)
        columns = self._later_columns(frame, self.graph_.columns)
        values = explain_rows(self._answer, self.statistic_, columns, self._cache)
        if self.per is not None:
            values *= self._later_units(frame)[:, None]
            if not self._answer.question.measure.is_total:
                values *= self._given.study.samples.totals[1] / self._cache.study.samples.totals[1]
        return self._rows_by_nodes(values, X)

    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> np.ndarray:
        """Return the names of the columns that :meth:`transform` gives.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the columns seen in fit.

        Returns
        -------
        ndarray of str
            The nodes.
        """
        return self._node_names(input_features)

    def score(
        self,
        X: TableLike,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        counts: ColumnLike | None = None,
    ) -> float:
        """Return the quality of the fitted mechanisms on other rows, for choosing a learner.

        Parameters
        ----------
        X, y, sample_weight, counts
            As for :meth:`MechanismChangeDetector.score`.

        Returns
        -------
        float
            Greater is better. It is never evidence of change.
        """
        check_is_fitted(self)
        return self.detector_.score(X, y, sample_weight, counts)
