"""Which mechanism changed when, over many periods."""

import warnings
from collections.abc import Hashable
from numbers import Integral
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from skshift._atomic import all_or_nothing
from skshift._attribution import ROW_COUNT, choose_target
from skshift._comparison import Workers
from skshift._data import (
    as_frame,
    as_names,
    named_columns,
    one_column,
    read_column,
    read_weights,
    require_columns,
)
from skshift._estimators._reading import Rate
from skshift._estimators._reports import MonitorReports
from skshift._parallel import one_thread, spawn_seeds
from skshift._parameters import check_count, check_fraction
from skshift._timeline import (
    MAX_PERIODS,
    MIN_PERIODS,
    MonitorSettings,
    ReferenceLike,
    Stream,
    TimedRows,
    build_tables,
    find_time,
    read_dates,
    read_end,
    read_frequency,
)
from skshift._types import (
    ColumnLike,
    Learner,
    MechanismsLike,
    NamesLike,
    SeedLike,
    TableLike,
    Verbose,
)
from skshift.graph import CausalGraph, GraphLike, read_graph
from skshift.statistics import ModelScore, StatisticLike, read_statistic


class MechanismChangeMonitor(MonitorReports, BaseEstimator):
    """Follow each causal mechanism through many periods, against a reference.

    It says which mechanism changed, when that began, when it could first be known, whether it
    ended, and what each mechanism contributed to a target in each period. A period is judged
    against how much periods ordinarily differ from each other.

    Parameters
    ----------
    graph : str, pairs, DataFrame, networkx.DiGraph, CausalGraph or None, default=None
        The causal graph, such as ``"a -> b -> c"``, with every edge directed. Other columns are
        not read. Make a season a parent of what it moves. With ``"features"`` or None, every column
        is watched, and each period gets the account with the fewest changed columns.
    time : column name, default="auto"
        The column or index level that holds each row's date or time. By default a date index, or
        else the table's only date column. Text must be in ISO 8601.
    freq : str, default="W"
        The length of a period: ``"h"``, ``"D"``, ``"W"`` (Monday to Sunday), ``"W-SAT"`` (weeks
        that end on Saturday), ``"M"``, ``"Q"``, ``"Y"``, or a multiple such as ``"2W"``.
    reference : int or date, default=8
        The number of leading periods that show what is ordinary, or the date on which they end.
        At least three must hold rows. There may be 2,000 periods in all.
    target : column name, default=None
        The column whose change is shared out. Without one, the monitor only detects.
    statistic : str, Statistic or callable, default="mean"
        As for :class:`DistributionChangeAttributor`. A period's ``"sum"`` is compared with the
        reference's mean sum a period, and the row count is then watched as one more node.
    per : column name, default=None
        As for :class:`DistributionChangeAttributor`, but every amount must have some units.
    confidence_level : float, default=0.95
        The coverage of each contribution's interval.
    regressor, classifier, mechanisms, categorical
        As for :class:`MechanismChangeDetector`. Learners serve the contributions; the tests make
        their own fits.
    invariant : list, default=None
        Nodes known not to change. They are not tested, and contribute exactly 0. If the
        target is among them, its statistic is estimated in periods that lack it.
    alpha : float, default=0.05
        The greatest chance of any false alarm, over all nodes and all periods together.
    n_jobs, random_state, verbose
        As for :class:`MechanismChangeDetector`.

    Attributes
    ----------
    changes_ : DataFrame
        One row a change beyond ordinary variation: its ``node``; the period of its ``start``; the
        one in which it was ``detected``; the first in which it no longer held, ``end``, which is
        missing while it lasts; the ``pvalue`` at detection, which allows for all nodes and
        periods; its ``kind`` and a ``detail``. Periods are named by their first moments.
    timeline_ : DataFrame
        One row a later ``period`` and ``node``. ``status`` is ``"changed"`` within a change of
        ``changes_``, else ``"not_detected"``, ``"untestable"`` or ``"invariant"``. ``pvalue`` is
        that of this period alone against the reference, without correction. ``attribution`` has
        the interval ``low`` to ``high``, and may be ``extrapolated``. ``kind`` and ``detail`` say
        what changed, or why the node is untestable.
    periods_ : DataFrame
        One row a later ``period``: its ``n_rows``, whether it is ``partial``, the statistic's
        ``value``, its ``change`` from the reference, and what of that is ``unexplained``. With an
        invariant target: whether the value is ``estimated``, and then its ``low`` and ``high``.
    reference_value_ : float
        The statistic of the reference; NaN without a target.
    reference_periods_ : DatetimeIndex
        The reference's periods. It is empty while ``partial_fit`` is still collecting them.
    target_, statistic_, graph_
        The question as it was read.
    n_features_in_ : int
        The number of columns seen in fit.
    feature_names_in_ : ndarray
        Their names, if all are strings.

    See Also
    --------
    DistributionChangeAttributor : One sample against another.

    References
    ----------
    .. [1] Budhathoki, Janzing, Blöbaum and Ng (2021). Why did the distribution change? AISTATS.
    .. [2] Pérez-Ortiz, Lardy, de Heide and Grünwald (2024). E-statistics, group invariance and
       anytime-valid testing. The Annals of Statistics, 52.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skshift import MechanismChangeMonitor
    >>> rng, date = np.random.default_rng(0), pd.date_range("2024-01-01", periods=140).repeat(30)
    >>> visits = rng.normal(10, 1, len(date))
    >>> sales = 2 * visits - 3 * (date >= "2024-04-01") + rng.normal(size=len(date))
    >>> X = pd.DataFrame({"date": date, "visits": visits, "sales": sales})
    >>> monitor = MechanismChangeMonitor("visits -> sales", target="sales").fit(X)
    >>> monitor.changes_[["node", "start", "detected", "end"]]
        node      start   detected end
    0  sales 2024-04-01 2024-04-01 NaT
    """

    _stream: Stream

    def __init__(
        self,
        graph: GraphLike | None = None,
        *,
        time: Hashable = "auto",
        freq: str = "W",
        reference: ReferenceLike = 8,
        target: Hashable | None = None,
        statistic: StatisticLike = "mean",
        per: Hashable | None = None,
        confidence_level: float = 0.95,
        regressor: Learner | None = None,
        classifier: Learner | None = None,
        mechanisms: MechanismsLike | None = None,
        categorical: NamesLike | None = None,
        invariant: NamesLike | None = None,
        alpha: float = 0.05,
        n_jobs: int | None = None,
        random_state: SeedLike = 0,
        verbose: Verbose = "auto",
    ) -> None:
        self.graph = graph
        self.time = time
        self.freq = freq
        self.reference = reference
        self.target = target
        self.statistic = statistic
        self.per = per
        self.confidence_level = confidence_level
        self.regressor = regressor
        self.classifier = classifier
        self.mechanisms = mechanisms
        self.categorical = categorical
        self.invariant = invariant
        self.alpha = alpha
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(
        self, X: TableLike, y: None = None, sample_weight: ColumnLike | str | None = None
    ) -> Self:
        """Fit the reference, and judge each later period as if they had come one by one.

        Parameters
        ----------
        X : DataFrame of shape (n_rows, n_columns)
            The rows of the reference and of any later periods, in any order.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,) or column name, default=None
            Survey weights. They make rows representative; they do not count repeated rows.

        Returns
        -------
        self
            The fitted monitor.
        """
        with all_or_nothing(self):
            self._start(as_frame(X), sample_weight)
            self._add(X, sample_weight)
            self._stream.require_reference()
        return self

    def partial_fit(
        self, X: TableLike, y: None = None, sample_weight: ColumnLike | str | None = None
    ) -> Self:
        """Add rows, with the result that one :meth:`fit` on all rows so far would give.

        The reference is not fitted again, and the parameters are those of the first call, but for
        ``n_jobs`` and ``verbose``. If it fails, the monitor is as it was.

        Parameters
        ----------
        X : DataFrame of shape (n_rows, n_columns)
            Rows of the latest period or of later ones. Until the reference's last period has come,
            rows are only collected, and the tables are empty.
        y, sample_weight
            As for :meth:`fit`.

        Returns
        -------
        self
            The monitor.
        """
        with all_or_nothing(self):
            if not hasattr(self, "_stream"):
                self._start(as_frame(X), sample_weight)
            self._add(X, sample_weight)
        return self

    def _add(self, X: TableLike, sample_weight: ColumnLike | str | None) -> None:
        before = self._stream
        with one_thread():
            # 1. Put the rows into periods, fit the reference if it is new, and score each period.
            rows = self._read_rows(as_frame(X), sample_weight)
            stream = before.with_rows(rows, X, Workers(self.n_jobs, self.verbose))
            # 2. Decide, period by period, where each node's changes begin and end.
            stream, series, histories = stream.decided()
        # 3. Give the results.
        self._stream = stream
        self.timeline_, self.changes_, self.periods_ = build_tables(stream, series, histories)
        if self._rate is not None:
            for table in (self.timeline_, self.changes_):
                table["node"] = [self._rate.per if n == ROW_COUNT else n for n in table["node"]]
        self.reference_value_, self.reference_periods_ = (
            stream.reference_value,
            stream.reference_starts,
        )
        if repeated := stream.repeats_since(before):
            warnings.warn(repeated, UserWarning, stacklevel=3)

    def _check_parameters(self) -> None:
        read_frequency(self.freq)
        if isinstance(self.reference, Integral) and self.reference < MIN_PERIODS:
            raise ValueError(
                f"The reference is too short: `reference` is {self.reference}, and measuring how "
                f"periods vary takes at least {MIN_PERIODS}. Lengthen it, or shorten `freq`."
            )
        if isinstance(self.reference, Integral):
            check_count("reference", self.reference, MIN_PERIODS, MAX_PERIODS)
        else:
            read_end(self.reference)
        check_fraction("alpha", self.alpha)
        check_fraction("confidence_level", self.confidence_level)

    def _read_graph(
        self, frame: pd.DataFrame, sample_weight: ColumnLike | str | None
    ) -> tuple[CausalGraph | None, list[Hashable]]:
        """The graph, or None if each period is to have an account of its own; and the columns."""
        keyword, names = self.graph if isinstance(self.graph, str) else None, list(frame.columns)
        if keyword == "learn":
            raise ValueError(
                "The monitor needs a `graph`, such as 'a -> b -> c', or 'features' to do without. "
                "To learn one, call skshift.discovery.learn_graph on the reference's rows."
            )
        if self.graph is None or keyword in ("features", "ordered"):
            design = [find_time(frame, self.time), *named_columns(frame, sample_weight, self.per)]
            names = [name for name in names if name not in design]
        if self.graph is None or keyword == "features":
            if not names:
                raise ValueError("X has no columns to watch, besides the time.")
            return None, names
        graph = read_graph(self.graph, names)
        if graph.undirected_edges:
            raise ValueError(
                f"`graph` leaves {graph.undirected_edges} undirected, and the monitor needs each "
                "node's parents. Direct them, or take one of CausalGraph.orientations()."
            )
        return graph, [name for name in frame.columns if name in graph.columns]

    def _start(self, frame: pd.DataFrame, sample_weight: ColumnLike | str | None) -> None:
        """Read the parameters and the table's header, and forget any earlier rows."""
        self._check_parameters()
        graph, self._names = self._read_graph(frame, sample_weight)
        self.graph_ = graph or CausalGraph(nodes=self._names)
        self.statistic_, self.target_ = read_statistic(self.statistic), None
        categorical, invariant = as_names(self.categorical), as_names(self.invariant)
        require_columns(categorical, frame.columns, "`categorical`")
        require_columns(invariant, self.graph_.nodes, "`invariant`")
        if self.target is not None:
            self.target_ = choose_target(self.target, graph, self._names)
            if isinstance(self.statistic, ModelScore) and self.statistic.is_classifier:
                categorical.append(self.target_)
            require_columns(self.statistic_.logged, self._names, "ModelScore")
        self._rate = None
        if self.per is not None:
            if self.target is None or self.per in self._names:
                raise ValueError(
                    f"`per` names {self.per!r}, so it needs a `target`, and is no node."
                )
            total = read_column(self.target_, one_column(frame, self.target_))
            self._rate = Rate(total.schema(), self.per)
        settings = MonitorSettings(
            graph,
            self.target_,
            self.statistic_,
            self.regressor,
            self.classifier,
            self.mechanisms,
            tuple(name for name in categorical if name in self._names),
            tuple(invariant),
            self.alpha,
            self.confidence_level,
            spawn_seeds(self.random_state, 1)[0],
        )
        validate_data(self, pd.DataFrame(columns=frame.columns), skip_check_array=True)
        self._time, self._stream = (
            find_time(frame, self.time),
            Stream(settings, self.freq, self.reference),
        )

    def _read_rows(self, frame: pd.DataFrame, sample_weight: ColumnLike | str | None) -> TimedRows:
        """The graph's columns, by name. Rows of weight 0 count for nothing, as in any fit."""
        if len(frame) == 0:
            raise ValueError("X is empty: it has no rows.")
        require_columns(self._names, frame.columns, "`graph`")
        if isinstance(sample_weight, str):
            require_columns([sample_weight], frame.columns, "`sample_weight`")
            sample_weight = one_column(frame, sample_weight)
        weights = read_weights(sample_weight, len(frame))
        columns = {name: one_column(frame, name).reset_index(drop=True) for name in self._names}
        if self._rate is not None:
            units, target = self._rate.units(frame), self.target_
            if (bare := (units == 0) & (columns[target].fillna(0) != 0).to_numpy(bool)).any():
                raise ValueError(
                    f"Row {bare.argmax()} has an amount of {target!r} but no {self.per!r}. Add up "
                    "the rows of each day and segment first."
                )
            columns[target], weights = pd.Series(self._rate.read(frame)), weights * units
        rows = TimedRows(pd.DataFrame(columns, copy=False), read_dates(frame, self._time), weights)
        return rows if weights.all() else rows.take(np.flatnonzero(weights))
