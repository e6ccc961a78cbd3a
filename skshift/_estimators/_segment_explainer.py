"""The segments in which a number changed."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted, validate_data

from skshift._atomic import all_or_nothing
from skshift._attribution import choose_target
from skshift._data import (
    Ints,
    as_frame,
    as_names,
    like_input,
    named_columns,
    read_design,
    read_labels,
    read_samples,
    require_columns,
    without_time,
)
from skshift._estimators._reports import SegmentReports
from skshift._estimators._segment_reading import ColumnReader, read_order
from skshift._estimators._transformer import SampleTransformer
from skshift._parallel import one_thread
from skshift._parameters import check_count, check_fraction
from skshift._segments import (
    Coded,
    Findings,
    Ledger,
    SearchOptions,
    SegmentRows,
    Space,
    break_down,
    check_size,
    contributions_on,
    find_segments,
    usable_columns,
)
from skshift._types import ColumnLike, NamesLike, SeedLike, TableLike, Verbose
from skshift.display import segment_name
from skshift.statistics import StatisticLike, read_statistic

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from skshift.display import BreakdownDisplay


@dataclass(frozen=True, eq=False)
class KeptRows:
    """What later questions need of the fit. ``design`` holds the arguments that named columns."""

    header: pd.Index
    frame: pd.DataFrame
    ledger: Ledger
    cells: Ints
    space: Space
    findings: Findings
    design: dict[str, Hashable]


class SegmentExplainer(SegmentReports, SampleTransformer):
    """Find the few segments in which a number changed, and split the change among any levels.

    A segment is a condition on each of up to ``max_depth`` columns. It is reported if it changed
    more, or less, than the rest did. It needs no graph. See :doc:`/segments`.

    Parameters
    ----------
    target : column name, default=None
        The column to explain; by default the last one.
    by : list of column names, default=None
        The columns that describe segments. By default all others, but for those in ``skipped_``.
        Numbers with over 20 values are cut into ranges, unless ``categorical`` names them.
    statistic : str or Statistic, default="mean"
        ``"mean"``, ``"sum"``, or from :mod:`skshift.statistics` a ``Share``, an ``Exceedance``, or
        a ``ModelScore`` that is a mean over rows, such as accuracy or log loss.
    per : column name, default=None
        Denominators: the target is a total over that many units, and ``"mean"`` is the ratio of
        the two sums.
    max_depth : int, default=3
        The most columns in one segment.
    alpha : float, default=0.05
        The most chance of reporting any segment if the change is even or absent.
    max_segments : int, default=5
        The most segments to report.
    confidence_level : float, default=0.95
        The intervals' coverage.
    domain, reference, time, categorical, n_jobs, verbose
        As for :class:`MechanismChangeDetector`.
    random_state : int, RandomState or None, default=0
        Has no effect, as nothing is drawn at random.

    Attributes
    ----------
    segments_ : DataFrame
        One row a segment, the largest contribution first. ``segment`` maps each of its columns to
        a level (None for missing), a list of levels or a ``pandas.Interval``. ``old_size`` and
        ``new_size`` are its rows, weights or units, and ``old`` and ``new`` its statistic.
        ``expected`` is what ``new`` would be had it changed as the rest did, and ``contribution``
        what the difference adds to the whole change. ``low``, ``high`` and ``pvalue`` allow for the
        search. ``kind`` says whether its rate stands out or, in a total, its volume.
    old_value_, new_value_, observed_change_ : float
        The statistic of the two samples, and the difference.
    by_ : list
        The columns that were searched.
    skipped_ : dict
        For each other column that might have been, why not.
    detail_ : str
        Why the search could see little, as in a table of very few rows; else empty.
    target_, statistic_, labels_, time_
        The question as it was read.
    n_features_in_ : int
        The number of columns seen in fit.
    feature_names_in_ : ndarray
        Their names, if all are strings.

    See Also
    --------
    DistributionChangeAttributor : Which mechanisms moved the number.

    References
    ----------
    .. [1] Mantel and Haenszel (1959). Statistical aspects of the analysis of data from
       retrospective studies of disease. Journal of the National Cancer Institute, 22.
    .. [2] Robinson (1988). Root-N-consistent semiparametric regression. Econometrica, 56.
    .. [3] Neill (2012). Fast subset scan for spatial pattern detection. Journal of the Royal
       Statistical Society B, 74.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skshift import SegmentExplainer
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({
    ...     "region": rng.choice(["north", "south", "west"], 6000),
    ...     "device": rng.choice(["phone", "tablet", "desktop"], 6000),
    ... })
    >>> is_new = np.arange(6000) >= 3000
    >>> slow = is_new & (X.region == "west") & (X.device == "phone")
    >>> X["seconds"] = rng.gamma(4, 0.5, 6000) + slow
    >>> SegmentExplainer("seconds").fit(X, is_new).segments_["segment"].tolist()
    [{'region': 'west', 'device': 'phone'}]
    """

    _reading: KeptRows

    def __init__(
        self,
        target: Hashable | None = None,
        *,
        by: NamesLike | None = None,
        statistic: StatisticLike = "mean",
        per: Hashable | None = None,
        max_depth: int = 3,
        alpha: float = 0.05,
        max_segments: int = 5,
        confidence_level: float = 0.95,
        domain: Hashable | None = None,
        reference: Hashable | None = None,
        time: Hashable | None = "auto",
        categorical: NamesLike | None = None,
        n_jobs: int | None = None,
        random_state: SeedLike = 0,
        verbose: Verbose = "auto",
    ) -> None:
        self.target = target
        self.by = by
        self.statistic = statistic
        self.per = per
        self.max_depth = max_depth
        self.alpha = alpha
        self.max_segments = max_segments
        self.confidence_level = confidence_level
        self.domain = domain
        self.reference = reference
        self.time = time
        self.categorical = categorical
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _check_parameters(self) -> None:
        check_count("max_depth", self.max_depth, 1, 10)
        check_fraction("alpha", self.alpha)
        check_count("max_segments", self.max_segments, 1, 30)
        check_fraction("confidence_level", self.confidence_level)

    def fit(
        self,
        X: TableLike,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        groups: ColumnLike | None = None,
        counts: ColumnLike | None = None,
    ) -> Self:
        """Search for the segments whose change stands out.

        Parameters
        ----------
        X, y, sample_weight, groups, counts
            As for :meth:`DistributionChangeAttributor.fit`.

        Returns
        -------
        self
            The fitted explainer.
        """
        self._check_parameters()
        design = {"sample_weight": sample_weight, "groups": groups, "counts": counts}
        with all_or_nothing(self), one_thread():
            self._search(X, y, design)
        return self

    def _search(self, X: TableLike, y: ColumnLike | None, design: dict[str, Any]) -> None:
        # 1. Read the question, and each row's amount and units.
        frame = as_frame(X)
        samples = read_samples(frame, y, self.domain, self.reference, **design)
        validate_data(self, pd.DataFrame(columns=frame.columns), skip_check_array=True)
        named = {key: value for key, value in design.items() if named_columns(frame, value)}
        taken = [*named.values(), *(name for name in (self.domain, self.per) if name is not None)]
        free = [name for name in frame.columns if name not in taken]
        self.target_ = choose_target(self.target, None, free or list(frame.columns))
        self.statistic_, self.labels_ = read_statistic(self.statistic), samples.labels
        names = self._candidates(frame, [name for name in free if name != self.target_])
        compared = [self.target_, *names]
        frame, samples, self.time_ = read_order(frame, samples, self.time, compared)
        reader = ColumnReader(frame, X, samples, as_names(self.categorical))
        ledger, units = reader.ledger(self.statistic_, self.target_, self.per, free)

        # 2. Put the rows in cells, and search those.
        columns = self._read_columns(reader, names)
        rows = SegmentRows.of(ledger, units, columns)
        space = Space(tuple(column.dimension for column in columns), self.max_depth)
        options = SearchOptions(self.alpha, self.max_segments, self.n_jobs, self.verbose)
        findings = find_segments(rows, space, options, self.confidence_level)

        # 3. Give the results.
        cells = rows.layout.cells
        del rows, columns
        self._reading = KeptRows(frame.columns, frame.copy(), ledger, cells, space, findings, named)
        self.segments_, self.detail_ = findings.table.copy(), findings.detail
        self.old_value_, self.new_value_ = ledger.observed.tolist()
        self.observed_change_ = self.new_value_ - self.old_value_

    def _candidates(self, frame: pd.DataFrame, others: list[Hashable]) -> list[Hashable]:
        names = others if self.by is None else self._named(frame, self.by)
        if not names:
            raise ValueError(
                "No column is left to describe segments: name some in `by`. X has "
                f"n_features={frame.shape[1]}."
            )
        check_size(len(names), self.max_depth)
        return names

    def _named(self, frame: pd.DataFrame, by: NamesLike) -> list[Hashable]:
        is_one = isinstance(by, tuple) and by in frame.columns
        names: list[Any] = [by] if is_one else as_names(by)
        require_columns(names, frame.columns, "`by`")
        roles = {self.target_: "the target", self.domain: "the sample label"}
        for name in names:
            if name is not None and name in roles:
                raise ValueError(f"`by` names {name!r}, which is {roles[name]}.")
        return list(dict.fromkeys(names))

    def _read_columns(self, reader: ColumnReader, names: list[Hashable]) -> list[Coded]:
        """Read the columns to search, and set ``by_`` and ``skipped_``."""
        samples, is_chosen, columns = reader.samples, self.by is not None, dict[Hashable, Coded]()
        reasons = dict.fromkeys(names, "it is the time")
        for name in names if is_chosen else without_time(names, self.time, samples.order):
            column = reader.read(name) if is_chosen else reader.try_to_read(name)
            reasons[name] = "it is an identifier or free text"
            if column is not None:
                coded = Coded.read(column, samples)
                reasons[name] = "" if np.ptp(coded.codes) else "it has one value"
                columns |= {} if reasons[name] else {name: coded}
        if not is_chosen:
            reasons |= usable_columns(columns, samples)
        self.by_ = [name for name in names if not reasons[name]]
        self.skipped_ = {name: reason for name, reason in reasons.items() if reason}
        return [columns[name] for name in self.by_]

    def breakdown(self, by: NamesLike) -> pd.DataFrame:
        """Split the change exactly among all levels of one or more columns.

        A mean or ratio is Σ share × rate, and a total is volume times that. Each factor gets its
        Shapley value. A level that one sample lacks keeps the rate that it has in the other.

        Parameters
        ----------
        by : column name or list of them
            Any columns of ``X``. Numbers are cut into ranges, unless they have at most 20 values,
            or are whole numbers of which most occur in both samples.

        Returns
        -------
        DataFrame
            Indexed by the levels. ``old_size``, ``new_size``, ``old`` and ``new`` are as in
            ``segments_``. ``volume`` (for a total), ``mix`` and ``rate`` add up to the level's
            ``contribution``, and those to ``observed_change_``. ``low`` and ``high`` bound each
            contribution by itself; they are NaN if a sample has one row a cell. A total also has
            ``old_rate`` and ``new_rate``.
        """
        check_is_fitted(self)
        kept = self._reading
        names = self._named(kept.frame, by)
        if not names:
            raise ValueError("`by` must name at least one column.")
        reader = ColumnReader(kept.frame, None, kept.ledger.samples, as_names(self.categorical))
        columns = [reader.read(name) for name in names]
        return break_down(kept.ledger, kept.cells, columns, self.confidence_level)

    def transform(self, X: TableLike) -> TableLike:
        """Return which rows are in each segment.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            The columns seen in fit; ``domain`` may be left out.

        Returns
        -------
        DataFrame or array, as ``X`` is
            Booleans, with one column for each row of ``segments_``.
        """
        frame, kept = self._later_frame(X), self._reading
        inside = np.ones((len(frame), len(kept.findings.segments)), dtype=bool)
        for place, segment in enumerate(kept.findings.segments):
            for k, levels in segment:
                dimension = kept.space.dimensions[k]
                column = dimension.column.read(frame[dimension.column.name])
                inside[:, place] &= dimension.holds(levels, column)
        return like_input(pd.DataFrame(inside, columns=self.get_feature_names_out()), X)

    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> np.ndarray:
        """Return the names of the columns that :meth:`transform` gives.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the columns seen in fit.

        Returns
        -------
        ndarray of str
            Each segment in words, such as ``"region = west, device = phone"``.
        """
        self._names_in(input_features)
        segments = self._reading.findings.table["segment"]
        return np.array([segment_name(segment) for segment in segments], dtype=object)

    def score(
        self,
        X: TableLike,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        counts: ColumnLike | None = None,
    ) -> float:
        """Return how much of the change in other rows the segments account for.

        With c their contributions there, each signed by its direction in fit, and r what they
        leave of that change, it is Σ c / (Σ abs(c) + abs(r)).

        Parameters
        ----------
        X, y, sample_weight, counts
            Other rows of both samples, as for :meth:`fit`. Weights and counts that were columns in
            fit are those columns again.

        Returns
        -------
        float
            1 if the segments hold all of the change, 0 if they hold none or there are none, and
            negative if they moved the other way.
        """
        frame, kept = self._later_frame(X), self._reading
        is_new = read_labels(frame, y, self.domain, self.labels_)
        if is_new.all() or not is_new.any():
            raise ValueError(f"score needs rows of both samples, {self.labels_}.")
        if not kept.findings.segments:
            return 0.0
        weights = kept.design.get("sample_weight") if sample_weight is None else sample_weight
        counts = kept.design.get("counts") if counts is None else counts
        samples = read_design(frame, is_new, self.labels_, weights, None, counts)
        frame, samples, _ = read_order(frame, samples, None, [])
        reader = ColumnReader(frame, X, samples, as_names(self.categorical))
        ledger, units = reader.ledger(self.statistic_, self.target_, self.per, list(frame.columns))
        columns = [
            Coded.of(each.column.read(frame[each.column.name]), each, each)
            for each in kept.space.dimensions
        ]
        found = contributions_on(SegmentRows.of(ledger, units, columns), kept.space, kept.findings)
        whole = np.abs(found).sum() + abs(np.diff(ledger.observed)[0] - found.sum())
        signs = np.sign(kept.findings.table["contribution"].to_numpy())
        return float(signs @ found / whole) if whole else 0.0

    def plot_breakdown(self, by: NamesLike, ax: "Axes | None" = None) -> "BreakdownDisplay":
        """Draw the volume, mix and rate of the levels that contribute most.

        Parameters
        ----------
        by : column name or list of them
            As for :meth:`breakdown`.
        ax : matplotlib Axes, default=None
            Where to draw; a new figure by default.

        Returns
        -------
        skshift.display.BreakdownDisplay
            The display, with its ``figure_`` and ``ax_``.
        """
        from skshift.display import BreakdownDisplay

        return BreakdownDisplay.from_estimator(self, by, ax=ax)
