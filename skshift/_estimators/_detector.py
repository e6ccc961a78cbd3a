"""Which causal mechanisms changed between two samples."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Literal, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skshift._accounts import find_changed_columns, with_own_moves
from skshift._comparison import (
    CHANGED,
    UNTESTABLE,
    Detection,
    FitCache,
    MechanismDescription,
    describe_mechanism,
    detect_changes,
    fit_users_learners,
    parents_to_describe,
    score_mechanisms,
)
from skshift._data import (
    as_frame,
    read_columns,
    read_labels,
    read_records,
    read_row_weights,
    read_samples,
    require_columns,
    select_columns,
)
from skshift._divergence import Ratio, fit_ratios
from skshift._estimators._reading import Reading
from skshift._estimators._reports import DetectionReports
from skshift._estimators._two_sample import TwoSampleEstimator
from skshift._numerics import effective_count
from skshift._parallel import one_thread, resident
from skshift._parameters import check_choice
from skshift._types import (
    ColumnLike,
    Correction,
    Learner,
    MechanismsLike,
    NamesLike,
    SeedLike,
    TableLike,
    TestLike,
    Verbose,
)
from skshift.graph import CausalGraph, GraphLike


class MechanismChangeDetector(DetectionReports, TwoSampleEstimator):
    """Find the causal mechanisms that differ between an old sample and a new one.

    A mechanism is a column's distribution given its parents in the graph. Testing mechanisms
    rather than columns flags the cause of a drift, and not everything downstream of it.

    Parameters
    ----------
    graph : str, pairs, DataFrame, networkx.DiGraph, CausalGraph or None, default=None
        The causal graph, such as ``"a -> b -> c; a -> c"``. Nodes are column names, or positions
        for an array; other columns matter only to ``time``.
        ``"ordered"`` reads the column order as causal,
        ``"learn"`` learns the graph, and None (or ``"features"``) flags the fewest columns that
        account for the change.
    domain : column name, default=None
        The column of ``X`` that holds the sample label, in which case ``y`` is ignored. By
        default ``y`` is the label.
    reference : label, default=None
        The label of the old sample. It defaults to the smaller label, and text requires it.
    time : "auto", column name or None, default="auto"
        The rows' order in time, along which they may depend on each other. ``"auto"`` is a date
        index, else the only date column, else the order of the rows unless they are sorted by a
        column. None says that rows are independent.
    regressor, classifier : estimator, default=None
        Any scikit-learn learner, cloned for each numeric or categorical node. None climbs from
        tables and linear fits to XGBoost while held-out loss improves. The tests make their own
        fits, so a poor learner cannot cause a false alarm; learners are judged by ``score``.
    mechanisms : dict, default=None
        For some nodes, a learner, or a known formula as a function of the parents' DataFrame.
    categorical : list, default=None
        Further columns to read as categories. Text, category and boolean columns always are.
    invariant : list, default=None
        Nodes known not to have changed. They are not tested.
    test : {"residual", "kci"} or callable, default="residual"
        The residual test, the kernel test of Zhang et al. (2011), or a function
        ``(child, parents, is_new) -> p-value``.
    alpha : float, default=0.05
        The level that corrected p-values are held to.
    correction : {"fdr_bh", "fdr_by", "holm", None}, default="fdr_bh"
        The correction for testing many nodes.
    output : {"log_ratio", "stable"}, default="log_ratio"
        What :meth:`transform` returns. ``"stable"`` requires ``domain``.
    max_orientations : int, default=32
        How many orientations of a partly directed graph to cover. A node counts as changed only
        if it did in all of them.
    n_jobs : int, default=None
        The number of joblib workers. Results do not depend on it.
    random_state : int, RandomState or None, default=0
        Seeds folds, learners and draws.
    verbose : bool or "auto", default="auto"
        Show progress bars. By default, in a terminal or notebook, after three seconds.

    Attributes
    ----------
    pvalues_ : Series
        Each node's p-value before correction; NaN if it was not tested.
    changed_ : Series
        Whether each node changed, after correction.
    divergences_ : Series
        Each mechanism's share of the joint KL(new ‖ old), in nats: 0 where no change was
        detected, and NaN where untestable. It is estimated when first read.
    effective_rows_ : Series
        How many independent rows both samples together are worth, in each node's test.
    time_ : str
        Which order in time the rows were taken to have, or why none.
    graph_ : CausalGraph
        The graph as read or learned. It has no edges if ``graph`` is None.
    labels_ : tuple
        The labels of the old and the new sample.
    n_features_in_ : int
        The number of columns seen in fit.
    feature_names_in_ : ndarray
        Their names, if all are strings.

    See Also
    --------
    DistributionChangeAttributor : How much each change moved a statistic.

    References
    ----------
    .. [1] Budhathoki, Janzing, Blöbaum and Ng (2021). Why did the distribution change? AISTATS.
    .. [2] Shah and Peters (2020). The hardness of conditional independence testing and the
       generalised covariance measure. Annals of Statistics, 48.
    .. [3] Zhang, Peters, Janzing and Schölkopf (2011). Kernel-based conditional independence test
       and application in causal discovery. UAI.

    Examples
    --------
    >>> from skshift import MechanismChangeDetector
    >>> from skshift.datasets import make_quadratic
    >>> data = make_quadratic(n_rows=5000, random_state=0)
    >>> detector = MechanismChangeDetector(data.graph).fit(data.X, data.y)
    >>> detector.summary()["status"].tolist()
    ['changed', 'changed', 'changed']
    """

    def __init__(
        self,
        graph: GraphLike | None = None,
        *,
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
        output: Literal["log_ratio", "stable"] = "log_ratio",
        max_orientations: int = 32,
        n_jobs: int | None = None,
        random_state: SeedLike = 0,
        verbose: Verbose = "auto",
    ) -> None:
        super().__init__(
            graph, domain, reference, time, regressor, classifier, mechanisms, categorical,
            invariant, test, alpha, correction, max_orientations, n_jobs, random_state, verbose,
        )  # fmt: skip
        self.output = output

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.output == "stable":
            tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("output", self.output, ("log_ratio", "stable"))
        if self.output == "stable" and self.domain is None:
            raise ValueError(
                "output='stable' requires `domain`, the column that holds the sample label, so "
                "that a pipeline's outcome cannot be taken for that label."
            )

    def _fit(self, given: Reading) -> Self:
        reading = given.as_summary()
        with resident(reading.study):
            self._detect(reading, reading.graph)
            fit_users_learners(self._fitting_cache, self._detection, self.graph_.nodes)
        return self

    def _detect(
        self, reading: Reading, graph: CausalGraph | None, found: Detection | None = None
    ) -> Self:
        """Test each node given its parents in every orientation, unless that was ``found``."""
        study = reading.study
        self._adopt(reading, graph or CausalGraph(nodes=list(study.columns)))
        self._orientations = self.graph_.orientations(self.max_orientations, study.seed)
        self._lacks_graph = graph is None or found is not None
        if graph is None:
            with one_thread():
                found = find_changed_columns(self._cache, reading.rule)[0]
        elif found is None:
            candidates = study.factorisations(self._orientations[0], graph.nodes)
            found = detect_changes(self._cache, candidates, reading.rule)
        self._detection = found
        self.pvalues_ = self._detection.table["pvalue"].copy()
        self.changed_ = (self._detection.table["status"] == CHANGED).rename("changed")
        inflations = [max(self._detection.dependence(n).inflation, 1) for n in self.graph_.nodes]
        worth = effective_count(study.samples.weights, study.samples.counts) / np.array(inflations)
        self.effective_rows_ = pd.Series(worth, self.pvalues_.index, name="effective_rows")
        return self

    @property
    def _fitting_cache(self) -> FitCache:
        """Held-out folds are blocks of time if any node's rows depend on each other."""
        return self._cache.with_folds(self._detection.depends_in_time(self.graph_.nodes))

    def _ratios(self) -> dict[Hashable, Ratio]:
        """The density ratios of the changed mechanisms, which are fitted when first needed."""
        check_is_fitted(self)
        changed = self._detection.having(CHANGED)
        return dict(
            zip(changed, fit_ratios(self._fitting_cache, list(changed.values())), strict=True)
        )

    @property
    def divergences_(self) -> pd.Series:
        ratios = self._ratios()
        found = [
            ratios[node].divergence if node in ratios else 0.0 for node in self._detection.nodes
        ]
        divergences = pd.Series(found, self._detection.table.index, name="divergence")
        return divergences.mask(self._detection.table["status"] == UNTESTABLE)

    def summary(self) -> pd.DataFrame:
        """Return one row a node, in causal order.

        Returns
        -------
        DataFrame
            ``status`` is ``changed``, ``not_detected``, ``untestable`` (the data cannot say) or
            ``invariant``. ``kind`` is what changed most. ``lower_bound`` marks a ``divergence``
            that is infinite or beyond what the rows can show. ``overlap`` is the area that the
            two samples' densities of the parents share. ``detail`` names a new category or the
            parent depended on, or says why a node is untestable. Without a graph, ``moved`` and
            ``moved_pvalue`` say whether a column's own distribution did, for whatever reason.
        """
        ratios, table = self._ratios(), self._detection.table.copy()
        table.insert(4, "divergence", self.divergences_)
        table.insert(
            5, "lower_bound", [n in ratios and ratios[n].lower_bound for n in self._detection.nodes]
        )
        return (
            with_own_moves(table, self._cache, self._reading.rule) if self._lacks_graph else table
        )

    def get_support(self, indices: bool = False) -> np.ndarray:
        """Return which columns of the fitted table ``output="stable"`` keeps.

        Parameters
        ----------
        indices : bool, default=False
            Return positions rather than a mask.

        Returns
        -------
        ndarray
            Every column but those that changed and ``domain``.
        """
        check_is_fitted(self)
        changed = self._detection.having(CHANGED).values()
        dropped = {self.domain, *(name for node in changed for name in node.members)}
        mask = np.array([name not in dropped for name in self._reading.header])
        return np.flatnonzero(mask) if indices else mask

    def transform(self, X: TableLike) -> TableLike:
        """Return each row's evidence of change, or the columns that did not change.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            The columns seen in fit; ``domain`` may be left out.

        Returns
        -------
        DataFrame or array, as ``X`` is
            With ``output="log_ratio"``, rows by nodes: the log density ratio of the new mechanism
            to the old, which over new rows averages to ``divergences_``. With
            ``output="stable"``, ``X`` without the changed columns and ``domain``.
        """
        frame = self._later_frame(X)
        if self.output == "stable":
            return select_columns(X, frame.columns.isin(self._reading.header[self.get_support()]))
        columns, ratios = self._later_columns(frame, self.graph_.columns), self._ratios()
        logs = np.zeros((len(frame), len(self._detection.nodes)), order="F")
        logs[:, (self._detection.table["status"] == UNTESTABLE).to_numpy()] = np.nan
        for k, node in enumerate(self._detection.nodes):
            if node in ratios:
                logs[:, k] = ratios[node].log_ratio(columns)
        return self._rows_by_nodes(logs, X)

    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> np.ndarray:
        """Return the names of the columns that :meth:`transform` gives.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the columns seen in fit.

        Returns
        -------
        ndarray of str
            The nodes, or the stable columns.
        """
        if self.output == "stable":
            return self._names_in(input_features)[self.get_support()]
        return self._node_names(input_features)

    def score(
        self,
        X: TableLike,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        counts: ColumnLike | None = None,
    ) -> float:
        """Return the quality of the fitted mechanisms on other rows, for choosing a learner.

        It is never evidence of change.

        Parameters
        ----------
        X, y, sample_weight, counts
            As for :meth:`fit`, but one of the samples may be absent.

        Returns
        -------
        float
            The mean over nodes of one minus a proper loss (CRPS or Brier), relative to that of
            ignoring the parents. A node scores 1 if its parents determine it, and a root about 0.
        """
        frame = self._later_frame(X)
        is_new = read_labels(frame, y, self.domain, self.labels_)
        columns = self._later_columns(frame, self.graph_.columns)
        weights = read_row_weights(frame, sample_weight, counts) * self._later_units(frame)
        return score_mechanisms(self._fitting_cache, self._detection, columns, is_new, weights)

    def describe(
        self,
        X: TableLike,
        y: ColumnLike | None,
        node: Hashable,
        *,
        parent: Hashable | None = "auto",
        given: Mapping[Hashable, object] | None = None,
        level: Hashable | None = None,
        sample_weight: ColumnLike | None = None,
        counts: ColumnLike | None = None,
    ) -> MechanismDescription:
        """Tabulate one node's rows in each sample, given the parents that it was tested on.

        Parents that are neither fixed nor tabulated are balanced between the samples, so that a
        change upstream does not look like a change here.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            Rows of both samples.
        y : array-like of shape (n_rows,) or None
            Each row's sample label; None if the estimator's ``domain`` names a column.
        node : column name
            The node, or one column of a block.
        parent : column name, "auto" or None, default="auto"
            The parent to take the node's mean along. None gives the node's distribution.
            ``"auto"`` is a numeric node's strongest parent, and None for a categorical node.
        given : dict, default=None
            Keeps the rows at which these parents have a value, or lie in a ``(low, high)`` range.
        level : category, default=None
            For a categorical node along a parent, the level whose share is given. By default
            the one that moved most.
        sample_weight, counts
            As for :meth:`fit`.

        Returns
        -------
        MechanismDescription
            The figures, which :class:`~skshift.display.MechanismDisplay` draws.
        """
        check_is_fitted(self)
        frame, given = as_frame(X), given or {}
        further = [parent, *given] if self._lacks_graph else []
        names = [node, *parents_to_describe(self._detection, node, given, further)]
        require_columns(names, frame.columns, "The graph")
        frame, sample_weight = self._reading.in_rates(frame, sample_weight)
        samples = read_samples(frame, y, self.domain, self.labels_[0], sample_weight, None, counts)
        frame, samples, _ = read_records(frame, samples, None, names, self._reading.study.seed)
        fitted = self._reading.study.columns
        columns = read_columns(frame, names, [n for n in names if fitted[n].is_categorical])
        return describe_mechanism(columns.pop(node), columns, samples, parent, given, level)
